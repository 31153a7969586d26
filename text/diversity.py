"""Track B measures of a sample, as expected in a subsample of a common size.

Each measure is a sum of one term a word. A word seen c times in N tokens is seen k times in n of
them, with k hypergeometric, and its term is the expectation over k of the plug-in term.
"""

import math
from collections.abc import Callable
from typing import Any, get_args

import numpy as np

from ..model.compiled.caching import cached_jit
from ..model.measures import MEASURES, TRACK_B, Moment, Weights
from .tally import Sample

type Terms = Callable[[np.ndarray, int, int], np.ndarray]  # counts, N, n → (measure, word)


def diversity_terms(weights: Weights) -> Terms:
    """The terms of every Track B measure, for words with these weights."""

    def terms(counts: np.ndarray, total: int, size: int) -> np.ndarray:
        values = zip(get_args(Moment.__value__), _moments(counts, total, size), strict=True)
        moments = {name: lambda row=row: row for name, row in values}
        return np.array([MEASURES[name].term(moments, weights) for name in TRACK_B])

    return terms


def rare_shares(sample: Sample, words: int, size: int, rare_count: int) -> np.ndarray | None:
    """Over all `words`, each one's share of those seen 1 to `rare_count` times in `size` tokens."""
    shares, total = np.zeros(words), int(sample.counts.sum())
    if total >= size:
        distinct, places = np.unique(sample.counts, return_inverse=True)
        shares[sample.words] = _few(distinct, total, size, rare_count)[places]
    return shares / shares.sum() if shares.any() else None


def estimate(sample: Sample, terms: Terms, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Measures at a sample size, with the largest of their jackknife standard errors."""
    total = int(sample.counts.sum())
    size = min(size, total)
    values = terms(sample.counts, total, size).sum(axis=1)
    errors = [_without_each_group(sample.counts, split, terms, size) for split in sample.splits]
    if total > 2 and (len(errors) != 1 or np.isnan(errors).all()):  # too few groups to trust alone
        errors.append(_without_each_token(sample, terms, size))
    largest = np.fmax.reduce([values * np.nan, *errors])
    return values, np.where(largest > 1e-12, largest, np.nan)  # a table reads 0 as "exact"


def _without_each_group(counts: np.ndarray, split: np.ndarray, terms: Terms, size: int) -> Any:
    sizes = split.sum(axis=1)
    groups, total = np.flatnonzero(sizes), int(sizes.sum())
    size = min(size, total - int(sizes.max()))
    if size < 2:
        return terms(counts, total, min(total, 2)).sum(axis=1) * np.nan
    rest = [terms(counts - split[g], total - int(sizes[g]), size).sum(axis=1) for g in groups]
    return np.sqrt((len(groups) - 1) * np.var(rest, axis=0))


def _without_each_token(sample: Sample, terms: Terms, size: int) -> np.ndarray:
    counts, total = sample.counts, int(sample.counts.sum())
    size = min(size, total - 1)
    change = terms(np.minimum(counts, total - 1), total - 1, size)
    change -= terms(counts - 1, total - 1, size)
    change -= (change @ counts / total)[:, None]
    return np.sqrt(change**2 @ (counts * (1 if sample.dispersion is None else sample.dispersion)))


@cached_jit()
def _log_choose(n: float, k: float) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)


@cached_jit()
def _few(counts: Any, total: int, size: int, most: int) -> Any:
    """P(1 ≤ k ≤ `most`) for each count."""
    chances = np.zeros(len(counts))
    for at, count in enumerate(counts):
        for k in range(max(1, size + count - total), min(most, count, size) + 1):
            ways = _log_choose(count, k) + _log_choose(total - count, size - k)
            chances[at] += np.exp(ways - _log_choose(total, size))
    return chances


@cached_jit()
def _subsampled(count: int, total: int, size: int) -> tuple[float, float]:
    """P(k > 0) and E[−(k/n)·ln(k/n)], summed outward from the mode while terms matter."""
    c, rest, n = float(count), float(total - count), float(size)
    mode = np.floor((n + 1) * (c + 1) / (total + 2))
    mass = seen = entropy = 0.0
    for step in (1.0, -1.0):
        k, weight = mode, 1.0
        while weight > 1e-13:
            if step > 0 or k < mode:
                mass += weight
                if k > 0:
                    seen += weight
                    entropy -= weight * k / n * np.log(k / n)
            if step > 0:
                weight *= (c - k) * (n - k) / ((k + 1) * (rest - n + k + 1))
            else:
                weight *= k * (rest - n + k) / ((c - k + 1) * (n - k + 1))
            k += step
    return seen / mass, entropy / mass


@cached_jit()
def _moments(counts: Any, total: int, size: int) -> Any:
    """Shape (moments, words), in the order of `Moment`."""
    moments = np.empty((4, len(counts)))
    memo = np.full((2048, 2), -1.0)
    pair = (1 - 1 / size) / (float(total) * max(total - 1, 1))
    for word, count in enumerate(counts):
        if count >= len(memo):
            seen, entropy = _subsampled(count, total, size)
        else:
            if memo[count, 0] < 0:
                memo[count, 0], memo[count, 1] = _subsampled(count, total, size)
            seen, entropy = memo[count, 0], memo[count, 1]
        share = count * (1 / total)
        moments[0, word], moments[1, word], moments[2, word] = share, seen, entropy
        moments[3, word] = share * (1 / size) + pair * count * (count - 1.0)
    return moments
