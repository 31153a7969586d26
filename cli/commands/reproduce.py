from typing import Annotated

import typer

from .. import options


def reproduce(
    out: options.OutFolder,
    seed: options.Seed = None,
    scale: Annotated[
        float, typer.Option(help="Multiply every sample size: 0.1 is a quick look.")
    ] = 1.0,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Regenerate the paper's findings and figures, and test how far they hold."""
    given = options.arguments(**locals())

    from ...experiments.reproduce import reproduce as reproduction
    from ...report.reproduce.page import opening

    result = reproduction.reproduce(**given, progress=True)
    print(*opening(result).answers(), f"Wrote {out / 'report.html'}", sep="\n")
