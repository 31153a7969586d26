"""A user's agent class, named on the command line. No data file can name one."""

import runpy
from pathlib import Path

from ..model.errors import InputError, unknown_name
from .ecology import ROLES


def load_agent(name: str) -> type:
    """Run FILE.py and return its class, given "FILE.py:CLASS"."""
    file, _, wanted = name.rpartition(":")
    if not Path(file).is_file():
        raise InputError(f"--agent {name} must be FILE.py:CLASS, with a file that exists")
    defined = runpy.run_path(file)
    agents = {key: x for key, x in defined.items() if isinstance(x, type) and issubclass(x, ROLES)}
    if wanted not in agents:
        raise unknown_name(f"agent class in {file}", wanted, agents)
    return agents[wanted]
