"""A fit as its report reads it: one condition at a time, whether it has one or several."""

from dataclasses import dataclass

import numpy as np
import xarray as xr

from ...model.errors import unknown_name
from ...model.measures import ALL_TRACK_B, MEASURES
from ...tables.results.answers import Answers, Estimate, Verdict
from ...tables.results.fit import FitRecord, Summary

type Conditions = str | list[str] | None


@dataclass(frozen=True)
class ConditionFit:
    """One condition of a fit.

    Attributes:
        name: The condition's name, empty if the table gave none.
        position: Its place among the conditions, which sets its colour.
        answers: Its own part of the whole fit's `summary`.
    """

    result: xr.DataTree
    name: str
    position: int
    summary: Summary
    answers: Answers

    @property
    def quantities(self) -> dict[str, Estimate]:
        """Those to report. Without drift, the effective margin only repeats the margin."""
        entries = dict(self.answers.quantities)
        margins = entries["effective_margin"].median, entries["margin"].median
        if not self.has_ratchet or np.isclose(*margins, equal_nan=True):
            del entries["effective_margin"]
        return entries

    @property
    def truth(self) -> dict[str, float]:
        """A simulated world's true values."""
        return self.summary.truth

    @property
    def trusted(self) -> bool:
        return self.summary.failure is None

    @property
    def of_words(self) -> bool:
        return self.summary.model.route == "words"

    @property
    def free(self) -> dict[str, tuple[float, float]]:
        """The bounds of each setting that was fitted through runs of the agents."""
        return emulation.free if (emulation := self.summary.model.emulation) else {}

    @property
    def has_ratchet(self) -> bool:
        return self.answers.quantities["alpha"].verdict != "not_applicable"

    @property
    def headline_column(self) -> str | None:
        """The most direct measure of diversity that the table has."""
        measured = [name for name in ALL_TRACK_B if name in self.answers.changes]
        return min(measured, key=lambda name: MEASURES[name].sees_head, default=None)

    @property
    def moving_columns(self) -> list[str]:
        """The fitted columns, less those that hold one value throughout, as a design's do."""
        observed = self.result["observed_data"].dataset
        moves = observed.max("generation") > observed.min("generation")
        return [name for name in MEASURES if name in moves and moves[name].any()]

    def having(self, *verdicts: Verdict) -> list[str]:
        """The quantities with one of these verdicts."""
        return [name for name, entry in self.quantities.items() if entry.verdict in verdicts]

    def names(self, group: str) -> list[str]:
        return list(map(str, self.result[group].data_vars)) if group in self.result else []

    def values(self, group: str, name: str) -> np.ndarray:
        """A variable of one group, with dimensions (chain, draw, generation) or some of them."""
        variable = self.result[group][name].variable
        return variable.isel(condition=self.position, missing_dims="ignore").to_numpy()

    def true_course(self, name: str) -> np.ndarray | None:
        """A simulated world's true series, generation by generation."""
        if name in self.names("truth") and "generation" in self.result["truth"][name].dims:
            return self.values("truth", name)
        return None


def by_condition(result: xr.DataTree, conditions: Conditions = None) -> list[ConditionFit]:
    """The named conditions of a fit, or all of them."""
    summary = FitRecord.from_attrs(result.attrs).summary
    known = {
        name: ConditionFit(result, name, position, summary, own)
        for position, (name, own) in enumerate(summary.by_condition.items())
    }
    wanted = [conditions] if isinstance(conditions, str) else conditions or list(known)
    for name in wanted:
        if name not in known:
            raise unknown_name("condition", name, known)
    return [known[name] for name in wanted]
