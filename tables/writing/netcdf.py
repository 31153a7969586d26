"""Results as sealed netCDF files."""

import subprocess
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ...model.errors import InputError
from .seal import ROOM, check_seal, damaged, seal
from .storage import read_record

if TYPE_CHECKING:
    import xarray as xr

# Damage can make HDF5 loop or crash, so another process first reads a file that has no seal.
# One part takes milliseconds, and is given ten seconds.
_TRIAL = """
import faulthandler, sys, h5py
def read(name, part):
    faulthandler.dump_traceback_later(10, exit=True)
    dict(part.attrs), isinstance(part, h5py.Dataset) and part[()]
with h5py.File(sys.argv[1]) as file:
    read("/", file), file.visititems(read)
"""
_LEAST_RUN = 64  # a disk's smallest sector holds this many numbers


def write_netcdf(result: xr.Dataset | xr.DataTree, path: Path) -> None:
    write_sealed(result.to_netcdf(engine="h5netcdf"), path)


def write_sealed(content: memoryview, path: Path) -> None:
    """The file is made in memory first, since HDF5 crashes when the disk is full."""
    with path.open("wb") as file:
        file.writelines([content, ROOM])
    seal(path)


def read_netcdf(path: Path, kind: str) -> xr.DataTree:
    """A stored result. One with no seal is refused wherever its damage can be seen."""
    import xarray as xr

    sealed, trial = check_seal(path, kind), [sys.executable, "-P", "-c", _TRIAL, path]
    if not sealed and subprocess.run(trial, capture_output=True, check=False).returncode:
        raise damaged(path, kind, "HDF5 cannot read it")
    try:
        tree = xr.load_datatree(path, engine="h5netcdf")
    except Exception as error:  # damaged metadata fails in many ways
        raise damaged(path, kind, "netCDF cannot read it") from error
    try:
        read_record(tree.attrs, kind)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    for node in () if sealed else tree.subtree:
        for name, values in node.data_vars.items():
            if "draw" in values.dims and values.dtype.kind == "f" and _has_hole(values):
                raise damaged(path, kind, f"zeros among the draws of {node.path}/{name}")
    return tree


def _has_hole(draws: xr.DataArray) -> bool:
    """Zeros that no sampler leaves: for every parameter at once, or in one lone long run."""
    zero = draws == 0
    if "parameter" in draws.dims:
        return bool(zero.all("parameter").any())
    at = np.flatnonzero(zero)
    whole_chains = len(at) % (draws.size // draws.sizes.get("chain", 1)) == 0
    return len(at) >= _LEAST_RUN and at[-1] - at[0] == len(at) - 1 and not whole_chains
