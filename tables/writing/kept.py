"""Finished pieces of a long job, kept beside its result so that it can resume after a kill."""

import json
from hashlib import blake2b
from pathlib import Path
from secrets import token_hex

from .destination import explained
from .storage import resolve_seed, stamp

FOLDER = "runs"
_SEED, _SUFFIX, _SUM = "seed", ".kept", 16


class Kept:
    """The pieces of the job that `identity` describes in JSON. With no `out`, none is kept.

    A job that is given no `seed` takes that of its last attempt.
    """

    def __init__(self, out: str | Path | None, identity: object, seed: int | None) -> None:
        name = _digest(stamp("job", identity=identity))
        self.folder = None if out is None else Path(out, FOLDER, name)
        self._used: set[Path] = set()
        earlier = self.get(_SEED)
        self.seed = resolve_seed(int(earlier) if earlier and seed is None else seed)

    def get(self, key: object) -> bytes | None:
        """A damaged piece counts as missing."""
        if not (path := self._path(key)) or not path.is_file():
            return None
        content = path.read_bytes()
        return content[_SUM:] if content[:_SUM] == _checksum(content[_SUM:]) else None

    def put(self, key: object, content: bytes) -> None:
        if path := self._path(key):
            if key != _SEED:
                self.seed_to_keep()
            with explained(path):
                path.parent.mkdir(parents=True, exist_ok=True)
                draft = path.with_stem(token_hex(8))
                draft.write_bytes(_checksum(content) + content)
                draft.replace(path)

    def seed_to_keep(self) -> int:
        """The seed, which the next attempt will now find."""
        if self.get(_SEED) != (seed := str(self.seed).encode()):
            self.put(_SEED, seed)
        return self.seed

    def tidy(self, *, keep: bool) -> None:
        """Once the result is written, drop all pieces, or all but those that it was made from."""
        if self.folder is None or not self.folder.is_dir():
            return
        for path in self.folder.parent.glob(f"{'[0-9a-f]' * 2 * _SUM}/*{_SUFFIX}"):
            if not (keep and path in self._used):
                path.unlink(missing_ok=True)
            for folder in (path.parent, path.parent.parent):
                if not any(folder.iterdir()):
                    folder.rmdir()

    def _path(self, key: object) -> Path | None:
        if self.folder is None:
            return None
        self._used.add(path := self.folder / (_digest(key) + _SUFFIX))
        return path


def _digest(value: object) -> str:
    return _checksum(json.dumps(value, sort_keys=True, default=repr).encode()).hex()


def _checksum(content: bytes) -> bytes:
    return blake2b(content, digest_size=_SUM).digest()
