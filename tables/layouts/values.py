"""A table's numbers: in standard units, within their bounds, and in the form that is fitted."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd

from ...model.errors import InputError
from ...model.measures import DECLARED, MEASURES, Measure
from ..files.headers import split_unit
from ..files.numerals import is_blank, read_numbers
from ..files.sheets import header_key, refuse_cells
from .names import KEYS, RATIOS, UNFITTED, VALUES

COUNTS = ("sample_tokens", *(key for key in DECLARED if key != "zipf_exponent"))
_MARKERS = (-1, -9, -99, -999, -9999)  # what programs write for "not measured"
_COUNT = r"[1-9]\d*(,\d{3})*$"  # a vocabulary may also be a mean or a ratio
_SPREAD = r"\s*(?:±|\+/?-)\s*[\d.,]+"
_RECORDS = {key: Measure(key, "B", key, "mass") for key in RATIOS} | MEASURES
_RECORDS |= {key: Measure(key, "driver", key, range=(-np.inf, np.inf)) for key in UNFITTED}


@dataclass
class Values:
    """The numbers of each column that is used, by its standard name."""

    name: str
    cells: Mapping[str, pd.Series]
    notes: list[str] = field(default_factory=list)
    relative: list[str] = field(default_factory=list)
    numbers: dict[str, pd.Series] = field(default_factory=dict)

    @property
    def measures(self) -> list[str]:
        return [key for key in VALUES if key in self.numbers]

    def __post_init__(self) -> None:
        given = [key for key in VALUES if key in self.cells and not is_blank(self.cells[key]).all()]
        wanted = {*given, *(f"{key}_se" for key in given), "sample_tokens", *DECLARED}
        if "types" in self.cells and self.cells["types"].nunique() > 1:
            wanted.remove("types")  # a count of the types seen, not the size of the base
        if {*RATIOS, *RATIOS.values()} & {*given}:
            wanted.add("tokens")
        cells = {key: self._bare(column) for key, column in self.cells.items() if key in wanted}
        for key, column in cells.items():
            words = key in RATIOS.values() and column.dropna().astype("str").str.match(_COUNT).all()
            whole = key in COUNTS or bool(words)
            values = read_numbers(self.name, column, neighbours=cells.values(), whole=whole)
            self.numbers[key] = values * self._unit(key)
        for key in given:
            values, header = self.numbers[key], self.cells[key].name
            if len(marks := values.loc[values.isin(_MARKERS)]) and _RECORDS[key].range[0] >= 0:
                self.notes.append(f"In '{header}', {marks.iloc[0]:g} is read as missing.")
                self.numbers[key] = values = values.mask(values.isin(_MARKERS))
            fixed = values.count() > 2 and values.nunique() == 1
            if setting := key in RATIOS.values() and header_key(header) != key and fixed:
                self.notes.append(f"'{header}' never changes, so it is taken for a setting.")
            if setting or not values.count():
                del self.numbers[key]
                self.numbers.pop(f"{key}_se", None)
        if not set(self.measures) - set(UNFITTED):
            raise InputError(f"{self.name} has no usable measure. {' '.join(self.notes)}")

    def _bare(self, cells: pd.Series) -> pd.Series:
        if cells.dtype != "str" or not cells.str.contains(_SPREAD).any():
            return cells
        self.notes.append(
            f"What follows ± in '{cells.name}' is not used, as it may be a standard deviation. "
            "A standard error goes in a column of its own."
        )
        return cells.str.replace(_SPREAD, "", regex=True).str.replace("%%", "%")

    def _unit(self, key: str) -> pd.Series | float:
        """What turns a column into standard units. An unmarked error has its measure's unit."""
        cells, measure = self.cells[key], self.cells[key.removesuffix("_se")]
        name, unit = split_unit(str(cells.name))
        if cells is not measure and name == header_key(cells.name) and not _signed(cells).any():
            unit = split_unit(str(measure.name))[1]
            if unit != 1:
                self.notes.append(f"'{cells.name}' is taken in the unit of '{measure.name}'.")
            elif _signed(measure).any():
                sized = cells.astype("str").str.contains("[1-9]")
                why = f"could be a share or percentage points, since '{measure.name}' is in percent"
                refuse_cells(self.name, cells, sized, f"{why}: add a % sign")
        return _signed(cells).map({True: 1.0, False: unit})

    def find_relative(self, keys: pd.DataFrame, starts: Mapping[str, pd.Series]) -> None:
        """Find the measures whose every series starts at 1 or 100, where that is not natural.

        `starts` has the cells of generation 0 too, which the user may not have kept.
        """
        # A share of words or probes may well start at 1 in a world that interlock wrote down.
        written, scales, sure = "base" in self.cells or "zipf_exponent" in self.cells, {}, []
        for key in self.measures:
            measure, values = _RECORDS[key], self.numbers[key]
            firsts = set(_first(values, keys).dropna())
            start = starts.get(key, values.iloc[:0]).dropna().astype("str")
            if len(start) and start.str.fullmatch(r"1([.,]0+)?|100([.,]0+)? ?%").all():
                firsts = {1}
            share = measure.range == (0, 1)
            units = ({1}, {100}) if share or not measure.logged else ({1},)
            natural = measure.track == "driver" or measure.follows_rare_words
            if firsts in units and not natural and not values.dropna().isin(firsts).all():
                scales[key], above = firsts.pop(), (values > 1 + self._slack(key).max()).any()
                whole = share and measure.moment in (None, "presence")
                plausible = whole if written else measure.saturates and not above
                if scales[key] == 100 or not plausible:
                    sure.append(key)
        self.relative = list(scales) if sure and not written else sure
        for key in self.relative:
            for each in {key, f"{key}_se"} & set(self.numbers):
                self.numbers[each] /= scales[key]
            self.notes.append(
                f"Every series of {key} starts at exactly {scales[key]:g}, so it is taken as "
                "relative to generation 0."
            )

    def _errors(self, key: str) -> pd.Series:
        return self.numbers.get(f"{key}_se", self.numbers[key] * np.nan)

    def _slack(self, key: str) -> pd.Series:
        """How far a noisy estimate may stray past a bound."""
        return (4 * self._errors(key).fillna(0)).clip(upper=0.1)

    def check(self) -> None:
        for key, values in self.numbers.items():
            refuse = partial(refuse_cells, self.name, self.cells[key])
            if key.endswith("_se"):
                refuse(values < 0, "is a negative standard error")
            elif key in (*COUNTS, *DECLARED):
                refuse(values <= 0, "must be above 0")
            elif key in VALUES:
                low, high = (0, np.inf) if key in self.relative else _RECORDS[key].range
                why = f"is below {low}. Leave a missing value empty, or use --column {key}=none"
                refuse(values < low - self._slack(key), why)
                why = "is a share above 1. For percentages, put % in the cells or the header"
                refuse(values > high + self._slack(key), why)

    def frame(self) -> pd.DataFrame:
        """Each measure with its standard error, then the sizes."""
        columns = {}
        for key in self.measures:
            errors = self._errors(key).where(self.numbers[key].notna())
            columns |= {key: self.numbers[key], f"{key}_se": errors}
        sizes = ("sample_tokens", "tokens", "training_tokens")
        return pd.DataFrame(columns | {key: self.numbers.get(key, np.nan) for key in sizes})

    def as_fitted(self, rows: pd.DataFrame, corpus: bool) -> pd.DataFrame:
        """Rows with type-token ratios as counts of words, and other ratios to generation 0."""
        tokens, unsized = rows.pop("tokens").where(lambda count: count > 0).round(), []
        if tokens.notna().any() and rows.loc[:, "sample_tokens"].isna().all():
            rows["sample_tokens"] = tokens
            self.notes.append("The count of tokens is taken as the size of the sample measured.")
        for key, target in ((key, target) for key, target in RATIOS.items() if key in rows):
            ratio, size = rows.pop(key), rows["sample_tokens"].fillna(tokens)
            error = rows.pop(f"{key}_se")
            if corpus and MEASURES[target].source == "corpus":
                size = size.fillna(rows["training_tokens"])
            if target in rows:
                self.notes.append(f"{key} is not used, since it says the same as {target}.")
            elif key in self.relative or size.loc[ratio.notna()].isna().any():
                rows[target], rows[f"{target}_se"] = ratio, error
                unsized += [] if key in self.relative else [target]
                self.relative.append(target)
                self.notes.append(
                    f"{key} is read as {target} relative to generation 0, for samples of one "
                    "size. With that size in a sample_tokens column, a plain ratio says more."
                )
            else:
                rows[target], rows[f"{target}_se"] = ratio * size, error * size
                self.notes.append(f"{key} times the number of tokens is read as {target}.")
        self.relative = [key for key in self.relative if key in rows]
        # The fit takes each ratio to its own generation 0.
        anchored = [key for key in self.relative if (_first(rows.loc[:, key], rows) == 1).any()]
        if (anchored or unsized) and (first := int(rows.loc[:, "generation"].min())):
            rows["generation"] -= first
            self.notes.append(f"Generation {first} is counted as 0, since ratios are taken to it.")
        for key in self.relative:
            starts = rows.loc[:, key].where(rows["generation"] == 0)
            if key in unsized and not starts.count():
                self.notes.append(f"Warning: {key} has no generation 0: its first value stands in.")
                starts = rows.loc[:, key]
            start = _first(starts, rows).fillna(starts.mean() if key in unsized else 1)
            rows[[key, f"{key}_se"]] = rows[[key, f"{key}_se"]].div(start.where(start > 0), axis=0)
        return rows


def _first(values: pd.Series, keys: pd.DataFrame) -> pd.Series:
    """For each row, the earliest value of its series."""
    ordered = keys[KEYS].assign(value=values).sort_values("generation")
    return ordered.groupby(KEYS[:2]).transform("first").loc[values.index, "value"]


def _signed(cells: pd.Series) -> pd.Series:
    return cells.astype("str").str.endswith("%")
