"""A laboratory lineage's table as the fit takes it: with its arms' design, and a whole base."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import brentq

from ..model.errors import InputError
from ..model.measures import DRIVERS, MEASURES, SOURCE_PREFIX, TRACK_B
from ..model.scenario.arms import Arm
from ..tables.table import Table

# In a designed arm no writer stands between the human text and the corpus.
_BY_DESIGN = {"mediation": 0.0, "admission": 1.0, "novelty": 1.0, "drift": 0.0}
_OF_MEDIATION = ("alpha", "mediation")
_WELL_COUNTED = 5  # from this count up, a word's rate is near enough its count
_LONGER = 30  # words past this many times the list's length hold too little to matter
_MOST_TYPES = 5_000_000  # which bounds the memory


def implied_settings(
    measured: Collection[str], designed: bool, settings: Mapping[str, Any], priors: Collection[str]
) -> dict[str, float]:
    """What a declared design fixes, unless it is measured or the user says otherwise."""
    implied = dict(_BY_DESIGN) if designed else {}
    if settings.get("synthetic_share") == 1:  # there is no human text to mediate
        implied["mediation"] = 0.0
    spoken_for = {*measured, *settings, *priors}
    if any(name.startswith(_OF_MEDIATION) for name in spoken_for):
        spoken_for.add("mediation")
    return {name: value for name, value in implied.items() if name not in spoken_for}


def fitted_part(table: Table, arms: Mapping[str, Arm], settings: Mapping[str, Any]) -> Table:
    """The rows and columns that the likelihood reads, with notes on the others."""
    if arms:
        table = _with_design(table, arms)
    table = _without_late_survival(table)
    designed = "synthetic_share" in settings or "synthetic_share" in table.rows
    counted = any(MEASURES[name].counts_words for name in table.measures)
    if designed and counted and table.base is not None and "base_tokens" in table.declared:
        table = _with_unseen_words(table, table.base * table.declared["base_tokens"])
    return table


def _with_design(table: Table, arms: Mapping[str, Arm]) -> Table:
    parts, notes = [], []
    for name, rows in table.rows.groupby("condition", sort=False):
        arm = arms[str(name)]
        if arm.unfitted:
            notes.append(f"Drawn but not fitted: {name or table.name}, since it {arm.unfitted}.")
            continue
        rows = rows.assign(synthetic_share=arm.synthetic_share, synthetic_share_se=0.0)
        if arm.training_tokens:
            rows["training_tokens"] = arm.training_tokens
        if arm.source:
            rows = rows.dropna(axis=1, how="all").rename(columns=_as_source(table, arm.source))
        parts.append(rows)
    if not parts:
        raise InputError(
            "no arm can be fitted: that takes one that replaces its data and reuses no human text"
        )
    rows = pd.concat(parts, ignore_index=True)
    rows = rows.reindex(columns=list(dict.fromkeys([*rows, *table.rows])))
    return _without_empty(replace(table, rows=rows, notes=(*table.notes, *notes)))


def _without_late_survival(table: Table) -> Table:
    """The fit follows generation 0's rare words, and a series that starts later chose others."""
    rows = table.rows.copy()
    series: Any = rows.groupby(["condition", "series"], sort=False)
    names = [name for name in table.measures if MEASURES[name].follows_rare_words]
    for name in names:
        late = (series["generation"].transform("min") > 0) & (series[name].transform("first") == 1)
        rows.loc[late, [name, f"{name}_se"]] = np.nan
    others = [name for name in table.measures if name not in DRIVERS and name not in names]
    return _without_empty(replace(table, rows=rows)) if names and others else table


def _without_empty(table: Table) -> Table:
    return _without(table, [name for name in table.measures if table.rows[name].dropna().empty])


def _as_source(table: Table, source: str) -> dict[str, str]:
    before = SOURCE_PREFIX[table.declared.get("source", "corpus")]
    return {
        before + name + end: SOURCE_PREFIX[source] + name + end
        for name in TRACK_B
        for end in ("", "_se")
    }


def _without(table: Table, measures: Collection[str]) -> Table:
    columns = [name + end for name in measures for end in ("", "_se")]
    return replace(table, rows=table.rows.drop(columns=columns, errors="ignore"))


def _with_unseen_words(table: Table, counts: np.ndarray) -> Table:
    """A ranking made from the first corpus stops at its singletons, and human text does not.

    Past the well-counted words, the base goes on as the power law from which a corpus of that size
    would draw that many words.
    """
    head = counts[: max(np.count_nonzero(counts > _WELL_COUNTED - 0.5), 1)]
    last = max(min(_LONGER * len(counts), _MOST_TYPES), len(counts))
    ranks = np.arange(len(head) + 1, last + 1) / len(head)

    def rates(exponent: float) -> np.ndarray:
        return np.r_[head, (head[-1] - 0.5) * ranks**-exponent]

    def surplus(exponent: float) -> float:
        return -np.expm1(-rates(exponent)).sum() - len(counts)

    if not surplus(0.5) > 0 > surplus(20):
        return table  # it has hardly any rare words, so hardly any are missing
    base = rates(float(brentq(surplus, 0.5, 20, xtol=1e-3)))  # pyright: ignore[reportArgumentType]
    ranked = [name for name in table.measures if MEASURES[name].ranked]
    note = (
        f"Drawn but not fitted: {' and '.join(ranked)}, since the baseline chose their tail by "
        "chance. The other measures need no ranks."
    )
    notes = (*table.notes, note) if ranked else table.notes
    return _without(replace(table, base=base / base.sum(), notes=notes), ranked)
