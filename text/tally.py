"""Word counts for each period, split so that standard errors can respect documents.

Documents are dealt into GROUPS by a fingerprint of their words, so the order of a file changes
nothing and duplicates stay together. Memory follows vocabulary × periods, not the corpus.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..model.compiled.caching import cached_jit
from ..model.errors import InputError
from ..tables.files.paths import NO_SERIES
from ..tables.files.sheets import some
from ..tables.files.starts import shared_starts
from .reading.tokens import Tokens, Vocabulary

GROUPS = 20
FEW_DOCUMENTS = 8  # with fewer, a period's passages are resampled too
PASSAGE_WORDS = 200
MAX_PERIODS = 20_000  # over all conditions and series
# A period has a bin for each group of documents, then one for each group of passages. Word
# counts come without documents: they use bin 0, and bin 1 for the documents that hold each word.
_BINS = 2 * GROUPS
_MERGE_AFTER = 4_000_000  # entries

type Key = tuple[str, str, str]  # condition, series, period


@dataclass(frozen=True)
class Sample:
    """One period's text.

    Attributes:
        words: The numbers of the words that occur, and `counts` their counts.
        splits: Ways of splitting those counts into independent groups, each (group, word).
        dispersion: For bare counts, each word's variance as a multiple of a Poisson count's.
    """

    words: np.ndarray
    counts: np.ndarray
    documents: int | None
    splits: tuple[np.ndarray, ...]
    dispersion: np.ndarray | None

    def only(self, kept: np.ndarray) -> Sample:
        """The sample without the words at which `kept`, over the whole vocabulary, is false."""
        keep = kept[self.words]
        dispersion = None if self.dispersion is None else self.dispersion[keep]
        splits = tuple(split[:, keep] for split in self.splits)
        return Sample(self.words[keep], self.counts[keep], self.documents, splits, dispersion)


class Tally:
    """Counts batches of `Documents`. `keys` has the periods with words, and `notes` the rest."""

    def __init__(
        self,
        batches: Iterable[pd.DataFrame],
        vocabulary: Vocabulary,
        advance: Callable[[int], None] = lambda tokens: None,
    ) -> None:
        self.vocabulary = vocabulary
        self.keys: dict[Key, int] = {}
        self._documents = np.zeros(MAX_PERIODS, np.int64)
        self._from_counts = np.zeros(MAX_PERIODS, bool)
        self._last_group = self._wordless = 0
        # Runs of (word, count) entries, and the bin of each run. Merged when they have doubled.
        self._parts: list[tuple[np.ndarray, ...]] = []
        for batch in batches:
            if len(batch):
                tokens = vocabulary.encode(batch["text"])
                add = self._add_counts if "count" in batch else self._add_documents
                add(batch, tokens, self._number_periods(batch))
                advance(len(tokens.ids))
        self._merge()
        self.notes = [*self._drop_empty(), *self._share_start()]

    def totals(self, keys: Iterable[Key] | None = None) -> np.ndarray:
        """Each word's count, over all periods or these. A shared start counts once."""
        totals = np.zeros(len(self.vocabulary), np.int64)
        for key in {self.keys[k]: k for k in (self.keys if keys is None else keys)}.values():
            sample = self.sample(key)
            totals[sample.words] += sample.counts
        return totals

    def totals_once(self, keys: Iterable[Key]) -> np.ndarray:
        """The same, where arms that start from one text each have a copy, which must count once."""
        return self.totals({_fingerprint(self.sample(key)): key for key in keys}.values())

    def size(self, key: Key) -> int:
        """A period's number of tokens."""
        bins, starts, stops, _, counts = self._parts[0]
        period = self.keys[key]
        used = 1 if self._from_counts[period] else GROUPS
        runs = range(*np.searchsorted(bins, [period * _BINS, period * _BINS + used]))
        return sum(int(counts[starts[run] : stops[run]].sum()) for run in runs)

    def sample(self, key: Key) -> Sample:
        period = self.keys[key]
        bins, starts, stops, ids, counts = self._parts[0]
        runs = slice(*np.searchsorted(bins, [period * _BINS, (period + 1) * _BINS]))
        words, table = _spread(
            bins[runs] % _BINS, starts[runs], stops[runs], ids, counts, len(self.vocabulary), _BINS
        )
        if self._from_counts[period]:
            seen = table[0] > 0
            return Sample(words[seen], table[0, seen], None, (), _dispersion(*table[:2, seen]))
        documents = int(self._documents[period])
        splits = (table[:GROUPS], table[GROUPS:])[: 1 + (documents < FEW_DOCUMENTS)]
        return Sample(words, table[:GROUPS].sum(axis=0), documents, splits, None)

    def _drop_empty(self) -> list[str]:
        empty = [key for key in self.keys if not self.size(key)]
        for key in empty:
            del self.keys[key]
        notes = [f"Texts with no words, left out: {self._wordless:,}."] if self._wordless else []
        if empty:
            listed = some((f"{_name(key[:2])} {key[2]}".strip() for key in empty), 5)
            notes.append(f"Generations or periods with no words, left out: {listed}.")
        return notes

    def _share_start(self) -> list[str]:
        """Give a generation 0 that stands alone to the series that have none."""
        starts = shared_starts((*key[:2], key[2] == "0") for key in self.keys)
        self.keys |= {(*run, "0"): self.keys[*start, "0"] for run, start in starts.items()}
        used = dict.fromkeys((*start, "0") for start in starts.values())
        for key in used:
            del self.keys[key]
        names = ", ".join(_name(key[:2]) or NO_SERIES for key in used)
        return [f"Generation 0 of {names} starts each series that had none."] if used else []

    def _number_periods(self, batch: pd.DataFrame) -> np.ndarray:
        groups = batch.groupby(["condition", "series", "period"], sort=False)
        keys: Any = groups.size().index
        numbers = np.array([self.keys.setdefault(key, len(self.keys)) for key in keys])
        if len(self.keys) > MAX_PERIODS:
            raise InputError(f"over {MAX_PERIODS:,} periods in all: choose a longer --period")
        return numbers[groups.ngroup().to_numpy()]

    def _add_counts(self, batch: pd.DataFrame, tokens: Tokens, periods: np.ndarray) -> None:
        self._from_counts[periods] = True
        for offset, column in enumerate(key for key in ("count", "docs") if key in batch):
            weights = np.repeat(batch[column].to_numpy(np.int64), tokens.lengths)
            bins = periods * _BINS + offset
            self._add(bins, tokens.starts[:-1], tokens.starts[1:], tokens.ids, weights)

    def _add_documents(self, batch: pd.DataFrame, tokens: Tokens, periods: np.ndarray) -> None:
        opens = batch["opens"].to_numpy(bool)
        groups = self.vocabulary.fingerprints(tokens) % GROUPS
        for piece in np.flatnonzero(~opens):
            groups[piece] = groups[piece - 1] if piece else self._last_group
        self._last_group = groups[-1]
        new = opens & (tokens.lengths > 0)
        self._wordless += int((opens & ~new).sum())
        self._documents += np.bincount(periods[new], minlength=MAX_PERIODS)
        runs = [(periods * _BINS + groups, tokens.starts[:-1], tokens.starts[1:])]
        for text in np.flatnonzero(self._documents[periods] < FEW_DOCUMENTS):
            end = tokens.starts[text + 1]
            starts = np.arange(tokens.starts[text], end, PASSAGE_WORDS)
            turn = (groups[text] + np.arange(len(starts))) % GROUPS
            bins = periods[text] * _BINS + GROUPS + turn
            runs.append((bins, starts, np.minimum(starts + PASSAGE_WORDS, end)))
        bins, starts, stops = map(np.concatenate, zip(*runs, strict=True))
        self._add(bins, starts, stops, tokens.ids, np.zeros(0, np.int64))

    def _add(self, bins: Any, starts: Any, stops: Any, ids: Any, weights: Any) -> None:
        order, size = np.argsort(bins), len(self.vocabulary)
        self._parts.append(_gather(bins, starts, stops, ids, weights, order, size))
        entries = [len(part[3]) for part in self._parts]
        if sum(entries) > 2 * entries[0] + _MERGE_AFTER:
            self._merge()

    def _merge(self) -> None:
        if len(self._parts) > 1:
            shifts = np.cumsum([0] + [len(part[3]) for part in self._parts[:-1]])
            shift = np.repeat(shifts, [len(part[0]) for part in self._parts])
            bins, starts, stops, ids, counts = map(np.concatenate, zip(*self._parts, strict=True))
            self._parts = []
            self._add(bins, starts + shift, stops + shift, ids, counts)


def _fingerprint(sample: Sample) -> int:
    order = np.argsort(sample.words)
    return hash((sample.words[order].tobytes(), sample.counts[order].tobytes()))


def _name(series: tuple[str, ...]) -> str:
    return "/".join(label for label in series if label not in ("", NO_SERIES))


def _dispersion(counts: np.ndarray, documents: np.ndarray) -> np.ndarray:
    """A word that is in fewer documents than chance would put it comes in geometric bursts."""
    total = documents.max(initial=0)
    if total == 0:
        return np.ones(len(counts))
    burst = -total * np.expm1(-counts / total) / np.maximum(documents, 1)
    return np.maximum(2 * burst - 1, 1.0)


@cached_jit(nogil=True)
def _gather(
    bins: Any, starts: Any, stops: Any, ids: Any, weights: Any, order: Any, size: int
) -> Any:
    """Sum the runs of each bin into one. With no `weights`, each entry counts once."""
    room = (stops - starts).sum() + 1
    words, counts = np.empty(room, np.int32), np.empty(room, np.int64)
    edges, labels = np.zeros(len(bins) + 1, np.int64), np.empty(len(bins), np.int64)
    totals = np.zeros(size, np.int64)
    used = filled = 0
    for position, run in enumerate(order):
        for at in range(starts[run], stops[run]):
            word, weight = np.uint32(ids[at]), weights[at] if len(weights) else 1
            words[used] = word
            used += (totals[word] == 0) & (weight > 0)
            totals[word] += weight
        if position + 1 == len(order) or bins[order[position + 1]] != bins[run]:
            for at in range(edges[filled], used):
                counts[at], totals[words[at]] = totals[words[at]], 0
            labels[filled], edges[filled + 1] = bins[run], used
            filled += 1
    kept = words[:used].copy(), counts[:used].copy()
    return labels[:filled], edges[:filled], edges[1 : filled + 1], kept[0], kept[1]


@cached_jit()
def _spread(
    rows: Any, starts: Any, stops: Any, ids: Any, counts: Any, size: int, height: int
) -> Any:
    """The words in some runs, and a dense (row, word) table of their counts."""
    column = np.zeros(size, np.int32)  # from 1, so that 0 is "not met"
    words, width = np.empty((stops - starts).sum(), np.int32), 0
    for run in range(len(rows)):
        for at in range(starts[run], stops[run]):
            if column[ids[at]] == 0:
                words[width] = ids[at]
                column[ids[at]] = width = width + 1
    table = np.zeros((height, width), np.int64)
    for run in range(len(rows)):
        for at in range(starts[run], stops[run]):
            table[rows[run], column[ids[at]] - 1] = counts[at]
    return words[:width].copy(), table
