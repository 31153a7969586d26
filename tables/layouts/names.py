"""The columns of a table, and the headers under which researchers save them."""

import re
from collections.abc import Iterable, Mapping

from ...model.measures import DECLARED, MEASURES, SOURCE_PREFIX
from ..files.headers import split_unit
from ..files.paths import KEY_NAMES

KEYS = ["condition", "series", "generation"]
CALENDAR = ("date", "period", "year")
TIMES = ("generation", *CALENDAR, "month")
UNFITTED = (*(f"distinct_{n}" for n in range(2, 7)), "self_bleu")  # they depend on word order
_RATIOS = {"type_token_ratio": ("ttr",), "distinct_1": ()}
# Each is its source's vocabulary over the size of the sample.
RATIOS = {p + key: f"{p}vocabulary" for p in SOURCE_PREFIX.values() for key in _RATIOS}
VALUES = (*MEASURES, *RATIOS, *UNFITTED)
SETTINGS = tuple(name for name, measure in MEASURES.items() if measure.chosen)

# Columns that the layout gives.
UNNAMED, PLACE, LIST = "*", "place in list", "list number"
FROM_PATH = {key: f"{key} in path" for key in (*KEYS, "date")}
DERIVED = (PLACE, LIST, *FROM_PATH.values())

# Headers that may name the condition, or may only describe the study. They are used as needed.
FACTORS = (
    *("track", "experiment", "scenario", "setting", "method", "variant", "mode", "group"),
    *("venue", "domain", "dataset", "corpus", "language", "model", "decoding", "temperature"),
    *("top_p", "top_k", "mixing_ratio", "mix_ratio", "mix", "ratio", "alpha", "real_fraction"),
    *("real_ratio", "human_fraction", "human_ratio", "fresh_fraction"),
)
# The keys and file names under which a run's settings are kept.
CONFIG = re.compile(r"(?i)(\w+_)?(config|cfg|args|(hyper|h)?param(eter)?s|settings|meta(data)?)")
# Keys below which a measure's name is not that measure: a tokenizer's vocab_size, or a spread.
ASIDE = re.compile(rf"{CONFIG.pattern}|stds?|sd|stdev|var|variance|sem?|stderr|min|max|ci")
# The most held out comes first. A Hugging Face trainer repeats the others in `all_results`.
_HELD_OUT = ("test", "heldout", "held_out", "eval", "validation", "valid", "val", "dev")
SPLITS = (*_HELD_OUT, "all_results", "train")
# Words that leave a measure, or the name of a key, what it is.
_IDLE = "|".join(("mean", "avg", "average", *_HELD_OUT))
_AROUND_MEASURE = re.compile(
    rf"^(({_IDLE})_)*|s?(_({_IDLE}|scores?|values|history|(per|by)_gen(eration)?))*$"
)
_AROUND_KEY = re.compile(r"^(training|data|random)_|_(id|idx|index|no|num|number|name)$")

_OTHER_HEADERS = {
    "condition": KEY_NAMES["condition"],
    "series": KEY_NAMES["series"],
    "generation": (*KEY_NAMES["generation"], "generations", "iterations", "rounds", "gens"),
    "date": ("dates",),
    "year": ("years",),
    "tokens": ("n_tokens", "num_tokens", "total_tokens", "token_count", "n_words", "num_words"),
    "self_bleu": ("selfbleu", "self_bleu_4", "self_bleu4"),
    **{name: measure.synonyms for name, measure in MEASURES.items()},
}
for n in range(1, 7):
    forms = ("distinct{}", "dist_{}", "dist{}", "distinct_{}gram", "{}gram_diversity")
    _OTHER_HEADERS[f"distinct_{n}"] = _RATIOS[f"distinct_{n}"] = tuple(f.format(n) for f in forms)
NAMES = {
    key: [*dict.fromkeys([key, *_OTHER_HEADERS.get(key, ())])]
    for key in (*KEYS, *TIMES, "sample_tokens", "tokens", *DECLARED, "source", "base", *VALUES)
}
for key, target in RATIOS.items():
    prefix = SOURCE_PREFIX[MEASURES[target].source]
    NAMES[key] = [key, *(prefix + other for other in _RATIOS[key.removeprefix(prefix)])]
for key, header in FROM_PATH.items():
    NAMES[key].append(split_unit(header)[0])
NAMES["generation"] += ["step", "steps", "g", split_unit(PLACE)[0]]
NAMES |= {f"{key}_se": [f"{header}_se" for header in NAMES[key]] for key in VALUES}
_USUAL = {header: key for key, headers in NAMES.items() for header in headers}


def usual_name(header: str) -> str:
    """The usual header that this one spells, or "". `config.seed` goes by its end."""
    *above, last = re.split(r"[./]", header)
    for words in dict.fromkeys(split_unit(each)[0] for each in (header, last)):
        stem = re.sub(r"_(sem?|stderr)$", "", words)
        measure = _AROUND_MEASURE.sub("", stem)
        if found := next(
            (m for m in (stem, measure, f"{measure}s") if _USUAL.get(m) in VALUES), ""
        ):
            aside = any(map(ASIDE.fullmatch, above)) and _USUAL[found] not in SETTINGS
            return "" if aside else found + "_se" * (stem != words)
        key = _AROUND_KEY.sub("", words)
        if words in _USUAL or key in FACTORS or _USUAL.get(key) in KEYS:
            return words if words in _USUAL else key
    return ""


class Names:
    """Tells which column a header is, with the user's own `columns` first."""

    def __init__(self, columns: Mapping[str, str]) -> None:
        self.columns = {split_unit(key)[0]: header for key, header in columns.items()}
        own = {split_unit(h)[0]: key for key, h in self.columns.items() if UNNAMED not in h}
        self._own = {f"{header}_se": f"{key}_se" for header, key in own.items()} | own
        self._seen: dict[str, str] = {}

    def key(self, header: str) -> str:
        """The column's name, or ""."""
        if header not in self._seen:
            usual, last = usual_name(header), re.split(r"[./]", header)[-1]
            own = self._own.get(split_unit(header)[0]) or self._own.get(split_unit(last)[0])
            self._seen[header] = own or _USUAL.get(usual, usual and "condition")
        return self._seen[header]

    def is_outcome(self, header: str) -> bool:
        """Whether it is a measure or its error, and not a setting that a whole run may share."""
        key = self.key(header).removesuffix("_se")
        return header == UNNAMED or (key in VALUES and key not in SETTINGS)

    def is_time(self, header: str) -> bool:
        return self.key(header) in ("generation", *CALENDAR)


def usual_headers(headers: Iterable[str]) -> dict[str, list[str]]:
    """For each column, those of these headers that could be it, the likeliest first."""

    def rank(header: str) -> tuple[int, ...]:
        usual, words = usual_name(header), f"_{split_unit(header)[0]}_"
        split = next((at for at, each in enumerate(SPLITS) if f"_{each}_" in words), -1)
        aside = any(map(ASIDE.fullmatch, header.split(".")))
        return aside, split, NAMES[_USUAL[usual]].index(usual), len(words)

    found: dict[str, list[str]] = {key: [] for key in NAMES}
    for header in sorted((h for h in headers if usual_name(h) in _USUAL), key=rank):
        found[_USUAL[usual_name(header)]].append(split_unit(header)[0])
    return found
