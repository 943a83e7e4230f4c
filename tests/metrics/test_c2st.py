from functools import cache

import numpy as np
import pytest

from pytest_ecgen.data.simulator import simulate
from pytest_ecgen.metrics.c2st import C2STMetric, _compute_accuracy
from pytest_ecgen.metrics.comparison import Comparison
from pytest_ecgen.metrics.scoring import score_splits
from pytest_ecgen.stats.resampling import Split


@cache
def simulate_signals():
    return simulate(240, fs=100, seconds=5).data[:, [1, 6, 10]]


def compute_c2st(real, synth):
    return C2STMetric(fs=100).compute(real, synth)


def test_equal_distributions_score_near_chance_at_unequal_sizes():
    comparison, rng = (
        Comparison.from_data(*np.split(simulate_signals(), 2), 100),
        np.random.default_rng(0),
    )
    splits = [Split(*np.split(rng.permutation(240), [180])) for _ in range(30)]
    results = score_splits(
        C2STMetric(), comparison.select(comparison.real, comparison.synth), splits
    )
    assert np.mean([result.score for result in results]) == pytest.approx(0.5, abs=0.025)


def test_noisy_recordings_score_high_accuracy():
    real, synth = np.split(simulate_signals()[:120], 2)
    assert (
        compute_c2st(real, synth + np.random.default_rng(0).normal(0, 0.03, synth.shape)).score
        > 0.95
    )


def test_normal_distributions_score_bayes_accuracy():
    real, synth = np.random.default_rng(0).standard_normal((2, 4000, 10), np.float32)
    synth[:, 0] += 2
    assert _compute_accuracy(real, synth[:1000]) == pytest.approx(0.8413, abs=0.02)


def test_small_or_flat_real_set_gives_reason():
    assert "at least 8" in compute_c2st(simulate_signals()[:7], simulate_signals()[7:20]).reason
    assert "flat" in compute_c2st(np.zeros((8, 3, 500)), simulate_signals()[:8]).reason
