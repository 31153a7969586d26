"""What the live view shows is what the agents do. test_explore_browser.py works the page."""

import re
import shlex
import shutil
import socket
import sys
from copy import replace
from importlib.util import find_spec
from pathlib import Path

import interlock
import numpy as np
import pandas as pd
import pytest
from interlock.cli.app import app
from interlock.model.scenario.settings import PRESETS
from interlock.viewer import launch
from interlock.viewer.charts import Moment, charts
from interlock.viewer.drawing import Axis, Chart, Line, html
from interlock.viewer.fitted import conditions
from interlock.viewer.measured import measured_charts
from interlock.viewer.subject import Subject, presets
from interlock.viewer.trial import Trial
from interlock.viewer.verdict import Fate, fates, verdict
from typer.testing import CliRunner

STORED = Path(__file__).with_name("stored")
SUBJECTS = {subject.name: subject for subject in presets(seed=1)}
needs_extra = pytest.mark.skipif(not find_spec("solara_assets"), reason="needs the explore extra")


def trial_of(preset, settings=None):
    return Trial.of(SUBJECTS[preset]).with_settings(settings or {})


def lines(shown):
    return {chart.title: {line.label: line for line in chart.lines} for chart in shown}


def test_without_the_extra_one_line_says_how_to_get_it_from_a_clone(monkeypatch):
    monkeypatch.setitem(sys.modules, "solara", None)
    with pytest.raises(
        interlock.InputError, match=r"^.*--extra explore.*install '\.\[explore\]'`$"
    ):
        interlock.explore()


@needs_extra
def test_a_busy_or_impossible_port_is_refused():
    with socket.create_server((launch.LOOPBACK, 0)) as busy:
        for port in (busy.getsockname()[1], 70_000):
            with pytest.raises(interlock.InputError, match=f"cannot listen on port {port}"):
                interlock.explore(port=port, browser=False)


@pytest.mark.slow
@needs_extra
def test_a_folder_with_no_fit_or_a_bad_change_to_a_fit_gets_one_line(tmp_path, capfd):
    with pytest.raises(interlock.InputError, match="give the folder that `interlock fit` wrote"):
        interlock.explore(tmp_path, browser=False)
    with pytest.raises(interlock.InputError, match="Did you mean 'novelty'"):
        interlock.explore(STORED / "fit_0.1.0.nc", settings={"novlety": 1}, browser=False)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("flipped", [False, True])
def test_every_slider_takes_both_its_ends_and_comes_back(preset, flipped):
    trial = trial_of(preset)
    trial = replace(trial, ratchet=trial.ratchet != flipped)
    assert (trial.scenario.alpha is not None) == trial.ratchet
    for slider in trial.sliders:
        for end in (slider.low, slider.high):
            moved = trial.with_settings(slider.change(end))
            assert {each.key: each.value for each in moved.sliders}[slider.key] == end
            assert moved.with_settings(slider.change(slider.value)).sliders == trial.sliders


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("novelty", "KEY = VALUE"),
        ("<b> = 1", "KEY = VALUE"),
        ("novelty = 2", "novelty cannot be 2"),
        ("base = words.txt", "cannot be set here"),
        ("mediation_max = 0.5", "while the ratchet is off"),
    ],
)
def test_a_bad_line_is_refused(line, words):
    with pytest.raises(interlock.InputError, match=words):
        trial_of("recursion").with_line(line).run.at(0)


def test_a_line_is_read_as_in_a_file_and_replaces_what_it_overlaps():
    trial = trial_of("retention", {"synthetic_share.cap": 0.2})
    for line in ("synthetic_share=.5", "trainer.data = accumulate"):
        trial = trial.with_line(line)
    assert trial.changes == {"synthetic_share": 0.5, "trainer.data": "accumulate"}


def test_the_charts_show_the_ecologys_own_state():
    holdouts = {"writers.groups.holdouts": {"share": 0.2, "mediation": 0}}
    shown = lines(charts(Moment(trial_of("full-loop", holdouts), 12)))
    run = interlock.simulate("full-loop", seed=1, settings=holdouts).isel(replicate=0)
    row, start = ({name: x[at].item() for name, x in run.items() if x.ndim == 1} for at in (12, 0))

    def last(title):
        return [line.y[-1] for line in shown[title].values()]

    words, tokens, unchanged = last("What is left of the rare words")
    assert words == pytest.approx(row["coverage"] / start["coverage"], rel=0.01)
    assert tokens == row["diversity"]
    assert unchanged < 0.8 * words
    assert last("Would a benchmark notice?")[0] == row["tail_mass"] / start["tail_mass"]
    assert last("Who writes through a model") == pytest.approx([0, row["mediation"] / 0.8])
    pull, threshold = last("The ratchet against its threshold")
    assert pull / threshold == pytest.approx(row["margin"])
    corpus, human = shown["How often each word is used"].values()
    widths = np.diff(corpus.x, append=50_001)
    assert [corpus.y @ widths, human.y @ widths] == pytest.approx([1, 1])
    assert corpus.y[-1] < human.y[-1] / 2


@pytest.mark.parametrize(
    ("preset", "title", "label", "record"),
    [
        ("communities", "Whose rare words survive", "holdouts", "niche_diversity"),
        ("adverse-selection", "What the labels are worth", "text written", "declaration"),
        ("sweeping", "What the keyholder's sweep keeps out", "lab", "trainer_synthetic_share"),
        ("sweeping", "Which trainer keeps its rare words", "commons", "trainer_diversity"),
        ("watermark", "The watermark that models inherit", "inherited", "residue"),
    ],
)
def test_a_preset_shows_what_is_particular_to_it(preset, title, label, record):
    shown = lines(charts(Moment(trial_of(preset), 40)))
    (line,) = (line for name, line in shown[title].items() if name.startswith(label))
    recorded = interlock.simulate(preset, seed=1)[record].isel(replicate=0)
    member = {dim: label for dim in recorded.dims if dim != "generation"}
    np.testing.assert_array_equal(line.y, recorded.sel(member))
    assert title not in lines(charts(Moment(trial_of("recursion"), 0)))


def test_those_who_have_left_are_the_writers_no_longer_active():
    left = lines(charts(Moment(trial_of("communities"), 40)))["Who has left"]
    ecology = interlock.Ecology("communities", seed=1, generations=39).run()  # they leave last
    expected = {writer.name: 1 - np.mean(writer.active) for writer in ecology.writers}
    assert {name: line.y[-1] for name, line in left.items()} == pytest.approx(expected)
    assert min(expected.values()) > 0.2


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("preset", "settings"),
    [
        ("full-loop", {"generations": 0}),
        ("full-loop", {"start": "collapsed", "start_fresh": 0.0, "synthetic_share": 1.0}),
        ("full-loop", {"admission": 0.0}),
        ("ratchet", {"singleton_weight": 1.0, "temperature": 1.0}),
        ("ratchet", {"types": 10, "training_tokens": 5}),
        ("communities", {"writers.economic_exit": 1.0, "synthetic_share": 1.0}),
        ("ratchet", {f"writers.groups.g{n}.share": 0.05 for n in range(12)}),
    ],
)
def test_extreme_settings_still_draw(preset, settings):
    trial = trial_of(preset, settings)
    drawn = [html(chart) for chart in charts(Moment(trial, min(5, trial.run.last)))]
    assert len(drawn) >= 4 and not re.search(r"\b(nan|inf)\b", "".join(drawn))


def test_a_chart_puts_each_value_in_its_place_and_leaves_gaps():
    line = Line("<b>", np.arange(5.0), np.array([1, 100, np.nan, 10, np.nan]), "red")
    drawn = html(Chart("", "", [line], Axis(0, 4), Axis(1, 100, log=True)))
    assert 'class="line" d="M58.0,186.0 140.0,8.0"' in drawn
    assert 'class="dots" d="M304.0,97.0h0"' in drawn
    assert "<b>" not in drawn


GENTLE = {"synthetic_share": 0.0, "mediation": 0.0}


@pytest.mark.parametrize(
    ("preset", "settings", "course", "lasts"),
    [
        ("full-loop", {}, "being lost", True),
        ("retention", {}, "being lost", False),  # with a margin below 1
        ("recursion", {"trainer.data": "accumulate"}, "being kept but used less", False),
        ("recursion", GENTLE, "being kept", False),
        ("recursion", {"start": "collapsed", "synthetic_share": 0.5}, "coming back", False),
    ],
)
def test_the_verdict_is_what_the_agents_do(preset, settings, course, lasts):
    trial = trial_of(preset, settings)
    sentence, evidence = verdict([*fates(trial)])
    run = interlock.simulate(trial.scenario, seed=2).isel(replicate=0)
    words, tokens = (run[name].to_numpy() for name in ("coverage", "diversity"))
    from_collapse = {"start": "collapsed", "generations": 200}
    settled = interlock.simulate(trial.scenario.frozen(40), seed=2, settings=from_collapse)

    assert (settled["diversity"][0, -10:].mean().item() < 0.1) == lasts
    assert sentence.endswith(f"a collapse would {'last' if lasts else 'not last'}.")
    assert {
        "being lost": words[-1] < 0.8 * words[0],
        "being kept": min(words[-1] / words[0], tokens[-1]) > 0.9,
        "being kept but used less": words[-1] > 0.99 * words[0] and tokens[-1] < 0.9,
        "coming back": words[-1] > 10 * words[0],
    }[course]
    assert sentence.startswith(f"Rare words are {course},")
    assert float(evidence.split("% as many rare tokens")[0].split()[-1]) == pytest.approx(
        100 * tokens[-1], abs=1.5
    )


def test_a_users_own_agent_is_the_one_that_is_shown_and_judged(fitted):
    class Unaided(interlock.Writer):
        def choose_mediation(self, diversity):
            return 0 * diversity

    trial = Trial.of(Subject("mine", interlock.load_scenario("ratchet"), 1, agents=(Unaided,)))
    assert not trial.run.series("mediation", 40).any()
    assert [x.recovery for each in (trial, trial_of("ratchet")) for x in fates(each)] == [
        "recovers",
        "trapped",
    ]
    (stranger,) = conditions(fitted.path, None, {"mine.py:Unaided": Unaided})
    with pytest.raises(interlock.InputError, match="made with no agent of your own"):
        Trial.of(stranger)


def fate(shares, recovery):
    return Fate(np.array(shares), np.array(shares), recovery)


@pytest.mark.parametrize(
    ("shares", "course"),
    [([0.7, 0.68], "being kept"), ([0.7, 0.5], "being lost"), ([0.01, 0.01], "being lost")],
)
def test_a_poor_start_is_no_loss_unless_it_is_a_collapse(shares, course):
    sentence, evidence = verdict([fate(shares, "trapped")])
    assert sentence.startswith(f"Rare words are {course},") and "It began with" in evidence


def test_no_claim_is_made_where_runs_disagree_or_a_collapse_cannot_be_tried():
    lost, kept = fate([1, 0.05], "trapped"), fate([1, 0.95], "recovers")
    assert "cannot" not in verdict([lost] * 19 + [kept]).sentence
    split = verdict([lost] * 18 + [kept] * 2)
    assert split.sentence.count("cannot tell") == 2 and "in 18 of 20 draws" in split.evidence
    reused = trial_of("recursion", {"trainer.human_text": "reuse"})
    assert "cannot be tested" in verdict([*fates(reused)]).sentence


@pytest.fixture(scope="module")
def fitted():
    (subject,) = conditions(str(STORED / "fit_0.1.0.nc"), None, {})
    return subject


def test_a_change_to_a_fit_leaves_the_past_alone_and_acts_when_it_is_told(fitted):
    trial = Trial.of(fitted)
    last, unchanged = trial.run.last, trial.run.series("diversity", trial.run.last)
    for since in (20, fitted.present):
        helped = replace(trial.with_settings({"synthetic_share": 0.2}), since=since)
        tokens = helped.run.series("diversity", last)
        np.testing.assert_array_equal(tokens[: since + 2], unchanged[: since + 2])
        assert (tokens[since + 2 :] > 1.3 * unchanged[since + 2 :]).all()
    with pytest.raises(interlock.InputError, match="a branch cannot change"):
        trial.with_line("tail_rank = 50").run.at(0)
    with pytest.raises(interlock.InputError, match="past the last measured one"):
        trial.with_line("generations = 2").run.at(0)


@pytest.mark.parametrize("ratchet", [True, False])
def test_every_slider_of_a_fit_can_be_moved(fitted, ratchet):
    trial = replace(Trial.of(fitted), since=1, ratchet=ratchet)
    for slider in trial.sliders:
        moved = trial.with_settings(slider.change(slider.low))
        assert {each.key: each.value for each in moved.sliders}[slider.key] == slider.low


def test_a_fit_that_failed_gives_no_verdict(tmp_path):
    shutil.unpack_archive(STORED / "lineage_0.1.0.zip", tmp_path)
    (subject,) = conditions(str(tmp_path / "fit"), None, {})
    assert "no sign of training on model text" in subject.warnings[0]
    assert verdict([*fates(Trial.of(subject))]).sentence.startswith("This fit cannot tell")


@pytest.mark.slow
def test_a_fits_charts_hold_its_data_and_the_forecast_that_the_command_gives(
    fitted, tmp_path, monkeypatch
):
    changes = {"synthetic_share": 0.2, "generations": 42}
    trial = replace(Trial.of(fitted).with_settings(changes), since=30)
    forecast = fitted.forecast(trial.changes, trial.since)
    shown = lines(measured_charts(fitted.fit, Moment(trial, 0), None, forecast))
    shown = shown["Rare tokens, as a share of all tokens"]
    measured = fitted.fit.result["constant_data"]["tail_mass"].to_numpy()
    np.testing.assert_allclose(shown["measured"].y, measured)
    low, high = shown["the fit"].band
    assert np.mean((low < measured) & (measured < high)) > 0.7 and (high < 1.3 * low).all()

    monkeypatch.chdir(tmp_path)
    command = shlex.split(fitted.command(trial.changes, trial.since))
    assert CliRunner().invoke(app, command[1:]).exit_code == 0
    written = pd.read_csv("forecast.csv").query("measure == 'tail_mass'")
    line = shown["forecast, with your changes"]
    columns = written[["generation", "median", "low", "high"]]
    np.testing.assert_allclose(np.transpose([line.x, line.y, *line.band]), columns, rtol=1e-5)
