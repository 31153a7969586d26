"""A mixture of Student's t distributions, fitted to draws so that it can propose more like them."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from functools import cached_property
from math import ceil

import numpy as np
from scipy.special import softmax

_ITERATIONS, _MOST_COMPONENTS = 4, 24  # more of either cost more time than they save
_DRAWS_AN_ENTRY = 5  # of a component's covariance: with fewer, it learns only where chains were


@dataclass(frozen=True)
class Mixture:
    """Each component's share, its centre and the Cholesky root of its scale."""

    shares: np.ndarray
    centres: np.ndarray
    roots: np.ndarray

    @property
    def freedom(self) -> int:
        """Tails heavier than the target's, or a chain would stick there, but not so heavy that in
        many dimensions most draws fall at the wrong radius."""
        return max(7, self.centres.shape[1] // 2)

    def stride(
        self,
        points: np.ndarray,
        component: np.ndarray,
        lengths: np.ndarray,
        rng: np.random.Generator,
    ) -> np.ndarray:
        """A reversible step within each point's component. At length 1 it forgets the point.

        This is a Crank–Nicolson step, under a scale drawn given the point.
        """
        (count, size), centres = points.shape, self.centres[component]
        white = np.einsum("nij,nj->ni", self._whiteners[component], points - centres)
        seen = (self.freedom + (white**2).sum(axis=1)) / rng.chisquare(self.freedom + size, count)
        variance = np.where(lengths < 1, seen, self.freedom / rng.chisquare(self.freedom, count))
        noise = (lengths * np.sqrt(variance))[:, None] * rng.standard_normal(points.shape)
        white = np.sqrt(1 - lengths**2)[:, None] * white + noise
        return centres + np.einsum("nij,nj->ni", self.roots[component], white)

    def by_component(self, points: np.ndarray) -> np.ndarray:
        """Log densities up to one constant, of shape (components, points)."""
        whiteners, size = self._whiteners, points.shape[1]
        steps = (whiteners.reshape(-1, size) @ points.T).reshape(len(whiteners), size, -1)
        steps -= np.matvec(whiteners, self.centres)[..., None]
        distances = np.einsum("kin,kin->kn", steps, steps)
        heights = np.log(self.shares) + np.log(whiteners.diagonal(0, 1, 2)).sum(axis=1)
        return heights[:, None] - (self.freedom + size) / 2 * np.log1p(distances / self.freedom)

    @cached_property
    def _whiteners(self) -> np.ndarray:
        return np.linalg.inv(self.roots)


def joined(mixtures: Sequence[Mixture]) -> Mixture:
    return Mixture(*map(np.concatenate, zip(*map(astuple, mixtures), strict=True)))


def fit_mixture(points: np.ndarray, last: Mixture | None, rng: np.random.Generator) -> Mixture:
    """Expectation–maximization from the `last` mixture, whose smallest components start afresh.

    Each covariance is shrunk toward their average.
    """
    size = points.shape[1]
    count = int(np.clip(len(points) / (_DRAWS_AN_ENTRY * size**2), 1, _MOST_COMPONENTS))
    overall = np.cov(points.T).reshape(size, size) + 1e-6 * np.eye(size)
    last = last or Mixture(
        np.ones(1), points.mean(axis=0)[None], np.linalg.cholesky(overall)[None] / 3
    )
    heights = last.by_component(points)
    kept = np.argsort(-softmax(heights, axis=0).sum(axis=1))[: ceil(count * 3 / 4)]
    new = rng.choice(len(points), count - len(kept), replace=False)
    roots = last.roots[np.r_[kept, heights[:, new].argmax(axis=0)]]
    mixture = Mixture(
        np.full(count, 1 / count), np.vstack([last.centres[kept], points[new]]), roots
    )
    for _ in range(_ITERATIONS):
        belonging = softmax(mixture.by_component(points), axis=0)
        members = belonging.sum(axis=1) + 1e-9
        centres = belonging @ points / members[:, None]
        scatters = np.array([(points.T * weights) @ points for weights in belonging])
        scatters -= members[:, None, None] * centres[:, :, None] * centres[:, None]
        average = scatters.sum(axis=0) / len(points) + 1e-3 * overall
        scales = (scatters + size * average) / (members + size)[:, None, None]
        mixture = Mixture((members + 1) / (members + 1).sum(), centres, np.linalg.cholesky(scales))
    return mixture
