"""The recovery and tipping thresholds of α, measured on the agents by bisection."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, Literal

import numpy as np
import xarray as xr

from ..agents.ecology import Ecology
from ..agents.members.society import AgentClasses, agent_classes
from ..model.errors import InputError, check_range
from ..model.rules import COLLAPSED_FRESH  # which is also a collapsed start's diversity
from ..model.scenario import changes
from ..model.scenario.settings import Scenario, ScenarioLike, load_scenario
from ..tables.writing.storage import record, resolve_seed
from .runner import Runner

type Start = Literal["collapsed", "healthy"]

STARTS: dict[str, Start] = {"recovery": "collapsed", "tipping": "healthy"}
HORIZON = 150
EARLY, LATE = slice(25, 76), slice(100, 151)
LARGEST_ALPHA = 1000.0
MOST_REPLICATES = 10_000
_SMALLEST_ALPHA = 1e-3
_PRECISION = 0.02


def thresholds(
    scenario: ScenarioLike,
    *,
    settings: Mapping[str, Any] | None = None,
    seed: int | None = None,
    replicates: int = 5,
    agents: AgentClasses = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: bool = False,
) -> xr.Dataset:
    """Measure the mean α that a collapsed ecology needs to recover, and a healthy one to hold.

    s and w_H are frozen at the scenario's last generation, m may reach 1, and every writer's α is
    scaled by one factor. For each replicate the result has `recovery` and `tipping`, the formula's
    `predicted` recovery threshold α*/(1 − s), and the scenario's own `alpha`.

    A threshold is infinite where no α up to 1,000 is enough. It is NaN where the tail outlives
    α = 0 (a leak, accumulated data, writers who never mediate), since nothing is then trapped.
    """
    scenario, seed = load_scenario(scenario, settings, agents), resolve_seed(seed)
    check_range("replicates", replicates, 1, MOST_REPLICATES)
    held(scenario, "healthy")  # refuse here, not on a worker
    kinds = list(agent_classes(agents).values())
    with Runner(workers=workers, scheduler=scheduler, progress=progress) as runner:
        search = partial(_replicate, scenario, seed, kinds)
        rows = runner.map(search, range(replicates), label="Bisecting")
    names = [kind.__name__ for kind in kinds]
    return xr.Dataset(
        {name: ("replicate", [row[name] for row in rows]) for name in rows[0]},
        {"replicate": np.arange(replicates)},
        record("thresholds", scenario=scenario.to_mapping(), seed=seed, agents=names),
    )


def held(scenario: Scenario, start: Start) -> Scenario:
    """The scenario as the bisection runs it."""
    if not _alphas(scenario):
        raise InputError("thresholds of alpha need the ratchet: set alpha")
    protocol = {"start": start, "generations": HORIZON, "mediation_max": 1.0}
    fresh = {"start_fresh": COLLAPSED_FRESH} if start == "collapsed" else {}
    return scenario.frozen(scenario.generations).changed(protocol | fresh)


class Bisection:
    """One replicate of a scenario from one start, whose trials all share their noise."""

    def __init__(
        self,
        scenario: Scenario,
        start: Start,
        seed: int,
        replicate: int,
        agents: Sequence[type] = (),
    ) -> None:
        self.scenario = held(scenario, start)
        self._world = partial(Ecology, seed=seed, replicate=replicate, agents=agents)
        ecology = self._world(self.scenario)
        row = ecology.row
        ecology.dissolve()
        self.alpha = row["alpha"]
        self.predicted = self.alpha / row["margin"] if row["margin"] else math.inf
        if not self.alpha > 0:
            raise InputError("thresholds scale the writers' alpha: set it above 0")

    def diversity(self, alpha: float, **settings: Any) -> np.ndarray:
        """D in each generation, at this mean α."""
        scaled = {key: x * alpha / self.alpha for key, x in _alphas(self.scenario).items()}
        ecology = self._world(self.scenario.changed(scaled | settings))
        path = np.zeros(HORIZON + 1)
        while True:
            row = ecology.row
            path[ecology.generation] = row["diversity"]
            extinct = not (row["diversity"] or row["model_tail_mass"] or row["fresh_share"])
            if extinct or not ecology.running:
                ecology.dissolve()
                return path
            ecology.step()

    def survives(self, alpha: float) -> bool:
        """Whether the tail comes back from a collapsed start, or lasts from a healthy one."""
        path = self.diversity(alpha)
        early, late = float(path[EARLY].mean()), float(path[LATE].mean())
        if self.scenario.start == "healthy":
            return late > COLLAPSED_FRESH
        # A quick recovery to a low plateau has stopped growing by the early window.
        return late > min(early, 5 * COLLAPSED_FRESH)

    def threshold(self) -> float:
        """The least α that survives, within 1%."""
        if self.diversity(0.0)[-1] > 0:
            return math.nan
        # The formula only says where to start looking.
        guess = self.predicted if 0 < self.predicted < math.inf else self.alpha
        return least_passing(self.survives, guess)


def least_passing(passes: Callable[[float], bool], guess: float) -> float:
    """Where `passes` turns true: bracket by doubling or halving, then bisect the logarithm."""
    low, high = 0.0, math.inf
    trial = min(max(guess, _SMALLEST_ALPHA), LARGEST_ALPHA)
    while high > low * (1 + _PRECISION):
        low, high = (low, trial) if passes(trial) else (trial, high)
        if high <= _SMALLEST_ALPHA:
            return 0.0
        if low >= LARGEST_ALPHA:
            return math.inf
        if high == math.inf:
            trial = min(2 * low, LARGEST_ALPHA)
        else:
            trial = math.sqrt(low * high) or high / 2
    return trial


def _replicate(
    scenario: Scenario, seed: int, agents: Sequence[type], replicate: int
) -> dict[str, float]:
    searches = {name: Bisection(scenario, s, seed, replicate, agents) for name, s in STARTS.items()}
    found, own = {name: x.threshold() for name, x in searches.items()}, searches["recovery"]
    return found | {"predicted": own.predicted, "alpha": own.alpha}


def _alphas(scenario: Scenario) -> dict[str, float]:
    """Every setting that is in units of α."""
    return {
        key: value
        for key, value in changes.leaves(scenario.to_mapping()).items()
        if f".{key}".endswith((".alpha", ".alpha.mean", ".alpha.width"))
    }
