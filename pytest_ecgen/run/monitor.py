"""`EcgMonitor`: scores with their floors, during training."""

import math
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import numpy as np

from pytest_ecgen.arrays import Array
from pytest_ecgen.data.align import inherit_metadata
from pytest_ecgen.data.ecg_set import EcgSet
from pytest_ecgen.data.tensors import to_array
from pytest_ecgen.errors import CannotMeasureError, EcgenError
from pytest_ecgen.features.store import FINITE, compute_features
from pytest_ecgen.gates.key import GateKey
from pytest_ecgen.gates.measurement import get_sampler
from pytest_ecgen.gates.sampling import ReferenceSampler
from pytest_ecgen.gates.spec import GateSpec
from pytest_ecgen.metrics.check import Check
from pytest_ecgen.metrics.comparison import Comparison
from pytest_ecgen.metrics.realism.overall import measure_overall_distance
from pytest_ecgen.metrics.registry import make_metric
from pytest_ecgen.metrics.scoring import score_splits
from pytest_ecgen.parallel import limit_blas_threads
from pytest_ecgen.run.evaluate import score_key
from pytest_ecgen.run.inputs import open_configured_set, open_set
from pytest_ecgen.run.lifecycle import make_factory
from pytest_ecgen.settings import (
    SHIPPED_REFERENCES,
    Settings,
    group_by_set,
    resolve_reference,
    split_gate_keys,
)
from pytest_ecgen.stats.distances import nanmean

OVERALL_DISTANCE = "overall_distance"


class EcgMonitor:
    """Collects generated batches, and scores them against a real set that is measured once.

    Args:
        real: An `EcgSet`, an array, a tensor or a path; the path of a `.ecgen` reference file; or
            "ptbxl".
        metrics: Gate keys such as "fed" or "mmd[lead=II]", and "overall_distance".
        fs, leads, units: The rate in Hz, the lead names and the unit (default mV) of the real set
            and the batches. A mapping with the keys "real" and "synth" gives each its own.
        normalize, seed, backbone, weights, device, batch_size: As in `evaluate`.
    """

    def __init__(
        self,
        real: Any,
        metrics: str | Iterable[str] = ("fed", OVERALL_DISTANCE),
        *,
        fs: float | Mapping[str, float] | None = None,
        leads: Sequence[str] | Mapping[str, Sequence[str]] | None = None,
        units: str | Mapping[str, str] | None = None,
        normalize: str | None = None,
        seed: int = 42,
        backbone: str | None = None,
        weights: str | PathLike[str] | None = None,
        device: str | None = None,
        batch_size: int | None = None,
    ) -> None:
        is_reference = isinstance(real, str | PathLike) and (
            real in SHIPPED_REFERENCES or fspath(real).endswith(".ecgen")
        )
        self._settings = settings = Settings(
            real=None if is_reference else real,
            reference=resolve_reference(real) if is_reference else None,
            metadata=group_by_set(fs=fs, leads=leads, units=units),
            normalize=normalize,
            seed=seed,
            backbone=backbone,
            weights=None if weights is None else Path(weights),
            device=device,
            batch_size=batch_size,
        )
        texts = split_gate_keys(metrics if isinstance(metrics, str) else ",".join(metrics))
        self._specs = {text: self._make_spec(text) for text in texts}
        self._factory = make_factory(settings, open_configured_set(settings, "real"))
        if not is_reference:
            self._factory.make_candidate("", None)  # checks the real set's rate and lead order
        self._real_only: dict[object, Comparison] = {}
        self._batches: list[Array] = []

    def update(self, batch: Any) -> None:
        """Keep a copy of an array or tensor of (recordings, leads, samples), on any device."""
        values = np.array(to_array(batch), np.float32)
        if self._batches and values.shape[1:] != (shape := self._batches[0].shape[1:]):
            raise EcgenError(f"batch has recordings of shape {values.shape[1:]}, expected {shape}")
        self._batches.append(values)

    def reset(self) -> None:
        """Discard the batches. The real set's measurements and floors are kept."""
        self._batches.clear()

    def compute(self) -> dict[str, float]:
        """Return each score, and under its key plus "_floor" what as many real recordings score.

        A score is NaN if the batches cannot be measured, as when they hold NaN. A metric that the
        real set cannot support raises `EcgenError`.
        """
        if not self._batches:
            raise EcgenError("there is nothing to score: call update(batch) first")
        synth = open_set(self._settings, np.concatenate(self._batches), "synth", origin="batches")
        _require_known_rate(synth, self._factory.real)
        comparison = self._factory.align_candidate("", synth).comparison
        real_only = self._real_only.setdefault(
            comparison.real.store, replace(comparison, synth=comparison.synth[:0])
        )
        features = [x for spec in self._specs.values() for x in spec.metric.get_features()]
        compute_features([(comparison.synth, features)])
        values: dict[str, float] = {}
        for text, spec in self._specs.items():
            sampler = get_sampler(spec, real_only, self._settings.seed)
            sampler.require_support(has_synth=False)
            if text == OVERALL_DISTANCE:
                real = sampler.shuffled.real[: spec.metric.n_subsample]
                score, floor = (
                    self._measure_distance(spec, Comparison(real, comparison.synth, real)),
                    0.0,
                )
            else:
                score = score_key(spec.key, spec.metric, comparison).score
                floor = self._get_floor(spec, real_only, len(synth))
            values |= {text: float(score), f"{text}_floor": floor}
        return values

    def _make_spec(self, text: str) -> GateSpec:
        key = GateKey("realism") if text == OVERALL_DISTANCE else GateKey.parse(text)
        metric = make_metric(key.metric, key.params, self._settings.get_metric_defaults())
        needs_labels = key.where or metric.get_label_columns([], []) is not None
        if text != OVERALL_DISTANCE and (
            isinstance(metric, Check) or metric.is_paired or needs_labels
        ):
            raise EcgenError(f"{text} is not a score of unlabelled batches; use run_gates")
        return GateSpec(key, metric)

    def _measure_distance(self, spec: GateSpec, comparison: Comparison) -> float:
        is_finite = comparison.synth.get_feature(FINITE)["finite"].all()
        if not is_finite or len(comparison.synth) < spec.metric.min_size:
            return math.nan
        with limit_blas_threads():
            return measure_overall_distance(comparison, self._settings.seed)

    def _get_floor(self, spec: GateSpec, real_only: Comparison, size: int) -> float:
        sampler = get_sampler(spec, real_only, self._settings.seed)
        if size < sampler.min_sizes[1]:
            return math.nan
        if isinstance(sampler, ReferenceSampler):
            stored = sampler.get_floor(spec.key, min(size, spec.metric.n_subsample or size))
            return stored[0].mean if stored else math.nan
        size = min(size, sampler.get_max_sizes(has_synth=False)[1])

        def compute_floor() -> float:
            sample = sampler.select(sampler.get_sizes_for(size))
            with suppress(CannotMeasureError):
                splits = sampler.draw_real_splits(sample, size, spec.metric.split_count)
                results = score_splits(spec.metric, sample, splits)
                return float(nanmean(np.array(list(map(spec.key.get_score, results)))))
            return math.nan

        return real_only.memoize(("floor", str(spec.key), size), compute_floor)


def _require_known_rate(synth: EcgSet, real: EcgSet) -> None:
    """Refuse to guess. Early samples do not show their rate, and no header shows the assumption."""
    if "fs" in synth.assumed and inherit_metadata(synth, real).fs != real.fs:
        raise EcgenError(
            f"the batches have {synth.shape[2]} samples and the real set {real.shape[2]} at "
            f"{real.fs:g} Hz; pass the batches' rate as fs={{'synth': ...}}"
        )
