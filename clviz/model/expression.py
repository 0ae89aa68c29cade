"""Arithmetic in manifests, such as `ceil_div(items, 4)`: bounded in size and time, never `eval`."""

import ast
import functools
import math
import operator
import warnings
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import simpleeval

from clviz.model.errors import InputError, nearest

Number: TypeAlias = int | float
Expression: TypeAlias = int | float | str

MAX_CHARACTERS = 500
MAX_BITS = 128
_NO_COMMAS = "Write numbers with a decimal point and no separators."
# The planner gives these their values, so no parameter or define may stand in for one.
RESERVED_NAMES = frozenset(
    {"items", "steps", "step", "chunk", "recorded", "compute_units", "float_lanes", "is_cpu"}
    | {"work_group", "groups", "global_size", "local_x", "local_y", "local_z"}
)


def _bounded(function: Callable[..., Any]) -> Callable[..., Any]:
    def checked(*values: Any) -> Any:
        result = function(*values)
        if isinstance(result, int) and result.bit_length() > MAX_BITS:
            raise OverflowError
        return result

    return checked


def _small(exponent: Number) -> Number:
    if abs(exponent) > 1024:
        raise OverflowError
    return exponent


_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: _bounded(operator.mul),
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: _bounded(lambda a, b: a ** _small(b)),
    ast.LShift: _bounded(lambda a, b: a << _small(b)),
    ast.RShift: operator.rshift,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Not: operator.not_,
}
FUNCTIONS: dict[str, Callable[..., Any]] = {
    "abs": abs,
    "ceil": math.ceil,
    "ceil_div": lambda a, b: -(-a // b),
    "floor": math.floor,
    "log2": math.log2,
    "max": max,
    "min": min,
    "round_up": _bounded(lambda a, b: -(-a // b) * b),
    "sqrt": math.sqrt,
}
_VALUE_NODES = (ast.Name, ast.Constant, ast.Load)
_COMPOUND_NODES = (ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.Compare, ast.IfExp, ast.Call)
_NODES = (*_VALUE_NODES, *_COMPOUND_NODES, ast.And, ast.Or, *_OPERATORS)


@functools.lru_cache(maxsize=1024)
def _parse(text: str) -> ast.expr:
    if len(text) > MAX_CHARACTERS:
        raise InputError(
            f"An expression of {len(text):,} characters is above the limit of {MAX_CHARACTERS}."
        )
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text.strip(), mode="eval").body
    except (SyntaxError, ValueError, MemoryError, RecursionError):
        message = f"'{text}' is not a number or an expression such as 2 * items."
        if "," in text and "(" not in text:
            message += f" {_NO_COMMAS}"
        raise InputError(message) from None
    if isinstance(tree, ast.Tuple):
        raise InputError(f"'{text}' has a comma. {_NO_COMMAS}")
    for node in ast.walk(tree):
        other_constant = isinstance(node, ast.Constant) and not isinstance(node.value, Number)
        if other_constant or not isinstance(node, _NODES):
            raise InputError(
                f"'{text}' may hold only numbers, names, arithmetic and {', '.join(FUNCTIONS)}."
            )
    return tree


def names_in(expression: Expression | None) -> set[str]:
    return set(_names(expression)) if isinstance(expression, str) else set()


@functools.lru_cache(maxsize=1024)
def _names(text: str) -> frozenset[str]:
    names = {node.id for node in ast.walk(_parse(text)) if isinstance(node, ast.Name)}
    return frozenset(names - set(FUNCTIONS))


def conjuncts(text: str) -> list[str]:
    """The parts of `a and b`, or else the whole."""
    tree = _parse(text)
    if isinstance(tree, ast.BoolOp) and isinstance(tree.op, ast.And):
        return [ast.unparse(part) for part in tree.values]
    return [text]


def evaluate(expression: Expression, names: Mapping[str, Number], what: str) -> Number:
    """The value of an expression. `what` names its place, for the error message."""
    try:
        value: Any = expression
        if isinstance(expression, str):
            if unknown := sorted(name for name in _names(expression) if name not in names):
                raise InputError(
                    f"'{expression}' uses the unknown name '{unknown[0]}'. "
                    f"{nearest(unknown[0], names)}"
                )
            evaluator = simpleeval.SimpleEval(
                operators=_OPERATORS, functions=FUNCTIONS, names=dict(names)
            )
            value = evaluator.eval(expression, previously_parsed=_parse(expression))
        if not isinstance(value, Number) or not math.isfinite(value):
            raise InputError(f"'{expression}' is not a finite number.")
    except InputError as error:
        raise InputError(f"{what}: ", *error.sentence) from None
    except ZeroDivisionError:
        raise InputError(f"{what}: '{expression}' divides by zero.") from None
    except (OverflowError, RecursionError):
        raise InputError(f"{what}: '{expression}' is too large.") from None
    except (simpleeval.InvalidExpression, TypeError, ValueError) as error:
        raise InputError(f"{what}: '{expression}' cannot be worked out ({error}).") from None
    return int(value) if isinstance(value, bool) else value


def evaluate_size(
    expression: Expression, names: Mapping[str, Number], what: str, least: int = 1
) -> int:
    value = evaluate(expression, names, what)
    shown = f"'{expression}' gives {value:g}" if isinstance(expression, str) else f"it is {value:g}"
    if value != int(value):
        raise InputError(f"{what} must be a whole number, but {shown}. Use // or ceil_div.")
    if value < least:
        raise InputError(f"{what} must be at least {least}, but {shown}.")
    return int(value)
