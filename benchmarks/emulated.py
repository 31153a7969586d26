"""The fit of free settings beside the table route, pyABC and sbi, at the paper's size.

    python benchmarks/emulated.py widths [WORLDS]
    uv run --group bench --with sbi python benchmarks/emulated.py race

Every method has the same simulator, in one process. Pin it to one idle core, as with `taskset`.
"""

import logging
import sys
import tempfile
import time
from datetime import timedelta

import interlock
import numpy as np
from numpyro.distributions import Uniform

SCENARIO = interlock.load_scenario("ratchet", {"admission": 1.0})
FREE = {
    "novelty": (0.3, 1.0),
    "alpha": (0.5, 2.0),
    "mediation_min": (0.0, 0.3),
    "mediation_max": (0.6, 0.95),
    "singleton_weight": (0.0, 1.0),
    "temperature": (0.95, 1.0),
}
LOW, HIGH = np.array([*FREE.values()]).T
# The table route is told all that the scenario tells the other.
TOLD = {"admission": 1.0} | dict.fromkeys(("drift", "alpha_spread", "leak", "influence"), 0.0)
COMPARED = ("alpha_star", "p", "floor", "margin", "alpha")
COLUMNS = ["tail_mass", "mediation"]


def world(number):
    values = np.random.default_rng(number).uniform(LOW, HIGH)
    run = interlock.simulate(SCENARIO, seed=number, settings=dict(zip(FREE, values, strict=True)))
    return values, interlock.observe(run)


def emulated(table, seed):
    return interlock.fit(table, scenario=SCENARIO, free=FREE, seed=seed, workers=1)


def by_table(table):
    priors = {key: Uniform(*ends) for key, ends in FREE.items()}
    return interlock.fit(table, settings=TOLD, priors=priors, seed=1)


def widths(worlds=6):
    ratios = []
    for number in range(int(worlds)):
        table = world(number)[1]
        fits = emulated(table, 1), by_table(table)
        found = [interlock.summary(fit)["quantities"] for fit in fits]
        ours, its = ([np.log(x[q]["high"] / x[q]["low"]) for q in COMPARED] for x in found)
        ratios.append(np.divide(ours, its))
        print(number, dict(zip(COMPARED, ratios[-1].round(2).tolist(), strict=True)), flush=True)
    print("median", np.median(ratios, axis=0).round(2), "largest", np.max(ratios, axis=0).round(2))


def features(table):
    return np.r_[np.log(table["tail_mass"] + 1e-5) / 0.03, table["mediation"] / 0.01]


def noisy_run(values, rng):
    """As `observe` would measure it, with none of its overhead."""
    scenario = SCENARIO.with_values(dict(zip(FREE, map(float, values), strict=True)))
    course = interlock.Ecology(scenario, seed=int(rng.integers(2**31))).run().finish().values
    noise = rng.standard_normal((2, len(course["tail_mass"])))
    tail, mediation = course["tail_mass"] * np.exp(0.03 * noise[0]), course["mediation"]
    return features({"tail_mass": tail, "mediation": mediation + 0.01 * noise[1]})


def draws_of(fit):
    return np.column_stack([fit["posterior"][key].to_numpy().ravel() for key in FREE])


def show(method, seconds, runs, draws, exact):
    """The error of the 5%, 50% and 95% points, as a share of the `exact` interval's width."""
    own, true = (np.quantile(x, [0.05, 0.5, 0.95], axis=0) for x in (draws, exact))
    errors = np.abs(own - true).mean(axis=0) / (true[2] - true[0])
    line = (
        f"{method:9} {seconds:5.0f} s {runs:6,} runs  error {errors.mean():.2f} {errors.round(2)}"
    )
    print(line, flush=True)


def by_pyabc(table, exact, seconds):
    import pyabc

    logging.getLogger("ABC").setLevel(logging.ERROR)
    rng = np.random.default_rng(0)
    prior = {key: pyabc.RV("uniform", low, high - low) for key, (low, high) in FREE.items()}
    abc = pyabc.ABCSMC(
        lambda given: {"x": noisy_run([given[key] for key in FREE], rng)},
        pyabc.Distribution(**prior),
        pyabc.PNormDistance(p=2),
        sampler=pyabc.sampler.SingleCoreSampler(),
    )
    with tempfile.TemporaryDirectory() as folder:
        abc.new(f"sqlite:///{folder}/abc.db", {"x": features(table)})
        history = abc.run(max_walltime=timedelta(seconds=seconds))
        show_populations(history, exact)


def show_populations(history, exact):
    rng, ends = np.random.default_rng(0), history.get_all_populations()
    seconds = (ends["population_end_time"] - ends["population_end_time"].iloc[0]).dt.total_seconds()
    for at in range(history.max_t + 1):
        frame, weights = history.get_distribution(t=at)
        draws = rng.choice(frame[[*FREE]].to_numpy(), 2000, p=weights / weights.sum())
        show("pyABC", seconds.iloc[at + 1], int(ends["samples"].iloc[: at + 2].sum()), draws, exact)


def by_sbi(table, exact, seconds):
    import torch
    from sbi.inference import NPE
    from sbi.utils import BoxUniform

    torch.manual_seed(0)
    torch.set_num_threads(1)
    prior = BoxUniform(*(torch.tensor(ends, dtype=torch.float32) for ends in (LOW, HIGH)))
    rng, simulating, values, tables, total = np.random.default_rng(0), 0.0, [], [], 0.0
    while total < seconds:
        start = time.process_time()
        values += [*rng.uniform(LOW, HIGH, (len(values) or 1000, len(FREE)))]
        tables += [noisy_run(each, rng) for each in values[len(tables) :]]
        simulating += (trained := time.process_time()) - start
        data = (torch.tensor(np.array(x), dtype=torch.float32) for x in (values, tables))
        npe = NPE(prior, show_progress_bars=False).append_simulations(*data)
        posterior = npe.build_posterior(npe.train())
        seen = torch.tensor(features(table), dtype=torch.float32)
        draws = posterior.sample((2000,), x=seen, show_progress_bars=False).numpy()
        total = simulating + time.process_time() - trained
        show("sbi's NPE", total, len(values), draws, exact)


def race(number=0):
    """Each rival goes on until it has had the multiple of our time that we aim to beat it by."""
    table = world(int(number))[1]
    exact = draws_of(by_table(table))  # its likelihood is written by hand for these worlds
    start = time.process_time()
    fit = emulated(table, 1)
    seconds = time.process_time() - start
    draws = draws_of(fit)
    show("ours", seconds, interlock.summary(fit)["model"]["emulation"]["runs"], draws, exact)
    by_sbi(table, exact, 2 * seconds)
    by_pyabc(table, exact, 10 * seconds)


if __name__ == "__main__":
    {"widths": widths, "race": race}[sys.argv[1]](*sys.argv[2:])
