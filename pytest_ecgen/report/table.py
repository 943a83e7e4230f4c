"""The rows of the results table, and which scores are significantly the best."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from pytest_ecgen.gates.intervals import Estimate, TableCell
from pytest_ecgen.metrics.base import Direction
from pytest_ecgen.run.ranking import list_disqualified
from pytest_ecgen.run.record import RunRecord, get_suite_position

REAL_ROW = "real vs real"
ALL_CLASSES = "all"
MAX_SIZE_RATIO = 1.1
"""Most scores depend on the sets' sizes, so those at other sizes are not compared."""


class Entry(NamedTuple):
    estimate: Estimate
    sizes: tuple[int, int]
    is_best: bool = False


@dataclass
class Row:
    generator: str
    class_name: str
    entries: dict[str, Entry] = field(default_factory=dict)
    """By gate. A gate with no score for this row is absent."""


def get_directions(record: RunRecord) -> dict[str, Direction]:
    """Return the direction of each of the table's gates, in the suite's order."""
    tables = [candidate.table for candidate in record.compared.values()]
    directions = {gate: cells[0].direction for x in tables for gate, cells in x.items() if cells}
    return {gate: directions[gate] for gate in sorted(directions, key=get_suite_position)}


def make_rows(record: RunRecord) -> list[Row]:
    """Return the real and the generators' rows for all recordings, and then for each class."""
    by_class: dict[str, dict[str, dict[str, TableCell]]] = {}
    for generator, candidate in record.compared.items():
        for gate, cells in candidate.table.items():
            for cell in cells:
                by_class.setdefault(cell.class_name, {}).setdefault(gate, {})[generator] = cell
    return [
        row for name in sorted(by_class) for row in _make_class_rows(record, name, by_class[name])
    ]


def _make_class_rows(
    record: RunRecord, class_name: str, by_gate: Mapping[str, Mapping[str, TableCell]]
) -> Iterator[Row]:
    best = {gate: _find_best(record, cells) for gate, cells in by_gate.items()}
    class_name, floors_of = class_name or ALL_CLASSES, None
    for generator in record.compared:
        cells = {gate: each[generator] for gate, each in by_gate.items() if generator in each}
        has_floors = all(_are_comparable(record, by_gate[x], generator, floors_of) for x in cells)
        if not has_floors:
            floors_of = generator
            yield Row(REAL_ROW, class_name, {x: Entry(c.floor, c.sizes) for x, c in cells.items()})
        scores = {x: Entry(c.score, c.sizes, best[x] == generator) for x, c in cells.items()}
        yield Row(generator, class_name, scores)


def _are_comparable(
    record: RunRecord, cells: Mapping[str, TableCell], first: str, second: str | None
) -> bool:
    if second is None or second not in cells:
        return False
    sizes = zip(cells[first].sizes, cells[second].sizes, strict=True)
    is_same_layout = record.compared[first].layout == record.compared[second].layout
    return is_same_layout and all(max(pair) <= MAX_SIZE_RATIO * min(pair) for pair in sizes)


def _find_best(record: RunRecord, cells: Mapping[str, TableCell]) -> str | None:
    """Return the generator that is significantly better than each other one, if there is one."""
    losses = {name: _get_loss(x) for name, x in cells.items() if math.isfinite(x.score.value)}
    if len(losses) < 2:
        return None
    best, *others = sorted(losses, key=losses.__getitem__)

    def is_worse(other: str) -> bool:
        margin = math.hypot(cells[best].score.radius, cells[other].score.radius)
        return _are_comparable(record, cells, best, other) and losses[other] - losses[best] > margin

    return best if best not in list_disqualified(record) and all(map(is_worse, others)) else None


def _get_loss(cell: TableCell) -> float:
    score = cell.score.value
    return {"lower": score, "higher": -score, "close": abs(score - cell.floor.value)}[
        cell.direction
    ]
