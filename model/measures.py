"""The instruments of Track A and Track B. They read the state and never change it."""

import math

import numpy as np

from . import kernels, rules
from .columns import SOURCE_PREFIX, TRACK_B
from .scenario import Scenario

_COLUMNS = {source: [prefix + name for name in TRACK_B] for source, prefix in SOURCE_PREFIX.items()}


class Instruments:
    """Both tracks, under one scenario's conventions."""

    def __init__(self, scenario: Scenario, base: np.ndarray) -> None:
        self.base = base
        self.tail_rank = scenario.tail_rank
        self.base_tail_mass = float(base[self.tail_rank :].sum())
        self.probes = scenario.probes
        self.bands = {name: slice(low - 1, high) for name, (low, high) in scenario.bands().items()}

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
        probes, base = self.probes, self.base
        row, benchmark = self.of_mixture("model", 1.0, model, model), 0.0
        for (name, band), weight in zip(self.bands.items(), probes.weights, strict=True):
            recalled = rules.recalled(model[band], base[band], probes.recall_share)
            row[f"recall_{name}"] = recall = int(np.count_nonzero(recalled)) / recalled.size
            benchmark += weight * recall
        row["benchmark"] = benchmark / sum(probes.weights)
        row["quality"] = self._quality(model[self.bands["head"]])
        row["perplexity"] = math.exp(kernels.cross_entropy(base, model, probes.perplexity_floor))
        return row

    def _quality(self, head: np.ndarray) -> float:
        floor = self.probes.quality_floor
        match self.probes.quality_weighting:
            case "base":
                weights = self.base[self.bands["head"]]
            case "uniform":
                weights = np.ones_like(head)
            case "model":
                weights = np.maximum(head, floor)
        return float(rules.quality(head, weights, floor))
