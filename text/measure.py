"""`measure`: from dated texts or word counts to a Hook 6 table."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ..model import rules
from ..model.errors import InputError, unknown_name
from ..model.measures import MEASURES, SOURCE_PREFIX, TRACK_B, Weights
from ..model.progress import progress_bar
from ..tables.files.headers import matching
from ..tables.writing.storage import record
from .diversity import diversity_terms, estimate, rare_shares
from .drivers import Contributions, driving_words
from .machine import Markers, find_markers
from .ranking import UNRANKED, Ranking, load_ranking, ranking_of_counts
from .reading.documents import Documents
from .reading.tokens import Vocabulary
from .tally import FEW_DOCUMENTS, Key, Sample, Tally

MAX_CELLS = 2_000_000
_KEYS = ["condition", "series", "period"]
_DRIVER_COLUMNS = ["condition", "series", "from", "to", "measure", "word", "change", "whole_change"]
_SMALL_PERIOD = 0.1  # of the median period: such a one does not set the common sample size


def measure(
    texts: Any,
    *,
    source: str,
    columns: Mapping[str, str] | None = None,
    where: Mapping[str, Any] | None = None,
    period: str = "year",
    language: str = "en",
    ranks: Any = "wordfreq",
    tail_rank: int | None = None,
    baseline: str | int | None = None,
    freeze: bool = False,
    sample_tokens: int | None = None,
    rare_count: int = rules.RARE_COUNT,
    human_reference: Any = None,
    model_reference: Any = None,
    tokens: str = "letters",
    encoding: str = "utf-8",
    progress: bool = False,
) -> xr.Dataset:
    """Track B measures of each period, over (condition, series, period). `fit` reads the result.

    Args:
        texts: A folder, file or DataFrame of documents, or of word counts.
        source: What the text is: "corpus" (training data), "model" or "human".
        columns: The user's headers for text, word, count, docs, date, generation, condition
            or series.
        where: Keep only the records with these values.
        period: The calendar time to pool, such as "year", "quarter" or "5 years".
        ranks: "wordfreq" (in `language`), "baseline", or a list of words or a file of them.
        tail_rank: Words ranked above this, and unranked words, are the tail.
        baseline: The period, or range such as "2018..2021", that sets baseline ranks or a frozen
            vocabulary. By default, the first period of each series.
        freeze: Count only the words of the baseline, or of the user's list if no baseline is given.
        sample_tokens: The common sample size. By default, that of the smallest sizeable period.
        rare_count: Survival follows the words seen at most this often in the first period.
        human_reference: Human text or counts. With `model_reference`, it gives `machine_share`.
        tokens: What a word is: "letters", "alphanumeric" or "whitespace".
    """
    if source not in SOURCE_PREFIX:
        raise unknown_name("source", source, SOURCE_PREFIX)
    if (human_reference is None) != (model_reference is None):
        raise InputError("machine_share needs both --human-reference and --model-reference")
    if sample_tokens is not None and sample_tokens < 2:
        raise InputError(f"sample_tokens must be at least 2, not {sample_tokens}")
    if not 1 <= rare_count <= rules.MOST_RARE_COUNT:
        raise InputError(f"rare_count must be from 1 to {rules.MOST_RARE_COUNT}, not {rare_count}")
    named = ranks if isinstance(ranks, str) and ranks in ("wordfreq", "baseline") else "list"
    if baseline is not None and not (freeze or named == "baseline"):
        raise InputError("--baseline is for use with --ranks baseline or --freeze")
    vocabulary = Vocabulary(language, tokens)
    ranking = None if named == "baseline" else load_ranking(ranks, vocabulary, encoding)
    documents = Documents(texts, columns or {}, where or {}, period, encoding)
    with progress_bar("Counting words", None, progress) as advance:
        markers = None
        if human_reference is not None:
            markers = _markers(human_reference, model_reference, vocabulary, encoding)
        tally = Tally(documents, vocabulary, advance)

    sizes = {key: tally.size(key) for key in tally.keys}
    keys = in_order(key for key in sizes if sizes[key])
    if not keys:
        raise InputError(f"{documents.name} has no words{' in the rows chosen' if where else ''}")
    if np.prod([float(len(set(labels))) for labels in zip(*keys, strict=True)]) > MAX_CELLS:
        raise InputError(f"conditions × series × periods is over {MAX_CELLS:,}: pool some of them")
    needs_baseline = named == "baseline" or (freeze and (named != "list" or baseline is not None))
    chosen = baseline_periods(keys, baseline) if needs_baseline else []
    basis = _basis(tally, ranking, chosen, freeze, tail_rank)
    if freeze:
        sizes = {key: int(tally.sample(key).only(basis.kept).counts.sum()) for key in keys}
    counted = np.array([sizes[key] for key in keys])
    size = sample_tokens or int(counted[counted >= _SMALL_PERIOD * np.median(counted)].min())
    if size > counted.max():
        raise InputError(f"no period has {size:,} tokens: the largest has {counted.max():,}")

    with progress_bar("Measuring", len(keys), progress) as advance:
        rows, drivers = _measure_periods(tally, keys, basis, size, rare_count, markers, advance)
    notes = _notes(rows, basis, size, documents) + tally.notes
    settings = {"source": source, "ranks": basis.ranking.label, "language": language}
    settings |= {"tokens": tokens, "period": period, "freeze": freeze, "input": documents.name}
    attrs = record("measure", **settings, unused=list(documents.unused), notes=notes)
    if source == "corpus":
        rows["training_tokens"] = rows.groupby("condition")["tokens"].transform("median").round()
    measured = _dataset(rows, drivers, basis, source, documents.time_column)
    return measured.assign(rare_count=rare_count).assign_attrs(attrs)


@dataclass(frozen=True)
class _Basis:
    """What the words are measured against. Arrays run over the vocabulary."""

    ranking: Ranking
    tail_rank: int
    ranks: np.ndarray
    kept: np.ndarray
    baseline: list[Key]
    biased: list[str]  # the measures that a baseline period cannot give of itself
    tokens: int | None  # the size of the baseline, if that made the ranking and other words count


def _natural(label: str) -> tuple[float, str]:
    return (int(label) if label.isdecimal() else np.inf, label)


def in_order(keys: Iterable[Key]) -> list[Key]:
    return sorted(keys, key=lambda key: tuple(map(_natural, key)))


def baseline_periods(keys: list[Key], wanted: str | int | None) -> list[Key]:
    if wanted is None:
        chosen = [next(own) for _, own in groupby(keys, lambda key: key[:2])]
    else:
        periods = pd.Series([key[2] for key in keys])
        chosen = [keys[at] for at in np.flatnonzero(matching(periods, str(wanted)))]
        if not chosen:
            raise InputError(f"no period is in the baseline {wanted}: they are like {keys[0][2]}")
    if len(chosen) == len(keys):
        raise InputError("the baseline takes in every period, which leaves none to measure")
    return chosen


def _basis(
    tally: Tally, ranking: Ranking | None, baseline: list[Key], freeze: bool, tail_rank: int | None
) -> _Basis:
    vocabulary = tally.vocabulary
    counts, own_tokens = tally.totals_once(baseline), None
    if ranking is None:
        ranking = ranking_of_counts(pd.Series(counts, list(vocabulary.index)), "the baseline")
        own_tokens = None if freeze else int(counts.sum())
    tail_rank, ranks = ranking.tail_rank(tail_rank), ranking.ranks(vocabulary)
    kept = np.ones(len(ranks), bool)
    if freeze:
        kept = counts > 0 if baseline else ranks != UNRANKED
    if freeze and baseline:
        places = np.sort(ranks[kept & (ranks != UNRANKED)]) - 1
        weights = ranking.probabilities[places]
        words = [ranking.words[int(place)] for place in places]
        label = f"{ranking.label} (frozen)"
        ranking = Ranking(words, weights / weights.sum(), label, ranking.notes)
        tail_rank = ranking.tail_rank(int((places < tail_rank).sum()))
        ranks = ranking.ranks(vocabulary)
    chosen = [name for name in TRACK_B if not MEASURES[name].follows_rare_words]
    biased = [name for name in chosen if freeze or MEASURES[name].ranked]
    return _Basis(ranking, tail_rank, ranks, kept, baseline, biased, own_tokens)


def _markers(human: Any, model: Any, vocabulary: Vocabulary, encoding: str) -> Markers:
    tallies = []
    for reference, headers in ((human, ["human"]), (model, ["model", "machine", "ai"])):
        documents = Documents.pooled(reference, encoding, headers)
        tallies.append(Tally(documents, vocabulary))
        if not tallies[-1].totals().any():
            raise InputError(f"the reference {documents.name} has no words")
    return find_markers(tallies[0].totals(), tallies[1].totals(), list(vocabulary.index))


def _measure_periods(
    tally: Tally,
    keys: list[Key],
    basis: _Basis,
    size: int,
    rare_count: int,
    markers: Markers | None,
    advance: Any,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row for each period, and the words behind each step and each series' whole change."""
    spellings = list(tally.vocabulary.index)
    rows, drivers = [], []
    for series, members in groupby(keys, lambda key: key[:2]):
        ends: list[Contributions] = []  # the first period, and the latest
        steps, surviving = [], None
        for at, key in enumerate(members):
            sample = tally.sample(key)
            kept = sample.only(basis.kept)
            if at == 0:  # survival follows the words that are rare in the first period
                surviving = rare_shares(kept, len(basis.kept), size, rare_count)
            row, terms = _measure_sample(kept, basis, size, surviving, key in basis.baseline)
            if at == 0 and surviving is not None:
                row |= {"rare_word_survival": 1.0, "rare_word_survival_se": 0.0}  # by definition
            if markers:
                row["machine_share"], row["machine_share_se"] = markers.share(sample)
            rows.append(dict(zip(_KEYS, key, strict=True)) | row)
            if np.isfinite(row["tail_mass"]):
                latest = key[2], kept.words, terms
                if ends:
                    steps.append(driving_words(ends[-1], latest, spellings))
                ends = [*ends[:1], latest]
            advance()
        if len(steps) > 1:
            steps.append(driving_words(ends[0], ends[1], spellings))
        drivers += [(*series, *row) for step in steps for row in step]
    return pd.DataFrame(rows), pd.DataFrame(drivers, columns=_DRIVER_COLUMNS)


def _measure_sample(
    sample: Sample, basis: _Basis, size: int, surviving: np.ndarray | None, in_baseline: bool
) -> tuple[dict[str, float], np.ndarray]:
    """A period's row, and each word's term in each measure."""
    total, ranks = int(sample.counts.sum()), basis.ranks[sample.words]
    in_tail = ranks > basis.tail_rank
    tail_types = len(basis.ranking.words) - basis.tail_rank
    covering = (in_tail & (ranks != UNRANKED)) / tail_types
    followed = np.full(len(ranks), np.nan) if surviving is None else surviving[sample.words]
    terms = diversity_terms(Weights(in_tail, covering, followed))
    comparable = [
        total >= (1 if MEASURES[name].moment == "mass" else size)  # only a mass is free of size
        and not (in_baseline and name in basis.biased)
        for name in TRACK_B
    ]
    blank = np.where(comparable, 0, np.nan)
    values, errors = estimate(sample, terms, size) if total else (blank, blank)
    row: dict[str, float] = {}
    for name, value, error in zip(TRACK_B, values + blank, errors + blank, strict=True):
        row |= {name: value, f"{name}_se": error}
    row |= {"sample_tokens": min(size, total) or np.nan, "tokens": total}
    row["documents"] = np.nan if sample.documents is None else sample.documents
    by_word = terms(sample.counts, max(total, 1), max(min(size, total), 1)) + blank[:, None]
    return row, by_word


def _notes(rows: Any, basis: _Basis, size: int, documents: Documents) -> list[str]:
    names = [" ".join(filter(None, key)) for key in rows[_KEYS].itertuples(index=False)]
    notes = [*documents.notes, *basis.ranking.doubts(rows["tail_mass"].set_axis(names))]
    if rows["period"].nunique() == 1 and documents.time_column != "generation":
        notes.append("All the text falls in one period. Choose a shorter one with --period.")
    if rows["documents"].isna().any():
        notes.append("Standard errors are approximate: word counts do not show the documents.")
    if few := (rows["documents"].dropna() < FEW_DOCUMENTS).sum():
        notes.append(
            f"Standard errors are approximate where a period has under {FEW_DOCUMENTS} documents "
            f"({few} of {len(rows)}): they cannot show how much documents differ."
        )
    if small := (rows["tokens"] < size).sum():
        notes.append(
            f"Periods under the common size of {size:,} tokens ({small} of {len(rows)}) have "
            "only their tail mass. Lower it with --sample-tokens."
        )
    if basis.baseline:
        names = ", ".join(basis.biased)
        notes.append(
            f"Baseline periods chose the words, which would bias their {names}: left empty."
        )
    return notes


def _dataset(
    rows: pd.DataFrame, drivers: pd.DataFrame, basis: _Basis, source: str, time_column: str
) -> xr.Dataset:
    prefix = SOURCE_PREFIX[source]
    names = {name + end: prefix + name + end for name in TRACK_B for end in ("", "_se")}
    table = rows.set_index(_KEYS).astype(float).rename(columns=names).to_xarray()
    table = table.reindex({key: sorted(set(rows[key]), key=_natural) for key in _KEYS})
    table["period"].attrs["column"] = time_column
    declared = {"source": source, "types": len(basis.ranking.words), "tail_rank": basis.tail_rank}
    declared |= {"base_tokens": basis.tokens} if basis.tokens else {}
    base = {
        "base": basis.ranking.label,
        "base_word": ("rank", np.array(basis.ranking.words, object)),
        "base_probability": ("rank", basis.ranking.probabilities),
    }
    drivers["measure"] = prefix + drivers["measure"].astype("str")
    listed = {f"driver_{name}": ("driver", column.to_numpy()) for name, column in drivers.items()}
    return table.assign(declared | base | listed)
