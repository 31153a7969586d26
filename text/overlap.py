"""How much the generations for a prompt repeat one another: Self-BLEU, distinct-n and Simpson.

An n-gram's BLEU count is clipped at its highest count in any other text. That is its own count
unless this text alone holds the maximum, so the two highest counts settle every text at once.
"""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from ..model.errors import InputError
from .reading.tokens import Tokens, Vocabulary

BLEU_ORDER = 4
DISTINCT_ORDERS = (1, 2, 3)
_SMOOTHING = 0.1  # stands in for a count of 0: Chen and Cherry's first method


def self_bleu(texts: Iterable[str], *, tokens: str = "whitespace") -> float:
    """The mean BLEU-4 of each text against all the others.

    It equals NLTK's `sentence_bleu` with `SmoothingFunction().method1`.
    """
    encoded = Vocabulary(tokens=tokens).encode(list(texts))
    if len(encoded.lengths) < 2:
        raise InputError("Self-BLEU needs at least two texts")
    return float(overlap(encoded, np.zeros(len(encoded.lengths), int))["self_bleu"][0])


def overlap(tokens: Tokens, prompts: np.ndarray) -> dict[str, np.ndarray]:
    """Each measure for each prompt. Prompts are numbered from 0, and have two texts or more."""
    lengths, size = tokens.lengths, prompts.max() + 1
    texts = np.bincount(prompts)
    log_precision, measures = np.zeros(len(lengths)), {}
    for order, (gram, text, count) in enumerate(_ngram_counts(tokens, prompts), 1):
        matched = np.bincount(text, _clipped(gram, count), len(lengths))
        possible = np.maximum(lengths - order + 1, 0)
        log_precision += np.log(np.maximum(matched, _SMOOTHING) / np.maximum(possible, 1))
        total = np.bincount(prompts, possible)
        prompt_of_gram = np.zeros(gram.max(initial=-1) + 1, int)
        prompt_of_gram[gram] = prompts[text]
        with np.errstate(invalid="ignore"):
            if order in DISTINCT_ORDERS:
                measures[f"distinct_{order}"] = np.bincount(prompt_of_gram, None, size) / total
            if order == 1:
                log_precision[matched == 0] = -np.inf
                pooled = np.bincount(gram, count)
                pairs = np.bincount(prompt_of_gram, pooled * (pooled - 1), size)
                measures["simpson"] = pairs / (total * (total - 1))
    shortfall = 1 - _closest_lengths(lengths, prompts) / np.maximum(lengths, 1)
    bleu = np.exp(log_precision / BLEU_ORDER + np.minimum(shortfall, 0))
    return {"self_bleu": np.bincount(prompts, bleu) / texts, **dict(sorted(measures.items()))}


def dispersion(vectors: np.ndarray, prompts: np.ndarray) -> np.ndarray:
    """The mean cosine distance between two of a prompt's vectors."""
    directions: Any = pd.DataFrame(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))
    sums, texts = directions.groupby(prompts).sum().to_numpy(), np.bincount(prompts)
    return 1 - ((sums**2).sum(axis=1) - texts) / (texts * (texts - 1))


def _ngram_counts(tokens: Tokens, prompts: np.ndarray) -> Iterator[tuple[np.ndarray, ...]]:
    """For each order: an n-gram (numbered apart in each prompt), a text, and its count there."""
    texts, words = len(prompts), int(tokens.ids.max(initial=0)) + 1
    text = np.repeat(np.arange(texts), tokens.lengths)
    last, gram = np.arange(len(text)), prompts[text].astype(np.int64)
    for _ in range(BLEU_ORDER):
        gram = pd.factorize(gram * words + tokens.ids[last])[0]
        pairs, count = np.unique(gram * texts + text, return_counts=True)
        yield pairs // texts, pairs % texts, count
        grows = last + 1 < tokens.starts[text + 1]
        last, gram, text = last[grows] + 1, gram[grows], text[grows]


def _clipped(gram: np.ndarray, count: np.ndarray) -> np.ndarray:
    highest, second = np.zeros((2, len(gram)), int)
    np.maximum.at(highest, gram, count)
    leads = count == highest[gram]
    np.maximum.at(second, gram, count * ~leads)
    alone = leads & (np.bincount(gram, leads)[gram] == 1)
    return np.where(alone, second[gram], count)


def _closest_lengths(lengths: np.ndarray, prompts: np.ndarray) -> np.ndarray:
    """The nearest length among the prompt's other texts. A tie goes to the shorter."""
    order = np.lexsort((lengths, prompts))
    steps = np.where(np.diff(prompts[order]) == 0, np.diff(lengths[order]), np.inf)
    down, up = np.append(np.inf, steps), np.append(steps, np.inf)
    closest = lengths.astype(float)
    closest[order] += np.where(down <= up, -down, up)
    return closest
