"""`explore`: the live view of an ecology, served on this machine only."""

import json
import socket
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ..model.errors import InputError
from ..model.scenario.settings import PRESETS, ScenarioLike, load_scenario
from ..tables.writing.storage import resolve_seed

LOOPBACK = "127.0.0.1"
_EXTRA = ("solara", "solara_assets", "altair")


def explore(
    scenario: ScenarioLike = "full-loop",
    *,
    settings: Mapping[str, Any] | None = None,
    seed: int | None = None,
    port: int = 0,
    browser: bool = True,
) -> None:
    """Open an ecology in the browser, and serve it until interrupted.

    Args:
        port: The port to listen on. 0 takes a free one.
        browser: Whether to open the page, as well as print its address.
    """
    if not all(map(find_spec, _EXTRA)):
        raise InputError(
            "explore needs its extra: run `uv sync --extra explore` in the checkout, "
            "or `pip install 'interlocking-autoregression[explore]'`"
        )
    name = Path(scenario).name if isinstance(scenario, str | Path) else "your scenario"
    start = {
        "name": f"{name}, changed" if settings or (name in PRESETS and name != scenario) else name,
        "scenario": load_scenario(scenario, settings).to_mapping(),
        "seed": resolve_seed(seed),
        "port": _free(port),
        "browser": browser,
    }
    # Solara's server patches IPython and threading, so it gets a process of its own.
    command = [sys.executable, "-P", "-m", f"{__package__}.server"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as server:
        print(json.dumps(start), file=server.stdin, flush=True)
        with suppress(KeyboardInterrupt):
            for line in server.stdout or ():
                print(line, end="", flush=True)
            if server.wait() > 0:
                raise OSError("the viewer's server failed: its messages are above")


def _free(port: int) -> int:
    try:
        with socket.create_server((LOOPBACK, port)) as trial:
            return trial.getsockname()[1]
    except (OSError, OverflowError) as error:
        raise InputError(f"cannot listen on port {port}: choose another ({error})") from None
