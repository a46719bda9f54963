"""Working out the numbers in a sentence, and writing numbers back."""

import math
import operator
from collections.abc import Mapping

from ...compiler.syntax import statements as s
from ..diagnostics import Mistake, suggest

Variables = Mapping[str, s.Number]
"""Parameters in scope, each with the place where its value was written."""

_OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}


def evaluate(value: s.Value, variables: Variables) -> float:
    if isinstance(value, s.Number):
        result = value.value
    elif isinstance(value, s.Name):
        if value.text not in variables:
            hint = suggest(value.text, [*variables, "all", "and", "unless", "along", "across"])
            raise Mistake(value.span, f"expected a number, but found `{value.text}`", hint)
        result = variables[value.text].value
    else:
        result = evaluate(value.first, variables)
        for sign, operand in value.rest:
            right = evaluate(operand, variables)
            if sign == "/" and right == 0:
                raise Mistake(operand.span, "this divides by zero")
            result = _OPERATORS[sign](result, right)
    if not math.isfinite(result):
        raise Mistake(value.span, "this number is too large")
    return result


def show(value: object) -> str:
    """A value as a spec writes it; reading it back gives the same value."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, tuple):
        rows, columns = value
        return str(rows) if rows == columns else f"{rows}x{columns}"
    if isinstance(value, float):
        return repr(value + 0.0).removesuffix(".0")
    return str(value)


def displacement(kind: str, angle: float, distance: float) -> tuple[float, float]:
    """``dx, dy`` of a move along or across an angle. x runs right and y runs down."""
    sine, cosine = math.sin(math.radians(angle)), math.cos(math.radians(angle))
    dx, dy = (-sine, cosine) if kind == "along" else (cosine, sine)
    return dx * distance, dy * distance
