"""A learned code for each lead's beat, which gain, polarity, filters, noise and stretch preserve.

Each lead and each second is encoded on its own, so a copy of some leads or of a few seconds keeps
its codes whatever surrounds it.
"""

from functools import cache
from pathlib import Path

import numpy as np
import safetensors.numpy
from numpy.lib.stride_tricks import sliding_window_view

from pytest_ecgen.arrays import Array, Columns, Index
from pytest_ecgen.features.block import Block, Feature, per_block, rectify
from pytest_ecgen.features.dct_resampling import get_cosines

TRACE_FS = 200
BEAT_SAMPLES = 64
"""At half of `TRACE_FS`, from 0.24 s before the QRS."""
LAYER_SIZES = (BEAT_SAMPLES, 192, 128, 32)
WEIGHTS_PATH = Path(__file__).with_suffix(".safetensors")

_SAMPLES_BEFORE_QRS = 24
_HIGH_PASS_HZ, _LOW_PASS_HZ = 1.0, (30.0, 45.0)
_ENERGY_RADIUS = 4
_REVERSED_SECONDS = 2


def compute_traces(block: Block, fs: int, high_pass_hz: float) -> Array:
    """Return the independent leads, band-passed, at `fs`; each recording's peak is 1."""
    from scipy.fft import idct

    seconds = block.signals.shape[-1] / block.fs
    length = max(4, round(seconds * fs))
    cosines = get_cosines(block)[..., : length // 2]
    hz = np.arange(cosines.shape[-1]) / (2 * seconds)
    response = np.minimum(hz / high_pass_hz, 1) ** 2 * np.interp(hz, _LOW_PASS_HZ, [1, 0])
    traces = idct(cosines * response.astype(np.float32), n=length)
    traces /= np.maximum(np.abs(traces).max(axis=(1, 2), keepdims=True), 1e-30)
    return traces


@per_block
def get_traces(block: Block) -> Array:
    return compute_traces(block, TRACE_FS, _HIGH_PASS_HZ)


def compute_slope_energy(traces: Array) -> Array:
    """Return the smoothed squared slope at half of `TRACE_FS`, which peaks at each QRS."""
    padded = _pad_time(traces[..., ::2], 1, 1)
    energy = np.square(padded[..., 2:] - padded[..., :-2])
    energy = _pad_time(energy, 2 * _ENERGY_RADIUS - 1, 2 * _ENERGY_RADIUS - 1, 0)
    for step in 2 * (1, 2, _ENERGY_RADIUS):  # two moving sums over 8 samples: a triangle
        energy = energy[..., step:] + energy[..., :-step]
    return energy


@per_block
def get_slope_energy(block: Block) -> Array:
    return compute_slope_energy(get_traces(block))


def extract_beats(traces: Array, energy: Array) -> Array:
    """Return the beat at each second's highest `energy`, (recordings, leads, seconds, samples).

    `energy` has one row per lead, or one row that aligns all leads of a recording.
    """
    starts = _find_anchors(energy.reshape(-1, energy.shape[-1])).reshape(*energy.shape[:2], -1)
    before = 2 * _SAMPLES_BEFORE_QRS
    padded = _pad_time(traces, before, 2 * BEAT_SAMPLES - before + 2)
    windows = sliding_window_view(padded, 2 * BEAT_SAMPLES, axis=-1)[..., ::2]
    rows, leads = np.arange(len(traces)), np.arange(traces.shape[1])
    beats = windows[rows[:, None, None], leads[:, None], starts]
    beats -= beats.mean(axis=-1, keepdims=True)
    return beats


def encode_beats(beats: Array) -> Array:
    """Return the codes of (recordings, leads, seconds, samples), to be summed over seconds."""
    weights = read_weights(WEIGHTS_PATH)
    # One product per recording, so that results are bit-identical for any block size.
    inputs = normalize_vectors(beats).reshape(len(beats), -1, BEAT_SAMPLES)
    values = inputs @ weights["first"]
    values = np.abs(values, out=values) @ weights["hidden"]
    values += weights["hidden_bias"]
    codes = rectify(values) @ weights["last"] + weights["last_bias"]
    codes *= inputs.any(axis=-1, keepdims=True)  # a flat lead matches nothing
    return codes.reshape(*beats.shape[:-1], -1)


@cache
def read_weights(path: Path) -> Columns:
    return safetensors.numpy.load(path.read_bytes())


def normalize_vectors(vectors: Array) -> Array:
    """Scale the last axis to unit norm. A zero vector stays zero."""
    return vectors / np.sqrt(np.vecdot(vectors, vectors) + 1e-20)[..., None]


def _pad_time(values: Array, before: int, after: int, fill: float | None = None) -> Array:
    """Pad the last axis with `fill`, or with the edge values. Faster than `np.pad`."""
    padded = np.empty((*values.shape[:-1], before + values.shape[-1] + after), values.dtype)
    padded[..., :before] = values[..., :1] if fill is None else fill
    padded[..., before:-after] = values
    padded[..., -after:] = values[..., -1:] if fill is None else fill
    return padded


def interpolate_peak_offset(before: Array, peak: Array, after: Array) -> Array:
    """Return the vertex of the parabola through three samples, relative to the middle one."""
    return ((after - before) / (2 * np.abs(2 * peak - before - after) + 1e-20)).clip(-0.5, 0.5)


def _find_anchors(energy: Array) -> Index:
    """Return the trace index of the highest energy peak in each second, (signals, seconds)."""
    length = energy.shape[1]
    count = max(1, round(2 * length / TRACE_FS))
    padded = _pad_time(energy, 1, 1, 0)
    peaks = energy * ((energy >= padded[:, :-2]) & (energy >= padded[:, 2:]))
    width = -(-length // count)
    starts = np.linspace(0, length - width, count).astype(np.intp)
    steps = starts + sliding_window_view(peaks, width, axis=1)[:, starts].argmax(axis=-1)
    offset = interpolate_peak_offset(*(np.take_along_axis(padded, steps + k, 1) for k in range(3)))
    return np.maximum(np.rint(2 * (steps + offset)), 0).astype(np.intp)


def _compute_beat_codes(block: Block) -> Columns:
    traces, energy = get_traces(block), get_slope_energy(block)
    beats = extract_beats(traces, energy)
    length = min(_REVERSED_SECONDS * TRACE_FS // 2, energy.shape[-1])
    reversed_beats = extract_beats(traces[..., 2 * length - 2 :: -1], energy[..., length - 1 :: -1])
    codes = encode_beats(np.concatenate([beats, reversed_beats], axis=2)).astype(np.float16)
    return {"codes": codes[:, :, : beats.shape[2]], "reversed": codes[:, :, beats.shape[2] :]}


BEAT_CODES = Feature("beat_codes", _compute_beat_codes, cached=False, holds_gil=True)
"""`codes` is (recordings, independent leads, seconds, 32), and `reversed` the same for the first
seconds played backwards. They identify a patient."""
