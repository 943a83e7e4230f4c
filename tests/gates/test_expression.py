import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_ecgen import EcgenError
from pytest_ecgen.gates.expression import Expression

KNOWN = {"baseline": 10.0, "best": 6.0, "floor": 2.0, "noise": 0.5}


@pytest.mark.parametrize(
    ("limit", "expected"),
    [
        (3, 3),
        ("1e-6", 1e-6),
        (" baseline*1.2 ", 12),
        ("baseline × 1.2", 12),
        ("min(baseline*1.2, best*1.5)", 9),
        ("max(floor + 4*noise, 1, -best)", 4),
        ("(baseline - floor) / 2", 4),
    ],
)
def test_expressions_evaluate(limit, expected):
    assert Expression.parse(limit).evaluate(KNOWN) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("limit", "expected"),
    [
        ("baseline*1.2", -8),
        ("1.2*baseline + noise", -7.5),
        ("baseline*0.8", -12),
        ("baseline/2", -15),
        ("max(baseline, -99)*1.2", -8),
        ("baseline*-1", 10),
        ("baseline + (baseline - floor)*2", -34),
    ],
)
def test_factor_on_negative_level_acts_on_its_size(limit, expected):
    assert Expression.parse(limit).evaluate(KNOWN | {"baseline": -10.0}) == pytest.approx(expected)


@given(st.floats(-1e6, 1e6), st.floats(1, 10))
def test_factor_over_one_never_tightens_upper_limit(baseline, factor):
    assert Expression.parse(f"baseline*{factor}").evaluate({"baseline": baseline}) >= baseline


@pytest.mark.parametrize("limit", ["min(1, floor)", "max(floor, 1)", "noise/0"])
def test_unknown_variable_evaluates_to_nan(limit):
    assert math.isnan(Expression.parse(limit).evaluate({"floor": math.nan, "noise": 1}))


@pytest.mark.parametrize(
    ("limit", "message"),
    [
        ("flor*2", "did you mean 'floor'"),
        ("mn(1, 2)", "did you mean 'min'"),
        ("0,05", "point, not a comma"),
        ("min(baseline*1,2, best)", "point, not a comma"),
        ("9**9**9", "use numbers"),
        ("__import__('os')", "use numbers"),
        ("baseline.real", "use numbers"),
        ("5%", "not arithmetic"),
        ("", "not arithmetic"),
        ("1e999", "no finite value"),
        ("1/0", "no finite value"),
        ("1+" * 200 + "1", "exceeds the maximum"),
        (math.inf, "finite"),
        (None, "a number or an expression"),
    ],
)
def test_invalid_expressions_raise(limit, message):
    with pytest.raises(EcgenError, match=message):
        Expression.parse(limit)
