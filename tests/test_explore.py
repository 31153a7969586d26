import re
import shutil
import socket
import subprocess
import sys
from importlib.util import find_spec

import interlock
import numpy as np
import pytest
from interlock.experiments.truth import true_recovery
from interlock.model.scenario.settings import PRESETS
from interlock.report.page import number
from interlock.report.style import canvas, styled
from interlock.viewer import figures, launch
from interlock.viewer.sliders import sliders

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
needs_extra = pytest.mark.skipif(not find_spec("solara_assets"), reason="needs the explore extra")
needs_chromium = pytest.mark.skipif(not CHROMIUM, reason="there is no chromium on PATH")


def test_without_the_extra_one_line_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "solara", None)
    with pytest.raises(interlock.InputError, match=r"^[^\n]*--extra explore[^\n]*$"):
        interlock.explore()


@needs_extra
def test_a_busy_or_impossible_port_is_refused():
    with socket.create_server((launch.LOOPBACK, 0)) as busy:
        for port in (busy.getsockname()[1], 70_000):
            with pytest.raises(interlock.InputError, match=f"cannot listen on port {port}"):
                interlock.explore(port=port, browser=False)


@pytest.mark.parametrize("preset", PRESETS)
def test_every_slider_sets_what_it_shows_and_comes_back(preset):
    scenario = interlock.load_scenario(preset)
    for slider in sliders(scenario):
        moved = scenario.changed(slider.change(slider.high))
        assert {d.key: d.value for d in sliders(moved)}[slider.key] == slider.high
        assert sliders(moved.changed(slider.change(slider.value))) == sliders(scenario)


def test_figures_show_the_ecologys_own_state():
    holdouts = {"writers.groups.holdouts": {"share": 0.2, "mediation": 0}}
    ecology = interlock.Ecology("full-loop", seed=1, settings=holdouts)
    snapshot = figures.snapshot_of(ecology)
    for _ in range(12):
        ecology.step()
        snapshot = figures.snapshot_of(ecology, snapshot)
    _, (ranks, tracks, writers, threshold) = canvas(2, 2)

    widths = np.diff(snapshot.ranks, append=50_001)
    base, corpus = (line.get_ydata() for line in figures.plot_ranks(snapshot, ranks).lines)
    assert base @ widths == pytest.approx(1)
    assert corpus @ widths == pytest.approx(1)
    assert corpus[-1] < base[-1] / 2

    def last(ax):
        return {line.get_label(): line.get_ydata()[-1] for line in ax.lines}

    row, start = ecology.row, snapshot.series["tail_mass"][0]
    assert last(figures.plot_tracks(snapshot, tracks))["B: tail_mass"] == row["tail_mass"] / start
    groups = last(figures.plot_writers(snapshot, writers))
    assert groups["holdouts"] == 0
    assert 0.8 * groups["others"] == pytest.approx(row["mediation"])
    sides = last(figures.plot_threshold(snapshot, threshold))
    assert sides["α(1 − s)"] / sides["threshold α*"] == pytest.approx(row["margin"])
    assert "collapse" not in threshold.get_title("left")


@pytest.mark.parametrize(("preset", "lasts"), [("retention", False), ("full-loop", True)])
def test_the_claim_about_a_collapse_is_what_the_agents_do_whatever_the_margin(preset, lasts):
    ecology = interlock.Ecology(preset, seed=1).run()
    snapshot = figures.snapshot_of(ecology)
    recovery = true_recovery(snapshot.scenario, snapshot.generation, 1, None)
    ax = styled(figures.plot_threshold)(snapshot, canvas(1, 1)[1][0], recovery)

    held = ecology.settings.frozen(ecology.generation)
    collapsed = interlock.simulate(held, seed=2, settings={"start": "collapsed"})
    assert (collapsed["diversity"][0, -10:].mean().item() < 0.1) == lasts
    assert ax.get_title("left") == f"A collapse {'would last' if lasts else 'could be undone'}"
    assert ecology.row["margin"] < 1
    assert ax.get_legend().get_title().get_text() == f"Margin {ecology.row['margin']:.3g}"


@pytest.fixture
def address(tmp_path):
    program = "from interlock.cli.app import main; main()"
    arguments = ["explore", "--no-browser", "--seed", "3", "--set", "generations=6"]
    with subprocess.Popen(
        [sys.executable, "-c", program, *arguments], cwd=tmp_path, stdout=subprocess.PIPE, text=True
    ) as command:
        try:
            yield re.search(r"http://127\.0\.0\.1:\d+", command.stdout.readline())[0]
        finally:
            command.terminate()


@pytest.mark.slow
@needs_extra
@needs_chromium
def test_a_session_in_chromium(address):
    from playwright.sync_api import expect, sync_playwright

    def shows(scenario, generation):
        run = interlock.simulate(scenario, seed=3).isel(replicate=0, generation=generation)
        status = f"Generation {generation} of .*, diversity D = {number(run['diversity'].item())}$"
        expect(page.get_by_text(re.compile(status))).to_be_visible(timeout=60_000)

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM).new_page()
        outside, failed = [], []

        def refuse(route):
            outside.append(route.request.url)
            route.abort()

        page.route(lambda url: not url.startswith(address), refuse)
        page.on("response", lambda response: response.status < 400 or failed.append(response.url))
        page.on("pageerror", lambda error: failed.append(error.message))
        page.goto(address)
        shows("full-loop", 0)
        curve = page.get_by_alt_text("Rank–frequency curve")
        healthy = curve.get_attribute("src")
        page.get_by_role("button", name="Step").click()
        shows("full-loop", 1)
        page.get_by_role("button", name="▶").click()
        shows("full-loop", 6)
        expect(page.get_by_alt_text("A collapse would last")).to_be_visible(timeout=60_000)
        expect(curve).not_to_have_attribute("src", healthy)
        expect(page.locator("img[src^='data:image/png']")).to_have_count(4)

        # A slider replays the run, and the saved file gives that same run.
        page.locator(".v-input", has_text="Novelty").locator(".v-slider").click()
        expect(page.get_by_text("Novelty g₀: 0.5")).to_be_visible(timeout=60_000)
        with page.expect_download() as download:
            page.get_by_role("button", name="Save").click()
        saved = interlock.load_scenario(download.value.path())
        expected = interlock.load_scenario("full-loop", {"generations": 6, "novelty": 0.5})
        assert saved.to_mapping() == expected.to_mapping()
        shows(saved, 6)
        page.get_by_role("button", name="Reset").click()
        shows(saved, 0)
        expect(page.get_by_text("Novelty g₀: 0.5")).to_be_visible()

        page.locator(".v-select").click()
        page.get_by_role("option", name="recursion").click()
        expect(page.get_by_text("Mediation m: 0.14")).to_be_visible(timeout=60_000)
        page.get_by_role("button", name="Step").click()
        shows("recursion", 1)
        expect(page.get_by_alt_text("A collapse could be undone")).to_be_visible(timeout=60_000)
        assert (outside, failed) == ([], [])
