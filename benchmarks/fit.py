"""The fit beside default NUTS and pyABC: uv run --group bench python benchmarks/fit.py

Times are CPU seconds, so that parallel chains earn nothing.
"""

import logging
import time
from datetime import timedelta
from tempfile import TemporaryDirectory

import interlock
import jax
import numpy as np
import numpyro
import pyabc
from arviz_stats import ess
from interlock.inference.fitting import numerics
from interlock.inference.likelihood import gather, observe
from interlock.inference.parameters import NAMES
from interlock.inference.quantities import thresholds
from interlock.inference.results import stored_mode
from numpyro import distributions
from numpyro.infer import MCMC, NUTS, init_to_median

WORLD = ("ratchet", {"admission": 0.7, "novelty": 0.6, "singleton_weight": 0.5})
ABC_ALLOWANCE = 9  # pyABC starts no new population after this many times our time
# pyABC is spared the writers' spread, the split of w_H·g₀ and the choice of model.
ABC_PRIOR = {
    "alpha": (0.3, 3.0),
    "mediation_min": (0.0, 0.4),
    "mediation_max": (0.5, 1.0),
    "admission": (0.1, 1.0),
    "admission_decay": (0.0, 0.055),
    "temperature": (0.945, 1.0),
    "singleton_weight": (0.0, 1.0),
}


def timed(work):
    start = time.process_time()
    return work(), time.process_time() - start


def table(seed):
    return interlock.observe(interlock.simulate(WORLD[0], settings=WORLD[1], seed=seed))


def default_nuts(point):
    """The same posterior, each parameter a site of its own, with NumPyro's defaults."""
    data, layout = gather(point)
    prior, free = point.prior, np.flatnonzero(point.prior.free[0])
    centre, spread = prior.centre[0, free], prior.loading[0, free].sum(axis=1)

    def model():
        sites = zip(free, centre, spread, strict=True)
        values = [numpyro.sample(NAMES[i], distributions.Normal(m, s)) for i, m, s in sites]
        z = (jax.numpy.stack(values) - centre) / spread
        numpyro.factor("bounds", -prior.penalty(z))
        observe(data, layout, prior.coordinates(z), data.error_sizes)

    kernel = NUTS(model, init_strategy=init_to_median)
    mcmc = MCMC(kernel, num_warmup=1000, num_samples=1000, progress_bar=False)
    mcmc.run(jax.random.key(1))
    coordinates = np.tile(prior.centre[0], (1000, 1))
    coordinates[:, free] = np.stack([mcmc.get_samples()[NAMES[i]] for i in free], axis=1)
    return thresholds(coordinates, point.courses[0], np.zeros(1))["alpha_star"][None]


def abc(rows, seconds):
    """The 90% interval for α* that ABC-SMC on the agents reaches in `seconds`, and its runs."""

    def summarize(tail, mediation):
        return {"y": np.r_[np.log(tail + 5e-6) / 0.05, mediation / 0.01]}

    def run(parameters):
        world = interlock.Ecology(WORLD[0], settings={k: float(v) for k, v in parameters.items()})
        values = world.run().recorder.trajectory().values
        return summarize(values["tail_mass"], values["mediation"])

    logging.disable(logging.INFO)
    prior = {name: pyabc.RV("uniform", low, high - low) for name, (low, high) in ABC_PRIOR.items()}
    sampler = pyabc.ABCSMC(
        run,
        pyabc.Distribution(**prior),
        pyabc.PNormDistance(p=2),
        population_size=100,
        sampler=pyabc.SingleCoreSampler(),
    )
    with TemporaryDirectory() as folder:
        sampler.new(f"sqlite:///{folder}/abc.db", summarize(rows["tail_mass"], rows["mediation"]))
        history = sampler.run(max_walltime=timedelta(seconds=seconds))
        (draws, weights), runs = history.get_distribution(), history.total_nr_simulations
    p = interlock.pruning_probability(draws["temperature"], draws["singleton_weight"], 1e6)
    alpha_star = p / (draws["admission"] * (1 - draws["admission_decay"]) ** len(rows))
    return np.quantile(alpha_star, [0.05, 0.95], weights=weights, method="inverted_cdf"), runs


if __name__ == "__main__":
    _, first = timed(lambda: interlock.fit(table(1), settings={"drift": 0}, seed=1))
    fits = [
        timed(lambda s=s: interlock.fit(table(s), settings={"drift": 0}, seed=1)) for s in (2, 3, 4)
    ]
    result, ours = fits[0][0], np.mean([seconds for _, seconds in fits])
    draws = result["posterior"]["alpha_star"].to_numpy()
    rate = sum(ess(fit["posterior"]["alpha_star"].to_numpy()) for fit, _ in fits) / (3 * ours)
    with numerics():
        point = stored_mode(result)
        theirs, baseline = timed(lambda: default_nuts(point))
    their_rate = ess(theirs) / baseline
    print(
        f"effective draws of α* a second: default NUTS {their_rate:.1f}, "
        f"interlock {rate:.0f}, {rate / their_rate:.0f}×"
    )
    ends, their_ends = (np.quantile(x, [0.05, 0.95]).round(3) for x in (draws, theirs))
    print(f"  90% intervals: default NUTS {their_ends}, interlock {ends}")
    print(
        f"a further table: a fresh MCMC {baseline:.0f} s, "
        f"interlock {ours:.1f} s (its first {first:.0f} s), {baseline / ours:.0f}×"
    )
    (reached, runs), spent = timed(lambda: abc(table(2), ABC_ALLOWANCE * ours))
    print(
        f"pyABC after {spent:.0f} s ({spent / ours:.0f}× our time, {runs:,} runs): "
        f"{reached.round(3)}, a ratio of {reached[1] / reached[0]:.2f} "
        f"against our {ends[1] / ends[0]:.2f}"
    )
