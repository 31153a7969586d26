from pathlib import Path
from typing import Annotated

import typer

from .. import options


def forecast(
    fit: Annotated[Path, typer.Argument(metavar="DIR", help="The folder that `fit` wrote.")],
    generations: Annotated[int, typer.Option(help="How many generations to go on for.")],
    out: Annotated[
        Path, typer.Option(metavar="FILE", help="A .csv or .nc file. The plot goes beside it.")
    ],
    settings: options.Set = None,
    agents: options.Agent = None,
    start: Annotated[
        int | None,
        typer.Option("--from", help="Go on from this generation, not the last. 0: a new run."),
    ] = None,
    condition: options.Condition = None,
    solve: Annotated[
        str | None, typer.Option(metavar="KEY", help="Find the value of this that meets --keep.")
    ] = None,
    keep: Annotated[
        float | None, typer.Option(help="The share of generation 0's tail mass and types to keep.")
    ] = None,
    measure: Annotated[str | None, typer.Option(help="Keep this measure, not the tail.")] = None,
    against: Annotated[
        Path | None,
        typer.Option(metavar="TABLE", help="Score on this table, JSON file or folder of results."),
    ] = None,
    where: options.Where = None,
    columns: options.Column = None,
    period: options.Period = None,
    seed: options.Seed = None,
) -> None:
    """Carry a fit forward. --set changes a setting, and the rest stay as at the last row."""
    given = options.arguments(**locals())

    from ...experiments.forecast import forecast as forecasting
    from ...report.forecast.terminal import terminal_summary

    result = forecasting.forecast(**given, progress=True)
    typer.echo(terminal_summary(result))
    typer.echo(f"\nWrote {out} and {out.with_suffix('.png')}")
