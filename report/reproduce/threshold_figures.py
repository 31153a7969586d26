"""The phase diagram, its hysteresis, and α* against the agents, from `reproduce`."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from ..runs import over_replicates
from ..style import BLUE, GREEN, GREY, INK, ORANGE, VERMILION, axes, styled


@styled
def plot_phase(result: xr.DataTree, ax: Axes | None = None) -> Axes:
    """The measured recovery and tipping thresholds against s, and the three regions they bound."""
    ax = axes(ax)
    phase = result["phase"].dataset
    share, medians = phase.synthetic_share, phase.alpha.median("replicate")
    bottom, top = float(medians.min()) / 2, float(medians.max()) * 2
    edges = (bottom, medians.sel(threshold="tipping"), medians.sel(threshold="recovery"), top)
    regions = {"collapses": VERMILION, "holds, but could not recover": ORANGE, "recovers": GREEN}
    for at, (label, shade) in reversed(list(enumerate(regions.items()))):
        ax.fill_between(share, edges[at], edges[at + 1], color=shade, alpha=0.25, lw=0, label=label)
    for name, shade, marker in (("recovery", GREEN, "o"), ("tipping", VERMILION, "s")):
        values = phase.alpha.sel(threshold=name)
        over_replicates(ax, values, "synthetic_share", color=shade, marker=marker, markersize=4)
    ax.plot(share, phase.predicted, color=INK, linestyle="--", linewidth=1, label="α*/(1 − s)")
    ax.set(title="Phase diagram", xlabel="synthetic share s", ylabel="responsiveness α")
    ax.set(yscale="log", ylim=(bottom, top))
    _plain_ticks(ax.yaxis)
    ax.margins(x=0)
    ax.legend(loc="upper left")
    return ax


@styled
def plot_hysteresis(result: xr.DataTree, ax: Axes | None = None) -> Axes:
    """Where diversity settles from a healthy and from a collapsed start."""
    ax = axes(ax)
    settled = result["hysteresis"].dataset
    for start, shade, marker in (("healthy", BLUE, "o"), ("collapsed", VERMILION, "x")):
        values, label = settled.diversity.sel(start=start), f"from a {start} start"
        over_replicates(ax, values, "margin", color=shade, marker=marker, ms=4, label=label)
    ax.axvline(1, color=GREY, linestyle=":", linewidth=1)
    ax.set(title=f"Hysteresis at s = {float(settled.synthetic_share):g}")
    ax.set(xlabel="margin α(1 − s)/α*", ylabel="diversity D, generations 100 to 150")
    ax.legend(loc="lower right")
    return ax


@styled
def plot_formula(result: xr.DataTree, ax: Axes | None = None) -> Axes:
    """The measured recovery threshold over the formula's, in every case."""
    ax = axes(ax)
    cases = result["formula"].dataset
    ax.axhspan(0.9, 1.1, color=GREY, alpha=0.15, linewidth=0, label="within 10%")
    for inside, label, shade, marker in (
        (True, "T ≤ 0.98", BLUE, "o"),
        (False, "T > 0.98", VERMILION, "^"),
    ):
        some = cases.isel(case=cases.in_range.values == inside)
        reach = np.array([some.ratio - some.low, some.high - some.ratio])
        ax.errorbar(some.alpha_star, some.ratio, reach, fmt=marker, color=shade, lw=1, label=label)
    ax.set(title="α* against the agents", xscale="log", xlabel="α* = p/(w_H·g₀)")
    ax.set(yscale="log", ylabel="measured threshold of α(1 − s), over α*")
    ax.yaxis.set_minor_formatter(StrMethodFormatter("{x:g}"))
    ax.yaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    _plain_ticks(ax.xaxis)
    ax.legend()
    return ax


def _plain_ticks(axis: Axis) -> None:
    """Label a logarithmic axis 0.5, 1, 2, 5."""
    axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axis.set_minor_formatter(NullFormatter())
