"""What every stored result shares.

A field's name is its key in JSON. One with a default is written only where it was given, and may
be missing from an older result.
"""

from collections.abc import Mapping
from math import isnan, nan
from typing import Annotated, Any, ClassVar, Self

from pydantic import BaseModel, BeforeValidator, PlainSerializer, ValidationError

from ...model.errors import InputError
from ..writing.storage import read_record, record

# A number that may be missing: NaN here, and null in JSON.
type Number = Annotated[
    float,
    BeforeValidator(lambda value: nan if value is None else value),
    PlainSerializer(lambda value: None if isnan(value) else value),
]


class Result(BaseModel, frozen=True):
    """Any part of a result."""


class Record(Result, frozen=True):
    """The whole of one, with what it was made from."""

    kind: ClassVar[str]
    seed: int
    versions: dict[str, str] = {}

    def to_attrs(self) -> dict[str, str]:
        return record(self.kind, **self.model_dump(exclude_unset=True))

    @classmethod
    def from_attrs(cls, attrs: Mapping[Any, object]) -> Self:
        try:
            return cls.model_validate(read_record(attrs, cls.kind))
        except ValidationError:
            raise InputError(f"the record of this {cls.kind} is damaged: make it anew") from None


class Interval(Result, frozen=True):
    """A median with its 90% interval."""

    median: Number
    low: Number
    high: Number


UNKNOWN = Interval(median=nan, low=nan, high=nan)
