"""From a fit to a forecast with its verdict."""

from collections.abc import Mapping
from copy import replace
from math import nan
from typing import Any

import numpy as np
import xarray as xr

from ...model.errors import InputError, unknown_name
from ...model.progress import progress_bar
from ...tables.results.fit import FitRecord
from ...tables.results.forecast import ForecastRecord
from ...tables.table import Table
from ...tables.writing.storage import resolve_seed
from ..fit import numerics
from ..results import stored_coordinates, stored_mode, stored_table
from ..selection.laplace import Mode
from ..verdicts import wording
from . import scoring, solving, trust
from .runs import Runs
from .settings import check_settings

MAX_GENERATIONS = 500


def forecast_fit(
    fit: xr.DataTree,
    *,
    generations: int,
    settings: Mapping[str, Any],
    start: int | None,
    condition: str | None,
    solve: str | None,
    keep: float | None,
    measure: str | None,
    against: Table | None,
    seed: int | None,
    progress: bool,
) -> xr.Dataset:
    """The arguments are those of the public `forecast`."""
    fitted = FitRecord.from_attrs(fit.attrs)
    summary, seed = fitted.summary, resolve_seed(fitted.seed if seed is None else seed)
    if not (isinstance(generations, int | np.integer) and 1 <= generations <= MAX_GENERATIONS):
        raise InputError(f"generations must be from 1 to {MAX_GENERATIONS}, not {generations}")
    if (solve is None) != (keep is None) or (measure and not solve):
        raise InputError("solve and keep go together, as in --solve synthetic_share --keep 0.8")

    with numerics(), progress_bar("Forecasting", None, progress):
        point = stored_mode(fit)
        index = _chosen(point, condition)
        name, last = point.problem.conditions[index].name, point.problem.conditions[index].last
        start = last if start is None else start
        if start not in range(last + 1):
            raise InputError(
                f"a forecast starts from a fitted generation, 0 to {last}, not {start}"
            )
        times = np.arange(start + bool(start), start + generations + 1, dtype=int)
        changes = check_settings(settings, point, index)
        runs = Runs(point, index, stored_coordinates(fit)[:, index], times, seed)
        rows = None
        if against is not None:
            rows = scoring.check_comparison(against, stored_table(fit), runs)

        answer, applied = None, changes
        if solve is not None and keep is not None:
            kept = solving.check_question(runs, changes, solve, keep, measure)
            answer = solving.solve(runs, changes, solve, keep, kept)
            applied = changes | {solve: answer.median}
        expected = runs.expected(applied)
        noise = runs.forecast_noise(applied, expected)
        values = runs.bounded(noise.applied(expected, runs.scores))
        if failure := summary.failure:
            doubts = [wording.of_obstacle(failure, summary.checks.faults, wording.TO_FORECASTS)]
        else:
            doubts = list(trust.doubts(runs, applied, expected, noise, summary.by_condition[name]))

    low, median, high = np.quantile(values, [0.05, 0.5, 0.95], axis=0)
    variables, scores = {"median": median, "low": low, "high": high}, None
    if rows is not None:
        scores, variables["observed"] = scoring.score(rows, runs, values, noise, seed)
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
        start=start,
        generations=generations,
        condition=name,
        seed=seed,
        table=summary.table.name,
        fit_seed=fitted.seed,
    )
    result = xr.Dataset(
        {key: (("generation", "measure"), array) for key, array in variables.items()},
        {"generation": times, "measure": list(runs.measures)},
        record.to_attrs(),
    )
    return result.assign(_measured(runs))


def _chosen(point: Mode, condition: str | None) -> int:
    names = [each.name for each in point.problem.conditions]
    if condition is None and len(names) > 1:
        raise InputError(
            f"this fit has the conditions {', '.join(names)}: pick one with --condition"
        )
    if condition is not None and str(condition) not in names:
        raise unknown_name("condition", str(condition), names)
    return 0 if condition is None else names.index(str(condition))


def _measured(runs: Runs) -> dict[str, xr.DataArray]:
    """The fitted cells, averaged over series, and the past that the fit infers for the rest."""
    cells, outputs = runs.condition.cells, runs.problem.outputs
    measured = np.full((runs.condition.last + 1, len(outputs)), np.nan)
    measured[cells.generation, cells.column] = runs.condition.mean
    if runs.condition.course.synthetic_known:
        known = runs.condition.course.synthetic_share[: len(measured)]
        measured[:, outputs.index("synthetic_share")] = known
    columns = [outputs.index(name) for name in runs.measures]
    labels = {"fitted_generation": np.arange(len(measured)), "measure": list(runs.measures)}
    fitted = measured[:, columns]
    inferred = np.where(np.isnan(fitted).all(axis=0), np.median(runs.past, axis=0), np.nan)
    return {
        name: xr.DataArray(values, labels, tuple(labels))
        for name, values in (("fitted", fitted), ("inferred", inferred))
    }
