"""Metrics: functions of per-recording features."""

from pytest_ecgen.metrics.base import BaseMetric, MetricResult
from pytest_ecgen.metrics.conditional import adherence
from pytest_ecgen.metrics.distribution import (
    FDMetric,
    MMDMetric,
    NNDistMetric,
    PRDistMetric,
    SWDMetric,
)
from pytest_ecgen.metrics.dtw import DTWMetric
from pytest_ecgen.metrics.embedding import FEDMetric
from pytest_ecgen.metrics.overview import distribution_metrics
from pytest_ecgen.metrics.pairwise import (
    CosineMetric,
    CurveFrechetMetric,
    EuclideanMetric,
    MSEMetric,
    PearsonMetric,
    RMSEMetric,
)
from pytest_ecgen.metrics.registry import AVAILABLE_METRICS, CORE_METRICS
from pytest_ecgen.metrics.rhythm import HeartRateMetric, HRVMetric
from pytest_ecgen.metrics.spectral import PSDMetric, SpectralEntropyMetric
from pytest_ecgen.metrics.value_distribution import JSDivMetric, KSTestMetric
from pytest_ecgen.metrics.waveform import MAEMetric, PRDMetric, PSNRMetric, SQIMetric, SSIMMetric
from pytest_ecgen.models.classifier import fit_classifier
from pytest_ecgen.stats.distances import frechet_distance

__all__ = [
    "AVAILABLE_METRICS",
    "CORE_METRICS",
    "BaseMetric",
    "CosineMetric",
    "CurveFrechetMetric",
    "DTWMetric",
    "EuclideanMetric",
    "FDMetric",
    "FEDMetric",
    "HRVMetric",
    "HeartRateMetric",
    "JSDivMetric",
    "KSTestMetric",
    "MAEMetric",
    "MMDMetric",
    "MSEMetric",
    "MetricResult",
    "NNDistMetric",
    "PRDMetric",
    "PRDistMetric",
    "PSDMetric",
    "PSNRMetric",
    "PearsonMetric",
    "RMSEMetric",
    "SQIMetric",
    "SSIMMetric",
    "SWDMetric",
    "SpectralEntropyMetric",
    "adherence",
    "distribution_metrics",
    "fit_classifier",
    "frechet_distance",
]
