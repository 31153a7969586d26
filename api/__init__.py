"""Is a text ecology that trains on its own output heading for collapse, and can you tell?

Names load on first use, so importing the package costs nothing. `__init__.pyi` lists them.
"""

from importlib import import_module

import lazy_loader

_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    found = _load(name)
    if not isinstance(found, type):
        found = globals()[name] = import_module(".model.arguments", __name__).checked(found)
        found.__module__ = __name__  # where pickle will look for it
    return found
