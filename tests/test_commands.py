"""A command hands its options to the public function by name, so the two must agree."""

import inspect
from annotationlib import Format

import interlock
import pytest
from interlock.cli.app import app

COMMANDS = {each.callback.__name__: each.callback for each in app.registered_commands}
OWN = {"audit": "out", "measure": "out", "panel": "out", "tracks": "out", "sweep": "report"}


@pytest.mark.parametrize("name", sorted(COMMANDS.keys() - {"simulate"}))
def test_options_have_the_names_and_defaults_of_the_functions_arguments(name):
    options, arguments = (
        inspect.signature(function, annotation_format=Format.STRING).parameters
        for function in (COMMANDS[name], getattr(interlock, name))
    )
    assert options.keys() - arguments.keys() <= {OWN.get(name)}
    for key in options.keys() & arguments.keys():
        if options[key].default not in (None, inspect.Parameter.empty):
            assert options[key].default == arguments[key].default, key
