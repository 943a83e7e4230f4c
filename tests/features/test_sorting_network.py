import numpy as np
import pytest

from pytest_ecgen.features.sorting_network import compute_median


@pytest.mark.parametrize("count", range(1, 27))
def test_median_equals_numpy(count):
    values = np.random.default_rng(count).integers(20, size=(count, 3, 2000)).astype(np.float32)
    np.testing.assert_array_equal(compute_median(values), np.median(values, axis=0))
