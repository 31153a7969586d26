"""Which command wrote a file, if any did.

Each result leaves a hidden receipt beside it, with the checksums of its files. One receipt a
result, and not one a folder, so that commands and users who share a folder never share a file.
"""

import hashlib
import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from .seal import condition, mapped

SUFFIX = ".interlock"
_RECORD = re.compile(rb'"kind": "(\w+)[\w ]*",\s*"format_version"')
_COMMANDS = {
    "checkpoint": "simulate --save",
    "findings": "reproduce",
    "plan": "design",
    "reproduction": "reproduce",
    "simulation": "simulate",
    "validation": "validate",
}
_WITHOUT_RECORD = (".csv", ".html", ".pdf", ".png", ".toml")
_IN_EVERY_PAGE = b"default-src 'none'; img-src data:; style-src"
_TOGETHER = 60  # seconds: a result's files are written or copied sooner, so a later one was edited


class Receipt(NamedTuple):
    command: str
    files: Mapping[str, str]  # the SHA-256 of each, by its path from the receipt's folder


def receipt_name(name: str) -> str:
    """The receipt of the result whose first file has this name."""
    return f".{name}{SUFFIX}"


def read_receipt(path: Path) -> Receipt | None:
    try:
        fields = json.loads(path.read_bytes())
        return Receipt(str(fields["command"]), dict(fields["files"]))
    except OSError, ValueError, KeyError, TypeError:
        return None


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def author(folder: Path, name: str, result: Iterable[str], receipt: Receipt | None) -> str | None:
    """The command that wrote a file as it now stands. `result` names the files that go with it."""
    path = folder / name
    present = checksum(path)
    if receipt and receipt.files.get(name) == present:
        return receipt.command
    others = filter(None, map(read_receipt, folder.glob(f".*{SUFFIX}")))
    listing = [other for other in others if name in other.files]
    for other in listing:
        if other.files[name] == present:
            return other.command
    if receipt or listing:  # changed since: by the user, unless it is a sealed file gone bad
        sealed = path.suffix.lower() not in (*_WITHOUT_RECORD, ".json")
        return _stated(path) if sealed and condition(path) == "damaged" else None
    # With no receipt, as from 0.1.0, a file with a record speaks for itself and for its companions.
    if path.suffix.lower() not in _WITHOUT_RECORD:
        return _stated(path)
    witnesses = (folder / each for each in result if not each.lower().endswith(_WITHOUT_RECORD))
    stated = (_stated(each) for each in witnesses if each.is_file() and _goes_with(path, each))
    return next(filter(None, stated), None)


def _goes_with(path: Path, witness: Path) -> bool:
    if path.stat().st_mtime > witness.stat().st_mtime + _TOGETHER:
        return False
    with mapped(path) as content:
        return path.suffix != ".html" or content.find(_IN_EVERY_PAGE) >= 0


def _stated(path: Path) -> str | None:
    """A record is plain JSON in every format, so nothing need parse a file that may be damaged."""
    with mapped(path) as content:
        if not (found := _RECORD.search(content)):
            return None
        kind = found[1].decode()
        if kind == "fit" and content.find(b'"truth": {') >= 0:
            return "study"
    return _COMMANDS.get(kind, kind)
