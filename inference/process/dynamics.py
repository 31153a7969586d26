"""The state side, X' = F(X): the expected course of one ecology, band by band.

Given the few global quantities, each type's count is its own Markov chain. This carries its
distribution through the rules of `model.rules`. Chance enters later, as a covariance.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from scipy.special import ndtri

from ...model import rules
from ...model.rules import Array
from ..parameters import HEAD_TILTS, decode
from .bands import Bands
from .counts import EXACT, Atoms, Counts, advance, drawn, rare, to_atoms

# Columns that cost nothing, so every run gives them. Other columns follow, in the order asked.
ALWAYS = (
    "diversity", "pruning", "tail_mass", "mediation", "synthetic_share", "admission", "novelty",
    "machine_share", "richness",
)  # fmt: skip
SHOCKS = ("trainer_total", "diversity", "synthetic_share")

_WRITERS = ndtri((np.arange(16) + 0.5) / 16)  # equally likely values of a writer's standard log α
_WRITERS /= _WRITERS.std()
_LEAST_SPREAD = 0.02  # a spread at or below 0 fades out over this range


class Inputs(NamedTuple):
    """What is known of one condition. Arrays are over generations.

    Attributes:
        clock: The generation that each schedule is read at. Held settings stop the clock.
        synthetic_share: s, where `synthetic_known` is 1. Otherwise s is a logistic rise.
        sample: Tokens in the sample measured, or 0 for the whole.
        span: The last observed generation.
        tokens: M.
        ratchet: 1 if mediation answers diversity, 0 if it only follows time.
        loop: 0 for the rival in which no model text comes back at all.
        human_text: 1 if `machine_share` was measured on nominally human text.
        relative: For each of `MEASURES`, 1 if it is given as a share of generation 0's.
    """

    clock: Array
    synthetic_share: Array
    sample: Array
    synthetic_known: Array
    span: Array
    tokens: Array
    ratchet: Array
    loop: Array
    human_text: Array
    probe_weights: Array
    rare_count: Array
    relative: Array


class State(NamedTuple):
    """What one generation hands to the next.

    Attributes:
        mediation: The last generation's m.
        rare: Where survival is measured, the chance that a type was rare in generation 0, and the
            counts of those that were.
    """

    counts: Counts
    mediation: Array
    rare: tuple[Array, Counts] | None


class TypeStates(NamedTuple):
    """One generation. Arrays of shape (atoms, bands) run over the counts that a type may have.

    Attributes:
        shares: The type's probability in the corpus, the model and the human text.
        base: Its probability in H0.
        were_rare: Its expected share of the types that were rare in generation 0.
        sample: Tokens in the sample measured, or 0 for the whole.
    """

    chance: Array
    count: Array
    shares: dict[str, Array]
    base: Array
    were_rare: Array
    tokens: Array
    sample: Array
    probe_weights: Array


class Generation(NamedTuple):
    """One step's record, from which the columns and their fluctuations are read."""

    always: dict[str, Array]
    weights: tuple[Array, ...]
    scene: TypeStates
    gain: Array
    renewal: Array  # the share of the next corpus that is fresh or pretrained


class World:
    """The parts of one parameter vector that stay the same from step to step."""

    def __init__(self, coordinates: Array, course: Inputs, bands: Bands) -> None:
        self.value = value = decode(coordinates)
        self.course, self.bands = course, bands
        log_base = bands.log_base - value["zipf_exponent"] * bands.log_rank
        self.base = self._normalized(jnp.exp(log_base - value["tail_steepening"] * bands.beyond))
        self.pretrained = self._normalized(
            self.base * jnp.exp(-value["leak_steepening"] * bands.log_rank)
        )
        self.base_tail = self.tail(self.base)
        head = sum(value[name] * marks for name, marks in zip(HEAD_TILTS, bands.head, strict=True))
        self.tilt = rules.key_weight(bands.key, value["key_tilt"]) * jnp.exp(head)
        spread = jnp.exp(
            jax.nn.softplus(value["alpha_spread"] / _LEAST_SPREAD) * _LEAST_SPREAD * _WRITERS
        )
        self.alphas = value["alpha"] * spread / spread.mean()
        # The pool holds its rarest type once, so that type's rate is the share a corpus takes.
        rarest = jnp.where(bands.types > 0, self.base, 1.0).min()
        self.taken = taken = rules.pool_taken(value["pool_depletion"], course.tokens * rarest)
        self.bursts = value["burstiness"] - taken  # fresh text's variance ÷ mean, less 1
        fresh = drawn((course.tokens * self.base, self.bursts))
        self.fresh_tail_types = self.tail(1 - fresh.low[0])
        self.small_weights = [self._weight(jnp.asarray(float(k))) for k in range(EXACT + 1)]
        self.small_weights[2] *= value["doubleton_weight"]

    def start(self, follows_rare: bool = False) -> State:
        value, course, bands = self.value, self.course, self.bands
        # What has left the tail sits on the commonest type, or after a late start on many.
        head = (1 - bands.in_tail) * jnp.exp(-value["initial_steepening"] * bands.log_rank)
        rest = self._normalized(self.base * head)
        first = rules.mixture(value["initial_diversity"], self.base, rest)
        counts = drawn((course.tokens * first, value["initial_clumping"] + self.bursts))
        sample = jnp.ravel(course.sample)[0]
        taken = jnp.where(sample > 0, jnp.minimum(sample / course.tokens, 1), 1.0)
        followed = rare(counts, taken, course.rare_count) if follows_rare else None
        return State(counts, jnp.zeros(()), followed)

    def schedule(self) -> dict[str, Array]:
        """Everything that depends on time alone."""
        value, course = self.value, self.course
        known, unmeasured = course.synthetic_known, self._rise("synthetic")
        return {
            "synthetic_share": jnp.where(known, course.synthetic_share, unmeasured),
            "adoption": self._rise("mediation"),
            "admission": rules.remapped_admission(
                course.clock, value["admission"], value["admission_decay"]
            ),
            "drift": rules.drift_factor(course.clock + 1, value["drift"]),
            "influence": value["influence"] * (course.clock > 0),
            "sample": course.sample,
        }

    def step(self, state: State, now: dict[str, Array], shock: Array) -> tuple[State, Generation]:
        """Train on this corpus, see how writers answer, and mix the next."""
        value, course, bands, counts = self.value, self.course, self.bands, state.counts
        atoms = to_atoms(counts)
        weights = self._weights(atoms)
        mean_weight = atoms.expect(weights)
        total = (bands.types * self.tilt * mean_weight).sum() + shock[0] * course.tokens

        tail_mass = self.tail(counts.mean) / course.tokens
        diversity = tail_mass / self.base_tail
        leak = value["leak"]
        faded = rules.fading(diversity, value["leak_fading"])
        pretrained = self._reweighted(self.pretrained, faded)

        def model(weight: Array) -> Array:
            return rules.mixture(leak, pretrained, self.tilt * weight / total)

        answer = rules.ratchet(
            diversity + shock[1], self.alphas, value["mediation_min"], value["mediation_max"]
        )
        answer = rules.mixture(now["influence"], state.mediation, answer.mean())
        mediation = jnp.where(course.ratchet, answer, now["adoption"])
        synthetic = now["synthetic_share"] + shock[2]

        fresh = self._reweighted(self.base, now["drift"])
        share = self._if_loop(
            rules.fresh_share(synthetic, mediation, now["admission"], value["novelty"])
        )
        tokens, leaked = course.tokens, (1 - share) * leak
        arrivals = drawn(
            (tokens * share * fresh, value["burstiness"] - self.taken * share),
            (tokens * leaked * pretrained, value["leak_mismatch"] * leaked),
        )
        gain = tokens * (1 - share) * jnp.maximum(1 - leak, 1e-9) * self.tilt / total
        step = self.small_weights[EXACT], arrivals, gain, tokens
        following, followed, were_rare = advance(atoms, weights, *step), None, 0.0
        if state.rare is not None:
            chance, own = state.rare[0], to_atoms(state.rare[1])
            followed = chance, advance(own, self._weights(own), *step)
            were_rare = _were_rare(chance, own, atoms) / (bands.types * chance).sum()

        unaided = self._if_loop(rules.fresh_share(0.0, mediation, 1.0, value["novelty"]))

        def stacked(values: tuple[Array, ...]) -> Array:
            return jnp.stack([jnp.broadcast_to(value, bands.types.shape) for value in values])

        count, in_model = stacked(atoms.counts), model(stacked(weights))
        in_human = rules.mixture(unaided, fresh, in_model)
        shares = {"corpus": count / course.tokens, "model": in_model, "human": in_human}
        scene = TypeStates(
            stacked(atoms.chances),
            count,
            shares,
            self.base,
            jnp.broadcast_to(were_rare, count.shape),
            course.tokens,
            now["sample"],
            course.probe_weights,
        )
        always = {
            "diversity": diversity,
            "pruning": 1 - self.tail(model(mean_weight)) / (tail_mass + 1e-30),
            "tail_mass": tail_mass,
            "richness": self.tail(1 - counts.low[0]) / self.fresh_tail_types,
            "mediation": mediation,
            "synthetic_share": synthetic,
            "admission": now["admission"] * jnp.exp(value["admission_bias"]),
            "novelty": value["novelty"] * jnp.exp(value["novelty_bias"]),
        }
        generation = Generation(always, weights, scene, gain, share + leak)
        return State(following, mediation, followed), generation

    def _reweighted(self, shares: Array, factor: Array) -> Array:
        """The distribution in which tail types weigh `factor` times as much."""
        weighted = shares * (1 + self.bands.in_tail * (factor - 1))
        return weighted / (1 + self.tail(shares) * (factor - 1))

    def _weights(self, atoms: Atoms) -> tuple[Array, ...]:
        return (*self.small_weights[:EXACT], *map(self._weight, atoms.counts[EXACT:]))

    def _weight(self, count: Array) -> Array:
        return rules.count_weight(count, self.value["temperature"], self.value["singleton_weight"])

    def _rise(self, name: str) -> Array:
        parts = ("start", "rise", "steepness", "midpoint")
        start, rise, steepness, midpoint = (self.value[f"{name}_{part}"] for part in parts)
        time = self.course.clock / self.course.span
        return rules.logistic(time, start, start + (1 - start) * rise, steepness, midpoint)

    def _if_loop(self, fresh_share: Array) -> Array:
        return jnp.clip(jnp.where(self.course.loop, fresh_share, 1.0), 0.0, 1 - 1e-9)

    def _normalized(self, weights: Array) -> Array:
        return weights / (self.bands.types * weights).sum()

    def tail(self, amounts: Array) -> Array:
        return (self.bands.types * self.bands.in_tail * amounts).sum()


def _were_rare(chance: Array, own: Atoms, every: Atoms) -> Array:
    """By Bayes' rule, the chance that a type at each atom was rare in generation 0."""

    def lumped(atoms: Atoms) -> Array:
        many = sum(atoms.chances[EXACT:])
        return jnp.stack([*atoms.chances[:EXACT], many, many])

    return jnp.clip(chance * lumped(own) / (jnp.abs(lumped(every)) + 1e-9), 0, 1)
