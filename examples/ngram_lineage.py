"""Train word n-gram models on their own output, and save each generation's corpus.

    python examples/ngram_lineage.py FOLDER

It writes FOLDER/ARM/seedK/genN.txt, and the arms' design as FOLDER/arms.toml.
"""

import csv
import re
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np

ARMS = """[replace]
synthetic_share = 1

[fresh30]
synthetic_share = 0.7

[accumulate]
synthetic_share = 1
data = "accumulate"
"""
PASSAGE = 50  # words of human text that are dealt out together


def words_of(text):
    return re.findall(r"[a-z]+", text.lower())


def write(corpus, order, size, rng):
    """`size` words from the maximum-likelihood n-gram model of a corpus, read as a ring."""
    ring, following = corpus + corpus[: order - 1], defaultdict(list)
    for at in range(len(corpus)):
        following[tuple(ring[at : at + order - 1])].append(ring[at + order - 1])
    start = rng.integers(len(corpus))
    text = ring[start : start + order - 1]
    while len(text) < size:
        choices = following[tuple(text[len(text) - order + 1 :])]
        text.append(choices[rng.integers(len(choices))])
    return text


def passages(text, rng):
    """The same text, with its passages in a random order."""
    starts = rng.permutation(range(0, len(text), PASSAGE))
    return [word for start in starts for word in text[start : start + PASSAGE]]


def lineage(
    human, *, order, size, generations, seed, again=0, fresh=0, reuse=False, data="replace"
):
    """Each generation's corpus. Corpus 0 is human, as is a share `fresh` of the others.

    Another number `again` gives another lineage from the same corpus 0.
    """
    rng = np.random.default_rng(seed)
    first = passages(human, rng)
    rng = rng.spawn(again)[-1] if again else rng
    added, unused = round(fresh * size), passages(first[size:], rng) if again else first[size:]
    if generations * added > len(unused):
        raise ValueError("there is too little human text for that")
    corpora = [first[:size]]
    for generation in range(generations):
        seen = [word for corpus in corpora[-1 if data == "replace" else 0 :] for word in corpus]
        seen = passages(seen, rng)[:size] if data == "accumulate-subsample" else seen
        new = passages(corpora[0], rng) if reuse else unused[generation * added :]
        corpora.append(write(seen, order, size - added, rng) + new[:added])
    return corpora


if __name__ == "__main__":
    if len(sys.argv) != 2 or Path(sys.argv[1]).exists():
        sys.exit("Give one argument: a folder that does not exist yet.")
    folder = Path(sys.argv[1])
    with Path(__file__).with_name("addresses.csv").open(encoding="utf-8", newline="") as file:
        addresses = words_of(" ".join(row["text"] for row in csv.DictReader(file)))
    designs = {"replace": {}, "fresh30": {"fresh": 0.3}, "accumulate": {"data": "accumulate"}}
    for arm, design in designs.items():
        for seed in range(3):
            place = folder / arm / f"seed{seed}"
            place.mkdir(parents=True)
            corpora = lineage(addresses, order=2, size=3_000, generations=9, seed=seed, **design)
            for generation, corpus in enumerate(corpora):
                (place / f"gen{generation}.txt").write_text(" ".join(corpus), encoding="utf-8")
    (folder / "arms.toml").write_text(ARMS, encoding="utf-8")
