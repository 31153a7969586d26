"""What any set of columns would tell of each quantity, from the emulator's slopes."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.linalg import inv

from ...model.quantities import QUANTITIES
from ...tables.results.answers import Verdict
from ...tables.results.design import Candidate
from ...tables.results.fit import Spectrum
from ..parameters import Z_90
from ..verdicts.identification import IDENTIFIED_RATIO, NARROWED
from ..verdicts.information import ENDLESS, WIDENING, on_log_scale
from .learning import ROUND, Lessons
from .likelihood import covariance
from .readings import Courses, Readings
from .regression import Emulator

DERIVED = ("alpha_star", "alpha", "margin", "p", "w_H", "g0", "floor")
_STEADY = np.log(1.1)  # a quantity that the whole prior moves less than this follows from the rest
_LEAST_STEP = 0.01  # of a slope, in the prior's standard deviations
_LARGEST = 1e6  # stands for the infinite α* of a run with no fresh text


class Widths(NamedTuple):
    """Of a 90% interval, as shares of the prior's. `of_data` is under a prior too wide to matter.

    `log_ratio` is that of the interval's ends, or 0 where a ratio would mean nothing.
    """

    posterior: float
    of_data: float
    log_ratio: float

    @property
    def verdict(self) -> Verdict:
        if self.posterior > NARROWED or self.of_data > 1:
            return "unidentified"
        sharp = self.posterior <= 1 / WIDENING and self.of_data <= NARROWED
        return "identified" if sharp and self.log_ratio <= np.log(IDENTIFIED_RATIO) else "weak"


def derived(courses: Courses) -> dict[str, np.ndarray]:
    """Each run's quantities at its last generation. They are NaN where they do not apply."""
    values = {name: courses[name][:, -1].astype(float).clip(max=_LARGEST) for name in DERIVED}
    values["effective_margin"] = values["margin"] * courses["fresh_tail"][:, -1]
    pruning = np.ma.masked_invalid(courses["pruning"].astype(float)).mean(axis=1)
    values["pruning"] = pruning.filled(np.nan)
    return {name: values[name] for name in QUANTITIES if name in values}


def planned_rows(
    courses: Courses, candidates: Mapping[str, Candidate], generations: np.ndarray
) -> pd.DataFrame:
    """A table of the runs' median course, with the errors that these candidates would have."""
    rows = {"generation": generations}
    for name, each in candidates.items():
        rows[name] = np.median(np.nan_to_num(courses[name][:, generations].astype(float)), axis=0)
        rows[f"{name}_se"] = each.error * np.where(each.relative, rows[name], 1)
    return pd.DataFrame(rows)


@dataclass(frozen=True)
class Information:
    """Of the cells of `readings`, about settings that are near one of these `points`."""

    lessons: Lessons
    readings: Readings
    points: np.ndarray

    def matrices(self, columns: Collection[str], last: float = np.inf) -> np.ndarray:
        """One for each point, from those columns up to that generation. The prior's is 1.

        The emulator's slopes have noise of their own. What that passes for is taken away.
        """
        (emulator, noise), cells = self._linear, self.readings.cells
        kept = np.isin(self.readings.names, [*columns])[cells.column] & (cells.generation <= last)
        whitener = inv(np.linalg.cholesky(noise[np.ix_(kept, kept)]), assume_a="lower triangular")
        white = self._features @ (emulator.coefficients[:, kept] @ whitener.T)
        regression = self.lessons.regression
        # Of a coefficient's doubt, the part that is the runs' chance.
        chance = (
            emulator.doubt[:, kept] ** 2 * regression.spectrum[:, None] / regression.weights.max()
        )
        doubt = chance @ (1 - (whitener**2).sum(axis=0))
        values, vectors = np.linalg.eigh(
            white @ white.mT - (self._features * doubt) @ self._features.mT
        )
        return (vectors * values.clip(0)[:, None]) @ vectors.mT

    @cached_property
    def gradients(self) -> dict[str, np.ndarray]:
        """Of each free setting, and of the log of each quantity that they move. By point."""
        keys = self.lessons.free.keys
        units = np.repeat(np.eye(len(keys))[:, None], len(self.points), axis=1)
        moved = [name for name, width in self.prior_widths.items() if width > _STEADY]
        found = {
            name: self._features @ self._fit(self.logs[name])[0].coefficients[:, 0]
            for name in moved
        }
        return found | dict(zip(keys, units, strict=True))

    @cached_property
    def quantities(self) -> dict[str, np.ndarray]:
        return derived(self.lessons.courses)

    @cached_property
    def logs(self) -> dict[str, np.ndarray]:
        """Each run's quantities on their log scales, of those that apply to the latest runs."""
        return {
            name: np.nan_to_num(logs := on_log_scale(name, x), nan=np.nanmedian(logs))
            for name, x in self.quantities.items()
            if np.isnan(x[-ROUND:]).mean() < 0.05
        }

    @cached_property
    def prior_widths(self) -> dict[str, float]:
        ends = {name: np.quantile(x[:ROUND], [0.05, 0.95]) for name, x in self.logs.items()}
        return {name: float(high - low) for name, (low, high) in ends.items()}

    def widths(self, name: str, matrices: np.ndarray) -> Widths:
        """As a linear model with a normal prior expects them: the median over the points."""
        gradient, free = self.gradients[name], self.lessons.free

        def width(prior: float) -> float:
            precision = matrices + np.eye(gradient.shape[1]) / prior**2
            variance = np.vecdot(gradient, np.linalg.solve(precision, gradient[..., None])[..., 0])
            return float(np.median(variance / (np.vecdot(gradient, gradient) + 1e-300))) ** 0.5

        unit = float(np.median(np.linalg.norm(gradient, axis=1)))
        if name in free.keys:
            unit = (free.priors.spread * free.priors.logged)[free.keys.index(name)]
        return Widths(own := width(1.0), width(WIDENING), 2 * Z_90 * own * unit)

    def ties(self, name: str, matrices: np.ndarray) -> np.ndarray:
        """The size of its correlation with each free setting, from the data alone."""
        gradient = self.gradients[name]
        scatter = np.linalg.inv(matrices + np.eye(gradient.shape[1]) / WIDENING**2)
        shared = np.matvec(scatter, gradient)
        variances = np.vecdot(gradient, shared)[:, None] * scatter.diagonal(0, 1, 2)
        return np.median(np.abs(shared) / np.sqrt(variances + 1e-300), axis=0)

    def more_would_do(self, name: str, matrices: np.ndarray) -> bool:
        """Whether endless data like these would fix it. A faint slope is the emulator's noise."""
        values, vectors = np.linalg.eigh(matrices)
        endless = (vectors * np.where(values > 1, ENDLESS * values, 0)[:, None]) @ vectors.mT
        return self.widths(name, endless).verdict == "identified"

    def spectrum(self, matrices: np.ndarray) -> Spectrum:
        """How many directions the data see at a typical point, and what is in the others."""
        values, vectors = np.linalg.eigh(matrices)
        typical = np.argsort((values > 1).sum(axis=1))[len(values) // 2]
        unseen, keys = vectors[typical][:, values[typical] <= 1], np.array(self.lessons.free.keys)
        groups = {tuple(keys[row].tolist()) for row in np.abs(unseen @ unseen.T) > 0.2 if row.any()}
        rank, null = len(keys) - unseen.shape[1], [list(group) for group in sorted(groups)]
        return Spectrum(parameters=len(keys), rank=rank, null_directions=null)

    @cached_property
    def _features(self) -> np.ndarray:
        """Slopes over the latest runs' own extent, which even out the emulator's ripples."""
        scatter = np.atleast_2d(np.cov(self.lessons.points[-ROUND:].T))
        values, vectors = np.linalg.eigh(scatter)
        steps = (vectors * np.sqrt(values.clip(_LEAST_STEP**2))).T
        return self.lessons.regression.basis.slopes(self.points, steps)

    @cached_property
    def _linear(self) -> tuple[Emulator, np.ndarray]:
        """The cells' emulator and their covariance, in units of their measurement errors."""
        emulator, errors = self._fit(self.readings.gaps(self.lessons.courses))
        return emulator, covariance(errors, self.lessons.regression.weights**2)

    def _fit(self, outputs: np.ndarray) -> tuple[Emulator, np.ndarray]:
        regression = self.lessons.regression
        return regression.fit(outputs.reshape(len(outputs), -1)[: len(regression.points)])
