"""Ways to disguise a copied recording. Each maps (leads, samples) in mV to the same shape.

NaN marks what is not copied, which `plant_copy` takes from another recording.
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy.signal import butter, resample, sosfilt, sosfiltfilt

from pytest_ecgen.features.beats import detect_beats

type Disguise = Callable[[np.ndarray, int, Generator], np.ndarray]


def rotate(signals, fs, rng):
    return np.roll(signals, rng.integers(signals.shape[1]), axis=1)


def stretch(signals, fs, rng):
    length = signals.shape[1]
    stretched = resample(signals, round(length * rng.uniform(0.9, 1.1)), axis=1)
    return np.pad(stretched, ((0, 0), (0, length)), "edge")[:, :length]


def keep_half_of_leads(signals, fs, rng):
    is_kept = rng.permutation(len(signals)) < len(signals) / 2
    return np.where(is_kept[:, None], signals, np.nan)


def keep_two_leads(signals, fs, rng):
    return np.where(rng.permutation(len(signals))[:, None] < 2, signals, np.nan)


def keep_part(signals, fs, rng):
    """Two to five seconds from anywhere, moved to anywhere."""
    length = min(int(rng.uniform(2, 5) * fs), signals.shape[1])
    start, target = rng.integers(signals.shape[1] - length + 1, size=2)
    part = np.full_like(signals, np.nan)
    part[:, target : target + length] = signals[:, start : start + length]
    return part


def scale_leads(signals, fs, rng):
    return signals * rng.uniform(0.3, 3, (len(signals), 1))


def filter_band(signals, fs, rng):
    sections = butter(2, [rng.uniform(0.3, 1), rng.uniform(15, 40)], "band", fs=fs, output="sos")
    return (sosfilt if rng.random() < 0.5 else sosfiltfilt)(sections, signals)


def add_noise(signals, fs, rng):
    return signals + rng.normal(0, 0.05, signals.shape)


def cut_beats(signals, fs):
    """Each complete beat from 0.25 s before to 0.45 s after its QRS, (beats, leads, samples)."""
    before, after = round(0.25 * fs), round(0.45 * fs)
    peaks = [p for p in detect_beats(signals, fs) if before <= p <= signals.shape[1] - after]
    return np.stack([signals[:, p - before : p + after] for p in peaks or [before]])


def render_at_new_rhythm(signals, fs, rng):
    beat = np.median(cut_beats(signals, fs), axis=0)
    beat -= np.linspace(beat[:, 0], beat[:, -1], beat.shape[1], axis=1)
    rendered = np.zeros((len(signals), signals.shape[1] + beat.shape[1]))
    intervals = rng.uniform(0.65, 1.2) * rng.lognormal(0, 0.05, 2 * signals.shape[1] // fs + 2)
    starts = (fs * (np.cumsum(intervals) - intervals[0] * rng.random())).astype(int)
    for start in starts[starts < signals.shape[1]]:
        rendered[:, start : start + beat.shape[1]] += beat
    return rendered[:, : signals.shape[1]] + rng.normal(0, 0.01, signals.shape)


def flip_leads(signals, fs, rng):
    return signals * rng.choice([-1, 1], (len(signals), 1))


def reverse_time(signals, fs, rng):
    return signals[:, ::-1]


def permute_leads(signals, fs, rng):
    return rng.permutation(signals)


def rotate_each_lead(signals, fs, rng):
    return np.concatenate([rotate(lead[None], fs, rng) for lead in signals])


def mix_leads(signals, fs, rng):
    return signals + rng.normal(0, 0.05, (len(signals), len(signals))) @ signals


def warp_time(signals, fs, rng):
    steps = np.arange(signals.shape[1])
    warped = steps + 0.1 * fs * np.sin(steps / fs * rng.uniform(0.5, 1) + rng.uniform(0, 7))
    return np.array([np.interp(warped, steps, lead) for lead in signals])


def add_wander_and_hum(signals, fs, rng):
    phases = 2 * np.pi * np.arange(signals.shape[1]) / fs + rng.uniform(0, 7, (len(signals), 1))
    return signals + 0.3 * np.sin(0.3 * phases) + 0.05 * np.sin(50 * phases)


def quantize(signals, fs, rng):
    return np.round(signals, 1)


def compress_amplitude(signals, fs, rng):
    return np.tanh(signals)


BASIC_DISGUISES = (
    *(rotate, stretch, scale_leads, filter_band, add_noise),
    *(keep_half_of_leads, keep_part),
)
"""In an order in which any two can be applied."""
OTHER_DISGUISES = (
    *(render_at_new_rhythm, keep_two_leads, flip_leads, reverse_time, permute_leads),
    *(rotate_each_lead, mix_leads, warp_time, add_wander_and_hum, quantize, compress_amplitude),
)


def plant_copy(
    source: np.ndarray, host: np.ndarray, disguises: list[Disguise], fs: int, rng: Generator
) -> np.ndarray:
    """Return `source` after each disguise in turn, with `host` wherever it was dropped."""
    for disguise in disguises:
        source = disguise(source, fs, rng)
    return np.where(np.isnan(source), host, source).astype(np.float32)
