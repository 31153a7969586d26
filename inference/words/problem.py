"""A lineage and what is known of it, as the model's data."""

from dataclasses import dataclass

import numpy as np

from ...model.errors import InputError
from ...model.variety import variety
from ...tables.corpora import Corpora
from ..parameters import Z_90
from .cells import pooled, stacked
from .knowns import Knowns
from .model import Data, Variety, with_sites
from .parameters import (
    ALWAYS,
    FACTORS,
    IF_ASKED_FOR,
    IN_REAL_TEXT,
    PARAMETERS,
    SIGNS_OF_NEURAL,
    TOP_K,
    TOP_P,
    TRUNCATION,
)
from .training import Step, Training, steps

MOST_STEPS = 2_000
_LEAK_PART = 2.5  # the spread of its log odds: the leak may bring anything from 2% to 98%
_ALIKE = 0.02  # arms whose known supplies differ by less cannot tell fresh text from a leak


@dataclass(frozen=True)
class Problem:
    """Attributes:
    condition, generation: Of each step's model. They are −1 for a step that is a human corpus.
    middle: The generation from which lags count.
    optional: The sites that the plainest model, that of `data`, may gain.
    apart: Whether samples of a model's output were drawn apart from what the next one trained on.
    """

    corpora: Corpora
    knowns: Knowns
    data: Data
    condition: np.ndarray
    generation: np.ndarray
    middle: float
    optional: tuple[str, ...]
    apart: bool

    def prior(self, name: str) -> tuple[float, float]:
        return _normal(name, self.knowns)


def _normal(name: str, knowns: Knowns) -> tuple[float, float]:
    """A prior's mean and standard deviation, on its scale."""
    parameter = (PARAMETERS | FACTORS)[name]
    ends = parameter.encode(np.array(knowns.priors.get(name, parameter.prior)))
    return float(ends.mean()), float(np.ptp(ends) / (2 * Z_90))


def make_problem(corpora: Corpora, knowns: Knowns, apart: bool = False) -> Problem:
    base, names = corpora.base, corpora.conditions
    if (count := sum(len(run.generations) for run in corpora.runs)) > MOST_STEPS:
        raise InputError(f"{count:,} corpora are over the limit of {MOST_STEPS:,}: use --where")
    cells, places, starts = [], [], set()
    for run in corpora.runs:
        arm = knowns.arms[run.condition]
        for step in steps(run, arm, base, apart):
            cells.append(pooled(step, base, corpora.tail_rank))
            # A model's output has no human text in it yet.
            supply = knowns.known_supply(run.condition, step.generation) * (arm.source != "model")
            trained = variety(step.training.vocabulary, step.training.mean.sum(), base)
            places.append((names.index(run.condition), step.generation, supply, trained))
        # A first corpus of human text shows how bursty that is, unless it made the base.
        first = run.corpus(0)
        is_human = arm.source != "model" and not run.generations[0] and not corpora.simulated
        if is_human and not corpora.own_base and first.tobytes() not in starts:
            starts.add(first.tobytes())
            from_nothing = Step(-1, Training(0 * first, 1.0, 0 * first), first, base)
            cells.append(pooled(from_nothing, base, corpora.tail_rank))
            places.append((-1, -1, 1.0, 0.0))
    condition, generation, supply, trained = np.reshape(places, (-1, 4)).T
    if missing := [name for at, name in enumerate(names) if at not in condition]:
        raise InputError(f"{missing[0] or corpora.name} has no two generations in a row to compare")
    looped = condition >= 0
    middle, last = generation[looped].mean(), generation.max() + 1

    unknown, values = knowns.unknown_factors, knowns.values
    by_arm = np.array([supply[condition == at].mean() for at in range(len(names))])
    own_levels = "synthetic_share" in unknown
    fitted = {*ALWAYS, *(() if corpora.simulated else IN_REAL_TEXT), *knowns.priors}
    if not corpora.simulated:
        fitted.add("pool_depletion")
    fitted = {name for name in fitted if name in PARAMETERS and name not in values}
    if unknown:
        fitted.add("fresh_level")
    if not (unknown and by_arm.any()):
        fitted.discard("admission_decay")
    alike = own_levels or np.ptp(by_arm) < _ALIKE
    if {"fresh_level", "leak"} <= fitted and alike and by_arm.all() and "leak" not in knowns.priors:
        fitted ^= {"leak", "leak_part"}

    normals = {name: np.array(_normal(name, knowns)) for name in PARAMETERS}
    means, spreads = np.reshape([_normal(name, knowns) for name in unknown], (-1, 2)).T
    levels = np.ones(len(names) if own_levels else 1)
    normals["fresh_level"] = np.outer([means.sum(), np.hypot.reduce([*spreads, 0.01])], levels)
    normals["leak_part"] = np.array([0.0, _LEAK_PART])
    held = {name: each.absent for name, each in PARAMETERS.items()} | {"leak_part": 0.0}
    held |= {TOP_K: float(len(base)), TRUNCATION: 1.0}
    held = {name: np.float64(values.get(name, x)) for name, x in held.items()}
    data = Data(
        cells=stacked(cells),
        variety=Variety(trained, *np.zeros((3, len(trained)))),
        centre={name: normal[0] for name, normal in normals.items()},
        spread={name: normal[1] for name, normal in normals.items()},
        free={},
        held=held | {"fresh_level": levels},
        supply=supply,
        lag=np.where(looped, generation - middle, np.nan),
        level=np.maximum(condition, 0).astype(int) * own_levels,
        middle=by_arm if own_levels else by_arm.mean(keepdims=True),
        ends=np.array([-1 - middle, last - middle]),
        inflation=np.ones((len(supply), 1)),
    )
    optional = tuple(
        name
        for name in (*IF_ASKED_FOR, *(() if corpora.simulated else SIGNS_OF_NEURAL))
        if name not in {*fitted, *values}
    )
    optional = tuple(name for name in optional if name != TOP_P or TOP_K not in values)
    where = condition.astype(int), generation.astype(int)
    return Problem(corpora, knowns, with_sites(data, fitted), *where, middle, optional, apart)
