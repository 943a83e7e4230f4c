"""The reference file: its schema, its checksum, and reading and writing it.

It is a safetensors file whose one metadata entry is JSON. The structs' field names and the arrays'
names are the format. A change to one needs a new `FORMAT` and a migration.
"""

import hashlib
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from pytest_ecgen.arrays import Columns
from pytest_ecgen.errors import EcgenError
from pytest_ecgen.settings import SHIPPED_REFERENCES

FORMAT = 1
MAX_BYTES = 2_000_000
_METADATA_KEY = "pytest-ecgen reference"


class GroupRecord(Struct, frozen=True):
    """The whole real set, or one class of it."""

    where: dict[str, str]
    recordings: int
    sampled_patients: int
    """The patients behind the distributions. Moments cover every recording."""
    floor_sizes: dict[str, list[int]]
    """For each metric, the synthetic sizes of its stored floors."""
    unsupported: dict[str, str]
    """Why these recordings cannot support a metric."""
    validity: dict[str, Any]


class LayoutRecord(Struct, frozen=True):
    """The statistics at one choice of leads, rate, length and normalization."""

    layout: dict[str, Any]
    units: str | None
    groups: list[GroupRecord]


class Header(Struct, frozen=True):
    release: str
    credit: str
    real: dict[str, Any]
    """The real set's record, as in baseline.yaml."""
    assumed: list[str]
    metrics: dict[str, dict[str, Any]]
    """Each supported metric's version and parameters."""
    layouts: list[LayoutRecord]


class _Envelope(Struct):
    format: int
    checksum: str
    header: msgspec.Raw


@dataclass(frozen=True, eq=False)
class Reference:
    """`arrays` are named "LAYOUT_INDEX/GROUP_INDEX/..."."""

    header: Header
    arrays: Columns
    origin: str = ""


def select_arrays(arrays: Columns, prefix: str) -> Columns:
    return {name.removeprefix(prefix): x for name, x in arrays.items() if name.startswith(prefix)}


def encode_reference(reference: Reference) -> bytes:
    header = msgspec.json.encode(reference.header)
    envelope = _Envelope(FORMAT, _compute_checksum(header, reference.arrays), msgspec.Raw(header))
    return save(reference.arrays, {_METADATA_KEY: msgspec.json.encode(envelope).decode()})


def read_reference(source: str | Path) -> Reference:
    """Read the file at a path, or the one of `SHIPPED_REFERENCES` that a string names."""
    is_shipped = source in SHIPPED_REFERENCES
    path = Path(str(files(__package__) / f"{source}.ecgen") if is_shipped else source)
    try:
        if path.stat().st_size > MAX_BYTES:
            raise EcgenError(f"{source} is not a reference file: it has over {MAX_BYTES:,} bytes")
        with safe_open(path, "numpy") as file:
            text = (file.metadata() or {})[_METADATA_KEY]
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        envelope = msgspec.json.decode(text, type=_Envelope)
        if envelope.format != FORMAT:
            raise EcgenError(
                f"{source} has format {envelope.format}, and this release reads {FORMAT}; "
                "upgrade pytest-ecgen"
            )
        if envelope.checksum != _compute_checksum(bytes(envelope.header), arrays):
            raise EcgenError(f"{source} does not match its checksum; restore it, or write it again")
        return Reference(msgspec.json.decode(envelope.header, type=Header), arrays, str(source))
    except OSError as error:
        raise EcgenError(f"{source}: {error.strerror or 'cannot be read as a file'}") from None
    except SafetensorError, KeyError, TypeError, msgspec.DecodeError:
        raise EcgenError(
            f"{source} is not a reference file, or is damaged; `ecgen-gate reference` writes one, "
            "and version control must store it as binary"
        ) from None


def is_reference_file(path: Path) -> bool:
    with path.open("rb") as file:
        return _METADATA_KEY.encode() in file.read(128)


def _compute_checksum(header: bytes, arrays: Columns) -> str:
    return hashlib.sha256(header + save(arrays)).hexdigest()
