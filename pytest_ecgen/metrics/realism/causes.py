"""Selection of the column differences that a failing `realism` gate reports."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from pytest_ecgen.arrays import Array, Index
from pytest_ecgen.features.block import safe_divide
from pytest_ecgen.features.columns.beat import BEAT_LEVEL_PREFIX
from pytest_ecgen.features.columns.column import (
    ALL_LEADS,
    FRACTION,
    POWER,
    REGIONS,
    VOLTAGE,
    FeatureColumn,
)
from pytest_ecgen.features.columns.waveform import RMS
from pytest_ecgen.metrics.realism.column_table import ColumnTable, center_columns, compute_quantiles
from pytest_ecgen.metrics.realism.formatting import (
    format_change,
    format_range,
    format_subject,
    has_peak,
)
from pytest_ecgen.metrics.realism.mismatch_detection import (
    describe_lead_mismatch,
    describe_unit_mismatch,
)
from pytest_ecgen.metrics.realism.permutation import Effects

MAX_CAUSES = 4
# Clinical measures rank above powers, unitless values and single samples of a curve. Effects that
# agree between leads rank higher, and differences too small to see rank lower.
_UNIT_WEIGHTS = {"ms": 1.6, "bpm": 2.5, POWER: 0.8, "": 0.7}
_DETAIL_WEIGHT, _LEAD_AGREEMENT_WEIGHT, _MIN_VISIBILITY_WEIGHT = 0.65, 1.25, 0.3
# These groups identify one fault. A tone's own column also gives its frequency, so it ranks higher.
_SPECIFIC_GROUPS = ("steps", "fading", "spikes", "lead delay", "QRS correlation")
_GROUP_WEIGHTS = dict.fromkeys(_SPECIFIC_GROUPS, 2.0) | {"strongest tone": 0.4}
# A cardiologist does not miss an artifact that the generator leaves out.
_ARTIFACT_TOPICS = ("tones", "wander")
# In steps of the table's resolution: 10% of a positive column or of the median voltage.
_VISIBLE_STEPS = 100
# A further cause needs this share of the first one's priority, and must keep this share of its
# shift once the causes before it are regressed out.
_MIN_PRIORITY_SHARE, _MIN_RESIDUAL_SHARE = 0.3, 0.5


class Causes:
    """Ranks and describes the columns that explain a table's effects.

    `real` and `synth` hold each column's 5th percentile, median (a share's mean) and 95th.
    """

    def __init__(self, table: ColumnTable, effects: Effects, leads: Sequence[str]) -> None:
        self.table, self.effects, self.leads = table, effects, leads
        self.real, self.synth = self._summarize(table.real), self._summarize(table.synth)
        self._differences = np.abs(self.synth - self.real)
        is_shift = np.abs(effects.shift) >= 0.7 * np.abs(effects.spread)
        self._is_median_shift = is_shift & (
            self._differences[1] > 0.1 * self._differences.max(axis=0)
        )

    def _summarize(self, values: Array) -> Array:
        summary = compute_quantiles(values, (0.05, 0.5, 0.95))
        is_share = np.array([column.unit == FRACTION for column in self.table.columns])
        finite_count = np.isfinite(values[:, is_share]).sum(axis=0)
        summary[:, is_share] = safe_divide(
            np.nansum(values[:, is_share], axis=0), finite_count, np.nan
        )
        return summary

    @cached_property
    def priority(self) -> Array:
        """Each column's effect size, weighted by its diagnostic value."""
        columns, shift = self.table.columns, self.effects.shift.tolist()
        shifts_by_lead: dict[str, dict[str, float]] = {}
        for column, effect in zip(columns, shift, strict=True):
            if column.location in self.leads:
                shifts_by_lead.setdefault(column.description, {})[column.location] = effect

        def compute_weight(column: FeatureColumn, effect: float, steps: float) -> float:
            weight = _DETAIL_WEIGHT if column.detail else _GROUP_WEIGHTS.get(column.group, 1)
            weight *= _UNIT_WEIGHTS.get(column.unit, 1)
            if column.unit == VOLTAGE or (column.positive and column.unit not in ("ms", "bpm")):
                weight *= max(_MIN_VISIBILITY_WEIGHT, min(steps / _VISIBLE_STEPS, 1))
            if column.topic in _ARTIFACT_TOPICS and column.unit == POWER and effect < 0:
                weight /= 2
            if not column.pooled or column.description not in shifts_by_lead:
                return weight
            region = REGIONS.get(column.location, self.leads)
            agreements = [
                effect * shift_in_lead
                for lead, shift_in_lead in shifts_by_lead[column.description].items()
                if lead in region
            ]
            if min(agreements) <= 0.2 * max(agreements):
                return weight / 2
            return weight * _LEAD_AGREEMENT_WEIGHT ** (2 if column.location == ALL_LEADS else 1)

        steps = (
            np.where(self._is_median_shift, self._differences[1], self._differences.max(axis=0))
            / self.table.resolution
        )
        weights = np.array(list(map(compute_weight, columns, shift, steps.tolist(), strict=False)))
        for index, column in enumerate(columns):
            if column.tone_hz and not has_peak(self.synth[2, index], self.real[1, index]):
                weights[index] *= _MIN_VISIBILITY_WEIGHT
        return np.where(np.isfinite(self.synth[1]), self.effects.sizes * weights, 0)

    def describe_column(self, index: int, as_range: bool = False) -> str:
        """Describe the medians or, if they hide the difference, the central 90% ranges."""
        column, real, synth = self.table.columns[index], self.real[:, index], self.synth[:, index]
        if np.isnan(synth[1]):
            return f"{format_subject(column)} cannot be measured"
        if column.unit == FRACTION or (self._is_median_shift[index] and not as_range):
            return format_change(column, synth[1], real[1])
        return format_range(column, (synth[0], synth[2]), (real[0], real[2]))

    def describe_largest(self, is_eligible: Array) -> list[str]:
        """Describe up to `MAX_CAUSES` eligible columns that no earlier one explains."""
        table = self.table
        real, synth = np.split(table.deviations[:, 0], [table.real_count])
        centered, shift = np.vstack([real, center_columns(synth)]), synth.mean(axis=0)
        topics = np.array([column.topic for column in table.columns])
        priority = np.where(is_eligible, self.priority + 1e-6, 0)
        min_priority = _MIN_PRIORITY_SHARE * priority.max()
        lines: list[str] = []
        while len(lines) < MAX_CAUSES and priority.max() > min_priority:
            index = int(priority.argmax())
            lines.append(self.describe_column(index))
            slopes = safe_divide(
                centered[:, index] @ centered, centered[:, index] @ centered[:, index]
            )
            residual_share = safe_divide(shift - slopes * shift[index], shift, 1)
            priority[
                (topics == topics[index])
                | (residual_share < _MIN_RESIDUAL_SHARE)
                | self._is_explained_by_gain(index)
            ] = 0
        return lines

    def _is_explained_by_gain(self, index: int) -> Array:
        """Return a mask of the voltage columns that an all-lead gain at `index` explains."""
        columns, cause = self.table.columns, self.table.columns[index]
        if (cause.topic, cause.unit, cause.location) != ("size", VOLTAGE, ALL_LEADS):
            return np.zeros(len(columns), dtype=bool)
        log_ratios = self.synth[1] - self.real[1]
        gain, positive = log_ratios[index], np.array([column.positive for column in columns])
        is_voltage = np.array([column.unit in (VOLTAGE, POWER) for column in columns])
        is_weaker = self.effects.sizes < self.effects.sizes[index]
        return is_voltage & np.where(positive, np.abs(log_ratios - gain) < abs(gain), is_weaker)

    def describe_mismatch(self) -> str:
        """Describe a unit or lead mismatch, which would explain every other difference."""
        sides = self.table.real, self.table.synth
        rms_indices, levels = (
            self._find_columns(RMS.description),
            self._find_columns(BEAT_LEVEL_PREFIX),
        )
        mismatch = describe_unit_mismatch(
            *(np.exp(side[:, rms_indices].max(axis=1)) for side in sides)
        )
        if mismatch or not len(levels):
            return mismatch
        real, synth = (side[:, levels].reshape(len(side), -1, len(self.leads)) for side in sides)
        return describe_lead_mismatch(real.swapaxes(1, 2), synth.swapaxes(1, 2), self.leads)

    def _find_columns(self, prefix: str) -> Index:
        columns = self.table.columns
        return np.flatnonzero(
            [column.description.startswith(prefix) and not column.pooled for column in columns]
        )
