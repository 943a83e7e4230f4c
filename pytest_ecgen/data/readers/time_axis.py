"""The sampling rate that a sequence of times states."""

import re
from collections.abc import Callable, Iterable

import numpy as np

from pytest_ecgen.arrays import Array
from pytest_ecgen.data.ecg_set import validate_fs
from pytest_ecgen.data.label_names import split_words
from pytest_ecgen.data.text_table import to_number
from pytest_ecgen.data.units import find_time_unit
from pytest_ecgen.errors import EcgenError

_CLOCK = re.compile(r"(?:(\d+):)?(\d+):(\d\d(?:[.,]\d+)?)")
_DURATION = re.compile(r"(-?[\d.,]+(?:e[-+]?\d+)?) ?([^\W\d]+)")
_MAX_STEP_SECONDS = 0.02
"""A larger step without a unit is not in seconds, since no ECG is sampled under 50 Hz."""


def parse_time(cell: str) -> float:
    """Return the seconds in "4 ms", "0:00.004" or a date and time of day, and otherwise NaN."""
    if match := _CLOCK.search(cell):
        return 3600 * int(match[1] or 0) + 60 * int(match[2]) + float(match[3].replace(",", "."))
    match = _DURATION.fullmatch(cell)
    if match and (number := to_number(match[1])) is not None and (unit := find_time_unit(match[2])):
        return number / unit
    return np.nan


def parse_times(cells: Iterable[str]) -> Array:
    """Return `parse_time` of each cell, continuing past midnight."""
    times = np.array([parse_time(cell) for cell in cells])
    return times + 86_400 * np.cumsum(np.diff(times, prepend=times[0]) < -86_000)


def find_unit_in_name(name: str) -> float | None:
    return next(filter(None, map(find_time_unit, split_words(name))), None)


def measure_step(times: Array, locate: Callable[[int], str]) -> float | None:
    """Return the mean step of evenly spaced `times`. `locate` describes an index for an error."""
    if not np.isfinite(times).all():
        raise EcgenError(f"{locate(int(np.isfinite(times).argmin()))}: the time is missing")
    # A clock that is coarser than the samples is exact only where it ticks.
    ticks = np.flatnonzero(np.diff(times)) + 1
    ticks = np.arange(len(times)) if len(ticks) == len(times) - 1 else ticks
    if len(ticks) < 2:
        return None
    steps = np.diff(times[ticks]) / np.diff(ticks)
    offsets = ticks - ticks.mean()
    mean_step = offsets @ (times[ticks] - times[0]) / (offsets @ offsets)  # averages out rounding
    if (is_jump := steps < 0 if steps.min() < 0 else steps >= 1.9 * mean_step).any():
        index = int(ticks[is_jump.argmax() + 1])
        raise EcgenError(
            f"{locate(index)}: time jumps from {times[index - 1]:.15g} to {times[index]:.15g}; "
            "samples must be evenly spaced"
        )
    return float(mean_step)


def infer_time_unit(step: float, start: float, allows_fractions: bool) -> int | None:
    """Return the one unit in which `step` gives an ECG's rate, or None if it may be a counter."""
    if step <= _MAX_STEP_SECONDS:
        return 1
    if not allows_fractions or (step == 1 and start < 1e9):  # 1e9 and up is a Unix time
        return None
    return next((x for x in (10**3, 10**6, 10**9) if step / x <= _MAX_STEP_SECONDS), None)


def to_rate(step: float, units_per_second: float) -> float:
    fs = units_per_second / step
    return validate_fs(round(fs) if abs(fs - round(fs)) < 1e-3 * fs else fs)
