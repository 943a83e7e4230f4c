"""What each planted defect does to one recording, (leads, samples) in mV."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pytest_ecgen.arrays import Array, Index
from pytest_ecgen.data.ecg_set import EcgSet
from pytest_ecgen.data.leads import CHEST_LEADS
from pytest_ecgen.features.beats import detect_beats
from pytest_ecgen.features.lead_derivation import rederive_limb_leads, swap_arm_electrodes

_JOIN_S = 0.1
_OVERSAMPLING = 5


@dataclass(frozen=True)
class DefectContext:
    """`order` is a shuffle of the clean set's rows, and `position` is this row's index in it."""

    clean: EcgSet
    strength: float
    rng: np.random.Generator
    order: Index
    position: int
    get_median_amplitude: Callable[[], float]

    @property
    def time(self) -> Array:
        return np.arange(self.clean.shape[2]) / self.clean.fs

    @property
    def chest_mask(self) -> Array:
        return np.isin(self.clean.lead_names, CHEST_LEADS)

    def is_in_share(self, share: float) -> bool:
        """Return whether this row is among a random `share` of the set, which has at least one."""
        return self.position < max(1, round(share * self.strength * len(self.order)))

    def make_noise(self, millivolts: float) -> Array:
        white_noise = self.rng.standard_normal(self.clean.shape[1:], np.float32)
        return rederive_limb_leads(millivolts * white_noise, self.clean.lead_names)

    def get_lead_index(self, name: str) -> int:
        return self.clean.lead_names.index(name)

    def read_shuffled(self, position: int) -> Array:
        return self.clean.read(self.order[[position % len(self.order)]])[0]

    def make_sine(self, millivolts: float, hz: float) -> Array:
        """Return a sine with a random phase in each independent lead."""
        phase = self.rng.uniform(0, 2 * np.pi, (self.clean.shape[1], 1))
        angle = 2 * np.pi * hz * self.time
        wave = np.cos(phase) * np.sin(angle) + np.sin(phase) * np.cos(angle)
        return rederive_limb_leads(millivolts * self.strength * wave, self.clean.lead_names)


def apply_gain(signals: Array, context: DefectContext) -> Array:
    return signals * (1 + 0.25 * context.strength)


def add_noise(signals: Array, context: DefectContext) -> Array:
    return signals + context.make_noise(0.02 * context.strength)


def apply_lowpass(signals: Array, context: DefectContext) -> Array:
    """An order-4 Butterworth filter, run both ways over mirrored ends."""
    from scipy.fft import dct, idct

    hz = np.linspace(0, context.clean.fs / 2, signals.shape[1], endpoint=False)
    return idct(dct(signals) / (1 + (hz * context.strength / 30) ** 8).astype(np.float32))


def add_hum(signals: Array, context: DefectContext) -> Array:
    return signals + context.make_sine(0.02, 50)


def add_wander(signals: Array, context: DefectContext) -> Array:
    return signals + context.make_sine(0.15, 0.3)


def add_tone(signals: Array, context: DefectContext) -> Array:
    return signals + context.make_sine(0.01, context.clean.fs / 4)


def swap_v1_v2(signals: Array, context: DefectContext) -> Array:
    pair = [context.get_lead_index("V1"), context.get_lead_index("V2")]
    signals[pair] = signals[pair[::-1]]
    return signals


def swap_arms(signals: Array, context: DefectContext) -> Array:
    return swap_arm_electrodes(signals, context.clean.lead_names)


def reverse_time(signals: Array, context: DefectContext) -> Array:
    return signals[:, ::-1]


def speed_up(signals: Array, context: DefectContext) -> Array:
    """Repeat a stretch to gain the missing time, then resample without aliasing."""
    from scipy.fft import dct, idct

    samples = signals.shape[1]
    required_length = round(samples * (1 + 0.1 * context.strength))
    while signals.shape[1] < required_length:
        signals = _extend_signals(signals, context.clean.fs)
    return idct(dct(signals[:, -required_length:])[:, :samples]) * (samples / required_length)


def _extend_signals(signals: Array, fs: float) -> Array:
    """Repeat a segment, with a crossfade where its two ends are most similar."""
    from scipy.fft import irfft, rfft

    samples = signals.shape[1]
    slopes = rfft(np.diff(signals), 2 * samples)
    autocorrelation = irfft((np.abs(slopes) ** 2).sum(axis=0))
    lags = np.arange(samples // 8, samples // 2)
    lag = lags[autocorrelation[lags].argmax()]
    mismatch = np.square(signals[:, lag:] - signals[:, :-lag]).sum(axis=0)
    fade = np.linspace(0, 1, max(1, round(_JOIN_S * fs)))
    # Averaged over a beat's length, so that the join avoids atypical cycles.
    window = np.hanning(min(round(fs), len(mismatch)) + 2)[1:-1]
    start = np.convolve(mismatch, window, "valid").argmin() + (len(window) - len(fade)) // 2
    end = start + len(fade)
    join = signals[:, start + lag : end + lag] * (1 - fade) + signals[:, start:end] * fade
    return np.hstack([signals[:, : start + lag], join, signals[:, end:]], dtype=np.float32)


def collapse_modes(signals: Array, context: DefectContext) -> Array:
    return context.read_shuffled(context.position % max(1, round(20 / context.strength)))


def mix_chest_leads(signals: Array, context: DefectContext) -> Array:
    signals[context.chest_mask] = context.read_shuffled(context.position + 1)[context.chest_mask]
    return signals


def scale_lead_iii(signals: Array, context: DefectContext) -> Array:
    signals[context.get_lead_index("III")] *= 1 - 0.1 * context.strength
    return signals


def flatten_recordings(signals: Array, context: DefectContext) -> Array:
    return np.zeros_like(signals) if context.is_in_share(0.05) else signals


def tile_beat(signals: Array, context: DefectContext) -> Array:
    """The middle cycle, levelled so that its ends meet. With no beats, the middle second."""
    beats, samples = detect_beats(signals, context.clean.fs), signals.shape[1]
    if len(beats) >= 3:
        first, second = beats[len(beats) // 2 :][:2]
        period = second - first
        start = max(0, first - period // 3)
    else:
        period, start = round(context.clean.fs), samples // 3
    cycle = signals[:, start : start + period + 1]
    cycle = cycle - (cycle[:, -1:] - cycle[:, :1]) * np.linspace(0, 1, period + 1)
    return cycle[:, (np.arange(samples) + context.rng.integers(period)) % period]


def raise_st_level(signals: Array, context: DefectContext) -> Array:
    """A plateau from 60 to 160 ms after each R peak, with smooth sides."""
    height = _make_beat_window(signals, context, [0.02, 0.06, 0.16, 0.26])
    signals[context.chest_mask] += 0.05 * context.strength * np.sin(np.pi / 2 * height) ** 2
    return signals


def _make_beat_window(signals: Array, context: DefectContext, corners_s: list[float]) -> Array:
    """Return a trapezoid from 0 to 1, with its corners at these times after each R peak."""
    beats = detect_beats(signals, context.clean.fs) / context.clean.fs
    if not len(beats):
        return np.zeros(signals.shape[1])
    next_beat = np.searchsorted(beats, context.time)
    time_since_beat = context.time - beats[np.maximum(next_beat - 1, 0)]
    return np.interp(time_since_beat, corners_s, [0, 1, 1, 0])


def scale_lead_v3(signals: Array, context: DefectContext) -> Array:
    signals[context.get_lead_index("V3")] *= 1 + 0.25 * context.strength
    return signals


def add_noise_to_few(signals: Array, context: DefectContext) -> Array:
    return signals + context.make_noise(0.05) if context.is_in_share(0.05) else signals


def add_end_ramp(signals: Array, context: DefectContext) -> Array:
    ramp = np.maximum(1 - context.time[::-1] / 0.05, 0) * np.ones((len(signals), 1))
    return signals + rederive_limb_leads(0.15 * context.strength * ramp, context.clean.lead_names)


def reverse_few(signals: Array, context: DefectContext) -> Array:
    return signals[:, ::-1] if context.is_in_share(0.04) else signals


def add_steps(signals: Array, context: DefectContext) -> Array:
    """A square wave, as a generator leaves that joins separately made segments."""
    levels = (context.time // 2 % 2 - 0.5) * context.rng.choice([-1, 1], (len(signals), 1))
    return signals + rederive_limb_leads(0.02 * context.strength * levels, context.clean.lead_names)


def superimpose_few(signals: Array, context: DefectContext) -> Array:
    if not context.is_in_share(0.05):
        return signals
    return (signals + context.read_shuffled(-1 - context.position)) / np.sqrt(2)


def delay_t_waves(signals: Array, context: DefectContext) -> Array:
    """A time warp that leaves the QRS complexes, and so the rhythm, where they are."""
    from scipy.fft import dct, idct

    window = _make_beat_window(signals, context, [0.05, 0.17, 0.38, 0.5])
    delays = 0.025 * context.strength * context.clean.fs * np.sin(np.pi / 2 * window) ** 2
    # Oversampled, since linear interpolation between samples would also smooth the noise.
    samples = signals.shape[1]
    fine = idct(dct(signals), n=_OVERSAMPLING * samples) * _OVERSAMPLING
    positions = _OVERSAMPLING * (np.arange(samples) - delays + 0.5) - 0.5
    return np.array([np.interp(positions, np.arange(fine.shape[1]), lead) for lead in fine])


def narrow_amplitudes(signals: Array, context: DefectContext) -> Array:
    amplitude = compute_amplitude(signals)
    if not amplitude:
        return signals
    return signals * (context.get_median_amplitude() / amplitude) ** min(0.5 * context.strength, 1)


def compute_amplitude(signals: Array) -> Array:
    """Return the RMS over the last two axes, each lead about its own mean."""
    return np.sqrt(signals.var(axis=-1).mean(axis=-1))
