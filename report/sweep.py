"""A sweep's outcomes and sensitivity indices, as figures, as text and as a page."""

import math
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes

from ..model import turning
from ..model.errors import InputError, unknown_name
from ..tables.results.sweep import SweepRecord
from ..tables.writing.storage import read_record
from .page import Page, interval, number
from .runs import MOST_LINES
from .style import BLUE, SKY, axes, band, canvas, colour, literal, panels, styled

MOST_PRINTED, MOST_TABULATED, MOST_DOTS, MOST_FIGURES = 30, 500, 5000, 24
_READING = "Medians with the range of 90% of runs. ∞ is “never”, and a dash is “undefined”."


@styled
def plot_sweep(
    sweep: xr.Dataset, outcome: str, along: str, ax: Axes | None = None, *, by: str | None = None
) -> Axes:
    """An outcome against one swept setting, pooled over the rest, with a line for each of `by`.

    A grid setting gives medians with a 90% band, and a sampled one a dot for each run. Runs in
    which the event never came are crosses along the top.
    """
    spec = SweepRecord.from_attrs(sweep.attrs).spec
    for kind, name, valid in (
        ("outcome", outcome, spec.outcomes),
        ("swept setting", along, [*spec.grid, *spec.ranges]),
        ("grid setting", by, [key for key in spec.grid if key != along]),
    ):
        if name is not None and name not in valid:
            raise unknown_name(kind, name, valid)
    ax = axes(ax)
    x = sweep[along].values
    named = x.dtype.kind not in "iuf"
    places = np.arange(x.size) if named else x
    for at in range(sweep.sizes[by] if by else 1):
        values = sweep[outcome].isel({by: at} if by else {})
        runs = values.transpose(..., *sweep[along].dims).values.reshape(-1, x.size)
        look = {"color": colour(at), "label": literal(values[by].item()) if by else None}
        order = np.argsort(places)
        if along in spec.grid:
            low, heights, high = _spread(runs)[:, order]
            if named:
                ax.vlines(places, low, np.where(np.isinf(high), heights, high), color=colour(at))
                ax.plot(places, heights, "o", **look)
            else:
                band(ax, places[order], low, heights, high, marker="o", **look)
            where = places[order]
        else:
            step = math.ceil(runs.size / MOST_DOTS)
            where, heights = np.resize(places, runs.size)[::step], runs.ravel()[::step]
            ax.plot(where, heights, "o", markersize=3, alpha=0.5, **look)
        if (never := where[np.isposinf(heights)]).size:
            top = {"transform": ax.get_xaxis_transform(), "clip_on": False}
            ax.plot(never, np.ones(never.size), "x", color=colour(at), **top)
    if named:
        ax.set_xticks(places, [literal(label) for label in x])
    ax.set(xlabel=literal(along), ylabel=literal(outcome))
    if by:
        ax.legend(title=literal(by), alignment="left")
    return ax


@styled
def plot_sensitivity(indices: xr.Dataset, outcome: str, ax: Axes | None = None) -> Axes:
    """Each setting's first-order and total Sobol' index for one outcome, with 90% intervals."""
    read_record(indices.attrs, "sensitivity")
    if outcome not in indices["outcome"]:
        raise unknown_name("outcome", outcome, indices["outcome"].values)
    chosen = indices.sel(outcome=outcome)
    if grid := [str(name) for name in chosen["censored"].dims]:
        raise InputError(f"choose one value of {', '.join(grid)} with indices.sel(...)")
    ax = axes(ax)
    chosen = chosen.sortby(chosen["total_order"].sel(statistic="estimate", drop=True))
    rows = np.arange(chosen.sizes["setting"])
    for name, label, shade, shift in (
        ("total_order", "with interactions", BLUE, 0.18),
        ("first_order", "alone", SKY, -0.18),
    ):
        low, estimate, high = chosen[name].transpose("statistic", "setting").values
        ax.barh(rows + shift, estimate, height=0.34, color=shade, label=label)
        ax.hlines(rows + shift, low, high, color="black", linewidth=1)
    ax.set_yticks(rows, [literal(name) for name in chosen["setting"].values])
    ax.set(title=literal(outcome), xlabel="share of the variance")
    ax.legend(loc="lower right")
    return ax


def summary_text(sweep: xr.Dataset, indices: xr.Dataset | None) -> str:
    """The outcomes at the first grid points, and any indices, for a terminal."""
    return "\n".join(
        pd.DataFrame(rows, columns=header).to_string(index=False) + f"\n{caption}\n"
        for header, rows, caption in _tables(sweep, indices, MOST_PRINTED)
    )


def sweep_page(sweep: xr.Dataset, indices: xr.Dataset | None) -> Page:
    """Tables of the outcomes and indices, and each outcome against each setting."""
    made = SweepRecord.from_attrs(sweep.attrs)
    spec = made.spec
    page = Page("Sweep", f"{sweep['done'].size:,} runs, seed {made.seed}.")
    for header, rows, caption in _tables(sweep, indices, MOST_TABULATED):
        page.table(header, rows, caption)
    for outcome in spec.outcomes[:MOST_FIGURES]:
        settings = [*spec.grid, *spec.ranges]
        if indices is not None and not spec.grid:
            figure, (ax,) = canvas()
            plot_sensitivity(indices, outcome, ax)
            page.figure(figure, f"What drives {outcome}: Sobol' indices with 90% intervals.")
        elif settings:
            figure, places = panels(len(settings))
            for along, ax in zip(settings, places, strict=True):
                few = (key for key in spec.grid if sweep.sizes[key] <= MOST_LINES)
                plot_sweep(sweep, outcome, along, ax, by=next((k for k in few if k != along), None))
            page.figure(figure, f"{outcome}, pooled over other settings. A cross is “never”.")
    return page


def _tables(
    sweep: xr.Dataset, indices: xr.Dataset | None, most: int
) -> Iterator[tuple[list[str], list[list[Any]], str]]:
    spec = SweepRecord.from_attrs(sweep.attrs).spec
    grid, outcomes = list(spec.grid), spec.outcomes
    shape = [sweep.sizes[key] for key in grid]
    points = [dict(zip(grid, at, strict=True)) for at in islice(np.ndindex(*shape), most)]
    labels = [[str(sweep[key].values[at]) for key, at in point.items()] for point in points]
    rows = [
        [*label, *(_cell(sweep[name].isel(point).values) for name in outcomes)]
        for label, point in zip(labels, points, strict=True)
    ]
    more = f" The first {most} of {math.prod(shape):,} points." if math.prod(shape) > most else ""
    yield [*grid, *outcomes], rows, _READING + more
    if indices is None:
        return
    rows = []
    for label, point in zip(labels, points, strict=True):
        for outcome in outcomes:
            one = indices.isel(point).sel(outcome=outcome)
            totals = one["total_order"].transpose("setting", "statistic").values
            cells = [_shown(*np.round(total, 2)) for total in totals]
            shares = [f"{float(one[name]):.0%}" for name in ("censored", "undefined")]
            rows.append([*label, outcome, *cells, *shares])
    caption = (
        "Total Sobol' indices with 90% intervals. “Never” counts as the outcome's largest value. "
        "An outcome that is constant or ever undefined has none: change the ranges."
    )
    yield [*grid, "outcome", *spec.ranges, "never", "undefined"], rows, caption


def _spread(runs: np.ndarray) -> np.ndarray:
    """The spread of each column, over the runs in which it is defined."""
    defined = (column[~np.isnan(column)] for column in runs.T)
    return np.transpose([turning.spread(x) if x.size else np.full(3, np.nan) for x in defined])


def _cell(runs: np.ndarray) -> str:
    text = _shown(*_spread(runs.reshape(-1, 1))[:, 0])
    undefined = np.isnan(runs).mean()
    return f"{text}, undefined in {undefined:.0%}" if 0 < undefined < 1 else text


def _shown(low: float, median: float, high: float) -> str:
    return interval(median, low, high) if low < high else number(median)
