"""The columns that could be measured, each with its usual cost and error."""

from ..agents.observe import RELATIVE, noise_of
from ..model.measures import MEASURES
from ..model.scenario.observation import Observation
from ..tables.results.design import Candidate

# Measures of the corpus and its model, less those with a scale or an offset that a fit must learn.
# Counts of words are left for the user to name: what they tell depends on the size of the sample.
DEFAULT_CANDIDATES = [
    name
    for name, each in MEASURES.items()
    if each.source == "corpus" and not (each.own_scale or each.offset or each.counts_words)
]


def candidate(name: str, plan: Observation) -> Candidate:
    return Candidate(float(MEASURES[name].cost), float(noise_of(name, plan)), name in RELATIVE)
