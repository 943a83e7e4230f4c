"""What every report says about a whole run."""

from typing import NamedTuple

from pytest_ecgen.errors import format_list
from pytest_ecgen.gates.result import GateResult
from pytest_ecgen.metrics.families import FAMILIES
from pytest_ecgen.metrics.privacy import PRIVACY_CHECK_NAMES
from pytest_ecgen.report.formatting import format_status
from pytest_ecgen.run.defects import DEFECTS
from pytest_ecgen.run.record import CandidateRecord, RunRecord

_SEVERITY = ("FAIL", "warn", "ok", "info")


class AuditRow(NamedTuple):
    defect: str
    result: str
    missed: bool


class FamilyRow(NamedTuple):
    family: str
    status: str
    """That of its worst gate, as `format_status` spells it; "-" if none ran."""
    detail: str


def list_family_rows(record: RunRecord, generator: str) -> list[FamilyRow]:
    """Return a row for each family that has a gate, and for privacy if its gates could not run."""
    left_out = [x for x in record.get_candidate(generator).left_out if x in PRIVACY_CHECK_NAMES]
    rows = []
    for family in FAMILIES:
        gates = [gate for gate in record.get_gates(generator) if gate.family == family]
        titles = {x: [gate.name for gate in gates if format_status(gate) == x] for x in _SEVERITY}
        better_count = sum(gate.improved for gate in gates)
        parts = {
            format_list(titles["FAIL"], 3): titles["FAIL"],
            f"warning: {format_list(titles['warn'], 3)}": titles["warn"],
            f"{len(titles['ok'])} passed": titles["ok"],
            f"{better_count} better": better_count,
            f"{len(titles['info'])} only reported": titles["info"],
            f"not checked: {format_list(left_out)}": left_out and family == "privacy",
        }
        if detail := "; ".join(text for text, applies in parts.items() if applies):
            rows.append(FamilyRow(family, next(filter(titles.get, _SEVERITY), "-"), detail))
    return rows


def list_problems(record: RunRecord) -> list[str]:
    """Why the run failed, apart from its gates. A failed run never goes unexplained."""
    explained = record.problems or any(v.status == "failed" for v in record.gates)
    if record.passed or explained:
        return record.problems
    return ["No gate failed, but another test did, the run was cut short, or nothing was gated."]


def group_gates_by_title(record: RunRecord) -> dict[str, list[GateResult | None]]:
    """Each gate's verdict for each of `record.generators`; the failed one where it has several."""
    names = record.generators
    rows: dict[str, list[GateResult | None]] = {v.title: [None] * len(names) for v in record.gates}
    for gate in sorted(record.gates, key=lambda each: each.status == "failed"):
        rows[gate.title][names.index(gate.generator)] = gate
    return rows


def list_audit_rows(compared: CandidateRecord) -> list[AuditRow]:
    rows = []
    for name, defect in DEFECTS.items():
        if reason := compared.not_planted.get(name):
            rows.append(AuditRow(defect.description, f"not planted: {reason}", False))
        elif (gates := compared.audit.get(name)) is not None:
            rows.append(
                AuditRow(defect.description, format_list(gates) or "NOT DETECTED", not gates)
            )
    return rows
