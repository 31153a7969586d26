"""Word counts as a candidate: how many generations, seeds and words a lineage needs."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from ...agents.ecology import Ecology
from ...inference.knowns import Priors
from ...inference.words import planning
from ...inference.words.knowns import SETTINGS, check_knowns
from ...model.scenario.settings import Scenario
from ...tables.corpora import Corpora, Run
from ...tables.results.design import WordPlan

_SMALLER = (100, 10, 1)  # corpora of the scenario's size, and so many times smaller
_SIZES = 2_000, 10**8  # of one corpus: too few to fit, and more than a laboratory saves
_DRIVERS = ("synthetic_share", "mediation")


def word_plan(
    scenario: Scenario,
    measured: Collection[str],
    known: Mapping[str, Any],
    priors: Priors,
    aim: tuple[str, float],
    seed: int,
) -> WordPlan:
    """The fit is told what is `known`, the leak, and s and m if they can be `measured`."""
    (target, precision), options, wanting = aim, [], []
    told = {key: x for key, x in known.items() if key in SETTINGS}
    told |= {} if "leak" in {*told, *priors} else {"leak": scenario.leak}
    drivers = [name for name in _DRIVERS if name in measured and name not in told]
    sizes = {int(np.clip(scenario.training_tokens // smaller, *_SIZES)) for smaller in _SMALLER}
    priors = {key: x for key, x in priors.items() if key in SETTINGS}
    applies = target in planning.TARGETS and not scenario.trainers
    for size in sorted(sizes) if applies and scenario.trainer.data == "replace" else ():
        ecology = Ecology(scenario, seed=seed, settings={"training_tokens": size})
        pilot = _pilot(ecology)
        courses = {name: np.clip(ecology.datacollector.model_vars[name], 0, 1) for name in drivers}
        settings = told | {name: np.nan_to_num(x).tolist() for name, x in courses.items()}
        found, wanting = planning.options(
            pilot, check_knowns(pilot, None, settings, priors), target
        )
        options += found
    enough = [each for each in options if each.ratio <= precision and not wanting]
    least = min(enough, key=lambda x: x.words * x.seeds * (x.generations + 1), default=None)
    return WordPlan(told=[*drivers, *told], wanting=wanting, least=least, options=options)


def _pilot(ecology: Ecology) -> Corpora:
    scenario, counts = ecology.settings, [ecology.trainers[0].counts]
    for _ in range(max(planning.GENERATIONS)):
        ecology.step()
        counts.append(ecology.trainers[0].counts)
    run = Run("", "", np.arange(len(counts)), csr_array(np.array(counts)))
    bursts = scenario.burstiness or scenario.model_burstiness or scenario.variety_kept
    words, declared = np.zeros(len(ecology.base), str), {"source": "corpus"}
    return Corpora([run], words, ecology.base, scenario.tail_rank, "", not bursts, True, declared)
