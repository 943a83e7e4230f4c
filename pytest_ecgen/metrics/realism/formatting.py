"""One-line descriptions of a `ColumnTable` column."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pytest_ecgen.features.columns.column import FRACTION, POWER, FeatureColumn

_MIN_TONE_PROMINENCE = 1.4


def _format_number(value: float, digits: int = 2) -> str:
    if abs(value) >= 10 ** (digits - 1):
        return f"{value:,.0f}".replace("-", "−")
    text = np.format_float_positional(value + 0.0, digits, fractional=False, trim="-")
    return text.replace("-", "−")


def _format_values(column: FeatureColumn, values: Sequence[float]) -> list[str]:
    """Format in the column's unit, with a third digit if two do not distinguish the values."""
    linear = [math.exp(value) if column.positive else value for value in values]
    scale = 100 if column.unit in ("%", FRACTION) else 1
    digits = 2 if len({_format_number(scale * value) for value in linear}) == len(linear) else 3
    return [
        f"≤{_format_number(scale * column.min_value)}"
        if column.positive and value < 1.002 * column.min_value
        else _format_number(scale * value, digits)
        for value in linear
    ]


def _format_unit(column: FeatureColumn) -> str:
    return {"": "", "%": "%", FRACTION: "%"}.get(column.unit, f" {column.unit}")


def _format_power_ratio(log_amplitude_ratio: float) -> str:
    factor = math.exp(2 * log_amplitude_ratio)
    return (
        f"{_format_number(factor)} times" if factor > 0.1 else f"1/{_format_number(1 / factor)} of"
    )


def has_peak(*log_prominences: float) -> bool:
    """Return whether a tone column shows a tone. Noise that fills a notch raises it too."""
    return max(log_prominences) > math.log(_MIN_TONE_PROMINENCE)


def format_subject(column: FeatureColumn) -> str:
    return f"{column.location}: {column.description}" if column.location else column.description


def format_change(
    column: FeatureColumn, synth: float, real: float, baseline: float | None = None
) -> str:
    """Format the synthetic value, the `baseline` value if given, and the real value."""
    if column.tone_hz and not has_peak(synth, real):
        column = replace(column, description=f"{column.tone_hz:g} Hz / nearby power")
    if column.unit == POWER:
        suffix = (
            ""
            if baseline is None
            else f", baseline {_format_power_ratio(baseline - real).split()[0]}"
        )
        return f"{format_subject(column)} {_format_power_ratio(synth - real)} real{suffix}"
    values = {"": synth} | ({} if baseline is None else {"baseline ": baseline}) | {"real ": real}
    numbers = zip(values, _format_values(column, list(values.values())), strict=True)
    return f"{format_subject(column)} " + ", ".join(
        f"{label}{number}{_format_unit(column)}" for label, number in numbers
    )


def format_range(
    column: FeatureColumn, synth: tuple[float, float], real: tuple[float, float]
) -> str:
    """Format the synthetic and real (low, high) ranges."""
    if column.unit == POWER:
        synth_text, real_text = (
            _format_number(math.exp(2 * (high - low))) for low, high in (synth, real)
        )
        return f"{format_subject(column)} varies {synth_text}-fold, real {real_text}-fold"
    synth_text, real_text = (
        " to ".join(_format_values(column, bounds)) + _format_unit(column)
        for bounds in (synth, real)
    )
    return f"{format_subject(column)} ranges {synth_text}, real {real_text}"
