"""A mixture of Student's t distributions, fitted to draws so that it can propose more like them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import logsumexp, softmax

_FREEDOM = 7.0  # tails heavier than the target's, or a chain would stick there
_ITERATIONS = 10


@dataclass(frozen=True)
class Mixture:
    """Each component's share, its centre and the Cholesky root of its scale."""

    shares: np.ndarray
    centres: np.ndarray
    roots: np.ndarray

    def draw(self, rng: np.random.Generator, count: int) -> np.ndarray:
        steps = rng.standard_normal((count, self.centres.shape[1]))
        steps *= np.sqrt(_FREEDOM / rng.chisquare(_FREEDOM, (count, 1)))
        parts = np.split(steps, rng.multinomial(count, self.shares).cumsum()[:-1])
        placed = zip(self.centres, self.roots, parts, strict=True)
        return rng.permutation(np.vstack([centre + part @ root.T for centre, root, part in placed]))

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
        seen = (_FREEDOM + (white**2).sum(axis=1)) / rng.chisquare(_FREEDOM + size, count)
        variance = np.where(lengths < 1, seen, _FREEDOM / rng.chisquare(_FREEDOM, count))
        noise = (lengths * np.sqrt(variance))[:, None] * rng.standard_normal(points.shape)
        white = np.sqrt(1 - lengths**2)[:, None] * white + noise
        return centres + np.einsum("nij,nj->ni", self.roots[component], white)

    def log_density(self, points: np.ndarray) -> np.ndarray:
        """Up to a constant."""
        return np.asarray(logsumexp(self.by_component(points), axis=0))

    def by_component(self, points: np.ndarray) -> np.ndarray:
        """Shape (components, points)."""
        whiteners, size = self._whiteners, points.shape[1]
        steps = ((points - centre) @ w.T for centre, w in zip(self.centres, whiteners, strict=True))
        distances = np.array([np.einsum("ni,ni->n", step, step) for step in steps])
        heights = np.log(self.shares) + np.log(whiteners.diagonal(0, 1, 2)).sum(axis=1)
        return heights[:, None] - (_FREEDOM + size) / 2 * np.log1p(distances / _FREEDOM)

    @cached_property
    def _whiteners(self) -> np.ndarray:
        return np.linalg.inv(self.roots)


def fit_mixture(points: np.ndarray, components: int, rng: np.random.Generator) -> Mixture:
    """Expectation–maximization, with each covariance shrunk toward their average."""
    size = points.shape[1]
    overall = np.cov(points.T).reshape(size, size) + 1e-6 * np.eye(size)
    mixture = Mixture(
        np.full(components, 1 / components),
        rng.choice(points, components, replace=False),
        np.tile(np.linalg.cholesky(overall) / 3, (components, 1, 1)),
    )
    for _ in range(_ITERATIONS):
        belonging = softmax(mixture.by_component(points), axis=0)
        members = belonging.sum(axis=1)
        centres = belonging @ points / members[:, None]
        scatters = np.array([(points.T * weights) @ points for weights in belonging])
        scatters -= members[:, None, None] * centres[:, :, None] * centres[:, None]
        average = scatters.sum(axis=0) / len(points) + 1e-3 * overall
        scales = (scatters + size * average) / (members + size)[:, None, None]
        mixture = Mixture((members + 1) / (members + 1).sum(), centres, np.linalg.cholesky(scales))
    return mixture
