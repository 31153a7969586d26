"""Is the table as near to the emulator as fresh runs of the agents are?"""

from copy import replace

import numpy as np
from scipy import stats
from scipy.linalg import solve_triangular

from ...tables.results.fit import Checks, ColumnCheck
from ..verdicts.wording import MISFITS
from .learning import ROUND, Lessons
from .likelihood import covariance

_FREEDOM = 20  # a p-value far past the runs' own range is taken from a tail this heavy


def check_fit(lessons: Lessons, rng: np.random.Generator) -> Checks:
    """Each column's one-step errors at the best of the latest runs' settings, against theirs."""
    cells, regression, points = lessons.cells, lessons.regression, lessons.points[-ROUND:]
    emulator, errors = regression.fit(cells[:-ROUND])
    expected, tests = emulator(points), {}
    measured = cells[-ROUND:] - expected + rng.standard_normal(expected.shape)
    gaps = np.vstack([-expected[lessons.likelihood(points).argmax()], measured])
    for name in lessons.readings.names:
        own = lessons.readings.of_column(name)
        root = np.linalg.cholesky(covariance(errors[:, own], regression.weights**2))
        steps = solve_triangular(root, gaps[:, own].T, lower=True)
        runs = (steps[1:] * steps[:-1]).sum(axis=0) / np.sqrt(len(steps))
        sizes = np.cbrt((steps**2).sum(axis=0))  # which is near to normal
        tests[name] = ColumnCheck(size_p=_p_value(sizes), runs_p=_p_value(runs))
    checks = Checks(columns=tests)
    faults = [MISFITS[how].format(name) for name in tests if (how := checks.failed(name))]
    return replace(checks, faults=faults)


def _p_value(values: np.ndarray) -> float:
    """That of the first among the rest. Their own tail counts, where it is the heavier."""
    own, others = values[0], values[1:]
    fitted = stats.t.sf(own, _FREEDOM, others.mean(), others.std() + 1e-12)
    return float(max(fitted, (others >= own).mean()))
