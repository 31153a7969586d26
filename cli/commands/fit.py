from pathlib import Path
from typing import Annotated, Any

import typer

from .. import options


def fit(
    tables: Annotated[
        list[Path], typer.Argument(metavar="TABLE...", help="Files or folders of results.")
    ],
    out: options.OutFolder,
    known: options.Set = None,
    prior: options.Prior = None,
    arms: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="A TOML file of each arm's design. Or: --set ARM.KEY=VALUE."
        ),
    ] = None,
    where: options.Where = None,
    column: options.Column = None,
    period: Annotated[
        str | None, typer.Option(help='Calendar time that makes one generation, such as "2 years".')
    ] = None,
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
    from ...tables.table import read_table
    from ...tables.writing.destination import FIT_FILES, Destination

    table = tables if len(tables) > 1 else tables[0]
    Destination("fit", out, FIT_FILES, tables)  # here too: a table once read has no path
    declared, priors = options.settings(known), options.ranges(prior)
    reading: dict[str, Any] = {
        "where": options.selections(where),
        "columns": dict(options.pairs(column)),
        "period": period,
    }
    measurements = read_table(table, **reading)  # a bad table is refused before the slow imports

    from ...experiments import fit as calibration
    from ...report.fit.terminal import terminal_summary

    result = calibration.fit(
        table if plan else measurements,
        **(reading if plan else {}),  # how rows were chosen is held against the plan
        out=out,
        settings=declared,
        priors=priors,
        arms=arms,
        plan=plan,
        seed=seed,
        draws=draws,
        collapse_level=collapse_level,
        progress=True,
    )
    typer.echo(terminal_summary(result))
    typer.echo(f"Report: {out / 'report.html'}")
