"""The keyholder: it marks its models' output, and it alone can find the mark."""

import math

import numpy as np

from ...model import rules
from ...model.compiled import kernels
from ...model.compiled.streams import Streams
from .trainer import Trainer
from .world import Member

_TESTED = 500  # the residue is read off this many of the commonest types


class Keyholder(Member):
    """The owner of the key, and of the trainers named in `trainers` (None: all of them)."""

    _table = "keyholder"
    key_tilt: float
    key: str
    contexts: int
    key_seed: int | None
    trainers: list[str] | None
    sweep: float
    shared_detection: float
    edit_survival: float
    has_marked = False

    def owns(self, trainer: Trainer) -> bool:
        """Whether this trainer is one of its own."""
        return self.trainers is None or trainer.name in self.trainers

    def marks(self, trainer: Trainer) -> bool:
        """Whether this trainer's output is marked now."""
        return self.key_tilt > 0 and self.owns(trainer)

    def checks(self, trainer: Trainer) -> float:
        """The share of the text offered to this trainer that is tested for the mark."""
        return self.sweep if self.owns(trainer) else self.shared_detection

    def signs(self) -> np.ndarray:
        """The current key: ±1 for each context (rows) and type."""
        return self.model.remembered("signs", self._key_name(), self._draw_signs)

    def mark(self, learned: np.ndarray) -> np.ndarray:
        """P·exp(δ·k), normalized in each context and averaged over them."""
        self.has_marked = True
        down, up = self.model.remembered("tilts", self.key_tilt, self._tilts)
        if head := self.model.settings.head_tilts[: learned.size]:
            learned, keys = learned.copy(), self.signs()[:, : len(head)].mean(axis=0)
            learned[: len(head)] *= np.exp(head) / rules.key_weight(keys, self.key_tilt)
        marked = np.empty(learned.size)
        kernels.tilt(learned, self.signs(), down, up, marked)
        return marked

    def detect(self, learned: np.ndarray) -> tuple[float, float]:
        """The residue of the key in a model's weights, as a tilt and as a z-score.

        Each common type scores P/(P + H0), which is regressed on the key. A model that has never
        met the key is independent of it, so its z is close to standard normal.
        """
        if not self.has_marked:
            return math.nan, math.nan
        key = self.model.remembered("tested", self._key_name(), self._tested_key)
        agreement, spread, size = kernels.key_sums(learned, self.model.base, key)
        if spread * size < 1e-20:
            return 0.0, 0.0
        return 4 * agreement / size, agreement / math.sqrt(spread * size / key.size)

    def _key_name(self) -> tuple[int | None, int, int]:
        return self.key_seed, self.contexts, self.model.generation if self.key == "rotating" else 0

    def _draw_signs(self) -> np.ndarray:
        streams = self.model.streams if self.key_seed is None else Streams(self.key_seed)
        shape = (self.contexts, self.model.base.size)
        bits = streams.generator("key", self._key_name()[-1]).integers(2, size=shape, dtype=bool)
        return bits.view(np.int8) * np.int8(2) - np.int8(1)

    def _tilts(self) -> list[float]:
        return rules.key_weight(np.array([-1.0, 1.0]), self.key_tilt).tolist()

    def _tested_key(self) -> np.ndarray:
        return self.signs()[:, :_TESTED].mean(axis=0)
