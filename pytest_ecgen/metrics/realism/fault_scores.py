"""Per-recording scores that rise with one kind of fault, from the feature columns."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from pytest_ecgen.arrays import Array, Columns
from pytest_ecgen.features.columns.column import ALL_LEADS
from pytest_ecgen.features.columns.waveform import RMS
from pytest_ecgen.metrics.realism.column_table import ColumnTable, compute_quantiles

_MIN_IQR = 0.02


class _Measures(dict[str, Array]):
    """The whole-recording columns by description, in logs where positive; NaN for a missing one."""

    def __init__(self, table: ColumnTable) -> None:
        leads = [
            column.location for column in table.columns if column.description == RMS.description
        ]
        locations = ("", ALL_LEADS if ALL_LEADS in leads else leads[0])
        self.row_count = len(table.values)
        self.bands: dict[str, list[Array]] = {"wander": [], "size": [], "noise": []}
        for column, values in zip(table.columns, table.values.T, strict=True):
            if column.location in locations:
                self[column.description] = values
                if column.group.startswith("power from"):
                    self.bands[column.topic].append(values)

    def __missing__(self, description: str) -> Array:
        return np.full(self.row_count, np.nan, np.float32)


class Fault(NamedTuple):
    description: str
    list_terms: Callable[[_Measures], list[Array]]
    """The score is the mean of these terms, each in real IQRs."""


def _list_extra_beat_terms(x: _Measures) -> list[Array]:
    residual = x["beat-to-beat change"] - x[RMS.description]
    shortest_rr_share = np.maximum(1 - np.exp(x["shortest RR under median by"]), 1e-3)
    peak_rate = x["heart rate"] - np.log(shortest_rr_share)
    # The shortest RR counts twice: ectopic beats are dissimilar too, but respect a refractory time.
    return [residual, x["beat-to-beat change in QRS size"], peak_rate, peak_rate]


# The keys are names in baseline.yaml and limits.yaml. Where several rise, the first is named.
FAULTS = {
    "noisy": Fault("high-frequency noise", lambda x: x.bands["noise"][-2:]),
    "smooth": Fault(
        "little high-frequency content", lambda x: [-band for band in x.bands["noise"]]
    ),
    "wandering": Fault("baseline wander", lambda x: x.bands["wander"]),
    "large": Fault("large amplitudes", lambda x: [x[RMS.description]]),
    "small": Fault("small amplitudes", lambda x: [-x[RMS.description]]),
    "tonal": Fault("a narrowband tone", lambda x: [x["power of the strongest tone"]]),
    "spiky": Fault("spikes", lambda x: [x["spike / QRS sharpness"]]),
    "extra beats": Fault("extra, dissimilar beats", _list_extra_beat_terms),
    "reversed": Fault("slopes that suggest reversed time", lambda x: [x["slope skewness"]]),
    "asynchronous": Fault("leads out of step", lambda x: [-x["synchrony with other leads"]]),
}


def compute_fault_scores(table: ColumnTable) -> Columns:
    """Return a score per recording for each of `FAULTS` that applies, and for each column group.

    A group's score is its most unusual column, so it also finds a fault in one lead.
    """
    magnitudes = np.nan_to_num(table.scale_to_real(table.values)[:, 1])
    by_group = {name: magnitudes[:, indices].max(axis=1) for name, indices in table.groups.items()}
    return dict(_score_named_faults(table)) | by_group


def _score_named_faults(table: ColumnTable) -> Iterator[tuple[str, Array]]:
    measures = _Measures(table)
    for name, fault in FAULTS.items():
        terms = np.transpose(fault.list_terms(measures))
        if np.isfinite(terms[: table.real_count]).any():
            low, median, high = compute_quantiles(terms[: table.real_count], (0.25, 0.5, 0.75))
            scaled = np.arcsinh((terms - median) / np.maximum(high - low, _MIN_IQR))
            yield name, np.nan_to_num(scaled).mean(axis=1)
