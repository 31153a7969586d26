"""Lists of word counts as spreadsheets hold them, with rows of totals."""

from collections.abc import Iterable, Iterator
from typing import Any

import pandas as pd

_KEYS = ["condition", "series", "period"]
# What a row of totals may be called, in any case. Its size says whether it is one.
TOTAL = r"[^a-z]*(grand |sub)?(tota+l|sum|gesamt|all)([^a-z].*|s)?"


def without_totals(batches: Iterable[pd.DataFrame], notes: list[str]) -> Iterator[pd.DataFrame]:
    """The batches, less each 'Total' that counts at least as much as the rest of its period."""
    held, sums = [], []
    for batch in batches:
        if "count" in batch:
            suspect = batch["text"].str.fullmatch(TOTAL, case=False)
            held.append(batch.loc[suspect])
            sums.append(batch.groupby(_KEYS)["count"].sum())
            batch = batch.loc[~suspect]
        yield batch
    if held and len(rows := pd.concat(held, ignore_index=True)):
        periods: Any = pd.concat(sums).groupby(_KEYS).sum()
        whole = periods.loc[pd.MultiIndex.from_frame(rows.loc[:, _KEYS])].to_numpy()
        own: Any = rows.groupby([*_KEYS, "text"])["count"].transform("sum")
        total = (2 * own >= whole) & (own < whole)
        if total.any():
            notes.append(f"Rows named '{rows.loc[total, 'text'].iloc[0]}' are totals: left out.")
        yield rows.loc[~total]
