"""The samplers and the prior's draws, against known answers and each other."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import interlock
import numpy as np
import pytest
from interlock.inference.knowns import check_knowns
from interlock.inference.observation.problem import make_problem
from interlock.inference.parameters import INDEX
from interlock.inference.prior import Structure, make_prior
from interlock.inference.sampling import chains as sampling
from interlock.inference.sampling.jumps import jump_rounds
from interlock.inference.sampling.mixture import Mixture, fit_mixture
from interlock.inference.sampling.walkers import walker_rounds
from scipy import special, stats

LEVELS = [0.05, 0.25, 0.5, 0.75, 0.95]


def table(seed=2):
    world = {"admission": 0.7, "novelty": 0.6, "singleton_weight": 0.3}
    return interlock.observe(interlock.simulate("ratchet", settings=world, seed=seed))


def test_a_mixture_has_the_density_of_its_own_draws():
    """Importance weights against a normalized density average to a constant, here known."""
    roots = np.array([[[1.0, 0], [0.5, 1]], [[2, 0], [0, 0.5]]])
    mixture = Mixture(np.array([0.3, 0.7]), np.array([[0.0, 0], [2, 1]]), roots)
    points = mixture.draw(np.random.default_rng(0), 100_000)
    weights = np.exp(stats.norm.logpdf(points).sum(axis=1) - mixture.log_density(points))
    assert weights.mean() == pytest.approx(1 / (2 * np.pi), rel=0.02)


def test_a_mixture_finds_two_clusters():
    rng = np.random.default_rng(0)
    points = rng.standard_normal((4000, 3)) + 8 * (np.arange(4000) < 1000)[:, None]
    drawn = fit_mixture(points, 6, rng).draw(rng, 20_000).mean(axis=1)
    assert np.histogram(drawn, [-3, 3, 5, 11])[0] / 20_000 == pytest.approx(
        [0.75, 0, 0.25], abs=0.02
    )


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("sampler", "width"), [(jump_rounds, 0.3), (partial(walker_rounds, budget=np.inf), 0.05)]
)
def test_draws_reach_the_whole_of_a_banana_with_a_cliff_from_its_middle(sampler, width, seed):
    """Each coordinate's known distribution function at the draws, by Kolmogorov's distance."""

    def straightened(x):
        return np.stack([x[..., 0], (x[..., 1] - x[..., 0] ** 2) / width, x[..., 2], x[..., 3]], -1)

    def log_density(x):
        return np.where(x[:, 2] > 0, -(straightened(x) ** 2).sum(axis=1) / 2, np.nan)

    rng = np.random.default_rng(seed)
    rounds = sampler(log_density, 0.3 * rng.standard_normal((200, 4)), (4, 500), rng)
    next(rounds)
    draws, figures = next(rounds)
    assert figures["lp"].ravel() == pytest.approx(log_density(draws.reshape(-1, 4)))
    chances = special.ndtr(straightened(draws).reshape(-1, 4))
    chances[:, 2] = 2 * chances[:, 2] - 1
    assert stats.kstest(chances, "uniform").statistic.max() < 0.045


@pytest.mark.parametrize("length", [0.3, 1.0])
def test_a_stride_keeps_its_component_and_remembers_the_start_as_its_length_says(length):
    rng, root = np.random.default_rng(0), np.array([[1.0, 0], [0.5, 2]])
    mixture = Mixture(np.ones(1), np.array([[3.0, -1]]), root[None])
    before = mixture.draw(rng, 20_000)
    after = mixture.stride(before, np.zeros(20_000, int), np.full(20_000, length), rng)
    white = (after - mixture.centres) @ np.linalg.inv(root).T
    assert stats.kstest((white**2).mean(axis=1), stats.f(2, 7).cdf).pvalue > 0.01
    correlation = np.corrcoef(before[:, 1], after[:, 1])[0, 1]
    assert correlation == pytest.approx(np.sqrt(1 - length**2), abs=0.02)


@pytest.mark.slow
def test_walkers_that_remember_their_starts_give_no_draws():
    rng = np.random.default_rng(0)
    seeds = rng.standard_normal((200, 3))
    rough = walker_rounds(lambda x: 1e3 * np.sin(1e4 * x).sum(axis=1), seeds, (4, 100), rng, 3e5)
    assert not list(rough)


def test_jumps_give_up_where_none_is_accepted():
    rng = np.random.default_rng(0)
    seeds = rng.standard_normal((200, 3))
    assert not list(jump_rounds(lambda x: 1e3 * np.sin(1e4 * x).sum(axis=1), seeds, (4, 100), rng))


@pytest.mark.slow
def test_jumps_and_nuts_draw_the_same_posterior(monkeypatch):
    """The share of NUTS's draws below five quantiles of the jumps' draws."""
    jumped = interlock.fit(table(), settings={"drift": 0}, seed=1)
    monkeypatch.setattr(sampling, "MOST_DIMENSIONS", 0)
    walked = interlock.fit(table(), settings={"drift": 0}, seed=1)
    figures = [interlock.summary(fit)["diagnostics"] for fit in (jumped, walked)]
    assert [(f["sampler"], f["converged"]) for f in figures] == [
        ("Metropolis", True),
        ("NUTS", True),
    ]
    for name in ("alpha_star", "floor", "alpha", "temperature", "admission_decay"):
        one, other = (fit["posterior"][name].to_numpy().ravel() for fit in (jumped, walked))
        below = (other[:, None] < np.quantile(one, LEVELS)).mean(axis=0)
        assert below == pytest.approx(LEVELS, abs=0.06)
    means = [fit["log_likelihood"]["table"].mean().item() for fit in (jumped, walked)]
    assert means[0] == pytest.approx(means[1], abs=0.4)


@pytest.mark.slow
def test_fits_in_two_threads_do_not_disturb_each_other():
    def median(seed):
        fit = interlock.fit(table(), settings={"drift": 0}, seed=seed)
        return fit["posterior"]["alpha_star"].median().item()

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(median, (1, 2))) == pytest.approx([median(1), median(2)])


@pytest.mark.parametrize("priors", [{}, {"singleton_weight": (-0.5, 1.3)}])
def test_prior_draws_follow_the_density_and_only_the_default_has_peaks(priors):
    rows = interlock.read_table(table())
    prior = make_prior(make_problem(rows, check_knowns(rows, {}, priors)), Structure("ratchet"))
    position = INDEX["singleton_weight"]
    line = np.linspace(-4, 4, 2001)[:, None] * (prior.loading[0, position] != 0)
    grid, weights = (
        prior.coordinates(line)[:, 0, position],
        special.softmax(prior.log_density(line)),
    )
    drawn = prior.coordinates(prior.draw(np.random.default_rng(0), 4000))[:, 0, position]
    assert stats.kstest(drawn, lambda x: np.interp(x, grid, weights.cumsum())).statistic < 0.03
    assert (abs(drawn) < 0.1).mean() == pytest.approx(0.12 if priors else 0.35, abs=0.03)
