"""The metric classes by key, including user classes for the duration of a run."""

import inspect
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from pytest_ecgen.encoders import ENCODERS, Encoder
from pytest_ecgen.errors import EcgenError, make_unknown_name_error
from pytest_ecgen.features.beats import MIN_DURATION_S
from pytest_ecgen.metrics import (
    augmentation,
    c2st,
    clinical,
    conditional,
    critic,
    distribution,
    diversity,
    dtw,
    embedding,
    lead_relations,
    overview,
    pairwise,
    quality,
    reconstruction,
    rhythm,
    spectral,
    validity,
    value_distribution,
    waveform,
)
from pytest_ecgen.metrics.base import BaseMetric
from pytest_ecgen.metrics.model_values import MODEL_VALUES
from pytest_ecgen.metrics.privacy import PRIVACY_CHECKS
from pytest_ecgen.metrics.privacy.memorization import MemorizationRatioMetric
from pytest_ecgen.metrics.realism.metric import RealismMetric
from pytest_ecgen.metrics.realism.tails import TailsMetric
from pytest_ecgen.metrics.subgroups import SubgroupsMetric

_CORE: list[type[BaseMetric]] = [
    embedding.FEDMetric,
    distribution.MMDMetric,
    distribution.FDMetric,
    distribution.SWDMetric,
    distribution.PRDistMetric,
    distribution.NNDistMetric,
    spectral.PSDMetric,
    spectral.SpectralEntropyMetric,
    rhythm.HeartRateMetric,
    rhythm.HRVMetric,
    waveform.PRDMetric,
    waveform.MAEMetric,
    waveform.PSNRMetric,
    waveform.SSIMMetric,
    dtw.DTWMetric,
    waveform.SQIMetric,
]
_IN_SUITE_ORDER: list[type[BaseMetric]] = [
    validity.ValidityMetric,
    *PRIVACY_CHECKS,
    RealismMetric,
    TailsMetric,
    SubgroupsMetric,
    *_CORE,
    embedding.KIDMetric,
    embedding.DensityMetric,
    embedding.CoverageMetric,
    c2st.C2STMetric,
    MemorizationRatioMetric,
    lead_relations.EinthovenMetric,
    lead_relations.LeadCorrelationMetric,
    clinical.PRIntervalMetric,
    clinical.QRSDurationMetric,
    clinical.QTIntervalMetric,
    clinical.QTcMetric,
    clinical.PDurationMetric,
    clinical.STLevelMetric,
    clinical.TAmplitudeMetric,
    quality.SNRMetric,
    quality.BaselineWanderMetric,
    quality.PowerlineMetric,
    overview.FeatureFDMetric,
    overview.FeatureMMDMetric,
    overview.FeaturePrecisionMetric,
    overview.FeatureRecallMetric,
    overview.ModeCoverageMetric,
    diversity.DiversityMetric,
    diversity.ClassDiversityMetric,
    conditional.HRAdherenceMetric,
    conditional.LabelAdherenceMetric,
    conditional.TSTRMetric,
    augmentation.AugmentationGainMetric,
    pairwise.MSEMetric,
    pairwise.RMSEMetric,
    pairwise.EuclideanMetric,
    pairwise.PearsonMetric,
    pairwise.CosineMetric,
    pairwise.CurveFrechetMetric,
    value_distribution.JSDivMetric,
    value_distribution.KSTestMetric,
    reconstruction.ReconstructionMAEMetric,
    reconstruction.ReconstructionRMSEMetric,
    reconstruction.ReconstructionMSEMetric,
    reconstruction.ReconstructionRMetric,
    critic.CriticGapMetric,
    critic.GradientPenaltyMetric,
]


BUILT_IN_METRICS = tuple(metric.name for metric in _IN_SUITE_ORDER)
CORE_METRICS = tuple(metric.name for metric in _CORE)
AVAILABLE_METRICS: dict[str, type[BaseMetric]] = {metric.name: metric for metric in _IN_SUITE_ORDER}
"""Each metric's class by its key. During a run it holds the user's own too."""


def get_parameter_names(name: str) -> list[str]:
    """Return the constructor parameters of the metric `name`, or raise if there is none."""
    if name not in AVAILABLE_METRICS:
        raise make_unknown_name_error("metric", name, [*AVAILABLE_METRICS, *MODEL_VALUES])
    return list(inspect.signature(AVAILABLE_METRICS[name]).parameters)


def get_legacy_params(name: str) -> Mapping[str, Any]:
    """Return the values that parameters had before they existed, and so in entries without them."""
    return getattr(AVAILABLE_METRICS.get(name), "legacy_params", {})


def get_recorded_method(name: str, recorded_params: Mapping[str, Any]) -> dict[str, Any]:
    """Return the defaults with which a baseline entry keeps gating after its method changed."""
    return {key: recorded_params.get(key, value) for key, value in get_legacy_params(name).items()}


def get_first_release(metric: BaseMetric, seconds: float) -> str:
    """Return the first release in which `metric` measured recordings of this duration."""
    is_wave_metric = isinstance(metric, clinical.ClinicalMetric)
    is_builtin = isinstance(metric, embedding.EmbeddingMetric) and metric.backbone == "builtin"
    earlier_min_seconds = MIN_DURATION_S if is_wave_metric else 1 if is_builtin else 0
    return "0.3.0" if seconds < earlier_min_seconds else metric.added_in


def needs_model(name: str) -> bool:
    return name in MODEL_VALUES or "critic" in get_parameter_names(name)


def make_metric(name: str, params: Mapping[str, Any], defaults: Mapping[str, Any]) -> BaseMetric:
    """Build the metric `name` from `params`, and from those of `defaults` that it takes."""
    names = get_parameter_names(name)
    for parameter in params.keys() - names:
        raise make_unknown_name_error(f"parameter of {name}", parameter, names)
    if params.get("backbone", defaults.get("backbone")) != defaults.get("backbone"):
        defaults = {**defaults, "weights": None}  # they belong to the other backbone
    arguments = {key: defaults[key] for key in names if defaults.get(key) is not None}
    metric = AVAILABLE_METRICS[name](**arguments | dict(params))
    if not metric.name:
        vars(metric)["name"] = name
    return metric


@contextmanager
def register_extensions(metrics: Iterable[Any], encoders: Iterable[Any]) -> Iterator[None]:
    """Add user classes. Each item is a class, a list of classes or a mapping from name to class."""
    new_metrics = _collect_classes(metrics, BaseMetric, [*AVAILABLE_METRICS, *MODEL_VALUES])
    new_encoders = _collect_classes(encoders, Encoder, list(ENCODERS))
    AVAILABLE_METRICS.update(new_metrics)
    ENCODERS.update(new_encoders)
    try:
        yield
    finally:
        for name in new_metrics:
            del AVAILABLE_METRICS[name]
        for name in new_encoders:
            del ENCODERS[name]


def _collect_classes(items: Iterable[Any], base: type, used_names: list[str]) -> dict[str, Any]:
    classes: dict[str, Any] = {}
    for item in items:
        if not isinstance(item, Mapping):
            members = item if isinstance(item, list | tuple) else [item]
            item = {getattr(cls, "name", ""): cls for cls in members}
        for name, cls in item.items():
            if not (isinstance(cls, type) and issubclass(cls, base)):
                raise EcgenError(f"expected a subclass of {base.__name__}, got {cls!r}")
            if not str(name).replace("-", "_").isidentifier():
                raise EcgenError(f"{cls.__name__} needs a name of letters, digits and underscores")
            if name in used_names or classes.setdefault(name, cls) is not cls:
                raise EcgenError(f"{cls.__name__} cannot be named {name!r}: the name is in use")
    return dict(sorted(classes.items()))
