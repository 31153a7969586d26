import json
from pathlib import Path

import interlock
import numpy as np
import pandas as pd
import pytest
from interlock.experiments.design.hypotheses import HYPOTHESES, RECALLS, arms_of, score
from interlock.experiments.design.plan_scores import Analysis, score_plan
from interlock.experiments.design.power import PowerAnalysis, _capped
from interlock.experiments.design.preregistration import digest, freeze, read_plan
from interlock.experiments.runner import Runner
from interlock.report.fit.plan_scores import add_plan_scores
from interlock.report.page import Page
from interlock.tables.results.design import Aim, Candidate, Rates, Rules, Study

TIMES = np.arange(20)
FALLING, FLAT = 0.9**TIMES, np.ones(20)
LATE = np.where(TIMES < 10, 1.0, 0.7)


def rows(condition="", error=0.001, **courses):
    frame = pd.DataFrame({"generation": TIMES, "condition": condition or "main", **courses})
    return frame.assign(**{f"{name}_se": error for name in courses})


def result(name, *frames):
    table = interlock.read_table(pd.concat(frames, ignore_index=True))
    return score(name, arms_of(table.rows, Rules()), Rules()).result


def recalls(*courses):
    return rows(**dict(zip(RECALLS, courses, strict=True)))


def marked(simpson):
    return rows(tail_mass=FALLING, simpson=simpson), rows("Unmarked", simpson=0.1 * FLAT)


@pytest.mark.parametrize(
    ("name", "frames", "expected"),
    [
        ("F1", [rows(tail_mass=FALLING, benchmark=LATE)], "supported"),
        ("F1", [rows(tail_mass=LATE, benchmark=FALLING)], "contradicted"),
        ("F1", [rows(tail_mass=FLAT, benchmark=FLAT)], "undecided"),
        ("F1", [rows(tail_mass=FALLING)], "untestable"),
        ("F2", [rows(tail_mass=FALLING, mediation=1 - FALLING, admission=FALLING)], "supported"),
        ("F2", [rows(tail_mass=FALLING, mediation=1 - FALLING, admission=FLAT)], "contradicted"),
        ("F2", [rows(tail_mass=FLAT, mediation=0 * FLAT, admission=FLAT)], "undecided"),
        ("F3", [recalls(FLAT, FALLING, FALLING)], "supported"),
        ("F3", [recalls(0.98**TIMES, FLAT, FLAT)], "contradicted"),
        ("F4", marked(0.1 / FALLING), "supported"),
        ("F4", marked(0.1 * FALLING), "contradicted"),
        ("F4", marked(0.1 / FALLING)[:1], "untestable"),
        ("F5", [rows("retention", tail_mass=np.maximum(FALLING, 0.4))], "supported"),
        ("F5", [rows("retention", tail_mass=FALLING)], "contradicted"),
        ("F5", [rows("retention", tail_mass=np.maximum(0.3**TIMES, 0.05))], "contradicted"),
        ("F5", [rows("retention", tail_mass=FLAT, synthetic_share=0.8 * FLAT)], "untestable"),
        ("F5", [rows("retention", tail_mass=FLAT, admission=FALLING)], "untestable"),
        ("F5", [rows(tail_mass=FLAT, synthetic_share=0.4 * FLAT, mediation=0 * FLAT)], "supported"),
        ("F5", [rows(tail_mass=FLAT)], "untestable"),
    ],
)
def test_each_rule_on_courses_with_a_known_answer(name, frames, expected):
    assert result(name, *frames) == expected


@pytest.mark.slow
@pytest.mark.parametrize("error", [0.01, np.nan])
def test_on_its_boundary_a_rule_errs_one_time_in_twenty_each_way(error):
    """Tail mass falls by exactly the smallest change. The count of 400 is binomial, mean 20."""
    rng = np.random.default_rng(0)
    exact = 0.4 * 0.9 ** (TIMES / 5)
    frame = rows("retention", error, tail_mass=exact).assign(series="")
    found = [
        score("F5", {"retention": frame.assign(tail_mass=rng.normal(exact, 0.01))}, Rules()).result
        for _ in range(400)
    ]
    assert 7 <= found.count("supported") <= 35
    assert 7 <= found.count("contradicted") <= 35


def test_series_that_disagree_leave_a_rule_undecided():
    series = [
        rows("retention", tail_mass=rate**TIMES).assign(series=rate) for rate in (1, 0.999, 0.95)
    ]
    assert result("F5", *series) == "undecided"


@pytest.mark.slow
def test_the_agents_give_power_and_few_false_positives():
    noise = dict.fromkeys(("tail_mass", "benchmark", "mediation", "admission"), 0.01)
    scenario = interlock.load_scenario("recursion", {"types": 5_000, "training_tokens": 100_000})
    power = PowerAnalysis(scenario, noise, dict.fromkeys(noise, range(31)), 1, Rules(), 0)
    rates = power.rates(8, Runner(workers=1))
    assert list(rates) == ["F1", "F2", "F5"]
    for name in ("F1", "F2"):  # F2's mechanisms are not in this scenario, and must be put in
        assert rates[name].power.estimate >= 7 / 8
    assert max(rate.false_positive_rate.estimate for rate in rates.values()) <= 1 / 8


@pytest.fixture
def plan():
    study = Study(
        source="",
        scenario={},
        condition="",
        generations=TIMES.tolist(),
        series=1,
        seen_until=None,
        declared={},
        known={"drift": 0.0},
        priors={"alpha": (0.5, 2.0)},
        seed=0,
    )
    aim = Aim(target="p", precision=1.5, ratio=1.2, verdict="identified")
    measurements = dict.fromkeys(("tail_mass", "benchmark"), Candidate(1, 0.001, False))
    frozen = freeze(study, aim, measurements, Rules(), {"F1": Rates()}, 0)
    return frozen.model_dump(exclude_unset=True)


AS_PLANNED = rows(tail_mass=FALLING, benchmark=LATE)


def scored(plan, frame=AS_PLANNED, known=(), priors=(), level=0.1, where=None, arms=None):
    frozen, true_digest = read_plan(plan)
    table = interlock.read_table(frame)
    analysis = Analysis(dict(known), dict(priors), level, {"where": where})
    return score_plan(frozen, true_digest, table, analysis.under(frozen, table, arms))


def test_a_plan_that_was_followed_has_no_deviation(plan, tmp_path):
    text = json.dumps(plan, sort_keys=True, indent=7).replace('"drift": 0.0', '"drift": 0')
    (tmp_path / "plan.json").write_text(text, encoding="utf-8-sig", newline="\r\n")
    scores = scored(tmp_path)
    assert (scores.intact, scores.deviations) == (True, [])
    assert list(scores.hypotheses) == list(HYPOTHESES)
    assert scores.hypotheses["F1"].result == "supported"


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"frame": AS_PLANNED[:15]}, "of tail_mass, benchmark are missing: 15 to 19."),
        ({"frame": pd.concat([AS_PLANNED, AS_PLANNED[:1].assign(generation=22)])}, "plan: 22."),
        ({"frame": AS_PLANNED.assign(entropy=5.0)}, "not planned: entropy."),
        ({"frame": AS_PLANNED.assign(tail_mass_se=0.004)}, "tail_mass is 0.004"),
        ({"frame": AS_PLANNED.drop(columns="benchmark_se")}, "benchmark has no standard error"),
        ({"frame": pd.concat([AS_PLANNED.assign(series=n) for n in (1, 2)])}, "2 series"),
        ({"frame": pd.concat([AS_PLANNED, AS_PLANNED.assign(condition="b")])}, "not planned: b."),
        ({"frame": AS_PLANNED.assign(types=30000)}, "types is 30000, and in the plan not set"),
        ({"known": {"drift": 0.01}}, "drift is 0.01, and in the plan 0."),
        ({"priors": {"alpha": (1, 2)}}, "alpha is 1, 2, and in the plan 0.5, 2."),
        ({"priors": {"admission_bias": (-0.2, 0.2)}}, "A prior was given for admission_bias"),
        ({"known": {"main.synthetic_share": 1}}, "main.synthetic_share is 1, and in the plan not"),
        ({"arms": {"main": {"synthetic_share": 1}}}, "main.synthetic_share is 1, and in the plan"),
        ({"level": 0.2}, "collapse_level is 0.2"),
        ({"where": {"series": "3"}}, "read with where"),
    ],
)
def test_each_deviation_is_listed_once(plan, change, expected):
    (deviation,) = scored(plan, **change).deviations
    assert expected in deviation


def test_a_plans_arms_apply_and_an_arm_that_is_not_fitted_is_not_scored(plan):
    plan["arms"] = {
        "main": {"synthetic_share": 0.7},
        "kept": {"synthetic_share": 1, "data": "accumulate"},
    }
    plan["digest"] = digest(plan)
    frame = pd.concat([AS_PLANNED.assign(condition="kept"), AS_PLANNED])
    assert scored(plan, frame).deviations == []
    (deviation,) = scored(plan, frame, known={"main.synthetic_share": 0.9}).deviations
    assert "main.synthetic_share is 0.9, and in the plan 0.7" in deviation


def test_an_edit_to_any_part_of_a_plan_changes_its_digest(plan):
    for key in plan.keys() - {"digest"}:
        assert digest(plan | {key: "edited"}) != plan["digest"]
    plan["rules"]["turning_fall"] = 0.5
    scores = scored(plan)
    assert not scores.intact
    assert "edited" in scores.deviations[0]
    assert "turns at generation 7" in scores.hypotheses["F1"].reason


def test_a_plan_of_the_first_release_is_intact_and_is_scored():
    stored = Path(__file__).parent / "stored" / "plan_0.1.0.json"
    scores, written = scored(stored), json.loads(stored.read_bytes())
    assert (scores.intact, scores.digest) == (True, written["digest"])
    assert (scores.hypotheses["F1"].result, scores.hypotheses["F1"].planned) == ("supported", True)
    assert json.loads(read_plan(stored)[0].model_dump_json(exclude_unset=True)) == written


def test_a_condition_name_stays_text_on_the_page(plan):
    page, frame = Page("Fit"), pd.concat([AS_PLANNED, AS_PLANNED.assign(condition="<b>x")])
    add_plan_scores(page, scored(plan, frame))
    assert "&lt;b&gt;x" in page.html()


@pytest.mark.parametrize("text", ["", "[]", '{"kind": "design"}', "<html>"])
def test_a_file_that_is_no_plan_is_refused(text, tmp_path):
    (tmp_path / "plan.json").write_text(text)
    with pytest.raises(interlock.InputError, match=r"plan\.json"):
        interlock.fit(AS_PLANNED, plan=tmp_path / "plan.json")


def test_a_cap_applies_to_a_share_given_by_generation():
    assert _capped((0.2, 0.9), 0.45) == [0.2, 0.45] and _capped(0.9, 0.45) == 0.45
