"""How likely an ecology is to settle below the collapse level, from now or from a collapse."""

from typing import NamedTuple

import numpy as np

from ..posterior import Sample
from ..quantities import PLATEAUS, at_rest, fresh_tail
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


def settling(sample: Sample, index: int, level: float, *, collapsed: bool) -> Chances:
    """Under the sampled model."""
    if not collapsed:
        return below(sample.quantities[index], PLATEAUS, level)
    return _chances(sample.point, index, _some(sample, index, _DRAWS), level, collapsed)


def averaged_over_rivals(
    comparison: Comparison, posterior: Sample, index: int, level: float, *, collapsed: bool
) -> Chances:
    """The same, weighing in each mechanism that the data neither asked for nor refuted.

    A leak, or mediation with no ceiling, may hardly show so far and still decide the end. A
    rival's draws are the posterior's, moved to its own mode.
    """
    weights, chances = [1.0], [settling(posterior, index, level, collapsed=collapsed)]
    spread = _some(posterior, index, _RIVAL_DRAWS) - comparison.best.coordinates[index]
    for extra, rival in comparison.runners_up.items():
        if comparison.extras[extra] > _NEGLIGIBLE:
            draws = rival.coordinates[index] + spread * rival.prior.free[index]
            weights.append(float(np.exp(comparison.extras[extra])))
            chances.append(_chances(rival, index, draws, level, collapsed))
    return Chances(*np.average(chances, axis=0, weights=weights).tolist())


def _some(sample: Sample, index: int, draws: int) -> np.ndarray:
    return sample.coordinates[np.linspace(0, len(sample.coordinates) - 1, draws).astype(int), index]


def _chances(point: Mode, index: int, draws: np.ndarray, level: float, collapsed: bool) -> Chances:
    course = point.courses[index]
    rest = at_rest(draws, course, point.problem.bands, collapsed=collapsed)
    return below(rest | {"fresh_tail": fresh_tail(draws, course)}, PLATEAUS, level)
