"""The Markdown report, for a pull-request comment or a CI job's summary."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence

from pytest_ecgen.gates.result import GateResult, format_number
from pytest_ecgen.report.formatting import (
    escape_controls,
    format_cells,
    format_status,
    format_worst_leads,
    select_columns,
)
from pytest_ecgen.report.notes import (
    format_headline,
    list_notes,
    list_ranking,
    list_sections,
)
from pytest_ecgen.report.overview import (
    group_gates_by_title,
    list_audit_rows,
    list_family_rows,
    list_problems,
)
from pytest_ecgen.run.record import RunRecord

_MARKUP = re.compile(
    r"[\\`*\[\]<>&|~$@#]|(?<![^\W_])_|_(?![^\W_])"  # markup, mentions and issue numbers
    r"|:.|www\.|gh-\d|[0-9a-f]{7}",  # links, emoji and commit hashes
    re.IGNORECASE,
)
_BLOCK_START = re.compile(r"[-+=]+|\d+[.)]")


def format_code(text: str) -> str:
    """A code span, the one place where GitHub finds no mention or link, escaped or not."""
    text = escape_controls(text)
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text or not text else f"`{text}`"


def escape_markdown(text: str) -> str:
    """A sentence that renders as it is written: each word that could act becomes a code span."""

    def escape_word(position: int, word: str) -> str:
        if position == 0 and _BLOCK_START.fullmatch(word):
            return format_code(word)
        stem = word.rstrip(".,:;")
        return format_code(stem) + word[len(stem) :] if _MARKUP.search(stem) else word

    return " ".join(escape_word(*each) for each in enumerate(escape_controls(text).split()))


def format_markdown(record: RunRecord) -> str:
    return "\n\n".join(filter(None, _format_blocks(record))) + "\n"


def _format_blocks(record: RunRecord) -> Iterator[str]:
    names = record.generators
    yield f"## {'✅ ecgen passed' if record.passed else '❌ ecgen failed'}"
    yield f"{format_headline(record)}."
    yield _format_bullets([*list_problems(record), *list_ranking(record)])
    for name in names:
        prefix = f"{format_code(name)}: " if len(names) > 1 else ""
        rows = [
            [
                f"**{x.status}**" if x.status == "FAIL" else x.status,
                x.family,
                escape_markdown(x.detail),
            ]
            for x in list_family_rows(record, name)
        ]
        yield _make_table(["", f"{prefix}family", "gates"], rows) if len(rows) > 1 else ""
        for title, lines in list_sections(record.get_gates(name)).items():
            yield f"**{prefix}{title}**"
            yield _format_bullets(lines)
    if len(names) > 1:
        yield from _format_comparison(record, names)
    for name in names:
        yield f"### {format_code(name)}" if len(names) > 1 else ""
        yield from _format_generator(record, name)


def _format_generator(record: RunRecord, name: str) -> Iterator[str]:
    gates, compared = record.get_gates(name), record.get_candidate(name)
    failed = [gate for gate in gates if gate.status == "failed"]
    others = [gate for gate in gates if gate.status != "failed"]
    columns = select_columns(gates)
    rows = [[*_format_row(gate, columns), _format_cause(gate)] for gate in failed]
    yield _make_table(["", "gate", *columns, "cause"], rows, columns)
    table = _make_table(["", "gate", *columns], [_format_row(x, columns) for x in others], columns)
    yield _format_details(f"Gates that did not fail: {len(others)}", table)
    audit = [
        [
            escape_markdown(row.defect),
            f"**{row.result}**" if row.missed else escape_markdown(row.result),
        ]
        for row in list_audit_rows(compared)
    ]
    yield "Only gates that pass with nothing planted count here." if audit and failed else ""
    yield _make_table(["planted defect", "caught by"], audit)
    yield _format_bullets(list_notes(record, name))
    yield _format_details("What was compared", _format_bullets(compared.header))


def _format_comparison(record: RunRecord, names: Sequence[str]) -> Iterator[str]:
    failing: list[list[str]] = []
    others: list[list[str]] = []
    for title, gates in group_gates_by_title(record).items():
        floors = sorted(v.floor for v in gates if v and not math.isnan(v.floor))
        ends = dict.fromkeys(map(format_number, floors[:1] + floors[-1:]))
        row = [format_code(title), " to ".join(ends) or "-"]
        row += [f"{format_number(v.score)} {_format_status(v)}" if v else "-" for v in gates]
        fails = any(gate and gate.status == "failed" for gate in gates)
        (failing if fails else others).append(row)
    head = ["gate", "floor", *map(format_code, names)]
    yield _make_table(head, failing, head[1:])
    yield _format_details(
        f"Gates that no set failed: {len(others)}", _make_table(head, others, head[1:])
    )


def _format_status(gate: GateResult) -> str:
    word = format_status(gate)
    return f"**{word}**" if gate.status == "failed" else word


def _format_row(gate: GateResult, columns: Sequence[str]) -> list[str]:
    return [_format_status(gate), format_code(gate.title), *format_cells(gate, columns)]


def _format_cause(gate: GateResult) -> str:
    cause = next(iter(gate.findings), gate.reason)
    leads = f"; worst leads: {format_worst_leads(gate)}" if len(gate.per_lead) > 1 else ""
    return escape_markdown(cause + leads)


def _format_bullets(lines: Iterable[str]) -> str:
    return "\n".join(f"- {escape_markdown(line)}" for line in lines)


def _make_table(
    head: Sequence[str], rows: Sequence[Sequence[str]], right: Sequence[str] = ()
) -> str:
    rule = ["--:" if column in right else "---" for column in head]
    lines = (" | ".join(cell.replace("|", r"\|") for cell in row) for row in (head, rule, *rows))
    return "\n".join(f"| {line} |" for line in lines) if rows else ""


def _format_details(summary: str, body: str) -> str:
    return f"<details><summary>{summary}</summary>\n\n{body}\n\n</details>" if body else ""
