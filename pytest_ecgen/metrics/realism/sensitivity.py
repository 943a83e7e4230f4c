"""How far each feature column moves under a change of a few microvolts.

A filtered archive has almost no power in some bands, so such a change can move a column by many
interquartile ranges. It is still no reason to fail a generator.
"""

import numpy as np

from pytest_ecgen.arrays import Array
from pytest_ecgen.data.ecg_set import EcgSet
from pytest_ecgen.data.units import NORMALIZED_UNIT
from pytest_ecgen.features.columns import COLUMNS_FEATURE
from pytest_ecgen.features.quality import get_mains_frequencies
from pytest_ecgen.features.store import FeatureStore, FeatureTable
from pytest_ecgen.metrics.comparison import Comparison
from pytest_ecgen.metrics.realism.column_table import ColumnTable
from pytest_ecgen.stats.decision import IMPERCEPTIBLE_MV, IMPERCEPTIBLE_RMS_SHARE
from pytest_ecgen.stats.distances import nanmean

_PROBE_SAMPLES = 1_500_000
_MAX_PROBE_COUNT = 48


def measure_sensitivity(
    table: ColumnTable, real: FeatureTable, tone_hz: float, seed: int, min_count: int = 2
) -> Array:
    """Return (2, columns): how far noise, an offset or a tone shifts `table.deviations`."""
    if real.store.aggregates:
        return real.store.aggregates["arrays"]["sensitivity"][:, table.indices]
    ecg_set, rng = real.ecg_set, np.random.default_rng([seed, 1])
    _, lead_count, sample_count = ecg_set.shape
    probes = real[
        : np.clip(_PROBE_SAMPLES // (lead_count * sample_count), min_count, _MAX_PROBE_COUNT)
    ]
    signals = probes.read()
    amplitude = IMPERCEPTIBLE_RMS_SHARE * float(np.median(signals.std(axis=-1)))
    if ecg_set.units != NORMALIZED_UNIT:
        amplitude = min(1.5 * amplitude, IMPERCEPTIBLE_MV)
    tone = np.cos(2 * np.pi * tone_hz / ecg_set.fs * np.arange(sample_count), dtype=np.float32)

    def scale(recordings: FeatureTable) -> Array:
        raw = recordings.get_feature(COLUMNS_FEATURE)["columns"]
        return table.scale_to_real(table.convert(raw))

    changes = rng.standard_normal(signals.shape, np.float32), np.ones(1, np.float32), tone
    changed = np.concatenate([signals + amplitude * change for change in changes])
    store = FeatureStore(EcgSet(changed, ecg_set.fs, ecg_set.lead_names), real.store.cache)
    scaled = scale(store.get_table())
    shifts = nanmean(np.stack(np.split(scaled, len(changes))) - scale(probes), axis=1)
    return np.nan_to_num(np.abs(shifts)).max(axis=0)


def summarize_sensitivity(real: FeatureTable, seed: int, min_count: int) -> Array:
    """Return the sensitivity of every column of `COLUMNS_FEATURE`, with the mains as the tones."""
    table = ColumnTable.from_comparison(Comparison(real, real[:0], real))
    sensitivity = np.zeros((2, real[:1].get_feature(COLUMNS_FEATURE)["columns"].shape[1]), "f4")
    tones = get_mains_frequencies(real.ecg_set.fs) or [0.0]
    shifts = [measure_sensitivity(table, real, hz, seed, min_count) for hz in tones]
    sensitivity[:, table.indices] = np.max(shifts, axis=0)
    return sensitivity
