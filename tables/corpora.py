"""The word counts of successive corpora, on one base."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.sparse import csr_array

OF_BASE = ("types", "zipf_exponent", "tail_rank")  # the settings that give numbered words a base


@dataclass(frozen=True, eq=False)
class Run:
    """One seed of one arm. `counts` has a row for each of `generations`, and a column a rank."""

    condition: str
    series: str
    generations: np.ndarray
    counts: csr_array

    def corpus(self, row: int) -> np.ndarray:
        return self.counts[[row]].toarray()[0].astype(float)

    @property
    def tokens(self) -> np.ndarray:
        return self.counts.sum(axis=1).astype(float)


@dataclass(frozen=True, eq=False)
class Corpora:
    """Attributes:
    base: H0, the human rate of each rank, descending. `words` has their spellings, which are
        empty for the words that human text has and nobody has seen.
    simulated: Whether the agents wrote these, so that the base is exact.
    own_base: Whether the first corpora made the base, and so cannot be held against it.
    declared: What the files say of themselves, as in a `Table`.
    """

    runs: list[Run]
    words: np.ndarray
    base: np.ndarray
    tail_rank: int
    name: str
    simulated: bool = False
    own_base: bool = False
    declared: dict[str, Any] = field(default_factory=dict)
    unused: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def conditions(self) -> list[str]:
        return list(dict.fromkeys(run.condition for run in self.runs))
