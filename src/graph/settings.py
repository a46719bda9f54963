"""The built-in settings: their ranges and defaults, and reading one from a spec."""

from collections.abc import Iterable, Mapping
from functools import cache
from typing import Annotated, Any, Literal

from pydantic import Field, TypeAdapter, ValidationError

from ..compiler.syntax import statements as s
from .diagnostics import Mistake, listing, suggest
from .kinds.values import Variables, evaluate, show

AndForm = Literal["min", "geomean", "product"]
Strength = Annotated[float, Field(gt=0, le=1000)]
Orientations = Annotated[int, Field(ge=2, le=36)]
Scale = Annotated[int, Field(ge=1, le=32)]
Exponent = Annotated[float, Field(ge=0.1, le=4)]
Contrast = Annotated[int, Field(ge=0, le=32)]
GridSide = Annotated[int, Field(ge=1, le=1024)]
Crop = Annotated[int, Field(ge=0, le=1024)]
PoolKind = Literal["mean", "max", "smooth"]
Overlap = Annotated[float, Field(ge=0, le=4)]
Pyramid = Annotated[int, Field(ge=1, le=8)]
Cell = Annotated[int, Field(ge=1, le=1024)]
Normalise = Literal["layer", "detector", "none"]

Values = Mapping[str, Any]

STYLE: Values = {"and": "min", "k": 1.0, "scale": 1, "orientations": 6, "gamma": 1.0, "contrast": 0}
"""Settings that shape a sentence's map, with their defaults."""
POOLING = ("crop", "grid", "pool", "overlap", "pyramid", "power")
"""Settings that turn a sentence's map into dimensions."""
LAYER = ("cell", "normalise")
"""Settings that only a whole layer can have."""
INHERITED = ("cell", "orientations", "gamma", "contrast")
"""Settings that a layer takes from the one before."""

TYPES: Values = {
    "and": AndForm,
    "k": Strength,
    "scale": Scale,
    "orientations": Orientations,
    "gamma": Exponent,
    "contrast": Contrast,
    "crop": Crop,
    "grid": GridSide,
    "pool": PoolKind,
    "overlap": Overlap,
    "pyramid": Pyramid,
    "power": Exponent,
    "cell": Cell,
    "normalise": Normalise,
}


def default_grid(layer: int) -> tuple[int, int]:
    """The article's grids: 7×7 for the first layer and 4×4 above it."""
    return (4, 4) if layer else (7, 7)


@cache
def adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def read(setting: s.Setting, kind: Any, variables: Variables) -> Any:
    """The value of a setting of the given type, or a Mistake that says what it may be."""
    key, value = setting.key.text, setting.value
    written: list[Any]
    if isinstance(value, s.Size):
        written = (
            [value.rows, value.columns] if key == "grid" else [f"{value.rows}x{value.columns}"]
        )
    elif isinstance(value, s.Name) and value.text not in variables and kind is not float:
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
    return (checked[0], checked[-1]) if key == "grid" and kind is not float else checked[0]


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
        self.places: dict[str, s.Name] = {}

    def put(self, key: s.Name, value: Any) -> None:
        if self.setdefault(key.text, value) != value:
            first = f"{show(self[key.text])} (line {self.places[key.text].span.line})"
            raise Mistake(key.span, f"`{key.text}` is set twice, to {first} and to {show(value)}")
        self.places.setdefault(key.text, key)


def unknown(key: s.Name, known: Iterable[str], owner: str = "") -> Mistake:
    choices = sorted(set(known))
    hint = suggest(key.text, choices) or f"the settings are {listing(choices, 'and')}"
    return Mistake(key.span, f"{owner or 'there is'} no setting `{key.text}`", hint)
