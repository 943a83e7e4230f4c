"""Recordings as traces on ECG paper, in millimetres."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pytest_ecgen.arrays import Array
from pytest_ecgen.data.ecg_set import EcgSet
from pytest_ecgen.data.limits import MAX_SAMPLE_MAGNITUDE
from pytest_ecgen.data.units import NORMALIZED_UNIT
from pytest_ecgen.features.block import Block
from pytest_ecgen.features.faults import FAULTS
from pytest_ecgen.features.store import FeatureTable
from pytest_ecgen.metrics.comparison import Comparison
from pytest_ecgen.metrics.privacy.copies import describe_alignment
from pytest_ecgen.metrics.privacy.tables import get_untruncated

MM_PER_S, MM_PER_MV = 25, 10
MAX_SECONDS = 10
MAX_LEADS = 12
_SAMPLE_COUNT, _COUNT_PER_FAULT, _MAX_COPIES = 3, 3, 20
_SIZE_FAULTS = ("huge", "outlier", "outlier_lead")
_MAX_POINTS = 2500
_STEPS_PER_MM = 10
_SQUARE_MM, _MIN_EXTENT_MM, _MAX_EXTENT_MM = 5, 10, 30

Strip = dict[str, Any]


@dataclass(frozen=True)
class StripRenderer:
    comparison: Comparison
    gain: float
    """Millimetres for one unit."""
    unit: str

    @classmethod
    def from_real_set(cls, comparison: Comparison, real: FeatureTable) -> StripRenderer:
        if real.ecg_set.units != NORMALIZED_UNIT:
            return cls(comparison, MM_PER_MV, "mV")
        typical_span = float(np.median(np.ptp(real[:20].read(), axis=-1))) or 1.0
        return cls(comparison, float(f"{15 / typical_span:.1g}"), "normalized unit")

    @property
    def scale(self) -> str:
        return f"{MM_PER_S} mm/s, {self.gain:g} mm/{self.unit}"

    def render_samples(self, sides: Mapping[str, FeatureTable]) -> list[Strip]:
        return [
            self._render_recording(side, sample.ecg_set, row, self._get_default_lead())
            for side, sample in sides.items()
            for row in sample.rows[:_SAMPLE_COUNT]
        ]

    def render_all_leads(self, sides: Mapping[str, FeatureTable]) -> dict[str, list[Strip]]:
        leads = range(len(self._leads[:MAX_LEADS]))
        return {
            side: [
                self._render_recording(side, sample.ecg_set, sample.rows[0], lead) for lead in leads
            ]
            for side, sample in sides.items()
        }

    def render_faults(self, recordings: Mapping[str, Sequence[int]]) -> dict[str, Any]:
        """The first recordings with each fault. Faults alternate, so truncation drops none."""
        synth = self.comparison.synth.ecg_set
        strips = [
            self._render_recording(
                "synthetic",
                synth,
                row,
                self._find_faulty_lead(fault, _read_recording(synth, row)),
                fault,
            )
            for rank in range(_COUNT_PER_FAULT)
            for fault, rows in recordings.items()
            for row in rows[rank : rank + 1]
        ]
        return {"strips": strips, "count": sum(map(len, recordings.values()))}

    def render_copies(self, copies: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
        return {"strips": list(map(self._render_copy, copies[:_MAX_COPIES])), "count": len(copies)}

    @property
    def _leads(self) -> list[str]:
        return self.comparison.leads

    def _get_default_lead(self) -> int:
        return self._leads.index("II") if "II" in self._leads else 0

    def _find_faulty_lead(self, fault: str, signals: Array) -> int:
        if np.isnan(signals).any():
            return int(np.isnan(signals).sum(axis=1).argmax())
        fs = self.comparison.fs
        leads = FAULTS.compute(Block(signals[:, None], fs, ("",)))  # each lead as a recording
        leads |= {"flat_lead": -leads["span"], **dict.fromkeys(_SIZE_FAULTS, leads["span"])}
        return int(leads[fault].argmax()) if fault in leads else self._get_default_lead()

    def _render_recording(
        self, side: str, ecg_set: EcgSet, row: int, lead: int, fault: str = ""
    ) -> Strip:
        caption = f"{side} {row}, lead {self._leads[lead]}"
        caption += f": {fault.replace('_', ' ')}" if fault else ""
        return self._render_strip(caption, {side: _read_recording(ecg_set, row)[lead]}, ecg_set.fs)

    def _render_copy(self, copy: Mapping[str, Any]) -> Strip:
        comparison, lead = self.comparison, self._get_default_lead()
        synth, train = (get_untruncated(x).ecg_set for x in (comparison.synth, comparison.train))
        source = _read_recording(train, copy["source"])[lead]
        synthetic = _read_recording(synth, copy["synthetic"])[lead]
        indices = (np.arange(len(synthetic)) - round(copy["shift_s"] * train.fs)) / copy["stretch"]
        aligned = np.interp(indices, np.arange(len(source)), source, period=len(source))
        caption = (
            f"synthetic {copy['synthetic']} over training {copy['source']}, "
            f"lead {self._leads[lead]}: {describe_alignment(copy)}"
        )
        return self._render_strip(caption, {"source": aligned, "synthetic": synthetic}, synth.fs)

    def _render_strip(self, caption: str, signals: Mapping[str, Array], fs: float) -> Strip:
        shown = {side: signal[: round(MAX_SECONDS * fs)] for side, signal in signals.items()}
        heights = {side: self.gain * _subtract_median(signal) for side, signal in shown.items()}
        combined = np.nan_to_num(np.concatenate(list(heights.values())))
        above, below = _round_extent(combined.max()), _round_extent(-combined.min())
        if combined.max() > above or combined.min() < -below:
            caption += f" (runs off the paper, to {np.abs(combined).max() / self.gain:.3g})"
        width = len(combined) / len(heights) / fs * MM_PER_S
        points = {
            side: _decimate(np.clip(above - mm, -1, above + below + 1))
            for side, mm in heights.items()
        }
        return {
            "caption": caption,
            "width": round(width, 2),
            "height": above + below,
            "steps": [max(map(len, points.values())), (above + below) * _STEPS_PER_MM],
            "traces": {side: _format_path(mm * _STEPS_PER_MM) for side, mm in points.items()},
        }


def _read_recording(ecg_set: EcgSet, row: int) -> Array:
    """One recording, with NaN for each unusable sample."""
    signals = ecg_set.read(np.array([row]))[0]
    return np.where(np.abs(signals) <= MAX_SAMPLE_MAGNITUDE, signals, np.nan)


def _subtract_median(signal: Array) -> Array:
    return signal if np.isnan(signal).all() else signal - np.nanmedian(signal)


def _round_extent(mm: float) -> int:
    """Whole squares of paper for this deflection."""
    return min(max(_SQUARE_MM * math.ceil(mm / _SQUARE_MM), _MIN_EXTENT_MM), _MAX_EXTENT_MM)


def _decimate(values: Array) -> Array:
    """Each stretch's two extremes in their order, so that no peak and no gap is lost."""
    if len(values) <= _MAX_POINTS:
        return values
    starts = np.linspace(0, len(values), _MAX_POINTS // 2, endpoint=False).astype(np.intp)
    low, high = np.minimum.reduceat(values, starts), np.maximum.reduceat(values, starts)
    rising = values[np.append(starts[1:], len(values)) - 1] >= values[starts]
    return np.where(rising, [low, high], [high, low]).T.ravel()


def _format_path(values: Array) -> str:
    """An SVG path with one step to the right for each value, and a gap for each NaN."""
    finite = np.flatnonzero(~np.isnan(values))
    runs = np.split(finite, np.flatnonzero(np.diff(finite) > 1) + 1)
    parts = []
    for run in (run for run in runs if len(run) > 1):
        levels = np.rint(values[run]).astype(int)
        steps = " ".join(f"1 {step}" for step in np.diff(levels).tolist())
        parts.append(f"M{run[0]} {levels[0]}l{steps}".replace(" -", "-"))
    return "".join(parts)
