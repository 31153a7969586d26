"""Communities with their own tails."""

import math

import numpy as np

_GOLDEN = (math.sqrt(5) - 1) / 2  # its multiples spread evenly over any run of ranks


class Niches:
    """Who owns each tail type. Slices follow `sizes`, so that alike writers together write H0."""

    def __init__(self, sizes: np.ndarray, base: np.ndarray, tail_rank: int) -> None:
        self.sizes, self.tail_rank = sizes, tail_rank
        places = np.arange(base.size - tail_rank) * _GOLDEN % 1
        self.owner = np.searchsorted(sizes.cumsum()[:-1], places, side="right")
        self.owner[-sizes.size :] = np.arange(sizes.size)  # every niche has a type
        self.base_masses = np.bincount(self.owner, base[tail_rank:])

    def diversity(self, counts: np.ndarray, tokens: int) -> np.ndarray:
        """Each niche's D: the mass of its types in a corpus, relative to H0."""
        return np.bincount(self.owner, counts[self.tail_rank :]) / tokens / self.base_masses

    def weights(self, fresh: np.ndarray) -> np.ndarray:
        """Each tail type's weight in fresh text, given the volume of it from each niche."""
        voices = fresh / fresh.sum()
        return np.divide(voices, self.sizes, out=np.zeros_like(voices), where=voices > 0)[
            self.owner
        ]
