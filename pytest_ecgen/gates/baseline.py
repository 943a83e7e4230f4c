"""baseline.yaml: its schema, its migrations, and reading and writing it.

The structs' field names are the file format. A change to one needs a new `FORMAT` and a migration.
"""

import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import xxhash
from msgspec import Meta, Struct

from pytest_ecgen.errors import EcgenError
from pytest_ecgen.files import write_atomically
from pytest_ecgen.gates.yaml_files import convert, dump_yaml, read_threshold_file

FILE_NAME = "baseline.yaml"
FORMAT = 2
_HEADER = "# Written by pytest --ecgen-update. Your own limits go in limits.yaml.\n"

Number = Annotated[float, Meta(ge=-1e300, le=1e300)]


class Schema(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """The base of every part of the file."""


class Layout(Schema, frozen=True):
    """What two sets are compared at, after alignment."""

    leads: list[str]
    fs: int | float
    samples: int
    normalize: str | None = None


class SetRecord(Schema, frozen=True):
    """A set as it was given."""

    fingerprint: str
    recordings: int
    leads: list[str]
    fs: int | float
    samples: int


class Acceptance(Schema, frozen=True):
    """The conditions under which a generator was accepted."""

    release: Annotated[str, Meta(pattern=r"^\d+\.\d+\.\d+")]
    train: SetRecord | Literal["real", "unknown"]
    """What was searched for copies."""


class BaselineEntry(Schema, frozen=True, kw_only=True):
    """One gate's record. `score` and `best` are None until a generator is accepted."""

    floor: Number | None = None
    bound: Number | None = None
    noise: Number
    real_noise: Number | None = None
    score: Number | None = None
    replicates: list[Number] = []
    """The scores of other training seeds."""
    baseline: Number
    best: Number | None = None
    sizes: Annotated[list[int], Meta(min_length=2, max_length=2)] = []
    """The real and synthetic recordings; empty for a model's value."""
    version: int
    params: dict[str, Any] = {}
    label_columns: list[str] = []
    hardware: str | None = None
    groups: dict[str, list[Number]] = {}

    def __post_init__(self) -> None:
        required = ["floor", "bound"] if self.sizes else ["score"]
        for name in required + (["best"] if self.score is not None else []):
            if getattr(self, name) is None:
                raise ValueError(f"{name} is missing")


class Baseline(Schema, frozen=True):
    """The whole file. Each mapping is keyed by the generator's name."""

    real: SetRecord | None = None
    compared: dict[str, Layout] = {}
    accepted: dict[str, Acceptance] = {}
    generators: dict[str, dict[str, BaselineEntry]] = {}

    def get_entry(self, generator: str, key: str) -> BaselineEntry | None:
        return self.generators.get(generator, {}).get(key)


def _migrate_format_1(content: dict[str, Any]) -> dict[str, Any]:
    """Format 1 was written by release 0.1.0, which did not record the training set."""
    accepted = {
        name: {"release": "0.1.0", "train": "unknown"}
        for name, entries in content["generators"].items()
        if any(entry.score is not None and entry.sizes for entry in entries.values())
    }
    return content | {"real": content.get("real") or None, "accepted": accepted}


def read_baseline(directory: Path | None) -> Baseline:
    """Return the baseline in `directory`, migrated to `FORMAT`; empty if there is no file."""
    path = Path(directory or "", FILE_NAME)
    if directory is None or (content := read_threshold_file(path)) is None:
        return Baseline()
    file_format = content.pop("format", None)
    if isinstance(file_format, int) and file_format > FORMAT:
        raise EcgenError(
            f"{path} has format {file_format}, newer than this release reads ({FORMAT}); "
            "upgrade pytest-ecgen"
        )
    if file_format not in range(1, FORMAT + 1):
        raise EcgenError(
            f"{path}: format must be from 1 to {FORMAT}, got {file_format!r}; "
            "restore it from version control"
        )
    # Entry by entry, so that an error names the generator and the gate.
    content["generators"] = {
        name: {
            key: convert(entry, BaselineEntry, f"{path}: {name}: {key}")
            for key, entry in convert(entries, dict, f"{path}: {name}").items()
        }
        for name, entries in convert(content.get("generators"), dict, f"{path}: generators").items()
    }
    return convert(_migrate_format_1(content) if file_format == 1 else content, Baseline, str(path))


def format_baseline(baseline: Baseline) -> str:
    """Return the file's text, with generators and gates sorted."""

    def sort_keys(mapping: Mapping[str, Any]) -> dict[str, Any]:
        return dict(sorted(mapping.items()))

    generators = {name: sort_keys(entries) for name, entries in baseline.generators.items()}
    sections = sort_keys(baseline.compared), sort_keys(baseline.accepted), sort_keys(generators)
    content = msgspec.to_builtins(Baseline(baseline.real, *sections))
    return _HEADER + dump_yaml({"format": FORMAT, **content})


def edit_baseline(
    directory: Path, edit: Callable[[Baseline], Baseline]
) -> tuple[Baseline, Baseline]:
    """Replace the file with `edit` of it, under a lock, and return the old and the new baseline."""
    from filelock import FileLock

    path = (directory / FILE_NAME).resolve()
    # The lock is outside the directory, which users commit whole.
    lock_path = Path(tempfile.gettempdir(), f"ecgen-{xxhash.xxh3_64_hexdigest(bytes(path))}.lock")
    with FileLock(lock_path, mode=0o666):
        old = read_baseline(directory)
        if (new := edit(old)) != old:
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                write_atomically(path, format_baseline(new).encode(), sync=True)
            except OSError as error:
                raise EcgenError(f"cannot write {path}: {error.strerror}") from None
    return old, new


def list_differences(recorded: Any, current: Any) -> list[str]:
    """Describe each field in which two structs, or two mappings, differ."""

    def format_value(value: Any) -> str:
        return " ".join(map(str, value)) if isinstance(value, list) else str(value)

    recorded, current = msgspec.to_builtins([recorded, current])
    return [
        f"{name} was {format_value(recorded.get(name))}, is {format_value(current.get(name))}"
        for name in {**recorded, **current}
        if recorded.get(name) != current.get(name)
    ]
