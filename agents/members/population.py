"""The writers as a whole: their text is pooled, so that it is drawn once, and their niches."""

import math
from typing import NamedTuple

import numpy as np

from ...model.compiled import kernels
from ...model.compiled.streams import Streams
from ...model.errors import InputError
from ...model.rules import Array
from ...model.scenario import casting
from ...model.scenario.settings import Scenario
from .recruiting import adjacency, cohorts

POSTED = ("output", "mediation", "novelty", "declaration", "alpha")
_GOLDEN = (math.sqrt(5) - 1) / 2  # its multiples spread evenly over any run of ranks


class Text(NamedTuple):
    """Volumes of some writers' text, as shares of what all could write, and sums over it."""

    fresh: Array
    derivative: Array  # unmediated but not fresh: distributed as the writer's model
    declared: Array  # mediated, and labelled so
    hidden: Array  # mediated, and not labelled
    novelty_sum: Array
    alpha_sum: Array
    alpha_novelty_sum: Array

    @property
    def volume(self) -> Array:
        return self.fresh + self.derivative + self.declared + self.hidden


class Population:
    """One column of `postings` a writer, pooled each generation by group, niche and model."""

    def __init__(self, settings: Scenario, streams: Streams) -> None:
        self.streams, self.cohorts = streams, list(cohorts(settings, streams))
        self.groups, self.niches = [c.group for c in self.cohorts], casting.niche_names(settings)
        self.count = self.cohorts[-1].members.stop
        self.postings = np.zeros((len(POSTED), self.count))
        self.rows = tuple(self.postings)
        # Each writer's group, niche and model. One past the last trainer stands for the market.
        self.places = np.zeros((3, self.count), np.int16)
        self.potential = np.zeros(self.count)
        for index, cohort in enumerate(self.cohorts):
            for row, place in zip(self.places, (index, cohort.niche, cohort.model), strict=True):
                row[cohort.members] = place
            self.potential[cohort.members] = cohort.output
        self.capacity = float(self.potential.sum())
        shape = (len(self.groups), len(self.niches) or 1, len(casting.trainer_names(settings)) + 1)
        self._shape: dict[str, int] = dict(zip(("group", "niche", "model"), shape, strict=True))
        cells = np.ravel_multi_index(tuple(self.places), shape)
        used, self._cell = np.unique(cells, return_inverse=True)
        self._cell_places = dict(zip(self._shape, np.unravel_index(used, shape), strict=True))
        self._sums = np.zeros((used.size, len(Text._fields)))
        self._total = np.zeros(len(Text._fields))
        self.capacities = {
            place: np.bincount(row, self.potential, self._shape[place]) / self.capacity
            for place, row in zip(self._shape, self.places, strict=True)
        }
        self._uniforms: dict[str, np.ndarray] = {}
        self.network = adjacency(settings.writers.network, self.count, streams)
        self._influenced = any(casting.writer_traits(settings, g).influence for g in self.groups)
        self.diversity = np.ones(shape[1])
        self.neighbours_mediation = np.zeros(self.count if self._influenced else 0)
        self.total, self.participation = Text(*self._total.tolist()), 1.0

    def show(self, diversity: np.ndarray) -> None:
        """Let the writers see each niche's diversity, and what their neighbours last did."""
        self.diversity = diversity
        self._uniforms.clear()
        if self._influenced:
            self._listen()

    def pool(self) -> None:
        """Sum the offers that have been posted."""
        faulty = kernels.pool(self.postings, self._cell, self.capacity, self._sums, self._total)
        if faulty >= 0:
            posted = dict(zip(POSTED, self.postings[:, faulty].tolist(), strict=True))
            raise InputError(
                f"writer {faulty} offered {posted}: output must be finite and at least 0, "
                "and mediation, novelty and declaration from 0 to 1"
            )
        self.total = Text(*self._total.tolist())
        self.participation = round(self.total.volume, 9)  # exactly 1 until somebody leaves

    def by(self, place: str) -> Text:
        """This generation's text by "group", "niche" or "model", as arrays."""
        sums = np.zeros((self._shape[place], len(Text._fields)))
        np.add.at(sums, self._cell_places[place], self._sums)
        return Text(*sums.T)

    def by_source(self, market: list[float]) -> list[list[float]]:
        """For each trainer, the derivative, declared and hidden text that its model shaped."""
        if len(market) == 1:
            return [list(self.total[1:4])]
        return (self._uses(market).T @ self._sums[:, 1:4]).tolist()

    def by_group_and_source(self, market: list[float]) -> np.ndarray:
        """The text of each group (rows) that each trainer's model shaped."""
        shaped = np.zeros((len(self.groups), len(market)))
        volumes = self._sums[:, 1:4].sum(axis=1, keepdims=True)
        np.add.at(shaped, self._cell_places["group"], self._uses(market) * volumes)
        return shaped

    def _uses(self, market: list[float]) -> np.ndarray:
        return np.vstack([np.eye(len(market)), market])[self._cell_places["model"]]

    def uniforms(self, decision: str, generation: int) -> np.ndarray:
        """One uniform number a writer, the same whether they are cohorts or individuals."""
        if decision not in self._uniforms:
            generator = self.streams.generator("writers", decision, generation)
            self._uniforms[decision] = generator.random(self.count)
        return self._uniforms[decision]

    def _listen(self) -> None:
        """The last mediation of each writer's active neighbours, or its own if it has none."""
        active, mediation = (self.postings[0] > 0).astype(float), self.postings[1]
        if self.network is None:
            heard, voices = (active * mediation).sum(), active.sum()
        else:
            heard, voices = self.network @ (active * mediation), self.network @ active
        self.neighbours_mediation = np.where(voices > 0, heard / np.maximum(voices, 1), mediation)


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
        weights = np.divide(voices, self.sizes, out=np.zeros_like(voices), where=voices > 0)
        return weights[self.owner]
