"""Which features a reference summarizes, and the surrogate tables that it gives for them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NoReturn

import numpy as np

from pytest_ecgen.arrays import Array, Columns, Index
from pytest_ecgen.data.ecg_set import EcgSet
from pytest_ecgen.errors import UnsupportedError
from pytest_ecgen.features.block import Feature
from pytest_ecgen.features.descriptors import DESCRIPTORS, SHAPE
from pytest_ecgen.features.identity import IDENTITY
from pytest_ecgen.features.store import FINITE, FeatureStore, FeatureTable
from pytest_ecgen.metrics.base import BaseMetric
from pytest_ecgen.reference import surrogates
from pytest_ecgen.reference.file import select_arrays

NEEDS_RECORDINGS = "needs the real recordings, which a reference does not hold"
MOMENT_METRICS = ("fed", "fd")
"""These depend on means and covariances alone, which a reference holds exactly."""
REFERENCE_METRICS = (
    *("validity", "realism", *MOMENT_METRICS, "mmd", "swd", "psd", "spectral_entropy"),
    *("heart_rate", "hrv", "einthoven", "lead_correlation", "pr_interval", "qrs_duration"),
    *("qt_interval", "qtc", "p_duration", "st_level", "t_amplitude"),
    *("snr", "baseline_wander", "powerline", "hr_adherence"),
)
# `validity` keeps a summary of its own, and the other metrics do not read these columns.
_OMITTED_FEATURES = ("faults", "signature", "identity")
_OMITTED_COLUMNS = {"descriptors": ("mean", "variance", "range")}
_MEAN_COLUMN = "spectrum"


class MissingRecordings:
    """The source of a set whose layout alone is known."""

    def __init__(self, shape: tuple[int, int, int]) -> None:
        self.shape = shape

    def read(self, rows: Index, leads: Sequence[int] | None = None) -> NoReturn:
        raise UnsupportedError(NEEDS_RECORDINGS)


class SurrogateStore(FeatureStore):
    """Artificial rows in place of real recordings, drawn from `arrays` on first use."""

    def __init__(
        self, ecg_set: EcgSet, arrays: Columns, aggregates: Mapping[str, Any], has_moments: bool
    ) -> None:
        super().__init__(ecg_set)
        self.arrays, self.aggregates, self.has_moments = arrays, aggregates, has_moments
        self._columns: dict[str, Columns] = {
            FINITE.name: {"finite": np.ones(len(self), bool)},
            IDENTITY.name: {"digest": np.arange(len(self))},
        }

    def measure_missing(self, features: Iterable[Feature], rows: Index) -> None:
        """There is nothing to precompute."""

    def get_rows(self, feature: Feature, rows: Index) -> Columns:
        if feature.name not in self._columns:
            draw = self._draw_moments if self.has_moments else self._draw_distribution
            self._columns[feature.name] = draw(feature)
        return {name: values[rows] for name, values in self._columns[feature.name].items()}

    def _draw_moments(self, feature: Feature) -> Columns:
        metric = "fd" if feature in (DESCRIPTORS, SHAPE) else "fed"
        rows = surrogates.draw_moments(select_arrays(self.arrays, f"moments/{metric}/"), len(self))
        if metric == "fed":
            return {"embedding": rows}
        return (
            {"shape_descriptors": rows[..., 7:]}
            if feature == SHAPE
            else {"descriptors": rows[..., :7]}
        )

    def _draw_distribution(self, feature: Feature) -> Columns:
        if not (arrays := select_arrays(self.arrays, f"features/{feature.name}/")):
            raise UnsupportedError(NEEDS_RECORDINGS)
        rows = surrogates.draw_distribution(arrays, self.aggregates["sampled_patients"], len(self))
        columns = {}
        for name, indices in select_arrays(arrays, "indices/").items():
            columns[name] = rows[:, indices.ravel()].reshape(len(self), *indices.shape[1:])
        if "mean" in arrays:
            columns[_MEAN_COLUMN] = np.broadcast_to(
                arrays["mean"], (len(self), *arrays["mean"].shape)
            )
        if "pnn50" in columns:
            # A share of few RR changes, whose histogram would not match a smooth one.
            change_counts = np.maximum(columns["beats"] - 2, 1)
            columns["pnn50"] = np.rint(columns["pnn50"].clip(0, 1) * change_counts) / change_counts
        return columns


def summarize_features(
    metrics: Iterable[BaseMetric], whole: FeatureTable, sample: FeatureTable
) -> Columns:
    """Return the arrays of a `SurrogateStore`. `sample` has one recording per patient."""
    arrays: Columns = {}
    features: dict[Feature, None] = {}
    for metric in metrics:
        if metric.name in MOMENT_METRICS:
            tables = [whole.get_feature(feature) for feature in metric.get_features()]
            values = np.concatenate([next(iter(table.values())) for table in tables], axis=-1)
            arrays |= _add_prefix(surrogates.summarize_moments(values), f"moments/{metric.name}/")
        else:
            features |= dict.fromkeys(metric.get_features())
    for feature in (feature for feature in features if feature.name not in _OMITTED_FEATURES):
        columns = sample.get_feature(feature)
        for name in _OMITTED_COLUMNS.get(feature.name, ()):
            del columns[name]
        arrays |= _add_prefix(_summarize_columns(columns), f"features/{feature.name}/")
    return arrays


def _summarize_columns(columns: Columns) -> Columns:
    arrays: Columns = {}
    if _MEAN_COLUMN in columns:
        arrays["mean"] = columns.pop(_MEAN_COLUMN).mean(axis=0)
    parts: list[Array] = []
    for name, values in columns.items():
        start = sum(part.shape[1] for part in parts)
        indices = np.arange(start, start + values[0].size, dtype=np.int32)
        arrays[f"indices/{name}"] = indices.reshape(1, *values.shape[1:])
        parts.append(values.reshape(len(values), -1))
    return arrays | surrogates.summarize_distribution(np.hstack(parts))


def _add_prefix(arrays: Columns, prefix: str) -> Columns:
    return {prefix + name: np.ascontiguousarray(values) for name, values in arrays.items()}
