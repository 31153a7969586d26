"""Figures of a fit. Each takes its result and returns the axes.

`conditions` names the conditions to draw, by default all. Bands are 90% intervals, and a
simulated world's truth is dashed.
"""

from typing import Any, TypedDict

import numpy as np
import pandas as pd
import xarray as xr
from arviz_stats.base.array import array_stats
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from ...model import measures
from ...model.errors import unknown_name
from ...model.measures import ALL_TRACK_B, DRIVERS, MEASURES
from ...model.quantities import REPORTED, described
from ..style import GREY, INK, PRIOR, TRACK_A, TRACK_B, TRUTH, axes, band, colour, literal, styled
from .conditions import ConditionFit, Conditions, by_condition

_TRUE_LINE: Any = {"color": TRUTH, "linestyle": "--", "linewidth": 1.1, "label": "truth"}
_DOTS: Any = {"linestyle": "none", "marker": "o", "markersize": 3, "markeredgewidth": 0}
# Scores of the whole model come before those of one band.
_TRACK_A = ("benchmark", "quality", "perplexity", *measures.TRACK_A)
# In size, which for a score below 0 is the other way round.
_WORSE_WHEN_LARGER = [n for n, one in MEASURES.items() if one.worse == "higher" or one.range[0] < 0]
_WIDE = 30  # values that span more than this factor go on a log scale


class Look(TypedDict):
    color: str
    label: str | None


@styled
def plot_diversity(
    result: xr.DataTree, *, conditions: Conditions = None, ax: Axes | None = None
) -> Axes:
    """The inferred course of diversity D, and to its right the plateau where that is known."""
    shown = by_condition(result, conditions)
    return _settling(axes(ax), shown, "diversity", "plateau", "Diversity D")


@styled
def plot_richness(
    result: xr.DataTree, *, conditions: Conditions = None, ax: Axes | None = None
) -> Axes:
    """The same for richness R, the tail's distinct words in use."""
    shown = by_condition(result, conditions)
    return _settling(axes(ax), shown, "richness", "richness_plateau", "Richness R")


def _settling(ax: Axes, shown: list[ConditionFit], name: str, plateau: str, ylabel: str) -> Axes:
    for fit in shown:
        _course(ax, fit.values("predictions", name), **_look(fit, "inferred"))
        _true_course(ax, fit, name)
    edge = ax.get_xlim()[1]
    for place, fit in enumerate(shown):
        end = edge * (1 + 0.02 * place)
        if fit.trusted and plateau in fit.having("identified", "weak", "fixed"):
            rest = fit.quantities[plateau]
            ax.plot([end, end], [rest.low, rest.high], color=colour(fit.position))
            label = "plateau" if len(shown) == 1 else None
            ax.plot(end, rest.median, ">", color=colour(fit.position), label=label)
        if plateau in fit.truth:
            ax.plot(end, fit.truth[plateau], "x", color=TRUTH)
    level = shown[0].summary.collapse_level
    ax.axhline(level, color=GREY, linestyle=":", linewidth=1.2, label="collapse level")
    _log_if_wide(ax)
    title = "" if shown[0].trusted else "Inside the model only: not a finding"
    return over_time(ax, ylabel=ylabel, title=title)


@styled
def plot_measured(
    result: xr.DataTree, column: str, unfitted: list[str], *, ax: Axes | None = None
) -> Axes:
    """One column of the table in every condition, dashed in those that were not fitted on it."""
    ax = axes(ax)
    rows = result["constant_data"].dataset[["condition", "generation", column]].to_dataframe()
    order = list(dict.fromkeys([*(fit.name for fit in by_condition(result)), *rows["condition"]]))
    for name, own in rows.dropna().groupby("condition", sort=False):
        means, dashes = own.groupby("generation")[column].mean(), "--" if name in unfitted else "-"
        look = {"color": colour(order.index(name)), "label": literal(str(name)) or None}
        ax.plot(pd.Series(means), dashes, marker=".", linewidth=1.2, **look)
    return over_time(ax, ylabel=column)


@styled
def plot_two_tracks(
    result: xr.DataTree, *, condition: str | None = None, ax: Axes | None = None
) -> Axes:
    """Track A beside Track B in one condition, as shares of their start. Worse is down."""
    ax = axes(ax)
    fit = by_condition(result, condition)[0]
    measured = fit.answers.changes
    for track, columns, tint in (("A", _TRACK_A, TRACK_A), ("B", ALL_TRACK_B, TRACK_B)):
        seen = [name for name in columns if name in measured]
        true = [name for name in columns if fit.true_course(name) is not None]
        for name in (seen or true)[:1]:
            label, first = f"Track {track}: {name}", 0
            if seen:
                first, start = _start(fit, name)
                draws = fit.values("posterior_predictive", name)
                _course(ax, relative(name, draws, start), color=tint, label=label)
                observed = fit.values("observed_data", name)
                ax.plot(relative(name, observed, start), color=tint, **_DOTS)
            if (course := fit.true_course(name)) is not None:
                own = {} if seen else {"color": tint, "label": f"{label} (truth, not measured)"}
                ax.plot(relative(name, course, course[first]), **_TRUE_LINE | own)
    return over_time(ax, ylabel="Share of the start", title=literal(fit.name))


@styled
def plot_fit(
    result: xr.DataTree, column: str, *, conditions: Conditions = None, ax: Axes | None = None
) -> Axes:
    """One measured column, against the range that a repeat of the measurements would give."""
    ax = axes(ax)
    for fit in by_condition(result, conditions):
        if column not in (fitted := MEASURES.keys() & fit.names("observed_data")):
            raise unknown_name("fitted column", column, fitted)
        _course(ax, fit.values("posterior_predictive", column), linewidth=1, **_look(fit, "fit"))
        tint, label = colour(fit.position), None if fit.summary.conditions else "measured"
        ax.plot(fit.values("observed_data", column), color=tint, label=label, **_DOTS)
        if not fit.free and column in {*fit.answers.changes} & {*fit.names("predictions")} - {
            *DRIVERS
        }:
            # The band keeps any lasting gap between model and data, so it can flatter the model.
            first, start = _start(fit, column)
            alone = np.median(fit.values("predictions", column), axis=(0, 1))
            label = None if fit.position else "dynamics alone"
            with np.errstate(all="ignore"):
                ax.plot(alone * start / alone[first], ":", color=tint, label=label)
        _true_course(ax, fit, column)
    if MEASURES[column].logged:
        _log_if_wide(ax)
    return over_time(ax, ylabel=column)


@styled
def plot_prior_posterior(
    result: xr.DataTree, quantity: str, *, conditions: Conditions = None, ax: Axes | None = None
) -> Axes:
    """A quantity's prior and posterior. The posterior is filled only where it is identified."""
    ax = axes(ax)
    every = by_condition(result, conditions)
    shown = [v for v in every if quantity in v.having("identified", "weak", "unidentified")]
    if not shown:
        raise unknown_name("fitted quantity", quantity, fitted_quantities(every))
    bounds = shown[0].free.get(quantity)
    logged = not (bounds or described(quantity).share)
    draws = [fit.values("posterior", quantity).ravel() for fit in shown]
    priors = np.concatenate([fit.values("prior", quantity).ravel() for fit in shown])
    ends = [*np.quantile(draws, (0.01, 0.99), axis=1).ravel(), *np.quantile(priors, (0.1, 0.9))]
    ends += [fit.truth[quantity] for fit in shown if quantity in fit.truth]
    limits = (
        (max(min(ends), 1e-4) / 1.5, min(max(*ends, 1e-3), 1e4) * 1.5)
        if logged
        else bounds or (0, 1)
    )
    edge = 0 if logged else 0.03 * (limits[1] - limits[0])
    ax.fill_between(*_density(priors, limits, logged), color=PRIOR, alpha=0.3, lw=0, label="prior")
    for fit, own in zip(shown, draws, strict=True):
        known = quantity in fit.having("identified")
        curve = _density(own, limits, logged)
        dashes = ":" if quantity in fit.having("unidentified") else "-"
        ax.plot(*curve, dashes, linewidth=1.4, **_look(fit, "posterior"))
        ax.fill_between(*curve, color=colour(fit.position), alpha=0.35 * known, linewidth=0)
        if quantity in fit.truth:
            ax.axvline(np.clip(fit.truth[quantity], *limits), **_TRUE_LINE)
    if logged:
        log_axis(ax, "x", ticks=3)
    verdicts = {fit.quantities[quantity].verdict for fit in shown}
    ax.set(xlim=(limits[0] - edge, limits[1] + edge), ylim=(0, 1.05), yticks=[])
    ax.set_title(verdicts.pop() if len(verdicts) == 1 else "varies", fontsize=9, color=INK)
    ax.set_xlabel(
        literal(quantity.replace(".", ".\n", 1)) if bounds else described(quantity).symbol
    )
    ax.spines["left"].set_visible(False)
    return ax


@styled
def plot_ridge(
    result: xr.DataTree, *, conditions: Conditions = None, ax: Axes | None = None
) -> Axes:
    """Draws of w_H against g₀. They lie along a curve where only the product is identified."""
    ax = axes(ax)
    shown = by_condition(result, conditions)
    prior = (shown[0].values("prior", name).ravel() for name in ("w_H", "g0"))
    ax.plot(*prior, color=PRIOR, alpha=0.35, label="prior", **_DOTS)
    for fit in shown:
        draws = (fit.values("posterior", name).ravel()[::4] for name in ("w_H", "g0"))
        ax.plot(*draws, alpha=0.5, **_look(fit, "posterior"), **_DOTS)
        if "floor" in fit.having("identified", "weak") and len(shown) == 1:
            floor = fit.quantities["floor"].median
            admission = np.geomspace(floor, 1)
            label = "median product"
            ax.plot(admission, floor / admission, color=TRACK_A, linewidth=1, label=label)
        if {"w_H", "g0"} <= fit.truth.keys():
            ax.plot(fit.truth["w_H"], fit.truth["g0"], "x", color=TRUTH, mew=2, label="truth")
    ax.set(xlim=(0, 1.02), ylim=(0, 1.02), xlabel="w_H (admission)", ylabel="g₀ (novelty)")
    return ax


@styled
def plot_chains(result: xr.DataTree, *, ax: Axes | None = None) -> Axes:
    """Each chain's log posterior density, draw by draw. Chains that mix overlap, with no trend."""
    ax = axes(ax)
    ax.plot(result["sample_stats"]["lp"].to_numpy().T, linewidth=0.5, alpha=0.7)
    ax.set(xlabel="Draw", ylabel="Log posterior density")
    return ax


def fitted_quantities(conditions: list[ConditionFit]) -> list[str]:
    """The quantities that have a posterior in some condition."""
    free = {n for fit in conditions for n in fit.having("identified", "weak", "unidentified")}
    names = dict.fromkeys((*conditions[0].free, *REPORTED))
    return [name for name in names if name in free and name in conditions[0].names("posterior")]


def _look(fit: ConditionFit, alone: str) -> Look:
    label = literal(fit.name) if fit.summary.conditions else alone
    return {"color": colour(fit.position), "label": label}


def _course(ax: Axes, draws: np.ndarray, **line: Any) -> None:
    generations = np.flatnonzero(np.isfinite(draws).all(axis=(0, 1)))
    bounds = np.quantile(draws[..., generations], (0.05, 0.5, 0.95), axis=(0, 1))
    band(ax, generations, *bounds.reshape(3, -1), **line)


def _start(fit: ConditionFit, column: str) -> tuple[int, float]:
    """The first generation in which a column was measured, and its fitted value there."""
    first = int(np.isfinite(fit.values("observed_data", column)).argmax())
    return first, float(np.median(fit.values("posterior_predictive", column)[..., first]))


def _true_course(ax: Axes, fit: ConditionFit, name: str) -> None:
    if (course := fit.true_course(name)) is not None:
        ax.plot(course, **_TRUE_LINE)


def relative(name: str, values: np.ndarray, start: Any) -> np.ndarray:
    """A measure against its start, turned so that worse is down."""
    with np.errstate(all="ignore"):
        return start / values if name in _WORSE_WHEN_LARGER else values / start


def _density(
    draws: np.ndarray, limits: tuple[float, float], logged: bool
) -> tuple[np.ndarray, np.ndarray]:
    """A curve whose peak is 1, so that a wide prior stays visible beside a narrow posterior."""
    inside = draws[(draws >= limits[0]) & (draws <= limits[1])]
    if len(inside) and not (logged or (inside % 1).any()) and np.ptp(limits) > 1:  # whole numbers
        height, edges = np.histogram(
            inside, np.arange(limits[0] - 0.5, limits[1] + 1, np.ceil(np.ptp(limits) / 40))
        )
        return edges.repeat(2), np.r_[0, height.repeat(2) / max(height.max(), 1), 0]
    if len(np.unique(inside)) < 10:
        return np.full(2, np.clip(np.median(draws), *limits)), np.array([0.0, 1.0])
    # Silverman's bandwidth is 0 when most draws sit on a bound, as at p = 1.
    rule = "silverman" if np.ptp(np.quantile(inside, [0.25, 0.75])) else "scott"
    grid, height, _ = array_stats.kde(np.log(inside) if logged else inside, bw=rule)
    grid = np.exp(grid) if logged else grid
    return np.r_[grid[0], grid, grid[-1]], np.r_[0, height / height.max(), 0]


def over_time(ax: Axes, **labels: str) -> Axes:
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    ax.set(xlabel="Generation", **labels)
    return ax


def _log_if_wide(ax: Axes) -> None:
    values = np.concatenate([np.asarray(line.get_ydata(), float) for line in ax.lines])
    if np.nanmax(values) > _WIDE * np.nanmin(values) > 0:
        log_axis(ax, "y")
        ax.set_ylim(np.nanmin(values) / 2, np.nanmax(values) * 1.5)


def log_axis(ax: Axes, which: str, *, ticks: int = 6) -> None:
    """Plain numbers and no minor ticks: typeset powers take longer than the rest of the page."""
    ax.set(**{f"{which}scale": "log"})
    axis = getattr(ax, f"{which}axis")
    axis.set_major_locator(LogLocator(numticks=ticks))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_locator(NullLocator())
