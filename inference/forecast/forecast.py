"""From a fit to a forecast with its verdict."""

from copy import replace
from math import nan

import numpy as np
import pandas as pd
import xarray as xr

from ...tables.results.forecast import ForecastRecord, Solution
from ..verdicts import wording
from . import scoring, trust
from .noise import forecast_noise
from .runs import Runs


def forecast_fit(
    runs: Runs, changes: dict[str, float], answer: Solution | None, rows: pd.DataFrame | None
) -> xr.Dataset:
    """Under `changes` and any `answer` that was solved for, scored against any `rows`."""
    summary = runs.record.summary
    applied = changes | ({answer.setting: answer.median} if answer else {})
    expected = runs.expected(applied)
    noise = forecast_noise(runs, applied, expected)
    values = runs.bounded(noise.applied(expected, runs.scores))
    if failure := summary.failure:
        doubts = [wording.of_obstacle(failure, summary.checks.faults, wording.TO_FORECASTS)]
    else:
        doubts = list(trust.doubts(runs, applied, expected, noise))

    low, median, high = np.quantile(values, [0.05, 0.5, 0.95], axis=0)
    variables, scores = {"median": median, "low": low, "high": high}, None
    if rows is not None:
        scores, variables["observed"] = scoring.score(rows, runs, values, noise)
    if failure:  # nothing is ruled out, so there is no interval to score or to answer with
        variables["low"] = np.minimum(low, runs.limits[0])
        variables["high"] = np.maximum(high, runs.limits[1])
        scores = scores and {key: replace(entry, coverage=None) for key, entry in scores.items()}
        answer = answer and replace(answer, low=nan, high=nan, reachable=nan, kept_anyway=nan)
    record = ForecastRecord(
        verdict="unreliable" if failure else "conditional" if doubts else "supported",
        reasons=doubts,
        solution=answer,
        scores=scores,
        settings=changes,
        start=runs.origin,
        generations=int(runs.generations[-1]) - runs.origin,
        condition=runs.condition.name,
        seed=runs.seed,
        table=summary.table.name,
        fit_seed=runs.record.seed,
    )
    result = xr.Dataset(
        {key: (("generation", "measure"), array) for key, array in variables.items()},
        {"generation": runs.generations, "measure": list(runs.measures)},
        record.to_attrs(),
    )
    return result.assign(_measured(runs))


def _measured(runs: Runs) -> dict[str, xr.DataArray]:
    """The fitted cells, averaged over series, and the past that the fit infers for the rest."""
    cells, outputs = runs.condition.cells, runs.problem.outputs
    measured = np.full((runs.condition.last + 1, len(outputs)), np.nan)
    measured[cells.generation, cells.column] = runs.condition.mean
    if runs.condition.course.synthetic_known:
        known = runs.condition.course.synthetic_share[: len(measured)]
        measured[:, outputs.index("synthetic_share")] = known
    columns = [outputs.index(name) for name in runs.measures]
    fitted = measured[:, columns]
    inferred = np.where(np.isnan(fitted).all(axis=0), np.median(runs.past, axis=0), np.nan)
    labels = [("fitted_generation", np.arange(len(measured))), ("measure", list(runs.measures))]
    return {"fitted": xr.DataArray(fitted, labels), "inferred": xr.DataArray(inferred, labels)}
