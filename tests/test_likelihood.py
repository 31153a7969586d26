"""The likelihood's parts against theory, and its expected course against the agents."""

import interlock
import numpy as np
import pytest
from interlock.inference.fit import numerics
from interlock.inference.knowns import check_knowns
from interlock.inference.observation.prediction import predict
from interlock.inference.observation.problem import make_problem
from interlock.inference.observation.process_noise import process_covariance
from interlock.inference.parameters import PARAMETERS
from interlock.inference.prior import Structure, make_prior
from interlock.inference.process import counts
from interlock.inference.process.bands import make_bands
from interlock.inference.process.smoothing import smooth_share
from interlock.model import rules
from scipy import stats

COLUMNS = [
    "tail_mass",
    "coverage",
    "entropy",
    "simpson",
    "vocabulary",
    "rare_word_survival",
    "recall_mid",
    "model_tail_mass",
    "human_tail_mass",
    "mediation",
    "synthetic_share",
]
WORLDS = [
    {"alpha": 1.0, "admission_decay": 0.03},
    {
        "alpha": 0.7,
        "temperature": 0.965,
        "singleton_weight": 0.5,
        "novelty": 0.5,
        "mediation_max": 0.7,
    },
    {"alpha": 1.2, "temperature": 0.993, "singleton_weight": 0.9, "drift": -0.02, "leak": 0.01},
    {"alpha": 1.5, "writers.influence": 0.5, "trainer.truncation": 3, "synthetic_share": 0.5},
]
RUNS = 60


@pytest.fixture(autouse=True)
def double_precision():
    with numerics():
        yield


def problem_of(rows, **known):
    table = interlock.read_table(rows)
    return make_problem(table, check_knowns(table, known, {}))


@pytest.fixture(scope="module", params=WORLDS, ids=["paper", "sharp", "leaky", "slow"])
def world(request):
    scenario = interlock.load_scenario("recursion", request.param)
    runs = interlock.simulate(scenario, seed=1, replicates=RUNS)
    problem = problem_of(
        interlock.observe(runs.isel(replicate=[0]), columns=COLUMNS, noise=0), key_tilt=0
    )
    truth = {name: getattr(scenario, name, None) for name in PARAMETERS} | {"alpha_spread": -1.0}
    truth["influence"] = scenario.writers.influence
    truth["doubleton_weight"] = float(scenario.trainer.truncation < 3)
    coordinates = np.array(
        [
            p.encode(p.absent if truth[name] is None else truth[name])
            for name, p in PARAMETERS.items()
        ]
    )
    return runs, problem, Structure("ratchet").course(problem.conditions[0]), coordinates


@pytest.mark.slow
@pytest.mark.parametrize("column", COLUMNS)
def test_the_expected_course_is_the_agents_mean(world, column):
    """Within four standard errors of the mean of 60 runs, plus the approximation's own error."""
    runs, problem, course, coordinates = world
    expected = predict(problem, course, coordinates[None])[0, :, problem.outputs.index(column)]
    values = runs[column].to_numpy()
    mean, error = values.mean(axis=0), values.std(axis=0) / np.sqrt(RUNS)
    allowed = {"recall_mid": 0.025, "mediation": 0.003}.get(column, 0.006 * mean)
    assert (np.abs(expected - mean) <= 4 * error + allowed + 1e-9).all()


@pytest.mark.slow
def test_process_noise_has_the_agents_size_and_memory(world):
    """Mean over generations of the ratio of standard deviations, and of lag-one correlations."""
    runs, problem, course, coordinates = world
    cells = problem.conditions[0].cells
    own = cells.column == problem.outputs.index("tail_mass")
    covariance = process_covariance(problem, course, cells, coordinates).covariance[
        np.ix_(own, own)
    ]
    logs, spread = (
        np.log(runs["tail_mass"].to_numpy() + cells.shift[own]),
        np.sqrt(np.diag(covariance)),
    )
    assert (spread / logs.std(axis=0, ddof=1)).mean() == pytest.approx(1, abs=0.15)
    memory = np.diagonal(covariance / np.outer(spread, spread), 1).mean()
    assert memory == pytest.approx(np.diagonal(np.corrcoef(logs.T), 1).mean(), abs=0.06)


def test_the_course_stays_finite_anywhere_in_the_prior():
    rows = interlock.observe(
        interlock.simulate("ratchet", seed=1, settings={"generations": 400}), every=100
    )
    problem = problem_of(rows)
    prior = make_prior(problem, Structure("ratchet", frozenset({"leak"})))
    coordinates = prior.coordinates(prior.draw(np.random.default_rng(0), 64))[:, 0]
    assert np.isfinite(
        predict(problem, Structure("ratchet").course(problem.conditions[0]), coordinates)
    ).all()


@pytest.mark.parametrize("rate", [0.01, 0.7, 3.0, 12.0])
def test_one_step_of_the_count_chain_matches_the_exact_sum(rate):
    """Total error in P(0), …, P(3), and relative error in the mean, against 200 exact counts."""
    k, arrivals, gain = np.arange(200), 0.3, 0.8
    rates = arrivals + gain * rules.count_weight(k.astype(float), 0.98, 0.4)
    exact = stats.poisson.pmf(k, rate) @ stats.poisson.pmf(k, rates[:, None])
    atoms = counts.to_atoms(counts.drawn((np.array([rate]), 0.0)))
    weights = [rules.count_weight(np.asarray(count), 0.98, 0.4) for count in atoms.counts]
    least = rules.count_weight(4.0, 0.98, 0.4)
    after = counts.advance(
        atoms, weights, least, counts.drawn((np.array([arrivals]), 0.0)), gain, 1e9
    )
    assert np.abs(np.ravel(after.low) - exact[:4]).sum() < 0.01
    assert float(after.mean[0]) == pytest.approx(exact @ k, rel=1e-3)


@pytest.mark.parametrize(
    ("types", "tail_rank", "exponent"),
    [(50_000, 20_000, 1.1), (6_000, 1_000, 0.8), (10**6, 50, 1.4)],
)
@pytest.mark.parametrize("keyed", [False, True])
def test_bands_integrate_the_base(types, tail_rank, exponent, keyed):
    bands = make_bands(types, tail_rank, None, keyed=keyed, probed=keyed)
    mass = bands.types * np.exp(-exponent * bands.log_rank)
    assert mass @ bands.in_tail / mass.sum() == pytest.approx(
        rules.zipf(types, exponent)[tail_rank:].sum(), rel=1e-4
    )


def test_the_synthetic_share_is_recovered_between_its_measurements():
    truth = rules.logistic(np.arange(41.0), 0.06, 0.9, 0.125, 9.7)
    seen = np.arange(0, 41, 8)
    assert smooth_share(seen, truth[seen], np.zeros(6), 41)[0] == pytest.approx(truth, abs=0.003)
    noisy = truth + np.random.default_rng(0).normal(0, 0.02, 41)
    path, covariance = smooth_share(np.arange(41), noisy, np.full(41, np.nan), 41)
    assert np.abs(path - truth).mean() < 0.01
    assert (np.abs(path - truth) < 4 * np.sqrt(np.diag(covariance))).all()


def test_an_exact_step_in_the_synthetic_share_is_kept():
    step = np.where(np.arange(20) < 10, 0.9, 0.4)
    assert (smooth_share(np.arange(20), step, np.zeros(20), 20)[0] == step).all()
