"""The fit, many steps ahead: the agents run from each first corpus, and see no later one."""

from collections.abc import Callable, Iterator, Mapping
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from ...model import rules
from ...model.columns import column
from ...model.instruments import plug_in
from ...model.measures import MEASURES, Weights
from ...model.scenario.arms import Arm
from ...tables.corpora import Corpora, Run
from ...tables.results.fit import ColumnCheck
from .posterior import Draws, factors_at
from .problem import Problem
from .training import batches, trainings

MEASURED = ("vocabulary", "entropy", "coverage", "tail_mass")
STATE = ("diversity", "richness", "pruning")
RUNS = 24  # for each condition, which gives the spread of its course within 15%
_SETTLING_RUNS = 8
_WINDOW, _SETTLED = 10, 0.02  # a run has settled once two such windows differ by less
# How far a run may stray from real text that it describes well, as a standard deviation: in
# vocabulary as a share of the first, and in nats. The agents' own text is allowed a fifth of it.
_LEEWAY = {"vocabulary": 0.015, "entropy": 0.08}
_OF_AGENTS = 0.2


class Generation(NamedTuple):
    """The training corpus, what its model would write, and the new text as a study saves it."""

    corpus: np.ndarray
    model: np.ndarray
    text: np.ndarray


# From the scenario's settings, an arm, each generation's size of text and a seed, without end.
type Simulator = Callable[[Mapping[str, Any], Arm, np.ndarray, int], Iterator[Generation]]


class Forward(NamedTuple):
    """One condition.

    Attributes:
        simulated, measured: Shape (runs, generations, MEASURED): each run, and its real series.
        state: Shape (runs, generations, STATE).
        plateaus: Shape (some runs, 2). Where diversity and richness settle.
    """

    simulated: np.ndarray
    measured: np.ndarray
    state: np.ndarray
    plateaus: np.ndarray


def measures(counts: np.ndarray, corpora: Corpora) -> np.ndarray:
    """MEASURED, of one text."""
    present = np.flatnonzero(counts)
    tail = present >= corpora.tail_rank
    weights = Weights(tail, tail / (len(counts) - corpora.tail_rank), np.nan)
    return np.array(
        plug_in([MEASURES[name] for name in MEASURED], counts[present] / counts.sum(), weights)
    )


def measured_course(problem: Problem, run: Run) -> np.ndarray:
    """Shape (generations of the longest run, MEASURED and then the text's size)."""
    corpora = problem.corpora
    course = np.full(
        (1 + max(each.generations[-1] for each in corpora.runs), len(MEASURED) + 1), np.nan
    )
    texts = batches(run, problem.knowns.arms[run.condition])
    course[run.generations] = [[*measures(text, corpora), text.sum()] for text in texts]
    return course


def first_corpus(problem: Problem, run: Run, rng: np.random.Generator) -> np.ndarray:
    """What the model that wrote the second text was trained on."""
    arm = problem.knowns.arms[run.condition]
    _, training = next(trainings(run, arm, problem.corpora.base, problem.apart))
    return training.draw(rng).astype(float)


def run_forward(
    problem: Problem, condition: str, draws: Draws, simulate: Simulator, rng: np.random.Generator
) -> Forward:
    corpora, arm = problem.corpora, problem.knowns.arms[condition]
    series = [run for run in corpora.runs if run.condition == condition][:RUNS]
    courses = [measured_course(problem, run) for run in series]
    starts = [column(first_corpus(problem, run, rng)) for run in series]
    last = max(run.generations[-1] for run in series)
    fresh = [rules.fresh_share(*factors_at(problem, condition, n, draws)) for n in range(last + 1)]
    fixed = {"base": column(corpora.base), "tail_rank": corpora.tail_rank}
    fixed |= {"mediation": 0.0, "admission": 1.0, "admission_decay": 0.0, "novelty": 1.0}
    lived = np.full((RUNS, len(courses[0]), len(MEASURED) + len(STATE)), np.nan)
    measured, plateaus = np.array([courses[at % len(series)][:, :-1] for at in range(RUNS)]), []
    for at, draw in enumerate(rng.choice(len(draws["leak"]), RUNS, replace=False)):
        run, sizes = series[at % len(series)], courses[at % len(series)][:, -1]
        span = np.arange(run.generations[0], run.generations[-1] + 1)
        values = {name: x[draw].item() for name, x in draws.items()} | fixed
        values["synthetic_share"] = [1 - share[draw] for share in fresh[span[0] :]]
        values["start_counts"] = start = starts[at % len(series)]
        sizes = np.interp(span, run.generations, sizes[run.generations]).round().astype(int)
        tail = corpora.base[corpora.tail_rank :] * start.array.sum()
        bursts = rules.bursts(tail, values["burstiness"], values["burst_growth"])
        healthy = corpora.base[corpora.tail_rank :].sum(), rules.presence(tail, bursts).sum()
        life = simulate(values, arm, sizes, int(rng.integers(2**31)))
        for generation, now in zip(span, life, strict=False):
            lived[at, generation] = *measures(now.text, corpora), *_state(now, corpora, healthy)
        lived[at, span[0], : len(MEASURED)] = measured[at, span[0]]
        if at < _SETTLING_RUNS:
            # With nothing new and nothing kept, drift alone ends every tail.
            closed = arm.data == "replace" and not (values["leak"] or fresh[-1][draw])
            states = (_state(now, corpora, healthy)[:2] for now in life)
            plateaus.append(np.zeros(2) if closed else _settled(states))
    return Forward(
        lived[..., : len(MEASURED)], measured, lived[..., len(MEASURED) :], np.array(plateaus)
    )


def _state(now: Generation, corpora: Corpora, healthy: tuple[float, float]) -> np.ndarray:
    tail = now.corpus[corpora.tail_rank :]
    mass = tail.sum() / now.corpus.sum()
    pruning = 1 - now.model[corpora.tail_rank :].sum() / mass if mass else np.nan
    return np.array([mass / healthy[0], np.count_nonzero(tail) / healthy[1], pruning])


def _settled(states: Iterator[np.ndarray]) -> np.ndarray:
    before = now = np.full(2, np.inf)
    for windows in count(1):
        now = np.mean([next(states) for _ in range(_WINDOW)], axis=0)
        # A slow fall must go on for as long again, so the gap that is allowed narrows with time.
        steady = now[1] < 1e-3 or np.abs(now - before)[1] * windows < 2 * _SETTLED * now[1]
        if steady or windows * _WINDOW >= rules.SETTLING_GENERATIONS:
            break
        before = now
    return now


def check_forward(forwards: list[Forward], simulated: bool) -> dict[str, ColumnCheck]:
    """For each measure: is its largest error too large, and do its errors lean one way?"""
    tests = {}
    for name, leeway in _LEEWAY.items():
        scores = []
        for forward in forwards:
            real, run = (each[..., MEASURED.index(name)] for each in forward[:2][::-1])
            unit = np.nanmax(real, axis=1, keepdims=True) if MEASURES[name].logged else 1
            errors = np.ma.masked_invalid((real - run) / unit)
            errors = errors[:, errors.count(axis=0) > 1][:, 1:]
            spread = np.hypot(errors.std(axis=0, ddof=1), leeway * (_OF_AGENTS if simulated else 1))
            scores.append(np.asarray(errors.mean(axis=0) / spread))
        largest, leaning = np.abs(np.concatenate(scores)).max(), max(abs(z.mean()) for z in scores)
        size, runs = np.minimum(2 * len(scores) * stats.t.sf([largest, leaning], RUNS - 1), 1)
        tests[name] = ColumnCheck(size_p=size, runs_p=runs)
    return tests
