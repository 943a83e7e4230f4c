"""A run's settings, and their parsing from command-line and ini text."""

import glob
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike, fspath
from pathlib import Path
from typing import Any, NamedTuple

from pytest_ecgen.errors import EcgenError, make_unknown_name_error
from pytest_ecgen.options import spell_option

DEFAULT_GENERATOR = "default"
ROLES = ("real", "synth", "train")
METADATA_OPTIONS: tuple[str, ...] = ("fs", "leads", "units", "labels")
METADATA_OPTIONS += ("signal_columns", "label_columns", "id_column", "folds")
REPORT_OPTIONS = ("html", "markdown", "json", "recordings", "table", "figures")
TABLE_SUFFIXES = (".csv", ".tex")
_PATH_OPTIONS = ("weights", "thresholds", *REPORT_OPTIONS)
_CONFLICTS = (
    ("update", "plant"),
    ("update", "audit"),
    ("audit", "plant"),
    ("demo", "real"),
    ("demo", "synth"),
)


class SetPath(NamedTuple):
    """A set's file, directory or glob as it was typed, and the directory that it is relative to."""

    text: str
    base_directory: Path

    @classmethod
    def from_source(cls, source: object) -> SetPath | None:
        """Return `source` as a `SetPath`, or None if it is not a path."""
        if isinstance(source, str | PathLike):
            return cls(fspath(source), Path.cwd())
        return source if isinstance(source, cls) else None

    def resolve(self) -> Path:
        """Return an absolute path or glob, since tests may change the working directory."""
        if not self.text:
            raise EcgenError("the path of a set is empty")
        relative = Path(self.text).expanduser()
        if glob.has_magic(self.text) and not (self.base_directory / relative).exists():
            return Path(glob.escape(str(self.base_directory)), relative)
        return self.base_directory / relative


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The value of each option. A set is a `SetPath`, an `EcgSet`, an array or a tensor."""

    real: Any = None
    synth: Mapping[str, Any] = field(default_factory=dict)
    replicate: Sequence[tuple[str, Any]] = ()
    """Sets from other training seeds, each with a name, which may be empty."""
    train: Any = None
    metadata: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """For each of `METADATA_OPTIONS`, its values by role or generator; "" is every set."""
    normalize: str | None = None
    metrics: tuple[str, ...] = ()
    """The suite's gate keys; empty for the default suite."""
    no_suite: bool = False
    backbone: str | None = None
    weights: Path | None = None
    device: str | None = None
    batch_size: int | None = None
    thresholds: Path | None = None
    limits: Mapping[str, Any] = field(default_factory=dict)
    """Entries in the form of limits.yaml, which override that file's."""
    update: bool = False
    force: bool = False
    strict: bool = False
    seed: int = 42
    json: Path | None = None
    markdown: Path | None = None
    html: Path | None = None
    recordings: Path | None = None
    table: Path | None = None
    figures: Path | None = None
    waveforms: bool = False
    demo: bool = False
    plant: str | None = None
    audit: bool = False

    def __post_init__(self) -> None:
        is_given = {name: bool(getattr(self, name)) for name in ("update", "audit", "demo")}
        is_given |= {"plant": bool(self.plant), "synth": bool(self.synth)}
        is_given["real"] = self.real is not None
        for first, second in _CONFLICTS:
            if is_given[first] and is_given[second]:
                raise EcgenError(
                    f"{spell_option(first, True)} cannot be combined with {spell_option(second)}"
                )
        update = spell_option("update", True)
        for name, value in (("force", True), ("replicate", ...)):
            if getattr(self, name) and not self.update:
                raise EcgenError(f"{spell_option(name, value)} only goes with {update}")
        replicate_names = [name for name, _ in self.replicate]
        if len(self.synth) > 1 and set(replicate_names) - self.synth.keys():
            option = spell_option("replicate", "NAME=PATH")
            raise EcgenError(f"{option} must name one of {', '.join(self.synth)}")
        if self.update and self.thresholds is None:
            raise EcgenError(f"{update} needs {spell_option('thresholds', ...)} to write to")
        if not hasattr(self.seed, "__index__") or self.seed < 0:
            raise EcgenError(f"{spell_option('seed', self.seed)}: expected an integer >= 0")
        if self.table:
            require_table_suffix(self.table)
        for option, values in self.metadata.items():
            for set_name in values.keys() - {"", *ROLES, *self.synth, *replicate_names}:
                error = make_unknown_name_error("set", set_name, [*ROLES, *self.synth])
                raise EcgenError(f"{spell_option(option, ..., set_name)}: {error}")

    @property
    def needs_figures(self) -> bool:
        return bool(self.html or self.figures)

    def get_metric_defaults(self) -> dict[str, Any]:
        """Return the parameters for every metric that takes them."""
        names = ("seed", "backbone", "weights", "device", "batch_size")
        return {name: getattr(self, name) for name in names}


def group_by_set(generators: Iterable[str] = (), **options: Any) -> dict[str, dict[str, Any]]:
    """Return `Settings.metadata` for Python keywords: each one value, or a mapping by set name."""

    def is_by_set(option: str, value: object) -> bool:
        # Labels can also be a mapping from column name to values.
        set_names = {*ROLES, *generators}
        return isinstance(value, Mapping) and (option != "labels" or bool(set_names & value.keys()))

    return {
        option: dict(value) if is_by_set(option, value) else {"": value}
        for option, value in options.items()
        if value is not None
    }


def split_gate_keys(text: str) -> tuple[str, ...]:
    """Split at commas, except those inside a key such as `mmd[lead=II,n_subsample=500]`."""
    keys = re.findall(r"[^,\s\[]+(?:\[(?:[^\[\]]|\[.*?\])*\])?", text)
    if not keys:
        raise EcgenError(f"{spell_option('metrics')} names no metric")
    return tuple(keys)


def require_table_suffix(path: Path) -> None:
    if path.suffix.lower() not in TABLE_SUFFIXES:
        raise EcgenError(f"a table's path must end in {' or '.join(TABLE_SUFFIXES)}, got {path}")


def require_thresholds_directory(directory: Path, is_update: bool) -> None:
    """Raise unless the `directory` that the user named exists, or an update can create it."""
    if not directory.is_dir() and (directory.exists() or not is_update):
        raise EcgenError(
            f"there is no thresholds directory at {directory}; "
            f"{spell_option('update', True)} creates one"
        )


@dataclass(frozen=True)
class RawOptions:
    """Option values as they were typed, by name. None means not given, and `cli_values` win."""

    cli_values: Mapping[str, Any]
    working_directory: Path
    ini_values: Mapping[str, Any] = field(default_factory=dict)
    ini_directory: Path | None = None

    def get_values(self) -> dict[str, Any]:
        cli_values, ini_values = (
            {name: value for name, value in values.items() if value is not None}
            for values in (self.cli_values, self.ini_values)
        )
        ignored = {"no_waveforms"} if "waveforms" in cli_values else set()
        if (ini_values | cli_values).get("demo"):  # the demo never uses the user's files
            ignored |= {*ROLES, "thresholds"}
        return {name: ini_values[name] for name in ini_values.keys() - ignored} | cli_values

    def get_base_directory(self, name: str) -> Path:
        """Return where the option's relative paths start."""
        is_from_ini = self.cli_values.get(name) is None
        return self.ini_directory if is_from_ini and self.ini_directory else self.working_directory

    def get_paths(self, names: Iterable[str]) -> dict[str, Path]:
        values = self.get_values()
        return {
            name: self.get_base_directory(name) / Path(values[name]).expanduser()
            for name in names
            if name in values
        }


def parse_settings(options: RawOptions, root_directory: Path) -> Settings:
    """Build the settings. The default thresholds directory is in `root_directory`."""
    values: dict[str, Any] = options.get_values() | options.get_paths(_PATH_OPTIONS)
    get_base_directory = options.get_base_directory
    for name in values.keys() & {"real", "train"}:
        values[name] = SetPath(values[name], get_base_directory(name))
    values["synth"] = _parse_synth(values.get("synth", []), get_base_directory("synth"))
    values["replicate"] = [
        _split_named_path(text, get_base_directory("replicate"))
        for text in values.get("replicate", [])
    ]
    values["metadata"] = {
        name: _parse_metadata(name, values.pop(name, []), get_base_directory(name))
        for name in METADATA_OPTIONS
    }
    if "metrics" in values:
        values["metrics"] = split_gate_keys(",".join(values["metrics"]))
    if values.pop("no_waveforms", False):
        values["waveforms"] = False
    if "thresholds" in values:
        require_thresholds_directory(values["thresholds"], values.get("update", False))
    default_thresholds = root_directory / "thresholds" / ("demo" if values.get("demo") else "")
    values.setdefault("thresholds", default_thresholds)
    return Settings(**values)


def _parse_metadata(option: str, texts: list[str], base_directory: Path) -> dict[str, Any]:
    parsers: dict[str, Callable[[str], Any]] = {
        "fs": _parse_rate,
        "labels": lambda path: base_directory / Path(path).expanduser(),
    }
    values: dict[str, Any] = {}
    for text in texts:
        set_name, separator, value_text = text.partition("=")
        if not separator or (option == "labels" and (base_directory / text).exists()):
            set_name, value_text = "", text
        value = parsers.get(option, str)(value_text)
        if values.setdefault(set_name, value) != value:
            raise EcgenError(f"{spell_option(option)} is given twice for {set_name or 'every set'}")
    return values


def _parse_rate(text: str) -> float:
    try:
        return float(text.lower().removesuffix("hz"))
    except ValueError:
        raise EcgenError(f"{spell_option('fs')} takes a rate in Hz, got {text!r}") from None


def _split_named_path(text: str, base_directory: Path) -> tuple[str, SetPath]:
    """Split [NAME=]PATH. A file may be called epoch=10.npy, so what exists decides."""

    def path_exists(path: str) -> bool:
        return any(
            (base_directory / form).exists() or any(glob.iglob(form, root_dir=base_directory))  # noqa: PTH207
            for form in {path, path.rpartition(":")[0]} - {""}
        )

    name, separator, path = text.partition("=")
    is_named = separator and name and (path_exists(path) or "/" not in name)
    if not is_named or path_exists(text):
        name, path = "", text
    return name, SetPath(path, base_directory)


def _parse_synth(texts: list[str], base_directory: Path) -> dict[str, SetPath]:
    paths: dict[str, SetPath] = {}
    for text in texts:
        name, path = _split_named_path(text, base_directory)
        name = name or DEFAULT_GENERATOR
        if name in paths:
            raise EcgenError(
                f"two synthetic sets are called {name!r}; "
                f"name each: {spell_option('synth', 'NAME=PATH')}"
            )
        paths[name] = path
    return paths
