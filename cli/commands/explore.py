from typing import Annotated

import typer

from .. import options

_SUBJECT = "A preset such as full-loop, a TOML file, or the folder that `fit` wrote."


def explore(
    scenario: Annotated[str, typer.Argument(metavar="SCENARIO|FIT", help=_SUBJECT)] = "full-loop",
    settings: options.Set = None,
    agents: options.Agent = None,
    seed: options.Seed = None,
    port: Annotated[int, typer.Option(help="The port on this machine. 0 takes a free one.")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page in your browser.")] = True,
) -> None:
    """Try changes on a scenario or a fit, live in your browser. Needs the `explore` extra."""
    changes = options.settings(settings)

    from ...viewer import launch

    launch.explore(
        scenario, settings=changes, agents=agents or (), seed=seed, port=port, browser=browser
    )
