from typing import Annotated

import typer

from .. import options


def study(
    out: options.OutFolder,
    scenario: options.ScenarioName = "heterogeneous",
    changes: options.Set = None,
    known: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=VALUE", help="Tell the fit this value. Repeatable."),
    ] = None,
    prior: options.Prior = None,
    agent: options.Agent = None,
    seed: options.Seed = None,
) -> None:
    """The main job: simulate an ecology, observe it, fit α* and mark the true values."""
    from ...model.scenario.settings import load_scenario

    settings = options.settings(changes)
    load_scenario(scenario, settings)  # a bad scenario is refused before the slow imports
    declared, priors = options.settings(known), options.ranges(prior)

    from ...agents.loading import load_agent
    from ...experiments import study as studying
    from ...report.fit.terminal import terminal_summary

    result = studying.study(
        scenario,
        out=out,
        settings=settings,
        known=declared,
        priors=priors,
        agents=[load_agent(name) for name in agent or ()],
        seed=seed,
        progress=True,
    )
    typer.echo(terminal_summary(result))
    typer.echo(f"Report: {out / 'report.html'}")
