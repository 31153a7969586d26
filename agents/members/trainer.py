"""Trainers: each draws a corpus from what its curator admitted, and trains a model on it."""

import math
from functools import lru_cache

import numpy as np

from ...model import rules, variety
from ...model.compiled import draws, kernels, urns
from ...model.lifetime import pruning_probability
from .world import Member

_UNSCATTERED = 1e-6  # less than this shows in no count
_pruning = lru_cache(maxsize=256)(pruning_probability)


class Trainer(Member):
    """One lineage of models.

    `counts` is its corpus, `learned` is what training made of it, and `distribution` is what the
    model writes, with any watermark. Each is an array over the types. A trainer that subsamples
    keeps every corpus in its `archive`, and trains on a `sample` of that.
    """

    _table = "trainer"
    market_share: float
    training_tokens: int
    temperature: float
    singleton_weight: float
    truncation: int
    data: str
    human_text: str
    top_p: float
    top_k: int | None
    leak: float
    carry_over: float
    disclosure: float
    teacher: str | None
    distillation: float

    counts = learned = distribution = first_corpus = archive = sample = np.empty(0)
    tokens = first_tokens = 0
    machine_share = 0.0  # of `counts`
    # If it is neural: the fresh share of what it trains on, and the variety that it finds in that,
    # in its first corpus and in its own model's text.
    human_share = 1.0
    trained_variety = first_variety = written_variety = math.nan
    # The next corpus: its share of fresh text, of machine-written text, and of each model's.
    fresh_share, next_machine_share = 1.0, 0.0
    model_shares: list[float]

    def collect(self, fresh_share: float, fresh: np.ndarray, machine: np.ndarray) -> None:
        """Draw this generation's corpus from its mixture of fresh and model text."""
        generation, size = self.model.generation, self.training_tokens
        counts = self._drawn(fresh_share, fresh, machine)
        if self.data == "accumulate-subsample" and generation:
            self.archive = (self.archive if self.archive.size else self.counts) + counts
            stream = self.model.streams.number("subsample", self.name, generation)
            self.sample = urns.subsample(self.archive, size, stream)
        elif self.archive.size:
            self.archive = self.sample = np.empty(0)
        if not generation:
            self.first_corpus, self.first_tokens = counts / size, size
        if self.data == "accumulate" and generation:
            self.counts, self.tokens = self.counts + counts, self.tokens + size
        else:
            self.counts, self.tokens = counts, size
        if self.model.settings.variety_kept is not None:
            self._learn_variety(fresh_share)
        newest = size / self.tokens
        self.machine_share = rules.mixture(newest, self.next_machine_share, self.machine_share)

    def _learn_variety(self, fresh_share: float) -> None:
        world, settings = self.model, self.model.settings
        if math.isnan(self.first_variety):
            found = variety.variety(np.count_nonzero(self.lesson), self.lesson.sum(), world.base)
            self.trained_variety = self.first_variety = found
        else:
            newest = 1.0 if self.data == "replace" else 1 / (world.generation + 1)
            self.trained_variety, self.human_share = variety.after_batch(
                (self.trained_variety, self.human_share),
                (self.first_variety, self.written_variety),
                fresh_share,
                newest,
                settings.burst_rise + settings.leak_decline,
            )
        learning = settings.variety_kept, settings.variety_memory, settings.variety_shift
        luck = world.streams.generator("variety", self.name, world.generation).standard_normal()
        usual = variety.learned_variety(self.trained_variety, self.human_share, *learning)
        self.written_variety = float(np.clip(usual + settings.variety_noise * luck, -20, 20))

    def _drawn(self, fresh_share: float, fresh: np.ndarray, machine: np.ndarray) -> np.ndarray:
        world, size, settings = self.model, self.training_tokens, self.model.settings
        stream = world.streams.number("corpus", self.name, world.generation)
        if not world.generation and (given := settings.start_counts) and given.array.sum() == size:
            return given.array.copy()
        if world.generation and fresh_share < 1:
            machine = self.with_bursts(machine, size, 1 - fresh_share)
        if not fresh_share:
            excess = 0.0
        elif fresh is self.first_corpus:  # whose bursts are in it already
            excess = -settings.pool_depletion * min(size / self.first_tokens, 1)
        else:
            excess = self.human_dispersion(fresh_share)
            excess += settings.initial_clumping * (not world.generation)
        if excess > -_UNSCATTERED:
            growth = settings.burst_growth
            excess = rules.bursts(size * fresh, excess, growth) if excess and growth else excess
            fresh = self.scattered(fresh, excess, "bursts")
            return draws.multinomial(size, fresh_share, fresh, machine, stream)
        human = urns.thinned(fresh, size / -excess, fresh_share * -excess, stream ^ 1)
        if (missing := size - int(human.sum())) <= 0:
            return urns.subsample(human, size, stream)
        return human + draws.multinomial(missing, 0.0, fresh, machine, stream)

    def human_dispersion(self, share: float = 1.0) -> float:
        """Variance ÷ mean, less 1, of a word's count in this share of new human text, ÷ `share`."""
        settings, rarest = self.model.settings, self.training_tokens * self.model.base[-1]
        return settings.burstiness / share - rules.pool_taken(settings.pool_depletion, rarest)

    def with_bursts(self, machine: np.ndarray, tokens: int, share: float = 1.0) -> np.ndarray:
        """The rates of one batch of model text, which is this `share` of so many `tokens`."""
        settings, base = self.model.settings, self.model.base
        burstiness, growth = settings.model_burstiness, settings.burst_growth
        if settings.variety_kept is not None and not math.isnan(self.written_variety):
            vocabulary = math.exp(self.written_variety - variety.variety(1, tokens, base))
            burstiness = variety.burstiness_for(vocabulary, tokens * machine, growth)
        if not burstiness:
            return machine
        excess = rules.bursts(tokens * machine, burstiness, growth)
        return self.scattered(machine, excess / share * self.training_tokens / tokens, "repeats")

    def scattered(self, shares: np.ndarray, dispersion: rules.Array, name: str) -> np.ndarray:
        """Random shares around these, which add `dispersion` to a corpus's variance ÷ mean."""
        if np.max(dispersion) < _UNSCATTERED:
            return shares
        stream = self.model.streams.number(name, self.name, self.model.generation)
        weights = urns.dirichlet(shares / dispersion, self.training_tokens, stream) * dispersion
        return weights / weights.sum()

    @property
    def lesson(self) -> np.ndarray:
        """The counts that this generation's model trains on."""
        return self.sample if self.sample.size else self.counts

    @property
    def first_counts(self) -> np.ndarray:
        """The counts of corpus 0."""
        return np.rint(self.first_corpus * self.first_tokens)

    def train(self, counts: np.ndarray) -> np.ndarray:
        """The distribution learned from `counts`: P ∝ g(count), blended with its last model."""
        # Small counts look their weight up. The table grows with the corpus, so few are left.
        size = 2**12 if self.tokens < 10**7 else 2**16
        weights = self.singleton_weight, self.model.settings.doubleton_weight
        table = _weight_table(size, self.temperature, *weights, self.truncation)
        learned = np.empty(counts.size)
        large = kernels.gather(counts, table, learned)
        learned[large] = rules.sharpened(counts[large], self.temperature)
        if half := self.model.settings.half_learned:
            learned *= rules.learned_share(counts, half)
        if not kernels.normalize(learned):
            learned[counts.argmax()] = 1.0  # no type survived, which is total collapse
        if self.carry_over and self.model.generation:
            return rules.mixture(self.carry_over, self.learned, learned)
        return learned

    def release(self, marked: np.ndarray) -> np.ndarray:
        """What the model writes: with the pretrained base leaking through, then cut short."""
        if leak := self.leak:
            if not math.isnan(self.trained_variety):
                leak = variety.leak_at(self.trained_variety, leak, self.model.settings.leak_decline)
            marked = rules.mixture(leak, self.remembered(), marked)
        return _nucleus(marked, self.top_p, self.top_k) if self.top_p < 1 or self.top_k else marked

    def remembered(self) -> np.ndarray:
        """What this model has of the pretrained base."""
        world, settings, pretrained = self.model, self.model.settings, self.model.pretrained
        if settings.leak_fading:
            tail = slice(settings.tail_rank, None)
            diversity = self.lesson[tail].sum() / self.tokens / world.base[tail].sum()
            pretrained = pretrained.copy()
            pretrained[tail] *= rules.fading(diversity, settings.leak_fading)
            kernels.normalize(pretrained)
        return self.scattered(pretrained, settings.leak_mismatch, "mismatch")

    def pruning_probability(self) -> float:
        """p, or NaN where a type outlives its corpus, so that the formula does not apply."""
        if self.data != "replace" or self.carry_over:
            return math.nan
        if self.truncation > 1 or self.top_p < 1 or self.top_k:
            return 1.0
        if self.model.settings.half_learned:
            return math.nan
        return float(_pruning(self.temperature, self.singleton_weight, self.training_tokens))


@lru_cache(maxsize=64)
def _weight_table(
    size: int, temperature: float, singleton_weight: float, doubleton_weight: float, truncation: int
) -> np.ndarray:
    table = rules.count_weight(np.arange(size + 1.0), temperature, singleton_weight)
    table[2] *= doubleton_weight
    table[:truncation] = 0
    return table


def _nucleus(distribution: np.ndarray, top_p: float, top_k: int | None) -> np.ndarray:
    """The fewest likeliest types that reach `top_p` or `top_k`. Ties go to the commoner in H0."""
    ranked = np.sort(distribution[distribution > 0])[::-1]
    size = min(int(np.searchsorted(ranked.cumsum(), top_p)) + 1, ranked.size, top_k or ranked.size)
    kept = distribution > ranked[size - 1]
    kept[np.flatnonzero(distribution == ranked[size - 1])[: size - np.count_nonzero(kept)]] = True
    nucleus = distribution * kept
    kernels.normalize(nucleus)
    return nucleus
