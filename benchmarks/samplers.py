"""Our sampler against the libraries': uv run --group bench python benchmarks/samplers.py

Each runs three times on each table, from the prior. A run's error is in the share of its draws
below a long run's 5%, 50% and 95% points, over all parameters. Its effective draws are as many
independent ones as would have that error, so a missed mode counts against it. Times are on the
clock, once compiled.
"""

import time
from functools import partial
from pathlib import Path

import blackjax
import interlock
import jax
import jax.numpy as jnp
import numpy as np
from blackjax.smc import extend_params, resampling
from interlock.experiments.truth import measured_table
from interlock.experiments.validate.trials import make_world
from interlock.inference.model import model_at
from interlock.inference.observation.trajectories import COMPILER
from interlock.inference.posterior import draw
from interlock.inference.results import stored_mode
from interlock.inference.sampling.target import Target, score
from numpyro.infer import AIES, ESS, NUTS

RUNS, LEVELS = 3, np.array([0.05, 0.5, 0.95])
TWO_MODES = Path(__file__).parents[1] / "tests" / "stored" / "two_modes.csv"
compiled = partial(jax.jit, compiler_options=COMPILER)


def pilots():
    for case in ("standard", "no-share"):
        scenario, _, _, rows = make_world(case, 1, 2, {}, None)
        yield case, interlock.fit(measured_table(rows, scenario), settings={"drift": 0}, seed=1)
    known = {"zipf_exponent": 1.1, "alpha_spread": 0, "mediation_max": 1, "drift": 0}
    yield "two modes", interlock.fit(TWO_MODES, settings=known, seed=1)


def ours(point, target, seed, draws=500):
    values = draw(point, draws=draws, seed=seed, advance=lambda *_: None).chains.values
    return target.points({name: x.reshape(-1, *x.shape[2:]) for name, x in values.items()})


def chain(kernel, walkers, warmup, draws):
    """A NumPyro kernel's loop, compiled once for all its runs."""

    @compiled
    def run(key, starts):
        keys = jax.random.split(key, walkers) if walkers else key
        state = kernel.init(keys, warmup, starts[:walkers] if walkers else starts[0], (), {})
        step = lambda state, _: (state := kernel.sample(state, (), {}), state.z)  # noqa: E731
        return jax.lax.scan(step, state, length=warmup + draws)[1][warmup:]

    return run


def tempered_smc(log_prior, log_likelihood):
    """Twenty steps of a random walk a stage, scaled by the particles' covariance."""
    walk = blackjax.additive_step_random_walk.build_kernel()

    def step(key, state, density, root):
        return walk(key, state, density, blackjax.mcmc.random_walk.normal(root))

    @compiled
    def stage(key, state):
        root = (
            jnp.linalg.cholesky(jnp.cov(state.particles.T)) * 1.5 / state.particles.shape[1] ** 0.5
        )
        moves = step, blackjax.rmh.init, extend_params({"root": root}), resampling.systematic
        kernel = blackjax.adaptive_tempered_smc(
            log_prior, log_likelihood, *moves, 0.5, num_mcmc_steps=20
        )
        return kernel.step(key, state)[0]

    def run(key, starts):
        state = blackjax.smc.tempered.init(starts)
        while state.tempering_param < 1:
            key, own = jax.random.split(key)
            state = stage(own, state)
        chosen = resampling.systematic(key, state.weights, len(starts))
        return state.particles[chosen]

    return run


def race(name, point):
    model, data = model_at(point)
    target, rng = Target(model, data), np.random.default_rng(0)
    coordinates = point.prior.coordinates(point.prior.draw(rng, 512))
    starts = target.points(model.values(coordinates, np.ones((512, 0))))
    marks = np.quantile(ours(point, target, 0, 5000), LEVELS, axis=0)

    def part(x, which):
        return jnp.nan_to_num(score(x, target.data, model)[which], nan=-1e30)

    def energy(x):
        return -jnp.nan_to_num(sum(score(x, target.data, model)[:2]), nan=-1e30)

    def library(run):
        return lambda seed: run(jax.random.key(seed), np.roll(starts, 64 * seed, axis=0))

    samplers = {
        "ours": partial(ours, point, target),
        "BlackJAX tempered SMC": library(
            tempered_smc(partial(part, which=0), partial(part, which=1))
        ),
        "NUTS, dense mass": library(
            chain(NUTS(potential_fn=energy, dense_mass=True, max_tree_depth=7), 0, 200, 200)
        ),
        "AIES": library(chain(AIES(potential_fn=energy), 64, 1000, 1000)),
        "ensemble slice": library(chain(ESS(potential_fn=energy), 32, 100, 100)),
    }
    for label, run in samplers.items():
        seconds, errors = [], []
        for seed in range(1, RUNS + 1):
            began = time.perf_counter()
            draws = np.asarray(run(seed)).reshape(-1, 1, starts.shape[1])
            seconds.append(time.perf_counter() - began)
            errors.append((draws < marks).mean(axis=0).T - LEVELS)
        effective, each = (
            1 / np.mean(np.square(errors) / LEVELS / (1 - LEVELS)),
            np.mean(seconds[1:]),
        )
        print(
            f"{name}, {label}: {effective:.0f} effective draws in {each:.1f} s, "
            f"{effective / each:.1f} a second, worst error {np.abs(errors).max():.2f}",
            flush=True,
        )


if __name__ == "__main__":
    jax.config.update("jax_enable_x64", True)
    for name, fit in pilots():
        race(name, stored_mode(fit))
