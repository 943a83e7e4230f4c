"""`decide_gate`, `decide_update` and `update_baseline`, with no recordings and no files."""

import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_ecgen import EcgenError
from pytest_ecgen.gates.accept import decide_update, make_entry
from pytest_ecgen.gates.baseline import Baseline, Layout, SetRecord
from pytest_ecgen.gates.decide import decide_gate
from pytest_ecgen.gates.expression import Expression
from pytest_ecgen.gates.key import GateKey
from pytest_ecgen.gates.limits import GateLimits, Waiver
from pytest_ecgen.gates.measurement import Measurement
from pytest_ecgen.gates.spec import GateSpec
from pytest_ecgen.metrics import MMDMetric
from pytest_ecgen.metrics.check import CheckResult
from pytest_ecgen.run.record import CandidateRecord, RunRecord, Setup
from pytest_ecgen.run.update import update_baseline

SPEC = GateSpec(GateKey("mmd"), MMDMetric())
REAL = SetRecord("a1", 200, ["II"], 500, 5000)
SETUP = Setup(REAL, Layout(["II"], 500, 5000), "real")


def make_measurement(score, direction="lower", **fields):
    """The sizes are so large that no SD is inflated."""
    fields = {"noise": 0.0, "floor": 0.0, "margin": 1.0, "real_noise": 0.0} | fields
    result = SPEC.metric.result(score)
    return Measurement(
        result=result, score=score, direction=direction, sizes=(9**12,) * 2, **fields
    )


def make_spec(**limits):
    return replace(SPEC, limits=GateLimits(**{k: Expression.parse(v) for k, v in limits.items()}))


def make_check(**fields):
    numbers = dict.fromkeys(("floor", "noise", "real_noise", "bound"), 0.0)
    return CheckResult(passed=True, limit=None, limit_source="", findings=[], **numbers, **fields)


def accept(measurement):
    return make_entry(SPEC, measurement, None)


def make_record(scores, setup=SETUP):
    gates = [
        decide_update(replace(SPEC, key=GateKey(key)), make_measurement(score), None, False)
        for key, score in scores.items()
    ]
    return RunRecord(gates=gates, compared={"default": CandidateRecord(setups=[setup])})


@pytest.mark.parametrize(("direction", "sign"), [("lower", 1), ("higher", -1)])
def test_strict_limit_is_accepted_score_plus_four_joint_sds(direction, sign):
    measurement = make_measurement(sign * 10.0, direction, noise=0.3, real_noise=0.4)
    result = decide_gate(replace(SPEC, is_strict=True), measurement, accept(measurement))
    assert result.limit == pytest.approx(sign * (10 + 4 * 0.5))


def test_limit_is_never_tighter_than_bound():
    measurement = make_measurement(0.1, noise=0.001, floor=0.2)
    result = decide_gate(SPEC, measurement, accept(measurement))
    assert (result.baseline, result.limit) == (1.2, 1.2)


@given(st.sampled_from(["lower", "higher", "close"]), st.booleans(), st.floats(0, 1e9))
def test_candidate_noise_changes_no_limit(direction, has_entry, noise):
    measurement = make_measurement(0.5, direction, noise=0.01, real_noise=0.02)
    entry = accept(measurement) if has_entry else None
    for spec in (SPEC, make_spec(max="baseline + 3*noise")):
        expected = decide_gate(spec, measurement, entry).limit
        assert decide_gate(spec, replace(measurement, noise=noise), entry).limit == expected


@pytest.mark.parametrize(("score", "status"), [(6.9, "failed"), (7, "passed"), (13.1, "failed")])
def test_two_sided_gate_allows_accepted_distance_on_either_side(score, status):
    accepted = make_measurement(7.1, "close", noise=0.02, floor=10.0)
    spec = replace(SPEC, is_strict=True)
    assert decide_gate(spec, replace(accepted, score=score), accept(accepted)).status == status


@given(st.sampled_from(["lower", "higher"]), st.floats(-1e9, 1e9))
def test_accepted_set_meets_limit_of_exactly_its_baseline(direction, score):
    measurement = make_measurement(score, direction, margin=1e-9)
    spec = make_spec(**{"max" if direction == "lower" else "min": "baseline"})
    assert decide_gate(spec, measurement, accept(measurement)).status == "passed"


@pytest.mark.parametrize("score", [math.nan, math.inf, -math.inf])
@pytest.mark.parametrize("spec", [SPEC, make_spec(max=1)])
def test_non_finite_score_fails_and_is_not_proposed(score, spec):
    assert decide_gate(spec, make_measurement(score), None).status == "failed"
    result = decide_update(spec, make_measurement(score), None, force=True)
    assert (result.status, result.proposed_entry) == ("failed", None)


def test_factor_on_negative_baseline_applies_to_its_size():
    measurement = make_measurement(-2.0, "higher", margin=0.1)
    result = decide_gate(make_spec(min="baseline*0.8"), measurement, accept(measurement))
    assert (result.status, result.min) == ("passed", pytest.approx(-2.4))
    assert "negative" in result.notes[0]


def test_regression_is_proposed_only_with_force_and_keeps_best():
    entry, worse = accept(make_measurement(5.0)), make_measurement(9.0)
    refused, forced = (decide_update(SPEC, worse, entry, force) for force in (False, True))
    assert (refused.status, refused.proposed_entry) == ("failed", None)
    assert (forced.status, forced.proposed_entry.baseline, forced.best) == ("passed", 9, 5)


def test_update_keeps_other_entries_and_does_not_mutate_its_input():
    first = update_baseline(Baseline(), make_record({"mmd": 5.0, "fd": 6.0}))
    second = update_baseline(first, make_record({"mmd": 4.0}))
    for baseline, expected in ((first, {"mmd": 5, "fd": 6}), (second, {"mmd": 4, "fd": 6})):
        assert {key: x.score for key, x in baseline.generators["default"].items()} == expected


@pytest.mark.parametrize(
    ("setup", "expected_keys"),
    [
        (Setup(SetRecord("b2", 200, ["II"], 500, 5000), SETUP.layout, "real"), {"mmd"}),
        (Setup(REAL, Layout(["II"], 500, 1000), "real"), {"mmd"}),
        (Setup(REAL, SETUP.layout, SetRecord("c3", 900, ["II"], 500, 5000)), {"mmd", "fd"}),
    ],
    ids=["real", "layout", "train"],
)
def test_other_sets_need_force_and_drop_entries_that_used_them(setup, expected_keys):
    baseline = update_baseline(Baseline(), make_record({"mmd": 5.0, "fd": 6.0, "copies": 0.0}))
    record = make_record({"mmd": 4.0}, setup)
    with pytest.raises(EcgenError, match="force=True"):
        update_baseline(baseline, record)
    assert set(update_baseline(baseline, record, force=True).generators["default"]) == expected_keys


def make_distance_case(score):
    """mmd, accepted at 5 with a step of 1: a warning from 6, a failure from 6 + 0.75 × 5."""
    entry = accept(make_measurement(5.0, tolerance=1.0))
    return make_measurement(score, tolerance=1.0), entry


@pytest.mark.parametrize(
    ("score", "change", "status", "strict_status"),
    [
        (3.9, "better", "passed", "passed"),
        (6.0, "same", "passed", "passed"),
        (6.1, "worse", "passed", "failed"),
        (9.8, "worse", "failed", "failed"),
    ],
)
def test_only_a_significant_and_material_change_fails(score, change, status, strict_status):
    result = decide_gate(SPEC, *make_distance_case(score))
    assert (result.change, result.status, result.max) == (change, status, 9.75)
    assert result.is_warning == (status != strict_status)
    strict = decide_gate(replace(SPEC, is_strict=True), *make_distance_case(score))
    assert (strict.status, strict.max) == (strict_status, 6)


@pytest.mark.parametrize(
    ("spec", "score", "status"),
    [
        (SPEC, 14.5, "passed"),
        (SPEC, 14.6, "failed"),
        (make_spec(max="baseline*2"), 10.5, "failed"),
        (replace(SPEC, is_assertion=True), 10.5, "failed"),
        (replace(SPEC, key=GateKey("hr_adherence")), 6.5, "failed"),
    ],
    ids=["moderate", "gross", "typed", "assertion", "conditioning"],
)
def test_overall_improvement_outweighs_only_a_moderate_calibrated_regression(spec, score, status):
    result = decide_gate(
        spec, *make_distance_case(score), make_check(overall_improvement=(0.5, 0.3))
    )
    assert result.status == status
    assert ("fell from 0.500 to 0.300" in result.reason) == (status == "passed")


@pytest.mark.parametrize(
    ("limits", "score", "status"),
    [
        (GateLimits(tolerance=2), 7.0, "passed"),
        (GateLimits(tolerance=2), 7.1, "failed"),
        (GateLimits(gate="warn"), 99.0, "passed"),
        (GateLimits(gate="warn"), math.nan, "failed"),
    ],
)
def test_limits_set_a_tolerance_or_only_warn(limits, score, status):
    result = decide_gate(replace(SPEC, limits=limits), *make_distance_case(score))
    assert (result.status, result.is_warning) == (status, status == "passed")


def test_small_steps_are_refused_once_they_add_up_against_best():
    entry, statuses = make_distance_case(5.0)[1], []
    for score in np.arange(5.9, 12, 0.9):
        result = decide_update(SPEC, make_distance_case(score)[0], entry, force=False)
        statuses.append(result.status)
        entry = result.proposed_entry or entry
    assert statuses == ["passed"] * 5 + ["failed"] * 2
    assert entry.best == 5


@pytest.mark.parametrize(
    ("size", "score", "status"),
    [(250, 1.1, "failed"), (1000, 1.9, "passed"), (1000, 2.1, "failed")],
)
def test_without_baseline_only_what_250_recordings_would_show_fails(size, score, status):
    result = decide_gate(SPEC, replace(make_measurement(score), sizes=(size, size)), None)
    assert (result.status, result.is_warning) == (status, status == "passed")


@pytest.mark.parametrize(("metric", "status"), [("c2st", "passed"), ("fed", "failed")])
def test_imperceptible_difference_excuses_only_microvolt_sensitive_gates(metric, status):
    spec, measurement = replace(SPEC, key=GateKey(metric)), make_measurement(1e9)
    assert decide_gate(spec, measurement, None, make_check(is_imperceptible=True)).status == status
    assert decide_gate(spec, measurement, None, make_check()).status == "failed"


@pytest.mark.parametrize("direction", ["lower", "higher", "close"])
def test_waiver_covers_a_score_but_no_further_worsening(direction):
    sign = -1 if direction == "higher" else 1
    entry = accept(make_measurement(sign * 5.0, direction))
    limits = GateLimits(waivers={"score": Waiver(sign * 20.0, "known")})
    for score, status in ((19.0, "passed"), (21.0, "failed")):
        measurement = make_measurement(sign * score, direction)
        result = decide_gate(replace(SPEC, limits=limits, is_strict=True), measurement, entry)
        assert result.status == status
        assert ("EXCEEDED" in result.waivers[0]) == (status == "failed")


def test_limits_cover_the_worst_replicate():
    main, replicates = make_measurement(5.0), [make_measurement(4.0), make_measurement(12.0)]
    entry = accept(replace(main, replicates=replicates))
    assert (entry.score, entry.baseline, entry.replicates) == (5, 12, [4, 12])
    strict = replace(SPEC, is_strict=True)
    assert decide_gate(strict, replicates[1], accept(main)).status == "failed"
    assert decide_gate(strict, replicates[1], entry).status == "passed"
    assert decide_gate(SPEC, make_measurement(25.0), entry).status == "failed"
