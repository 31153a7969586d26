"""The change of variables from the sampler's u to the model's z.

Three maps, each read off the model near its mode, make the posterior nearly a standard normal
in u. A flow straightens curved ridges. A linear map undoes correlations. A bend softens cliffs:
a bound of the ratchet that the data never reach is free on one side and refused on the other,
which would force tiny steps everywhere. They change the sampler's speed, never its target.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from ...model.rules import Array, namespace
from ..likelihood import Data, pad
from ..parameters import INDEX
from ..selection.laplace import Mode, errors_at
from .flow import LOOSE, TERMS, Flow

_ONE_SIDED = ("mediation_min", "mediation_max", "alpha", "alpha_spread")
_GRID = np.linspace(-4, 4, 96)


class Transport(NamedTuple):
    """w = flow(u);  y = centre + root·w;  z = edge + narrow·y + wide·side·softplus(side·y)."""

    flow: Flow
    centre: Array
    root: Array
    edge: Array
    narrow: Array
    wide: Array
    side: Array

    def __call__(self, u: Array) -> tuple[Array, Array]:
        """z, and the log of the volume change up to a constant."""
        xp = namespace(u)
        w, log_volume = self.flow(u)
        y = self.centre + w @ self.root.T
        bend = xp.logaddexp(0.0, self.side * y)
        z = self.edge + self.narrow * y + self.wide * self.side * bend
        return z, log_volume + xp.log(self.narrow - self.wide * xp.expm1(-bend)).sum(axis=-1)


def first_transport(point: Mode, data: Data) -> Transport:
    size, padded = len(point.z), data.prior.loading.shape[-1]
    total = padded + len(data.error_sizes)
    edge, narrow, wide, side = np.zeros(total), np.ones(total), np.zeros(total), np.ones(total)
    centre, hessian = np.r_[pad(point.z, (padded,)), data.error_sizes], smoothed_hessian(point)
    hessian[point.inert] = hessian[:, point.inert] = centre[:size][point.inert] = 0
    hessian[point.inert, point.inert] = 1
    for axis, cliff in _cliffs(point).items() if point.structure.loop else ():
        edge[axis], narrow[axis], wide[axis], side[axis] = cliff
        hessian[axis] = hessian[:, axis] = 0
        centre[axis], hessian[axis, axis] = 0.3 * side[axis], 0.5 + axis / 1e6
    stiffness, directions = np.linalg.eigh(hessian)
    root = directions / np.sqrt(stiffness)
    order = _loose_first(point, root)
    mean = _shear(point, (root * (wide[:size] == 0)[:, None])[:, order])
    mean *= point.structure.loop  # without one, the model is linear
    error_sd = 1 / np.sqrt(1 + 2 * (data.error_shares**2).sum(axis=(0, 1)))
    root = block_diag(root[:, order], np.eye(padded - size), np.diag(error_sd))
    flow = Flow(np.eye(total), np.zeros((total, LOOSE)), pad(mean, (total, len(TERMS))))
    return Transport(flow, centre, root, edge, narrow, wide, side)


def smoothed_hessian(point: Mode) -> np.ndarray:
    """The Hessian with each wall's curvature averaged over the posterior, not taken at the mode."""
    slope = point.prior.wall_slope
    unwalled = np.eye(len(point.z)) + point.sensitivities.T @ point.sensitivities
    stiffness = np.zeros(len(slope))
    for _ in range(20):
        hessian = unwalled + slope.T * stiffness @ slope
        spread = np.sqrt(np.einsum("wi,iw->w", slope, np.linalg.solve(hessian, slope.T)) + 3)
        density = np.exp(-((point.prior.walls(point.z) / spread) ** 2) / 2) / (2.5 * spread)
        stiffness = (stiffness + np.minimum(density, 1.5 / spread**2)) / 2
    return unwalled + slope.T * stiffness @ slope


def _curvature(point: Mode, root: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """For each step along `root`'s columns, the move that would cancel the errors' second order."""
    both = errors_at(point, point.z + np.vstack([steps, -steps]) @ root.T)
    second = both[: len(steps)] + both[len(steps) :] - 2 * point.errors
    return second @ point.sensitivities @ root / 2


def _loose_first(point: Mode, root: np.ndarray) -> np.ndarray:
    """`root`'s columns, loosest first, with those that most curve stiffer ones moved ahead."""
    curving = np.triu(_curvature(point, root, np.eye(len(root))), 1)
    ranked = np.argsort(-(curving**2).sum(axis=1))
    return np.r_[np.sort(ranked[:LOOSE]), np.sort(ranked[LOOSE:])]


def _shear(point: Mode, root: np.ndarray) -> np.ndarray:
    """The flow's quadratic terms, from second differences at the mode."""
    size = len(root)
    quadratic = np.flatnonzero((TERMS[:, 0] == 0) & (TERMS[:, 1] > 0) & (TERMS[:, 2] <= size))
    one, other = (np.eye(size)[TERMS[quadratic, place] - 1] for place in (1, 2))
    mixed = _curvature(point, root, (one + other) / 2) - _curvature(point, root, (one - other) / 2)
    mixed *= 2 - (one * other).sum(axis=1, keepdims=True)
    mean = np.zeros((size, len(TERMS)))
    mean[:, quadratic] = mixed.T * (np.arange(size)[:, None] >= TERMS[quadratic, 2])
    return mean


def _cliffs(point: Mode) -> dict[int, tuple[float, float, float, float]]:
    """For each axis that is open on one side and steep on the other: edge, narrow, wide, side."""
    loading = point.prior.loading[:, [INDEX[name] for name in _ONE_SIDED]]
    unseen = (point.sensitivities**2).sum(axis=0) < 1  # only its wall shapes such an axis
    spread = point.prior.loading[:, INDEX["alpha_spread"]].any(axis=0)
    found = {}
    for axis in np.flatnonzero(
        loading.any(axis=(0, 1)) | unseen & point.prior.wall_slope.any(axis=0)
    ):
        z = np.where(np.arange(len(point.z)) == axis, _GRID[:, None], point.z)
        misfit = (errors_at(point, z) ** 2).sum(axis=1) / 2
        if not spread[axis]:  # its own wall closes the open side
            misfit += point.prior.penalty(z)
        side = 1 if misfit[-1] < misfit[0] else -1
        inward = misfit[::-side]
        rising = np.maximum.accumulate(inward - inward[0]) + 1e-9 * np.arange(len(inward))
        if inward[0] > misfit.min() + 6 or rising[-1] < 8:
            continue
        edge, steep = np.interp([1.0, 6.0], rising, _GRID[::-side])
        room = np.clip(1 - side * edge / 2, 0.3, 2.0)  # how much of the prior lies open
        room *= 0.3 if spread[axis] else 1
        if abs(steep - edge) < (0.4 * room if spread[axis] else room):
            found[axis] = (edge, abs(steep - edge) / 4, 0.8 * room, side)
    return found
