"""What a fit of words would say of a shorter or a larger lineage than a pilot."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...tables.corpora import Corpora
from ...tables.results.design import WordOption
from .answers import log_width, wanting
from .knowns import Knowns
from .modes import choose, curvature
from .posterior import by_condition
from .problem import make_problem

GENERATIONS = (1, 2, 3, 5, 8)
SEEDS = (1, 2, 4, 8)
TARGETS = ("alpha_star", "p", "floor", "w_H", "g0")
_DRAWS = 600


def options(pilot: Corpora, knowns: Knowns, target: str) -> tuple[list[WordOption], list[str]]:
    """The target's expected interval for each length and number of seeds, and what else it needs.

    Information adds up over steps and seeds, so the pilot's mode and its curvature give them all.
    """
    problem = make_problem(pilot, knowns)
    mode, run = choose(problem)[0], pilot.runs[0]

    def of_first(steps: int) -> np.ndarray:
        inflation = np.where(problem.generation[:, None] < steps, mode.data.inflation, 1e30)
        return curvature(mode.data._replace(inflation=inflation), mode.z)

    def found() -> Iterator[WordOption]:
        of_prior = of_first(0)
        for steps in GENERATIONS:
            shorter = replace(pilot, runs=[replace(run, generations=run.generations[: steps + 1])])
            of_seed = of_first(steps) - of_prior
            for seeds in SEEDS:
                rng, expected = (
                    np.random.default_rng(0),
                    replace(mode, hessian=of_prior + seeds * of_seed),
                )
                z = expected.embedded(rng.standard_normal((_DRAWS, len(mode.axes))))
                draws = by_condition(replace(problem, corpora=shorter), mode, z, rng)[0][target]
                ratio = np.exp(log_width(target, draws)) if np.isfinite(draws).any() else np.nan
                yield WordOption(generations=steps, seeds=seeds, words=run.tokens[0], ratio=ratio)

    return list(found()), min(wanting(target, problem, mode), key=len, default=[])
