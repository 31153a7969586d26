"""The columns of a table, and the headers under which researchers save them."""

import re
from collections.abc import Iterable, Mapping

from ...model.measures import DECLARED, DRIVERS, MEASURES, SOURCE_PREFIX, TRACK_B
from ..files.headers import split_unit

KEYS = ["condition", "series", "generation"]
CALENDAR = ("date", "period", "year")
TIMES = ("generation", *CALENDAR, "month")
RATIOS = ("type_token_ratio", "distinct_1")  # both are the vocabulary over the sample's size
UNFITTED = (*(f"distinct_{n}" for n in range(2, 7)), "self_bleu")  # they depend on word order
VALUES = (*MEASURES, *(p + key for p in SOURCE_PREFIX.values() for key in RATIOS), *UNFITTED)
SETTINGS = tuple(key for key in DRIVERS if key != "machine_share")  # chosen more than found

# Columns that the layout gives.
UNNAMED, PLACE, LIST = "*", "place in list", "list number"
FROM_PATH = {key: f"{key} in path" for key in (*KEYS, "date")}
DERIVED = (PLACE, LIST, *FROM_PATH.values())

# Headers that may name the condition, or may only describe the study. They are used as needed.
FACTORS = (
    *("track", "experiment", "scenario", "setting", "method", "variant", "mode", "group"),
    *("venue", "domain", "dataset", "corpus", "language", "model", "model_name", "decoding"),
    *("temperature", "top_p", "top_k", "mixing_ratio", "mix_ratio", "mix", "ratio", "alpha"),
    *("real_fraction", "real_ratio", "human_fraction", "human_ratio", "fresh_fraction"),
)
# The keys and file names under which a run's settings are kept.
CONFIG = re.compile(r"(?i)(\w+_)?(config|cfg|args|(hyper|h)?param(eter)?s|settings|meta(data)?)")
# Keys below which a measure's name is not that measure: a tokenizer's vocab_size, or a spread.
ASIDE = re.compile(rf"{CONFIG.pattern}|stds?|sd|stdev|var|variance|sem?|stderr|min|max|ci")

_DISTINCT = ("distinct{}", "dist_{}", "dist{}", "distinct_{}gram", "distinct_{}grams")
_OTHER_HEADERS = {
    "condition": ("arm", "regime", "treatment", "strategy", "condition_in_path"),
    "series": (
        *("seed", "replicate", "rep", "run", "run_id", "trial", "repeat", "random_seed"),
        *("chain", "lineage", "series_in_path"),
    ),
    "generation": (
        *("gen", "generations", "generation_id", "gen_id", "generation_index", "iteration"),
        *("iterations", "iter", "round", "rounds", "cycle", "generation_in_path", "step", "steps"),
        "place_in_list",
    ),
    "date": ("date_in_path",),
    "tokens": ("n_tokens", "num_tokens", "total_tokens", "token_count", "n_words", "num_words"),
    "perplexity": (
        *("ppl", "perplexities"),
        *(
            f"{on}_{key}"
            for on in ("test", "eval", "val", "valid")
            for key in ("perplexity", "ppl")
        ),
    ),
    "entropy": ("shannon_entropy", "unigram_entropy", "word_entropy"),
    "vocabulary": (
        *("vocabulary_size", "vocab_size", "vocab", "n_types", "num_types"),
        *(f"{how}_{what}" for how in ("unique", "distinct") for what in ("words", "tokens")),
    ),
    "rare_word_survival": ("rare_token_survival", "rare_survival"),
    "synthetic_share": ("synthetic_fraction", "synthetic_frac", "synthetic_ratio"),
    "type_token_ratio": ("ttr",),
    "self_bleu": ("selfbleu", "self_bleu_4", "self_bleu4"),
    **{f"distinct_{n}": tuple(form.format(n) for form in _DISTINCT) for n in range(1, 7)},
}
_PLAIN = (*KEYS, *CALENDAR, "month", "sample_tokens", "tokens", *DECLARED, "source", "base")
NAMES = {key: [key, *_OTHER_HEADERS.get(key, ())] for key in _PLAIN}
for key in VALUES:
    prefix, _, plain = key.partition("_")
    others = [f"{prefix}_{h}" for h in _OTHER_HEADERS.get(plain, ()) if plain in TRACK_B + RATIOS]
    spelt = [key, *_OTHER_HEADERS.get(key, others)]
    NAMES[key] = [form.format(h) for form in ("{}", "{}_mean", "mean_{}", "avg_{}") for h in spelt]
    NAMES[f"{key}_se"] = [f"{header}_{end}" for end in ("se", "sem", "stderr") for header in spelt]


class Names:
    """Tells which column a header is, with the user's own `columns` first."""

    def __init__(self, columns: Mapping[str, str]) -> None:
        self.columns = {split_unit(key)[0]: header for key, header in columns.items()}
        self._keys = {header: key for key, headers in NAMES.items() for header in headers}
        self._keys |= dict.fromkeys(FACTORS, "condition")
        own = {split_unit(h)[0]: key for key, h in self.columns.items() if UNNAMED not in h}
        self._keys |= {f"{header}_se": f"{key}_se" for header, key in own.items()} | own
        self._seen: dict[str, str] = {}

    def key(self, header: str) -> str:
        """The column's name, or "". A nested field, such as `config.seed`, goes by its end."""
        if header not in self._seen:
            *above, last = re.split(r"[./]", header)
            nested = self._keys.get(split_unit(last)[0], "")
            if any(map(ASIDE.fullmatch, above)) and nested in VALUES and nested not in SETTINGS:
                nested = ""
            self._seen[header] = self._keys.get(split_unit(header)[0], nested)
        return self._seen[header]

    def is_outcome(self, header: str) -> bool:
        """Whether it is a measure or its error, and not a setting that a whole run may share."""
        key = self.key(header).removesuffix("_se")
        return header == UNNAMED or (key in VALUES and key not in SETTINGS)

    def is_time(self, header: str) -> bool:
        return self.key(header) in ("generation", *CALENDAR)

    def among(self, headers: Iterable[str]) -> dict[str, list[str]]:
        """Each column's headers, with the nested ones of a table after the usual ones."""
        names = {key: list(usual) for key, usual in NAMES.items()}
        for header in headers:
            last = split_unit(re.split(r"[./]", header)[-1])[0]
            if last in NAMES.get(key := self.key(header), ()) and last != split_unit(header)[0]:
                names[key].append(split_unit(header)[0])
        return names
