import json
from dataclasses import replace
from itertools import combinations

import interlock
import numpy as np
import pytest
from interlock.cli.app import app
from interlock.experiments.design.request import Request, of_fit, of_scenario
from interlock.experiments.design.scenario import fitted_scenario
from interlock.inference.design.linear import linear_mode, narrowed, posterior_draws
from interlock.inference.design.models import Models
from interlock.inference.design.search import Search
from interlock.inference.fit import numerics
from interlock.inference.knowns import check_knowns
from interlock.inference.observation.problem import make_problem
from interlock.inference.quantities import thresholds
from interlock.inference.selection.rivals import compare_rivals
from interlock.model.scenario.arms import Arm
from interlock.model.scenario.observation import Observation
from typer.testing import CliRunner

WORLD = {"extends": "ratchet", "admission": 0.7, "novelty": 0.6}
PRESENT = ["tail_mass", "mediation", "synthetic_share"]
CANDIDATES = [*PRESENT, "admission", "novelty"]
KNOWN = {"drift": 0.0}
OPTIONS = {"candidates": CANDIDATES, "known": KNOWN, "seed": 1, "workers": 1}


def request(candidates=CANDIDATES, generations=None, start=None):
    return Request(candidates, {}, {}, generations, start, 1, KNOWN, {})


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("design")
    interlock.design(WORLD, out=out, target="split", worlds=4, **OPTIONS)
    return out


@pytest.fixture(scope="module")
def written(folder):
    return json.loads((folder / "summary.json").read_text(encoding="utf-8"))


@pytest.fixture(scope="module")
def experiment():
    with numerics():
        return of_scenario(interlock.load_scenario(WORLD), request(), 1).experiment


@pytest.fixture(scope="module")
def table():
    return interlock.observe(interlock.simulate(WORLD, seed=2), columns=CANDIDATES)


@pytest.fixture(scope="module")
def fitted(folder, table, tmp_path_factory):
    """A fit of the present plan under the frozen one, through the command line."""
    out = tmp_path_factory.mktemp("fit")
    table.drop(columns=["admission", "novelty"]).to_csv(out / "table.csv", index=False)
    arguments = ["fit", out / "table.csv", "--plan", folder, "--out", out, "--seed", 1]
    ran = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    return out, ran.output


@pytest.mark.slow
def test_only_an_audit_or_a_survey_splits_the_product(written):
    present = written["sets"]["present plan"]["quantities"]
    assert present["alpha_star"]["verdict"] == "identified"
    assert present["floor"]["verdict"] == "identified"
    assert present["split"]["verdict"] == "unidentified"
    for name in ("admission", "novelty"):
        assert written["candidates"][name]["with"]["quantities"]["split"]["verdict"] == "identified"
        assert written["candidates"][name]["narrowing"]["split"] > 0.5
    assert "admission" in written["cheapest"]["columns"]  # it costs less than novelty
    assert "novelty" not in written["cheapest"]["columns"]


@pytest.mark.slow
def test_without_the_synthetic_share_the_threshold_is_lost(written):
    without = written["candidates"]["synthetic_share"]["without"]
    assert without["quantities"]["alpha_star"]["verdict"] != "identified"
    assert without["mechanisms"]["opacity"] != "identified"
    assert written["sets"]["present plan"]["mechanisms"]["drift"] == "fixed"
    assert written["candidates"]["admission"]["alone"]["mechanisms"]["sharpening"] == "unidentified"


@pytest.mark.slow
def test_a_real_fit_follows_the_plan_and_bears_out_the_design(written, fitted):
    out, printed = fitted
    summary, expected = interlock.summary(out), written["sets"]["present plan"]["quantities"]
    assert "drift" not in summary["parameters"]  # the plan declared it
    found = summary["quantities"]
    for name in ("alpha_star", "floor", "p", "w_H"):
        assert found[name]["verdict"] == expected[name]["verdict"]
    # p is on its bound here, so its width, and the floor's, vary twofold from table to table.
    for name in ("alpha_star", "margin", "w_H"):
        width = np.log(found[name]["ratio"])
        assert np.log(expected[name]["ratio"]) == pytest.approx(width, rel=0.25)
    assert summary["plan"]["digest"] == written["plan"]["digest"]
    assert summary["plan"]["hypotheses"]["F2"]["result"] == "untestable"
    for shown in (printed, (out / "report.html").read_text(encoding="utf-8")):
        assert "Planned, but not measured: admission." in shown


@pytest.mark.slow
def test_a_design_from_a_fit_starts_from_its_table(fitted):
    out = fitted[0]
    result = interlock.design(out, candidates=["novelty"], start=0, generations=40, worlds=0)
    ratios = result["candidate_ratio"].sel(candidate="novelty")
    for name in ("alpha_star", "floor", "p", "w_H"):
        width = np.log(interlock.summary(out)["quantities"][name]["ratio"])
        before = ratios.sel(view="without", quantity=name).item()
        assert np.log(before) == pytest.approx(width, rel=0.25)
    assert result["narrowing"].sel(candidate="novelty", quantity="split") > 0.5


@pytest.mark.slow
def test_the_agents_can_live_a_fitted_world(fitted, table):
    with numerics():
        setup = of_fit(interlock.load_fit(fitted[0]), None, request(generations=40, start=0))
        scenario = fitted_scenario(setup.experiment)
    run = interlock.simulate(scenario, seed=3, replicates=4)
    relived = run["tail_mass"].mean("replicate").to_numpy()
    assert np.median(abs(np.log(relived / table["tail_mass"]))) < 0.1


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_the_cheapest_set_is_the_one_that_trying_all_finds(experiment, seed):
    costs = np.random.default_rng(seed).integers(0, 6, len(CANDIDATES))
    priced = zip(experiment.candidates.items(), costs, strict=True)
    candidates = {name: replace(each, cost=cost) for (name, each), cost in priced}
    search = Search.of_table(replace(experiment, candidates=candidates), frozenset(), "g0", 1.3)
    with numerics():
        sets = [chosen for size in range(6) for chosen in combinations(CANDIDATES, size)]
        enough = [chosen for chosen in sets if search.preposterior(chosen).reaches("g0", 1.3)]
        assert 1 < len(enough) < len(sets)
        assert search.cost(search.cheapest) == min(map(search.cost, enough))


@pytest.mark.slow
def test_a_tight_prior_does_not_reach_the_aim(experiment):
    knowns = check_knowns(experiment.source, KNOWN, {"novelty": (0.59, 0.61)})
    with numerics():
        preposterior = Search.of_table(
            replace(experiment, knowns=knowns), frozenset(), "g0", 1.5
        ).preposterior(PRESENT)
        assert preposterior.ratios["g0"] < 1.1
        assert not preposterior.reaches("g0", 1.5)


@pytest.mark.slow
def test_an_aim_out_of_reach_is_said_to_be(tmp_path):
    result = interlock.design(WORLD, out=tmp_path, precision=1.001, worlds=0, **OPTIONS)
    assert "cheapest" not in result["set"]
    assert np.isinf(result["generations_needed"]).all()
    assert "No set of these candidates" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert not (tmp_path / "plan.json").exists()


@pytest.mark.slow
def test_a_subset_has_the_information_of_its_own_table(experiment):
    fewer = {name: experiment.candidates[name] for name in PRESENT}
    with numerics():
        whole, own = (
            Models(c, True).true.point for c in (experiment, replace(experiment, candidates=fewer))
        )
        columns = np.array(whole.problem.outputs)[whole.problem.conditions[0].cells.column]
        part = narrowed(whole, 0, np.isin(columns, PRESENT), experiment.last)
    np.testing.assert_allclose(part.sensitivities, own.sensitivities, rtol=1e-4, atol=1e-4)


@pytest.mark.slow
def test_draws_with_no_data_are_the_walled_prior(experiment):
    with numerics():
        point = Models(experiment, True).true.point
        nothing = np.zeros(len(point.problem.conditions[0].mean), bool)
        drawn = posterior_draws(linear_mode(narrowed(point, 0, nothing, experiment.last)))
    expected = point.prior.draw(np.random.default_rng(0), 5_000)
    np.testing.assert_allclose(drawn.mean(axis=0), expected.mean(axis=0), atol=0.15)
    np.testing.assert_allclose(drawn.std(axis=0), expected.std(axis=0), rtol=0.15)


@pytest.mark.slow
@pytest.mark.parametrize(("column", "name"), [("admission", "w_H"), ("novelty", "g0")])
def test_a_prior_on_its_bias_lets_the_fit_allow_for_a_biased_reading(table, column, name):
    other = ({"admission", "novelty"} - {column}).pop()
    biased = interlock.read_table(
        table.drop(columns=other).assign(**{column: 1.15 * table[column]})
    )
    ends = []
    for priors in ({}, {f"{column}_bias": (-0.2, 0.2)}):
        with numerics():
            mode = compare_rivals(make_problem(biased, check_knowns(biased, KNOWN, priors))).best
        coordinates = mode.prior.coordinates(posterior_draws(mode))[:, 0]
        draws = thresholds(coordinates, mode.courses[0], np.zeros(1), mode.problem.pinned)[name]
        ends.append(np.quantile(draws, [0.05, 0.95]))
    trusting, allowing = ends
    assert WORLD[column] < trusting[0]
    assert allowing[0] < WORLD[column] < allowing[1]


@pytest.mark.slow
def test_a_designed_arm_keeps_its_share_and_size_in_the_planned_rows(experiment):
    rows = experiment.source.rows.query("generation <= 10")
    rows = rows.assign(synthetic_share=0.7, training_tokens=5e5)
    arm = replace(
        experiment,
        source=replace(experiment.source, rows=rows),
        measured=True,
        candidates={"tail_mass": experiment.candidates["tail_mass"]},
        arms={"": Arm(synthetic_share=0.7)},
    )
    with numerics():
        problem = arm.problem(with_share=False)
    assert problem.lineage
    np.testing.assert_allclose(problem.conditions[0].course.synthetic_share, np.full(41, 0.7))


@pytest.mark.slow
def test_counts_of_words_are_candidates_only_if_named_or_present_and_unread_ones_never():
    usual = request(None).listed(["vocabulary"], Observation(), unread=["novelty"])
    assert len(usual) == 12 and "vocabulary" in usual
    assert not {"rare_word_survival", "novelty", "perplexity"} & usual.keys()
    with pytest.raises(interlock.InputError, match="would not read novelty"):
        request().listed([], Observation(), unread=["novelty"])


def test_an_earlier_plan_is_kept(folder, tmp_path):
    earlier = (folder / "plan.json").read_bytes()
    (tmp_path / "plan.json").write_bytes(earlier)
    interlock.design(WORLD, out=tmp_path, candidates=["tail_mass"], worlds=1, workers=1, seed=2)
    assert (tmp_path / "earlier-plan-1.json").read_bytes() == earlier
    assert (tmp_path / "plan.json").read_bytes() != earlier


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"candidates": ["tail_mas"]}, "Did you mean 'tail_mass'"),
        ({"candidates": ["admission"]}, "a measure of the text"),
        ({"candidates": ["tail_mass"], "costs": {"novelty": 2}}, "no candidate"),
        ({"costs": {"novelty": -1}}, "cost of novelty"),
        ({"noise": {"entropy": "high"}}, "noise of entropy"),
        ({"precision": 0.2}, "ratio of interval ends"),
        ({"target": "alphastar"}, "Did you mean 'alpha_star'"),
        ({"generations": 200}, "over the limit"),
        ({"generations": 1}, "at least three"),
        ({"condition": "x"}, "a scenario has none"),
        ({"known": {"drfit": 0}}, "Did you mean 'drift'"),
    ],
)
def test_bad_requests_are_refused(options, message):
    with pytest.raises(interlock.InputError, match=message):
        interlock.design(WORLD, **options)


@pytest.mark.slow
def test_a_steady_mediation_that_may_be_a_bound_promises_no_verdict_on_the_ratchet():
    world = {"extends": "recursion", "mediation": 0.7}
    result = interlock.design(world, candidates=PRESENT, known=KNOWN, worlds=0, seed=1)
    verdict = result["mechanism_verdict"].sel(set="present plan", mechanism="ratchet")
    assert verdict.item() == "unidentified"
