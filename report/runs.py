"""Figures of simulated runs: a measure over replicates, the two tracks, and who loses the tail."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from ..model import turning
from ..model.errors import InputError, unknown_name
from .style import GREY, TRACK_A, TRACK_B, axes, band, colour, literal, styled

_TAIL_OF = {
    "group": "group_tail_mass",
    "niche": "niche_diversity",
    "trainer": "trainer_model_tail_mass",
    "writer": "writer_tail_mass",
}
MOST_LINES = 8  # as many as there are colours


def over_replicates(ax: Axes, values: xr.DataArray, along: str = "generation", **line: Any) -> None:
    """The median over replicates, with the 90% band."""
    band(ax, values[along], *turning.spread(values.transpose("replicate", along).values), **line)


def relative(values: xr.DataArray) -> xr.DataArray:
    """Each series as a share of its first generation."""
    return values / values.isel(generation=0)


@styled
def plot_run(run: xr.Dataset, measure: str = "diversity", ax: Axes | None = None) -> Axes:
    """One measure of a simulation, with a line for each group, niche or trainer if it has them."""
    if measure not in run.data_vars:
        raise unknown_name("measure", measure, map(str, run.data_vars))
    ax = axes(ax)
    values = run[measure]
    if level := next((str(d) for d in values.dims if d not in ("replicate", "generation")), None):
        if values.sizes[level] > MOST_LINES:
            raise InputError(f"choose at most {MOST_LINES} with run.sel({level}=[...])")
        for at, name in enumerate(values[level].values):
            over_replicates(ax, values.isel({level: at}), color=colour(at), label=literal(name))
        ax.legend(title=level, alignment="left")
    else:
        over_replicates(ax, values)
    ax.set(xlabel="generation", ylabel=measure.replace("_", " "))
    return ax


@styled
def plot_run_tracks(run: xr.Dataset, ax: Axes | None = None) -> Axes:
    """The model's tail mass beside its benchmark score, each with its median turn marked."""
    ax = axes(ax)
    for name, label, turn, event, shade in (
        ("model_tail_mass", "Track B: tail mass", turning.half_life, "halves", TRACK_B),
        ("benchmark", "Track A: benchmark", turning.turning_point, "turns", TRACK_A),
    ):
        when = turning.spread(turn(run[name].transpose("generation", "replicate")))[1]
        note = f"{event} at {when:g}" if np.isfinite(when) else f"never {event}"
        over_replicates(ax, relative(run[name]), color=shade, label=f"{label} ({note})")
        if np.isfinite(when):
            ax.vlines(when, 0, 1, color=shade, linestyle=":", linewidth=1)
    ax.set(xlabel="generation", ylabel="share of generation 0", ylim=(0, 1.25 * ax.dataLim.y1))
    ax.legend(loc="upper right")
    return ax


@styled
def plot_tail_loss(run: xr.Dataset, by: str = "group", ax: Axes | None = None) -> Axes:
    """Who loses their tail first: each "group", "niche", "trainer" or "writer" over time.

    The legend is in order of half-life. Past eight, the first and last to halve are named.
    Writers are those of the first replicate, since each replicate draws its own.
    """
    tails = relative(_tails(run, by))
    if by == "writer":
        tails = tails.isel(replicate=[0])
    ax = axes(ax)
    lives = turning.spread(turning.half_life(tails.transpose("generation", "replicate", by)))[1]
    order = np.argsort(lives, kind="stable")
    if order.size > MOST_LINES:
        typical = tails.isel({by: order[:: -(-order.size // 200)]}).median("replicate")
        ax.plot(
            tails.generation, typical.transpose("generation", by), color=GREY, lw=0.4, alpha=0.4
        )
        order = order[[0, 1, -2, -1]]
    for shade, at in enumerate(order):
        note = f"halves at {lives[at]:g}" if np.isfinite(lives[at]) else "does not halve"
        label = literal(f"{tails[by].values[at]} ({note})")
        over_replicates(ax, tails.isel({by: at}), color=colour(shade), label=label)
    ax.axhline(turning.HALF, color=GREY, linestyle=":", linewidth=1)
    ax.set(xlabel="generation", ylabel="tail mass, as a share of generation 0", ylim=(0, None))
    ax.legend(title=by, alignment="left")
    return ax


@styled
def plot_writer_half_lives(run: xr.Dataset, trait: str = "novelty", ax: Axes | None = None) -> Axes:
    """Each writer's tail half-life against its "novelty", "mediation" or "output" at the start."""
    tails = _tails(run, "writer")
    traits = [str(name).removeprefix("writer_") for name in run if "writer" in run[name].dims]
    if trait not in traits:
        raise unknown_name("trait", trait, traits)
    ax = axes(ax)
    # Each replicate draws its own writers, so every point is one writer in one replicate.
    lives = turning.half_life(tails.transpose("generation", "replicate", "writer"))
    start = run[f"writer_{trait}"].isel(generation=0).transpose("replicate", "writer").values
    last = int(run.generation.max())
    for chosen, marker, label in ((lives <= last, "o", "halves"), (lives > last, "^", "does not")):
        if chosen.any():
            heights = np.minimum(lives[chosen], last + 1)
            ax.plot(start[chosen], heights, marker, ms=3, alpha=0.4, label=label, rasterized=True)
    ax.set(xlabel=f"{trait} in generation 0", ylabel="half-life of the writer's tail (generations)")
    ax.legend()
    return ax


def _tails(run: xr.Dataset, by: str) -> xr.DataArray:
    if by not in _TAIL_OF:
        raise unknown_name("level", by, _TAIL_OF)
    if _TAIL_OF[by] not in run:
        have = ", ".join(level for level in _TAIL_OF if level in run.dims) or "none"
        raise InputError(f"this run has no {by} records (it has: {have}): add them to its scenario")
    return run[_TAIL_OF[by]]
