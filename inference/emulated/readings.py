"""A table's cells with their errors, and the same cells as runs of the agents would give them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import stats

from ...model.errors import InputError
from ...model.measures import MEASURES
from ..observation.problem import Cells

MOST_CELLS = 3_000  # each round factors their covariance
_PRECISION = 1e-3  # the least error of a cell on its scale, which keeps an exact column finite
_SHIFT = 1e-3  # of a column's largest value, so that a tail that dies out stays on the log scale
_UNKNOWN_LEVEL = 10.0  # of a real model's score, which owes that to more than its words
_USUAL_ERROR = 0.02  # an unstated error is pooled with one reading of this

type Courses = Mapping[str, np.ndarray]  # by name, each of shape (runs, generations)


@dataclass(frozen=True)
class Readings:
    """Cells by column and then in order of time. Arrays are on the cells' scale.

    Attributes:
        values: Each cell's mean over the table's series.
        stated: The standard error of that, or NaN where the table gives none.
        errors: The same, with those estimated.
        clipping: One reading's error, for a share that it can push against 0 or 1. Else 0.
        shared: Whether one more error of that size is common to the column.
        offsets: The size of any other error that is.
    """

    names: tuple[str, ...]
    cells: Cells
    values: np.ndarray
    stated: np.ndarray
    errors: np.ndarray
    clipping: np.ndarray
    shared: np.ndarray
    offsets: np.ndarray

    @classmethod
    def of(
        cls,
        rows: pd.DataFrame,
        names: Sequence[str],
        relative: Sequence[str] = (),
        real: bool = False,
    ) -> Self:
        """The `relative` columns are ratios to their start. Some of a `real` table's are biased."""
        parts = [[np.empty(0, kind) for kind in (int, int, bool, *[float] * 4)]]
        for at, name in enumerate(names):
            own: Any = rows.dropna(subset=name).assign(variance=rows[f"{name}_se"] ** 2)
            own = own.groupby("generation")
            mean, variance = own[name].mean(), own["variance"].mean(skipna=False)
            measure, shift = MEASURES[name], _SHIFT * mean.abs().max() + 1e-12
            clipped = measure.range == (0, 1) and name not in relative
            columns = mean.index, at, measure.logged, shift, mean, variance / own.size()
            parts.append([*np.broadcast_arrays(*columns, np.nan_to_num(clipped * variance**0.5))])
        *places, mean, variance, clipping = map(np.concatenate, zip(*parts, strict=True))
        if len(mean) > MOST_CELLS:
            raise InputError(
                f"this table has {len(mean):,} cells, and a fit of free settings takes "
                f"{MOST_CELLS:,}: leave columns out with --column NAME=none"
            )
        cells = Cells(*places)
        stated = np.hypot(variance**0.5 * cells.slope(mean), _PRECISION)
        errors = np.nan_to_num(stated, nan=_USUAL_ERROR)
        # The cells of a ratio share the error of its start, which is itself exactly 1.
        shared = np.isin(names, relative)[cells.column] & (mean != 1)
        biases = [_UNKNOWN_LEVEL * x.own_scale + x.offset for x in map(MEASURES.__getitem__, names)]
        offsets = real * np.array(biases, float)[cells.column]
        return cls(
            tuple(names), cells, cells.scale(mean), stated, errors, clipping, shared, offsets
        )

    def then(self, further: Readings) -> Readings:
        """With another table's columns after its own."""
        moved = further.cells._replace(column=further.cells.column + len(self.names))
        cells = Cells(*map(np.concatenate, zip(self.cells, moved, strict=True)))
        parts = ("values", "stated", "errors", "clipping", "shared", "offsets")
        arrays = (np.r_[getattr(self, part), getattr(further, part)] for part in parts)
        return Readings(self.names + further.names, cells, *arrays)

    def of_column(self, name: str) -> np.ndarray:
        return self.cells.column == self.names.index(name)

    def read(self, courses: Courses) -> np.ndarray:
        """Shape (runs, cells). A measure of text that nobody wrote counts as 0."""
        laid = np.stack([courses[name] for name in self.names], axis=-1)
        values = laid[:, self.cells.generation, self.cells.column].astype(float)
        values, noise = np.nan_to_num(values, posinf=0, neginf=0), self.clipping + 1e-12
        lift = _mean_excess(-values / noise) - _mean_excess((values - 1) / noise)
        return self.cells.scale(values + self.clipping * lift)

    def gaps(self, courses: Courses) -> np.ndarray:
        """Each run's cells less the table's, such that the table's errors are independent units."""
        gaps = (self.read(courses) - self.values) / self.errors
        for name in self.names:
            common = self.of_column(name) * np.hypot(self.shared, self.offsets / self.errors)
            if size := common @ common:
                gaps -= np.outer(gaps @ common, common) * (1 - (1 + size) ** -0.5) / size
        return gaps

    def with_errors_from(self, expected: np.ndarray) -> Self:
        """Estimate each unstated error by how the column's gap to `expected` jumps about."""
        errors, gaps = self.errors.copy(), self.values - expected
        for name in self.names:
            own = self.of_column(name) & np.isnan(self.stated)
            halves = np.r_[np.diff(gaps[own]) ** 2 / 2, _USUAL_ERROR**2]
            errors[own] = np.hypot(halves.mean() ** 0.5, _PRECISION)
        return replace(self, errors=errors)


def _mean_excess(score: np.ndarray) -> np.ndarray:
    """The mean of max(score + Z, 0), for a standard normal Z."""
    return stats.norm.pdf(score) + score * stats.norm.cdf(score)
