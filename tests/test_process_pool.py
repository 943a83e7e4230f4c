import os
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from pytest_ecgen import load_ecg, parallel
from pytest_ecgen.data.simulator import simulate
from pytest_ecgen.encoders import get_encoder
from pytest_ecgen.features.columns import COLUMNS_FEATURE
from pytest_ecgen.features.store import FeatureStore
from pytest_ecgen.process_pool import ProcessPool


@pytest.fixture
def pool():
    """A pool whose own core is taken, so that each task goes to its worker."""
    pool = ProcessPool(core_count=2)
    pool.start()
    pool._local_lock.acquire()
    yield pool
    pool._executor.shutdown()


@pytest.mark.parametrize("is_file", [False, True])
def test_worker_computes_the_same_features(pool, monkeypatch, tmp_path, is_file):
    features, ecg_set = [COLUMNS_FEATURE, get_encoder("builtin").feature], simulate(6, fs=250)
    if is_file:
        np.save(tmp_path / "set.npy", 1000 * ecg_set.data)
        ecg_set = load_ecg(tmp_path / "set.npy", fs=250, units="uV").take([5, 1, 2])
    assert ecg_set.is_mapped == is_file
    local, shared = (FeatureStore(ecg_set).get_table() for _ in range(2))
    local.compute(features)
    monkeypatch.setattr(parallel, "get_process_pool", lambda: pool)
    shared.compute(features)
    assert pool.run_task(os.getpid) != os.getpid()
    for feature in features:
        np.testing.assert_equal(shared.get_feature(feature), local.get_feature(feature))


def test_task_of_a_killed_worker_runs_in_this_process(pool):
    with ThreadPoolExecutor(1) as threads:
        os.kill(pool.run_task(os.getpid), 9)
        future = threads.submit(pool.run_task, os.getpid)
        deadline = time.monotonic() + 30
        while pool._is_ready.is_set() and time.monotonic() < deadline:
            time.sleep(0.01)
        pool._local_lock.release()
        assert future.result() == os.getpid()


def test_one_core_starts_no_worker():
    pool = ProcessPool(core_count=1)
    pool.start()
    assert (pool.is_started, pool.run_task(os.getpid)) == (False, os.getpid())


def test_small_job_does_not_restart_idle_workers(pool, monkeypatch):
    monkeypatch.setattr("pytest_ecgen.process_pool._IDLE_TIMEOUT_S", 0)
    assert pool.run_task(os.getpid) == os.getpid()


def test_forked_child_gets_its_own_pool(monkeypatch):
    parent_pool = parallel.get_process_pool()
    monkeypatch.setattr(os, "getpid", lambda: -1)
    assert parallel.get_process_pool() is not parent_pool
