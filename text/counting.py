"""From texts or word counts to `Corpora`, for a fit of the words themselves."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from ..model.errors import InputError, unknown_name
from ..model.measures import SOURCE_PREFIX
from ..model.progress import progress_bar
from ..model.scenario.changes import SettingValues
from ..model.scenario.settings import Scenario
from ..tables.corpora import OF_BASE, Corpora, Run
from ..tables.files.headers import header_key
from .measure import baseline_periods, in_order
from .ranking import TAIL_RANK, Ranking, load_ranking
from .reading.documents import Documents
from .reading.tokens import Vocabulary
from .tally import Key, Tally

MOST_TYPES = 5_000_000
_FEWEST_TOKENS = 500  # in a corpus. With fewer, the words seen once say nothing of the unseen
_ENDLESS = (
    1e-6  # the count of a last word, which tells the agents that human text is no finite pool
)
_LISTED = 4  # a list of words names this many unseen words for each word seen


@dataclass(frozen=True)
class Reading:
    """The options of `measure` that say how texts become words. It explains them."""

    columns: Mapping[str, str] = field(default_factory=dict)
    where: Mapping[str, Any] = field(default_factory=dict)
    period: str = "year"
    source: str = "corpus"
    language: str = "en"
    ranks: Any = None
    tail_rank: int | None = None
    baseline: str | int | None = None
    freeze: bool = False
    tokens: str = "letters"
    encoding: str = "utf-8"


def count_words(
    texts: Any, reading: Reading, settings: Mapping[str, Any], progress: bool = False
) -> Corpora:
    """Each corpus's counts. Words that are numbers, in a world of known `types`, are ranks."""
    if reading.source not in SOURCE_PREFIX:
        raise unknown_name("source", reading.source, SOURCE_PREFIX)
    documents = Documents(texts, reading.columns, reading.where, reading.period, reading.encoding)
    first = {header_key(name): value for name, value in documents.first_record().items()}
    numbered = str(first.get("word")).strip().isdecimal() and reading.tokens == "letters"
    vocabulary = Vocabulary(reading.language, "alphanumeric" if numbered else reading.tokens)
    own = reading.ranks is None or (isinstance(reading.ranks, str) and reading.ranks == "baseline")
    ranking = None if own else load_ranking(reading.ranks, vocabulary, reading.encoding)
    with progress_bar("Counting words", None, progress) as advance:
        tally = Tally(documents, vocabulary, advance)
    if not (keys := in_order(tally.keys)):
        raise InputError(
            f"{documents.name} has no words{' in the rows chosen' * bool(reading.where)}"
        )
    stated: SettingValues = {
        key: pd.to_numeric(first.get(header_key(key)), errors="coerce")
        for key in OF_BASE
        if numbered
    }
    stated = {key: value for key, value in stated.items() if pd.notna(value)}
    stated |= {key: settings[key] for key in OF_BASE if key in settings}
    notes, kept = [*documents.notes, *tally.notes], np.ones(len(vocabulary), bool)
    if simulated := numbered and own and "types" in stated:
        world = Scenario().changed(stated)
        base, tail_rank, own_base = world.base_distribution(), world.tail_rank, False
        words = np.arange(1, len(base) + 1).astype(str)
        declared = {"zipf_exponent": world.zipf_exponent}
    else:
        if idle := {"types", "zipf_exponent"} & {*settings}:
            raise InputError(f"{min(idle)} is for numbered words: give real ones --ranks instead")
        start = _start(tally, keys, reading.baseline)
        own_base = ranking is None or not ranking.tokens
        if reading.freeze:
            listed = ranking and reading.baseline is None
            kept = (
                np.isin(list(vocabulary.index), ranking.words) if ranking and listed else start > 0
            )
        words, base, known = _human_base(tally, start, ranking, kept)
        tail_rank, declared = stated.get("tail_rank", min(TAIL_RANK, 2 * known // 5)), {}
        if own_base:
            notes.append(_OWN_BASE)
            declared["base_tokens"] = int(start.sum())
    tail_rank = tail_rank if reading.tail_rank is None else reading.tail_rank
    if not (isinstance(tail_rank, int) and 0 < tail_rank < len(base)):
        raise InputError(f"tail_rank must be a whole number below the {len(base):,} words")
    named = np.flatnonzero(words != "")
    places = pd.Index(words[named]).get_indexer(pd.Index(list(vocabulary.index)))
    if (lost := np.flatnonzero((places < 0) & kept & (tally.totals() > 0))).size:
        word = list(vocabulary.index)[lost[0]]
        raise InputError(f"{documents.name}: '{word}' is not a rank from 1 to {len(base):,}")
    runs = _runs(tally, keys, documents, np.where(kept, named[places], -1), len(base))
    unused = tuple(
        name for name in documents.unused if header_key(name) not in map(header_key, stated)
    )
    declared |= {"types": len(base), "tail_rank": tail_rank, "source": reading.source}
    name = Path(documents.name).name
    return Corpora(
        runs, words, base, tail_rank, name, simulated, own_base, declared, unused, tuple(notes)
    )


_OWN_BASE = (
    "Human text is taken to be like the first corpus. More of it, as --ranks, makes a better base."
)


def _start(tally: Tally, keys: list[Key], baseline: str | int | None) -> np.ndarray:
    """Each word's count in the baseline, or in the earliest corpora."""
    earliest = in_order(("", "", key[2]) for key in keys)[0][2]
    if len({key[2] for key in keys}) == 1:
        raise InputError("all the text is of one generation, and a fit of words needs two or more")
    return tally.totals_once(baseline_periods(keys, earliest if baseline is None else baseline))


def _human_base(
    tally: Tally, start: np.ndarray, ranking: Ranking | None, kept: np.ndarray
) -> tuple[np.ndarray, np.ndarray, int]:
    """The words and their human rates, commonest first, and how many human text has shown.

    By Good–Turing, the words that a text lacks have the share of those that it has once. That much
    is taken evenly from the words seen, and given to the unseen: by a list's rates as far as it
    goes, and then equally, to more words than ever appear.
    """
    spellings = pd.Index(list(tally.vocabulary.index))
    counts, listed = pd.Series(start, spellings, float), pd.Series(dtype=float)
    if ranking is not None:
        listed = pd.Series(ranking.probabilities, list(ranking.words))
        if ranking.tokens:  # it may hold the first corpora, so the counts are not added
            counts = pd.concat([counts, listed * ranking.tokens], axis=1).max(axis=1).round()
    counts = counts.loc[counts > 0].drop(spellings[~kept], errors="ignore")
    once, twice = (int((counts == count).sum()) + 1 for count in (1, 2))
    rates = [counts - once / (len(counts) + 2)]
    if kept.all():
        listed = listed.drop(counts.index, errors="ignore")
        named = listed.iloc[: _LISTED * len(counts)]
        rates += [named * once / (2 * named.sum())] if len(named) else []
        others = spellings[tally.totals() > 0].difference(pd.concat(rates).index)
        # Chao's estimate of how many are unseen.
        size = max(min(once**2 // (2 * twice), 10 * once), 2 * len(others))
        pool = np.random.default_rng(0).permutation([*others, *[""] * (size - len(others))])
        rates.append(pd.Series(once / len(rates) / size, pool))
    else:
        rates.append(pd.Series(0.5, spellings[kept].difference(counts.index)))
    rates.append(pd.Series(_ENDLESS, [""]))
    base = pd.Series(pd.concat(rates)).sort_values(ascending=False, kind="stable")
    if not 10 <= len(base) <= MOST_TYPES:
        raise InputError(f"a fit takes 10 to {MOST_TYPES:,} distinct words, not {len(base):,}")
    return base.index.to_numpy(object), base.to_numpy() / base.sum(), len(counts)


def _runs(
    tally: Tally, keys: list[Key], documents: Documents, ranks: np.ndarray, types: int
) -> list[Run]:
    """`ranks` has each word's place in the base, or −1. Dated periods count up as generations."""
    periods = [key[2] for key in in_order({("", "", key[2]) for key in keys})]
    dated = documents.time_column != "generation"
    generation = {period: at if dated else int(period) for at, period in enumerate(periods)}
    runs = []
    for (condition, series), members in groupby(keys, lambda key: key[:2]):
        own = list(members)
        samples = [tally.sample(key).only(ranks >= 0) for key in own]
        for key, sample in zip(own, samples, strict=True):
            if sample.counts.sum() < _FEWEST_TOKENS:
                raise InputError(
                    f"generation {' '.join(filter(None, key[::-1]))} has {sample.counts.sum():,} "
                    f"words, and a fit of words needs {_FEWEST_TOKENS}: leave it out with --where"
                )
        edges = np.cumsum([0, *(len(sample.words) for sample in samples)])
        words, counts = map(
            np.concatenate, zip(*((s.words, s.counts) for s in samples), strict=True)
        )
        table = csr_array((counts, ranks[words], edges), shape=(len(own), types))
        runs.append(Run(condition, series, np.array([generation[key[2]] for key in own]), table))
    return runs
