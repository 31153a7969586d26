import typer

from .. import options


def study(
    out: options.OutFolder,
    scenario: options.ScenarioName = "heterogeneous",
    settings: options.Set = None,
    known: options.Known = None,
    priors: options.Prior = None,
    free: options.Free = None,
    agents: options.Agent = None,
    seed: options.Seed = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
) -> None:
    """The main job: simulate an ecology, observe it, fit α* and mark the true values."""
    given = options.arguments(**locals())

    from ...model.scenario.settings import load_scenario

    # A bad scenario is refused before the slow imports.
    load_scenario(scenario, given["settings"], given["agents"])

    from ...experiments import study as studying
    from ...report.fit.terminal import terminal_summary

    result = studying.study(**given, progress=True)
    typer.echo(terminal_summary(result))
    typer.echo(f"Report: {out / 'report.html'}")
