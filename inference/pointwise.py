"""Each cell given all the others, which is what leaving one out needs where noise is correlated."""

from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from .posterior import Draws
from .selection.laplace import DEGREES_OF_FREEDOM

_NU = DEGREES_OF_FREEDOM
# In conditional standard deviations. At this spacing the trapezoid rule is exact to 10⁻⁴.
_NODES = np.arange(-6.0, 7.0)
_NEAREST = 6  # the errors that a cell moves most are taken exactly, and the rest to second order


class HeldOut(NamedTuple):
    """Of shape (draws, cells), on the cells' scale.

    Attributes:
        log_density: Of the cell's value, given the others.
        change: From that value to another draw of it, given the others.
    """

    log_density: np.ndarray
    change: np.ndarray


def one_step_errors(drawn: Draws) -> np.ndarray:
    """Of shape (draws, cells), in standard deviations. Under the model they are independent."""
    data, posterior, whitening = drawn.data, drawn.chains.derived, drawn.data.whitening
    residuals = data.cells.scale(data.table) + whitening.lift - np.hstack(posterior.expected)
    return whitening.times(whitening.matrices, residuals) / whitening.scales(posterior.errors)


def each_held_out(drawn: Draws, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's log density in its own units, and a draw of it, both given the others."""
    data, posterior, parts = drawn.data, drawn.chains.derived, []
    errors, scales = one_step_errors(drawn), data.whitening.scales(posterior.errors)
    for index, whitener in enumerate(posterior.point.noise.whiteners):
        own = data.condition == index
        parts.append(held_out(whitener, errors[:, own], scales[:, own], rng))
    log_density, change = map(np.hstack, zip(*parts, strict=True))
    redrawn = data.cells.unscale(data.cells.scale(data.table) + change)
    # ArviZ refuses a cell whose density is the same in every draw, as one that is declared has.
    log_density += rng.normal(0, 1e-9, log_density.shape)
    return log_density + np.log(data.cells.slope(data.table)), redrawn


def held_out(
    whitener: np.ndarray, errors: np.ndarray, scales: np.ndarray, rng: np.random.Generator
) -> HeldOut:
    """`errors` are one condition's one-step-ahead errors, in units of their `scales`.

    Moving cell i by δ moves error j by δ·whitener[j, i]/scales[j]. The joint density at δ = 0,
    over its integral along δ, is the cell's density given the others.
    """
    precision = scales**-2 @ whitener**2
    centre = -(errors / scales) @ whitener / precision
    fresh = (rng.standard_t(_NU, errors.shape) / scales) @ whitener / precision
    nearest = np.argsort(-np.abs(whitener), axis=0)[:_NEAREST]
    near, far = np.take_along_axis(whitener, nearest, axis=0), whitener.copy()
    np.put_along_axis(far, nearest, 0, axis=0)
    weights = (_NU + 1) / (_NU + errors**2)
    slope = (weights * errors / scales) @ far
    curvature = (weights * (_NU - errors**2) / (_NU + errors**2) / scales**2) @ far**2
    now, rates = errors[:, nearest], near / scales[:, nearest]
    before, step, heights = (_NU + now**2).prod(axis=1), precision**-0.5, []
    for node in _NODES:
        move = centre + node * step
        after = (_NU + (now + move[:, None] * rates) ** 2).prod(axis=1)
        heights.append(
            -(_NU + 1) / 2 * np.log(after / before) - move * (slope + curvature * move / 2)
        )
    return HeldOut(-np.log(step) - logsumexp(heights, axis=0), centre + fresh)
