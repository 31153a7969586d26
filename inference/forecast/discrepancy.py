"""How measured text will stray from the agents' runs, given how the fitted text did.

Chance is in the runs already. This adds the parts of the fit's noise that stand for what the model
leaves out, carried to the forecast's cells and conditioned on each draw's residuals.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import ndtri

from ...model.measures import ALL_TRACK_B, DRIVERS, MEASURES
from ..observation.noise import (
    DISCREPANCY_CAP,
    Part,
    between_series,
    is_background,
    is_of_words,
    part_block,
)
from ..observation.problem import Cells, Problem
from ..selection.laplace import Mode
from .basis import RUNS, Basis

SETTINGS = tuple(name for name in DRIVERS if MEASURES[name].chosen)
AS_MEASURED = {"diversity": "tail_mass", "richness": "coverage"}
_OF_TAIL = (*AS_MEASURED, *AS_MEASURED.values(), "vocabulary")
_TINY = 1e-9


class Discrepancy(NamedTuple):
    """On the scale of `cells`, which have one entry for each measure.

    Attributes:
        centre: Shape (runs, generations, measures).
        errors: The same shape. What each run adds to that by chance.
        levels: Generation 0 as it was measured, where the fit left a measure's level free.
    """

    cells: Cells
    centre: np.ndarray
    errors: np.ndarray
    levels: np.ndarray

    def applied(self, values: np.ndarray) -> np.ndarray:
        return self.cells.unscale(self.cells.scale(values) + self.centre + self.errors)

    def kept(self, run: int, first: np.ndarray, last: np.ndarray) -> np.ndarray:
        """One run's last generation, as a share of generation 0."""
        scaled = self.cells.scale(last) + self.centre[run, -1] + self.errors[run, -1]
        start = np.where(np.isnan(self.levels), first, self.levels)
        return self.cells.unscale(scaled) / np.maximum(start, _TINY)


def discrepancy(
    basis: Basis, coordinates: np.ndarray | None, past: np.ndarray, future: np.ndarray
) -> Discrepancy:
    """From each run's draw, the first runs' `past` and the median `future`."""
    names = basis.measures
    logged = np.array([name not in MEASURES or MEASURES[name].logged for name in names])
    cells = Cells(0, np.arange(len(names)), logged, np.full(len(names), _TINY))
    centre, variance = np.zeros((RUNS, *future.shape)), np.zeros(future.shape)
    levels = np.full(len(names), np.nan)
    if basis.real_text:  # nothing measures these, and real words stray from the model
        inferred = [name in _OF_TAIL and name not in basis.measured for name in names]
        variance[:, inferred] = DISCREPANCY_CAP**2
    if basis.point and coordinates is not None:
        outputs = basis.point.run(basis.index, coordinates)
        for at, name in enumerate(names):
            if _has_free_level(basis.point, name):
                levels[at] = basis.measured[name][0]
            if found := _of_column(basis, basis.point, at, outputs, past[..., at], future[:, at]):
                centre[..., at], variance[:, at], cells.shift[at] = found
    elif basis.real_text or not basis.record.free:  # else the gaps are chance, which runs have
        for at, name in enumerate(names):
            if (seen := AS_MEASURED.get(name, name)) in basis.measured:
                pair = basis.measured[seen], np.median(past[..., names.index(seen)], axis=0)
                measured, lived = (cells.scale(each[:, None])[:, at] for each in pair)
                centre[..., at], variance[:, at] = _like_the_gaps(basis, measured - lived)
    # Evenly spread scores, since the runs are few. The tail's measures stray as one.
    rng, even = np.random.default_rng(basis.seed + 1), ndtri((np.arange(RUNS) + 0.5) / RUNS)
    tail = rng.permutation(even)
    scores = np.array([tail if name in _OF_TAIL else rng.permutation(even) for name in names])
    return Discrepancy(cells, centre, variance**0.5 * scores.T[:, None], levels)


def _like_the_gaps(basis: Basis, gaps: np.ndarray) -> tuple[float, np.ndarray]:
    """A fit of words has no noise of its own for a whole run, so its run's worst gap stands in.

    Over as many generations again, the gap may wander that far. Past them, errors compound.
    """
    spans = np.maximum(basis.generations - basis.origin, 1) / basis.last
    known = gaps[: basis.origin + 1]
    start = known[np.isfinite(known)][-1:].sum() if basis.origin else 0.0
    return start, np.nanmax(gaps**2) * np.maximum(spans, spans**2)


def _of_column(
    basis: Basis, point: Mode, at: int, outputs: np.ndarray, past: np.ndarray, future: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float] | None:
    """The centre and variance of one measure's discrepancy, and the shift of its scale."""
    problem, noise, name = point.problem, point.noise, basis.measures[at]
    condition, first, unit = problem.conditions[basis.index], basis.generations[0], 1.0
    if name == "diversity" and not is_of_words(problem, "tail_mass"):  # it is that, in other units
        path = problem.by_name(outputs[0, 0])
        name, unit = "tail_mass", path["diversity"] / path["tail_mass"]
    # The model cannot be wrong about a setting, though it can about a ratchet's answer.
    answered = name == "mediation" and condition.fixed_mediation is None and np.ptp(future) > 0
    if name not in problem.measures or (name in SETTINGS and not answered):
        return None
    column, cells = problem.outputs.index(name), condition.cells
    if not len(own := np.flatnonzero(cells.column == column)):
        return None
    seen, ahead = len(own), len(future)
    times = np.r_[cells.generation[own], basis.generations]
    both = Cells(times, np.full(len(times), column), cells.logged[own][0], cells.shift[own].min())
    unstated = np.r_[condition.unstated[own], np.ones(ahead)]
    joint = replace(condition, cells=both, unstated=unstated, overlap=np.eye(len(times)))
    course = both.scale(np.r_[np.median(past, axis=0)[times[:seen]], future] / unit)
    total, old = np.zeros((len(times), len(times))), np.arange(len(times)) < seen
    for part, size in zip(noise.parts, noise.sizes, strict=True):
        if part.column == name:
            block = part_block(problem, joint, part)[1]
            if part.kind == "gain":
                block = np.outer(course - course[0], course - course[0])
            total += (
                size**2 * block * (bool(first) or _recurs(problem, part) or old[:, None] == old)
            )

    known = np.flatnonzero(cells.generation < (first or np.inf))
    cross = np.zeros((len(cells.column), ahead))
    cross[own] = total[:seen, seen:]
    gain = cross = cross[known]
    if len(known):
        gain = cho_solve(cho_factor(noise.covariance(basis.index)[np.ix_(known, known)]), cross)
    centre = (noise.targets[basis.index] - cells.read(outputs))[:, known] @ gain
    if _has_free_level(point, name):  # which was set against the expected course, not the agents
        expected, lived = outputs[: len(past), basis.origin, column], past[:, basis.origin] / unit
        centre += np.mean(both.scale(expected) - both.scale(lived))
    variance = np.maximum(np.diag(total)[seen:] - (gain * cross).sum(axis=0), 0)
    variance += np.interp(basis.generations, times[:seen], _between_runs(point, basis.index)[own])
    return centre, variance, both.shift * unit


def _has_free_level(point: Mode, name: str) -> bool:
    return any((part.kind, part.column) == ("offset", name) for part in point.noise.parts)


def _recurs(problem: Problem, part: Part) -> bool:
    """A column's own scale and the fashions of its text would be the same in a new run."""
    fashion = part.column in ALL_TRACK_B and is_background(problem, part.column)
    return fashion or part.kind in ("offset", "gain")


def _between_runs(point: Mode, index: int) -> np.ndarray:
    """For each cell, the variance by which the table's series part beyond chance."""
    condition = point.problem.conditions[index]
    share = np.diag(condition.overlap)
    usual = condition.variance * condition.cells.slope(condition.mean) ** 2
    for part, size, (members, block) in point.noise.of_condition(index):
        usual[members] += (part.kind in ("process", "error")) * size**2 * np.diag(block)
    return np.diag(between_series(condition, usual / share)) / share
