"""Writing the report files."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from pytest_ecgen.output_paths import get_report_paths
from pytest_ecgen.report.json_file import format_json
from pytest_ecgen.report.markdown import format_markdown
from pytest_ecgen.report.recordings_file import format_recordings
from pytest_ecgen.report.table_formats import format_csv, format_latex
from pytest_ecgen.run.record import RunRecord
from pytest_ecgen.settings import Settings


def _format_html(record: RunRecord) -> str:
    from pytest_ecgen.report.html.page import format_html

    return format_html(record)


FORMATTERS: dict[str, Callable[[RunRecord], str]] = {
    "html": _format_html,
    "markdown": format_markdown,
    "json": format_json,
    "recordings": format_recordings,
    ".csv": format_csv,
    ".tex": format_latex,
}


def write_report(record: RunRecord, kind: str, path: Path) -> None:
    """Write one of `REPORT_OPTIONS`. After an OSError no truncated file remains."""
    if kind == "figures":
        from pytest_ecgen.report.figure_files import write_figures

        write_figures(record, path)
        return
    text = FORMATTERS[path.suffix.lower() if kind == "table" else kind](record)
    path.parent.mkdir(parents=True, exist_ok=True)
    file = path.open("w", encoding="utf-8")
    try:
        with file:
            file.write(text)
    except OSError:
        if path.is_file() and not path.is_symlink():
            with suppress(OSError):
                path.unlink()
        raise


def write_reports(record: RunRecord, settings: Settings) -> list[Path]:
    """Write each requested report, and return the paths that were written.

    A failed write fails the run, so the other reports are then written again with that verdict.
    """
    paths = get_report_paths(settings)
    is_outdated = True
    while is_outdated:
        is_outdated = False
        for kind, path in list(paths.items()):
            try:
                write_report(record, kind, path)
            except OSError as error:
                record.problems.append(f"cannot write {path}: {error.strerror}")
                record.passed, is_outdated = False, True
                del paths[kind]
    return list(paths.values())
