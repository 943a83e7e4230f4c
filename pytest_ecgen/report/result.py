"""`RunResult`: a run's record, with its reports as methods."""

# Strings, so that `inspect.signature` works without importing pandas.
from __future__ import annotations

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from pytest_ecgen.errors import EcgenError
from pytest_ecgen.options import use_interface
from pytest_ecgen.output_paths import list_input_paths, require_safe_output
from pytest_ecgen.report.files import write_report
from pytest_ecgen.report.json_file import get_gate_fields
from pytest_ecgen.report.summary import SummaryContext, format_summary
from pytest_ecgen.run.record import RunRecord
from pytest_ecgen.run.recordings import record_recordings
from pytest_ecgen.run.runner import Runner
from pytest_ecgen.run.table_cells import record_table_cells
from pytest_ecgen.settings import require_table_suffix

if TYPE_CHECKING:
    import pandas as pd


class RunResult(RunRecord, dict=True):
    """What `run_gates` returns.

    Attributes:
        passed: Whether a gate ran and nothing failed.
        gates: A `GateResult` for each gate, with the JSON report's fields as attributes.
        ranking: Each generator's overall distance from real, best first.
        problems: What fails the run and belongs to no gate.
        compared: For each generator, what was compared, what was left out, and the audit.
    """

    input_paths: tuple[Path, ...] = ()

    @classmethod
    def from_runner(cls, runner: Runner) -> RunResult:
        input_paths = tuple(list_input_paths(runner.settings))
        result = cls(**msgspec.structs.asdict(runner.record), input_paths=input_paths)
        # Not a field, so that copies and pickles do not hold the recordings.
        vars(result)["runner"] = runner
        return result

    def __bool__(self) -> bool:
        """Equals `passed`, so that `assert run_gates(...)` cannot pass by accident."""
        return self.passed

    @use_interface("run_gates")
    def __repr__(self) -> str:
        return format_summary(self, SummaryContext(is_verbose=True), width=100, has_color=False)

    @use_interface("run_gates")
    def _repr_html_(self) -> str:
        from pytest_ecgen.report.html.page import format_notebook_html

        return format_notebook_html(self)

    def to_dataframe(self) -> pd.DataFrame:
        """Return a row for each gate, and a column for each of its JSON fields."""
        import pandas as pd

        return pd.DataFrame(map(get_gate_fields, self.gates))

    def write_json(self, path: str | PathLike[str]) -> None:
        """Write every number to `path`, as `--ecgen-json` does."""
        self._write("json", Path(path))

    def write_markdown(self, path: str | PathLike[str]) -> None:
        """Write the verdict and its tables to `path`, as `--ecgen-markdown` does."""
        self._write("markdown", Path(path))

    def write_html(self, path: str | PathLike[str]) -> None:
        """Write one page with figures to `path`, as `--ecgen-html` does."""
        self._write("html", Path(path))

    def write_figures(self, directory: str | PathLike[str]) -> None:
        """Write each figure as an SVG file in `directory`, as `--ecgen-figures` does."""
        self._write("figures", Path(directory))

    def write_table(self, path: str | PathLike[str]) -> None:
        """Write scores with 95% intervals to a .csv or .tex `path`, as `--ecgen-table` does.

        The first call resamples the sets, which must not have changed since the run.
        """
        require_table_suffix(Path(path))
        if not any(candidate.table for candidate in self.compared.values()):
            record_table_cells(self._get_runner("write_table"))
        self._write("table", Path(path))

    def write_recordings(self, path: str | PathLike[str]) -> None:
        """Write a row per synthetic recording to `path`, as `--ecgen-recordings` does.

        The first call reads the sets, which must not have changed since the run.
        """
        if not any(candidate.recordings for candidate in self.compared.values()):
            record_recordings(self._get_runner("write_recordings"))
        self._write("recordings", Path(path))

    def _get_runner(self, method: str) -> Runner:
        if "runner" not in vars(self):
            raise EcgenError(f"{method} needs the result that run_gates returned, not a copy")
        return vars(self)["runner"]

    @use_interface("run_gates")
    def _write(self, kind: str, path: Path) -> None:
        path = path.expanduser()
        require_safe_output(f"write_{kind}({str(path)!r})", path, list(self.input_paths))
        write_report(self, kind, path)
