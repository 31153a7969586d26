"""The word ranks that a benchmark's items probe."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..model.errors import InputError, unknown_name
from ..tables.records import as_source, name_of, read_whole
from ..tables.sheets import header_key
from .ranking import Ranking
from .tokens import Vocabulary

RAREST_WORDS = 3
# What a model is shown. Answers, solutions and labels are left out.
_SHOWN = (
    *("text", "prompt", "prompts", "question", "query", "input", "inputs", "instruction"),
    *("problem", "context", "ctx", "passage", "sentence", "premise", "hypothesis", "goal"),
    *("turns", "choices", "options", "endings", *"abcdefghij"),
    *(
        f"{word}{end}"
        for word in ("option", "choice", "ending", "sol", "sentence")
        for end in "1234"
    ),
    *(f"{word}_{end}" for word in ("option", "choice") for end in "abcde12345"),
)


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
    source = as_source(benchmark)
    name, wanted = name_of(source), [header_key(field) for field in fields or _SHOWN]
    sheet = read_whole(source, wanted, encoding)
    keys = [{*map(header_key, [header, *header.split(".")])} for header in sheet.columns]
    for field in fields or ():
        if not any(header_key(field) in each for each in keys):
            raise InputError(f"{name}: {unknown_name('field', field, sheet.columns)}")
    labels = sheet.columns.str.endswith((".label", ".role"))
    chosen = np.array([not each.isdisjoint(wanted) for each in keys]) & ~labels
    if not chosen.any():
        raise InputError(
            f"{name} has no field such as prompt or question: name the text that a model is shown "
            f"with --field. It has: {', '.join(sheet.columns)}"
        )
    parts = [_as_text(column) for _, column in sheet.loc[:, chosen].items()]
    texts = sum((" " + part for part in parts[1:]), parts[0])
    texts = texts.loc[(texts.str.strip() != "") & (parts[0] != parts[0].name)]
    if len(texts) % lines_per_item:
        raise InputError(f"{name}: {len(texts):,} lines do not make items of {lines_per_item}")
    tokens = vocabulary.encode(texts)
    if not len(tokens.ids):
        raise InputError(f"{name} has no words in {', '.join(sheet.columns[chosen])}")
    ranks = ranking.ranks(vocabulary)
    item = np.repeat(np.arange(len(texts)) // lines_per_item, tokens.lengths)
    rarest_first = np.argsort(-ranks, kind="stable")
    pairs = np.unique(item * len(ranks) + np.argsort(rarest_first)[tokens.ids], return_counts=True)[
        0
    ]
    owner, place = np.divmod(pairs, len(ranks))
    leading = np.arange(len(owner)) - np.searchsorted(owner, owner) < RAREST_WORDS
    return Probes(
        name,
        len(texts) // lines_per_item,
        ranks[tokens.ids],
        ranks[rarest_first[place[leading]]],
        list(sheet.columns[chosen]),
        list(filter(None, sheet.columns[~chosen])),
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
        yield from _strings([part for key, part in cell.items() if key not in ("label", "role")])
    elif isinstance(cell, list | tuple | np.ndarray):
        for part in cell:
            yield from _strings(part)
