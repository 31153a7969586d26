"""Checks between a scenario's settings: what is impossible, too large, or without effect."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from ..errors import InputError, unknown_name
from ..traits import Distribution, Settings, total
from . import casting
from .fields import Fields
from .roles import CuratorTraits, NamedTrainer, TrainerTraits, WriterTraits

_UNBOUNDED = ("output", "alpha", "learning", "market_share")
_OF_LEAK = [name for name in Fields.model_fields if name.startswith(("pretrained_", "leak_"))]

# A dotted key, the key that switches it on (if setting both is a fair request), and why it is idle.
type Idle = tuple[str, str | None, str]


def check(scenario: Fields) -> None:
    """Refuse settings that contradict each other, or that are past a size limit."""
    if (scenario.alpha is None) == (scenario.mediation is None):
        raise InputError("give either alpha (the ratchet) or mediation (no ratchet)")
    if scenario.mediation_min > scenario.mediation_max:
        raise InputError("mediation_min is above mediation_max: lower it")
    if scenario.base is not None and len(scenario.base) != scenario.types:
        raise InputError(f"base has {len(scenario.base)} frequencies: leave types out")
    for name in ("pretrained_base", "start_counts"):
        if (size := len(getattr(scenario, name) or ())) not in (0, scenario.types):
            raise InputError(f"{name} has {size:,} values: give one for each of {scenario.types:,}")
    if scenario.start_counts and (scenario.start_counts.array % 1).any():
        raise InputError("start_counts must be whole numbers")
    if scenario.tail_rank >= scenario.types:
        raise InputError(f"tail_rank must be below types ({scenario.types}), to leave a tail")
    if abs(total(scenario.drift, scenario.generations)) > 500:
        raise InputError("drift × generations must be within ±500: lower one of them")
    for band, (first, last) in scenario.bands().items():
        if not first <= last <= scenario.types:
            raise InputError(
                f"probes.{band} must be a first and a last rank, up to {scenario.types}"
            )
    _check_trainers(scenario)
    _check_writers(scenario)
    _check_sizes(scenario)


def _check_trainers(scenario: Fields) -> None:
    names = casting.trainer_names(scenario)
    for name in ("admission", "admission_decay"):
        if getattr(scenario.curator, name) is not None:
            raise InputError(f"curator.{name} is for a named trainer's curator: set {name} instead")
    teachers = [trainer.teacher for trainer in scenario.trainers.values() if trainer.teacher]
    _check_names("trainer", [*teachers, *(scenario.keyholder.trainers or ())], names)
    market = []
    for name in names:
        traits = casting.trainer_traits(scenario, name)
        _check_ranges(f"trainer '{name}'", traits, casting.curator_traits(scenario, name))
        market.append(traits.market_share)
        if traits.distillation and not traits.teacher:
            raise InputError(f"trainers.{name}.distillation needs a teacher: name one")
    if not any(getattr(share, "mean", share) for share in market):
        raise InputError("market_share must be above 0 for at least one trainer")


def _check_writers(scenario: Fields) -> None:
    writers, sizes = scenario.writers, casting.group_sizes(scenario)
    for name in ("alpha", "novelty", "mediation"):
        spread = getattr(writers, name)
        if spread is not None and getattr(spread, "mean", spread) is not None:
            raise InputError(
                f"writers.{name} takes a distribution without a mean: set {name} for the mean"
            )
    shares = sum(group.share for group in writers.groups.values())
    if shares > 1 + 1e-9 or (shares < 1 - 1e-9 and casting.REMAINDER in writers.groups):
        raise InputError(f"the shares of writers.groups add up to {shares:g}: make that 1")
    groups = {name: casting.writer_traits(scenario, name) for name in sizes}
    has_niches = any(traits.niche for traits in groups.values())
    for name, traits in groups.items():
        if not sizes[name]:
            raise InputError(f"group '{name}' has no writers: raise writers.count or its share")
        _check_ranges(f"writers '{name}'", traits)
        _check_names("trainer", casting.options(traits.model), casting.trainer_names(scenario))
        if has_niches and not traits.niche:
            raise InputError(f"group '{name}' has no niche: set writers.niche for the rest")
    if not any(getattr(traits.output, "mean", traits.output) for traits in groups.values()):
        raise InputError("output must be above 0 for some writers")
    if len(casting.niche_names(scenario)) > scenario.types - scenario.tail_rank:
        raise InputError("there are more niches than tail types: use fewer")
    count = sum(sizes.values())
    if network := writers.network:
        if network.edges is None and network.degree >= count:
            raise InputError(f"writers.network.degree must be below writers.count ({count})")
        if any(not 0 <= end < count for edge in network.edges or () for end in edge):
            raise InputError(f"writers.network.edges must number writers from 0 to {count - 1}")


def _check_sizes(scenario: Fields) -> None:
    writers, count = scenario.writers, sum(casting.group_sizes(scenario).values())
    trainers = len(casting.trainer_names(scenario))
    degree = writers.network.degree if writers.network and not writers.network.edges else 0
    for what, size, limit in (
        ("the number of trainers", trainers, 64),
        ("the number of groups", len(writers.groups), 256),
        ("the number of niches", len(casting.niche_names(scenario)), 256),
        ("trainers × types", trainers * scenario.types, 50_000_000),
        ("keyholder.contexts × types", scenario.keyholder.contexts * scenario.types, 250_000_000),
        ("writers.count, with individuals,", count * writers.individuals, 200_000),
        ("writers.count × network.degree", count * degree, 10_000_000),
    ):
        if size > limit:
            raise InputError(f"{what} is {size:,}, and the limit is {limit:,}: lower it")


def _check_names(kind: str, given: list[str], valid: list[str]) -> None:
    for name in given:
        if name not in valid:
            raise unknown_name(kind, name, valid)


def _check_ranges(owner: str, *tables: Settings) -> None:
    for name, trait in chain.from_iterable(vars(table).items() for table in tables):
        if isinstance(trait, dict) and not sum(trait.values()):
            raise InputError(f"{name} of {owner} needs odds above 0")
        if not isinstance(trait, Distribution):
            continue
        if trait.mean is None:
            raise InputError(f"{name} of {owner} has no value to spread about: give it a mean")
        bounds = (0, float("inf")) if name in _UNBOUNDED else (0, 1)
        low, high = (0.1, 100) if name == "temperature" else bounds
        lowest, highest = trait.support()
        beta_above_one = trait.distribution == "beta" and trait.mean > 1
        if lowest < low - 1e-12 or highest > high + 1e-12 or beta_above_one:
            raise InputError(
                f"{name} of {owner} must stay from {low} to {high}, and this {trait.distribution} "
                "distribution does not: use a narrower uniform, or a beta with a mean below 1"
            )


def idle_among(scenario: Fields, given: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Each setting among `given` that could not change this scenario's run, and why."""
    keys = "".join(f"\n{key}." for key in given)
    for idle, switch, reason in _idle(scenario):
        if f"\n{idle}." in keys and not (f"\n{switch}." in keys or f".{switch}." in keys):
            yield idle, reason


def _idle(scenario: Fields) -> Iterator[Idle]:
    if scenario.base is not None:
        yield "zipf_exponent", None, "the base is your own frequencies"
    else:
        yield "base_steepening", None, "the base is Zipf's; set zipf_exponent"
    if scenario.start == "healthy":
        yield "start_fresh", "start", 'set start = "collapsed" too'
    else:
        yield "start_counts", "start", "the start is collapsed"
    if scenario.start == "collapsed" or scenario.start_counts:
        yield "initial_diversity", "start", "corpus 0 is collapsed, or given"
    if scenario.initial_diversity == 1:
        yield "initial_steepening", "initial_diversity", "set initial_diversity below 1 too"
    yield from _idle_in_trainers(scenario)
    yield from _idle_in_writers(scenario)
    keyholder = scenario.keyholder
    if not scenario.key_tilt:
        for key in ("keyholder", "head_tilts"):
            yield key, "key_tilt", "nothing is marked; set key_tilt too"
    if keyholder.trainers is None or {*keyholder.trainers} >= {*casting.trainer_names(scenario)}:
        yield "keyholder.shared_detection", None, "the keyholder owns every trainer"
    if not (keyholder.sweep or keyholder.shared_detection):
        yield "keyholder.edit_survival", "sweep", "nobody checks for the mark; set keyholder.sweep"


def _idle_in_trainers(scenario: Fields) -> Iterator[Idle]:
    names, own = casting.trainer_names(scenario), list(scenario.trainers.values())
    yield from _overridden(NamedTrainer, TrainerTraits, "trainer", own)
    yield from _overridden(CuratorTraits, CuratorTraits, "curator", [one.curator for one in own])
    trainers = [casting.trainer_traits(scenario, name) for name in names]
    grains = [casting.curator_traits(scenario, name).granularity for name in names]
    if not any(traits.leak for traits in trainers):
        for key in _OF_LEAK:
            yield key, "leak", "no model starts from it; set leak too"
    if scenario.pretrained_base:
        yield "pretrained_exponent", None, "the pretrained base is your own frequencies"
    if scenario.variety_kept is None:
        for key in (
            "variety_memory",
            "variety_shift",
            "variety_noise",
            "burst_rise",
            "leak_decline",
        ):
            yield key, "variety_kept", "no model is neural; set variety_kept too"
    else:
        yield "model_burstiness", None, "variety_kept decides it"
    if all(traits.truncation > 1 for traits in trainers):
        yield "singleton_weight", None, "truncation above 1 loses singletons"
    if set(grains) == {"none"}:
        yield "trainer.disclosure", "granularity", "nobody reads labels; set curator.granularity"
    if len(names) == 1:
        yield "trainer.market_share", None, "there is one trainer"
    places = {"curator": set(grains)}
    for name, traits, grain in zip(scenario.trainers, trainers, grains, strict=False):
        places[f"trainers.{name}.curator"] = {grain}
        if traits.truncation > 1:
            yield f"trainers.{name}.singleton_weight", None, "truncation above 1 loses singletons"
        if set(grains) == {"none"}:
            yield f"trainers.{name}.disclosure", "granularity", "set curator.granularity too"
        if not traits.distillation:
            yield f"trainers.{name}.teacher", "distillation", "set its distillation too"
    for place, seen in places.items():
        if "fine" not in seen:
            for key in ("discount", "mediation_cap"):
                yield f"{place}.{key}", "granularity", f'set {place}.granularity = "fine" too'
        if seen == {"none"}:
            for key in ("synthetic_cap", "miss_rate", "false_alarm_rate"):
                yield f"{place}.{key}", "granularity", f"set {place}.granularity too"


def _idle_in_writers(scenario: Fields) -> Iterator[Idle]:
    writers, names = scenario.writers, list(casting.group_sizes(scenario))
    groups = [casting.writer_traits(scenario, name) for name in names]
    own = list(writers.groups.values()) if len(names) == len(writers.groups) else []
    yield from _overridden(WriterTraits, WriterTraits, "writers", own)
    if own and all(_replaces(group, "alpha") or _replaces(group, "mediation") for group in own):
        for key in ("alpha", "mediation"):
            yield key, None, "every group has its own alpha or mediation"
    if all(traits.alpha is None for traits in groups):
        for key in ("mediation_min", "mediation_max", "writers.alpha"):
            yield key, None, "there is no ratchet; set alpha too, or set mediation to fix m"
    if scenario.mediation is None:
        yield "writers.mediation", None, "the ratchet sets m; set mediation too"
    for name, group in writers.groups.items():
        if group.mediation is not None:
            yield f"writers.groups.{name}.alpha", None, "that group's mediation is fixed"
    if not any(traits.influence for traits in groups):
        yield "writers.network", "influence", "nobody follows it; set writers.influence too"
    curators = [casting.curator_traits(scenario, name) for name in casting.trainer_names(scenario)]
    labels_read = any(traits.granularity == "fine" for traits in curators)
    places = {f"writers.groups.{n}": [t] for n, t in zip(writers.groups, groups, strict=False)}
    for place, covered in (places | {"writers": groups}).items():
        if not any(traits.learning for traits in covered):
            yield f"{place}.candour", "learning", "nobody learns; set learning too"
        if all(traits.declaration in (0, 1) for traits in covered):
            yield f"{place}.learning", "declaration", "set declaration between 0 and 1 too"
        if not labels_read:
            reason = 'nobody reads labels; set curator.granularity = "fine" too'
            yield f"{place}.declaration", "granularity", reason
    if (network := writers.network) and network.edges is not None:
        for key in ("kind", "degree", "rewiring"):
            yield f"writers.network.{key}", None, "the edges are your own"
    elif network and network.kind != "small-world":
        yield "writers.network.rewiring", "kind", "only a small world is rewired"


def _overridden(
    kind: type[Settings], shared: type[Settings], table: str, own: Sequence[Settings]
) -> Iterator[Idle]:
    for name in kind.model_fields if own else ():
        if name != "curator" and all(_replaces(one, name) for one in own):
            for key in (name, f"{table}.{name}") if name in shared.model_fields else (name,):
                yield key, None, f"each named one among the {table.rstrip('s')}s sets its own"


def _replaces(table: Settings, name: str) -> bool:
    value = getattr(table, name)
    return name in table.model_fields_set and getattr(value, "mean", value) is not None
