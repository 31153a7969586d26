"""What a fit of words adds to the report: survival by last count, and the words that changed."""

from itertools import zip_longest

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from ...tables.results.answers import WordChange
from ..page import Page
from ..style import axes, colour, literal, styled
from .conditions import ConditionFit, Conditions, by_condition


@styled
def plot_survival(
    result: xr.DataTree, *, conditions: Conditions = None, ax: Axes | None = None
) -> Axes:
    """The share of words that are in the next text, by their count in the last."""
    ax, least = axes(ax), result["survival"]["last_count"].to_numpy()
    for fit in by_condition(result, conditions):
        words, tint = fit.values("survival", "words"), colour(fit.position)
        measured, fitted = (
            fit.values("survival", name) / np.where(words, words, np.nan)
            for name in ("measured", "fitted")
        )
        alone = not fit.summary.conditions
        ax.plot(fitted, color=tint, linewidth=1.2, label="fit" if alone else literal(fit.name))
        ax.plot(measured, "o", color=tint, markersize=4, label="measured" if alone else None)
    ends = zip_longest(least, least[1:] - 1)
    labels = [f"{a}" if a == b else f"{a}–{b}" if b else f"{a}+" for a, b in ends]
    ax.set_xticks(range(len(labels)), labels)
    ax.set(xlabel="Count in the training corpus", ylabel="Share in the next text", ylim=(0, 1.03))
    return ax


def add_word_lists(page: Page, fit: ConditionFit) -> None:
    def cells(change: WordChange | None) -> list[str]:
        return [change.word, f"{change.first:,} to {change.last:,}"] if change else ["", ""]

    if pairs := list(zip_longest(fit.answers.lost_words, fit.answers.grown_words)):
        page.table(
            ["Lost", "Its count", "Grew", "Its count"],
            [cells(lost) + cells(grown) for lost, grown in pairs],
            "From the first text to the last, over all seeds: the commonest words that are gone, "
            "and those whose growth is least likely to be one draw's chance.",
        )
