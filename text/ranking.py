"""The reference ranking that says which words are common and which are the tail."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..model.errors import InputError
from ..tables.files.headers import match_headers, spellings
from ..tables.files.numerals import read_numbers
from ..tables.files.records import name_of, read_records, read_whole
from ..tables.files.sheets import header_key, refuse_cells, some, tidy
from ..tables.reference import WORDFREQ, wordfreq_ranking
from .reading.documents import HEADERS, Documents
from .reading.tokens import Vocabulary
from .tally import Tally

UNRANKED = np.iinfo(np.int32).max
TAIL_RANK = 20_000
_FOREIGN = 0.4  # a tail share: prose has under 0.2 in its own language, and 0.6 in another
_WORDS_A_LINE = 2.5
_CONTRACTION = "[^\\s'\u2019-]+(['\u2019][^\\s'\u2019-]+)+"
_HEADERS = {
    "word": ("word", "token", "term", "text"),
    "count": ("count", "frequency", "freq", "probability"),
    "rank": ("rank",),
}


@dataclass(frozen=True)
class Ranking:
    """Words, commonest first. `label` says where they came from, and `tokens` from how many."""

    words: Sequence[str]
    probabilities: np.ndarray
    label: str
    notes: tuple[str, ...] = ()
    tokens: int | None = None

    def ranks(self, vocabulary: Vocabulary) -> np.ndarray:
        """The rank from 1 of each word of a vocabulary, or UNRANKED."""
        numbers = np.fromiter(map(vocabulary.index.get, self.words, repeat(-1)), np.int64)
        ranks = np.full(len(vocabulary) + 1, UNRANKED)
        ranks[numbers] = np.arange(1, len(numbers) + 1)
        return ranks[:-1]

    def tail_rank(self, given: int | None) -> int:
        """The last rank before the tail: the paper's 20,000, or its 40% of a shorter ranking."""
        rank = min(TAIL_RANK, 2 * len(self.words) // 5) if given is None else given
        if not 0 < rank < len(self.words):
            raise InputError(
                f"a tail rank of {rank:,} leaves no head or no tail among the {len(self.words):,} "
                f"words of {self.label}: choose another --tail-rank or a longer ranking"
            )
        return rank

    def doubts(self, tail_share: float | pd.Series) -> list[str]:
        """Its notes, and a warning if far more of a text is in wordfreq's tail than could be.

        Given a share for each of several texts, the warning names the odd ones by their index.
        """
        shares = pd.Series(tail_share).dropna()
        odd = shares.loc[shares > _FOREIGN]
        if odd.empty or not self.label.startswith(WORDFREQ):
            return list(self.notes)
        place = f" in {some(map(str, odd.index), 5)}" if len(odd) < len(shares) else ""
        return [
            f"{odd.median():.0%} of the words{place} are rare in {self.label}. Check --language."
        ]


def ranking_of_counts(counts: pd.Series, label: str) -> Ranking:
    """Rank the words that index `counts`. Ties go alphabetically."""
    ordered = counts.loc[counts > 0].sort_index().sort_values(ascending=False, kind="stable")
    tokens = int(ordered.sum()) if (ordered % 1 == 0).all() else None
    return Ranking(list(ordered.index), ordered.to_numpy() / ordered.sum(), label, (), tokens)


def _running_text(ranks: Any, vocabulary: Vocabulary, encoding: str) -> Ranking | None:
    """The ranking of a folder or file of texts, or None if it is a list of words."""
    documents = Documents.pooled(ranks, encoding)
    if not (isinstance(documents.source, Path) and documents.source.is_dir()):
        known = spellings({**HEADERS, **_HEADERS}, {})
        start = next(read_records(documents.source, known, encoding), pd.DataFrame())
        headers = {header_key(header): header for header in start.columns}
        texts = [headers[key] for key in HEADERS["text"] if key in headers]
        if not texts or {*headers} & {*_HEADERS["count"], "word", "rank"}:
            return None
        # A line of a list may be a phrase or have a count. A line of text has more words.
        if not start[texts[0]].astype("str").str.count(r"[^\W\d]+").mean() > _WORDS_A_LINE:
            return None
    counts = Tally(documents, vocabulary).totals()
    if not counts.any():
        raise InputError(f"{documents.name} has no words")
    return ranking_of_counts(pd.Series(counts, list(vocabulary.index)), documents.name)


def load_ranking(ranks: Any, vocabulary: Vocabulary, encoding: str = "utf-8") -> Ranking:
    """`wordfreq` in the vocabulary's language, texts, or words, in order or with counts."""
    if isinstance(ranks, str) and ranks == "wordfreq":
        return Ranking(*wordfreq_ranking(vocabulary.language), WORDFREQ + vocabulary.language)
    if counted := _running_text(ranks, vocabulary, encoding):
        return counted
    name = name_of(ranks)
    sheet = read_whole(ranks, spellings(_HEADERS, {}), encoding)
    headers = match_headers(name, list(sheet.columns), _HEADERS, {})
    if "word" not in headers:
        raise InputError(f"{name} needs a column 'word', or to be a .txt file with a word a line")
    sheet = sheet.loc[tidy(sheet[headers["word"]]).notna()]
    listed, numbers = tidy(sheet[headers.pop("word")]).astype("str"), {}
    for key, header in headers.items():
        cells = tidy(sheet[header])
        numbers[key] = read_numbers(name, cells, whole=header_key(header) in ("count", "rank"))
        refuse_cells(name, cells, ~(numbers[key] >= 0), "is not a number of 0 or more")
    if "count" not in numbers and listed.str.contains(r"[\s,;][\d.]+$").mean() > 0.5:
        raise InputError(f"{name} seems to hold counts: save it as CSV, headed word,count")
    # Only what the tokenizer gives whole can ever be matched, or a contraction's words.
    tokens = vocabulary.encode(listed)
    spelt = np.array(vocabulary.standard(listed), object)
    usable = (tokens.lengths == 1) & np.array([word in vocabulary.index for word in spelt], bool)
    usable |= listed.str.fullmatch(_CONTRACTION).to_numpy(bool)
    if not usable.size or usable.mean() < 0.5:
        raise InputError(
            f"{name}: most entries are not single words of {vocabulary.tokens}. For other kinds "
            "of token, use --tokens alphanumeric or --tokens whitespace"
        )
    if "count" in numbers:
        usable &= (spelt != "total") | ~np.isclose(2 * numbers["count"], numbers["count"].sum())
    entries = np.repeat(np.arange(len(listed)), tokens.lengths)
    words = np.array(list(vocabulary.index), object)[tokens.ids[usable[entries]]]
    entries = entries[usable[entries]]
    if "count" in numbers:
        return ranking_of_counts(numbers["count"].iloc[entries].groupby(words).sum(), name)
    given = numbers["rank"].iloc[entries].to_numpy() if numbers else entries
    ordered = list(dict.fromkeys(words[np.argsort(given, kind="stable")]))
    weights = 1 / np.arange(1, len(ordered) + 1)
    note = f"{name} has no counts, so its words are taken to have frequencies of 1/rank."
    return Ranking(ordered, weights / weights.sum(), name, (note,))
