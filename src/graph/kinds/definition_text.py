"""A definition as the ``define`` line that says it."""

from typing import assert_never

from ..spelling import quote, show
from . import expression as e


def definition_text(definition: e.Definition) -> str:
    parameters = ", ".join(
        p.name.text + ("" if p.default is None else f"={value_text(p.default)}")
        for p in definition.parameters
    )
    text = f"define {definition.name.text} {parameters}".rstrip() + f": {_text(definition.body)}"
    if definition.says is None:
        return text
    parts = (p if isinstance(p, str) else f"{{{value_text(p)}}}" for p in definition.says.parts)
    return f"{text}\n  says {quote(''.join(parts))}"


def _text(part: e.Expression) -> str:
    match part:
        case e.Chain():
            return f" {part.operator} ".join(map(_text, part.parts))
        case e.Operand(base=base):
            if isinstance(base, e.Term):
                words = [base.name.text, *map(value_text, base.items)]
            else:
                words = [f"({_text(base)})"]
            for move in part.moves:
                words += move.kind, (" ", ",")[move.kind == "at"].join(map(value_text, move.values))
            return " ".join([*words, *map(value_text, part.settings)])
    assert_never(part)


def value_text(value: e.Value | e.Size | e.All | e.Setting, within: int = 0) -> str:
    """``within`` is how tightly the operator beside it binds: 1 a sum, 2 a product, 3 a sign."""
    match value:
        case e.Number():
            return show(value.value)
        case e.Name():
            return value.text
        case e.Size():
            return f"{value.rows}x{value.columns}"
        case e.All():
            return "all"
        case e.Setting():
            return f"{value.key.text}={value_text(value.value)}"
        case e.Arithmetic():
            first, *rest = value.operands
            signed = first == e.Number(0) and value.operators in ("+", "-")
            binding = 3 if signed else 1 if value.operators[0] in "+-" else 2
            text = "" if signed else value_text(first, binding)
            for sign, operand in zip(value.operators, rest, strict=True):
                text += sign + value_text(operand, binding)
            return f"({text})" if binding <= within else text
    assert_never(value)
