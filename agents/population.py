"""The writers as a whole: recruiting them, and pooling their text so that it is drawn once."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..model.compiled import kernels
from ..model.errors import InputError
from ..model.scenario import casting
from .member import drawn
from .network import adjacency
from .writer import Writer

if TYPE_CHECKING:
    from .ecology import Ecology

POSTED = ("output", "mediation", "novelty", "declaration", "alpha")


class Text(NamedTuple):
    """Volumes of some writers' text, as shares of what all could write, and sums over it."""

    fresh: Any
    derivative: Any  # unmediated but not fresh: distributed as the writer's model
    declared: Any  # mediated, and labelled so
    hidden: Any  # mediated, and not labelled
    novelty_sum: Any
    alpha_sum: Any
    alpha_novelty_sum: Any

    @property
    def volume(self) -> Any:
        """All of it."""
        return self.fresh + self.derivative + self.declared + self.hidden


class Population:
    """One column of `postings` a writer, pooled each generation by group, niche and model."""

    def __init__(self, ecology: Ecology, kind: type[Writer]) -> None:
        self.ecology = ecology
        settings = ecology.settings
        sizes = casting.group_sizes(settings)
        self.groups, self.niches = list(sizes), casting.niche_names(settings)
        self.count = sum(sizes.values())
        self.writers: list[Writer] = []
        self.postings = np.zeros((len(POSTED), self.count))
        self._rows = tuple(self.postings)
        # Each writer's group, niche and model. One past the last trainer stands for the market.
        self.places = np.zeros((3, self.count), np.int16)
        self.potential = np.zeros(self.count)
        start = 0
        for index, (group, size) in enumerate(sizes.items()):
            self._recruit(kind, index, group, slice(start, start + size))
            start += size
        self.capacity = float(self.potential.sum())
        shape = (len(self.groups), len(self.niches) or 1, len(ecology.trainers) + 1)
        used, self._cell = np.unique(
            np.ravel_multi_index(tuple(self.places), shape), return_inverse=True
        )
        self._cell_places: dict[str, np.ndarray] = dict(
            zip(("group", "niche", "model"), np.unravel_index(used, shape), strict=True)
        )
        self._sums = np.zeros((used.size, len(Text._fields)))
        self._total = np.zeros(len(Text._fields))
        self._shape = dict(zip(self._cell_places, shape, strict=True))
        self.capacities = {
            place: np.bincount(row, self.potential, self._shape[place]) / self.capacity
            for place, row in zip(self._shape, self.places, strict=True)
        }
        self.has_removals = False
        self._uniforms: dict[str, np.ndarray] = {}
        self.network = adjacency(settings.writers.network, self.count, ecology.streams)
        self.has_ratchet = any(writer.alpha is not None for writer in self.writers)
        self._influenced = any(casting.writer_traits(settings, g)["influence"] for g in sizes)
        self.diversity = np.ones(shape[1])
        self.neighbours_mediation = np.zeros(self.count if self._influenced else 0)
        self.total, self.participation = Text(*self._total.tolist()), 1.0

    def _recruit(self, kind: type[Writer], index: int, group: str, members: slice) -> None:
        ecology, size = self.ecology, members.stop - members.start
        traits = casting.writer_traits(ecology.settings, group)
        traits = drawn(traits, ecology.streams, "writers", group, size=size)
        traits["habit"] = traits.pop("mediation")
        names = [trainer.name for trainer in ecology.trainers]
        model = self._choose(traits.pop("model"), names, len(names), size, group, "model")
        traits["niche"] = self._choose(traits["niche"], self.niches, 0, size, group, "niche")
        for row, place in zip(self.places, (index, traits["niche"], model), strict=True):
            row[members] = place
        self.potential[members] = traits["output"]
        if not ecology.settings.writers.individuals:
            self.writers.append(kind(ecology, group, traits, members))
            return
        varied = {name: x.tolist() for name, x in traits.items() if isinstance(x, np.ndarray)}
        for person in range(size):
            own = traits | {name: values[person] for name, values in varied.items()}
            self.writers.append(kind(ecology, group, own, members.start + person))

    def _choose(self, choice: Any, names: list[str], default: int, size: int, *stream: str) -> Any:
        if not isinstance(choice, dict):
            return default if choice is None else names.index(choice)
        odds = np.array([choice.get(name, 0.0) for name in names])
        generator = self.ecology.streams.generator("trait", "writers", *stream)
        return generator.choice(len(names), size, p=odds / odds.sum())

    def write(self, diversity: np.ndarray) -> None:
        """Let every writer write, given each niche's diversity, and pool the text."""
        self.diversity = diversity
        self._uniforms.clear()
        if self._influenced:
            self._listen()
        if self.has_removals:
            self.writers[:] = [writer for writer in self.writers if writer in self.ecology.agents]
            self.postings[0], self.has_removals = 0.0, False
        for writer in self.writers:
            writer.step()
        faulty = kernels.pool(self.postings, self._cell, self.capacity, self._sums, self._total)
        if faulty >= 0:
            posted = dict(zip(POSTED, self.postings[:, faulty].tolist(), strict=True))
            raise InputError(
                f"writer {faulty} offered {posted}: output must be finite and at least 0, "
                "and mediation, novelty and declaration from 0 to 1"
            )
        self.total = Text(*self._total.tolist())
        self.participation = round(self.total.volume, 9)  # exactly 1 until somebody leaves

    def post(self, writer: Writer) -> None:
        """Take one writer's offer."""
        members = writer.members
        output, mediation, novelty, declaration, alpha = self._rows
        output[members] = writer.output * writer.active
        mediation[members] = writer.mediation
        novelty[members] = writer.novelty
        declaration[members] = writer.declaration
        alpha[members] = 0.0 if writer.alpha is None else writer.alpha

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

    def uniforms(self, decision: str) -> np.ndarray:
        """One uniform number a writer, the same whether they are cohorts or individuals."""
        if decision not in self._uniforms:
            generator = self.ecology.streams.generator("writers", decision, self.ecology.generation)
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
