"""The table of named, interpretable feature columns of each recording."""

from functools import cache

import numpy as np

from pytest_ecgen.arrays import Columns
from pytest_ecgen.features.block import Block, Feature
from pytest_ecgen.features.columns import beat, relations, rhythm, spectrum, waveform
from pytest_ecgen.features.columns.column import (
    FRACTION,
    ColumnBlocks,
    FeatureColumn,
    get_normalized,
)

MIN_SAMPLE_COUNT = 8

_FLAT = FeatureColumn("flat", "beats found", "flat recordings", FRACTION)
_COLUMN_FUNCTIONS = (
    waveform.compute_amplitude_columns,
    waveform.compute_trend_columns,
    waveform.compute_edge_columns,
    spectrum.compute_band_columns,
    spectrum.compute_tone_columns,
    relations.compute_correlation_columns,
    relations.compute_synchrony_columns,
    relations.compute_limb_columns,
    rhythm.compute_rhythm_columns,
    beat.compute_wave_columns,
    beat.compute_timing_columns,
    beat.compute_level_columns,
)


def _compute_column_blocks(block: Block) -> ColumnBlocks:
    return [column_block for compute in _COLUMN_FUNCTIONS for column_block in compute(block)]


def _compute_table(block: Block) -> Columns:
    if block.signals.shape[-1] < MIN_SAMPLE_COUNT:
        return {"columns": np.empty((len(block.signals), 0), np.float32)}
    arrays = [
        np.maximum(values, columns[0].min_value) if columns[0].min_value else values
        for columns, values in _compute_column_blocks(block)
    ]
    table = np.hstack(arrays, dtype=np.float32)
    is_flat = get_normalized(block).is_flat
    table[is_flat] = np.nan
    return {"columns": np.column_stack([is_flat, table])}


COLUMNS_FEATURE = Feature("columns", _compute_table, holds_gil=True)
"""(recordings, columns), NaN where undefined. Column 0 flags flat recordings, otherwise all NaN."""


@cache
def get_columns(fs: float, leads: tuple[str, ...], sample_count: int) -> tuple[FeatureColumn, ...]:
    """Return the definition of each column of `COLUMNS_FEATURE` for this recording layout."""
    empty_block = Block(np.zeros((1, len(leads), sample_count), np.float32), fs, leads)
    column_blocks = _compute_column_blocks(empty_block)
    return (_FLAT, *(column for columns, _ in column_blocks for column in columns))
