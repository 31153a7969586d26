"""A table's numbers: in standard units, within their bounds, and in the form that is fitted."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ...model.errors import InputError
from ...model.measures import DECLARED, DRIVERS, SOURCE_PREFIX, split_source
from ..files.headers import split_unit
from ..files.numerals import is_blank, read_numbers
from ..files.sheets import cell_error, header_key
from .names import KEYS, RATIOS, UNFITTED, VALUES

COUNTS = ("sample_tokens", "types", "training_tokens", "tail_rank", "rare_count")
_RANGES = {"entropy": (0, np.inf), "perplexity": (1, np.inf), "vocabulary": (0, np.inf)}
_RANGES |= dict.fromkeys(("quality", *UNFITTED), (-np.inf, np.inf))
_MARKERS = (-1, -9, -99, -999, -9999)  # what programs write for "not measured"
_ONE = re.compile(r"1([.,]0+)?|100([.,]0+)? ?%")
_COUNT = r"[1-9]\d*(,\d{3})*$"  # a vocabulary may also be a mean or a ratio
_RECALLS = ("recall_head", "recall_mid", "recall_tail")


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
        if any(split_source(key)[1] in ("vocabulary", *RATIOS) for key in given):
            wanted.add("tokens")
        cells = {key: column for key, column in self.cells.items() if key in wanted}
        for key, column in cells.items():
            words = (
                key.endswith("vocabulary") and column.dropna().astype("str").str.match(_COUNT).all()
            )
            whole = key in COUNTS or bool(words)
            values = read_numbers(self.name, column, neighbours=cells.values(), whole=whole)
            self.numbers[key] = values * self._unit(key)
        for key in given:
            values, header = self.numbers[key], self.cells[key].name
            if (marked := values.isin(_MARKERS)).any() and _range(key)[0] >= 0:
                self.notes.append(
                    f"In '{header}', {values.loc[marked].iloc[0]:g} is read as missing."
                )
                self.numbers[key] = values = values.mask(marked)
            fixed = values.count() > 2 and values.nunique() == 1
            if key == "vocabulary" and header_key(header) != key and fixed:
                self.notes.append(f"'{header}' never changes, so it is taken for a setting.")
                values = values.iloc[:0]
            if not values.count():
                del self.numbers[key]
                self.numbers.pop(f"{key}_se", None)
        if not set(self.measures) - set(UNFITTED):
            raise InputError(f"{self.name} has no usable measure. {' '.join(self.notes)}")

    def _unit(self, key: str) -> pd.Series | float:
        """What turns a column into standard units. An unmarked error has its measure's unit."""
        cells, measure = self.cells[key], self.cells[key.removesuffix("_se")]
        name, unit = split_unit(str(cells.name))
        signed = _signed(cells)
        if cells is not measure and name == header_key(cells.name) and not signed.any():
            unit = split_unit(str(measure.name))[1]
            if unit != 1:
                self.notes.append(f"'{cells.name}' is taken in the unit of '{measure.name}'.")
            elif (
                _signed(measure).any() and (some := cells.astype("str").str.contains("[1-9]")).any()
            ):
                why = f"could be a share or percentage points, since '{measure.name}' is in percent"
                raise cell_error(self.name, cells)(some & cells.notna(), f"{why}: add a % sign")
        return signed.map({True: 1.0, False: unit})

    def find_relative(self, keys: pd.DataFrame, starts: Mapping[str, pd.Series]) -> None:
        """Find the measures whose every series starts at 1 or 100, where that is not natural.

        `starts` has the cells of generation 0 too, which the user may not have kept.
        """
        scales = {}
        for key in self.measures:
            plain, values = split_source(key)[1], self.numbers[key]
            firsts = set(_first(values, keys).dropna())
            if start := {str(cell) for cell in starts.get(key, ()) if pd.notna(cell)}:
                firsts = {1} if all(map(_ONE.fullmatch, start)) else firsts
            scale = firsts.pop() if len(firsts) == 1 else None
            scaled = scale == 1 or (scale == 100 and plain not in ("vocabulary", "perplexity"))
            natural = plain in (*DRIVERS, *UNFITTED, "rare_word_survival")
            if scaled and not natural and (values.dropna() != scale).any():
                scales[key] = scale
        # A recall may well start at 1, and so may any share of a world that interlock wrote down.
        written = "base" in self.cells or "zipf_exponent" in self.cells
        sure = [
            key
            for key, scale in scales.items()
            if scale == 100
            or split_source(key)[1] in ("tail_mass", "simpson", *RATIOS, *_RANGES)
            or not (written or key in _RECALLS)
            or (not written and self.numbers[key].max() > 1 + _slack(self._errors(key)).max())
        ]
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

    def check(self) -> None:
        for key, values in self.numbers.items():
            refuse = cell_error(self.name, self.cells[key])
            if key.endswith("_se") and (values < 0).any():
                raise refuse(values < 0, "is a negative standard error")
            if key in (*COUNTS, *DECLARED) and (values <= 0).any():
                raise refuse(values <= 0, "must be above 0")
        for key in self.measures:
            values, slack = self.numbers[key], _slack(self._errors(key))
            low, high = (0, np.inf) if key in self.relative else _range(key)
            if (outside := (values < low - slack) | (values > high + slack)).any():
                why = f"is below {low}. Leave a missing value empty, or use --column {key}=none"
                if values.loc[outside].iloc[0] > high:
                    why = "is a share above 1. For percentages, put % in the cells or the header"
                raise cell_error(self.name, self.cells[key])(outside, why)

    def frame(self) -> pd.DataFrame:
        """Each measure with its standard error, then the sizes."""
        columns = {}
        for key in self.measures:
            errors = self._errors(key).where(self.numbers[key].notna())
            columns |= {key: self.numbers[key], f"{key}_se": errors}
        sizes = ("sample_tokens", "tokens", "training_tokens")
        return pd.DataFrame(columns | {key: self.numbers.get(key, np.nan) for key in sizes})


def as_vocabulary(
    rows: pd.DataFrame, relative: Collection[str], corpus: bool
) -> tuple[pd.DataFrame, list[str], list[str]]:
    """Rows with each type-token ratio as a count of words, the relative measures, and notes."""
    rows, relative, notes = rows.copy(), list(relative), []
    tokens = rows.pop("tokens").where(lambda count: count > 0).round()
    if tokens.notna().any() and rows.loc[:, "sample_tokens"].isna().all():
        rows["sample_tokens"] = tokens
        notes.append("The count of tokens is taken as the size of the sample measured.")
    for prefix in SOURCE_PREFIX.values():
        target, size = f"{prefix}vocabulary", rows["sample_tokens"].fillna(tokens)
        size = size.fillna(rows["training_tokens"]) if corpus and not prefix else size
        for key in (prefix + ratio for ratio in RATIOS if prefix + ratio in rows):
            ratio, error = rows.pop(key), rows.pop(f"{key}_se")
            if target in rows:
                notes.append(f"{key} is not used, since it says the same as {target}.")
            elif key in relative or size.loc[ratio.notna()].isna().any():
                rows[target], rows[f"{target}_se"] = ratio, error
                relative.append(target)
                notes.append(
                    f"{key} is read as {target} relative to its first value, for samples of one "
                    "size. With that size in a sample_tokens column, a plain ratio says more."
                )
            else:
                rows[target], rows[f"{target}_se"] = ratio * size, error * size
                notes.append(f"{key} times the number of tokens is read as {target}.")
    relative = [key for key in relative if key in rows]
    for key in relative:
        first = _first(rows.loc[:, key], rows)
        rows[[key, f"{key}_se"]] = rows[[key, f"{key}_se"]].div(first.where(first > 0), axis=0)
    return rows, relative, notes


def _first(values: pd.Series, keys: pd.DataFrame) -> pd.Series:
    """For each row, the earliest value of its series."""
    ordered = keys[KEYS].assign(value=values).sort_values("generation")
    return ordered.groupby(KEYS[:2]).transform("first").loc[values.index, "value"]


def _range(key: str) -> tuple[float, float]:
    return _RANGES.get(split_source(key)[1], (0, 1))


def _slack(errors: pd.Series) -> pd.Series:
    """How far a noisy estimate may stray past a bound."""
    return (4 * errors.fillna(0)).clip(upper=0.1)


def _signed(cells: pd.Series) -> pd.Series:
    return cells.astype("str").str.endswith("%")
