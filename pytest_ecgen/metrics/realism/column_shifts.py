"""Each main column's shift from real, and its growth since a baseline.

A group that is already far from real hides a change in one lead, or in its spread alone. Retrained
models differ at this level too, so such a change is a warning.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pytest_ecgen.errors import CannotMeasureError
from pytest_ecgen.metrics.check import Deviation, Groups
from pytest_ecgen.metrics.realism.causes import Causes
from pytest_ecgen.metrics.realism.column_table import ColumnTable
from pytest_ecgen.stats.decision import compute_shift_step

SHIFTS_PREFIX = "columns of "
"""Under this prefix and a group's name, a baseline has the largest SD and each column's shift:
first of the levels, then of the spreads."""
_STORED_DECIMALS = 2


def measure_shifts(table: ColumnTable, causes: Causes) -> dict[str, dict[str, Any]]:
    """Return the sizes of each group's shifts in level, then in spread, with their descriptions."""
    synth = table.deviations[table.real_count :]
    sizes, sds = np.abs(synth.mean(axis=0)), synth.std(axis=0)
    shifts = {}
    for group, members in table.groups.items():
        if indices := [index for index in members if not table.columns[index].detail]:
            values = np.column_stack([sds[:, indices].max(axis=1), sizes[:, indices]])
            shifts[SHIFTS_PREFIX + group] = {
                "values": values.astype(float).round(_STORED_DECIMALS).ravel().tolist(),
                "texts": [
                    causes.describe_column(index, as_range)
                    for as_range in (False, True)
                    for index in indices
                ],
            }
    return shifts


def find_grown_shifts(
    shifts: Mapping[str, Mapping[str, Any]], size: int, size_ratio: float, accepted: Groups
) -> list[Deviation]:
    """Return each group's most grown shift where that is significant, largest first."""
    found = []
    for name in filter(accepted.__contains__, shifts):
        if len(accepted[name]) != len(shifts[name]["values"]):
            raise CannotMeasureError(f"its baseline has other {name} than were measured")
        stored, measured = (
            np.reshape(x, (2, -1)) for x in (accepted[name], shifts[name]["values"])
        )
        previous, current = stored[:, 1:], measured[:, 1:]
        steps = [[compute_shift_step(sd, size_ratio, size)] for sd in stored[:, 0]]
        growth = (current - previous) / steps
        if growth.max() > 1:
            index = int(growth.argmax())
            change = f"shift {previous.flat[index]:.2f} → {current.flat[index]:.2f}"
            text = f"{shifts[name]['texts'][index]} ({change})"
            deviation = Deviation(name, text, float(current.max()), max(steps)[0], False)
            found.append((growth.max(), deviation))
    return [deviation for _, deviation in sorted(found, key=lambda pair: -pair[0])]
