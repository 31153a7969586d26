"""A fit as an ArviZ `DataTree`, and the way back from one."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ..model.errors import InputError
from ..model.quantities import OF_RATCHET, QUANTITIES
from ..tables.results.fit import FitRecord, StoredMode
from ..tables.table import Table
from ..tables.writing.netcdf import read_netcdf
from ..tables.writing.storage import read_record
from .knowns import check_knowns
from .lineage import fitted_part
from .observation.noise import first_noise
from .observation.problem import make_problem
from .parameters import NAMES, PARAMETERS
from .pointwise import each_held_out
from .posterior import Draws, Sample
from .prior import Structure, make_prior
from .quantities import STATE
from .selection.laplace import DEGREES_OF_FREEDOM, Mode, locate
from .verdicts.checks import calibrated, replicate

_DRAW = ("chain", "draw")

type Variables = dict[str, tuple[tuple[str, ...], np.ndarray]]


def to_tree(table: Table, drawn: Draws) -> xr.DataTree:
    """docs/report.md lists the groups. One condition gives no `condition` dimension."""
    chains, prior = drawn.chains, drawn.prior
    posterior, point = chains.derived, prior.point
    problem, rng = point.problem, np.random.default_rng(prior.seed)
    length, whitening = len(problem.conditions[0].course.clock), drawn.data.whitening
    cells, by_cell, by_draw = ("condition", "generation"), (*_DRAW, "cell"), (posterior.chains, -1)
    columns = np.array(problem.measures)[drawn.data.cells.column]
    at = drawn.data.condition, drawn.data.times[drawn.data.cells.generation]

    def by_column(values: np.ndarray) -> Variables:
        """From the table's cells, which are on the last axis."""
        dims, variables = (*_DRAW[: values.ndim - 1], *cells), {}
        for name in np.unique(columns).tolist():
            own = columns == name
            laid = np.full(
                (*values.shape[:-1], len(problem.conditions), length), np.nan, values.dtype
            )
            laid[..., at[0][own], at[1][own]] = values[..., own]
            variables[name] = dims, laid
        return variables | {"table": ((*dims[:-2], "cell"), values)}

    def drawn_cells(values: np.ndarray) -> np.ndarray:
        return values.astype(np.float32).reshape(*by_draw, len(columns))

    expected = np.stack([calibrated(point, i, run) for i, run in enumerate(posterior.courses)], 1)
    for index, condition in enumerate(problem.conditions):
        expected[:, index, condition.last + 1 :] = np.nan
    expected = expected.astype(np.float32).reshape(*by_draw, *expected.shape[1:])
    repeated = [replicate(point, index, one, rng) for index, one in enumerate(posterior.expected)]
    log_likelihood, left_out = each_held_out(drawn, rng)
    noise = rng.standard_t(DEGREES_OF_FREEDOM, (len(prior.errors), len(columns)))
    noise = whitening.times(
        np.linalg.inv(whitening.matrices), noise * whitening.scales(prior.errors)
    )
    foreseen = drawn.data.cells.unscale(np.hstack(prior.expected) - whitening.lift + noise)
    coordinates = posterior.coordinates.reshape(*by_draw, *point.prior.centre.shape)
    groups = {
        "posterior": _quantities(posterior, drawn.model.unstated),
        "prior": _quantities(prior, drawn.model.unstated),
        "unconstrained_posterior": {
            "coordinates": ((*_DRAW, "condition", "parameter"), coordinates)
        },
        "sample_stats": {name: (_DRAW, values) for name, values in chains.stats.items()},
        "log_prior": {name: (_DRAW, values) for name, values in chains.log_priors.items()},
        "log_likelihood": {"table": (by_cell, log_likelihood.reshape(*by_draw, len(columns)))},
        "observed_data": by_column(drawn.data.table),
        "prior_predictive": by_column(foreseen[None]),
        "posterior_predictive": by_column(drawn_cells(np.hstack(repeated)))
        | {"table": (by_cell, drawn_cells(left_out))},
        "predictions": {
            name: ((*_DRAW, *cells), values) for name, values in problem.by_name(expected).items()
        },
    }
    names = [condition.name for condition in problem.conditions]
    places = zip(np.array(names)[at[0]], columns, at[1], strict=True)
    labels = {
        "condition": names,
        "parameter": list(NAMES),
        "cell": [" ".join(map(str, place)).strip() for place in places],
    }
    kept = posterior.thinned[: len(posterior.thinned) // posterior.chains]
    tree = as_tree(groups, labels, table.rows, table.base)
    tree["predictions"] = tree["predictions"].to_dataset().assign_coords(draw=kept)
    return tree


def as_tree(
    groups: Mapping[str, Variables],
    known: Mapping[str, Any],
    rows: pd.DataFrame,
    base: np.ndarray | None = None,
) -> xr.DataTree:
    """A fit by any route. Dimensions that have no `known` labels count from 0."""
    nodes = {}
    for name, variables in groups.items():
        node = xr.Dataset(variables)
        coords = {dim: known.get(str(dim), np.arange(size)) for dim, size in node.sizes.items()}
        lone = ["condition"] if node.sizes.get("condition") == 1 else []
        nodes[name] = node.assign_coords(coords).squeeze(lone, drop=True)
    columns = {
        name: ("row", values.to_numpy(str if values.dtype.kind == "O" else None))
        for name, values in rows.items()
    }
    ranked = {} if base is None else {"base": ("rank", base)}
    return xr.DataTree.from_dict(nodes | {"constant_data": xr.Dataset(columns | ranked)})


def mode_record(point: Mode) -> StoredMode:
    return StoredMode(
        z=point.z.tolist(),
        mediation=point.structure.mediation,
        extras=sorted(point.structure.extras),
        loop=point.structure.loop,
        held=dict(point.structure.held),
        noise=point.noise.sizes.tolist(),
    )


def _quantities(sample: Sample, unstated: Sequence[str]) -> Variables:
    point = sample.point
    free = compress(NAMES, point.prior.free.any(axis=0))
    no_ratchet = np.array([each.fixed_mediation is not None for each in point.problem.conditions])
    variables = {}
    for name in dict.fromkeys((*QUANTITIES, *STATE, "fresh_tail", *free)):
        values = np.stack([draws[name] for draws in sample.quantities], axis=-1)
        if not (name in OF_RATCHET and no_ratchet.all()):
            values = np.where(no_ratchet & (name in OF_RATCHET), np.nan, values)
            variables[name] = (
                (*_DRAW, "condition"),
                values.reshape(sample.chains, -1, len(no_ratchet)),
            )
    for name, values in zip(unstated, sample.errors.T, strict=True):
        variables[f"{name}_error"] = (_DRAW, values.reshape(sample.chains, -1))
    return variables


def load_fit(source: str | Path | xr.DataTree) -> xr.DataTree:
    """A fit, from its folder, its `posterior.nc` or itself."""
    if not isinstance(source, xr.DataTree):
        path = Path(source) / "posterior.nc" if Path(source).is_dir() else Path(source)
        if not path.is_file():
            raise InputError(f"{path} does not exist: give the folder that `interlock fit` wrote")
        source = read_netcdf(path, "fit")
    read_record(source.attrs, "fit")
    return source


def summary(fit: str | Path | xr.DataTree) -> dict[str, Any]:
    """What `summary.json` holds."""
    return read_record(load_fit(fit).attrs, "fit")["summary"]


def stored_table(fit: xr.DataTree) -> Table:
    """The measurements that a fit was made from."""
    source, data = FitRecord.from_attrs(fit.attrs).table, fit["constant_data"].to_dataset()
    rows = data.drop_vars("base", errors="ignore").to_dataframe().reset_index(drop=True)
    base = data["base"].to_numpy() if "base" in data else None
    return Table(rows=rows, base=base, **dict(source))


def stored_coordinates(fit: xr.DataTree) -> np.ndarray:
    """Shape (draws, conditions, parameters). A parameter that the fit did not have is absent."""
    stored = fit["unconstrained_posterior"].to_dataset()["coordinates"]
    absent = [parameter.encode(parameter.absent) for parameter in PARAMETERS.values()]
    known = np.isin(NAMES, stored["parameter"])
    values = np.where(known, stored.reindex(parameter=list(NAMES)).to_numpy(), absent)
    return values.reshape(-1, stored.sizes.get("condition", 1), len(NAMES))


def stored_mode(fit: xr.DataTree) -> Mode:
    """The fitted model at its mode, with its noise. Call it within `numerics()`."""
    record = FitRecord.from_attrs(fit.attrs)
    table, mode = fitted_part(stored_table(fit), record.arms, record.settings), record.mode
    assert mode, "a fit of words has no such model"
    problem = make_problem(table, check_knowns(table, record.settings, record.priors))
    structure = Structure(mode.mediation, frozenset(mode.extras), loop=mode.loop, held=mode.held)
    noise = replace(first_noise(problem), sizes=np.array(mode.noise))
    point = locate(structure, make_prior(problem, structure), noise, np.array(mode.z))
    return replace(point, noise=noise.along(point.courses, point.coordinates))
