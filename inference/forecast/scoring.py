"""A forecast against measurements that the fit did not see."""

from typing import Any

import numpy as np
import pandas as pd

from ...model.errors import InputError
from ...tables.results.forecast import Score
from ...tables.table import Table
from .basis import Basis
from .discrepancy import SETTINGS


def check_comparison(table: Table, fitted: Table, basis: Basis) -> pd.DataFrame:
    """The rows to score: those of one condition that the forecast reaches."""
    rows = table.rows
    if len(names := list(rows["condition"].unique())) > 1:
        raise InputError(
            f"{table.name} has the conditions {', '.join(names)}: pick the one to score with "
            "--where condition=NAME"
        )
    if not (shared := [name for name in table.measures if name in basis.measures]):
        raise InputError(
            f"{table.name} has none of the forecast's measures ({', '.join(basis.measures)}): "
            "map one with --column NAME=HEADER"
        )
    if basis.generations[0] and _is_dated(rows):
        _check_clock(table, fitted.rows)
    reached = rows.loc[rows["generation"].isin(list(basis.generations))]
    reached = reached.dropna(how="all", subset=shared)
    if reached.empty:
        raise InputError(
            f"{table.name} has generations {rows['generation'].min()} to {rows['generation'].max()}"
            f" and the forecast {basis.generations[0]} to {basis.generations[-1]}: change "
            "--generations, or use --from 0 for a run that starts afresh"
        )
    return reached


def _is_dated(rows: pd.DataFrame) -> bool:
    counted = np.asarray(pd.to_numeric(rows["period"], errors="coerce"))
    return not np.array_equal(counted, rows["generation"])


def _check_clock(table: Table, fitted: pd.DataFrame) -> None:
    """Dates are counted from a table's own first period, which need not be the fit's."""
    keys = ["period", "generation"]
    both = table.rows[keys].drop_duplicates().merge(fitted[keys].drop_duplicates(), on="period")
    apart = both.empty and table.rows["generation"].to_numpy().min() == 0
    if apart or not np.array_equal(both["generation_x"], both["generation_y"]):
        raise InputError(
            f"{table.name} counts its generations differently from the fit: keep the fitted "
            "periods in it, and give the fit's --period"
        )


def score(
    rows: pd.DataFrame, basis: Basis, values: np.ndarray
) -> tuple[dict[str, Score], np.ndarray]:
    """Each measure's errors and coverage, and its mean over series by (generation, measure).

    `values` are the forecast's draws. For coverage, each cell's own error widens its interval.
    """
    scores, observed = {}, np.full(values.shape[1:], np.nan)
    jitter = np.random.default_rng(basis.seed + 1).standard_normal((len(values), 1))
    for position, name in enumerate(basis.measures):
        if name not in rows or rows[name].dropna().empty:
            continue
        cells = rows.dropna(subset=name)
        draws, median = values[..., position], np.median(values[..., position], axis=0)
        at = cells["generation"].to_numpy() - basis.generations[0]
        means: Any = cells[name].groupby(at).mean()
        observed[means.index, position] = means
        errors = cells[f"{name}_se"].fillna(0).to_numpy()
        if name in SETTINGS and not errors.any() and np.abs(cells[name] - median[at]).max() < 5e-3:
            continue  # the design, and the forecast has it too

        inside = 0
        for part in np.array_split(np.arange(len(at)), 1 + len(at) // 1000):
            widened = draws[:, at[part]] + jitter * errors[part]
            low, high = np.quantile(widened, [0.05, 0.95], axis=0)
            found = cells[name].to_numpy()[part]
            inside += int(((low - 1e-9 <= found) & (found <= high + 1e-9)).sum())
        misses = np.abs(means.to_numpy() - median[means.index])
        scores[name] = Score(
            cells=len(cells),
            mean_error=float(misses.mean()),
            largest_error=float(misses.max()),
            largest_relative_error=_relative_error(cells, name, median),
            coverage=inside / len(cells),
        )
    return scores, observed


def _relative_error(cells: pd.DataFrame, name: str, median: np.ndarray) -> float | None:
    """The largest error as a share of generation 0, each series against its own, if it is there."""
    series = cells.pivot(index="generation", columns="series", values=name)
    if series.index[0] != 0 or not (series.iloc[0].abs() > 1e-9).any() or abs(median[0]) < 1e-9:
        return None
    relative = (series / series.iloc[0].replace(0, np.nan)).mean(axis=1).dropna()
    return float(np.abs(relative.to_numpy() - median[relative.index] / median[0]).max())
