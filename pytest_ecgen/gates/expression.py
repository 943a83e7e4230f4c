"""Limits as users type them: numbers and arithmetic on named values. Parsed, never executed."""

import ast
import math
import operator
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from numbers import Real

from pytest_ecgen.errors import EcgenError, make_unknown_name_error

MAX_LENGTH = 200
LEVELS = ("baseline", "best", "floor")
NAMES = (*LEVELS, "noise")

_FUNCTIONS = {"min": min, "max": max}
_OPERATORS: dict[type, Callable[[float, float], float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
}
_COMMA_HINT = "write decimals with a point, not a comma"
_SYNTAX_HINT = "use numbers, + - * /, min(a, b), max(a, b), baseline, best, floor and noise"


@dataclass(frozen=True)
class Expression:
    text: str
    names: frozenset[str]
    _tree: ast.expr = field(compare=False, repr=False)

    @classmethod
    def parse(cls, limit: object) -> Expression:
        if isinstance(limit, bool) or not isinstance(limit, Real | str):
            raise EcgenError(f"a limit must be a number or an expression, got {limit!r}")
        text = limit.strip() if isinstance(limit, str) else repr(float(limit))
        if len(text) > MAX_LENGTH:
            raise EcgenError(
                f"a limit of {len(text)} characters exceeds the maximum of {MAX_LENGTH}"
            )
        try:
            if not isinstance(limit, str) and not math.isfinite(limit):
                raise EcgenError("it must be finite")
            if re.search(r"(?<![\d.])\d+,\d+(?![\d.])", text):  # as in min(best*1,2, floor)
                raise EcgenError(f"{_COMMA_HINT}; between two numbers, put a space after the comma")
            tree = ast.parse(text.replace("×", "*").replace("−", "-"), mode="eval").body
            expression = cls(text, frozenset(_collect_names(tree)), tree)
        except SyntaxError:
            hint = "drop the leading zero" if re.match(r"0\d", text) else _SYNTAX_HINT
            raise EcgenError(f"limit {text!r} is not arithmetic: {hint}") from None
        except EcgenError as error:
            raise EcgenError(f"limit {text!r}: {error}") from None
        if not expression.names and math.isnan(expression.evaluate({})):
            raise EcgenError(f"limit {text!r} has no finite value")
        return expression

    def evaluate(self, variables: Mapping[str, float], mirror: bool = True) -> float:
        """Return the limit, or NaN if it has no finite value.

        With `mirror`, a factor on a negative level moves it the way it would move a positive one:
        `baseline*1.2` is always 20% of its size above the baseline.
        """
        try:
            value = _evaluate(self._tree, variables, mirror)
        except ArithmeticError:
            return math.nan
        return value if math.isfinite(value) else math.nan


def _collect_names(node: ast.expr) -> set[str]:
    """Return the names in a tree, which must hold nothing but arithmetic."""
    match node:
        case ast.Constant(value=value) if type(value) in (int, float):
            return set()
        case ast.Name(id=name):
            if name not in NAMES:
                raise make_unknown_name_error("name", name, NAMES)
            return {name}
        case ast.UnaryOp(op=ast.USub() | ast.UAdd(), operand=operand):
            return _collect_names(operand)
        case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
            return _collect_names(left) | _collect_names(right)
        case ast.Call(func=ast.Name(id=name), args=[_, _, *_] as args, keywords=[]):
            if name not in _FUNCTIONS:
                raise make_unknown_name_error("function", name, _FUNCTIONS)
            return set().union(*map(_collect_names, args))
    raise EcgenError(_SYNTAX_HINT)


def _has_level(node: ast.expr) -> bool:
    return not _collect_names(node).isdisjoint(LEVELS)


def _evaluate(node: ast.expr, variables: Mapping[str, float], mirror: bool) -> float:
    match node:
        case ast.Name(id=name):
            return variables[name]
        case ast.UnaryOp(op=op, operand=operand):
            return _evaluate(operand, variables, False) * (-1 if isinstance(op, ast.USub) else 1)
        case ast.Call(func=ast.Name(id=name), args=args):
            values = [_evaluate(arg, variables, mirror) for arg in args]
            return math.nan if any(map(math.isnan, values)) else _FUNCTIONS[name](values)
        case ast.BinOp(left=left, op=op, right=right):
            # Where two levels meet, as in baseline + (baseline - floor)*2, signs are meant.
            mirror = mirror and _has_level(left) != _has_level(right)
            is_sum = isinstance(op, ast.Add | ast.Sub)
            left_value = _evaluate(left, variables, mirror and is_sum)
            right_value = _evaluate(right, variables, mirror and isinstance(op, ast.Add))
            result = _OPERATORS[type(op)](left_value, right_value)
            level, factor = (
                (left_value, right_value) if _has_level(left) else (right_value, left_value)
            )
            is_scaling = isinstance(op, ast.Mult) or (isinstance(op, ast.Div) and _has_level(left))
            return 2 * level - result if mirror and is_scaling and level < 0 < factor else result
    return float(ast.literal_eval(node))
