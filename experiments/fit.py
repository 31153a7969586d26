"""`fit`: from a table of measurements to a posterior, a summary and a report."""

from collections.abc import Mapping, Sequence
from copy import replace
from pathlib import Path
from typing import Any

import xarray as xr

from ..inference.fit import COLLAPSE_LEVEL, DRAWS, fit_table
from ..inference.results import summary
from ..model.scenario.arms import ArmsLike
from ..report.fit.page import fit_page
from ..tables.results.fit import FitRecord
from ..tables.table import read_table
from ..tables.writing.destination import FIT_FILES, Destination
from ..tables.writing.netcdf import write_netcdf
from ..tables.writing.storage import stamp, write_json
from .design.plan_scores import Analysis, score_plan
from .design.preregistration import PlanLike, read_plan
from .fitted import fitted_toml


def fit(
    table: Any,
    *,
    out: str | Path | None = None,
    settings: Mapping[str, Any] | None = None,
    priors: Mapping[str, Sequence[float]] | None = None,
    arms: ArmsLike | None = None,
    where: Mapping[str, Any] | None = None,
    columns: Mapping[str, str] | None = None,
    period: str | float | None = None,
    plan: PlanLike | None = None,
    seed: int | None = None,
    draws: int = DRAWS,
    collapse_level: float = COLLAPSE_LEVEL,
    progress: bool = False,
) -> xr.DataTree:
    """Fit the threshold α* to a Hook 6 table. `summary(result)` gives the answers.

    Args:
        table: A file, a folder, a list of them, a DataFrame, or the result of `measure`. `where`,
            `columns` and `period` are as in `read_table`.
        out: A folder for `posterior.nc`, `summary.json`, `report.html` and `fitted.toml`.
        settings: Values declared known, such as `{"drift": 0}`.
        priors: 90% ranges that replace the defaults, such as `{"alpha": (0.5, 2)}`.
        arms: The design of a lineage's arms, as a TOML file or a mapping such as
            `{"replace": {"synthetic_share": 1}, "fresh30": {"synthetic_share": 0.7}}`.
        plan: A design, its folder or its `plan.json`. Its declared values, priors and arms apply
            unless you give others. The summary's `plan` has its scores and every deviation.
        draws: For each of four chains. More are taken if these do not converge.
        collapse_level: The share of the tail's mass, or of its types, below which a plateau counts
            as collapse.
    """
    destination = None if out is None else Destination("fit", out, FIT_FILES, [table, arms])
    measurements = read_table(table, where=where, columns=columns, period=period)
    scores = None
    if plan is not None:
        frozen, digest = read_plan(plan)
        selection = {"where": where, "period": period}
        analysis = Analysis(settings or {}, priors or {}, collapse_level, selection)
        analysis = analysis.under(frozen, measurements, arms)
        settings, priors, arms = analysis.known, analysis.priors, analysis.arms
        scores = score_plan(frozen, digest, measurements, analysis)
    result = fit_table(
        measurements,
        settings=settings,
        priors=priors,
        arms=arms,
        seed=seed,
        draws=draws,
        collapse_level=collapse_level,
        progress=progress,
    )
    if scores is not None:
        record = FitRecord.from_attrs(result.attrs)
        result.attrs = replace(record, summary=replace(record.summary, plan=scores)).to_attrs()
    if destination:
        with destination.writing() as folder:
            write_fit(result, folder)
    return result


def write_fit(result: xr.DataTree, folder: Path) -> None:
    write_netcdf(result, folder / "posterior.nc")
    write_json(folder / "summary.json", stamp("fit summary", **summary(result)))
    (folder / "fitted.toml").write_text(fitted_toml(result), encoding="utf-8")
    fit_page(result).write(folder / "report.html")
