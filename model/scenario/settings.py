"""A scenario: every setting of one ecology, validated."""

from collections.abc import Iterable, Mapping
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, Self

import numpy as np
import tomli_w
from pydantic import ValidationError, model_validator

from .. import rules
from ..columns import COLUMNS, column
from ..errors import InputError, unknown_name
from ..traits import level
from . import casting, changes, consistency
from .agent_settings import declared_by, shared_key, with_changes
from .fields import Fields

PRESET_FOLDER = Path(__file__).with_name("presets")
PRESETS = tuple(sorted(path.stem for path in PRESET_FOLDER.glob("*.toml")))

_zipf = lru_cache(maxsize=2)(rules.zipf)  # replicates share their bases
_log_ranks = lru_cache(maxsize=1)(lambda types: np.log(np.arange(1.0, types + 1)))


class Scenario(Fields):
    """Every setting of one ecology. The defaults are the paper's `recursion`."""

    @model_validator(mode="before")
    @classmethod
    def _fill_in(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        implied: dict[str, int | None] = {} if given.get("alpha") is None else {"mediation": None}
        if given.get("base") is not None:
            given = given | {"base": column(given["base"], "base", ranked=True)}
            implied["types"] = len(given["base"])
        if isinstance(types := (implied | given).get("types"), int | float) and 0 < types < np.inf:
            implied["tail_rank"] = _usual_tail_rank(types)
        return implied | given

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        consistency.check(self)
        return self

    def changed(
        self, settings: Mapping[str, Any] | None, *, beside: Mapping[str, Any] | None = None
    ) -> Scenario:
        """A copy with these settings, validated again. Dotted keys reach nested ones.

        None restores a default. A setting that could have no effect is refused, unless it is one
        of the further ones `beside` them.
        """
        if not (settings or beside):
            return self
        given, change = changes.leaves(changes.nested(settings or {})), dict(settings or {})
        if {"base", "types"} & {*change} and self.tail_rank == _usual_tail_rank(self.types):
            change.setdefault("tail_rank", None)
        scenario = self.with_values(change | dict(beside or {}))
        keys = {*given, *(beside or ())} - scenario.agent_settings.keys()
        for key, reason in consistency.idle_among(scenario, keys):
            if any(f"{each}.".startswith(f"{key}.") for each in given):
                raise InputError(f"{key} would have no effect: {reason}")
        return scenario

    def with_values(self, settings: Mapping[str, Any]) -> Scenario:
        """As `changed`, but a setting with no effect is taken too, and the tail's edge stays."""
        change, own = changes.nested(settings), {}
        if self.agent_settings:
            change, own = changes.split(change, lambda key: shared_key(key) in self.agent_settings)
        current = self._set_values()
        if change.get("mediation") is not None:
            current.pop("alpha", None)
        if change.get("alpha") is not None:
            current.pop("mediation", None)
        if "base" in change:
            current.pop("types", None)
        if {"base", "types"} & set(change):
            current["tail_rank"] = self.tail_rank
        if own:
            current["agent_settings"] = with_changes(self.agent_settings, own)
        try:
            return Scenario.model_validate(changes.merged(current, change))
        except ValidationError as error:
            raise changes.explained(error, Scenario, self.agent_settings) from None

    def frozen(self, generation: int) -> Scenario:
        """A copy in which s, w_H and a scheduled m stay as they are at `generation`."""

        def held(admission: Any, decay: Any) -> dict[str, float]:
            admission = level(admission, generation)
            if not (isinstance(admission, float) and isinstance(decay, float)):
                raise InputError("a drawn admission or admission_decay cannot be frozen")
            now = min(rules.remapped_admission(generation, admission, decay), 1.0)
            return {"admission": now, "admission_decay": 0.0}

        values = self._set_values()
        values |= held(self.admission, self.admission_decay)
        for name in ("synthetic_share", "mediation"):
            values[name] = level(getattr(self, name), generation)
        for name, trainer in self.trainers.items():
            if {"admission", "admission_decay"} & trainer.curator.model_fields_set:
                traits = casting.curator_traits(self, name)
                own = held(traits.admission, traits.admission_decay)
                values["trainers"][name]["curator"] |= own
        return Scenario.model_validate(values)

    def number(self, key: str) -> float | None:
        """What a dotted key is set to or inherits, if that is one number."""
        found: Any = self.agent_settings.get(key, self.agent_settings.get(shared_key(key)))
        if found is None:
            found, parts = casting.table_at(self, key.split("."))
            for part in parts:
                found = getattr(found, part, None)
        return float(found) if type(found) in (int, float) else None

    def is_whole(self, key: str) -> bool:
        """Whether a dotted key names a setting that takes only whole numbers."""
        if (own := self.agent_settings.get(shared_key(key))) is not None:
            return type(own) is int
        return key.rpartition(".")[2] in _whole_names()

    def base_distribution(self) -> np.ndarray:
        """H0, by rank."""
        if self.base is None:
            base = _zipf(self.types, self.zipf_exponent).copy()
        else:
            base = _steepened(self.base.array / self.base.array.sum(), self.base_steepening)
        return _steepened(base, self.tail_steepening, after=self.tail_rank + 0.25)

    def pretrained_distribution(self, base: np.ndarray) -> np.ndarray:
        """The pretrained base, which by default is H0, `base`."""
        if self.pretrained_base is not None:
            base = self.pretrained_base.array / self.pretrained_base.array.sum()
        elif self.pretrained_exponent is not None:
            base = _zipf(self.types, self.pretrained_exponent)
        return _steepened(base, self.leak_steepening)

    def to_mapping(self) -> dict[str, Any]:
        """The settings, less any that would be refused, as plain values for `load_scenario`."""
        everything = self.model_dump(mode="json", exclude_none=True)
        tables = {name for name, field in Scenario.model_fields.items() if field.default_factory}
        chosen = self.model_dump(mode="json", exclude_none=True, exclude_unset=True, include=tables)
        values = {name: value for name, value in everything.items() if name not in tables} | chosen
        while idle := dict(consistency.idle_among(self, changes.leaves(values))):
            values = changes.split(values, idle.__contains__)[0]
        return values

    def as_written(self) -> changes.SettingValues:
        """The same as a user writes it, which loads only beside the agents that it was made for."""
        values = self.to_mapping()
        return changes.merged(values, changes.nested(values.pop("agent_settings", {})))

    def to_toml(self) -> str:
        """The text of a scenario file."""
        return tomli_w.dumps(self.as_written())

    def _set_values(self) -> dict[str, Any]:
        values = self.model_dump(exclude_unset=True, exclude_none=True, exclude={*COLUMNS})
        values |= {name: own for name in COLUMNS if (own := getattr(self, name)) is not None}
        return values | self.model_dump(include={"synthetic_share"})


type ScenarioLike = Scenario | str | Path | Mapping[str, Any]


def load_scenario(
    scenario: ScenarioLike,
    settings: Mapping[str, Any] | None = None,
    agents: type | Iterable[type] | None = None,
) -> Scenario:
    """A preset by name, a TOML file, a mapping or a Scenario, with `settings` changed.

    A file or mapping may name a preset to start from, as `extends`. The annotated fields of your
    own `agents` are settings too.
    """
    if isinstance(scenario, Mapping):
        given = dict(scenario)
        start = _preset(str(given.pop("extends"))) if "extends" in given else Scenario()
        scenario = load_scenario(start, given, agents)
    elif isinstance(scenario, str) and scenario in PRESETS:
        scenario = _preset(scenario)
    elif isinstance(scenario, str | Path):
        is_file = Path(scenario).suffix or Path(scenario).is_file()
        scenario = _read(Path(scenario), agents) if is_file else _preset(str(scenario))
    elif not isinstance(scenario, Scenario):
        raise InputError(f"a scenario is a preset, a TOML file or a mapping, not {scenario!r}")
    if (defaults := declared_by(agents)).keys() - scenario.agent_settings.keys():
        scenario = scenario.with_values({"agent_settings": defaults | scenario.agent_settings})
    return scenario.changed(settings)


@cache
def _preset(name: str) -> Scenario:
    if name not in PRESETS:
        raise unknown_name("preset", name, PRESETS)
    return _read(PRESET_FOLDER / f"{name}.toml")


def _read(path: Path, agents: type | Iterable[type] | None = None) -> Scenario:
    if not path.is_file():
        raise InputError(f"{path}: no such file. The presets are {', '.join(PRESETS)}")
    with changes.toml_file(path) as given:
        if not given:
            raise InputError('it has no settings: give at least extends = "PRESET"')
        for name in COLUMNS:
            if isinstance(given.get(name), str):
                given[name] = path.parent / given[name]
        return load_scenario(given, agents=agents)


@cache
def _whole_names() -> set[str]:
    schema = Scenario.model_json_schema()
    tables = (table.get("properties", {}) for table in (schema, *schema["$defs"].values()))
    return {
        name
        for table in tables
        for name, field in table.items()
        if any(form.get("type") == "integer" for form in field.get("anyOf", [field]))
    }


def _steepened(shares: np.ndarray, exponent: float, after: float = 1.0) -> np.ndarray:
    """The distribution that falls by this extra power of rank, past the rank `after`."""
    if not exponent:
        return shares
    weights = shares * np.exp(-exponent * np.maximum(_log_ranks(shares.size) - np.log(after), 0))
    return weights / weights.sum()


def _usual_tail_rank(types: float) -> int:
    return max(round(0.4 * types), 1)
