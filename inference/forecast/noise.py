"""How one run will stray from its expected course, given how the measured ones did.

The fit's covariance is extended to the forecast's cells, and conditioned on the residuals.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from ...model.measures import ALL_TRACK_B
from ..observation.noise import (
    DISCREPANCY_CAP,
    Part,
    between_series,
    is_background,
    is_of_words,
    part_block,
    reshaped,
)
from ..observation.problem import Cells, Condition, Problem
from ..observation.process_noise import process_covariance
from ..selection.laplace import Mode
from .runs import SETTINGS, Runs
from .settings import Settings

_KNOTS = 40  # generations at which the noise is worked out; between them it is interpolated
_FEW_COUNTS = 5


class ForecastNoise(NamedTuple):
    """On the scale of `cells`, which have one entry for each measure.

    Attributes:
        centre: Shape (draws, generations, measures).
        spread: Shape (generations, measures). The standard deviation around `centre`.
        sampling: The same shape. What measuring a sample of the last size would add to it.
    """

    cells: Cells
    centre: np.ndarray
    spread: np.ndarray
    sampling: np.ndarray

    def applied(self, expected: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """Runs, from expected courses and standard normal `scores` of shape (draws, measures)."""
        strayed = self.cells.scale(expected) + self.centre + self.spread * scores[:, None]
        return self.cells.unscale(strayed)


def forecast_noise(runs: Runs, settings: Settings, expected: np.ndarray) -> ForecastNoise:
    """Around the draw of `expected` whose course of diversity is the most typical."""
    point, index, condition, measures = runs.point, runs.index, runs.condition, runs.measures
    problem, noise, generations = point.problem, point.noise, runs.generations
    first, courses = generations[0], expected[..., 0]
    typical = np.abs(courses - np.median(courses, axis=0)).sum(axis=1).argmin()
    coordinates = runs.coordinates(settings, slice(typical, typical + 1))[0]
    knots = np.unique(np.geomspace(1, len(generations), _KNOTS).round().astype(int)) - 1
    scales = _scales(point, index, measures)
    future = Cells(*(np.tile(field, len(knots)) for field in scales))._replace(
        generation=np.repeat(generations[knots], len(measures))
    )
    cells = Cells(*map(np.concatenate, zip(condition.cells, future, strict=True)))
    chance = process_covariance(problem, runs.course(settings), cells, coordinates)
    seen = len(condition.mean)
    # The fit's gain acts on changes from the mode's first value, so this course starts there too.
    at_mode = point.linearized.expected[index]
    for column, cell in zip(*np.unique(condition.cells.column, return_index=True), strict=True):
        chance.expected[cells.column == column] += at_mode[cell] - chance.expected[cell]
    chance.expected[:seen] = at_mode
    # D is tail mass in other units, so the model is as wrong about one as about the other.
    tail_mass, diversity = map(problem.outputs.index, ("tail_mass", "diversity"))
    if not is_of_words(problem, "tail_mass"):
        cells = cells._replace(column=np.where(cells.column == diversity, tail_mass, cells.column))
    joint = _joined(condition, cells, len(future.column))

    total = np.zeros_like(joint.overlap)
    for part, size in zip(noise.parts, noise.sizes, strict=True):
        members, block = reshaped(part, part_block(problem, joint, part), joint, chance)
        if not first and not _recurs(problem, part):
            block = block * ((members < seen)[:, None] == (members < seen))  # a new run
        total[np.ix_(members, members)] += size**2 * block

    known = np.flatnonzero(condition.cells.generation < (first or np.inf))
    cross = total[known, seen:]
    gain = cross
    if len(known):
        gain = cho_solve(cho_factor(noise.covariance(index)[np.ix_(known, known)]), cross)
    variance = np.maximum(np.diag(total)[seen:] - (gain * cross).sum(axis=0), 0)
    variance += _between_runs(point, index, future)
    if problem.measured_base:  # nothing measures these two, and real words stray from the model
        inferred = [diversity, problem.outputs.index("richness")]
        variance += np.isin(future.column, inferred) * DISCREPANCY_CAP**2
    lift = future.logged * np.minimum(np.diag(chance.covariance)[seen:], 1) / 2

    every = np.arange(len(generations))
    weights = np.array([np.interp(every, knots, knot) for knot in np.eye(len(knots))])
    shift = runs.residuals[:, known] @ gain - lift
    centre, spread, sampling = (
        weights.T @ values.reshape(*values.shape[:-1], len(knots), -1)
        for values in (shift, variance**0.5, chance.sampling[seen:] ** 0.5)
    )
    # The model cannot be wrong about a setting, though it can about a ratchet's answer.
    strays = np.array([name not in SETTINGS for name in measures])
    if "mediation" not in settings and condition.fixed_mediation is None:
        strays[measures.index("mediation")] = True
    return ForecastNoise(scales, centre * strays, spread * strays, sampling)


def _recurs(problem: Problem, part: Part) -> bool:
    """A column's own scale and the fashions of its text would be the same in a new run."""
    fashion = part.column in ALL_TRACK_B and is_background(problem, part.column)
    return fashion or part.kind in ("offset", "gain")


def _scales(point: Mode, index: int, measures: tuple[str, ...]) -> Cells:
    """Each measure on the scale that the fit gave it."""
    problem = point.problem
    one_count = 1 / problem.knowns.training_tokens
    scales = {"tail_mass": (True, _FEW_COUNTS * one_count)}
    for condition in (*problem.conditions, problem.conditions[index]):
        cells = condition.cells
        for position in np.unique(cells.column):
            own = cells.column == position
            scales[problem.outputs[position]] = (cells.logged[own][0], cells.shift[own].min())
    path = point.path(index)
    per_tail = path["diversity"][0] / path["tail_mass"][0]
    scales["diversity"] = (True, scales["tail_mass"][1] * per_tail)
    scales["richness"] = scales["diversity"]
    logged, shift = zip(*(scales.get(name, (False, one_count)) for name in measures), strict=True)
    columns = np.array([problem.outputs.index(name) for name in measures])
    return Cells(np.zeros_like(columns), columns, np.array(logged), np.array(shift))


def _joined(condition: Condition, cells: Cells, added: int) -> Condition:
    """The condition with `added` cells of one of its series, which makes up part of their mean."""
    seen = len(condition.mean)
    overlap = np.full((seen + added, seen + added), np.diag(condition.overlap).min())
    overlap[:seen, :seen], overlap[seen:, seen:] = condition.overlap, 1.0
    return replace(
        condition,
        cells=cells,
        mean=np.r_[condition.mean, np.zeros(added)],
        unstated=np.r_[condition.unstated, np.ones(added)],
        overlap=overlap,
    )


def _between_runs(point: Mode, index: int, future: Cells) -> np.ndarray:
    """The variance by which the table's series part beyond chance, held after its last row."""
    condition, noise = point.problem.conditions[index], point.noise
    cells, share = condition.cells, np.diag(condition.overlap)
    usual = condition.variance * cells.slope(condition.mean) ** 2
    for part, size, (members, block) in noise.of_condition(index):
        usual[members] += (part.kind in ("process", "error")) * size**2 * np.diag(block)
    excess = np.diag(between_series(condition, usual / share)) / share
    variance = np.zeros(len(future.column))
    for column in np.unique(cells.column):
        own, ahead = cells.column == column, future.column == column
        variance[ahead] = np.interp(future.generation[ahead], cells.generation[own], excess[own])
    return variance
