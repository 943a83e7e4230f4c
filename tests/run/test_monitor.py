import math
import random

import numpy as np
import pytest
from threadpoolctl import threadpool_info

from pytest_ecgen import EcgenError, EcgMonitor, EcgSet, evaluate, run_gates
from pytest_ecgen.data.simulator import simulate

FS = 100
REAL, SYNTH = (simulate(count, seed, fs=FS, seconds=4).data for count, seed in ((120, 1), (48, 2)))


@pytest.fixture(scope="module")
def shared_monitor():
    return EcgMonitor(REAL, ["fed", "mmd[lead=II]", "overall_distance"], fs=FS)


@pytest.fixture
def monitor(shared_monitor):
    shared_monitor.reset()
    return shared_monitor


def test_batches_score_as_the_whole_set_does(monitor):
    import torch

    batch = torch.tensor(1.5 * SYNTH[:20], requires_grad=True)
    monitor.update(batch)
    batch.data.zero_()
    monitor.update(1.5 * SYNTH[20:].astype(float))
    values = monitor.compute()
    assert all(type(value) is float for value in values.values())
    for key, result in evaluate(REAL, 1.5 * SYNTH, ["fed", "mmd[lead=II]"], fs=FS).items():
        assert values[key] == pytest.approx(result.score, rel=1e-4)
    result = run_gates(REAL, 1.5 * SYNTH, fs=FS, metrics="realism,fed")
    assert values["overall_distance"] == pytest.approx(result.ranking[0].distance, rel=1e-3)
    assert values["fed_floor"] == pytest.approx(result.gates[1].floor, rel=1e-6)


def test_floor_falls_with_the_sample_size(monitor):
    floors = []
    for batch in (SYNTH[:12], SYNTH[12:]):
        monitor.update(batch)
        floors.append(monitor.compute()["fed_floor"])
    assert floors[0] > 1.5 * floors[1] > 0


@pytest.mark.parametrize("batch", [SYNTH[:1], SYNTH * np.nan], ids=["one", "diverged"])
def test_unmeasurable_batches_score_nan(monitor, batch):
    monitor.update(batch)
    values = monitor.compute()
    assert math.isnan(values["fed"])
    assert math.isnan(values["overall_distance"])


def test_global_state_is_left_alone(monitor):
    import scipy.linalg  # noqa: F401
    import torch

    def get_state():
        random_states = (
            random.getstate(),
            str(np.random.get_state()),  # noqa: NPY002
            torch.get_rng_state().tolist(),
        )
        return random_states, torch.get_num_threads(), threadpool_info()

    before = get_state()
    monitor.update(SYNTH)
    monitor.compute()
    assert get_state() == before


def test_misuse_is_named(monitor):
    with pytest.raises(EcgenError, match=r"call update\(batch\) first"):
        monitor.compute()
    monitor.update(SYNTH)
    with pytest.raises(EcgenError, match=r"shape \(12, 300\), expected \(12, 400\)"):
        monitor.update(SYNTH[..., :300])
    with pytest.raises(EcgenError, match="use run_gates"):
        EcgMonitor(REAL, "copies", fs=FS)


def test_rate_of_shorter_batches_is_not_guessed():
    monitor = EcgMonitor(EcgSet(REAL, FS), "fed")
    monitor.update(SYNTH[..., :300])
    with pytest.raises(EcgenError, match=r"300 samples and the real set 400 at 100 Hz"):
        monitor.compute()


def test_evaluate_refuses_an_assumed_rate_where_the_real_one_fits():
    real, synth = (simulate(12, seed, fs=FS).data for seed in (1, 2))
    with pytest.raises(EcgenError, match="at the assumed 500 Hz the synthetic set"):
        evaluate(EcgSet(real, FS), synth[..., :800], "mmd")
