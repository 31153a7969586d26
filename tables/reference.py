"""Reference rankings of words, and how a table names the one that it was measured against.

A table's `base` column holds `wordfreq:LANGUAGE`, or the name of a file beside the table.
"""

from functools import cache
from pathlib import Path
from unicodedata import category

import numpy as np

from ..model.errors import InputError, unknown_name
from .files.numerals import read_numbers
from .files.records import read_whole
from .files.sheets import tidy

WORDFREQ = "wordfreq:"


@cache
def wordfreq_ranking(language: str) -> tuple[list[str], np.ndarray]:
    """The alphabetic words of a `wordfreq` language, commonest first, and their probabilities."""
    from wordfreq import available_languages, read_cBpack

    files = available_languages()
    if language not in files:
        raise unknown_name("wordfreq language", language, files)
    # Bucket i holds the words of frequency 10^(−i/100). Words are letters and their marks.
    buckets = [
        [word for word in bucket if word.isalpha() or all(category(c)[0] in "LM" for c in word)]
        for bucket in read_cBpack(files[language])
    ]
    weights = np.repeat(10 ** (-np.arange(len(buckets)) / 100), [len(each) for each in buckets])
    probabilities = weights / weights.sum()
    probabilities.flags.writeable = False
    return [word for bucket in buckets for word in bucket], probabilities


def resolve_base(label: str, table: Path | None) -> np.ndarray:
    """The descending type probabilities that a table's `base` cell names."""
    if label.startswith(WORDFREQ):
        return wordfreq_ranking(label.removeprefix(WORDFREQ))[1]
    path = (table.parent if table else Path()) / Path(label).name
    if not path.is_file():
        raise InputError(
            f"{table or 'the table'} was measured against the word ranking in {path}, which is "
            "missing: keep that file beside the table"
        )
    sheet = read_whole(path, {"word", "probability"}, None)
    if "probability" not in sheet:
        raise InputError(f"{path} needs a column 'probability'")
    weights = read_numbers(str(path), tidy(sheet["probability"])).to_numpy()
    if not (len(weights) and (weights > 0).all()):
        raise InputError(f"{path}, column 'probability': every word needs a number above 0")
    return np.sort(weights)[::-1] / weights.sum()
