"""Adding the built-in suite to a run, and telling whether the user's selection holds a gate."""

from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest
from _pytest.runner import runtestprotocol

from pytest_ecgen import suite
from pytest_ecgen.errors import EcgenError
from pytest_ecgen.options import use_interface
from pytest_ecgen.plugin.assertion import uses_gates
from pytest_ecgen.plugin.configuration import get_cli_values
from pytest_ecgen.plugin.overrides import (
    SET_FIXTURES,
    defines_real_set,
    is_overridden,
    list_hidden_overrides,
)
from pytest_ecgen.plugin.session import IS_LEFT_OUT, EcgenSession
from pytest_ecgen.report.formatting import escape_controls
from pytest_ecgen.run.inputs import list_generators

SUITE_ID = "ecgen"
_SELECTION_OPTIONS = ("keyword", "markexpr", "deselect", "ignore", "ignore_glob", "lf")


class SuiteModule(pytest.Module):
    def _getobj(self) -> Any:
        return suite


def is_suite_gate(item: pytest.Item) -> bool:
    return getattr(item, "function", None) is suite.test_gate


def _is_gate(item: pytest.Item) -> bool:
    return is_suite_gate(item) or uses_gates(getattr(item, "function", None))


class CollectionHooks:
    def __init__(self, session: EcgenSession) -> None:
        self.session, self.config, self.settings = session, session.config, session.settings
        self._generators: set[str] = set()
        self._has_selected_gate = False

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        report = yield
        if isinstance(collector, pytest.Session) and report.passed and self._should_add_suite():
            # Last, so that every conftest has been loaded by the time it is collected.
            path = self.config.rootpath / SUITE_ID
            report.result.append(SuiteModule.from_parent(collector, path=path, nodeid=SUITE_ID))
        elif isinstance(collector, SuiteModule) and report.passed and not report.result:
            report.result = list(collector.collect())  # --lf skips a module that has no file
        return report

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Generator[None]:
        """Remove an added suite that cannot run, once the user's selection has seen it."""
        self._generators = set(map(self.session.get_generator_name, filter(_has_synth, items)))
        added = [item for item in items if isinstance(item.parent, SuiteModule)]
        is_runnable = not added or self._check_added_suite(added, items)
        yield
        self._has_selected_gate = any(map(_is_gate, items))
        if not is_runnable:
            removed = [item for item in items if isinstance(item.parent, SuiteModule)]
            items[:] = [item for item in items if not isinstance(item.parent, SuiteModule)]
            self.config.hook.pytest_deselected(items=removed)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        """Stop on bad input before any test runs. An xdist worker leaves that to its first gate."""
        ecgen = self.session
        vars(ecgen).pop("runner", None)  # conftests that were loaded since may add metrics
        ecgen.expects_gates = self._expects_gates(session)
        try:
            with use_interface("pytest"):
                self._check_inputs(session.items)
        except EcgenError as error:
            ecgen.setup_error = error
            if not ecgen.is_worker:
                ecgen.record.problems.append(str(error))
                raise pytest.UsageError(escape_controls(str(error))) from None

    def pytest_report_collectionfinish(self) -> list[str]:
        return [f"ecgen: {escape_controls(line)}" for line in self.session.printed_header]

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(
        self, item: pytest.Item, nextitem: pytest.Item | None
    ) -> bool | None:
        """Whether a gate applies is known only once it runs. One that does not has no outcome."""
        if not is_suite_gate(item):
            return None
        item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
        reports = runtestprotocol(item, log=False, nextitem=nextitem)
        if not item.stash.get(IS_LEFT_OUT, False) or any(report.failed for report in reports):
            for report in reports:
                item.ihook.pytest_runtest_logreport(report=report)
        item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
        return True

    def _should_add_suite(self) -> bool:
        config = self.config
        args = config.args if config.args_source == config.ArgsSource.ARGS else []
        names_a_test = any(not Path(config.invocation_params.dir, arg).is_dir() for arg in args)
        has_set = self.session.is_configured("real") or self.session.is_configured("synth")
        return has_set and not names_a_test and not self.settings.no_suite

    def _check_added_suite(self, added: list[pytest.Item], items: list[pytest.Item]) -> bool:
        """Return whether the added suite has its sets, and is not also imported by the user."""
        has_real, has_synth = (
            self.session.is_configured(role) or is_overridden(added[0], f"ecgen_{role}")
            for role in ("real", "synth")
        )
        hidden = list_hidden_overrides(added[0], items)
        is_imported = sum(map(is_suite_gate, items)) > len(added)
        if is_imported or not has_real or not (has_synth or (self.settings.update and not hidden)):
            return False
        if hidden:
            self.session.setup_error = EcgenError(
                f"{hidden[0]}, which the added suite cannot see. Put 'from pytest_ecgen.suite "
                "import test_gate' in a test file there, or pass --ecgen-no-suite"
            )
        return True

    def _expects_gates(self, session: pytest.Session) -> bool:
        """With a set configured anywhere, only the user's selection may leave every gate out."""
        config, cli_values = self.config, get_cli_values(self.config)
        if any(cli_values[name] for name in ("real", "reference", "synth", "demo", "update")):
            return True
        has_set = any(map(self.session.is_configured, ("real", "synth")))
        has_selection = config.args_source == config.ArgsSource.ARGS or self.settings.no_suite
        has_selection |= any(config.getoption(name, None) for name in _SELECTION_OPTIONS)
        has_gate = self._has_selected_gate or any(map(_is_gate, session.items))
        return (has_set or defines_real_set(config, session.items)) and (
            has_gate or not has_selection
        )

    def _check_inputs(self, items: list[pytest.Item]) -> None:
        session = self.session
        if session.setup_error:
            raise session.setup_error
        if self.config.option.collectonly:
            return
        if any(map(_is_gate, items)):
            names = self._generators | set(
                map(session.get_generator_name, filter(_has_synth, items))
            )
            session.runner.set_generators(sorted({*names, *self.settings.synth}))
        if session.is_worker or not all(map(session.is_configured, ("real", "synth"))):
            return
        for item in filter(_has_synth, items):
            name = session.get_generator_name(item)
            is_configured = name in list_generators(self.settings)
            if is_configured and not any(is_overridden(item, each) for each in SET_FIXTURES):
                sets = session.get_configured_set("real"), session.get_configured_set("synth", name)
                header = session.open_candidate(name, *sets).get_header()
                session.printed_header = list(dict.fromkeys([*session.printed_header, *header]))


def _has_synth(item: pytest.Item) -> bool:
    return "ecgen_synth" in getattr(item, "fixturenames", ())
