"""The agents' futures, one run for each draw of a fit, measured as the fitted data were."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from ...agents.ecology import Ecology
from ...agents.sampling import Sampler
from ...inference.forecast.basis import Basis
from ...model.compiled.streams import Streams
from ...model.measures import ALL_TRACK_B, MEASURES
from ...model.scenario import casting
from ...model.scenario.changes import SettingValues
from ...model.scenario.settings import Scenario
from ...tables.results.forecast import Changes
from ..fitted import FittedEcology
from ..truth import healthy_coverage
from .changes import changed, held

_PAST_RUNS = 15  # only their averages are used


class Runs:
    """A run has the same random numbers under every setting that is tried on it."""

    def __init__(
        self, fitted: FittedEcology, kinds: list[type], basis: Basis, advance: Callable[[], object]
    ) -> None:
        self.fitted, self.basis, self.advance = fitted, basis, advance
        self.kinds = kinds
        self.coordinates = fitted.coordinates[basis.draws] if fitted.point else None

    @cached_property
    def past(self) -> np.ndarray:
        """The fitted generations in the first runs: shape (runs, generations, measures)."""
        scenarios = (self._before(run, {}, self.basis.last) for run in range(_PAST_RUNS))
        return np.array([self._lived(run, x, x, 0) for run, x in enumerate(scenarios)])

    def scenarios(self, changes: Changes, run: int) -> tuple[Scenario, Scenario]:
        """One run's, before the changes and after."""
        first, *_ = generations = self.basis.generations.tolist()
        before = self._before(run, changes, generations[-1])
        return before, changed(before, changes, first, self.basis.share_errors[run])

    def future(self, changes: Changes, run: int) -> np.ndarray:
        """Generation 0 and then those forecast: shape (1 + generations, measures)."""
        first, (before, after) = int(self.basis.generations[0]), self.scenarios(changes, run)
        self.advance()
        rows = self._lived(run, before if first else after, after, first)
        return rows if first else np.vstack([rows[:1], rows])

    def _before(self, run: int, changes: Changes, generations: int) -> Scenario:
        scenario = held(self.fitted.scenario(self.basis.draws[run]), generations)
        # The fit's scores, like real ones, do not let a lost type outweigh all the rest.
        floors = ("probes.perplexity_floor", "probes.quality_floor") * (not self.fitted.record.free)
        extra: SettingValues = dict.fromkeys(floors, 0.5 / scenario.training_tokens)
        if any(key.startswith("writers.") for key in changes):  # a branch cannot add writers
            extra["writers.count"] = changes.get(
                "writers.count", scenario.writers.count or casting.USUAL_WRITERS
            )
        return scenario.changed(extra)

    def _lived(self, run: int, before: Scenario, after: Scenario, first: int) -> np.ndarray:
        basis = self.basis
        ecology = Ecology(before, seed=basis.seed, replicate=run, agents=self.kinds)
        sampler = Sampler(Streams(basis.seed, run))
        healthy = healthy_coverage(ecology)
        rows = [self._read(ecology, sampler, healthy)]
        while ecology.running:
            if ecology.generation + 1 == first:
                ecology, former = ecology.branch(after), ecology
                former.dissolve()
                healthy = healthy_coverage(ecology)
            ecology.step()
            if ecology.generation >= first:
                rows.append(self._read(ecology, sampler, healthy))
        ecology.dissolve()
        values = np.array(rows)
        return values / np.where(np.isin(basis.measures, basis.relative), values[0], 1)

    def _read(self, ecology: Ecology, sampler: Sampler, healthy: float) -> list[float]:
        basis, row = self.basis, ecology.row
        row |= {name: row[f"offered_{name}"] for name in ("synthetic_share", "mediation")}
        row["richness"] = row["coverage"] / healthy
        sources = {MEASURES[name].source for name in basis.measured if name in ALL_TRACK_B}
        if sources == {"human"}:
            row["machine_share"] = row["mediation"]
        if size := int(basis.sample[min(ecology.generation, basis.last)]):
            batch = min(trainer.training_tokens for trainer in ecology.trainers)
            pile = min(trainer.tokens for trainer in ecology.trainers)  # more, if it accumulates
            for source in sources - {"corpus"}:
                row |= sampler.values(ecology, source, size)
            if "corpus" in sources and size < batch:
                row |= sampler.values(ecology, "corpus", size * pile // batch)
        return [row[name] for name in basis.measures]
