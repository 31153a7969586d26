"""The quantities that a fit reports: each one's symbol and meaning."""

QUANTITIES = {
    "alpha_star": ("α*", "the recovery threshold p/(w_H·g₀)"),
    "alpha": ("α", "how fast mediation lets go as diversity returns"),
    "margin": ("margin", "α(1 − s)/α*; recovery needs more than 1"),
    "effective_margin": ("effective margin", "the margin times the drift in fresh text so far"),
    "p": ("p", "1 ÷ the tokens that one fresh singleton ever yields"),
    "w_H": ("w_H", "the share of human text admitted at par"),
    "g0": ("g₀", "the share of unmediated text that is fresh"),
    "floor": ("w_H·g₀", "the human floor"),
    "plateau": ("plateau", "where diversity D settles"),
    "richness_plateau": (
        "rare words' plateau",
        "where richness R, the tail's words in use, settles",
    ),
    "pruning": ("pruning", "the share of tail mass that training loses a generation"),
}
