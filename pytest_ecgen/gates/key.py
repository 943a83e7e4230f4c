"""A gate's key, as it is written in the threshold files, and the number that it selects."""

import json
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Real
from os import PathLike, fspath
from typing import Any

import numpy as np
import yaml

from pytest_ecgen.data.leads import canonicalize_lead
from pytest_ecgen.errors import EcgenError, make_unknown_name_error
from pytest_ecgen.features.cache import compute_digest
from pytest_ecgen.gates.yaml_files import parse_yaml
from pytest_ecgen.metrics.base import MetricResult

_KEY = re.compile(r"([^\[\]]+?)\s*(?:\[(.*)\])?", re.DOTALL)
_QUOTED = r'"(?:\\.|[^"\\])*"'
_SETTING = re.compile(rf"\s*([^=,]+?)\s*=\s*({_QUOTED}|\[(?:{_QUOTED}|[^\]])*\]|[^,]*?)\s*(?:,|$)")
_LITERAL = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?|true|false|True|False|TRUE|FALSE")
_WHERE = "where."


@dataclass(frozen=True)
class GateKey:
    """A metric, or a field of its `extra`, for one lead, one subgroup or other parameters."""

    name: str
    lead: str | None = None
    where: Mapping[str, Any] = field(default_factory=dict)
    params: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not isinstance(self.name, str):
            raise EcgenError(f"name must be a metric's key, such as 'mmd', got {self.name!r}")
        if not isinstance(self.where, Mapping):
            raise EcgenError(f"where must be a mapping such as {{'MI': 1}}, got {self.where!r}")
        if self.lead is not None:
            object.__setattr__(self, "lead", canonicalize_lead(str(self.lead)))

    @classmethod
    def parse(cls, text: str) -> GateKey:
        """Parse a key such as `pr_dist.recall[lead=II,where.MI=1,k=5]`."""
        match = _KEY.fullmatch(text.strip()) if isinstance(text, str) else None
        if not match or _SETTING.sub("", match[2] or ""):
            raise EcgenError(f"{text!r} is not a gate key; write one like mmd or mmd[lead=II]")
        where, params = {}, {}
        try:
            for name, value in _SETTING.findall(match[2] or ""):
                if name.startswith(_WHERE):
                    where[name.removeprefix(_WHERE)] = _parse_label(parse_yaml(value, typed=False))
                else:
                    params[name] = parse_yaml(value)
        except yaml.YAMLError:
            raise EcgenError(f"{text!r} has a value that cannot be parsed") from None
        return cls(match[1], params.pop("lead", None), where, params)

    def __str__(self) -> str:
        settings = [] if self.lead is None else [("lead", self.lead)]
        settings += sorted((_WHERE + str(name), value) for name, value in self.where.items())
        settings += sorted(self.params.items())
        text = ",".join(f"{name}={_format_value(to_serializable(x))}" for name, x in settings)
        return f"{self.name}[{text}]" if text else self.name

    @property
    def metric(self) -> str:
        return self.name.partition(".")[0]

    @property
    def field(self) -> str:
        return self.name.partition(".")[2]

    def get_per_lead(self, result: MetricResult) -> Mapping[str, float]:
        """Return the selected quantity for each lead; empty if it is not measured per lead."""
        value = _get_fields(result).get(self.field) if self.field else result.per_lead_scores
        return value if isinstance(value, Mapping) else {}

    def get_score(self, result: MetricResult) -> float:
        """Return the selected number. A per-lead field is averaged unless the key has a lead."""
        if math.isnan(result.score) and not (result.per_lead_scores or result.extra):
            return math.nan
        fields = _get_fields(result) if self.field else {}
        if self.field and self.field not in fields:
            raise make_unknown_name_error(f"field of {self.metric}", self.field, fields)
        per_lead = self.get_per_lead(result)
        if self.lead is not None:
            if not per_lead:
                raise EcgenError(f"{self.name} has no per-lead scores, so it takes no lead=")
            by_name = {canonicalize_lead(str(lead)): value for lead, value in per_lead.items()}
            return float(by_name.get(self.lead, math.nan))
        if not self.field:
            return float(result.score)
        return float(np.mean(list(per_lead.values())) if per_lead else fields[self.field])


def to_serializable(value: Any) -> Any:
    """Return a parameter as data that YAML and JSON can hold, and that is equal between runs."""
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, Mapping):
        return {str(name): to_serializable(item) for name, item in value.items()}
    if isinstance(value, list | tuple | set):
        return list(map(to_serializable, sorted(value) if isinstance(value, set) else value))
    if isinstance(value, PathLike):
        return fspath(value)
    if hasattr(value, "__array__"):
        return compute_digest(np.asarray(value))[:12]
    return getattr(value, "__qualname__", type(value).__qualname__)


def _parse_label(value: Any) -> Any:
    """Labels are text, except decimals, true and false. YAML would read `no` as a boolean."""
    if isinstance(value, list):
        return list(map(_parse_label, value))
    return parse_yaml(value) if _LITERAL.fullmatch(str(value)) else value


def _get_fields(result: MetricResult) -> dict[str, Any]:
    """Return the numbers in `extra`, with extra[lead][field] turned into [field][lead]."""
    fields: dict[str, Any] = {}
    leads = set(map(canonicalize_lead, result.per_lead_scores))
    for name, value in result.extra.items():
        is_lead = canonicalize_lead(name) in leads
        if isinstance(value, Mapping) and (is_lead or math.isnan(result.score)):
            for field_name, number in value.items():
                fields.setdefault(field_name, {})[name] = number
        if not is_lead:
            fields[name] = value
    return {name: value for name, value in fields.items() if _is_numeric(value)}


def _is_numeric(value: Any) -> bool:
    values = value.values() if isinstance(value, Mapping) and value else [value]
    return all(isinstance(number, Real) for number in values)


def _format_value(value: Any) -> str:
    if isinstance(value, list):
        return f"[{','.join(map(_format_value, value))}]"
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, str) and re.fullmatch(r"\w[\w.+-]*", value):
        return value
    return json.dumps(value, ensure_ascii=False)
