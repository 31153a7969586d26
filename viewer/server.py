"""The viewer's own process. It reads its start from standard input, and ends when that closes."""

import json
import os
import signal
import socket
import sys
import threading
import warnings
import webbrowser
from typing import Any

from ..agents.loading import load_agent
from ..model.errors import InputError
from ..model.scenario.settings import load_scenario
from .fitted import conditions
from .launch import LOOPBACK, REFUSED
from .subject import Subject, presets
from .trial import Trial

_SOLARA = {
    "SOLARA_APP": f"{__package__}.app",
    "SOLARA_MODE": "production",
    "SOLARA_TELEMETRY_MIXPANEL_ENABLE": "false",
    "SOLARA_ASSETS_PROXY": "true",  # the page asks this server for its scripts, not a CDN
    "SOLARA_THEME_SHOW_BANNER": "false",
    "SOLARA_THEME_LOADER": "plain",
    "SOLARA_THEME_TITLE": "interlock",
    "SOLARA_KERNEL_CULL_TIMEOUT": "10m",
}


def main() -> None:
    start = json.loads(sys.stdin.readline())
    signal.signal(signal.SIGINT, lambda *_: os._exit(0))
    threading.Thread(target=_end_with_parent, daemon=True).start()
    try:
        opening, subjects = _menu(start)
    except (InputError, OSError) as error:
        print(REFUSED + json.dumps(str(error)), flush=True)
        os._exit(0)
    os.environ.update(_SOLARA)  # Solara reads its settings on import
    warnings.filterwarnings("ignore", "Cookies with samesite")  # it concerns embedded pages

    import uvicorn
    from solara.server import settings
    from solara.server.starlette import app
    from starlette.middleware.trustedhost import TrustedHostMiddleware
    from starlette.routing import Mount
    from starlette.staticfiles import StaticFiles

    from .app import offer

    offer(opening, subjects)
    # Solara's own route would download any script that is not installed.
    scripts = StaticFiles(directory=settings.assets.proxy_cache_dir, follow_symlink=True)
    app.router.routes.insert(0, Mount("/_solara/cdn", scripts))
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=[LOOPBACK, "localhost"])

    listener = socket.create_server((LOOPBACK, start["port"]))
    address = f"http://{LOOPBACK}:{start['port']}"
    print(f"Exploring at {address} with seed {opening.subject.seed}. Ctrl-C stops it.", flush=True)
    if start["browser"]:
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
    config = uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=1)
    uvicorn.Server(config).run([listener])


def _menu(start: dict[str, Any]) -> tuple[Trial, list[Subject]]:
    """The trial that the page opens with, and every subject that it offers."""
    agents = {name: load_agent(name) for name in start["agents"]}
    if "fit" in start:
        own: list[Subject] = [*conditions(start["fit"], start["seed"], agents)]
    else:
        scenario = load_scenario(start["scenario"])
        own = [Subject(start["name"], scenario, start["seed"], agents=(*agents.values(),))]
    menu = {subject.name: subject for subject in own + presets(own[0].seed)}
    opening = Trial.of(menu[own[0].name]).with_settings(start.get("settings", {}))
    opening.run.at(0)
    return opening, [*menu.values()]


def _end_with_parent() -> None:
    sys.stdin.read()
    os._exit(0)


if __name__ == "__main__":
    main()
