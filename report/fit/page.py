"""The report of a fit: the answers first, then the evidence for them."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import batched
from typing import Any

import xarray as xr

from ...model.measures import TRACK_A
from ...tables.results.fit import FitRecord
from ..page import Page
from ..style import COLOURS, canvas, styled
from . import answers as words
from . import figures, tables
from .conditions import ConditionFit, by_condition
from .free import confounded_pairs, emulator_check, plot_pair
from .phrases import listed
from .plan_scores import add_plan_scores
from .words import add_word_lists, plot_survival

type Panel = Callable[..., Any]  # draws on the axes given as `ax`


def fit_page(result: xr.DataTree) -> Page:
    """The report of a fit or a study. A notebook displays it, and `.write(path)` saves it."""
    first, *others = conditions = by_condition(result)
    table = first.summary.table
    source = "" if table.name == "table" else f", from {table.name}"
    what = "texts, word by word" if first.of_words else f"rows of {listed(table.used)}"
    subtitle = f"{table.rows:,} {what}{source}."
    if first.truth:
        subtitle += " The world was simulated, so its true values are marked."
    page = Page("Is this ecology heading for collapse?", f"{subtitle} Intervals are 90%.")

    _add_answers(page, words.opening(conditions))
    if others:
        page.table(*words.overview(conditions), "D is tail mass as a share of fresh human text's.")
    _add_answers(page, words.leading(conditions))
    for caution in words.cautions(first.summary):
        page.answer("Note", caution, tone="unsure")
    if scores := first.summary.plan:
        add_plan_scores(page, scores)

    # No figure holds more conditions than there are colours.
    groups = [list(group) for group in batched(conditions, len(COLOURS), strict=False)]
    for title, add in (
        ("The tail" if first.of_words else "The two tracks", _add_tracks),
        ("The fit against the data", _add_fit),
        ("What the data identify", _add_posteriors),
    ):
        page.heading(title)
        for group in groups:
            add(page, group)
    _add_unfitted(page, result, table.not_fitted)
    for fit in conditions:
        if others:
            page.heading(f"Condition {fit.name}")
            _add_answers(
                page, words.course_answers(fit)[: 3 if fit.has_ratchet or fit.of_words else 1]
            )
        add_word_lists(page, fit)
        tables.add_quantities(page, fit)
        if fit.answers.mechanisms:
            title = "Mechanisms" + " and the paper's mappings" * bool(fit.answers.mappings)
            page.heading(title, level=3 if others else 2)
            tables.add_mechanisms(page, fit)
            tables.add_mappings(page, fit)
    _add_checks(page, result, conditions)
    _add_record(page, result)
    return page


def _add_answers(page: Page, answers: list[words.Answer]) -> None:
    for one in answers:
        detail = f"{one.detail} {one.more}".strip()
        page.answer(one.question, one.reply + one.answer, detail, tone=one.tone)


def _panel(plot: Panel, group: list[ConditionFit], *subject: str) -> Panel:
    return partial(plot, group[0].result, *subject, conditions=[fit.name for fit in group])


def _add_tracks(page: Page, group: list[ConditionFit]) -> None:
    courses = [_panel(figures.plot_diversity, group)]
    if "richness" in group[0].names("predictions"):
        courses.insert(0, _panel(figures.plot_richness, group))
    tracks = [partial(figures.plot_two_tracks, fit.result, condition=fit.name) for fit in group]
    caption = (
        "Track A is what a per-item evaluation sees, and Track B what the whole corpus shows. "
        "Dots are measurements, lines the fit, and worse is down."
    )
    if not set(group[0].names("observed_data")) & set(TRACK_A):
        caption += " This table has no Track A column."
    course = (
        "The tail as the model infers it, and at the right (▶) where it would settle. Richness "
        "counts its distinct words and diversity its tokens, each against fresh human text's."
    )
    height = 3.0 if len(group) == 1 else 2.7
    if not group[0].of_words:
        _add_figure(page, tracks, caption, columns=3, height=height, sharey=True)
    _add_figure(page, courses, course, columns=2, height=3.0)


def _add_fit(page: Page, group: list[ConditionFit]) -> None:
    panels = [_panel(figures.plot_fit, group, column) for column in group[0].moving_columns]
    caption = (
        "Dots are measurements, averaged over replicates. A repeat of them should fall within "
        "the band 9 times in 10. The band allows for a lasting gap between model and data. A "
        "dotted line is the model's dynamics alone, from the same start: where it leaves the "
        "dots, the model does not explain that column."
    )
    if group[0].of_words:
        step = "One step ahead, over all steps: dots are measured, and lines fitted."
        _add_figure(page, [_panel(plot_survival, group)], step, columns=1, height=3.0, width=6.5)
        caption = (
            "Many steps ahead. Dots are measurements, averaged over seeds. The band holds 9 in 10 "
            "runs of the agents from the first text, which never see the later ones."
        )
    if group[0].free:
        caption = (
            "Dots are measurements, averaged over replicates. The band holds 9 in 10 fresh runs of "
            "the agents at the posterior's draws, each measured with the table's errors."
        )
    _add_figure(page, panels, caption, height=2.5)
    tables.add_changes(page, group)


def _add_posteriors(page: Page, group: list[ConditionFit]) -> None:
    fitted = figures.fitted_quantities(group)
    panels = [_panel(figures.plot_prior_posterior, group, quantity) for quantity in fitted]
    caption = (
        "Prior against posterior densities, each scaled to the same height. A filled posterior "
        "is identified, and an open one weakly. A dotted one is no finding, however narrow."
    )
    _add_figure(page, panels, caption, columns=5 if len(panels) > 8 else 4, height=1.7)
    if pairs := confounded_pairs(group[0]):
        caption = "Draws of settings that trade off. Along a ridge, the table cannot choose."
        panels = [partial(plot_pair, group[0].result, *pair) for pair in pairs]
        _add_figure(page, panels, caption, height=2.8, width=min(3.0 * len(panels) + 1, 9))
    if {"w_H", "g0"} & set(fitted) and not group[0].free:
        caption = (
            "The dynamics depend on w_H and g₀ only through their product. Draws that lie along "
            "a curve mean that the data cannot split it: that takes an audit of admission or a "
            "survey of novelty. A product near 1 pins both only because neither can exceed 1."
        )
        ridge = _panel(figures.plot_ridge, group)
        _add_figure(page, [ridge], caption, columns=1, height=3.4, width=5.6)


def _add_unfitted(page: Page, result: xr.DataTree, columns: dict[str, list[str]]) -> None:
    if columns:
        page.heading("Drawn, but not fitted")
        panels = [partial(figures.plot_measured, result, *each) for each in columns.items()]
        caption = "Means over replicates. What is dashed had no part in any answer above."
        _add_figure(page, panels, caption, height=2.5)


def _add_checks(page: Page, result: xr.DataTree, conditions: list[ConditionFit]) -> None:
    summary = conditions[0].summary
    page.heading("Can the fit be trusted?")
    sampled = summary.diagnostics.converged if summary.model.emulation else summary.converged
    verdict = "converged" if sampled else "did not converge"
    page.paragraph(
        f"The sampler {verdict}. At worst: {words.convergence(summary)} Convergence takes R-hat at "
        f"most 1.01 and both effective sample sizes (ESS) at least 400."
    )
    if emulation := summary.model.emulation:
        page.paragraph(emulator_check(emulation))
    tables.add_sampling(page, conditions)
    caption = "Chains that mix overlap, with no trend."
    _add_figure(page, [partial(figures.plot_chains, result)], caption, columns=1, height=2.0)
    tables.add_predictive_checks(page, summary.checks, ahead=conditions[0].of_words)
    information = summary.information
    blind = "; ".join(listed(names) for names in information.null_directions)
    page.paragraph(
        f"The data inform {information.rank} of the model's {information.parameters} "
        f"directions in parameter space.{f' They are blind to: {blind}.' if blind else ''}"
    )


def _add_record(page: Page, result: xr.DataTree) -> None:
    record = FitRecord.from_attrs(result.attrs)
    declared = record.table.declared | record.settings
    for arm, design in record.arms.items():
        declared |= {f"{arm}.{key}": value for key, value in design if value is not None}
    lines = {
        "Declared": [f"{name} = {value}" for name, value in declared.items()],
        "Priors changed": [
            f"{name} {record.distributions.get(name, '')} {low:g} to {high:g}".replace("  ", " ")
            for name, (low, high) in record.priors.items()
        ],
        "Free": [
            f"{key} {record.distributions.get(key, 'uniform')} from {low:g} to {high:g}"
            for key, (low, high) in record.free.items()
        ],
        "Your own agents": [*record.agents],
        "Seed": [str(record.seed)],
        "Versions": [f"{name} {version}" for name, version in record.versions.items()],
    }
    page.heading("How it was made")
    page.bullets(f"{label}: {', '.join(items) or 'none'}" for label, items in lines.items())


@styled
def _add_figure(
    page: Page,
    panels: Sequence[Panel],
    caption: str,
    *,
    height: float,
    columns: int | None = None,
    width: float = 9.0,
    **shared: bool,
) -> None:
    """A grid of panels under one legend. `height` is that of a row."""
    if not panels:
        return
    columns = min(columns or (2 if len(panels) == 4 else 3), len(panels))
    rows = -(-len(panels) // columns)
    figure, grid = canvas(rows, columns, size=(width, 0.4 + rows * height), **shared)
    entries = {}
    for draw, ax in zip(panels, grid, strict=False):
        handles, labels = draw(ax=ax).get_legend_handles_labels()
        entries |= {k: v for k, v in zip(labels, handles, strict=True) if k not in entries}
    for spare in grid[len(panels) :]:
        spare.remove()
    if entries:
        across = min(4, len(entries))
        figure.legend(entries.values(), entries, loc="outside upper left", ncols=across)
    page.figure(figure, caption)
