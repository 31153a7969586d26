"""Track B on a sample of the text. A result keeps no per-type state, so the run is lived again."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

from ..model.compiled import draws, urns
from ..model.compiled.streams import Streams
from ..model.errors import InputError
from ..model.instruments import RareWords
from ..model.measures import ALL_TRACK_B, MEASURES, SOURCE_PREFIX, TRACK_B, Measure, Weights
from ..model.scenario.observation import Observation
from .ecology import Ecology
from .history import checkpoint
from .members.society import AgentClasses
from .results import Origin


def sampled_measures(
    run: xr.Dataset, plan: Observation, streams: Streams, agents: AgentClasses
) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """Each chosen Track B column of one replicate: its plug-in values and their standard errors."""
    columns = [name for name in plan.columns if name in ALL_TRACK_B]
    sources, size = {MEASURES[name].source for name in columns}, plan.sample_tokens or 0
    found, sampler = {}, Sampler(streams)
    for ecology in replay(run, agents):
        found[ecology.generation] = row = {}
        for source in sources:
            row |= sampler.with_errors(ecology, source, size)
    rows = [found[generation] for generation in run["generation"].to_numpy().tolist()]
    tables = {name: np.array([row[name] for row in rows]) for name in columns}
    return {name: (table[:, 0], table[:, 1]) for name, table in tables.items()}


def replay(run: xr.Dataset, agents: AgentClasses = None) -> Iterator[Ecology]:
    """One replicate's ecology at each of its generations, rebuilt from the run's record."""
    made = Origin.of(run)
    (_, first), *later = made.history
    ecology = Ecology(first, seed=made.seed, replicate=int(run["replicate"]), agents=agents)
    branches = dict(later)
    for generation, entropy in sorted(zip(run.generation.values, run.entropy.values, strict=True)):
        while ecology.generation < generation:
            if scenario := branches.get(ecology.generation + 1):
                snapshot, kinds = checkpoint.capture(ecology), ecology.kinds.values()
                ecology = checkpoint.restore(Ecology, snapshot, scenario, kinds)
            ecology.step()
        if not np.isclose(ecology.row["entropy"], entropy, rtol=1e-9):
            mend = f"give agents={made.agents}" if made.agents else "simulate it again"
            raise InputError(f"this run cannot be rebuilt from its record to sample it: {mend}")
        yield ecology


class Sampler:
    """Measures samples of one run's text, from generation 0 on.

    With several trainers, a value is the market-weighted mean of one sample from each.
    """

    def __init__(self, streams: Streams) -> None:
        self.streams, self.rare = streams, []

    def values(self, ecology: Ecology, source: str, size: int) -> dict[str, float]:
        """Track B of one source. It is NaN for human text once every writer has left."""
        values = np.zeros(len(TRACK_B))
        texts = self._texts(ecology, source, size)
        for trainer, (name, weight, text, rare) in zip(ecology.trainers, texts, strict=False):
            stream = self.streams.number("sample", source, name, ecology.generation)
            if np.isnan(text[0]):
                values += np.nan
                continue
            if source == "corpus":
                counts = _subsample(text, size, stream)
            else:
                text = trainer.with_bursts(text, size) if source == "model" else text
                counts = draws.multinomial(size, 1.0, text, text, stream)
            values += weight * np.array(ecology.instruments.of_counts(counts, size, rare))
        return {SOURCE_PREFIX[source] + name: x for name, x in zip(TRACK_B, values, strict=True)}

    def with_errors(
        self, ecology: Ecology, source: str, size: int
    ) -> dict[str, tuple[float, float]]:
        """The same, each with its standard error."""
        values, variances = self.values(ecology, source, size), np.zeros(len(TRACK_B))
        for _, weight, text, rare in self._texts(ecology, source, size):
            total = text.sum()
            unsampled = 1 - size / total if source == "corpus" else 1.0
            unseen = unsampled**text if source == "corpus" else np.exp(-size * text)
            weights = ecology.instruments.weights(rare)
            variances += weight**2 * _variances(text / total, unseen, unsampled / size, weights)
        return {name: (values[name], x) for name, x in zip(values, variances**0.5, strict=True)}

    def _texts(
        self, ecology: Ecology, source: str, size: int
    ) -> list[tuple[str, float, np.ndarray, RareWords]]:
        for trainer in () if self.rare else ecology.trainers:  # by the sample of its corpus 0
            stream = self.streams.number("sample", "corpus", trainer.name, 0)
            counts = _subsample(trainer.first_counts, min(size, trainer.first_tokens), stream)
            self.rare.append(RareWords.of(counts, ecology.settings.rare_count))
        if source == "human":
            share, fresh, rest = ecology.recorder.human_text()
            return [("writers", 1.0, share * fresh + (1 - share) * rest, self.rare[0])]
        return [
            (each.name, weight, each.counts if source == "corpus" else each.distribution, rare)
            for each, weight, rare in zip(ecology.trainers, ecology.market, self.rare, strict=True)
        ]


def _subsample(counts: np.ndarray, size: int, stream: int) -> np.ndarray:
    if size > (total := int(counts.sum())):
        raise InputError(f"sample_tokens is {size:,}, but the corpus has only {total:,}: lower it")
    return urns.subsample(counts, size, stream)


def _variances(
    shares: np.ndarray, unseen: np.ndarray, scale: float, weights: Weights
) -> np.ndarray:
    """Sampling variances of Track B, to first order."""
    slopes = {  # of each moment, by a word's share
        "mass": 1.0,
        "entropy": -1 - np.log(np.where(shares > 0, shares, 1)),
        "concentration": 2 * shares,
    }

    def variance(measure: Measure) -> float:
        weight = getattr(weights, measure.over)
        if measure.moment not in slopes:  # a word is in the sample, or is not
            return (weight**2 * unseen * (1 - unseen)).sum()
        score = np.broadcast_to(weight * slopes[measure.moment], shares.shape)
        return scale * float(shares @ (score - shares @ score) ** 2)

    return np.array([variance(MEASURES[name]) for name in TRACK_B])
