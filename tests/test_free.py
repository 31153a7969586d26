"""`--free`, from the command line to the stored fit, against the agents."""

import json
import runpy
import signal
import subprocess
import sys
import time
from pathlib import Path

import interlock
import numpy as np
import pytest
from interlock import InputError
from interlock.cli.options import arguments
from interlock.experiments.emulation.fit import measured_world
from interlock.experiments.emulation.runs import Recipe
from interlock.experiments.truth import missed
from interlock.tables.results.fit import FitRecord

EXAMPLES = Path(__file__).parents[1] / "examples"
TOWN, AGENT = EXAMPLES / "town.toml", f"{EXAMPLES / 'reform.py'}:Reform"
Reform = runpy.run_path(str(EXAMPLES / "reform.py"))["Reform"]
FREE = {
    "curator.reform_generation": (2, 22),
    "curator.reformed_admission": (0.3, 1),
    "admission": (0.2, 1),
    "probes.recall_share": (0.05, 0.5),
}
TINY = {"types": 400, "training_tokens": 10_000, "generations": 6}


@pytest.fixture(scope="module")
def table():
    return interlock.observe(interlock.simulate(TOWN, agents=Reform, seed=1))


def test_ranges_are_read_from_the_command_line():
    assert arguments(free=["a.b=-.5..1e1", "c=2..5"])["free"] == {"a.b": [-0.5, 10], "c": [2, 5]}
    for bad in (["a=1"], ["a=0...5"], ["a=0..1", "a=0..2"], ["a"]):
        with pytest.raises(InputError, match="KEY="):
            arguments(free=bad)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"free": {"novelt": (0, 1)}}, "Did you mean 'novelty'"),
        ({"free": {"novelty": (0.5, 1.5)}}, "novelty cannot be 1.5.*narrow"),
        ({"free": {"mediation_min": (0, 1)}}, "above mediation_max.*narrow"),
        ({"free": {"curator.granularity": (0, 1)}}, "granularity cannot be"),
        ({"free": {"curator.reform_generation": (0.5, 3)}}, "whole number"),
        ({"free": {"writers.network.degree": (2, 10)}}, "multiple of 2"),
        ({"free": {"generations": (3, 9)}}, "cannot be free"),
        ({"settings": {"admission": 0.5}}, "both set and free"),
        ({"priors": {"alpha": (1, 2)}}, "does not go with --free"),
        ({"free": None}, "is for a fit of free settings"),
        ({"agents": None}, "unknown setting 'curator.reform_generation'"),
        ({"scenario": {"types": 900}}, "measured with another types"),
    ],
)
def test_a_bad_request_is_refused_before_any_run(table, given, message, tmp_path):
    request = {"scenario": TOWN, "agents": Reform, "free": FREE, "out": tmp_path / "fit"} | given
    with pytest.raises(InputError, match=message):
        interlock.fit(table, **request)
    assert not any(tmp_path.iterdir())


def test_several_conditions_are_refused(table):
    both = table.assign(condition=np.where(table.index % 2, "odd", "even"))
    with pytest.raises(InputError, match="--where condition"):
        interlock.fit(both, free={"novelty": (0.3, 1)})


def test_the_table_fills_in_what_the_scenario_leaves_unsaid(table):
    read = interlock.read_table(table)
    scenario = measured_world(read, None, {"tail_rank": 900}, None, {"alpha": (1, 2)}).scenario
    assert (scenario.types, scenario.training_tokens, scenario.tail_rank) == (5000, 300_000, 900)
    np.testing.assert_allclose(scenario.synthetic_share, 0.4)


def test_the_tail_stays_the_tables_whatever_the_types(table):
    read = interlock.read_table(table)
    for settings, free in (({"types": 9000}, {"alpha": (1, 2)}), ({}, {"types": (3000, 8000)})):
        scenario = measured_world(read, None, settings, None, free).scenario
        assert scenario.with_values({"types": 7000}).tail_rank == scenario.tail_rank == 2000


def test_a_free_setting_can_switch_on_one_that_is_set(table):
    read, free = interlock.read_table(table), {"alpha": (1, 2)}
    scenario = measured_world(read, None, {"mediation_max": 0.7}, None, free).scenario
    assert scenario.to_mapping()["mediation_max"] == 0.7
    with pytest.raises(InputError, match="leak_fading would have no effect"):
        measured_world(read, None, {"leak_fading": 1}, None, free)


def test_a_run_is_measured_as_observe_measures_it():
    scenario, columns = interlock.load_scenario("ratchet", TINY), ["vocabulary", "mediation"]
    samples = dict.fromkeys((0, 3, 6), 2000)
    recipe = Recipe(scenario, [], 5, columns, columns, [], 0, samples, 2)
    run = interlock.simulate(scenario, settings={"alpha": 0.7}, seed=5, replicates=[6, 7])
    seen = interlock.observe(run, columns=columns, noise=0, sample_tokens=2000, every=3)
    lived = recipe.courses([(3, {"alpha": 0.7})])[0, ::3]
    np.testing.assert_allclose(lived, seen.groupby("generation")[columns].mean(), rtol=1e-6)


def test_a_study_says_when_an_interval_misses_the_truth(studied):
    record = FitRecord.from_attrs(studied.attrs)
    summary, high = record.summary, record.summary.quantities["alpha"].high
    assert missed(summary, {"alpha": high}) == []
    truth = summary.truth | {"alpha": 1.01 * high}
    wrong = summary.model_copy(update={"truth": truth, "missed": missed(summary, truth)})
    shown = studied.copy()
    shown.attrs = record.model_copy(update={"summary": wrong}).to_attrs()
    opening = " ".join(interlock.terminal_summary(shown).split())
    assert "MISSED The interval misses" in opening and f"α is {1.01 * high:.4g}" in opening


@pytest.mark.slow
def test_a_killed_study_resumes_and_recovers_the_step(tmp_path):
    command = [Path(sys.executable).with_name("interlock"), "study", TOWN, "--agent", AGENT]
    command += [f"--free={key}={low}..{high}" for key, (low, high) in FREE.items()]
    out = tmp_path / "study"
    first = subprocess.Popen([*command, "--seed", "1", "--workers", "1", "--out", out])
    while len([*out.glob("runs/*/*")]) < 16 and first.poll() is None:
        time.sleep(0.05)
    first.send_signal(signal.SIGKILL)
    assert first.wait() == -signal.SIGKILL
    before = {path: path.stat().st_mtime_ns for path in out.glob("runs/*/*")}
    subprocess.run([*command, "--workers", "2", "--out", out], check=True)
    untouched = [x for x, when in before.items() if x.exists() and x.stat().st_mtime_ns == when]
    assert len(untouched) >= len(before) - 2  # the study's seed goes, and a piece being written

    summary = json.loads((out / "summary.json").read_text())
    found, fit = summary["quantities"], interlock.load_fit(out)
    assert FitRecord.from_attrs(fit.attrs).seed == 1
    assert (summary["fit"], summary["converged"]) == ("ok", True)
    assert [found[key]["verdict"] for key in FREE] == ["identified"] * 3 + ["unidentified"]
    for key in [*FREE][:3]:  # within the 99% interval
        low, high = fit["posterior"][key].quantile([0.005, 0.995])
        assert low <= summary["truth"][key] <= high
    draws = fit["posterior"]
    # Past the runs' own range, which holds 99% of the draws, a quantity stays at its end.
    assert abs(draws["w_H"] - draws["curator.reformed_admission"]).quantile(0.95) < 0.001

    with pytest.raises(InputError, match=r"give --agent FILE\.py:Reform"):
        interlock.forecast(out, generations=5)
    change = {"curator.reformed_admission": 0.3}
    ahead = interlock.forecast(out, generations=8, agents=Reform, settings=change)
    lived = interlock.Ecology(TOWN, seed=1, agents=Reform).run()
    lived = lived.branch(change | {"generations": 32}).run().row["tail_mass"]
    last = ahead.sel(measure="tail_mass", generation=32)
    assert last["low"] < lived < last["high"] < 3 * last["low"]
    again = interlock.simulate(out / "fitted.toml", agents=Reform, seed=1)
    assert again["w_H"][0, -1] == pytest.approx(0.9, abs=0.1)


@pytest.mark.slow
def test_a_step_that_the_scenario_lacks_makes_the_fit_poor(table):
    never = {"curator.reform_generation": 99}
    free = {"admission": (0.2, 1), "alpha": (0.5, 2)}
    fit = interlock.fit(
        table, scenario=TOWN, agents=Reform, settings=never, free=free, seed=1, workers=1
    )
    summary = interlock.summary(fit)
    assert (summary["fit"], summary["outlook"]) == ("poor", "undecided")
    assert summary["quantities"]["admission"]["verdict"] == "unidentified"


@pytest.mark.slow
def test_a_design_foresees_the_ridge_and_the_audit_that_breaks_it(tmp_path):
    world = {"extends": "ratchet", "types": 2000, "training_tokens": 100_000, "generations": 12}
    world |= {"admission": 0.6, "novelty": 0.7}
    free = {"admission": (0.3, 1), "novelty": (0.3, 1), "curator.miss_rate": (0, 0.3)}
    common = {"free": free, "seed": 1, "workers": 1}
    design = interlock.design(world, out=tmp_path, **common)
    summary = interlock.summary(interlock.study(world, **common))
    foreseen, found = design.sel(set="present plan"), summary["quantities"]
    for name in (*free, "floor"):
        assert foreseen["verdict"].sel(quantity=name) == found[name]["verdict"]
    widths = np.log([foreseen["ratio"].sel(quantity="floor"), found["floor"]["ratio"]])
    assert widths[0] == pytest.approx(widths[1], rel=0.4)
    assert summary["identified_combinations"] == ["only w_H·g₀"]
    assert found["admission"]["confounded_with"] == ["novelty"]
    assert ["admission"] in found["novelty"]["would_help"]
    assert "no effect" in found["curator.miss_rate"]["reason"]
    assert json.loads((tmp_path / "summary.json").read_text())["cheapest"]["columns"] == [
        "admission"
    ]


@pytest.mark.slow
def test_validate_resumes_with_the_worlds_that_it_had_fitted(tmp_path, monkeypatch):
    from interlock.experiments.validate import validate as module

    tried, whole = [], module.try_world

    def once(task, **given):
        tried.append(task[1])
        if tried == [0, 1]:
            raise KeyboardInterrupt
        return whole(task, **given)

    monkeypatch.setattr(module, "try_world", once)
    request = {"scenario": TINY, "free": {"novelty": (0.3, 1)}, "worlds": 2, "workers": 1}
    with pytest.raises(KeyboardInterrupt):
        interlock.validate(out=tmp_path, **request, seed=3)
    result = interlock.validate(out=tmp_path, **request)
    assert tried == [0, 1, 1] and not (tmp_path / "runs").exists()
    assert 0.97 * result["novelty_true"].to_numpy() == pytest.approx(
        result["floor_true"].to_numpy()
    )
    assert len({*result["novelty_true"].to_numpy()}) == 2
