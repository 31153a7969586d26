"""How likely an ecology is to settle below the collapse level, from now or from a collapse."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...model.quantities import PLATEAUS
from ..posterior import Sample
from ..quantities import at_rest, fresh_tail
from ..selection.laplace import Mode
from ..selection.rivals import Comparison

_DRAWS, _RIVAL_DRAWS = 400, 48  # enough to place a chance near 95% within a point
_NEGLIGIBLE = -5.0  # a log Bayes factor: a rival that far behind moves a chance by under a point


class Chances(NamedTuple):
    """That the tail settles below the level in its mass, in its types, and in either."""

    mass: float
    types: float
    either: float


def below(draws: dict[str, np.ndarray], names: tuple[str, ...], level: float) -> Chances:
    """`names` are the quantities for mass and for types."""
    # A tail that the fresh text itself has lost is drift, not collapse.
    mass, types = (draws[name] / np.minimum(draws["fresh_tail"], 1) < level for name in names)
    return Chances(float(mass.mean()), float(types.mean()), float((mass | types).mean()))


@dataclass(frozen=True)
class Fates:
    """Of the condition at `index`, against the collapse `level`."""

    comparison: Comparison
    posterior: Sample
    prior: Sample
    index: int
    level: float

    def chances(self, *, collapsed: bool) -> tuple[Chances, Chances]:
        """The posterior's and the prior's.

        The first weighs in each mechanism that the data neither asked for nor refuted. A leak, or
        mediation with no ceiling, may hardly show so far and still decide the end. A rival's draws
        are the posterior's, moved to its own mode.
        """
        comparison, index = self.comparison, self.index
        weights, chances = [1.0], [self._sampled(self.posterior, collapsed)]
        spread = self._some(self.posterior, _RIVAL_DRAWS) - comparison.best.coordinates[index]
        # In a collapse, mediation that answers D parts from mediation that only followed time.
        for rival, evidence in comparison.runners_up + collapsed * comparison.other_forms:
            if evidence > _NEGLIGIBLE:
                draws = rival.coordinates[index] + spread * rival.prior.free[index]
                weights.append(float(np.exp(evidence)))
                chances.append(self._settled(rival, draws, collapsed))
        averaged = Chances(*np.average(chances, axis=0, weights=weights).tolist())
        return averaged, self._sampled(self.prior, collapsed)

    def _sampled(self, sample: Sample, collapsed: bool) -> Chances:
        if not collapsed:
            return below(sample.quantities[self.index], PLATEAUS, self.level)
        return self._settled(sample.point, self._some(sample, _DRAWS), collapsed)

    def _some(self, sample: Sample, draws: int) -> np.ndarray:
        coordinates = sample.coordinates[:, self.index]
        return coordinates[np.linspace(0, len(coordinates) - 1, draws).astype(int)]

    def _settled(self, point: Mode, draws: np.ndarray, collapsed: bool) -> Chances:
        course = point.courses[self.index]
        rest = at_rest(draws, course, point.problem.bands, collapsed=collapsed)
        return below(rest | {"fresh_tail": fresh_tail(draws, course)}, PLATEAUS, self.level)
