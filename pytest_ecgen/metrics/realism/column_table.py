"""A comparison's feature columns on comparable scales: logs, robust units and normal scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from pytest_ecgen.arrays import Array, Index
from pytest_ecgen.features.columns import COLUMNS_FEATURE, MIN_SAMPLE_COUNT, get_columns
from pytest_ecgen.features.columns.column import VOLTAGE, FeatureColumn
from pytest_ecgen.features.columns.waveform import RMS
from pytest_ecgen.features.groups import get_group_ids, get_patient_ids
from pytest_ecgen.features.store import FeatureTable
from pytest_ecgen.metrics.comparison import Comparison
from pytest_ecgen.stats.distances import compute_normal_quantiles

# In logs, in ms, or as a share of a typical voltage. Finer differences are rounding.
_RESOLUTION = 1e-3
_MIN_IQR_STEPS = 20
MIN_ROW_COUNT = 6


def get_missing_columns_reason(real: FeatureTable) -> str | None:
    """Return why the real recordings have no feature columns to compare, if so."""
    if real.ecg_set.shape[2] < MIN_SAMPLE_COUNT:
        return f"needs recordings of at least {MIN_SAMPLE_COUNT} samples"
    is_flat = real.get_feature(COLUMNS_FEATURE)["columns"][:, 0]
    return "needs real recordings that are not mostly flat" if is_flat.mean() > 0.5 else None


def compute_quantiles(values: Array, probabilities: Sequence[float]) -> Array:
    """Return each column's quantiles, ignoring NaN; NaN for a column with no other value."""
    ordered = np.sort(np.ascontiguousarray(values.T), axis=1).T
    last = np.maximum(np.isfinite(values).sum(axis=0) - 1, 0)
    positions = np.multiply.outer(probabilities, last)
    below, above = (
        np.take_along_axis(ordered, rounding(positions).astype(int), 0)
        for rounding in (np.floor, np.ceil)
    )
    return below + (above - below) * (positions % 1).astype(np.float32)


def center_columns(values: Array, rows: Index | slice = slice(None)) -> Array:
    """Subtract each column's mean over `rows`, and set missing values to 0."""
    is_missing = ~np.isfinite(values)
    centered = values.copy()
    centered[is_missing] = 0
    counts = len(values[rows]) - is_missing[rows].sum(axis=0, dtype=np.int32)
    centered -= centered[rows].sum(axis=0) / counts.clip(1).astype(np.float32)
    centered[is_missing] = 0
    return centered


@dataclass(eq=False)
class ColumnTable:
    """`values` is (recordings, columns), real recordings first, with positive columns in logs.

    Columns that most real recordings lack are omitted.
    """

    columns: list[FeatureColumn]
    values: Array
    resolution: Array
    real_count: int
    indices: Index
    """The columns' indices in `COLUMNS_FEATURE`."""

    @classmethod
    def from_comparison(cls, comparison: Comparison) -> ColumnTable:
        return comparison.memoize("column table", partial(cls._build, comparison))

    @classmethod
    def _build(cls, comparison: Comparison) -> ColumnTable:
        all_columns = get_columns(comparison.fs, tuple(comparison.leads), comparison.samples)
        raw = comparison.get_feature(COLUMNS_FEATURE)["columns"]
        kept = np.flatnonzero(np.isfinite(raw[: len(comparison.real)]).mean(axis=0) >= 0.5)
        columns, values = [all_columns[index] for index in kept], raw.take(kept, axis=1)
        positive = np.array([column.positive for column in columns])
        is_voltage = np.array([column.unit == VOLTAGE for column in columns])
        is_rms = [column.description == RMS.description for column in columns]
        median_rms = np.nanmedian(values[: len(comparison.real), is_rms])
        resolution = (
            np.where(is_voltage & ~positive, median_rms, 1).astype(np.float32) * _RESOLUTION
        )
        table = cls(columns, values, resolution, len(comparison.real), kept)
        table.values = table.convert(raw)
        return table

    def convert(self, raw: Array) -> Array:
        """Return rows of `COLUMNS_FEATURE` in the columns and scales of `values`."""
        values = raw.take(self.indices, axis=1)
        np.log(values, out=values, where=np.array([column.positive for column in self.columns]))
        return np.round(values / self.resolution) * self.resolution

    def select(self, rows: Index | None = None, indices: Index | None = None) -> ColumnTable:
        """Return the table of ascending `rows` and of the columns at `indices`."""
        indices = np.arange(len(self.columns)) if indices is None else indices
        columns = [self.columns[index] for index in indices]
        values = (self.values if rows is None else self.values[rows]).take(indices, 1)
        real_count = self.real_count if rows is None else int((rows < self.real_count).sum())
        return ColumnTable(
            columns, values, self.resolution[indices], real_count, self.indices[indices]
        )

    @cached_property
    def groups(self) -> dict[str, list[int]]:
        """The column indices of each group."""
        groups: dict[str, list[int]] = {}
        for index, column in enumerate(self.columns):
            groups.setdefault(column.group, []).append(index)
        return groups

    @property
    def real(self) -> Array:
        return self.values[: self.real_count]

    @property
    def synth(self) -> Array:
        return self.values[self.real_count :]

    def compute_median_iqr(self, reference: Array) -> tuple[Array, Array]:
        """Return each column's median and interquartile range in `reference`."""
        low, median, high = compute_quantiles(reference, (0.25, 0.5, 0.75))
        return median, np.maximum(high - low, self.resolution * _MIN_IQR_STEPS)

    def scale_robustly(self, reference: Array) -> Array:
        """Return the values in IQRs from the median of `reference`; asinh compresses outliers."""
        median, iqr = self.compute_median_iqr(reference)
        return np.arcsinh((self.values - median) / iqr)

    @cached_property
    def real_median_iqr(self) -> tuple[Array, Array]:
        return self.compute_median_iqr(self.real)

    def scale_to_real(self, values: Array) -> Array:
        """Return (recordings, 2, columns): `values` in real IQRs, and their magnitudes."""
        median, iqr = self.real_median_iqr
        scaled = np.empty((len(values), 2, len(iqr)), np.float32)
        np.abs(np.arcsinh((values - median) / iqr, out=scaled[:, 0]), out=scaled[:, 1])
        return scaled

    @cached_property
    def deviations(self) -> Array:
        """`scale_to_real` of the table, minus the real means."""
        return center_columns(self.scale_to_real(self.values), slice(self.real_count))

    def compute_normal_scores(self) -> Array:
        """Return each value's rank as a normal quantile. Ties get their mean rank."""
        count = len(self.values)
        by_column = self.values.T.copy()
        by_column[np.isnan(by_column)] = np.inf
        order = np.argsort(by_column) + count * np.arange(len(by_column))[:, None]
        ordered = by_column.take(order)
        is_run_start = np.ones(ordered.shape, bool)
        is_run_start[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
        run_starts = np.flatnonzero(is_run_start)
        run_lengths, columns = np.diff(run_starts, append=ordered.size), run_starts // count
        finite_counts = np.isfinite(by_column).sum(axis=1, dtype=np.float32).clip(1)
        rank_sums = (2 * (run_starts - count * columns) + run_lengths).astype(np.float32)
        steps = (rank_sums / (2 * finite_counts)[columns] * (2 * count)).astype(np.intp)
        normal = compute_normal_quantiles(2 * count).astype(np.float32)
        by_column.put(order, normal.take(steps, mode="clip").repeat(run_lengths))
        scores = by_column.T.copy()
        scores[~np.isfinite(self.values)] = np.nan
        return scores


def sample_one_per_group(group_ids: Index, seed: int) -> Index:
    """Return one index per group, or all indices if there are under `MIN_ROW_COUNT` groups."""
    shuffled = np.random.default_rng(seed).permutation(len(group_ids))
    _, first = np.unique(group_ids[shuffled], return_index=True)
    return np.sort(shuffled[first] if len(first) >= MIN_ROW_COUNT else shuffled)


def sample_independent_rows(comparison: Comparison, seed: int) -> tuple[ColumnTable, Index]:
    """Return the table of one recording per patient, and those recordings' positions."""

    def make_table() -> tuple[ColumnTable, Index]:
        # Synthetic duplicates are a defect, and stay in the sample.
        real, synth = get_group_ids(comparison.real), get_patient_ids(comparison.synth)
        positions = np.concatenate(
            [sample_one_per_group(real, seed), len(real) + sample_one_per_group(synth, seed)]
        )
        table = ColumnTable.from_comparison(comparison)
        return table if len(positions) == len(comparison) else table.select(positions), positions

    return comparison.memoize(("independent rows", seed), make_table)
