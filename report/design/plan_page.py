"""The preregistration as a page."""

from ...model.scenario.arms import arm_settings
from ...tables.results.design import Plan, Rate, Registered
from ..fit.phrases import listed
from ..page import Page, number


def error_in_words(error: float, relative: bool) -> str:
    return "exact" if not error else f"{100 * error:.2g}%" if relative else f"±{error:.2g}"


def when(generations: list[int]) -> str:
    """A regular schedule, as in 'generations 0 to 40'."""
    first, *later = generations
    if not later:
        return f"generation {first}"
    step = f" in steps of {later[0] - first}" if later[0] > first + 1 else ""
    return f"generations {first} to {later[-1]}{step}"


def plan_page(plan: Plan) -> Page:
    """The readable form of `plan.json`."""
    page = Page("Preregistration: the interlocking autoregression", "Hook 6, with F1 to F5.")
    page.paragraph(
        "Deposit plan.json, or this digest of it, with a registry before you measure. "
        "The fit's option --plan then scores the table and prints the digest of the "
        "plan that it was given."
    ).code(f"SHA-256 {plan.digest}")

    page.heading("Hypotheses and decision rules")
    for name, entry in plan.hypotheses.items():
        arms = (
            f"{listed(columns)} in the {role} condition" for role, columns in entry.needs.items()
        )
        detail = f"{entry.rule} It reads {', and '.join(arms)}. "
        detail += f"False positives are counted where {entry.null}."
        label = name if entry.planned else f"{name} (not tested: its columns are not planned)"
        page.answer(label, entry.claim, detail, tone="plain" if entry.planned else "unsure")
    page.paragraph(
        "Any other outcome is undecided, and a hypothesis whose columns or conditions are missing "
        "is untestable. A table with one condition is the main one. It also serves as the "
        "retention condition if its s and m keep within the caps."
    )
    add_power(page.heading("Power and false positives"), plan)

    aim, rows = plan.aim, plan.measurements.items()
    page.heading("Measurements").table(
        ["Column", "Standard error", "Cost"],
        [[name, error_in_words(x.error, x.relative), x.cost] for name, x in rows],
        f"Each at {when(plan.generations)}, in {plan.series} series a condition. The aim is "
        f"{aim.target} to within a factor of {aim.precision:g}. From the main condition it "
        f"is expected to be {aim.verdict.replace('_', ' ')}, with a factor of {number(aim.ratio)}.",
    )
    if plan.seen_until is not None:
        page.paragraph(f"Generations up to {plan.seen_until} were seen before this plan was made.")

    page.heading("The fit")
    declared = plan.declared | plan.known
    known = (declared | arm_settings(plan.arms)).items()
    page.table(["Declared", "Value"], known, "Values that the fit takes as known.")
    priors = [
        [name, f"{number(low)} to {number(high)}", "chosen" if name in plan.priors else "default"]
        for name, (low, high) in (plan.default_priors | plan.priors).items()
        if name not in declared
    ]
    page.table(
        ["Parameter", "90% prior range", "Source"],
        priors,
        "Ranges are before physical bounds apply. A parameter counts only if its mechanism is in "
        f"the model. A plateau below D = {plan.rules.collapse_level:g} is a collapse.",
    )
    versions = ", ".join(f"{name} {version}" for name, version in plan.versions.items())
    return page.paragraph(f"Seed {plan.seed}. Made with {versions}.")


def add_power(page: Page, plan: Plan) -> None:
    def share(rate: Rate) -> str:
        return f"{rate.estimate:.0%} ({rate.low:.0%} to {rate.high:.0%})"

    def rates(entry: Registered) -> list[str | None]:
        if entry.power is None or entry.false_positive_rate is None:
            return ["its columns are not planned", None, None]
        if entry.results["untestable"] > 0.5:
            return ["mostly untestable in this world", None, None]
        contradicted = f"{entry.results['contradicted']:.0%}"
        return [share(entry.power), contradicted, share(entry.false_positive_rate)]

    rows = [
        [name, entry.claim, listed(entry.needs), *rates(entry)]
        for name, entry in plan.hypotheses.items()
    ]
    page.table(
        ["", "Hypothesis", "Conditions", "Power", "Contradicted", "False positives"],
        rows,
        f"Shares of {plan.worlds:,} simulated studies, with 90% intervals. Power "
        "is how often it is supported in this world with its mechanisms at work. F4 also depends "
        "on the key, which each study draws anew: a key that disfavours the commonest types "
        "contradicts it.",
    )
