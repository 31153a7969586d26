"""The Mesa model: the only generation loop."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ..model import rules
from ..model.compiled import kernels
from ..model.errors import InputError
from ..model.scenario.settings import Scenario, ScenarioLike, load_scenario
from ..model.traits import level, total
from ..tables.writing.storage import resolve_seed
from .history import checkpoint
from .history.recording import Recorded, Trajectory
from .members.curator import curate
from .members.provenance import FRESH, HUMAN, MEDIATED, SYNTHETIC, Lot, Offer, Reception
from .members.society import ROLES, AgentClasses, agent_classes
from .members.trainer import Trainer
from .members.world import Member
from .results import dataset

if TYPE_CHECKING:
    import xarray as xr


class Ecology(Recorded):
    """Writers, curators, trainers and a keyholder. With one of each, it is the paper's toy.

    A new Ecology has lived generation 0, and each `step()` is one more. `agents` are subclasses
    of Writer, Curator, Trainer or Keyholder to use in their place. `settings` is its Scenario,
    and `datacollector` holds all rows so far. Further keywords are settings too, as
    `mesa.batch_run` passes them.
    """

    def __init__(
        self,
        scenario: ScenarioLike = "full-loop",
        *,
        seed: int | None = None,
        replicate: int = 0,
        settings: Mapping[str, Any] | None = None,
        agents: AgentClasses = None,
        **changes: Any,
    ) -> None:
        kinds = [*agent_classes(agents).values()]
        chosen = load_scenario(scenario, {**(settings or {}), **changes}, kinds)
        self.assemble(chosen, resolve_seed(seed), replicate, kinds)
        self._live()

    def step(self) -> None:
        """Live one more generation."""
        self.generation += 1
        self._live()

    def _live(self) -> None:
        self.train()
        self.write()
        self.curate()
        self.recorder.record()
        self.respond()
        self.running = self.generation < self.settings.generations

    def train(self) -> None:
        """Each trainer draws its corpus and trains on it, and the keyholder marks its own."""
        for trainer in self.trainers:
            trainer.collect(*self.next_text(trainer))
        for trainer in self.trainers:
            trainer.learned = marked = _checked(trainer, "train", trainer.train(trainer.lesson))
            if self.keyholder.marks(trainer):
                marked = _checked(self.keyholder, "mark", self.keyholder.mark(marked))
            trainer.distribution = _checked(trainer, "release", trainer.release(marked))
        shares = [trainer.market_share for trainer in self.trainers]
        whole = sum(shares)
        self.market = [share / whole for share in shares]

    def write(self) -> None:
        """Writers see how diverse the corpora are, and they and the models offer text."""
        population = self.population
        population.show(self.recorder.read_corpora())
        if self.has_removals:
            self.writers[:] = [writer for writer in self.writers if writer in self.agents]
            population.postings[0], self.has_removals = 0.0, False
        for writer in self.writers:
            writer.step()
        population.pool()
        self.fresh = self._fresh_text()
        text, keyholder = population.total, self.keyholder
        demand = 1 - level(self.settings.synthetic_share, self.generation)
        # Synthetic text also takes the place of any writers who have left.
        volume = text.volume
        synthetic = max(1 - demand * population.participation, 0.0)
        self.by_source = population.by_source(self.market)
        lots = [Lot(demand * text.fresh, HUMAN, FRESH)]
        for index, trainer in enumerate(self.trainers):
            derivative, declared, hidden = self.by_source[index]
            marked, own = float(keyholder.marks(trainer)), synthetic * self.market[index]
            edited = marked * keyholder.edit_survival
            parts = (
                (demand * derivative, HUMAN, index, False, 0.0),
                (demand * declared, MEDIATED, index, True, edited),
                (demand * hidden, MEDIATED, index, False, edited),
                (own * trainer.disclosure, SYNTHETIC, index, True, marked),
                (own * (1 - trainer.disclosure), SYNTHETIC, index, False, marked),
            )
            lots += [Lot(*part) for part in parts if part[0] > 0]
        mediation = (text.declared + text.hidden) / volume if volume else math.nan
        self.offer = Offer(lots, len(self.trainers), synthetic, mediation)

    def curate(self) -> None:
        """Each curator decides, from labels alone, the mixture of its trainer's next corpus."""
        self.intakes = []
        for index, trainer in enumerate(self.trainers):
            intake = curate(self.offer, self.curators[index], self.keyholder.checks(trainer), index)
            if trainer.distillation:
                teacher = [other.name for other in self.trainers].index(str(trainer.teacher))
                intake = intake.distilled(teacher, trainer.distillation)
            trainer.fresh_share, trainer.model_shares = intake.fresh_share, intake.model_shares
            machine = rules.machine_share(intake.synthetic_share, intake.mediation)
            trainer.next_machine_share = 1.0 if math.isnan(machine) else machine
            self.intakes.append(intake)

    def respond(self) -> None:
        """Writers learn how their text fared across the market."""
        unmediated = declared = hidden = 0.0
        for index, share in enumerate(self.market):
            admitted = self.intakes[index].admitted
            unmediated += share * admitted[0]
            declared += share * admitted[1]
            hidden += share * admitted[2]
        reception = Reception(unmediated, declared, hidden, self.offer.synthetic_share)
        for writer in self.writers:
            writer.respond(reception)

    def run(self) -> Self:
        """Step to the scenario's last generation."""
        self.run_for(max(self.settings.generations - self.generation, 0))
        return self

    def to_dataset(self) -> xr.Dataset:
        """The generations so far, in the form that `simulate` returns."""
        return dataset([self.recorder.trajectory()])

    def save(self, path: str | Path) -> None:
        """Write a checkpoint, of arrays and JSON."""
        checkpoint.write(path, [checkpoint.capture(self)])

    @classmethod
    def load(
        cls,
        path: str | Path,
        *,
        settings: Mapping[str, Any] | None = None,
        agents: AgentClasses = None,
        replicate: int | None = None,
    ) -> Self:
        """Resume a checkpoint (its first replicate by default), or branch it with `settings`."""
        for snapshot in checkpoint.read(path):
            if replicate in (None, snapshot["replicate"]):
                return checkpoint.restore(cls, snapshot, settings, agents)
        raise InputError(f"{path} has no replicate {replicate}")

    def branch(self, settings: Mapping[str, Any] | Scenario | None = None) -> Self:
        """A copy that shares this past and its noise, with `settings` from the next generation."""
        snapshot = checkpoint.capture(self)
        return checkpoint.restore(type(self), snapshot, settings, self.kinds.values())

    def finish(self) -> Trajectory:
        """Everything recorded so far. The ecology is then dissolved."""
        trajectory = self.recorder.trajectory()
        self.dissolve()
        return trajectory

    def dissolve(self) -> None:
        """Free the memory now. Mesa's models and agents refer to each other, so else it lingers."""
        for part in [*self.agents, self.population, self.recorder]:
            vars(part).clear()
        vars(self).clear()

    def next_text(self, trainer: Trainer) -> tuple[float, np.ndarray, np.ndarray]:
        """The mixture of a trainer's next corpus: its fresh share, the fresh text and the rest."""
        if trainer.tokens:
            fresh = trainer.first_corpus if trainer.human_text == "reuse" else self.fresh
            return trainer.fresh_share, fresh, self.blend(trainer.model_shares)
        settings, base = self.settings, self.base
        if settings.start == "collapsed":
            return settings.start_fresh, base, np.eye(1, base.size)[0]
        if settings.start_counts:
            return 0.0, base, settings.start_counts.array / settings.start_counts.array.sum()
        if settings.initial_diversity == 1:
            return 1.0, base, base
        head = np.zeros(base.size)
        ranks = np.arange(1.0, settings.tail_rank + 1)
        head[: ranks.size] = base[: ranks.size] * ranks**-settings.initial_steepening
        return 1.0, rules.mixture(settings.initial_diversity, base, head / head.sum()), base

    def _fresh_text(self) -> np.ndarray:
        """The distribution of the next corpus's fresh text: H0, with drift and niches."""
        settings, population = self.settings, self.population
        if not (settings.drift or self.niches):
            return self.base
        fresh = self.base.copy()
        tail = fresh[settings.tail_rank :]
        if self.niches and population.total.fresh:
            tail *= self.niches.weights(population.by("niche").fresh)
        tail *= rules.drift_factor(1, total(settings.drift, self.generation + 1))
        kernels.normalize(fresh)
        return fresh


def _checked(agent: Member, method: str, distribution: np.ndarray) -> np.ndarray:
    """Compiled code trusts its input, so check what a user's subclass returns."""
    if type(agent) in ROLES:
        return distribution
    values = np.ascontiguousarray(distribution, dtype=float)
    if values.shape != agent.model.base.shape or not (values.min() >= 0 < values.sum() < np.inf):
        name = f"{type(agent).__name__}.{method}"
        raise InputError(f"{name} must return a weight of 0 or more for each type, not all 0")
    return values if abs(values.sum() - 1) < 1e-12 else values / values.sum()
