"""Reading the ecology each generation. Nothing here changes its state."""

import math
from functools import cached_property, partial
from typing import NamedTuple

import mesa
import numpy as np

from ...model import rules
from ...model.instruments import RareWords, Readings
from ...model.measures import MEASURES, TRACK_A, TRACK_B
from ...model.scenario.settings import Scenario
from ..members.population import POSTED
from ..members.society import AgentClasses, Society

TRUTHS = ("alpha", "alpha_star", "margin", "p", "w_H", "g0", "floor")
PROVENANCE = ("declaration", "human_purity", "label_information", "labelled_share")
MARK = ("residue", "residue_z")
OFFERED = ("offered_synthetic_share", "offered_mediation", "participation")
CORPUS = ("diversity", "pruning", "fresh_share")
VARIABLES = (*MEASURES, *CORPUS, *TRUTHS, *OFFERED, *PROVENANCE, *MARK)
OF_TRAINER = (
    *TRACK_B,
    *(f"model_{name}" for name in TRACK_B),
    *TRACK_A,
    *("diversity", "pruning"),
    *("mediation", "synthetic_share", "machine_share"),
    *("admission", "fresh_share"),
    *("w_H", "p", "floor", "alpha_star", "margin"),
    *("human_purity", "label_information", "labelled_share"),
    *MARK,
)
OF_WRITERS = (*(f"human_{x}" for x in TRACK_B), *OFFERED, "novelty", "alpha", "g0", "declaration")
LEVELS = ("trainer", "group", "niche", "writer")


class Trajectory(NamedTuple):
    """One replicate's records, as plain arrays with the generation first."""

    seed: int
    replicate: int
    history: list[tuple[int, Scenario]]
    kinds: list[type]
    names: dict[str, list[str]]  # the members of each level
    values: dict[str, np.ndarray]


class Recorder:
    """Keeps the headline row in Mesa's DataCollector, and finer records in `details`."""

    def __init__(self, ecology: Society) -> None:
        self.ecology = ecology
        self.collector = mesa.DataCollector({name: partial(_latest, name) for name in VARIABLES})
        self._series = [self.collector.model_vars[name] for name in (*OF_TRAINER, *OF_WRITERS)]
        self.details: dict[str, list[np.ndarray]] = {}
        self._corpora: list[Readings] = []

    @cached_property
    def _rare(self) -> list[RareWords]:
        rare_count = self.ecology.settings.rare_count
        return [RareWords.of(t.first_counts, rare_count) for t in self.ecology.trainers]

    def read_corpora(self) -> np.ndarray:
        """Measure each trainer's corpus. Return the market's diversity D in each niche."""
        ecology = self.ecology
        instruments, trainers = ecology.instruments, ecology.trainers
        self._corpora = [
            instruments.of_counts(t.counts, t.tokens, rare)
            for t, rare in zip(trainers, self._rare, strict=True)
        ]
        if ecology.niches is None:
            mass = math.sumprod(ecology.market, [corpus[0] for corpus in self._corpora])
            return np.array([mass / instruments.base_tail_mass])
        by_trainer = [ecology.niches.diversity(t.counts, t.tokens) for t in trainers]
        return np.dot(ecology.market, by_trainer)

    def record(self) -> None:
        """Measure this generation. With several trainers, a row is their market-weighted mean."""
        ecology = self.ecology
        # As `collect` would, for batch_run. It copies every value, which a fast run cannot afford.
        self.collector._collection_steps.append(ecology.generation)
        writers, alpha, g0 = self._of_writers()
        rows = [self._of_trainer(index, alpha, g0) for index in range(len(ecology.trainers))]
        means = rows[0]
        if len(rows) > 1:
            table, selling = np.array(rows), np.flatnonzero(ecology.market)
            means = (np.take(ecology.market, selling) @ table[selling]).tolist()
            self._keep("trainer", dict(zip(OF_TRAINER, table.T, strict=True)))
        for series, value in zip(self._series, (*means, *writers), strict=True):
            series.append(value)
        self._keep_writers(rows)

    def trajectory(self) -> Trajectory:
        """Everything recorded so far."""
        ecology, population = self.ecology, self.ecology.population
        names = {
            "trainer": [trainer.name for trainer in ecology.trainers],
            "group": population.groups,
            "niche": population.niches,
        }
        records = self.collector.model_vars | self.details
        values = {name: np.array(x) for name, x in records.items()}
        kinds = [kind for role, kind in ecology.kinds.items() if kind is not role]
        return Trajectory(*ecology.streams, list(ecology.history), kinds, names, values)

    def human_text(self) -> tuple[float, np.ndarray, np.ndarray]:
        """The nominally human text on offer: its fresh share, the fresh text and the rest."""
        ecology, text = self.ecology, self.ecology.population.total
        rest = ecology.blend([sum(volumes) for volumes in ecology.by_source])
        return _ratio(text.fresh, text.volume), ecology.fresh, rest

    def _of_writers(self) -> tuple[Readings, float, float]:
        """The values of OF_WRITERS, then α and g₀ again."""
        ecology, population = self.ecology, self.ecology.population
        text, offer = population.total, ecology.offer
        volume = text.volume
        human = (math.nan,) * len(TRACK_B)
        if volume:
            human = ecology.instruments.of_mixture(*self.human_text(), self._rare[0])
        novelty = _ratio(text.fresh, text.fresh + text.derivative, _ratio(text.novelty_sum, volume))
        alpha = _ratio(text.alpha_sum, volume) if ecology.has_ratchet else math.nan
        g0 = _ratio(text.alpha_novelty_sum, text.alpha_sum, novelty)
        declaration = _ratio(text.declared, text.declared + text.hidden)
        offered = (offer.synthetic_share, offer.mediation, population.participation)
        return (*human, *offered, novelty, alpha, g0, declaration), alpha, g0

    def _of_trainer(self, index: int, alpha: float, g0: float) -> Readings:
        """The values of OF_TRAINER."""
        ecology, corpus = self.ecology, self._corpora[index]
        trainer, intake = ecology.trainers[index], ecology.intakes[index]
        model = ecology.instruments.of_model(trainer.distribution, self._rare[index])
        admission = intake.admission
        p, floor = trainer.pruning_probability(), admission * g0
        alpha_star, margin = (math.inf if p > 0 else math.nan), math.nan
        if floor > 0:
            alpha_star = rules.threshold(p, admission, g0)
        if len(set(intake.admitted)) == 1:  # else curation changes how m answers to D
            drive = rules.margin(alpha, intake.synthetic_share, alpha_star or 1.0)
            margin = drive if alpha_star else drive * math.inf
        diversity = corpus[0] / ecology.instruments.base_tail_mass
        return (
            *corpus,
            *model,
            *(diversity, 1 - _ratio(model[0], corpus[0])),
            *(intake.mediation, intake.synthetic_share, trainer.machine_share),
            *(admission, intake.fresh_share),
            *(admission, p, floor, alpha_star, margin),
            *(intake.human_purity, intake.label_information, intake.labelled_share),
            *ecology.keyholder.detect(trainer.learned),
        )

    def _keep_writers(self, rows: list[Readings]) -> None:
        ecology, population = self.ecology, self.ecology.population
        if population.niches:
            self._keep("niche", {"diversity": population.diversity, **self._of_text("niche")})
        if not (len(population.groups) > 1 or ecology.settings.writers.record):
            return
        # The tail mass of a writer's text: that of fresh text, and for the rest that of its model.
        fresh_tail = float(ecology.fresh[ecology.settings.tail_rank :].sum())
        tails = np.array([row[OF_TRAINER.index("model_tail_mass")] for row in rows])
        if len(population.groups) > 1:
            text = population.by("group")
            shaped = population.by_group_and_source(ecology.market) @ tails
            with np.errstate(invalid="ignore"):
                tail_mass = (text.fresh * fresh_tail + shaped) / text.volume
            self._keep("group", {"tail_mass": tail_mass, **self._of_text("group")})
        if ecology.settings.writers.record:
            posted = dict(zip(POSTED, population.postings.copy(), strict=True))
            fresh = rules.fresh_share(0.0, posted["mediation"], 1.0, posted["novelty"])
            shaped = np.append(tails, tails @ ecology.market)[population.places[2]]
            tail_mass = np.where(posted["output"], rules.mixture(fresh, fresh_tail, shaped), np.nan)
            self._keep("writer", posted | {"tail_mass": tail_mass, "group": population.places[0]})

    def _of_text(self, place: str) -> dict[str, np.ndarray]:
        population = self.ecology.population
        text = population.by(place)
        mediated = text.declared + text.hidden
        with np.errstate(invalid="ignore"):
            return {
                "participation": text.volume / population.capacities[place],
                "mediation": mediated / text.volume,
                "fresh_share": text.fresh / text.volume,
                "declaration": text.declared / mediated,
            }

    def _keep(self, level: str, values: dict[str, np.ndarray]) -> None:
        for name, value in values.items():
            self.details.setdefault(f"{level}_{name}", []).append(value)


class Recorded(Society):
    """A society that keeps its records."""

    def assemble(self, settings: Scenario, seed: int, replicate: int, agents: AgentClasses) -> None:
        super().assemble(settings, seed, replicate, agents)
        self.recorder = Recorder(self)
        self.datacollector = self.recorder.collector

    def move_clock(self, generation: int) -> None:
        """Go on from a later generation, as far as Mesa's time and its DataCollector know."""
        self._default_schedule.pause()
        self.generation = self.steps = generation
        self.time = float(generation)
        self._default_schedule.resume()
        self.datacollector._collection_steps[:] = range(generation + 1)

    @property
    def row(self) -> dict[str, float]:
        """The latest measures."""
        return {name: x[-1] for name, x in self.datacollector.model_vars.items() if x}


def _latest(name: str, ecology: Recorded) -> float:
    return ecology.row[name]


def _ratio(part: float, whole: float, otherwise: float = math.nan) -> float:
    return part / whole if whole > 0 else otherwise
