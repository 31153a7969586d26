"""Compiled gathers and sums. Rules reach them as tables and weights, never as code."""

import numpy as np

from .caching import cached_jit
from .vectorized import compiled, log

_BLOCK = 256  # types that are skipped together
NO_REMAINDERS = np.zeros((1, 5))  # in place of `remainders`, this has every type visited


@compiled
def _reach(weights: np.ndarray) -> int:
    """The end of the last block with a weight above 0. Collapse brings it near the start."""
    for block in range(-(-weights.size // _BLOCK), 0, -1):
        start, bits = (block - 1) * _BLOCK, 0
        for j in range(min(_BLOCK, weights.size - start)):
            bits |= np.float64(weights[np.uint64(start + j)]).view(np.int64)
        if bits:
            return min(block * _BLOCK, weights.size)
    return 0


@compiled
def _sums(
    a: float, x: np.ndarray, b: float, y: np.ndarray, start: int, stop: int, log_floor: float
) -> tuple[float, int, float, float, float]:
    """Over a run of types, a·x + b·y's mass, number present, entropy and Simpson rate, and its
    floored cross-entropy on x. The compiler leaves out those that a caller does not use."""
    mass, present, entropy, simpson, cross_entropy = 0.0, 0, 0.0, 0.0, 0.0
    for j in range(stop - start):
        i = np.uint64(start + j)
        share = a * x[i] + b * y[i]
        mass += share
        present += share > 0
        entropy -= share * log(share)
        simpson += share * share
        cross_entropy -= x[i] * max(log(share), log_floor)
    return mass, present, entropy, simpson, cross_entropy


@compiled
def remainders(x: np.ndarray, tail_rank: int) -> np.ndarray:
    """From each block on: x's mass, tail mass, tail types present, entropy and Simpson rate."""
    sums = np.zeros((-(-x.size // _BLOCK) + 1, 5))
    for block in range(len(sums) - 2, -1, -1):
        start, stop = block * _BLOCK, min((block + 1) * _BLOCK, x.size)
        mass, _, entropy, simpson, _ = _sums(1.0, x, 0.0, x, start, stop, 0.0)
        tail, present, _, _, _ = _sums(1.0, x, 0.0, x, max(start, tail_rank), stop, 0.0)
        for column, value in enumerate((mass, tail, float(present), entropy, simpson)):
            sums[block, column] = sums[block + 1, column] + value
    return sums


@compiled
def _measures(
    a: float,
    x: np.ndarray,
    b: float,
    y: np.ndarray,
    tail_rank: int,
    of_x: np.ndarray,
    log_floor: float,
) -> tuple[float, float, float, float, float]:
    """`track_b`, then the floored cross-entropy on x, which is right only where a is 0."""
    end = _reach(y) if len(of_x) > 1 else y.size
    rest = of_x[min(-(-end // _BLOCK), len(of_x) - 1)]
    head = _sums(a, x, b, y, 0, min(tail_rank, end), log_floor)
    tail = _sums(a, x, b, y, tail_rank, end, log_floor)
    return (
        tail[0] + a * rest[1],
        (tail[1] + (rest[2] if a > 0 else 0.0)) / (x.size - tail_rank),
        max(head[2] + tail[2] + a * (rest[3] - rest[0] * log(a)), 0.0),
        head[3] + tail[3] + a * a * rest[4],
        head[4] + tail[4] - rest[0] * log_floor,
    )


@compiled
def track_b(
    a: float, x: np.ndarray, b: float, y: np.ndarray, tail_rank: int, of_x: np.ndarray
) -> tuple[float, float, float, float]:
    """Tail mass, coverage, entropy and Simpson rate of the distribution a·x + b·y.

    `of_x` is `remainders(x)`, which stands for the types past the end of y.
    """
    if a == 0:  # this compiles to loops that never read x
        return _measures(0.0, x, b, y, tail_rank, of_x, 0.0)[:4]
    return _measures(a, x, b, y, tail_rank, of_x, 0.0)[:4]


@compiled
def model_sums(
    model: np.ndarray, base: np.ndarray, log_floor: float, tail_rank: int, of_base: np.ndarray
) -> tuple[float, float, float, float, float]:
    """`track_b` of a model, then its floored cross-entropy on `base`, from the same logs."""
    return _measures(0.0, base, 1.0, model, tail_rank, of_base, log_floor)


@compiled
def present(weights: np.ndarray, rare: np.ndarray) -> tuple[int, int]:
    """How many types have a weight above 0, and how many of the `rare` ones do."""
    every = among = 0
    for i in range(_reach(weights)):
        seen = weights[i] > 0
        every += seen
        among += seen & rare[i]
    return every, among


@compiled
def _recall(model: np.ndarray, start: int, levels: np.ndarray) -> float:
    reached = 0
    for j in range(levels.size):
        reached += model[np.uint64(start + j)] >= levels[j]
    return reached / levels.size


@compiled
def probe(
    model: np.ndarray,
    starts: np.ndarray,
    head: np.ndarray,
    mid: np.ndarray,
    tail: np.ndarray,
    weights: np.ndarray,
    log_floor: float,
) -> tuple[float, float, float, float]:
    """For the three bands from `starts`, the share of types that reach these levels. Then the
    head band's floored log-likelihood under `weights`."""
    return (
        _recall(model, starts[0], head),
        _recall(model, starts[1], mid),
        _recall(model, starts[2], tail),
        -_sums(0.0, weights, 1.0, model[starts[0] :], 0, weights.size, log_floor)[4],
    )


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
    places, past = np.empty(_BLOCK, np.uint64), float(table.size - 1)
    crowded = np.zeros(-(-counts.size // _BLOCK), np.bool_)
    for block in range(crowded.size):
        start, none, one = block * _BLOCK, table[0], table[1]
        size = min(_BLOCK, counts.size - start)
        bits = 0  # the counts ORed together: at least their largest, and below twice that
        for j in range(size):
            count = counts[np.uint64(start + j)]
            places[j] = place = np.int64(count if count < past else past)
            bits |= place
        for j in range(0 if bits > 1 else size):
            weights[np.uint64(start + j)] = one if places[j] else none
        for j in range(size if bits > 1 else 0):
            weights[np.uint64(start + j)] = table[places[j]]
        crowded[block] = bits >= past
    beyond, found = np.empty(crowded.sum() * _BLOCK, np.int64), 0
    for block in np.flatnonzero(crowded):
        for i in range(block * _BLOCK, min((block + 1) * _BLOCK, counts.size)):
            beyond[found] = i
            found += counts[i] >= past
    return beyond[:found]


@compiled
def tilt(weights: np.ndarray, signs: np.ndarray, down: float, up: float, sums: np.ndarray) -> None:
    """Set `sums` to the mean over the rows of `signs` of the weights, tilted and normalized."""
    end = _reach(weights)
    sums[end:] = 0.0
    for row in range(signs.shape[0]):
        total = 0.0
        for i in range(end):
            total += weights[i] * (up if signs[row, i] > 0 else down)
        low, high = down / (total * signs.shape[0]), up / (total * signs.shape[0])
        for i in range(end):
            sums[i] = weights[i] * (high if signs[row, i] > 0 else low) + (sums[i] if row else 0.0)


@compiled
def normalize(weights: np.ndarray) -> float:
    """Scale weights in place to sum to 1, unless all are zero. Return their former sum."""
    total, end = 0.0, _reach(weights)
    for i in range(end):
        total += weights[i]
    scale = 1 / total if total > 0 else 0.0
    for i in range(end):
        weights[i] *= scale
    return total


@cached_jit()  # not `compiled`, which assumes that nothing is NaN
def pool(
    postings: np.ndarray, cell: np.ndarray, capacity: float, sums: np.ndarray, total: np.ndarray
) -> int:
    """Sum the writers' text by cell and in total, as shares of `capacity`.

    The rows of `postings` are the population's POSTED, and the columns of `sums` its Text.
    Return a writer whose offer is impossible, or −1.
    """
    sums[:], total[:] = 0.0, 0.0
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
    for row, column in np.ndindex(sums.shape):
        sums[row, column] /= capacity
        total[column] += sums[row, column]
    return -1
