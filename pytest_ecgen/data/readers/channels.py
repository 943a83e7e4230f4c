"""Selection of the ECG channels in files that state each channel's name and unit."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from pytest_ecgen.arrays import Array, Index
from pytest_ecgen.data.column_names import (
    is_ecg_name,
    is_non_ecg_name,
    is_standard_lead,
    resolve_columns,
)
from pytest_ecgen.data.ecg_set import validate_fs
from pytest_ecgen.data.limits import validate_shape
from pytest_ecgen.data.readers.file_info import FileInfo, make_full_fetch
from pytest_ecgen.data.transforms import resample
from pytest_ecgen.data.units import NANOVOLTS_PER_UNIT, find_unit, to_millivolts
from pytest_ecgen.errors import EcgenError, format_list
from pytest_ecgen.options import spell_option

_EEG_ELECTRODE = re.compile(r"(F[pP][12z]|F[3478z]|[CP][34z]|O[12z]|T[3-8]|[AM][12])(\W.*)?")


@lru_cache(maxsize=64)
def find_ecg_channels(names: tuple[str, ...]) -> list[int]:
    """Return the channels with ECG names, or else those whose names state no other quantity."""
    has_standard_lead = any(map(is_standard_lead, names))
    indices = [
        index
        for index, name in enumerate(names)
        if is_ecg_name(name) or (has_standard_lead and name.upper() in ("X", "Y", "Z"))
    ]
    is_numbered = all(re.fullmatch(rf"\w{index + 1}", name) for index, name in enumerate(names))
    indices = indices or [
        index
        for index, name in enumerate(names)
        if is_numbered or not (is_non_ecg_name(name) or _EEG_ELECTRODE.fullmatch(name))
    ]
    if not indices:
        raise EcgenError(
            f"has no ECG channel among {format_list(names, 12) or 'its columns'}; "
            f"name the signals with {spell_option('signal_columns', ...)}"
        )
    return indices


@dataclass(frozen=True)
class Channels:
    """The selected channels of a file."""

    indices: list[int]
    names: list[str] | None
    stored_units: list[str | None]
    left_out: tuple[str, ...]

    @classmethod
    def select(
        cls, names: Sequence[str], units: Sequence[str], requested: Sequence[str] = ()
    ) -> Channels:
        """Select the `requested` channels, or by default the ECG channels."""
        indices = resolve_columns("signal_columns", requested, names)
        return cls.from_indices(names, units, indices or find_ecg_channels(tuple(names)))

    @classmethod
    def from_indices(
        cls, names: Sequence[str], units: Sequence[str], indices: list[int]
    ) -> Channels:
        stored_units = [find_unit(units[index]) for index in indices]
        unit_names = dict.fromkeys(units[index] for index in indices)
        if len(set(stored_units)) > 1 and not set(stored_units) <= set(NANOVOLTS_PER_UNIT):
            raise EcgenError(
                f"its leads are in units that do not convert "
                f"({format_list(unit or 'none' for unit in unit_names)}); "
                f"choose some with {spell_option('signal_columns', ...)}"
            )
        excluded = sorted(set(range(len(names))) - set(indices))
        left_out = [f"channel {repr(names[x]) if names[x] else x + 1}" for x in excluded]
        left_out += [f"unit {unit!r}" for unit in unit_names if unit and not find_unit(unit)]
        selected = [names[index] for index in indices]
        is_repeated = len(selected) > len(set(selected)) == 1 and not is_standard_lead(selected[0])
        is_named = all(selected) and not is_repeated
        return cls(indices, selected if is_named else None, stored_units, tuple(left_out))

    def apply(self, info: FileInfo, is_selected: bool = False) -> FileInfo:
        """Return these channels of `info`, in one unit. With `is_selected` it has no others."""
        has_mixed_units = len(set(self.stored_units)) > 1
        is_selected = is_selected or self.indices == list(range(info.shape[1]))

        def fetch(rows: Index) -> Iterator[tuple[Index, Array]]:
            for fetched_rows, values in info.fetch(rows):
                values = values if is_selected else values[:, self.indices]
                if has_mixed_units:
                    values = values.astype(np.float32)
                    for lead, unit in enumerate(self.stored_units):
                        to_millivolts(values[:, lead], unit)
                yield fetched_rows, values

        return replace(
            info,
            shape=(info.shape[0], len(self.indices), info.shape[2]),
            fetch=fetch,
            lead_names=self.names,
            units="mV" if has_mixed_units else self.stored_units[0],
            left_out=info.left_out + self.left_out,
        )

    def make_file_info(
        self,
        frame_count: int,
        frame_rate: float,
        frame_sizes: Sequence[int],
        decode: Callable[[], Sequence[Array]],
    ) -> FileInfo:
        """Describe one recording in which channel i has `frame_sizes[i]` samples per frame.

        `decode` returns the selected channels. They are resampled to their lowest rate.
        """
        sizes = [frame_sizes[index] for index in self.indices]
        fs, sample_count = validate_fs(frame_rate * min(sizes)), frame_count * min(sizes)
        validate_shape((1, len(sizes), frame_count * max(sizes)))

        def decode_recording() -> Array:
            leads = zip(decode(), sizes, strict=True)
            return np.stack(
                [resample(x, frame_rate * size, fs)[:sample_count] for x, size in leads]
            )[None]

        notes = (f"leads at several rates resampled to {fs:g} Hz",) * (len(set(sizes)) > 1)
        info = FileInfo((1, len(sizes), sample_count), make_full_fetch(decode_recording), fs)
        return self.apply(replace(info, notes=notes), is_selected=True)
