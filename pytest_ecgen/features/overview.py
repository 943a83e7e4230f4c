"""One vector per recording: rate, amplitudes, band powers and lead correlations."""

import numpy as np

from pytest_ecgen.arrays import Columns
from pytest_ecgen.features.beats import PULSE
from pytest_ecgen.features.block import Block, Feature, get_power, safe_divide
from pytest_ecgen.features.descriptors import get_variances
from pytest_ecgen.features.lead_relations import get_correlations

BANDS_HZ = ((0.5, 5), (5, 15), (15, 40), (40, 100))


def _compute_overview(block: Block) -> Columns:
    row_count, _, sample_count = block.signals.shape
    sorted_values = np.sort(block.signals, axis=-1)
    percentiles = []
    for quantile in (0.01, 0.99):
        index, weight = divmod(quantile * (sample_count - 1), 1)
        percentiles.append(sorted_values[..., int(index) : int(index) + 2] @ [1 - weight, weight])
    spectrum, frequency = get_power(block), np.fft.rfftfreq(sample_count, 1 / block.fs)
    total = spectrum.sum(axis=-1)
    fractions = [
        safe_divide(spectrum[..., slice(*frequency.searchsorted(band))].sum(axis=-1), total)
        for band in BANDS_HZ
    ]
    per_lead = np.stack([get_variances(block) ** 0.5, *percentiles, *fractions], axis=-1)
    # Use 0 for a recording with no beats; imputing a typical rate would hide it.
    heart_rate = np.nan_to_num(PULSE.compute(block)["heart_rate"])
    columns = [heart_rate, per_lead.reshape(row_count, -1), get_correlations(block)]
    return {"vector": np.column_stack(columns)}


OVERVIEW = Feature("overview", _compute_overview)
""""vector" has 151 values for 12 leads."""
