"""Measurements not yet made, as the table that they are expected to give."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from ...model.scenario.arms import Arm
from ...tables.layouts.names import KEYS
from ...tables.results.design import Candidate
from ...tables.table import Table
from ..knowns import Knowns
from ..observation.prediction import predict
from ..observation.problem import Problem, make_problem
from ..parameters import INDEX
from ..selection.laplace import Mode


@dataclass(frozen=True)
class Experiment:
    """Candidate measurements of one condition of a world that is taken as true.

    Attributes:
        world: The true model, at its mode on `source`.
        measured: Whether `source` is real, and so stays in every later fit. Else it is a pilot run.
        knowns: What the later fit will be told.
        generations: When the candidates are measured.
        series: How many independent series, if `source` is a pilot.
        arms: The design of `source`'s arms, if it is a lineage's. It then fixes s.
    """

    world: Mode
    index: int
    source: Table
    measured: bool
    knowns: Knowns
    candidates: Mapping[str, Candidate]
    generations: np.ndarray
    series: int = 1
    arms: Mapping[str, Arm] = field(default_factory=dict)

    @property
    def last(self) -> int:
        return int(self.generations[-1])

    @property
    def seen_until(self) -> int | None:
        return self.world.problem.conditions[self.index].last if self.measured else None

    @property
    def labels(self) -> list[str]:
        """Of the series that are measured."""
        if self.measured:
            return list(self._own_rows()["series"].unique())
        return [str(number) for number in range(self.series)]

    def readings(self, columns: Iterable[str]) -> dict[str, list[int]]:
        """The generations at which each column will then have been measured."""
        rows = self._own_rows() if self.measured else pd.DataFrame()
        earlier = {name: rows["generation"][rows[name].notna()] for name in {*columns} & {*rows}}
        return {
            name: sorted({*self.generations.tolist(), *earlier.get(name, ())}) for name in columns
        }

    @cached_property
    def coordinates(self) -> np.ndarray:
        """The world's, with curves in time restated for the longer span."""
        coordinates = self.world.coordinates.copy()
        stretch = self.last / self.world.problem.conditions[self.index].last
        for name in ("mediation", "synthetic"):
            coordinates[self.index, INDEX[f"{name}_midpoint"]] /= stretch
            coordinates[self.index, INDEX[f"{name}_steepness"]] += np.log(stretch)
        return coordinates

    @cached_property
    def expected(self) -> dict[str, np.ndarray]:
        """Each column's expected course, to the last generation."""
        # Any values lay out the problem. Its s comes from the source alone.
        filler = {name: np.ones(self.last + 1) for name in {*self.candidates, "tail_mass"}}
        filler.pop("synthetic_share", None)
        problem = make_problem(self._table(self.source.rows, filler), self.world.problem.knowns)
        course = self.world.courses[self.index]
        longer = problem.conditions[self.index].course._replace(
            ratchet=course.ratchet, human_text=course.human_text
        )
        outputs = predict(problem, longer, self.coordinates[[self.index]])[0]
        return dict(zip(problem.outputs, outputs.T, strict=True))

    def problem(self, *, with_share: bool) -> Problem:
        """The fit's input with every candidate measured, or all but s."""
        names = [name for name in self.candidates if with_share or name != "synthetic_share"]
        values = {name: self.expected[name] for name in names}
        table = self._table(self.source.rows if self.measured else None, values)
        return make_problem(table, self.knowns)

    def planned(self, problem: Problem) -> np.ndarray:
        """Which of this condition's cells in `problem` are not yet measured."""
        cells = problem.conditions[self.index].cells
        old = self.world.problem.conditions[self.index].cells
        names = np.array(self.world.problem.outputs)[old.column]
        done = {*zip(old.generation, names, strict=True)} if self.measured else ()
        pairs = zip(cells.generation, np.array(problem.outputs)[cells.column], strict=True)
        return np.array([pair not in done for pair in pairs])

    def _table(self, old: pd.DataFrame | None, values: Mapping[str, np.ndarray]) -> Table:
        """`old`, with `values` in the planned cells that it leaves empty."""
        own = self._own_rows()
        labels = self.labels if old is None else own["series"].unique()
        keys = [own["condition"].iloc[:1], list(labels), self.generations]
        new = pd.DataFrame(index=pd.MultiIndex.from_product(keys, names=KEYS))
        when = new.index.get_level_values("generation")
        designed = ("synthetic_share", "synthetic_share_se") if self.arms else ()
        for name in own.columns.intersection(["sample_tokens", "training_tokens", *designed]):
            new[name] = own[name].iloc[-1]
        for name, course in values.items():
            candidate = self.candidates.get(name, Candidate(0, 0, False))
            new[name] = course[when]
            new[f"{name}_se"] = candidate.error * (abs(course[when]) if candidate.relative else 1)
        if old is not None:
            kept = old.set_index(KEYS)
            for name in values.keys() & kept.columns:
                new.loc[kept[name].reindex(new.index).notna(), f"{name}_se"] = np.nan
            order = kept.index.append(new.index.difference(kept.index))
            new = kept.combine_first(new).reindex(order)
        return replace(self.source, rows=new.reset_index())

    def _own_rows(self) -> pd.DataFrame:
        rows, name = self.source.rows, self.world.problem.conditions[self.index].name
        apart = (rows["condition"] + " " + rows["series"]).str.strip()
        return rows.loc[(rows["condition"] == name) | (apart == name)]
