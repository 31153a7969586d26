"""Many runs of the expected course through one compiled function."""

import numpy as np

from ..process.dynamics import SHOCKS, Inputs
from .problem import Problem
from .trajectories import BATCH_RUNS, trajectories

STEP = 1e-6  # of the finite differences


def batches(rows: int, size: int = BATCH_RUNS) -> list[np.ndarray]:
    """Row numbers in batches of one size, and so one compilation. The last row fills the last."""
    return [np.minimum(np.arange(first, first + size), rows - 1) for first in range(0, rows, size)]


def predict(
    problem: Problem, course: Inputs, coordinates: np.ndarray, shocks: np.ndarray | None = None
) -> np.ndarray:
    """Shape (rows, generations, outputs), for coordinates of shape (rows, parameters)."""
    rows = len(coordinates)
    if shocks is None:
        shocks = np.broadcast_to(0.0, (rows, len(course.clock), len(SHOCKS)))
    parts = [
        trajectories(coordinates[b], shocks[b], course, problem.bands, problem.columns)
        for b in batches(rows)
    ]
    return np.concatenate([np.asarray(part) for part in parts])[:rows]


def slopes(
    problem: Problem, course: Inputs, coordinates: np.ndarray, free: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The outputs, and those after a `STEP` in each `free` coordinate."""
    steps = STEP * np.eye(len(coordinates))[free]
    outputs = predict(problem, course, np.vstack([coordinates, coordinates + steps]))
    return outputs[0], outputs[1:]
