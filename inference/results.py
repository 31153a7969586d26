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
from .posterior import Draws, Sample
from .prior import Structure, make_prior
from .quantities import STATE
from .selection.laplace import Mode, locate
from .verdicts.checks import calibrated, replicate

_DRAW = ("chain", "draw")

type Variables = dict[str, tuple[tuple[str, ...], np.ndarray]]


def to_tree(record: FitRecord, table: Table, drawn: Draws, prior: Sample) -> xr.DataTree:
    """docs/report.md lists the groups. One condition gives no `condition` dimension."""
    posterior, point, sample_stats = drawn.posterior, drawn.posterior.point, dict(drawn.stats)
    problem, chains = point.problem, len(posterior.z)
    length = len(problem.conditions[0].course.clock)
    cells = ("condition", "generation")
    shape = (len(posterior.thinned), len(problem.conditions), length, len(problem.outputs))
    observed, replicated = np.full(shape[1:], np.nan), np.full(shape, np.nan, np.float32)
    expected, rng = np.empty(shape, np.float32), np.random.default_rng(posterior.seed)
    for index, condition in enumerate(problem.conditions):
        course = posterior.courses[index]
        at = condition.cells.generation, condition.cells.column
        observed[index, *at] = condition.mean
        replicated[:, index, *at] = replicate(point, index, condition.cells.read(course), rng)
        expected[:, index] = calibrated(point, index, course)
        expected[:, index, condition.last + 1 :] = np.nan
    fitted = [name for name, seen in problem.by_name(observed).items() if np.isfinite(seen).any()]

    def by_column(values: np.ndarray, dims: tuple[str, ...], names: Sequence[str]) -> Variables:
        shaped = values.reshape(chains, -1, *values.shape[1:]) if "chain" in dims else values
        return {name: (dims, shaped[..., problem.outputs.index(name)]) for name in names}

    log_prior = point.prior.log_density(posterior.z)
    log_likelihood = sample_stats.pop("log_likelihood")
    sample_stats["lp"] = log_likelihood + log_prior
    kept = posterior.thinned[: len(posterior.thinned) // chains]
    coordinates = posterior.coordinates.reshape(chains, -1, *point.prior.centre.shape)
    groups = {
        "posterior": _quantities(posterior),
        "prior": _quantities(prior),
        "unconstrained_posterior": {
            "coordinates": ((*_DRAW, "condition", "parameter"), coordinates)
        },
        "sample_stats": {name: (_DRAW, values) for name, values in sample_stats.items()},
        "log_prior": {"parameters": (_DRAW, log_prior)},
        "log_likelihood": {"table": (_DRAW, log_likelihood)},
        "observed_data": by_column(observed, cells, fitted),
        "posterior_predictive": by_column(replicated, (*_DRAW, *cells), fitted),
        "predictions": by_column(expected, (*_DRAW, *cells), problem.outputs),
    }
    labels = {
        "condition": [c.name for c in problem.conditions],
        "generation": np.arange(length),
        "parameter": list(NAMES),
    }
    thinned = dict.fromkeys(("posterior_predictive", "predictions"), kept)
    return as_tree(record, groups, labels, table.rows, table.base, thinned)


def as_tree(
    record: FitRecord,
    groups: Mapping[str, Variables],
    labels: Mapping[str, Any],
    rows: pd.DataFrame,
    base: np.ndarray | None,
    thinned: Mapping[str, np.ndarray] | None = None,
) -> xr.DataTree:
    """A fit by any route. `thinned` has the draws of each group that keeps only some."""
    nodes = {}
    for name, variables in groups.items():
        node = xr.Dataset(variables)
        known = {**labels} | ({"draw": thinned[name]} if thinned and name in thinned else {})
        coords = {dim: known.get(str(dim), np.arange(size)) for dim, size in node.sizes.items()}
        lone = ["condition"] if node.sizes.get("condition") == 1 else []
        nodes[name] = node.assign_coords(coords).squeeze(lone, drop=True)
    columns = {
        name: ("row", values.to_numpy(str if values.dtype.kind == "O" else None))
        for name, values in rows.items()
    }
    nodes["constant_data"] = xr.Dataset(
        columns | ({} if base is None else {"base": ("rank", base)})
    )
    return xr.DataTree.from_dict({"/": xr.Dataset(attrs=record.to_attrs()), **nodes})


def mode_record(point: Mode) -> StoredMode:
    return StoredMode(
        z=point.z.tolist(),
        mediation=point.structure.mediation,
        extras=sorted(point.structure.extras),
        loop=point.structure.loop,
        held=dict(point.structure.held),
        noise=point.noise.sizes.tolist(),
    )


def _quantities(sample: Sample) -> Variables:
    point = sample.point
    free = compress(NAMES, point.prior.free.any(axis=0))
    no_ratchet = np.array([each.fixed_mediation is not None for each in point.problem.conditions])
    variables = {}
    for name in dict.fromkeys((*QUANTITIES, *STATE, "fresh_tail", *free)):
        values = np.stack([draws[name] for draws in sample.quantities], axis=-1)
        if not (name in OF_RATCHET and no_ratchet.all()):
            values = np.where(no_ratchet & (name in OF_RATCHET), np.nan, values)
            variables[name] = ((*_DRAW, "condition"), values.reshape(*sample.z.shape[:2], -1))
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
