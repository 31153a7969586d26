"""Trainers: each draws a corpus from what its curator admitted, and trains a model on it."""

import math
from functools import lru_cache

import numpy as np

from ...model import rules
from ...model.compiled import draws, kernels
from ...model.lifetime import pruning_probability
from .world import Member

_pruning = lru_cache(maxsize=256)(pruning_probability)


class Trainer(Member):
    """One lineage of models.

    `counts` is its training data, `learned` is what training made of them, and `distribution`
    is what the model writes, with any watermark. Each is an array over the types.
    """

    market_share: float
    training_tokens: int
    temperature: float
    singleton_weight: float
    truncation: int
    data: str
    human_text: str
    top_p: float
    leak: float
    carry_over: float
    disclosure: float
    teacher: str | None
    distillation: float

    counts = learned = distribution = first_corpus = np.empty(0)
    tokens = first_tokens = 0
    machine_share = 0.0  # of `counts`
    # The next corpus: its share of fresh text, of machine-written text, and of each model's.
    fresh_share, next_machine_share = 1.0, 0.0
    model_shares: list[float]

    def collect(self, fresh_share: float, fresh: np.ndarray, machine: np.ndarray) -> None:
        """Draw this generation's corpus from its mixture of fresh and model text."""
        generation, size = self.model.generation, self.training_tokens
        stream = self.model.streams.number("corpus", self.name, generation)
        counts = draws.multinomial(size, fresh_share, fresh, machine, stream)
        if not generation:
            self.first_corpus, self.first_tokens = counts / size, size
        if self.data == "accumulate" and generation:
            self.counts, self.tokens = self.counts + counts, self.tokens + size
        else:
            self.counts, self.tokens = counts, size
        newest = size / self.tokens
        self.machine_share = rules.mixture(newest, self.next_machine_share, self.machine_share)

    @property
    def first_counts(self) -> np.ndarray:
        """The counts of corpus 0."""
        return np.rint(self.first_corpus * self.first_tokens)

    def train(self, counts: np.ndarray) -> np.ndarray:
        """The distribution learned from `counts`: P ∝ g(count), blended with its last model."""
        # Small counts look their weight up. The table grows with the corpus, so few are left.
        size = 2**12 if self.tokens < 10**7 else 2**16
        table = _weight_table(size, self.temperature, self.singleton_weight, self.truncation)
        learned = np.empty(counts.size)
        large = kernels.gather(counts, table, learned)
        learned[large] = rules.sharpened(counts[large], self.temperature)
        if not kernels.normalize(learned):
            learned[counts.argmax()] = 1.0  # no type survived, which is total collapse
        if self.carry_over and self.model.generation:
            return rules.mixture(self.carry_over, self.learned, learned)
        return learned

    def release(self, marked: np.ndarray) -> np.ndarray:
        """What the model writes: with the pretrained base leaking through, then cut to top-p."""
        if self.leak:
            marked = rules.mixture(self.leak, self.model.pretrained, marked)
        return _nucleus(marked, self.top_p) if self.top_p < 1 else marked

    def pruning_probability(self) -> float:
        """p, or NaN where a type outlives its corpus, so that the formula does not apply."""
        if self.data == "accumulate" or self.carry_over:
            return math.nan
        if self.truncation > 1 or self.top_p < 1:
            return 1.0
        return float(_pruning(self.temperature, self.singleton_weight, self.training_tokens))


@lru_cache(maxsize=64)
def _weight_table(
    size: int, temperature: float, singleton_weight: float, truncation: int
) -> np.ndarray:
    table = rules.count_weight(np.arange(size + 1.0), temperature, singleton_weight)
    table[:truncation] = 0
    return table


def _nucleus(distribution: np.ndarray, top_p: float) -> np.ndarray:
    """Keep the fewest likeliest types that reach `top_p`. Ties go to the commoner in H0."""
    ranked = np.sort(distribution[distribution > 0])[::-1]
    size = min(int(np.searchsorted(ranked.cumsum(), top_p)) + 1, ranked.size)
    kept = distribution > ranked[size - 1]
    kept[np.flatnonzero(distribution == ranked[size - 1])[: size - np.count_nonzero(kept)]] = True
    nucleus = distribution * kept
    kernels.normalize(nucleus)
    return nucleus
