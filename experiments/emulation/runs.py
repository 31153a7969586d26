"""One run of the agents, measured as a table was. Workers import this, so it needs no JAX."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ...agents.ecology import Ecology
from ...agents.sampling import Sampler
from ...model.errors import InputError
from ...model.measures import ALL_TRACK_B, MEASURES
from ...model.scenario.settings import Scenario
from ..truth import at_rest, from_collapse, healthy_coverage, run_on

type Run = tuple[int, Mapping[str, float]]  # its number, and its values of the free settings


@dataclass(frozen=True)
class Recipe:
    """Attributes:
    scenario: It ends at the table's last generation.
    columns: What a run records: the agents' variables, `richness` and `fresh_tail`.
    measured: The table's columns, of which the `relative` are shares of the `first` generation's.
    samples: For each generation at which Track B was measured on a sample, its size.
    series: How many replicates each run is the mean of, in the measured columns.
    """

    scenario: Scenario
    kinds: Sequence[type]
    seed: int
    columns: Sequence[str]
    measured: Sequence[str]
    relative: Sequence[str]
    first: int
    samples: Mapping[int, int]
    series: int

    def courses(self, runs: Sequence[Run]) -> np.ndarray:
        """Shape (runs, generations, columns)."""
        found = []
        for number, values in runs:
            scenario, numbers = self.scenario.with_values(values), range(self.series)
            lived = np.array([self._course(scenario, number * self.series + n) for n in numbers])
            found.append(np.where(np.isin(self.columns, self.measured), lived.mean(0), lived[0]))
        return np.array(found, np.float32)

    def onward(self, runs: Sequence[Run]) -> np.ndarray:
        """Where each settles from the last generation, with its settings held: (runs, 2)."""
        ecologies = (self._ecology(self.scenario.with_values(x), n).run() for n, x in runs)
        return np.array([[*at_rest(run_on(ecology)).values()] for ecology in ecologies])

    def collapse(self, runs: Sequence[Run]) -> np.ndarray:
        """The same from a collapse."""
        scenarios = ((n, self.scenario.with_values(x)) for n, x in runs)
        starts = ((n, from_collapse(x, x.generations)) for n, x in scenarios)
        return np.array([[*at_rest(self._ecology(x, n).run()).values()] for n, x in starts])

    def _ecology(self, scenario: Scenario, replicate: int) -> Ecology:
        return Ecology(scenario, seed=self.seed, replicate=replicate, agents=self.kinds)

    def _course(self, scenario: Scenario, replicate: int) -> np.ndarray:
        ecology, sampled = self._ecology(scenario, replicate), {}
        sampler = Sampler(ecology.streams)
        sources = {MEASURES[name].source for name in self.measured if name in ALL_TRACK_B}
        for generation, size in sorted(self.samples.items()):
            ecology.run_for(generation - ecology.generation)
            whole = size >= min(trainer.tokens for trainer in ecology.trainers)
            for source in sources - ({"corpus"} if whole else set()):
                for name, value in sampler.values(ecology, source, size).items():
                    sampled[generation, name] = value
        records, tail = ecology.run().datacollector.model_vars, slice(scenario.tail_rank, None)
        further = {
            "richness": np.divide(records["coverage"], healthy_coverage(ecology)),
            "fresh_tail": ecology.fresh[tail].sum() / ecology.base[tail].sum(),
        }
        found = records | further
        course = np.column_stack(np.broadcast_arrays(*(found[name] for name in self.columns)))
        ecology.dissolve()
        for (generation, name), value in sampled.items():
            if name in self.measured:
                course[generation, self.columns.index(name)] = value
        with np.errstate(all="ignore"):
            return course / np.where(np.isin(self.columns, self.relative), course[self.first], 1)


def refuse_impossible(scenario: Scenario, points: Sequence[Mapping[str, float]]) -> None:
    """Every run must be one that the agents can live."""
    for values in points:
        try:
            scenario.with_values(values)
        except InputError as error:
            raise InputError(f"{error}. The free ranges allow that, so narrow them") from None
