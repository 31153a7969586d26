"""Our one sampler: a crowd of Metropolis walkers, cooled from the prior to the posterior.

The likelihood's power rises in stages, as in waste-free sequential Monte Carlo (Dau and Chopin,
2022), so the crowd meets every mode while all are still joined. Steps are proposed from a mixture
fitted to the last stage. They need no gradient, so kinks and cliffs do not slow them.
"""

from collections.abc import Callable, Iterator, Sequence
from math import ceil
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from .mixture import Mixture, fit_mixture

WALKERS = 128
FAILED = -1e30  # the log density where there is none
_STAGE_STEPS = 16
_KEPT = 0.3  # the share of a stage's draws that stay effective under the next one's weights
_WARM_UP = (24, 32)  # steps at full power, each under a mixture learned from the last
_LESSON = 4096  # the most draws of a walk that a mixture learns from

type Density = Callable[[np.ndarray], Sequence[np.ndarray]]  # log prior, then log likelihood


class Path(NamedTuple):
    """The walkers' states. Arrays have (walkers, steps) first, or only walkers for one step."""

    points: np.ndarray
    log_prior: np.ndarray
    log_likelihood: np.ndarray
    accepted: np.ndarray

    def last(self, steps: int) -> Path:
        return Path(*(part[:, -steps:] for part in self))

    def then(self, later: Path) -> Path:
        return Path(*(np.concatenate(parts, axis=1) for parts in zip(self, later, strict=True)))


class Crowd:
    """Walkers under the prior times the likelihood to some `power`. They start among `draws`.

    Attributes:
        jumping: The share of steps that are jumps. The rest are strides of up to `reach`.
    """

    def __init__(
        self, density: Density, draws: np.ndarray, rng: np.random.Generator, power: float = 0.0
    ) -> None:
        self.density, self.rng, self.power = density, rng, power
        self.jumping, self.reach, self.lesson = 0.5, 1.0, draws[:0]
        parts = draws, *density(draws), np.ones(len(draws))
        self.path = Path(*(part.reshape(WALKERS, -1, *part.shape[1:]) for part in parts))

    def cool(self, guesses: np.ndarray) -> Iterator[float]:
        """Raise the power to 1, and give each stage's. Every stage also proposes near `guesses`."""
        while self.power < 1:
            flat = Path(*(part.reshape(-1, *part.shape[2:]) for part in self.path))
            rise = _next_rise(flat.log_likelihood, 1 - self.power)
            weights, self.power = softmax(rise * flat.log_likelihood), self.power + rise
            yield self.power
            lesson = flat.points[_resampled(weights, len(weights), self.rng)]
            mixture = fit_mixture(np.vstack([lesson, guesses]), len(lesson), self.rng)
            chosen = self.rng.permutation(_resampled(weights, WALKERS, self.rng))
            self.path = self._walk(Path(*(part[chosen] for part in flat)), mixture, _STAGE_STEPS)
        for steps in _WARM_UP:
            self.walk(steps)

    def walk(self, steps: int) -> Path:
        """Go on at this power. The mixture is fixed meanwhile, so each walker is an exact chain."""
        _, before, size = self.path.points.shape
        lesson = self.path.points[:, :: ceil(WALKERS * before / _LESSON)].reshape(-1, size)
        mixture = fit_mixture(np.vstack([self.lesson, lesson]), WALKERS * before, self.rng)
        self.lesson = lesson
        self.path = self._walk(Path(*(part[:, -1] for part in self.path)), mixture, steps)
        return self.path

    def _walk(self, now: Path, mixture: Mixture, steps: int) -> Path:
        rng, states, tally = self.rng, [], np.zeros((2, 2))
        heights = mixture.by_component(now.points)
        for _ in range(steps):
            jumping = rng.random(WALKERS) < self.jumping
            # A jump is a whole stride within a component chosen without regard to the point.
            odds = np.where(jumping, np.log(mixture.shares)[:, None], heights)
            component = np.argmax(odds + rng.gumbel(size=odds.shape), axis=0)
            strides = np.where(jumping, 1.0, self.reach * rng.uniform(0.2, 1, WALKERS))
            points = mixture.stride(now.points, component, strides, rng)
            log_prior, log_likelihood = self.density(points)
            new_heights = mixture.by_component(points)
            # Both moves leave the mixture itself unchanged, so only the weights' ratio is left.
            gain = log_prior - now.log_prior + self.power * (log_likelihood - now.log_likelihood)
            gain += np.logaddexp.reduce(heights) - np.logaddexp.reduce(new_heights)
            moved = gain > -rng.exponential(size=WALKERS)
            now = Path(
                np.where(moved[:, None], points, now.points),
                np.where(moved, log_prior, now.log_prior),
                np.where(moved, log_likelihood, now.log_likelihood),
                moved,
            )
            heights = np.where(moved, new_heights, heights)
            np.add.at(tally, (jumping * 1, moved * 1), 1)
            states.append(now)
        of_strides, of_jumps = tally[:, 1] / tally.sum(axis=1)
        # Both adapt between walks: jumps as they succeed, strides toward the usual acceptance.
        self.jumping = float(np.clip(3 * of_jumps, 0.1, 0.7))
        self.reach = min(self.reach * np.exp(2 * (of_strides - 0.3)), 1.0)
        return Path(*(np.stack(part, axis=1) for part in zip(*states, strict=True)))


def _next_rise(log_likelihood: np.ndarray, most: float) -> float:
    """The largest rise in power that keeps enough draws effective."""
    for rise in most * 0.8 ** np.arange(200):
        weights = softmax(rise * log_likelihood)
        if 1 / (weights @ weights) >= _KEPT * (log_likelihood > FAILED).sum():
            break
    return float(rise)


def _resampled(weights: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    return weights.cumsum()[:-1].searchsorted((np.arange(count) + rng.random()) / count)
