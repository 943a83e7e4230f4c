from functools import cache

import numpy as np
import pytest

from pytest_ecgen import EcgSet, run_gates
from pytest_ecgen.data.simulator import simulate

FS = 100
CLASSES = np.array(["plain", "inverted", "swapped"])


@cache
def simulate_signals(seed):
    return simulate(150, seed, fs=FS, seconds=4).data


def make_set(seed, ignored=None):
    """An ignored class gets recordings of every class."""
    signals, requested = simulate_signals(seed).copy(), CLASSES[np.arange(150) % 3]
    shown = np.where(requested == ignored, CLASSES[np.arange(150) // 3 % 3], requested)
    signals[shown == "inverted"] *= -1
    signals[shown == "swapped", 6:] = signals[shown == "swapped", :5:-1]
    return EcgSet(signals, FS, labels={"label": requested})


def run_subgroups(synth, **keywords):
    return run_gates(make_set(0), synth, metrics="subgroups", **keywords).gates[0]


def test_faithful_set_passes_and_names_its_worst_class():
    gate = run_subgroups(make_set(1))
    assert gate.status == "passed"
    assert gate.findings[0].startswith("worst: label=")


@pytest.mark.parametrize("has_baseline", [False, True])
def test_ignored_class_fails_and_is_named(tmp_path, has_baseline):
    if has_baseline:
        run_subgroups(make_set(1), thresholds=tmp_path, update=True)
    gate = run_subgroups(make_set(2, ignored="inverted"), thresholds=tmp_path)
    assert gate.status == "failed"
    assert gate.reason.startswith("label=inverted: ")


def test_accepted_weakness_passes_and_a_lost_class_fails(tmp_path):
    run_subgroups(make_set(1, ignored="swapped"), thresholds=tmp_path, update=True)
    synth = make_set(2, ignored="swapped")
    assert run_subgroups(synth, thresholds=tmp_path).status == "passed"
    rows = np.resize(np.flatnonzero(synth.labels["label"] != "plain"), 150)
    gate = run_subgroups(synth.take(rows), thresholds=tmp_path)
    assert gate.reason == "label=plain: under 10 recordings, baseline 50"
