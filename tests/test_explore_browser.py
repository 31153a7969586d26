"""The live view in Chromium, worked as a user would."""

import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import interlock
import pytest
from interlock.model.scenario.settings import PRESETS
from interlock.viewer.verdict import percent
from playwright.sync_api import expect, sync_playwright

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
LAPTOP = {"width": 1366, "height": 650}
SHORT = {"generations": 6}
PATIENCE = 300_000  # milliseconds, for a loaded machine
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not find_spec("solara_assets"), reason="needs the explore extra"),
    pytest.mark.skipif(not CHROMIUM, reason="there is no chromium on PATH"),
]


@contextmanager
def served(folder, *arguments):
    program = "from interlock.cli.app import main; main()"
    command = [sys.executable, "-c", program, "explore", "--no-browser", *arguments]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"http://127\.0\.0\.1:\d+", server.stdout.readline())[0]
        finally:
            server.terminate()


@contextmanager
def opened(browser, address):
    """A new tab, which must ask nothing of the outside world and meet no error."""
    page, faults = browser.new_page(viewport=LAPTOP), []
    page.set_default_timeout(PATIENCE)

    def refuse(route):
        faults.append(route.request.url)
        route.abort()

    page.route(lambda url: not url.startswith(address), refuse)
    page.on("response", lambda response: response.status < 400 or faults.append(response.url))
    page.on("pageerror", lambda error: faults.append(error.message))
    page.goto(address)
    expect(page.locator(".setting").first).to_be_visible()
    yield page
    page.close()
    assert faults == []


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture(scope="module")
def tab(browser, tmp_path_factory):
    arguments = "--seed", "3", "--set", "generations=6"
    with served(tmp_path_factory.mktemp("view"), *arguments) as at, opened(browser, at) as page:
        yield page


@pytest.fixture
def page(tab):
    """Back at the start. A new tab would take seconds to load."""
    tab.set_viewport_size(LAPTOP)
    tab.get_by_label("Any other setting").clear()
    for name, last in (("unmarked-loop", 40), ("full-loop with your settings", 6)):
        choose(tab, name)
        expect(tab.locator(".counter")).to_have_text(f"Generation 0 of {last}")
    return tab


def press(page, name):
    page.get_by_role("button", name=name).click()


def choose(page, name):
    page.locator(".v-select").click()
    page.get_by_role("option", name=name, exact=True).click()
    expect(page.get_by_role("listbox")).to_be_hidden()
    expect(page.locator(".changes")).to_contain_text("none yet")


def enter(page, line):
    page.get_by_label("Any other setting").fill(line)
    page.get_by_label("Any other setting").press("Enter")


def setting(page, label):
    return page.locator(".setting", has=page.locator(".label", has_text=label))


def reads(page, label, value):
    """Both the slider's label and its thumb, as the server has confirmed them."""
    expect(setting(page, label).locator(".label")).to_have_text(f"{label}: {value}")
    expect(setting(page, label).get_by_role("slider")).to_have_value(f"{value}")
    expect(page.locator(".pending")).to_have_count(0)


def to_the_middle(page, label):
    setting(page, label).get_by_role("slider").click()


def shows(page, generation, scenario, settings=None):
    """That generation of that very run."""
    run = interlock.simulate(scenario, seed=3, settings=settings)
    tokens = percent(run["diversity"][0, generation].item())
    status = rf"^Generation {generation} has .*, and {tokens} of the rare tokens"
    expect(page.locator(".now")).to_have_text(re.compile(status))


def saved(page):
    with page.expect_download() as download:
        press(page, "Save")
    return interlock.load_scenario(download.value.path())


def test_after_playing_to_the_end_another_preset_steps_and_plays(page):
    press(page, "Play")
    expect(page.get_by_role("button", name="Replay")).to_be_visible()
    choose(page, "recursion")
    expect(page.locator(".counter")).to_have_text("Generation 0 of 40")
    press(page, "Step")
    shows(page, 1, "recursion")
    press(page, "Play")
    shows(page, 40, "recursion")


def test_the_counter_stops_at_the_last_generation(page):
    page.evaluate("""() => {
        const counter = document.querySelector(".counter");
        window.counted = [];
        const everything = {subtree: true, childList: true, characterData: true};
        new MutationObserver(() => counted.push(counter.textContent)).observe(counter, everything);
    }""")
    press(page, "Play")
    expect(page.get_by_role("button", name="Replay")).to_be_visible()
    expect(page.get_by_role("button", name="Step")).to_be_disabled()
    enter(page, "novelty = 0.5")  # its verdict takes several frames' time to come
    reads(page, "Novelty", 0.5)
    expect(page.locator(".answer h1")).to_contain_text("Rare words")
    shows(page, 6, "full-loop", SHORT | {"novelty": 0.5})
    assert max(int(text.split()[1]) for text in page.evaluate("counted")) == 6
    enter(page, "generations = 4")
    expect(page.locator(".counter")).to_have_text("Generation 4 of 4")
    press(page, "Rewind")
    expect(page.locator(".counter")).to_have_text("Generation 0 of 4")


def test_under_a_cap_the_synthetic_share_that_is_shown_is_the_one_that_runs(page):
    choose(page, "retention")
    reads(page, "Synthetic share, at most", 0.45)
    setting(page, "Synthetic share").get_by_role("slider").fill("0.55")
    reads(page, "Synthetic share, at most", 0.55)
    press(page, "Play")
    scenario = saved(page)
    assert interlock.simulate(scenario, seed=3)["synthetic_share"].max() == pytest.approx(0.55)
    shows(page, 40, scenario)


def test_alpha_returns_with_the_ratchet(page):
    alpha, switch = "Writers' responsiveness α", page.get_by_text("The ratchet", exact=True)
    choose(page, "heterogeneous")
    for value in (1.2, 3.5):
        reads(page, alpha, value)
        switch.click()
        expect(setting(page, alpha)).to_have_count(0)
        assert saved(page).alpha is None
        switch.click()
        reads(page, alpha, value)
        assert saved(page).alpha == value
        enter(page, "alpha = 3.5")


def test_there_is_a_way_back_to_the_preset(page):
    choose(page, "ratchet")
    for back, generation in (
        (lambda: choose(page, "ratchet"), 0),
        (lambda: press(page, "Undo"), 1),
    ):
        expect(page.locator(".counter")).to_have_text("Generation 0 of 40")
        press(page, "Step")
        to_the_middle(page, "Novelty")
        reads(page, "Novelty", 0.5)
        shows(page, 1, "ratchet", {"novelty": 0.5})
        back()
        reads(page, "Novelty", 1)
        shows(page, generation, "ratchet")
        assert saved(page).to_mapping() == interlock.load_scenario("ratchet").to_mapping()


def test_an_error_clears_at_the_next_good_value(page):
    error = page.locator(".refusal")
    for mend in (
        lambda: enter(page, "mediation_max = 0.88"),
        lambda: to_the_middle(page, "Novelty"),
        lambda: choose(page, "recursion"),
    ):
        enter(page, "mediation_max = 0.05")
        expect(error).to_have_text("mediation_min is above mediation_max: lower it")
        expect(error).to_be_in_viewport(ratio=1)
        mend()
        expect(error).to_have_count(0)


def test_a_slider_can_be_dragged_while_the_run_plays(page):
    choose(page, "recursion")
    expect(page.locator(".counter")).to_have_text("Generation 0 of 40")
    press(page, "Play")
    slider = setting(page, "Novelty").get_by_role("slider")
    slider.hover()
    box = slider.bounding_box()
    page.mouse.down()
    for across in (0.9, 0.1, 0.5):
        page.mouse.move(box["x"] + across * box["width"], box["y"] + box["height"] / 2, steps=5)
    page.mouse.up()
    reads(page, "Novelty", 0.5)
    expect(page.locator(".changes")).to_have_text("Your changes: novelty = 0.5.")


def test_a_refused_slider_goes_back_to_what_runs(page):
    enter(page, "novelty = 0.5")
    enter(page, 'writers.novelty = {distribution = "uniform", width = 0.4}')
    expect(page.locator(".changes")).to_contain_text("uniform")
    setting(page, "Novelty").get_by_role("slider").press("End")
    expect(page.locator(".refusal")).to_contain_text("must stay from 0 to 1")
    reads(page, "Novelty", 0.5)


LEGENDS = """figures => figures.map(figure => [...figure.querySelectorAll(".legend li")]
    .filter(entry => entry.querySelector(".line"))
    .map(entry => {
        const label = entry.textContent.trim(), sample = entry.querySelector(".line");
        const line = [...figure.querySelectorAll("g")].find(g => g.dataset.line === label);
        const look = path => ["stroke", "strokeDasharray"].map(key => getComputedStyle(path)[key]);
        const width = sample.getBoundingClientRect().width;
        return [look(sample), look(line.querySelector(".line")), width];
    }))"""


def test_each_line_can_be_told_apart_in_its_legend(page):
    press(page, "Play")
    shows(page, 6, "full-loop", SHORT)
    legends = page.locator("figure").evaluate_all(LEGENDS)
    assert len(legends) == 6
    for entries in legends:
        colours, patterns = zip(*(sample for sample, _, _ in entries), strict=True)
        assert len({*colours}) == len({*patterns}) == len(entries) > 1
        for sample, line, width in entries:
            assert sample == line
            assert width > 1.5 * sum(map(float, re.findall(r"[\d.]+", sample[1])))


# Whatever cannot be scrolled wholly into view, is covered or clipped, or has text under 11 pixels.
UNREADABLE = """parts => parts.filter(part => {
    part.scrollIntoView({block: "center", behavior: "instant"});
    const box = part.getBoundingClientRect();
    const inside = box.left >= 0 && box.right <= innerWidth && box.width > 0;
    const seen = [box.top + 3, box.bottom - 3].every(y =>
        part.contains(document.elementFromPoint(box.left + box.width / 2, y)));
    const texts = [...part.querySelectorAll(".plot text")].map(x => x.getBoundingClientRect());
    const legible = texts.every(x => x.height >= 11 && x.left >= box.left && x.right <= box.right);
    return !(inside && seen && legible && part.scrollWidth <= part.clientWidth + 1);
}).map(part => part.outerHTML.slice(0, 99))"""


@pytest.mark.parametrize(("width", "height"), [(1366, 650), (800, 650), (390, 650)])
def test_everything_can_be_reached_and_read(page, width, height):
    page.set_viewport_size({"width": width, "height": height})
    choose(page, "sweeping")
    expect(page.locator(".about")).to_contain_text("sweeps")
    press(page, "Step")
    to_the_middle(page, "Watermark")
    reads(page, "Watermark", 0.15)
    expect(page.locator(".answer h1")).to_contain_text("Rare words")
    parts = page.locator(
        "figure, .answer > *, .about, .counter, .label, .meaning, .setting input, .entry input,"
        ".v-select__selection, .v-input--switch label, .v-btn"
    )
    assert parts.count() > 50
    assert parts.evaluate_all(UNREADABLE) == []
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_each_preset_explains_itself_and_its_controls_and_gets_an_answer(page):
    particular = {
        "communities": "Who has left",
        "adverse-selection": "What the labels are worth",
        "sweeping": "What the keyholder's sweep keeps out",
        "heterogeneous": "Who writes through a model",
    }
    for preset in PRESETS:
        about = page.locator(".about").inner_text()
        choose(page, preset)
        expect(page.locator(".about")).not_to_have_text(about)
        expect(page.locator(".about")).to_have_text(re.compile(r"\w+.*\.$"))
        lasts = "not last" if preset in ("recursion", "retention", "watermark") else "last"
        expect(page.locator(".answer h1")).to_contain_text(f"a collapse would {lasts}.")
        expect(page.get_by_role("img", name=particular.get(preset, "What is left"))).to_be_visible()
        meanings = page.locator(".setting .meaning").all_inner_texts()
        assert len({*meanings} - {""}) == page.locator(".setting input").count() > 6


def test_a_users_names_stay_text(page):
    name = "<img src=x onerror=alert(1)>"
    enter(page, f'writers.groups = {{"{name}" = {{share = 0.5}}}}')
    expect(page.locator(".legend").get_by_text(name)).to_be_visible()
    expect(page.locator(".changes")).to_contain_text(name)
    enter(page, name)
    expect(page.locator(".refusal")).to_contain_text(name)
    expect(page.locator(".explore img")).to_have_count(0)


def test_a_fit_opens_with_its_data_and_its_band_and_takes_an_intervention(browser, tmp_path):
    (tmp_path / "fit").mkdir()
    stored = Path(__file__).with_name("stored") / "fit_0.1.0.nc"
    rows = interlock.load_fit(shutil.copy(stored, tmp_path / "fit" / "posterior.nc"))
    with served(tmp_path, "fit") as address, opened(browser, address) as page:
        chart = page.get_by_role("img", name="Rare tokens, as a share of all tokens")

        def mark(line, kind):
            return chart.locator(f"g[data-line='{line}'] .{kind}")

        assert (
            mark("measured", "dots").get_attribute("d").count("M")
            == rows["constant_data"].sizes["row"]
        )
        expect(mark("the fit", "band")).to_be_visible()
        expect(setting(page, "Novelty")).to_contain_text("Your data do not fix this value")
        expect(page.locator(".changes")).to_contain_text("none yet")  # no slider moved itself

        setting(page, "Ceiling").get_by_role("slider").fill("0.2")
        to_the_middle(page, "Synthetic share")
        changes = "--set mediation_max=0.2 --set synthetic_share=0.5"
        expect(page.locator(".command")).to_contain_text(changes)
        answer = "Rare words are coming back, and a collapse would not last."
        expect(page.locator(".answer h1")).to_have_text(answer)
        labels = ("forecast, with your changes", "forecast, with nothing changed")
        helped, left_alone = (mark(label, "band").bounding_box() for label in labels)
        assert helped["y"] < left_alone["y"] - 20
