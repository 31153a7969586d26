"""The likelihood that runs of the agents teach, and the NumPyro model that holds it.

The table is reduced to the few weighted sums of its cells that the free settings move most. Their
mean is emulated. Their covariance is the measurement error plus the emulator's errors on runs that
it had not seen, which hold both the agents' chance and the emulator's own failings.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import numpyro
from numpyro import distributions
from scipy.linalg import solve_triangular

from ...model.rules import Array, namespace
from .free import Priors
from .regression import Emulator, Regression, tuned

SUMMARIES = 24  # half as many again as there can be free settings, for curved trajectories
_FREEDOM = 12.0  # runs stray with heavier tails than a normal's, as when a tail dies out early
_SHRINKAGE = 0.05  # toward the diagonal, for each cell per run that the covariance is taken from


class Likelihood(NamedTuple):
    """The emulator gives each summary less the table's, in units of its error.

    Attributes:
        projection: From cells, less the table's and in units of their errors, to summaries.
        learned: The share of each summary's variance that is not measurement error.
        leverage: The usual leverage of the runs by which that was measured.
    """

    emulator: Emulator
    projection: Array
    whitener: Array
    learned: Array
    leverage: Array

    def expected(self, points: Array) -> tuple[Array, Array]:
        """Each summary's gap to the table's, and the scale of its error."""
        xp, (gaps, leverage) = namespace(points), self.emulator.with_leverage(points)
        unexplored = xp.maximum((1 + leverage) / (1 + self.leverage) - 1, 0)
        return gaps @ self.whitener, xp.sqrt(1 + self.learned * unexplored)

    def __call__(self, points: np.ndarray) -> np.ndarray:
        """The log likelihood, up to a constant, with nothing to compile."""
        gaps, scales = self.expected(points)
        terms = np.log(scales) + (_FREEDOM + 1) / 2 * np.log1p((gaps / scales) ** 2 / _FREEDOM)
        return -terms.sum(axis=-1)

    def misfit(self, points: np.ndarray) -> np.ndarray:
        return (self.expected(points)[0] ** 2).sum(axis=-1)

    def summarize(self, cells: np.ndarray) -> np.ndarray:
        return cells @ self.projection @ self.whitener


@dataclass(frozen=True)
class EmulatedModel:
    """Its data are the priors and the likelihood."""

    keys: tuple[str, ...]

    def __call__(self, data: tuple[Priors, Likelihood]) -> None:
        priors, likelihood = data
        scores = [numpyro.sample(f"{key}_score", distributions.Normal()) for key in self.keys]
        values = priors.values(namespace(*scores).stack(scores))
        for key, value in zip(self.keys, values, strict=True):
            numpyro.deterministic(key, value)
        gaps, scales = likelihood.expected(priors.coordinates(values))
        numpyro.sample("table", distributions.StudentT(_FREEDOM, gaps, scales), obs=0.0)


def learn(
    points: np.ndarray,
    cells: np.ndarray,
    weights: np.ndarray,
    last: Likelihood | None,
    rng: np.random.Generator,
) -> tuple[Likelihood, Regression]:
    """From runs at `points`, whose `cells` are less the table's and in units of their errors."""
    guide = last.projection if last else _leading(cells, weights)
    regression = tuned(points, weights, cells @ np.linalg.qr(guide)[0], rng)
    # Half of the runs choose the summaries, and the rest show their errors without that bias.
    near, choosing = weights**2, np.arange(len(points)) % 2 == 0
    errors = regression.fit(cells)[1]
    root = np.linalg.cholesky(covariance(errors, near * choosing))
    signal = solve_triangular(root, (cells - errors).T, lower=True).T
    projection = solve_triangular(root.T, _leading(signal, weights))
    emulator, errors = regression.fit(cells @ projection)
    near = near * ~choosing / (near * ~choosing).sum()
    # An inverse of a sample's covariance is too large by this much.
    learned = (errors.T * near) @ errors / max(1 - (SUMMARIES + 1) * (near**2).sum(), 0.3)
    total = learned + projection.T @ projection + np.diag(~projection.any(axis=0))
    whitener = np.linalg.inv(np.linalg.cholesky(total)).T
    leverage = near @ emulator.with_leverage(points)[1]
    shares = np.diag(learned) / np.diag(total)
    return Likelihood(emulator, projection, whitener, shares, leverage), regression


def covariance(errors: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Of cells in units of their measurement errors, whose runs stray by these `errors` too."""
    weights = weights / weights.sum()
    sample = (errors.T * weights) @ errors
    shrinkage = _SHRINKAGE * len(sample) * (weights**2).sum()
    return sample + np.diag(1 + shrinkage * np.diag(sample))


def _leading(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The directions in which they vary most, made up with zeros if there are too few."""
    scatter = np.atleast_2d(np.cov(values.T, aweights=weights))
    vectors = np.linalg.eigh(scatter)[1][:, : -SUMMARIES - 1 : -1]
    return np.pad(vectors, [(0, 0), (0, SUMMARIES - vectors.shape[1])])
