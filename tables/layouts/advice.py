"""What a user is told of how their table was read, and what they are asked when it cannot be."""

from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches

import pandas as pd

from ...model.errors import InputError
from ...model.measures import MEASURES, TRACK_B
from ..files.headers import split_unit
from ..files.numerals import is_blank
from ..files.sheets import some
from .names import DERIVED, FROM_PATH, LIST, NAMES, PLACE, TIMES, UNFITTED, UNNAMED, VALUES, Names
from .sheet import Layout


def labelling(sheet: pd.DataFrame, among: Iterable[str], names: Names) -> list[str]:
    """The unknown headers whose cells could be the labels of runs."""
    unknown = {header for header in among if not names.key(header)}
    counts = sheet.loc[:, sheet.columns.isin(list(unknown))].nunique()
    return [str(header) for header, count in counts.items() if 1 < count <= len(sheet) / 2]


def ask_for_unknowns(layout: Layout, sheet: pd.DataFrame, headers: Mapping[str, str]) -> None:
    """Refuse a table without a measure or a time, and ask for all that is missing at once."""
    given = {key for key, header in headers.items() if not is_blank(sheet.loc[:, header]).all()}
    listed = [
        h for h in dict.fromkeys([*sheet, *layout.others]) if h not in (*DERIVED, UNNAMED, "")
    ]
    asks, hints = {}, ""
    if not given & set(VALUES) - set(UNFITTED):
        asks["no usable measure"] = f"--column 'NAME={UNNAMED if UNNAMED in sheet else 'HEADER'}'"
        hints = ". NAME is such as tail_mass, coverage, vocabulary, entropy or perplexity"
        hints += f", and {UNNAMED} stands for all the columns or lists of one measure"
    if not set(headers if sheet.empty else given) & set(TIMES):
        asks["no time column"] = "--column generation=HEADER (or date=HEADER)"
        hints += f". If the lists are in order from 0, that is '{PLACE}'" * (PLACE in sheet)
    if asks and (labels := some(labelling(sheet, listed, layout.names))):
        hints += f". Of {labels}, map any that tell runs apart to condition or series too"
    if asks:
        lacks, mend = " and ".join(asks), " and ".join(asks.values())
        raise InputError(
            f"{layout.name} has {lacks} in its fields ({some(listed, 40)}). Give {mend}{hints}"
        )


def read_as(taken: Mapping[str, Sequence[str]]) -> list[str]:
    """What was read as each column, where that was not its own header or the paths alone."""
    said = [
        f"{' and '.join(f"'{header}'" for header in headers)} as {key}"
        for key, headers in taken.items()
        if [split_unit(header)[0] for header in headers] not in ([], [key])
        if list(headers) != [FROM_PATH.get(key)]
    ]
    counted = any({PLACE, LIST} & set(headers) for headers in taken.values())
    lists = " Lists count from 0, or from 1 after a baseline."
    return [f"Read {', '.join(said)}.{lists * counted}"] if said else []


def doubts(unused: Iterable[str], headers: Mapping[str, str], names: Names) -> list[str]:
    """Warnings of a misspelt header, and of a known measure that the user maps to another."""
    notes, missing, usual = [], set(NAMES) - set(headers), Names({})
    for header in (header for header in unused if not usual.key(header)):
        if (key := split_unit(header)[0]).removesuffix("_se") not in names.columns:
            for near in get_close_matches(key, missing, 1, 0.85):
                notes.append(f"Column '{header}' was not used. Did you mean {near}?")
    for key, header in names.columns.items():
        other = usual.key(header)
        if key in VALUES and other in VALUES and not (key.endswith(other) or other.endswith(key)):
            notes.append(
                f"Warning: '{header}' is read as {key}, but {other} is a different measure, and "
                "the answer may be wrong. Without that --column it is read for what it is."
            )
    return notes


def on_measures(rows: pd.DataFrame) -> list[str]:
    """Notes on the measures that are not fitted, or not what their name says."""
    notes, whole = [], rows.loc[rows["generation"].eq(0) & rows["sample_tokens"].isna()]
    for key in (key for key in TRACK_B if MEASURES[key].follows_rare_words and key in rows):
        if (whole[key] < 0.95).any():
            notes.append(
                f"Warning: {key} is below 1 at generation 0, whose words it follows. "
                f"If the text is a model's output, use --column model_{key}=HEADER."
            )
    if unfitted := some(key for key in UNFITTED if key in rows):
        notes.append(f"Drawn and not fitted, as they depend on word order: {unfitted}.")
    return notes
