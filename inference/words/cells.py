"""Steps as arrays of one shape, with the words that are alike pooled.

A cell is the words of one step that have nearly the same count in training and the same rate in
human text. An entry is those of a cell that have nearly the same next count. A bin is at most a
count's own standard deviation wide, so little is lost, and their number grows as the root of the
text.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...model.rules import Array
from .training import Step, Training

_EXACT = 12  # counts up to this are never pooled, since a top-p cut falls among them
_BINS_A_ROOT = 3, 2  # for each unit of √count: of the last count, and of the next
_BAND = 0.4  # the width of a band of rare words' rates, on a log scale


class Cells(NamedTuple):
    """Each array runs over (steps, cells) or (steps, entries), padded with cells of no words.

    Attributes:
        base, human: A word's rate in H0, and in this step's fresh text.
        chance, count, variance: The word's count in training, as a mixture along a first axis.
            If the count is known, there is one part. If not, it is 0, 1 or more.
        cell, following, alike: Of an entry: its cell, its next count and its number of words.
    """

    words: Array
    base: Array
    human: Array
    log_rank: Array
    in_tail: Array
    chance: Array
    count: Array
    variance: Array
    cell: Array
    following: Array
    alike: Array


def pooled(step: Step, base: np.ndarray, tail_rank: int) -> Cells:
    """One step, with the commoner in H0 first among equals."""
    seen, size, ranks = step.training.seen, step.following.sum(), np.arange(len(base))
    bands = np.floor(np.log(size * base) / _BAND + 2 * np.sqrt(size * base))
    own = _binned(seen, _BINS_A_ROOT[0])
    reused = _binned(size * step.human, 1) * (step.human is not base)
    cell = _numbered(bands, ranks >= tail_rank, own, reused)
    entry = _numbered(cell, _binned(step.following, _BINS_A_ROOT[1]))

    def mean(values: np.ndarray, groups: np.ndarray = cell) -> np.ndarray:
        return np.bincount(groups, values) / np.bincount(groups)

    _, taken, unseen, doubt = step.training
    training = Training(mean(seen), taken, mean(unseen), mean(doubt + 0 * unseen))
    of_cells = (
        *map(mean, (base, step.human, np.log1p(ranks), ranks >= tail_rank)),
        *_mixture(training),
    )
    of_entries = (
        mean(cell, entry).round().astype(int),
        mean(step.following, entry),
        np.bincount(entry),
    )
    return Cells._make((np.bincount(cell), *of_cells, *of_entries))


def _binned(counts: np.ndarray, bins_a_root: int) -> np.ndarray:
    return np.floor(bins_a_root * np.sqrt(counts)) + np.minimum(counts, _EXACT).round()


def _numbered(*keys: np.ndarray) -> np.ndarray:
    """A number for each distinct combination, in order of first appearance."""
    joined = np.zeros(len(keys[0]), np.int64)
    for key in (key.astype(np.int64) for key in keys):
        joined = joined * (np.ptp(key) + 1) + key - key.min()
    return pd.factorize(joined)[0]


def _mixture(training: Training) -> np.ndarray:
    """Shape (3, parts, cells): each part's chance, and the count's mean and variance in it."""
    seen, taken, unseen, doubt = training
    if taken == 1 and not unseen.any():
        return np.array([[np.ones_like(seen)], [seen], [np.zeros_like(seen)]])
    left, mean = max(1 - taken, 1e-9), training.mean
    none = left**seen * training.none_unseen
    one = none * (seen * taken / left + unseen / (1 + doubt))
    more = np.maximum(1 - none - one, 1e-9)
    count = np.maximum((mean - one) / more, 2)
    square = (seen * taken * left + unseen * (1 + doubt) + mean**2 - one) / more
    zero = np.zeros_like(mean)
    spread = np.maximum(square - count**2, 0)
    return np.array([[none, one, more], [zero, zero + 1, count], [zero, zero, spread]])


def stacked(steps: Sequence[Cells]) -> Cells:
    """Sizes are rounded up, so that lineages of about one size share what was compiled."""

    def stack(arrays: Sequence[np.ndarray]) -> np.ndarray:
        *parts, most = np.max([array.shape for array in arrays], axis=0)
        unit = 2 ** max(int(np.log2(most)) - 2, 0)
        filled = np.zeros((*parts, len(arrays), -(-most // unit) * unit), arrays[0].dtype)
        for at, array in enumerate(arrays):
            filled[(*map(slice, array.shape[:-1]), at, slice(array.shape[-1]))] = array
        return filled

    cells = Cells(*map(stack, zip(*steps, strict=True)))
    cells.chance[0] += cells.words == 0  # so that the padding has a distribution too
    return cells
