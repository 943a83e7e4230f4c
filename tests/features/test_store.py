import os
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest

from pytest_ecgen import EcgSet, evaluate, load_ecg
from pytest_ecgen.data.simulator import simulate
from pytest_ecgen.features.block import Block, Feature
from pytest_ecgen.features.cache import ArrayCache
from pytest_ecgen.features.identity import compute_fingerprint
from pytest_ecgen.features.store import FINITE, FeatureStore, compute_features
from pytest_ecgen.metrics import AVAILABLE_METRICS

FEATURES = list({f: 0 for kind in AVAILABLE_METRICS.values() for f in kind().get_features()})


def make_counting_feature(name="sum"):
    block_sizes = []

    def compute(block):
        block_sizes.append(len(block.signals))
        return {"sum": block.signals.sum(axis=(1, 2))}

    return Feature(name, compute), block_sizes


@pytest.fixture(scope="module")
def ecgs():
    return simulate(13, seed=4)


@pytest.mark.parametrize("feature", FEATURES, ids=lambda feature: feature.name)
@pytest.mark.parametrize(("step", "leads"), [(1, range(12)), (5, [0, 1, *range(6, 12)]), (2, [1])])
def test_feature_is_independent_of_block(feature, ecgs, step, leads):
    def compute_rows(rows):
        signals = ecgs.read(rows, leads)[..., ::step].copy()
        names = tuple(ecgs.lead_names[lead] for lead in leads)
        return feature.compute(Block(signals, ecgs.fs / step, names))

    full = compute_rows(np.arange(13))
    for rows in ([5], [12, 3, 7], [1, 2, 3, 4, 6, 8, 9]):
        for name, values in compute_rows(rows).items():
            np.testing.assert_array_equal(values, full[name][rows], err_msg=name)


def test_each_recording_is_measured_once(ecgs):
    (first, first_sizes), (second, second_sizes) = (
        make_counting_feature("first"),
        make_counting_feature("second"),
    )
    full = FeatureStore(ecgs).get_table()
    compute_features([(full[:9], [first, second]), (full[4:], [first])])
    np.testing.assert_allclose(full.get_feature(first)["sum"], ecgs.data.sum(axis=(1, 2)))
    assert (sum(first_sizes), sum(second_sizes)) == (13, 9)


def test_non_finite_recordings_are_flagged_without_mutating_input():
    data = np.ones((4, 1, 50), np.float32)
    data[1, 0, 3], data[2, 0, 9] = np.nan, -np.inf
    assert FeatureStore(EcgSet(data)).get_table().get_feature(FINITE)["finite"].tolist() == [
        1,
        0,
        0,
        1,
    ]
    assert np.isnan(data[1, 0, 3])


def test_cache_is_reused_and_corrupt_entry_is_recomputed(ecgs, tmp_path):
    feature, block_sizes = make_counting_feature()

    def run():
        return (
            FeatureStore(ecgs, ArrayCache(tmp_path))
            .get_table()
            .get_feature(feature)["sum"]
            .tolist()
        )

    first = run()
    assert (run(), sum(block_sizes)) == (first, 13)
    (entry,) = tmp_path.iterdir()
    content = entry.read_bytes()
    for corrupt in (content[:-1] + bytes([content[-1] ^ 1]), content[:20], b""):
        entry.write_bytes(corrupt)
        assert run() == first
    assert sum(block_sizes) == 4 * 13


def test_concurrent_writes_are_atomic(tmp_path):
    cache, values = ArrayCache(tmp_path), np.arange(50_000)

    def save_and_load(_):
        cache.save("key", {"values": values})
        return cache.load("key")["values"]

    with ThreadPoolExecutor(4) as executor:
        assert all((loaded == values).all() for loaded in executor.map(save_and_load, range(40)))


def test_trim_keeps_most_recently_used_entries(tmp_path):
    cache = ArrayCache(tmp_path, max_bytes=20_000)
    for key in range(5):
        cache.save(key, {"values": np.zeros(1000)})
    for path in tmp_path.iterdir():
        os.utime(path, (1, 1))
    cache.load(0), cache.load(3)
    cache.trim()
    assert [key for key in range(5) if cache.load(key)] == [0, 3]


def test_fingerprint_depends_only_on_content(ecgs):
    def get_fingerprint(data, **metadata):
        return compute_fingerprint(FeatureStore(EcgSet(data, **metadata)).get_table())

    data, expected = ecgs.data, get_fingerprint(ecgs.data)
    assert get_fingerprint(data[::-1].astype(np.float64)) == expected
    assert get_fingerprint(np.round(data * 1000).astype(np.int16), units="uV") == expected
    assert get_fingerprint(data[:, ::-1], lead_names=ecgs.lead_names[::-1]) == expected
    assert expected not in {
        get_fingerprint(data[1:]),
        get_fingerprint(data * 1.01),
        get_fingerprint(data * 10),
        get_fingerprint(data * 1000),
    }


def test_dask_results_match_local_results(tmp_path):
    from distributed import Client, LocalCluster

    np.save(tmp_path / "real.npy", simulate(40, seed=1).data)
    sets = load_ecg(tmp_path / "real.npy"), simulate(40, seed=2)
    metrics = ["fed", "fd", "psd", "hrv", "qtc", "realism"]
    local = evaluate(*sets, metrics)
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        with joblib.parallel_config(backend="dask"):
            remote = evaluate(*sets, metrics)
        task_counts = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert sum(task_counts.values()) > 0
    assert repr(remote) == repr(local)


def test_cache_entry_keeps_features_of_earlier_passes(ecgs, tmp_path):
    (first, first_sizes), (second, second_sizes) = map(make_counting_feature, ("first", "second"))
    for features in ([first], [second], [first, second]):
        FeatureStore(ecgs, ArrayCache(tmp_path)).get_table().compute(features)
    assert (sum(first_sizes), sum(second_sizes), len(list(tmp_path.iterdir()))) == (13, 13, 1)
