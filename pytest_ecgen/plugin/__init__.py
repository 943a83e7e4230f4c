"""The pytest adapter. It loads in every pytest run, so it imports nothing heavy until used."""

from collections.abc import Generator
from typing import TYPE_CHECKING, Any

import pytest

from pytest_ecgen.errors import EcgenError
from pytest_ecgen.options import use_interface
from pytest_ecgen.plugin import configuration, hookspecs, state
from pytest_ecgen.plugin.assertion import pytest_pycollect_makeitem as pytest_pycollect_makeitem
from pytest_ecgen.plugin.fixtures import assert_metric_fixture as assert_metric_fixture
from pytest_ecgen.plugin.fixtures import ecgen_baselines as ecgen_baselines
from pytest_ecgen.plugin.fixtures import ecgen_metrics as ecgen_metrics
from pytest_ecgen.plugin.fixtures import ecgen_model as ecgen_model
from pytest_ecgen.plugin.fixtures import ecgen_real as ecgen_real
from pytest_ecgen.plugin.fixtures import ecgen_synth as ecgen_synth
from pytest_ecgen.plugin.overrides import defines_real_set, record_parameter_ids
from pytest_ecgen.plugin.spaced_paths import pytest_cmdline_main as pytest_cmdline_main
from pytest_ecgen.plugin.spaced_paths import (
    pytest_load_initial_conftests as pytest_load_initial_conftests,
)

if TYPE_CHECKING:
    from pytest_ecgen.plugin.session import EcgenSession


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    pluginmanager.add_hookspecs(hookspecs)


def pytest_addoption(parser: pytest.Parser) -> None:
    configuration.add_options(parser)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "ecgen: a gate of pytest-ecgen's suite")
    config.stash[state.SESSION_FACTORY] = lambda: _build_session(config)
    if not config.option.help and configuration.is_configured(config):
        state.get_session(config)


@use_interface("pytest")
def _build_session(config: pytest.Config) -> EcgenSession:
    from pytest_ecgen.plugin.collection import CollectionHooks
    from pytest_ecgen.plugin.reporting import ReportingHooks
    from pytest_ecgen.plugin.session import EcgenSession

    try:
        session = EcgenSession(config, configuration.read_settings(config))
    except EcgenError as error:
        raise pytest.UsageError(str(error)) from None
    config.pluginmanager.register(CollectionHooks(session), "ecgen-collection")
    config.pluginmanager.register(ReportingHooks(session), "ecgen-reporting")
    return session


@pytest.hookimpl(wrapper=True)
def pytest_generate_tests(metafunc: pytest.Metafunc) -> Generator[None]:
    uses_synth = "ecgen_synth" in metafunc.fixturenames
    if uses_synth:
        record_parameter_ids(metafunc)
    yield
    if uses_synth:
        state.get_session(metafunc.config).parametrize(metafunc)


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    """Start the plugin where only a fixture configures a real set, so that a gate must run."""
    if defines_real_set(config, items):
        state.get_session(config)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item: pytest.Item) -> Generator[None, object, object]:
    state.running_items.append(item)
    try:
        return (yield)
    finally:
        state.running_items.pop()


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node: Any) -> None:
    """Merge an xdist worker's record. Only the controller prints and writes."""
    if output := getattr(node, "workeroutput", {}).get(state.WORKER_KEY):
        session = state.get_session(node.config)
        session.record.merge(output[0])
        session.expects_gates |= output[1]
