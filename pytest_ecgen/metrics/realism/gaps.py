"""Each column group's distance from the real set, and its change since a baseline."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from pytest_ecgen.arrays import Array
from pytest_ecgen.features.columns.column import ALL_LEADS, FeatureColumn
from pytest_ecgen.metrics.check import Groups
from pytest_ecgen.metrics.realism.causes import MAX_CAUSES, Causes
from pytest_ecgen.metrics.realism.column_table import ColumnTable
from pytest_ecgen.metrics.realism.formatting import format_change
from pytest_ecgen.metrics.realism.overall import SampledShifts
from pytest_ecgen.stats.decision import compute_gap_step

type Gaps = dict[str, dict[str, Any]]

_MIN_CHANGE_SHARE = 0.3
# In real IQRs.
_MIN_REPORTED_SHIFT = 0.2
_SIZE_KEY = "recordings"


def measure_gaps(
    table: ColumnTable, causes: Causes, sensitivity: Array, rng: np.random.Generator
) -> dict[str, Any]:
    """Return `gaps`, and the overall `distance` with its SDs, as fields of `extra`.

    A group's gap is the RMS shift of its columns' means and mean magnitudes, in real IQRs.
    `primary` is the group's first all-lead column, whose median a baseline stores.
    """
    real, synth = np.split(table.deviations, [table.real_count])
    shifts = SampledShifts.measure(real, synth, rng)
    members, iqr = table.groups, table.real_median_iqr[1]
    sensitivities = np.square(sensitivity).mean(axis=0)
    gaps = {}
    for group, indices in members.items():
        primary = next(
            (c for c in indices if table.columns[c].location in ("", ALL_LEADS)), indices[0]
        )
        gaps[group] = {
            "distance": math.sqrt(shifts.squares[indices].mean()),
            "noise": float(np.sqrt(shifts.synth_draws[:, indices].mean(axis=1)).std()),
            "real_noise": float(np.sqrt(shifts.real_draws[:, indices].mean(axis=1)).std()),
            "sampling": float(shifts.variances[indices].mean()),
            "real_sampling": float(shifts.real_variances[indices].mean()),
            "sensitivity": math.sqrt(sensitivities[indices].mean()),
            "cause": causes.describe_column(indices[int(causes.priority[indices].argmax())]),
            "primary": dict(vars(table.columns[primary])),
            "real": float(causes.real[1, primary]),
            "synth": float(np.nan_to_num(causes.synth[1, primary], nan=causes.real[1, primary])),
            "iqr": float(iqr[primary]),
        }
    return {"gaps": gaps, **shifts.estimate_distance(members.values())}


def to_baseline_groups(gaps: Gaps, size: float) -> dict[str, list[float]]:
    """Return each group's [distance, median of the primary column, noise]."""
    return {_SIZE_KEY: [size]} | {
        group: [gap["distance"], gap["synth"], gap["noise"]] for group, gap in gaps.items()
    }


def get_size_ratio(size: int, accepted: Groups) -> float:
    return size / accepted.get(_SIZE_KEY, [size])[0]


def compute_gap_changes(gaps: Gaps, size: int, accepted: Groups) -> dict[str, float]:
    """Return each group's growth in distance, scaled so that noise explains up to ±1."""
    size_ratio = get_size_ratio(size, accepted)
    changes = {}
    for group in filter(accepted.__contains__, gaps):
        gap = gaps[group]
        # Sampling alone adds to a distance, more so in a smaller set.
        extra_variance = gap["sampling"] * (1 - size_ratio)
        current = math.sqrt(gap["distance"] ** 2 + max(-extra_variance, 0))
        previous = math.sqrt(accepted[group][0] ** 2 + max(extra_variance, 0))
        # Never the candidate's own noise. Format 1 has no accepted noise, so use the real noise.
        accepted_noise = max(accepted[group][2:], default=0) / math.sqrt(size_ratio)
        noise = max(accepted_noise, gap["real_noise"])
        changes[group] = (current - previous) / compute_gap_step(noise, size_ratio, size)
    return changes


def describe_regression(gaps: Gaps, changes: Mapping[str, float], accepted: Groups) -> list[str]:
    """Describe one of the regressed groups in `changes` per topic."""
    min_change = _MIN_CHANGE_SHARE * max(changes.values(), default=0)
    by_topic: dict[str, str] = {}
    for group in sorted(changes, key=changes.__getitem__, reverse=True):
        if changes[group] > min_change:
            text = describe_worsening(gaps[group], *accepted[group][:2])
            by_topic.setdefault(gaps[group]["primary"]["topic"], text)
    return list(by_topic.values())[:MAX_CAUSES]


def describe_improvement(gaps: Gaps, changes: Mapping[str, float], accepted: Groups) -> list[str]:
    """Describe the largest significant move towards real, if there is one."""
    shifts = {
        group: abs(gaps[group]["synth"] - accepted[group][1]) / gaps[group]["iqr"]
        for group in changes
        if changes[group] < -1 and _is_closer_to_real(gaps[group], accepted[group][1])
    }
    if max(shifts.values(), default=0) <= _MIN_REPORTED_SHIFT:
        return []
    group = max(shifts, key=shifts.__getitem__)
    return [f"closer to real: {_format_primary_change(gaps[group], accepted[group][1])}"]


def _is_closer_to_real(gap: Mapping[str, Any], median: float) -> bool:
    """Return whether the primary column has a unit and is closer to real than `median`."""
    is_closer = abs(gap["synth"] - gap["real"]) < abs(median - gap["real"])
    return bool(gap["primary"]["unit"]) and is_closer


def _format_primary_change(gap: Mapping[str, Any], median: float) -> str:
    return format_change(FeatureColumn(**gap["primary"]), gap["synth"], gap["real"], median)


def describe_worsening(gap: Mapping[str, Any], distance: float, median: float) -> str:
    """Describe the primary column if it has shifted, otherwise the group's largest cause."""
    previous, current = (math.asinh((v - gap["real"]) / gap["iqr"]) for v in (median, gap["synth"]))
    min_shift = max(gap["distance"] - distance, _MIN_REPORTED_SHIFT)
    if abs(current) > abs(previous) and abs(current - previous) > min_shift:
        return _format_primary_change(gap, median)
    return f"{gap['cause']} (gap {distance:.2f} → {gap['distance']:.2f})"
