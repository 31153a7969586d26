"""Which words' survival a series follows: those that are rare in its generation 0."""

from itertools import groupby

import numpy as np

from .diversity import rare_chances
from .tally import Key, Tally

type Series = tuple[str, str]  # condition, series


class Survival:
    """`starts` has each series' generation 0, which may be one that several arms share."""

    def __init__(
        self, tally: Tally, keys: list[Key], kept: np.ndarray, size: int, rare_count: int, time: str
    ) -> None:
        self.tally, self.kept, self.size, self.rare_count = tally, kept, size, rare_count
        members = {series: list(own) for series, own in groupby(keys, lambda key: key[:2])}
        self.starts = {series: own[0] for series, own in members.items()}
        if time == "generation":
            shared = {own[0][1]: own[0] for own in members.values() if own[-1][2] == "0"}
            self.starts = {
                series: start
                for series, first in self.starts.items()
                if (start := first if first[2] == "0" else shared.get(series[1], shared.get("")))
            }

    def weights(self, series: Series) -> np.ndarray | None:
        """Over the vocabulary, each word's share of the rare ones. None if there are none."""
        if series not in self.starts:
            return None
        sample = self.tally.sample(self.starts[series]).only(self.kept)
        if sample.counts.sum() < self.size:
            return None
        weights = np.zeros(len(self.kept))
        weights[sample.words] = rare_chances(sample.counts, self.size, self.rare_count)
        return weights / weights.sum() if weights.any() else None
