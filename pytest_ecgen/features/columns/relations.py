"""Feature columns of the relations between leads."""

import numpy as np

from pytest_ecgen.arrays import Array
from pytest_ecgen.features.block import Block, compute_rms, get_centered
from pytest_ecgen.features.columns.column import (
    ColumnBlocks,
    FeatureColumn,
    apply_amplitude_floor,
    get_normalized,
    get_slope_magnitudes,
    make_lead_columns,
    make_scalar_column,
)
from pytest_ecgen.features.columns.spectrum import get_tapered_fourier
from pytest_ecgen.features.lead_derivation import compute_limb_residuals, get_derivable_leads

_MAX_LEADS = 16
_BANDS_HZ = {"baseline": (0, 0.7), "P and T": (0.7, 8), "QRS": (8, 40), "noise": (60, np.inf)}
# Relative to the RMS of leads I and II. Quantization in real data sets stays below this.
_MIN_RESIDUAL = 0.02


def _to_correlation(covariance: Array) -> Array:
    sds = apply_amplitude_floor(np.sqrt(np.diagonal(covariance, axis1=1, axis2=2)))
    return covariance / (sds[:, :, None] * sds[:, None])


def compute_correlation_columns(block: Block) -> ColumnBlocks:
    leads = get_normalized(block).leads[:_MAX_LEADS]
    if len(leads) < 2:
        return []
    hz, fourier = get_tapered_fourier(block)
    first, second = np.triu_indices(len(leads), 1)
    pairs = [f"{leads[a]} and {leads[b]}" for a, b in zip(first, second, strict=True)]
    columns: ColumnBlocks = []
    for band, edges in _BANDS_HZ.items():
        bins = slice(*np.searchsorted(hz, edges))
        coefficients = fourier[:, :_MAX_LEADS, bins].copy().view(np.float32)
        if not coefficients.size:
            continue
        matrix = _to_correlation(coefficients @ coefficients.transpose(0, 2, 1))
        group, values = f"{band} correlation", matrix[:, first, second].copy("C")
        pair_columns = [FeatureColumn("leads", group, group, location=pair) for pair in pairs]
        columns.append((pair_columns, values))
        coupling = FeatureColumn("leads", "coupling", f"mean size of {group} between leads")
        columns += make_scalar_column(coupling, np.abs(values).mean(axis=1))
        if band in ("P and T", "QRS"):
            explained = np.linalg.eigvalsh(matrix)[:, ::-1].cumsum(axis=1)[:, :-1] / len(leads)
            names = [f"{band} power beyond {k + 1} lead components" for k in range(len(leads) - 1)]
            components = [
                FeatureColumn("leads", "components", name, "%", True, detail=True) for name in names
            ]
            columns.append((components, apply_amplitude_floor(1 - explained)))
    return columns


def compute_synchrony_columns(block: Block) -> ColumnBlocks:
    normalized = get_normalized(block)
    if len(normalized.leads) < 2:
        return []
    magnitudes = get_slope_magnitudes(block)
    activity = magnitudes - magnitudes.mean(axis=-1, keepdims=True)
    matrix = _to_correlation(activity @ activity.transpose(0, 2, 1) / activity.shape[-1])
    off_diagonal = matrix.sum(axis=2) - np.diagonal(matrix, axis1=1, axis2=2)
    synchrony = FeatureColumn("leads", "synchrony", "synchrony with other leads")
    mean_correlation = off_diagonal / (len(normalized.leads) - 1)
    return make_lead_columns(synchrony, mean_correlation, normalized.leads)


def compute_limb_columns(block: Block) -> ColumnBlocks:
    derived = get_derivable_leads(block.leads)
    if not derived:
        return []
    scale, length = get_normalized(block).scale, get_normalized(block).signals.shape[-1]
    signals = get_centered(block)[..., :length]
    lead_i, lead_ii = (compute_rms(signals[:, block.leads.index(name)]) for name in ("I", "II"))
    limb_amplitude = apply_amplitude_floor(np.hypot(lead_i, lead_ii)[:, None] / scale)
    limb_rms = limb_amplitude * scale / np.sqrt(2)
    residuals = list(map(compute_rms, compute_limb_residuals(signals, block.leads).values()))
    description = "misfit to leads I and II"
    columns = [
        FeatureColumn(
            "limbs", "limb identities", description, "%", True, name, min_value=_MIN_RESIDUAL
        )
        for name in derived
    ]
    return [(columns, np.column_stack(residuals) / limb_rms)]
