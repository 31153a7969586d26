"""A choice of mechanisms, and its prior as the search for a mode takes it.

There, coordinates = centre + loading·z, with z standard normal but for the walls.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..model.measures import DRIVERS
from ..model.mechanisms import EXTRAS, MECHANISMS
from ..model.mechanisms.record import Context, Mediation
from ..model.rules import Array
from .observation.problem import Condition, Problem
from .parameters import INDEX, NAMES, PARAMETERS, Z_90
from .process.dynamics import Inputs


@dataclass(frozen=True)
class Structure:
    """Which mechanisms a model has. `without` holds parameters at their absent values,
    and `held` at the given coordinates, one for each condition.
    """

    mediation: Mediation
    extras: frozenset[str] = frozenset()
    without: frozenset[str] = frozenset()
    loop: bool = True
    held: dict[str, list[float]] = field(default_factory=dict, hash=False)

    def course(self, condition: Condition) -> Inputs:
        ratchet = self.mediation == "ratchet" and condition.fixed_mediation is None
        return condition.course._replace(ratchet=np.float64(ratchet), loop=np.float64(self.loop))


class Prior(NamedTuple):
    """Attributes:
    centre: Shape (conditions, parameters).
    loading: Shape (conditions, parameters, z). Conditions share part of each parameter.
    wall_slope: Shape (walls, z). Each wall takes softplus(slope·z + offset) from the log prior.
    peaked: Shape (parameters,). 1 where the default prior, and so its peaks, apply.
    """

    centre: Array
    loading: Array
    wall_slope: Array
    wall_offset: Array
    peaked: Array

    def coordinates(self, z: Array) -> Array:
        """Shape (..., conditions, parameters)."""
        return self.centre + np.tensordot(z, self.loading, axes=(-1, -1))

    def walls(self, z: Array) -> Array:
        return z @ self.wall_slope.T + self.wall_offset

    def penalty(self, z: Array) -> Array:
        return np.logaddexp(0.0, self.walls(z)).sum(axis=-1)

    def favour(self, z: Array) -> Array:
        """What the peaks add to the log prior.

        The search for the mode leaves them out, since a narrow peak is no guide to the bulk.
        """
        total = np.zeros(z.shape[:-1])
        for at in np.flatnonzero(self.peaked):
            place = self.centre[:, at] + z @ self.loading[:, at].T
            total += PARAMETERS[NAMES[at]].favour(place).mean(axis=-1)
        return total

    def nearest(self, coordinates: np.ndarray) -> np.ndarray:
        """The z closest to `coordinates`, in which NaN leaves a parameter at its centre."""
        gap = np.nan_to_num(coordinates - self.centre).ravel()
        return np.linalg.lstsq(self.loading.reshape(len(gap), -1), gap)[0]

    def draw(self, rng: np.random.Generator, draws: int) -> np.ndarray:
        """Draws of z, by Metropolis steps along one axis at a time."""
        z = np.zeros((draws, self.loading.shape[-1]))
        walls, favour = self.walls(z), self.favour(z)
        at_peak = self.loading[:, self.peaked > 0].any(axis=(0, 1))
        for axis in np.tile(np.r_[np.arange(z.shape[1]), np.flatnonzero(at_peak).repeat(3)], 12):
            near = np.flatnonzero(self.wall_slope[:, axis])
            step = rng.standard_normal(draws) - z[:, axis]
            moved = walls[:, near] + step[:, None] * self.wall_slope[near, axis]
            rise = (np.logaddexp(0, moved) - np.logaddexp(0, walls[:, near])).sum(axis=1)
            if at_peak[axis]:
                rise += favour - self.favour(z + np.outer(step, np.arange(z.shape[1]) == axis))
            step *= rise < rng.exponential(size=draws)
            z[:, axis] += step
            walls[:, near] += step[:, None] * self.wall_slope[near, axis]
            favour = self.favour(z) if at_peak[axis] else favour
        return z

    @property
    def free(self) -> np.ndarray:
        """Shape (conditions, parameters)."""
        return self.loading.any(axis=-1)


def make_prior(problem: Problem, structure: Structure, widen: float = 1.0) -> Prior:
    """The prior of `structure`. `widen` > 1 gives the default ranges that much wider, unwalled."""
    conditions, knowns = problem.conditions, problem.knowns
    free = [_free(problem, structure, condition) for condition in conditions]
    centre = np.zeros((len(conditions), len(NAMES)))
    blocks = []
    for position, (name, parameter) in enumerate(PARAMETERS.items()):
        centre[:, position] = [parameter.encode(_pinned(problem, c, name)) for c in conditions]
        centre[:, position] = structure.held.get(name, centre[:, position])
        members = np.flatnonzero([name in names for names in free])
        if not len(members):
            continue
        ends = parameter.encode(np.array(knowns.priors.get(name, parameter.prior)))
        width = np.ptp(ends)
        if widen > 1:
            width = widen * max(width, np.ptp(parameter.encode(np.array(parameter.prior))))
        shared, pooling = np.ones((len(members), 1)), parameter.pooling
        if pooling < 1:
            shared = np.linalg.cholesky(pooling + (1 - pooling) * np.eye(len(members)))
        block = np.zeros((*centre.shape, shared.shape[1]))
        block[members, position] = shared * width / (2 * Z_90)
        centre[members, position] = ends.mean()
        blocks.append(block)
    loading = np.concatenate([*blocks, np.zeros((*centre.shape, 0 if blocks else 1))], axis=-1)
    rows, offsets = walls_of(problem, loading.any(axis=-1))
    slope, offset = rows @ loading, np.matvec(rows, centre) + offsets
    keep = slope.any(axis=-1) & (widen == 1)
    peaked = [bool(p.peaks) and name not in knowns.priors for name, p in PARAMETERS.items()]
    applies = np.array(peaked) & loading.any(axis=(0, 2)) & (widen == 1)
    return Prior(centre, loading, slope[keep], offset[keep], applies.astype(float))


def possible_extras(problem: Problem) -> tuple[frozenset[str], tuple[str, ...]]:
    """The extras that the user asked for, and those left for the data to decide."""
    knowns = problem.knowns
    asked = {
        extra
        for extra, mechanism in EXTRAS.items()
        for name, parameter in mechanism.parameters.items()
        if name in knowns.priors or knowns.values.get(name, parameter.absent) != parameter.absent
    }
    if knowns.mechanisms is not None:
        return frozenset(asked | knowns.mechanisms & EXTRAS.keys()), ()
    context = _context(problem, problem.conditions, "ratchet")
    asked |= {name for name, extra in EXTRAS.items() if extra.kept(context)}
    undecided = (
        name
        for name, extra in EXTRAS.items()
        if extra.tried(context) and next(iter(extra.parameters), None) not in knowns.values
    )
    return frozenset(asked), tuple(name for name in undecided if name not in asked)


def _context(problem: Problem, conditions: Sequence[Condition], mediation: Mediation) -> Context:
    return Context(
        known=problem.knowns.values,
        priors=problem.knowns.priors,
        mediation=mediation if any(c.fixed_mediation is None for c in conditions) else None,
        synthetic_known=all(c.course.synthetic_known for c in conditions),
        measured_base=problem.measured_base,
        real_lineage=problem.measured_base and problem.lineage,
        covered="coverage" in problem.measures,
        levels=bool({*problem.measures} - {*problem.relative, *DRIVERS}),
        keyed=problem.keyed,
    )


def _free(problem: Problem, structure: Structure, condition: Condition) -> set[str]:
    context = _context(problem, [condition], structure.mediation)
    present = [each for each in MECHANISMS.values() if not each.optional]
    present += [EXTRAS[name] for name in structure.extras]
    names = {name for each in present for name in (*each.parameters, *each.requires)}
    names -= {name for each in present for name in each.removes}
    names -= {*structure.without, *structure.held, *problem.knowns.values}
    return {name for name in names if PARAMETERS[name].free(context)}


def _pinned(problem: Problem, condition: Condition, name: str) -> float:
    if name == "mediation_start" and condition.fixed_mediation is not None:
        return condition.fixed_mediation
    return problem.knowns.values.get(name, PARAMETERS[name].absent)


def walls_of(problem: Problem, free: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Slopes by the coordinates, of shape (conditions, walls, parameters), and offsets.

    Each wall stands two softnesses past its bound. w_H has one at each end of the series.
    """
    unit = dict(zip(NAMES, np.eye(len(NAMES)), strict=True))
    spans = np.array([[condition.last + 1] for condition in problem.conditions])
    limits = [("admission", unit["admission"] + n * unit["admission_decay"], 0) for n in (1, spans)]
    for name, parameter in PARAMETERS.items():
        low, high = parameter.bounds
        if parameter.scale == "linear":
            limits += [(name, -unit[name], -low), (name, unit[name], high)]
        elif name != "admission":
            limits.append((name, unit[name], 0))
    if free[:, INDEX["doubleton_weight"]].any():
        # No trainer keeps more of a type seen once than of one seen twice.
        limits.append(("doubleton_weight", unit["singleton_weight"] - unit["doubleton_weight"], 0))
    slopes, offsets = [], []
    for name, row, most in limits:
        if (softness := PARAMETERS[name].softness) and np.isfinite(most) and (row * free).any():
            slopes.append(np.broadcast_to(row / softness, free.shape))
            offsets.append(-most / softness - 2)
    return np.reshape(slopes, (-1, *free.shape)).swapaxes(0, 1), np.array(offsets)
