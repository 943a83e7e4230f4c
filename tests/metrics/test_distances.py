import numpy as np
import pytest
from dtaidistance import dtw
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg, stats
from scipy.spatial.distance import cdist, jensenshannon

from pytest_ecgen import EcgenError, evaluate
from pytest_ecgen.metrics import frechet_distance
from pytest_ecgen.metrics.dtw import compute_dtw_distances
from pytest_ecgen.metrics.realism.column_table import ColumnTable
from pytest_ecgen.stats.distances import compute_histogram_js, compute_sorted_wasserstein
from pytest_ecgen.stats.kernel import compute_unbiased_mmd2
from pytest_ecgen.stats.neighbors import compute_neighborhoods
from pytest_ecgen.stats.resampling import Split, draw_subsamples

rngs = st.integers(0, 2**32).map(np.random.default_rng)


def test_frechet_matches_closed_forms():
    cross = np.array([[3, 0], [-3, 0], [0, 1], [0, -1]])
    rotated = cross @ np.array([[1, 1], [-1, 1]]) / np.sqrt(2)
    assert frechet_distance(cross, rotated) == pytest.approx(2.338385, abs=1e-6)
    wide = np.random.default_rng(0).normal(size=(20, 256))
    assert frechet_distance(wide, wide + 0.5) == pytest.approx(64, abs=1e-4)
    assert frechet_distance(wide, wide, eps=0) == pytest.approx(0, abs=1e-4)


@given(rngs, st.integers(2, 30), st.integers(2, 30), st.integers(1, 60))
def test_frechet_matches_sqrtm_formula(rng, n, m, width):
    x, y = rng.normal(size=(n, width)), 2 * rng.normal(size=(m, width)) + 1
    a, b = (np.atleast_2d(np.cov(z.T)) + 1e-3 * np.eye(width) for z in (x, y))
    expected = np.square(x.mean(0) - y.mean(0)).sum() + np.trace(a + b - 2 * linalg.sqrtm(a @ b))
    assert frechet_distance(x, y, eps=1e-3) == pytest.approx(expected.real, rel=1e-6)


def test_frechet_rejects_single_row_and_propagates_nan():
    with pytest.raises(EcgenError, match="2 or more rows"):
        frechet_distance(np.ones((1, 3)), np.ones((5, 3)))
    assert np.isnan(frechet_distance([[np.nan], [1]], [[0], [1]]))


@given(rngs, st.integers(1, 50), st.integers(2, 50))
def test_one_dimensional_distances_match_scipy(rng, n, m):
    a, b = rng.normal(size=n), rng.normal(1, 2, m)
    assert compute_sorted_wasserstein(np.sort(a), np.sort(b)) == pytest.approx(
        stats.wasserstein_distance(a, b)
    )
    edges = np.histogram_bin_edges(np.concatenate([a, b]), 50)
    expected = jensenshannon(np.histogram(a, edges)[0], np.histogram(b, edges)[0]) ** 2
    assert compute_histogram_js(a, b) == pytest.approx(expected)


@given(rngs)
def test_histogram_js_matches_numpy_bins_and_ignores_nan(rng):
    a, b = rng.integers(0, 11, (2, 3, 30)) / rng.integers(8, 12, (2, 3, 30))
    a[1, :9] = b[2] = np.nan
    actual = compute_histogram_js(a, b)
    for row, finite in enumerate((a[0], a[1, 9:])):
        edges = np.histogram_bin_edges(np.concatenate([finite, b[row]]), 50)
        counts = (np.histogram(values, edges)[0] for values in (finite, b[row]))
        assert actual[row] == pytest.approx(jensenshannon(*counts) ** 2)
    assert np.isnan(actual[2])


def test_histogram_js_spans_zero_to_ln_2():
    assert compute_histogram_js(np.ones(3), np.ones(5)) == 0
    assert compute_histogram_js(np.zeros(3), np.ones(5)) == pytest.approx(np.log(2))


@given(rngs, st.integers(1, 40), st.integers(0, 50))
def test_dtw_matches_dtaidistance(rng, length, window):
    x, y = rng.normal(size=(2, length, 3)).astype(np.float32)
    y[:, 0] = 0
    expected = [
        dtw.distance(a.astype(float), b.astype(float), window=window or None)
        for a, b in zip(x.T, y.T, strict=True)
    ]
    np.testing.assert_allclose(compute_dtw_distances(x, y, window), expected, rtol=1e-5)


def make_splits(rng, size):
    return [Split(*np.split(rng.permutation(size)[: size - 9], [cut])) for cut in (6, size // 2)]


@given(rngs, st.integers(40, 230))
def test_mmd_matches_direct_sums(rng, size):
    points, splits = rng.normal(size=(size, 3)), make_splits(rng, size)
    actual = compute_unbiased_mmd2(points, lambda x, y: np.exp(-cdist(x, y)), splits)
    for value, (a, b) in zip(actual, splits, strict=True):
        kernel = np.exp(-cdist(points, points))
        np.fill_diagonal(kernel, np.nan)
        aa, bb, ab = (np.nanmean(kernel[np.ix_(*pair)]) for pair in ((a, a), (b, b), (a, b)))
        assert value == pytest.approx(aa + bb - 2 * ab, abs=1e-12)


@given(rngs, st.integers(40, 300), st.integers(1, 5), st.booleans())
def test_neighborhoods_match_definitions(rng, size, k, has_synth):
    points, splits = rng.normal(size=(size, 3)), make_splits(rng, size)
    if has_synth:  # enough splits to share their search, as in a gate
        points = np.vstack([points, rng.normal(1, size=(size, 3))])
        subsamples = draw_subsamples(Split(splits[1][0], size + np.arange(size)), 4, seed=0)
        splits = subsamples + splits
    for actual, split in zip(
        compute_neighborhoods(points, splits, k, with_density=True), splits, strict=True
    ):
        real, synth = points[split.real_indices], points[split.candidate_indices]
        real_distances, synth_distances, across = (
            np.sort(cdist(real, real)),
            np.sort(cdist(synth, synth)),
            cdist(real, synth),
        )
        inside = across <= real_distances[:, [k]]
        assert actual.precision == inside.any(axis=0).mean()
        assert actual.recall == (across <= synth_distances[:, k]).any(axis=1).mean()
        assert actual.density == pytest.approx(inside.sum() / (k * len(synth)))
        assert actual.coverage == inside.any(axis=1).mean()
        assert actual.nearest_distance == pytest.approx(across.min(axis=1).mean())
        assert actual.authenticity == (across.min(axis=0) > np.median(real_distances[:, 1])).mean()


@pytest.mark.parametrize("noise", [1, 0.1, 1e-4])
def test_prd_keeps_its_precision_for_near_copies(noise):
    rng = np.random.default_rng(0)
    real = rng.normal(2, size=(20, 2, 400)).astype(np.float32)
    synth = real + rng.normal(0, noise, real.shape).astype(np.float32)
    errors = np.linalg.norm(synth - real, axis=-1) / np.linalg.norm(real, axis=-1)
    score = evaluate(real, synth[::-1], ["prd"])["prd"].score
    assert score == pytest.approx(100 * errors.mean(), rel=1e-5)


@given(rngs, st.integers(2, 40))
def test_normal_scores_follow_mean_ranks_of_the_finite_values(rng, size):
    values = rng.integers(6, size=(size, 4)).astype(np.float32)
    values[1:][rng.random((size - 1, 4)) < 0.2] = np.nan
    scores = ColumnTable([], values, np.ones(4), size, np.arange(4)).compute_normal_scores()
    shares = (stats.rankdata(values, axis=0, nan_policy="omit") - 0.5) / np.isfinite(values).sum(0)
    np.testing.assert_allclose(stats.norm.cdf(scores), shares, atol=0.26 / size)
