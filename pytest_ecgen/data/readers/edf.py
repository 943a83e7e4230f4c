"""EDF and EDF+, one recording per file."""

import threading
import warnings
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from pytest_ecgen.arrays import Array
from pytest_ecgen.data.readers.channels import Channels
from pytest_ecgen.data.readers.file_info import FileInfo, ReadOptions
from pytest_ecgen.errors import EcgenError

if TYPE_CHECKING:
    from edfio import Edf

_RECORD_COUNT_FIELD = slice(236, 244)
_warning_filter_lock = threading.Lock()


def _read_edf(path: Path) -> Edf:
    from edfio import read_edf

    # edfio warns as it replaces the stated record count, which open_edf checks.
    with _warning_filter_lock, warnings.catch_warnings(action="ignore", category=UserWarning):
        return read_edf(path, lazy_load_data=True, header_encoding="latin-1")


def open_edf(path: Path, options: ReadOptions) -> FileInfo:
    path = path.absolute()
    edf = _read_edf(path)
    with path.open("rb") as file:
        stated_count = int(file.read(256)[_RECORD_COUNT_FIELD])  # -1 while it is being recorded
    if edf.num_data_records < stated_count:
        raise EcgenError(f"is truncated: it has {edf.num_data_records} of {stated_count} records")
    if edf.reserved.startswith("EDF+D") and not edf.is_continuous:
        raise EcgenError("has gaps in time (EDF+D); export a continuous part")
    if not (signals := edf.signals):
        raise EcgenError("holds no signals")
    units = [signal.physical_dimension for signal in signals]
    channels = Channels.select(edf.labels, units, options.signal_columns)
    for signal in (signals[index] for index in channels.indices):
        if signal.digital_min == signal.digital_max or signal.physical_min == signal.physical_max:
            raise EcgenError(f"lead {signal.label} has an empty range, and so no calibration")

    def decode() -> list[Array]:
        stored = _read_edf(path).signals
        return [stored[index].data for index in channels.indices]

    sizes = [signal.samples_per_data_record for signal in signals]
    info = channels.make_file_info(
        edf.num_data_records, 1 / edf.data_record_duration, sizes, decode
    )
    left_out = ("patient and recording fields", *["annotations"] * edf.reserved.startswith("EDF+"))
    return replace(info, left_out=info.left_out + left_out)
