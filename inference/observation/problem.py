"""A table as the arrays that the likelihood reads.

Replicates of a condition share one expected course, so they are averaged cell by cell.
"""

import re
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...model.errors import InputError
from ...model.measures import ALL_TRACK_B, MEASURES, TRACK_A, TRACK_B, Measure
from ...model.rules import Array, namespace
from ...tables.layouts.keys import MAX_CONDITIONS
from ...tables.table import Table
from ..knowns import Knowns
from ..process.bands import Bands, make_bands
from ..process.dynamics import ALWAYS, Inputs
from ..process.smoothing import smooth_share

MAX_CELLS = 5_000  # generations × columns in one condition
SOME_MODEL_TEXT = 0.05  # a smaller share is within the error of estimating it
_SMALL_SHARE = 2e-4  # stands for one count in a share of a number that the table does not give


class Cells(NamedTuple):
    """The measured cells of one condition, in order of time.

    Attributes:
        column: Position in `Problem.outputs`.
        logged: Whether the cell is compared as log(value + shift). The shift is a few counts,
            so that a tail that dies out stays on the scale.
    """

    generation: Array
    column: Array
    logged: Array
    shift: Array

    def scale(self, values: Array) -> Array:
        """Values of these cells, on the scale on which they are compared."""
        xp = namespace(values)
        logs = xp.log(xp.maximum(values + self.shift, self.shift / 2))
        return xp.where(self.logged, logs, values)

    def unscale(self, scaled: Array) -> Array:
        xp = namespace(scaled)
        return xp.where(
            self.logged, xp.maximum(xp.exp(scaled * self.logged) - self.shift, 0), scaled
        )

    def slope(self, values: Array) -> Array:
        """The derivative of `scale`."""
        return namespace(values).exp(-self.scale(values) * self.logged)

    def read(self, outputs: Array) -> Array:
        """The same, from an array of shape (..., generations, outputs)."""
        return self.scale(outputs[..., self.generation, self.column])


@dataclass(frozen=True)
class Condition:
    """Attributes:
    mean: Each cell's mean over replicates.
    variance: Its stated measurement variance.
    unstated: What multiplies the estimated variance, for replicates with no standard error.
    overlap: What multiplies one replicate's covariance between two cells.
    scatter: The variance between replicates, NaN for a single one.
    fixed_mediation: m, if it is declared or exactly 0 throughout.
    """

    name: str
    course: Inputs
    cells: Cells
    mean: np.ndarray
    variance: np.ndarray
    unstated: np.ndarray
    overlap: np.ndarray
    scatter: np.ndarray
    synthetic_covariance: np.ndarray
    fixed_mediation: float | None

    @property
    def last(self) -> int:
        return int(self.course.span)


@dataclass(frozen=True)
class Problem:
    """Attributes:
    measures: The table's measure columns.
    columns: Those that the dynamics must compute beyond `ALWAYS`.
    dated: Whether time is a calendar's, so that generation 0 is merely the first row.
    """

    conditions: tuple[Condition, ...]
    measures: tuple[str, ...]
    columns: tuple[str, ...]
    bands: Bands
    knowns: Knowns
    measured_base: bool
    dated: bool
    relative: tuple[str, ...]

    @property
    def outputs(self) -> tuple[str, ...]:
        return (*ALWAYS, *self.columns)

    def by_name(self, outputs: np.ndarray) -> dict[str, np.ndarray]:
        """An array whose last axis follows `outputs`, column by column."""
        return dict(zip(self.outputs, np.moveaxis(outputs, -1, 0), strict=True))

    @property
    def lineage(self) -> bool:
        """Whether model text is fed back by design: in known shares, generation by generation."""
        most = max(
            condition.course.synthetic_share.max() * (not condition.synthetic_covariance.any())
            for condition in self.conditions
        )
        return most == 1 or (most > SOME_MODEL_TEXT and not self.dated)

    @property
    def pinned(self) -> frozenset[str]:
        """What is measured, declared or given a prior of the user's own."""
        return frozenset((*self.measures, *self.knowns.values, *self.knowns.priors))

    @property
    def keyed(self) -> bool:
        return bool(self.bands.key.any())


def shows_key(column: str) -> bool:
    """Whether the column would show a keyed tilt."""
    return MEASURES[column].sees_head and MEASURES[column].source != "human"


def one_count(measure: Measure, tokens: Array, knowns: Knowns) -> Array:
    """What one more token, or one more word, adds to a measure of a sample."""
    if measure.moment != "presence":
        return 1 / tokens
    each = {"tail_share": 1 / (knowns.types - knowns.tail_rank), "rare_share": _SMALL_SHARE}
    return each.get(measure.over, 1.0)


def without_lone_periods(table: Table) -> Table:
    """Set aside, with a note, conditions that have one period, if others have a trend to fit."""
    periods: Any = table.rows.groupby("condition", sort=False)["generation"].nunique()
    lone = list(periods.index[periods < 2])
    if not 0 < len(lone) < len(periods):
        return table
    rows = table.rows.loc[~table.rows["condition"].isin(lone)].reset_index(drop=True)
    note = f"Left out for having a single period: {', '.join(lone)}."
    return replace(table, rows=rows, notes=(*table.notes, note))


def make_problem(table: Table, knowns: Knowns) -> Problem:
    measures = tuple(table.measures)
    if not {*measures} & {*ALL_TRACK_B, *TRACK_A}:
        raise InputError(
            f"{table.name} has no usable measure of the text, only {', '.join(measures)}: "
            "add one such as tail_mass, coverage or entropy"
        )
    columns = tuple(name for name in measures if name not in ALWAYS)
    sees_head = table.base is None and any(shows_key(name) for name in measures)
    keyed = knowns.values.get("key_tilt", sees_head or "key_tilt" in knowns.priors) > 0
    probed = any(MEASURES[name].probed for name in measures)
    bands = make_bands(knowns.types, knowns.tail_rank, table.base, keyed=keyed, probed=probed)
    conditions = tuple(_condition(*group, table, knowns) for group in _split(table).items())
    labels = table.rows.loc[table.rows["generation"] == 0].filter(["period"]).to_numpy(str)
    dated = any(re.search("[1-9]", label) for label in labels.flat)
    return Problem(
        conditions, measures, columns, bands, knowns, table.base is not None, dated, table.relative
    )


def _split(table: Table) -> dict[str, pd.DataFrame]:
    """Rows by condition. Series that differ in s or in sample size are no replicates."""
    groups = {}
    sized = any(MEASURES[name].moment != "mass" or name not in TRACK_B for name in table.measures)
    for name, rows in table.rows.groupby("condition", sort=False):
        by_time: Any = rows.groupby("generation")
        sizes: Any = rows["sample_tokens"].fillna(0).groupby(rows["generation"])
        unlike = (sizes.max() > 1.05 * sizes.min()).any() and sized
        if "synthetic_share" in rows:
            gap = by_time["synthetic_share"].max() - by_time["synthetic_share"].min()
            unlike |= (gap > 0.002 + 7 * by_time["synthetic_share_se"].max().fillna(0.01)).any()
        if unlike:
            for series, part in rows.groupby("series", sort=False):
                groups[f"{name} {series}".strip()] = part
        else:
            groups[str(name)] = rows
    if len(groups) > MAX_CONDITIONS:
        raise InputError(
            f"{table.name} has over {MAX_CONDITIONS} unlike series: pick fewer with --where"
        )
    for name, rows in groups.items():
        if rows["generation"].nunique() < 2:
            where = f"condition '{name}' of {table.name}" if name else table.name
            raise InputError(f"{where} has a single period, and a trend needs at least two")
    return groups


def _condition(name: str, rows: pd.DataFrame, table: Table, knowns: Knowns) -> Condition:
    outputs = list(dict.fromkeys((*ALWAYS, *table.measures)))
    length = int(table.rows["generation"].to_numpy().max()) + 1
    sources = {MEASURES[name].source for name in table.measures if name in ALL_TRACK_B}
    generation, series = rows["generation"].to_numpy(), pd.factorize(rows["series"])[0]
    shape = (series.max() + 1, length, len(outputs))
    values, errors = np.full(shape, np.nan), np.full(shape, np.nan)
    for measure in table.measures:
        values[series, generation, outputs.index(measure)] = rows[measure]
        errors[series, generation, outputs.index(measure)] = rows[f"{measure}_se"]
    by_definition = (values[:, 0] == 1) & [
        name in MEASURES and MEASURES[name].follows_rare_words for name in outputs
    ]
    values[:, 0][by_definition] = errors[:, 0][by_definition] = np.nan
    sample = np.zeros(length)
    sample[generation] = rows["sample_tokens"].fillna(0)
    sample[: generation.min()] = sample[generation.min()]  # which chose the rare words

    present = ~np.isnan(values)
    count = present.sum(axis=0)
    divisor = np.maximum(count, 1)
    mean = np.nansum(values, axis=0) / divisor
    variance = np.nansum(errors**2, axis=0) / divisor**2
    unstated = (present & np.isnan(errors)).sum(axis=0) / divisor**2
    scatter = np.nansum((values - mean) ** 2, axis=0) / np.where(count > 1, count - 1, np.nan)

    # A measured s drives the dynamics. One that is declared too is only checked against them.
    s = outputs.index("synthetic_share")
    synthetic = np.full(length, knowns.values.get("synthetic_share", np.nan))
    covariance = np.zeros((length, length))
    if count[:, s].any() and np.isnan(synthetic[0]):
        seen = np.flatnonzero(count[:, s])
        error = np.where(unstated[seen, s] > 0, np.nan, np.sqrt(variance[seen, s]))
        synthetic, covariance = smooth_share(seen, mean[seen, s], error, length)
        count[:, s] = 0
    m = outputs.index("mediation")
    unmediated = count[:, m].any() and not (mean[:, m].any() or variance[:, m].any())

    at = np.nonzero(count)
    if not 0 < len(at[0]) <= MAX_CELLS:
        raise InputError(
            f"condition '{name}' has {len(at[0]):,} measured cells, and a fit takes 1 to "
            f"{MAX_CELLS:,}: pick rows with --where, or leave columns out with --column NAME=none"
        )
    records = [MEASURES[outputs[column]] for column in at[1]]
    sizes = rows["training_tokens"].dropna() if knowns.sized_by_row else ()
    corpus = float(np.median(sizes)) if len(sizes) else knowns.training_tokens
    tokens = np.where(sample > 0, sample, corpus)[at[0]]
    counts = [
        _SMALL_SHARE if each.name in table.relative else one_count(each, size, knowns)
        for each, size in zip(records, tokens, strict=True)
    ]
    shift = 5 * np.array(counts) / count[at] + np.maximum(4 * np.sqrt(variance[at]) - mean[at], 0)
    shares = present[:, *at] / count[at]
    course = Inputs(
        clock=np.arange(float(length)),
        synthetic_share=np.nan_to_num(synthetic),
        sample=sample,
        synthetic_known=np.float64(np.isfinite(synthetic[0])),
        span=np.float64(generation.max()),
        tokens=np.float64(corpus),
        ratchet=np.float64(0),
        loop=np.float64(1),
        human_text=np.float64(sources == {"human"}),
        probe_weights=np.array(knowns.probe_weights),
        rare_count=np.float64(knowns.rare_count),
        relative=np.isin([*MEASURES], table.relative).astype(float),
    )
    return Condition(
        name=name,
        course=course,
        cells=Cells(at[0], at[1], np.array([each.logged for each in records]), shift),
        mean=mean[at],
        variance=variance[at],
        unstated=unstated[at],
        overlap=shares.T @ shares,
        scatter=scatter[at],
        synthetic_covariance=covariance,
        fixed_mediation=knowns.values.get("mediation", 0.0 if unmediated else None),
    )
