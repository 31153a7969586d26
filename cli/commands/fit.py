from pathlib import Path
from typing import Annotated

import typer

from .. import options


def fit(
    table: Annotated[
        list[Path],
        typer.Argument(metavar="INPUT...", help="Tables or results; or texts or word counts."),
    ],
    out: options.OutFolder,
    settings: options.Set = None,
    priors: options.Prior = None,
    free: options.Free = None,
    scenario: options.ScenarioOption = None,
    agents: options.Agent = None,
    arms: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="A TOML file of each arm's design. Or: --set ARM.KEY=VALUE."
        ),
    ] = None,
    where: options.Where = None,
    columns: options.Column = None,
    period: options.Period = None,
    plan: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Follow and score the plan.json that design wrote."),
    ] = None,
    source: Annotated[
        str | None, typer.Option(metavar="KIND", help="What texts are: corpus (default) or model.")
    ] = None,
    ranks: Annotated[
        str | None,
        typer.Option(metavar="SOURCE", help="The base for texts: human text, a list or wordfreq."),
    ] = None,
    tail_rank: options.TailRank = None,
    baseline: options.Baseline = None,
    freeze: options.Freeze = False,
    language: options.Language = None,
    tokens: options.TokenKind = None,
    encoding: options.Encoding = None,
    seed: options.Seed = None,
    draws: Annotated[int, typer.Option(help="Draws for each of four chains.")] = 500,
    collapse_level: Annotated[
        float, typer.Option(help="Keeping less of the tail's mass or types is collapse.")
    ] = 0.1,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Fit α* to measurements or texts, and say what they identify. --set declares a value."""
    given = options.arguments(**locals())

    from ...tables.table import read_table
    from ...tables.writing.destination import FIT_FILES, Destination
    from ...text.reading.recognizing import holds_texts

    Destination("fit", out, FIT_FILES, table)  # here too: a table once read has no path
    reading = {name: given[name] for name in ("where", "columns", "period")}
    # A bad table is refused before the slow imports. A plan must see how the rows were chosen.
    if not (plan or holds_texts(given["table"], **reading, encoding=encoding)):
        given |= dict.fromkeys(reading) | {"table": read_table(given["table"], **reading)}

    from ...experiments import fit as calibration
    from ...report.fit.terminal import terminal_summary

    result = calibration.fit(**given, progress=True)
    typer.echo(terminal_summary(result))
    typer.echo(f"Report: {out / 'report.html'}")
