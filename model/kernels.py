"""Compiled gathers and sums. Rules reach them as tables and weights, never as code."""

import math

import numpy as np
from numba import njit

from .draws import compiled

_LOG_SERIES = tuple(2 / power for power in range(15, 0, -2))
_ROOT_HALF = int(np.float64(math.sqrt(0.5)).view(np.int64))


@compiled
def _log(x: float) -> float:
    """log x to 1e-13, finite at 0, in operations that vectorize: the library's is scalar."""
    bits = np.float64(x).view(np.int64)
    exponent = (bits - _ROOT_HALF) >> 52
    mantissa = np.int64(bits - (exponent << 52)).view(np.float64)
    ratio = (mantissa - 1) / (mantissa + 1)
    series = 0.0
    for coefficient in _LOG_SERIES:
        series = series * (ratio * ratio) + coefficient
    return float(exponent * math.log(2) + ratio * series)


@compiled
def track_b(
    a: float, x: np.ndarray, b: float, y: np.ndarray, tail_rank: int
) -> tuple[float, float, float, float]:
    """Tail mass, coverage, entropy and Simpson rate of the distribution a·x + b·y."""
    tail, present, entropy, simpson = 0.0, 0.0, 0.0, 0.0
    for i in range(x.size):
        share = a * x[i] + b * y[i]
        in_tail = share if i >= tail_rank else 0.0
        tail += in_tail
        present += 1.0 if in_tail > 0 else 0.0
        entropy -= share * _log(share)
        simpson += share * share
    return tail, present / (x.size - tail_rank), max(entropy, 0.0), simpson


@compiled
def cross_entropy(base: np.ndarray, model: np.ndarray, floor: float) -> float:
    """−Σ base·log max(model, floor)."""
    total = 0.0
    for i in range(base.size):
        total -= base[i] * _log(max(model[i], floor))
    return total


@compiled
def gather(counts: np.ndarray, table: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Set weights = table[counts]. Return the types whose count is past the table, to be set."""
    beyond, found, last = np.empty(counts.size, np.int64), 0, table.size - 1.0
    for i in range(counts.size):
        if counts[i] <= last:
            weights[i] = table[np.uint32(counts[i])]
        else:
            beyond[found] = i
            found += 1
    return beyond[:found]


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
