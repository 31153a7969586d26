"""The `interlock` command: each module in `commands` gives one subcommand of its own name."""

import atexit
import codecs
import gc
import os
import pkgutil
import sys
import unicodedata
from contextlib import suppress
from importlib import import_module
from io import TextIOWrapper

import typer
from platformdirs import user_cache_path

from ..model.errors import InputError
from . import commands

_SIGNS = {"−": "-", "–": "-", "∞": "inf", "≤": "<=", "≥": ">=", "≈": "~", "→": "->"}

app = typer.Typer(
    help="Is a text ecology that trains on its own output heading for collapse, and can you tell?",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

for _found in pkgutil.iter_modules(commands.__path__):
    _module = import_module(f"{commands.__name__}.{_found.name}")
    app.command()(getattr(_module, _found.name))


def _spelt_out(error: UnicodeError) -> tuple[str, int]:
    """For a console that lacks a character: α as alpha, g₀ as g0, and − still as a minus."""
    assert isinstance(error, UnicodeEncodeError)
    character = error.object[error.start]
    name = unicodedata.name(character, "")
    if name.startswith("GREEK"):
        return name.split()[-1].lower(), error.start + 1
    plain = _SIGNS.get(character) or unicodedata.normalize("NFKC", character)
    return plain.encode("ascii", "backslashreplace").decode(), error.start + 1


def main() -> None:
    """Run the command line. Bad input ends in one line and exit status 2."""
    # Compiled fits are kept between runs. JAX reads these when it is first imported.
    with suppress(OSError):  # there may be no home to keep them in
        cache = user_cache_path("interlock", ensure_exists=True) / "jax"
        os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(cache))
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0.2")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # idle threads spin, and matrices are small
    gc.set_threshold(500_000)  # more objects than the imports make, and few of those are garbage
    atexit.register(gc.freeze)
    codecs.register_error("spelt_out", _spelt_out)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, TextIOWrapper):
            stream.reconfigure(errors="spelt_out")
    try:
        app()
    except (InputError, OSError) as error:
        print("Error:", *str(error).split(), file=sys.stderr)
        sys.exit(2)
