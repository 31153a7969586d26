from typing import Annotated

import typer

from .. import options


def validate(
    out: options.OutFolder,
    cases: Annotated[
        options.Repeated,
        options.repeated("--case", "NAME", "A kind of world, or all. Default: standard."),
    ] = None,
    worlds: Annotated[int, typer.Option(min=1, help="Worlds for each case.")] = 200,
    settings: options.Set = None,
    free: options.Free = None,
    scenario: options.ScenarioOption = None,
    agents: options.Agent = None,
    seed: options.Seed = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Fit worlds with a known truth, and report coverage and calibration. It takes minutes."""
    given = options.arguments(**locals())
    given["cases"] = cases or None

    from ...experiments.validate import validate as validation
    from ...report.validate import validation_lines

    result = validation.validate(**given, progress=True)
    typer.echo("\n".join(validation_lines(result)))
    typer.echo(f"Report: {out / 'report.html'}")
