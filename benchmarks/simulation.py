"""The simulator beside what a user would write instead: python benchmarks/simulation.py"""

import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import interlock
import mesa
import numpy as np
import wordfreq
from interlock.model import draws

TESTS = Path(__file__).parents[1] / "tests"
sys.path.insert(0, str(TESTS))
import oracle  # noqa: E402

FULL_LOOP = oracle.PAPER["full-loop"]
LOOP_SCRIPT = f"""
import sys; sys.path.insert(0, {str(TESTS)!r})
import numpy as np, oracle
runs = [oracle.run(seed, **oracle.PAPER["full-loop"]) for seed in range(200)]
np.savez("runs.npz", **{{name: [run[name] for run in runs] for name in runs[0]}})
"""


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


def show(label, baseline, ours):
    print(f"{label:52}{baseline * 1e3:10.1f} ms{ours * 1e3:10.1f} ms{baseline / ours:8.1f}×")


def through_mesa(preset, settings):
    return interlock.Ecology(preset, seed=1, settings=settings).run().recorder.trajectory()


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
        scenario, repeats = interlock.load_scenario("full-loop", settings), 2 if settings else 7
        baseline = seconds(lambda s=settings: oracle.run(1, **FULL_LOOP, **s), repeats)
        show(label, baseline, seconds(lambda s=scenario: through_mesa(s, None), 3 * repeats))
        if not settings:
            whole = seconds(lambda: interlock.simulate("full-loop", seed=1), 3 * repeats)
            show("  as `simulate`, with its xarray result", baseline, whole)


def many_writers():
    baseline = seconds(lambda: TokenWorld(1000).run_for(40), 1)
    for kind, individuals in (("a cohort", False), ("1,000 Mesa agents", True)):
        alpha = {"distribution": "lognormal", "sigma": 0.3}
        settings = {"writers": {"count": 1000, "alpha": alpha, "individuals": individuals}}
        ours = seconds(lambda s=settings: through_mesa("unmarked-loop", s), 5)
        show(f"1,000 writers, as {kind}", baseline, ours)


def whole_command():
    def wall(*command):
        with TemporaryDirectory() as folder:
            start = time.perf_counter()
            subprocess.run(command, cwd=folder, check=True, capture_output=True)
            return time.perf_counter() - start

    command = [Path(sys.executable).with_name("interlock"), "simulate", "full-loop", "--out=a.nc"]
    baseline = wall(sys.executable, "-c", LOOP_SCRIPT)
    ours = min(wall(*command, "--replicates=200") for _ in range(3))
    show("200 replicates, whole command, wall time", baseline, ours)
    print(f"  of which starting and one replicate: {wall(*command) * 1e3:.0f} ms")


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
    print(f"{'':52}{'baseline':>13}{'interlock':>13}{'ratio':>9}")
    single_runs()
    many_writers()
    nearness_to_the_floor()
    if "--quick" not in sys.argv:
        whole_command()
