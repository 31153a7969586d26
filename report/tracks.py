"""The report of `tracks`."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from ..tables.writing.destination import Destination
from ..tables.writing.storage import read_record
from .findings import publish, span
from .page import Badge, Page, Tone
from .style import GREY, TRACK_A, TRACK_B, axes, band, literal, panels, styled

_ANSWERS: dict[str, tuple[str, Tone]] = {
    "supported": ("Supported: Track B turns first.", "plain"),
    "contradicted": ("Contradicted: Track A turns first, or in the same generation.", "bad"),
    "undecided": ("Undecided.", "unsure"),
}
_PLOTTED = 12  # conditions


@styled
def plot_tracks(result: xr.Dataset, condition: str | None = None, ax: Axes | None = None) -> Axes:
    """Both tracks' change since the start in one condition, by default the first."""
    ax = axes(ax)
    settings = read_record(result.attrs, "tracks")
    one = result.isel(condition=0) if condition is None else result.sel(condition=condition)
    for track, colour in (("A", TRACK_A), ("B", TRACK_B)):
        change = 100 * one["change"].sel(track=track).dropna("generation", how="all")
        label = f"Track {track}: {settings[f'track_{track.lower()}']}"
        band(ax, change["generation"], *change.transpose("bound", ...), color=colour, label=label)
    label = "Below this, a track has turned"
    ax.axhline(-100 * settings["fall"], color=GREY, linestyle="--", linewidth=1, label=label)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="Generation", ylabel="Change (%, worse is down)")
    ax.set_title(literal(one["condition"].item()))
    return ax


@styled
def write_tracks(result: xr.Dataset, destination: Destination) -> list[str]:
    """Write the report of a two-track test, and return its answers."""
    settings = read_record(result.attrs, "tracks")
    conditions = {name: result.sel(condition=name) for name in result["condition"].to_numpy()}
    rows, summary = [], {}
    for name, one in conditions.items():
        verdict = one["verdict"].item()
        spans = {"track_a_turn": one["turn"][0], "track_b_turn": one["turn"][1], "lag": one["lag"]}
        shown = [span(bounds, "∞" if key == "lag" else "never") for key, bounds in spans.items()]
        rows.append([name or "all", *shown, Badge(verdict, _ANSWERS[verdict][1])])
        turns = {key: bounds.to_series().to_dict() for key, bounds in spans.items()}
        summary[name] = {"verdict": verdict, **turns}
    pair = f"{settings['track_a']} as Track A and {settings['track_b']} as Track B"
    page = Page("The two-track test", f"{settings['table']}, with {pair}")
    answer, tone = _ANSWERS[result["overall"].item()]
    detail = "; ".join(f"{row[0]}: {row[3]}, {row[4].text}" for row in rows[:_PLOTTED])
    question = f"Does {settings['track_b']} turn before {settings['track_a']}?"
    page.answer(question, answer, f"Lag in generations, for {detail}.", tone=tone)
    page.table(
        ["Condition", "Track A turns", "Track B turns", "Lag of A behind B", "Prediction"],
        rows,
        f"Generations, with 90% bounds. A series turns when it is first {settings['fall']:.1%} "
        "worse than at its start, and 'never' means not within the table. A tie counts against "
        f"the prediction. Noise is judged from {' and '.join(np.unique(result['noise']))}.",
    )
    plotted = list(conditions)[:_PLOTTED]
    figure, places = panels(len(plotted), 3.2)
    for name, ax in zip(plotted, places, strict=True):
        plot_tracks(result, name, ax)
    figure.legend(*places[0].get_legend_handles_labels(), loc="outside upper left", ncols=2)
    page.figure(figure, "Each track's change since the start, with 90% intervals.")
    changes = result["change"].to_series().unstack("bound").dropna(how="all").reset_index()
    content = {"verdict": result["overall"], "conditions": summary}
    return publish(destination, result, page, content, changes)
