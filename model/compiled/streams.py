"""Named random streams, so that scenarios under one seed share their noise."""

from hashlib import blake2b
from typing import NamedTuple

import numpy as np


class Streams(NamedTuple):
    """The streams of one replicate. Each depends on its own name alone."""

    seed: int
    replicate: int = 0

    def number(self, *name: str | int) -> int:
        """A 63-bit number that starts the stream with this name."""
        path = "\0".join(map(str, (*self, *name))).encode()
        return int.from_bytes(blake2b(path, digest_size=8).digest()) >> 1

    def generator(self, *name: str | int) -> np.random.Generator:
        """A NumPy generator at the start of the stream with this name."""
        return np.random.default_rng(self.number(*name))
