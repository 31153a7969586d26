"""Contractions spelt out, since a stump such as the `doesn` of "doesn't" would pass for rare."""

from typing import Any

import numpy as np

from ...model.compiled.caching import cached_jit

_ENDINGS = {"ll": "will", "ve": "have", "re": "are", "m": "am"}  # 's and 'd have two meanings
_NEGATED = {"can": "can", "won": "will", "shan": "shall", "ain": "is"}


def spelt_out(left: str, right: str, language: str) -> tuple[str, str]:
    """The words that two runs of letters stand for, with an apostrophe between them."""
    if language == "en" and right == "t" and left.endswith("n") and len(left) > 2:
        return _NEGATED.get(left, left[:-1]), "not"
    if language == "en":
        return left, _ENDINGS.get(right, right)
    # The shorter elisions, such as l' and qu', are common words in their own right.
    if language in ("fr", "it") and len(left) > 3 and left.endswith(("qu", "ch")):
        return left + "e", right
    return left, right


@cached_jit(nogil=True)
def before_apostrophes(raw: Any, bounds: Any, clean: Any, ends: Any, starts: Any) -> Any:
    """The tokens that an apostrophe joins to the next. `clean` has a byte more for each text."""
    found, count = np.empty(starts[-1], np.int64), 0
    for text in range(len(bounds) - 1):
        shift = bounds[0] - text - 1
        for token in range(starts[text], starts[text + 1] - 1):
            end = np.int64(ends[token])
            lead, width = raw[end + shift], 0
            if lead == 0x27 or lead == 0x60:  # ' and `
                width = 1
            elif lead >= 0xC2:
                second = raw[end + shift + 1]
                if (lead == 0xC2 and second == 0xB4) or (lead == 0xCA and second == 0xBC):
                    width = 2  # the acute accent, and the letter apostrophe
                elif lead == 0xE2 and second == 0x80 and raw[end + shift + 2] | 1 == 0x99:
                    width = 3  # the curly quotes
            if width and clean[end + width]:
                found[count] = token
                count += 1
    return found[:count]
