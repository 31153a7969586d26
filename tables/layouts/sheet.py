"""Results as they are saved, as one sheet with a column for each measure.

Folders, file names, the keys of nested JSON and the headers of a wide table all make one path to
each record. The paths are then read together, for condition, series and time.
"""

import re
from collections import defaultdict
from dataclasses import dataclass, field

import pandas as pd

from ..files.numerals import is_blank
from ..files.paths import Time, read_paths
from ..files.periods import as_labels
from ..files.sheets import header_key, some
from .flatten import A_LIST, PATH
from .names import FROM_PATH, LIST, NAMES, PLACE, UNNAMED, VALUES, Names

_PERIOD = re.compile(
    r"(?i)(?P<before>.*?)[\W_]*(?<![a-z])(?:gen|generation|iter|iteration|round|cycle|step|g|t)"
    r"[\W_]*(?P<part>\d+)(?![\d.])[\W_]*(?P<after>.*)"
)
_YEAR = re.compile(
    r"(?P<before>\D*?)[\W_]*(?P<part>(?:1[5-9]|2[01])\d\d(?:-\d\d(?:-\d\d)?|[ -]?Q[1-4])?)"
    r"(?: 00:00:00)?(?P<after>)"
)
_VALUE = ("value", "val", "score", "mean", "result")
_ERROR = ("se", "sem", "stderr", "value_se")
_SEED = re.compile(
    r"(?i)(?P<before>.*?)[\W_]*(?P<part>(?:seed|run|rep)[\W_]*\d+)[\W_]*(?P<after>.*)"
)
_WRAPPER = re.compile(
    r"(?i)results?|runs|arms|seeds|regimes|conditions|experiments|metrics|history|data|means?"
)
_SETTING = ("date", "step", "steps", "generations", "iterations", "rounds")  # may be a whole run's
_END = re.compile(r"(?i)^$|final|last|best|summary|overall|total|average|aggregate|(?<![a-z])end")
_START = re.compile(
    r"(?i)(?<![a-z])(base(line)?|start|init(ial)?|origin(al)?|human|real|pretrained|reference"
    r"|gen(eration)?[\W_]*0+(?!\d))(?![a-z])"
)


def melted(batch: pd.DataFrame, names: Names) -> pd.DataFrame:
    """A wide table made long: what a header says besides its measure goes into the path."""
    free = [header for header in batch.columns if header.strip() and header[0] != "\t"]
    timed = any(map(names.is_time, free))
    free = [header for header in free if not names.key(header) and header != UNNAMED]
    forms = [_SEED] if timed else [_YEAR, _PERIOD]
    wide = {h: found for h in free for form in forms if (found := _split(h, form, names))}
    if len(wide) < 2:
        wide = {
            header: (pattern, found[1])
            for pattern in names.columns.values()
            for header in free
            if UNNAMED in pattern
            if (found := re.fullmatch(re.escape(pattern).replace(r"\*", "(.+)"), header, re.I))
        }
    if not wide or UNNAMED in batch:
        return batch
    rest = batch.drop(columns=list(wide))
    return pd.concat(
        rest.assign(**{measure: batch[header], PATH: rest[PATH] + "/" + part})
        for header, (measure, part) in wide.items()
    )


def _split(header: str, form: re.Pattern[str], names: Names) -> tuple[str, str] | None:
    """The measure and the rest of a header such as `gen_3`, `ppl_gen3`, `2021` or `ppl_seed1`."""
    found = form.fullmatch(re.sub(r"^(?=\d{1,3}$)", "gen", header))
    if found and (not (measure := found["before"] + found["after"]) or names.key(measure)):
        return measure or UNNAMED, "gen" * (form is _PERIOD) + found["part"]
    return None


@dataclass
class Layout:
    """A sheet, which gains a column for each thing that its rows' paths and positions say."""

    sheet: pd.DataFrame
    paths: pd.Series
    positions: pd.Series
    names: Names
    pivot: str | None = None  # the column of a long table that names each row's measure
    others: list[str] = field(default_factory=list)  # fields that became no column
    notes: list[str] = field(default_factory=list)
    path_notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        for header, cells in self.sheet.items():
            if self.names.key(str(header)) == "generation" and cells.dtype == "str":
                self.sheet[header] = _generations(cells)
        totals = self.sheet.iloc[:, 0].astype("str").str.fullmatch("(?i)(grand )?total:?|sum")
        if totals.sum() == 1 and totals.iloc[-1] and len(totals) > 1:
            self.notes.append("The last row, a total, is left out.")
            self._keep(~totals)
        self._widen()
        if (self.paths + self.positions).str.len().any():
            self._unify()
            self._inherit()
            self._prune()
            self._place()

    def _keep(self, rows: pd.Series) -> None:
        self.sheet = self.sheet.loc[rows]
        self.paths, self.positions = self.paths.loc[rows], self.positions.loc[rows]

    def _widen(self) -> None:
        """Give a long table a column for each measure that its rows or its paths name."""
        sheet, key = self.sheet, self.names.key
        free = {header_key(header) or header: header for header in sheet if not key(header)}
        value = next((free[each] for each in (UNNAMED, *_VALUE) if each in free), None)
        error = next((free[each] for each in _ERROR if each in free), None)
        if value is None:
            return
        in_path = {path: next(filter(key, path.split("/")[::-1]), None) for path in set(self.paths)}
        columns = [(header, cells) for header, cells in sheet.items() if header in free.values()]
        listed = [free[each] for each in ("metric", "measure") if each in free]
        for header, labels in [*columns, (None, self.paths.map(in_path))]:
            found = list(labels.dropna().unique()[: len(NAMES)])
            if header != value and any(key(str(label)) in VALUES for label in found):
                wider = {label: sheet[value].where(labels == label) for label in found}
                for label in found if error else ():
                    if key(f"{label}_se"):
                        wider[f"{label}_se"] = sheet[error].where(labels == label)
                wider |= {h: sheet[h].fillna(cells) for h, cells in wider.items() if h in sheet}
                self.sheet = sheet.drop(columns=[value, error or value]).assign(**wider)
                if header is not None:
                    self.pivot = str(header)
                    self.notes.append(f"Column '{header}' is taken to name each row's measure.")
                return
        if not any(map(self.names.is_outcome, sheet)):
            self.others += [str(label) for h in listed for label in sheet[h].dropna().unique()]

    def _prune(self) -> None:
        """Leave out the paths that lead to no measure, and the parts that only group measures."""
        names, sheet = self.names, self.sheet
        wanted = UNNAMED in names.columns.values()
        held = {
            str(header): ~is_blank(cells)
            for header, cells in sheet.items()
            if names.is_outcome(str(header)) and (wanted or header != UNNAMED)
        }
        found = pd.DataFrame(held, sheet.index).groupby(self.paths, sort=False).any()
        measures = {
            str(path): {header for header, has in zip(held, row, strict=True) if has}
            for path, row in zip(found.index, found.to_numpy(), strict=True)
            if row.any() or any(names.key(part) in VALUES for part in str(path).split("/"))
        }
        idle = [path for path in self.paths.unique() if path and path not in measures]
        self.others += idle if measures else [path.rpartition("/")[2] for path in idle]
        if measures:
            self._keep(self.paths.isin(list(measures)))
            self.sheet = self.sheet.drop(columns=[] if wanted else UNNAMED, errors="ignore")
            self.paths = self.paths.map(_branches(measures))

    def _unify(self) -> None:
        """Make one column of the usual headers that different files or branches have for it."""
        for usual in NAMES.values():
            headers = [h for h in self.sheet if header_key(h) in usual and self.sheet[h].ndim == 1]
            if len(headers) > 1 and not {*headers} & {*self.names.columns.values()}:
                cells = self.sheet.loc[:, headers]
                if (cells.notna().groupby(self.paths).any().to_numpy().sum(axis=1) < 2).all():
                    self.sheet = self.sheet.drop(columns=headers[1:])
                    self.sheet[headers[0]] = cells.apply(as_labels).bfill(axis=1).iloc[:, 0]

    def _inherit(self) -> None:
        """A line of settings, with neither time nor measure, holds for the lines below it."""
        sheet, names = self.sheet, self.names
        telling = [header for header in sheet if names.is_time(header) or names.is_outcome(header)]
        settings = sheet.loc[:, telling].count(axis=1).eq(0) & self.positions.ne("")
        if any(map(names.is_time, sheet)) and settings.any() and not settings.all():
            above = sheet.where(settings, axis=0).groupby(self.paths).ffill()
            self.sheet = sheet.where(sheet.notna(), above)
            self._keep(~settings)

    def _time_headers(self, lists: pd.Series, otherwise: bool) -> list[str]:
        """The columns of times. If the time is given `otherwise`, a run's own date is not one."""
        for header in filter(self.names.is_time, self.sheet):
            cells = self.sheet.loc[:, header]
            changes = cells.groupby(self.paths + "/" + lists).nunique() > 1
            usual = header_key(header) in _SETTING and header not in self.names.columns.values()
            if usual and otherwise and not (changes.any() or cells.eq(A_LIST).any()):
                self.sheet = self.sheet.rename(columns={header: f"{header} (of a run)"})
        return [*filter(self.names.is_time, self.sheet)]

    def _place(self) -> None:
        depth = self.positions.str.count("/")
        place = self.positions.str.extract(r"/(\d+)$")[0].where(depth == depth.max())
        lists = self.positions.str.replace(r"^/|/\d+$", "", regex=True).where(depth > 0)
        lists = lists.mask(depth.eq(1) & self.positions.str.startswith("/"))
        times = self._times("date")  # the generations that paths name as such
        column: Time | None = None
        if own := self._time_headers(lists.fillna(""), times.count() > 0 or place.nunique() > 1):
            column = "generation" if "generation" in map(self.names.key, own) else "date"
            times = self.sheet.loc[:, own].apply(as_labels).bfill(axis=1).iloc[:, 0]
        elif not times.count():
            # Bare numbers over lists are the periods only if they outnumber a list's places.
            times = self._times(None)
            if place.count() and times.nunique() <= place.nunique():
                column, times = "generation", place
                outcomes = [c for h, c in self.sheet.items() if self.names.is_outcome(str(h))]
                ends = {place.loc[cells.notna()].astype(float).max() for cells in outcomes}
                if len({end for end in ends if end >= 0}) > 1:
                    self.notes.append("Lists of different lengths are taken to start together.")
        timed = self.paths.isin(self.paths.loc[times.notna()]) if own else times.notna()
        # A record with no time is the start if it is called so, or if nothing else is.
        others = self.paths.loc[~timed].str.replace(r"\d+", "", regex=True)
        lacking = others.nunique() == 1 and "0" not in set(as_labels(times))
        start = self.paths.map(
            lambda path: _START.search(path) or (lacking and not _END.search(path))
        )
        start = start.astype(bool) & ~timed & timed.any() & (column != "date")
        if timed.any() and (left := ~timed & ~start).any():
            labels = (path or "the top level" for path in self.paths.loc[left].unique())
            self.notes.append(f"Left out for having no time: {some(labels)}.")
            self._keep(~left)
        read = read_paths(sorted(self.paths.unique(), key=bool), column=column)
        self.path_notes = read.notes
        derived = {
            header: self.paths.map({path: getattr(at, key) for path, at in read.places.items()})
            for key, header in FROM_PATH.items()
        }
        cells = pd.DataFrame(derived | {PLACE: place, LIST: lists}).loc[self.sheet.index]
        self.sheet = pd.concat([self.sheet, cells.dropna(axis=1, how="all")], axis=1)
        counts = [header for header in self.sheet if self.names.key(header) == "generation"]
        if counts and start.any():
            self.sheet[counts] = self.sheet[counts].apply(as_labels).mask(start, "0", axis=0)
            self.notes.append(f"Taken as generation 0: {some(self.paths.loc[start].unique())}.")

    def _times(self, column: Time | None) -> pd.Series:
        places = read_paths(list(self.paths.unique()), column=column).places
        return self.paths.map({path: at.date or at.generation for path, at in places.items()})


def _generations(cells: pd.Series) -> pd.Series:
    """'3' for 'Gen 3', and '0' for 'baseline' where nothing else is."""
    cells = cells.str.replace(
        r"(?i)^(gen(eration)?|iter(ation)?|round|g)[ _]?(\d+)$", r"\4", regex=True
    )
    starts = [label for label in cells.dropna().unique() if _START.fullmatch(label)]
    return cells if (cells == "0").any() else cells.mask(cells.isin(starts), "0")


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
            re.sub(r"(?i)^(step|g|t)[\W_]*(?=\d+$)", "gen", part)
            for at, part in enumerate(parts)
            if parts[:at] not in groups and not _WRAPPER.fullmatch(part)
        )
        for path in measures
        for parts in [tuple(path.split("/"))]
    }
