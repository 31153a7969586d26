from typing import Annotated

import typer

from .. import options


def validate(
    out: options.OutFolder,
    case: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME", help="A kind of world, or all. Default: standard. Repeatable."
        ),
    ] = None,
    worlds: Annotated[int, typer.Option(min=1, help="Worlds for each case.")] = 200,
    changes: options.Set = None,
    agent: options.Agent = None,
    seed: options.Seed = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Fit worlds with a known truth, and report coverage and calibration. It takes minutes."""
    settings = options.settings(changes)

    from ...agents.loading import load_agent
    from ...experiments.validate import validate as validation
    from ...report.validate import validation_lines

    result = validation.validate(
        out=out,
        cases=case or ["standard"],
        worlds=worlds,
        settings=settings,
        agents=[load_agent(name) for name in agent or ()],
        seed=seed,
        workers=workers,
        scheduler=scheduler,
        progress=True,
    )
    typer.echo("\n".join(validation_lines(result)))
    typer.echo(f"Report: {out / 'report.html'}")
