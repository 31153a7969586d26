from pathlib import Path
from typing import Annotated

import typer

from ..options import Column, OutFolder, Seed, pairs
from ..text_options import Encoding, Language, Ranks, TailRank, TokenKind, word_list

Vectors = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A .npy array with a vector for each text.")
]


def panel(
    marked: Annotated[Path, typer.Argument(help="The marked generator's prompts and texts.")],
    unmarked: Annotated[
        Path, typer.Argument(help="The unmarked generator's, for the same prompts.")
    ],
    out: OutFolder,
    column: Column = None,
    marked_vectors: Vectors = None,
    unmarked_vectors: Vectors = None,
    language: Language = "en",
    ranks: Ranks = "wordfreq",
    tail_rank: TailRank = None,
    tokens: TokenKind = "alphanumeric",
    encoding: Encoding = "utf-8",
    seed: Seed = None,
) -> None:
    """Test whether a watermark narrows a generator's output (Hooks 1 and 2)."""
    from ...report.findings import findings_files
    from ...report.panel import write_panel
    from ...tables.writing.destination import Destination
    from ...text import panel as panels

    destination = Destination(
        "panel", out, findings_files("panel"), [marked, unmarked, word_list(ranks)]
    )
    result = panels.panel(
        marked,
        unmarked,
        columns=dict(pairs(column)),
        marked_vectors=marked_vectors,
        unmarked_vectors=unmarked_vectors,
        language=language,
        ranks=ranks,
        tail_rank=tail_rank,
        tokens=tokens,
        encoding=encoding,
        seed=seed,
        progress=True,
    )
    with destination.writing() as folder:
        lines = write_panel(result, folder)
    print(*lines, f"Report: {out / 'report.html'}", sep="\n")
