"""Options that several commands share."""

import tomllib
from pathlib import Path
from typing import Annotated, Any

import typer

from ..model.errors import InputError

ScenarioName = Annotated[
    str, typer.Argument(metavar="SCENARIO", help="A TOML file, or a preset such as full-loop.")
]
OutFolder = Annotated[Path, typer.Option("--out", metavar="DIR", help="Folder for the results.")]
Seed = Annotated[int | None, typer.Option(help="Random seed. It is recorded with the result.")]
Set = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Give a setting a value. Repeatable."),
]
Prior = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME=LOW,HIGH", help="A prior, as its 90% range. Repeatable."),
]
Where = Annotated[
    list[str] | None,
    typer.Option(metavar="COLUMN=VALUE", help="Keep only these rows. Repeatable."),
]
Column = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME=HEADER", help="Read your own header as this column. Repeatable."),
]
Agent = Annotated[
    list[str] | None,
    typer.Option(metavar="FILE.py:CLASS", help="Run this file and use its agent. Repeatable."),
]
Workers = Annotated[int | None, typer.Option(min=1, help="Local workers. Default: one a core.")]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Join this Dask cluster instead.")
]


def pairs(items: list[str] | None) -> list[tuple[str, str]]:
    """Split each KEY=VALUE."""
    split = [item.partition("=") for item in items or []]
    for key, equals, value in split:
        if not (key.strip() and equals and value.strip()):
            raise InputError(f"'{key}{equals}{value}' is not of the form KEY=VALUE")
    return [(key.strip(), value.strip()) for key, _, value in split]


def settings(items: list[str] | None) -> dict[str, Any]:
    """KEY=VALUE pairs with each value read as in a TOML file. A bare word is text."""
    return {key: _toml_value(value) for key, value in pairs(items)}


def ranges(items: list[str] | None) -> dict[str, Any]:
    """NAME=LOW,HIGH pairs."""
    return {
        name: [_toml_value(end) for end in ends.strip("[]()").split(",")]
        for name, ends in pairs(items)
    }


def selections(items: list[str] | None) -> dict[str, list[str]]:
    """COLUMN=VALUE pairs. Several values for one column keep the rows with any of them."""
    chosen: dict[str, list[str]] = {}
    for column, value in pairs(items):
        chosen.setdefault(column, []).append(value)
    return chosen


def _toml_value(text: str) -> Any:
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        try:
            return float(text)  # TOML refuses ".5"
        except ValueError:
            return text
