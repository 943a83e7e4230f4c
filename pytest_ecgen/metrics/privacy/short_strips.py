"""Copies among strips too short to align by their cycles, such as single beats.

Many beats of one patient share a beat code, so a copy is a strip whose samples are far nearer to
one source than to the next ones.
"""

import numpy as np

from pytest_ecgen.arrays import Array, Index
from pytest_ecgen.features.beat_codes import normalize_vectors
from pytest_ecgen.features.groups import get_group_ids
from pytest_ecgen.features.signature import SIGNATURE
from pytest_ecgen.features.store import FeatureTable
from pytest_ecgen.metrics.privacy.code_search import find_top_similarities

_MAX_SECONDS = 2.0
_MIN_SAMPLES = 32
_RUNNER_UP_RANK = 4
_MIN_GAP = 1.4
# Among random points, one gap in 10,000 is this multiple of the median gap, in any dimension.
_NULL_FACTOR, _NULL_SIZE = 6.5, 500
_MIN_DISTANCE = 2e-4
"""The sketch's quantization error, below which a distance means nothing."""


def find_short_copies(
    queries: FeatureTable, sources: FeatureTable, groups: tuple[Index, Index] | None = None
) -> dict[int, tuple[float, int, float]]:
    """Return the strength, the source and the correlation of each query that is a copy."""
    sample_count = queries.ecg_set.shape[2]
    is_short = _MIN_SAMPLES <= sample_count < _MAX_SECONDS * queries.ecg_set.fs
    if not is_short or len(sources) < _RUNNER_UP_RANK:
        return {}
    vectors, source_groups = _get_vectors(sources), get_group_ids(sources)
    sample = np.argsort(sources.get_feature(SIGNATURE)["digest"])[:_NULL_SIZE]
    null_gaps, *_ = _compute_gaps(vectors[sample], vectors, (source_groups[sample], source_groups))
    threshold = max(_MIN_GAP, _NULL_FACTOR * float(np.median(null_gaps)))
    gaps, source, correlation = _compute_gaps(_get_vectors(queries), vectors, groups)
    return {
        int(query): (float(gaps[query]) / threshold, int(source[query]), float(correlation[query]))
        for query in np.flatnonzero(gaps >= threshold)
    }


def _compute_gaps(
    queries: Array, sources: Array, groups: tuple[Index, Index] | None
) -> tuple[Array, Index, Array]:
    """Return the log of the runner-up's distance over the best's, the best, and its correlation."""
    similarities, source = find_top_similarities(queries, sources, _RUNNER_UP_RANK, groups)
    distances = np.maximum(1 - similarities, _MIN_DISTANCE)
    gaps = np.log(distances[:, -1] / distances[:, 0]) * (similarities[:, -1] > 0)
    return gaps, source, similarities[:, 0]


def _get_vectors(table: FeatureTable) -> Array:
    sketch = table.get_feature(SIGNATURE)["sketch"]
    return normalize_vectors(sketch.reshape(len(sketch), -1).astype(np.float32))
