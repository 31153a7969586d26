"""A checksum in the last bytes of a netCDF or zip file, where its usual readers do not look."""

import hashlib
import mmap
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from ...model.errors import InputError

_MARK = b"\ninterlock sha256 "
ROOM = bytes(len(_MARK) + 64)  # a file to be sealed ends in this

type Content = bytes | mmap.mmap


@contextmanager
def mapped(path: Path) -> Iterator[Content]:
    """A file's bytes, read as they are used."""
    if not path.stat().st_size:
        yield b""
        return
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        yield content


def seal(path: Path) -> None:
    with mapped(path) as content:
        ending = _ending(content)
    with path.open("rb+") as file:
        file.seek(-len(ROOM), 2)
        file.write(ending)


def condition(path: Path) -> Literal["whole", "unsealed", "damaged"]:
    """A file is unsealed if 0.1.0 wrote it, or another program saved it again."""
    with mapped(path) as content:
        if content[-len(ROOM) :] == _ending(content):
            return "whole"
        return "unsealed" if _ends_where_it_says(content) else "damaged"


def check_seal(path: Path, kind: str) -> bool:
    """Refuse a missing or damaged file, and say whether it has a seal."""
    if not path.is_file():
        raise InputError(f"{path} is no file: give a {kind} that interlock saved")
    if (found := condition(path)) == "damaged":
        raise damaged(path, kind, "its checksum or its length is wrong")
    return found == "whole"


def damaged(path: Path, kind: str, sign: str) -> InputError:
    return InputError(
        f"{path} is damaged, or is not a saved {kind} ({sign}): copy it again, or make it anew"
    )


def _ending(content: Content) -> bytes:
    return _MARK + hashlib.sha256(memoryview(content)[: -len(ROOM)]).hexdigest().encode()


def _ends_where_it_says(content: Content) -> bool:
    """This tells a file that never had a seal from one whose seal or end was lost."""
    if content[:4] == b"\x89HDF":
        at = {b"\0": 40, b"\1": 44}.get(content[8:9], 28)  # by the version of the superblock
        return int.from_bytes(content[at : at + 8], "little") == len(content)
    return content[-22:-18] == b"PK\5\6"  # a zip's closing entry, with no comment after it
