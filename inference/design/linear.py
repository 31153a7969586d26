"""A model linearized once over every candidate cell, so that any subset of cells fits at once."""

from dataclasses import replace

import numpy as np

from ..observation.problem import Cells
from ..prior import make_prior
from ..selection.laplace import Linearized, Mode


def narrowed(point: Mode, index: int, kept: np.ndarray, last: int) -> Mode:
    """`point` had one condition ended at generation `last`, with only the `kept` cells."""
    problem, noise, pairs = point.problem, point.noise, np.ix_(kept, kept)
    old = problem.conditions[index]
    condition = replace(
        old,
        course=old.course._replace(span=np.float64(last)),
        cells=Cells(*(field[kept] for field in old.cells)),
        overlap=old.overlap[pairs],
        **{name: getattr(old, name)[kept] for name in ("mean", "variance", "unstated", "scatter")},
    )

    def put[T](items: tuple[T, ...] | list[T], item: T) -> list[T]:
        return [*items[:index], item, *items[index + 1 :]]

    conditions = tuple(put(problem.conditions, condition))
    seen = {problem.outputs[column] for c in conditions for column in np.unique(c.cells.column)}
    measures = tuple(name for name in problem.measures if name in seen)
    problem = replace(problem, conditions=conditions, measures=measures)
    place = np.cumsum(kept) - 1
    blocks = tuple(
        (place[cells[kept[cells]]], block[np.ix_(kept[cells], kept[cells])])
        for cells, block in noise.blocks[index]
    )
    noise = replace(
        noise,
        problem=problem,
        blocks=tuple(put(noise.blocks, blocks)),
        fixed=tuple(put(noise.fixed, noise.fixed[index][pairs])),
    )
    linearized = Linearized(*(put(arrays, arrays[index][kept]) for arrays in point.linearized))
    return Mode(point.structure, make_prior(problem, point.structure), noise, point.z, linearized)


def linear_mode(point: Mode) -> Mode:
    """The mode, were the expected cells linear in z. It runs no dynamics."""
    reach = 1.0
    for _ in range(60):
        hessian, gradient = point.derivatives
        step = -reach * np.linalg.solve(hessian, gradient)
        if -step @ gradient < 0.01:
            break
        expected, jacobians = point.linearized
        moved = [cells + slopes @ step for cells, slopes in zip(expected, jacobians, strict=True)]
        power = replace(point, z=point.z + step, linearized=Linearized(moved, jacobians))
        point, reach = (power, min(2 * reach, 1)) if power.cost < point.cost else (point, reach / 3)
    return point


def with_free_noise(point: Mode) -> Mode:
    """The mode after the noise has grown to excuse what it can of a misfit, as in a fit."""
    for _ in range(4):
        noise = point.noise.resized(
            point.residuals, point.linearized.jacobians, *point.prior_derivatives()
        )
        sizes = np.maximum(noise.sizes, point.noise.sizes)
        point = replace(point, noise=replace(noise, sizes=sizes))
    return linear_mode(point)
