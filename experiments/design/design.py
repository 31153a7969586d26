"""`design`: which measurements would identify what, and the plan to preregister."""

from collections.abc import Mapping, Sequence
from filecmp import cmp
from functools import partial
from itertools import count
from pathlib import Path
from shutil import copy2
from typing import Any

import xarray as xr

from ...agents.members.society import AgentClasses, own_classes
from ...inference.design.preposterior import TARGETS
from ...inference.design.search import Search
from ...inference.emulated.free import Ranges
from ...inference.fit import numerics
from ...inference.results import load_fit
from ...model.columns import COLUMNS
from ...model.errors import InputError, check_range, unknown_name
from ...model.measures import WORD_COUNTS
from ...model.progress import progress_bar
from ...model.scenario.settings import PRESETS, Scenario, ScenarioLike, load_scenario
from ...report.design.page import write_design
from ...report.design.plan_page import plan_page
from ...report.findings import findings_files
from ...tables.results.design import Aim, Design, Plan, Rules, Study
from ...tables.writing.destination import Destination
from ...tables.writing.storage import resolve_seed, write_json
from ..emulation.fit import World, refuse_other_route
from ..fitted import FittedEcology
from ..forecast.changes import held
from ..runner import Runner
from .free import free_search
from .hypotheses import HYPOTHESES
from .power import MAX_WORLDS, PowerAnalysis
from .preregistration import FILE_NAME, freeze
from .request import FURTHER, Request, of_fit, of_scenario, usual_errors
from .scenario import fitted_scenario
from .words import word_plan

_PLAN_FILES = (FILE_NAME, "plan.html")
_FITTED = "This is for a new lineage like the fitted one, which is taken as true."


def design(
    source: ScenarioLike | xr.DataTree,
    *,
    out: str | Path | None = None,
    candidates: Sequence[str] | None = None,
    costs: Mapping[str, float] | None = None,
    noise: Mapping[str, float] | None = None,
    target: str | None = None,
    precision: float = 1.5,
    generations: int | None = None,
    start: int | None = None,
    series: int = 1,
    condition: str | None = None,
    settings: Mapping[str, Any] | None = None,
    known: Mapping[str, Any] | None = None,
    priors: Mapping[str, Sequence[float]] | None = None,
    free: Ranges | None = None,
    agents: AgentClasses = None,
    worlds: int = 100,
    seed: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: bool = False,
) -> xr.Dataset:
    """Predict what a fit would say from each set of measurements, and freeze a plan.

    Args:
        source: A scenario, with any changes in `settings`; or a fit or its folder, of which
            `condition` is measured further.
        out: A folder for `report.html`, `summary.json`, `design.csv`, `plan.json` and `plan.html`.
        candidates: Columns that could be measured, with their `costs` and their `noise` as in
            `observe`. "word_counts" asks how large a lineage a fit of its words would need.
        target, precision: The aim: this quantity identified, with the ends of its 90% interval
            within this ratio. By default it is α*, or the first free setting.
        start, generations: The first and last generation measured. By default a scenario's own,
            or the ten after a fit's last.
        series: Independent series of a scenario.
        known, priors: What the later fit will be told.
        free, agents: Design for a fit of these settings, as in `fit`. The scenario's own values
            are taken as true, and no plan is made.
        worlds: Simulated studies behind the plan's power. 0 makes no plan.
    """
    if not 1 < precision < 1e6:
        raise InputError(f"precision is a ratio of interval ends, such as 1.5, not {precision}")
    check_range("worlds", worlds, 0, MAX_WORLDS)
    world, notes = _load(source, settings, condition, own_classes(agents)), []
    if isinstance(world, xr.DataTree) and (fitted := FittedEcology(world, condition)).record.free:
        if fitted.record.distributions and not free:
            raise InputError("this fit's priors were distributions: give them again, as free")
        agents, free = fitted.own_classes(agents), free or fitted.record.free
        world, notes = _from_free(fitted), [_FITTED]
    refuse_other_route(free, {"agent": agents}, {"known": known, "prior": priors})
    files = (*findings_files("design"), *(_PLAN_FILES if worlds and not free else ()))
    destination = None if out is None else Destination("design", out, files, stale=_PLAN_FILES)
    runner = Runner(workers=workers, scheduler=scheduler, progress=progress)
    named = str(source) if isinstance(source, str | Path) else ""
    with_words = candidates is None or WORD_COUNTS in candidates
    if with_words and candidates:
        candidates = [name for name in candidates if name != WORD_COUNTS] or None
    request = Request(
        candidates, costs or {}, noise or {}, generations, start, series, known or {}, priors or {}
    )
    if free:
        if not isinstance(world, Scenario):
            raise InputError("--free needs a scenario, such as this fit's fitted.toml")
        chosen = World.of(world, None, agents, free)
        aim = target or chosen.free.keys[0], precision
        with numerics(), free_search(chosen, world, request, aim, runner, out, seed) as found:
            search, study, runs = found
            result = search.results(runs.advance)
        said = {"source": named, "target": aim[0], "precision": precision, "notes": notes}
        result.attrs = Design(**dict(study) | said, plan=None).to_attrs()
        if destination:
            write_design(result, destination, partial(_write_plan, None, destination))
        runs.kept.tidy(keep=True)
        return result
    seed, target = resolve_seed(seed), target or "alpha_star"
    if target not in TARGETS:
        raise unknown_name("target", target, TARGETS)
    if isinstance(world, xr.DataTree) and "words" in world.children:
        world, notes = _from_words(FittedEcology(world, condition), generations), [_FITTED]
    with numerics(), progress_bar("Designing", 5, progress) as advance:
        if isinstance(world, Scenario):
            setup = of_scenario(world, request, seed)
        else:
            setup = of_fit(world, condition, request)
        advance()
        search = Search.of_table(setup.experiment, setup.baseline, target, precision)
        result, chosen = search.results(advance), _to_measure(search)
        expected = search.preposterior(chosen)
        ratio, verdict = round(expected.ratios[target], 2), expected.verdicts[target]
        scenario = world if isinstance(world, Scenario) else fitted_scenario(setup.experiment)
        measurable = {*setup.experiment.candidates, *setup.experiment.source.measures}
        if isinstance(world, Scenario):
            measurable = {*setup.experiment.candidates}
        told = measurable, setup.known, setup.priors
        words = word_plan(scenario, *told, (target, precision), seed) if with_words else None

    experiment, plan = setup.experiment, None
    study = Study(
        source=named,
        scenario={key: x for key, x in scenario.to_mapping().items() if key not in COLUMNS},
        condition=experiment.world.problem.conditions[experiment.index].name,
        generations=experiment.generations.tolist(),
        series=len(experiment.labels),
        seen_until=experiment.seen_until,
        declared=experiment.source.declared,
        known=setup.known,
        priors={name: experiment.knowns.priors[name] for name in setup.priors},
        arms=dict(experiment.arms),
        seed=seed,
    )
    if worlds:
        planned = {name: each for name, each in experiment.candidates.items() if name in chosen}
        errors = {name: each.error for name, each in planned.items()}
        power = PowerAnalysis(
            scenario, errors, experiment.readings(planned), study.series, Rules(), seed
        )
        with runner:
            rates = power.rates(worlds, runner)
        aim = Aim(target=target, precision=precision, ratio=ratio, verdict=verdict)
        plan = freeze(study, aim, planned, power.rules, rates, worlds)
    found = {"notes": notes + setup.notes, "plan": plan, "word_counts": words}
    made = Design(**dict(study), target=target, precision=precision, **found)
    result.attrs = made.to_attrs()
    if destination:
        write_design(result, destination, partial(_write_plan, plan, destination))
    return result


def _load(
    source: Any, settings: Mapping[str, Any] | None, condition: str | None, kinds: list[type]
) -> Scenario | xr.DataTree:
    saved = isinstance(source, str | Path) and source not in PRESETS
    saved = saved and (Path(source).is_dir() or Path(source).suffix == ".nc")
    if saved or isinstance(source, xr.DataTree):
        if settings:
            raise InputError("--set changes a scenario: to declare a value to a fit, use --known")
        return load_fit(source)
    if condition is not None:
        raise InputError("--condition picks one of a fit's conditions, and a scenario has none")
    return load_scenario(source, settings, kinds)


def _as_fitted(fitted: FittedEcology) -> Scenario:
    if failure := fitted.record.summary.failure:
        raise InputError(f"this fit is unreliable ({failure}): design for a scenario instead")
    return fitted.scenario()


def _from_words(fitted: FittedEcology, generations: int | None) -> Scenario:
    scenario = _as_fitted(fitted)
    return held(scenario, generations or scenario.generations + FURTHER)


def _from_free(fitted: FittedEcology) -> Scenario:
    """Its present plan is the fitted table's columns, with their errors."""
    table = fitted.table
    noise = usual_errors(table.rows, table.measures).noise
    plan = {"columns": table.measures, "noise": noise, "sample_tokens": None}
    return _as_fitted(fitted).with_values({"observation": plan})


def _to_measure(search: Search) -> frozenset[str]:
    """The cheapest set for the aim, or else the present plan, with what F1 to F5 read."""
    chosen = set(search.baseline if search.cheapest is None else search.cheapest)
    for hypothesis in HYPOTHESES.values():
        needed = {name for columns in hypothesis.needs.values() for name in columns}
        chosen |= needed if needed <= search.experiment.candidates.keys() else set()
    return frozenset(chosen or search.experiment.candidates)


def _write_plan(plan: Plan | None, destination: Destination, folder: Path) -> None:
    """An earlier plan may be registered already, so it stays, under a name of its own."""
    out, new = destination.folder, folder / FILE_NAME
    if plan is not None:
        write_json(new, plan.model_dump(exclude_unset=True))
        plan_page(plan).write(folder / "plan.html")
    if not destination.owns(FILE_NAME) or (new.exists() and cmp(new, out / FILE_NAME, False)):
        return
    number = next(n for n in count(1) if not any(out.glob(f"earlier-plan-{n}.*")))
    for name in filter(destination.owns, _PLAN_FILES):
        copy2(out / name, folder / f"earlier-plan-{number}{Path(name).suffix}")
