"""The files of a folder of texts, and where each belongs."""

import re
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from ...tables.files.paths import Paths, Time, read_paths
from ...tables.files.records import FORMATS, PLAIN, file_format

_NOT_TEXTS = re.compile(r"(?i)readme|licen[cs]e|(log|stdout|stderr|requirements)\.txt")
_OURS = "arms.toml"


def list_files(source: Path, has_text: Callable[[Path], bool]) -> tuple[dict[str, Path], list[str]]:
    """The files to read, under their relative paths, and a note of the others."""
    if not source.is_dir():
        return {source.name: source}, []
    found = {path.relative_to(source).as_posix(): path for path in sorted(source.rglob("*"))}
    found = {
        name: path
        for name, path in found.items()
        if path.is_file() and "/." not in f"/{name}" and path.name != _OURS
    }
    files = {
        name: path
        for name, path in found.items()
        if file_format(path) in FORMATS and not _NOT_TEXTS.match(path.name)
    }
    if len(set(map(file_format, files.values()))) > 1:  # settings and scores lie beside the texts
        plain = [name for name, path in files.items() if file_format(path) in PLAIN]
        formats = {
            file_format(p) for p in files.values() if file_format(p) not in PLAIN and has_text(p)
        }
        places = read_paths(plain, documents=True).places.values()
        if not formats or any(place.timed for place in places):
            formats.update(PLAIN if plain else FORMATS)
        files = {name: path for name, path in files.items() if file_format(path) in formats}
    skipped = {name: file_format(path) for name, path in found.items() if name not in files}
    examples = {kind: name for name, kind in reversed(skipped.items())}
    kinds = [
        examples[kind] + (f" and {count - 1:,} like it" if count > 1 else "")
        for kind, count in Counter(skipped.values()).most_common()
    ]
    listed = ", ".join(kinds[:5]) + (", …" if len(kinds) > 5 else ".")
    return files, [f"Files not read: {listed}"] if skipped else []


def locate(names: list[str], column: Time | None) -> Paths:
    """Each file's place. Files that are named for generations keep them, whatever they hold."""
    if column:
        named = read_paths(names, column="date", documents=True)
        if len({place.generation for place in named.places.values()} - {None}) > 1:
            return named
    paths = read_paths(names, column=column, documents=True)
    if column == "date" and any(place.generation is not None for place in paths.places.values()):
        return read_paths(names, column="generation", documents=True)
    return paths
