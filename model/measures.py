"""The instruments of Track A and Track B. They read the state and never change it."""

import math

import numpy as np

from . import kernels, rules
from .columns import SOURCE_PREFIX, TRACK_A, TRACK_B
from .scenario import Scenario

_COLUMNS = {source: [prefix + name for name in TRACK_B] for source, prefix in SOURCE_PREFIX.items()}
_OF_MODEL = (*_COLUMNS["model"], *TRACK_A)


class Instruments:
    """Both tracks, under one scenario's conventions."""

    def __init__(self, scenario: Scenario, base: np.ndarray) -> None:
        self.base = base
        self.tail_rank = scenario.tail_rank
        self.base_tail_mass = float(base[self.tail_rank :].sum())
        self.probes = scenario.probes
        self._head, *_ = bands = [slice(low - 1, high) for low, high in scenario.bands().values()]
        levels = [rules.recall_level(base[band], self.probes.recall_share) for band in bands]
        self._bands = (
            np.array([band.start for band in bands]),
            np.concatenate(levels),
            np.cumsum([0, *map(len, levels)]),
        )
        head = base[self._head]
        weights = head if self.probes.quality_weighting == "base" else np.ones_like(head)
        self._quality_weights = weights / weights.sum()
        self._log_floor = float(rules.floored_log(0.0, self.probes.perplexity_floor))
        self._quality_log_floor = float(rules.floored_log(0.0, self.probes.quality_floor))
        self._recalls = np.empty(len(bands))

    def of_counts(self, source: str, counts: np.ndarray, tokens: float) -> dict[str, float]:
        """Track B's plug-in values on a sample of `tokens`."""
        values = kernels.track_b(1 / tokens, counts, 0.0, counts, self.tail_rank)
        return dict(zip(_COLUMNS[source], values, strict=True))

    def of_mixture(
        self, source: str, share: float, first: np.ndarray, rest: np.ndarray
    ) -> dict[str, float]:
        """Track B of the distribution share·first + (1 − share)·rest."""
        values = kernels.track_b(share, first, 1 - share, rest, self.tail_rank)
        return dict(zip(_COLUMNS[source], values, strict=True))

    def of_model(self, model: np.ndarray) -> dict[str, float]:
        """Both tracks of a model's output distribution."""
        *track_b, loss = kernels.model_sums(model, self.base, self._log_floor, self.tail_rank)
        kernels.probe(model, *self._bands, self._recalls)
        recalls, weights = self._recalls.tolist(), self.probes.weights
        benchmark = math.sumprod(weights, recalls) / sum(weights)
        track_a = (*recalls, benchmark, self._quality(model[self._head]), math.exp(loss))
        return dict(zip(_OF_MODEL, (*track_b, *track_a), strict=True))

    def _quality(self, head: np.ndarray) -> float:
        if self.probes.quality_weighting == "model":
            floor = self.probes.quality_floor
            return float(rules.quality(head, np.maximum(head, floor), floor))
        return -kernels.model_sums(head, self._quality_weights, self._quality_log_floor, 0)[-1]
