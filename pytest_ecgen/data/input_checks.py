"""Detection of incorrect set metadata, which gates would report as a generator defect."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pytest_ecgen.arrays import Array
from pytest_ecgen.data import signal_checks
from pytest_ecgen.data.align import inherit_metadata
from pytest_ecgen.data.ecg_set import EcgSet
from pytest_ecgen.data.leads import STANDARD_LEADS
from pytest_ecgen.data.limits import MAX_SAMPLE_MAGNITUDE
from pytest_ecgen.data.signal_checks import SignalQuality
from pytest_ecgen.data.sources import MAX_CHUNK_SAMPLES
from pytest_ecgen.data.transforms import PER_RECORDING_SUFFIX
from pytest_ecgen.data.units import NORMALIZED_UNIT
from pytest_ecgen.errors import EcgenError
from pytest_ecgen.options import spell_option

MAX_PREVIEW_RECORDINGS = 24
MAX_PREVIEW_SAMPLES = 10_000
MIN_UNIT_RATIO = 50.0
"""Units differ by 1000 and ADC gains by 200; a generator's gain error is far smaller."""
EXACT_TOLERANCE = 0.005
COMMON_RATES = (100, 125, 250, 500, 1000, 2000)
TYPICAL_BPM = 73
TYPICAL_SECONDS = 10


@dataclass(frozen=True)
class _Preview:
    """A few finite recordings, evenly spaced over a set."""

    role: str
    set_name: str
    ecg_set: EcgSet

    @cached_property
    def signals(self) -> Array:
        row_count, lead_count, sample_count = self.ecg_set.shape
        preview_count = min(
            row_count,
            MAX_PREVIEW_RECORDINGS,
            max(3, MAX_CHUNK_SAMPLES // (lead_count * sample_count)),
        )
        signals = self.ecg_set.read(np.linspace(0, row_count - 1, preview_count).astype(np.intp))[
            ..., :MAX_PREVIEW_SAMPLES
        ]
        return signals[np.abs(signals).max(axis=(1, 2)) <= MAX_SAMPLE_MAGNITUDE]

    @cached_property
    def quality(self) -> SignalQuality:
        return signal_checks.classify_quality(self.signals)

    @cached_property
    def amplitude(self) -> float:
        return signal_checks.compute_amplitude(self.signals)

    @cached_property
    def _scaling_errors(self) -> signal_checks.ScalingErrors:
        return signal_checks.measure_scaling_errors(self.signals)

    def detect_normalization(self, tolerance: float) -> str | None:
        return signal_checks.detect_normalization(self.signals, self._scaling_errors, tolerance)

    @property
    def likely_unit(self) -> str:
        return "uV" if self.amplitude > 30 else "V" if self.amplitude < 0.03 else "mV"


def check_inputs(real: EcgSet, synth: EcgSet, normalize: str | None = None) -> list[str]:
    """Return notes for the header. Raise if the signals contradict the assumed metadata."""
    real_preview = _Preview("real", "real", inherit_metadata(real, synth))
    synth_preview = _Preview("synthetic", "synth", inherit_metadata(synth, real))
    if real_preview.quality is SignalQuality.FLAT:
        return []
    # The unit and lead order of a flat or noisy output cannot be inferred; the gates fail it.
    is_comparable = synth is not real and synth_preview.quality >= real_preview.quality
    previews = [real_preview, synth_preview] if is_comparable else [real_preview]
    errors, notes = [], []
    if is_comparable and not normalize:
        errors += _check_normalization(real_preview, synth_preview) or _check_units(
            real_preview, synth_preview
        )
    errors += _check_rate(real_preview)
    # A rate that is implausible where the real set's would be plausible is no generator defect.
    if is_comparable and (real_fs := real_preview.ecg_set.fs) != synth_preview.ecg_set.fs:
        at_real_rate = replace(synth_preview, ecg_set=synth_preview.ecg_set.replace(fs=real_fs))
        errors += [] if _check_rate(at_real_rate) else _check_rate(synth_preview)
    for preview in previews:
        errors += _check_lead_order(preview)
    if errors:
        raise EcgenError(". Also, ".join(errors))

    if is_comparable:
        notes += _check_rate(synth_preview)  # a note only: it may be a generator defect
    for preview in previews:
        unit = preview.likely_unit
        unstated = "units" in preview.ecg_set.assumed and not normalize
        if unstated and unit != "mV" and signal_checks.estimate_beat_timing(preview.signals):
            notes.append(
                f"{preview.role}: a lead spans about {preview.amplitude:.3g}, which looks like "
                f"{unit} and not mV ({spell_option('units', unit)})"
            )
    return notes


def _check_normalization(real: _Preview, synth: _Preview) -> list[str]:
    # Generated ECGs are only approximately normalized, and sines are as close by chance.
    tolerance = 0.25 if real.quality is SignalQuality.IMPULSIVE else EXACT_TOLERANCE
    if _imitates_minmax(real, synth):
        return []
    pairs = [(synth, real), (real, synth)]
    modes = [(preview.detect_normalization(tolerance), preview, other) for preview, other in pairs]
    # Per-lead scaling cannot be undone, so it takes precedence if the modes differ.
    for mode, preview, other in sorted(
        modes, key=lambda item: PER_RECORDING_SUFFIX in (item[0] or "")
    ):
        if mode and mode != other.detect_normalization(2 * tolerance):
            scaling = "z-scored" if mode.startswith("zscore") else "scaled to a fixed range"
            scope = "recording" if mode.endswith(PER_RECORDING_SUFFIX) else "lead"
            return [
                f"the {preview.role} set ({preview.ecg_set.origin}) is {scaling} per {scope} "
                f"and the {other.role} set is not; pass {spell_option('normalize', mode)} "
                "to normalize both"
            ]
    for preview, other in pairs:
        unstated = preview.ecg_set.units == NORMALIZED_UNIT and other.ecg_set.units is None
        if unstated and not other.detect_normalization(tolerance):
            return [
                f"the {preview.role} set ({preview.ecg_set.origin}) is normalized (NU); pass "
                f"{spell_option('normalize', 'zscore_recording')} to normalize both, or "
                f"{spell_option('units', NORMALIZED_UNIT, other.set_name)} "
                f"if the {other.role} set already is"
            ]
    return []


def _imitates_minmax(real: _Preview, synth: _Preview) -> bool:
    """Return whether `real` is min-max scaled, and `synth` is on its scale but not scaled."""
    real_mode, synth_mode = (each.detect_normalization(EXACT_TOLERANCE) for each in (real, synth))
    return (
        (real_mode or "").startswith("minmax")
        and synth_mode is None
        and signal_checks.is_on_minmax_scale(synth.signals, real.signals)
    )


def _check_units(real: _Preview, synth: _Preview) -> list[str]:
    smaller, larger = sorted((real, synth), key=lambda preview: preview.amplitude)
    unstated = [preview for preview in (real, synth) if "units" in preview.ecg_set.assumed]
    if larger.amplitude < MIN_UNIT_RATIO * smaller.amplitude or not unstated:
        return []
    options = [
        spell_option("units", preview.likely_unit, preview.set_name)
        for preview in unstated
        if preview.likely_unit != "mV"
    ]
    advice = f"pass {spell_option('units')}"
    if options:
        advice = f"if that is its unit, pass {' '.join(options)}"
    return [
        f"the {larger.role} set ({larger.ecg_set.origin}) is about "
        f"{float(f'{larger.amplitude / smaller.amplitude:.1g}'):,.0f} times as large as the "
        f"{smaller.role} set ({smaller.ecg_set.origin}), and a unit is not stated; {advice}"
    ]


def _check_rate(preview: _Preview) -> list[str]:
    if "fs" not in preview.ecg_set.assumed or preview.quality is not SignalQuality.IMPULSIVE:
        return []
    if (timing := signal_checks.estimate_beat_timing(preview.signals)) is None:
        return []
    fs, (interval, width) = preview.ecg_set.fs, timing
    bpm, qrs_ms = 60 * fs / interval, 1000 * width / fs
    # Arrhythmia changes only the interval; an incorrect fs also changes the QRS width.
    too_fast = bpm > 260 or (bpm > 110 and qrs_ms < 24)
    too_slow = bpm < 22 or (bpm < 45 and qrs_ms > 72)
    if not (too_fast or too_slow):
        return []
    likely_fs = preview.ecg_set.shape[2] / TYPICAL_SECONDS
    if likely_fs not in COMMON_RATES or not 50 <= 60 * likely_fs / interval <= 120:
        likely_fs = min(
            COMMON_RATES, key=lambda rate: abs(np.log(60 * rate / interval / TYPICAL_BPM))
        )
    option = spell_option("fs", int(likely_fs), preview.set_name)
    if option.startswith("--"):
        option += " (with no prefix for both sets)"
    return [
        f"at the assumed {fs:g} Hz the {preview.role} set ({preview.ecg_set.origin}) beats "
        f"{bpm:.0f} times a minute with too {'narrow' if too_fast else 'wide'} a QRS; "
        f"state its rate, perhaps {option}"
    ]


def _check_lead_order(preview: _Preview) -> list[str]:
    unnamed = (
        "leads" in preview.ecg_set.assumed and tuple(preview.ecg_set.lead_names) == STANDARD_LEADS
    )
    if not unnamed or (order := signal_checks.infer_lead_order(preview.signals)) is None:
        return []
    return [
        f"the limb leads of the {preview.role} set ({preview.ecg_set.origin}) are not in the "
        f"standard order; pass {spell_option('leads', order, preview.set_name)}"
    ]
