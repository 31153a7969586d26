"""A fit as its report reads it: one condition at a time, whether it has one or several."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from ...model.errors import unknown_name
from ...model.measures import ALL_TRACK_B, MEASURES
from ...model.quantities import QUANTITIES
from ...tables.writing.storage import read_record


@dataclass(frozen=True)
class View:
    """One condition of a fit.

    Attributes:
        name: The condition's name, empty if the table gave none.
        position: Its place among the conditions, which sets its colour.
        summary: The whole fit's summary, with this condition's answers at the top level.
    """

    result: xr.DataTree
    name: str
    position: int
    summary: dict[str, Any]

    @property
    def quantities(self) -> dict[str, dict[str, Any]]:
        """Those to report. Without drift, the effective margin only repeats the margin."""
        entries = {
            name: self.summary["quantities"][name]
            for name in QUANTITIES
            if name in self.summary["quantities"]
        }
        if entries["effective_margin"]["median"] == entries["margin"]["median"]:
            del entries["effective_margin"]
        return entries

    @property
    def truth(self) -> dict[str, float]:
        """A simulated world's true values."""
        return {k: v for k, v in (self.summary.get("truth") or {}).items() if v is not None}

    @property
    def sound(self) -> bool:
        return self.summary["converged"] and self.summary["fit"] == "ok"

    @property
    def trusted(self) -> bool:
        """Whether anything that the model infers about the loop may be read as a finding."""
        return self.sound and self.summary["loop"] == "seen"

    @property
    def has_ratchet(self) -> bool:
        return self.quantities["alpha"]["verdict"] != "not_applicable"

    @property
    def headline_column(self) -> str | None:
        """The most direct measure of diversity that the table has."""
        return next((name for name in ALL_TRACK_B if name in self.summary["changes"]), None)

    @property
    def moving_columns(self) -> list[str]:
        """The fitted columns, less those that hold one value throughout, as a design's do."""
        observed = self.result["observed_data"].dataset
        moves = observed.max("generation") > observed.min("generation")
        return [name for name in MEASURES if name in moves and moves[name].any()]

    def having(self, *verdicts: str) -> list[str]:
        """The quantities with one of these verdicts."""
        return [name for name, entry in self.quantities.items() if entry["verdict"] in verdicts]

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


def views(result: xr.DataTree, conditions: str | list[str] | None = None) -> list[View]:
    """The named conditions of a fit, or all of them."""
    summary = read_record(result.attrs, "fit")["summary"]
    answers = summary["conditions"] or {summary["condition"]: {}}
    known = {
        name: View(result, name, position, summary | own)
        for position, (name, own) in enumerate(answers.items())
    }
    wanted = [conditions] if isinstance(conditions, str) else conditions or list(known)
    for name in wanted:
        if name not in known:
            raise unknown_name("condition", name, known)
    return [known[name] for name in wanted]
