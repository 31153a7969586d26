"""The record that a result carries, from which it can be made again."""

import json
import secrets
from collections.abc import Mapping
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ...model.errors import InputError

FORMAT_VERSION = 1
RECORD = "interlock"  # the attribute that holds a result's record, as one JSON string
_PACKAGES = ("interlocking-autoregression", "numpy", "numba", "mesa", "jax", "numpyro", "arviz")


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
    try:
        fields = dict(json.loads(attrs.get(RECORD, "{}")))
    except ValueError, TypeError:
        raise InputError(f"the record of this {kind} is damaged: make it anew") from None
    if fields.get("kind") != kind:
        raise InputError(
            f"expected the result of a {kind}, found {fields.get('kind', 'no record')}"
        )
    if (found := fields.get("format_version")) not in range(1, FORMAT_VERSION + 1):
        raise InputError(f"format version {found} needs a newer interlock")
    return fields


def write_json(path: Path, content: Any) -> None:
    """Strict JSON, so that any language can read it: use None for a missing number."""
    text = json.dumps(content, indent=2, ensure_ascii=False, allow_nan=False)
    path.write_text(text + "\n", encoding="utf-8")
