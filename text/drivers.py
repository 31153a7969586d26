"""The words behind a change, so that a new topic is not taken for diversity."""

import numpy as np

from ..model.measures import TRACK_B

WORDS_EACH_WAY = 10
_EXPLAINED = ("tail_mass", "entropy")

type Contributions = tuple[str, np.ndarray, np.ndarray]  # a period, its words, and their terms


def driving_words(before: Contributions, after: Contributions, spellings: list[str]) -> list[tuple]:
    """(from, to, measure, word, its change, the whole change) for the words that moved it most."""
    (start, old_words, old_terms), (end, new_words, new_terms) = before, after
    words, places = np.unique(np.concatenate([old_words, new_words]), return_inverse=True)
    rows = []
    for measure in _EXPLAINED:
        index = TRACK_B.index(measure)
        changes = np.bincount(places, np.concatenate([-old_terms[index], new_terms[index]]))
        whole = changes.sum()
        for sign in (1, -1) if np.isfinite(whole) else ():
            cutoff = np.sort(sign * changes)[-WORDS_EACH_WAY:][0]
            leaders = np.flatnonzero((sign * changes >= cutoff) & (sign * changes > 0))
            ordered = sorted(leaders, key=lambda at: (-abs(changes[at]), spellings[words[at]]))
            for at in ordered[:WORDS_EACH_WAY]:
                rows.append((start, end, measure, spellings[words[at]], changes[at], whole))
    return rows
