"""The fit beside NUTS and pyABC: uv run --group bench python benchmarks/fit.py [--no-abc]

Times are CPU seconds, so that parallel chains earn nothing. Each side runs in a new process,
whose peak memory is given.
"""

import logging
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from datetime import timedelta
from itertools import product
from multiprocessing import get_context
from tempfile import TemporaryDirectory

import interlock
import jax
import numpy as np
from arviz_stats import ess, mcse
from numpyro.infer import MCMC, NUTS

COMPARED = ("alpha_star", "floor", "alpha", "temperature")
WORLD = ("ratchet", {"admission": 0.7, "novelty": 0.6, "singleton_weight": 0.5})
SEEDS = (2, 3, 4)
ABC_ALLOWANCE = 40  # pyABC starts no new population after this many times our time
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


def timed(work, *arguments):
    start = time.process_time()
    result = work(*arguments)
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return result, time.process_time() - start, megabytes


def apart(work, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def ours():
    """A first fit, which compiles, and then one for each seed's table."""
    tables = [table(seed) for seed in (1, *SEEDS)]
    return [timed(lambda t=t: interlock.fit(t, settings={"drift": 0}, seed=1)) for t in tables]


def table(seed):
    return interlock.observe(interlock.simulate(WORLD[0], settings=WORLD[1], seed=seed))


def default_nuts(rows):
    """NumPyro's defaults on the public model, which is the posterior that the fit samples."""
    model = interlock.numpyro_model(rows, settings={"drift": 0})
    mcmc = MCMC(NUTS(model), num_warmup=1000, num_samples=1000, progress_bar=False)
    mcmc.run(jax.random.key(1))
    return {name: np.asarray(mcmc.get_samples(group_by_chain=True)[name]) for name in COMPARED}


def gaps(fit, theirs):
    """Between the two samplers' 5%, 50% and 95% points, in Monte Carlo standard errors."""
    for name, level in product(COMPARED, (0.05, 0.5, 0.95)):
        pair = fit["posterior"][name].to_numpy(), theirs[name]
        errors = [mcse(draws, method="quantile", prob=level) for draws in pair]
        yield np.subtract(*(np.quantile(draws, level) for draws in pair)) / np.hypot(*errors)


def abc(rows, seconds):
    """The 90% interval for α* that ABC-SMC on the agents reaches in `seconds`, and its runs."""
    import pyabc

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


def ends(draws):
    return np.quantile(draws, [0.05, 0.95]).round(3)


def main():
    (_, first, _), *fits = apart(ours)
    draws = [fit["posterior"]["alpha_star"].to_numpy() for fit, _, _ in fits]
    each = np.mean([seconds for _, seconds, _ in fits])
    rate = np.mean([ess(one) for one in draws]) / each
    runs = [apart(timed, default_nuts, table(seed)) for seed in SEEDS]
    baseline, megabytes = np.mean([run[1:] for run in runs], axis=0)
    their_rate = np.mean([ess(run[0]["alpha_star"]) for run in runs]) / baseline
    print(f"interlock: {each:.1f} s a table, {first:.0f} s for its first, {fits[-1][2]:.0f} MB")
    print(f"a fresh MCMC with default NUTS: {baseline:.0f} s, {megabytes:.0f} MB")
    print(f"a further table: {baseline / each:.0f}×")
    print(
        f"effective draws of α* a second: {rate:.0f} against {their_rate:.1f}, "
        f"{rate / their_rate:.0f}×; {ess(draws[0]) / first / their_rate:.0f}× if ours compiles too"
    )
    for (fit, *_), (theirs, *_), own in zip(fits, runs, draws, strict=True):
        print(
            f"  α*: default NUTS {ends(theirs['alpha_star'])}, interlock {ends(own)}. "
            f"Largest gap {np.abs([*gaps(fit, theirs)]).max():.1f} standard errors"
        )
    if "--no-abc" in sys.argv:
        return
    truth = float(interlock.simulate(WORLD[0], settings=WORLD[1], seed=1)["alpha_star"][0, -1])
    for seed, one in zip(SEEDS, draws, strict=True):
        (reached, runs), spent, megabytes = apart(timed, abc, table(seed), ABC_ALLOWANCE * each)
        print(
            f"pyABC after {spent:.0f} s ({spent / each:.0f}× our time, {runs:,} runs, "
            f"{megabytes:.0f} MB): {reached.round(3)} against our {ends(one)}, truth {truth:.3f}"
        )


if __name__ == "__main__":
    main()
