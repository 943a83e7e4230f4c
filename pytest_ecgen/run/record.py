"""All that a run found, as plain data. Several processes' records merge into one."""

from collections.abc import Iterable
from typing import Any, Literal

import msgspec
from msgspec import Struct

from pytest_ecgen.gates.baseline import BaselineEntry, Layout, SetRecord
from pytest_ecgen.gates.intervals import TableCell
from pytest_ecgen.gates.result import GateResult
from pytest_ecgen.metrics.families import get_family
from pytest_ecgen.metrics.registry import BUILT_IN_METRICS


class Setup(Struct, frozen=True):
    """What a generator's entries were measured on."""

    real: SetRecord
    layout: Layout
    train: SetRecord | Literal["real"]


class BaselineChange(Struct, frozen=True):
    generator: str
    key: str
    old: BaselineEntry | None
    new: BaselineEntry | None


class BaselineUpdate(Struct, frozen=True):
    path: str
    changes: list[BaselineChange]
    unchanged_count: int


class RankingEntry(Struct, frozen=True):
    """A generator's overall distance from real, in real IQRs, with its 95% interval."""

    generator: str
    distance: float
    low: float
    high: float
    tied_with_best: bool


class CandidateRecord(Struct):
    """One generator's comparison. The fields up to `not_planted` are in the JSON report."""

    header: list[str] = []
    layout: dict[str, Any] = {}
    sets: dict[str, dict[str, Any]] = {}
    non_finite_real: list[int] = []
    left_out: dict[str, str] = {}
    audit: dict[str, list[str]] = {}
    not_planted: dict[str, str] = {}
    distance: tuple[float, float] | None = None
    """The overall distance from real, and its SD."""
    figures: dict[str, Any] = {}
    """What the HTML report draws."""
    recordings: list[dict[str, Any]] = []
    """A row per synthetic recording, where that was requested."""
    table: dict[str, list[TableCell]] = {}
    """The results table's cells, by gate."""
    setups: list[Setup] = []
    """What the proposed entries were measured on. An update needs them to agree."""
    obsolete_keys: list[str] = []
    """Accepted gates that no longer apply, and that a forced update drops."""


class RunRecord(Struct):
    settings: dict[str, Any] = {}
    """The options that the JSON report lists."""
    gates: list[GateResult] = []
    compared: dict[str, CandidateRecord] = {}
    ranking: list[RankingEntry] = []
    problems: list[str] = []
    """What fails the run and belongs to no gate."""
    has_external_gate: bool = False
    """Whether a test took a verdict into its own hands, as by reading `ecgen_metrics`."""
    update: BaselineUpdate | None = None
    passed: bool = False

    @property
    def generators(self) -> list[str]:
        return sorted({*self.compared, *(gate.generator for gate in self.gates)})

    def get_candidate(self, generator: str) -> CandidateRecord:
        return self.compared.setdefault(generator, CandidateRecord())

    def get_gates(self, generator: str) -> list[GateResult]:
        return [gate for gate in self.gates if gate.generator == generator]

    def add_error(self, generator: str, name: str, error: Exception) -> GateResult:
        """Record the failure of a gate that could not be set up."""
        result = GateResult(
            name=name,
            generator=generator,
            status="failed",
            reason=str(error),
            family=get_family(_get_metric_name(name)),
        )
        self.gates.append(result)
        return result

    def add_shared_error(
        self, generator: str, name: str, first_name: str, error: Exception
    ) -> GateResult | None:
        """Record a fault that stops every gate. It fails the first, and leaves the others out."""
        if name == first_name:
            return self.add_error(generator, name, error)
        self.get_candidate(generator).left_out[name] = f"not run: see {first_name}"
        return None

    def encode(self) -> bytes:
        return msgspec.msgpack.encode(self)

    def merge(self, encoded: bytes) -> None:
        """Add another process's encoded record."""
        other = msgspec.msgpack.decode(encoded, type=RunRecord)
        self.gates += other.gates
        self.problems += other.problems
        self.has_external_gate |= other.has_external_gate
        for name, theirs in other.compared.items():
            ours = self.get_candidate(name)
            ours.header = theirs.header or ours.header
            ours.distance = theirs.distance or ours.distance
            ours.recordings = theirs.recordings or ours.recordings
            for defect, gates in theirs.audit.items():
                ours.audit.setdefault(defect, []).extend(gates)
            for field in ("non_finite_real", "setups", "obsolete_keys"):
                getattr(ours, field).extend(getattr(theirs, field))
            for field in ("layout", "sets", "left_out", "not_planted", "figures", "table"):
                getattr(ours, field).update(getattr(theirs, field))

    def sort(self) -> None:
        """Remove repeats and fix the order, whichever order and process the gates ran in."""
        distinct = {msgspec.json.encode(gate): gate for gate in self.gates}
        self.gates = [gate for _, gate in sorted(distinct.items())]
        self.gates.sort(key=lambda gate: (gate.generator, get_suite_position(gate.name)))
        self.compared = dict(sorted(self.compared.items()))
        self.problems = sorted(set(self.problems))
        for record in self.compared.values():
            record.non_finite_real = sorted(set(record.non_finite_real))
            record.left_out = {key: record.left_out[key] for key in _sort_keys(record.left_out)}
            record.audit = {defect: _sort_keys(keys) for defect, keys in record.audit.items()}
            record.figures = dict(sorted(record.figures.items()))


def get_suite_position(key: str) -> tuple[int, str]:
    """Return a sort key that puts the built-in gates in the suite's order, then the user's own."""
    metric = _get_metric_name(key)
    return [*BUILT_IN_METRICS, metric].index(metric), key


def _sort_keys(keys: Iterable[str]) -> list[str]:
    return sorted(set(keys), key=get_suite_position)


def _get_metric_name(key: str) -> str:
    return key.partition("[")[0].partition(".")[0]
