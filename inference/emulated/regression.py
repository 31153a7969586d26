"""The emulator: a sparse Gaussian process for many outputs at once.

It is a linear trend plus a Matérn 5/2 kernel, in the finite basis of a few hundred of the runs
(Nyström's). Each output has its own noise, chosen by its leave-one-out error. The kernel's metric
follows the outputs' mean squared slopes, so a setting with no effect drops out of it.
"""

from itertools import product
from typing import NamedTuple

import numpy as np

from ...model.rules import Array, namespace

CENTRES = 192  # more follow the outputs no better, and slow every evaluation
_PENALTIES = np.geomspace(1e-8, 1e2, 11)  # from all but exact to all but constant
_STEP = 0.05  # of a slope, in the runs' standard deviations
_LENGTHS = (1.5, 4.0, 10.0)  # of the kernel, in typical distances between runs
_POWERS = (0.25, 0.5)  # of the slopes' matrix: at 1/2, the outputs change alike in all directions


class Basis(NamedTuple):
    """Features of a point, which are uncorrelated over the runs."""

    metric: Array
    centres: Array
    mean: Array
    rotation: Array

    def __call__(self, points: Array) -> Array:
        xp = namespace(points, self.metric)
        raw = xp.concatenate([points, _kernel(points @ self.metric, self.centres)], axis=-1)
        return (raw - self.mean) @ self.rotation

    def slopes(self, points: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """Shape (points, inputs, features), by central differences over each row of `steps`."""
        ahead, behind = (self(points[:, None] + sign * steps) for sign in (1, -1))
        return np.linalg.solve(steps, ahead - behind) / 2


class Emulator(NamedTuple):
    """`doubt` is each coefficient's variance, as a share of its output's noise."""

    basis: Basis
    level: Array
    coefficients: Array
    doubt: Array

    def __call__(self, points: Array) -> Array:
        return self.level + self.basis(points) @ self.coefficients

    def with_leverage(self, points: Array) -> tuple[Array, Array]:
        """The outputs, and the variance of each against its noise. Far from the runs it grows."""
        features = self.basis(points)
        return self.level + features @ self.coefficients, features**2 @ self.doubt


class Regression:
    """Runs at `points`, each of which counts by its weight: 1 ÷ the variance that it is allowed."""

    def __init__(
        self, points: np.ndarray, weights: np.ndarray, chosen: np.ndarray, metric: np.ndarray
    ) -> None:
        self.points, self.weights, self.chosen = points, weights / weights.sum(), chosen
        centres = np.resize(points[chosen], (CENTRES, points.shape[1])) @ metric
        values, vectors = np.linalg.eigh(_kernel(centres, centres))
        size = points.shape[1]
        root = np.zeros((size + CENTRES,) * 2)
        root[:size, :size], root[size:, size:] = metric, vectors / np.sqrt(values.clip(0) + 1e-10)
        raw = Basis(metric, centres, 0.0, np.eye(len(root)))(points)
        mean = self.weights @ raw
        features = (raw - mean) @ root
        spectrum, turn = np.linalg.eigh((features.T * self.weights) @ features)
        self.spectrum, self.features = spectrum.clip(0), features @ turn
        self.basis = Basis(metric, centres, mean, root @ turn)

    def fit(self, outputs: np.ndarray) -> tuple[Emulator, np.ndarray]:
        """The emulator, and its error on each run had that run been left out."""
        weights, features, level = self.weights, self.features, self.weights @ outputs
        shrunk = 1 / (self.spectrum[:, None] + _PENALTIES)
        leverages = weights[:, None] * (1 + features**2 @ shrunk)
        moments = (features.T * weights) @ (outputs - level)
        least, best = np.full(len(level), np.inf), np.zeros(len(level), int)
        errors = np.zeros_like(outputs)
        for at in range(len(_PENALTIES)):
            own = outputs - level - features @ (shrunk[:, at, None] * moments)
            own /= np.maximum(1 - leverages[:, at, None], 1e-6)
            better = (score := weights @ own**2) <= least
            least[better], best[better], errors[:, better] = score[better], at, own[:, better]
        doubt = shrunk[:, best] * weights.max()
        return Emulator(self.basis, level, shrunk[:, best] * moments, doubt), errors


def tuned(
    points: np.ndarray, weights: np.ndarray, outputs: np.ndarray, rng: np.random.Generator
) -> Regression:
    """The regression whose kernel suits these outputs, each in units of its measurement error."""
    order = np.argsort(rng.exponential(size=len(points)) / weights)  # drawn by weight
    chosen, scatter = order[:CENTRES], np.atleast_2d(np.cov(points.T, aweights=weights))
    scatter += 1e-6 * np.eye(len(scatter))

    def attempt(shape: np.ndarray, length: float) -> tuple[float, Regression]:
        metric = shape / (length * np.sqrt(np.trace(shape.T @ scatter @ shape)))
        regression = Regression(points, weights, chosen, metric)
        errors = regression.fit(outputs)[1]
        return float(np.log1p(regression.weights @ errors**2).sum()), regression

    values, vectors = np.linalg.eigh(scatter)
    white = vectors / np.sqrt(values)
    best = attempt(white, _LENGTHS[1])
    for tried in (product(_POWERS, _LENGTHS[1:2]), product(_POWERS, _LENGTHS)):
        emulator, errors = best[1].fit(outputs)
        slopes = emulator.basis.slopes(
            points[chosen[:64]], _STEP * np.diag(np.diag(scatter) ** 0.5)
        )
        slopes = slopes @ emulator.coefficients
        slopes = np.linalg.inv(white) @ slopes / np.sqrt(1 + best[1].weights @ errors**2)
        values, vectors = np.linalg.eigh(np.einsum("nik,njk->ij", slopes, slopes))
        values = values.clip(0) + 1e-9 * values.max() + 1e-300
        attempts = (attempt(white @ vectors * values**power, x) for power, x in tried)
        best = min(best, *attempts, key=lambda found: found[0])
    return best[1]


def _kernel(points: Array, centres: Array) -> Array:
    xp = namespace(points, centres)
    squares = (points**2).sum(axis=-1)[..., None] + (centres**2).sum(axis=-1)
    distance = xp.sqrt(5 * xp.maximum(squares - 2 * points @ centres.T, 0))
    return (1 + distance + distance**2 / 3) * xp.exp(-distance)
