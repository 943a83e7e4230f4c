import pickle
from functools import cache

import numpy as np
import pytest

from pytest_ecgen.data.ecg_set import EcgSet
from pytest_ecgen.data.simulator import simulate
from pytest_ecgen.errors import EcgenError
from pytest_ecgen.features.beats import detect_beats
from pytest_ecgen.run.defects import DEFECTS, plant

FS = 250


@cache
def clean():
    return EcgSet(simulate(40, fs=FS).data, FS, labels={"age": np.arange(40)})


@cache
def planted(name, strength=1.0):
    return plant(clean(), name, strength).data


def added(name, strength=1.0):
    return planted(name, strength) - clean().data


def sines(hz, fs=FS, leads=1):
    return EcgSet(np.tile(np.sin(2 * np.pi * hz * np.arange(10 * fs) / fs), (2, leads, 1)), fs)


@pytest.mark.parametrize("name", DEFECTS)
def test_defect_changes_samples_and_nothing_else(name):
    before = clean().data.copy()
    broken = plant(clean(), name)
    assert (broken.shape, broken.fs, broken.lead_names) == ((40, 12, 2500), FS, clean().lead_names)
    assert broken.labels["age"].tolist() == list(range(40))
    assert np.abs(added(name)).max() > 0.009
    assert np.array_equal(clean().data, before)


@pytest.mark.parametrize("name", DEFECTS)
def test_recording_is_same_however_it_is_read(name):
    broken = pickle.loads(pickle.dumps(plant(clean(), name)))
    assert np.array_equal(broken.read(np.array([7, 3]), [6, 1]), planted(name)[[7, 3]][:, [6, 1]])


@pytest.mark.parametrize("name", DEFECTS)
def test_only_one_defect_breaks_limb_identities(name):
    one, two, three, avr = planted(name).swapaxes(0, 1)[:4]
    assert np.abs(avr + (one + two) / 2).max() < 0.004
    assert (np.abs(three - (two - one)).max() > 0.004) == (name == "scale_iii")


@pytest.mark.parametrize(
    ("name", "hz", "millivolts"), [("hum", 50, 0.02), ("wander", 0.3, 0.15), ("tone", 62.5, 0.01)]
)
@pytest.mark.parametrize("strength", [1.0, 0.5])
def test_interference_has_stated_frequency_and_size(name, hz, millivolts, strength):
    spectrum = np.abs(np.fft.rfft(added(name, strength)[0, 6])) / 1250
    assert spectrum.argmax() == hz * 10
    assert spectrum.max() == pytest.approx(millivolts * strength, rel=0.01)


def test_sizes_are_as_described():
    assert np.allclose(planted("gain", 0.5), clean().data * 1.125)
    assert added("noise")[:, 6].std() == pytest.approx(0.02, rel=0.02)
    assert added("st_raise")[:, 6:].max() == pytest.approx(0.05, rel=0.01)
    assert np.abs(added("st_raise")[:, :6]).max() == 0
    assert (~planted("flat").any(axis=(1, 2))).sum() == 2
    assert len({recording.tobytes() for recording in planted("collapse")}) == 20


def test_low_pass_halves_wave_at_its_corner():
    assert plant(sines(30), "lowpass").data.std() == pytest.approx(0.5 / np.sqrt(2), rel=0.02)
    assert plant(sines(5), "lowpass").data.std() == pytest.approx(1 / np.sqrt(2), rel=0.01)


def test_swapped_arms_invert_lead_one_and_exchange_two_pairs():
    expected = clean().data[:, [0, 2, 1, 4, 3, 5]] * np.array([-1, 1, 1, 1, 1, 1])[:, None]
    assert np.allclose(planted("swap_arms")[:, :6], expected, atol=0.002)


def test_faster_defect_has_no_gap_or_discontinuity():
    before, after = ([detect_beats(r, FS) for r in d] for d in (clean().data, planted("faster")))
    rr = [np.mean([np.median(np.diff(beats)) for beats in side]) for side in (before, after)]
    assert rr[0] / rr[1] == pytest.approx(1.1, abs=0.01)
    assert sum(map(len, after)) / sum(map(len, before)) == pytest.approx(1.1, abs=0.02)
    smooth = plant(sines(1.3), "faster").data
    assert np.abs(np.diff(smooth)).max() < 1.05 * 1.1 * 2 * np.pi * 1.3 / FS


def test_tiled_recording_is_periodic():
    assert np.ptp(np.diff(detect_beats(planted("tile")[0], FS))) <= 1


@pytest.mark.parametrize("name", DEFECTS)
def test_flat_and_non_finite_recordings_pass_through_without_warning(name):
    data = np.zeros((21, 12, 400), np.float32)
    data[1, 0, 5] = np.inf
    assert plant(EcgSet(data, 100), name).data.shape == data.shape


@pytest.mark.parametrize(
    ("name", "ecg_set", "reason"),
    [
        ("swap_v1_v2", sines(1), "needs lead V1, V2"),
        ("scale_iii", sines(1, leads=8), "needs lead III"),
        ("st_raise", sines(1), "needs a chest lead"),
        ("hum", sines(1, fs=50), "needs a rate of at least 100 Hz"),
        ("collapse", sines(1), "needs at least 21 recordings"),
        ("tile", EcgSet(np.ones((2, 1, 200)), FS), "needs strips of at least 3 s"),
    ],
)
def test_defect_reports_unmet_requirement(name, ecg_set, reason):
    assert DEFECTS[name].get_unsupported_reason(ecg_set) == reason
    with pytest.raises(EcgenError, match=reason):
        plant(ecg_set, name)


def test_wrong_name_or_strength_is_refused():
    with pytest.raises(EcgenError, match="did you mean 'noise'"):
        plant(clean(), "nose")
    with pytest.raises(EcgenError, match="above 0"):
        plant(clean(), "gain", 0)
