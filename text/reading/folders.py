"""The files of a folder of texts, and where each belongs."""

import re
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from ...tables.files.paths import Paths, Time, read_paths
from ...tables.files.records import FORMATS, PLAIN, TABLES, file_format, visible_files
from ...tables.files.sheets import some

_NOT_TEXTS = re.compile(r"(?i)readme|licen[cs]e|(log|stdout|stderr|requirements)\.txt")
_OURS = "arms.toml"


def list_files(source: Path, has_text: Callable[[Path], bool]) -> tuple[dict[str, Path], list[str]]:
    """The files to read, under their relative paths, and a note of the others."""
    if not source.is_dir():
        return {source.name: source}, []
    found = {name: path for name, path in visible_files(source).items() if path.name != _OURS}
    kinds = {name: file_format(path) for name, path in found.items()}
    names = [n for n in found if kinds[n] in FORMATS and not _NOT_TEXTS.match(found[n].name)]
    formats = {kinds[name] for name in names}
    if len(formats) > 1:  # settings and scores lie beside the texts
        plain = [name for name in names if kinds[name] in PLAIN]
        formats = {kinds[name] for name in names if kinds[name] in TABLES and has_text(found[name])}
        places = read_paths(plain, documents=True).places.values()
        if not formats or any(place.timed for place in places):
            formats.update(PLAIN if plain else FORMATS)
    files = {name: found[name] for name in names if kinds[name] in formats}
    skipped = {name: kind for name, kind in kinds.items() if name not in files}
    examples = {kind: name for name, kind in reversed(skipped.items())}
    listed = [
        examples[kind] + (f" and {count - 1:,} like it" if count > 1 else "")
        for kind, count in Counter(skipped.values()).most_common()
    ]
    return files, [f"Files not read: {some(listed, 5)}."] if skipped else []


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
