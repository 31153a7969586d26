"""Compiled gathers and sums. Rules reach them as tables and weights, never as code."""

import numpy as np
from numba import njit

from .vectorized import compiled, log_ratio

_BLOCK = 256  # types whose look-ups are skipped together when none is seen twice


@compiled
def track_b(
    a: float, x: np.ndarray, b: float, y: np.ndarray, tail_rank: int
) -> tuple[float, float, float, float]:
    """Tail mass, coverage, entropy and Simpson rate of the distribution a·x + b·y."""
    mass, present, entropy, simpson = 0.0, 0, 0.0, 0.0
    for start, stop in ((0, tail_rank), (tail_rank, x.size)):
        mass, present = 0.0, 0  # the tail comes last, so its totals are the ones left
        for j in range(stop - start):
            i = np.uint64(start + j)
            share = a * x[i] + b * y[i]
            mass += share
            present += share > 0
            entropy -= share * log_ratio(share, 1.0)
            simpson += share * share
    return mass, present / (x.size - tail_rank), max(entropy, 0.0), simpson


@compiled
def model_sums(
    model: np.ndarray, base: np.ndarray, log_floor: float, tail_rank: int
) -> tuple[float, float, float, float, float]:
    """`track_b` of a model, then its floored cross-entropy on `base`, from the same logs."""
    mass, present, entropy, simpson, cross_entropy = 0.0, 0, 0.0, 0.0, 0.0
    for start, stop in ((0, tail_rank), (tail_rank, model.size)):
        mass, present = 0.0, 0
        for j in range(stop - start):
            i = np.uint64(start + j)
            share = model[i]
            log = log_ratio(share, 1.0)
            mass += share
            present += share > 0
            entropy -= share * log
            simpson += share * share
            cross_entropy -= base[i] * max(log, log_floor)
    return mass, present / (model.size - tail_rank), max(entropy, 0.0), simpson, cross_entropy


@compiled
def probe(
    model: np.ndarray, starts: np.ndarray, levels: np.ndarray, ends: np.ndarray, recalls: np.ndarray
) -> None:
    """For each band from `starts`, the share of types that reach their level.

    `levels` holds the bands end to end, and band j's lie from ends[j] to ends[j + 1].
    """
    for band in range(starts.size):
        first, offset, size, reached = starts[band], ends[band], ends[band + 1] - ends[band], 0
        for j in range(size):
            reached += model[np.uint64(first + j)] >= levels[np.uint64(offset + j)]
        recalls[band] = reached / size


@compiled
def key_sums(model: np.ndarray, base: np.ndarray, key: np.ndarray) -> tuple[float, float, float]:
    """Σ key·score, Σ score² and Σ key², where the score is model/(model + base), centred."""
    mean, agreement, spread, size = 0.0, 0.0, 0.0, 0.0
    for i in range(key.size):
        mean += model[i] / (model[i] + base[i])
    for i in range(key.size):
        score = model[i] / (model[i] + base[i]) - mean / key.size
        agreement += key[i] * score
        spread += score * score
        size += key[i] * key[i]
    return agreement, spread, size


@compiled
def gather(counts: np.ndarray, table: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Set weights = table[counts]. Return the types that reach the table's end, to be set."""
    beyond, found, past = np.empty(counts.size, np.int64), 0, float(table.size - 1)
    places = np.empty(_BLOCK, np.uint64)
    for start in range(0, counts.size, _BLOCK):
        size = min(_BLOCK, counts.size - start)
        bits = 0  # the counts ORed together: at least their largest, and below twice that
        none, one = table[0], table[1]
        for j in range(size):
            count = counts[np.uint64(start + j)]
            places[j] = place = np.int64(count if count < past else past)
            weights[np.uint64(start + j)] = one if count else none
            bits |= place
        for j in range(size if bits > 1 else 0):
            weights[np.uint64(start + j)] = table[places[j]]
        for j in range(size if bits >= past else 0):
            beyond[found] = start + j
            found += counts[np.uint64(start + j)] >= past
    return beyond[:found]


@compiled
def tilt(weights: np.ndarray, signs: np.ndarray, down: float, up: float, sums: np.ndarray) -> None:
    """Set `sums` to the mean over the rows of `signs` of the weights, tilted and normalized."""
    for row in range(signs.shape[0]):
        total = 0.0
        for i in range(weights.size):
            total += weights[i] * (up if signs[row, i] > 0 else down)
        low, high = down / (total * signs.shape[0]), up / (total * signs.shape[0])
        for i in range(weights.size):
            sums[i] = weights[i] * (high if signs[row, i] > 0 else low) + (sums[i] if row else 0.0)


@compiled
def normalize(weights: np.ndarray) -> float:
    """Scale weights in place to sum to 1, unless all are zero. Return their former sum."""
    total = 0.0
    for i in range(weights.size):
        total += weights[i]
    scale = 1 / total if total > 0 else 0.0
    for i in range(weights.size):
        weights[i] *= scale
    return total


@njit(cache=True)  # not `compiled`, which assumes that nothing is NaN
def pool(postings: np.ndarray, cell: np.ndarray, sums: np.ndarray) -> int:
    """Add each writer's text to its cell. Return a writer whose offer is impossible, or −1.

    The rows of `postings` are agents.population.POSTED, and the columns of `sums` its Text.
    """
    for i in range(cell.size):
        output, novelty, alpha = postings[0, i], postings[2, i], postings[4, i]
        shares = 0 <= postings[1, i] <= 1 + 1e-12 and 0 <= novelty <= 1 and 0 <= postings[3, i] <= 1
        if not (shares and 0 <= output < np.inf):
            return i
        mediated = output * min(postings[1, i], 1.0)
        declared, fresh = mediated * postings[3, i], (output - mediated) * novelty
        row = cell[i]
        sums[row, 0] += fresh
        sums[row, 1] += max(output - mediated - fresh, 0.0)
        sums[row, 2] += declared
        sums[row, 3] += max(mediated - declared, 0.0)
        sums[row, 4] += output * novelty
        sums[row, 5] += output * alpha
        sums[row, 6] += output * alpha * novelty
    return -1
