"""The start and the end of a run, with the rules that concern the run as a whole."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from os import fspath

import msgspec

from pytest_ecgen.data.ecg_set import EcgSet
from pytest_ecgen.data.transforms import NORMALIZATIONS
from pytest_ecgen.errors import EcgenError, make_unknown_name_error
from pytest_ecgen.features.cache import ArrayCache
from pytest_ecgen.features.identity import compute_fingerprint
from pytest_ecgen.gates.baseline import FILE_NAME, edit_baseline, list_differences
from pytest_ecgen.gates.spec import GateSpec
from pytest_ecgen.options import spell_option
from pytest_ecgen.parallel import track_progress
from pytest_ecgen.run.candidate import Candidate, CandidateFactory
from pytest_ecgen.run.defects import DEFECTS
from pytest_ecgen.run.inputs import list_generators, open_configured_set, open_replicates
from pytest_ecgen.run.ranking import rank_generators
from pytest_ecgen.run.record import BaselineUpdate, RunRecord
from pytest_ecgen.run.recordings import record_recordings
from pytest_ecgen.run.runner import Runner
from pytest_ecgen.run.table_cells import record_table_cells
from pytest_ecgen.run.update import list_changes, update_baseline
from pytest_ecgen.settings import Settings

_RECORDED_SETTINGS = ("seed", "normalize", "backbone", "device", "update", "force", "strict")


def execute_run(settings: Settings, *, with_figures: bool = False) -> Runner:
    """Run the suite on each synthetic set in `settings`. Raises if the run cannot start."""
    record = start_record(settings)
    runner = Runner(settings, record)
    runner.set_generators(list_generators(settings))
    factory = make_factory(settings, open_configured_set(settings, "real"))
    is_floors_only = settings.update and not (settings.synth or settings.demo)
    candidates = [
        open_candidate(
            settings,
            factory,
            name,
            None if is_floors_only else open_configured_set(settings, "synth", name),
        )
        for name in list_generators(settings)
    ]
    gate_count = len(runner.suite.list_keys())
    for candidate in candidates:
        list(track_progress(f"gating {candidate.name}", runner.run_suite(candidate), gate_count))
    summarize_candidates(runner, with_fingerprints=True, with_figures=with_figures)
    conclude_run(record, settings)
    return runner


def start_record(settings: Settings) -> RunRecord:
    """Validate the settings that name a defect or a mode, and return an empty record."""
    for kind, value, valid_names in (
        ("defect", settings.plant, DEFECTS),
        ("normalization", settings.normalize, NORMALIZATIONS),
    ):
        if value is not None and value not in valid_names:
            raise make_unknown_name_error(kind, value, valid_names)
    values = {name: getattr(settings, name) for name in _RECORDED_SETTINGS}
    weights = settings.weights and fspath(settings.weights)
    return RunRecord(values | {"metrics": list(settings.metrics), "weights": weights})


def make_factory(
    settings: Settings, real: EcgSet, cache: ArrayCache | None = None
) -> CandidateFactory:
    train = None if settings.train is None else open_configured_set(settings, "train")
    return CandidateFactory(real, train, settings.normalize, cache)


def open_candidate(
    settings: Settings, factory: CandidateFactory, name: str, synth: EcgSet | None
) -> Candidate:
    """Return the aligned candidate, with the defect that the settings plant."""
    candidate = factory.make_candidate(name, synth)
    for ecg_set in open_replicates(settings, name):
        replicate = factory.make_candidate(f"the replicate {ecg_set.origin}", ecg_set)
        if synth is None:
            raise EcgenError(f"{spell_option('replicate')} needs a synthetic set to accept")
        if differences := list_differences(candidate.layout, replicate.layout):
            raise EcgenError(f"{replicate.name} has another layout: {'; '.join(differences)}")
        candidate.replicates = [*candidate.replicates, replicate]
        candidate.notes.append(f"the limits also cover {replicate.name}")
    if settings.plant is None:
        return candidate
    note = f"synthetic: planted {DEFECTS[settings.plant].description}"
    planted = candidate.plant_defect(settings.plant, settings.seed)
    return replace(planted, notes=[*candidate.notes, note])


def summarize_candidates(runner: Runner, *, with_fingerprints: bool, with_figures: bool) -> None:
    """Record what needs the recordings: each candidate's sets, its figures and its audit."""
    settings, record = runner.settings, runner.record
    for name, (candidate, outputs) in list(runner.outputs.items()):
        try:
            _describe_sets(record, candidate, with_fingerprints)
            has_realism = any(output.result.name == "realism" for output in outputs)
            if outputs and (has_realism or runner.generator_count > 1):
                record.get_candidate(name).distance = runner.measure_distance(candidate)
            if with_figures:
                from pytest_ecgen.run.figures.data import compute_figures

                figures = compute_figures(candidate, outputs, settings.seed, settings.waveforms)
                record.get_candidate(name).figures |= figures
            passing = [output.spec for output in outputs if output.result.status == "passed"]
            if settings.audit and passing:
                _audit_gates(runner, candidate, passing)
        except EcgenError as error:
            if not any(gate.reason == str(error) for gate in record.gates):
                record.problems.append(str(error))
    if settings.recordings:
        record_recordings(runner)
    if settings.table:
        record_table_cells(runner)


def conclude_run(
    record: RunRecord,
    settings: Settings,
    *,
    has_other_failure: bool = False,
    no_gate_problem: str | None = "no gate ran",
) -> None:
    """Apply the run-wide rules, write the baseline in an update, and set `record.passed`.

    `no_gate_problem` is the problem to record if no gate ran; None if the user selected none.
    """
    has_proposals = any(gate.proposed_entry for gate in record.gates)
    has_gate = any(gate.status != "reported" for gate in record.gates)
    has_gate |= record.has_external_gate or has_proposals
    if no_gate_problem and not (has_gate or record.problems or has_other_failure):
        only_reported = "no gate judged these sets: every one was only reported"
        record.problems.append(only_reported if record.gates else no_gate_problem)
    if settings.audit and not any(each.audit for each in record.compared.values()):
        record.problems.append("nothing to audit: no gate passes with no defect planted")
    record.sort()
    record.ranking = rank_generators(record)
    has_failure = has_other_failure or any(gate.status == "failed" for gate in record.gates)
    if settings.update and settings.thresholds and not (has_failure or record.problems):
        try:
            if not has_proposals:
                raise EcgenError("nothing was recorded: no gate that ran has a baseline")
            edit = partial(update_baseline, record=record, force=settings.force)
            changes = list_changes(*edit_baseline(settings.thresholds, edit))
            record.update = BaselineUpdate(str(settings.thresholds / FILE_NAME), *changes)
        except EcgenError as error:
            record.problems.append(str(error))
    record.passed = has_gate and not (has_failure or record.problems)


def _describe_sets(record: RunRecord, candidate: Candidate, with_fingerprints: bool) -> None:
    described = record.get_candidate(candidate.name)
    described.header = candidate.get_header()
    described.layout = msgspec.to_builtins(candidate.layout)
    tables = {
        "real": candidate.unaligned_real,
        "synth": candidate.comparison.synth,
        "train": candidate.unaligned_train,
    }
    for role, table in tables.items():
        if table:
            described.sets[role] = {"origin": table.ecg_set.origin, "recordings": len(table)}
        if table and with_fingerprints:
            with suppress(EcgenError):  # a set that cannot be read has failed a gate already
                described.sets[role]["fingerprint"] = compute_fingerprint(table)
    described.non_finite_real += candidate.list_non_finite_real_rows()


def _audit_gates(runner: Runner, candidate: Candidate, passing: Sequence[GateSpec]) -> None:
    """Plant each defect in turn, and record which of the `passing` gates then fail."""
    record = runner.record.get_candidate(candidate.name)
    for name in track_progress("planting defects", DEFECTS, len(DEFECTS)):
        if reason := DEFECTS[name].get_unsupported_reason(candidate.comparison.synth.ecg_set):
            record.not_planted[name] = reason
            continue
        planted = candidate.plant_defect(name, runner.settings.seed)
        runner.precompute(planted, passing)
        results = (runner.evaluate_gate(planted, spec).result for spec in passing)
        record.audit[name] = [result.name for result in results if result.status == "failed"]
