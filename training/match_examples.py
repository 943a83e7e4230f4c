"""Labelled matches for the copy search's scorer: what the search finds for disguised recordings."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.fft import dct, idct
from scipy.signal import butter, sosfilt, sosfiltfilt

from benchmarks import disguises
from pytest_ecgen.arrays import Array
from pytest_ecgen.features.beat_codes import BEAT_CODES
from pytest_ecgen.features.block import Block
from pytest_ecgen.metrics.privacy.code_search import find_candidates, index_sources
from pytest_ecgen.metrics.privacy.matches import describe_pairs
from training.privacy_data import FS

UNRELATED, SAME_PATIENT, COPY = range(3)
LEADS = ("I", "II", "V1", "V2", "V3", "V4", "V5", "V6")
HOST_PATIENT_MODULUS = 16
"""One patient in this many is left out of the archive, and surrounds the copied parts."""


class Archive(NamedTuple):
    signals: Array
    patients: Array
    codes: Array
    hosts: Array

    @classmethod
    def from_recordings(cls, signals: Array, patients: Array) -> Archive:
        is_host = patients % HOST_PATIENT_MODULUS == 0
        blocks = (Block(part, FS, LEADS) for part in np.array_split(signals[~is_host], 16))
        codes = [index_sources(BEAT_CODES.compute(block)["codes"]) for block in blocks]
        return cls(signals[~is_host], patients[~is_host], np.concatenate(codes), signals[is_host])


def add_any_noise(signals: Array, fs: int, rng: Generator) -> Array:
    """White or colored noise of up to 80 µV."""
    noise = dct(rng.standard_normal(signals.shape))
    noise = idct(noise / np.arange(10, 10 + signals.shape[1]) ** rng.choice([0, 0, 0, 0, 0.5]))
    return signals + rng.triangular(0, 0.05, 0.08) * noise / noise.std()


def apply_any_filter(signals: Array, fs: int, rng: Generator) -> Array:
    """A high-pass, a low-pass or both, of any order up to 4, causal or not."""
    high, low = rng.uniform(0.2, 1.2), rng.uniform(12, 45)
    band, kind = [([high, low], "band"), ([high, low], "band"), (high, "high"), (low, "low")][
        rng.integers(4)
    ]
    sections = butter(rng.choice([1, 2, 2, 3, 4]), band, kind, fs=fs, output="sos")
    return (sosfilt if rng.random() < 0.5 else sosfiltfilt)(sections, signals)


def keep_any_leads(signals: Array, fs: int, rng: Generator) -> Array:
    is_kept = rng.permutation(len(signals)) < rng.integers(2, 7)
    return np.where(is_kept[:, None], signals, np.nan)


def render_like_generator(signals: Array, fs: int, rng: Generator) -> Array:
    """The patient's beat at a new rhythm, with errors that differ from beat to beat."""
    rendered = disguises.render_at_new_rhythm(signals, fs, rng)
    errors = dct(rng.standard_normal((2, *signals.shape)), norm="ortho")
    errors[..., round(rng.uniform(0.05, 0.6) * signals.shape[1]) :] = 0
    errors = idct(errors)
    gain, offset = errors / errors.std() * rng.random((2, 1, 1))
    return rendered * (1 + 0.2 * gain) + 0.03 * offset


def repeat_one_beat(signals: Array, fs: int, rng: Generator) -> Array:
    beat = rng.choice(disguises.cut_beats(signals, fs))
    return np.tile(beat, 20)[:, : signals.shape[1]]


def distort_slightly(signals: Array, fs: int, rng: Generator) -> Array:
    """Crosstalk between leads, a quadratic term and slow drift."""
    mixed = signals + rng.normal(0, 0.06 * rng.random(), (len(signals),) * 2) @ signals
    drift = rng.standard_normal(signals.shape).cumsum(axis=1) * 0.01 * rng.random()
    return mixed + rng.normal(0, 0.05) * mixed**2 + drift


DISGUISE_RATES = (
    (disguises.render_at_new_rhythm, 0.08),
    (render_like_generator, 0.08),
    (repeat_one_beat, 0.02),
    (disguises.rotate_each_lead, 0.02),
    (disguises.rotate, 0.1),
    (disguises.stretch, 0.15),
    (distort_slightly, 0.08),
    (add_any_noise, 0.08),
    (apply_any_filter, 0.25),
    (add_any_noise, 0.3),
    (keep_any_leads, 0.15),
    (disguises.keep_part, 0.2),
)
"""In the order of application, with noise both before and after the filter."""


def make_examples(archive: Archive, seed: int, query_count: int = 200) -> tuple[Array, Array]:
    """Return the inputs and labels of one batch of queries, which share their leads and length."""
    rng = np.random.default_rng(seed)
    order = rng.permutation(len(LEADS))
    leads = np.sort(order[: rng.choice([1, 2, 3, 8], p=[0.15, 0.1, 0.05, 0.7])])
    length = rng.choice([80, 200, 300, 500, 1000], p=[0.05, 0.3, 0.05, 0.15, 0.45])
    _, groups, counts = np.unique(archive.patients, return_inverse=True, return_counts=True)
    weights = np.where(counts[groups] > 1, 2.0, 1.0)
    rows = rng.choice(len(groups), query_count, p=weights / weights.sum())
    queries = np.stack([_make_query(archive, row, length, rng)[leads] for row in rows])
    names = tuple(LEADS[lead] for lead in leads)
    codes = BEAT_CODES.compute(Block(queries, FS, names))
    pairs, patient_groups = {}, (groups[rows], groups)
    # The whole archive, then without the source, then without its patient.
    for excluded in (None, (rows, np.arange(len(groups))), patient_groups):
        found = find_candidates(codes, archive.codes[:, :, leads], excluded)
        # The second best sources, and most of those for a reversed view, are easy negatives.
        source, cosines, _, second = (np.split(column, 2, axis=1)[0] for column in found)
        is_kept = (rng.random(source.shape) < 0.1) | ~np.isnan(second)
        is_kept &= (groups[source] == groups[rows, None]) | (excluded is patient_groups)
        for pair in zip(*np.nonzero(is_kept & cosines.any(axis=-1)), strict=True):
            pairs.setdefault((pair[0], source[pair]), (cosines[pair], second[pair]))
    indices, sources = np.transpose(list(pairs))
    inputs, _ = describe_pairs(
        Block(queries[indices], FS, names),
        Block(archive.signals[sources][:, leads], FS, names),
        *map(np.array, zip(*pairs.values(), strict=True)),
    )
    is_same_patient = groups[sources] == groups[rows[indices]]
    labels = np.select([sources == rows[indices], is_same_patient], [COPY, SAME_PATIENT], UNRELATED)
    return inputs.astype(np.float16), labels


def _make_query(archive: Archive, row: int, length: int, rng: Generator) -> Array:
    is_disguised = rng.random() < 0.85
    kinds = [kind for kind, rate in DISGUISE_RATES if rng.random() < rate * is_disguised]
    if length < 10 * FS:  # a crop can miss the part
        kinds = [kind for kind in kinds if kind is not disguises.keep_part]
    host = archive.hosts[rng.integers(len(archive.hosts))]
    query = disguises.plant_copy(archive.signals[row], host, kinds, FS, rng)
    start = rng.integers(query.shape[1] - length + 1)
    return query[:, start : start + length]
