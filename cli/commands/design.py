from typing import Annotated

import typer

from .. import options


def design(
    source: Annotated[
        str,
        typer.Argument(metavar="SCENARIO_OR_FIT", help="A preset, a TOML file or a fit's folder."),
    ],
    out: options.OutFolder,
    candidates: Annotated[
        str | None, typer.Option(metavar="A,B", help="The columns that could be measured.")
    ] = None,
    costs: Annotated[
        options.Repeated, options.repeated("--cost", "COLUMN=COST", "What a candidate costs.")
    ] = None,
    noise: Annotated[
        options.Repeated,
        options.repeated("--noise", "COLUMN=SD", "Its error, relative for Track B."),
    ] = None,
    target: Annotated[
        str | None,
        typer.Option(
            help="alpha_star (default), margin, alpha, p, floor, w_H, g0, split (w_H/g0), or a "
            "free setting (default: the first)."
        ),
    ] = None,
    precision: Annotated[
        float, typer.Option(help="The aim: the target's 90% interval within this ratio.")
    ] = 1.5,
    generations: Annotated[
        int | None,
        typer.Option(help="The last one measured. Default: the scenario's, or 10 past a fit's."),
    ] = None,
    start: Annotated[
        int | None,
        typer.Option("--from", help="The first one measured. Default: 0, or the next after a fit."),
    ] = None,
    series: Annotated[int, typer.Option(help="Independent series of a scenario.")] = 1,
    condition: options.Condition = None,
    settings: options.Set = None,
    known: options.Known = None,
    priors: options.Prior = None,
    free: options.Free = None,
    agents: options.Agent = None,
    worlds: Annotated[
        int, typer.Option(help="Simulated studies behind the plan's power. 0: no plan.")
    ] = 100,
    seed: options.Seed = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Say which measurements would identify what, and write a plan to preregister."""
    given = options.arguments(**locals())

    from ...experiments.design import design as designing
    from ...report.design.page import design_lines

    result = designing.design(**given, progress=True)
    typer.echo("\n".join(design_lines(result, out)))
