"""A fit's trainer as a neural one, whose text is as varied as its training data let it be."""

from dataclasses import replace

import jax
import numpy as np

from ...model.variety import after_batch, variety
from .model import Variety, fresh_share, with_sites
from .modes import Mode, climb, refitted, values_at
from .parameters import OF_NEURAL, OF_VARIETY
from .problem import Problem

_NEARLY_ALL = 0.999
_LEAST_WRITTEN = 0.2  # a corpus with less model text than this says little of that text


def as_neural(mode: Mode, problem: Problem) -> Mode:
    """The same model, with the variety of each step's model text as further readings."""
    sites, data = (
        (mode.sites | {*OF_VARIETY, *OF_NEURAL}) - problem.knowns.values.keys(),
        mode.data,
    )
    if "leak_part" in sites:  # such a trainer's own new words hide any fresh ones
        data = data._replace(held={**data.held, "leak_part": np.float64(_NEARLY_ALL)})
        sites -= {"leak_part", "admission_decay"}
    mode = refitted(climb(with_sites(data, sites), mode.z))
    return climb(mode.data._replace(variety=_readings(mode, problem)), mode.z)


def _readings(mode: Mode, problem: Problem) -> Variety:
    data, arms = mode.data, [*problem.knowns.arms.values()]
    value = jax.tree.map(lambda x: x[0], jax.device_get(values_at(mode.z[None], data)))
    fresh = np.minimum(fresh_share(value, data), 1)
    weight = (1 - fresh) * (problem.condition >= 0) * (1 - fresh > _LEAST_WRITTEN)
    # The vocabulary of the model's text alone, from how far the whole text's is from the fit's.
    alone = (
        replace(mode, data=data._replace(supply=0 * data.supply)).tallies.expected[0].sum(axis=1)
    )
    (measured, sizes), (expected, _) = (each.sum(axis=2) for each in mode.tallies[1:3])
    alone *= (measured / expected) ** (1 / np.maximum(1 - fresh, _LEAST_WRITTEN))
    written = [variety(*each, problem.corpora.base) for each in zip(alone, sizes, strict=True)]
    found, first, places = [], 0.0, np.c_[problem.condition, problem.generation]
    power = float(value["burst_rise"] + value["leak_decline"])
    for at, (condition, generation) in enumerate(places):
        if at and (places[at - 1] == (condition, generation - 1)).all():
            arm = arms[condition]
            newest = 1.0 if arm.data == "replace" else 1 / (generation + 1)
            share = 1 - arm.synthetic_share if arm.source == "model" else fresh[at - 1]
            batch = first, written[at - 1]
            found.append(after_batch(found[-1], batch, share, newest, power))
        else:
            found.append((first := data.variety.trained[at], 1.0))
    return Variety._make((*np.transpose(found), np.array(written), weight))
