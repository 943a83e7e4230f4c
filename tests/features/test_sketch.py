import numpy as np
import pytest

from pytest_ecgen.data.ecg_set import EcgSet
from pytest_ecgen.data.simulator import simulate
from pytest_ecgen.features.sketch import compute_sketch
from pytest_ecgen.features.store import FeatureStore

DATA = simulate(61, fs=100, seconds=2).data.astype(float)
SETS = {"off grid": DATA, "on grid": DATA.round(3), "large": (3 * DATA).round(3)}


def get_sketch(data, **metadata):
    return compute_sketch(FeatureStore(EcgSet(data, **metadata)).get_table())


@pytest.mark.parametrize("name", SETS)
@pytest.mark.parametrize(
    ("convert", "units"),
    [
        (lambda x: x[::-1], "mV"),
        (lambda x: x.round(6), "mV"),
        (lambda x: x.astype(np.float16), "mV"),
        (lambda x: (1000 * x).astype(np.float16), "uV"),
        (lambda x: np.rint(1000 * x), "uV"),
        (lambda x: (x / 1000).round(6), "V"),
    ],
)
def test_rounded_set_matches_unless_a_recording_is_replaced(name, convert, units):
    original, replaced = get_sketch(SETS[name][:60]), SETS[name][1:]
    converted = get_sketch(convert(SETS[name][:60]), units=units)
    assert converted.matches(original.encode())
    assert original.matches(converted.encode())
    assert not get_sketch(convert(replaced), units=units).matches(original.encode())


@pytest.mark.parametrize("gain", [1.01, 1000, -1])
def test_scaled_set_does_not_match(gain):
    assert not get_sketch(gain * DATA).matches(get_sketch(DATA).encode())


def test_edited_sketch_does_not_match():
    sketch = get_sketch(DATA)
    assert not sketch.matches(sketch.encode()[4:])
    assert not sketch.matches("not base64")
