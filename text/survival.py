"""Which words' survival a series follows: those that are rare in its generation 0."""

from dataclasses import dataclass
from itertools import groupby

import numpy as np

from .diversity import rare_chances
from .tally import Key, Tally

type Series = tuple[str, str]  # condition, series


def first_periods(keys: list[Key]) -> dict[Series, Key]:
    return {series: next(own) for series, own in groupby(keys, lambda key: key[:2])}


@dataclass(frozen=True)
class Survival:
    """Attributes:
    starts: The period in which each series' rare words are found.
    kept: Which words of the vocabulary are counted at all.
    """

    tally: Tally
    starts: dict[Series, Key]
    kept: np.ndarray
    size: int
    rare_count: int

    def weights(self, series: Series) -> np.ndarray | None:
        """Over the vocabulary, each word's share of the rare ones. None if there are none."""
        sample = self.tally.sample(self.starts[series]).only(self.kept)
        if sample.counts.sum() < self.size:
            return None
        weights = np.zeros(len(self.kept))
        weights[sample.words] = rare_chances(sample.counts, self.size, self.rare_count)
        return weights / weights.sum() if weights.any() else None
