"""Process noise: how one run strays from the expected course, in the linear-noise approximation.

Types fluctuate independently, each band with its own memory. Their sums move the columns
directly, and again through the loop, by way of the trainer's total and the ratchet's D.
"""

from typing import NamedTuple

import numpy as np

from ...model.measures import MEASURES
from ..process.dynamics import SHOCKS, Inputs
from .prediction import STEP, predict
from .problem import Cells, Problem, one_count
from .trajectories import fluctuations


class ProcessNoise(NamedTuple):
    """Arrays over cells, on their scale.

    Attributes:
        covariance: Of one run.
        response: Shape (cells, generations). The derivative by s.
        sampling: The variance that measuring a sample adds.
    """

    expected: np.ndarray
    covariance: np.ndarray
    response: np.ndarray
    sampling: np.ndarray


def process_covariance(
    problem: Problem, course: Inputs, cells: Cells, coordinates: np.ndarray
) -> ProcessNoise:
    """The linear-noise approximation around the course of `coordinates`."""
    length = len(course.clock)
    shocked = len(SHOCKS) * length
    shocks = STEP * np.eye(shocked + 1, shocked, -1).reshape(-1, len(SHOCKS), length).swapaxes(1, 2)
    repeated = np.broadcast_to(coordinates, (shocked + 1, *coordinates.shape))
    outputs = predict(problem, course, repeated, -shocks)
    scaled = cells.read(outputs)
    response = (scaled[0] - scaled[1:]).T / STEP
    expected = outputs[0, cells.generation, cells.column]
    slope = cells.slope(expected)
    if problem.relative:  # chance acts on the measures in their own units
        outputs = predict(problem, course._replace(relative=0 * course.relative), repeated[:1])
        unit = np.where(np.isin(problem.outputs, problem.relative), outputs[0, 0], 1)[cells.column]
        expected, slope = expected * unit, slope / unit

    loadings, memory = fluctuations(coordinates, course, problem.bands, problem.columns)
    loadings = {name: np.asarray(loading) for name, loading in loadings.items()}
    if "perplexity" in loadings:  # computed for its log
        level = problem.by_name(outputs[0])["perplexity"]
        loadings["perplexity"] = loadings["perplexity"] * level[:, None, None]
    still = np.zeros_like(loadings["tail_mass"])
    direct = np.stack([loadings.get(name, still) for name in problem.outputs], axis=1)
    direct = direct[cells.generation, cells.column] * slope[:, None, None]
    stacked = np.concatenate([loadings[SHOCKS[0]], loadings[SHOCKS[1]], direct])
    times = np.r_[np.arange(length), np.arange(length), cells.generation]

    decay = np.vstack([np.zeros(stacked.shape[-1]), np.log(memory).cumsum(axis=0)])
    total = np.zeros((len(times), len(times)))
    for band, elapsed in zip(np.moveaxis(stacked, -1, 0), decay.T, strict=True):
        kept = np.exp(-np.abs(elapsed[:, None] - elapsed))
        total += (band @ band.T) * kept[times][:, times]
    through = np.hstack([response[:, : 2 * length], np.eye(len(slope))])
    sampling = _sampling_variance(problem, course, cells, np.maximum(expected, 0)) * slope**2
    return ProcessNoise(scaled[0], through @ total @ through.T, response[:, 2 * length :], sampling)


def _sampling_variance(
    problem: Problem, course: Inputs, cells: Cells, expected: np.ndarray
) -> np.ndarray:
    """What measuring a sample of independent tokens adds, the least that a real sample can."""
    variance = np.zeros(len(expected))
    for column in np.unique(cells.column):
        measure, own = MEASURES.get(problem.outputs[column]), cells.column == column
        if measure and measure.moment:
            sample, level = course.sample[cells.generation[own]], expected[own]
            # A word is in or out of the sample, and about half of a vocabulary could be either.
            either = level * (1 - level if measure.range[1] == 1 else 0.5)
            per_token = {
                "mass": level,
                "presence": sample * either * one_count(measure, 1.0, problem.knowns),
                "entropy": 1.5 * level + 1,
                "concentration": 2 * level**1.5,
            }[measure.moment]
            taken = (course.sample / course.tokens)[cells.generation[own]]
            per_token = np.maximum((1 - (measure.source == "corpus") * taken) * per_token, 0)
            variance[own] = np.where(sample > 0, per_token / np.maximum(sample, 1), 0.0)
    return variance
