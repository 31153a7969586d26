"""The frozen plan: what will be measured, how it will be fitted, and what would count as what."""

import json
from collections.abc import Mapping
from copy import replace
from hashlib import sha256
from pathlib import Path
from typing import Any

import xarray as xr
from pydantic import ValidationError

from ...inference.parameters import PARAMETERS
from ...model.errors import InputError
from ...tables.results.design import Aim, Candidate, Plan, Priors, Rates, Registered, Rules, Study
from ...tables.writing.storage import read_record, stamp
from .hypotheses import HYPOTHESES

FILE_NAME = "plan.json"
MAX_BYTES = 1_000_000
_MEND = f"give the {FILE_NAME} that `interlock design` wrote"

type PlanLike = str | Path | Mapping[str, Any] | xr.Dataset


def default_priors() -> Priors:
    return {name: parameter.prior for name, parameter in PARAMETERS.items()}


def rule_in_words(name: str, rules: Rules) -> str:
    return HYPOTHESES[name].rule.format(**dict(rules))


def freeze(
    study: Study,
    aim: Aim,
    measurements: Mapping[str, Candidate],
    rules: Rules,
    rates: Mapping[str, Rates],
    worlds: int,
) -> Plan:
    """A plan with its digest. `rates` has an entry for each hypothesis that will be tested."""
    hypotheses = {
        name: Registered(
            claim=hypothesis.claim,
            rule=rule_in_words(name, rules),
            needs=hypothesis.needs,
            null=hypothesis.null,
            planned=name in rates,
            **dict(rates.get(name, ())),
        )
        for name, hypothesis in HYPOTHESES.items()
    }
    plan = Plan(
        **stamp("plan", **dict(study)),
        aim=aim,
        measurements=dict(measurements),
        worlds=worlds,
        default_priors=default_priors(),
        rules=Rules(**dict(rules)),  # with every number stated, so that none rests on a default
        hypotheses=hypotheses,
    )
    return replace(plan, digest=digest(plan.model_dump(exclude_unset=True)))


def digest(content: Mapping[str, Any]) -> str:
    """SHA-256 of all but the digest itself. Layout, key order and 1 against 1.0 do not count."""
    values = json.loads(json.dumps(content), parse_int=float)
    values.pop("digest", None)
    return sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()


def read_plan(source: PlanLike) -> tuple[Plan, str]:
    """A plan and its true digest, from its file or folder, its content or a design."""
    name = "the plan"
    if isinstance(source, xr.Dataset):
        content = read_record(source.attrs, "design")["plan"]
    elif isinstance(source, Mapping):
        content = dict(source)
    else:
        name = path = Path(source) / FILE_NAME if Path(source).is_dir() else Path(source)
        if not path.is_file() or path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is no plan: {_MEND}")
        try:
            content = json.loads(path.read_bytes())
        except (ValueError, RecursionError) as error:
            raise InputError(
                f"{path} is not JSON ({error}): give the design's {FILE_NAME}"
            ) from None
        if isinstance(content, dict) and content.get("digest", "") not in (None, digest(content)):
            raise InputError(
                f"{path} is damaged or edited, since it does not match its digest: {_MEND}, "
                'or set "digest" to null to own an edit'
            )
    try:
        return Plan.model_validate(content), digest(content)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(
            f"{name} is not a plan that this version can read ({'.'.join(map(str, first['loc']))}: "
            f"{first['msg']}): {_MEND}"
        ) from None
