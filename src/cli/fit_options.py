"""Options that the commands which fit or run a head have in common."""

from pathlib import Path
from typing import Annotated

import typer

from ..errors import SightwordError

HeadOption = Annotated[
    str | None,
    typer.Option(
        "--head",
        metavar="KIND",
        help="Use this head instead of the spec's: prototypes, centroid, discriminant, ridge,"
        " logistic or kernel. Naming the spec's own kind keeps its settings.",
    ),
]
MetricOption = Annotated[
    str, typer.Option("--metric", metavar="NAME", help="accuracy, balanced-accuracy or f1 (macro).")
]
ClassWeightOption = Annotated[
    list[str] | None,
    typer.Option(
        "--class-weight",
        metavar="WEIGHT",
        help="balanced, or CLASS=NUMBER, which can be repeated. Other classes weigh 1.",
    ),
]
DeviceOption = Annotated[str, typer.Option("--device", metavar="NAME", help="cpu, cuda or cuda:N.")]
SchedulerOption = Annotated[
    str | None,
    typer.Option("--scheduler", metavar="ADDRESS", help="Run on this dask scheduler's workers."),
]
SkipOption = Annotated[
    bool,
    typer.Option("--skip-unreadable", help="List pictures that cannot be read, and carry on."),
]


def class_weight_of(given: list[str] | None) -> str | dict[str, float] | None:
    """The value of ``--class-weight`` as the Python interface takes it."""
    if not given:
        return None
    if [text.lower() for text in given] == ["balanced"]:
        return "balanced"
    weights: dict[str, float] = {}
    for text in given:
        # A comma separates weights only if each piece is one; a class name may hold a comma.
        pieces = text.split(",")
        for piece in pieces if all("=" in piece for piece in pieces) else [text]:
            name, equals, number = (part.strip() for part in piece.rpartition("="))
            try:
                weight = float(number if equals else "")
            except ValueError:
                raise SightwordError(
                    f"--class-weight is `balanced` alone, or CLASS=NUMBER, not {piece!r}"
                ) from None
            if weights.setdefault(name, weight) != weight:
                raise SightwordError(f"--class-weight gives {name!r} two weights")
    return weights


def check_apart(output: Path, *inputs: str | Path | None) -> None:
    """Refuse to write over a file that the command reads."""
    for given in inputs:
        if given and output.is_file() and Path(given).is_file() and output.samefile(given):
            raise SightwordError(f"{output} is an input; write to another file")
