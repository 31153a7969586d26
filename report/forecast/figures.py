"""A forecast as a figure."""

from textwrap import fill

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ...model.errors import unknown_name
from ...model.measures import DRIVERS
from ...tables.results.forecast import ForecastRecord
from ..style import BLUE, GREY, INK, VERMILION, axes, band, canvas, literal, styled
from .terminal import question


@styled
def plot_forecast(result: xr.Dataset, measure: str = "diversity", ax: Axes | None = None) -> Axes:
    """One measure's forecast, with the fitted measurements and those it was scored against."""
    if measure not in (measures := result["measure"].to_numpy().tolist()):
        raise unknown_name("measure", measure, measures)
    record = ForecastRecord.from_attrs(result.attrs)
    ax, one = axes(ax), result.sel(measure=measure)
    times, single = one["generation"], "o" if one.sizes["generation"] == 1 else ""
    if record.verdict == "unreliable":
        ax.plot(times, one["median"], ":", color=GREY, marker=single, label="the model, unreliable")
    else:
        ends = (one[end] for end in ("low", "median", "high"))
        band(ax, times, *ends, color=BLUE, marker=single, label="forecast, 90%")
    if np.isfinite(one["fitted"]).any():
        shade = INK if record.start else GREY
        ax.plot(one["fitted_generation"], one["fitted"], ".", color=shade, label="fitted data")
    elif record.verdict != "unreliable":
        ax.plot(one["fitted_generation"], one["inferred"], color=GREY, label="inferred by the fit")
    if "observed" in one and np.isfinite(one["observed"]).any():
        ax.plot(times, one["observed"], "x", color=VERMILION, markersize=5, label="scored data")
    if measure in DRIVERS:
        ax.set_ylim(-0.04, 1.04)
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    ax.set(title=measure, xlabel="generation")
    return ax


@styled
def forecast_figure(result: xr.Dataset) -> Figure:
    """Every measure that has something to show, under the question and any doubts."""
    record = ForecastRecord.from_attrs(result.attrs)
    shown = [
        name
        for name in result["measure"].to_numpy().tolist()
        if name not in DRIVERS or name == "synthetic_share" or _moves(result.sel(measure=name))
    ]
    across = {4: 2, 7: 4, 8: 4}.get(len(shown), 3)
    down = -(-len(shown) // across)
    figure, panels = canvas(down, across, size=(10, 1 + 2.5 * down), sharex=True)
    entries = {}
    for ax, name in zip(panels, shown, strict=False):
        handles, labels = plot_forecast(result, name, ax).get_legend_handles_labels()
        ax.tick_params(labelbottom=True)
        entries |= dict(zip(labels, handles, strict=True))
    for ax in panels[len(shown) :]:
        ax.remove()
    figure.legend(entries.values(), entries, loc="outside lower center", ncols=len(entries))
    lines = [fill(line, 125) for line in (question(record), *record.reasons)]
    figure.suptitle(literal("\n".join(lines)), x=0.01, ha="left", fontsize=10)
    return figure


def _moves(one: xr.Dataset) -> bool:
    values = np.concatenate([one[name].to_numpy() for name in ("median", "fitted", "inferred")])
    return bool(np.nanmax(values) - np.nanmin(values) > 0.01)
