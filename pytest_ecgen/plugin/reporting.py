"""Test reports, and the end of a pytest run: the conclusion, the report files and the summary."""

import re
import shlex
from collections.abc import Generator, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

import pytest

from pytest_ecgen.options import use_interface
from pytest_ecgen.plugin.collection import is_suite_gate
from pytest_ecgen.plugin.configuration import is_listing_only
from pytest_ecgen.plugin.failure import GateFailure
from pytest_ecgen.plugin.session import GATE_RESULTS, EcgenSession
from pytest_ecgen.plugin.state import WORKER_KEY
from pytest_ecgen.report.failure import select_shown_failures
from pytest_ecgen.report.files import write_reports
from pytest_ecgen.report.summary import SummaryContext, format_summary, make_accept_best_command
from pytest_ecgen.report.terminal import enable_transliteration, show_progress
from pytest_ecgen.run.lifecycle import conclude_run, summarize_candidates
from pytest_ecgen.run.record import get_suite_position

_COMPLETED = (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED, pytest.ExitCode.NO_TESTS_COLLECTED)
_SUITE_ORDER = "ecgen_suite_order"
"""The attribute that marks a failed suite gate's report. xdist carries it to the controller."""
_DROPPED_FLAGS = ("--ecgen-update", "--ecgen-force", "--lf", "--last-failed", "--sw", "--stepwise")


class ReportingHooks:
    def __init__(self, session: EcgenSession) -> None:
        self.session, self.config = session, session.config
        self.settings, self.record = session.settings, session.record
        self._written_paths: list[Path] = []
        self._failed_tests: list[str] = []
        self._is_verbose = self.config.get_verbosity() > 0

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        """A rerun replaces the results of the test's earlier attempt."""
        for result in item.stash.get(GATE_RESULTS, []):
            self.record.gates[:] = [gate for gate in self.record.gates if gate is not result]
        item.stash[GATE_RESULTS] = []

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self) -> Generator[None, object, object]:
        with self._show_progress():
            return (yield)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        crash = getattr(report.longrepr, "reprcrash", None)
        if crash and call.excinfo and isinstance(call.excinfo.value, GateFailure):
            # The short summary and JUnit's message take the opening paragraph, not the table.
            crash.message = " ".join(str(call.excinfo.value).partition("\n\n")[0].split())
            if is_suite_gate(item) and (results := item.stash.get(GATE_RESULTS, [])):
                position = get_suite_position(results[0].name)[0]
                setattr(report, _SUITE_ORDER, [position, item.nodeid])
        if call.when == "call" and not report.failed:
            self._excuse_expected_failures(item)
        is_marked = any(map(item.get_closest_marker, ("skip", "skipif", "xfail")))
        has_gate = "ecgen_gate" in getattr(item, "fixturenames", ())
        if report.skipped and has_gate and call.excinfo and not is_marked:
            generator = self.session.get_generator_name(item)
            self.record.problems.append(
                f"the gates of {generator!r} did not run: a fixture skipped ({call.excinfo.value})"
            )
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.failed and "::test_gate[" in report.nodeid:
            self._failed_tests.append(report.nodeid.partition("::")[2])

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if is_listing_only(self.config):
            return
        with use_interface("pytest"):
            self._finish(session)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_terminal_summary(
        self, terminalreporter: pytest.TerminalReporter, exitstatus: int
    ) -> Generator[None, object, object]:
        writer = self.config.get_terminal_writer()
        enable_transliteration(writer._file)
        with self._abridge_failures(terminalreporter):
            result = yield  # after the short summary, so that the table closes the run
        has_content = self.record.gates or self.record.problems
        if has_content and exitstatus != pytest.ExitCode.USAGE_ERROR:
            with use_interface("pytest"):
                context = self._get_summary_context()
                text = format_summary(self.record, context, writer.fullwidth, writer.hasmarkup)
            terminalreporter.write_sep("=", "ecgen", bold=True)
            terminalreporter.write(text)
        return result

    @contextmanager
    def _abridge_failures(self, reporter: pytest.TerminalReporter) -> Iterator[None]:
        """Hide most suite failures from pytest's own sections, but not from its final counts."""
        failed = reporter.stats.get("failed", [])
        gates = [x for x in failed if isinstance(x, pytest.TestReport) and hasattr(x, _SUITE_ORDER)]
        gates.sort(key=lambda report: getattr(report, _SUITE_ORDER))
        hidden = gates[len(select_shown_failures(gates, self._is_verbose)) :]
        original = failed.copy()
        failed[:] = [report for report in failed if report not in hidden]
        try:
            yield
        finally:
            failed[:] = original

    def _finish(self, session: pytest.Session) -> None:
        ecgen, settings, record = self.session, self.settings, self.record
        if session.exitstatus in _COMPLETED and "runner" in vars(ecgen):
            with self._show_progress():
                summarize_candidates(
                    ecgen.runner,
                    with_fingerprints=settings.json is not None,
                    with_figures=settings.needs_figures,
                )
        if ecgen.is_worker:
            config: Any = self.config
            config.workeroutput[WORKER_KEY] = record.encode(), ecgen.expects_gates
            return
        is_clean_exit = session.exitstatus in (
            pytest.ExitCode.OK,
            pytest.ExitCode.NO_TESTS_COLLECTED,
        )
        problem = self._explain_no_gate() if ecgen.expects_gates else None
        conclude_run(record, settings, has_other_failure=not is_clean_exit, no_gate_problem=problem)
        self._written_paths = write_reports(record, settings)
        has_failure = record.problems or any(gate.status == "failed" for gate in record.gates)
        if has_failure and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED
        if record.gates and ecgen.cache:
            ecgen.cache.trim()

    def _excuse_expected_failures(self, item: pytest.Item) -> None:
        """A test that catches a gate's failure, or is marked xfail, decides the outcome itself."""
        failed = [
            result for result in item.stash.get(GATE_RESULTS, []) if result.status == "failed"
        ]
        for index, gate in enumerate(self.record.gates if not self.settings.update else []):
            if any(gate is result for result in failed):
                self.record.gates[index] = gate.to_reported("the test expects it to fail")
                self.record.has_external_gate = True

    def _explain_no_gate(self) -> str:
        has_real, has_synth = map(self.session.is_configured, ("real", "synth"))
        if has_real != has_synth:
            role = "synth" if has_real else "real"
            return (
                f"no gate ran: the suite needs --ecgen-{role} too, or ecgen_{role} as an ini key "
                "or a fixture in the root conftest.py"
            )
        return (
            "no gate ran on these sets; naming a test file, -k or -m can leave the suite out, and "
            "a skipped test gates nothing"
        )

    def _show_progress(self) -> AbstractContextManager[None]:
        reporter, capture = map(
            self.config.pluginmanager.get_plugin, ("terminalreporter", "capturemanager")
        )
        if self.session.is_worker or not (reporter and reporter.isatty()):
            return nullcontext()
        return show_progress(None, capture.global_and_fixture_disabled if capture else nullcontext)

    def _get_summary_context(self) -> SummaryContext:
        args = remove_selection(list(map(str, self.config.invocation_params.args)))
        context = SummaryContext(
            self.session.printed_header, self._written_paths, is_verbose=self._is_verbose
        )
        if not (self.settings.plant or self.settings.audit):
            context.accept_command = shlex.join(["pytest", *args, "--ecgen-update"])
            context.accept_best_command = make_accept_best_command(
                self.record, self.settings, ["pytest", *args]
            )
        if self._failed_tests:
            context.rerun_command = shlex.join(["pytest", *args, "-k", self._get_rerun_keyword()])
        return context

    def _get_rerun_keyword(self) -> str:
        """Suite gates have no file to name, and -k takes only some characters."""
        first = next((gate.name for gate in self.record.gates if gate.status == "failed"), "")
        test = min(self._failed_tests, key=lambda name: (not name.endswith(f"{first}]"), name))
        words = re.findall(r"[\w\[\].:+/-]+", test)
        return " and ".join(word for word in words if word not in ("and", "or", "not"))


def remove_selection(args: list[str]) -> list[str]:
    """Return pytest's arguments without the update flags and those that select single gates."""
    kept, remaining = [], iter(args)
    for arg in remaining:
        if match := re.fullmatch(r"-([lqsvx]*)k(.*)|--deselect(=.*)?", arg, re.DOTALL):
            kept += [f"-{match[1]}"] if match[1] else []
            if not (match[2] or match[3]):
                next(remaining, None)
        elif arg not in _DROPPED_FLAGS:
            kept.append(arg)
    return kept
