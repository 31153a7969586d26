"""The sampler and the prior's draws, against known answers."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import interlock
import jax.numpy as jnp
import numpy as np
import numpyro
import pytest
from interlock.inference.fit import numerics
from interlock.inference.knowns import check_knowns
from interlock.inference.observation.problem import make_problem
from interlock.inference.parameters import INDEX
from interlock.inference.prior import Structure, make_prior
from interlock.inference.sampling.chains import sample
from interlock.inference.sampling.mixture import Mixture, fit_mixture
from interlock.inference.sampling.target import Score, Target
from interlock.inference.sampling.tempering import FAILED
from numpyro import distributions
from scipy import special, stats


def table(seed=2):
    world = {"admission": 0.7, "novelty": 0.6, "singleton_weight": 0.3}
    return interlock.observe(interlock.simulate("ratchet", settings=world, seed=seed))


def drawn(mixture, rng, count):
    components = rng.choice(len(mixture.shares), count, p=mixture.shares)
    return mixture.stride(mixture.centres[components], components, np.ones(count), rng)


class Plain:
    """A likelihood under a normal prior with a standard deviation of 3, as a target."""

    def __init__(self, log_likelihood):
        self.log_likelihood, self.evaluations = log_likelihood, 0

    def __call__(self, x):
        self.evaluations += len(x)
        return -(x**2).sum(axis=1) / 18, self.log_likelihood(x)

    def points(self, values):
        return values["x"]

    def scores(self, x):
        log_prior, log_likelihood = self(x)
        return Score(log_prior, log_likelihood, {"x": x}, {"x": log_prior})


@dataclass
class Sites:
    values: dict

    def watched(self):
        return np.dstack([*self.values.values()])


def chains_of(target, prior, guesses, rng, budget=1e6, draws=500):
    return sample(
        target,
        prior,
        guesses,
        rng,
        draws=draws,
        budget=budget,
        derive=Sites,
        advance=lambda *_: None,
    )


def cooled(log_likelihood, size, rng):
    """Converged draws, from guesses that are all at the prior's centre."""
    prior, guesses = 3 * rng.standard_normal((1024, size)), 0.1 * rng.standard_normal((128, size))
    chains = chains_of(Plain(log_likelihood), {"x": prior}, {"x": guesses}, rng, draws=2000)
    assert chains.diagnostics.converged
    return chains.values["x"].reshape(-1, size)


def test_a_mixture_has_the_density_of_its_own_draws():
    """Importance weights against a normalized density average to a constant, here known."""
    roots = np.array([[[1.0, 0], [0.5, 1]], [[2, 0], [0, 0.5]]])
    mixture = Mixture(np.array([0.3, 0.7]), np.array([[0.0, 0], [2, 1]]), roots)
    points = drawn(mixture, np.random.default_rng(0), 100_000)
    density = special.logsumexp(mixture.by_component(points), axis=0)
    weights = np.exp(stats.norm.logpdf(points).sum(axis=1) - density)
    assert weights.mean() == pytest.approx(1 / (2 * np.pi), rel=0.02)


def test_a_mixture_finds_two_clusters():
    rng = np.random.default_rng(0)
    points = rng.standard_normal((4000, 3)) + 8 * (np.arange(4000) < 1000)[:, None]
    mixture = None
    for _ in range(3):
        mixture = fit_mixture(points, mixture, rng)
    sums = drawn(mixture, rng, 20_000).mean(axis=1)
    assert np.histogram(sums, [-3, 3, 5, 11])[0] / 20_000 == pytest.approx(
        [0.75, 0, 0.25], abs=0.02
    )


@pytest.mark.parametrize("seed", range(3))
def test_draws_reach_the_whole_of_a_thin_banana_with_a_cliff(seed):
    """Each coordinate's known distribution function at the draws, by Kolmogorov's distance."""

    def straightened(x):
        return np.stack([x[:, 0], (x[:, 1] - x[:, 0] ** 2) / 0.05, x[:, 2], x[:, 3]], axis=1)

    def log_likelihood(x):
        posterior = -(straightened(x) ** 2).sum(axis=1) / 2
        return np.where(x[:, 2] > 0, posterior + (x**2).sum(axis=1) / 18, FAILED)

    chances = special.ndtr(straightened(cooled(log_likelihood, 4, np.random.default_rng(seed))))
    chances[:, 2] = 2 * chances[:, 2] - 1
    assert stats.kstest(chances, "uniform").statistic.max() < 0.045


@pytest.mark.parametrize("seed", range(3))
def test_a_far_mode_that_the_guesses_miss_gets_its_weight(seed):
    """The modes are 70 of their own standard deviations apart, and differ in width."""

    def log_likelihood(x):
        near = np.log(0.2) + stats.norm.logpdf(x, 0, 0.05).sum(axis=1)
        far = np.log(0.8) + stats.norm.logpdf(x, 3, 0.1).sum(axis=1)
        return np.logaddexp(near, far) + (x**2).sum(axis=1) / 18

    draws = cooled(log_likelihood, 5, np.random.default_rng(seed))
    assert (draws[:, 0] > 1.5).mean() == pytest.approx(0.8, abs=0.04)


def counts_model(data):
    rate = numpyro.sample("rate", distributions.Gamma(2.0, 1.0))
    numpyro.sample("counts", distributions.Poisson(rate), obs=data["counts"])
    numpyro.factor("rough", data["roughness"] * jnp.sin(1e4 * rate))


def sampled(roughness):
    rng, data = np.random.default_rng(0), {"counts": np.array([3, 5, 9]), "roughness": roughness}
    prior = {"rate": rng.gamma(2, size=1024)}
    with numerics():
        return chains_of(Target(counts_model, data), prior, {"rate": prior["rate"][:128]}, rng, 4e4)


def test_any_numpyro_model_is_sampled_on_its_own_support():
    chains = sampled(0.0)
    assert chains.diagnostics.converged and chains.values["rate"].shape == (4, 500)
    assert (
        stats.kstest(chains.values["rate"].ravel(), stats.gamma(19, scale=1 / 4).cdf).statistic
        < 0.04
    )
    assert chains.log_priors["rate"] == pytest.approx(stats.gamma.logpdf(chains.values["rate"], 2))


def test_walkers_that_stay_put_have_not_converged():
    assert not sampled(1e9).diagnostics.converged


@pytest.mark.parametrize("length", [0.3, 1.0])
def test_a_stride_keeps_its_component_and_remembers_the_start_as_its_length_says(length):
    rng, root = np.random.default_rng(0), np.array([[1.0, 0], [0.5, 2]])
    mixture = Mixture(np.ones(1), np.array([[3.0, -1]]), root[None])
    before = drawn(mixture, rng, 20_000)
    after = mixture.stride(before, np.zeros(20_000, int), np.full(20_000, length), rng)
    white = (after - mixture.centres) @ np.linalg.inv(root).T
    assert stats.kstest((white**2).mean(axis=1), stats.f(2, 7).cdf).pvalue > 0.01
    correlation = np.corrcoef(before[:, 1], after[:, 1])[0, 1]
    assert correlation == pytest.approx(np.sqrt(1 - length**2), abs=0.02)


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
    grid = prior.coordinates(line)[:, 0, position]
    weights = special.softmax(prior.favour(line) - prior.penalty(line) - (line**2).sum(axis=1) / 2)
    draws = prior.coordinates(prior.draw(np.random.default_rng(0), 4000))[:, 0, position]
    assert stats.kstest(draws, lambda x: np.interp(x, grid, weights.cumsum())).statistic < 0.03
    assert (abs(draws) < 0.1).mean() == pytest.approx(0.12 if priors else 0.35, abs=0.03)
