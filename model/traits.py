"""The kinds of value that a setting can take: a number, a distribution or a curve in time."""

from functools import lru_cache
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    Tag,
    model_validator,
)
from pydantic_core import PydanticCustomError

from . import rules


def _not_a_switch(value: Any) -> Any:
    if isinstance(value, bool):
        raise PydanticCustomError("int_type", "it must be a whole number")
    return value


Whole = Annotated[int, BeforeValidator(_not_a_switch)]  # 1e6 is a whole number; true is not
Number = Annotated[float, Field(strict=True)]
Share = Annotated[Number, Field(ge=0, le=1)]
Amount = Annotated[Number, Field(ge=0, le=1e9)]
Exponent = Annotated[Number, Field(ge=0, le=10)]
Steepening = Annotated[Number, Field(ge=-10, le=10)]
Temperature = Annotated[Number, Field(ge=0.1, le=100)]
Tokens = Annotated[Whole, Field(ge=1, le=10**13)]

_SHAPE_OF = {"lognormal": "sigma", "beta": "concentration", "uniform": "width", "pareto": "shape"}


class Settings(BaseModel):
    """A frozen table of settings that refuses unknown keys. Docstrings describe its fields."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        defer_build=True,
    )


class Distribution(Settings):
    """A trait that each agent draws once, independently of its other traits."""

    distribution: Literal["lognormal", "beta", "uniform", "pareto"]
    """The family. A trait between 0 and 1 takes `beta` or `uniform`."""
    mean: Amount | None = None
    """By default, the value that the trait would otherwise have."""
    sigma: Annotated[Number, Field(ge=0, le=5)] | None = None
    """Lognormal: the standard deviation of the logarithm."""
    concentration: Annotated[Number, Field(gt=0)] | None = None
    """Beta: the sum of its two parameters. Larger is narrower."""
    width: Amount | None = None
    """Uniform: from the lowest value to the highest."""
    shape: Annotated[Number, Field(gt=1)] | None = None
    """Pareto: the tail index. Nearer 1 is heavier."""

    @model_validator(mode="after")
    def _has_its_own_shape(self) -> Self:
        needed = _SHAPE_OF[self.distribution]
        if [name for name in _SHAPE_OF.values() if getattr(self, name) is not None] != [needed]:
            raise ValueError(f"a {self.distribution} distribution takes `{needed}` and `mean` only")
        return self

    def support(self) -> tuple[float, float]:
        """The lowest and highest value that a draw can take."""
        mean, shape = self._parameters()
        return {
            "lognormal": (0.0, np.inf),
            "beta": (0.0, 1.0 if mean <= 1 else np.inf),
            "uniform": (mean - shape / 2, mean + shape / 2),
            "pareto": (mean * (1 - 1 / max(shape, 1)), np.inf),
        }[self.distribution]

    def draw(self, generator: np.random.Generator, size: int) -> np.ndarray:
        """Independent draws with this mean."""
        mean, shape = self._parameters()
        match self.distribution:
            case "lognormal":
                return mean * generator.lognormal(-(shape**2) / 2, shape, size)
            case "pareto":
                return self.support()[0] * (1 + generator.pareto(shape, size))
            case "uniform":
                return generator.uniform(*self.support(), size)
            case "beta" if 0 < mean < 1:
                return generator.beta(mean * shape, (1 - mean) * shape, size)
        return np.full(size, mean)

    def _parameters(self) -> tuple[float, float]:
        return self.mean or 0.0, getattr(self, _SHAPE_OF[self.distribution])


class Logistic(Settings):
    """A share that moves from `start` to `end` over the generations."""

    start: Share
    """The level long before the midpoint."""
    end: Share
    """The level long after it."""
    rate: Amount
    """Steepness, per generation."""
    midpoint: Number
    """The generation at which it is halfway."""
    cap: Share = 1.0
    """It never exceeds this."""


def level(setting: Any, generation: int) -> Any:
    """The value at `generation` of a setting that may be a curve, or a list whose end is held."""
    if isinstance(setting, tuple):
        return setting[min(generation, len(setting) - 1)]
    if not isinstance(setting, Logistic):
        return setting
    return _curve(generation, **vars(setting))


def total(rates: float | tuple[float, ...], generations: int) -> float:
    """The sum of a rate, or of a list of them whose end is held, over the first generations."""
    if not isinstance(rates, tuple):
        return rates * generations
    return sum(rates[:generations]) + rates[-1] * max(generations - len(rates), 0)


@lru_cache(maxsize=4096)  # replicates and individual writers ask for the same points
def _curve(generation: int, cap: float, **shape: float) -> float:
    return min(float(rules.logistic(generation, **shape)), cap)


def inherit(beneath: Any, own: Any) -> Any:
    """`own` if it is set. A distribution with no mean takes the one beneath it."""
    if isinstance(own, Distribution) and own.mean is None:
        mean = beneath.mean if isinstance(beneath, Distribution) else beneath
        return own.model_copy(update={"mean": mean if isinstance(mean, float) else None})
    return beneath if own is None else own


def _form(value: Any) -> str:
    if isinstance(value, list | tuple):
        return "<list>"
    return _single_form(value)


def _single_form(value: Any) -> str:
    return "<table>" if isinstance(value, dict | BaseModel) else "<value>"


# Choosing the branch by form gives one error for a bad value, not one for each branch.
_BY_FORM, _VALUE, _TABLE = Discriminator(_single_form), Tag("<value>"), Tag("<table>")
_Drawn = Annotated[Distribution, _TABLE]
ShareTrait = Annotated[Annotated[Share, _VALUE] | _Drawn, _BY_FORM]
AmountTrait = Annotated[Annotated[Amount, _VALUE] | _Drawn, _BY_FORM]
TemperatureTrait = Annotated[Annotated[Temperature, _VALUE] | _Drawn, _BY_FORM]
_Rate = Annotated[Number, Field(ge=-1, le=1)]
_LIST, _SOME = Tag("<list>"), Field(min_length=1)
_Shares = Annotated[Share, _VALUE] | Annotated[tuple[Share, ...], _SOME, _LIST]
_OR_LIST = Discriminator(lambda value: "<list>" if isinstance(value, list | tuple) else "<value>")
Shares = Annotated[_Shares, _OR_LIST]
_Rates = Annotated[_Rate, _VALUE] | Annotated[tuple[_Rate, ...], _SOME, _LIST]
Rates = Annotated[_Rates, _OR_LIST]
Schedule = Annotated[_Shares | Annotated[Logistic, _TABLE], Discriminator(_form)]
Choice = Annotated[Annotated[str, _VALUE] | Annotated[dict[str, Amount], _TABLE], _BY_FORM]
Noise = Annotated[Annotated[Share, _VALUE] | Annotated[dict[str, Share], _TABLE], _BY_FORM]
