"""What a forecast builds on: one condition's measurements, and the draws to be run."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...model.errors import InputError, check_range
from ...tables.results.fit import FitRecord
from ...tables.table import Table
from ...tables.writing.storage import resolve_seed
from ..selection.laplace import Mode

RUNS = 200  # the ends of a 90% interval are then within about 5% of its width
MAX_GENERATIONS = 500

# The columns, the sample sizes, and the standard error of the last s.
type _Measurements = tuple[dict[str, np.ndarray], np.ndarray, float]


@dataclass(frozen=True)
class Basis:
    """Attributes:
    point: The mode of a table's fit, of which this is condition `index`. None for a fit of words.
    measured: Each fitted column over the fitted generations, as the mean of its series.
    sample: For each of those generations, the tokens that were measured, or 0 for all.
    origin: The generation to go on from, or 0 for a new run.
    generations: Those forecast. The first is the first row with changed settings.
    draws: For each run, its place in the posterior.
    share_errors: For each run, how far the synthetic share may be from the measured one.
    """

    record: FitRecord
    condition: str
    point: Mode | None
    index: int
    measured: Mapping[str, np.ndarray]
    sample: np.ndarray
    measures: tuple[str, ...]
    origin: int
    generations: np.ndarray
    seed: int
    draws: np.ndarray
    share_errors: np.ndarray

    @property
    def last(self) -> int:
        return len(self.sample) - 1

    @property
    def relative(self) -> tuple[str, ...]:
        return self.record.table.relative

    @property
    def real_text(self) -> bool:
        """A simulated table declares its Zipf base."""
        return "zipf_exponent" not in self.record.table.declared | self.record.settings


def make_basis(
    record: FitRecord,
    table: Table,
    point: Mode | None,
    index: int,
    draws: int,
    *,
    start: int | None,
    length: int,
    seed: int | None,
) -> Basis:
    check_range("generations", length, 1, MAX_GENERATIONS)
    name = list(record.summary.by_condition)[index]
    measured, sample, doubt = _of_table(point, index) if point else _of_rows(record, table, name)
    last = len(sample) - 1
    if (start := last if start is None else start) not in range(last + 1):
        raise InputError(f"a forecast starts from a fitted generation, 0 to {last}, not {start}")
    named = ["diversity", "tail_mass", *measured, "mediation", "synthetic_share", "richness"]
    if not (point and point.problem.knowns.assumed):  # or the sizes would be setting its level
        named.append("vocabulary")
    if point and (course := point.courses[index]).synthetic_known:
        measured["synthetic_share"] = course.synthetic_share[: last + 1]
    seed = resolve_seed(record.seed if seed is None else seed)
    rng = np.random.default_rng(seed)
    chosen = rng.permutation(np.linspace(0, draws - 1, RUNS).round().astype(int))
    future = start, np.arange(start + bool(start), start + length + 1), seed, chosen
    errors = doubt * rng.standard_normal(RUNS)
    return Basis(
        record, name, point, index, measured, sample, (*dict.fromkeys(named),), *future, errors
    )


def _of_table(point: Mode, index: int) -> _Measurements:
    problem, condition = point.problem, point.problem.conditions[index]
    values = np.full((condition.last + 1, len(problem.outputs)), np.nan)
    values[condition.cells.generation, condition.cells.column] = condition.mean
    measured = {name: problem.by_name(values)[name] for name in problem.measures}
    doubt = max(condition.synthetic_covariance[condition.last, condition.last], 0) ** 0.5
    # A period with no row was not measured, so it takes the sample size of its neighbours.
    seen = np.unique(condition.cells.generation)
    return measured, np.interp(range(len(values)), seen, condition.course.sample[seen]), doubt


def _of_rows(record: FitRecord, table: Table, name: str) -> _Measurements:
    rows, arm = table.rows[table.rows["condition"] == name], record.arms.get(name)
    means: Any = rows.groupby("generation")[[*table.measures]].mean()
    means = means.reindex(range(means.index.max() + 1))
    # The agents measure whole training corpora, and some studies save other texts.
    source = (arm and arm.source) or table.declared.get("source")
    other = source == "model" or (arm and (arm.data == "accumulate" or arm.training_tokens))
    measured = {column: np.asarray(means[column], float) for column in table.measures}
    if record.free:  # whose runs are measured as its table was
        grouped: Any = rows.groupby("generation")
        sizes = grouped["sample_tokens"].mean().fillna(0)
        return measured, np.interp(means.index, sizes.index, sizes), 0.0
    return {} if other else measured, np.zeros(len(means)), 0.0
