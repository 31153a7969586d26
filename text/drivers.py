"""The words behind a change, so that a new topic is not taken for diversity."""

import numpy as np

from ..model.measures import TRACK_B

WORDS_EACH_WAY = 10
_EXPLAINED = ("tail_mass", "entropy")

type Contributions = tuple[np.ndarray, np.ndarray]  # word numbers, and their (measure, word) terms


def driving_words(
    before: Contributions, after: Contributions, spellings: list[str]
) -> list[tuple[str, str, float, float]]:
    """(measure, word, its change, the whole change) for the words that moved a measure most."""
    words, places = np.unique(np.concatenate([before[0], after[0]]), return_inverse=True)
    rows = []
    for measure in _EXPLAINED:
        index = TRACK_B.index(measure)
        changes = np.bincount(places, np.concatenate([-before[1][index], after[1][index]]))
        whole = changes.sum()
        for sign in (1, -1) if np.isfinite(whole) else ():
            cutoff = np.sort(sign * changes)[-WORDS_EACH_WAY:][0]
            leaders = np.flatnonzero((sign * changes >= cutoff) & (sign * changes > 0))
            ordered = sorted(leaders, key=lambda at: (-abs(changes[at]), spellings[words[at]]))
            rows += [
                (measure, spellings[words[at]], changes[at], whole)
                for at in ordered[:WORDS_EACH_WAY]
            ]
    return rows
