"""Which gates a run has, and the specification of each."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pytest_ecgen.data.label_names import find_column
from pytest_ecgen.errors import EcgenError
from pytest_ecgen.gates.baseline import Baseline
from pytest_ecgen.gates.expression import Expression
from pytest_ecgen.gates.key import GateKey
from pytest_ecgen.gates.limits import GateLimits, Limits
from pytest_ecgen.gates.spec import GateSpec
from pytest_ecgen.metrics.base import BaseMetric
from pytest_ecgen.metrics.check import Check
from pytest_ecgen.metrics.model_values import MODEL_VALUES
from pytest_ecgen.metrics.registry import (
    AVAILABLE_METRICS,
    BUILT_IN_METRICS,
    get_first_release,
    get_recorded_method,
    make_metric,
    needs_model,
)
from pytest_ecgen.run.candidate import Candidate
from pytest_ecgen.run.contract import advise_forced_update
from pytest_ecgen.run.record import get_suite_position
from pytest_ecgen.settings import Settings

ANY_LABELS = ("label", "heart_rate")
"""Label columns with which every gate that needs labels joins the suite."""


class Suite:
    """Resolves the settings, limits.yaml and baseline.yaml into gate specifications."""

    def __init__(self, settings: Settings, limits: Limits, baseline: Baseline) -> None:
        self.settings, self.limits, self.baseline = settings, limits, baseline
        self.named_keys = list(map(GateKey.parse, settings.metrics))
        for key in self.named_keys:
            if key.metric in MODEL_VALUES:
                raise EcgenError(f"{key.metric} needs a model: assert it with ecgen_model")
            make_metric(key.metric, key.params, {})  # validates the names and values

    def list_keys(
        self, real_labels: Sequence[str] = ANY_LABELS, synth_labels: Sequence[str] = ANY_LABELS
    ) -> list[GateKey]:
        """Return every gate that any generator may have, given the sets' label columns."""
        synth_labels = [find_column(real_labels, name) or name for name in synth_labels]
        keys = self.named_keys or self._list_default_keys(real_labels, synth_labels)
        metrics = {key.metric for key in keys}
        keys = keys + [
            key
            for key in self.limits.keys.values()
            if key.metric in metrics or not (self.named_keys or needs_model(key.metric))
        ]
        by_text = {str(key): key for key in keys}
        return [by_text[text] for text in sorted(by_text, key=get_suite_position)]

    def resolve_gate(self, candidate: Candidate, key: GateKey) -> GateSpec | None:
        """Return a suite gate's specification, or None if it does not apply to this candidate."""
        settings, generator = self.settings, candidate.name
        is_owed = self.is_accepted(generator, key) and candidate.has_synth and not settings.force
        if key.metric not in AVAILABLE_METRICS:
            if not is_owed:
                return None
            raise EcgenError(
                f"the baseline accepted {key}, and no metric of that name is registered; restore "
                f"it, or {advise_forced_update()}"
            )
        limits = self.limits.get(generator, key)
        is_bare = str(key) == key.metric
        is_requested = str(key) in map(str, self.named_keys)
        is_requested |= self.limits.has_entry(generator, key) and bool(
            limits.expressions or not is_bare
        )
        is_requested |= str(key) == "fed" and settings.backbone is not None
        metric = self._make_metric(generator, key, limits)
        if isinstance(metric, Check) and not candidate.has_synth:
            return None  # it has no floor to record
        real, synth = candidate.comparison.real, candidate.comparison.sides[-1]
        labels = list(real.ecg_set.labels), list(synth.ecg_set.labels)
        if not (is_requested or (is_bare and (is_owed or metric.is_in_default_suite(*labels)))):
            return None
        is_required = (is_requested or is_owed) and bool(limits.gate)
        is_new = self._is_new(candidate, metric)
        is_unconditional = is_bare and metric.get_label_columns(*labels) is None
        return GateSpec(
            key,
            metric,
            limits,
            generator,
            is_required,
            is_new=is_new and not (is_required or settings.update),
            is_strict=settings.strict,
            predates_acceptance=generator in self.baseline.accepted
            and key.metric in BUILT_IN_METRICS
            and is_unconditional
            and not is_new,
        )

    def resolve_assertion(
        self,
        generator: str,
        key: GateKey,
        below: Any = None,
        above: Any = None,
        metric: BaseMetric | None = None,
    ) -> GateSpec:
        """Return the specification of an assertion, which gates whatever limits.yaml says."""
        limits = replace(self.limits.get(generator, key), gate=True)
        if below is not None or above is not None:
            upper, lower = (None if x is None else Expression.parse(x) for x in (below, above))
            limits = replace(limits, max=upper, min=lower, origin="the assertion")
        metric = metric or self._make_metric(generator, key, limits)
        return GateSpec(
            key, metric, limits, generator, is_strict=self.settings.strict, is_assertion=True
        )

    def is_accepted(self, generator: str, key: GateKey) -> bool:
        entry = self.baseline.get_entry(generator, str(key))
        return entry is not None and entry.score is not None

    def _list_default_keys(
        self, real_labels: Sequence[str], synth_labels: Sequence[str]
    ) -> list[GateKey]:
        """Accepted gates stay listed without their labels or their hook, so that they fail."""
        generators = self.baseline.generators.values()
        recorded = {name for entries in generators for name in entries if not {*".["} & {*name}}
        names = list(recorded - AVAILABLE_METRICS.keys() - MODEL_VALUES.keys())
        for name in AVAILABLE_METRICS:
            metric = make_metric(name, {}, self.settings.get_metric_defaults())
            was_default = name in recorded and metric.is_in_default_suite(ANY_LABELS, ANY_LABELS)
            if was_default or metric.is_in_default_suite(real_labels, synth_labels):
                names.append(name)
        return list(map(GateKey, names))

    def _make_metric(self, generator: str, key: GateKey, limits: GateLimits) -> BaseMetric:
        defaults = self.settings.get_metric_defaults()
        if (entry := self.baseline.get_entry(generator, str(key))) and not self.settings.force:
            defaults |= get_recorded_method(key.metric, entry.params)
        return make_metric(key.metric, {**limits.params, **key.params}, defaults)

    def _is_new(self, candidate: Candidate, metric: BaseMetric) -> bool:
        acceptance = self.baseline.accepted.get(candidate.name)
        if acceptance is None:
            return False
        release = get_first_release(metric, candidate.layout.samples / candidate.layout.fs)
        return _parse_release(release) > _parse_release(acceptance.release)


def _parse_release(release: str) -> list[int]:
    return [int(part) for part in re.findall(r"\d+", release)[:3]]
