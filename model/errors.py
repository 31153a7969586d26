"""The one error that means "your input, not our bug"."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input. The message is one line that names the cause and the mend."""


def unknown_name(kind: str, name: str, valid: Iterable[str]) -> InputError:
    """Refuse a name, with the nearest valid one and the full list."""
    choices = sorted(valid)
    nearest = get_close_matches(name, choices, n=1)
    hint = f" Did you mean '{nearest[0]}'?" if nearest else ""
    return InputError(f"unknown {kind} '{name}'.{hint} Valid: {', '.join(choices)}")


def check_range(name: str, value: float, low: float, high: float) -> None:
    if not low <= value <= high:
        raise InputError(f"{name} must be from {low:,} to {high:,}, not {value}")
