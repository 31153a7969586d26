"""A sweep's Zarr store: laid out empty, then filled one block of runs at a time.

A block is one task and one chunk of every array. Its `done` flags are written last, so a sweep
killed at any moment has lost only the blocks in hand. The layout and each block have a checksum,
kept inside an array's folder, where Zarr does not look.
"""

import itertools
import json
import math
from collections.abc import Iterator, Mapping
from hashlib import sha256
from pathlib import Path
from typing import Any, Literal

import numpy as np
import xarray as xr
import zarr

from ...model.errors import InputError
from ...tables.results.sweep import SweepRecord
from ...tables.writing.authorship import checksum
from ...tables.writing.destination import explained, scratch_folder
from ...tables.writing.seal import damaged
from ...tables.writing.storage import RECORD

type Block = tuple[slice, ...]

_CHECKSUMS = Path("done", "checksums")


def stored_record(path: Path) -> SweepRecord | None:
    """The record of the sweep at `path`, or None where there is nothing yet."""
    if not path.exists() or (path.is_dir() and not any(path.iterdir())):
        return None
    try:
        return SweepRecord.from_attrs(zarr.open_group(path, mode="r").attrs)
    except Exception as error:  # damaged metadata fails in many ways
        raise InputError(
            f"{path} exists and is not a sweep that this version can resume, or is damaged: "
            "choose another path"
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
    for name in map(str, (*layout.variables, *variables)):
        if "/" in name or "\\" in name:
            raise InputError(
                f"a sweep cannot store '{name}', since Zarr reads a slash as a folder: "
                "rename that group, niche or trainer"
            )
    path = path.resolve()
    with scratch_folder(path) as scratch:
        draft = scratch / "store"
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
        files = [file for file in draft.glob("*/**") if file.is_file()]
        sums = {file.relative_to(draft).as_posix(): checksum(file) for file in files}
        (draft / _CHECKSUMS).mkdir()
        (draft / _CHECKSUMS / "layout").write_text(json.dumps([_record_checksum(group), sums]))
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.replace(path)


class SweepStore:
    """An existing store, refused if it is damaged. One from 0.1.0 has no checksums."""

    def __init__(self, path: Path, mode: Literal["r", "r+"] = "r+") -> None:
        self._path, self._sealed = path, (path / _CHECKSUMS).exists()
        try:
            group = zarr.open_group(path, mode=mode)
            whole = not self._sealed or self._layout_is_whole(group)
            if whole:
                self.arrays = dict(group.arrays())
                spec = SweepRecord.from_attrs(group.attrs).spec
                self._kept = [*spec.outcomes, *spec.trajectories]
                self._done = np.asarray(self.arrays["done"][...])
                whole = all(map(self._block_is_whole, self.blocks(done=True)))
        except Exception as error:  # as do damaged chunks
            raise damaged(path, "sweep", "a part cannot be read") from error
        if not whole:
            raise damaged(path, "sweep", "a checksum is wrong")

    def blocks(self, *, done: bool) -> Iterator[Block]:
        """The blocks that were finished, or were not, when the store was opened."""
        cuts = (
            [slice(start, min(start + step, size)) for start in range(0, size, step)]
            for size, step in zip(self._done.shape, self.arrays["done"].chunks, strict=True)
        )
        return (block for block in itertools.product(*cuts) if self._done[block].all() == done)

    def write(self, block: Block, values: Mapping[str, np.ndarray]) -> None:
        with explained(self._path):
            for name, value in values.items():
                self.arrays[name][block] = value
            if self._sealed:
                self._checksum_file(block).write_bytes(self._block_checksum(values))
            self.arrays["done"][block] = True

    def _layout_is_whole(self, group: zarr.Group) -> bool:
        record, files = json.loads((self._path / _CHECKSUMS / "layout").read_bytes())
        return record == _record_checksum(group) and all(
            checksum(self._path / name) == expected for name, expected in files.items()
        )

    def _block_is_whole(self, block: Block) -> bool:
        found = self._block_checksum({name: self.arrays[name][block] for name in self._kept})
        return not self._sealed or found == self._checksum_file(block).read_bytes()

    def _block_checksum(self, values: Mapping[str, Any]) -> bytes:
        # Zarr stores no chunk that is all NaN, and gives back a NaN of its own.
        plain = (np.where(np.isnan(values[x]), np.nan, values[x]) for x in self._kept)
        return sha256(b"".join(x.astype("<f8").tobytes() for x in plain)).hexdigest().encode()

    def _checksum_file(self, block: Block) -> Path:
        return self._path / _CHECKSUMS / "-".join(str(cut.start) for cut in block)


def open_sweep(path: str | Path) -> xr.Dataset:
    """A stored sweep, checked once and then read as it is used. Runs not `done` hold NaN."""
    if stored_record(Path(path)) is None:
        raise InputError(f"there is no sweep at {path}: run `interlock sweep` first")
    SweepStore(Path(path), "r")
    return open_lazily(Path(path))


def open_lazily(path: Path) -> xr.Dataset:
    try:
        return xr.open_zarr(path, consolidated=False, chunks=None)
    except Exception as error:
        raise damaged(path, "sweep", "its axes cannot be read") from error


def _record_checksum(group: zarr.Group) -> str:
    return sha256(str(group.attrs[RECORD]).encode()).hexdigest()


def _block_shape(sizes: list[int], runs: int) -> tuple[int, ...]:
    """At most `runs` runs, taken along the last axes first."""
    shape: tuple[int, ...] = ()
    for size in reversed(sizes):
        shape = (max(1, min(size, runs // math.prod(shape))), *shape)
    return shape
