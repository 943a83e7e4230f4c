"""limits.yaml: the user's limits and parameters. It is never rewritten."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import UNSET

from pytest_ecgen.errors import EcgenError, make_unknown_name_error
from pytest_ecgen.gates.expression import Expression
from pytest_ecgen.gates.key import GateKey
from pytest_ecgen.gates.yaml_files import convert, read_threshold_file, unquote_numbers
from pytest_ecgen.metrics.check import Check
from pytest_ecgen.metrics.model_values import MODEL_VALUES
from pytest_ecgen.metrics.privacy import PRIVACY_CHECK_NAMES
from pytest_ecgen.metrics.registry import make_metric

FILE_NAME = "limits.yaml"
SCORE_FINDING = "score"
"""The name under which a calibrated gate's failure is waived."""
type Section = dict[str, dict[str, Any]]
"""The given fields of `GateLimits`, by gate key."""


class Waiver(msgspec.Struct, forbid_unknown_fields=True, frozen=True):
    """Permission for one finding to fail nothing while its size is at most `up_to`."""

    up_to: Annotated[float, msgspec.Meta(ge=-1e300, le=1e300)]
    reason: Annotated[str, msgspec.Meta(pattern=r"\S")]


class LimitsEntry(msgspec.Struct, forbid_unknown_fields=True):
    """The schema of one entry. The field names are the file format."""

    max: Any = UNSET
    min: Any = UNSET
    gate: Any = UNSET
    tolerance: Annotated[float, msgspec.Meta(ge=0, le=1e300)] | msgspec.UnsetType = UNSET
    params: dict[str, Any] | None = None
    waive: dict[str, Any] | None = None


@dataclass(frozen=True)
class GateLimits:
    """What the user asks of one gate."""

    max: Expression | None = None
    min: Expression | None = None
    gate: bool | Literal["warn"] = True
    """False to report the score only; "warn" to turn a failure into a warning."""
    tolerance: float | None = None
    """The change, in the score's unit, up to which a calibrated gate only warns."""
    params: Mapping[str, Any] = field(default_factory=dict)
    waivers: Mapping[str, Waiver] = field(default_factory=dict)
    """By the finding's name."""
    origin: str = FILE_NAME

    @property
    def expressions(self) -> list[Expression]:
        return [limit for limit in (self.max, self.min) if limit is not None]

    @property
    def are_constant(self) -> bool:
        """Whether the limits are numbers alone, which need neither a floor nor a baseline."""
        return bool(self.expressions) and not any(limit.names for limit in self.expressions)


@dataclass
class Limits:
    """Every entry. Later sections override earlier ones."""

    sections: list[tuple[str | None, Section]] = field(default_factory=list)
    """Each with the generator that it applies to, or None for all."""
    keys: dict[str, GateKey] = field(default_factory=dict)
    """Every gate that has an entry."""

    @classmethod
    def read(cls, directory: Path | None, overrides: Mapping[str, Any] | None = None) -> Limits:
        """Read the file in `directory`, if any, and then `overrides`, which have its form."""
        limits = cls()
        if directory and (content := read_threshold_file(directory / FILE_NAME)):
            limits._add(content, str(directory / FILE_NAME), FILE_NAME)
        limits._add(overrides or {}, "limits", "the limits argument")
        return limits

    def require_known_generators(self, known_names: Iterable[str]) -> None:
        """Raise for a section whose generator is not among `known_names`."""
        for name, _ in self.sections:
            if name is not None and name not in known_names:
                error = make_unknown_name_error("generator", name, known_names)
                raise EcgenError(f"{FILE_NAME}: generators: {error}")

    def has_entry(self, generator: str, key: GateKey) -> bool:
        return any(str(key) in section for section in self._get_sections(generator))

    def get(self, generator: str, key: GateKey) -> GateLimits:
        """Return the key's own entry over that of its name, with its metric's parameters too."""
        fields: dict[str, Any] = {}
        params: dict[str, Any] = {}
        waivers: dict[str, Waiver] = {}
        for text in dict.fromkeys([key.metric, key.name, str(key)]):
            for section in self._get_sections(generator):
                entry = section.get(text, {})
                params |= entry.get("params", {})
                if text in (key.name, str(key)):
                    fields |= entry
                    waivers |= entry.get("waivers", {})
        fields |= {"params": params, "waivers": waivers}
        return GateLimits(**fields)

    def _get_sections(self, generator: str) -> list[Section]:
        return [section for name, section in self.sections if name in (None, generator)]

    def _add(self, content: Mapping[str, Any], location: str, origin: str) -> None:
        shared = {text: entry for text, entry in content.items() if text != "generators"}
        by_generator = convert(content.get("generators"), dict, f"{location}: generators")
        for name, entries in [(None, shared), *by_generator.items()]:
            prefix = location if name is None else f"{location}: {name}"
            section: Section = {}
            for text, entry in convert(entries, dict, prefix).items():
                entry = convert(entry, LimitsEntry, f"{prefix}: {text}")
                try:
                    key, fields = _parse_entry(text, entry, origin)
                    if str(key) in section:
                        raise EcgenError(f"a second entry for {key}")
                except EcgenError as error:
                    raise EcgenError(f"{prefix}: {text}: {error}") from None
                section[str(key)], self.keys[str(key)] = fields, key
            self.sections.append((name, section))


def _parse_entry(text: str, entry: LimitsEntry, origin: str) -> tuple[GateKey, dict[str, Any]]:
    key = GateKey.parse(text)
    params = {name: unquote_numbers(value) for name, value in (entry.params or {}).items()}
    metric = None
    if key.metric not in MODEL_VALUES:
        metric = make_metric(key.metric, {**params, **key.params}, {})  # validates the parameters
        if isinstance(metric, Check) and entry.tolerance is not UNSET:
            raise EcgenError(f"{key.metric} has its own test and takes no tolerance; use max")
    if not (isinstance(entry.gate, bool) or entry.gate in (UNSET, "warn")):
        raise EcgenError(f"gate must be true, false or warn, got {entry.gate!r}")
    waivers = {
        name: convert(x, Waiver, f"waive: {name}") for name, x in (entry.waive or {}).items()
    }
    if waivers and key.metric in PRIVACY_CHECK_NAMES:
        raise EcgenError("a privacy finding cannot be waived")
    if waivers and (entry.max, entry.min) != (UNSET, UNSET):
        raise EcgenError("waive does not apply to max or min; change that limit instead")
    if not isinstance(metric, Check) and waivers.keys() - {SCORE_FINDING}:
        raise EcgenError(f"{key.metric} has one finding to waive, which is named {SCORE_FINDING}")
    fields: dict[str, Any] = {"params": params, "waivers": waivers}
    for name in ("gate", "tolerance"):
        if getattr(entry, name) is not UNSET:
            fields[name] = getattr(entry, name)
    for name, limit in (("max", entry.max), ("min", entry.min)):
        if limit is not UNSET:
            fields |= {name: Expression.parse(limit), "origin": origin}
    return key, fields
