"""The numbers that a sweep keeps from one run."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from ...agents.ecology import Ecology
from ...model import turning
from ...model.errors import unknown_name
from ...model.scenario.settings import Scenario
from ..thresholds import LARGEST_ALPHA, STARTS, Bisection, Start, held

type Series = Mapping[str, np.ndarray]
type Run = tuple[Mapping[str, object], int]  # its changes to the scenario, and its replicate

TIMINGS: dict[str, Callable[[Series], np.ndarray]] = {
    "half_life": lambda run: turning.half_life(run["model_tail_mass"]),
    "detection": lambda run: turning.turning_point(run["benchmark"]),
    "detection_lag": lambda run: turning.lag(TIMINGS["detection"](run), TIMINGS["half_life"](run)),
}
THRESHOLDS: dict[str, Start] = {f"{name}_threshold": start for name, start in STARTS.items()}
FINAL = "final_"


@dataclass(frozen=True)
class Outcomes:
    """What to run and what to keep. `generations` is the last of the longest run."""

    scenario: Scenario
    seed: int
    agents: Sequence[type]
    outcomes: Sequence[str]
    trajectories: Sequence[str]
    generations: int

    def check(self, first: Scenario) -> None:
        """Refuse a name that the first point's run does not have."""
        series = _series(Ecology(first, seed=self.seed, agents=self.agents))
        outcomes = [*TIMINGS, *THRESHOLDS, *(FINAL + name for name in series)]
        for kind, names, valid in (
            ("outcome", self.outcomes, outcomes),
            ("trajectory", self.trajectories, series),
        ):
            for name in names:
                if name not in valid:
                    raise unknown_name(kind, name, valid)
        if THRESHOLDS.keys() & self.outcomes:
            held(first, "healthy")

    def ceilings(self) -> dict[str, float]:
        """The value at which each outcome's "never" begins."""
        return {x: self.generations + 1 if x in TIMINGS else LARGEST_ALPHA for x in self.outcomes}

    def of_runs(self, runs: Sequence[Run]) -> dict[str, np.ndarray]:
        """Each kept value, along these runs."""
        rows, previous, scenario = [], None, self.scenario
        for settings, replicate in runs:
            if settings != previous:
                previous, scenario = settings, self.scenario.changed(settings)
            rows.append(self._of_run(scenario, replicate))
        return {name: np.array([row[name] for row in rows], dtype=float) for name in rows[0]}

    def _of_run(self, scenario: Scenario, replicate: int) -> dict[str, np.ndarray | float]:
        needs_run = self.trajectories or set(self.outcomes) - THRESHOLDS.keys()
        world = partial(Ecology, scenario, seed=self.seed, replicate=replicate, agents=self.agents)
        run = _series(world().run()) if needs_run else {}
        absent = np.array([np.nan])  # a group or trainer that this point does not have
        kept: dict[str, np.ndarray | float] = {}
        for name in self.outcomes:
            if name in THRESHOLDS:
                search = Bisection(scenario, THRESHOLDS[name], self.seed, replicate, self.agents)
                kept[name] = search.threshold()
            elif name in TIMINGS:
                kept[name] = TIMINGS[name](run)
            else:
                kept[name] = run.get(name.removeprefix(FINAL), absent)[-1]
        for name in self.trajectories:
            values = run.get(name, absent)
            kept[name] = np.append(values, np.full(self.generations + 1 - values.size, np.nan))
        return kept


def _series(ecology: Ecology) -> Series:
    """Each series so far, with a member's as in `group_tail_mass.poets`. Dissolves the ecology."""
    trajectory, series = ecology.finish(), {}
    for name, values in trajectory.values.items():
        if values.ndim == 1:
            series[name] = values
        else:
            members = trajectory.names.get(name.partition("_")[0], ())
            series |= {f"{name}.{member}": values[:, at] for at, member in enumerate(members)}
    return series
