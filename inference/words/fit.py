"""From the word counts of successive corpora to a posterior with its verdicts."""

from collections.abc import Callable, Iterator, Mapping
from copy import replace
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from ...model.measures import WORD_COUNTS
from ...model.progress import progress_bar
from ...model.rules import COLLAPSE_LEVEL
from ...model.scenario.arms import ArmsLike
from ...model.variety import variety
from ...tables.corpora import Corpora
from ...tables.results.fit import (
    Checks,
    ChosenModel,
    FitRecord,
    Soundness,
    Spectrum,
    Summary,
    TableSource,
    TableUse,
)
from ...tables.writing.storage import resolve_seed
from ..fit import check_options, numerics
from ..knowns import Priors
from ..sampling.chains import DRAWS
from ..verdicts import wording
from .answers import Judge
from .forward import Forward, Simulator, check_forward, run_forward
from .knowns import check_knowns
from .modes import Mode, axis_names, choose, least_cost
from .neural import as_neural
from .parameters import OF_VARIETY, SIGNS_OF_NEURAL, TOP_K, TOP_P
from .posterior import Draws, Sampled, by_condition, prior_draws, sample
from .problem import Problem, make_problem
from .results import to_tree

_ALL_NEW = 0.98  # with this share of its words from outside, a corpus owes nothing to the last
_THINNED = 0.8  # under 1 in 100 stretches of the State of the Union addresses fall so, and this far


class Attempt(NamedTuple):
    """One model, sampled and run forward."""

    mode: Mode
    sampled: Sampled
    posterior: list[Draws]
    forwards: list[Forward]
    checks: Checks


def fit_words(
    corpora: Corpora,
    simulate: Simulator,
    *,
    settings: Mapping[str, Any] | None = None,
    priors: Priors | None = None,
    arms: ArmsLike | None = None,
    seed: int | None = None,
    draws: int = DRAWS,
    collapse_level: float = COLLAPSE_LEVEL,
    progress: bool = False,
) -> xr.DataTree:
    """Choose a model, sample it, run it forward with `simulate` and judge each quantity."""
    check_options(draws, collapse_level)
    seed, knowns = resolve_seed(seed), check_knowns(corpora, arms, settings or {}, priors or {})
    rng = np.random.default_rng(seed)
    with numerics(), progress_bar("Fitting the words", 4, progress) as advance:
        advance(1, "Comparing rival models")
        problem = make_problem(corpora, knowns)
        if any(arm.source == "model" for arm in knowns.arms.values()):
            # Studies train on the samples that they save, or on others. The counts tell which.
            problem = min(problem, make_problem(corpora, knowns, apart=True), key=least_cost)
        mode, factors = choose(problem)
        attempts = (
            _attempt(problem, x, draws, simulate, rng, advance) for x in _candidates(problem, mode)
        )
        found = next(attempts)
        found = next(attempts, found) if found.checks.faults else found
        prior = by_condition(problem, found.mode, prior_draws(found.mode, rng), rng)
        record = FitRecord(
            seed=seed,
            settings=knowns.settings,
            priors=knowns.priors,
            arms={name: knowns.arms[name] for name in knowns.design},
            draws=draws,
            summary=_summarize(problem, found, prior, factors, collapse_level),
            table=TableSource.model_validate(corpora, from_attributes=True),
            mode=None,
        )
        parts = found.mode, found.sampled, found.posterior, prior, found.forwards
        return to_tree(record, problem, *parts)


def _candidates(problem: Problem, mode: Mode) -> Iterator[Mode]:
    """A trainer is taken to be neural if it shows a sign of that, or if its counts fail to lead."""
    declared = {*problem.knowns.values, *problem.knowns.priors}
    if not (mode.sites | declared) & {*SIGNS_OF_NEURAL, *OF_VARIETY}:
        yield mode
        if problem.corpora.simulated or not mode.leaks:
            return
    yield as_neural(mode, problem)


def _attempt(
    problem: Problem,
    mode: Mode,
    draws: int,
    simulate: Simulator,
    rng: np.random.Generator,
    advance: Callable[..., None],
) -> Attempt:
    advance(1, "Sampling")
    sampled = sample(mode, draws, rng, advance)
    advance(1, "Running the fit forward")
    posterior = by_condition(problem, mode, sampled.z, rng)
    pairs = zip(problem.corpora.conditions, posterior, strict=True)
    forwards = [run_forward(problem, name, own, simulate, rng) for name, own in pairs]
    checks = Checks(columns=check_forward(forwards, problem.corpora.simulated))
    faults = [
        wording.MISFITS["ahead"].format(name) for name in checks.columns if checks.failed(name)
    ]
    return Attempt(mode, sampled, posterior, forwards, replace(checks, faults=faults))


def _summarize(
    problem: Problem, found: Attempt, prior: list[Draws], factors: dict[str, float], level: float
) -> Summary:
    corpora, knowns, mode = problem.corpora, problem.knowns, found.mode
    seen = any(np.quantile(each["outside_share"], 0.95) < _ALL_NEW for each in found.posterior)
    if not corpora.simulated and "synthetic_share" in knowns.unknown_factors:
        seen &= any(_has_thinned(corpora, name) for name in corpora.conditions)
    soundness = Soundness(
        converged=found.sampled.diagnostics.converged,
        fit="poor" if found.checks.faults else "ok",
        loop="seen" if seen else "no sign",
    )
    judge = Judge(problem, mode, factors, soundness.failure, found.checks.faults, level)
    parts = zip(corpora.conditions, found.posterior, prior, found.forwards, strict=True)
    conditions = {own[0]: judge.answers(*own) for own in parts}
    notes = [*corpora.notes, *[wording.OF_NEURAL] * mode.is_neural]
    if not mode.is_cut and (knowns.values.get(TOP_P, 1) < 1 or TOP_K in knowns.values):
        notes.append(wording.CUT_IN_CONTEXT)
    if found.checks.faults and "synthetic_share" in knowns.unknown_factors:
        notes.append(wording.UNDECLARED)
    curvatures, directions = np.linalg.eigh(mode.hessian)
    unseen = axis_names(mode.data)[mode.axes][np.abs(directions).argmax(axis=0)][curvatures < 2]
    return Summary(
        **dict(soundness),
        **dict(conditions[first := corpora.conditions[0]]),
        condition=first,
        conditions=conditions if len(conditions) > 1 else {},
        collapse_level=level,
        model=ChosenModel(
            route="words",
            mediation="steady",
            extras=["leak"] * mode.leaks,
            sites=sorted(mode.sites),
            inflation=mode.data.inflation.mean(),
            loop_log_bayes_factor=np.nan,
            noise=[],
        ),
        information=Spectrum(
            parameters=len(curvatures),
            rank=len(curvatures) - len(unseen),
            null_directions=[[name] for name in sorted({*unseen})],
        ),
        diagnostics=found.sampled.diagnostics,
        checks=found.checks,
        table=TableUse(
            name=corpora.name,
            rows=sum(len(run.generations) for run in corpora.runs),
            used=[WORD_COUNTS],
            unused=list(corpora.unused),
        ),
        conditional_on={},
        notes=notes,
    )


def _has_thinned(corpora: Corpora, condition: str) -> bool:
    """Whether the vocabulary, allowing for size, fell at once and stayed down, as in a loop."""
    runs = [run for run in corpora.runs if run.condition == condition]
    rows = range(min(len(run.generations) for run in runs))
    texts = ([run.corpus(row) for run in runs] for row in rows)
    found = np.array(
        [
            np.mean([variety(np.count_nonzero(x), x.sum(), corpora.base) for x in own])
            for own in texts
        ]
    )
    steady = (np.diff(found[:4]) < 0).all() and (found[1:] < found[0]).all()
    return bool(steady and found[-1] - found[0] < np.log(_THINNED))
