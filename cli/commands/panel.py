from pathlib import Path
from typing import Annotated

import typer

from .. import options

Vectors = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A .npy array with a vector for each text.")
]


def panel(
    marked: Annotated[Path, typer.Argument(help="The marked generator's prompts and texts.")],
    unmarked: Annotated[
        Path, typer.Argument(help="The unmarked generator's, for the same prompts.")
    ],
    out: options.OutFolder,
    columns: options.Column = None,
    marked_vectors: Vectors = None,
    unmarked_vectors: Vectors = None,
    language: options.Language = "en",
    ranks: options.Ranks = "wordfreq",
    tail_rank: options.TailRank = None,
    tokens: options.TokenKind = "alphanumeric",
    encoding: options.Encoding = "utf-8",
    seed: options.Seed = None,
) -> None:
    """Test whether a watermark narrows a generator's output (Hooks 1 and 2)."""
    given = options.arguments(**locals())

    from ...report.findings import findings_destination
    from ...report.panel import write_panel
    from ...text import panel as panels

    destination = findings_destination(
        "panel",
        given.pop("out"),
        [marked, unmarked, marked_vectors, unmarked_vectors, options.word_list(ranks)],
    )
    print(*write_panel(panels.panel(**given, progress=True), destination), sep="\n")
