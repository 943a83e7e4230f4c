"""The fixtures. They resolve the sets when used, so overrides of any scope and directory apply."""

from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

import pytest

from pytest_ecgen.errors import EcgenError
from pytest_ecgen.plugin.assertion import assert_metric
from pytest_ecgen.plugin.failure import GateFailure
from pytest_ecgen.plugin.state import get_running_test, get_session

if TYPE_CHECKING:
    from pytest_ecgen.gates.baseline import BaselineEntry
    from pytest_ecgen.metrics import MetricResult
    from pytest_ecgen.models.profile import ModelProfile


@pytest.fixture(scope="session")
def ecgen_real(pytestconfig: pytest.Config) -> Any:
    """The real set. Override it to return an EcgSet, an array, a tensor or a path."""
    return get_session(pytestconfig).get_configured_set("real")


@pytest.fixture(scope="session")
def ecgen_synth(request: pytest.FixtureRequest) -> Any:
    """The synthetic set. Override it to sample from a checkpoint; parametrize it to compare."""
    return get_session(request.config).get_configured_set("synth", getattr(request, "param", ""))


@pytest.fixture(scope="session", name="assert_metric")
def assert_metric_fixture() -> Callable[..., MetricResult]:
    """`pytest_ecgen.assert_metric`."""
    return assert_metric


class _LazyScores(Mapping[str, "MetricResult"]):
    def __getitem__(self, key: str) -> MetricResult:
        __tracebackhide__ = True
        session, item = get_running_test()
        try:
            return session.score_key(item, key)
        except EcgenError as error:
            failure = GateFailure(str(error))
        raise failure

    def __iter__(self) -> Iterator[str]:
        session, item = get_running_test()
        return iter(session.list_metrics(item))

    def __len__(self) -> int:
        return sum(1 for _ in iter(self))

    def __contains__(self, key: object) -> bool:
        return key in list(iter(self))


@pytest.fixture(scope="session")
def ecgen_metrics() -> Mapping[str, MetricResult]:
    """Each metric's result on the whole sets, as `evaluate` gives it, measured when first read."""
    return _LazyScores()


@pytest.fixture(scope="session")
def ecgen_baselines(pytestconfig: pytest.Config) -> dict[str, dict[str, BaselineEntry]]:
    """The entries of baseline.yaml, by generator and then by key."""
    try:
        return get_session(pytestconfig).runner.baseline.generators
    except EcgenError as error:
        failure = GateFailure(str(error))
    raise failure


@pytest.fixture(scope="session")
def ecgen_model() -> Callable[..., ModelProfile]:
    """`ecgen_model(model, example)` measures a model, for this test's `assert_metric` calls."""

    def measure_model(model: Any, example: Any, *, name: str = "", **options: Any) -> ModelProfile:
        from pytest_ecgen.models.profile import profile_model

        session, item = get_running_test()
        profile = profile_model(model, example, **options)
        session.register_model(item, profile, name)
        return profile

    return measure_model
