"""Reading the ecology each generation. Nothing here changes its state."""

import math
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import mesa
import numpy as np

from ..model import rules
from ..model.columns import MEASURES
from ..model.scenario import Scenario
from .population import POSTED
from .provenance import Intake
from .trainer import Trainer

if TYPE_CHECKING:
    from .ecology import Ecology

TRUTHS = ("alpha", "alpha_star", "margin", "p", "w_H", "g0", "floor")
PROVENANCE = ("declaration", "human_purity", "label_information", "labelled_share")
MARK = ("residue", "residue_z")
OFFERED = ("offered_synthetic_share", "offered_mediation", "participation")
VARIABLES = (
    *MEASURES,
    "diversity",
    "pruning",
    "fresh_share",
    *TRUTHS,
    *OFFERED,
    *PROVENANCE,
    *MARK,
)
LEVELS = ("trainer", "group", "niche", "writer")


class Trajectory(NamedTuple):
    """One replicate's records, as plain arrays with the generation first."""

    seed: int
    replicate: int
    history: list[tuple[int, Scenario]]
    kinds: list[type]
    names: dict[str, list[Any]]  # the members of each level
    values: dict[str, np.ndarray]


class Recorder:
    """Keeps the headline row in Mesa's DataCollector, and finer records in `details`."""

    def __init__(self, ecology: "Ecology") -> None:
        self.ecology = ecology
        self.collector = mesa.DataCollector({name: partial(_latest, name) for name in VARIABLES})
        self.details: dict[str, list[np.ndarray]] = {}
        self._corpora: list[dict[str, float]] = []

    def read_corpora(self) -> np.ndarray:
        """Measure each trainer's corpus. Return the market's diversity D in each niche."""
        ecology = self.ecology
        instruments, trainers = ecology.instruments, ecology.trainers
        self._corpora = [instruments.of_counts("corpus", t.counts, t.tokens) for t in trainers]
        if ecology.niches is None:
            mass = math.sumprod(ecology.market, [row["tail_mass"] for row in self._corpora])
            return np.array([mass / instruments.base_tail_mass])
        return np.dot(
            ecology.market, [ecology.niches.diversity(t.counts, t.tokens) for t in trainers]
        )

    def record(self) -> dict[str, float]:
        """Measure this generation. With several trainers, a row is their market-weighted mean."""
        ecology = self.ecology
        writers = self._of_writers()
        rows = [
            corpus | self._of_trainer(trainer, intake, corpus, writers)
            for trainer, intake, corpus in zip(
                ecology.trainers, ecology.intakes, self._corpora, strict=True
            )
        ]
        if len(rows) == 1:
            row = rows[0] | writers
        else:
            table = np.array([list(one.values()) for one in rows])
            selling = np.flatnonzero(ecology.market)
            means = np.take(ecology.market, selling) @ table[selling]
            row = dict(zip(rows[0], means.tolist(), strict=True)) | writers
            self._keep("trainer", dict(zip(rows[0], table.T, strict=True)))
        for name, series in self.collector.model_vars.items():
            series.append(row[name])
        self._keep_writers(rows)
        return row

    def trajectory(self) -> Trajectory:
        """Everything recorded so far."""
        ecology, population = self.ecology, self.ecology.population
        names = {
            "trainer": [trainer.name for trainer in ecology.trainers],
            "group": population.groups,
            "niche": population.niches,
        }
        values = {
            name: np.array(x) for name, x in (self.collector.model_vars | self.details).items()
        }
        kinds = [kind for role, kind in ecology.kinds.items() if kind is not role]
        return Trajectory(*ecology.streams, list(ecology.history), kinds, names, values)

    def human_text(self) -> tuple[float, np.ndarray, np.ndarray]:
        """The nominally human text on offer: its fresh share, the fresh text and the rest."""
        ecology, text = self.ecology, self.ecology.population.total
        rest = ecology.blend([sum(volumes) for volumes in ecology.by_source])
        return _ratio(text.fresh, text.volume), ecology.fresh, rest

    def _of_writers(self) -> dict[str, float]:
        ecology, text = self.ecology, self.ecology.population.total
        row, volume = ecology.instruments.of_mixture("human", *self.human_text()), text.volume
        if not volume:
            row = dict.fromkeys(row, math.nan)
        mean_novelty = _ratio(text.novelty_sum, volume)
        novelty = _ratio(text.fresh, text.fresh + text.derivative, mean_novelty)
        has_ratchet = ecology.population.has_ratchet
        return row | {
            "novelty": novelty,
            "alpha": _ratio(text.alpha_sum, volume) if has_ratchet else math.nan,
            "g0": _ratio(text.alpha_novelty_sum, text.alpha_sum, novelty),
            "offered_synthetic_share": ecology.offer.synthetic_share,
            "offered_mediation": ecology.offer.mediation,
            "participation": ecology.population.participation,
            "declaration": _ratio(text.declared, text.declared + text.hidden),
        }

    def _of_trainer(
        self, trainer: Trainer, intake: Intake, corpus: dict[str, float], writers: dict[str, float]
    ) -> dict[str, float]:
        instruments = self.ecology.instruments
        row = instruments.of_model(trainer.distribution)
        p, floor = trainer.pruning_probability(), intake.admission * writers["g0"]
        alpha_star, margin = (math.inf if p > 0 else math.nan), math.nan
        if floor > 0:
            alpha_star = rules.threshold(p, intake.admission, writers["g0"])
        if len(set(intake.admitted)) == 1:  # else curation changes how m answers to D
            drive = rules.margin(writers["alpha"], intake.synthetic_share, alpha_star or 1.0)
            margin = drive if alpha_star else drive * math.inf
        residue, residue_z = self.ecology.keyholder.detect(trainer.learned)
        return row | {
            "diversity": corpus["tail_mass"] / instruments.base_tail_mass,
            "pruning": 1 - _ratio(row["model_tail_mass"], corpus["tail_mass"]),
            "mediation": intake.mediation,
            "synthetic_share": intake.synthetic_share,
            "machine_share": trainer.machine_share,
            "admission": intake.admission,
            "fresh_share": intake.fresh_share,
            "w_H": intake.admission,
            "p": p,
            "floor": floor,
            "alpha_star": alpha_star,
            "margin": margin,
            "human_purity": intake.human_purity,
            "label_information": intake.label_information,
            "labelled_share": intake.labelled_share,
            "residue": residue,
            "residue_z": residue_z,
        }

    def _keep_writers(self, rows: list[dict[str, float]]) -> None:
        ecology, population = self.ecology, self.ecology.population
        if population.niches:
            self._keep("niche", {"diversity": population.diversity, **self._of_text("niche")})
        if not (len(population.groups) > 1 or ecology.settings.writers.record):
            return
        # The tail mass of a writer's text: that of fresh text, and for the rest that of its model.
        fresh_tail = float(ecology.fresh[ecology.settings.tail_rank :].sum())
        tails = np.array([row["model_tail_mass"] for row in rows])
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


def _latest(name: str, ecology: "Ecology") -> float:
    return ecology.row[name]


def _ratio(part: float, whole: float, otherwise: float = math.nan) -> float:
    return part / whole if whole > 0 else otherwise
