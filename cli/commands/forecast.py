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
    changes: options.Set = None,
    start: Annotated[
        int | None,
        typer.Option("--from", help="Go on from this generation, not the last. 0: a new run."),
    ] = None,
    condition: Annotated[str | None, typer.Option(help="Which of the fit's conditions.")] = None,
    solve: Annotated[
        str | None, typer.Option(metavar="KEY", help="Find the value of this that meets --keep.")
    ] = None,
    keep: Annotated[
        float | None, typer.Option(help="The share of generation 0's tail mass and types to keep.")
    ] = None,
    measure: Annotated[str | None, typer.Option(help="Keep this measure, not the tail.")] = None,
    against: Annotated[
        Path | None,
        typer.Option(metavar="TABLE", help="Score on this table, read with --where and --column."),
    ] = None,
    where: options.Where = None,
    column: options.Column = None,
    period: Annotated[str | None, typer.Option(help="The fit's period, for a dated table.")] = None,
    seed: options.Seed = None,
) -> None:
    """Carry a fit forward. --set changes a setting, and the rest stay as at the last row."""
    from ...experiments import forecast as forecasting
    from ...report.forecast.terminal import terminal_summary

    result = forecasting.forecast(
        fit,
        generations=generations,
        settings=options.settings(changes),
        start=start,
        condition=condition,
        solve=solve,
        keep=keep,
        measure=measure,
        against=against,
        where=options.selections(where),
        columns=dict(options.pairs(column)),
        period=period,
        out=out,
        seed=seed,
        progress=True,
    )
    typer.echo(terminal_summary(result))
    typer.echo(f"\nWrote {out} and {out.with_suffix('.png')}")
