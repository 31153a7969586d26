"""The fit from end to end. `interlock validate` holds the slow statistical checks."""

import json
from pathlib import Path

import arviz as az
import interlock
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from interlock.inference.observation.problem import without_lone_periods
from interlock.inference.results import stored_table
from interlock.inference.sampling.target import _scores
from interlock.tables.writing.storage import read_record

USUAL = ["tail_mass", "mediation", "synthetic_share"]
NO_DRIFT = {"drift": 0}
# Both factors well inside their range, so that no bound pins them.
MIDDLE = {"admission": 0.7, "novelty": 0.6}


def table(preset="ratchet", settings=MIDDLE, columns=USUAL, seed=2):
    return interlock.observe(
        interlock.simulate(preset, settings=settings, seed=seed), columns=columns
    )


def fitted(rows, **options):
    return interlock.summary(interlock.fit(rows, **{"settings": NO_DRIFT, "seed": 1} | options))


def verdicts(summary, *names):
    return [summary["quantities"][name]["verdict"] for name in names]


def test_the_main_job_converges_by_arviz_and_marks_the_truth(studied, study_folder):
    summary = json.loads((study_folder / "summary.json").read_text())
    figures = az.summary(
        studied, var_names=["alpha_star", "alpha", "p", "w_H", "g0", "floor"], round_to="none"
    )
    assert summary["converged"] and summary["fit"] == "ok"
    assert figures["r_hat"].max() <= 1.01
    assert figures[["ess_bulk", "ess_tail"]].min().min() >= 400
    assert (
        "diverging" not in studied["sample_stats"] and summary["diagnostics"]["divergences"] is None
    )
    assert "divergence" not in (study_folder / "report.html").read_text()
    assert (summary["outlook"], summary["recovery"]) == ("collapses", "trapped")
    for name in ("alpha_star", "alpha", "margin", "p", "floor", "plateau"):
        assert summary["quantities"][name]["median"] == pytest.approx(
            summary["truth"][name], rel=0.25
        )
    assert "true value" in (study_folder / "report.html").read_text()


@pytest.mark.slow
def test_a_result_is_rebuilt_from_its_own_record(studied):
    made = read_record(studied.attrs, "fit")
    again = interlock.fit(
        stored_table(studied), settings=made["settings"], priors=made["priors"], seed=made["seed"]
    )
    xr.testing.assert_allclose(again["posterior"].to_dataset(), studied["posterior"].to_dataset())
    fitted(table())
    compiled = _scores._cache_size()
    fitted(table(seed=3))
    assert _scores._cache_size() == compiled


@pytest.mark.slow
def test_only_the_product_is_identified_without_an_audit():
    summary = fitted(table())
    assert (
        verdicts(summary, "w_H", "g0", "floor", "alpha_star")
        == ["unidentified"] * 2 + ["identified"] * 2
    )
    assert summary["identified_combinations"] == ["only w_H·g₀"]
    assert ["admission", "novelty"] in summary["information"]["null_directions"]
    assert summary["quantities"]["g0"]["needs"] == "another measurement"
    assert summary["quantities"]["g0"]["would_help"] == [["admission"], ["novelty"]]


@pytest.mark.slow
def test_an_audit_identifies_both_factors_and_gets_the_credit_unless_it_is_useless():
    rows = table(columns=[*USUAL, "admission"])
    summary = fitted(rows)
    for name, truth in (("w_H", 0.7), ("g0", 0.6)):
        entry = summary["quantities"][name]
        assert entry["verdict"] == "identified" and "admission" in entry["credit"]
        assert entry["median"] == pytest.approx(truth, rel=0.15)
    assert "identified" not in verdicts(fitted(rows.assign(admission_se=50.0)), "w_H", "g0")


@pytest.mark.slow
def test_neither_a_bound_nor_a_tight_prior_passes_as_identification():
    near_one = fitted(table(settings={}))["quantities"]["g0"]
    assert near_one["low"] > 0.8 and near_one["verdict"] == "unidentified"
    assert "each at most 1" in near_one["reason"]
    tight = fitted(table(), priors={"novelty": (0.58, 0.62)})
    assert tight["quantities"]["g0"]["low"] > 0.55
    assert verdicts(tight, "w_H", "g0") == ["unidentified"] * 2


@pytest.mark.slow
def test_retention_holds_where_the_full_loop_collapses_and_only_it_could_recover():
    answers = [fitted(table(preset, {})) for preset in ("retention", "full-loop")]
    assert [(a["outlook"], a["recovery"]) for a in answers] == [
        ("holds", "recovers"),
        ("collapses", "trapped"),
    ]
    assert all(answer["quantities"]["margin"]["high"] < 1 for answer in answers)
    for preset, answer in zip(("retention", "full-loop"), answers, strict=True):
        run = interlock.simulate(preset, settings={"start": "collapsed"}, seed=1)
        assert (run["diversity"][0, -1] > 0.1) == (answer["recovery"] == "recovers")


@pytest.mark.slow
def test_an_ecology_well_above_the_threshold_recovers():
    world = {
        "alpha": 4.0,
        "synthetic_share": 0.5,
        "mediation_max": 1.0,
        "start": "collapsed",
        "start_fresh": 0.01,
    }
    summary = fitted(table(settings=world))
    assert (summary["outlook"], summary["recovery"]) == ("holds", "recovers")


@pytest.mark.slow
def test_adoption_that_follows_time_does_not_identify_alpha():
    rise = {"start": 0.1, "end": 0.8, "rate": 0.3, "midpoint": 20}
    summary = fitted(table("recursion", MIDDLE | {"mediation": rise}))
    assert summary["quantities"]["alpha"]["verdict"] in ("unidentified", "not_applicable")
    assert summary["recovery"] in ("undecided", "not_applicable")


@pytest.mark.slow
def test_mediation_that_stays_at_its_ceiling_bounds_alpha_and_rules_no_ratchet_out():
    summary = fitted(table(settings=MIDDLE | {"alpha": 0.2, "mediation_max": 0.7}))
    assert summary["mechanisms"]["ratchet"]["status"] == summary["recovery"] == "undecided"
    assert 0.2 < summary["quantities"]["alpha"]["bound"]["at_most_if_at_maximum"] < 0.33


@pytest.mark.slow
@pytest.mark.parametrize(
    ("world", "extra", "denied"),
    [
        ({"writers.influence": 0.7}, "slow writers", {"influence": 0}),
        ({"trainer.truncation": 3}, "deeper truncation", {"doubleton_weight": 1}),
    ],
)
def test_a_broken_assumption_is_taken_into_the_model(world, extra, denied):
    rows = table(settings=MIDDLE | world)
    allowing, denying = fitted(rows), fitted(rows, settings=NO_DRIFT | denied)
    alpha = allowing["quantities"]["alpha"]
    assert allowing["model"]["extras"] == [extra]
    assert alpha["low"] < 1 < alpha["high"] and alpha["verdict"] == "identified"
    assert verdicts(denying, "alpha") != ["identified"]


@pytest.mark.slow
def test_drift_alone_is_no_sign_of_the_loop():
    world = {"synthetic_share": 0.0, "mediation": 0.0, "admission": 1.0, "drift": -0.07}
    summary = fitted(table("recursion", world), settings={})
    assert summary["changes"]["tail_mass"]["last"] < summary["changes"]["tail_mass"]["first"] / 10
    assert (summary["loop"], summary["outlook"]) == ("no sign", "undecided")
    assert summary["recovery"] != "trapped"


@pytest.mark.slow
def test_a_table_that_the_model_cannot_make_is_a_poor_fit_and_decides_nothing():
    rows = table()
    rows[["tail_mass", "tail_mass_se"]] *= np.exp(0.6 * np.sin(rows[["generation"]].to_numpy()))
    summary = fitted(rows)
    assert (summary["fit"], summary["outlook"], summary["recovery"]) == (
        "poor",
        "undecided",
        "undecided",
    )
    assert "identified" not in verdicts(summary, *summary["quantities"])


@pytest.mark.slow
def test_gaps_unstated_errors_and_unlike_conditions():
    runs = {
        name: interlock.simulate(name, seed=3, replicates=2) for name in ("retention", "ratchet")
    }
    rows = pd.concat(
        interlock.observe(run, every=2).assign(condition=name) for name, run in runs.items()
    )
    rows = rows.drop(columns="tail_mass_se").reset_index(drop=True)
    rows.loc[np.random.default_rng(0).choice(len(rows), 15, replace=False), "tail_mass"] = np.nan
    summary = fitted(rows, settings=NO_DRIFT | {"admission_decay": 0})
    assert summary["converged"] and summary["fit"] == "ok"
    assert [answer["outlook"] for answer in summary["conditions"].values()] == [
        "holds",
        "collapses",
    ]
    (error,) = (part["size"] for part in summary["model"]["noise"] if part["kind"] == "error")
    assert error == pytest.approx(0.03, rel=0.4)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"settings": {"drfit": 0}}, "Did you mean 'drift'"),
        ({"settings": {"temperature": 7}}, "temperature must be a number from"),
        ({"settings": {"novelty": "high"}}, "novelty must be a number"),
        ({"settings": {"tail_rank": 60_000}}, "must be below types"),
        ({"settings": {"mediation": 0.2, "alpha": 1}}, "no ratchet"),
        ({"priors": {"alpha": (2, 1)}}, "90% range"),
        ({"priors": {"alpha": (0, 1)}}, "above 0"),
        ({"priors": {"alpha": (1, 2)}, "settings": {"alpha": 1}}, "both"),
        ({"draws": 1}, "draws must be"),
        ({"where": {"generation": 3}}, "single period"),
        ({"columns": {"tail_mass": "none"}}, "no usable measure"),
    ],
)
def test_bad_input_is_refused_by_name(options, words):
    with pytest.raises(interlock.InputError, match=words):
        interlock.fit(table(), **options)


def test_a_failed_fit_leaves_the_earlier_result_alone(study_folder):
    before = {path.name: path.read_bytes() for path in study_folder.iterdir()}
    with pytest.raises(interlock.InputError):
        interlock.study(out=study_folder, known={"types": -1})
    assert {path.name: path.read_bytes() for path in study_folder.iterdir()} == before


def test_a_condition_with_one_period_is_set_aside_with_a_note():
    rows = pd.concat([table().assign(condition="long"), table().head(1).assign(condition="lone")])
    kept = without_lone_periods(interlock.read_table(rows.reset_index(drop=True)))
    assert set(kept.rows["condition"]) == {"long"} and len(kept.rows) == 41
    assert kept.notes[-1] == "Left out for having a single period: lone."


@pytest.mark.slow
def test_a_fit_stored_by_the_first_release_still_opens_reports_and_forecasts():
    """The file is thinned to ten draws a chain. The figures are those that release gave."""
    stored = interlock.load_fit(Path(__file__).parent / "stored" / "fit_0.1.0.nc")
    assert interlock.summary(stored)["quantities"]["alpha_star"]["low"] == pytest.approx(1.303488)
    assert "0 divergences" in interlock.fit_page(stored).html()
    future = interlock.forecast(stored, generations=10, settings={"synthetic_share": 0.3})
    last = future.sel(measure="diversity", generation=50)
    ends = [last[end].item() for end in ("low", "median", "high")]
    assert ends == pytest.approx([0.05783, 0.06401, 0.07499], rel=0.025)  # twice 200 runs' error


@pytest.mark.slow
def test_a_table_that_starts_late_is_not_taken_for_untouched_text():
    rows = table(settings=MIDDLE | {"generations": 50}).iloc[10:]
    summary = fitted(rows.assign(year=rows["generation"] + 2000).drop(columns="generation"))
    assert {"late start", "depleted start"} & {*summary["model"]["extras"]}
    assert summary["mechanisms"]["truncation"]["status"] != "absent"
    assert summary["quantities"]["p"]["high"] > 0.95


@pytest.mark.slow
def test_years_that_may_have_missed_the_start_decide_nothing_until_it_is_declared():
    run = interlock.simulate("ratchet", settings=MIDDLE | {"singleton_weight": 0.6}, seed=2)
    rows = interlock.observe(run, noise={"tail_mass": 0.08}).drop(columns="zipf_exponent")
    rows = rows.assign(year=rows["generation"] + 2000).drop(columns="generation")
    doubting, told = fitted(rows), fitted(rows, settings=NO_DRIFT | {"initial_diversity": 1})
    assert verdicts(doubting, "p", "alpha") == ["unidentified"] * 2
    assert "before the first row" in doubting["recovery_reason"]
    assert (told["recovery"], *verdicts(told, "alpha")) == ("trapped", "identified")


@pytest.mark.slow
def test_drift_that_speeds_up_is_no_sign_of_the_loop():
    rows = table("recursion", {"synthetic_share": 0.0, "mediation": 0.0, "admission": 1.0})
    rows[["tail_mass", "tail_mass_se"]] *= 1 - rows[["generation"]].to_numpy() / 43.5
    summary = fitted(rows, settings={})
    assert (summary["loop"], summary["outlook"]) == ("no sign", "undecided")


@pytest.mark.slow
def test_a_short_healthy_table_does_not_rule_out_the_collapse_to_come():
    world = {"alpha": 1.5, "synthetic_share": 0.6, "mediation_max": 1.0, "generations": 12}
    summary = fitted(table(settings=world, seed=6))
    assert "deeper truncation" not in summary["model"]["extras"]
    assert summary["outlook"] != "holds" and summary["recovery"] != "recovers"


@pytest.mark.slow
def test_a_ratchet_with_no_ceiling_is_not_mistaken_for_drift():
    world = MIDDLE | {"mediation_max": 1.0, "synthetic_share": 0.3, "temperature": 0.96}
    summary = fitted(table(settings=world, columns=[*USUAL, "admission"]), settings={})
    assert summary["model"]["extras"] == ["no ceiling"]
    drift, threshold = summary["mechanisms"]["drift"], summary["quantities"]["alpha_star"]
    assert drift["low"] < 0 < drift["high"]
    assert threshold["low"] < 1 / (0.7 * 0.6) < threshold["high"]
