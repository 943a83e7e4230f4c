"""The `ecgen-gate` command."""

import argparse
import shlex
import shutil
import sys
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

from pytest_ecgen.errors import EcgenError
from pytest_ecgen.options import OPTIONS, use_interface
from pytest_ecgen.output_paths import delete_earlier_reports, require_safe_outputs
from pytest_ecgen.settings import METADATA_OPTIONS, ROLES, RawOptions, Settings, parse_settings
from pytest_ecgen.version import __version__

EXIT_PASSED, EXIT_FAILED, EXIT_USAGE_ERROR = 0, 1, 2
_RUN_OPTIONS = [option for option in OPTIONS if option.name != "no_suite"]
_FILTER_OPTIONS = [
    option for option in OPTIONS if option.name in (*ROLES, *METADATA_OPTIONS, "normalize", "seed")
]


def build_parser() -> argparse.ArgumentParser:
    description = "Stop a worse ECG generator from being released."
    parser = argparse.ArgumentParser("ecgen-gate", description=description, suggest_on_error=True)
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True)
    run = commands.add_parser(
        "run",
        help="gate synthetic sets against a real one",
        description="Run the gates that pytest runs. No ini file or conftest.py is read.",
        epilog="Exit status: 0 passed, 1 failed, 2 usage error.",
        allow_abbrev=False,
    )
    run.add_argument("-v", "--verbose", action="store_true", help="print every failure and gate")
    filter_parser = commands.add_parser(
        "filter",
        help="write a synthetic set without the recordings that copy the training set",
        description="Remove the recordings that the copies gate names, and non-finite ones.",
        epilog="Exit status: 0 written, 2 nothing written.",
        allow_abbrev=False,
    )
    filter_parser.add_argument(
        "--output",
        required=True,
        metavar="PATH",
        help="a new .npy or .npz file; labels go to its stem plus _labels.csv",
    )
    for command, options in ((run, _RUN_OPTIONS), (filter_parser, _FILTER_OPTIONS)):
        for option in options:
            command.add_argument(option.get_flag(prefix=""), **option.get_argparse_keywords())
    return parser


@use_interface("command")
def main(argv: Sequence[str] | None = None) -> int:
    """Run the command with these arguments, or the process's own, and return its exit status."""
    args = list(sys.argv[1:] if argv is None else argv)
    namespace = build_parser().parse_args(args)
    try:
        values = {option.name: getattr(namespace, option.name, None) for option in _RUN_OPTIONS}
        options = RawOptions(values, Path.cwd())
        delete_earlier_reports(options)
        settings = parse_settings(options, Path.cwd())
        if namespace.command == "filter":
            return _filter(settings, Path(namespace.output).expanduser())
        require_safe_outputs(settings)
        return _run(settings, args, namespace.verbose)
    except EcgenError as error:
        from pytest_ecgen.report.formatting import escape_controls

        print(f"ecgen-gate: error: {escape_controls(str(error))}", file=sys.stderr)
        return EXIT_USAGE_ERROR


def _filter(settings: Settings, output_path: Path) -> int:
    from pytest_ecgen.report.terminal import enable_transliteration
    from pytest_ecgen.run.filter import filter_copies

    kept, removed, labels_path = filter_copies(settings, output_path)
    enable_transliteration(sys.stdout)
    for reason in removed.values():
        print(f"removed: {reason}")
    unit = f" in {kept.units}" if kept.units else ""
    print(f"wrote {len(kept)} of {len(kept) + len(removed)} recordings{unit} to {output_path}")
    if labels_path:
        print(f"wrote their labels to {labels_path}")
    return EXIT_PASSED


def _run(settings: Settings, args: list[str], is_verbose: bool) -> int:
    # Imported here, so that --help and usage errors do not wait for NumPy.
    from rich.console import Console

    from pytest_ecgen.report.failure import format_failure, select_shown_failures
    from pytest_ecgen.report.files import write_reports
    from pytest_ecgen.report.summary import SummaryContext, format_summary, make_accept_best_command
    from pytest_ecgen.report.terminal import enable_transliteration, show_progress
    from pytest_ecgen.run.lifecycle import execute_run, start_record

    try:
        with show_progress(sys.stderr) if sys.stderr.isatty() else nullcontext():
            record = execute_run(settings, with_figures=settings.needs_figures).record
    except EcgenError as error:
        record = start_record(settings)
        record.problems.append(str(error))
        write_reports(record, settings)
        raise
    context = SummaryContext(written_paths=write_reports(record, settings), is_verbose=is_verbose)
    if not (settings.plant or settings.audit):
        context.accept_command = shlex.join(["ecgen-gate", *args, "--update"])
        context.accept_best_command = make_accept_best_command(
            record, settings, ["ecgen-gate", *args]
        )
    enable_transliteration(sys.stdout)
    failures = [gate for gate in record.gates if gate.status == "failed"]
    for gate in select_shown_failures(failures, is_verbose):
        prefix = f"[{gate.generator}] " if len(record.generators) > 1 else ""
        print(format_failure(gate, prefix), end="\n\n")
    has_color = Console().color_system is not None and not Console().no_color
    print(format_summary(record, context, shutil.get_terminal_size().columns, has_color), end="")
    return EXIT_PASSED if record.passed else EXIT_FAILED
