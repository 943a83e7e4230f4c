import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pytest_ecgen.stats.nearest import NeighborIndex


@given(
    st.integers(0, 2**32).map(np.random.default_rng),
    st.integers(1, 12),
    st.sampled_from([(0,), (1, 3), (1, 5, 6), (2, 40)]),
    st.sampled_from([3, 10**6]),
)
def test_queries_equal_a_scan_with_and_without_ties(rng, query_count, ranks, level_count):
    distances = rng.integers(level_count, size=(60, 300)).astype(np.float32)
    original = distances.copy()
    queries = [
        tuple(rng.permutation(size)[: rng.integers(1, size)] for size in distances.shape)
        for _ in range(query_count)
    ]
    index = NeighborIndex(distances, query_count, min(ranks[-1], 5))
    results = index.find_ranked(queries, ranks)
    np.testing.assert_array_equal(distances, original)
    for found, (rows, columns) in zip(results, queries, strict=True):
        expected = np.sort(distances[np.ix_(rows, columns)]).take(ranks, axis=1, mode="clip")
        assert np.isin(found, columns).all()
        np.testing.assert_array_equal(distances[rows[:, None], found], expected)
        radii = expected[:, -1]
        pairs = zip(*index.find_within((rows, columns), radii), strict=True)
        inside = np.argwhere(distances[np.ix_(rows, columns)] <= radii[:, None])
        assert sorted(pairs) == sorted((row, columns[column]) for row, column in inside)
