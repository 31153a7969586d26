"""Figures of a design."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.ticker import MaxNLocator, NullLocator

from ...model.quantities import described
from ...tables.results.design import Design
from ..style import BLUE, GREY, INK, ORANGE, axes, literal, styled

# For each verdict, its mark and its colour.
_CELLS = {
    "identified": ("●", BLUE),
    "weak": ("○", "#BBDCF0"),
    "unidentified": ("", "#F3F3F3"),
    "fixed": ("–", "white"),
    "not_applicable": ("–", "white"),
}
_TITLES = {"alone": "Each alone", "with": "Each with the present plan"}


def symbol(quantity: str) -> str:
    return "w_H ÷ g₀" if quantity == "split" else described(quantity).symbol


def mechanism_labels(result: xr.Dataset) -> dict[str, str]:
    """A free setting goes by its key."""
    free, names = Design.from_attrs(result.attrs).free, result["mechanism"].to_numpy().tolist()
    return {name: name if free else name.replace("_", " ") for name in names}


@styled
def plot_identifiability(result: xr.Dataset, view: str = "with", ax: Axes | None = None) -> Axes:
    """Mechanisms by measurements: each candidate `alone`, `with` the present plan, or `sets`."""
    ax = axes(ax)
    if view == "sets":
        verdicts = result["mechanism_verdict"].to_pandas().T
    else:
        verdicts = result["candidate_mechanism_verdict"].sel(view=view).to_pandas().T
    codes = np.vectorize(list(_CELLS).index)(verdicts)
    shades = ListedColormap([shade for _, shade in _CELLS.values()])
    ax.pcolormesh(codes, cmap=shades, vmin=-0.5, vmax=len(_CELLS) - 0.5, ec="white", lw=2)
    for (row, column), verdict in np.ndenumerate(verdicts):
        ink = "white" if verdict == "identified" else INK
        ax.text(column + 0.5, row + 0.5, _CELLS[verdict][0], ha="center", va="center", color=ink)
    rows, columns = (np.arange(size) + 0.5 for size in codes.shape)
    ax.set_xticks(columns, verdicts.columns, rotation=40, ha="right", rotation_mode="anchor")
    ax.set_yticks(rows, [*map(literal, mechanism_labels(result).values())])
    ax.set(ylim=(len(rows), 0), title=_TITLES.get(view, "Sets"))
    ax.grid(False)
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    return ax


@styled
def plot_narrowing(
    result: xr.Dataset, quantity: str = "alpha_star", ax: Axes | None = None
) -> Axes:
    """One quantity's expected interval in the present plan, without and with each candidate."""
    ax = axes(ax)
    ratios, names = result["candidate_ratio"].sel(quantity=quantity), result["candidate"].values
    without, added = (ratios.sel(view=view).to_numpy() for view in ("without", "with"))
    ax.hlines(names, added, without, color=GREY, linewidth=1)
    ax.plot(without, names, "o", color=GREY, markerfacecolor="white", label="Without it")
    ax.plot(added, names, "o", color=BLUE, label="With it")
    ax.set(title=literal(symbol(quantity)), ylim=(len(names) - 0.5, -0.5))
    _ratio_axis(ax, "x")
    return ax


@styled
def plot_generations(result: xr.Dataset, ax: Axes | None = None) -> Axes:
    """The target's expected interval for each set, by the last generation measured."""
    ax, made = axes(ax), Design.from_attrs(result.attrs)
    for label, curve in result["ratio_so_far"].to_pandas().iterrows():
        (line,) = ax.plot(curve.index, curve, marker=".", label=label)
        if np.isfinite(needed := result["generations_needed"].sel(set=label).item()):
            ax.plot(needed, np.interp(needed, curve.index, curve), "D", color=line.get_color())
    ax.axhline(made.precision, color=ORANGE, linestyle="--", linewidth=1, label="the aim")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="Last generation measured", title=literal(symbol(made.target)))
    _ratio_axis(ax, "y")
    return ax


def _ratio_axis(ax: Axes, which: str) -> None:
    axis = getattr(ax, f"{which}axis")
    widest = 1.1 * np.nanmax([axis.get_data_interval()[1], 1.5])
    steps = [1, 1.2, 1.5, 2, 3, 5] if widest < 6 else [1, 2, 3, 5, 10, 30, 100, 1000]
    ax.set(**{f"{which}scale": "log", f"{which}label": "90% interval: upper ÷ lower end"})
    axis.set_ticks(steps, [f"{step:g}" for step in steps])
    axis.set_minor_locator(NullLocator())
    ax.set(**{f"{which}lim": (0.97, min(widest, 1e4))})
