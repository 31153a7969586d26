"""The page and the terminal lines of `validate`."""

from collections.abc import Sequence

import numpy as np
import xarray as xr
from matplotlib import pyplot
from matplotlib.figure import Figure

from ..model.quantities import described
from ..tables.results.validation import (
    PAPER_CEILING,
    SMALL_P,
    CaseScores,
    Coverage,
    ValidationRecord,
)
from .page import Page
from .style import styled

_STATUSES = ("present", "undecided", "absent")
_RANKED = ("alpha_star", "p", "floor")
_FEWEST_RANKS = 10


def validation_lines(result: xr.Dataset) -> list[str]:
    lines = []
    for name, case in ValidationRecord.from_attrs(result.attrs).summary.items():
        lines.append(f"{name}: {_overview(case)}")
        lines += [
            f"  {described(quantity).symbol:<6} covered {_share(entry.covered, entry.worlds)}, "
            + (
                _verdicts(entry)
                if case.free
                else f"median ratio of the ends {entry.median_ratio:.3g}"
            )
            for quantity, entry in case.quantities.items()
        ]
    return lines


def validation_page(result: xr.Dataset) -> Page:
    record = ValidationRecord.from_attrs(result.attrs)
    page = Page("Does the fit hold against the agents?", f"Seed {record.seed}")
    for name, case in record.summary.items():
        page.heading(name).paragraph(f"{case.about} {_overview(case)}")
        ceiling = f"m_max ≤ {PAPER_CEILING}, so that fresh text remains to measure"
        for scores, caption in (
            (
                case.quantities,
                "90% intervals" + f", in worlds with p ≥ {SMALL_P}" * (not case.free) + ".",
            ),
            (case.low_ceiling, f"Those of them in which {ceiling}."),
            (case.small_p, f"Worlds with p < {SMALL_P}."),
        ):
            if rows := [_row(*item, free=bool(case.free)) for item in scores.items()]:
                page.table([*rows[0]], [[*row.values()] for row in rows], caption)
        usual = (result["case"] == name) & ((result["p_true"] >= SMALL_P) | bool(case.free))
        worlds = result.isel(world=usual.to_numpy())
        if worlds.sizes["world"] >= _FEWEST_RANKS:
            figure = rank_figure(worlds, case.free or _RANKED)
            page.figure(
                figure,
                "The truth's rank among the draws. A calibrated fit stays near 0; "
                "ArviZ marks departures that chance does not explain.",
            )
            pyplot.close(figure)
        if not case.mechanisms:
            continue
        page.table(
            ["mechanism", "truly", *(f"called {status}" for status in _STATUSES)],
            [
                [mechanism.replace("_", " "), state, *(counts.get(one, 0) for one in _STATUSES)]
                for mechanism, states in case.mechanisms.items()
                for state, counts in states.items()
                if counts
            ],
            "The confusion matrix. A mechanism counts as on however small it is.",
        )
    return page


@styled
def rank_figure(rows: xr.Dataset, names: Sequence[str] = _RANKED) -> Figure:
    """ArviZ's difference between the ranks' distribution function and the uniform one."""
    from arviz_plots import plot_ecdf_pit

    ranks = {described(name).symbol: ("world", rows[f"{name}_rank"].to_numpy()) for name in names}
    worlds = {"world": np.arange(rows.sizes["world"])}
    tree = xr.DataTree.from_dict({"prior_sbc": xr.Dataset(ranks, worlds)})
    layout = {"figsize": (10, 3.2 * -(-len(names) // 4)), "layout": "constrained"}
    plots = plot_ecdf_pit(tree, sample_dims=["world"], backend="matplotlib", figure_kwargs=layout)
    figure = plots.viz["figure"].item()
    figure.axes[0].set_ylabel("Departure from uniform")
    return figure


def _overview(case: CaseScores) -> str:
    answers = " ".join(
        f"{question}: {tally.right} right, {tally.wrong} wrong, {tally.declined} declined."
        for question, tally in (("Outlook", case.outlook), ("Recovery", case.recovery))
    )
    if free := [case.quantities[key] for key in case.free if key in case.quantities]:
        pooled = _share(sum(x.covered for x in free), sum(x.worlds for x in free))
        answers += f" The free settings' intervals covered {pooled}."
    return (
        f"{_share(case.converged, case.worlds)} converged, {case.poor} fitted poorly, "
        f"{case.false_alarms} false alarms. {answers}"
    )


def _verdicts(entry: Coverage) -> str:
    return ", ".join(f"{count} {verdict}" for verdict, count in entry.verdicts.items())


def _row(quantity: str, entry: Coverage, *, free: bool) -> dict[str, str | float]:
    ratio = {"median ratio of the ends": entry.median_ratio}
    return {
        "quantity": described(quantity).symbol,
        "covered": _share(entry.covered, entry.worlds),
        **({"called unidentified": entry.verdicts.get("unidentified", 0)} if free else ratio),
        "called identified": entry.verdicts.get("identified", 0),
        "and then covered": entry.identified_and_covered,
    }


def _share(count: int, total: int) -> str:
    return f"{count} of {total} ({count / total:.1%})"
