"""Results as sealed netCDF files."""

from pathlib import Path
from typing import TYPE_CHECKING

from .seal import ROOM, seal

if TYPE_CHECKING:
    import xarray as xr


def write_netcdf(result: xr.Dataset | xr.DataTree, path: Path) -> None:
    write_sealed(result.to_netcdf(engine="h5netcdf"), path)


def write_sealed(content: memoryview, path: Path) -> None:
    """The file is made in memory first, since HDF5 crashes when the disk is full."""
    with path.open("wb") as file:
        file.writelines([content, ROOM])
    seal(path)
