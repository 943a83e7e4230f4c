"""Correlations between leads, and limb-lead residuals."""

import numpy as np

from pytest_ecgen.arrays import Array, Columns
from pytest_ecgen.features.block import Block, Feature, get_centered, per_block, safe_divide
from pytest_ecgen.features.descriptors import get_variances
from pytest_ecgen.features.lead_derivation import compute_limb_residuals


@per_block
def get_correlations(block: Block) -> Array:
    """Return Pearson r per lead pair, in `np.triu_indices` order; 0 if either lead is flat."""
    signals = get_centered(block)
    first, second = np.triu_indices(len(block.leads), 1)
    # Unequal operands get BLAS's general product, which is faster for so few rows.
    covariance = (signals[:, :-1] @ signals[:, 1:].mT)[:, first, second - 1] / signals.shape[-1]
    variance = get_variances(block)
    return safe_divide(covariance, np.sqrt(variance[:, first] * variance[:, second]))


def _compute_correlation(block: Block) -> Columns:
    return {"pairs": get_correlations(block)}


def _compute_limb_residual(block: Block) -> Columns:
    signals = get_centered(block)
    errors = compute_limb_residuals(signals, block.leads)
    residuals = np.zeros((len(signals), len(errors)))
    for column, (name, error) in enumerate(errors.items()):
        lead = signals[:, block.leads.index(name)]
        sse, energy = np.vecdot(error, error), np.vecdot(lead, lead)
        # A flat lead has residual 1 unless its derived value is flat too.
        residuals[:, column] = np.where(energy > 0, np.sqrt(safe_divide(sse, energy)), sse > 0)
    return {"residual": residuals}


CORRELATION = Feature("correlation", _compute_correlation)
LIMB_RESIDUAL = Feature("limb_residual", _compute_limb_residual)
""""residual" has a column for each of `get_derivable_leads`: the error's norm over the lead's."""
