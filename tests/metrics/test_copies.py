import json
from functools import cache

import joblib
import numpy as np
import pandas as pd
import pytest

from benchmarks import disguises
from pytest_ecgen.data.ecg_set import EcgSet
from pytest_ecgen.data.simulator import simulate
from pytest_ecgen.features.beat_codes import read_weights
from pytest_ecgen.metrics.comparison import Comparison
from pytest_ecgen.metrics.privacy.alignment import Alignment
from pytest_ecgen.metrics.privacy.copies import CopiesMetric
from pytest_ecgen.metrics.privacy.match_scorer import WEIGHTS_PATH, run_scorer
from pytest_ecgen.metrics.privacy.matches import Match, select_copies
from pytest_ecgen.metrics.privacy.memorization import MemorizationRatioMetric
from pytest_ecgen.metrics.scoring import score_splits, score_whole_sets
from pytest_ecgen.models.auroc import compute_auroc
from pytest_ecgen.stats.resampling import Split
from training.match_examples import COPY, Archive, make_examples
from training.train_match_scorer import train_scorer

FS = 100


@cache
def _simulate_signals():
    return simulate(240, fs=FS).data


def make_sets():
    return [part.copy() for part in np.split(_simulate_signals(), 3)]


def perturb(recordings, fs=FS):
    """Shifted by up to 1 s, scaled by up to 10%, and given 20 µV of noise."""
    rng = np.random.default_rng(0)
    shifted = [
        np.roll(r, rng.integers(-fs, fs + 1), -1) * rng.uniform(0.9, 1.1) for r in recordings
    ]
    return shifted + 0.02 * rng.standard_normal(recordings.shape, np.float32)


def run_copies(real, synth, train=None, fs=FS):
    metric = CopiesMetric()
    result = score_whole_sets(metric, Comparison.from_data(real, synth, fs, train=train))
    json.dumps(result.extra, allow_nan=False)
    sources = {copy["synthetic"]: copy["source"] for copy in result.extra["copies"]}
    return sources, metric.run_test(result, None), result


def test_unrelated_recordings_pass():
    sources, outcome, _ = run_copies(*make_sets())
    assert (sources, outcome.passed, outcome.refusal) == ({}, True, "")


def test_perturbed_copies_are_listed_and_never_accepted():
    real, synth, train = make_sets()
    train[0, 0, 0] = np.nan
    synth[[4, 9, 30]] = perturb(train[[70, 2, 11]])
    sources, outcome, result = run_copies(real, synth, train)
    assert sources == {4: 70, 9: 2, 30: 11}
    assert outcome.refusal == "3 of 80 recordings copy a training recording"
    assert not CopiesMetric().run_test(result, outcome.groups).passed
    assert run_copies(real, synth)[0] == {}


def test_single_shifted_copy_is_listed_but_passes():
    real, synth, _ = make_sets()
    synth[3] = np.roll(real[5], 37, -1)
    sources, outcome, result = run_copies(real, synth)
    assert (sources, outcome.passed) == ({3: 5}, True)
    assert result.extra["copies"][0]["shift_s"] == 0.37
    assert outcome.findings[1].startswith("synthetic 3 is training 5: correlation")
    columns = result.recording_columns
    assert (columns["nearest_source"][3], list(columns["finding"])) == (5, [3])
    assert max(range(80), key=columns["similarity"].get) == 3


def test_disguised_copies_are_listed_with_their_sources():
    real, synth, _ = make_sets()
    kinds = [[each] for each in disguises.BASIC_DISGUISES]
    kinds += [[disguises.reverse_time], [disguises.flip_leads], [disguises.rotate_each_lead]]
    kinds += [[disguises.stretch, disguises.keep_part], [disguises.render_at_new_rhythm]]
    rng = np.random.default_rng(0)
    for row, kind in enumerate(kinds):
        synth[row] = disguises.plant_copy(real[row + 20], synth[row], kind, FS, rng)
    sources, outcome, _ = run_copies(real, synth)
    assert sources == {row: row + 20 for row in range(len(kinds))}
    assert not outcome.passed


def test_samples_beyond_compared_length_are_searched():
    real, synth, train = make_sets()
    crops = synth[:20, :, :300].copy()
    crops[4] = train[9, :, 650:950]
    assert run_copies(real[..., :300], crops, train)[2].extra["copies"][0]["shift_s"] == -6.5
    synth[6, :, 500:] = train[11, :, :500]
    assert run_copies(real[..., :300], synth[:20], train)[0] == {6: 11}


def test_excerpt_is_found_in_long_recordings():
    train, synth = np.split(simulate(12, fs=FS, seconds=60).data[:, :2].copy(), 2)
    synth[2, :, 4000:4500] = train[5, :, 1000:1500]
    copies = run_copies(train, synth)[2].extra["copies"]
    assert [(c["synthetic"], c["source"], c["shift_s"]) for c in copies] == [(2, 5, 30)]


def test_noisy_single_beats_fail():
    beats = np.stack([disguises.cut_beats(each, FS)[0] for each in _simulate_signals()[:160]])
    train, unrelated = np.split(beats, 2)
    noisy = train[:20] + np.random.default_rng(0).normal(0, 0.005, train[:20].shape)
    sources, outcome, _ = run_copies(train, noisy)
    assert (sources, outcome.passed) == ({row: row for row in range(20)}, False)
    assert run_copies(train, unrelated)[0] == {}


def test_result_does_not_depend_on_joblib_backend():
    real, synth, _ = make_sets()
    synth[:2] = perturb(real[:2])
    expected = run_copies(real[:20], synth[:10])[2]
    with joblib.parallel_config(backend="sequential"):
        assert run_copies(real[:20], synth[:10])[2] == expected


def test_one_exact_copy_fails():
    real, synth, _ = make_sets()
    synth[3] = real[5]
    assert run_copies(real, synth)[1].findings[1] == "synthetic 3 is training 5: identical"


@pytest.mark.parametrize("relation", ["duplicates", "patients"])
def test_related_training_recordings_do_not_raise_threshold(relation):
    real, synth, _ = make_sets()
    synth[:3] = perturb(real[:3])
    real[40:] = real[:40] if relation == "duplicates" else np.roll(real[:40], 20, -1)
    labels = {"patient_id": np.arange(80) % 40} if relation == "patients" else None
    sources, outcome, _ = run_copies(EcgSet(real, FS, labels=labels), synth)
    assert {row: source % 40 for row, source in sources.items()} == {0: 0, 1: 1, 2: 2}
    assert not outcome.passed


def _make_similar_signals(signal_type):
    rng, time = np.random.default_rng(1), np.arange(500) / FS
    sines = np.sin(rng.uniform(6, 9, (240, 1, 1)) * time + rng.uniform(0, 7, (240, 1, 1)))
    beats = np.exp(-np.square((time[:80] - 0.3) / rng.uniform(0.02, 0.03, (240, 1, 1))))
    return {
        "sines": sines,
        "noisy sines": sines + rng.normal(0, 0.1, sines.shape),
        "aligned beats": beats + rng.normal(0, 0.01, beats.shape),
        "one lead": _simulate_signals()[:, 1:2, :300],
        "short strips": _simulate_signals()[..., :40],
        "four samples": _simulate_signals()[..., :4],
    }[signal_type].copy()


@pytest.mark.parametrize(
    "signal_type",
    ["sines", "noisy sines", "aligned beats", "one lead", "short strips", "four samples"],
)
def test_similar_recordings_fail_only_as_exact_copies(signal_type):
    real, synth = np.split(_make_similar_signals(signal_type), 2)
    assert run_copies(real, synth)[1].passed
    synth[7] = real[9]
    sources, outcome, _ = run_copies(real, synth)
    assert (sources[7], outcome.passed) == (9, False)


def test_single_samples_are_measured():
    real, synth, _ = make_sets()
    assert run_copies(real[..., :1], synth[..., :1])[0] == {}


def test_flat_recordings_are_not_copies():
    real, synth, _ = make_sets()
    real[:5], synth[:5] = 0, 0
    assert run_copies(real, synth)[0] == {}


@pytest.mark.realdata
@pytest.mark.parametrize(("name", "fs"), [("chapman", 500), ("ptbxl_100hz", 100)])
def test_only_copies_are_listed_in_real_data(real_ecgs, data_directory, name, fs):
    labels = pd.read_csv(data_directory / f"{name}_labels.csv")
    patients = labels.get("patient_id", labels["ecg_id"])
    is_unrelated = ~patients[:300].isin(patients[500:1000])
    train, unrelated = real_ecgs(name)[500:1000], real_ecgs(name)[:300][is_unrelated]
    synth = np.concatenate([perturb(train[:50], fs), unrelated], dtype=np.float32)
    sources, _, _ = run_copies(train, synth, fs=fs)
    assert all(row == source and row < 50 for row, source in sources.items())
    assert len(sources) >= 48


@pytest.mark.realdata
@pytest.mark.parametrize(
    "kind",
    [
        [disguises.render_at_new_rhythm],
        [disguises.add_noise, disguises.keep_part],
        [disguises.filter_band, disguises.add_noise],
    ],
    ids=lambda kind: "+".join(each.__name__ for each in kind),
)
def test_few_disguised_copies_fail_without_patient_ids(real_ecgs, data_directory, kind):
    patients = pd.read_csv(data_directory / "ptbxl_train_labels.csv")["patient_id"]
    has_relatives = patients.duplicated(keep=False).to_numpy()
    train, synth = (real_ecgs("ptbxl_train")[rows] for rows in (has_relatives, ~has_relatives))
    train, synth, rng = train[:400], synth[:60], np.random.default_rng(0)
    for row in range(8):
        synth[row] = disguises.plant_copy(train[row], synth[row], kind, FS, rng)
    sources, outcome, _ = run_copies(train, synth)
    assert sources == {row: row for row in range(8)}
    assert not outcome.passed


@pytest.mark.realdata
def test_other_strips_of_the_same_long_recordings_pass(real_ecgs):
    strips = real_ecgs("mitdb").reshape(-1, 1, 3600)
    assert run_copies(strips[::2], strips[1::2], fs=360)[1].passed


def test_repeated_source_is_named_at_lower_odds():
    sources = [7, 7, 7, 8, 8]
    matches = [Match(0.0, False, query, x, Alignment(0.9)) for query, x in enumerate(sources)]
    assert list(select_copies(matches, query_count=300)) == [0, 1, 2]
    assert select_copies(matches, query_count=10_000) == {}
    assert select_copies(matches, query_count=300, min_odds=4.0) == {}


def test_training_script_fits_the_scorer_that_the_search_runs():
    signals = _simulate_signals()[:48, [0, 1, *range(6, 12)]]
    archive = Archive.from_recordings(signals, np.arange(48) // 2)
    inputs, labels = make_examples(archive, seed=0, query_count=24)
    weights = train_scorer([(inputs, labels)], epochs=30, device="cpu")
    assert {name: x.shape for name, x in weights.items()} == {
        name: x.shape for name, x in read_weights(WEIGHTS_PATH).items()
    }
    assert compute_auroc(run_scorer(inputs, weights)[:, 0], labels == COPY) > 0.9


def compute_memorization(real, synth, train=None):
    return score_whole_sets(
        MemorizationRatioMetric(), Comparison.from_data(real, synth, FS, train=train)
    )


def test_memorization_ratio_is_near_one_unless_copied():
    real, synth, train = make_sets()
    assert compute_memorization(real, synth).score == pytest.approx(1, abs=0.1)
    assert compute_memorization(real, synth, train).score == pytest.approx(1, abs=0.1)
    assert compute_memorization(real, real).score == 0
    assert compute_memorization(real, perturb(train), train).score < 0.4


def test_real_recordings_are_held_out_of_training_set():
    real, synth, train = make_sets()
    assert compute_memorization(real, synth, np.vstack([real, train])).score == pytest.approx(
        1, abs=0.1
    )


def test_memorization_ratio_uses_real_side_of_split_as_training_set():
    real, _, _ = make_sets()
    comparison = Comparison.from_data(real, real[:40], FS)
    first, second, synth = np.split(np.arange(120), 3)
    splits = [Split(first, synth), Split(second, synth), Split(second, first)]
    comparison = comparison.select(comparison.real, comparison.synth)
    copied, new, floor = (
        r.score for r in score_splits(MemorizationRatioMetric(), comparison, splits)
    )
    assert copied == 0
    assert new == pytest.approx(floor, rel=1e-4)


def test_memorization_ratio_is_nan_for_identical_real_recordings():
    real, synth, _ = make_sets()
    result = compute_memorization(real[[0] * 8], synth)
    assert np.isnan(result.score)
    assert "do not differ" in result.reason
