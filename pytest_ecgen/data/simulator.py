"""A seeded 12-lead ECG simulator: a moving dipole with varied rate, rhythm, shape and noise.

It is intended for the demo and for tests, and does not model disease.
"""

import numpy as np

from pytest_ecgen.arrays import Array
from pytest_ecgen.data.ecg_set import EcgSet
from pytest_ecgen.data.leads import DERIVED_LEADS, STANDARD_LEADS

# Leads I, II and V1 to V6 as directions in the body: left, down, back.
_LEAD_AXES = np.array(
    [
        [0.9, 0.0, 0.0],
        [0.45, 0.8, 0.0],
        [-0.5, 0.1, -0.9],
        [0.1, 0.1, -1.4],
        [0.8, 0.1, -1.1],
        [1.2, 0.15, -0.6],
        [1.15, 0.15, -0.1],
        [0.9, 0.1, 0.2],
    ]
)
# The P, Q, R, S and T waves: seconds from R, SD in seconds, and the dipole in mV.
_WAVE_CENTERS = np.array([-0.15, -0.026, 0.0, 0.028, 0.27])
_WAVE_WIDTHS = np.array([0.021, 0.008, 0.011, 0.010, 0.045])
_WAVE_DIPOLES = np.array(
    [
        [0.07, 0.11, -0.02],
        [-0.07, -0.04, -0.2],
        [0.95, 0.7, 0.2],
        [-0.15, -0.15, 0.7],
        [0.25, 0.16, -0.18],
    ]
)
_BEAT_SECONDS = (-0.35, 0.6)
_TWELVE_LEAD_MATRIX = np.vstack(
    [np.eye(8)[:2], np.pad(list(DERIVED_LEADS.values()), ((0, 0), (0, 6))), np.eye(8)[2:]]
)


def simulate(count: int, seed: int = 0, fs: float = 500.0, seconds: float = 10.0) -> EcgSet:
    """Return simulated recordings in mV, as a set of shape (count, 12, round(seconds * fs)).

    Args:
        count: The number of recordings.
        seed: The random seed. Recording i depends on `seed` and i, and not on `count`.
        fs: The sampling rate in Hz.
        seconds: The duration of each recording.
    """
    time = np.arange(round(seconds * fs)) / fs
    data = np.empty((count, len(STANDARD_LEADS), len(time)), np.float32)
    for row in range(count):
        rng = np.random.default_rng([seed, row])
        leads = _TWELVE_LEAD_MATRIX @ (
            _simulate_rhythm(rng, fs, len(time)) + _simulate_noise(rng, time)
        )
        data[row] = leads.round(3)  # integer µV, so that every platform gives the same samples
    return EcgSet(data, fs, STANDARD_LEADS, "mV")


def _simulate_rhythm(rng: np.random.Generator, fs: float, sample_count: int) -> Array:
    rr_seconds = 60 / np.clip(rng.lognormal(np.log(72), 0.2), 42, 150)
    is_fibrillating = rng.random() < 0.1
    irregularity = 0.2 if is_fibrillating else rng.uniform(0.005, 0.05)
    intervals = rr_seconds * rng.lognormal(
        0, irregularity, int(sample_count / fs / rr_seconds * 2) + 4
    )
    beat = _simulate_beat(rng, fs, rr_seconds, has_p_wave=not is_fibrillating)
    beat_length = beat.shape[1]
    padded = np.zeros((len(beat), sample_count + 2 * beat_length))
    for start in np.round((np.cumsum(intervals) - rr_seconds * (1 + rng.random())) * fs).astype(
        int
    ):
        if 0 <= start < sample_count + beat_length:
            padded[:, start : start + beat_length] += beat * rng.normal(1, 0.03)
    return padded[:, beat_length:-beat_length]


def _simulate_beat(
    rng: np.random.Generator, fs: float, rr_seconds: float, has_p_wave: bool
) -> Array:
    qrs_scale, repolarization_scale = (
        rng.lognormal(0, 0.12),
        np.sqrt(rr_seconds) * rng.lognormal(0, 0.05),
    )
    centers = _WAVE_CENTERS * [
        rng.lognormal(0, 0.1),
        qrs_scale,
        qrs_scale,
        qrs_scale,
        repolarization_scale,
    ]
    widths = (
        _WAVE_WIDTHS
        * [1, qrs_scale, qrs_scale, qrs_scale, repolarization_scale]
        * rng.lognormal(0, 0.08, 5)
    )
    magnitudes = np.linalg.norm(_WAVE_DIPOLES, axis=1, keepdims=True)
    dipoles = (_WAVE_DIPOLES + 0.25 * magnitudes * rng.normal(size=(5, 3))) * rng.lognormal(0, 0.2)
    dipoles[0] *= has_p_wave
    time = np.arange(*np.round(np.multiply(_BEAT_SECONDS, fs))) / fs
    waves = np.exp(-0.5 * ((time - centers[:, None]) / widths[:, None]) ** 2)
    return (_LEAD_AXES + rng.normal(0, 0.12, _LEAD_AXES.shape)) @ dipoles.T @ waves


def _simulate_noise(rng: np.random.Generator, time: Array) -> Array:
    lead_count = len(_LEAD_AXES)
    phase = 2 * np.pi * rng.uniform(0.1, 0.4, (2, 1)) * time + rng.uniform(0, 7, (2, 1))
    baseline_wander = rng.normal(0, 0.03 * rng.lognormal(0, 0.5), (lead_count, 2)) @ np.sin(phase)
    muscle_noise = rng.standard_normal((lead_count, len(time)), np.float32)
    return baseline_wander + 0.006 * rng.lognormal(0, 0.4) * muscle_noise
