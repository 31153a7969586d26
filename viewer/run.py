"""One run of the agents, lived only as far as somebody has looked."""

import threading
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ..agents.ecology import Ecology
from ..experiments.truth import healthy_coverage
from ..model.scenario.settings import Scenario

_PLOTTED_RANKS = 120

type Frame = dict[str, Any]  # one generation's records, by name


class Plan(NamedTuple):
    """`before` governs the generations before `first`, and `after` the rest."""

    before: Scenario
    after: Scenario
    first: int = 0
    agents: tuple[type, ...] = ()  # the user's own classes


class Run:
    """Any thread may ask for a generation. A frame never changes once it is made."""

    def __init__(self, plan: Plan, seed: int, replicate: int = 0) -> None:
        self.plan, self.last = plan, plan.after.generations
        self._frames: list[Frame] = []
        self._future, self._living = _lived(plan, seed, replicate), threading.Lock()

    def at(self, generation: int) -> Frame:
        while len(self._frames) <= generation:
            with self._living:
                if len(self._frames) <= generation:
                    self._frames.append(next(self._future))
        return self._frames[generation]

    def series(self, name: str, generation: int) -> np.ndarray:
        """A record from generation 0 to this one, or to the last if that is sooner."""
        end = min(generation, self.last)
        self.at(end)
        return np.array([frame[name] for frame in self._frames[: end + 1]])


def _lived(plan: Plan, seed: int, replicate: int) -> Iterator[Frame]:
    start = plan.before if plan.first else plan.after
    ecology = Ecology(start, seed=seed, replicate=replicate, agents=plan.agents)
    try:
        while True:
            yield _frame(ecology)
            if ecology.generation + 1 == plan.first:
                ecology, former = ecology.branch(plan.after), ecology
                former.dissolve()
            ecology.step()
    finally:
        ecology.dissolve()


def _frame(ecology: Ecology) -> Frame:
    """The ecology's latest records, and what the charts need besides."""
    population = ecology.population
    details = {name: rows[-1] for name, rows in ecology.recorder.details.items()}
    names = {
        "trainers": [trainer.name for trainer in ecology.trainers],
        "groups": population.groups,
        "niches": population.niches,
    }
    frame: Frame = ecology.row | names | _by_rank(ecology)
    frame |= {name: row for name, row in details.items() if not name.startswith("writer_")}
    frame["richness"] = frame["coverage"] / healthy_coverage(ecology)
    frame["writers_mediation"] = _spreads(ecology)
    return frame


def _by_rank(ecology: Ecology) -> Frame:
    """The first rank of each band of ranks, and the mean frequency of a word in it."""
    size = ecology.base.size
    starts = np.unique(np.geomspace(1, size, _PLOTTED_RANKS, endpoint=False).astype(int))
    widths = np.diff(starts, append=size + 1)
    corpus = sum(
        share * np.add.reduceat(trainer.counts, starts - 1) / trainer.tokens
        for share, trainer in zip(ecology.market, ecology.trainers, strict=True)
    )
    base = np.add.reduceat(ecology.base, starts - 1)
    return {"ranks": starts, "base_by_rank": base / widths, "corpus_by_rank": corpus / widths}


def _spreads(ecology: Ecology) -> np.ndarray:
    """Shape (groups, 3): the 5%, 50% and 95% points of mediation among those still writing."""
    groups = {name: [np.empty(0)] for name in ecology.population.groups}
    for writer in ecology.writers:
        mediation, active = np.broadcast_arrays(np.atleast_1d(writer.mediation), writer.active)
        groups[writer.name].append(mediation[active])
    pooled = map(np.concatenate, groups.values())
    return np.array([np.quantile(x if x.size else np.nan, (0.05, 0.5, 0.95)) for x in pooled])
