from pathlib import Path
from typing import Annotated

import typer

from .. import options


def fit(
    table: options.Tables,
    out: options.OutFolder,
    settings: options.Set = None,
    priors: options.Prior = None,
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
    seed: options.Seed = None,
    draws: Annotated[int, typer.Option(help="Draws for each of four chains.")] = 500,
    collapse_level: Annotated[
        float, typer.Option(help="Keeping less of the tail's mass or types is collapse.")
    ] = 0.1,
) -> None:
    """Fit α* to measurements, and say what they identify. --set declares a value as known."""
    given = options.arguments(**locals())

    from ...tables.table import read_table
    from ...tables.writing.destination import FIT_FILES, Destination

    Destination("fit", out, FIT_FILES, table)  # here too: a table once read has no path
    if not plan:  # a plan must see how the rows were chosen
        reading = {name: given.pop(name) for name in ("where", "columns", "period")}
        given["table"] = read_table(given["table"], **reading)  # refused before the slow imports

    from ...experiments import fit as calibration
    from ...report.fit.terminal import terminal_summary

    result = calibration.fit(**given, progress=True)
    typer.echo(terminal_summary(result))
    typer.echo(f"Report: {out / 'report.html'}")
