"""Speed of the text commands, each beside what a user would write instead.

    python benchmarks/text.py [MEGABYTES]

The corpus is drawn from English word frequencies: dated documents of 100 to 500 words, in no
order. Commands run as fresh processes. Times are CPU seconds, so a second core gains nothing.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd

INTERLOCK = str(Path(sys.executable).with_name("interlock"))
COUNTING = """
import csv, re, sys
from collections import Counter, defaultdict
counts = defaultdict(Counter)
with open(sys.argv[1], newline="", encoding="utf-8") as file:
    for row in csv.DictReader(file):
        counts[row["date"][:4]].update(re.findall(r"[^\\W\\d_]+", row["text"].lower()))
"""
# The same table and plot, less the common sample size, the errors and the driving words.
MEASURING = """
import matplotlib.pyplot as plt, numpy as np, pandas as pd, wordfreq
ranked = [word for word in wordfreq.top_n_list("en", 10**6) if word.isalpha()]
head, tail = set(ranked[:20000]), set(ranked[20000:])
rows = []
for year, words in sorted(counts.items()):
    p = np.array(list(words.values())) / words.total()
    rare = np.array([word not in head for word in words])
    rows.append([year, p[rare].sum(), len(tail & words.keys()) / len(tail), -p @ np.log(p), p @ p])
table = pd.DataFrame(rows, columns=["year", "tail_mass", "coverage", "entropy", "simpson"])
table.to_csv(sys.argv[2])
table.plot(x="year", subplots=True)
plt.savefig(sys.argv[2] + ".png")
"""


def texts(random, count, shortest, longest):
    from interlock.tables.reference import wordfreq_ranking

    words, rates = wordfreq_ranking("en")
    words, cumulative = np.array(words, object), rates.cumsum()
    for length in random.integers(shortest, longest, count):
        yield " ".join(words[cumulative.searchsorted(random.random(length))]).capitalize() + "."


def command(*arguments):
    """CPU seconds and peak megabytes of a process."""
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen(list(map(str, arguments)), **quiet)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, arguments
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e3


def call(function, *arguments, **options):
    start = time.process_time()
    result = function(*arguments, **options)
    return time.process_time() - start, result


def show(work, ours, theirs=None, memory=None):
    beside = f"  baseline {theirs:7.2f} s  {theirs / ours:7.1f}x" if theirs else ""
    print(f"{work:58} {ours:7.3f} s{beside}" + (f"  peak {memory:.0f} MB" if memory else ""))


def prepare(folder, megabytes):
    random = np.random.default_rng(0)
    count = int(megabytes * 620)
    dates = pd.Timestamp("2010") + pd.to_timedelta(random.integers(0, 3_650, count), "D")
    corpus = pd.DataFrame({"date": dates, "text": texts(random, count, 100, 500)})
    corpus.to_csv(folder / "large.csv", index=False)
    corpus[: count // 10].to_csv(folder / "small.csv", index=False)
    for size in (1_000, 10_000):
        for name in ("marked", "unmarked"):
            rows = pd.DataFrame(
                {"prompt": np.arange(size) // 10, "text": texts(random, size, 50, 150)}
            )
            rows.to_json(folder / f"{name}{size}.jsonl", orient="records", lines=True)


def commands(folder):
    """These run first, since a child's peak memory counts from its parent's."""
    first = (INTERLOCK, "measure", folder / "small.csv", "--source=human", f"--out={folder}/0.csv")
    show(
        "interlock measure, first use (compiling)",
        command("env", f"NUMBA_CACHE_DIR={folder}", *first)[0],
    )
    command(*first)
    for name in ("small", "large"):
        path, out = folder / f"{name}.csv", folder / "out.csv"
        ours, memory = command(INTERLOCK, "measure", path, "--source", "human", "--out", out)
        theirs, _ = command(sys.executable, "-c", COUNTING + MEASURING, path, out)
        show(f"interlock measure, {path.stat().st_size / 1e6:.0f} MB", ours, theirs, memory)
    for size in (1_000, 10_000):
        pair = [folder / f"{name}{size}.jsonl" for name in ("marked", "unmarked")]
        ours, memory = command(INTERLOCK, "panel", *pair, "--out", folder)
        show(f"interlock panel, {size:,} texts each", ours, memory=memory)
        ours, memory = command(INTERLOCK, "audit", pair[0], "--out", folder)
        show(f"interlock audit, {size:,} items", ours, memory=memory)


def functions(folder):
    import interlock
    from interlock.text.overlap import self_bleu
    from nltk.translate.bleu_score import SmoothingFunction, sentence_bleu

    interlock.measure(folder / "small.csv", source="human")
    for name in ("small", "large"):
        path = folder / f"{name}.csv"
        ours, _ = call(interlock.measure, path, source="human")
        theirs, _ = command(sys.executable, "-c", COUNTING, path)
        show(
            f"measure(), warm, {path.stat().st_size / 1e6:.0f} MB, beside counting alone",
            ours,
            theirs,
        )
    for size in (1_000, 10_000):
        pair = [folder / f"{name}{size}.jsonl" for name in ("marked", "unmarked")]
        show(f"panel(), warm, {size:,} texts each", call(interlock.panel, *pair)[0])
        interlock.audit(pair[0], replicates=2)
        show(f"audit(), warm, {size:,} items", call(interlock.audit, pair[0])[0])

    sample = [json.loads(line)["text"] for line in (folder / "marked1000.jsonl").open()]
    split, smoothing = [text.split() for text in sample], SmoothingFunction().method1

    def loop():
        for at in range(10):
            sentence_bleu(split[:at] + split[at + 1 :], split[at], smoothing_function=smoothing)

    self_bleu(sample[:2])
    show(
        "Self-BLEU of 1,000 texts (NLTK: 10 of them, times 100)",
        call(self_bleu, sample)[0],
        100 * call(loop)[0],
    )


if __name__ == "__main__":
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    with tempfile.TemporaryDirectory() as scratch:
        arguments = (Path(scratch), float(sys.argv[1]) if len(sys.argv) > 1 else 100)
        maker = get_context("spawn").Process(target=prepare, args=arguments)
        maker.start()
        maker.join()
        commands(Path(scratch))
        functions(Path(scratch))
