"""The report of `audit`."""

from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from ..tables.writing.destination import Destination
from ..tables.writing.storage import read_record
from .findings import publish, span
from .page import Page
from .style import GREY, INK, axes, canvas, styled

_VIEWS = {
    "tokens": "Every word",
    "in_band": "Only words inside a band",
    "items": "Each item's rarest words",
    "paper": "The paper's standard probes",
}
_RESTS = {"own": "split as in this benchmark", "mid": "all on mid", "tail": "all on tail"}


@styled
def plot_probe_ranks(result: xr.Dataset, ax: Axes | None = None) -> Axes:
    """The share of a benchmark's words up to each rank, over the paper's bands."""
    ax = axes(ax)
    for name, (first, last) in read_record(result.attrs, "audit")["bands"].items():
        ax.axvspan(first, last, color=GREY, alpha=0.15, linewidth=0)
        ax.text((first * last) ** 0.5, 1.01, name, ha="center", va="bottom", fontsize=8)
    ax.semilogx(result["rank"], result["tokens_up_to"], label=_VIEWS["tokens"])
    ax.semilogx(result["rank"], result["rarest_up_to"], label=_VIEWS["items"])
    ax.set(xlabel="Word rank", ylabel="Share of words up to this rank", ylim=(0, 1))
    ax.legend(loc="upper left")
    return ax


@styled
def plot_detection(result: xr.Dataset, ax: Axes | None = None) -> Axes:
    """The median detection generation against the head's weight."""
    ax = axes(ax)
    for rest, label in _RESTS.items():
        curve = result["detection_by_head_weight"].sel(rest=rest)
        look: Any = {"linewidth": 2.2} if rest == "own" else {"linewidth": 1, "linestyle": "--"}
        ax.plot(result["head_weight"], curve, label=f"Rest {label}", **look)
    own = result.sel(view="tokens")
    low, median, high = own["detection_generation"].to_numpy()
    ax.plot(2 * [own["weights"][0].item()], [low, high], color=INK)
    ax.plot(own["weights"][0], median, "o", color=INK, label="This benchmark (90% of runs)")
    ax.axhline(result["half_life"][1].item(), color=GREY, linewidth=1, label="The tail has halved")
    ax.set(
        xlabel="Weight on the head", ylabel="Detection generation", xlim=(0, 1.02), ylim=(0, None)
    )
    ax.legend(loc="upper left")
    return ax


def _split(weights: xr.DataArray) -> str:
    return "–" if weights.isnull().any() else " / ".join(f"{100 * w:.1f}" for w in weights.values)


def _view(view: xr.Dataset) -> dict[str, object]:
    return {
        "weights": view["weights"].to_series().to_dict(),
        "detection_generation": view["detection_generation"][1],
        "detection_interval": view["detection_generation"].to_numpy()[[0, 2]].tolist(),
        "lag": view["lag"][1],
        "reweighted": view["reweighted"].to_series().to_dict(),
        "weight_moved": view["weight_moved"],
    }


def _answer(page: Page, result: xr.Dataset, max_lag: int) -> None:
    own = result.sel(view="tokens")
    page.answer(
        "What does it probe?",
        f"Head / mid / tail: {_split(own['weights'])}% of its words.",
        f"By each item's rarest words: {_split(result['weights'].sel(view='items'))}%.",
    )
    question = f"What would bring the lag to {max_lag} or less?"
    detection = own["detection_generation"]
    seen = np.isfinite(detection[1])
    answer = f"At generation {span(detection)}." if seen else "Not within the run."
    if not np.isfinite(result["half_life"][1]):
        detail = "In this scenario the tail does not halve, so there is no lag."
        page.answer("When would it register the loss?", answer, detail, tone="unsure")
        return
    detail = f"The tail halves at {span(result['half_life'])}: a lag of {span(own['lag'], '∞')}."
    page.answer("When would it register the simulated collapse?", answer, detail)
    moved = own["weight_moved"].item()
    if moved > 0:
        detail = f"That gives {_split(own['reweighted'])}%."
        page.answer(question, f"Moving {100 * moved:.1f} points of weight.", detail)
    else:
        page.answer(question, "It is there already." if moved == 0 else "No weighting can.")


def write_audit(result: xr.Dataset, destination: Destination) -> list[str]:
    """Write the report of an audit, and return its answers."""
    settings = read_record(result.attrs, "audit")
    page = Page(
        f"What {Path(settings['benchmark']).name} probes",
        f"{settings['items']:,} items and {settings['tokens']:,} words, "
        f"ranked by {settings['ranks']}",
    )
    unused = f"Not read: {', '.join(settings['unused'])}." if settings["unused"] else ""
    page.answer(
        "Which fields were read?", f"{', '.join(settings['fields'])}.", unused, tone="unsure"
    )
    _answer(page, result, settings["max_lag"])
    page.answer(
        "Is the lag monotone in the head's weight?",
        "Yes, if the rest keeps its split." if result["monotone"] else "No.",
        f"It holds in {result['monotone_share'].item():.0%} of runs with this benchmark's split, "
        f"and {'also' if result['monotone_for_any_split'] else 'not'} when the split may change.",
    )
    figure, (left, right) = canvas(1, 2, size=(10, 4))
    plot_probe_ranks(result, left)
    plot_detection(result, right)
    page.figure(
        figure, f"The ranks probed, and median detection over {settings['replicates']} runs."
    )
    views = {name: result.sel(view=name) for name in result["view"].to_numpy()}
    first, second = settings["cuts"]
    nearest = f"Nearest with lag ≤ {settings['max_lag']}"
    page.heading("Ways of counting").table(
        ["View", "Head / mid / tail (%)", "Detection", "Lag", nearest],
        [
            [
                _VIEWS[name],
                _split(view["weights"]),
                span(view["detection_generation"]),
                span(view["lag"], "∞"),
                _split(view["reweighted"]),
            ]
            for name, view in views.items()
        ],
        f"A word between bands counts toward the nearer on a log scale: head to rank {first:,}, "
        f"mid to {second:,}, and tail beyond that or unranked. An item's rarest words are its "
        f"{settings['rarest_words']} rarest. Ranges hold 90% of the runs.",
    )
    page.paragraph(
        "These lags belong to the simulated ecology, in which a score is the weighted recall of "
        "words. A real item can be answered without knowing all of its words, so they show how "
        "sensitive a benchmark could be, and not how sensitive it is."
    )
    shares = result["token_share"].to_series().to_dict()
    shares["past_tail_rank"] = result["tail_share"].item()
    shares["unranked"] = result["unranked_share"].item()
    ranges = [f"{low:,} to {high:,}" for low, high in settings["bands"].values()]
    ranges += [f"Past {settings['tail_rank']:,}, or unranked", "Unranked"]
    page.heading("Shares of its words").table(
        ["Ranks", "Share"], zip(ranges, shares.values(), strict=True)
    )
    summary = _view(views["tokens"]) | {
        "half_life": result["half_life"][1],
        "views": {name: _view(view) for name, view in views.items()},
        "token_shares": shares,
        **{name: result[name] for name in ("monotone", "monotone_share", "monotone_for_any_split")},
    }
    curves = result[["tokens_up_to", "rarest_up_to"]].to_dataframe().reset_index()
    return publish(destination, result, page, summary, curves)
