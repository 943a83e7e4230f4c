"""Concatenation of files into one set, at their lowest rate and shortest length."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path

import numpy as np

from pytest_ecgen.arrays import Array, Columns, Index
from pytest_ecgen.data.file_errors import FileError, wrap_file_errors
from pytest_ecgen.data.leads import canonicalize_leads, get_lead_key
from pytest_ecgen.data.limits import validate_shape
from pytest_ecgen.data.readers.file_info import FileInfo
from pytest_ecgen.data.transforms import get_resampled_length, is_same_rate, resample
from pytest_ecgen.data.units import NANOVOLTS_PER_UNIT, to_millivolts
from pytest_ecgen.errors import EcgenError, format_list

MIN_LENGTH_FRACTION = 0.25
"""A recording under this fraction of the median length is treated as corrupt."""


def concatenate_files(paths: Sequence[Path], infos: Sequence[FileInfo]) -> FileInfo:
    notes = list(dict.fromkeys(note for info in infos for note in info.notes))
    for name, description in (
        ("fs", "sampling rate"),
        ("lead_names", "lead names"),
        ("units", "unit"),
    ):
        is_unstated = [getattr(info, name) is None for info in infos]
        if any(is_unstated) and not all(is_unstated):
            raise FileError(
                f"{paths[is_unstated.index(True)]}: states no {description}, unlike "
                f"{paths[is_unstated.index(False)].name}; "
                "the files of a set must state the same metadata"
            )
    names, lead_indices = _get_shared_leads(paths, infos, notes)
    fs = _get_min_rate(infos, notes)
    sample_count = _get_min_length(paths, infos, fs, notes)
    units = _get_common_unit(paths, infos, notes)
    starts = np.cumsum([0, *(info.shape[0] for info in infos)])
    shape = (int(starts[-1]), len(names) if names else infos[0].shape[1], sample_count)
    validate_shape(shape)

    def fetch(rows: Index) -> Iterator[tuple[Index, Array]]:
        file_indices = np.searchsorted(starts, rows, side="right") - 1
        for index in map(int, np.unique(file_indices)):
            info, start = infos[index], starts[index]
            with wrap_file_errors(paths[index]):
                for fetched_rows, values in info.fetch(rows[file_indices == index] - start):
                    if values.shape != (len(fetched_rows), *info.shape[1:]):
                        raise EcgenError("has changed since it was opened")
                    if lead_indices[index] is not None:
                        values = values[:, lead_indices[index]]
                    if info.units != units:
                        values = to_millivolts(values.astype(np.float32), info.units)
                    if info.fs and fs and not is_same_rate(info.fs, fs):
                        values = resample(values.astype(np.float32), info.fs, fs)
                    yield start + fetched_rows, values[..., :sample_count]

    mapped_source = infos[0].mapped_source if len(infos) == 1 else None
    labels = _concatenate_labels(infos)
    left_out = [part for info in infos for part in info.left_out]
    left_out += [
        f"label {x!r} (not in every file)" for i in infos for x in i.labels if x not in labels
    ]
    return FileInfo(
        shape,
        fetch,
        fs,
        names,
        units,
        labels,
        tuple(notes),
        mapped_source,
        tuple(dict.fromkeys(left_out)),
    )


def _get_shared_leads(
    paths: Sequence[Path], infos: Sequence[FileInfo], notes: list[str]
) -> tuple[list[str] | None, list[list[int] | None]]:
    """Return the leads that every file has, and their indices in each file (None for all)."""
    if infos[0].lead_names is None:
        for path, info in zip(paths, infos, strict=True):
            if info.shape[1] != infos[0].shape[1]:
                raise FileError(
                    f"{path}: has {info.shape[1]} leads, "
                    f"and {paths[0].name} has {infos[0].shape[1]}"
                )
        return None, [None] * len(infos)
    spellings = [tuple(info.lead_names or ()) for info in infos]
    keys: dict[tuple[str, ...], list[str]] = {}
    shared = list(spellings[0])
    for path, info, names in zip(paths, infos, spellings, strict=True):
        if len(names) != info.shape[1]:
            raise FileError(f"{path}: has {info.shape[1]} leads, but names {len(names)}")
        if names not in keys:
            with wrap_file_errors(path):
                keys[names] = list(map(get_lead_key, canonicalize_leads(names)))
                missing = [name for name in shared if get_lead_key(name) not in keys[names]]
                if missing == shared:
                    raise EcgenError(
                        f"has leads {format_list(names)}, and none of {format_list(shared)}, "
                        "which the files before it share"
                    )
            if missing:
                notes.append(f"leads {format_list(missing, 12)} excluded: missing from {path.name}")
                shared = [name for name in shared if name not in missing]
    if extra_keys := sorted(set().union(*keys.values()) - set(keys[spellings[0]])):
        name_by_key = {get_lead_key(name): name for names in keys for name in names}
        notes.append(
            f"leads {format_list(map(name_by_key.get, extra_keys), 12)} excluded: "
            f"missing from {paths[0].name}"
        )
    indices_by_names = {
        names: [file_keys.index(get_lead_key(name)) for name in shared]
        for names, file_keys in keys.items()
    }
    selections = {
        names: None if indices == list(range(len(names))) else indices
        for names, indices in indices_by_names.items()
    }
    return shared, [selections[names] for names in spellings]


def _get_min_rate(infos: Sequence[FileInfo], notes: list[str]) -> float | None:
    rates = sorted({info.fs for info in infos if info.fs})
    if rates and not is_same_rate(rates[0], rates[-1]):
        notes.append(
            f"recordings at {format_list(f'{fs:g}' for fs in rates)} Hz resampled to the lowest"
        )
    return rates[0] if rates else None


def _get_min_length(
    paths: Sequence[Path], infos: Sequence[FileInfo], fs: float | None, notes: list[str]
) -> int:
    @cache
    def get_length(sample_count: int, file_fs: float | None) -> int:
        return get_resampled_length(sample_count, file_fs, fs) if file_fs and fs else sample_count

    lengths = np.array([get_length(info.shape[2], info.fs) for info in infos])
    shortest = paths[int(lengths.argmin())]
    with wrap_file_errors(shortest):
        return find_common_length(lengths, lambda _: shortest.name, notes)


def find_common_length(lengths: Array, describe: Callable[[int], str], notes: list[str]) -> int:
    """Return the shortest of `lengths`, and note the truncation. `describe` names a recording."""
    length, median_length = int(lengths.min()), np.median(lengths)
    if length < MIN_LENGTH_FRACTION * median_length:
        raise EcgenError(
            f"has {length} samples where the median is {median_length:.0f}, and every recording "
            f"would be truncated to that; remove {describe(int(lengths.argmin()))}"
        )
    if length < lengths.max():
        notes.append(
            f"recordings of up to {lengths.max()} samples truncated to the first {length}, "
            f"the length of {describe(int(lengths.argmin()))}"
        )
    return length


def _get_common_unit(
    paths: Sequence[Path], infos: Sequence[FileInfo], notes: list[str]
) -> str | None:
    path_by_unit = {info.units: path for path, info in zip(paths, infos, strict=True)}
    if len(path_by_unit) == 1:
        return infos[0].units
    for unit, path in path_by_unit.items():
        if unit not in NANOVOLTS_PER_UNIT:
            raise FileError(f"{path}: is normalized ({unit}), and other files are in volts")
    notes.append(f"recordings in {format_list(path_by_unit)} converted to mV")
    return "mV"


def _concatenate_labels(infos: Sequence[FileInfo]) -> Columns:
    names = [name for name in infos[0].labels if all(name in info.labels for info in infos)]
    return {name: _concatenate_column([info.labels[name] for info in infos]) for name in names}


def _concatenate_column(parts: list[Array]) -> Array:
    has_text = any(part.dtype.kind == "U" for part in parts)
    return np.concatenate([part.astype(str) for part in parts] if has_text else parts)
