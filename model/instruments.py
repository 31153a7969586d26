"""The instruments of Track A and Track B. They read the state and never change it."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from . import rules
from .compiled import kernels
from .measures import MEASURES, TRACK_B, Measure, Moment, Weights
from .scenario.settings import Scenario

type Readings = tuple[float, ...]  # in the order of `measures`

# The kernels give the first six of Track B. Any others are summed from their records.
_UNCOMPILED = [MEASURES[name] for name in TRACK_B[6:]]


class RareWords(NamedTuple):
    """The words that generation 0 had only a few times: which types, and how many."""

    marked: np.ndarray
    number: int

    @classmethod
    def of(cls, counts: np.ndarray, rare_count: int) -> RareWords:
        marked = rules.is_rare(counts, rare_count)
        return cls(marked, int(np.count_nonzero(marked)))

    def in_use(self, weights: np.ndarray) -> Readings:
        """The vocabulary of a text, and the share of these words that survive in it."""
        vocabulary, survivors = kernels.present(weights, self.marked)
        return float(vocabulary), survivors / self.number if self.number else math.nan


class Instruments:
    """Both tracks, under one scenario's conventions."""

    def __init__(self, scenario: Scenario, base: np.ndarray) -> None:
        self.base = base
        self.tail_rank = scenario.tail_rank
        self.base_tail_mass = float(base[self.tail_rank :].sum())
        self.probes = scenario.probes
        self._head, *_ = bands = [slice(low - 1, high) for low, high in scenario.bands().values()]
        levels = [self.probes.recall_share * base[band] for band in bands]
        head = base[self._head]
        weights = head if self.probes.quality_weighting == "base" else np.ones_like(head)
        self._probing: tuple[Any, ...] = (
            np.array([band.start for band in bands]),
            *levels,
            weights / weights.sum(),
            float(rules.floored_log(0.0, self.probes.quality_floor)),
        )
        self._log_floor = float(rules.floored_log(0.0, self.probes.perplexity_floor))
        self._of_base = kernels.remainders(base, self.tail_rank)

    def of_counts(self, counts: np.ndarray, tokens: float, rare: RareWords) -> Readings:
        """TRACK_B's plug-in values on a sample of `tokens`."""
        sums = kernels.track_b(0.0, self.base, 1 / tokens, counts, self.tail_rank, self._of_base)
        return *sums, *rare.in_use(counts), *self._others(lambda: counts / tokens, rare)

    def of_mixture(
        self, share: float, first: np.ndarray, rest: np.ndarray, rare: RareWords
    ) -> Readings:
        """TRACK_B of the distribution share·first + (1 − share)·rest."""
        of_first = self._of_base if first is self.base else kernels.NO_REMAINDERS
        sums = kernels.track_b(share, first, 1 - share, rest, self.tail_rank, of_first)
        mixed = partial(rules.mixture, share, first, rest)
        if share and first is self.base:  # which has every type
            in_use = float(first.size), 1.0 if rare.number else math.nan
        else:
            in_use = rare.in_use(mixed())
        return *sums, *in_use, *self._others(mixed, rare)

    def of_model(self, model: np.ndarray, rare: RareWords) -> Readings:
        """TRACK_B and then TRACK_A of a model's output distribution."""
        sums = kernels.model_sums(model, self.base, self._log_floor, self.tail_rank, self._of_base)
        *recalls, quality = kernels.probe(model, *self._probing)
        probes = self.probes
        if probes.quality_weighting == "model":
            head, floor = model[self._head], probes.quality_floor
            quality = float(rules.quality(head, np.maximum(head, floor), floor))
        benchmark = math.sumprod(probes.weights, recalls) / sum(probes.weights)
        track_b = *sums[:4], *rare.in_use(model), *self._others(lambda: model, rare)
        return (*track_b, *recalls, benchmark, quality, math.exp(sums[4]))

    def weights(self, rare: RareWords) -> Weights:
        tail = np.arange(self.base.size) >= self.tail_rank
        return Weights(tail, tail / tail.sum(), rare.marked / (rare.number or math.nan))

    def _others(self, shares: Callable[[], np.ndarray], rare: RareWords) -> Readings:
        return plug_in(_UNCOMPILED, shares(), self.weights(rare)) if _UNCOMPILED else ()


def plug_in(measures: Sequence[Measure], shares: np.ndarray, weights: Weights) -> Readings:
    """Track B measures of a distribution, by their definitions."""
    moments: dict[Moment, Callable[[], np.ndarray]] = {
        "mass": lambda: shares,
        "presence": lambda: shares > 0,
        "entropy": lambda: -shares * np.log(np.where(shares > 0, shares, 1)),
        "concentration": lambda: shares**2,
    }
    return tuple(float(each.term(moments, weights).sum()) for each in measures)
