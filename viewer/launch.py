"""`explore`: the live view of an ecology, served on this machine only."""

import json
import socket
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ..agents.loading import load_agent
from ..model.errors import InputError
from ..model.scenario.changes import leaves, nested
from ..model.scenario.settings import PRESETS, ScenarioLike, load_scenario
from ..tables.writing.storage import resolve_seed

LOOPBACK = "127.0.0.1"
REFUSED = "Refused: "  # before the server's word that the input is bad
_EXTRA = ("solara", "solara_assets")


def explore(
    scenario: ScenarioLike = "full-loop",
    *,
    settings: Mapping[str, Any] | None = None,
    agents: Sequence[str] = (),
    seed: int | None = None,
    port: int = 0,
    browser: bool = True,
) -> None:
    """Open a scenario or a fit in the browser, and serve it until interrupted.

    Args:
        scenario: A scenario in any form, or the folder that `fit` wrote.
        settings: Changes to it. For a fit they are as in `forecast`, and the page opens with them.
        agents: Your own classes, each as "FILE.py:CLASS", since the page runs in another process.
        seed: For a fit, by default its own.
        port: The port to listen on. 0 takes a free one.
        browser: Whether to open the page, as well as print its address.
    """
    if not all(map(find_spec, _EXTRA)):
        raise InputError(
            "explore needs its extra: in your clone of interlock, run `uv sync --extra explore` "
            "or `pip install '.[explore]'`"
        )
    start = _subject(scenario, settings, agents, seed)
    start |= {"agents": [*agents], "port": _free(port), "browser": browser}
    # Solara's server patches IPython and threading, so it gets a process of its own.
    command = [sys.executable, "-P", "-m", f"{__package__}.server"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as server:
        print(json.dumps(start, default=str), file=server.stdin, flush=True)
        with suppress(KeyboardInterrupt):
            for line in server.stdout or ():
                if line.startswith(REFUSED):
                    raise InputError(json.loads(line.removeprefix(REFUSED)))
                print(line, end="", flush=True)
            if server.wait() > 0:
                raise OSError("the viewer's server failed: its messages are above")


def _subject(
    scenario: ScenarioLike,
    settings: Mapping[str, Any] | None,
    agents: Sequence[str],
    seed: int | None,
) -> dict[str, Any]:
    """What the server is to open, in plain values. It alone reads a fit, which takes seconds."""
    if "posterior" in getattr(scenario, "children", ()):
        raise InputError("explore opens a fit from disk: give the folder that `fit` wrote, as out")
    name = "your scenario"
    if isinstance(scenario, str | Path):
        path, is_preset = Path(scenario), scenario in PRESETS
        if not is_preset and (path.is_dir() or path.suffix == ".nc"):
            seed = None if seed is None else resolve_seed(seed)
            return {"fit": str(path), "settings": leaves(nested(settings or {})), "seed": seed}
        name = path.name
        if settings or agents or (name in PRESETS and not is_preset):
            name += " with your settings"
    chosen = load_scenario(scenario, settings, [*map(load_agent, agents)]).to_mapping()
    return {"name": name, "scenario": chosen, "seed": resolve_seed(seed)}


def _free(port: int) -> int:
    try:
        with socket.create_server((LOOPBACK, port)) as trial:
            return trial.getsockname()[1]
    except (OSError, OverflowError) as error:
        raise InputError(f"cannot listen on port {port}: choose another ({error})") from None
