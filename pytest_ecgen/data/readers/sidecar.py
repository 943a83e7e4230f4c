"""The output of `ecgen sample`: recordings and the samples.json that describes them."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pytest_ecgen.arrays import Columns
from pytest_ecgen.data.file_errors import wrap_file_errors
from pytest_ecgen.data.label_names import find_heart_rate_column
from pytest_ecgen.data.labels import to_labels
from pytest_ecgen.data.limits import MAX_METADATA_BYTES, MAX_RECORDINGS, require_max_size
from pytest_ecgen.data.readers.file_info import FileInfo, ReadOptions
from pytest_ecgen.data.readers.metadata import apply_metadata
from pytest_ecgen.data.text_table import read_text
from pytest_ecgen.errors import EcgenError

SIDECAR_NAME = "samples.json"
_LAYOUT_KEYS = ("n", "shape", "cond")
_SAMPLE_FILE_NAME = re.compile(r"samples\.npy|sample_\d+\.(csv|hea)")


def is_sample_file(path: Path) -> bool:
    return _SAMPLE_FILE_NAME.fullmatch(path.name) is not None


@dataclass(frozen=True)
class _Sidecar:
    row_count: int
    shape: tuple[int, ...]
    metadata: dict[str, Any]
    labels: Columns
    left_out: tuple[str, ...]

    @classmethod
    def read(cls, path: Path) -> _Sidecar:
        try:
            document = json.loads(read_text(path, MAX_METADATA_BYTES))
        except json.JSONDecodeError as error:
            raise EcgenError(f"line {error.lineno}: invalid JSON ({error.msg})") from None
        row_count = document.get("n") if isinstance(document, dict) else None
        if type(row_count) is not int or row_count < 1:
            raise EcgenError(f"'n' must be the number of recordings, got {row_count!r}")
        require_max_size(row_count, MAX_RECORDINGS, "recordings")
        metadata = {name: document.get(name) for name in ("fs", "lead_names", "units")}
        return cls(
            row_count,
            tuple(document.get("shape") or ()),
            metadata,
            _parse_conditions(document.get("cond"), row_count),
            tuple(f"entry {name!r}" for name in document if name not in {*metadata, *_LAYOUT_KEYS}),
        )


def _parse_conditions(cond: Any, row_count: int) -> Columns:
    """Convert `cond`, with one value per recording or one for all, to label columns."""

    def broadcast_value(name: str, value: Any) -> list[Any]:
        if not isinstance(value, list):
            return [value] * row_count
        # As in ecgen, floats are one vector for all recordings, even if there are `n` of them.
        is_vector = all(isinstance(item, float) for item in value) and not find_heart_rate_column(
            [name]
        )
        if len(value) == row_count and not is_vector:
            return value
        return (value if len(value) == 1 else [value]) * row_count

    conditions = cond if isinstance(cond, Mapping) else {"label": cond}
    columns = {k: broadcast_value(k, x) for k, x in conditions.items() if x not in (None, [], "")}
    return to_labels(columns, row_count)


def open_samples(
    files: list[Path],
    options: ReadOptions,
    open_files: Callable[[list[Path], ReadOptions], FileInfo],
) -> FileInfo:
    """Open the sidecar's `n` recordings among `files`, which may include stale ones."""
    path = files[0].with_name(SIDECAR_NAME)
    with wrap_file_errors(path):
        sidecar = _Sidecar.read(path)
        names = sidecar.metadata["lead_names"]
        options = replace(
            options, lead_count=len(names) if names else options.lead_count, is_single_file=False
        )
        files_by_suffix = {
            suffix: [file for file in files if file.suffix == suffix]
            for suffix in {file.suffix for file in files}
        }
        # Stale formats are older; after a copy resets mtimes, only their shapes differ.
        newest_first = sorted(
            files_by_suffix.values(),
            key=lambda format_files: (-format_files[0].stat().st_mtime, format_files[0]),
        )
        errors = []
        for format_files in newest_first:
            info = open_files(format_files[: sidecar.row_count], options)
            try:
                info = _match_sidecar(info, sidecar, format_files)
            except EcgenError as error:
                errors.append(error)
                continue
            notes = info.notes
            if len(files) > len(format_files[: sidecar.row_count]):
                notes += (
                    f"{SIDECAR_NAME} counts {sidecar.row_count} recordings, "
                    f"from {format_files[0].name} on; older files excluded",
                )
            info = apply_metadata(info, sidecar.metadata, SIDECAR_NAME)
            left_out = info.left_out + sidecar.left_out
            return replace(info, labels=sidecar.labels, notes=notes, left_out=left_out)
        raise errors[0]


def _match_sidecar(info: FileInfo, sidecar: _Sidecar, files: list[Path]) -> FileInfo:
    row_count, lead_count, sample_count = info.shape
    if row_count < sidecar.row_count:
        raise EcgenError(
            f"counts {sidecar.row_count} recordings, but {row_count} are in its directory"
        )
    numbers = [int(file.stem[7:]) for file in files[: sidecar.row_count] if file.suffix != ".npy"]
    for expected, number in enumerate(numbers, start=min([*numbers[:1], 1])):
        if number != expected:
            raise EcgenError(
                f"counts {sidecar.row_count} recordings, but sample {expected} is missing"
            )
    if len(sidecar.shape) > 1 and sorted(sidecar.shape[-2:]) not in (
        sorted((lead_count, sample_count)),
        sorted((sidecar.row_count, lead_count * sample_count)),
    ):
        raise EcgenError(
            f"states shape {list(sidecar.shape)}, but {files[0].name} has {lead_count} leads "
            f"of {sample_count} samples"
        )
    if row_count == sidecar.row_count:
        return info
    # Arrays are fetched by row, so rows beyond `n` are never requested.
    return replace(info, shape=(sidecar.row_count, lead_count, sample_count), mapped_source=None)
