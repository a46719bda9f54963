"""Working out the numbers and settings in a sentence."""

import math
import operator
from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import ValidationError

from ...wording import listing, suggest
from ..diagnostics import Mistake
from ..settings import Values, adapter
from ..spelling import show
from . import expression as e

Variables = Mapping[str, e.Number]
"""Parameters in scope, each with the place where its value was written."""

_PAIRS = ("grid", "size")
_OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}


def evaluate(value: e.Value, variables: Variables) -> float:
    if isinstance(value, e.Number):
        result = value.value
    elif isinstance(value, e.Name):
        if value.text not in variables:
            hint = suggest(value.text, [*variables, "all", "and", "unless", "along", "across"])
            raise Mistake(value.span, f"expected a number, but found `{value.text}`", hint)
        result = variables[value.text].value
    else:
        result = evaluate(value.operands[0], variables)
        for sign, operand in zip(value.operators, value.operands[1:], strict=True):
            right = evaluate(operand, variables)
            if sign == "/" and right == 0:
                raise Mistake(operand.span, "this divides by zero")
            result = _OPERATORS[sign](result, right)
    if not math.isfinite(result):
        raise Mistake(value.span, "this number is too large")
    return result


def read_setting(setting: e.Setting, kind: Any, variables: Variables) -> Any:
    """The value of a setting of the given type, or a Mistake that says what it may be."""
    key, value = setting.key.text, setting.value
    written: list[Any]
    if isinstance(value, e.Size):
        written = (
            [value.rows, value.columns]
            if key in _PAIRS and kind is not float
            else [f"{value.rows}x{value.columns}"]
        )
    elif isinstance(value, e.Name) and value.text not in variables and kind is not float:
        written = [value.text]
    else:
        written = [evaluate(value, variables)]
    checker = adapter(kind)
    try:
        checked = [checker.validate_python(part) for part in written]
    except ValidationError:
        schema = checker.json_schema()
        found = "x".join(map(show, written))
        reason = f"`{key}` cannot be {found}; it must be {listing(_allowed(schema))}"
        raise Mistake(
            value.span, reason, suggest(found, map(str, schema.get("enum", ())))
        ) from None
    return (checked[0], checked[-1]) if key in _PAIRS and kind is not float else checked[0]


def _allowed(schema: Values) -> list[str]:
    if "anyOf" in schema:
        return [text for part in schema["anyOf"] for text in _allowed(part)]
    if "enum" in schema or "const" in schema:
        return [str(choice) for choice in schema.get("enum") or [schema["const"]]]
    if schema["type"] not in ("integer", "number"):
        return ["yes", "no"] if schema["type"] == "boolean" else []
    words = {"minimum": "from", "exclusiveMinimum": "above", "maximum": "up to"}
    bounds = [f"{word} {show(schema[key])}" for key, word in words.items() if key in schema]
    return [" ".join(["a whole number" if schema["type"] == "integer" else "a number", *bounds])]


class Chosen(dict[str, Any]):
    """Settings given together, none of them twice with different values."""

    def __init__(self) -> None:
        super().__init__()
        self.places: dict[str, e.Name] = {}

    def put(self, key: e.Name, value: Any) -> None:
        if self.setdefault(key.text, value) != value:
            first = f"{show(self[key.text])} (line {self.places[key.text].span.line})"
            raise Mistake(key.span, f"`{key.text}` is set twice, to {first} and to {show(value)}")
        self.places.setdefault(key.text, key)


def unknown_setting(key: e.Name, known: Iterable[str], owner: str = "") -> Mistake:
    choices = sorted(set(known))
    hint = suggest(key.text, choices) or f"the settings are {listing(choices, 'and')}"
    return Mistake(key.span, f"{owner or 'there is'} no setting `{key.text}`", hint)
