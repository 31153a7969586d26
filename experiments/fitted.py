"""A fit as an ecology again: its draws as scenarios, and `fitted.toml`."""

import json
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr

from ..agents.loading import code_digest
from ..agents.members.society import AgentClasses, own_classes
from ..inference.fit import numerics
from ..inference.lineage import fitted_part
from ..inference.parameters import HEAD_TILTS, decode
from ..inference.quantities import natural
from ..inference.results import stored_coordinates, stored_mode, stored_table
from ..inference.selection.laplace import Mode
from ..model import rules
from ..model.columns import COLUMNS, Column, column
from ..model.errors import InputError, unknown_name
from ..model.mechanisms import MECHANISMS
from ..model.scenario.arms import Arm
from ..model.scenario.changes import SettingValues, leaves, nested
from ..model.scenario.settings import Scenario, load_scenario
from ..tables.results.fit import FitRecord

# What a lineage is unless its fit says otherwise: no writers in the way, and a neutral trainer.
_PLAIN = {"mediation": 0.0, "admission": 1.0, "temperature": 1.0, "singleton_weight": 1.0}
_NO_LOOP = {"granularity": "fine", "synthetic_cap": 0.0, "discount": 1.0}
_SOME_HUMAN = 1e-6  # a curator who is offered only model text must take it

type Values = Mapping[str, Any]  # by the scenario's dotted keys


def scenario_of(values: Values, arm: Arm | None = None) -> Scenario:
    """The scenario with those of `values` that are settings, and with this design."""
    own = {key: x for key, x in values.items() if key.partition(".")[0] in Scenario.model_fields}
    if arm:
        own |= {"synthetic_share": arm.synthetic_share, "trainer.data": arm.data}
        own["trainer.human_text"] = "reuse" if arm.human_text == "reuse" else "redraw"
    return Scenario.model_validate(_PLAIN | nested(own))


def table_scenario(
    point: Mode, index: int, coordinates: np.ndarray, base: Column | None
) -> Scenario:
    """One condition of a table's fit, at one vector of its coordinates."""
    course, knowns = point.courses[index], point.problem.knowns
    value = {name: float(x) for name, x in natural(coordinates).items()}
    raw, span = decode(coordinates), int(course.span)

    def rise(name: str) -> float | dict[str, float]:
        parts = ("start", "rise", "steepness", "midpoint")
        start, share, steepness, midpoint = (value[f"{name}_{part}"] for part in parts)
        end = start + (1 - start) * share
        curve = {"start": start, "end": end, "rate": steepness / span, "midpoint": midpoint * span}
        return curve if share else start

    # A draw may have w_H or g₀ a little past 1, which the other factor must then make up for.
    last = rules.remapped_admission(span, raw["admission"], raw["admission_decay"])
    shift = max(raw["admission"], last, 1) / max(raw["novelty"], 1)
    settings: SettingValues = value | {
        "admission": min(raw["admission"] / shift, 1.0),
        "novelty": min(raw["novelty"] * shift, 1.0),
        "generations": span,
        "types": knowns.types,
        "training_tokens": int(course.tokens),
        "tail_rank": knowns.tail_rank,
        "rare_count": knowns.rare_count,
        "probes.weights": knowns.probe_weights,
        "head_tilts": [value[name] for name in HEAD_TILTS if point.problem.keyed],
        "synthetic_share": rise("synthetic"),
    }
    if course.synthetic_known:
        path = course.synthetic_share[: span + 1].clip(0, 1 if course.loop else 1 - _SOME_HUMAN)
        settings["synthetic_share"] = path if np.ptp(path) else path[0]
    if base is not None:
        settings |= {"base": base, "base_steepening": raw["zipf_exponent"]}
    if course.ratchet:
        settings |= {"mediation": None, "writers.influence": value["influence"]}
        settings["mediation_min"] = min(value["mediation_min"], value["mediation_max"])
        settings["writers.alpha"] = {"distribution": "lognormal", "sigma": value["alpha_spread"]}
    else:
        for name in MECHANISMS["ratchet"].parameters:
            del settings[name]
        settings["mediation"] = rise("mediation")
    if not course.loop:
        settings |= {"curator": _NO_LOOP, "admission": 1.0, "admission_decay": 0.0, "novelty": 1.0}
    # A parameter on a log scale is never quite 0, nor quite its declared value.
    tidy = {key: round(x, 9) + 0.0 for key, x in settings.items() if isinstance(x, float)}
    return scenario_of(settings | tidy)


class FittedEcology:
    """One condition of a stored fit.

    Attributes:
        point: The mode of a table's fit, with its draws' `coordinates`. None for the other routes.
        values: For the other routes, each parameter's draws.
        draws: How many the posterior has.
        edited: The user's classes whose code, as given again, is not what was fitted.
    """

    def __init__(self, fit: xr.DataTree, condition: str | None = None) -> None:
        self.record, self.table = FitRecord.from_attrs(fit.attrs), stored_table(fit)
        names = list(self.record.summary.by_condition)
        if condition is None and len(names) > 1:
            raise InputError(
                f"this fit has the conditions {', '.join(names)}: pick one with --condition"
            )
        if condition is not None and condition not in names:
            raise unknown_name("condition", condition, names)
        self.condition = names[0] if condition is None else condition
        self.index, self.point = names.index(self.condition), None
        self.edited: list[str] = []
        posterior = fit["posterior"].to_dataset()
        self.draws = posterior.sizes["chain"] * posterior.sizes["draw"]
        if self.record.free:
            self.values = {key: posterior[key].to_numpy().ravel() for key in self.record.free}
            self._best = int(fit["sample_stats"]["lp"].to_numpy().argmax())
            return
        if "words" in fit.children:
            self._read_words(posterior, fit["words"].to_dataset())
            return
        with numerics():
            self.point = stored_mode(fit)
        self.coordinates = stored_coordinates(fit)[:, self.index]
        base = fitted_part(self.table, self.record.arms, self.record.settings).base
        self._base = None if base is None else column(base)

    def own_classes(self, agents: AgentClasses) -> list[type]:
        """The classes that a user gives again, which must be those that were fitted."""
        kinds, fitted = own_classes(agents), self.record.agents
        if (given := {kind.__name__: code_digest(kind) for kind in kinds}).keys() != fitted.keys():
            wanted = " ".join(f"--agent FILE.py:{name}" for name in fitted)
            raise InputError(
                f"this fit was made with {' and '.join(fitted) or 'no agent of your own'}: "
                f"give {wanted or 'no --agent'}"
            )
        self.edited = [name for name in fitted if given[name] != fitted[name]]
        return kinds

    @cached_property
    def _start(self) -> Scenario:
        return load_scenario(self.record.scenario or {})

    def _read_words(self, posterior: xr.Dataset, words: xr.Dataset) -> None:
        own = {"condition": self.index}
        posterior, words = (each.isel(own, missing_dims="ignore") for each in (posterior, words))
        self.values = {str(key): x.to_numpy().ravel() for key, x in posterior.items()}
        self._columns = {
            name: [column(row) for row in np.atleast_2d(words[name]) if row.sum() > 0]
            for name in COLUMNS
            if name in words
        }

    def scenario(self, draw: int | None = None) -> Scenario:
        """That of one draw. By default, of the mode or the best draw, or of words' medians."""
        if self.record.free:
            at = self._best if draw is None else draw
            values = {key: x[at].item() for key, x in self.values.items()}
            return self._start.with_values(values)
        if self.point:
            vector = self.point.coordinates[self.index] if draw is None else self.coordinates[draw]
            return table_scenario(self.point, self.index, vector, self._base)
        values = {key: np.median(x) if draw is None else x[draw] for key, x in self.values.items()}
        columns = {name: rows[(draw or 0) % len(rows)] for name, rows in self._columns.items()}
        rows = self.table.rows
        sizes = {
            "generations": int(rows.loc[rows["condition"] == self.condition, "generation"].max()),
            "training_tokens": columns["start_counts"].array.sum(),
        }
        known = self.table.declared | sizes | self.record.settings | columns
        fitted = {key: x for key, x in values.items() if np.isfinite(x)}
        arm = self.record.arms.get(self.condition)
        return scenario_of(known | {"types": len(columns["base"])} | fitted, arm)


def fitted_toml(fit: xr.DataTree) -> str:
    """The first condition as a scenario file, with its long lists last."""
    first, *others = FitRecord.from_attrs(fit.attrs).summary.by_condition
    fitted = FittedEcology(fit, first)
    lines = ["# The ecology that fits best. `interlock forecast` adds the doubt about it."]
    if others:
        lines.append(f"# It is that of the condition {json.dumps(first)}.")
    if failure := fitted.record.summary.failure:
        lines.append(f"# The fit is unreliable ({failure}), and so is this scenario.")
    for name in fitted.record.agents:
        lines.append(f"# Run it with --agent FILE.py:{name}.")
    if fitted.record.free:  # the user's own names and values stay as they are
        return "\n".join([*lines, fitted.scenario().to_toml()])
    settings = leaves(fitted.scenario().to_mapping())
    for key in sorted(settings, key=COLUMNS.__contains__):
        lines.append(f"{key} = {json.dumps(_rounded(settings[key]))}")
    return "\n".join(lines) + "\n"


def _rounded(value: object) -> object:
    if isinstance(value, list):
        return [*map(_rounded, value)]
    if isinstance(value, float):
        return int(value) if value.is_integer() else float(f"{value:.5g}")
    return value
