"""A stand-in for a conditional generator: simulated ECGs, stretched and scaled on request."""

import numpy as np

from pytest_ecgen import detect_beats
from pytest_ecgen.data.simulator import simulate

FS, SECONDS = 100, 5


def sample(heart_rate, low_voltage, seed):
    """One recording for each pair of conditions, as (recordings, leads, samples) in mV."""
    sources = simulate(len(heart_rate), seed, FS, seconds=3 * SECONDS).data
    recordings = []
    for source, rate, is_low in zip(sources, heart_rate, low_voltage, strict=True):
        own_rate = 60 * FS / np.diff(detect_beats(source, FS)).mean()
        times = np.arange(SECONDS * FS) * rate / own_rate
        leads = [np.interp(times, np.arange(len(lead)), lead) for lead in source]
        recordings.append(np.multiply(leads, 0.3 if is_low else 1))
    return np.array(recordings, dtype=np.float32)
