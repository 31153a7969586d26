"""The sentences that a fit or a forecast stores beside its verdicts. Nothing reads them back."""

from collections.abc import Mapping, Sequence

from ...tables.results.answers import Estimate, Loss
from .reliability import Obstacle

_MORE_DRAWS = "More draws, or more declared values, may help."
_TO_ANSWERS: dict[Obstacle, str] = {
    "unconverged": f"The sampler did not converge. {_MORE_DRAWS}",
    "no loop": "The data show no sign of the loop: nothing in them needs model text to thin the "
    "tail.",
    "fixed mediation": "Mediation is fixed, so there is no ratchet.",
    "no ratchet": "Mediation does not answer diversity here, so there is no ratchet.",
    "ratchet in doubt": "Mediation that is steady, or simply rises with time, fits as well as a "
    "ratchet. Measuring mediation while diversity moves would tell them apart.",
    "unknown size": "That depends on the size of the training corpus, which these data do not "
    "show.",
    "late start": "It depends on whether the loop was already at work before the first row, which "
    "these data do not show. Declare zipf_exponent or initial_diversity (1 if the first row is "
    "untouched text), or number the generations from when the loop began.",
    "prior only": "Only the prior and the declared values point one way; the data add little.",
    "may tip": "D is still falling, and a ratchet that these data cannot rule out may tip it.",
    "steady mediation": "A fit of words has no ratchet. To test for one, fit a table that measures "
    "mediation.",
    "words outlive": "p and α* are those of a trainer that copies words from its last corpus "
    "alone. They do not apply where data accumulate, or to a neural model.",
    "beyond the text": "That rests on how a neural trainer behaves beyond what these texts show.",
}
TO_QUANTITIES: dict[Obstacle, str] = {
    **_TO_ANSWERS,
    "unknown size": "It depends on the size of the training corpus, which these data do not show. "
    "Declare training_tokens to get a value conditional on it.",
}
TO_FORECASTS: dict[Obstacle, str] = {
    "unconverged": f"The fit did not converge. {_MORE_DRAWS}",
    "no loop": "The data show no sign of the loop, so they cannot say what the loop will do.",
    "ratchet in doubt": "It depends on whether mediation answers diversity, which these data "
    "cannot tell. Fix m with --set mediation=VALUE, or measure it while diversity moves.",
}
RESTS_ON_PRETRAINING = (
    "These models bring words back from their pretraining. Such a model has learned more than the "
    "agents keep, so it may answer otherwise. Run a few generations to check."
)
MISFITS = {
    "size": "{} strays from the model by more than its errors allow",
    "runs": "{} has a pattern that the model does not follow",
    "ahead": "run forward from the first text, the model misses the measured {}",
    "bound": "the data need an impossible {}",
}
OF_NEURAL = (
    "The trainer acts as a neural model does: it repeats itself more as its corpus grows blander. "
    "Its vocabulary is fitted to follow its corpus's."
)
CUT_IN_CONTEXT = (
    "The declared top-p or top-k does not cut off the rarest words, as is usual where it acts on "
    "each context. Its effect is in the fitted trainer instead."
)
RESTS_ON_FIRST_CORPUS = (
    "It takes human text to be like the first corpus, whose rarest words are there by chance. Fit "
    "again with more human text as --ranks."
)
UNDECLARED = "Declaring how each arm was run, with --arms or --set, may mend the fit."
_SUBJECTS: dict[tuple[Loss, ...], str] = {
    (): "the tail's mass or its number of words settles",
    ("mass",): "the tail's mass settles",
    ("types",): "the tail's number of words settles",
    ("mass", "types"): "the tail's mass and its number of words each settle",
}


def of_obstacle(obstacle: Obstacle, faults: Sequence[str], words: Mapping[Obstacle, str]) -> str:
    if obstacle == "poor fit":
        return f"The model does not fit these data: {'; '.join(faults[:3])}."
    return words[obstacle]


def of_outlook(
    obstacle: Obstacle | None, faults: list[str], lost: list[Loss], level: float, chance: float
) -> str:
    claim = f"{_SUBJECTS[tuple(lost)]} {_below(level, chance)}"
    return _answer(obstacle, faults, "With settings held as they are,", claim)


def of_recovery(obstacle: Obstacle | None, faults: list[str], level: float, chance: float) -> str:
    claim = f"started collapsed, its tail stays {_below(level, chance)}"
    return _answer(obstacle, faults, "With settings held and", claim)


def _answer(obstacle: Obstacle | None, faults: list[str], premise: str, claim: str) -> str:
    if obstacle == "unsure":
        return f"These data cannot tell: {claim}."
    return of_obstacle(obstacle, faults, _TO_ANSWERS) if obstacle else f"{premise} {claim}."


def _below(level: float, chance: float) -> str:
    percent = "over 99%" if chance > 0.99 else "under 1%" if chance < 0.01 else f"{chance:.0%}"
    return f"below {level:.0%} of fresh text's with probability {percent}"


def of_estimate(name: str, entry: Estimate, narrow: float) -> str:
    """`narrow` is the largest ratio of an interval's ends that looks like a finding."""
    if entry.verdict == "fixed":
        return "It follows from the declared values."
    if entry.verdict == "identified":
        credit = f", thanks to {_listed(entry.credit)}" if entry.credit else ""
        if entry.high > narrow * entry.low:  # near 0, a ratio says little
            return f"The data fix it to within {entry.high - entry.low:.2g}{credit}."
        ratio = entry.high / max(entry.low, 1e-300)
        return f"The data fix it to within a factor of {ratio:.2f}{credit}."
    words = "No amount of these data would fix it."
    if entry.needs == "more data":
        how = "narrow it, but not enough" if entry.verdict == "weak" else "barely narrow it"
        words = f"These data {how}; more of them would."
    if entry.confounded_with:
        words += f" It trades off against {_listed(entry.confounded_with[:3])}."
    if entry.verdict == "unidentified" and entry.ratio < narrow:
        bounded = name in ("w_H", "g0") and entry.prior.high > narrow * entry.prior.low
        cause = "w_H and g₀ are each at most 1" if bounded else "of the prior and its bounds"
        words += f" Its interval is narrow only because {cause}."
    if entry.would_help:
        options = " or ".join(" with ".join(chosen) for chosen in entry.would_help)
        words += f" Measuring {options} would identify it."
    return words


def or_words(needed: list[str], takes_fresh_share: bool) -> str:
    also = _listed([*needed, "the leak"]) if takes_fresh_share else ""
    known = f", with {also} declared" if also else ""
    return f"A fit of the words of a few successive corpora would fix it{known}."


def if_size_is(tokens: float) -> str:
    return f"That is if a corpus has {tokens:,.0f} tokens, which nobody declared."


def conditional_on(sizes: Mapping[str, float]) -> str:
    values = ", ".join(f"{name} = {size:,.0f}" for name, size in sizes.items())
    return f"Everything is conditional on {values}, which nobody declared. Give yours with --set."


def diversity_rose(conditions: list[str]) -> str:
    return (
        f"In {', '.join(name or 'this table' for name in conditions)}, diversity rose while the "
        "model-written share did. The toy model can only make it fall, so its direction may be "
        "wrong for this text."
    )


def rests_on_prior(parameters: list[str]) -> str:
    return (
        f"It rests on the prior for {', '.join(parameters)}, which these data do not identify. "
        "Measure that, or fit again with it declared by --set."
    )


def rests_on_context(setting: str) -> str:
    return (
        f"The agents apply {setting} to words' overall frequencies, and a real model applies it in "
        "each context. Fit a few generations that were decoded in that way."
    )


def rests_on_design(setting: str) -> str:
    return (
        f"No fitted generation had another {setting}, and a table of measures cannot show whether "
        "real models answer to that as the agents do. Run a few generations to check."
    )


def rests_on_size(tokens: float) -> str:
    return (
        f"It assumes that the fitted corpora had {tokens:,.0f} tokens, which nobody declared. "
        "Fit again with --set training_tokens=VALUE."
    )


def _listed(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
