"""The per-recording pass: each recording is read once and reduced to features."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import compress
from typing import Any

import numpy as np
from joblib import Parallel, delayed

from pytest_ecgen.arrays import Array, Columns, Index
from pytest_ecgen.data.ecg_set import EcgSet
from pytest_ecgen.data.limits import MAX_SAMPLE_MAGNITUDE
from pytest_ecgen.errors import CannotMeasureError
from pytest_ecgen.features.block import Block, Feature, get_extremes
from pytest_ecgen.features.cache import ArrayCache, BlockEntry
from pytest_ecgen.features.task_map import is_local_backend
from pytest_ecgen.parallel import (
    get_caller_count,
    get_process_pool,
    get_thread_count,
    get_worker_fraction,
    limit_blas_threads,
    run_task,
    track_progress,
)
from pytest_ecgen.process_pool import raise_mmap_threshold

BLOCK_SAMPLES = 1_000_000
MAX_BLOCK_ROWS = 256
# In samples. At the minimum, the feature table takes about two seconds of one core.
_RECORDING_COST, _MIN_POOL_COST = 20_000, 25_000_000


def _check_finite(block: Block) -> Columns:
    minimum, maximum = get_extremes(block)
    return {"finite": np.maximum(maximum, -minimum).max(axis=1) <= MAX_SAMPLE_MAGNITUDE}


FINITE = Feature("finite", _check_finite, cached=False)
"""Whether all samples are finite and in range. Other features get zeros for invalid samples."""


def zero_invalid_samples(block: Block) -> Block:
    """Replace non-finite and out-of-range samples in place, and drop what was memoized of them."""
    if _check_finite(block)["finite"].all():
        return block
    block.signals[~(np.abs(block.signals) <= MAX_SAMPLE_MAGNITUDE)] = 0
    return Block(block.signals, block.fs, block.leads)


def _is_worth_sending(features: Sequence[Feature]) -> bool:
    """Return whether a block should go to a worker process. Other features scale in threads."""
    return any(feature.holds_gil for feature in features)


def _measure_block(
    ecg_set: EcgSet, rows: Index, features: Sequence[Feature], cache: ArrayCache | None
) -> dict[Feature, Columns]:
    is_sent = _is_worth_sending(features)
    if is_sent and ecg_set.is_mapped:  # a worker reads a file faster than it receives the samples
        return run_task(_read_and_compute, ecg_set.replace(labels={}), rows, features, cache)
    if is_sent:
        return run_task(_compute_block_features, read_block(ecg_set, rows), features, cache)
    return _read_and_compute(ecg_set, rows, features, cache)


def _read_and_compute(
    ecg_set: EcgSet, rows: Index, features: Sequence[Feature], cache: ArrayCache | None
) -> dict[Feature, Columns]:
    return _compute_block_features(read_block(ecg_set, rows), features, cache)


def read_block(ecg_set: EcgSet, rows: Index) -> Block:
    return Block(ecg_set.read(rows), ecg_set.fs, tuple(ecg_set.lead_names))


def _compute_block_features(
    block: Block, features: Sequence[Feature], cache: ArrayCache | None
) -> dict[Feature, Columns]:
    measured = {FINITE: FINITE.compute(block)}
    block = zero_invalid_samples(block)
    cacheable = [feature for feature in features if feature.cached]
    entry = BlockEntry(cache, block, cacheable) if cache and cacheable else None
    measured |= entry.get_features() if entry else {}
    computed = {feature: feature.compute(block) for feature in features if feature not in measured}
    if entry:
        entry.save({feature: columns for feature, columns in computed.items() if feature.cached})
    return measured | computed


class _ColumnBuffer:
    """One feature's values for the recordings measured so far."""

    def __init__(self, row_count: int) -> None:
        self.is_measured = np.zeros(row_count, dtype=bool)
        self.columns: Columns = {}

    def put_rows(self, rows: Index, columns: Columns) -> None:
        for name, values in columns.items():
            if name not in self.columns:
                # Pages that are never written take no memory.
                shape = (len(self.is_measured), *values.shape[1:])
                self.columns[name] = np.empty(shape, values.dtype)
            self.columns[name][rows] = values
        self.is_measured[rows] = True


class FeatureStore:
    """The features of one set, computed on first use and kept for the run."""

    aggregates: Mapping[str, Any] = {}
    """What a reference knows of the set. Empty where the recordings themselves are at hand."""

    def __init__(self, ecg_set: EcgSet, cache: ArrayCache | None = None) -> None:
        self.ecg_set = ecg_set
        self.cache = cache
        self._buffers: dict[Feature, _ColumnBuffer] = defaultdict(
            partial(_ColumnBuffer, len(ecg_set))
        )

    def __len__(self) -> int:
        return len(self.ecg_set)

    def get_table(self) -> FeatureTable:
        return FeatureTable(self, np.arange(len(self)))

    def get_measured_table(self, feature: Feature) -> FeatureTable:
        """Return the recordings for which `feature` is already computed."""
        return self.get_table()[self._buffers[feature].is_measured]

    def get_rows(self, feature: Feature, rows: Index) -> Columns:
        self.measure_missing([feature], rows)
        return {name: values[rows] for name, values in self._buffers[feature].columns.items()}

    def measure_missing(self, features: Iterable[Feature], rows: Index) -> None:
        """Compute the missing values of `features` for `rows`, reading each block once."""
        requested = [
            f for f in dict.fromkeys(features) if not self._buffers[f].is_measured[rows].all()
        ]
        for manages_threads in (False, True):
            if group := [f for f in requested if f.manages_threads == manages_threads]:
                is_measured = np.all([self._buffers[f].is_measured[rows] for f in group], axis=0)
                self._run_pass(group, np.unique(rows[~is_measured]), manages_threads)

    def start_workers(self, features: Sequence[Feature], row_count: int) -> None:
        """Start the worker processes if a pass over `row_count` recordings would repay them."""
        _, lead_count, sample_count = self.ecg_set.shape
        cost = row_count * (lead_count * sample_count + _RECORDING_COST)
        if cost >= _MIN_POOL_COST and _is_worth_sending(features) and is_local_backend():
            get_process_pool().start()

    def _run_pass(self, features: list[Feature], rows: Index, manages_threads: bool) -> None:
        raise_mmap_threshold()
        _, lead_count, sample_count = self.ecg_set.shape
        block_size = min(max(1, BLOCK_SAMPLES // (lead_count * sample_count)), MAX_BLOCK_ROWS)
        block_size *= 4 if manages_threads else 1  # networks benefit from larger batches
        blocks = [rows[start : start + block_size] for start in range(0, len(rows), block_size)]
        # xdist workers start at different blocks, and find each other's in the cache.
        first_block = int(len(blocks) * get_worker_fraction())
        blocks = blocks[first_block:] + blocks[:first_block]
        is_local = is_local_backend()
        self.start_workers(features, len(rows))
        max_thread_count = get_caller_count() if _is_worth_sending(features) else get_thread_count()
        thread_count = 1 if manages_threads else min(max_thread_count, len(blocks))
        job_count = thread_count if is_local else -1
        tasks = (
            delayed(_measure_block)(*self._get_task_input(block, is_local), features, self.cache)
            for block in blocks
        )
        with limit_blas_threads():
            results = Parallel(job_count, prefer="threads", return_as="generator")(tasks)
            tracked = track_progress("measuring recordings", results, len(blocks))
            for measured, block in zip(tracked, blocks, strict=True):
                for feature, columns in measured.items():
                    self._buffers[feature].put_rows(block, columns)

    def _get_task_input(self, rows: Index, is_local: bool) -> tuple[EcgSet, Index]:
        """Return a worker's set and rows. A remote worker gets only its block of an array."""
        if is_local or not self.ecg_set.in_memory:
            return self.ecg_set, rows
        subset = EcgSet(self.ecg_set.read(rows), self.ecg_set.fs, self.ecg_set.lead_names)
        return subset, np.arange(len(rows))


@dataclass(frozen=True, eq=False)
class FeatureTable:
    """A subset of a set's recordings. `rows` are their indices in the user's file."""

    store: FeatureStore
    rows: Index

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, indices: Array | slice) -> FeatureTable:
        return FeatureTable(self.store, self.rows[indices])

    @property
    def ecg_set(self) -> EcgSet:
        """The whole set that `rows` index."""
        return self.store.ecg_set

    @property
    def labels(self) -> Columns:
        return {name: values[self.rows] for name, values in self.ecg_set.labels.items()}

    def compute(self, features: Iterable[Feature]) -> None:
        self.store.measure_missing(features, self.rows)

    def get_feature(self, feature: Feature) -> Columns:
        return self.store.get_rows(feature, self.rows)

    def read(self, leads: Sequence[int] | None = None) -> Array:
        return self.ecg_set.read(self.rows, leads)


def compute_features(requests: Iterable[tuple[FeatureTable, Sequence[Feature]]]) -> None:
    """Precompute the tables' features in one pass over each recording.

    Features with `manages_threads` are deferred, so that an error fails only their own metric.
    """
    requested: dict[FeatureStore, dict[Feature, Array]] = {}
    for table, features in requests:
        masks = requested.setdefault(table.store, {})
        for feature in (feature for feature in features if not feature.manages_threads):
            masks.setdefault(feature, np.zeros(len(table.store), bool))[table.rows] = True
    for store, masks in requested.items():
        if not masks:
            continue
        patterns, row_patterns = np.unique(list(masks.values()), axis=1, return_inverse=True)
        for index, needed in enumerate(patterns.T):
            rows = np.flatnonzero(row_patterns == index)
            with suppress(CannotMeasureError):  # the metric that reads the feature reports it
                store.measure_missing(compress(masks, needed), rows)
