"""Results as they are saved, as one sheet with a column for each measure.

Folders, file names, the keys of nested JSON and the headers of a wide table all make one path to
each record. The paths are then read together, for condition, series and time.
"""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import islice

import numpy as np
import pandas as pd

from ...model.errors import InputError
from ..files.headers import split_unit
from ..files.numerals import is_blank
from ..files.paths import (
    GENERATION,
    SERIES,
    Time,
    as_generation,
    counts_up,
    generation_numbers,
    read_paths,
)
from ..files.periods import as_labels
from ..files.sheets import header_key, some
from .flatten import A_LIST
from .names import FROM_PATH, KEYS, LIST, PLACE, SPLITS, UNNAMED, VALUES, Names
from .shapes import widened

_WRAPPER = re.compile(
    r"(?i)^(results?|runs|arms|seeds|regimes|conditions|experiments|metrics|history|data|means?)$"
    r"|^(results|metrics|scores)_|_(results|metrics|scores)$"
)
_SPLIT = rf"(?i)(?:^|/)({'|'.join(SPLITS)})(?:_results|_metrics)?(?![^/])"
_SUMMARY = "means?|avg|average|median|std|sd|overall|aggregated?"
_SETTING = ("date", "step", "steps", "generations", "iterations", "rounds")  # may be a whole run's
_END = r"(?i)^$|final|last|best|summary|overall|total|average|aggregate|(?<![a-z])end"
_START = (
    r"(?i)(?<![a-z])(?:base(?:line)?|start|init(?:ial)?|origin(?:al)?|human|real|pretrained"
    r"|reference|gen(?:eration)?[\W_]*0+(?!\d))(?![a-z])"
)
_BARE = r"(?<![^/])\d{1,3}(?![^/])"
_FEW = 3  # so few are seeds or arms, beside a longer axis: they would hardly make a series


@dataclass
class Layout:
    """A sheet, which gains a column for each thing that its rows' paths and positions say."""

    name: str
    sheet: pd.DataFrame
    paths: pd.Series
    positions: pd.Series
    names: Names
    pivot: str | None = None  # the column of a long table that names each row's measure
    in_order: bool = False  # whether a place in a list is the generation
    others: list[str] = field(default_factory=list)  # fields that became no column
    notes: list[str] = field(default_factory=list)
    path_notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._tidy_keys()
        self.sheet, self.pivot = widened(self.sheet, self.paths, self.names)
        if self.pivot is not None:
            self.notes.append(f"Column '{self.pivot}' is taken to name each row's measure.")
        elif not self._outcomes:
            named = self.sheet.filter(regex="(?i)^(metric|measure)$")
            self.others += [*map(str, named.melt()["value"].dropna().unique())]
        self._one_split()
        if (self.paths + self.positions).str.len().any():
            self._unify()
            self._inherit()
            self._prune()
            self._place()

    @property
    def _outcomes(self) -> list[str]:
        return [*filter(self.names.is_outcome, self.sheet)]

    def _keep(self, rows: pd.Series) -> None:
        self.sheet = self.sheet.loc[rows]
        self.paths, self.positions = self.paths.loc[rows], self.positions.loc[rows]

    def _tidy_keys(self) -> None:
        """Leave out totals and means over seeds, and spell out the keys of the other rows."""
        sheet, key = self.sheet, self.names.key
        seeded = self.paths.str.count(SERIES.pattern) > 0
        summary = self.paths.str.contains(f"(?i)(?:^|/)(?:{_SUMMARY})(?:/|$)")
        summary &= ~seeded & seeded.any()
        words = {str(h): cells for h, cells in sheet.items() if cells.dtype == "str"}
        for header, cells in words.items():
            counted = key(header) == "series" or self.names.is_time(header)
            if counted or header == sheet.columns[0]:
                form = f"(grand )?total:?|sum{f'|{_SUMMARY}' * counted}"
                summary |= cells.str.fullmatch(form, case=False)
        if summary.any() and not summary.all():
            self.notes.append(f"Rows of totals or means, left out: {summary.sum():,}.")
        runs = [header for header in words if key(header) in KEYS[:2]]
        for header in (header for header in words if key(header) == "generation"):
            cells = generation_numbers(words[header])
            label = pd.concat([cells, sheet.loc[:, runs]], axis=1).bfill(axis=1).iloc[:, 0]
            start = label.astype("str").str.fullmatch(_START) & cells.notna().any()
            sheet[header] = cells if (cells == "0").any() else cells.mask(start, "0")
        time = next(filter(self.names.is_time, sheet), None)
        named = (h for h in words if (words[h].str.count(GENERATION.pattern) > 0).mean() > 0.5)
        if time is None and not self.paths.str.count(GENERATION.pattern).any():
            for header in islice(named, 1):  # a model's name, such as replace_gen3, is a path
                self.paths = (self.paths + "/" + sheet.pop(header).fillna("")).str.strip("/")
        for header in runs if time is not None else ():  # as in merged cells
            times, blank = sheet.loc[:, time], words[header].isna()
            if times.loc[~blank].nunique() == 1 < times.loc[blank].nunique():
                sheet[header] = sheet[header].groupby(self.paths).ffill()
        self._keep(~summary | summary.all())

    def _one_split(self) -> None:
        """Of a measure on training, validation and test text, keep the one most held out."""
        labels = self.sheet.filter(regex="(?i)^split$").astype("str").assign(path=self.paths)
        found = labels.iloc[:, 0].str.extract(_SPLIT)[0].str.lower()
        rank = found.map({split: at for at, split in enumerate(SPLITS)})
        for header in self._outcomes:
            held = ~is_blank(self.sheet.loc[:, header])
            if (worse := held & (rank > rank.loc[held].min())).any():
                self.sheet[header] = self.sheet[header].mask(worse)
                self.others += [f"{split} {header}" for split in found.loc[worse].unique()]

    def _unify(self) -> None:
        """Make one column of those that different files or branches spell differently."""
        filled, earlier = self.sheet.notna().groupby(self.paths).any(), defaultdict(list)
        for header in filter(header_key, list(self.sheet)):
            name, unit = split_unit(header)
            mapped = header in self.names.columns.values()
            alike = earlier[name if mapped else self.names.key(header) or name, unit]
            alike.sort(key=lambda other, name=name: split_unit(other)[0] != name)
            if apart := [other for other in alike if not np.any(filled[other] & filled[header])]:
                cells = as_labels(self.sheet.pop(header))
                self.sheet[apart[0]] = as_labels(self.sheet.loc[:, apart[0]]).fillna(cells)
                filled[apart[0]] |= filled[header]
            else:
                alike.append(header)

    def _inherit(self) -> None:
        """A line of settings, with neither time nor measure, holds for the lines below it."""
        sheet, times = self.sheet, [*filter(self.names.is_time, self.sheet)]
        settings = sheet.loc[:, times + self._outcomes].count(axis=1).eq(0) & self.positions.ne("")
        if times and settings.any() and not settings.all():
            above = sheet.where(settings, axis=0).groupby(self.paths).ffill()
            self.sheet = sheet.where(sheet.notna(), above)
            self._keep(~settings)

    def _prune(self) -> None:
        """Leave out the paths that lead to no measure, and the parts that only group measures."""
        names = self.names
        unwanted = [] if UNNAMED in names.columns.values() else [UNNAMED]
        held = {h: ~is_blank(self.sheet.loc[:, h]) for h in self._outcomes if h not in unwanted}
        found = pd.DataFrame(held, self.sheet.index).groupby(self.paths, sort=False).any()
        measures = {
            str(path): {header for header, has in zip(held, row, strict=True) if has}
            for path, row in zip(found.index, found.to_numpy(), strict=True)
            if row.any() or any(names.key(part) in VALUES for part in str(path).split("/"))
        }
        idle = [p for p in self.paths.unique() if p and p not in measures]
        idle = [path for path in idle if not re.search(_SPLIT, path)]
        self.others += idle if measures else [path.rpartition("/")[2] for path in idle]
        if measures:
            self._keep(self.paths.isin(list(measures)))
            self.sheet = self.sheet.drop(columns=unwanted, errors="ignore")
            self.paths = self.paths.map(_branches(measures))

    def _place(self) -> None:
        """Give each row the condition, series and time that its path and its lists say."""
        depth = self.positions.str.count("/")
        place = self.positions.str.extract(r"/(\d+)$")[0].where(depth == depth.max())
        outer = self.positions.str.replace(r"/\d+$", "", regex=True)
        lists = self.positions.where(place.isna(), outer).str.lstrip("/")
        lists = lists.where(lists.ne("") & depth.gt(0))
        times, column = self._find_time(place, lists.fillna(""))
        timed = self.paths.isin(self.paths.loc[times.notna()])
        start = ~timed & timed.any() & (column != "date")
        # A record with no time is the start if it is called so, or if nothing else is.
        sole = self.paths.loc[start].str.replace(r"\d+", "", regex=True).nunique() == 1
        unnamed = sole and "0" not in set(as_labels(times)) and ~self.paths.str.contains(_END)
        start &= self.paths.str.contains(_START) | unnamed
        if self.in_order:
            values = self.sheet.loc[:, self._outcomes].apply(as_labels)
            if len({place.loc[cells.notna()].nunique() for _, cells in values.items()} - {0}) > 1:
                self.notes.append("Lists of different lengths are taken to start together.")
            if all(c[start].dropna().isin(c[place == "0"]).all() for _, c in values.items()):
                start &= False  # the lists have it already
            place = as_labels(place.astype(float) + start.any())
        if timed.any() and (left := ~timed & ~start).any():
            labels = (path or "the top level" for path in self.paths.loc[left].unique())
            self.notes.append(f"Left out for having no time: {some(labels)}.")
            self._keep(~left)
        if start.any():
            self.notes.append(f"Taken as generation 0: {some(self.paths.loc[start].unique())}.")
            # `replace/baseline` and `replace/log` are one run.
            if len(ends := {*self.paths.loc[timed].str.findall(r"/[^/\d]+$").str[0]}) == 1:
                self.paths = self.paths.str.removesuffix(str(ends.pop()))
            own = self.paths.str.replace(_START, "", regex=True).str.strip("/_")
            self.paths = self.paths.mask(start & own.isin(self.paths.loc[timed]), own)
        read = read_paths(sorted(self.paths.unique(), key=bool), column=column)
        self.path_notes = read.notes
        derived = {
            header: self.paths.map({path: getattr(at, key) for path, at in read.places.items()})
            for key, header in FROM_PATH.items()
        }
        cells = pd.DataFrame(derived | {PLACE: place, LIST: lists}).loc[self.sheet.index]
        self.sheet = pd.concat([self.sheet, cells.dropna(axis=1, how="all")], axis=1)
        for header in (h for h in self.sheet if self.names.key(h) == "generation" and start.any()):
            self.sheet[header] = as_labels(self.sheet.loc[:, header]).mask(start, "0")

    def _find_time(self, place: pd.Series, lists: pd.Series) -> tuple[pd.Series, Time | None]:
        """Each row's time, and its kind unless the paths give it."""
        named = _times(self.paths, "date")  # the generations that paths name as such
        runs = self.paths + "/" + lists
        for header in [*filter(self.names.is_time, self.sheet)]:
            cells = self.sheet.loc[:, header]
            usual = header_key(header) in _SETTING and header not in self.names.columns.values()
            fixed = cells.groupby(runs).nunique().max() < 2 and not cells.eq(A_LIST).any()
            if usual and fixed and (named.count() or place.nunique() > 1):
                self.sheet = self.sheet.rename(columns={header: f"{header} (of a run)"})
        if own := [*filter(self.names.is_time, self.sheet)]:
            times = self.sheet.loc[:, own].apply(as_labels).bfill(axis=1).iloc[:, 0]
            return times, "generation" if "generation" in map(self.names.key, own) else "date"
        if named.count():
            return named, None
        # Bare numbers and places in lists may count seeds too. Only their structure can tell.
        numbers = self.paths.str.findall(_BARE)
        levels = {str(at): numbers.str[at] for at in range(numbers.str.len().max())}
        axes = {"list": place, "path": _times(self.paths.str.replace(_BARE, "", regex=True), None)}
        axes |= {at: level for at, level in levels.items() if counts_up(level.dropna())}
        chosen = self.names.columns.get("generation") or self.names.columns.get("date")
        if chosen == PLACE:
            axes = {"list": place}
        elif chosen in FROM_PATH.values() or self._labels_lists(runs):
            del axes["list"]
        axes = {at: axis for at, axis in axes.items() if axis.nunique() > 1} or levels
        if not axes:
            return named, None
        best, *others = sorted(axes, key=lambda at: -axes[at].nunique())
        rival = max((axes[at].nunique() for at in others), default=0)
        if rival > _FEW or rival == axes[best].nunique() > 1:
            flags = f", or give --column generation='{PLACE}' or '{FROM_PATH['generation']}'"
            raise InputError(
                f"{self.name}: more than one count in {self.paths.iloc[0]} could be the time. "
                f"Name the keys or folders as in seed1/gen3{flags * ('list' in axes)}"
            )
        if best in levels:
            before = rf"^((?:.*?{_BARE}){{{best}}}.*?)(?={_BARE})"
            self.paths = self.paths.str.replace(before, r"\1gen", regex=True)
        self.in_order = best == "list"
        return axes[best], "generation" if self.in_order else None

    def _labels_lists(self, runs: pd.Series) -> bool:
        """Whether a label or a whole number changes along a list, which may be its true time."""
        return any(
            cells.groupby(runs).nunique().max() > 1
            for header, cells in self.sheet.items()
            if header != UNNAMED and self.names.key(str(header)) in ("", *KEYS)
            if not as_labels(cells).str.contains(r"^-?\d*\.\d").any()
        )


def _times(paths: pd.Series, column: Time | None) -> pd.Series:
    places = read_paths(list(paths.unique()), column=column).places
    return paths.map({path: at.date or at.generation for path, at in places.items()})


def _branches(measures: dict[str, set[str]]) -> dict[str, str]:
    """Paths without the parts that only group measures, as `diversity` does beside `quality`."""
    below: dict[tuple[str, ...], dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for path, held in measures.items():
        parts = (*path.split("/"), "") if path else ("",)
        for at, part in enumerate(parts):
            below[parts[:at]][part] |= held
    groups = {
        above
        for above, parts in below.items()
        if len(parts) > 1 and sum(map(len, parts.values())) == len(set().union(*parts.values())) > 0
    }
    return {
        path: "/".join(
            kept if kept.isdecimal() else as_generation(kept)
            for at, part in enumerate(parts)
            if parts[:at] not in groups and not re.fullmatch(_SPLIT, part)
            if (kept := _WRAPPER.sub("", part))
        )
        for path in measures
        for parts in [tuple(path.split("/"))]
    }
