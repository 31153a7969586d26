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

from .mixture import Mixture, fit_mixture, joined

WALKERS = 128  # enough to fill each core's batch, and few enough for each to walk far
FAILED = -1e30  # the log density where there is none
_KEPT = 0.3  # the share of a stage's draws that stay effective under the next one's weights
# A stage is walks of this many steps, until the walkers have forgotten their starts or at most:
_STEPS, _MOST_WALKS = 12, 8
_FORGOTTEN = 0.4  # a correlation, among 128 walkers well above chance for any of fifty axes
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

    Each half steps by a mixture that was learned from the other. One learned from a walker's own
    path makes it easy to leave a rare place and hard to come back, which empties a ridge's arms.

    Attributes:
        jumping: The share of steps that are jumps. The rest are strides of up to `reach`.
        lessons: For each half, its latest draws.
    """

    def __init__(
        self, density: Density, draws: np.ndarray, rng: np.random.Generator, power: float = 0.0
    ) -> None:
        self.density, self.rng, self.power = density, rng, power
        self.jumping, self.reach, self.lessons = 0.5, 1.0, [draws[:0]] * 2
        self.mixtures: dict[int, Mixture] = {}
        parts = draws, *density(draws), np.ones(len(draws))
        self.path = Path(*(part.reshape(WALKERS, -1, *part.shape[1:]) for part in parts))

    def cool(self, guesses: np.ndarray) -> Iterator[float]:
        """Raise the power to 1, and give each stage's. Every stage also proposes near `guesses`."""
        while True:
            rise = _next_rise(self.path.log_likelihood.ravel(), 1 - self.power)
            self.power += rise
            yield self.power
            # Each half is resampled by itself, so that the two stay independent.
            weights = softmax(rise * self.path.log_likelihood.reshape(2, -1), axis=1)
            chosen = [_resampled(own, self.rng) + at * len(own) for at, own in enumerate(weights)]
            self.path = Path(
                *(x.reshape(-1, *x.shape[2:])[chosen].reshape(x.shape) for x in self.path)
            )
            start, self.lessons = self.path.points[:, -1], np.split(guesses, 2)
            for _ in range(_MOST_WALKS):
                if _correlation(start, self.walk(_STEPS).points[:, -1]) < _FORGOTTEN:
                    break
            if self.power == 1:
                return

    def walk(self, steps: int) -> Path:
        """Go on at this power, under fixed mixtures, so that each walker is an exact chain."""
        _, before, size = self.path.points.shape
        for at, half in enumerate(np.split(self.path.points, 2)):
            lesson = half[:, :: ceil(len(half) * before / _LESSON)].reshape(-1, size)
            both, self.lessons[at] = np.vstack([self.lessons[at], lesson]), lesson
            self.mixtures[at] = fit_mixture(both, self.mixtures.get(at), self.rng)
        others = self.mixtures[1], self.mixtures[0]
        mixture = joined(others)
        owner = np.repeat([0, 1], [len(each.shares) for each in others])
        allowed = np.where(owner[:, None] == np.arange(WALKERS) * 2 // WALKERS, 0, -np.inf)

        rng, states, tally = self.rng, [], np.zeros((2, 2))
        now = Path(*(part[:, -1] for part in self.path))
        heights = mixture.by_component(now.points) + allowed
        for _ in range(steps):
            jumping = rng.random(WALKERS) < self.jumping
            # A jump is a whole stride within a component chosen without regard to the point.
            odds = np.where(jumping, np.log(mixture.shares)[:, None] + allowed, heights)
            component = np.argmax(odds + rng.gumbel(size=odds.shape), axis=0)
            strides = np.where(jumping, 1.0, self.reach * rng.uniform(0.2, 1, WALKERS))
            points = mixture.stride(now.points, component, strides, rng)
            log_prior, log_likelihood = self.density(points)
            new_heights = mixture.by_component(points) + allowed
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
        self.path = Path(*(np.stack(part, axis=1) for part in zip(*states, strict=True)))
        return self.path


def _next_rise(log_likelihood: np.ndarray, most: float) -> float:
    """The largest rise in power that keeps enough draws effective."""
    rise, enough = most, _KEPT * (log_likelihood > FAILED).sum()
    while rise > 1e-20 and (softmax(rise * log_likelihood) ** 2).sum() * enough > 1:
        rise *= 0.8
    return rise


def _resampled(weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    evenly = (np.arange(len(weights)) + rng.random()) / len(weights)
    return rng.permutation(weights.cumsum()[:-1].searchsorted(evenly))


def _correlation(before: np.ndarray, after: np.ndarray) -> float:
    """The largest over the axes."""
    return float(np.corrcoef(before.T, after.T).diagonal(before.shape[1]).max())
