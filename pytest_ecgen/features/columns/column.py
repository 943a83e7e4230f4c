"""The definition of a feature column, and preprocessing that the column modules share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from pytest_ecgen.arrays import Array
from pytest_ecgen.data.leads import CHEST_LEADS, LIMB_LEADS
from pytest_ecgen.features.block import Block, compute_rms, per_block
from pytest_ecgen.features.faults import get_unpadded_length
from pytest_ecgen.features.lead_derivation import get_independent_leads

ALL_LEADS = "all leads"
REGIONS = {"limb leads": LIMB_LEADS, "chest leads": CHEST_LEADS}
VOLTAGE = "mV"
FRACTION = "share"
"""The unit of a boolean, displayed as a fraction of the recordings."""
POWER = "power"
"""The unit of an amplitude that is displayed squared, as a multiple of the real value."""

# Relative to a recording's RMS. Smaller values are rounding error and must not separate sets.
_AMPLITUDE_FLOOR = 1e-3


@dataclass(frozen=True)
class FeatureColumn:
    """A column of the feature table.

    A failure message has one line per `topic`, and a baseline one entry per `group`. A `positive`
    column is compared by ratio. `location` names its lead, or a region if it is `pooled`.
    """

    topic: str
    group: str
    description: str
    unit: str = ""
    positive: bool = False
    location: str = ""
    pooled: bool = False
    detail: bool = False
    """Whether it is one of a series of similar columns, such as the level at one time."""
    min_value: float = 0.0
    """The lower bound that a positive column is clipped to."""
    tone_hz: float = 0.0


type ColumnBlocks = list[tuple[list[FeatureColumn], Array]]
"""Lists of columns, each with its (recordings, columns) values; NaN where undefined."""


def make_scalar_column(column: FeatureColumn, values: Array) -> ColumnBlocks:
    return [([column], values[:, None])]


@cache
def _get_pool_weights(leads: tuple[str, ...]) -> dict[str, Array]:
    """Return the averaging weights of each region that has several of `leads`."""
    regions = {ALL_LEADS: leads} | REGIONS
    members = {name: np.isin(leads, region) for name, region in regions.items()}
    return {
        name: np.divide(mask, mask.sum(), dtype=np.float32)
        for name, mask in members.items()
        if mask.sum() > 1 and (name == ALL_LEADS or not mask.all())
    }


@cache
def _expand_locations(
    column: FeatureColumn, leads: tuple[str, ...], pools: tuple[str, ...]
) -> list[FeatureColumn]:
    return [replace(column, location=name, pooled=name in pools) for name in leads + pools]


def make_lead_columns(
    column: FeatureColumn, values: Array, leads: Sequence[str], relative: bool = False
) -> ColumnBlocks:
    """Return a column per lead and per region; omit the all-lead mean if `relative` is true."""
    pools = dict(_get_pool_weights(tuple(leads)))
    if relative:
        pools.pop(ALL_LEADS, None)
    terms = np.log(values) if column.positive else values
    means = [(terms * weights).sum(axis=1) for weights in pools.values()]
    pooled = np.exp(means) if column.positive else means
    columns = _expand_locations(column, tuple(leads), tuple(pools))
    return [(columns, np.column_stack([values, *pooled]))]


def compute_geometric_mean(values: Array, axis: int = 1) -> Array:
    return np.exp(np.log(values).mean(axis=axis))


@dataclass(frozen=True)
class NormalizedSignals:
    """The independent leads, centered, unpadded and divided by `scale`.

    `scale`, (recordings, 1), is their joint RMS, or 1 for a flat recording.
    """

    leads: list[str]
    signals: Array
    slopes: Array
    offsets: Array
    scale: Array
    is_flat: Array


@per_block
def get_normalized(block: Block) -> NormalizedSignals:
    lead_indices = get_independent_leads(block.leads)
    # Unlike indexing, `take` keeps C order, so sums do not depend on the block size.
    selected = block.signals.take(lead_indices, axis=1)
    first_sample = selected[..., :1]
    signals = selected[..., : get_unpadded_length(block)] - first_sample
    mean = signals.mean(axis=-1, keepdims=True)
    signals -= mean
    scale = compute_rms(compute_rms(signals))[:, None]
    is_flat = scale[:, 0] == 0
    scale[is_flat] = 1
    signals /= scale[..., None]
    leads = [block.leads[index] for index in lead_indices]
    offsets = (first_sample + mean)[..., 0]
    return NormalizedSignals(leads, signals, np.diff(signals), offsets, scale, is_flat)


def apply_amplitude_floor(amplitude: Array) -> Array:
    """Apply a smooth lower bound to an amplitude in units of `NormalizedSignals.scale`."""
    return np.hypot(amplitude, np.float32(_AMPLITUDE_FLOOR))


def compute_floored_rms(values: Array) -> Array:
    return apply_amplitude_floor(compute_rms(values))


@per_block
def get_normalized_rms(block: Block) -> tuple[Array, Array]:
    """Return each lead's floored RMS of the normalized signals, and of their slopes."""
    normalized = get_normalized(block)
    return compute_floored_rms(normalized.signals), compute_floored_rms(normalized.slopes)


@per_block
def get_slope_magnitudes(block: Block) -> Array:
    return np.abs(get_normalized(block).slopes)
