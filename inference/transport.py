"""The change of variables from the sampler's u to the model's z.

Three maps, each read off the model near its mode, make the posterior nearly a standard normal
in u. A shear straightens curved ridges. A linear map undoes correlations. A bend softens cliffs:
a bound of the ratchet that the data never reach is free on one side and refused on the other,
which would force tiny steps everywhere. They change the sampler's speed, never its target.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from ..model.rules import Array, namespace
from .laplace import Point, errors_at
from .likelihood import Data, pad
from .parameters import INDEX

_ONE_SIDED = ("mediation_min", "mediation_max", "alpha")
_GRID = np.linspace(-4, 4, 96)
_SHEARED = 6  # how many loose directions may curve the others


class Transport(NamedTuple):
    """v = shift + mix·u;  y = centre + root·(v + shear·v_loose²);  z = bend(y).

    `loose` picks the entries of v that curve later ones only, so the shear keeps volume.
    """

    shift: Array
    mix: Array
    loose: Array
    shear: Array
    centre: Array
    root: Array
    edge: Array
    narrow: Array
    wide: Array
    side: Array

    def __call__(self, u: Array) -> tuple[Array, Array]:
        """z, and the log of the volume change up to a constant."""
        xp = namespace(u)
        v = self.shift + u @ self.mix.T
        loose = v @ self.loose.T
        pairs = (loose[..., None] * loose[..., None, :]).reshape(*u.shape[:-1], -1)
        y = self.centre + (v + pairs @ self.shear.T) @ self.root.T
        bend = xp.logaddexp(0.0, self.side * y)
        z = self.edge + self.narrow * y + self.wide * self.side * bend
        return z, xp.log(self.narrow - self.wide * xp.expm1(-bend)).sum(axis=-1)

    def refitted(self, u: np.ndarray) -> tuple["Transport", np.ndarray]:
        """The map that whitens these draws, and each chain's last draw under it."""
        pooled = u.reshape(-1, u.shape[-1])
        trust = len(pooled) / (len(pooled) + 8 * u.shape[-1])
        apart = np.diag(np.minimum(pooled.var(axis=0) + 0.01, 1))
        root = np.linalg.cholesky(trust * np.cov(pooled.T) + (1 - trust) * apart)
        mean = pooled.mean(axis=0)
        moved = self._replace(shift=self.shift + self.mix @ mean, mix=self.mix @ root)
        return moved, np.linalg.solve(root, (u[:, -1] - mean).T).T


def first_transport(point: Point, data: Data) -> Transport:
    size, padded = len(point.z), data.prior.loading.shape[-1]
    total = padded + len(data.error_sizes)
    edge, narrow, wide, side = np.zeros(total), np.ones(total), np.zeros(total), np.ones(total)
    centre, hessian = np.r_[pad(point.z, (padded,)), data.error_sizes], smoothed_hessian(point)
    for axis, cliff in _cliffs(point).items():
        edge[axis], narrow[axis], wide[axis], side[axis] = cliff
        hessian[axis] = hessian[:, axis] = 0
        centre[axis], hessian[axis, axis] = 0.3 * side[axis], 0.5
    stiffness, directions = np.linalg.eigh(hessian)
    root = directions / np.sqrt(stiffness)
    loose, shear = _shear(point, root * (wide[:size] == 0)[:, None])
    error_sd = 1 / np.sqrt(1 + 2 * (data.error_shares**2).sum(axis=(0, 1)))
    root = block_diag(root, np.eye(padded - size), np.diag(error_sd))
    loose, shear = pad(loose, (_SHEARED, total)), pad(shear, (total, _SHEARED**2))
    return Transport(
        np.zeros(total), np.eye(total), loose, shear, centre, root, edge, narrow, wide, side
    )


def smoothed_hessian(point: Point) -> np.ndarray:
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


def _shear(point: Point, root: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Move stiff directions so as to cancel the errors' second derivatives along looser ones."""
    size, pull = len(root), (point.sensitivities @ root).T

    def curvature(steps: np.ndarray) -> np.ndarray:
        both = errors_at(point, point.z + np.vstack([steps, -steps]) @ root.T)
        return (both[: len(steps)] + both[len(steps) :] - 2 * point.errors) @ pull.T / 2

    along = np.triu(curvature(np.eye(size)), 1)
    chosen = np.sort(np.argsort(-(along**2).sum(axis=1))[:_SHEARED])
    loose = pad(np.eye(size)[chosen], (_SHEARED, size))
    plus, minus = ((loose[:, None] + sign * loose).reshape(-1, size) / 2 for sign in (1, -1))
    latest = pad(np.maximum.outer(chosen, chosen), (_SHEARED, _SHEARED)).ravel()
    return loose, (curvature(plus) - curvature(minus)).T * (np.arange(size)[:, None] > latest)


def _cliffs(point: Point) -> dict[int, tuple[float, float, float, float]]:
    """For each axis that is open on one side and steep on the other: edge, narrow, wide, side."""
    found = {}
    for name in _ONE_SIDED:
        for axis in np.flatnonzero(point.prior.loading[:, INDEX[name]].any(axis=0)):
            z = np.where(np.arange(len(point.z)) == axis, _GRID[:, None], point.z)
            misfit = (errors_at(point, z) ** 2).sum(axis=1) / 2
            side = 1 if misfit[-1] < misfit[0] else -1
            inward = misfit[::-side]
            rising = np.maximum.accumulate(inward - inward[0]) + 1e-9 * np.arange(len(inward))
            if inward[0] > misfit.min() + 6 or rising[-1] < 8:
                continue
            edge, steep = np.interp([1.0, 6.0], rising, _GRID[::-side])
            room = np.clip(1 - side * edge / 2, 0.3, 2.0)  # how much of the prior lies open
            if abs(steep - edge) < room:
                found[axis] = (edge, abs(steep - edge) / 4, 0.8 * room, side)
    return found
