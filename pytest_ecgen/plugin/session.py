"""The adapter between pytest's tests and fixtures and the run."""

from collections.abc import Mapping
from contextlib import ExitStack, suppress
from functools import cached_property, partial
from typing import Any

import pytest

from pytest_ecgen.data.ecg_set import EcgSet
from pytest_ecgen.errors import EcgenError, make_unknown_name_error
from pytest_ecgen.features.cache import ArrayCache
from pytest_ecgen.gates.key import GateKey
from pytest_ecgen.gates.result import GateResult
from pytest_ecgen.metrics.base import MetricResult
from pytest_ecgen.metrics.model_values import MODEL_VALUES, ModelValue
from pytest_ecgen.metrics.registry import needs_model, register_extensions
from pytest_ecgen.models.profile import ModelProfile
from pytest_ecgen.options import use_interface
from pytest_ecgen.plugin import overrides
from pytest_ecgen.plugin.failure import GateFailure, UnavailableSet
from pytest_ecgen.report.failure import format_failure
from pytest_ecgen.run.candidate import Candidate, CandidateFactory
from pytest_ecgen.run.evaluate import score_key
from pytest_ecgen.run.inputs import MissingSetError, list_generators, open_configured_set, open_set
from pytest_ecgen.run.lifecycle import make_factory, open_candidate, start_record
from pytest_ecgen.run.record import get_suite_position
from pytest_ecgen.run.runner import GateOutput, Runner
from pytest_ecgen.settings import Settings

GATE_RESULTS = pytest.StashKey[list[GateResult]]()
"""The results of a test's current attempt."""
IS_LEFT_OUT = pytest.StashKey[bool]()
_MODEL = pytest.StashKey[ModelProfile]()


class EcgenSession:
    def __init__(self, config: pytest.Config, settings: Settings) -> None:
        self.config, self.settings = config, settings
        self.record = start_record(settings)
        self.is_worker = hasattr(config, "workerinput")
        self.expects_gates = False
        """Whether the run fails if no gate runs."""
        self.setup_error: EcgenError | None = None
        """Found at collection. It stops a serial run, and fails an xdist worker's gates."""
        self.printed_header: list[str] = []
        self._sets: dict[tuple[str, str], EcgSet | UnavailableSet] = {}
        self._factory: tuple[Any, CandidateFactory] | None = None
        self._candidates: dict[str, tuple[Any, Any, Candidate]] = {}
        self._model_names: dict[int, tuple[ModelProfile, str]] = {}
        self._extensions = ExitStack()
        config.add_cleanup(self._extensions.close)

    @cached_property
    @use_interface("pytest")
    def runner(self) -> Runner:
        hook, config = self.config.hook, self.config
        self._extensions.close()
        classes = (
            hook.pytest_ecgen_metrics(config=config),
            hook.pytest_ecgen_encoders(config=config),
        )
        self._extensions.enter_context(register_extensions(*classes))
        return Runner(self.settings, self.record)

    @cached_property
    def cache(self) -> ArrayCache | None:
        """None under `-p no:cacheprovider`, or where the directory cannot be created."""
        with suppress(OSError, AttributeError):
            return ArrayCache(self.config.cache.mkdir("ecgen"))
        return None

    def is_configured(self, role: str) -> bool:
        has_reference = role == "real" and bool(self.settings.reference)
        return self.settings.demo or has_reference or bool(getattr(self.settings, role))

    @use_interface("pytest")
    def get_configured_set(self, role: str, generator: str = "") -> EcgSet | UnavailableSet:
        if role == "synth" and not generator:
            generator, *others = list_generators(self.settings)
            if others:
                hint = "add the ecgen_synth fixture to this test, so that it runs for each"
                return UnavailableSet(EcgenError(f"there are several synthetic sets; {hint}"))
        if (role, generator) not in self._sets:
            try:
                self._sets[role, generator] = open_configured_set(self.settings, role, generator)
            except MissingSetError as error:
                hint = f"set ecgen_{role} in the ini file, or override that fixture"
                return UnavailableSet(MissingSetError(f"{error}, {hint}"))
            except EcgenError as error:
                self._sets[role, generator] = UnavailableSet(error)
        return self._sets[role, generator]

    def get_generator_name(self, item: pytest.Item) -> str:
        return overrides.get_generator_name(item, list_generators(self.settings)[0])

    def parametrize(self, metafunc: pytest.Metafunc) -> None:
        """Run a test for each configured synthetic set, and the suite's test for each gate."""
        node, names = metafunc.definition, list_generators(self.settings)
        if len(names) > 1 and overrides.uses_configured_synth(node):
            metafunc.parametrize("ecgen_synth", names, indirect=True, scope="session")
        if "ecgen_gate" in metafunc.fixturenames:
            try:
                keys = self._list_suite_keys(node)
            except EcgenError as error:
                self.setup_error, keys = error, [GateKey("setup")]
            metafunc.parametrize("ecgen_gate", keys, ids=list(map(str, keys)))

    def open_candidate(self, generator: str, real: Any, synth: Any) -> Candidate:
        """Return the candidate for these fixture values, reusing it while they stay the same."""
        cached = self._candidates.get(generator)
        if cached and cached[0] is real and cached[1] is synth:
            return cached[2]
        if self._factory is None or self._factory[0] is not real:
            self._factory = (
                real,
                make_factory(self.settings, self._to_set(real, "real"), self.cache),
            )
        is_missing = isinstance(synth, UnavailableSet) and isinstance(synth.error, MissingSetError)
        is_floors_only = self.settings.update and is_missing
        synth_set = None if is_floors_only else self._to_set(synth, "synth", generator)
        candidate = open_candidate(self.settings, self._factory[1], generator, synth_set)
        self._candidates[generator] = real, synth, candidate
        return candidate

    def run_suite_gate(self, item: pytest.Item, key: GateKey) -> None:
        __tracebackhide__ = True
        generator = self.get_generator_name(item)
        keys = [
            peer.callspec.params["ecgen_gate"]  # type: ignore[attr-defined]
            for peer in item.session.items
            if peer.parent is item.parent
            and "ecgen_gate" in getattr(peer, "fixturenames", ())
            and self.get_generator_name(peer) == generator
        ]
        keys.sort(key=lambda each: get_suite_position(str(each)))
        if self.setup_error:
            result = self.record.add_shared_error(
                generator, str(key), str(keys[0]), self.setup_error
            )
        else:
            with use_interface("pytest"):
                get_candidate = partial(self._get_candidate, item)
                result = self.runner.run_suite_gate(generator, get_candidate, key, keys)
        item.stash[IS_LEFT_OUT] = result is None
        if result:
            self._report(item, result)

    def run_assertion(
        self,
        item: pytest.Item,
        name: str,
        below: Any,
        above: Any,
        lead: str | None,
        where: Mapping[str, Any],
        params: dict[str, Any],
    ) -> MetricResult:
        __tracebackhide__ = True
        try:
            output = self._evaluate_assertion(
                item, GateKey(name, lead, where, params), below, above
            )
            result = output.result
        except EcgenError as error:
            generator = self.get_generator_name(item)
            result = self.record.add_error(generator, str(name), error)
        self._report(item, result)
        return output.measurement.result

    @use_interface("pytest")
    def list_metrics(self, item: pytest.Item) -> list[str]:
        comparison = self._get_candidate(item).comparison
        labels = list(comparison.real.labels), list(comparison.synth.labels)
        return list(dict.fromkeys(key.metric for key in self.runner.suite.list_keys(*labels)))

    @use_interface("pytest")
    def score_key(self, item: pytest.Item, text: str) -> MetricResult:
        key, candidate = GateKey.parse(text), self._get_candidate(item)
        if key.metric in MODEL_VALUES:
            raise make_unknown_name_error("metric", text, self.list_metrics(item))
        metric = self.runner.suite.resolve_assertion(candidate.name, key).metric
        self.runner.check_contract(candidate, [])
        self.record.has_external_gate = True
        compute = partial(score_key, key, metric, candidate.comparison)
        return candidate.comparison.memoize(("score", text), compute)

    def register_model(self, item: pytest.Item, profile: ModelProfile, name: str) -> None:
        item.stash[_MODEL] = profile
        if name:
            self._model_names[id(profile)] = profile, name

    @use_interface("pytest")
    def _evaluate_assertion(
        self, item: pytest.Item, key: GateKey, below: Any, above: Any
    ) -> GateOutput:
        generator, runner, params = self.get_generator_name(item), self.runner, dict(key.params)
        if needs_model(key.metric) and "critic" not in params:
            profile = params.pop("model", None) or item.stash.get(_MODEL, None)
            if not isinstance(profile, ModelProfile):
                raise EcgenError(
                    f"{key.name} needs a model: call ecgen_model(model, example) first"
                )
            if key.metric in MODEL_VALUES:
                if params or key.lead or key.where or key.field:
                    raise EcgenError(f"{key.metric} takes only below=, above= and model=")
                metric = ModelValue(key.metric, profile)
                key = GateKey(key.name, params={"model": self._get_model_name(profile)})
                spec = runner.suite.resolve_assertion(generator, key, below, above, metric)
                return runner.run_model_gate(spec, metric)
            key = GateKey(key.name, key.lead, key.where, params | {"critic": profile.model})
        spec = runner.suite.resolve_assertion(generator, key, below, above)
        candidate = self._get_candidate(item)
        runner.check_contract(candidate, [spec])
        return runner.run_gate(candidate, spec)

    def _report(self, item: pytest.Item, result: GateResult) -> None:
        """Add the result to the test's JUnit properties, and fail the test if it failed."""
        __tracebackhide__ = True
        item.stash.setdefault(GATE_RESULTS, []).append(result)
        values = {"score": result.score, "floor": result.floor, "limit": result.limit}
        item.user_properties += [("gate", result.name), *values.items()]
        if result.status == "failed":
            raise GateFailure(format_failure(result))

    def _get_candidate(self, item: Any) -> Candidate:
        if self.setup_error:
            raise self.setup_error
        real, synth = map(item._request.getfixturevalue, overrides.SET_FIXTURES)
        return self.open_candidate(self.get_generator_name(item), real, synth)

    def _to_set(self, value: Any, role: str, generator: str = "") -> EcgSet:
        if isinstance(value, UnavailableSet):
            raise value.error
        if any(value is ecg_set for ecg_set in self._sets.values()):
            return value
        return open_set(self.settings, value, role, generator, origin=f"ecgen_{role} fixture")

    def _list_suite_keys(self, node: pytest.Item) -> list[GateKey]:
        suite = self.runner.suite
        if any(overrides.is_overridden(node, fixture) for fixture in overrides.SET_FIXTURES):
            return suite.list_keys()  # its labels are unknown until it runs
        if self.settings.demo:
            return suite.list_keys([], [])

        def get_labels(*role: str) -> list[str]:
            ecg_set = self.get_configured_set(*role)
            return [] if isinstance(ecg_set, UnavailableSet) else list(ecg_set.labels)

        synth_labels = [x for name in self.settings.synth for x in get_labels("synth", name)]
        real_labels = get_labels("real")
        return suite.list_keys(real_labels, synth_labels if self.settings.synth else real_labels)

    def _get_model_name(self, profile: ModelProfile) -> str:
        model = profile.model
        default = getattr(model, "__qualname__", type(model).__name__).rpartition("<locals>.")[2]
        return self._model_names.get(id(profile), (profile, default))[1]
