"""A fit as an ecology: the agents that its parameters map to, against its own expected course."""

import tomllib
from types import SimpleNamespace

import interlock
import numpy as np
import pandas as pd
import pytest
from interlock import Ecology, InputError, load_scenario, simulate
from interlock.experiments.fitted import table_scenario
from interlock.inference.fit import numerics
from interlock.inference.knowns import check_knowns
from interlock.inference.observation.prediction import predict
from interlock.inference.observation.problem import make_problem
from interlock.inference.parameters import PARAMETERS
from interlock.model import rules
from interlock.model.compiled import urns
from interlock.viewer.sliders import sliders
from scipy import stats

SIZES = {"types": 5_000, "tail_rank": 500, "training_tokens": 50_000}
COLUMNS = ["tail_mass", "coverage", "entropy", "vocabulary"]
USUAL = {"zipf_exponent": 1.05, "temperature": 0.99, "synthetic_start": 0.6, "alpha_spread": -1}
LEAKY, RATCHET = {"leak": 0.4, "synthetic_start": 0.95}, {"alpha": 0.7, "mediation_max": 0.9}
NEUTRAL = {"temperature": 1.0, "singleton_weight": 1.0, "mediation": 0.0, "admission": 1.0}
RUNS = 40


def agents_and_course(values):
    rows = pd.DataFrame({"generation": range(9)} | dict.fromkeys(COLUMNS, 0.5))
    table = interlock.read_table(rows)
    known = SIZES | {"key_tilt": values.get("key_tilt", 0)}
    problem = make_problem(table, check_knowns(table, known, {}))
    course = problem.conditions[0].course._replace(ratchet=np.float64("alpha" in values))
    values = USUAL | values
    coordinates = np.array([p.encode(values.get(name, p.absent)) for name, p in PARAMETERS.items()])
    point = SimpleNamespace(problem=problem, courses=[course])
    with numerics():
        expected = problem.by_name(predict(problem, course, coordinates[None])[0])
    runs = simulate(table_scenario(point, 0, coordinates, None), seed=1, replicates=RUNS)
    return np.array([runs[name] for name in COLUMNS]), np.array([expected[x] for x in COLUMNS])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("beside", "change"),
    [
        ({}, {"burstiness": 2.0}),
        ({"synthetic_start": 0.1}, {"pool_depletion": 1.0}),
        ({}, {"tail_steepening": 0.4}),
        ({}, {"initial_diversity": 0.3}),
        ({"initial_diversity": 0.3}, {"initial_steepening": 0.2}),
        ({}, {"initial_clumping": 3.0}),
        ({"singleton_weight": 0.0}, {"doubleton_weight": 0.2}),
        (LEAKY, {"leak_steepening": 0.2}),
        (LEAKY | {"singleton_weight": 0.0}, {"leak_fading": 1.0}),
        (LEAKY, {"leak_mismatch": 4.0}),
        ({"key_tilt": 0.01}, {"head_tilt_1": 0.15, "head_tilt_3": 0.1}),
        ({"admission": 0.5}, {"admission_decay": -0.07}),
        ({"admission": 0.5}, {"novelty": 1.6}),
        ({}, {"drift": -0.05}),
        ({}, {"synthetic_rise": 0.9, "mediation_start": 0.2, "mediation_rise": 0.5}),
        (RATCHET | {"alpha": 1.2, "singleton_weight": 0.5}, {"alpha_spread": 0.8}),
        (RATCHET | {"initial_diversity": 0.2}, {"influence": 0.7}),
    ],
    ids=lambda values: ",".join(values),
)
def test_the_agents_live_the_course_of_each_parameter(beside, change):
    """Within four standard errors and the course's own 0.7%, which the change itself is not."""
    runs, expected = agents_and_course(beside | change)
    allowed = 4 * runs.std(axis=1) / np.sqrt(RUNS) + 0.007 * expected
    assert (np.abs(runs.mean(axis=1) - expected) < allowed).all()
    assert (np.abs(agents_and_course(beside)[0].mean(axis=1) - expected) > 2 * allowed).any()


@pytest.mark.parametrize("concentration", [0.5, 20.0, 1e7])
def test_a_dirichlet_share_is_a_beta(concentration):
    shares = np.array([0.7, 0.2, 0.1])
    drawn = np.array([urns.dirichlet(shares, concentration, 977 * n) for n in range(20_000)])
    for share, values in zip(shares[:2], drawn.T, strict=False):
        beta = stats.beta(concentration * share, concentration * (1 - share))
        assert stats.kstest(values, beta.cdf).pvalue > 0.001


@pytest.mark.parametrize("tokens", [1, 7, 63, 200])
def test_a_pool_gives_binomial_counts(tokens):
    counts = urns.thinned(np.full(2**15, 2.0**-15), tokens * 2**15, 0.3, 5)
    found = np.searchsorted(np.sort(counts), np.arange(tokens + 1), "right") / counts.size
    distance = np.abs(found - stats.binom.cdf(np.arange(tokens + 1), tokens, 0.3)).max()
    assert distance < 1.95 / np.sqrt(counts.size)  # Kolmogorov's, at 0.001


@pytest.mark.parametrize("scale", [1, 10**9])
def test_a_subsample_is_hypergeometric_at_any_size(scale):
    counts, size = np.array([30.0, 0, 50, 20]) * scale, 60 * scale
    drawn = np.array([urns.subsample(counts, size, stream) for stream in range(500)])
    assert (drawn.sum(axis=1) == size).all() and not drawn[:, 1].any()
    scores = (drawn[:, 0] - 0.3 * size) / np.sqrt(size * 0.3 * 0.7 * 0.4)
    assert abs(scores.mean()) < 0.15 and scores.std() == pytest.approx(1, abs=0.1)


def test_a_subsampling_model_trains_on_all_corpora_and_the_newest_is_measured():
    settings = SIZES | NEUTRAL | {"synthetic_share": 1, "trainer.data": "accumulate-subsample"}
    world = Ecology("recursion", seed=1, settings=settings)
    corpora = [world.trainers[0].counts]
    for _ in range(4):
        world.step()
        corpora.append((trainer := world.trainers[0]).counts)
    pile = sum(corpora)
    assert trainer.counts.sum() == trainer.lesson.sum() == SIZES["training_tokens"]
    assert world.row["vocabulary"] == np.count_nonzero(trainer.counts)
    np.testing.assert_allclose(trainer.distribution, trainer.lesson / SIZES["training_tokens"])
    assert (trainer.lesson <= pile).all()
    seen = 1 - 0.8**pile  # each token is in the sample with a chance of one in five
    assert abs(np.count_nonzero(trainer.lesson) - seen.sum()) < 4 * np.sqrt(seen @ (1 - seen))
    resumed = world.branch()
    for each in (world, resumed):
        each.step()
    np.testing.assert_array_equal(resumed.trainers[0].lesson, world.trainers[0].lesson)


def test_a_run_starts_from_given_words_and_leaks_given_ones(tmp_path):
    base = rules.zipf(100, 1.0)
    np.savetxt(tmp_path / "start.txt", start := np.r_[np.full(50, 20), np.zeros(50)])
    settings = NEUTRAL | {"base": base, "training_tokens": 1000, "synthetic_share": 1, "leak": 0.5}
    settings |= {"start_counts": tmp_path / "start.txt", "pretrained_base": np.eye(100)[99]}
    world = Ecology("recursion", seed=1, settings=settings)
    np.testing.assert_array_equal(world.trainers[0].counts, start)
    world.step()
    counts = world.trainers[0].counts
    assert not counts[50:99].any() and stats.binomtest(int(counts[99]), 1000).pvalue > 0.001


def test_a_reused_pool_that_is_drawn_whole_without_replacement_is_corpus_0():
    settings = {"synthetic_share": 0, "trainer.human_text": "reuse", "pool_depletion": 1}
    world = Ecology("recursion", seed=1, settings=SIZES | NEUTRAL | settings)
    world.step()
    np.testing.assert_array_equal(world.trainers[0].counts, world.trainers[0].first_counts)


def test_a_list_goes_by_generation_and_its_end_is_held():
    lists = {"synthetic_share": [0.1, 0.5], "admission": [1, 0.8, 0.6], "drift": [0.1, -0.3, 0]}
    world = Ecology("recursion", seed=1, settings=SIZES | lists | {"generations": 3}).run()
    run = world.to_dataset().isel(replicate=0)
    np.testing.assert_allclose(run["synthetic_share"], [0.1, 0.5, 0.5, 0.5])
    np.testing.assert_allclose(run["w_H"], [1, 0.8, 0.6, 0.6])
    growth = world.fresh / world.base
    assert growth[-1] / growth[0] == pytest.approx(np.exp(-0.2))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"start_counts": [1, 2, 3]}, "one for each of 50,000"),
        ({"types": 3, "start_counts": [1, 2, 0.5]}, "whole numbers"),
        ({"types": 3, "start_counts": [0, 0, 0]}, "every frequency is 0"),
        ({"types": 3, "leak": 0.1, "pretrained_base": [1, -2, 3]}, "frequency 2 is -2"),
        ({"leak_fading": 1}, "set leak too"),
        ({"synthetic_share": []}, "at least 1"),
        ({"admission": [0.5, 2]}, "admission.1 cannot be 2"),
    ],
)
def test_bad_columns_and_lists_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        load_scenario("recursion", settings)


def test_fitted_toml_lives_the_fitted_table_again(study_folder, studied, tmp_path):
    path = study_folder / "fitted.toml"
    runs = simulate(path, seed=2, replicates=3)
    for name in ("tail_mass", "mediation"):
        expected = studied["predictions"][name].median(("chain", "draw"))
        np.testing.assert_allclose(runs[name].mean("replicate"), expected, rtol=0.06)
    alpha = interlock.summary(studied)["quantities"]["alpha"]
    assert alpha["low"] < tomllib.loads(path.read_text())["alpha"] < alpha["high"]
    scenario = load_scenario(path)
    for slider in sliders(scenario):
        scenario.changed(slider.change(slider.value))
    spec = {"scenario": str(path), "grid": {"synthetic_share": [0.0, 1.0]}, "replicates": 1}
    swept = interlock.sweep(spec, out=tmp_path / "sweep.zarr", workers=1, seed=1)
    human, synthetic = swept["final_diversity"].to_numpy().ravel()
    assert synthetic < human / 10
