"""The quantities that a fit reports, and the products of them that it may know."""

from typing import NamedTuple


class Quantity(NamedTuple):
    """Attributes:
    article: What goes before its symbol in a sentence.
    share: Whether it lies between 0 and 1.
    needs_size: Whether it depends on the size of the training corpus.
    """

    symbol: str
    meaning: str
    article: str = ""
    share: bool = False
    needs_size: bool = True


class Combination(NamedTuple):
    words: str
    factors: tuple[str, ...]


QUANTITIES = {
    "alpha_star": Quantity("α*", "the recovery threshold p/(w_H·g₀)"),
    "alpha": Quantity("α", "how fast mediation lets go as diversity returns", needs_size=False),
    "margin": Quantity(
        "margin", "α(1 − s)/α*; where mediation can reach 1, recovery needs more than 1", "the "
    ),
    "effective_margin": Quantity(
        "effective margin", "the margin times the drift in fresh text so far", "the "
    ),
    "p": Quantity("p", "1 ÷ the tokens that one fresh singleton ever yields", share=True),
    "w_H": Quantity("w_H", "the share of human text admitted at par", share=True, needs_size=False),
    "g0": Quantity(
        "g₀", "the share of unmediated text that is fresh", share=True, needs_size=False
    ),
    "floor": Quantity("w_H·g₀", "the human floor", share=True, needs_size=False),
    "plateau": Quantity("plateau", "where diversity D settles", "the "),
    "richness_plateau": Quantity(
        "rare words' plateau", "where richness R, the tail's words in use, settles", "the "
    ),
    "pruning": Quantity(
        "pruning", "the share of tail mass that training loses a generation", share=True
    ),
}
# Only a fit of words sees these.
SHARES = {
    "outside_share": Quantity(
        "outside share", "of a corpus's words, those not copied from the last", "the ", share=True
    ),
    "fresh_share": Quantity(
        "f", "of a corpus's words, those that are fresh human text", share=True
    ),
}
REPORTED = SHARES | QUANTITIES
OF_RATCHET = ("alpha", "margin", "effective_margin")
PLATEAUS = ("plateau", "richness_plateau")

# Products that may be known where their factors are not, the simplest first.
COMBINATIONS = {
    "floor": Combination("w_H·g₀", ("w_H", "g0")),
    "drifted_floor": Combination("w_H·g₀ times the drift so far", ("floor",)),
    "inflow": Combination("(1 − s)·w_H·g₀", ("floor",)),
    "drifted_inflow": Combination(
        "(1 − s)·w_H·g₀ times the drift so far", ("drifted_floor", "inflow")
    ),
    "margin": Combination("the margin α(1 − s)/α*", ("alpha_star",)),
    "effective_margin": Combination("the margin times the drift so far", ("margin",)),
}


def described(name: str) -> Quantity:
    """Any other name is that of a free setting."""
    return REPORTED.get(name) or Quantity(name, "a free setting")


def in_words(combination: str) -> str:
    """A combination of free settings is named by its words."""
    return COMBINATIONS[combination].words if combination in COMBINATIONS else combination
