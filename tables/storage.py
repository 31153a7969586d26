"""Saving results so that a failed run damages nothing, with the record that rebuilds them."""

import json
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ..model.errors import InputError

FORMAT_VERSION = 1
RECORD = "interlock"  # the attribute that holds a result's record, as one JSON string
_PACKAGES = ("interlocking-autoregression", "numpy", "numba", "mesa", "jax", "numpyro", "arviz")


@contextmanager
def replacing(path: str | Path) -> Iterator[Path]:
    """Yield a scratch path whose file takes the place of `path` only if the block succeeds."""
    target = Path(path)
    if target.is_dir():
        raise InputError(f"{target} is a folder: give a file name")
    with replacing_files(target.parent) as scratch:
        yield scratch / target.name


@contextmanager
def replacing_files(folder: str | Path) -> Iterator[Path]:
    """Yield a scratch folder whose files move into `folder` only if the block succeeds."""
    target = Path(folder)
    check_folder(target)
    target.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".partial-", dir=target) as scratch:
        yield Path(scratch)
        for made in sorted(Path(scratch).rglob("*")):
            if made.is_file():
                destination = target / made.relative_to(scratch)
                destination.parent.mkdir(parents=True, exist_ok=True)
                made.replace(destination)


def check_folder(folder: str | Path | None) -> None:
    """Refuse a place that cannot be a folder, before long work and not after it."""
    for place in (Path(folder), *Path(folder).parents) if folder is not None else ():
        if place.is_file():
            raise InputError(f"{place} is a file: give a folder")


def resolve_seed(seed: int | None) -> int:
    """The user's seed, or a new one to record."""
    if seed is None:
        return secrets.randbits(31)
    if not 0 <= seed < 2**63:
        raise InputError(f"seed must be a whole number from 0 to 2^63 − 1, not {seed}")
    return int(seed)


@cache
def _versions() -> dict[str, str]:
    return {name: version(name) for name in _PACKAGES}


def stamp(kind: str, **fields: Any) -> dict[str, Any]:
    """`fields` with the kind of result, the format version and the library versions."""
    return {"kind": kind, "format_version": FORMAT_VERSION, **fields, "versions": _versions()}


def record(kind: str, **fields: Any) -> dict[str, str]:
    """Attributes for an xarray result. netCDF takes no nested values, so they go as JSON."""
    return {RECORD: json.dumps(stamp(kind, **fields))}


def read_record(attrs: Mapping[Any, Any], kind: str) -> dict[str, Any]:
    """The record of a result, refused if it is of another kind or a newer format."""
    fields = json.loads(attrs.get(RECORD, "{}"))
    if fields.get("kind") != kind:
        raise InputError(
            f"expected the result of a {kind}, found {fields.get('kind', 'no record')}"
        )
    if fields["format_version"] > FORMAT_VERSION:
        raise InputError(f"format version {fields['format_version']} needs a newer interlock")
    return fields


def write_json(path: Path, content: Any) -> None:
    """Strict JSON, so that any language can read it: use None for a missing number."""
    text = json.dumps(content, indent=2, ensure_ascii=False, allow_nan=False)
    path.write_text(text + "\n", encoding="utf-8")
