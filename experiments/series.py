"""One run of the agent model as plain arrays, which is what experiments pass between workers."""

import numpy as np

from ..agents.ecology import Ecology


def take_series(ecology: Ecology) -> dict[str, np.ndarray]:
    """Each series so far, with a member's as in `group_tail_mass.poets`. Dissolves the ecology."""
    trajectory = ecology.recorder.trajectory()
    ecology.dissolve()
    series = {}
    for name, values in trajectory.values.items():
        if values.ndim == 1:
            series[name] = values
        else:
            members = trajectory.names.get(name.partition("_")[0], ())
            series |= {f"{name}.{member}": values[:, at] for at, member in enumerate(members)}
    return series
