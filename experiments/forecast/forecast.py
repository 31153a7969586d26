"""`forecast`: a fit carried forward under changed settings."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from ...agents.members.society import AgentClasses
from ...inference.fit import numerics
from ...inference.forecast import solving, trust
from ...inference.forecast.basis import RUNS, make_basis
from ...inference.forecast.discrepancy import discrepancy
from ...inference.forecast.forecast import conclude
from ...inference.forecast.scoring import check_comparison
from ...inference.results import load_fit
from ...model.errors import InputError
from ...model.progress import progress_bar
from ...tables.files.sheets import write_csv
from ...tables.results.forecast import Changes, Solution
from ...tables.table import read_table
from ...tables.writing.destination import Destination
from ...tables.writing.netcdf import write_netcdf
from ..fitted import FittedEcology
from .changes import check_changes, solvable_range
from .free import free_doubts
from .runs import Runs

COLUMNS = ["generation", "measure", "median", "low", "high"]


def forecast(
    fit: str | Path | xr.DataTree,
    *,
    generations: int,
    settings: Mapping[str, Any] | None = None,
    agents: AgentClasses = None,
    start: int | None = None,
    condition: str | None = None,
    solve: str | None = None,
    keep: float | None = None,
    measure: str | None = None,
    against: Any = None,
    where: Mapping[str, Any] | None = None,
    columns: Mapping[str, str] | None = None,
    period: str | float | None = None,
    out: str | Path | None = None,
    seed: int | None = None,
    progress: bool = False,
) -> xr.Dataset:
    """Forecast one run: `median`, `low` and `high` (90%) over `generation` and `measure`.

    `forecast_summary(result)` gives the verdict, the solution and the scores.

    Args:
        fit: The result of `fit`, or its folder.
        settings: Changes, such as `{"synthetic_share.cap": 0.45}` or any other setting of
            the agents. The rest are held.
        agents: Your own classes, if the fit was made with them. It never runs them by itself.
        start: The generation to go on from, by default the last. 0 starts a new run.
        condition: Which one, if the fit has several.
        solve: A setting to find, so that the last generation has the share `keep` of generation
            0's `measure`, by default both the tail's mass and its types. The forecast is made
            at the value found.
        against: A table to score on. `where`, `columns` and `period` are as in `read_table`.
        out: A `.csv` or `.nc` file. The plot goes beside it, as `.png`.
        seed: By default the fit's own.
    """
    if against is None and (where or columns or period):
        raise InputError(
            "where, column and period apply to the table of --against. Use --condition for a fit's"
        )
    destination = None if out is None else _destination(Path(out), fit, against)
    if against is not None:
        against = read_table(against, where=where, columns=columns, period=period)
    fit = load_fit(fit)
    if (solve is None) != (keep is None) or (measure and not solve):
        raise InputError("solve and keep go together, as in --solve synthetic_share --keep 0.8")
    changes = check_changes(settings or {})
    with numerics(), progress_bar("Forecasting", None if solve else RUNS, progress) as advance:
        fitted, answer = FittedEcology(fit, condition), None
        kinds = fitted.own_classes(agents)
        parts = fitted.record, fitted.table, fitted.point, fitted.index, fitted.draws
        basis = make_basis(*parts, start=start, length=generations, seed=seed)
        rows = None if against is None else check_comparison(against, fitted.table, basis)
        runs = Runs(fitted, kinds, basis, advance)
        if solve is not None and keep is not None:
            answer = _solved(runs, changes, solve, keep, measure)
        applied = changes | ({answer.setting: answer.median} if answer else {})
        lived = np.array([runs.future(applied, run)[1:] for run in range(RUNS)])
        past, course = np.median(runs.past, axis=0), np.median(lived, axis=0)
        typical = fitted.scenario()
        strays = discrepancy(basis, runs.coordinates, runs.past, course)
        if fitted.record.free:
            doubts = [*free_doubts(fitted, basis, lived[:, -1])]
        else:
            doubts = [*trust.doubts(basis, applied, typical, past[:, 0], course[:, 0])]
        if basis.point and runs.coordinates is not None:
            final = strays.cells.scale(lived[:, -1]) + strays.centre[:, -1]
            doubts[:0] = trust.prior_led(basis, basis.point, runs.coordinates, final)
        values = strays.applied(lived)
        result = conclude(basis, past, values, typical.types, changes, doubts, answer, rows)
    if destination:
        _write(result, destination)
    return result


def _solved(runs: Runs, changes: Changes, key: str, keep: float, measure: str | None) -> Solution:
    basis = runs.basis
    names = solving.measures_to_keep(basis, keep, measure)
    ends = solvable_range(key, changes, lambda trial: runs.scenarios(trial, 0))
    columns = [basis.measures.index(name) for name in names]
    # The discrepancy of a measure that can be kept does not depend on its course.
    level = np.broadcast_to(runs.past[0, -1], (len(basis.generations), len(basis.measures)))
    strays = discrepancy(basis, runs.coordinates, runs.past, level)

    def shares(run: int, value: float) -> np.ndarray:
        first, *_, last = runs.future(changes | {key: value}, run)
        return strays.kept(run, first, last)[columns]

    return solving.solve(shares, key, ends, keep, names)


def _destination(out: Path, fit: object, against: object) -> Destination:
    if out.suffix.lower() not in (".csv", ".nc"):
        raise InputError(f"{out} must end in .csv or .nc")
    if isinstance(fit, str | Path) and Path(fit).is_dir():
        fit = Path(fit, "posterior.nc")  # the rest of that folder is not read
    return Destination("forecast", out.parent, [out.name, f"{out.stem}.png"], [fit, against])


def _write(result: xr.Dataset, destination: Destination) -> None:
    from ...report.forecast.figures import forecast_figure
    from ...report.style import save

    with destination.writing() as folder:
        table, picture = (folder / name for name in destination.names)
        save(forecast_figure(result), picture, dpi=130)
        if table.suffix.lower() == ".nc":
            write_netcdf(result, table)
        else:
            rows = result[COLUMNS[2:]].to_dataframe(COLUMNS[:2]).reset_index()
            write_csv(rows, table)
