"""Every mechanism, as one record: its settings, its parameters' priors, when a fit has it, and how
it is judged. The fit, `validate`, `design`, the report and the settings page iterate over these.

A stored fit's mode lists parameters in this order, so the present ones must keep it.
"""

from . import supply, text, training

MECHANISMS = supply.MECHANISMS | training.MECHANISMS | text.MECHANISMS

# Those that a fit gives a verdict on, the paper's components first.
JUDGED = {
    name: MECHANISMS[name]
    for name in sorted(MECHANISMS, key=lambda name: MECHANISMS[name].component)
    if MECHANISMS[name].size
}
# Those that it may leave out, under the names that a summary's `model.extras` gives them.
EXTRAS = {name.replace("_", " "): each for name, each in MECHANISMS.items() if each.optional}
