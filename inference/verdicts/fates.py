"""How likely an ecology is to settle below the collapse level, from now or from a collapse."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...model.quantities import PLATEAUS
from ..posterior import Sample
from ..quantities import at_rest, fresh_tail
from ..selection.rivals import Comparison
from .alternatives import Approximation
from .robustness import Alternative

_DRAWS = 400  # enough to place a chance near 95% within a point


class Chances(NamedTuple):
    """That the tail settles below the level in its mass, in its types, and in either."""

    mass: float
    types: float
    either: float


def below(draws: Mapping[str, np.ndarray], names: tuple[str, ...], level: float) -> Chances:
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
    approximations: Mapping[str, Approximation]
    rivals: Mapping[str, Alternative]
    index: int
    level: float

    def chances(self, *, collapsed: bool) -> tuple[Chances, Chances]:
        """The posterior's and the prior's.

        The first weighs in each mechanism that the data neither asked for nor refuted. A leak, or
        mediation with no ceiling, may hardly show so far and still decide the end.
        """
        comparison = self.comparison
        weights, chances = [1.0], [self._sampled(self.posterior, collapsed)]
        # In a collapse, mediation that answers D parts from mediation that only followed time.
        for name, _, evidence in comparison.runners_up + collapsed * comparison.other_forms:
            if name in self.rivals:
                rest = self.rivals[name].draws
                if collapsed:
                    rest = self.approximations[name].settled(collapsed=True)
                weights.append(float(np.exp(evidence)))
                chances.append(below(rest, PLATEAUS, self.level))
        averaged = Chances(*np.average(chances, axis=0, weights=weights).tolist())
        return averaged, self._sampled(self.prior, collapsed)

    def _sampled(self, sample: Sample, collapsed: bool) -> Chances:
        if not collapsed:
            return below(sample.quantities[self.index], PLATEAUS, self.level)
        point, coordinates = sample.point, sample.coordinates[:, self.index]
        draws = coordinates[np.linspace(0, len(coordinates) - 1, _DRAWS).astype(int)]
        course = point.courses[self.index]
        rest = at_rest(draws, course, point.problem.bands, collapsed=True)
        return below(rest | {"fresh_tail": fresh_tail(draws, course)}, PLATEAUS, self.level)
