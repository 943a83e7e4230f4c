"""Bare scores, with no floors and no verdict."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pytest_ecgen.errors import make_unknown_name_error
from pytest_ecgen.gates.key import GateKey
from pytest_ecgen.metrics.base import HIGHER_IS_BETTER, BaseMetric, MetricResult
from pytest_ecgen.metrics.comparison import Comparison
from pytest_ecgen.metrics.registry import CORE_METRICS, make_metric
from pytest_ecgen.metrics.scoring import precompute_whole_sets, score_whole_sets
from pytest_ecgen.run.candidate import CandidateFactory
from pytest_ecgen.run.inputs import open_set
from pytest_ecgen.settings import DEFAULT_GENERATOR, Settings, group_by_set


def evaluate(
    real: Any,
    synth: Any,
    metrics: Iterable[str] | Mapping[str, Mapping[str, Any]] | None = None,
    *,
    fs: float | Mapping[str, float] | None = None,
    lead_names: Sequence[str] | Mapping[str, Sequence[str]] | None = None,
    units: str | Mapping[str, str] | None = None,
    labels: Any = None,
    train: Any = None,
    normalize: str | None = None,
    seed: int = 42,
    backbone: str | None = None,
    weights: str | Path | None = None,
    device: str | None = None,
    batch_size: int | None = None,
) -> dict[str, MetricResult]:
    """Score two sets in one pass over them, with no floors and no verdict.

    Args:
        real, synth, train: Each an `EcgSet`, a path, or an array or tensor of
            (recordings, leads, samples). `train` defaults to `real`.
        metrics: Gate keys such as "fed" or "mmd[lead=II,where.MI=1]", or a mapping from key to
            the metric's parameters. The default is the sixteen `CORE_METRICS`.
        fs, lead_names, units, labels: The rate in Hz, the lead names, the unit (default mV) and
            the labels of sets that do not state their own. A mapping with the keys "real",
            "synth" or "train" gives each set its own value.
        normalize: "zscore_recording", "minmax_recording", "zscore" or "minmax", for all sets.
        seed: Seeds the subsampling.
        backbone, weights, device, batch_size: The encoder of the metrics on embeddings.

    Returns:
        Each key's result. A metric that cannot measure has a NaN `score` and a `reason`.
    """
    texts = CORE_METRICS if metrics is None else [metrics] if isinstance(metrics, str) else metrics
    defaults = {"backbone": backbone, "weights": weights, "device": device}
    defaults |= {"batch_size": batch_size, "seed": seed}  # type: ignore[dict-item]
    requests = {}
    for text in texts:
        key, params = GateKey.parse(text), texts[text] if isinstance(texts, Mapping) else None
        requests[text] = key, make_metric(key.metric, {**(params or {}), **key.params}, defaults)

    settings = Settings(metadata=group_by_set(fs=fs, leads=lead_names, units=units, labels=labels))
    train = None if train is None else open_set(settings, train, "train")
    factory = CandidateFactory(open_set(settings, real, "real"), train, normalize)
    candidate = factory.make_candidate(DEFAULT_GENERATOR, open_set(settings, synth, "synth"))
    comparison = candidate.comparison
    precompute_whole_sets(
        (metric, comparison.select_subgroup(key.where)) for key, metric in requests.values()
    )
    return {text: score_key(*request, comparison) for text, request in requests.items()}


def score_key(key: GateKey, metric: BaseMetric, comparison: Comparison) -> MetricResult:
    """Return the result on the whole sets, with the key's field or lead as its `score`."""
    if key.lead is not None and key.lead not in comparison.leads:
        raise make_unknown_name_error("lead", key.lead, comparison.leads)
    result = score_whole_sets(metric, comparison.select_subgroup(key.where, metric))
    if direction := metric.field_directions.get(key.field):
        result = replace(result, higher_is_better=HIGHER_IS_BETTER[direction])
    return replace(result, score=key.get_score(result))
