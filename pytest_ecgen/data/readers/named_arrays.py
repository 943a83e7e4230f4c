"""Lookup of the signals and their metadata in files of named arrays."""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from math import prod
from typing import Any

import numpy as np

from pytest_ecgen.arrays import Columns
from pytest_ecgen.data.column_names import (
    get_metadata_kind,
    is_non_ecg_name,
    is_standard_lead,
    is_time_name,
    resolve_columns,
)
from pytest_ecgen.data.decode_cache import Fetch
from pytest_ecgen.data.label_names import find_column, is_id_column, is_label_column
from pytest_ecgen.data.labels import to_labels
from pytest_ecgen.data.layout import MAX_UNNAMED_LEADS, Layout, require_real_dtype
from pytest_ecgen.data.limits import MAX_LOADED_BYTES, MAX_METADATA_BYTES, require_max_size
from pytest_ecgen.data.readers import time_axis
from pytest_ecgen.data.readers.channels import Channels, find_ecg_channels
from pytest_ecgen.data.readers.file_info import FileInfo, ReadOptions, make_full_fetch
from pytest_ecgen.data.readers.metadata import get_stated_channels, merge_stated, parse_entry
from pytest_ecgen.data.tensors import to_array
from pytest_ecgen.errors import EcgenError, format_list, make_unknown_name_error
from pytest_ecgen.options import spell_option

_SIGNAL_KEYS = {"data", "signals", "signal", "tracings", "feats", "val", "ecg", "ecgs", "samples"}
_SIGNAL_KEYS |= {"x"}
_LABEL_KEYS = ("labels", "label", "cond", "y")

type Shape = tuple[int, ...]


def flatten_entries(entries: Mapping[Any, Any], prefix: str = "") -> dict[str, Any]:
    """Return nested mappings, lists of mappings and JSON text as values by "group/name"."""
    flat: dict[str, Any] = {}
    for name, value in entries.items():
        if isinstance(value, str | bytes) and value[:1] in ("{", b"{"):
            with suppress(ValueError):
                value = json.loads(value)
        if isinstance(value, list | tuple) and value and all(isinstance(x, Mapping) for x in value):
            value = {key: [item.get(key) for item in value] for key in value[0]}
        path = f"{prefix}{name.decode('latin-1') if isinstance(name, bytes) else name}"
        flat |= flatten_entries(value, f"{path}/") if isinstance(value, Mapping) else {path: value}
    return flat


def get_shape(value: Any) -> Shape:
    if isinstance(value, list | tuple):
        return (len(value), *(get_shape(value[0]) if value else ()))
    return tuple(getattr(value, "shape", None) or ())


@dataclass(frozen=True)
class NamedArrays:
    """The shape of each entry in a file, and a function that reads a small one."""

    shapes: Mapping[str, Shape]
    read_array: Callable[[str], Any]
    is_table: bool = False
    """Whether each entry is a column with a row per recording, and so a label by default."""

    def open_signals(
        self, options: ReadOptions, make_fetch: Callable[[str, Layout], Fetch]
    ) -> FileInfo:
        """Describe the signals, with the metadata from the other entries."""
        keys = self._find_signal_keys(options)
        stated, used = self._read_metadata(keys[0])
        shape = self.shapes[keys[0]]
        if len(keys) > 1 or is_standard_lead(_get_basename(keys[0])):
            stated["lead_names"] = list(map(_get_basename, keys))
        if len(keys) > 1:
            info = self._stack_leads(keys)
        else:
            is_rows = self.is_table and len(shape) == 2
            layout = (
                Layout("nt", shape)
                if is_rows
                else options.infer_layout(shape, stated.get("lead_names"))
            )
            info = FileInfo(layout.shape, make_fetch(keys[0], layout))
        used.update(keys)
        self._read_time_axis(info.shape[2], stated, used)
        labels = self._read_labels(keys[0], info.shape[0], options, used)
        left_out = tuple(f"entry {name!r}" for name in self.shapes if name not in used)
        info = replace(info, fs=stated.get("fs"), labels=labels, left_out=left_out)
        names, units = get_stated_channels(stated, info.shape[1])
        requested = () if self._find_entries(options.signal_columns) else options.signal_columns
        return Channels.select(names, units, requested).apply(info)

    def _find_entries(self, names: tuple[str, ...]) -> list[str]:
        """Return the entries called `names`, or none unless all exist."""
        keys = [find_column(self.shapes, name) or "" for name in names]
        return keys if all(keys) else []

    def _find_signal_keys(self, options: ReadOptions) -> list[str]:
        """Return the entry of the signals, or one entry for each lead."""
        if keys := self._find_entries(options.signal_columns):
            return keys
        group = "" if options.key is None else options.key.strip("/")
        if group in self.shapes:
            return [group]
        shapes = {k: x for k, x in self.shapes.items() if k.startswith(f"{group}/".lstrip("/"))}
        if group and not shapes:
            raise make_unknown_name_error("key", options.key, self.shapes)
        basenames = {name: _get_basename(name) for name in shapes}
        names = [
            name
            for name, basename in basenames.items()
            if len(shapes[name]) > self.is_table
            and not (get_metadata_kind(basename) or basename.lower() in _LABEL_KEYS)
        ]
        long_arrays = [name for name in names if max(shapes[name]) > MAX_UNNAMED_LEADS]
        long_arrays = [x for x in long_arrays if not is_non_ecg_name(basenames[x])] or long_arrays
        candidates = (
            [name for name in names if len(shapes[name]) == 3]
            or [name for name in long_arrays if len(shapes[name]) == 2]
            or long_arrays
            or names
        )
        conventional = [name for name in candidates if basenames[name].lower() in _SIGNAL_KEYS]
        if len(conventional or candidates) == 1:
            return conventional or candidates
        if not candidates:
            raise EcgenError(f"holds no array of signals among {format_list(shapes) or 'none'}")
        leads = tuple(basenames[name] for name in candidates)
        if any(map(is_standard_lead, leads)) and len(set(leads)) == len(leads):
            return [candidates[index] for index in find_ecg_channels(leads)]
        raise EcgenError(
            f"holds several arrays ({format_list(candidates)}); add the key to the path, as "
            f":{candidates[0]}, or pass {spell_option('signal_columns', candidates[0])}"
        )

    def _stack_leads(self, keys: list[str]) -> FileInfo:
        byte_count = 4 * sum(prod(self.shapes[key]) for key in keys)
        require_max_size(byte_count, MAX_LOADED_BYTES, "bytes in separate leads")
        leads = to_array([np.atleast_2d(np.squeeze(self.read_array(key))) for key in keys])
        require_real_dtype(leads.dtype)
        if leads.ndim != 3:
            raise EcgenError(f"{keys[0]!r} has shape {self.shapes[keys[0]]}; expected one lead")
        layout = Layout("lnt", leads.shape)
        return FileInfo(layout.shape, make_full_fetch(lambda: layout.to_standard_axes(leads)))

    def _list_related(self, key: str) -> list[str]:
        """Return the other entries that can describe `key`, nearest group first.

        A group with an array like `key`, such as "train/" beside "test/", describes only that.
        """
        sizes = {name: prod(shape) for name, shape in self.shapes.items()}
        foreign = {
            _get_group(name)
            for name, shape in self.shapes.items()
            if len(shape) == len(self.shapes[key]) and sizes[name] > MAX_UNNAMED_LEADS**2
        } | {f"{name}/" for name in self.shapes}

        def is_related(name: str) -> bool:
            return f"{key}/".startswith(_get_group(name)) or _get_group(name) not in foreign

        names = [name for name in self.shapes if name != key and is_related(name)]
        return sorted(
            names, key=lambda x: -f"{key}/".startswith(_get_group(x)) * (1 + x.count("/"))
        )

    def _read_small_array(self, name: str) -> Any:
        require_max_size(8 * prod(self.shapes[name]), MAX_METADATA_BYTES, f"bytes in {name!r}")
        return self.read_array(name)

    def _read_metadata(self, key: str) -> tuple[dict[str, Any], set[str]]:
        """Return what the entries state, and their names. A nearer group takes precedence."""
        stated: dict[str, Any] = {}
        groups: dict[str, str] = {}
        used: set[str] = set()
        for name in self._list_related(key):
            if not get_metadata_kind(_get_basename(name)):
                continue
            entry = parse_entry(_get_basename(name), self._read_small_array(name))
            if entry and all(
                groups.setdefault(x, _get_group(name)) == _get_group(name) for x in entry
            ):
                merge_stated(stated, entry)
                used.add(name)
        return stated, used

    def _read_time_axis(self, sample_count: int, stated: dict[str, Any], used: set[str]) -> None:
        for name, shape in self.shapes.items():
            is_axis = prod(shape) == sample_count == max(shape, default=0) > MAX_UNNAMED_LEADS
            if "fs" not in stated and is_axis and name not in used and is_time_name(name):
                with suppress(ValueError):  # they are not evenly spaced times, and are left out
                    times = np.ravel(self._read_small_array(name)).astype(float)
                    step = time_axis.measure_step(times, str) or np.inf
                    unit = time_axis.find_unit_in_name(name)
                    if unit := unit or time_axis.infer_time_unit(step, times[0], False):
                        stated["fs"] = time_axis.to_rate(step, unit)
                        used.add(name)

    def _read_labels(
        self, key: str, row_count: int, options: ReadOptions, used: set[str]
    ) -> Columns:
        related = [name for name in self._list_related(key) if name not in used]
        basenames = list(map(_get_basename, related))
        chosen = [
            related[x] for x in resolve_columns("label_columns", options.label_columns, basenames)
        ]
        main_labels = [
            x for name in _LABEL_KEYS for x in related if _get_basename(x).lower() == name
        ]
        labels: Columns = {}
        for name, basename in zip(related, basenames, strict=True):
            is_main = name in main_labels[:1]
            is_required = name in chosen or (is_main and not options.label_columns)
            is_label = self.is_table or (is_label_column(basename) and basename[:2].lower() != "y_")
            is_id = is_id_column(basename) or basename == options.id_column
            if basename in labels or not (
                is_required or is_id or (is_label and not options.label_columns)
            ):
                continue
            try:
                values = self._read_small_array(name)
                if row_count == 1 and get_shape(values)[:1] != (1,):
                    values = [values]
                elif get_shape(values) == (1, row_count):  # MATLAB's vectors are rows
                    values = values[0]
                if is_required or len(get_shape(values)) == 1 or is_label_column(basename):
                    labels |= to_labels({"label" if is_main else basename: values}, row_count)
                    used.add(name)
            except EcgenError:
                if is_required and not options.has_labels:
                    raise
        return labels


def _get_basename(name: str) -> str:
    return name.rpartition("/")[2]


def _get_group(name: str) -> str:
    return name[: name.rfind("/") + 1]
