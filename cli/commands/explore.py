from typing import Annotated

import typer

from .. import options


def explore(
    scenario: options.ScenarioName = "full-loop",
    settings: options.Set = None,
    seed: options.Seed = None,
    port: Annotated[int, typer.Option(help="The port on this machine. 0 takes a free one.")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page in your browser.")] = True,
) -> None:
    """Watch an ecology live in your browser. Needs the `explore` extra."""
    given = options.arguments(**locals())

    from ...viewer import launch

    launch.explore(**given)
