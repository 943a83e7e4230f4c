"""Each recording's closest whole match at a shift of up to a second, to find a set's duplicates."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pytest_ecgen.arrays import Array, Columns, Index
from pytest_ecgen.features.block import safe_divide
from pytest_ecgen.parallel import map_in_threads

_MAX_SHIFT_S = 1.0
_MAX_SHIFT_FRACTION = 0.25
_CHUNK_SIZE = 64
_STEPS_PER_SAMPLE = 2
# 1 − correlation is above 0.08 for unrelated 12-lead recordings, and near 0.005 for noisy copies.
_MAX_COPY_DISTANCE = 0.03
_MIN_COPY_DISTANCE = 0.002
_SAFETY_FACTOR = 6


@dataclass(frozen=True)
class Matches:
    """Per recording: the index of its match, their correlation, and its delay in seconds."""

    source: Index
    correlation: Array
    shift_s: Array


def find_closest_matches(
    queries: Columns,
    sources: Columns,
    get_excluded: Callable[[slice], Array] | None = None,
    shortlist_size: int = 6,
) -> Matches:
    """Shortlist sources by spectrum, and keep the one whose sketch correlates best.

    Both sets are `SIGNATURE` columns. `get_excluded` maps a slice of queries to a mask of the
    sources that they must not match. A recording with no match has correlation 0.
    """
    spectra = sources["spectrum"]
    norms = np.einsum("ij,ij->i", spectra, spectra)
    candidate_count = min(shortlist_size, len(spectra))
    length, rate = sources["sketch"].shape[-1], sources["rate"][0]
    max_shift = min(_MAX_SHIFT_S * rate, _MAX_SHIFT_FRACTION * length)
    max_lag = min(int(np.ceil(max_shift)) + 1, length)

    def match_chunk(start: int) -> tuple[Array, Array, Array]:
        chunk = slice(start, start + _CHUNK_SIZE)
        # Squared distances, minus a term that is constant per row.
        distances = norms - 2 * queries["spectrum"][chunk] @ spectra.T
        if get_excluded:
            distances[get_excluded(chunk)] = np.inf
        shortlist = np.argpartition(distances, candidate_count - 1, axis=1)[:, :candidate_count]
        peaks, lags = _find_peak_correlation(
            queries["sketch"][chunk], sources["sketch"][shortlist], max_lag
        )
        peaks[np.isinf(np.take_along_axis(distances, shortlist, 1))] = 0
        best = np.arange(len(peaks)), peaks.argmax(axis=1)
        return shortlist[best], peaks[best], lags[best] / rate

    results = map_in_threads(match_chunk, range(0, len(queries["sketch"]), _CHUNK_SIZE))
    return Matches(*(np.concatenate(column) for column in zip(*results, strict=True)))


def compute_copy_threshold(unrelated_correlations: Array) -> float:
    """Return the correlation above which a match is a copy, from unrelated recordings' matches.

    It is 1, which no match exceeds, if those are too similar to separate from copies.
    """
    if not len(unrelated_correlations):
        return 1.0
    unrelated_distance = float(np.quantile(1 - unrelated_correlations, 0.1))
    distance = min(_MAX_COPY_DISTANCE, unrelated_distance / _SAFETY_FACTOR)
    return 1 - distance if distance >= _MIN_COPY_DISTANCE else 1.0


def _find_peak_correlation(sketches: Array, candidates: Array, max_lag: int) -> tuple[Array, Array]:
    """Return each candidate's peak correlation over the overlap, and its lag in samples."""
    from scipy.fft import irfft, next_fast_len, rfft

    query, source = sketches.astype(np.float32)[:, None], candidates.astype(np.float32)
    length = query.shape[-1]
    fft_size = next_fast_len(length + max_lag, real=True)
    cross_spectrum = (rfft(query, fft_size) * rfft(source, fft_size).conj()).sum(axis=2)
    steps = np.arange(-max_lag * _STEPS_PER_SAMPLE, max_lag * _STEPS_PER_SAMPLE + 1)
    products = irfft(cross_spectrum, fft_size * _STEPS_PER_SAMPLE)[..., steps] * _STEPS_PER_SAMPLE
    lags = steps / _STEPS_PER_SAMPLE
    energy = _compute_overlap_energy(query, lags) * _compute_overlap_energy(source, -lags)
    correlation = safe_divide(products, np.sqrt(energy))
    peak_index = correlation[..., 1:-1].argmax(axis=-1)[..., None] + 1
    before, peak, after = (
        np.take_along_axis(correlation, peak_index + k, -1)[..., 0] for k in (-1, 0, 1)
    )
    # Parabolic interpolation, because a shift can be a fraction of a step.
    offset = np.clip(safe_divide(after - before, 2 * (2 * peak - before - after)), -0.5, 0.5)
    peak = np.clip(peak + (after - before) * offset / 4, 0, 1)
    return peak, lags[peak_index[..., 0]] + offset / _STEPS_PER_SAMPLE


def _compute_overlap_energy(sketches: Array, lags: Array) -> Array:
    """Return the energy of the samples that overlap a recording shifted `lags` earlier."""
    energy = np.einsum("...lt,...lt->...t", sketches, sketches).cumsum(axis=-1, dtype=np.float64)
    cumulative = np.concatenate([np.zeros_like(energy[..., :1]), energy], axis=-1)
    integer_lags = np.trunc(lags).astype(int)
    stop = sketches.shape[-1] + np.minimum(integer_lags, 0)
    return cumulative[..., stop] - cumulative[..., np.maximum(integer_lags, 0)]
