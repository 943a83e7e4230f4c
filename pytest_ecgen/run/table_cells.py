"""The cells of the results table, computed where the recordings are."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from pytest_ecgen.errors import EcgenError
from pytest_ecgen.gates.intervals import TableCell, make_cell, score_for_intervals
from pytest_ecgen.gates.spec import GateSpec
from pytest_ecgen.metrics.check import Check
from pytest_ecgen.metrics.comparison import Comparison
from pytest_ecgen.metrics.conditional import ClassifierMetric
from pytest_ecgen.models.classes import (
    MIN_REAL_PER_CLASS,
    Classes,
    define_classes,
    resolve_class_columns,
)
from pytest_ecgen.parallel import track_progress
from pytest_ecgen.reference.features import NEEDS_RECORDINGS
from pytest_ecgen.run.runner import GateOutput, Runner


def record_table_cells(runner: Runner) -> None:
    """Record the cells of each gate that ran. A check has a verdict, and no score to resample."""
    for name, (candidate, outputs) in runner.outputs.items():
        if not candidate.has_synth:
            continue
        if candidate.has_reference:
            raise EcgenError(f"a table with intervals {NEEDS_RECORDINGS}")
        comparison, table = candidate.comparison, runner.record.get_candidate(name).table
        classes = _define_shared_classes(comparison)
        scored = [output for output in outputs if not isinstance(output.spec.metric, Check)]
        for output in track_progress("computing intervals", scored, len(scored)):
            cells = _compute_cells(output, comparison, classes, runner.settings.seed)
            table[output.result.name] = list(cells)


def _define_shared_classes(comparison: Comparison) -> Classes:
    labels = comparison.real.labels
    shared = [name for name in labels if name in comparison.synth.ecg_set.labels]
    return define_classes(labels, resolve_class_columns(None, shared), MIN_REAL_PER_CLASS)


def _compute_cells(
    output: GateOutput, comparison: Comparison, classes: Classes, seed: int
) -> Iterator[TableCell]:
    """Yield the cell of all recordings, then each class's. One that has no score is left out."""
    spec, direction = output.spec, output.measurement.direction
    is_classifier = isinstance(spec.metric, ClassifierMetric)

    def score_cells(spec: GateSpec, sizes: Sequence[int], name: str) -> Iterator[TableCell]:
        with suppress(EcgenError):
            scores = score_for_intervals(spec, comparison, seed, sizes)
            yield make_cell(spec, scores, direction, name)
            # A classifier needs the other classes too, so its results hold each class's score.
            if is_classifier and scores.synth and not spec.key.field:
                for class_name in scores.synth.extra.get("per_class", ()):
                    yield make_cell(spec, scores, direction, class_name)

    # A constant limit was judged on the whole sets, which leave no recordings for a floor.
    yield from score_cells(spec, () if spec.limits.are_constant else output.measurement.sizes, "")
    if not (is_classifier or spec.key.where):
        for name, where in classes.items():
            yield from score_cells(replace(spec, key=replace(spec.key, where=where)), (), name)
