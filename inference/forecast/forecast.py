"""From a fit to a forecast with its verdict."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from ...model.errors import InputError, unknown_name
from ...model.progress import progress_bar
from ...tables.table import Table
from ...tables.writing.storage import read_record, record, resolve_seed
from ..fit import numerics
from ..results import stored_coordinates, stored_mode, stored_table
from ..selection.laplace import Mode
from . import scoring as forecast_scoring
from . import solving as forecast_solving
from . import trust as forecast_trust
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
    fields = read_record(fit.attrs, "fit")
    summary, seed = fields["summary"], resolve_seed(fields["seed"] if seed is None else seed)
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
            rows = forecast_scoring.check_comparison(against, stored_table(fit), runs)

        answer, applied = None, changes
        if solve is not None and keep is not None:
            kept = forecast_solving.check_question(runs, changes, solve, keep, measure)
            answer = forecast_solving.solve(runs, changes, solve, keep, kept)
            applied = changes | {solve: answer["median"]}
        expected = runs.expected(applied)
        noise = runs.forecast_noise(applied, expected)
        values = runs.bounded(noise.applied(expected, runs.scores))
        fault = forecast_trust.fault(summary)
        answers = summary["conditions"].get(name, summary)
        doubts = (
            [fault] if fault else forecast_trust.doubts(runs, applied, expected, noise, answers)
        )

    low, median, high = np.quantile(values, [0.05, 0.5, 0.95], axis=0)
    variables, scores = {"median": median, "low": low, "high": high}, None
    if rows is not None:
        scores, variables["observed"] = forecast_scoring.score(rows, runs, values, noise, seed)
    if fault:  # nothing is ruled out, so there is no interval to score or to answer with
        variables["low"] = np.minimum(low, runs.limits[0])
        variables["high"] = np.maximum(high, runs.limits[1])
        scores = scores and {key: entry | {"coverage": None} for key, entry in scores.items()}
        answer = answer and answer | dict.fromkeys(("low", "high", "reachable", "kept_anyway"))
    attributes = record(
        "forecast",
        verdict="unreliable" if fault else "conditional" if doubts else "supported",
        reasons=doubts,
        solution=answer,
        scores=scores,
        settings=changes,
        start=int(start),
        generations=int(generations),
        condition=name,
        seed=seed,
        table=summary["table"]["name"],
        fit_seed=fields["seed"],
    )
    result = xr.Dataset(
        {key: (("generation", "measure"), array) for key, array in variables.items()},
        {"generation": times, "measure": list(runs.measures)},
        attributes,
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
