"""Text to word numbers, in two compiled passes over its UTF-8 bytes."""

import re
import unicodedata
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa

from ...model.compiled.caching import cached_jit
from ...model.errors import InputError, unknown_name
from .contractions import before_apostrophes, spelt_out

MAX_VOCABULARY = 20_000_000
# The Unicode categories that a word is made of. `whitespace` also keeps letter case.
TOKENS = {"letters": "LM", "alphanumeric": "LMN", "whitespace": "LMNPS"}
_NEED_SEGMENTING = ("zh", "ja", "ko")
_DOTLESS_I = ("tr", "az", "kk")
# A model's special tokens, with the role that some announce. They are kept by first byte, since
# the search for one byte is many times faster.
_SPECIAL = {
    b"<": re.compile(
        rb"<(?:\|(?:im_start|start_header_id)\|>(?:system|user|assistant)|start_of_turn>(?:user|model)"
        rb"|\|[\w.:/-]{1,40}\|>|\xef\xbd\x9c[^<>\s]{1,60}\xef\xbd\x9c>|</?SYS>>"
        rb"|/?(?i:s|unk|pad|[be]o[st]|sos|mask|sep|cls|think|endoftext|(?:start|end)_of_\w+"
        rb"|(?:extra_id_|unused)\d+)>)"
    ),
    b"[": re.compile(rb"\[/?(?:PAD|UNK|CLS|SEP|MASK|[BE]OS|INST|unused\d+)\]"),
    b"\x1b": re.compile(rb"\x1b\[[\d;]*m"),  # a terminal's colours
}
_OUTSIDE, _INSIDE, _MARK = 0, 1, 2
_MULTIPLIER = np.uint64(0xD1342543DE82EF95)
_SCATTER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Tokens:
    """Text i is `ids[starts[i]:starts[i + 1]]`."""

    ids: np.ndarray
    starts: np.ndarray

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.starts)


class Vocabulary:
    """Numbers each word as it is first met. Words are known by a 64-bit hash of their bytes."""

    def __init__(self, language: str = "en", tokens: str = "letters") -> None:
        if tokens not in TOKENS:
            raise unknown_name("kind of tokens", tokens, TOKENS)
        if not re.fullmatch("[a-z]{2,3}", language):
            raise InputError(f"language '{language}' is not a code such as en or de")
        self.language: Any = language
        self.tokens = tokens
        self.index: dict[str, int] = {}
        self._words: list[str] = []  # by number
        self._slots = np.zeros((1 << 14, 2), np.uint64)  # a spelling's hash, and its number
        self._word_of_spelling = np.zeros(0, np.int32)
        self._checksums = np.zeros(0, np.int64)  # of each word
        self._kinds = _character_kinds(TOKENS[tokens])
        self._ascii = np.arange(128, dtype=np.uint8) * (self._kinds[:128] == _INSIDE)
        if tokens != "whitespace":
            self._ascii[ord("A") : ord("Z") + 1] += 32
        if language in _DOTLESS_I:
            self._ascii[ord("I")] = ord("I")

    def __len__(self) -> int:
        return len(self.index)

    def encode(self, texts: Any) -> Tokens:
        """The words of a list or column of texts. A missing text has none."""
        column, as_given = _column(texts), self.tokens == "whitespace"
        if not as_given:
            column = _without_special_tokens(column)
            if self.language in _NEED_SEGMENTING:
                column = _column(_segmented(column.to_pylist(), self.language))
        _, offsets, content = column.buffers()
        bounds = np.frombuffer(offsets, np.int64)[column.offset :][: len(column) + 1]
        raw = np.frombuffer(content or b"", np.uint8)
        raw.flags.writeable = bounds.flags.writeable = False  # one compiled signature
        clean, hashes, ends, starts = _scan(raw, bounds, self._ascii, self._kinds)
        spellings = np.empty(len(hashes), np.int32)
        done = 0
        while done < len(hashes):
            known = len(self._word_of_spelling)
            if 2 * known >= len(self._slots):
                self._slots = _enlarged(self._slots)
            done, fresh = _look_up(clean, hashes, ends, done, self._slots, known, spellings)
            self._learn(fresh.tobytes().decode().split("\0")[:-1])
        ids = self._word_of_spelling.take(spellings)
        if not as_given:
            self._spell_out(ids, before_apostrophes(raw, bounds, clean, ends, starts))
        return Tokens(ids, starts)

    def fingerprints(self, tokens: Tokens) -> np.ndarray:
        """A number for each text, from its length and some evenly spaced words."""
        lengths = tokens.lengths
        worded = lengths > 0
        places = tokens.starts[:-1][worded, None] + lengths[worded, None] * np.arange(17) // 17
        lengths[worded] += self._checksums[tokens.ids[places]].sum(axis=1)
        return lengths

    def standard(self, words: Iterable[str]) -> list[str]:
        """Words in the case and Unicode form of `wordfreq`'s lists."""
        if self.tokens == "whitespace":
            return list(words)
        return [word if word.isascii() and word.islower() else self._fold(word) for word in words]

    def _fold(self, word: str) -> str:
        from wordfreq.preprocess import preprocess_text

        return preprocess_text(unicodedata.normalize("NFKC", word), self.language)

    def _spell_out(self, ids: np.ndarray, joined: np.ndarray) -> None:
        """Replace the words at `joined`, and those after them, by the words they stand for."""
        size, words = max(len(self), 1), self._words
        pairs, which = np.unique(
            ids[joined] * np.int64(size) + ids[joined + 1], return_inverse=True
        )
        given = np.stack(np.divmod(pairs, size), axis=1)
        full = [spelt_out(words[a], words[b], self.language) for a, b in given.tolist()]
        numbers = self._number(chain.from_iterable(full)).reshape(-1, 2)
        for side in (1, 0):  # the middle of "shouldn't've" changes once
            changed = (numbers != given)[which, side]
            ids[joined[changed] + side] = numbers[which[changed], side]

    def _learn(self, spellings: list[str]) -> None:
        numbers = self._number(self.standard(spellings))
        self._word_of_spelling = np.append(self._word_of_spelling, numbers)

    def _number(self, words: Iterable[str]) -> np.ndarray:
        index = self.index
        numbers = np.array([index.setdefault(word, len(index)) for word in words], np.int32)
        if newest := list(islice(reversed(index), len(index) - len(self._words)))[::-1]:
            self._words += newest
            checksums = np.fromiter(map(zlib.crc32, map(str.encode, newest)), np.int64)
            self._checksums = np.append(self._checksums, checksums)
        if len(index) > MAX_VOCABULARY:
            raise InputError(f"the text has over {MAX_VOCABULARY:,} distinct words: use a sample")
        return numbers


def _column(texts: Any) -> Any:
    column = pa.array(texts, pa.large_string(), from_pandas=True)
    column = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    return column.fill_null("")


def _without_special_tokens(column: Any) -> Any:
    """The texts with as many spaces in place of each, so that their offsets hold."""
    valid, offsets, content = column.buffers()
    content = bytes(content or b"")
    patterns = [pattern for first, pattern in _SPECIAL.items() if first in content]
    found = [mark.span() for pattern in patterns for mark in pattern.finditer(content)]
    if not found:
        return column
    blanked = bytearray(content)
    for start, end in found:
        blanked[start:end] = b" " * (end - start)
    buffers = [valid, offsets, pa.py_buffer(blanked)]
    return pa.Array.from_buffers(column.type, len(column), buffers, offset=column.offset)


@cache
def _character_kinds(categories: str) -> np.ndarray:
    """Each code point's place in a word. Planes 2 and 3 hold only ideographs."""
    initials = "".join(map(unicodedata.category, map(chr, range(0x20000))))[::2]
    codes = np.frombuffer(initials.encode(), np.uint8)
    kinds = np.zeros(0x110000, np.uint8)
    kinds[:0x20000] = np.isin(codes, list(categories.encode())) * np.where(codes == ord("M"), 2, 1)
    kinds[0x20000:0x40000] = _INSIDE
    kinds[0xFE00:0xFE10] = _OUTSIDE  # marks that only pick an emoji's look
    kinds[0x2BC] = kinds[ord("'")]  # an apostrophe that Unicode counts as a letter
    return kinds


def _segmented(texts: Iterable[str], language: str) -> list[str]:
    from wordfreq.tokens import lossy_tokenize

    try:
        return [" ".join(lossy_tokenize(text, language)) for text in texts]
    except ImportError:
        raise InputError(
            f"splitting '{language}' into words needs `pip install wordfreq[cjk]`. For text that "
            "is already split, use --tokens whitespace"
        ) from None


@cached_jit(nogil=True)
def _scan(raw: Any, bounds: Any, ascii_table: Any, kinds: Any) -> Any:
    """The bytes with all but words zeroed, and each token's hash and end in them."""
    texts = len(bounds) - 1
    clean = np.empty(bounds[-1] - bounds[0] + texts + 1, np.uint8)
    hashes = np.empty(len(clean) // 2 + 2, np.uint64)
    ends = np.empty(len(hashes), np.uint32)
    starts = np.zeros(texts + 1, np.int64)
    one = np.uint64(1)  # unsigned indices spare a test for negative ones
    clean[0], place, count = 0, one, np.uint64(0)
    for text in range(texts):
        state, inside, keep = np.uint64(0), False, False
        for at in range(np.uint64(bounds[text]), np.uint64(bounds[text + 1])):
            byte = raw[at]
            if byte < 0x80:
                byte = ascii_table[byte]
            else:
                if byte >= 0xC0:
                    kind = kinds[_code_point(raw, np.int64(at))]
                    keep = kind == _INSIDE or (kind == _MARK and inside)
                byte = byte if keep else np.uint8(0)
            # Written at every byte and kept at a word's end, so that no branch is mispredicted.
            clean[place], hashes[count], ends[count] = byte, state, place
            count += np.uint64(inside & (byte == 0))
            inside = byte != 0
            state = ((state ^ np.uint64(byte)) * _MULTIPLIER) & (np.uint64(0) - np.uint64(inside))
            place += one
        clean[place], hashes[count], ends[count] = 0, state, place
        count += np.uint64(inside)
        place += one
        starts[text + 1] = count
    return clean, hashes[: starts[-1]], ends, starts


@cached_jit(inline="always")
def _code_point(raw: Any, at: Any) -> Any:
    lead = np.int64(raw[at])
    more = 1 + (lead >= 0xE0) + (lead >= 0xF0)
    point = lead & (0x3F >> more)
    for step in range(1, more + 1):
        point = (point << 6) | (raw[at + step] & 0x3F)
    return point


@cached_jit(inline="always")
def _find(slots: Any, key: Any) -> Any:
    mask = np.uint64(len(slots) - 1)
    slot = ((key * _SCATTER) >> np.uint64(36)) & mask
    while slots[slot, 0] != key and slots[slot, 0] != 0:
        slot = (slot + np.uint64(1)) & mask
    return slot


@cached_jit(nogil=True)
def _look_up(
    clean: Any, hashes: Any, ends: Any, token: int, slots: Any, known: int, spellings: Any
) -> Any:
    """Number tokens until the slots are half full. Returns the new spellings, each ended by 0."""
    fresh = np.empty(len(clean), np.uint8)
    written = 0
    while token < len(hashes) and 2 * known < len(slots):
        slot = _find(slots, hashes[token])
        if slots[slot, 0] == 0:
            slots[slot, 0], slots[slot, 1] = hashes[token], known
            known += 1
            start = np.int64(ends[token])
            while clean[start - 1]:
                start -= 1
            for at in range(start, ends[token] + 1):
                fresh[written] = clean[at]
                written += 1
        spellings[token] = slots[slot, 1]
        token += 1
    return token, fresh[:written]


@cached_jit()
def _enlarged(slots: Any) -> Any:
    larger = np.zeros((4 * len(slots), 2), np.uint64)
    for old in range(len(slots)):
        slot = _find(larger, slots[old, 0])
        larger[slot, 0], larger[slot, 1] = slots[old, 0], slots[old, 1]
    return larger
