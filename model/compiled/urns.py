"""Draws whose counts vary more or less than a multinomial's: bursts, and finite pools."""

import math
from statistics import NormalDist

import numpy as np

from .draws import bits, uniform
from .vectorized import compiled, exp_minus, log

_LARGEST_URN = 10**9  # NumPy draws without replacement only from fewer tokens than this
_NORMALS = np.array([NormalDist().inv_cdf((k + 0.5) / 2**12) for k in range(2**12)])
_FEW = 64  # up to this many tokens of a type, a binomial count is read from a table


def subsample(counts: np.ndarray, size: int, stream: int) -> np.ndarray:
    """Counts of `size` of these tokens, drawn without replacement."""
    generator, present = np.random.default_rng(stream), np.flatnonzero(counts > 0)
    urn, taken = counts[present].astype(np.int64), np.zeros(counts.size)
    # A toss for each token splits the urn at random, and the sample fills one part first.
    while urn.sum() >= _LARGEST_URN:
        aim = (size + _LARGEST_URN) / 2 if size < _LARGEST_URN else urn.sum() / 2
        part = generator.binomial(urn, aim / urn.sum())
        if part.sum() >= size:
            urn = part
        else:
            taken[present] += part
            urn, size = urn - part, size - int(part.sum())
    taken[present] += generator.multivariate_hypergeometric(urn, size)
    return taken


@compiled
def _gamma(shape: float, random: np.uint64) -> float:
    """One try by Marsaglia and Tsang's method, as Gamma(shape + 1)·U^(1/shape), or else −1."""
    normal = _NORMALS[random >> np.uint64(52)]
    height = (np.int64(random >> np.uint64(32) & np.uint64(2**20 - 1)) + 0.5) * 2.0**-20
    fading = -log((np.int64(random & np.uint64(2**32 - 1)) + 0.5) * 2.0**-32) / (shape + 1e-300)
    mode = shape + 2 / 3
    cube = max(1 + normal / math.sqrt(9 * mode), 1e-9) ** 3
    drawn = mode * cube * exp_minus(np.float32(min(fading, 80.0))) * (fading < 80)
    accepted = log(height) < normal**2 / 2 + mode * (1 - cube + log(cube))
    return drawn if accepted | (mode > 1e4) else -1.0  # past that, rounding would be the judge


@compiled
def dirichlet(shares: np.ndarray, concentration: float, stream: int) -> np.ndarray:
    """A Dirichlet draw around `shares`."""
    weights = np.empty(shares.size)
    for i in range(shares.size):
        weights[i] = _gamma(shares[i] * concentration, bits(stream, i))
    for i in range(shares.size):
        place = i
        while weights[i] < 0:
            place += shares.size
            weights[i] = _gamma(shares[i] * concentration, bits(stream, place))
    if not weights.any():  # as the concentration nears 0, one type takes all
        weights[np.searchsorted(shares.cumsum(), uniform(stream, -1) * shares.sum())] = 1.0
    weights *= 1 / weights.sum()
    return weights


def thinned(shares: np.ndarray, pool: float, chance: float, stream: int) -> np.ndarray:
    """Counts from a pool of that many tokens in these shares, each taken with this chance."""
    counts, many = _few_thinned(shares, pool, chance, stream), np.flatnonzero(shares * pool >= _FEW)
    counts[many] = np.random.default_rng(stream).binomial(counts[many].astype(np.int64), chance)
    return counts


@compiled
def _few_thinned(shares: np.ndarray, pool: float, chance: float, stream: int) -> np.ndarray:
    """A type that has many tokens in the pool keeps them all."""
    at_most = np.ones((_FEW + 1, _FEW + 1))  # the binomial's distribution function, by tokens
    for n in range(1, _FEW + 1):
        for k in range(n):
            one_less = at_most[n - 1, k - 1] if k else 0.0
            at_most[n, k] = (1 - chance) * at_most[n - 1, k] + chance * one_less
    counts = np.empty(shares.size)
    for i in range(shares.size):
        tokens, drawn = int(shares[i] * pool + uniform(stream, 2 * i)), uniform(stream, 2 * i + 1)
        if shares[i] * pool >= _FEW:
            counts[i] = tokens
            continue
        count = 0
        for k in range(4):  # with no branch, since most counts are small
            count += at_most[np.uint64(tokens), k] < drawn
        while at_most[np.uint64(tokens), np.uint64(count)] < drawn:
            count += 1
        counts[i] = count
    return counts
