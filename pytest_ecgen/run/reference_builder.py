"""Summarizing a real set as a reference."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np

from pytest_ecgen.arrays import Array
from pytest_ecgen.data.ecg_set import EcgSet
from pytest_ecgen.data.label_names import get_class_columns
from pytest_ecgen.errors import CannotMeasureError, EcgenError
from pytest_ecgen.features.groups import get_group_ids
from pytest_ecgen.features.store import FeatureTable, compute_features
from pytest_ecgen.files import write_atomically
from pytest_ecgen.gates.baseline import Baseline, read_baseline
from pytest_ecgen.gates.key import GateKey
from pytest_ecgen.gates.measurement import get_sampler, measure_gate
from pytest_ecgen.gates.sampling import MAX_SIDE
from pytest_ecgen.gates.spec import GateSpec
from pytest_ecgen.metrics.base import BaseMetric
from pytest_ecgen.metrics.check import Check
from pytest_ecgen.metrics.comparison import Comparison
from pytest_ecgen.metrics.realism.column_table import sample_one_per_group
from pytest_ecgen.metrics.realism.sensitivity import summarize_sensitivity
from pytest_ecgen.metrics.registry import make_metric
from pytest_ecgen.metrics.validity import summarize_real_faults
from pytest_ecgen.models.classes import define_classes
from pytest_ecgen.output_paths import list_input_paths, require_safe_output
from pytest_ecgen.parallel import track_progress
from pytest_ecgen.reference import file
from pytest_ecgen.reference.comparison import (
    ReferenceComparison,
    ReferenceTables,
    describe_method,
)
from pytest_ecgen.reference.features import REFERENCE_METRICS, MissingRecordings, summarize_features
from pytest_ecgen.reference.file import GroupRecord, Header, LayoutRecord, Reference
from pytest_ecgen.reference.surrogates import MIN_PATIENTS
from pytest_ecgen.run.candidate import Candidate, CandidateFactory
from pytest_ecgen.run.inputs import open_configured_set
from pytest_ecgen.run.set_identity import describe_set_exactly, list_set_changes, remove_sketch
from pytest_ecgen.settings import Settings
from pytest_ecgen.version import __version__

MIN_GROUP_PATIENTS = 100
"""With fewer, a covariance of 64 embedding dimensions would span the patients' own vectors."""
_FLOOR_SIZES = (10, 25, 50, 150, 500, 2000)
_CLASS_FLOOR_SIZES = (10, 50, 500)


def write_reference(
    settings: Settings, path: Path, seconds: Sequence[float] = (), credit: str = ""
) -> tuple[Reference, list[str]]:
    """Write the reference of the real set. Return it, and the classes that it has no room for."""
    require_safe_output(f"--output {path}", path, list(list_input_paths(settings)))
    if path.is_file() and path.stat().st_size and not file.is_reference_file(path):
        raise EcgenError(f"--output {path} would overwrite another kind of file")
    reference, omitted = build_reference(settings, seconds, credit)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, file.encode_reference(reference), sync=True)
    except OSError as error:
        raise EcgenError(f"cannot write {path}: {error.strerror}") from None
    return reference, omitted


def build_reference(
    settings: Settings, seconds: Sequence[float] = (), credit: str = ""
) -> tuple[Reference, list[str]]:
    """Summarize each layout, then its classes, largest first, while the file has room."""
    real, baseline = open_configured_set(settings, "real"), read_baseline(settings.thresholds)
    candidates = list(
        {str(x.layout): x for x in _make_candidates(settings, real, baseline, seconds)}.values()
    )
    table = candidates[0].unaligned_real
    record = describe_set_exactly(table)
    if baseline.real and not list_set_changes(baseline.real, table):
        record = remove_sketch(baseline.real)  # it may have been recorded on a rounded copy
    metrics = [make_metric(name, {}, settings.get_metric_defaults()) for name in REFERENCE_METRICS]
    layouts = [
        LayoutRecord(msgspec.to_builtins(x.layout), x.comparison.real.ecg_set.units, [])
        for x in candidates
    ]
    methods = {metric.name: describe_method(metric) for metric in metrics}
    header = Header(
        __version__, credit, msgspec.to_builtins(record), sorted(real.assumed), methods, layouts
    )
    reference, omitted = Reference(header, {}), list[str]()
    classes = _list_classes(candidates[0].comparison.shuffle(settings.seed).real)
    groups = [(index, where) for index in range(len(layouts)) for where in ({}, *classes)]
    groups.sort(key=lambda group: bool(group[1]))
    for index, where in track_progress("summarizing", groups, len(groups)):
        comparison = candidates[index].comparison
        if not omitted and _add_group(reference, index, comparison, where, metrics, settings.seed):
            continue
        if not where:
            raise EcgenError(
                f"the reference would exceed {file.MAX_BYTES:,} bytes; use fewer layouts, or a "
                "backbone with fewer dimensions"
            )
        layout = candidates[index].layout
        omitted += [f"{k}={v} ({layout.samples / layout.fs:g} s)" for k, v in where.items()]
    return reference, omitted


def _make_candidates(
    settings: Settings, real: EcgSet, baseline: Baseline, seconds: Sequence[float]
) -> Iterator[Candidate]:
    """Yield one for each synthetic set, duration and baseline layout; else for the real set's."""
    for name in settings.synth:
        synth = open_configured_set(settings, "synth", name)
        yield CandidateFactory(real, None, settings.normalize).make_candidate(name, synth)
    layouts = [(real.lead_names, real.fs, round(x * real.fs), settings.normalize) for x in seconds]
    if not (settings.synth or seconds):
        recorded = baseline.compared.values()
        layouts = [(x.leads, x.fs, x.samples, x.normalize) for x in recorded]
        layouts = layouts or [(real.lead_names, real.fs, real.shape[2], settings.normalize)]
    for leads, fs, samples, normalize in layouts:
        if samples < 1:
            raise EcgenError(f"--seconds must be above 0, got {samples / fs:g}")
        target = EcgSet(MissingRecordings((1, len(leads), samples)), fs, leads)
        factory = CandidateFactory(real, None, normalize)
        factory.make_candidate("", None)  # checks the real set's rate and lead order
        yield factory.align_candidate("", target, has_synth=False)


def _list_classes(real: FeatureTable) -> list[dict[str, str]]:
    """Return the classes, largest first. The complement of each is large enough to hide in too."""
    labels = real[sample_one_per_group(get_group_ids(real), 0)].labels
    classes = define_classes(labels, get_class_columns(labels), MIN_GROUP_PATIENTS).values()
    comparison = Comparison(real, real[:0], real)
    return sorted(classes, key=lambda where: -len(comparison.select_subgroup(where).real))


def _add_group(
    reference: Reference,
    layout_index: int,
    comparison: Comparison,
    where: dict[str, str],
    metrics: Sequence[BaseMetric],
    seed: int,
) -> bool:
    """Add the whole set or one class to `reference`, unless that would exceed the size limit."""
    comparison = replace(comparison, synth=comparison.synth[:0])
    whole = comparison.shuffle(seed, where).real
    # The rows that `realism` takes from the recordings, so that their baselines agree.
    sample = whole[:MAX_SIDE]
    sample = sample[sample_one_per_group(get_group_ids(sample), seed)]
    if (patient_count := len(np.unique(get_group_ids(sample)))) < MIN_GROUP_PATIENTS:
        raise EcgenError(
            f"a reference needs {MIN_GROUP_PATIENTS} patients, and there are {patient_count}"
        )
    compute_features((whole[: 2 * MAX_SIDE], metric.get_features()) for metric in metrics)
    reasons = {metric.name: metric.get_unsupported_reason(sample) for metric in metrics}
    unsupported = {name: reason for name, reason in reasons.items() if reason}
    supported = [metric for metric in metrics if metric.name not in unsupported]
    arrays = summarize_features(supported, whole, sample)
    if "realism" not in unsupported:
        arrays["sensitivity"] = summarize_sensitivity(sample, seed, MIN_PATIENTS)
    validity = msgspec.to_builtins(summarize_real_faults(whole, MIN_PATIENTS))
    groups = reference.header.layouts[layout_index].groups
    prefix = f"{layout_index}/{len(groups)}/"
    groups.append(GroupRecord(where, len(whole), len(sample), {}, unsupported, validity))
    reference.arrays.update({prefix + name: values for name, values in arrays.items()})

    for metric in (metric for metric in supported if not isinstance(metric, Check)):
        spec = GateSpec(GateKey(metric.name, where=where), metric)
        try:
            sizes, floors = _compute_floors(spec, comparison, seed)
        except CannotMeasureError as error:
            unsupported[metric.name] = str(error)
            continue
        groups[-1].floor_sizes[metric.name] = sizes
        reference.arrays[f"{prefix}floors/{metric.name}"] = floors
        if metric.direction == "lower" and not metric.is_average:
            # The real recordings' own distance from their surrogates would ideally be 0.
            tables = ReferenceTables(reference, layout_index)
            real = tables.get_table({})
            own = ReferenceComparison(real, whole, real, tables=tables)
            for row, lead in enumerate(_list_leads(spec, comparison)):
                with suppress(EcgenError):  # it has no score for this lead, and so no floor
                    lead_spec = replace(spec, key=replace(spec.key, lead=lead))
                    floors[row, :, 3] = measure_gate(lead_spec, own, seed, (), False).score
    if len(file.encode_reference(reference)) <= file.MAX_BYTES:
        return True
    groups.pop()
    for name in file.select_arrays(reference.arrays, prefix):
        del reference.arrays[prefix + name]
    return False


def _list_leads(spec: GateSpec, comparison: Comparison) -> list[str | None]:
    return [None] if spec.key.where else [None, *comparison.leads]


def _compute_floors(spec: GateSpec, comparison: Comparison, seed: int) -> tuple[list[int], Array]:
    """Return the synthetic sizes, and (score and leads, sizes, 4) floors with no error yet."""
    sampler, leads = get_sampler(spec, comparison, seed), _list_leads(spec, comparison)
    max_size = sampler.get_max_sizes(has_synth=False)[1]
    grid = _CLASS_FLOOR_SIZES if spec.key.where else _FLOOR_SIZES
    sizes = sorted({min(size, max_size) for size in grid})
    floors = np.full((len(leads), len(sizes), 4), np.nan, np.float32)
    for row, lead in enumerate(leads):
        lead_spec = replace(spec, key=replace(spec.key, lead=lead))
        for index, size in enumerate(sizes):
            with suppress(*([EcgenError] if lead else [])):  # not every metric scores each lead
                x = measure_gate(lead_spec, comparison, seed, sampler.get_sizes_for(size))
                floors[row, index] = x.floor, x.margin, x.real_noise, 0
    return sizes, floors
