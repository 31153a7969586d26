"""`fit`: from a table of measurements, or from texts, to a posterior, a summary and a report."""

from collections.abc import Mapping
from copy import replace
from pathlib import Path
from typing import Any

import xarray as xr

from ..agents.members.society import AgentClasses
from ..inference.emulated.free import Ranges
from ..inference.fit import COLLAPSE_LEVEL, DRAWS, fit_table
from ..inference.knowns import Priors
from ..inference.results import summary
from ..inference.words.fit import fit_words
from ..model.errors import InputError
from ..model.scenario.arms import ArmsLike
from ..model.scenario.settings import ScenarioLike
from ..report.fit.page import fit_page
from ..tables.results.fit import FitRecord
from ..tables.table import Table, read_table
from ..tables.writing.destination import FIT_FILES, Destination
from ..tables.writing.netcdf import write_netcdf
from ..tables.writing.storage import stamp, write_json
from ..text.counting import Reading, count_words
from ..text.reading.recognizing import holds_texts
from .design.plan_scores import Analysis, score_plan
from .design.preregistration import PlanLike, read_plan
from .emulation.fit import fit_free, measured_world, refuse_other_route
from .fitted import fitted_toml
from .runner import Runner
from .word_fit import live


def fit(
    table: Any,
    *,
    out: str | Path | None = None,
    settings: Mapping[str, Any] | None = None,
    priors: Priors | None = None,
    free: Ranges | None = None,
    scenario: ScenarioLike | None = None,
    agents: AgentClasses = None,
    arms: ArmsLike | None = None,
    where: Mapping[str, Any] | None = None,
    columns: Mapping[str, str] | None = None,
    period: str | float | None = None,
    plan: PlanLike | None = None,
    source: str | None = None,
    ranks: Any = None,
    tail_rank: int | None = None,
    baseline: str | int | None = None,
    freeze: bool = False,
    language: str | None = None,
    tokens: str | None = None,
    encoding: str | None = None,
    seed: int | None = None,
    draws: int = DRAWS,
    collapse_level: float = COLLAPSE_LEVEL,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: bool = False,
) -> xr.DataTree:
    """Fit the threshold α* to a Hook 6 table, or to texts. `summary(result)` gives the answers.

    Args:
        table: A file, a folder, a list of them, a DataFrame, or the result of `measure`. `where`,
            `columns` and `period` are as in `read_table`. Or the texts or word counts that
            `measure` takes, whose words are then fitted one by one.
        out: A folder for `posterior.nc`, `summary.json`, `fitted.toml` and `report.html`.
        settings: Values declared known, such as `{"drift": 0}`.
        priors: 90% ranges that replace the defaults, such as `{"alpha": (0.5, 2)}`, or NumPyro
            distributions.
        free: Settings of the agents to fit, each with the ends of a uniform prior or a NumPyro
            distribution, such as `{"curator.miss_rate": (0, 0.3)}`. The rest stay as in `scenario`,
            as changed by `settings`. `agents` are your own classes. The likelihood is learned from
            runs on `workers` or a `scheduler`, which are kept in `out`.
        arms: The design of a lineage's arms, as a TOML file or a mapping such as
            `{"replace": {"synthetic_share": 1}, "fresh30": {"synthetic_share": 0.7}}`.
        plan: A design, its folder or its `plan.json`. Its declared values, priors and arms apply
            unless you give others. The summary's `plan` has its scores and every deviation.
        source: For texts, as in `measure`, and by default "corpus". So are the options from `ranks`
            to `encoding`. `ranks` is best given as human text, and by default is the first corpus.
        draws: For each of four chains. More are taken if these do not converge.
        collapse_level: The share of the tail's mass, or of its types, below which a plateau counts
            as collapse.
    """
    inputs = [table, arms, ranks, scenario]
    destination = None if out is None else Destination("fit", out, FIT_FILES, inputs)
    of_texts: dict[str, Any] = {
        "source": source,
        "ranks": ranks,
        "tail_rank": tail_rank,
        "baseline": baseline,
    }
    of_texts |= {"freeze": freeze or None, "language": language, "tokens": tokens}
    of_texts = {key: x for key, x in (of_texts | {"encoding": encoding}).items() if x is not None}
    common: Any = {
        "seed": seed,
        "draws": draws,
        "collapse_level": collapse_level,
        "progress": progress,
    }
    of_agents = {"scenario": scenario, "agent": agents, "workers": workers, "scheduler": scheduler}
    refuse_other_route(free, of_agents, {"prior": priors, "arms": arms, "plan": plan})
    kept = None
    if holds_texts(table, where, columns, period, encoding):
        if plan is not None or free:
            what = "free settings are fitted to" if free else "a plan is scored on"
            raise InputError(f"{what} a table: make one of these texts with `measure`")
        reading = Reading(columns or {}, where or {}, str(period or "year"), **of_texts)
        corpora = count_words(table, reading, settings or {}, progress)
        result = fit_words(corpora, live, settings=settings, priors=priors, arms=arms, **common)
    else:
        if of_texts:
            raise InputError(f"{min(of_texts)} is for texts or word counts, and this is a table")
        measurements = read_table(table, where=where, columns=columns, period=period)
        if free:
            world = measured_world(measurements, scenario, settings, agents, free)
            runner = Runner(workers=workers, scheduler=scheduler, progress=common.pop("progress"))
            result, kept = fit_free(measurements, world, runner=runner, out=out, **common)
        else:
            chosen = {"where": where, "period": period}
            analysis = Analysis(settings or {}, priors or {}, collapse_level, chosen)
            result = _of_table(measurements, analysis, arms, plan, common)
    if destination:
        with destination.writing() as folder:
            write_fit(result, folder)
    if kept:
        kept.tidy(keep=True)
    return result


def _of_table(
    table: Table, analysis: Analysis, arms: ArmsLike | None, plan: PlanLike | None, common: Any
) -> xr.DataTree:
    if plan is None:
        return fit_table(
            table, settings=analysis.known, priors=analysis.priors, arms=arms, **common
        )
    frozen, digest = read_plan(plan)
    analysis = analysis.under(frozen, table, arms)
    scores = score_plan(frozen, digest, table, analysis)
    result = _of_table(table, analysis, analysis.arms, None, common)
    record = FitRecord.from_attrs(result.attrs)
    result.attrs = replace(record, summary=replace(record.summary, plan=scores)).to_attrs()
    return result


def write_fit(result: xr.DataTree, folder: Path) -> None:
    write_netcdf(result, folder / "posterior.nc")
    write_json(folder / "summary.json", stamp("fit summary", **summary(result)))
    (folder / "fitted.toml").write_text(fitted_toml(result), encoding="utf-8")
    fit_page(result).write(folder / "report.html")
