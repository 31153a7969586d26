"""The panels of the paper's four figures, and of the thresholds, from the result of `reproduce`."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from ...model import turning
from ..runs import over_replicates, plot_run_tracks, relative
from ..style import BLUE, GREEN, GREY, INK, ORANGE, TRACK_A, VERMILION, axes, colour, styled

KEY_NAMES = {"fixed": "one fixed key", "rotating": "rotating key", "context": "context-dependent"}


@styled
def plot_divergence(result: xr.DataTree, ax: Axes | None = None) -> Axes:
    """F1: the tail and the 90/9/1 benchmark in the full loop."""
    loop = result["scenarios"].dataset.sel(scenario="full-loop", probes="90/9/1")
    ax = plot_run_tracks(loop.rename(tail_mass="model_tail_mass"), ax)
    ax.set_title("The two tracks in the full loop")
    return ax


@styled
def plot_quality(result: xr.DataTree, ax: Axes | None = None) -> Axes:
    """F1: the quality proxy while the tail collapses."""
    ax = axes(ax)
    loop = result["scenarios"].dataset.sel(scenario="full-loop", generation=slice(0, 18))
    over_replicates(ax, loop.quality - loop.quality.isel(generation=0), color=TRACK_A)
    ax.axhline(0, color=GREY, linewidth=1)
    ax.set(title="The quality proxy rises first", xlabel="generation", xticks=range(0, 19, 3))
    ax.set(ylabel="head log-likelihood, less\ngeneration 0's (nats)")
    return ax


@styled
def plot_velocity(result: xr.DataTree, ax: Axes | None = None) -> Axes:
    """F2 and F5: the tail in each scenario, with its median half-life."""
    ax = axes(ax)
    for at, name in enumerate(result["scenarios"].dataset.scenario.values):
        runs = result["scenarios"].dataset.sel(scenario=name)
        label = f"{name} ({turning.spread(runs.half_life.values)[1]:g})"
        dashes = "--" if name in ("watermark", "full-loop") else "-"
        over_replicates(ax, relative(runs.tail_mass), color=colour(at), ls=dashes, label=label)
    ax.axhline(turning.HALF, color=GREY, linestyle=":", linewidth=1)
    ax.set(title="Velocity of collapse", xlabel="generation", ylim=(0, None))
    ax.set(ylabel="tail mass, as a share of generation 0")
    ax.legend(title="scenario (half-life)", alignment="left", ncols=2)
    return ax


@styled
def plot_probes(result: xr.DataTree, ax: Axes | None = None, scenario: str = "full-loop") -> Axes:
    """F3: the benchmark under each composition of probes, with its median detection."""
    ax = axes(ax)
    runs = result["scenarios"].dataset.sel(scenario=scenario)
    for at, probes in enumerate(runs.probes.values):
        when = turning.spread(runs.detection.sel(probes=probes).values)[1]
        label = f"{probes} ({when:g})" if np.isfinite(when) else f"{probes} (never)"
        score = relative(runs.benchmark.sel(probes=probes))
        over_replicates(ax, score, color=colour(at + 1), label=label)
    over_replicates(ax, relative(runs.tail_mass), color=BLUE, linestyle="--", label="tail mass")
    ax.axhline(1 - turning.TURNING_FALL, color=GREY, linestyle=":", linewidth=1)
    ax.set(title=scenario, xlabel="generation", ylabel="share of generation 0", ylim=(-0.3, 1.05))
    ax.set_yticks(np.linspace(0, 1, 6))
    ax.legend(loc="lower center", ncols=2, fontsize=8, columnspacing=0.8, handlelength=1.4)
    return ax


@styled
def plot_excess(result: xr.DataTree, ax: Axes | None = None) -> Axes:
    """F4: the Simpson excess over the unmarked run, by the key's first two signs."""
    ax = axes(ax)
    keys = result["keys"].dataset
    for at, (signs, excess) in enumerate(keys.excess.sel(key="fixed").groupby("signs")):
        over_replicates(ax, excess, color=colour(at), label=f"{signs} keys")
    ax.plot(keys.generation, keys.paper_excess, "D", color=INK, markersize=5, label="the paper")
    ax.axhline(0, color=GREY, linewidth=1)
    ax.set(title="The key decides the sign", xlabel="generation", ylabel="Simpson excess (%)")
    ax.margins(y=0.25)
    ax.legend(ncols=3, loc="upper left", fontsize=8, columnspacing=0.8)
    return ax


@styled
def plot_tilts(result: xr.DataTree, ax: Axes | None = None) -> Axes:
    """F4: the half-life and the 90/9/1 detection generation against δ."""
    ax = axes(ax)
    runs = result["tilts"].dataset.sel(probes="90/9/1")
    over_replicates(ax, runs.detection, "tilt", color=TRACK_A, marker="o", label="benchmark turns")
    over_replicates(ax, runs.half_life, "tilt", color=BLUE, marker="s", label="tail halves")
    ax.set(title="The δ-sweep", xlabel="keyed tilt δ", ylabel="generation", ylim=(0, None))
    ax.legend()
    return ax


@styled
def plot_keys(result: xr.DataTree, ax: Axes | None = None) -> Axes:
    """F4 over keys: the distribution of the last published Simpson excess, by kind of key."""
    ax = axes(ax)
    keys = result["keys"].dataset.dropna("generation", subset=["paper_excess"]).isel(generation=-1)
    for at, (kind, label) in enumerate(KEY_NAMES.items()):
        ax.ecdf(keys.excess.sel(key=kind).values, color=colour(at), label=label)
    ax.axvline(float(keys.paper_excess), color=INK, linestyle=":", label="the paper")
    ax.set(title="F4 over keys", xlabel=f"Simpson excess at generation {int(keys.generation)} (%)")
    ax.set(ylabel="share of keys at or below")
    ax.legend(loc="upper left")
    return ax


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
