"""A sweep's Zarr store: laid out empty, then filled one block of runs at a time.

A block is one task and one chunk of every array. Its `done` flags are written last, so a sweep
killed at any moment has lost only the blocks in hand.
"""

import itertools
import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import xarray as xr
import zarr
from zarr.errors import BaseZarrError

from ..model.errors import InputError
from ..tables.storage import read_record

type Block = tuple[slice, ...]


def stored_record(path: Path) -> dict[str, Any] | None:
    """The record of the sweep at `path`, or None where there is nothing yet."""
    if not path.exists() or (path.is_dir() and not any(path.iterdir())):
        return None
    try:
        return read_record(zarr.open_group(path, mode="r").attrs, "sweep")
    except (BaseZarrError, InputError, OSError) as error:
        raise InputError(
            f"{path} exists and is not a sweep that this version can resume: choose another path"
        ) from error


def create(
    path: Path,
    layout: xr.Dataset,
    axes: tuple[str, ...],
    variables: Mapping[str, tuple[str, ...]],
    block_runs: int,
) -> None:
    """Lay out a store in one move. `variables` gives each one's dimensions after `axes`."""
    chunk = _block_shape([layout.sizes[axis] for axis in axes], block_runs)
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".partial-", dir=path.parent) as scratch:
        draft = Path(scratch) / "store"
        layout.to_zarr(draft, consolidated=False)
        group = zarr.open_group(draft, mode="r+")
        for name, further in {**variables, "done": ()}.items():
            group.create_array(
                name,
                shape=[layout.sizes[axis] for axis in (*axes, *further)],
                chunks=(*chunk, *(layout.sizes[axis] for axis in further)),
                dtype=bool if name == "done" else float,
                fill_value=False if name == "done" else np.nan,
                dimension_names=(*axes, *further),
            )
        draft.replace(path)


class SweepStore:
    """An existing store, open for writing."""

    def __init__(self, path: Path) -> None:
        self.arrays = dict(zarr.open_group(path, mode="r+").arrays())
        self._done = np.asarray(self.arrays["done"][...])

    def blocks(self, *, done: bool) -> Iterator[Block]:
        """The blocks that were finished, or were not, when the store was opened."""
        cuts = (
            [slice(start, min(start + step, size)) for start in range(0, size, step)]
            for size, step in zip(self._done.shape, self.arrays["done"].chunks, strict=True)
        )
        return (block for block in itertools.product(*cuts) if self._done[block].all() == done)

    def write(self, block: Block, values: Mapping[str, np.ndarray]) -> None:
        for name, value in values.items():
            self.arrays[name][block] = value
        self.arrays["done"][block] = True


def open_sweep(path: str | Path) -> xr.Dataset:
    """A stored sweep, read as it is used. Runs that are not `done` hold NaN."""
    if stored_record(Path(path)) is None:
        raise InputError(f"there is no sweep at {path}: run `interlock sweep` first")
    return xr.open_zarr(path, consolidated=False, chunks=None)


def _block_shape(sizes: list[int], runs: int) -> tuple[int, ...]:
    """At most `runs` runs, taken along the last axes first."""
    shape: tuple[int, ...] = ()
    for size in reversed(sizes):
        shape = (max(1, min(size, runs // math.prod(shape))), *shape)
    return shape
