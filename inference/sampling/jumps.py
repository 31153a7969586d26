"""Metropolis chains that jump anywhere in one step, by proposals from a learned mixture.

The proposals do not depend on the chain, so they are scored in batches and need no gradient,
which makes one a tenth of the cost of a step of NUTS. Kinks and cliffs do not slow them. They
only work in few dimensions, and give up where too few are accepted.
"""

from collections.abc import Callable, Iterator

import numpy as np
from scipy.special import softmax

from .mixture import Mixture, fit_mixture

MOST_DIMENSIONS = 32
_LESSONS = (2048, 2048, 4096)  # proposals that only teach the mixture
_THINNING = (6, 12, 24)  # proposals for each draw kept, round by round
_WARMUP = 10  # draws
_MOST_PROPOSALS = 2**20  # in one round
_LEAST_ACCEPTANCE = 0.1
_MOST_COMPONENTS, _MOST_POINTS = 24, 8000
_TEMPERING = 0.8  # the mixture learns the density to this power, and so reaches past its edges

type LogDensity = Callable[[np.ndarray], np.ndarray]
type Round = tuple[np.ndarray, dict[str, np.ndarray]]


def jump_rounds(
    log_density: LogDensity, seeds: np.ndarray, shape: tuple[int, int], rng: np.random.Generator
) -> Iterator[Round]:
    """Rounds of (chains, draws) draws, each longer and better informed than the last.

    `seeds` are rough draws from the density. A round's mixture is fixed, so its chains are exact.
    """
    mixture, lessons = fit_mixture(seeds, 2, rng), []
    for lesson, thinning in (*((count, 0) for count in _LESSONS), *((0, t) for t in _THINNING)):
        count = lesson or thinning * shape[0] * (_WARMUP + shape[1])
        if count > _MOST_PROPOSALS:
            return
        points = mixture.draw(rng, count)
        density = finite(log_density(points))
        log_weights = density - mixture.log_density(points)
        if thinning:
            places, moved = _walk(log_weights.reshape(shape[0], -1), rng)
            if moved.mean() < _LEAST_ACCEPTANCE:
                return
            kept = places.reshape(shape[0], -1, thinning)[:, _WARMUP:, -1]
            rate = moved.reshape(shape[0], -1, thinning)[:, _WARMUP:].mean(axis=-1)
            steps = np.full(shape, thinning)
            yield points[kept], {"lp": density[kept], "acceptance_rate": rate, "n_steps": steps}
        lessons = [*lessons[-2:], (points, _teaching_weights(log_weights, density))]
        mixture = _learn(*map(np.concatenate, zip(*lessons, strict=True)), rng)


def finite(log_densities: np.ndarray) -> np.ndarray:
    """A point where the model fails gets a density that is never accepted."""
    return np.nan_to_num(log_densities, nan=-1e30, neginf=-1e30)


def _walk(log_weights: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """After each proposal: where its chain stands among all of them, and whether it moved."""
    first = np.arange(log_weights.size).reshape(log_weights.shape)
    heights = log_weights.ravel().tolist()
    reach = (log_weights + rng.exponential(size=log_weights.shape)).ravel().tolist()
    places = []
    for chain in map(np.ndarray.tolist, first):
        place = chain[0]
        for proposal in chain:
            place = proposal if reach[proposal] > heights[place] else place
            places.append(place)
    walked = np.reshape(places, log_weights.shape)
    return walked, walked == first


def _teaching_weights(log_weights: np.ndarray, density: np.ndarray) -> np.ndarray:
    """Importance weights that sum to their effective number, capped so that no point rules."""
    weights = softmax(log_weights - (1 - _TEMPERING) * density)
    for _ in range(3):
        weights = np.minimum(weights / weights.sum(), 1 / np.sqrt(len(weights)))
    return weights * weights.sum() / (weights @ weights)


def _learn(points: np.ndarray, weights: np.ndarray, rng: np.random.Generator) -> Mixture:
    effective = weights.sum()
    components = int(np.clip(effective / (10 * points.shape[1]), 2, _MOST_COMPONENTS))
    count = int(min(3 * effective + 500, _MOST_POINTS))
    return fit_mixture(rng.choice(points, count, p=weights / effective), components, rng)
