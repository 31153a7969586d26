"""The charts of a fit: each measured column, its posterior band, and the forecasts beyond it."""

import numpy as np
import xarray as xr

from ..model.measures import MEASURES, split_source
from ..report.fit.conditions import ConditionFit
from ..report.style import BLUE, GREY, INK, VERMILION
from ..tables.results.forecast import ForecastRecord
from .charts import Moment
from .drawing import DASHED, DOTTED, Axis, Chart, Line

_WIDE = 30  # values that span more than this factor go on a log scale
_TITLES = {
    "tail_mass": "Rare tokens, as a share of all tokens",
    "coverage": "Distinct rare words, as a share of all rare words",
    "vocabulary": "Distinct words",
    "entropy": "Variety of all words (entropy)",
    "simpson": "The chance that two tokens are one word",
    "recall_head": "Common words that the model recalls",
    "recall_mid": "Middling words that the model recalls",
    "recall_tail": "Distinct rare words that the model recalls",
    "mediation": "People's text written through a model",
    "synthetic_share": "Synthetic text",
    "admission": "People's text that curators admit",
    "novelty": "Unaided text that is fresh",
}
_SOURCES = {"corpus": "", "model": ", in the model's text", "human": ", in people's text"}


def measured_charts(
    fit: ConditionFit, now: Moment, unchanged: xr.Dataset | None, changed: xr.Dataset | None
) -> list[Chart]:
    """One for each column that moves. A forecast that is not ready is None."""
    forecasts = (
        ("forecast, with nothing changed", unchanged, GREY, DOTTED),
        ("forecast, with your changes", changed, VERMILION, DASHED),
    )
    charts = []
    for name in fit.moving_columns:
        measured = fit.values("observed_data", name)
        if not np.isfinite(measured).any():  # in this condition
            continue
        lines = [_posterior(fit, name)]
        for label, result, *look in forecasts:
            if result is not None and name in result["measure"]:
                lines.append(_forecast(label, result.sel(measure=name), *look))
        lines.append(Line("measured", np.arange(len(measured)), measured, INK, dots=True))
        source, kind = split_source(name)
        title = _TITLES.get(kind, MEASURES[kind].label) + _SOURCES[source]
        caption = f"The measure {name}. Bands are 90% intervals."
        y = _axis(lines, MEASURES[name].logged)
        charts.append(Chart(title, caption, lines, now.time, y, now.changed_span))
    return charts


def _posterior(fit: ConditionFit, name: str) -> Line:
    draws = fit.values("posterior_predictive", name)
    generations = np.flatnonzero(np.isfinite(draws).all(axis=(0, 1)))
    low, median, high = np.quantile(draws[..., generations], (0.05, 0.5, 0.95), axis=(0, 1))
    return Line("the fit", generations, median, BLUE, band=(low, high))


def _forecast(label: str, result: xr.Dataset, colour: str, dashes: str) -> Line:
    x, low, median, high = (result[x].to_numpy() for x in ("generation", "low", "median", "high"))
    if ForecastRecord.from_attrs(result.attrs).verdict == "unreliable":  # its band is everything
        return Line(f"{label} (unreliable)", x, median, colour, dashes)
    return Line(label, x, median, colour, dashes, (low, high))


def _axis(lines: list[Line], logged: bool) -> Axis:
    values = np.concatenate([y for line in lines for y in (line.y, *(line.band or ()))])
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    if logged and high > _WIDE * low > 0:
        return Axis(low / 1.2, high * 1.2, log=True)
    room = 0.05 * (high - low or abs(high) or 1)
    return Axis(low - room, high + room)
