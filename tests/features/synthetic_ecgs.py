"""Synthetic ECGs built from half sines, with exactly known intervals and amplitudes."""

import numpy as np


def _make_half_sine(time, start, length):
    phase = (time - start) / length
    return np.sin(np.pi * phase) * ((phase > 0) & (phase < 1))


def make_beat_times(bpm, seconds=10.0):
    return np.arange(0.5, seconds - 0.2, 60 / bpm)


def make_pulses(times, fs=500, seconds=10.0, width=0.012):
    """Return a signal with a Gaussian QRS at each of `times`."""
    time = np.arange(round(seconds * fs)) / fs
    return np.exp(-0.5 * ((time - np.asarray(times)[:, None]) / width) ** 2).sum(axis=0)


def make_ecg(
    bpm=60, pr=0.16, p=0.1, qrs=0.09, qt=0.4, st=0.0, t_mv=0.3, p_mv=0.15, fs=500, times=None
):
    """Return 10 s of one lead. Durations are in seconds, and `times` are the QRS onsets."""
    starts = make_beat_times(bpm) if times is None else np.asarray(times)
    time = np.arange(10 * fs) / fs - starts[:, None]
    t_length = 0.16
    waves = (
        p_mv * _make_half_sine(time, -pr, p)
        + 1.2 * _make_half_sine(time, 0, 0.6 * qrs)
        - 0.5 * _make_half_sine(time, 0.6 * qrs, 0.4 * qrs)
        + t_mv * _make_half_sine(time, qt - t_length, t_length)
        + st * np.interp(time, [0.6 * qrs, qrs, qt - t_length, qt - t_length / 2], [0, 1, 1, 0])
    )
    return waves.sum(axis=0)
