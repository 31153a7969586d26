"""What the viewer shows of an ecology, and its four figures, which the page draws in style."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ..agents.ecology import Ecology
from ..model.scenario.settings import Scenario
from ..report.fit.figures import log_axis, over_time, relative
from ..report.style import GREY, TRACK_A, TRACK_B, band, colour, literal

_PLOTTED_RANKS = 200
_NAMED_GROUPS = 8
THRESHOLD_TITLES = {
    "trapped": "A collapse would last",
    "recovers": "A collapse could be undone",
    None: "Position against the threshold",
}


@dataclass(frozen=True, eq=False)
class Snapshot:
    """An ecology between two steps. Playing steps it on another thread, so figures read this.

    Attributes:
        series: Each recorded measure, by generation.
        ranks: The first rank of each band of ranks.
        base, corpus: The mean frequency of a type in each band.
        mediation: For each generation, the 5%, 50% and 95% points of each group's writers.
    """

    scenario: Scenario
    generation: int
    series: dict[str, np.ndarray]
    ranks: np.ndarray
    base: np.ndarray
    corpus: np.ndarray
    mediation: tuple[dict[str, np.ndarray], ...]


def snapshot_of(ecology: Ecology, before: Snapshot | None = None) -> Snapshot:
    """`before` is the snapshot of the previous generation."""
    starts = np.unique(
        np.geomspace(1, ecology.base.size, _PLOTTED_RANKS, endpoint=False).astype(int)
    )
    widths = np.diff(starts, append=ecology.base.size + 1)
    corpus = sum(
        share * np.add.reduceat(trainer.counts, starts - 1) / trainer.tokens
        for share, trainer in zip(ecology.market, ecology.trainers, strict=True)
    )
    groups: dict[str, list[np.ndarray]] = {}
    for writer in ecology.writers:
        mediation, active = np.broadcast_arrays(np.atleast_1d(writer.mediation), writer.active)
        groups.setdefault(writer.name, []).append(np.where(active, mediation, np.nan))
    spreads = {name: _spread(np.concatenate(parts)) for name, parts in groups.items()}
    return Snapshot(
        scenario=ecology.settings,
        generation=ecology.generation,
        series={name: np.array(x) for name, x in ecology.datacollector.model_vars.items()},
        ranks=starts,
        base=np.add.reduceat(ecology.base, starts - 1) / widths,
        corpus=corpus / widths,
        mediation=(*(before.mediation if before else ()), spreads),
    )


def plot_ranks(snapshot: Snapshot, ax: Axes) -> Axes:
    """The corpus's rank–frequency curve against that of fresh human text."""
    ax.plot(snapshot.ranks, snapshot.base, color=GREY, linestyle="--", label="fresh human text")
    ax.plot(snapshot.ranks, snapshot.corpus, color=TRACK_B, label="the corpus now")
    tail = (snapshot.scenario.tail_rank, snapshot.ranks[-1])
    ax.axvspan(*tail, color=GREY, alpha=0.15, lw=0, label="the tail")
    log_axis(ax, "x")
    log_axis(ax, "y")
    ax.set(xlabel="Rank in human text", ylabel="Frequency", ylim=(snapshot.base[-1] / 1000, 1.5))
    ax.set_title("The curve erodes from its tail")
    ax.legend(loc="lower left")
    return ax


def plot_tracks(snapshot: Snapshot, ax: Axes) -> Axes:
    """Two measures of each track, as shares of their start."""
    for track, tint, names in (
        ("A", TRACK_A, ("benchmark", "quality")),
        ("B", TRACK_B, ("tail_mass", "entropy")),
    ):
        for name, dashes in zip(names, ("-", "--"), strict=True):
            values = snapshot.series[name]
            line = {"color": tint, "linestyle": dashes, "label": f"{track}: {name}"}
            _trace(ax, relative(name, values, values[0]), **line)
    ax.set_ylim(0, max(1.2, ax.get_ylim()[1]))
    return _finish(ax, snapshot, "Track A beside Track B", "Share of the start (worse is down)")


def plot_writers(snapshot: Snapshot, ax: Axes) -> Axes:
    """How much each group writes through a model: its median writer, and its middle 90%."""
    for index, name in enumerate(snapshot.mediation[-1]):
        bounds = np.array([spreads[name] for spreads in snapshot.mediation])
        label = literal(name) if index < _NAMED_GROUPS else None
        line = {"color": colour(index), "label": label, "marker": "o", "markevery": [-1]}
        band(ax, np.arange(len(bounds)), *bounds.T, **line)
    ax.set_ylim(-0.03, 1.03)
    return _finish(ax, snapshot, "Writers by group", "Mediation m (median, middle 90%)")


def plot_threshold(snapshot: Snapshot, ax: Axes, recovery: str | None = None) -> Axes:
    """α(1 − s) against α*, whose ratio is the margin, under what a collapse would do.

    The margin tells that only where mediation can reach 1, so `recovery` comes from the agents.
    """
    threshold, margin = snapshot.series["alpha_star"], snapshot.series["margin"]
    drive = snapshot.series["alpha"] * (1 - snapshot.series["synthetic_share"])
    _trace(ax, threshold, color=TRACK_A, label="threshold α*")
    if np.isnan(snapshot.series["alpha"][-1]):
        note = "No ratchet, so no margin"
    elif np.isnan(margin[-1]):
        note = "The margin is not defined for these settings"
    else:
        _trace(ax, drive, color=TRACK_B, label="α(1 − s)")
        note = f"Margin {margin[-1]:.3g}"
    ax.set_ylim(min(0.03, ax.get_ylim()[1]), max(10, ax.get_ylim()[1]))
    log_axis(ax, "y")
    _finish(ax, snapshot, THRESHOLD_TITLES[recovery], "Responsiveness")
    ax.legend(title=note)
    return ax


def _spread(values: np.ndarray) -> np.ndarray:
    present = values[~np.isnan(values)]
    return np.quantile(present, (0.05, 0.5, 0.95)) if present.size else np.full(3, np.nan)


def _trace(ax: Axes, values: np.ndarray, **line: Any) -> None:
    ax.plot(values, marker="o", markevery=[-1], **line)


def _finish(ax: Axes, snapshot: Snapshot, title: str, ylabel: str) -> Axes:
    ax.set_xlim(-0.5, snapshot.scenario.generations + 0.5)
    ax.legend()
    return over_time(ax, title=title, ylabel=ylabel)
