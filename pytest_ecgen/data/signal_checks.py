"""Estimation of scale, beat timing and lead order from recordings without metadata.

Every function takes finite recordings as (recordings, leads, samples).
"""

from enum import IntEnum
from itertools import permutations

import numpy as np

from pytest_ecgen.arrays import Array
from pytest_ecgen.data.leads import CHEST_LEADS, DERIVED_LEADS
from pytest_ecgen.data.transforms import PER_RECORDING_SUFFIX

type ScalingErrors = dict[str, tuple[Array, Array]]
"""For each suffix of a normalization mode, the errors as z-scores and as min-max values."""


class SignalQuality(IntEnum):
    """Signal classes, in increasing order of similarity to an ECG."""

    FLAT = 0
    NOISE = 1
    SMOOTH = 2
    IMPULSIVE = 3


def _center_and_scale(signals: Array) -> Array:
    """Subtract each lead's mean, and scale each recording to a peak of 1."""
    centered = signals - signals[..., :1]
    centered -= centered.mean(axis=-1, keepdims=True)
    peak = np.abs(centered).max(axis=(1, 2), keepdims=True)
    return centered / np.where(peak > 0, peak, 1)


def compute_amplitude(signals: Array) -> float:
    """Return the median peak-to-peak range of a lead."""
    return float(np.median(np.ptp(signals, axis=-1))) if len(signals) else 0.0


def classify_quality(signals: Array) -> SignalQuality:
    if compute_amplitude(signals) == 0 or signals.shape[-1] < 8:
        return SignalQuality.FLAT
    centered = _center_and_scale(signals)
    slopes = np.square(centered[..., 2:] - centered[..., :-2])
    slope_power, power = slopes.mean(axis=-1), np.square(centered).mean(axis=-1)
    is_varying = slope_power > 1e-12
    if not is_varying.any():
        return SignalQuality.NOISE
    kurtosis = np.square(slopes).mean(axis=-1)[is_varying] / slope_power[is_varying] ** 2
    if np.median(kurtosis) > 5:  # Gaussian noise has 3, and a sine 1.5
        return SignalQuality.IMPULSIVE
    return (
        SignalQuality.NOISE
        if np.median(slope_power[is_varying] / power[is_varying]) > 1.6
        else SignalQuality.SMOOTH
    )


def _measure_errors_along(signals: Array, axes: int | tuple[int, int]) -> tuple[Array, Array]:
    """Return how far each varying signal is from z-scores, and from the range [0, 1] or [-1, 1]."""
    minimum, maximum = signals.min(axis=axes), signals.max(axis=axes)
    zscore_error = np.maximum(np.abs(signals.mean(axis=axes)), np.abs(signals.std(axis=axes) - 1))
    minmax_error = np.maximum(np.minimum(np.abs(minimum), np.abs(minimum + 1)), np.abs(maximum - 1))
    return zscore_error[maximum > minimum], minmax_error[maximum > minimum]


def measure_scaling_errors(signals: Array) -> ScalingErrors:
    return {
        "": _measure_errors_along(signals, 2),
        PER_RECORDING_SUFFIX: _measure_errors_along(signals, (1, 2)),
    }


def detect_normalization(signals: Array, errors: ScalingErrors, tolerance: float) -> str | None:
    """Return the normalization mode that 90% of the signals match within `tolerance`."""
    # Per-lead scaling also normalizes whole recordings, so test strict tolerances first.
    for suffix, max_error in (
        ("", min(tolerance, 0.002)),
        (PER_RECORDING_SUFFIX, min(tolerance, 0.002)),
        ("", tolerance),
        (PER_RECORDING_SUFFIX, tolerance / 2),
    ):
        zscore_error, minmax_error = errors[suffix]
        if not len(zscore_error):
            return None
        if np.mean(zscore_error <= max_error) >= 0.9:
            return f"zscore{suffix}"
        # A sine of amplitude 1 also runs from -1 to 1.
        if (
            np.mean(minmax_error <= max_error / 4) >= 0.9
            and classify_quality(signals) is SignalQuality.IMPULSIVE
        ):
            return f"minmax{suffix}"
    return None


def is_on_minmax_scale(signals: Array, reference: Array) -> bool:
    """Return whether `signals` fill the range of a min-max scaled `reference` without being scaled.

    A generator that learned such data stays in the range if it clips, and near it otherwise.
    """
    low, high, level = reference.min(), reference.max(), reference.mean()
    # Signals in mV may have that range too, but their mean is near zero.
    has_same_level = abs(signals.mean() - level) < abs(level) / 2
    slack = (high - low) * (0.75 if has_same_level else 0.001)
    is_inside = signals.min() >= low - slack and signals.max() <= high + slack
    return bool(is_inside and compute_amplitude(signals) > compute_amplitude(reference) / 3)


def estimate_beat_timing(signals: Array) -> tuple[float, float] | None:
    """Return the median beat interval and QRS width in samples, or None if irregular.

    A beat detector needs the sampling rate, which is unknown here. Instead, group the steepest
    samples into beats by the duration-weighted median of the gaps between them.
    """
    slope_energies = np.square(signals[..., 2:] - signals[..., :-2], dtype=np.float64).sum(axis=1)
    estimates = []
    for energy in slope_energies:
        steep_indices = np.flatnonzero(energy > 0.2 * np.quantile(energy, 0.995))
        if not 4 <= len(steep_indices) <= 0.35 * len(energy):
            continue
        gaps = np.diff(steep_indices)
        sorted_gaps = np.sort(gaps)
        typical_gap = sorted_gaps[np.searchsorted(np.cumsum(sorted_gaps), sorted_gaps.sum() / 2)]
        breaks = np.flatnonzero(gaps > 0.4 * typical_gap)
        starts, ends = steep_indices[np.r_[0, breaks + 1]], steep_indices[np.r_[breaks, -1]]
        intervals = np.diff(starts)
        interval = np.median(intervals) if len(intervals) >= 3 else 0
        regular_intervals = intervals[np.abs(intervals - interval) <= 0.25 * interval]
        if interval >= 12 and regular_intervals.sum() >= 0.55 * len(energy):
            estimates.append((interval, np.median(ends - starts + 1)))
    if 2 * len(estimates) < max(len(signals), 1):
        return None
    interval, width = np.median(estimates, axis=0)
    return float(interval), float(width)


def infer_lead_order(signals: Array) -> list[str] | None:
    """Return 12 lead names if the limb-lead identities hold in a nonstandard order."""
    centered = _center_and_scale(signals)
    gram = (centered @ centered.transpose(0, 2, 1)).sum(axis=0, dtype=np.float64)
    power = np.diag(gram)
    if not (power > 0).all():
        return None
    identities = np.array(list(DERIVED_LEADS.values()))

    def compute_errors(pair: tuple[int, ...], weights: Array = identities) -> Array:
        """Return each channel's relative RMS error as each lead derived from `pair`."""
        cross_power = weights @ gram[list(pair)]
        derived_power = (cross_power[:, list(pair)] * weights).sum(axis=1, keepdims=True)
        return np.sqrt(np.maximum(derived_power - 2 * cross_power + power, 0) / power)

    # An inverted lead is a defect of the recordings, though another order may also explain it.
    signs = [(1, 1), (1, -1), (-1, 1), (-1, -1)]
    standard_error = min(
        np.diag(compute_errors((0, 1), identities * sign)[:, 2:6]).max() for sign in signs
    )
    if standard_error < 0.3:
        return None
    pair = min(permutations(range(12), 2), key=lambda pair: compute_errors(pair).min(axis=1).max())
    limb_indices = [*pair, *compute_errors(pair).argmin(axis=1).tolist()]
    # A generator satisfies the identities approximately, as do sines 30 degrees apart.
    max_error = (
        min(0.25, standard_error / 3)
        if classify_quality(signals) is SignalQuality.IMPULSIVE
        else 0.02
    )
    is_collinear = gram[pair] ** 2 > 0.98 * power[pair[0]] * power[pair[1]]
    if (
        compute_errors(pair).min(axis=1).max() > max_error
        or len(set(limb_indices)) < 6
        or is_collinear
    ):
        return None
    names, chest_names = (
        dict(zip(limb_indices, ("I", "II", *DERIVED_LEADS), strict=True)),
        iter(CHEST_LEADS),
    )
    return [names.get(channel) or next(chest_names) for channel in range(12)]
