"""The unknowns of a fit of words. Those that the agents have bear their settings' names."""

from dataclasses import replace

from ...model.mechanisms.record import POSITIVE, Parameter
from ..parameters import PARAMETERS as OF_TABLES

TOP_P, TOP_K, TRUNCATION = "trainer.top_p", "trainer.top_k", "trainer.truncation"
_RATE = (-10.0, 10.0)

# The factors of f = (1 − s)(1 − m)·w_H·g₀. The words show only their product, `fresh_level`.
FACTORS = {
    "synthetic_share": replace(OF_TABLES["synthetic_start"], prior=(0.0, 0.99)),
    "mediation": OF_TABLES["mediation_start"],
    "novelty": OF_TABLES["novelty"],
    "admission": OF_TABLES["admission"],
}

PARAMETERS = {
    "temperature": Parameter("T", "log", (0.85, 1.1), (0.1, 100.0), absent=1.0),
    "singleton_weight": OF_TABLES["singleton_weight"],
    "doubleton_weight": OF_TABLES["doubleton_weight"],
    "half_learned": Parameter("the count that is half learned", "log", (0.3, 20.0), POSITIVE),
    "admission_decay": replace(OF_TABLES["admission_decay"], bounds=(-1.0, 1.0)),
    "leak": OF_TABLES["leak"],
    "leak_steepening": replace(OF_TABLES["leak_steepening"], prior=(-0.3, 0.3), bounds=_RATE),
    "leak_fading": replace(OF_TABLES["leak_fading"], bounds=(0.0, 10.0)),
    "burstiness": replace(OF_TABLES["burstiness"], prior=(0.05, 1.0)),
    "model_burstiness": Parameter("the same in a model's text", "log", (0.01, 2.0), POSITIVE),
    "burst_growth": Parameter(
        "the power of its rate in either", "linear", (0.1, 0.6), softness=0.02
    ),
    "burst_rise": Parameter(
        "the power of lost variety in a model's", "linear", (0, 4), (0.0, 10.0)
    ),
    "leak_decline": Parameter("the same in its leak", "linear", (0, 2), (0.0, 10.0), 0.03),
    # These four hold the curves of GPT-2's and OPT-125m's published lineages.
    "variety_kept": Parameter("share of variety kept", "log", (0.74, 1.1), POSITIVE, absent=1.0),
    "variety_memory": Parameter("the power of its corpus's", "linear", (0.79, 1.05), (0.0, 10.0)),
    "variety_shift": Parameter("what human text adds", "linear", (-0.13, 0.13), _RATE),
    "variety_noise": Parameter("its standard deviation", "log", (0.01, 0.05), absent=1.0),
    # No count shows how a pool is drawn from, and most studies draw without replacement.
    "pool_depletion": replace(OF_TABLES["pool_depletion"], prior=(0.3, 1.7)),
    TOP_P: Parameter("the share of its mass kept", "remainder", (0.6, 0.998), absent=1.0),
}
SIGNS_OF_NEURAL = ("burst_rise", "leak_decline")
OF_NEURAL = (*SIGNS_OF_NEURAL, "half_learned")  # and those of variety
OF_LEAK = ("leak_steepening", "leak_fading", *OF_NEURAL)
OF_VARIETY = ("variety_kept", "variety_memory", "variety_shift", "variety_noise")
# What is fitted unless it is declared: always, in real text too, and if the evidence asks for it.
ALWAYS = ("temperature", "singleton_weight", "leak", "admission_decay")
IN_REAL_TEXT = ("burstiness", "model_burstiness", "burst_growth", "leak_steepening")
IF_ASKED_FOR = (TOP_P, "doubleton_weight", "leak_steepening", "leak_fading")
