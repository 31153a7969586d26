"""Replicates on several cores. A forked process inherits the imports and the compiled code, which
a new one would take as long to load as it takes to live a hundred runs."""

import os
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from multiprocessing import get_context

import numpy as np

from ..model.errors import InputError
from ..model.progress import progress_bar
from ..model.scenario.casting import group_sizes, trainer_names
from ..model.scenario.settings import Scenario
from .ecology import Ecology
from .history.recording import Trajectory

type Builder = Callable[[int], Ecology]

_inherited: list[Builder] = []  # in a worker, how to build a replicate


def useful_workers(scenario: Scenario, replicates: int) -> int:
    """One worker a core, for runs that are many and small enough to share the memory."""
    size = scenario.types * len(trainer_names(scenario)) + sum(group_sizes(scenario).values())
    if not _can_fork() or replicates < 16 or size > 1_000_000:
        return 1
    return min(len(os.sched_getaffinity(0)), replicates // 8)


def forked_trajectories(
    world: Builder, numbers: Sequence[int], workers: int, progress: bool
) -> list[Trajectory]:
    """The trajectory of each numbered replicate."""
    if not (isinstance(workers, int) and workers >= 1 and _can_fork()):
        raise InputError(
            f"workers must be 1, or more on Linux before JAX is loaded, not {workers}: use sweep"
        )
    first = world(numbers[0]).run().recorder.trajectory()  # this loads the compiled code
    trajectories, rest = [first], numbers[1:]
    pool = ProcessPoolExecutor(workers, get_context("fork"), _inherited.append, (world,))
    try:
        # Fork before the progress bar starts its thread.
        results = pool.map(_values, rest, chunksize=min(len(rest) // (32 * workers) + 1, 16))
        import_module("xarray")  # for the result, while the workers are busy
        with progress_bar("Simulating", len(rest), progress) as advance:
            for number, values in zip(rest, results, strict=True):
                trajectories.append(first._replace(replicate=number, values=values))
                advance()
    finally:
        pool.shutdown(cancel_futures=True)
    return trajectories


def _can_fork() -> bool:
    return sys.platform == "linux" and "jax" not in sys.modules  # its threads can deadlock a fork


def _values(number: int) -> dict[str, np.ndarray]:
    return _inherited[0](number).run().finish().values
