"""Protection of inputs and threshold files from the run's own output."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from pytest_ecgen.errors import EcgenError
from pytest_ecgen.options import spell_option
from pytest_ecgen.settings import REPORT_OPTIONS, RawOptions, SetPath, Settings

# A fixture may read such a file without the plugin knowing its path.
_DATA_SUFFIX = re.compile(
    r"\.(np[yz]|hea|dat|mat|edf|h5|hdf5|pth?|safetensors|asc|[ct]sv"
    r"|ya?ml|parquet|arrow|feather|xlsx)"
)
_REPORT_START = re.compile(
    rb'\{\s*"format": \d+,\s*"passed"|## \S+ ecgen |generator,row,outlier_score,|.*<title>ecgen '
    rb'|% ecgen results|"generator","class"(\s*\Z|,"(.+?)","\2_low")',
    re.DOTALL,
)


def get_report_paths(settings: Settings) -> dict[str, Path]:
    """Return the path of each requested report by its option's name."""
    return {name: path for name in REPORT_OPTIONS if (path := getattr(settings, name))}


def list_input_paths(settings: Settings) -> Iterator[Path]:
    """Yield each file, directory and glob that the run reads."""
    labels = settings.metadata.get("labels", {}).values()
    synth = [*settings.synth.values(), *(source for _, source in settings.replicate)]
    for source in (settings.real, settings.train, *synth, *labels):
        if (path := SetPath.from_source(source)) and path.text:
            yield path.resolve()
    if isinstance(settings.reference, Path):
        yield settings.reference
    if settings.weights:
        yield settings.weights
    if settings.thresholds:
        yield from (settings.thresholds / name for name in ("baseline.yaml", "limits.yaml"))


def require_safe_output(description: str, output_path: Path, input_paths: list[Path]) -> None:
    """Raise if writing `output_path` would replace, or add to, one of `input_paths`."""
    targets = (output_path.absolute(), output_path.resolve())
    candidates = [path for target in targets for path in (target, *target.parents)]
    for input_path in input_paths:
        if any(_is_same_path(candidate, input_path) for candidate in candidates):
            raise EcgenError(
                f"{description} would write to the input {input_path}; choose another path"
            )
    is_data = output_path.is_file() and _DATA_SUFFIX.fullmatch(targets[1].suffix.lower())
    if is_data and not _is_report(output_path):
        raise EcgenError(f"{description} would overwrite a data file; choose another path")


def delete_earlier_reports(options: RawOptions) -> None:
    """Delete the reports at the output paths, which CI would read if this run stopped early."""
    for path in filter(Path.is_file, options.get_paths(REPORT_OPTIONS).values()):
        with suppress(OSError):  # writing it will fail too, and report the cause
            if path.suffix and _is_report(path):  # never a stream such as /dev/stdout
                path.unlink()


def _is_report(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return bool(_REPORT_START.match(file.read(512)))
    return False


def require_safe_outputs(
    settings: Settings, other_outputs: Mapping[str, Path] | None = None
) -> None:
    """Raise if an output would overwrite an input, a threshold file or another output."""
    reports = get_report_paths(settings)
    outputs = {spell_option(name, str(path)): path for name, path in reports.items()}
    descriptions: dict[Path, str] = {}
    for description, path in {**outputs, **(other_outputs or {})}.items():
        require_safe_output(description, path, list(list_input_paths(settings)))
        other = descriptions.setdefault(path.resolve(), description)
        if other != description and not path.is_char_device():
            raise EcgenError(f"{other} and {description} name the same file")


def _is_same_path(path: Path, input_path: Path) -> bool:
    with suppress(OSError):
        return path.samefile(input_path)
    return path.full_match(input_path) or path == input_path.resolve()
