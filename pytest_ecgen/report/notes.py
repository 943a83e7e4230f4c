"""What a reader should know beside the table of verdicts, as plain sentences."""

import math
from collections.abc import Iterable, Sequence

from pytest_ecgen.errors import format_list
from pytest_ecgen.gates.result import GateResult, format_number
from pytest_ecgen.metrics.privacy import PRIVACY_CHECK_NAMES
from pytest_ecgen.run.record import RunRecord
from pytest_ecgen.stats.decision import LOW_POWER_SIZE

MIN_DRIFT = 0.05
_MIN_RELATIVE_DISTANCE = 0.05


def format_headline(record: RunRecord) -> str:
    counts = [
        f"{count} {status}"
        for status in ("failed", "passed", "reported")
        if (count := sum(gate.status == status for gate in record.gates))
    ]
    if warning_count := sum(gate.is_warning for gate in record.gates):
        counts.append(f"{warning_count} with a warning")
    return f"Gates: {', '.join(counts)}" if counts else "No gate ran"


def list_ranking(record: RunRecord) -> list[str]:
    """Return each generator's overall distance from real, best first."""
    lines = []
    for rank, entry in enumerate(record.ranking, start=1):
        text = f"{entry.distance:.3f} (95%: {entry.low:.3f} to {entry.high:.3f})"
        for gate in record.get_gates(entry.generator):
            if gate.name == "realism" and (accepted := gate.accepted_distance) is not None:
                is_relative = accepted > _MIN_RELATIVE_DISTANCE
                change = f" ({entry.distance / accepted - 1:+.0%})" if is_relative else ""
                text += f", accepted {accepted:.3f}{change}"
                break
        if len(record.generators) == 1:
            return [f"Overall distance from real: {text}"]
        tie = (", the best" if rank == 1 else ", tied with the best") * entry.tied_with_best
        lines.append(f"Rank {rank}: {entry.generator}, overall distance {text}{tie}")
    return lines


def list_waivers(gates: Iterable[GateResult]) -> list[str]:
    return [f"{gate.title}: {line}" for gate in gates for line in gate.waivers]


def list_sections(gates: Sequence[GateResult], max_cause_count: int = 5) -> dict[str, list[str]]:
    """Return the lists that every report shows beside the verdict, by title."""
    passed = [gate for gate in gates if gate.status == "passed"]
    sections = {
        "Why it fails": list_causes(gates, max_cause_count),
        "Warnings": list_warnings(gates),
        "Privacy findings that pass": [
            f"{gate.title}: {line}"
            for gate in passed
            if gate.name in PRIVACY_CHECK_NAMES
            for line in gate.findings
        ],
        "Waivers": list_waivers(gates),
    }
    return {title: lines for title, lines in sections.items() if lines}


def list_warnings(gates: Iterable[GateResult]) -> list[str]:
    return [f"{gate.title}: {gate.reason}" for gate in gates if gate.is_warning]


def list_causes(gates: Iterable[GateResult], max_count: int = 5) -> list[str]:
    """Why a generator fails, in the words of the first gates that can tell."""
    failed = [gate for gate in gates if gate.status == "failed"]
    # A bare comparison with a limit says the least.
    specific = [gate for gate in failed if gate.findings or math.isnan(gate.score)]
    lines: list[str] = []
    for position, gate in enumerate([*specific, *(x for x in failed if x not in specific)]):
        # The checks come first, and none of them may crowd out the next two gates.
        capacity = max_count - len(lines) - len(specific[position + 1 : 3])
        found = gate.findings or [gate.reason]
        lines += [f"{gate.title}: {line}" for line in found[:capacity]]
    return lines


def list_notes(record: RunRecord, generator: str) -> list[str]:
    gates, compared = record.get_gates(generator), record.get_candidate(generator)
    lines = _group_by_reason("Left out", compared.left_out.items())
    lines += _group_by_reason(
        "Not gated", ((v.title, v.reason) for v in gates if v.status == "reported")
    )
    lines += [f"{gate.title}: {note}" for gate in gates for note in gate.notes]
    lines += [
        f"subgroups: {line}"
        for gate in gates
        if gate.name == "subgroups" and not gate.reason
        for line in gate.findings
    ]
    if unrecorded := [v.title for v in gates if "no baseline" in v.limit_source]:
        lines.append(f"No baseline is recorded for {format_list(unrecorded)}, so it is the bound.")
    if rows := compared.non_finite_real:
        lines.append(
            f"Left out {len(rows)} real recordings with non-finite samples: {format_list(rows)}"
        )
    if low_power_gates := [gate for gate in gates if gate.low_power]:
        which = (
            "these gates"
            if 2 * len(low_power_gates) > len(gates)
            else format_list(v.title for v in low_power_gates)
        )
        lines.append(
            f"Low power: with under {LOW_POWER_SIZE} recordings a side, {which} catch only "
            "gross faults."
        )
    lines += [
        f"Drift: {v.title} is {v.drift:.0%} worse than its best baseline, {format_number(v.best)}."
        for v in gates
        if v.drift >= MIN_DRIFT and v.best != v.baseline
    ]
    if better := [gate.title for gate in gates if gate.improved]:
        lines.append(f"Better than the baseline: {format_list(better)}.")
    return lines


def _group_by_reason(label: str, reasons: Iterable[tuple[str, str]]) -> list[str]:
    names: dict[str, list[str]] = {}
    for name, reason in reasons:
        names.setdefault(reason, []).append(name)
    return [f"{label}: {format_list(group, 12)} ({reason})" for reason, group in names.items()]
