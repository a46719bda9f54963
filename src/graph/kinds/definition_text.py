"""A definition as the ``define`` line that says it."""

from typing import assert_never

from ..nodes import SIDES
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


def form_words(kind: str) -> str:
    """How a form that follows its sentence is written, up to its values."""
    if kind in SIDES:
        return f"somewhere {kind}"
    if kind in ("any", "strongest", "weakest"):
        return f"with {kind} turn"
    return f"with {kind}" if kind in (*e.SIZED, "mirror") else kind


def _text(part: e.Expression) -> str:
    match part:
        case e.Chain():
            return f" {part.operator} ".join(map(_text, part.parts))
        case e.Operand(base=base):
            if isinstance(base, e.Term):
                words = [base.name.text, *map(value_text, base.items)]
            elif isinstance(base, e.Some):
                words = [value_text(base.count), f"of ({', '.join(map(_text, base.among))})"]
            else:
                words = [f"({_text(base)})"]
            for move in part.moves:
                values = [*map(value_text, move.values), *map(_text, filter(None, [move.source]))]
                own = [form_words(move.kind), (" ", ",")[move.kind == "at"].join(values)]
                words = ["not", *words] if move.kind == "not" else [*words, *filter(None, own)]
            return " ".join([*words, *map(value_text, part.settings)])
    assert_never(part)


def value_text(value: e.Value | e.Size | e.All | e.Setting | e.Operand, within: int = 0) -> str:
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
        case e.Operand():
            return _text(value)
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
