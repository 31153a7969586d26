"""Two generators' texts, matched prompt by prompt."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...model.errors import InputError
from ...tables.files.headers import match_headers, spellings
from ...tables.files.periods import as_labels
from ...tables.files.records import name_of, read_whole
from ...tables.files.sheets import header_key, refuse_cells, tidy
from .tokens import Tokens, Vocabulary

_HEADERS = {
    "prompt": ("prompt_id", "prompt", "question", "input"),
    "text": ("text", "generation", "response", "completion", "output", "generated_text"),
    "vector": ("vector", "embedding"),
}


@dataclass(frozen=True)
class Generations:
    """Texts with their prompts' numbers, and their vectors if given."""

    tokens: Tokens
    prompts: np.ndarray
    vectors: np.ndarray | None


def read_sample(
    source: Any, vectors: Any, columns: Mapping[str, str], encoding: str
) -> pd.DataFrame:
    """A row for each text, with its `prompt` and perhaps its `vector`."""
    name, known = name_of(source), spellings(_HEADERS, columns)
    sheet = read_whole(source, known, encoding).rename(columns=str.strip)
    headers = match_headers(name, list(sheet.columns), _HEADERS, columns)
    if "text" not in columns and header_key(headers.get("text")) == "generation":
        labels = as_labels(tidy(sheet[headers["text"]])).dropna()
        if labels.str.fullmatch(r"[A-Za-z]*[ _#-]?\d[\d.,Ee+]*").mean() > 0.5:  # labels
            others = [header for header in sheet.columns if header != headers["text"]]
            headers = match_headers(name, others, _HEADERS, columns)
    if "text" not in headers:
        raise InputError(
            f"{name} needs the columns prompt and text. Map yours ({', '.join(sheet.columns)}) "
            "with --column text=HEADER"
        )
    if "prompt" not in headers and sheet.shape[1] > 1 and "prompt" not in columns:
        raise InputError(
            f"{name} has no prompt column: map one of {', '.join(sheet.columns)} with --column "
            "prompt=HEADER, or use prompt=none"
        )
    labelled = sheet[[header for key, header in headers.items() if key != "vector"]]
    cells = labelled.astype("str").fillna("")
    sheet = sheet.loc[(cells.ne("") & cells.ne(list(cells.columns))).any(axis=1)]
    rows = pd.DataFrame({"text": sheet[headers["text"]], "prompt": ""})
    if "prompt" in headers:
        rows["prompt"] = prompts = as_labels(tidy(sheet[headers["prompt"]]))
        refuse_cells(name, prompts, prompts.isna(), "needs its prompt")
    if vectors is not None or "vector" in headers:
        rows["vector"] = list(_vectors(name, sheet.get(headers.get("vector")), vectors, len(rows)))
    rows = rows.explode("text")  # a row may list a prompt's texts
    texts = rows.loc[:, "text"].rename(headers["text"])
    refuse_cells(name, texts, texts.map(pd.api.types.is_list_like).astype(bool), "is not text")
    return rows.astype({"text": "str"})


def _vectors(name: str, cells: Any, given: Any, rows: int) -> np.ndarray:
    try:
        if isinstance(given, str | Path):
            name, given = str(given), np.load(given, allow_pickle=False)
        elif given is None:
            given = [json.loads(cell) if isinstance(cell, str) else cell for cell in cells]
        vectors = np.array(given, float)
    except ValueError, TypeError, EOFError:
        raise InputError(f"{name}: vectors must be lists of numbers, all of one length") from None
    if vectors.ndim != 2 or len(vectors) != rows:
        raise InputError(f"{name}: {rows} texts need {rows} vectors, not an array {vectors.shape}")
    lengths = np.linalg.norm(vectors, axis=1)
    if (bad := ~np.isfinite(lengths) | (lengths == 0)).any():
        raise InputError(f"{name}: vector {bad.argmax() + 1} is zero or has a missing number")
    return vectors


def match(
    samples: list[pd.DataFrame], vocabulary: Vocabulary, random: np.random.Generator
) -> tuple[list[Generations], list[str]]:
    """Keep equally many texts for a prompt in each sample, since every measure depends on that."""
    if len({"vector" in sample for sample in samples}) > 1:
        raise InputError("only one of the two samples has vectors: give them for both or neither")
    worded = [sample.loc[vocabulary.encode(sample["text"]).lengths > 0] for sample in samples]
    counts = pd.concat([sample["prompt"].value_counts() for sample in worded], axis=1).fillna(0)
    shared = counts.min(axis=1).sort_index().loc[lambda least: least >= 2]
    if shared.empty:
        raise InputError("no prompt has two or more texts in both samples: check that they match")
    matched = []
    for sample in worded:
        rows = sample.sort_values(["prompt", "text"]).sample(frac=1, random_state=random)
        wanted = shared.reindex(rows["prompt"], fill_value=0).to_numpy()
        rows = rows.loc[rows.groupby("prompt").cumcount().to_numpy() < wanted].sort_values("prompt")
        vectors = np.stack(list(rows["vector"])) if "vector" in rows else None
        prompts = shared.index.get_indexer(rows["prompt"])
        matched.append(Generations(vocabulary.encode(rows["text"]), prompts, vectors))
    left_out = {
        "Texts with no words, left out": sum(map(len, samples)) - sum(map(len, worded)),
        "Prompts without two texts in both samples, left out": len(counts) - len(shared),
        "Texts dropped at random to give a prompt as many in both samples": (
            counts.loc[shared.index].to_numpy().sum() - 2 * shared.sum()
        ),
    }
    return matched, [f"{what}: {int(count):,}." for what, count in left_out.items() if count]
