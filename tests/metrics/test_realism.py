import json
import re
from functools import cache

import numpy as np
import pytest

from pytest_ecgen.data.ecg_set import EcgSet
from pytest_ecgen.data.leads import STANDARD_LEADS
from pytest_ecgen.data.simulator import simulate
from pytest_ecgen.features.block import Block
from pytest_ecgen.features.columns import COLUMNS_FEATURE, get_columns
from pytest_ecgen.features.columns.column import FeatureColumn
from pytest_ecgen.features.median_beat import MEDIAN_BEAT
from pytest_ecgen.features.store import FeatureStore
from pytest_ecgen.metrics.comparison import Comparison
from pytest_ecgen.metrics.realism import permutation
from pytest_ecgen.metrics.realism.column_table import ColumnTable
from pytest_ecgen.metrics.realism.metric import RealismMetric
from pytest_ecgen.metrics.realism.mismatch_detection import describe_lead_mismatch
from pytest_ecgen.metrics.realism.permutation import run_permutation_test
from pytest_ecgen.metrics.scoring import score_whole_sets
from pytest_ecgen.options import use_interface
from pytest_ecgen.run.defects import plant

FS, SAMPLES = 200, 1000
TIME = np.arange(SAMPLES) / FS


@cache
def simulate_signals(seed):
    return simulate(60, seed, fs=FS, seconds=SAMPLES / FS).data


@cache
def get_real_table():
    return FeatureStore(EcgSet(simulate_signals(0), FS)).get_table()


def measure_realism(synth, real=None):
    real = get_real_table() if real is None else FeatureStore(real).get_table()
    synth = synth if isinstance(synth, EcgSet) else EcgSet(synth, real.ecg_set.fs)
    result = score_whole_sets(
        RealismMetric(), Comparison(real, FeatureStore(synth).get_table(), real)
    )
    json.dumps(result.extra, allow_nan=False)
    return result


def run_realism(synth, accepted=None, real=None):
    return RealismMetric().run_test(measure_realism(synth, real), accepted)


def make_defective_set(name, strength=1.0, seed=1):
    return plant(EcgSet(simulate_signals(seed), FS), name, strength)


@cache
def get_noisy_baseline():
    groups = run_realism(make_defective_set("noise")).groups
    return {name: [float(f"{value:.6g}") for value in values] for name, values in groups.items()}


def test_defect_free_set_passes_below_bound():
    result = measure_realism(simulate_signals(1))
    outcome = RealismMetric().run_test(result, None)
    assert (outcome.passed, outcome.findings) == (True, [])
    assert max(result.score, outcome.floor) < outcome.bound == outcome.limit
    assert len(outcome.groups) <= 150


@pytest.mark.parametrize(
    ("name", "strength", "cause"),
    [
        ("gain", 3, r"all leads: .*amplitude.* [\d.]+ mV, real [\d.]+ mV"),
        ("noise", 1, r"all leads: .* Hz power [\d.]+ times real"),
        ("lowpass", 1, r"all leads: .* Hz power 1/\d+ of real"),
        ("hum", 1, r"all leads: 50 Hz hum power \d+ times real"),
        ("wander", 1, r".* leads: 0–0.5 Hz power [\d.]+ times real"),
        ("swap_v1_v2", 1, "lead order: V1 and V2 are swapped"),
        ("swap_arms", 1, "arm electrodes are swapped.*"),
        ("scale_iii", 2, r"III: misfit to leads I and II [\d.]+%, real ≤2%"),
        ("st_raise", 2, r"chest leads: ST level [\d.]+ mV, real .* mV"),
    ],
)
def test_findings_name_injected_defect(name, strength, cause):
    outcome = run_realism(make_defective_set(name, strength))
    assert not outcome.passed
    assert re.fullmatch(cause, outcome.findings[0])
    assert len(outcome.findings) <= 4
    assert max(map(len, outcome.findings)) <= 76


def _add_spikes(x):
    x = x.copy()
    x[np.arange(len(x)), 6:, np.random.default_rng(0).integers(SAMPLES - 50, size=len(x))] += 2
    return x


CHEST = (np.arange(12) >= 6)[:, None]
SSSD_ORDER = [0, 1, 6, 7, 8, 9, 10, 11, 2, 3, 4, 5]
SSSD_LEADS = ["I", "II", "V1", "V2", "V3", "V4", "V5", "V6", "III", "aVR", "aVL", "aVF"]
CUSTOM_DEFECTS = {
    r"unit mismatch: amplitudes are [\d,]+ times real; set units=": lambda x: x * 1000,
    "unit mismatch: .* set normalize='zscore_recording'": lambda x: (
        x / x.std(axis=-1, keepdims=True)
    ),
    re.escape(f"lead_names={ {'synth': SSSD_LEADS} }"): lambda x: x[:, SSSD_ORDER],
    "every lead is inverted": lambda x: -x,
    "mean level": lambda x: x + 0.2,
    "quantisation step": lambda x: np.round(x * 20) / 20,
    "at the end / at the start": lambda x: x * np.linspace(1.2, 0.8, SAMPLES),
    "in the first": lambda x: x + CHEST * 0.5 * np.exp(-TIME / 0.02),
    "last sample": lambda x: x + 0.5 * np.exp(-TIME[::-1] / 0.02),
    "delay": lambda x: np.hstack([x[:, :6], np.roll(x[:, 6:], 2, -1)]),
    "37 Hz tone": lambda x: x + CHEST * 0.01 * np.sin(2 * np.pi * 37 * TIME),
    "spike|Hz power": _add_spikes,
    "amplitude.* ranges": lambda x: x * 0.17 / x.std(axis=(1, 2), keepdims=True),
}


@pytest.mark.parametrize("cause", CUSTOM_DEFECTS)
def test_findings_name_custom_defect(cause):
    outcome = run_realism(CUSTOM_DEFECTS[cause](simulate_signals(1)))
    assert not outcome.passed
    assert re.search(cause, "\n".join(outcome.findings))


def test_mismatch_findings_use_pytest_option_spelling():
    with use_interface("pytest"):
        unit, order = (
            run_realism(x).findings[0]
            for x in (simulate_signals(1) * 1000, simulate_signals(1)[:, SSSD_ORDER])
        )
    assert unit.endswith("set --ecgen-units")
    assert order.endswith(f"--ecgen-leads synth={','.join(SSSD_LEADS)}")


def test_unchanged_generator_passes_baseline_at_any_size():
    assert not run_realism(make_defective_set("noise", seed=2)).passed
    for synth in (
        make_defective_set("noise"),
        make_defective_set("noise", seed=2),
        make_defective_set("noise", seed=2).data[:12],
    ):
        outcome = run_realism(synth, get_noisy_baseline())
        assert (outcome.passed, outcome.improved, outcome.limit) == (True, False, None)


def test_regression_findings_omit_accepted_defect():
    outcome = run_realism(
        plant(make_defective_set("noise", seed=2), "wander"), get_noisy_baseline()
    )
    assert not outcome.passed
    assert re.fullmatch(r"all leads: 0–0.5 Hz power .* real, baseline [\d.]+", outcome.findings[0])
    assert not any("70–100 Hz" in line for line in outcome.findings)


def test_reduced_defect_passes_as_improvement():
    outcome = run_realism(make_defective_set("noise", 0.5, seed=2), get_noisy_baseline())
    assert (outcome.passed, outcome.improved) == (True, True)


def test_group_missing_from_baseline_is_not_tested():
    partial_baseline = {name: get_noisy_baseline()[name] for name in ("recordings", "heart rate")}
    assert run_realism(make_defective_set("hum", seed=2), partial_baseline).passed


def test_permutation_test_false_alarm_rate_with_ties_and_nan(monkeypatch):
    # Starting thread pools would dominate the time for tables this small.
    monkeypatch.setattr(permutation, "map_in_threads", lambda f, items: list(map(f, items)))
    rng, alarm_count = np.random.default_rng(0), 0
    columns, resolution = [FeatureColumn("", "", "")] * 6, np.full(6, 1e-3, np.float32)
    for _ in range(2000):
        values = rng.poisson([0.05, 1, 30] * 2, (30, 6)).astype(np.float32)
        values[rng.random(values.shape) < 0.1] = np.nan
        effects = run_permutation_test(
            ColumnTable(columns, values, resolution, 20, np.arange(6)), rng
        )
        alarm_count += effects.sizes.max() > effects.bound
    # The design rate of 0.2% gives 4 ± 2 alarms.
    assert 1 <= alarm_count <= 9


def test_recordings_of_one_patient_count_once():
    patients = np.repeat(np.arange(10), 8)
    visits = simulate_signals(0)[patients] * np.linspace(1, 1.01, 80)[:, None, None]
    assert not run_realism(simulate_signals(1), real=EcgSet(visits, FS)).passed
    assert run_realism(
        simulate_signals(1), real=EcgSet(visits, FS, labels={"patient_id": patients})
    ).passed


def test_eight_recordings_pass_unless_defect_is_large():
    real = EcgSet(simulate_signals(0)[:8], FS)
    assert run_realism(simulate_signals(1)[:8], real=real).passed
    assert (
        run_realism(simulate_signals(1)[:8] * 1000, real=real)
        .findings[0]
        .startswith("unit mismatch")
    )
    assert "hum" in run_realism(make_defective_set("hum").data[:8], real=real).findings[0]


@pytest.mark.parametrize(
    ("leads", "samples", "fs"), [(1, 8, 500), (1, 187, 125), (2, 300, 20), (20, 600, 2000)]
)
def test_realism_supports_any_shape_and_rate(leads, samples, fs):
    real, synth = np.random.default_rng(0).normal(size=(2, 20, leads, samples))
    assert run_realism(synth, real=EcgSet(real, fs)).passed
    assert not run_realism(synth * 3, real=EcgSet(real, fs)).passed


def test_unsupported_real_set_gives_reason():
    flat, short = np.zeros((8, 1, 500)), np.random.default_rng(0).normal(size=(8, 1, 5))
    assert "mostly flat" in measure_realism(flat, EcgSet(flat, FS)).reason
    assert "at least 8 samples" in measure_realism(short, EcgSet(short, FS)).reason


@pytest.mark.parametrize("make", [np.zeros, np.random.default_rng(0).standard_normal])
def test_flat_signals_and_white_noise_fail(make):
    synth = 0.2 * make((20, 12, SAMPLES))
    for outcome in run_realism(synth), run_realism(synth, get_noisy_baseline()):
        assert not outcome.passed
        assert outcome.findings


def test_columns_have_unique_names_and_are_batch_independent():
    def compute_columns(signals):
        return COLUMNS_FEATURE.compute(Block(signals.copy(), FS, STANDARD_LEADS))["columns"]

    names = get_columns(FS, STANDARD_LEADS, SAMPLES)
    assert len({(column.location, column.description) for column in names}) == len(names)
    single, batched = (
        compute_columns(simulate_signals(0)[3:4]),
        compute_columns(simulate_signals(0)[:6])[3:4],
    )
    assert single.shape == (1, len(names))
    np.testing.assert_allclose(single, batched, rtol=1e-3, atol=1e-4)


@pytest.mark.realdata
def test_small_real_samples_give_no_lead_mismatch(real_ecgs):
    beats = (
        FeatureStore(EcgSet(real_ecgs("ptbxl_100hz")[:200], 100))
        .get_table()
        .get_feature(MEDIAN_BEAT)
    )
    rng = np.random.default_rng(0)
    splits = (rng.permutation(beats["beat"])[:16].reshape(2, 8, 12, -1) for _ in range(100))
    assert {describe_lead_mismatch(real, synth, STANDARD_LEADS) for real, synth in splits} == {""}


@pytest.mark.realdata
def test_constant_tail_does_not_fail_real_sets(real_ecgs):
    real, synth = real_ecgs("chapman")[0:400:2], real_ecgs("chapman")[1:400:2].copy()
    synth[..., -55:] = synth[..., -56:-55]
    assert run_realism(synth, real=EcgSet(real, 500)).passed


@pytest.mark.parametrize(("millivolts", "passed"), [(0.002, True), (0.02, False)])
def test_microvolt_change_only_warns_without_baseline(millivolts, passed):
    def remove_high_band(signals):
        spectrum = np.fft.rfft(signals)
        spectrum[..., SAMPLES // 4 :] = 0
        return np.fft.irfft(spectrum)

    real = EcgSet(remove_high_band(simulate_signals(0)), FS)
    noise = np.random.default_rng(0).normal(0, millivolts, simulate_signals(1).shape)
    outcome = run_realism(remove_high_band(simulate_signals(1)) + noise, real=real)
    assert (outcome.passed, outcome.is_warning) == (passed, passed)
    assert "hum" not in " ".join(outcome.findings)


def test_change_in_one_lead_of_a_far_generator_warns():
    signals = make_defective_set("noise").data
    signals[:, 8] *= 1.6
    outcome = run_realism(signals, get_noisy_baseline())
    assert any("V3" in finding for finding in outcome.findings)
