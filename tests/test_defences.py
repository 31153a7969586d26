"""No confident answer from a model that the data contradict, or that a close rival unseats."""

from copy import replace

import interlock
import numpy as np
import pytest
from interlock.experiments.forecast import forecast
from interlock.inference.forecast import basis, discrepancy
from interlock.inference.forecast.trend import straight
from interlock.inference.verdicts import residuals
from interlock.inference.verdicts.back_test import Series, back_test_of
from interlock.inference.verdicts.identification import interval
from interlock.inference.verdicts.robustness import Alternative, made_robust, sharpest_declaration
from interlock.tables.results.answers import Estimate
from scipy import stats

TIMES = np.arange(30)
LINE = -np.c_[np.ones(30), TIMES / 30]  # the errors' slopes by a level and a trend
FLAT_PRIOR = 1e-6 * np.eye(2)
CLEAN = {"drift": 0, "key_tilt": 0, "leak": 0, "mediation_bias": 0}
WORLD = {"admission": 0.5, "novelty": 0.8, "singleton_weight": 0.5, "synthetic_share": 0.4}


def left_by_a_line(signal, count=200):
    noise = np.random.default_rng(0).standard_normal((count, 30))
    return [residuals.at_their_best(signal + row, LINE, FLAT_PRIOR) for row in noise]


def test_a_step_that_a_trend_absorbs_is_found_twice_as_often_as_by_runs():
    def rate(test, signal):
        return np.mean([test(errors) < 0.01 for errors in left_by_a_line(signal)])

    def step(errors):
        return residuals.step_p(errors, LINE, FLAT_PRIOR, np.ones(30, bool))

    assert rate(step, 0) <= 0.02 and rate(residuals.runs_p, 0) <= 0.02
    assert rate(step, 3 * (TIMES > 14)) > 2 * rate(residuals.runs_p, 3 * (TIMES > 14)) > 0


def test_the_back_test_is_a_refit_without_the_last_third():
    errors, later = left_by_a_line(0.02 * TIMES**2, 1)[0], residuals.last_third(TIMES)
    refit = np.linalg.lstsq(LINE[:20], -errors[:20])[0]
    assert later.sum() == 10
    assert residuals.foresight(errors, LINE, FLAT_PRIOR, later).shift == pytest.approx(refit, 1e-4)


def test_the_back_test_is_calibrated_and_measures_a_miss():
    series = [Series(TIMES, np.full(30, "x"), 10 * np.eye(30))]  # errors of 0.1

    def tests(signal):
        return [back_test_of(x, LINE, FLAT_PRIOR, series)["x"] for x in left_by_a_line(signal)]

    sound, broken = tests(0), tests(8 * (TIMES >= 20))
    assert stats.kstest([one.p for one in sound], "uniform").pvalue > 0.01
    assert np.median([one.error for one in sound]) == 0
    assert np.median([one.error for one in broken]) == pytest.approx(0.8, abs=0.06)
    assert max(one.p for one in broken) < 0.001 and sound[0].reach == 5.5


def around(centre):
    return centre * np.exp(0.05 * stats.norm.ppf(np.linspace(0.001, 0.999, 999)))


def judged(centre, evidence):
    entry = Estimate(**dict(interval(around(1))), verdict="identified", ratio=1.18)
    rival = Alternative("a leak", "declaring leak", evidence, {"alpha_star": around(centre)})
    return entry, made_robust("alpha_star", entry, around(1), [rival])


def test_a_close_rival_widens_the_interval_or_fells_the_verdict_and_is_named():
    own, near = judged(1.3, 0)
    assert (near.verdict, near.low, near.rival) == ("identified", own.low, "a leak")
    assert near.high == pytest.approx(1.3 * own.high)
    far = judged(3, -1)[1]
    assert far.verdict == "weak" and "declaring leak would settle" in far.reason


@pytest.mark.parametrize(("centre", "evidence"), [(3, -4.5), (1, 2)])
def test_a_rival_that_is_far_behind_or_agrees_changes_nothing(centre, evidence):
    own, robust = judged(centre, evidence)
    assert (robust.verdict, robust.rival) == ("identified", None)
    assert (robust.low, robust.high) == pytest.approx((own.low, own.high), rel=0.003)


def test_the_declaration_named_is_the_one_that_sharpens_most():
    small, large, rest = np.random.default_rng(0).standard_normal((3, 2000))
    draws, sampled = np.exp(0.05 * small + 0.2 * large + 0.05 * rest), {"a": small, "b": large}
    setting, ratio = sharpest_declaration("alpha_star", draws, sampled, {})
    assert setting == "b" and ratio == pytest.approx(np.exp(3.29 * 0.071), rel=0.05)
    leak = {"leak": Alternative("", "", 0.0, {"alpha_star": around(9)})}
    assert sharpest_declaration("alpha_star", draws, sampled, leak)[0] == "leak"
    assert sharpest_declaration("alpha_star", draws, {"a": small}, {}) is None


@pytest.mark.parametrize("course", [lambda n: 1 - 0.08 * n, lambda n: 0.8**n])
def test_a_trend_goes_on_in_the_scale_on_which_it_is_straight(course):
    ahead = np.arange(7, 11)
    assert straight(TIMES[:7], course(TIMES[:7]), ahead) == pytest.approx(course(ahead))


def test_a_forecast_carries_the_error_of_a_failed_back_test(studied, monkeypatch):
    for module in (forecast, basis, discrepancy):
        monkeypatch.setattr(module, "RUNS", 24)

    def ahead():
        result = interlock.forecast(studied, generations=7)
        last = result.sel(measure="tail_mass").isel(generation=-1)
        return interlock.forecast_summary(result), float(np.log(last["high"] / last["low"]))

    sound, narrow = ahead()
    assert not any("last third" in reason for reason in sound["reasons"])
    real = basis.back_test
    missed = {"p": 1e-4, "error": 0.3}
    monkeypatch.setattr(
        basis, "back_test", lambda point: {"tail_mass": replace(real(point)["tail_mass"], **missed)}
    )
    failed, wide = ahead()
    assert failed["verdict"] == "conditional" and "last third" in " ".join(failed["reasons"])
    assert narrow < 0.5 and wide == pytest.approx(np.hypot(narrow, 3.29 * 0.3), rel=0.2)


def fitted(world, known, alter=lambda rows: rows):
    run = interlock.simulate("ratchet", settings=WORLD | world, seed=1)
    fit = interlock.fit(alter(interlock.observe(run)), settings=known, seed=1)
    return fit, interlock.summary(fit), run["alpha_star"][0].to_numpy()


def holds(entry, truth):
    return entry["low"] <= truth <= entry["high"]


def but(name):
    return {key: value for key, value in CLEAN.items() if key != name}


@pytest.mark.slow
def test_a_step_in_admission_is_dated_and_the_threshold_follows_it():
    fit, summary, truth = fitted({"admission": [0.5] * 20 + [0.9]}, CLEAN)
    trend, band = summary["threshold_trend"], fit["predictions"]["alpha_star"]
    (step,) = trend["steps"]
    assert holds(summary["quantities"]["alpha_star"], truth[-1])
    assert trend["direction"] == "falling" and holds(step["factor"], 1.8)
    assert step["generation"]["median"] == pytest.approx(19.5, abs=1)
    assert band.median(["chain", "draw"])[[10, 40]].values == pytest.approx(truth[[10, 40]], 0.2)
    assert "around generation 20" in " ".join(interlock.terminal_summary(fit).split())
    lived = interlock.forecast(fit, generations=40, start=0).sel(measure="tail_mass")["median"]
    assert lived[-1].item() == pytest.approx(fit["observed_data"]["tail_mass"][-1].item(), rel=0.15)


@pytest.mark.slow
def test_mediation_that_is_read_low_is_found_out():
    _, summary, truth = fitted(
        {}, but("mediation_bias"), lambda x: x.assign(mediation=0.9 * x["mediation"])
    )
    assert holds(summary["quantities"]["alpha_star"], truth[-1])
    assert summary["parameters"]["mediation_bias"]["median"] == pytest.approx(np.log(0.9), abs=0.04)
    assert summary["mechanisms"]["remapping"]["status"] != "present"


@pytest.mark.slow
def test_an_undeclared_size_is_not_taken_for_the_papers():
    world = {"training_tokens": 4_000_000}
    _, summary, truth = fitted(world, CLEAN, lambda rows: rows.drop(columns="training_tokens"))
    assert holds(summary["quantities"]["alpha_star"], truth[-1])
    assert holds(summary["parameters"]["size_factor"], 4) and not summary["conditional_on"]


@pytest.mark.slow
def test_a_tilt_that_tail_mass_cannot_show_stays_in_the_interval():
    _, summary, truth = fitted({"key_tilt": 0.1, "singleton_weight": 1.0}, but("key_tilt"))
    assert holds(summary["quantities"]["alpha_star"], truth[-1])
    assert summary["mechanisms"]["keyed_tilt"]["status"] != "absent"


@pytest.mark.slow
def test_accumulated_data_have_no_threshold_and_are_not_said_to_collapse():
    world = {"trainer.data": "accumulate-subsample", "singleton_weight": 0.0, "temperature": 0.96}
    world |= {"types": 5_000, "training_tokens": 100_000, "generations": 30}
    fit, summary, _ = fitted(world, CLEAN)
    assert summary["quantities"]["alpha_star"]["verdict"] == "not_applicable"
    assert summary["outlook"] != "collapses"
    run = interlock.simulate("ratchet", settings=WORLD | world | {"generations": 40}, seed=2)
    last = interlock.forecast(fit, generations=10).sel(measure="tail_mass", generation=40)
    assert last["median"].item() == pytest.approx(run["tail_mass"][0, -1].item(), rel=0.1)


@pytest.mark.slow
def test_a_step_between_corpora_widens_what_the_words_say_of_the_threshold():
    known = {"synthetic_share": 0.5, "mediation": 0.2}
    world = known | {
        "admission": [0.6] * 4 + [0.75],
        "generations": 6,
        "types": 10_000,
        "training_tokens": 200_000,
    }
    run = interlock.simulate("recursion", settings=world, seed=1)
    summary = interlock.summary(
        interlock.fit(interlock.word_counts(run), settings=known | {"leak": 0}, seed=1)
    )
    threshold = summary["quantities"]["alpha_star"]
    assert holds(threshold, run["alpha_star"][0, -1]) and threshold["rival"] == "a step in w_H"
