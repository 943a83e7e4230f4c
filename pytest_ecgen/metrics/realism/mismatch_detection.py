"""Detection of unit and lead mismatches, each of which explains many differences at once."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from pytest_ecgen.arrays import Array
from pytest_ecgen.features.block import safe_divide
from pytest_ecgen.features.lead_derivation import swap_arm_electrodes
from pytest_ecgen.options import spell_option
from pytest_ecgen.stats.decision import LEAD_ORDER_MIN_VARIANCES, MISMATCH_MIN_VARIANCES

_MIN_UNIT_RATIO = 4.0
# A correction may leave this share of the mean beats' squared error, and the error must exceed
# this share of their energy.
_MAX_RESIDUAL_SHARE = 0.4
_MIN_ERROR_SHARE = 0.03
_TIE_RATIO = 1.5


def describe_unit_mismatch(real_amplitudes: Array, synth_amplitudes: Array) -> str:
    """Describe a ratio of median amplitudes beyond `_MIN_UNIT_RATIO`, or return ""."""
    real_amplitudes, synth_amplitudes = (
        real_amplitudes[real_amplitudes > 0],
        synth_amplitudes[synth_amplitudes > 0],
    )
    if not len(real_amplitudes) or not len(synth_amplitudes):
        return ""
    factor = float(np.median(synth_amplitudes) / np.median(real_amplitudes))
    ratio = max(factor, 1 / factor)
    if ratio < _MIN_UNIT_RATIO:
        return ""
    rounded = f"{float(f'{ratio:.2g}'):,.10g}"
    ratio_text = f"{rounded} times real" if factor > 1 else f"1/{rounded} of real"
    is_si_prefix = min(abs(math.log10(ratio) - power) for power in (3, 6)) < 0.4
    normalize = spell_option("normalize", "zscore_recording")
    fix = f"set {spell_option('units')}" if is_si_prefix else f"rescale, or set {normalize}"
    return f"unit mismatch: amplitudes are {ratio_text}; {fix}"


def describe_lead_mismatch(real_beats: Array, synth_beats: Array, leads: Sequence[str]) -> str:
    """Describe the lead correction that makes the mean beats agree, or return "".

    The beats are (recordings, leads, samples), NaN where a recording has none.
    """
    (real, real_error), (synth, synth_error) = (
        _compute_mean_beat(real_beats),
        _compute_mean_beat(synth_beats),
    )

    def compute_squared_error(beat: Array) -> Array:
        return np.square(beat - real).sum(axis=1)

    def is_significant_fix(beat: Array, variances: float = MISMATCH_MIN_VARIANCES) -> bool:
        changed = (beat != synth).any(axis=1)
        before, after = (
            compute_squared_error(synth)[changed].sum(),
            compute_squared_error(beat)[changed].sum(),
        )
        noise = variances * (real_error + synth_error)[changed].sum()
        min_error = _MIN_ERROR_SHARE * np.square(real[changed]).sum()
        return after < _MAX_RESIDUAL_SHARE * before and before > max(noise, min_error)

    corrected = {"every lead is inverted": -synth}
    if {"I", "II"} <= set(leads):
        message = "arm electrodes are swapped: I is inverted, and II looks like real III"
        corrected[message] = swap_arm_electrodes(synth, leads)
    assignment = _assign_leads(np.square(synth[:, None] - real).sum(axis=-1))
    order = np.arange(len(leads))
    for cycle in _iter_cycles(assignment):
        cycle_order = np.where(
            np.isin(np.arange(len(leads)), cycle), assignment, np.arange(len(leads))
        )
        if is_significant_fix(synth[np.argsort(cycle_order)], LEAD_ORDER_MIN_VARIANCES):
            order[cycle] = assignment[cycle]
    corrected[_describe_order(leads, order)] = synth[np.argsort(order)]
    residuals = {
        message: compute_squared_error(beat).sum()
        for message, beat in corrected.items()
        if is_significant_fix(beat)
    }
    # A free permutation overfits most, so the simpler mismatches before it win a near tie.
    return next(
        (
            message
            for message in residuals
            if residuals[message] <= _TIE_RATIO * min(residuals.values())
        ),
        "",
    )


def _assign_leads(errors: Array) -> Array:
    """Return the real lead for each synthetic one, from their (synthetic, real) `errors`."""
    # A fix is a cycle of negative cost. Floyd-Warshall rules one out faster than SciPy imports.
    costs = errors - _MAX_RESIDUAL_SHARE * errors.diagonal()[:, None]
    for via in range(len(costs)):
        costs = np.minimum(costs, costs[:, via, None] + costs[via])
        if costs.diagonal().min() < 0:
            break
    else:
        return np.arange(len(errors))
    from scipy.optimize import linear_sum_assignment

    return linear_sum_assignment(errors)[1]


def _compute_mean_beat(beats: Array) -> tuple[Array, Array]:
    """Return the unit-norm mean beat and each lead's squared sampling error."""
    beats = np.nan_to_num(beats)
    shapes = safe_divide(beats, np.linalg.norm(beats, axis=(1, 2), keepdims=True))
    shapes = safe_divide(shapes, np.linalg.norm(shapes.mean(axis=0), axis=(0, 1), keepdims=True))
    return shapes.mean(axis=0), shapes.var(axis=0, ddof=1).sum(axis=1) / len(shapes)


def _iter_cycles(order: Array) -> Iterator[list[int]]:
    """Yield a permutation's cycles, each starting at its smallest member."""
    for start in range(len(order)):
        cycle = [start]
        while order[cycle[-1]] != start:
            cycle.append(order[cycle[-1]])
        if start == min(cycle):
            yield cycle


def _describe_order(leads: Sequence[str], order: Array) -> str:
    changed = [index for index in range(len(leads)) if order[index] != index]
    if len(changed) == 2:
        return f"lead order: {leads[changed[0]]} and {leads[changed[1]]} are swapped"
    option = spell_option("leads", [leads[index] for index in order], "synth")
    return f"lead order: try {option}"
