"""Where a result goes: checked before the work, and replaced as a whole after it."""

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from ...model.errors import InputError
from .authorship import SUFFIX, author, checksum, read_receipt, receipt_name

REPORT_FILES = ("report.html", "summary.json")
FIT_FILES = (*REPORT_FILES, "posterior.nc", "fitted.toml")


class Destination:
    """The files of one result. Making it refuses a place that the command may not write to.

    Args:
        names: The files that will be written, by their paths from `folder`.
        inputs: The command's arguments that may be files, folders or lists of them.
        stale: Files that an earlier result may have had. They go with it, unless written again.
    """

    def __init__(
        self,
        command: str,
        folder: str | Path,
        names: Sequence[str],
        inputs: Iterable[object] = (),
        stale: Sequence[str] = (),
    ) -> None:
        self.command, self.folder, self.names = command, Path(folder), names
        self._stale, self._inputs = stale, list(_paths(inputs))
        self._receipt = receipt_name(names[0])
        try_writing(self.folder, [*names, self._receipt])
        with explained(self.folder / names[0]), _locked(self.folder):
            self._check(names)

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """Yield an empty folder, whose files replace the earlier result if the block succeeds."""
        with scratch_folder(self.folder / self.names[0]) as scratch:
            new, old = scratch / "new", scratch / "old"
            new.mkdir()
            try:
                yield new
            except InputError as error:  # the user knows nothing of the scratch folder
                error.args = (str(error).replace(str(new), str(self.folder)),)
                raise
            made = {
                path.relative_to(new).as_posix(): _flushed_checksum(path)
                for path in sorted(new.rglob("*"))
                if path.is_file() and path.suffix != SUFFIX
            }
            self.folder.mkdir(parents=True, exist_ok=True)
            with _locked(self.folder):
                self._check(made)  # again, since the work took time
                gone = [name for name in self._stale if name not in made and self.owns(name)]
                earlier = read_receipt(self.folder / self._receipt)
                kept = earlier.files if earlier and earlier.command == self.command else {}
                files = {name: kept[name] for name in kept if name not in gone} | made
                receipt = json.dumps({"command": self.command, "files": files}, indent=2)
                (new / self._receipt).write_text(receipt + "\n", encoding="utf-8")
                _exchange(self.folder, [*made, *gone, self._receipt], new, old)

    def owns(self, name: str) -> bool:
        """Whether this file is there, and is the command's to replace."""
        return (self.folder / name).is_file() and self._objection(name) is None

    def _check(self, names: Iterable[str]) -> None:
        for name in names:
            if objection := self._objection(name):
                raise InputError(f"{self.folder / name} {objection}")

    def _objection(self, name: str) -> str | None:
        path, elsewhere = self.folder / name, "write the result somewhere else"
        for source in self._inputs:
            if source.is_dir() and path.resolve().is_relative_to(source.resolve()):
                return f"would land among the input in {source}, and be read next time: {elsewhere}"
            if path.exists() and any(map(path.samefile, _files(source))):
                return f"is an input of this command: {elsewhere}"
        if path.is_symlink():
            return f"is a link: give the path that it leads to, or {elsewhere}"
        if not path.exists():
            return None
        if not path.is_file():
            return f"is a {'folder' if path.is_dir() else 'device'}, not a file: {elsewhere}"
        receipt = read_receipt(self.folder / self._receipt)
        found = author(self.folder, name, self.names, receipt)
        if found == self.command:
            return None if os.access(path, os.W_OK) else f"is read-only: {elsewhere}"
        if found:
            why = f"is a result of `interlock {found}`"
        elif receipt and name in receipt.files:
            why = "has changed since interlock wrote it"
        else:
            why = f"exists, and nothing shows that `interlock {self.command}` wrote it"
        return f"{why}: move or delete it, or {elsewhere}"


def try_writing(folder: Path, names: Sequence[str]) -> None:
    """Refuse a folder in which these files could not be made. Nothing is left behind."""
    for parent in dict.fromkeys((folder / name).parent for name in names):
        with scratch_folder(parent / Path(names[0]).name) as scratch:
            trial = scratch / parent.resolve().relative_to(scratch.parent)
            trial.mkdir(parents=True, exist_ok=True)
            for name in names:
                (trial / Path(name).name).write_bytes(b"\n")


@contextmanager
def scratch_folder(target: Path) -> Iterator[Path]:
    """A hidden folder on the disk where `target` will be. A failure in it ends in one line."""
    with explained(target):
        for place in (target.parent, *target.parent.parents):
            if place.is_symlink() and not place.exists():
                raise InputError(
                    f"{place} is a link to {place.readlink()}, which is not there: "
                    "connect that disk, or write the result somewhere else"
                )
            if place.exists() and not place.is_dir():
                raise InputError(f"{place} is a file: give a folder")
        nearest = next(filter(Path.is_dir, (target.parent.resolve() / "_").parents))
        with TemporaryDirectory(prefix=".partial-", dir=nearest) as scratch:
            yield Path(scratch)


@contextmanager
def explained(target: Path) -> Iterator[None]:
    """Turn a failure to write into one line."""
    try:
        yield
    except OSError as error:
        raise InputError(
            f"{target} cannot be written ({error.strerror or error}): "
            "choose a place where you have room and permission"
        ) from error


def _exchange(folder: Path, names: Sequence[str], new: Path, old: Path) -> None:
    """Move the earlier files to `old` and the new ones in, or else put everything back."""
    moves = [(folder / name, old / name) for name in names] + [(new / x, folder / x) for x in names]
    with ExitStack() as undo:
        for source, target in moves:
            if source.exists():
                target.parent.mkdir(parents=True, exist_ok=True)
                source.replace(target)
                undo.callback(target.replace, source)
        undo.pop_all()


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Keep other commands out of a folder, if it exists and its file system has locks."""
    with ExitStack() as stack:
        with suppress(ImportError, OSError):
            import fcntl

            handle = os.open(folder, os.O_RDONLY)
            stack.callback(os.close, handle)
            fcntl.flock(handle, fcntl.LOCK_EX)
        yield


def _flushed_checksum(path: Path) -> str:
    with path.open("rb+") as file:
        os.fsync(file.fileno())  # a network disk may say only now that it is full
    return checksum(path)


def _paths(arguments: Iterable[object]) -> Iterator[Path]:
    for argument in arguments:
        if isinstance(argument, list | tuple):
            yield from _paths(argument)
        elif isinstance(argument, str | Path) and Path(argument).exists():
            yield Path(argument)


def _files(source: Path) -> Iterator[Path]:
    return filter(Path.is_file, source.rglob("*") if source.is_dir() else [source])
