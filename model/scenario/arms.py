"""The design of a laboratory lineage's arms, as its user declares it."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import ValidationError

from ..errors import InputError, unknown_name
from ..traits import Settings, Share, Tokens
from . import changes
from .roles import Data

type ArmsLike = str | Path | Mapping[str, Any]


class Arm(Settings):
    """How each generation of one arm was made from the last."""

    synthetic_share: Share
    """The share of each corpus that the last model wrote. The rest is human text."""
    data: Data = "replace"
    """Whether a model trains on the newest corpus alone, or on earlier ones too."""
    human_text: Literal["fresh", "reuse"] = "fresh"
    """Whether the human part is new each generation, or comes from the same pool."""
    source: Literal["corpus", "model"] | None = None
    """Whether the texts are a training corpus or a model's output. By default, as measured."""
    training_tokens: Tokens | None = None
    """The size of each corpus, if the table does not give it."""

    @property
    def unfitted(self) -> str | None:
        """What the arm does that the fit cannot follow."""
        if self.data != "replace":
            return "accumulates its data"
        reused = self.human_text == "reuse" and self.synthetic_share < 1
        return "reuses its human text" if reused else None


def read_arms(
    arms: ArmsLike | None, settings: Mapping[str, Any], names: list[str]
) -> tuple[dict[str, Arm], dict[str, Any]]:
    """Each named arm's design, if any is declared, and the settings that are not part of one.

    `arms` has a table for each arm, and `settings` may add to it as ARM.KEY. A key that names no
    arm applies to all.
    """
    given = {key: dict(x) if isinstance(x, Arm) else x for key, x in _load(arms).items()}
    shared = {key: given.pop(key) for key in [*given] if not isinstance(given[key], Mapping)}
    designs, rest = {str(name): dict(keys) for name, keys in given.items()}, {}
    for key, value in settings.items():
        name, dot, field = key.rpartition(".")
        if dot and (name in names or field in Arm.model_fields):
            designs.setdefault(name, {})[field] = value
        else:
            rest[key] = value
    if not (designs or shared or {"data", "human_text", "source"} & rest.keys()):
        return {}, rest
    shared |= {key: rest.pop(key) for key in Arm.model_fields if key in rest}
    # A file may describe arms that were left out of this fit, but a setting is meant for it.
    for name in designs.keys() - given.keys() - {*names}:
        raise unknown_name("arm", name, names)
    designs = {name: shared | designs.get(name, {}) for name in names}
    if missing := [name for name in names if "synthetic_share" not in designs[name]]:
        example = f"--set {missing[0] + '.' if missing[0] else ''}synthetic_share=1"
        raise InputError(
            f"no synthetic_share is declared for {', '.join(missing) or 'this table'}: add it to "
            f"the file of arms, or give it as in {example}"
        )
    return {name: _checked(name, design) for name, design in designs.items()}, rest


def arm_settings(arms: Mapping[str, Arm]) -> dict[str, object]:
    """Their design as ARM.KEY, less what is the default."""
    stated = {name: arm.model_dump(exclude_defaults=True) for name, arm in arms.items()}
    return {f"{name}.{key}".lstrip("."): x for name in stated for key, x in stated[name].items()}


def _load(arms: ArmsLike | None) -> Mapping[str, Any]:
    if not isinstance(arms, str | Path):
        return arms or {}
    try:
        return tomllib.loads(Path(arms).read_text(encoding="utf-8-sig"))
    except (OSError, tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{arms} cannot be read as TOML in UTF-8: {error}") from None


def _checked(name: str, design: Mapping[str, Any]) -> Arm:
    try:
        return Arm.model_validate(design)
    except ValidationError as error:
        raise InputError(f"arm '{name}': {changes.explained(error, Arm)}") from None
