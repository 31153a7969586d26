"""Options that several commands share, and the way from options to a function's arguments."""

import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.models import OptionInfo

from ..model.errors import InputError

ScenarioName = Annotated[
    str, typer.Argument(metavar="SCENARIO", help="A TOML file, or a preset such as full-loop.")
]
OutFolder = Annotated[Path, typer.Option("--out", metavar="DIR", help="Folder for the results.")]
Seed = Annotated[int | None, typer.Option(help="Random seed. It is recorded with the result.")]
Repeated = list[str] | None


def repeated(name: str, form: str, meaning: str) -> OptionInfo:
    return typer.Option(name, metavar=form, help=f"{meaning} Repeatable.")


Set = Annotated[Repeated, repeated("--set", "KEY=VALUE", "Give a setting a value.")]
Known = Annotated[Repeated, repeated("--known", "KEY=VALUE", "Tell the fit this value.")]
Prior = Annotated[Repeated, repeated("--prior", "NAME=LOW,HIGH", "A prior, as its 90% range.")]
Free = Annotated[
    Repeated,
    repeated("--free", "KEY=LOW..HIGH", "Fit this setting of the agents, within this range."),
]
ScenarioOption = Annotated[
    str | None,
    typer.Option(metavar="FILE", help="With --free: a TOML file or a preset, for the rest."),
]
Where = Annotated[Repeated, repeated("--where", "COLUMN=VALUE", "Keep only these rows.")]
Column = Annotated[
    Repeated, repeated("--column", "NAME=HEADER", "Read your own header as this column.")
]
Agent = Annotated[
    Repeated, repeated("--agent", "FILE.py:CLASS", "Run this file and use its agent.")
]
Tables = Annotated[
    list[Path], typer.Argument(metavar="TABLE...", help="Tables, JSON files or folders of results.")
]
Period = Annotated[
    str | None, typer.Option(metavar="TIME", help='One generation of a dated table, as "2 years".')
]
Condition = Annotated[str | None, typer.Option(help="Which of a fit's conditions.")]
Workers = Annotated[int | None, typer.Option(min=1, help="Local workers. Default: one a core.")]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Join this Dask cluster instead.")
]
Language = Annotated[str | None, typer.Option(metavar="CODE", help="The text's wordfreq language.")]
Ranks = Annotated[
    str, typer.Option(metavar="SOURCE", help="Word ranks: wordfreq, or a file of words.")
]
TailRank = Annotated[
    int | None, typer.Option(help="Words ranked past this are the tail. Default: 20000.")
]
Baseline = Annotated[
    str | None,
    typer.Option(metavar="PERIODS", help="Such as 2018..2021. Default: the first period."),
]
Freeze = Annotated[
    bool, typer.Option("--freeze", help="Count only the words of the baseline or your list.")
]
TokenKind = Annotated[
    str | None,
    typer.Option(metavar="KIND", help="What a word is: letters, alphanumeric or whitespace."),
]
Encoding = Annotated[str | None, typer.Option(metavar="NAME", help="The text files' encoding.")]


def arguments(**given: Any) -> dict[str, Any]:
    """A command's options, which bear the names of its function's arguments, as those arguments."""
    return {name: _READERS[name](x) if name in _READERS else x for name, x in given.items()}


def word_list(ranks: str) -> str | None:
    """The file that --ranks names, if it names one."""
    return None if ranks in ("wordfreq", "baseline") else ranks


def _pairs(items: Repeated) -> list[tuple[str, str]]:
    split = [item.partition("=") for item in items or []]
    for key, equals, value in split:
        if not (key.strip() and equals and value.strip()):
            raise InputError(f"'{key}{equals}{value}' is not of the form KEY=VALUE")
    return [(key.strip(), value.strip()) for key, _, value in split]


def settings(items: Repeated) -> dict[str, object]:
    """KEY=VALUE pairs with each value read as in a TOML file. A bare word is text."""
    return {key: _toml_value(value) for key, value in _pairs(items)}


def _ranges(items: Repeated) -> dict[str, list[object]]:
    return {
        name: [_toml_value(end) for end in ends.strip("[]()").split(",")]
        for name, ends in _pairs(items)
    }


def _bounds(items: Repeated) -> dict[str, list[object]]:
    found: dict[str, list[object]] = {}
    for key, text in _pairs(items):
        if key in found or text.count("..") != 1 or "..." in text:
            raise InputError(f"--free {key}={text} must be KEY=LOW..HIGH, once for each setting")
        found[key] = [_toml_value(end) for end in text.split("..")]
    return found


def _selections(items: Repeated) -> dict[str, list[str]]:
    """Several values for one column keep the rows with any of them."""
    chosen: dict[str, list[str]] = {}
    for column, value in _pairs(items):
        chosen.setdefault(column, []).append(value)
    return chosen


def _agent(name: str) -> type:
    from ..agents.loading import load_agent

    return load_agent(name)


def _toml_value(text: str) -> object:
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        try:
            return float(text)  # TOML refuses ".5"
        except ValueError:
            return text


_READERS: dict[str, Callable[[Any], object]] = {
    **dict.fromkeys(("settings", "known", "costs", "noise"), settings),
    "priors": _ranges,
    "free": _bounds,
    "where": _selections,
    "columns": lambda items: dict(_pairs(items)),
    "candidates": lambda text: None if text is None else text.replace(",", " ").split(),
    "table": lambda paths: paths if len(paths) > 1 else paths[0],
    "agents": lambda names: [_agent(name) for name in names or ()],
}
