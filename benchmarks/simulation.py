"""The simulator beside what a user would write instead: python benchmarks/simulation.py

Times are CPU time on one core. Memory is the most that the work itself holds at once.
"""

import sys
import time
import tracemalloc
from functools import partial
from pathlib import Path

import interlock
import mesa
import numpy as np
import wordfreq
from interlock.model.compiled import draws

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import oracle

FULL_LOOP = oracle.PAPER["full-loop"]


class TokenWriter(mesa.Agent):
    """Draws its own tokens, from cumulative tables that the model prepares once a generation."""

    def __init__(self, model, alpha):
        super().__init__(model)
        self.alpha = alpha

    def step(self):
        world, rng = self.model, self.model.rng
        self.mediation = min(max(1 - self.alpha * world.diversity, 0.14), 0.88)
        size = world.human_tokens
        fresh = rng.binomial(size, (1 - self.mediation) * world.admission)
        world.texts.append(np.searchsorted(world.base_table, rng.random(fresh)))
        world.texts.append(np.searchsorted(world.model_table, rng.random(size - fresh)))


class TokenWorld(mesa.Model):
    """The unmarked loop, as a Mesa user would write it."""

    def __init__(self, writers):
        super().__init__(rng=1)
        weights = np.arange(1.0, 50_001) ** -1.1
        self.base = weights / weights.sum()
        self.base_table, self.rows = self.base.cumsum(), []
        TokenWriter.create_agents(self, writers, self.rng.lognormal(-0.045, 0.3, writers))
        self.train(self.rng.multinomial(10**6, self.base))

    def train(self, counts):
        weights = np.where(counts > 1, counts ** (1 / 0.98), 0)
        self.distribution = weights / weights.sum()
        self.model_table = self.distribution.cumsum()
        row = oracle.track_b("", counts / 10**6, 20_000)
        self.diversity = row["tail_mass"] / self.base[20_000:].sum()
        row |= oracle.track_b("model_", self.distribution, 20_000)
        self.rows.append(row | oracle.track_a(self.distribution, self.base))

    def step(self):
        n = len(self.rows) - 1
        synthetic = 0.06 + 0.84 / (1 + np.exp(-0.125 * (n - 9.7)))
        self.human_tokens = round(10**6 * (1 - synthetic) / len(self.agents))
        self.admission, self.texts = 0.97 * 0.95 ** (n + 1), []
        self.agents.do("step")
        counts = np.bincount(np.concatenate(self.texts), minlength=50_000)
        self.train(counts + self.rng.multinomial(10**6 - counts.sum(), self.distribution))


def seconds(work, repeats):
    """The least CPU time of `repeats` calls."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def megabytes(work):
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def compare(baseline, rows, rounds):
    """Time the baseline and each row in turns, so that a busy spell falls on all alike."""
    times = [
        [seconds(baseline, 1), *(seconds(work, 4) for work in rows.values())] for _ in range(rounds)
    ]
    theirs, *ours = np.min(times, axis=0)
    theirs_shown = f"{theirs * 1e3:9.1f} ms{megabytes(baseline):5.0f} MB"
    for (label, work), took in zip(rows.items(), ours, strict=True):
        ours_shown = f"{took * 1e3:9.1f} ms{megabytes(work):5.0f} MB"
        print(f"{label:44}{theirs_shown}{ours_shown}{theirs / took:8.1f}×", flush=True)


def through_mesa(scenario):
    ecology = interlock.Ecology(scenario, seed=1).run()
    ecology.recorder.trajectory()
    ecology.dissolve()


def single_runs():
    words = sorted(wordfreq.get_frequency_dict("en").values(), reverse=True)
    cases = {
        "the paper's full loop, through Mesa": {},
        "  flat exponent (0.5)": {"zipf_exponent": 0.5},
        "  10⁹ training tokens": {"training_tokens": 10**9},
        "  collapsed start": {"start": "collapsed"},
        f"  a base from real text ({len(words):,} words)": {"base": words},
        "  500,000 types": {"types": 500_000},
        "  400 generations": {"generations": 400},
    }
    for label, settings in cases.items():
        scenario = interlock.load_scenario("full-loop", settings)
        rows = {label: partial(through_mesa, scenario)}
        if not settings:
            whole = partial(interlock.simulate, scenario, seed=1)
            rows["  as `simulate`, with its xarray result"] = whole
        compare(partial(oracle.run, 1, **FULL_LOOP, **settings), rows, 3 if settings else 10)


def many_writers():
    rows, alpha = {}, {"distribution": "lognormal", "sigma": 0.3}
    for kind, individuals in (("a cohort", False), ("1,000 Mesa agents", True)):
        settings = {"writers": {"count": 1000, "alpha": alpha, "individuals": individuals}}
        scenario = interlock.load_scenario("unmarked-loop", settings)
        rows[f"1,000 writers, as {kind}"] = partial(through_mesa, scenario)
    compare(lambda: TokenWorld(1000).run_for(40), rows, 2)


def nearness_to_the_floor():
    """The floor is one random number for each type that can appear, in each generation."""
    ecology, rng = interlock.Ecology(seed=1), np.random.default_rng(1)
    drawing = 0.0
    while ecology.running:
        trainer = ecology.trainers[0]
        mixture = (10**6, trainer.fresh_share, ecology.fresh, trainer.distribution, ecology.steps)
        drawing += seconds(lambda m=mixture: draws.multinomial(*m), 5)
        ecology.step()
    floor = 40 * seconds(lambda: rng.random(50_000), 50)
    print(
        f"40 corpus draws: {drawing * 1e3:.1f} ms, which is {drawing / floor:.2f} times the "
        f"{floor * 1e3:.1f} ms that NumPy takes for one uniform number a type"
    )


if __name__ == "__main__":
    print(f"{'':44}{'baseline':>20}{'interlock':>20}{'ratio':>9}")
    single_runs()
    many_writers()
    nearness_to_the_floor()
