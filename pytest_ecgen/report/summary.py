"""The summary that closes a run in the terminal."""

import math
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from rich import box
from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from pytest_ecgen.errors import format_list
from pytest_ecgen.gates.baseline import BaselineEntry
from pytest_ecgen.gates.result import GateResult, format_number, format_title
from pytest_ecgen.metrics.families import FAMILIES
from pytest_ecgen.options import spell_option
from pytest_ecgen.report.formatting import (
    escape_controls,
    format_cells,
    format_status,
    render_text,
    select_columns,
)
from pytest_ecgen.report.notes import (
    format_headline,
    list_notes,
    list_ranking,
    list_sections,
)
from pytest_ecgen.report.overview import group_gates_by_title, list_audit_rows, list_family_rows
from pytest_ecgen.run.record import BaselineUpdate, RunRecord
from pytest_ecgen.settings import Settings

_STYLES = {"ok": "green", "FAIL": "bold red", "warn": "bold yellow", "info": "yellow"}
_MAX_BRIEF_GATES = 20


@dataclass
class SummaryContext:
    """What only the interface knows."""

    printed_header: Sequence[str] = ()
    written_paths: Sequence[Path] = ()
    accept_command: str = ""
    rerun_command: str = ""
    accept_best_command: str = ""
    is_verbose: bool = False


def make_accept_best_command(record: RunRecord, settings: Settings, args: Sequence[str]) -> str:
    """Return the command `args` as an update of the best of several configured sets alone."""
    best = record.ranking[0] if len(record.generators) > 1 and record.ranking else None
    if best is None or not best.tied_with_best or best.generator not in settings.synth:
        return ""
    flag, path = spell_option("synth"), settings.synth[best.generator]
    other_prefixes = tuple(f"{name}=" for name in settings.synth if name != best.generator)
    kept: list[str] = []
    for arg in args:
        # Each other set's options go too, in both `--flag=value` and `--flag value` form.
        is_spaced = bool(kept) and kept[-1].startswith("--") and "=" not in kept[-1]
        option, value = (kept[-1], arg) if is_spaced and arg[:1] != "-" else arg.partition("=")[::2]
        if not (value and (option == flag or value.startswith(other_prefixes))):
            kept.append(arg)
        elif value == arg:
            kept.pop()
    text = path.text if path.base_directory == Path.cwd() else str(path.resolve())
    return shlex.join([*kept, f"{flag}={best.generator}={text}", spell_option("update", True)])


def format_summary(record: RunRecord, context: SummaryContext, width: int, has_color: bool) -> str:
    return render_text(_format_parts(record, context), width, has_color)


def _format_parts(record: RunRecord, context: SummaryContext) -> Iterator[RenderableType]:
    names = record.generators
    header = [line for compared in record.compared.values() for line in compared.header]
    yield from (
        _make_line(line) for line in dict.fromkeys(header) if line not in context.printed_header
    )
    verdict = f"{'PASSED' if record.passed else 'FAILED'}. {format_headline(record)}"
    yield _make_line(verdict, "bold green" if record.passed else "bold red")
    yield from map(_make_line, list_ranking(record))
    yield from _format_families(record)
    is_brief = not context.is_verbose and len(record.gates) > _MAX_BRIEF_GATES
    for name in names:
        max_cause_count = 3 if is_brief and len(names) > 1 else 5
        for title, lines in list_sections(record.get_gates(name), max_cause_count).items():
            yield _make_line(f"{_get_prefix(record, name)}{title}:", "bold")
            yield from (_make_line(f"  {line}") for line in lines)
    yield from _format_gates(record, is_brief and not record.passed)
    notes = {name: list_notes(record, name) for name in names}
    shared = [x for name in names[:1] for x in notes[name] if all(x in y for y in notes.values())]
    yield from map(_make_line, shared)
    for name in names:
        prefix = _get_prefix(record, name)
        yield from (_make_line(prefix + line) for line in notes[name] if line not in shared)
        if record.get_candidate(name).audit:
            yield from _format_audit(prefix, record, name)
    if record.update:
        yield from _format_update(record.update, len(names) > 1)
    elif record.settings["update"]:
        yield _make_line("The baseline was not changed.", "bold red")
    yield from (_make_line(problem, "bold red") for problem in record.problems)
    yield from (_make_command("Wrote", str(path)) for path in context.written_paths)
    yield _make_line(verdict, "bold green" if record.passed else "bold red")
    yield from _format_next_steps(record, context)


def _get_prefix(record: RunRecord, generator: str) -> str:
    return f"{generator}: " if len(record.generators) > 1 else ""


def _format_families(record: RunRecord) -> Iterator[Table]:
    rows = {name: list_family_rows(record, name) for name in record.generators}
    families = [
        x for x in FAMILIES if any(x == row.family for each in rows.values() for row in each)
    ]
    if len(families) < 2:
        return
    if len(rows) == 1:
        table = Table.grid(padding=(0, 1))
        for row in rows[record.generators[0]]:
            table.add_row(_make_status(row.status), row.family, _make_line(row.detail))
    else:
        table = _make_table("family", right=record.generators)
        statuses = [{row.family: row.status for row in each} for each in rows.values()]
        for family in families:
            table.add_row(family, *(_make_status(each.get(family, "-")) for each in statuses))
    yield table


def _format_gates(record: RunRecord, omits_passed: bool) -> Iterator[RenderableType]:
    rows = group_gates_by_title(record)
    titles = [
        title
        for title, gates in rows.items()
        if not omits_passed or any(gate and format_status(gate) != "ok" for gate in gates)
    ]
    if titles and len(record.generators) == 1:
        yield _make_gate_table([gate for gate in record.gates if gate.title in titles])
    elif titles:
        yield _format_comparison({title: rows[title] for title in titles}, record.generators)
    if omits_passed:
        yield _make_line("-v shows the gates that passed, and each failure in full.")


def _make_status(word: str) -> Text:
    return Text(word, _STYLES.get(word, ""))


def _make_line(text: str, style: str = "") -> Text:
    return Text(escape_controls(text), style)


def _make_command(caption: str, command: str) -> Text:
    """Never wrapped, so that it can be copied."""
    return Text(f"{caption} {escape_controls(command)}", no_wrap=True)


def _make_table(*left: str, right: Sequence[str] = ()) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=0)
    for column in left:
        table.add_column(column, overflow="fold")
    for column in right:
        table.add_column(_make_line(f" {column}"), justify="right", overflow="fold")
    return table


def _make_gate_table(gates: Sequence[GateResult]) -> Table:
    columns = select_columns(gates, is_narrow=True)
    table = _make_table("", "gate", right=columns)
    table.columns[0].min_width = 4
    for column in table.columns[2:]:
        column.no_wrap = True
    for gate in gates:
        status = _make_status(format_status(gate))
        table.add_row(status, _make_line(gate.title), *format_cells(gate, columns))
    return table


def _format_comparison(
    rows: Mapping[str, Sequence[GateResult | None]], names: Sequence[str]
) -> Table:
    def make_cell(gate: GateResult | None) -> Text:
        if gate is None:
            return Text("-")
        text = f" {format_number(gate.score)} {format_status(gate):>4}"
        return Text(text, _STYLES[format_status(gate)])

    common = ["floor", "sizes"]
    table = _make_table("gate", right=[*common, *names])
    for title, gates in rows.items():
        found = [{format_cells(v, [name])[0] for v in gates if v} for name in common]
        shared = [f" {values.pop() if len(values) == 1 else 'varies'}" for values in found]
        table.add_row(_make_line(title), *shared, *map(make_cell, gates))
    return table


def _format_audit(prefix: str, record: RunRecord, name: str) -> Iterator[RenderableType]:
    yield _make_line(f"{prefix}Audit: the gates that catch each planted defect", "bold")
    table, rows = _make_table("defect", "caught by"), list_audit_rows(record.get_candidate(name))
    for row in rows:
        table.add_row(f"{row.defect} ", _make_line(row.result, "bold red" if row.missed else ""))
    yield table
    missed = "; ".join(row.defect for row in rows if row.missed)
    yield _make_line(f"Undetected defects: {missed or 'none'}")
    if failing := [gate.title for gate in record.get_gates(name) if gate.status == "failed"]:
        yield _make_line(
            f"Not counted, as they fail with nothing planted: {format_list(failing)}", "yellow"
        )


def _format_update(
    update: BaselineUpdate, has_several_generators: bool
) -> Iterator[RenderableType]:
    def format_baseline(entry: BaselineEntry | None, absent: str) -> str:
        return format_number(entry.baseline) if entry else absent

    if update.changes:
        table = _make_table("entry", right=["old baseline", "new baseline"])
        for change in update.changes:
            entry = change.new or change.old
            key = format_title(change.key, entry.params if entry else {})
            key = (
                f"{change.generator}: {key}"
                if has_several_generators or change.new is None
                else key
            )
            table.add_row(
                _make_line(key),
                format_baseline(change.old, "-"),
                format_baseline(change.new, "dropped"),
            )
        yield table
    counts = f"{len(update.changes)} entries changed, {update.unchanged_count} unchanged:"
    yield _make_command(counts, str(update.path))


def _format_next_steps(record: RunRecord, context: SummaryContext) -> Iterator[RenderableType]:
    if context.rerun_command:
        yield _make_command("To rerun one gate:\n ", context.rerun_command)
    sampled = [gate for gate in record.gates if gate.sizes]
    if record.settings["update"] or not context.accept_command or not sampled:
        return
    if context.accept_best_command:
        yield _make_command("To accept the best generator:\n ", context.accept_best_command)
    elif not any(gate.has_baseline for gate in sampled):
        if any(not math.isnan(gate.bound) for gate in sampled):
            caption = "No baseline yet, so the limits ask for real data. To accept this generator:"
            yield _make_command(f"{caption}\n ", context.accept_command)
    elif record.passed and any(gate.improved for gate in sampled):
        yield _make_command(
            "To accept the better generator and tighten the limits:\n ", context.accept_command
        )
