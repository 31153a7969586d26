"""The mechanisms that turn a corpus into what a model writes."""

from collections.abc import Callable
from functools import partial
from typing import Annotated

from pydantic import Field

from ..columns import ByType
from ..traits import Amount, Exponent, Number, Settings, Share, Steepening, Temperature
from .record import ANY, DECISIVE, POSITIVE, Context, Mechanism, Parameter, Peak

_HEAD_TILTS = [f"head_tilt_{rank}" for rank in range(1, 7)]  # whose own keys decide concentration
_of_trainer = partial(Parameter, pooling=0.9)  # one table's conditions train much alike
_HEAD_TILT = _of_trainer("δ·k for one of the commonest types", "linear", (-0.15, 0.15), ANY)


def _of_leak(name: str, *, toy: bool) -> Callable[[Context], bool]:
    """A toy's pretrained base is another Zipf. A real one differs type by type, and adapts."""
    return lambda context: context.toy == toy or name in context.priors


class TrainingSettings(Settings):
    """The scenario's settings of these mechanisms."""

    temperature: Temperature = 0.98
    """T. Below 1, training sharpens the counts."""
    singleton_weight: Share = 0.0
    """The weight of a type seen once: 0 loses it, 1 keeps it."""
    doubleton_weight: Share = 1.0
    """The same for a type seen twice."""
    half_learned: Amount = 0.0
    """h. A type seen k times has its weight scaled by k/(k + h)."""
    leak: Share = 0.0
    """The weight of the pretrained base in each trained model."""
    pretrained_exponent: Exponent | None = None
    """The pretrained base is Zipf with this exponent. By default it is H0."""
    pretrained_base: ByType | None = Field(default=None, repr=False)
    """Or it is these frequencies, one for each type by rank, or a file of them."""
    leak_steepening: Steepening = 0.0
    """An extra exponent of rank, by which the pretrained base is tilted."""
    leak_fading: Exponent = 0.0
    """Its tail is scaled by the training data's D to this power."""
    leak_mismatch: Amount = 0.0
    """Each model has a Dirichlet draw around it, of concentration M ÷ this."""
    model_burstiness: Amount = 0.0
    """Variance ÷ mean, less 1, of a word's count in a model's text."""
    variety_kept: Annotated[Amount, Field(gt=0)] | None = None
    """Setting it makes models neural: each repeats itself until its vocabulary, against human
    text's, is this times its training data's to the power `variety_memory`."""
    variety_memory: Exponent = 1.0
    """At 0, a model's vocabulary owes nothing to its training data's."""
    variety_shift: Steepening = 0.0
    """What training on human text adds to the log of that vocabulary."""
    leak_decline: Exponent = 0.0
    """A neural model's `leak` is scaled by its training data's vocabulary to this power."""
    burst_rise: Exponent = 2.5
    """Its bursts grow as the same to minus this power. With `leak_decline`, that decides what it
    makes of mixed data."""
    variety_noise: Share = 0.0
    """The standard deviation of that log from one training to another."""
    key_tilt: Annotated[Number, Field(ge=0, le=10)] = 0.0
    """δ, the size of the watermark."""
    head_tilts: Annotated[tuple[Steepening, ...], Field(max_length=len(_HEAD_TILTS))] = ()
    """δ·k for each of the commonest types, in place of what the key gives them."""


MECHANISMS = {
    "sharpening": Mechanism(
        "Sharpening",
        "Training makes common words commoner.",
        {
            "temperature": _of_trainer(
                "T, the trainer's sharpening",
                "linear",
                (0.945, 1.01),
                (0.5, 1.0),
                softness=0.003,
                absent=1.0,
            )
        },
        size="temperature",
        off=1.0,
        negligible=0.003,
    ),
    "truncation": Mechanism(
        "Truncation",
        "Training loses words that it saw once.",
        {
            "singleton_weight": _of_trainer(
                "weight on types seen once (0: lost)",
                "linear",
                (-0.5, 1.3),
                softness=0.05,
                absent=1.0,
                peaks=(Peak(0.0, 0.05, 7), Peak(1.0, 0.05, 5)),
            )
        },
        size="singleton_weight",
        off=1.0,
        negligible=0.15,
    ),
    "deeper_truncation": Mechanism(
        "Deeper truncation",
        "Training loses words that it saw twice.",
        {
            "doubleton_weight": _of_trainer(
                "the same for types seen twice", "linear", (-0.6, 1.0), softness=0.05, absent=1.0
            )
        },
        optional=True,
        tried=lambda c: not c.known.get("singleton_weight"),
        starts=({"doubleton_weight": 0.2, "singleton_weight": 0.0},),
    ),
    "keyed_tilt": Mechanism(
        "III. The keyed tilt",
        "A watermark favours the same half of the words in every model.",
        {
            "key_tilt": _of_trainer("δ, the keyed tilt", "log", (0.01, 0.3), POSITIVE),
            **dict.fromkeys(_HEAD_TILTS, _HEAD_TILT),
        },
        size="key_tilt",
        negligible=0.01,
        passes_for=("temperature",),  # both only thin the tail
        component=3,
        optional=True,
        tried=lambda c: c.keyed,
        evidence=-DECISIVE,  # left out it passes for sharpening, so it stays unless refuted
        starts=({"key_tilt": 0.04} | dict.fromkeys(_HEAD_TILTS, 0.0),),
    ),
    "leak": Mechanism(
        "Leak from a pretrained model",
        "A pretrained base brings lost words back.",
        {
            "leak": _of_trainer(
                "share of the model that is its pretrained base", "log", (0.003, 0.7), softness=0.03
            ),
            "leak_steepening": _of_trainer(
                "the pretrained base's extra Zipf exponent",
                "linear",
                (-0.1, 0.3),
                ANY,
                free=_of_leak("leak_steepening", toy=True),
            ),
            "leak_fading": _of_trainer(
                "the power of D that scales its tail",
                "linear",
                (-0.3, 1.3),
                POSITIVE,
                softness=0.03,
                free=_of_leak("leak_fading", toy=False),
            ),
            "leak_mismatch": _of_trainer(
                "M ÷ its Dirichlet concentration around H0",
                "log",
                (0.2, 6.0),
                POSITIVE,
                free=_of_leak("leak_mismatch", toy=False),
            ),
        },
        size="leak",
        negligible=0.003,
        optional=True,
        tried=lambda c: True,
        of_real_models=True,
        starts=({"leak": 0.01}, {"leak": 0.3}),
    ),
}
