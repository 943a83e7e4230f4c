"""Running gates on candidates: check the contract, measure, decide and record."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from pytest_ecgen.errors import CannotMeasureError, EcgenError, UnsupportedError
from pytest_ecgen.features.store import FeatureTable, compute_features
from pytest_ecgen.gates.accept import decide_update
from pytest_ecgen.gates.baseline import BaselineEntry, read_baseline
from pytest_ecgen.gates.decide import decide_gate
from pytest_ecgen.gates.key import GateKey
from pytest_ecgen.gates.limits import Limits
from pytest_ecgen.gates.measurement import (
    Measurement,
    get_sampler,
    measure_gate,
    measure_model_value,
    measure_whole_sets,
)
from pytest_ecgen.gates.result import GateResult
from pytest_ecgen.gates.sampling import MIN_SIDE, Sizes
from pytest_ecgen.gates.spec import GateSpec
from pytest_ecgen.metrics.check import Check, CheckResult
from pytest_ecgen.metrics.embedding import EmbeddingMetric
from pytest_ecgen.metrics.model_values import ModelValue
from pytest_ecgen.metrics.privacy import PRIVACY_CHECK_NAMES
from pytest_ecgen.options import spell_option
from pytest_ecgen.run import contract
from pytest_ecgen.run.candidate import Candidate
from pytest_ecgen.run.record import RunRecord
from pytest_ecgen.run.suite import Suite
from pytest_ecgen.settings import Settings


class GateOutput(NamedTuple):
    spec: GateSpec
    measurement: Measurement
    result: GateResult


class Runner:
    """Reads the threshold files once, and appends each gate's result to `record`."""

    def __init__(self, settings: Settings, record: RunRecord | None = None) -> None:
        self.settings = settings
        self.record = record or RunRecord()
        self.baseline = read_baseline(settings.thresholds)
        self.limits = Limits.read(settings.thresholds, settings.limits)
        self.suite = Suite(settings, self.limits, self.baseline)
        self.outputs: dict[str, tuple[Candidate, list[GateOutput]]] = {}
        """For each generator, its latest candidate and the gates that ran on it."""
        self.generator_count = 1

    def set_generators(self, names: Sequence[str]) -> None:
        """Set the run's generators. Raises if limits.yaml names one that is not known."""
        self.generator_count = len(names)
        self.limits.require_known_generators([*names, *self.baseline.generators])

    def run_suite(self, candidate: Candidate) -> Iterator[GateResult]:
        """Run each gate of the suite on `candidate`, and yield the results as they come."""
        keys = self.suite.list_keys()
        for key in keys:
            if result := self.run_suite_gate(candidate.name, lambda: candidate, key, keys):
                yield result

    def run_suite_gate(
        self,
        generator: str,
        get_candidate: Callable[[], Candidate],
        key: GateKey,
        selected_keys: Sequence[GateKey],
    ) -> GateResult | None:
        """Run one of `selected_keys`, which are in the suite's order, but may run in any order.

        Returns None for a gate that is left out. A fault that stops every gate fails the first.
        """
        record, first_key = self.record.get_candidate(generator), selected_keys[0]
        try:
            candidate = get_candidate()
            self.prepare(candidate, selected_keys)
        except EcgenError as error:
            return self.record.add_shared_error(generator, str(key), str(first_key), error)
        try:
            if key != first_key and self._is_unusable(candidate, first_key):
                record.left_out[str(key)] = "not run: the synthetic set is unusable"
                return None
            if spec := self.suite.resolve_gate(candidate, key):
                return self.run_gate(candidate, spec).result
        except UnsupportedError as error:
            record.left_out[str(key)] = str(error)
        except EcgenError as error:
            return self.record.add_error(generator, str(key), error)
        is_obsolete = self.settings.force and candidate.has_synth and str(key) == key.metric
        if is_obsolete and not candidate.has_reference and self.suite.is_accepted(generator, key):
            record.obsolete_keys.append(str(key))
        return None

    def run_gate(self, candidate: Candidate, spec: GateSpec) -> GateOutput:
        """Evaluate one gate and record it. Raises `UnsupportedError` unless it is required."""
        output = self.evaluate_gate(candidate, spec)
        self.record.gates.append(output.result)
        self._track(candidate).append(output)
        if output.result.proposed_entry:
            setup = candidate.get_setup(self.baseline)
            self.record.get_candidate(candidate.name).setups.append(setup)
            for each in (candidate, *candidate.replicates):
                self.record.problems += self._list_refusals(each, spec)
        return output

    def run_model_gate(self, spec: GateSpec, metric: ModelValue) -> GateOutput:
        measurement = measure_model_value(metric)
        entry = self.baseline.get_entry(spec.generator, spec.name)
        if spec.limits.are_constant and not self.settings.update:
            entry = None
        if entry and not self._holds(partial(contract.require_same_params, spec, entry)):
            entry = None
        result = self._decide(spec, measurement, entry)
        self.record.gates.append(result)
        return GateOutput(spec, measurement, result)

    def prepare(self, candidate: Candidate, keys: Sequence[GateKey]) -> None:
        """Raise for what stops all of these gates, and compute their features in one pass."""

        def find_error() -> EcgenError | None:
            specs: list[GateSpec] = []
            for key in keys:
                with suppress(EcgenError):  # the gate itself will report it
                    specs += filter(None, [self.suite.resolve_gate(candidate, key)])
            try:
                for each in (candidate, *candidate.replicates):
                    self.precompute(each, specs)
                self.check_contract(candidate, specs)
            except EcgenError as error:
                return error
            return None

        if error := candidate.comparison.memoize(("prepared", repr(keys)), find_error):
            raise error

    def check_contract(self, candidate: Candidate, specs: Sequence[GateSpec]) -> None:
        """Raise if the sets are not those that the baseline holds for, as far as `specs` need."""
        self._track(candidate)
        settings, baseline = self.settings, self.baseline
        if settings.force:
            return
        # Fingerprints read the whole sets, which constant limits do not need.
        uses_baseline = settings.update or not all(spec.limits.are_constant for spec in specs)
        if uses_baseline:
            contract.require_same_sets(candidate, baseline)
        if not settings.update:
            contract.require_accepted_layout(candidate, baseline)
        uses_train = uses_baseline or any(spec.metric.uses_training_set for spec in specs)
        if uses_train and candidate.has_synth:
            contract.require_same_training_set(candidate, baseline)

    def evaluate_gate(self, candidate: Candidate, spec: GateSpec) -> GateOutput:
        """Measure and decide one gate, without recording it."""
        _require_compatible(candidate, spec)
        try:
            if candidate.has_reference:  # raises for a gate that needs the recordings
                candidate.comparison.select_subgroup(spec.key.where, spec.metric)
            return self._measure_and_decide(candidate, spec)
        except CannotMeasureError as error:
            if isinstance(error, UnsupportedError) and not spec.is_required:
                raise
            measurement = Measurement(
                result=spec.metric.result(reason=str(error)),
                direction=spec.metric.direction or "lower",
                noise=math.nan,
            )
            return GateOutput(spec, measurement, decide_gate(spec, measurement, None))

    def _measure_and_decide(self, candidate: Candidate, spec: GateSpec) -> GateOutput:
        settings, comparison = self.settings, candidate.comparison
        if spec.limits.are_constant and candidate.has_synth:
            measurement = measure_whole_sets(spec, comparison, settings.seed)
            result = decide_gate(spec, measurement, None)
            if settings.update:
                with suppress(UnsupportedError):  # a constant limit needs no floor
                    entry = self._calibrate(candidate, spec).result.proposed_entry
                    result = result.replace(proposed_entry=entry)
            return GateOutput(spec, measurement, result)
        return self._calibrate(candidate, spec)

    def _calibrate(self, candidate: Candidate, spec: GateSpec) -> GateOutput:
        settings = self.settings
        entry = self.baseline.get_entry(spec.generator, spec.name)
        if entry and not self._holds(partial(self._require_valid, candidate, spec, entry)):
            entry = None
        sizes: Sequence[int] = self._get_accepted_sizes(spec) or ()
        if settings.update and not sizes:
            sampler = get_sampler(spec, candidate.comparison, settings.seed)
            sizes = sampler.get_recorded_sizes(candidate.has_synth)
        with_floor = settings.update or entry is None
        measurement = measure_gate(spec, candidate.comparison, settings.seed, sizes, with_floor)
        if candidate.replicates and math.isfinite(measurement.score):
            replicates = [
                self._measure_replicate(x, spec, measurement) for x in candidate.replicates
            ]
            measurement = replace(measurement, replicates=replicates)
        result = self._decide(spec, measurement, entry)
        may_be_excused = result.status == "failed" and not measurement.run_test
        if may_be_excused and (realism := self._test_realism(candidate)):
            result = self._decide(spec, measurement, entry, realism)
        return GateOutput(spec, measurement, result)

    def _measure_replicate(
        self, replicate: Candidate, spec: GateSpec, main: Measurement
    ) -> Measurement:
        comparison, seed = replicate.comparison, self.settings.seed
        origin = f"the replicate {comparison.synth.ecg_set.origin}"
        needed = get_sampler(spec, comparison, seed).select((main.sizes[0], main.sizes[1]))
        if len(needed.synth) < main.sizes[1]:
            raise EcgenError(
                f"{origin} has {len(needed.synth)} recordings, and needs {main.sizes[1]}"
            )
        measurement = measure_gate(spec, comparison, seed, main.sizes, with_floor=False)
        if not math.isfinite(measurement.score):
            raise EcgenError(f"{origin} cannot be measured: {measurement.result.reason}")
        return measurement

    def _decide(
        self,
        spec: GateSpec,
        measurement: Measurement,
        entry: BaselineEntry | None,
        realism: CheckResult | None = None,
    ) -> GateResult:
        if self.settings.update:
            return decide_update(spec, measurement, entry, self.settings.force, realism)
        return decide_gate(spec, measurement, entry, realism)

    def _test_realism(self, candidate: Candidate) -> CheckResult | None:
        """Measure realism whether or not it was selected, so that selection changes no verdict."""
        spec = self.suite.resolve_assertion(candidate.name, GateKey("realism"))
        with suppress(EcgenError):
            if entry := self.baseline.get_entry(candidate.name, spec.name):
                self._require_valid(candidate, spec, entry)
            sizes, groups = (entry.sizes, entry.groups) if entry else ((), None)
            run_test = measure_gate(spec, candidate.comparison, self.settings.seed, sizes).run_test
            return run_test(groups) if run_test else None
        return None

    def measure_distance(self, candidate: Candidate) -> tuple[float, float] | None:
        """Return the overall distance from real and its SD, in real IQRs, if it can be measured."""
        spec = self.suite.resolve_assertion(candidate.name, GateKey("realism"))
        with suppress(EcgenError):
            if extra := measure_gate(spec, candidate.comparison, self.settings.seed).result.extra:
                return extra["distance"], extra["distance_sd"]
        return None

    def _require_valid(self, candidate: Candidate, spec: GateSpec, entry: BaselineEntry) -> None:
        contract.require_same_sets(candidate, self.baseline)
        contract.require_same_params(spec, entry)
        contract.require_same_labels(spec, candidate, entry)
        contract.require_recorded_sizes(spec, candidate, entry, self.settings.seed)

    def _holds(self, require: Callable[[], None]) -> bool:
        """Return whether an entry is still valid. Only a forced update may ignore one."""
        try:
            require()
        except contract.SetupError, contract.StaleEntryError:
            if not self.settings.force:
                raise
            return False
        return True

    def _track(self, candidate: Candidate) -> list[GateOutput]:
        if self.outputs.get(candidate.name, (None,))[0] is not candidate:
            self.outputs[candidate.name] = candidate, []
        return self.outputs[candidate.name][1]

    def precompute(self, candidate: Candidate, specs: Sequence[GateSpec]) -> None:
        """Check the sets' sizes, and compute the calibrated gates' features in one pass."""
        if not (specs := [spec for spec in specs if not spec.limits.are_constant]):
            return
        comparison, seed = candidate.comparison, self.settings.seed
        _start_workers(comparison.sides[-1], specs)
        counts = {"real": (len(comparison.shuffle(seed).real), 2 * MIN_SIDE)}
        counts |= {"synthetic": (len(comparison.synth), MIN_SIDE)} if candidate.has_synth else {}
        for role, (count, min_count) in counts.items():
            if count < min_count:
                raise EcgenError(
                    f"the {role} set has {count} recordings; the minimum is {min_count}"
                )
        requests = []
        for spec in specs:
            with suppress(EcgenError):  # the gate itself will report it
                if not spec.key.where and not spec.metric.is_paired:
                    sampler = get_sampler(spec, comparison, seed)
                    sizes = self._get_accepted_sizes(spec)
                    sample = sampler.select(sizes or sampler.get_max_sizes(candidate.has_synth))
                    features = spec.metric.list_features_for(comparison)
                    requests += [(side, features) for side in sample.sides]
        compute_features(requests)

    def _get_accepted_sizes(self, spec: GateSpec) -> Sizes | None:
        entry = self.baseline.get_entry(spec.generator, spec.name)
        has_sizes = entry and entry.sizes and not self.settings.force
        return (entry.sizes[0], entry.sizes[1]) if entry and has_sizes else None

    def _is_unusable(self, candidate: Candidate, first_key: GateKey) -> bool:
        """Return whether validity is selected, and fails for a fault that voids the other gates."""

        def is_unusable() -> bool:
            with suppress(UnsupportedError):
                if spec := self.suite.resolve_gate(candidate, first_key):
                    return self.evaluate_gate(candidate, spec).result.is_unusable
            return False

        return str(first_key) == "validity" and candidate.comparison.memoize(
            "unusable", is_unusable
        )

    def _list_refusals(self, candidate: Candidate, accepting: GateSpec) -> list[str]:
        """Return why the set can never be accepted, whichever gates were selected."""
        # A good reconstruction is a copy by design.
        names = ["validity"] if accepting.metric.is_paired else ["validity", *PRIVACY_CHECK_NAMES]
        for name in names if candidate.has_synth else ():
            spec = self.suite.resolve_assertion(candidate.name, GateKey(name))
            with suppress(UnsupportedError):
                run_test = measure_gate(spec, candidate.comparison, self.settings.seed).run_test
                if run_test and (refusal := run_test(None).refusal):
                    return [f"{candidate.name} cannot be accepted: {refusal}"]
        return []


def _start_workers(table: FeatureTable, specs: Sequence[GateSpec]) -> None:
    """Start them for the checks, which measure every recording, before this process needs them."""
    checks = [spec.metric for spec in specs if isinstance(spec.metric, Check)]
    features = [feature for check in checks for feature in check.get_features()]
    table.store.start_workers(features, len(table))


def _require_compatible(candidate: Candidate, spec: GateSpec) -> None:
    fs, layout = {**spec.limits.params, **spec.key.params}.get("fs"), candidate.layout
    if fs not in (None, layout.fs):
        raise EcgenError(f"fs={fs}, but the sets are at {layout.fs} Hz ({spell_option('fs')})")
    # Checked first, since even naming the weights in a result may download a gigabyte.
    metric, real = spec.metric, candidate.comparison.real
    if isinstance(metric, EmbeddingMetric) and (reason := metric.get_unsupported_reason(real)):
        raise EcgenError(reason) if spec.is_required else UnsupportedError(reason)
