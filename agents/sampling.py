"""Track B on a sample of the text. A result keeps no per-type state, so the run is lived again."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

from ..model.compiled import draws, urns
from ..model.compiled.streams import Streams
from ..model.errors import InputError
from ..model.instruments import RareWords
from ..model.measures import ALL_TRACK_B, MEASURES, TRACK_B, Measure, Weights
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
    found, rare = {}, []
    for ecology in replay(run, agents):
        rare = rare or _rare_words(ecology, size, streams)
        found[ecology.generation] = row = {}
        for source in sources:
            row |= _sample(ecology, source, size, streams, rare)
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


def _rare_words(ecology: Ecology, size: int, streams: Streams) -> list[RareWords]:
    """For each trainer, those of the sample of its corpus 0."""
    words = []
    for trainer in ecology.trainers:
        stream = streams.number("sample", "corpus", trainer.name, 0)
        counts = _subsample(trainer.first_counts, min(size, trainer.first_tokens), stream)
        words.append(RareWords.of(counts, ecology.settings.rare_count))
    return words


def _sample(
    ecology: Ecology, source: str, size: int, streams: Streams, rare_words: list[RareWords]
) -> dict[str, tuple[float, float]]:
    """With several trainers, the market-weighted mean of one sample from each, as in the run."""
    texts: list[tuple[str, float, np.ndarray]]
    if source == "human":
        share, fresh, rest = ecology.recorder.human_text()
        texts = [("writers", 1.0, share * fresh + (1 - share) * rest)]
    else:
        texts = [
            (trainer.name, weight, trainer.counts if source == "corpus" else trainer.distribution)
            for trainer, weight in zip(ecology.trainers, ecology.market, strict=True)
        ]
    names = [name for name in ALL_TRACK_B if MEASURES[name].source == source]
    values, variances = np.zeros((2, len(TRACK_B)))
    for (name, weight, text), rare in zip(texts, rare_words, strict=False):
        stream, total = streams.number("sample", source, name, ecology.generation), text.sum()
        if np.isnan(total):  # every writer has left
            return dict.fromkeys(names, (np.nan, np.nan))
        if source == "corpus":
            counts, unseen = _subsample(text, size, stream), (1 - size / total) ** text
        else:
            counts, unseen = draws.multinomial(size, 1.0, text, text, stream), np.exp(-size * text)
        values += weight * np.array(ecology.instruments.of_counts(counts, size, rare))
        unsampled = 1 - size / total if source == "corpus" else 1.0
        weights = ecology.instruments.weights(rare)
        variances += weight**2 * _variances(text / total, unseen, unsampled / size, weights)
    return {name: (values[at], np.sqrt(variances[at])) for at, name in enumerate(names)}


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
