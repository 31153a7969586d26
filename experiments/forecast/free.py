"""What the forecast of a fit of free settings rests on."""

from collections.abc import Iterator

import numpy as np
from scipy.stats import rankdata

from ...inference.forecast.basis import Basis
from ...inference.verdicts import wording
from ...model.measures import DRIVERS
from ..fitted import FittedEcology

_MATERIAL = 0.25  # of a measure's variance among the runs: far past chance for 200 of them


def free_doubts(fitted: FittedEcology, basis: Basis, final: np.ndarray) -> Iterator[str]:
    """`final` is each run's last generation, by measure."""
    for name in fitted.edited:
        yield f"The code of {name} is not what was fitted. Fit again, unless that is the change."
    quantities = basis.record.summary.quantities
    text = rankdata(final[:, ~np.isin(basis.measures, DRIVERS)], axis=0)
    led = []
    for key, draws in fitted.values.items():
        with np.errstate(all="ignore"):
            explained = np.corrcoef(rankdata(draws[basis.draws]), text.T)[0, 1:] ** 2
        loose = quantities[key].verdict == "unidentified"
        led += [key] * bool(loose and (explained > _MATERIAL).any())
    if led:
        yield wording.rests_on_prior(led)
