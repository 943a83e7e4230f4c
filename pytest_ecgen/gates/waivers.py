"""Applying the waivers of limits.yaml to a gate's findings. Pure functions."""

import math
from collections.abc import Mapping
from dataclasses import replace

from pytest_ecgen.gates.levels import Levels
from pytest_ecgen.gates.limits import SCORE_FINDING, Waiver
from pytest_ecgen.gates.result import format_number
from pytest_ecgen.metrics.realism.causes import MAX_CAUSES


def apply_waivers(levels: Levels, waivers: Mapping[str, Waiver]) -> tuple[Levels, list[str]]:
    """Return the levels without the findings that `waivers` cover, and a line on each waiver."""
    sizes = _get_finding_sizes(levels)
    covered = {
        name for name in waivers.keys() & sizes if _is_within(levels, sizes[name], waivers[name])
    }
    lines = []
    for name, waiver in waivers.items():
        state = "no such finding"
        if name in sizes:
            state = f"{'at' if name in covered else 'EXCEEDED at'} {format_number(sizes[name])}"
        lines.append(f"{name} up to {waiver.up_to:g} ({state}): {waiver.reason}")
    if not covered:
        return levels, lines
    if not (check := levels.check):
        return replace(levels, waived_score=waivers[SCORE_FINDING].up_to), lines
    remaining = [each for each in check.deviations if each.name not in covered]
    material = [each for each in remaining if each.is_material]
    check = replace(
        check,
        passed=not material,
        is_warning=bool(remaining) and not material,
        findings=[each.text for each in material or remaining][:MAX_CAUSES],
        deviations=remaining,
        limit=None,
    )
    return replace(levels, check=check), lines


def suggest_waivers(levels: Levels) -> dict[str, float]:
    """Return each finding's `up_to` that covers this set and other draws of its generator."""
    if levels.check:
        sizes = {x.name: x.size + x.noise_allowance for x in levels.check.deviations}
    elif levels.is_significantly_worse():
        step = levels.get_step() if levels.entry else levels.margin
        sizes = {SCORE_FINDING: levels.measurement.score + levels.active_side * step}
    else:
        sizes = {}
    return {name: float(f"{size:.3g}") for name, size in sizes.items() if math.isfinite(size)}


def _get_finding_sizes(levels: Levels) -> dict[str, float]:
    if levels.check:
        return {each.name: each.size for each in levels.check.deviations}
    return {SCORE_FINDING: levels.measurement.score} if levels.is_significantly_worse() else {}


def _is_within(levels: Levels, size: float, waiver: Waiver) -> bool:
    side = levels.active_side
    return side * size <= side * levels.reflect(waiver.up_to, side)
