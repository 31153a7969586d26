"""Numba's compiler, keeping what it makes wherever there is a place to."""

from collections.abc import Callable
from typing import Any

from numba import njit


def cached_jit(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    def compile_later(function: Callable[..., Any]) -> Any:
        try:
            return njit(cache=True, **options)(function)
        except RuntimeError:  # the installation and the home folder are both read-only
            return njit(**options)(function)

    return compile_later
