from pathlib import Path
from typing import Annotated

import typer

from .. import options

Reference = Annotated[
    Path | None,
    typer.Option(metavar="PATH", help="Texts or counts. Give both to estimate machine_share."),
]


def measure(
    texts: Annotated[
        Path,
        typer.Argument(metavar="INPUT", help="A folder of texts, or a file of texts or counts."),
    ],
    source: Annotated[
        str, typer.Option(metavar="KIND", help="What the text is: corpus, model or human.")
    ],
    out: Annotated[Path, typer.Option(metavar="TABLE", help="The CSV file to write.")],
    columns: options.Column = None,
    where: options.Where = None,
    period: Annotated[
        str, typer.Option(metavar="TIME", help="Time to pool, such as month or '5 years'.")
    ] = "year",
    language: options.Language = "en",
    ranks: Annotated[
        str, typer.Option(metavar="SOURCE", help="Word ranks: wordfreq, baseline or a file.")
    ] = "wordfreq",
    tail_rank: options.TailRank = None,
    baseline: options.Baseline = None,
    freeze: options.Freeze = False,
    sample_tokens: Annotated[
        int | None, typer.Option(help="Compare periods at this size. Default: the smallest.")
    ] = None,
    rare_count: Annotated[
        int, typer.Option(help="Survival follows words seen at most this often at the start.")
    ] = 2,
    human_reference: Reference = None,
    model_reference: Reference = None,
    tokens: options.TokenKind = "letters",
    encoding: options.Encoding = "utf-8",
) -> None:
    """Turn dated texts or word counts into a table that `fit` reads."""
    given = options.arguments(**locals())

    from ...report.measure import describe_measured, measured_destination, write_measured
    from ...text import measure as measuring

    inputs = [texts, options.word_list(ranks), human_reference, model_reference]
    measured_destination(given.pop("out"), own_base=freeze or ranks != "wordfreq", inputs=inputs)
    measured = measuring.measure(**given, progress=True)
    files = write_measured(measured, out)
    print(*describe_measured(measured), f"Wrote {', '.join(map(str, files))}", sep="\n")
