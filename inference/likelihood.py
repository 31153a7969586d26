"""The NumPyro model. All data arrive as arrays, so tables of one shape share one compilation."""

from functools import partial
from threading import Lock
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
from numpyro import distributions
from numpyro.infer.util import log_density

from ..model.rules import Array, namespace
from .observation.problem import Cells
from .observation.trajectories import BATCH_RUNS, COMPILER, trajectory
from .prior import Prior, fullest_prior
from .process.bands import Bands
from .process.dynamics import SHOCKS, Inputs
from .selection.laplace import DEGREES_OF_FREEDOM, Mode

_TRACING = Lock()  # NumPyro keeps one stack of handlers for all threads


class Layout(NamedTuple):
    """The columns that the likelihood reads, and those of them that the dynamics must add."""

    measures: tuple[str, ...]
    columns: tuple[str, ...]


class Tangent(NamedTuple):
    """The whitened errors as a linear function of z: errors − slopes·(z − mode)."""

    errors: Array
    slopes: Array
    mode: Array


class Data(NamedTuple):
    """Arrays with conditions on the first axis, padded to one size, except `prior` and `bands`.

    Attributes:
        times: The measured generations, among which `cells.generation` gives a position.
        error_shares: Shape (conditions, cells, unstated errors). The share of each whitened
            cell's variance that an unstated error makes up at its estimated size.
        error_sizes: The log of that size over the prior's centre.
        tangent: Stands for the dynamics where there is no loop, since the model is then linear.
    """

    prior: Prior
    bands: Bands
    courses: Inputs
    times: Array
    cells: Cells
    targets: Array
    whiteners: Array
    present: Array
    error_shares: Array
    error_sizes: Array
    tangent: Tangent | None


def ecology_model(data: Data, layout: Layout) -> None:
    """z holds the parameters in prior standard deviations, then the log of each unstated error."""
    parameters, errors = data.prior.loading.shape[-1], len(data.error_sizes)
    standard = distributions.Normal().expand((parameters + errors,)).to_event(1)
    z: Array = numpyro.sample("z", standard)
    numpyro.factor("bounds", -data.prior.penalty(z[:parameters]))
    numpyro.factor("peaks", data.prior.favour(z[:parameters]))
    if data.tangent is None:
        observe(data, layout, data.prior.coordinates(z[:parameters]), z[parameters:])
    else:
        errors, slopes, mode = data.tangent
        _score(data, errors - slopes @ (z[:parameters] - mode), z[parameters:])


def log_posterior(z: Array, data: Data, layout: Layout) -> Array:
    with _TRACING:
        return log_density(ecology_model, (data, layout), {}, {"z": z})[0]


@partial(jax.jit, static_argnames="layout", compiler_options=COMPILER)
def log_posteriors(z: Array, data: Data, layout: Layout) -> Array:
    """For each row of z."""
    return jax.lax.map(lambda row: log_posterior(row, data, layout), z, batch_size=BATCH_RUNS)


def observe(data: Data, layout: Layout, coordinates: Array, log_errors: Array) -> None:
    """The likelihood of the table, given coordinates of shape (conditions, parameters)."""

    def expected(condition: tuple[Array, Inputs, Array, Cells]) -> Array:
        row, course, times, cells = condition
        still = jnp.zeros((len(course.clock), len(SHOCKS)))
        values = trajectory(row, still, course, data.bands, layout.columns, times)
        return cells.read(jnp.stack([values[name] for name in layout.measures], axis=-1))

    conditions = coordinates, data.courses, data.times, data.cells
    residuals = data.targets - jax.lax.map(expected, conditions)
    _score(data, jnp.einsum("cij,cj->ci", data.whiteners, residuals), log_errors)


def _score(data: Data, errors: Array, log_errors: Array) -> None:
    student = distributions.StudentT(DEGREES_OF_FREEDOM, 0.0, error_scale(data, log_errors))
    numpyro.sample("errors", student.mask(data.present), obs=errors)


def error_scale(data: Data, log_errors: Array) -> Array:
    """Each whitened cell's standard deviation, with the unstated errors at these sizes."""
    growth = namespace(log_errors).expm1(2 * (log_errors - data.error_sizes))
    return (1 + (data.error_shares * growth).sum(axis=-1)) ** 0.5


def gather(point: Mode, least_size: int) -> tuple[Data, Layout]:
    """The sampler's input for the model and the noise at `point`, with z padded to `least_size`."""
    problem, noise, prior = point.problem, point.noise, point.prior
    fullest = fullest_prior(problem)
    size = max(fullest.loading.shape[-1], prior.loading.shape[-1], least_size)
    walls = max(len(fullest.wall_offset), len(prior.wall_offset))
    padded = prior._replace(
        loading=pad(prior.loading, (*prior.centre.shape, size)),
        wall_slope=pad(prior.wall_slope, (walls, size)),
        wall_offset=pad(prior.wall_offset, (walls,)),
    )
    positions = np.zeros(len(problem.outputs), int)
    positions[[*map(problem.outputs.index, problem.measures)]] = range(len(problem.measures))
    most = max(len(condition.mean) for condition in problem.conditions)
    errors = [index for index, part in enumerate(noise.parts) if part.kind == "error"]
    times = np.unique(np.concatenate([[0], *(c.cells.generation for c in problem.conditions)]))
    rows = []
    for index, condition in enumerate(problem.conditions):
        cells = condition.cells._replace(
            generation=np.searchsorted(times, condition.cells.generation),
            column=positions[condition.cells.column],
        )
        whitener, shares = noise.whiteners[index], np.zeros((most, len(errors)))
        for column, part in enumerate(errors):
            members, block = noise.blocks[index][part]
            at_size_one = whitener[:, members] ** 2 @ np.diag(block)
            shares[: len(whitener), column] = at_size_one * noise.sizes[part] ** 2
        rows.append((
            point.courses[index],
            times,
            Cells(*(np.pad(field, (0, most - len(field)), mode="edge") for field in cells)),
            pad(noise.targets[index], (most,)),
            pad(whitener, (most, most)),
            np.arange(most) < len(whitener),
            shares,
        ))  # fmt: skip
    stacked: Any = jax.tree.map(lambda *leaves: np.stack(leaves), *rows)
    sizes = np.log([noise.sizes[part] / noise.parts[part].usual for part in errors])
    data = Data._make((padded, problem.bands, *stacked, sizes, None))
    if not point.structure.loop:
        shape = data.present.shape
        tangent = Tangent(np.zeros(shape), np.zeros((*shape, size)), pad(point.z, (size,)))
        tangent.errors[data.present] = point.errors
        tangent.slopes[data.present, : len(point.z)] = point.sensitivities
        data = data._replace(tangent=tangent)
    return data, Layout(problem.measures, problem.columns)


def pad(array: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return np.pad(array, [(0, full - size) for size, full in zip(array.shape, shape, strict=True)])
