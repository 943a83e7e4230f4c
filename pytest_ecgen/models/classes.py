"""Classes that are defined by one set's labels and evaluated on any set's labels."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from pytest_ecgen.arrays import Array, Columns
from pytest_ecgen.data.label_names import find_column, get_class_columns
from pytest_ecgen.data.labels import get_class_masks, select_rows
from pytest_ecgen.errors import CannotMeasureError, format_list
from pytest_ecgen.options import spell_option

MIN_REAL_PER_CLASS = 20
MIN_EXPECTED_COUNT = 5

type Classes = dict[str, dict[str, str]]
"""Each class's name, and the column and value that put a recording in it."""


def resolve_class_columns(columns: str | Sequence[str] | None, names: Sequence[str]) -> list[str]:
    """Return `columns` as a list, or if it is None, the `names` that can contain classes."""
    if columns is None:
        return get_class_columns(names)
    requested = [columns] if isinstance(columns, str) else columns
    return [find_column(names, name) or name for name in requested]


def define_classes(labels: Columns, columns: Iterable[str], min_count: float) -> Classes:
    """Return the classes with at least `min_count` positive and `min_count` negative recordings."""
    return {
        name: {column: name.removeprefix(column).removeprefix("=") or "1"}
        for column in columns
        for name, mask in get_class_masks(labels, [column]).items()
        if min(mask.sum(), (~mask).sum()) >= min_count
    }


def get_targets(labels: Columns, classes: Mapping[str, Mapping[str, str]]) -> Array:
    """Return boolean (recordings, classes). A value absent from `labels` gives an empty class."""
    return np.stack([select_rows(labels, condition) for condition in classes.values()], axis=1)


def select_common_classes(
    labels: Sequence[Columns], columns: str | Sequence[str] | None, size: int
) -> tuple[Classes, list[str]]:
    """Return the classes that can be scored on `size` recordings, and the rarer ones' names.

    `labels` has the real set's first. Only those determine class frequency.
    """
    real = labels[0]
    shared = [name for name in real if all(name in other for other in labels)]
    names = resolve_class_columns(columns, shared)
    if missing := [name for name in names or get_class_columns(real) if name not in shared]:
        raise CannotMeasureError(
            f"needs the label columns {format_list(missing)} on both sets; "
            f"pass {spell_option('labels', ..., 'synth')}"
        )
    real_count = max(map(len, real.values()), default=0)
    min_count = max(MIN_REAL_PER_CLASS, MIN_EXPECTED_COUNT * real_count / size)
    classes = define_classes(real, names, min_count)
    if not classes:
        raise CannotMeasureError(
            f"no shared class is common enough to score on {size} recordings: that requires "
            f"{min_count:.0f} of the {real_count} real ones in it, and as many outside; "
            "use more recordings"
        )
    return classes, [name for name in define_classes(real, names, 1) if name not in classes]
