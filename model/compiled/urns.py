"""Draws whose counts vary more or less than a multinomial's: bursts, and finite pools."""

import math

import numpy as np
from numba import njit

_LARGEST_URN = 10**9  # NumPy draws without replacement only from fewer tokens than this
_FAINT = 12.0  # weights under exp(−this) of a usual one are taken as 0
_FEW = 12  # tokens of one type that are quicker to draw one by one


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


@njit(cache=True)
def dirichlet(shares: np.ndarray, concentration: float, rng: np.random.Generator) -> np.ndarray:
    """A Dirichlet draw around `shares`. Gamma(a) is Gamma(a + 1)·U^(1/a), so most rare types
    need only the uniform number."""
    weights = np.zeros(shares.size)
    for i in range(shares.size):
        shape, uniform = shares[i] * concentration, rng.random()
        if uniform < _FAINT * shape:
            weights[i] = rng.standard_gamma(shape + 1) * math.exp(math.log1p(-uniform) / shape)
    total = weights.sum()
    if total > 0:
        return weights / total
    weights[np.searchsorted(shares.cumsum(), rng.random() * shares.sum())] = 1.0
    return weights


@njit(cache=True)
def thinned(shares: np.ndarray, pool: float, chance: float, rng: np.random.Generator) -> np.ndarray:
    """Counts from a pool of that many tokens in these shares, each taken with this chance."""
    counts = np.zeros(shares.size)
    for i in range(shares.size):
        tokens = int(shares[i] * pool + rng.random())
        if tokens > _FEW:
            counts[i] = rng.binomial(tokens, chance)
            continue
        for _ in range(tokens):
            counts[i] += rng.random() < chance
    return counts
