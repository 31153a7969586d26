"""The word ranks that a benchmark's items probe."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..model.errors import InputError, unknown_name
from ..tables.files.records import name_of, read_whole
from ..tables.files.sheets import header_key
from .ranking import Ranking
from .reading.tokens import Vocabulary

RAREST_WORDS = 3
_LETTERS = tuple("abcdefghij")
_OPTIONS = (
    *("options", "endings", *_LETTERS),
    *(f"{word}{end}" for word in ("option", "choice", "ending", "sol") for end in "1234"),
    *(f"{word}_{end}" for word in ("option", "choice") for end in "abcde12345"),
)
# What a model is shown. Answers, solutions and labels are left out.
_SHOWN = (
    *("text", "prompt", "prompts", "question", "query", "input", "inputs", "instruction"),
    *("problem", "context", "ctx", "passage", "sentence", "premise", "hypothesis", "goal"),
    *("question_stem", "turns", "choices", "mc1_targets", *_OPTIONS),
    *(f"sentence{end}" for end in "1234"),
)
_LABELS = ("label", "labels", "role")
_MADE_FROM = {"query": ("ctx", "question"), "choices": _OPTIONS}  # by lm-evaluation-harness


@dataclass(frozen=True)
class Probes:
    """The rank of every token, and of each item's rarest distinct words."""

    name: str
    items: int
    token_ranks: np.ndarray
    rarest_ranks: np.ndarray
    fields: list[str]
    unused: list[str]


def read_probes(
    benchmark: Any,
    vocabulary: Vocabulary,
    ranking: Ranking,
    fields: Sequence[str] | None,
    lines_per_item: int,
    encoding: str,
) -> Probes:
    """Rank the words in the `fields` of a file, by default those that look like a prompt."""
    name = name_of(benchmark)
    sheet = read_whole(benchmark, [header_key(field) for field in fields or _SHOWN], encoding)
    logged = "doc_id" in sheet and any(header.split(".")[0] == "doc" for header in sheet.columns)
    if logged and "doc" in sheet:  # a DataFrame's records are still nested
        docs = [doc if isinstance(doc, dict) else {} for doc in sheet.pop("doc")]
        sheet = sheet.join(pd.DataFrame(docs, sheet.index).add_prefix("doc."))
    chosen = _named(name, sheet, fields) if fields else _shown(name, sheet, logged)
    parts = [_as_text(column) for _, column in sheet.loc[:, chosen].items()]
    texts = sum((" " + part for part in parts[1:]), parts[0])
    kept = (texts.str.strip() != "") & (parts[0] != parts[0].name)
    if logged:  # an item has a row for each filter of the answers, and tasks share their numbers
        words = vocabulary.fingerprints(vocabulary.encode(texts))
        kept &= ~sheet.loc[:, ["doc_id"]].assign(words=words).duplicated()
    texts = texts.loc[kept]
    if len(texts) % lines_per_item:
        raise InputError(f"{name}: {len(texts):,} lines do not make items of {lines_per_item}")
    tokens = vocabulary.encode(texts)
    if not len(tokens.ids):
        raise InputError(f"{name} has no words in {', '.join(sheet.columns[chosen])}")
    ranks = ranking.ranks(vocabulary)
    item = np.repeat(np.arange(len(texts)) // lines_per_item, tokens.lengths)
    rarest_first = np.argsort(-ranks, kind="stable")
    pairs = np.sort(pd.unique(item * len(ranks) + np.argsort(rarest_first)[tokens.ids]))
    owner, place = np.divmod(pairs, len(ranks))
    leading = np.arange(len(owner)) - np.searchsorted(owner, owner) < RAREST_WORDS
    unused = [
        h if h.startswith("doc.") or not logged else h.split(".")[0] for h in sheet.columns[~chosen]
    ]
    return Probes(
        name,
        len(texts) // lines_per_item,
        ranks[tokens.ids],
        ranks[rarest_first[place[leading]]],
        list(sheet.columns[chosen]),
        list(filter(None, dict.fromkeys(unused))),
    )


def _keys(header: str) -> list[str]:
    """A nested field's names, from the outside in."""
    return [header_key(part) for part in header.split(".")]


def _within(header: str, field: str) -> bool:
    """Whether a column is this field or lies inside it, and is not a mere label there."""
    keys, wanted = _keys(header), _keys(field)
    inside = keys[: len(wanted)] == wanted and keys[-1] not in _LABELS
    return inside or header_key(header) == header_key(field)


def _named(name: str, sheet: pd.DataFrame, fields: Sequence[str]) -> np.ndarray:
    chosen = np.zeros(sheet.shape[1], bool)
    for field in fields:
        found = [_within(header, f"doc.{field}") for header in sheet.columns]
        found = found if any(found) else [_within(header, field) for header in sheet.columns]
        if not any(found):
            raise InputError(f"{name}: {unknown_name('field', field, sheet.columns)}")
        chosen |= found
    return chosen


def _shown(name: str, sheet: pd.DataFrame, logged: bool) -> np.ndarray:
    """The columns that look like a question and its options. In a log, they are under `doc`."""
    last = _as_text(sheet.iloc[:, -1]).str.strip() if sheet.shape[1] > 1 else pd.Series([""])
    if pd.Series([last.name, *last.loc[last != ""]], dtype="str").str.fullmatch("[A-J]").all():
        raise InputError(
            f"{name} has no header, for its last column is all answer letters: add a first row "
            "such as question,A,B,C,D,answer"
        )
    outers = ["", *(header.split(".")[0] + "." for header in sheet.columns if "." in header)]
    for outer in ["doc."] if logged else dict.fromkeys(outers):
        fields = {f for f in _SHOWN if any(_within(header, outer + f) for header in sheet.columns)}
        if logged:  # a task may keep the raw fields beside those that it made of them
            fields -= {raw for made in fields for raw in _MADE_FROM.get(made, ())}
        if fields - set(_LETTERS):
            return _named(name, sheet, [outer + field for field in fields])
    raise InputError(
        f"{name} has no field such as prompt or question: name the text that a model is shown "
        f"with --field. It has: {', '.join(sheet.columns)}"
    )


def _as_text(column: pd.Series) -> pd.Series:
    if column.dtype == object:
        column = column.map(lambda cell: " ".join(_strings(cell)))
    return column.astype("str").fillna("")


def _strings(cell: Any) -> Iterator[str]:
    """The text in nested lists and records, without their labels."""
    if isinstance(cell, str):
        yield cell
    elif isinstance(cell, Mapping):
        yield from _strings([part for key, part in cell.items() if key not in _LABELS])
    elif isinstance(cell, list | tuple | np.ndarray):
        for part in cell:
            yield from _strings(part)
