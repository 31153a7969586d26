"""What a fit of free settings adds to the report: the emulator's check, and pairs of settings."""

import xarray as xr
from matplotlib.axes import Axes

from ...tables.results.fit import Emulation
from ..style import PRIOR, TRUTH, axes, colour, literal, styled
from .conditions import ConditionFit, by_condition

_MOST_PAIRS = 6


def emulator_check(emulation: Emulation) -> str:
    return (
        f"The likelihood was learned from {emulation.runs:,} runs. The last of them, at the "
        f"posterior, strayed from it by {emulation.straying:.2f} times the variance that it allows."
    )


def confounded_pairs(fit: ConditionFit) -> list[tuple[str, str]]:
    """Each free setting that is confounded, with its closest partner."""
    pairs = ({key, *fit.quantities[key].confounded_with[:1]} for key in fit.free)
    ordered = (sorted(pair, key=[*fit.free].index) for pair in pairs if len(pair) == 2)
    return [*dict.fromkeys((first, second) for first, second in ordered)][:_MOST_PAIRS]


@styled
def plot_pair(result: xr.DataTree, first: str, second: str, *, ax: Axes | None = None) -> Axes:
    """Draws of two free settings, from the prior and from the posterior."""
    ax, (fit,) = axes(ax), by_condition(result)
    for group, tint, step in (("prior", PRIOR, 1), ("posterior", colour(0), 4)):
        draws = (fit.values(group, key).ravel()[::step] for key in (first, second))
        ax.plot(*draws, ".", color=tint, alpha=0.45, markeredgewidth=0, label=group)
    if {first, second} <= fit.truth.keys():
        ax.plot(fit.truth[first], fit.truth[second], "x", color=TRUTH, mew=2, label="truth")
    ax.set(xlabel=literal(first), ylabel=literal(second))
    return ax
