"""Wide and long tables, reshaped to have a column for each measure.

What a header says besides its measure goes into its rows' paths, as a folder's name would.
"""

import re
from collections import Counter
from itertools import combinations

import pandas as pd

from ..files.paths import SERIES, as_generation, period_in
from ..files.sheets import header_key
from .flatten import PATH
from .names import ASIDE, KEYS, NAMES, SPLITS, TIMES, UNNAMED, VALUES, Names

_VALUE = (UNNAMED, "value", "val", "score", "mean", "result")
_ERROR = ("se", "sem", "stderr", "value_se")
_ARM = re.compile(r"(?i)replac|accumul|mix|fresh|anchor|closed|recursi|control")


def melted(batch: pd.DataFrame, names: Names) -> pd.DataFrame:
    """A table with a column for each period, seed or arm, made long."""
    free = [header for header in batch.columns if header_key(header) and header[0] != "\t"]
    timed = any(map(names.is_time, free))
    wide = {header: found for header in free if (found := _spread(header, names, timed))}
    # One such header is only a name, and `entropy_1`, `entropy_2` may be orders of n-grams.
    counts = Counter(measure for measure, _ in wide.values())
    bare = {part for measure, part in wide.values() if part.isdecimal() and measure != UNNAMED}
    orders = () if "0" in bare else bare
    wide = {h: (m, p) for h, (m, p) in wide.items() if counts[m] > 1 and p not in orders}
    if any(names.is_outcome(header) for header in free if header not in wide):
        wide = {header: (m, part) for header, (m, part) in wide.items() if m != UNNAMED}
    for pattern in (each for each in names.columns.values() if UNNAMED in each and not wide):
        form = re.compile(re.escape(pattern).replace(r"\*", "(.+)"), re.I)
        found = {h: form.fullmatch(h) for h in free if not names.key(h)}
        wide |= {header: (pattern, at[1]) for header, at in found.items() if at}
    if not wide or UNNAMED in batch:
        return batch
    rest = batch.drop(columns=list(wide))
    return pd.concat(
        rest.assign(**{measure: batch[header], PATH: rest[PATH] + "/" + as_generation(part)})
        for header, (measure, part) in wide.items()
    )


def _spread(header: str, names: Names, timed: bool) -> tuple[str, str] | None:
    """The measure and the rest of a header such as `gen_3`, `ppl_2021` or `replace/ppl`."""
    nested = bool(re.search(r"\w[./][^\W\d]", header))
    if names.key(header) and not (nested and names.is_outcome(header)):
        return None
    words = re.split(r"[^\w.%]+|_|\.(?!\d)", header[:100])
    spans = sorted(combinations(range(len(words) + 1), 2), key=lambda span: span[0] - span[1])
    named = (s for s in spans if names.key("_".join(words[slice(*s)])) not in ("", *KEYS, *TIMES))
    start, stop = next(named, (0, 0))
    measure = "_".join(words[start:stop])
    rest = "_".join(words[:start] + words[stop:]).strip("_") if measure else header
    if measure and rest.endswith("_%"):
        measure, rest = f"{measure} (%)", rest.removesuffix("_%")
    place = SERIES.search(rest) if timed else period_in(rest)
    if any(map(ASIDE.fullmatch, words[:start] + words[stop:])) or header_key(rest) in SPLITS:
        return None
    if not measure:
        return (UNNAMED, rest) if place and "%" not in header else None
    alone = place and not re.sub(r"[\W_]", "", place.string.replace(place[0], ""))
    return (measure, rest) if alone or _ARM.search(rest) or (nested and rest) else None


def widened(sheet: pd.DataFrame, paths: pd.Series, names: Names) -> tuple[pd.DataFrame, str | None]:
    """A long table with a column for each measure that its paths or one column names, and which."""
    free = {header_key(header) or header: header for header in sheet if not names.key(header)}
    value, error = (next((free[h] for h in each if h in free), None) for each in (_VALUE, _ERROR))
    if value is None:
        return sheet, None
    in_path = {path: next(filter(names.key, path.split("/")[::-1]), None) for path in set(paths)}
    columns = {header: sheet[header] for header in free.values() if header != value}
    for header, labels in (columns | {None: paths.map(in_path)}).items():
        found = [*map(str, labels.dropna().unique()[: len(NAMES)])]
        if any(names.key(label) in VALUES for label in found):
            wider = {label: sheet[value].where(labels == label) for label in found}
            for label in (label for label in found if error and names.key(f"{label}_se")):
                wider[f"{label}_se"] = sheet[error].where(labels == label)
            wider |= {h: sheet[h].fillna(cells) for h, cells in wider.items() if h in sheet}
            return sheet.drop(columns=[value, error or value]).assign(**wider), header
    return sheet, None
