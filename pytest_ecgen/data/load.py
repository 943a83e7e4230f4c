"""Loading of a set from a file, a directory or a glob."""

import glob
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from math import prod
from pathlib import Path
from typing import Any
from uuid import UUID, uuid4

import numpy as np

from pytest_ecgen.arrays import Array, Columns, Index
from pytest_ecgen.data.decode_cache import DecodeCache
from pytest_ecgen.data.ecg_set import EcgSet
from pytest_ecgen.data.file_errors import wrap_file_errors
from pytest_ecgen.data.label_join import attach_labels
from pytest_ecgen.data.label_names import find_fold_column, is_id_column
from pytest_ecgen.data.labels import LabelCountError, require_label_values, select_rows
from pytest_ecgen.data.leads import split_leads
from pytest_ecgen.data.left_out import format_left_out
from pytest_ecgen.data.ptbxl import find_database
from pytest_ecgen.data.readers.file_info import FileInfo, ReadOptions
from pytest_ecgen.data.readers.files import find_files, open_files, split_key
from pytest_ecgen.data.readers.metadata import apply_defaults, apply_metadata, spell_per_set_option
from pytest_ecgen.data.sources import MAX_CHUNK_SAMPLES, Source
from pytest_ecgen.errors import EcgenError, format_list, make_unknown_name_error
from pytest_ecgen.options import spell_option

_KEYWORDS: tuple[str, ...] = ("fs", "lead_names", "units", "labels")
_KEYWORDS += ("signal_columns", "label_columns", "id_column", "folds")

type Selection = str | int | Sequence[str | int] | None
"""Values in a sequence, or separated by commas."""


def load_ecg(
    path: str | os.PathLike[str],
    *,
    fs: float | None = None,
    lead_names: Sequence[str] | None = None,
    units: str | None = None,
    labels: Any = None,
    signal_columns: Selection = None,
    label_columns: Selection = None,
    id_column: str | int | None = None,
    folds: Selection = None,
    defaults: Mapping[str, Any] | None = None,
) -> EcgSet:
    """Return the recordings at `path` as an (N, L, T) set that is read on demand.

    Args:
        path: A file, a directory or a glob. "file.npz:key" selects a named array.
        fs: The sampling rate in Hz.
        lead_names: L names, in the order of the file.
        units: The stored unit: "V", "mV", "uV", "nV" or "NU". Voltages are converted to mV.
        labels: A path, an array, a mapping or a DataFrame, with ids or with N rows in the set's
            order. They replace stored labels.
        signal_columns, label_columns: The columns or channels of the signal files that hold
            samples, and labels: names, numbers from 1, "first", "last", "A..B" or "none".
        id_column: The column that identifies recordings, in a signal file or in `labels`. With
            "none", a table is not split into recordings and labels are matched by position.
        folds: The values of the fold or split label of the recordings to keep.
        defaults: Values for the parameters above, used only where the files state none.

    Raises:
        EcgenError: A file is invalid or ambiguous, or contradicts `fs`, `lead_names` or `units`.
    """
    origin, defaults = os.fspath(path), defaults or {}
    if not origin:
        raise EcgenError("the path of a set is empty")
    for name in set(defaults) - set(_KEYWORDS):
        raise make_unknown_name_error("default", name, _KEYWORDS)
    arguments = fs, lead_names, units, labels, signal_columns, label_columns, id_column, folds
    own: dict[str, Any] = {k: x for k, x in zip(_KEYWORDS, arguments, strict=True) if x is not None}
    given = {name: value for name, value in defaults.items() if value is not None} | own
    label_paths = (x for x in (labels, defaults.get("labels")) if isinstance(x, str | Path))
    excluded_paths = tuple(Path(label_path).expanduser().resolve() for label_path in label_paths)
    with wrap_file_errors(origin):
        pattern, key = split_key(origin)
        files = find_files(pattern, excluded_paths)
        if files.paths[0].suffix.lower() == ".npy":
            require_no_columns(own)
        options = ReadOptions(
            key,
            len(split_leads(given["lead_names"])) if "lead_names" in given else None,
            files.is_single_file,
            _split_values(given.get("signal_columns")),
            _split_values(given.get("label_columns")),
            str(given["id_column"]) if "id_column" in given else None,
            has_fs="fs" in given,
            has_labels="labels" in given,
        )
        info = apply_defaults(apply_metadata(open_files(files.paths, options), own), defaults)
        columns, label_notes = _resolve_labels(info, files.paths, options, labels, given)
    source = info.mapped_source or _FileSource(
        _FileSpec(str(Path.cwd()), pattern, excluded_paths, options, info.shape),
        DecodeCache(info.shape, info.fetch),
    )
    if info.mapped_source is None and prod(info.shape) <= MAX_CHUNK_SAMPLES:
        source.read(np.arange(info.shape[0]))  # report a small set's errors immediately
    left_out = [*info.left_out, *(f"file {path.name}" for path in files.skipped_paths)]
    ecg_set = EcgSet(source, info.fs, info.lead_names, info.units, columns, origin=origin)
    notes = info.notes + format_left_out(left_out) + label_notes + ecg_set.notes
    return select_folds(ecg_set.replace(notes=notes), given.get("folds"), folds is not None)


def require_no_columns(options: Mapping[str, Any]) -> None:
    """Raise if `options` choose columns of a bare array."""
    for name in options.keys() & {"signal_columns", "label_columns"}:
        raise EcgenError(f"a bare array has no columns for {spell_option(name)}; slice the array")


def select_folds(ecg_set: EcgSet, folds: Selection, is_required: bool) -> EcgSet:
    """Return the recordings in `folds`. Unless `is_required`, a set without folds is kept whole."""
    if not (values := _split_values(folds)):
        return ecg_set
    with wrap_file_errors(ecg_set.origin):
        if (column := find_fold_column(ecg_set.labels)) is None:
            problem = f"has no fold or split label for {spell_option('folds')}"
            if is_required:
                raise EcgenError(f"{problem}; pass {spell_option('labels', ...)}")
            return ecg_set.replace(notes=(*ecg_set.notes, f"{problem}, and is used whole"))
        require_label_values(ecg_set.labels, {column: values})
    subset = ecg_set.take(select_rows(ecg_set.labels, {column: values}))
    note = (
        f"{len(subset)} of {len(ecg_set)} recordings selected: {column} {format_list(values, 12)}"
    )
    return subset.replace(notes=(*ecg_set.notes, note))


def _split_values(selection: Selection) -> tuple[str, ...]:
    if selection is None:
        return ()
    return tuple(split_leads(selection if isinstance(selection, Iterable) else [selection]))


def _resolve_labels(
    info: FileInfo, files: list[Path], options: ReadOptions, own: Any, given: Mapping[str, Any]
) -> tuple[Columns, tuple[str, ...]]:
    """Return the set's `own` labels, or else the stored ones, the default or PTB-XL's."""
    source = given.get("labels")
    has_stored = any(not (is_id_column(x) or find_fold_column([x])) for x in info.labels)
    if own is None and has_stored and source is not None:
        return info.labels, (f"keeps its stored labels over {spell_option('labels')}",)
    if source is None and (source := find_database(files[0])) is None:
        return info.labels, ()
    row_files = files if len(files) == info.shape[0] else []
    try:
        return attach_labels(source, info.labels, info.shape[0], row_files, options.id_column)
    except LabelCountError as error:
        advice = f", or pick the set with {spell_per_set_option('labels')}" * (own is None)
        raise EcgenError(f"{error}{advice}") from None


@dataclass(frozen=True)
class _FileSpec:
    """The arguments that another process needs to open the same files."""

    working_directory: str
    pattern: str
    excluded_paths: tuple[Path, ...]
    options: ReadOptions
    shape: tuple[int, int, int]
    load_id: UUID = field(default_factory=uuid4)
    """Distinguishes two loads of one path, since the files may have changed between them."""


@lru_cache(maxsize=8)
def _reopen_files(spec: _FileSpec) -> Source:
    expanded_path = Path(spec.pattern).expanduser()
    is_glob = (
        glob.has_magic(spec.pattern) and not Path(spec.working_directory, expanded_path).exists()
    )
    pattern = str(
        Path(
            glob.escape(spec.working_directory) if is_glob else spec.working_directory,
            expanded_path,
        )
    )
    with wrap_file_errors(pattern):
        info = open_files(find_files(pattern, spec.excluded_paths).paths, spec.options)
        if info.shape != spec.shape:
            raise EcgenError("has changed since it was opened")
    return DecodeCache(info.shape, info.fetch)


@dataclass(frozen=True)
class _FileSource:
    """Decoded files. Only `spec` is pickled, and each worker opens the files once."""

    spec: _FileSpec
    cache: DecodeCache | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return _FileSource, (self.spec,)

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.spec.shape

    def read(self, rows: Index, leads: Sequence[int] | None = None) -> Array:
        return (self.cache or _reopen_files(self.spec)).read(rows, leads)
