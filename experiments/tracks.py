"""`tracks`: does Track B turn before Track A in a user's table?

A series turns where `turning_point` says. Noise alone can make that happen, so each turn has
bounds: the turning points of the worse and the better edge of the series' confidence band.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import stdtrit

from ..model.errors import InputError, unknown_name
from ..model.measures import ALL_TRACK_B, MEASURES, TRACK_A
from ..model.turning import TURNING_FALL, lag, turning_point
from ..tables.table import Table, read_table
from ..tables.writing.storage import record

# The first that a table has is the default.
_TRACK_A = tuple(dict.fromkeys(("benchmark", "perplexity", "quality", *TRACK_A)))
_RISK = 0.025  # of each bound on a turn, so 5% for each end of the lag's interval
_FEWEST_FOR_NOISE = 5
_BOUNDS = ["low", "estimate", "high"]


class Change(NamedTuple):
    """The `mean` change since the start as a share of it, negative where worse, by generation."""

    mean: pd.Series
    error: np.ndarray
    freedom: np.ndarray
    error_from: str


def tracks(
    table: Any,
    *,
    track_a: str | None = None,
    track_b: str | None = None,
    fall: float = TURNING_FALL,
    where: Mapping[str, Any] | None = None,
    columns: Mapping[str, str] | None = None,
    period: str | None = None,
) -> xr.Dataset:
    """Test the paper's prediction that Track B moves first, in each condition.

    The result has each track's `turn` and the `lag` of A behind B, with 90% bounds (infinite: not
    within the table), a `verdict` for each condition and an `overall` one: supported,
    contradicted or undecided. A tie counts against the paper.

    Args:
        table: Anything that `read_table` takes, with its `where`, `columns` and `period`.
        track_a, track_b: The columns to compare.
        fall: The share by which a series must be worse than at its start to have turned.
    """
    if not 0 < fall < 1:
        raise InputError(f"fall must be a share between 0 and 1, not {fall}")
    data = read_table(table, where=where, columns=columns, period=period)
    names = [_choose(data, "A", track_a, _TRACK_A), _choose(data, "B", track_b, ALL_TRACK_B)]
    # Compare like with like: a track that is measured less often would seem to turn later.
    paired, notes, b = data.rows.dropna(subset=names), list(data.notes), MEASURES[names[1]]
    by_series = paired.groupby(["condition", "series"])
    if b.moment == "presence":  # a smaller sample has fewer words, whatever the model does
        sizes: Any = by_series["sample_tokens"]
        if (sizes.max() > (1 + fall) * sizes.min()).any():
            raise InputError(
                f"{b.name} in {data.name} is from samples of different sizes, so its turn means "
                "nothing: measure every period at one size, or choose another --track-b"
            )
    if b.follows_rare_words:
        paired = paired.loc[(by_series.cumcount() > 0) | (paired[b.name] != 1)]
        notes.append(f"{b.name} falls from 1 in any new sample, so both tracks start after that.")
    tested = {
        condition: _test(rows, names, fall)
        for condition, rows in paired.groupby("condition", sort=False)
        if len(set(rows["generation"])) > 1
    }
    if not tested:
        raise InputError(
            f"{data.name} needs {' and '.join(names)} together in at least two periods"
        )
    result = xr.concat(tested.values(), pd.Index(list(tested), name="condition"), join="outer")
    decided = set(result["verdict"].to_numpy()) - {"undecided"}
    if untested := [name for name in data.rows["condition"].unique() if name not in tested]:
        notes.append(f"Without both tracks in two periods, so not tested: {', '.join(untested)}.")
    if data.unused:
        notes.append(f"Columns not used: {', '.join(data.unused)}.")
    settings = {"table": data.name, "track_a": names[0], "track_b": names[1], "fall": fall}
    result = result.assign(overall=str(decided.pop()) if len(decided) == 1 else "undecided")
    return result.assign_attrs(record("tracks", **settings, notes=notes))


def _choose(table: Table, track: str, wanted: str | None, names: tuple[str, ...]) -> str:
    present = [name for name in names if name in table.rows]
    if not present:
        raise InputError(
            f"{table.name} has no Track {track} column, such as {names[0]} or {names[1]}: map "
            f"yours with --column {names[0]}=HEADER"
        )
    if wanted is not None and wanted not in present:
        raise unknown_name(f"Track {track} column", wanted, present)
    return wanted or present[0]


def _test(rows: pd.DataFrame, names: list[str], fall: float) -> xr.Dataset:
    changes = [_change(rows, name) for name in names]
    times = changes[0].mean.index.to_numpy()
    turns, bands = [], []
    for change, error, freedom, _ in changes:
        # The true turn is one period, but a false one could come in any.
        risks = np.array([_RISK, 0.5, 1 - _RISK / (len(times) - 1), 0.05, 0.95])
        with np.errstate(invalid="ignore"):
            reach = np.nan_to_num(error[:, None] * stdtrit(freedom[:, None], risks), nan=0.0)
        reach[np.isnan(error)] = np.sign(risks - 0.5) * 1e9
        edges = 1 + change.to_numpy()[:, None] + reach
        edges[0] = 1 + change.iloc[0]
        turns.append(turning_point(edges[:, :3], times, fall=fall))
        bands.append(np.where(abs(edges) < 1e8, edges - 1, np.nan)[:, [3, 1, 4]])
    a, b = turns
    beyond = times[-1] + 1  # the earliest that a turn not yet seen can come
    lags = [lag(min(a[0], beyond), b[2]), lag(a[1], b[1]), lag(a[2], min(b[0], beyond))]
    verdict = "supported" if lags[0] > 0 else "contradicted" if lags[2] <= 0 else "undecided"
    variables = {
        "turn": (("track", "bound"), turns),
        "lag": ("bound", lags),
        "verdict": verdict,
        "change": (("track", "generation", "bound"), bands),
        "noise": ("track", [change.error_from for change in changes]),
    }
    return xr.Dataset(variables, {"track": ["A", "B"], "bound": _BOUNDS, "generation": times})


def _change(rows: pd.DataFrame, name: str) -> Change:
    values: Any = rows.pivot(index="generation", columns="series", values=name)
    values = values.loc[:, values.iloc[0].notna()]
    start = values.iloc[0].abs().replace(0, np.nan)
    better = -1 if MEASURES[name].worse == "higher" else 1
    changes = better * (values - values.iloc[0]) / start
    mean, series = changes.mean(axis=1), changes.count(axis=1).to_numpy()
    if values.shape[1] > 1:
        error = changes.sem(axis=1).to_numpy()
        return Change(mean, error, np.maximum(series - 1.0, 1), "the spread of series")
    stated: Any = rows.pivot(index="generation", columns="series", values=f"{name}_se")
    errors = stated[values.columns[0]]
    freedom, origin = 1e9, "stated standard errors"
    if errors.loc[mean.notna()].isna().any():
        bends = np.diff(values.dropna().to_numpy()[:, 0], 2)
        enough = len(bends) + 2 >= _FEWEST_FOR_NOISE
        # For normal noise, a second difference has a median size of 0.6745·√6 standard errors.
        errors = errors.fillna(np.median(abs(bends)) / (0.6745 * 6**0.5) if enough else np.nan)
        freedom = max(len(bends) / 3, 1)
        origin = "the scatter of the series" if enough else "nothing: too few periods"
    error = np.hypot(errors, errors.iloc[0]).to_numpy() / start.iloc[0]
    return Change(mean, error, np.full(len(mean), freedom), origin)
