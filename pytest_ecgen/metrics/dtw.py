"""Dynamic time warping between random pairs, and the wavefront that computes it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pytest_ecgen.arrays import Array, Index
from pytest_ecgen.metrics.base import MetricResult
from pytest_ecgen.metrics.comparison import Comparison
from pytest_ecgen.metrics.diversity import get_amplitudes
from pytest_ecgen.metrics.feature_metric import FeatureMetric
from pytest_ecgen.parallel import get_caller_count, get_thread_count, map_in_threads, run_task
from pytest_ecgen.stats.resampling import Split

CELLS_PER_STEP = 56_000
_VECTOR_WIDTH = 16
"""The float32 values in a cache line."""
_CHUNK_ROWS = 16
_MAX_SEGMENT_S = 60
"""Longer recordings are warped segment by segment, so that the cost is linear in length."""


def compute_dtw_distances(x: Array, y: Array, window: int, accumulate: np.ufunc = np.add) -> Array:
    """Return dtaidistance's DTW between the columns of two (samples, pairs) arrays.

    Its C loop holds the GIL and fills cells serially. An anti-diagonal's cells are independent,
    so one vector step here fills a diagonal for every pair. With `np.maximum` to `accumulate` the
    costs along a path, the result is the discrete Fréchet distance.
    """
    (length, pair_count), window = x.shape, min(window or len(x), len(x))
    # Contiguous slices are one loop for NumPy.
    forward_x, reversed_y = _allocate_aligned_rows(2, length, pair_count)
    forward_x[:, :pair_count], reversed_y[:, :pair_count] = x, y[::-1]
    # Cells are stored by their distance from the main diagonal, so (i, j) replaces (i - 1, j - 1).
    center = window // 2 + 1
    current, last, costs = _allocate_aligned_rows(3, 2 * center + 1, pair_count)
    current[:] = last[:] = np.inf
    current[center] = 0
    for diagonal in range(2 * length - 1):
        low = max(0, diagonal - length + 1, (diagonal - window + 2) // 2)
        count = min(length - 1, diagonal, (diagonal + window - 1) // 2) + 1 - low
        y_start, start = low + length - 1 - diagonal, center + low - (diagonal + 1) // 2
        cost, cells, left = costs[:count], current[start : start + count], start + diagonal % 2 - 1
        np.subtract(forward_x[low : low + count], reversed_y[y_start : y_start + count], out=cost)
        np.square(cost, out=cost)
        np.minimum(cells, last[left : left + count], out=cells)
        np.minimum(cells, last[left + 1 : left + 1 + count], out=cells)
        accumulate(cells, cost, out=cells)
        current, last = last, current
    return np.sqrt(last[center, :pair_count].astype(np.float64))


def _allocate_aligned_rows(count: int, row_count: int, min_width: int) -> Array:
    """Return `count` zero matrices whose rows start on cache lines, which is 30% faster."""
    width = -(-min_width // _VECTOR_WIDTH) * _VECTOR_WIDTH
    memory = np.zeros(count * row_count * width + _VECTOR_WIDTH, np.float32)
    start = -memory.ctypes.data // memory.itemsize % _VECTOR_WIDTH
    return memory[start : start - _VECTOR_WIDTH].reshape(count, row_count, width)


def read_strided(comparison: Comparison, indices: Index, stride: int) -> Array:
    """Return every `stride`-th sample, without holding all recordings at their full rate."""
    parts = np.array_split(indices, -(-len(indices) // _CHUNK_ROWS))
    return np.concatenate([comparison.read(part)[..., ::stride].copy() for part in parts])


@dataclass(kw_only=True)
class DTWMetric(FeatureMetric):
    """Mean DTW distance over random pairs, on every `downsample`-th sample."""

    name = "dtw"
    description = "The distance between random real and synthetic signals after warping time."
    reference = "Sakoe and Chiba 1978"
    is_average = True
    min_size = 1
    split_count = 1
    subsample_count = 64

    n_pairs: int = 200
    downsample: int = 5
    window: float = 0.1

    def get_unbounded_values(self, comparison: Comparison) -> Array:
        return get_amplitudes(comparison)

    def measure(self, comparison: Comparison, splits: Sequence[Split]) -> list[MetricResult]:
        results, parent = [], None
        for split in splits:
            candidates = split.candidate_indices
            if parent is None or not np.isin(candidates, parent).all():
                rng = np.random.default_rng(self.seed)
                real, synth = (side[rng.integers(len(side), size=self.n_pairs)] for side in split)
                parent, distances = candidates, self._compute_distances(comparison, real, synth)
            # A subsample reuses the pairs of its parent split that it contains.
            is_in_subsample = np.isin(synth, candidates)
            results.append(
                self._summarize(
                    comparison, distances[is_in_subsample] if is_in_subsample.any() else distances
                )
            )
        return results

    def _compute_distances(self, comparison: Comparison, real: Index, synth: Index) -> Array:
        """Return the distances, (pairs, leads), computing each repeated pair once."""
        pairs, inverse = np.unique([real, synth], axis=1, return_inverse=True)
        segment_count = math.ceil(comparison.samples / comparison.fs / _MAX_SEGMENT_S)
        length = max(len(range(0, comparison.samples, self.downsample)) // segment_count, 1)
        window = int(self.window * length)
        column_count = len(comparison.leads) * segment_count
        cell_count = pairs.shape[1] * min(window or length, length) * column_count
        # A multiple of the thread count leaves no core idle during the last chunks.
        thread_count = get_thread_count()
        chunk_count = thread_count * max(round(cell_count / CELLS_PER_STEP / thread_count), 1)

        def compute_chunk(chunk: Index) -> Array:
            x, y = (
                read_strided(comparison, side, self.downsample)[..., : segment_count * length]
                for side in chunk
            )
            x, y = (signals.reshape(-1, length).T for signals in (x, y))
            distances = run_task(compute_dtw_distances, x, y, window)
            return np.linalg.norm(distances.reshape(-1, segment_count), axis=1)

        chunks = np.array_split(pairs, min(chunk_count, pairs.shape[1]), axis=1)
        distances = np.concatenate(map_in_threads(compute_chunk, chunks, get_caller_count()))
        return distances.reshape(pairs.shape[1], -1)[inverse.ravel()]

    def _summarize(self, comparison: Comparison, distances: Array) -> MetricResult:
        per_lead = comparison.map_leads(distances.mean(axis=0))
        extra = {
            "per_lead_dtw": per_lead,
            "per_lead_all_distances": dict(
                zip(comparison.leads, distances.T.tolist(), strict=True)
            ),
            "n_pairs": self.n_pairs,
            "downsample_factor": self.downsample,
            "window_fraction": self.window,
        }
        return self.result(per_lead=per_lead, extra=extra)
