"""What a fit of free settings would say from each set of columns, before any is measured."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ...tables.results.design import Candidate
from ..design.search import Chosen
from ..parameters import Z_90
from ..verdicts.information import ENDLESS
from .free import Free
from .information import DERIVED, Information, planned_rows
from .learning import MOST_RUNS, ROUND, Lessons, Simulator
from .readings import Readings

_POINTS = 9  # near the true settings, at which slopes are taken
_NEAR = 0.05  # of the prior's standard deviation


@dataclass
class Foreseen:
    """For one set of columns. Each free setting counts as a mechanism."""

    ratios: Mapping[str, float]
    verdicts: Mapping[str, str]
    mechanisms: Mapping[str, str]

    def reaches(self, target: str, precision: float) -> bool:
        return self.verdicts[target] == "identified" and self.ratios[target] <= precision

    may_reach = reaches


@dataclass(frozen=True)
class Pilot:
    """A world with these `values` of its free settings, measured without error as `rows`.

    The emulator is learned as a fit of those rows would learn it, and then made linear.
    """

    free: Free
    values: np.ndarray
    rows: pd.DataFrame
    present: list[str]
    candidates: Mapping[str, Candidate]
    series: int
    simulate: Simulator
    rng: np.random.Generator
    seen_until: None = None

    @property
    def generations(self) -> np.ndarray:
        return np.unique(self.rows["generation"])

    @property
    def last(self) -> int:
        return int(self.generations[-1])

    @cached_property
    def targets(self) -> tuple[str, ...]:
        return (*dict.fromkeys((*self.free.keys, *DERIVED)),)

    def learn(self, advance: Callable[..., None]) -> Information:
        lessons = Lessons(self.free, Readings.of(self.rows, self.present), self.simulate, self.rng)
        settled = False
        while not settled and len(lessons.values) + ROUND <= MOST_RUNS:
            advance(0, f"Learning from {len(lessons.values):,} runs")
            settled = lessons.propose()
            lessons.run(self.free.priors.values(lessons.scores[:ROUND]))
            lessons.relearn()
        latest = {name: x[-ROUND:] for name, x in lessons.courses.items()}
        rows = planned_rows(latest, self.candidates, self.generations)
        nudges = _NEAR * self.rng.standard_normal((_POINTS, len(self.values)))
        points = self.free.priors.coordinates(self.values) + nudges * lessons.points[-ROUND:].std(0)
        return Information(lessons, Readings.of(rows, [*self.candidates]), points)

    def foresee(self, information: Information, chosen: Chosen, last: int) -> Foreseen:
        matrices, ratios, verdicts = self.series * information.matrices(chosen, last), {}, {}
        for name in self.targets:
            ratios[name] = 1.0
            verdicts[name] = "fixed" if name in information.logs else "not_applicable"
            if name in information.gradients:
                widths = information.widths(name, matrices)
                log_ratio = widths.log_ratio or widths.posterior * self._relative_width(name)
                ratios[name], verdicts[name] = min(np.exp(log_ratio), ENDLESS), widths.verdict
        mechanisms = {key: verdicts[key] for key in self.free.keys}
        return Foreseen(ratios, verdicts, mechanisms)

    def _relative_width(self, name: str) -> float:
        """Of a prior that reaches 0: against the setting's size, or half its range if larger."""
        if name not in self.free.keys:
            return 0.0
        at = self.free.keys.index(name)
        size = max(abs(self.values[at]), np.ptp(self.free.bounds[at]) / 2)
        return float(2 * Z_90 * self.free.priors.spread[at] / size)
