"""The report of `reproduce`, and its figures as files."""

import math
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import xarray as xr

from ...tables.writing.storage import read_record
from ..page import Badge, Page, interval, number
from ..style import canvas, save
from . import figures as draw

ROBUST = 0.9  # the share of settings from which a claim is said to survive

_FIGURES = (
    "figure1-two-tracks", "figure2-velocity", "figure3-probes", "figure4-watermark",
    "keys", "phase", "threshold",
)  # fmt: skip
FIGURE_FILES = [f"figures/{name}.{suffix}" for name in _FIGURES for suffix in ("png", "pdf")]


def opening(result: xr.DataTree) -> Page:
    """The page as far as its four conclusions."""
    made = read_record(result.attrs, "reproduction")
    page = Page(
        "The Interlocking Autoregression, reproduced",
        f"Seed {made['seed']}: {made['replicates']} replicates a scenario, {made['keys']} keys "
        f"and {made['conventions']} settings of the conventions. Every replicate has its own key. "
        "Lines are medians, and bands and brackets hold 90% of runs.",
    )
    published = _rows(result, "published")
    differing = [row for row in published if not row.matches]
    places = " and ".join(dict.fromkeys(row.finding for row in differing))
    inside = sum(row.low <= row.paper <= row.high for row in differing)
    detail = (
        f"The other {len(differing)} are in {places}. In {inside} of them, the paper's value is "
        "still within the range of 90% of our runs."
    )
    fixed = _rows(result, "by_key")[0]
    headlines: dict[str, float] = {}
    for row in _rows(result, "claims", without="replicate"):
        headlines.setdefault(row.finding, row.share)
    surviving = [name for name, share in headlines.items() if share >= ROBUST]
    cases = [row for row in _rows(result, "formula") if row.in_range]
    agreeing, worst = sum(row.agrees for row in cases), max(abs(row.ratio - 1) for row in cases)
    page.answer(
        "Do the agents give the paper's numbers?",
        f"{len(published) - len(differing)} of {len(published)} comparisons match.",
        detail if differing else "",
        tone="unsure" if differing else "good",
    )
    page.answer(
        "Does the watermark concentrate what survives (F4)?",
        f"For {fixed.positive:.0%} of {fixed.runs} keys.",
        f"The Simpson excess at generation 30 is {_interval(fixed)} per cent over keys.",
        tone="good" if fixed.positive >= ROBUST else "bad",
    )
    page.answer(
        f"Which findings hold under at least {ROBUST:.0%} of other conventions?",
        f"{', '.join(surviving) or 'None'}.",
        ", ".join(f"{name} holds in {share:.0%}" for name, share in headlines.items()) + ".",
        tone="good" if len(surviving) == len(headlines) else "unsure",
    )
    return page.answer(
        "Does α* predict the agents' recovery threshold?",
        f"Within 10% in {agreeing} of {len(cases)} cases with T ≤ 0.98.",
        f"The largest error among them is {worst:.1%}.",
        tone="good" if agreeing == len(cases) else "bad",
    )


def write_report(result: xr.DataTree, folder: Path) -> None:
    """Write `report.html`, and each figure as PNG and PDF under `figures/`."""
    made, page = read_record(result.attrs, "reproduction"), opening(result)
    (folder / "figures").mkdir(exist_ok=True)

    def figure(name: str, caption: str, *panels: Callable[..., Any]) -> None:
        drawn, places = canvas(1, len(panels), size=(7, 4) if len(panels) == 1 else None)
        for panel, ax in zip(panels, places, strict=True):
            panel(result, ax)
        page.figure(drawn, caption)
        drawn.set_layout_engine("none")  # laid out once, for all three copies
        for suffix in ("png", "pdf"):
            save(drawn, folder / "figures" / f"{name}.{suffix}", dpi=300)

    _published(page, result, figure)
    _keys(page, result, figure, made["contexts"])
    _conventions(page, result)
    _thresholds(page, result, figure, made["bisections"])
    page.write(folder / "report.html")


def _published(page: Page, result: xr.DataTree, figure: Callable[..., None]) -> None:
    page.heading("Every published number beside ours").paragraph(
        "The paper does not print all of its conventions. Ours, listed further down, were fitted "
        "to these same numbers, so a match shows consistency and is not independent confirmation."
    )
    page.table(
        ["", "Number", "Paper", "Ours", "Allowed", "Verdict", "Paper's percentile"],
        [
            [
                *(row.finding, row.label, "never" if math.isinf(row.paper) else row.paper),
                "never" if math.isinf(row.low) else _interval(row),
                f"±{row.tolerance:g}",
                Badge("matches", "good") if row.matches else Badge("differs", "bad"),
                None if math.isinf(row.paper) else round(row.percentile),
            ]
            for row in _rows(result, "published")
        ],
        "In generations unless a unit is given. The verdict is on our median. “+− keys” favour the "
        "commonest type and not the second, as the paper's key seems to. Over all keys, F4's "
        "figures fall in two humps, so their median says little. The paper's lag of “28+” cannot "
        "be had from its own half-life of 15 and horizon of 40, which give 25.",
    )
    caption = "Figure 1 (F1). The tail and the per-round instruments in the full loop."
    figure("figure1-two-tracks", caption, draw.plot_divergence, draw.plot_quality)
    caption = "Figure 2 (F2, F5). The ratchet, remapping and watermark are each added singly."
    figure("figure2-velocity", caption, draw.plot_velocity)
    caption = (
        "Figure 3 (F3). Benchmarks by their weights on head, mid and tail, with the generation at "
        "which each crosses the dotted line."
    )
    panels = (
        partial(draw.plot_probes, scenario=x) for x in ("full-loop", "recursion", "retention")
    )
    figure("figure3-probes", caption, *panels)
    caption = (
        "Figure 4 (F4). The mark at δ = 0.05 by the key's signs on the two commonest types, and "
        "the δ-sweep."
    )
    figure("figure4-watermark", caption, draw.plot_excess, draw.plot_tilts)


def _keys(page: Page, result: xr.DataTree, figure: Callable[..., None], contexts: int) -> None:
    page.heading("F4 over keys").paragraph(
        "The Simpson rate is mostly that of the few commonest types. A key that favours the "
        "commonest speeds its takeover, and one that does not lifts its rivals. A rotating key is "
        f"redrawn each generation, and a context-dependent one averages {contexts} keys."
    )
    page.table(
        ["Kind of key", "Keys", "Simpson excess at generation 30 (%)", "Above zero"],
        [[r.keys, r.runs, _interval(r), f"{r.positive:.0%}"] for r in _rows(result, "by_key")],
        "Fixed keys are also split by their signs on the two commonest types.",
    )
    caption = "Each marked run against the unmarked run with the same noise, at δ = 0.05."
    figure("keys", caption, draw.plot_keys)


def _conventions(page: Page, result: xr.DataTree) -> None:
    page.heading("Which findings survive the conventions")
    page.table(
        ["Reconstructed convention", "Setting", "Ours", "Varied from", "to"],
        [[r.meaning, r.setting, r.value, r.low, r.high] for r in _rows(result, "conventions")],
        "Also reconstructed, and not varied: the ratchet's linear form, Track B read off the "
        "trained model, and quality as the head's log-likelihood weighted by H0.",
    )
    page.table(
        ["", "Claim", "Holds in", "90% interval"],
        [
            [
                *(row.finding, row.claim),
                Badge(f"{row.share:.0%}", "good" if row.share >= ROBUST else "bad"),
                f"{row.low:.0%} to {row.high:.0%}",
            ]
            for row in _rows(result, "claims", without="replicate")
        ],
        "Shares of a Latin hypercube over those ranges, each setting with its own key. A finding's "
        "first claim is its headline. A tie in half-life counts against an ordering.",
    )
    page.heading("The falsifier: does Track A ever move first?", level=3).table(
        ["Probes", "Track B's move is read as", "A first", "At the same time"],
        [
            [row.probes, row.reading, f"{row.first:.0%}", f"{row.level:.0%}"]
            for row in _rows(result, "falsifier")
        ],
        "Shares of the same settings, in the full loop. F1 times Track B by the tail's half-life. "
        "“Same fall” holds the tail to the small fall that times Track A.",
    )


def _thresholds(page: Page, result: xr.DataTree, figure: Callable[..., None], runs: int) -> None:
    page.heading("Does α* predict the agents?").paragraph(
        "With s and w_H frozen and m free to reach 1, bisection finds the least α at which a "
        "collapsed ecology recovers, and the least at which a healthy one lasts 150 generations. "
        f"Each is the median of {runs} searches."
    )
    caption = "Between the two thresholds, the outcome depends on where the ecology starts."
    figure("phase", caption, draw.plot_phase, draw.plot_hysteresis)
    figure("threshold", "Each point is one case in the table below.", draw.plot_formula)
    page.table(
        ["T", "Singleton weight", "w_H·g₀", "s", "α*", "Measured ÷ α*", "Within 10%"],
        [
            [
                *(row.temperature, row.singleton_weight, row.admission * row.novelty),
                *(row.synthetic_share, row.alpha_star, interval(row.ratio, row.low, row.high)),
                Badge(number(row.agrees), "good" if row.agrees else "bad"),
            ]
            for row in _rows(result, "formula")
        ],
        "As T nears 1 a lineage outlives the search's horizon, and searches scatter.",
    )
    settled = result["ceilings"].dataset.diversity.median("replicate").to_pandas()
    page.table(
        ["Highest m", *(f"D at margin {margin:g}" for margin in settled.columns)],
        settled.reset_index().to_numpy().tolist(),
        "Below a margin of 1 the formula says that a collapsed ecology stays at D = 0. Where m "
        "cannot reach 1, some fresh text always enters and the formula does not apply.",
    )


def _rows(result: xr.DataTree, name: str, without: str | None = None) -> list[Any]:
    table = result[name].dataset.drop_dims([without] if without else [])
    return list(table.to_dataframe().reset_index().itertuples())


def _interval(row: Any) -> str:
    return interval(row.median, row.low, row.high)
