"""The NumPyro model: parameters are drawn, they set the expected course, and it is measured.

All numbers arrive as arrays in `Data`, so tables of one shape and model share one compilation.
"""

from dataclasses import dataclass
from functools import partial
from itertools import compress
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
from numpyro import distributions

from ..model.rules import Array
from .distributions import Measurements, Walled, Whitening, pooled_normal, whitening_at
from .observation.problem import Cells
from .observation.trajectories import trajectory
from .parameters import INDEX, NAMES, PARAMETERS, decode
from .prior import walls_of
from .process.bands import Bands
from .process.dynamics import SHOCKS, Inputs
from .quantities import thresholds
from .selection.laplace import Mode

_REPORTED = ("alpha_star", "p", "floor", "w_H", "g0", "margin")


class Site(NamedTuple):
    """A free parameter: one value, or one for each of its `conditions` if they may differ.

    Attributes:
        prior: The user's distribution, which each condition draws from by itself.
        peaked: Whether the prior is the default, with its peaks.
    """

    name: str
    conditions: tuple[int, ...]
    prior: distributions.Distribution | None
    peaked: bool

    @property
    def shape(self) -> tuple[int, ...]:
        shared = len(self.conditions) == 1 or PARAMETERS[self.name].pooling == 1
        return () if shared else (len(self.conditions),)


class Data(NamedTuple):
    """Attributes:
    centre, spread: The priors' means and standard deviations, of shape (conditions, parameters),
        on their scales. A parameter that is not free stays at its centre.
    likely: Shape (2, conditions, parameters). A range of likely values, where samplers start.
    times: The measured generations, among which `cells.generation` gives a position.
    condition: Of each cell.
    """

    centre: Array
    spread: Array
    likely: Array
    wall_slopes: Array
    wall_offsets: Array
    bands: Bands
    courses: Inputs
    times: Array
    condition: Array
    cells: Cells
    whitening: Whitening
    usual_errors: Array
    table: Array


@dataclass(frozen=True)
class EcologyModel:
    """Attributes:
    measures: The table's columns, and `columns` those that the dynamics must add.
    walls: The parameters in each.
    unstated: The columns whose error is fitted.
    pinned: As in `Problem`.
    """

    sites: tuple[Site, ...]
    measures: tuple[str, ...]
    columns: tuple[str, ...]
    walls: tuple[tuple[str, ...], ...]
    unstated: tuple[str, ...]
    pinned: frozenset[str]

    def __call__(self, data: Data) -> None:
        coordinates = self.parameters(data)
        course = expected_course(coordinates, data.courses, data.bands, data.times, self.columns)

        last = data.times.searchsorted(data.courses.span)
        share = course["synthetic_share"][jnp.arange(len(last)), last]
        derived = thresholds(coordinates, data.courses, share, self.pinned)
        expected = {f"expected_{name}": course[name] for name in self.measures}
        for name, value in ({name: derived[name] for name in _REPORTED} | expected).items():
            if name != "margin" or any(site.name == "alpha" for site in self.sites):
                numpyro.deterministic(name, value[0] if len(value) == 1 else value)

        errors = [
            numpyro.sample(f"{name}_error", distributions.LogNormal(jnp.log(usual)))
            for name, usual in zip(self.unstated, data.usual_errors, strict=True)
        ]
        columns = jnp.stack([course[name] for name in self.measures], axis=-1)
        cells = columns[data.condition, data.cells.generation, data.cells.column]
        measured = Measurements(cells, jnp.array(errors), data.cells, data.whitening)
        numpyro.sample("table", measured, obs=data.table)

    def parameters(self, data: Data) -> Array:
        """Draw each free parameter. Returns all of them on their priors' scales, by condition."""
        coordinates = {name: jnp.asarray(data.centre[:, at]) for name, at in INDEX.items()}
        for site in self.sites:
            parameter, members = PARAMETERS[site.name], np.array(site.conditions)
            at = members if site.shape else members[0], INDEX[site.name]
            if site.prior is None:
                prior = pooled_normal(parameter, data.centre[at], data.spread[at])
            else:
                prior = site.prior.expand(site.shape).to_event()
            weight = partial(self._log_weight, site, data, dict(coordinates))
            value = numpyro.sample(site.name, Walled(prior, weight, data.likely[:, *at]))
            coordinates[site.name] = coordinates[site.name].at[members].set(parameter.encode(value))
        return jnp.stack([*coordinates.values()], axis=-1)

    def _log_weight(
        self, site: Site, data: Data, earlier: dict[str, Array], value: Array, key: Array = None
    ) -> Array:
        """What walls and peaks add to a site's log prior.

        A wall that it shares with a later site belongs to that one. So that draws made in turn are
        draws of the whole prior, a `key` brings in that site's walls, at a rough draw of it.
        """
        parameter, members = PARAMETERS[site.name], np.array(site.conditions)
        places = {name: one[members] for name, one in earlier.items()}
        places[site.name] = parameter.encode(value)
        later = {each.name for each in self.sites[self.sites.index(site) + 1 :]}
        linked = later & {name for wall in self.walls if site.name in wall for name in wall}
        if key is not None:
            for name in linked:
                places[name] += data.spread[members, INDEX[name]] * jax.random.normal(key)
        total = site.peaked * parameter.favour(places[site.name]).mean()
        for at, wall in enumerate(self.walls):
            if (key is not None) if linked & {*wall} else site.name in wall:
                terms = (data.wall_slopes[members, at, INDEX[name]] * places[name] for name in wall)
                total -= jax.nn.softplus(sum(terms) + data.wall_offsets[at]).sum()
        return total

    def values(self, coordinates: np.ndarray, errors: np.ndarray) -> dict[str, np.ndarray]:
        """Each site's values, from coordinates and unstated errors with draws on the first axis."""
        natural = decode(coordinates)
        values = {
            site.name: natural[site.name][:, site.conditions if site.shape else site.conditions[0]]
            for site in self.sites
        }
        return values | {f"{name}_error": errors[:, at] for at, name in enumerate(self.unstated)}

    def arrays(self, values: dict[str, np.ndarray], data: Data) -> tuple[np.ndarray, np.ndarray]:
        """The way back, from values with (chains, draws) first."""
        flat = {name: x.reshape(x.shape[0] * x.shape[1], -1) for name, x in values.items()}
        coordinates = np.repeat(data.centre[None], len(next(iter(flat.values()))), axis=0)
        for name, conditions, *_ in self.sites:
            coordinates[:, conditions, INDEX[name]] = PARAMETERS[name].encode(flat[name])
        errors = [flat[f"{name}_error"] for name in self.unstated]
        return coordinates, np.hstack([np.zeros((len(coordinates), 0)), *errors])


@partial(jax.jit, static_argnames="columns")
def expected_course(
    coordinates: Array, courses: Inputs, bands: Bands, times: Array, columns: tuple[str, ...]
) -> dict[str, Array]:
    """Each column, of shape (conditions, times)."""

    def one(condition: tuple[Array, Inputs]) -> dict[str, Array]:
        row, course = condition
        still = jnp.zeros((len(course.clock), len(SHOCKS)))
        return trajectory(row, still, course, bands, columns, times)

    return jax.lax.map(one, (coordinates, courses))


def model_at(point: Mode) -> tuple[EcologyModel, Data]:
    """The model with the mechanisms and the noise of this pilot estimate."""
    problem, prior, knowns = point.problem, point.prior, point.problem.knowns
    slopes, offsets = walls_of(problem, prior.free)
    sites = tuple(
        Site(
            name, tuple(np.flatnonzero(free).tolist()), knowns.distributions.get(name), bool(peaked)
        )
        for name, free, peaked in zip(NAMES, prior.free.T, prior.peaked, strict=True)
        if free.any()
    )
    walls = tuple(tuple(compress(NAMES, row)) for row in slopes[0])
    ends = np.quantile(prior.coordinates(point.draws(200)), [0.16, 0.84], axis=0)
    likely = np.stack([one.decode(ends[..., INDEX[name]]) for name, one in PARAMETERS.items()], -1)
    for name in knowns.distributions:  # the pilot knows nothing of its support
        likely[..., INDEX[name]] = np.array(knowns.priors[name])[:, None]

    conditions = problem.conditions
    cells = Cells(*map(np.concatenate, zip(*(each.cells for each in conditions), strict=True)))
    times = np.union1d([0, *(each.last for each in conditions)], cells.generation)
    columns = [problem.measures.index(problem.outputs[column]) for column in cells.column]
    unstated = [part for part in point.noise.parts if part.kind == "error"]
    data = Data(
        centre=prior.centre,
        spread=np.linalg.norm(prior.loading, axis=-1),
        likely=likely,
        wall_slopes=slopes,
        wall_offsets=offsets,
        bands=problem.bands,
        courses=jax.tree.map(lambda *leaves: np.stack(leaves), *point.courses),
        times=times,
        condition=np.repeat(np.arange(len(conditions)), [len(each.mean) for each in conditions]),
        cells=cells._replace(
            generation=times.searchsorted(cells.generation), column=np.array(columns)
        ),
        whitening=whitening_at(point.noise),
        usual_errors=np.array([part.usual for part in unstated]),
        table=np.concatenate([each.mean for each in conditions]),
    )
    names = tuple(part.column for part in unstated)
    pinned = problem.pinned & {"admission", "novelty"}
    return EcologyModel(sites, problem.measures, problem.columns, walls, names, pinned), data
