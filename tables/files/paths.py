"""What the names of files and folders say: the condition, the series and the time.

Paths are judged together, since a part that is the same in all of them tells none apart.
"""

import calendar
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Literal

import pandas as pd

from ...model.errors import InputError
from .sheets import some

type Time = Literal["generation", "date"]

NO_CONDITION, NO_SERIES = "(top folder)", "(none)"  # of a path without one, among paths with one
_FEW_ARMS = 8  # a study seldom has more, and a period seldom has so few documents
# What each key is usually called, in a header or before its number.
KEY_NAMES = {
    "condition": ("condition", "arm", "regime", "treatment", "strategy"),
    "series": ("series", "seed", "replicate", "rep", "run", "trial", "repeat", "chain", "lineage"),
    "generation": ("generation", "gen", "iteration", "iter", "round", "cycle"),
}
_MONTHS = [name.lower() for name in calendar.month_name[1:]]
_CUT = "\0"  # stands where the time was
_ENDING = re.compile(r"(?i)\.(te?xt|md|[ct]sv|jsonl?|ndjson|parquet|xls[xm])(\.(gz|bz2|xz|zst))?$")
# A word, its number, and then nothing that would make that a size, a decimal or a date.
_NUMBERED = (
    r"(?:(?<![A-Za-z])|(?<=[a-z])(?=[A-Z]))(?i:{})[\s_=.#-]*(\d+)"
    r"(?!\d|[A-Za-z](?![A-Za-z])|\.\d|-\d\d-\d\d)"
)
GENERATION, SERIES = (
    re.compile(_NUMBERED.format("|".join(KEY_NAMES[key]))) for key in ("generation", "series")
)
_LABEL = rf"(?i)^(?:(?:{'|'.join(KEY_NAMES['generation'])}|step|g|t)(?:[ _.#=]+|-)?)?(\d{{1,3}})$"
_LAST_RESORT = re.compile(_NUMBERED.format("g|epoch|model"))
_DOCUMENT = re.compile(
    _NUMBERED.format("doc|document|text|sample|prompt|file|part|shard|chunk|batch") + r"|\d+-of-\d+"
)
_DATE = re.compile(
    r"(?<!\d)(?<!\d\.)((?:1[5-9]|2[01])\d\d)(?:[-_/ ]?([Qq][1-4])"
    r"|(?:[-_.]?|(?<![^/]\d{4})/)(0[1-9]|1[0-2]|(?<=\D)[1-9](?=/|-\d))"
    r"(?:[-_/.]?(0[1-9]|[12]\d|3[01]|(?<=-)[1-9])(?:T?\d{4}(?:\d\d)?)?)?)?(?!\d)"
)
_MONTH = "|".join(f"{name[:3]}(?:{name[3:]})?" for name in _MONTHS)
_NAMED_MONTH = re.compile(
    rf"(?i)(?<![^\W_])(?:(\d{{4}})[-_/ ]?({_MONTH})|({_MONTH})[-_ ]?(\d{{4}}))(?![^\W_])"
)
_NUMBERED_FOLDER = re.compile(r"(?<![^/])(\d{1,3})(?=/)")
_NUMBERED_FILE = re.compile(r"(?<=/)(\d\d?)$")
_STAMP = re.compile(r"\d[\d_:T -]*")  # a number, or a run's date and time


@dataclass(frozen=True)
class Place:
    """Where one path's contents belong. What no path says is None."""

    condition: str | None = None
    series: str | None = None
    generation: int | None = None
    date: str | None = None  # such as 2021, 2021-Q1, 2021-03 or 2021-03-04

    @property
    def timed(self) -> bool:
        return self.generation is not None or self.date is not None


@dataclass(frozen=True)
class Paths:
    """The place of each path, and sentences that say how they were read."""

    places: dict[str, Place]
    notes: list[str]


def as_generation(label: str) -> str:
    """'gen3' for a label such as 'Generation 3', 'G3', 'step_3' or '3'. Others stay as they are."""
    return re.sub(_LABEL, r"gen\1", label)


def generation_numbers(cells: pd.Series) -> pd.Series:
    """Cells of text, with '3' for 'Gen 3'."""
    return cells.str.replace(_LABEL, r"\1", regex=True)


def period_in(header: str) -> re.Match[str] | None:
    """The period that a header names, as in 2021, gen_3 or replace_gen3."""
    return GENERATION.search(as_generation(header)) or _DATE.search(header)


def places_in_headers(headers: Iterable[str]) -> dict[str, Place]:
    """The place of each header that names a period."""
    periods = {header: as_generation(header) for header in headers if period_in(header)}
    places = read_paths(list(periods.values())).places
    return {header: places[period] for header, period in periods.items()}


def read_paths(
    paths: Sequence[str], *, column: Time | None = None, documents: bool = False
) -> Paths:
    """Read relative paths, written with `/`. A path with no time is for the caller to refuse.

    Args:
        column: The kind of time that the files hold themselves, if any. A bare number in a path
            is then a series.
        documents: Whether a file may be one of many in its period, so that its name may mean
            nothing. Otherwise all that differs between paths is a condition or a series.
    """
    if not paths:
        return Paths({}, [])
    stems = [_ENDING.sub("", path) for path in paths]
    seeds = [[found[0] for found in SERIES.finditer(stem)] for stem in stems]
    stems = [_NAMED_MONTH.sub(_month, SERIES.sub("_", stem)) for stem in stems]
    kind, marks = _find_times(paths, stems, column)
    times = [mark and _value(mark) for mark in marks]
    rests = [_cut(mark) if mark else stem for stem, mark in zip(stems, marks, strict=True)]
    folders = [rest.split("/")[:-1] for rest in rests]
    names = [rest.rpartition("/")[2] for rest in rests]
    if documents:
        periods = list(zip(map(tuple, folders), map(tuple, seeds), times, strict=True))
        names = _arms_in_names(names, periods, times, (column or kind) == "generation")
    parts = [[*map(_trim, [*above, name])] for above, name in zip(folders, names, strict=True)]
    if not any(seeds):
        stamps = [_stamps(level) for level in zip_longest(*parts, fillvalue="")]
        seeds = _varying([[p for at, p in enumerate(path) if p in stamps[at]] for path in parts])
        parts = [[p for at, p in enumerate(path) if p not in stamps[at]] for path in parts]
        runs = set(zip(map(tuple, seeds), times, strict=True))
        if not column and len(runs) == len(set(times)) > 1:  # they only stamp each period
            seeds = [[] for _ in paths]
    conditions = _varying(parts)
    if not any(conditions):  # a lone arm keeps its folder's name
        tops = (path[: len(above)] for path, above in zip(parts, folders, strict=True))
        conditions = [[*filter(None, top)][:1] for top in tops]
    if len({re.sub(r"[\W\d_]+$", "", seed).lower() for path in seeds for seed in path}) == 1:
        seeds = [[re.sub(r"^\D+", "", seed) for seed in path] for path in seeds]
    keys = list(zip(map(tuple, conditions), map(tuple, seeds), times, strict=True))
    sharing = Counter(keys if documents else ())
    pooled = [path for path, key in zip(paths, keys, strict=True) if sharing[key] > 1]
    places = {}
    labels = _labels(conditions, NO_CONDITION), _labels(seeds, NO_SERIES)
    for path, condition, series, time in zip(paths, *labels, times, strict=True):
        if not time or column in (kind, "generation"):
            places[path] = Place(condition, series)
        elif kind == "date":
            places[path] = Place(condition, series, date=time)
        else:
            places[path] = Place(condition, series, generation=int(time))
    return Paths(places, _describe(places, pooled))


def _find_times(
    paths: Sequence[str], stems: list[str], column: Time | None
) -> tuple[Time, list[re.Match[str] | None]]:
    """A named generation comes before a date, and a date before a bare number."""
    unnamed = (_NUMBERED_FOLDER, _LAST_RESORT)
    if all(map(_NUMBERED_FILE.search, stems)) and any(stem.endswith("/0") for stem in stems):
        unnamed += (_NUMBERED_FILE,)  # documents are seldom so few, or counted from 0
    patterns = (GENERATION, _DATE, *(() if column else unnamed))
    found_by = {pattern: [list(pattern.finditer(stem)) for stem in stems] for pattern in patterns}
    dates, bare = found_by[_DATE], found_by.get(_NUMBERED_FOLDER, [])
    leading = any(f"/{mark[0]}" in f"/{mark.string}" for found in dates for mark in found)
    if column == "generation" or (_differ(bare) and not (_differ(dates) and leading)):
        del found_by[_DATE]  # it dates the run, or is a size such as 2048
    reach = {pattern: sum(map(bool, found)) for pattern, found in found_by.items()}
    candidates = next(found_by[p] for p in reach if 2 * reach[p] >= max(reach.values()))
    kind = "date" if candidates is dates else "generation"
    marks = []
    for path, found in zip(paths, _likeliest(candidates, candidates is bare), strict=True):
        mark = max(found, key=lambda mark: len(_value(mark)), default=None)
        for other in found:
            if mark and not column and not _agrees(mark, other):
                raise InputError(
                    f"{path}: either '{mark[0]}' or '{other[0]}' could be the {kind}. Rename the "
                    "other, as in replace/seed1/gen3/doc17.txt, or give the time in a column"
                )
        marks.append(mark)
    return kind, marks


def _likeliest(candidates: list[list[re.Match[str]]], bare: bool) -> list[list[re.Match[str]]]:
    """Of several times in a path, those that change from path to path and fill a whole name."""
    fewest = min(map(len, filter(None, candidates)), default=0)
    values = [{_value(found[at]) for found in candidates if found} for at in range(fewest)]
    idle = {at for at in range(fewest) if len(values[at]) == 1}
    if bare:  # generations count from 0 or 1, as seeds may not
        idle |= {at for at in range(fewest) if not counts_up(values[at])}
    if len(idle) < fewest:
        candidates = [[m for at, m in enumerate(found) if at not in idle] for found in candidates]
    if any(mark.re is _DATE for found in candidates for mark in found[:1]):
        candidates = [
            [mark for mark in found if f"/{mark[0]}/" in f"/{mark.string}/"] or found
            for found in candidates
        ]
    fewest = min(map(len, filter(None, candidates)), default=0)
    return [found[:fewest] for found in candidates]


def _value(mark: re.Match[str]) -> str:
    if mark.re is _DATE:
        return "-".join(part.upper().zfill(2) for part in mark.groups() if part)
    return str(int(mark[1]))


def _month(found: re.Match[str]) -> str:
    number = [name[:3] for name in _MONTHS].index((found[2] or found[3])[:3].casefold()) + 1
    return f"{found[1] or found[4]}-{number:02}"


def _differ(candidates: list[list[re.Match[str]]]) -> bool:
    return len({tuple(map(_value, found)) for found in candidates if found}) > 1


def _cut(mark: re.Match[str]) -> str:
    """A path without its time, however often it gives that."""
    if mark.re in (_NUMBERED_FOLDER, _NUMBERED_FILE):
        return mark.string[: mark.start()] + _CUT + mark.string[mark.end() :]
    return mark.re.sub(lambda other: _CUT if _agrees(mark, other) else other[0], mark.string)


def _agrees(mark: re.Match[str], other: re.Match[str]) -> bool:
    return f"{_value(mark)}-".startswith(f"{_value(other)}-")


def counts_up(numbers: Iterable[str]) -> bool:
    """Whether these are 0, 1, 2… or 1, 2, 3…"""
    distinct = set(map(int, numbers))
    return len(distinct) > 1 and distinct | {0} == set(range(max(distinct) + 1))


def _stamps(level: Sequence[str]) -> set[str]:
    """The numbers that only tell runs apart. Round ones, or those beside decimals, set an arm."""
    stamps = set(filter(_STAMP.fullmatch, level))
    round_ = all(part.isdecimal() and int(part) % 5 == 0 for part in stamps)
    return set() if round_ or any(re.fullmatch(r"\d*\.\d+", part) for part in level) else stamps


def _arms_in_names(
    names: list[str], periods: Sequence[object], times: list[str | None], generations: bool
) -> list[str]:
    """What is left of files' names if they name arms, and nothing if they name documents."""
    beside_time = any(_CUT in name for name in names)
    names = [_DOCUMENT.sub("", re.sub(r"(?<=\w\0)[\d_:T -]+$", "", name)) for name in names]
    numbers = [found[0] for name in names if (found := re.search(r"(?<![\d.=])\d+$", name))]
    labelled = any(re.search(r"\0.*[^\W\d_]|(?i:model|arm)_?\d", n) for n in names)  # gen0_arm1
    if counts_up(numbers) and not (labelled and len(set(numbers)) <= _FEW_ARMS):
        names = [name.rstrip("0123456789") for name in names]
    telling = r"[^\W\d_]\S|\d\.\d" + (r"|^\w+$" if beside_time and generations else "")
    names = [name if re.search(telling, name) else "" for name in map(_trim, names)]
    rivals = Counter(period for period, _ in set(zip(periods, names, strict=True)))
    spans = Counter(name for name, _ in set(zip(names, times, strict=True)))
    recur = sum(spans[name] > 1 for name in names) > len(names) / 2
    few = generations and len(spans) <= _FEW_ARMS
    # Arms run side by side, and presidents one after another.
    side_by_side = sum(count > 1 for count in rivals.values()) > (0 if few else len(rivals) / 2)
    signs = beside_time + recur + few + (generations and not any(times))
    return names if side_by_side and signs >= 2 else [""] * len(names)


def _trim(part: str) -> str:
    return re.sub(r"[\s_.,-]*\0[\s_.,-]*|[_-]*__[_-]*|-_-", "_", part).strip(" _.,-")


def _varying(paths: list[list[str]]) -> list[list[str]]:
    common = set.intersection(*map(set, paths)) | {""}
    return [[part for part in dict.fromkeys(path) if part not in common] for path in paths]


def _labels(paths: list[list[str]], missing: str) -> list[str | None]:
    absent = missing if any(paths) else None
    return ["/".join(path) or absent for path in paths]


def _describe(places: dict[str, Place], pooled: list[str]) -> list[str]:
    example, place = max(reversed(places.items()), key=lambda item: item[0].count("/"))
    said = [f"{key} {value}" for key, value in vars(place).items() if value is not None]
    notes = [f"{example} is read as {', '.join(said)}."] if said else []
    for key, plural in (("condition", "conditions"), ("series", "series")):
        labels = [*dict.fromkeys(getattr(place, key) for place in places.values())]
        if len(labels) > 1:
            notes.append(f"The paths give {len(labels):,} {plural}: {some(labels, _FEW_ARMS)}.")
    if pooled:
        notes.append(
            f"Files such as {pooled[0]} and {pooled[1]} are pooled within each period. "
            "If they are arms or seeds, give each a folder."
        )
    return notes
