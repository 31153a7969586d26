"""A crowd of Metropolis walkers, for ridges too curved for jumps alone.

A mixture always neglects some corner of such a ridge, and a chain that can only jump sticks there.
A walker can also step nearby, and so walks out. A step depends on the last, so it takes a crowd to
fill a batch.
"""

from collections.abc import Iterator
from itertools import islice
from math import ceil

import numpy as np
from scipy.stats import rankdata

from .jumps import LogDensity, Round, finite
from .mixture import Mixture, fit_mixture

WALKERS = 256
# The density's power and the steps, in each round of warm-up. Walkers leave a thin arm of the ridge
# far sooner than they find one, so they start too widely spread. Each new mixture reaches a little
# further along it, so the rounds are many.
_WARMUP = (*((power, 32) for power in (0.3, 0.3, 0.45, 0.65, 0.85)), *[(1.0, 64)] * 6)
_ROUNDS = ((1.0, 512), (1.0, 1024), (1.0, 2048))
_MOST_COMPONENTS = 32
_JUMPING = 0.25  # the share of steps that are jumps
_RECORDS = 32  # of each walker in a round, at least
_LEAST_MIXING = 4  # independent draws from each walker in a round


def walker_rounds(
    log_density: LogDensity,
    seeds: np.ndarray,
    shape: tuple[int, int],
    rng: np.random.Generator,
    budget: float,
) -> Iterator[Round]:
    """Rounds of (chains, draws) draws, in which a chain is several walkers' paths end to end.

    R-hat over such chains cannot see that walkers remember their starts, so a round in which they
    do only serves as warm-up. All the rounds together take at most `budget` evaluations.
    """
    count = shape[0] * shape[1]
    points, lessons = rng.choice(seeds, WALKERS), [seeds]
    rounds = (*_WARMUP, *_ROUNDS)
    affordable = np.searchsorted(WALKERS * np.cumsum([steps for _, steps in rounds]), budget)
    if affordable <= len(_WARMUP):
        return
    for number, (power, steps) in enumerate(rounds[:affordable]):
        warming = number < len(_WARMUP)
        records = _RECORDS if warming else max(_RECORDS, ceil(count / WALKERS))
        thinning = ceil(steps / records)
        mixture = fit_mixture(np.vstack(lessons), min(2 + 10 * number, _MOST_COMPONENTS), rng)
        walk = islice(_walk(log_density, power, mixture, points, thinning, rng), records)
        path, density, rate = (np.stack(part, axis=1) for part in zip(*walk, strict=True))
        draws = path.reshape(-1, path.shape[-1])
        points, lessons = path[:, -1], [lessons[-1], draws[:: records // _RECORDS]]
        if not warming and _have_mixed(path):
            kept = (np.arange(count) * len(draws) // count).reshape(shape)
            stats = {"lp": density.ravel()[kept], "acceptance_rate": rate.ravel()[kept]}
            yield draws[kept], stats | {"n_steps": np.full(shape, thinning * len(draws) // count)}


def _have_mixed(path: np.ndarray) -> bool:
    """Whether the walkers' mean ranks agree as those of several independent draws would."""
    ranks = rankdata(path.reshape(-1, path.shape[-1]), axis=0).reshape(path.shape)
    return bool((_LEAST_MIXING * ranks.mean(axis=1).var(axis=0) < ranks.var(axis=(0, 1))).all())


def _walk(
    log_density: LogDensity,
    power: float,
    mixture: Mixture,
    points: np.ndarray,
    thinning: int,
    rng: np.random.Generator,
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """After every `thinning` steps: the points, their log densities and the share accepted."""
    density, heights = finite(log_density(points)), mixture.by_component(points)
    while True:
        accepted = np.zeros(len(points))
        for _ in range(thinning):
            jumping = rng.random(len(points)) < _JUMPING
            # A jump is a whole stride within a component chosen without regard to the point.
            odds = np.where(jumping, np.log(mixture.shares)[:, None], heights)
            component = np.argmax(odds + rng.gumbel(size=odds.shape), axis=0)
            strides = np.where(jumping, 1.0, rng.uniform(0.1, 1, len(points)))
            proposed = mixture.stride(points, component, strides, rng)
            new_density, new_heights = finite(log_density(proposed)), mixture.by_component(proposed)
            # Both moves leave the mixture itself unchanged, so only the weights' ratio is left.
            gain = power * (new_density - density) - _total(new_heights) + _total(heights)
            moved = gain > -rng.exponential(size=len(points))
            points = np.where(moved[:, None], proposed, points)
            density = np.where(moved, new_density, density)
            heights = np.where(moved, new_heights, heights)
            accepted += moved
        yield points, density, accepted / thinning


def _total(heights: np.ndarray) -> np.ndarray:
    return np.logaddexp.reduce(heights, axis=0)
