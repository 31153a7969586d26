"""Trajectories as an xarray Dataset that carries its own record, and as data frames."""

from collections.abc import Sequence
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from ..model.errors import InputError, unknown_name
from ..model.scenario.settings import Scenario, load_scenario
from ..tables.writing.netcdf import write_sealed
from ..tables.writing.storage import read_record, record
from .history.recording import LEVELS, VARIABLES, Trajectory

if TYPE_CHECKING:
    import xarray as xr

KIND = "simulation"
_NEEDS = {
    "trainer": "two or more [trainers]",
    "group": "[writers.groups]",
    "niche": "writers.niche",
    "writer": "writers.record = true",
}


class Origin(NamedTuple):
    """How a run was made."""

    seed: int
    history: list[tuple[int, Scenario]]  # each scenario, and the first generation that it governed
    agents: list[str]  # the names of the user's own classes

    @classmethod
    def of(cls, run: xr.Dataset) -> Origin:
        made = read_record(run.attrs, KIND)
        history = [*made["earlier"], (made["since"], made["scenario"])]
        return cls(made["seed"], [(n, load_scenario(x)) for n, x in history], made["agents"])


def dataset(trajectories: Sequence[Trajectory]) -> xr.Dataset:
    """Replicates of one scenario under one seed, along (replicate, generation)."""
    import xarray as xr  # not above: forked workers start sooner without it

    first = trajectories[0]
    variables: dict[str, xr.Variable] = {}
    coords: dict[str, object] = {
        "replicate": [trajectory.replicate for trajectory in trajectories],
        "generation": np.arange(len(first.values["tail_mass"])),
    }
    for name in first.values:
        values = np.array([trajectory.values[name] for trajectory in trajectories])
        level = () if name in VARIABLES else (name.partition("_")[0],)
        if name == "writer_group":
            coords[name] = ("writer", np.array(first.names["group"])[values[0, 0]])
            continue
        variables[name] = xr.Variable(("replicate", "generation", *level), values, fastpath=True)
        if level and level[0] not in coords:
            coords[level[0]] = first.names.get(level[0], np.arange(values.shape[-1]))
    *earlier, (since, scenario) = [(n, settings.to_mapping()) for n, settings in first.history]
    attrs = record(
        KIND,
        scenario=scenario,
        seed=first.seed,
        replicates=len(trajectories),
        agents=[kind.__name__ for kind in first.kinds],
        since=since,
        earlier=earlier,
    )
    run = xr.Dataset(variables, coords, attrs)
    if first.kinds:
        run.encoding["agents"] = first.kinds  # for `observe`; it stays in memory
    return run


def write_netcdf(run: xr.Dataset, path: Path) -> None:
    """As `run.to_netcdf`, which spends as long importing Dask as forty runs take."""
    import h5netcdf
    import h5py

    content = BytesIO()
    with h5netcdf.File(content, "w") as file:
        file.dimensions = dict(run.sizes)
        file.attrs.update(run.attrs)
        if labels := [str(name) for name in run.coords if name not in run.dims]:
            file.attrs["coordinates"] = " ".join(labels)
        for name in (*run.coords, *run.data_vars):  # a late coordinate is linked all over again
            variable = run.variables[name]
            values = variable.to_numpy()
            if values.dtype.kind == "U":
                values = values.astype(h5py.string_dtype())
            file.create_variable(name, variable.dims, values.dtype, data=values)
    write_sealed(content.getbuffer(), path)


def records(run: xr.Dataset, level: str) -> pd.DataFrame:
    """One row for each replicate, generation and "trainer", "group", "niche" or "writer"."""
    read_record(run.attrs, KIND)
    if level not in LEVELS:
        raise unknown_name("level", level, LEVELS)
    if level not in run.dims:
        raise InputError(f"this run has no {level} records: its scenario needs {_NEEDS[level]}")
    names = [name for name, variable in run.data_vars.items() if level in variable.dims]
    order = [dim for dim in ("replicate", "generation", level) if dim in run.dims]
    frame = run[names].to_dataframe(order).reset_index()
    return frame.rename(columns=lambda name: name.removeprefix(f"{level}_"))
