"""The Hook 6 table's column names."""

TRACK_B = ("tail_mass", "coverage", "entropy", "simpson", "vocabulary", "rare_word_survival")
TRACK_A = ("recall_head", "recall_mid", "recall_tail", "benchmark", "quality", "perplexity")
DRIVERS = ("mediation", "synthetic_share", "machine_share", "admission", "novelty")

# What text was measured, and the prefix that its Track B columns carry.
SOURCE_PREFIX = {"corpus": "", "model": "model_", "human": "human_"}
ALL_TRACK_B = tuple(prefix + name for prefix in SOURCE_PREFIX.values() for name in TRACK_B)
MEASURES = (*ALL_TRACK_B, *TRACK_A, *DRIVERS)

# Constant columns through which a table declares the world that it was measured in.
SETTINGS = ("types", "training_tokens", "tail_rank", "zipf_exponent", "rare_count")
DECLARED = (*SETTINGS, "base_tokens")


def split_source(column: str) -> tuple[str, str]:
    """('model', 'entropy') for `model_entropy`; a column with no prefix is of the corpus."""
    for source, prefix in SOURCE_PREFIX.items():
        if prefix and column.startswith(prefix):
            return source, column.removeprefix(prefix)
    return "corpus", column
