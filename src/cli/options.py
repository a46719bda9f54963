"""How options are declared, and those that several commands have."""

import re
import sys
from contextlib import redirect_stdout
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from ..errors import SightwordError
from ..streams import is_stdout


def option(usage: str, text: str, **more: Any) -> Any:
    """``usage`` is as the help shows it: ``"--size HxW"``. The flag defaults to the name."""
    flags = [word for word in usage.split() if word[0] == "-"]
    value = next((word for word in usage.split() if word not in flags), None)
    return typer.Option(*flags, metavar=value, help=text, **more)


def output_option(text: str, value: str = "FILE") -> Any:
    return option(f"--output -o {value}", text, callback=leave_stdout_to)


def leave_stdout_to(context: typer.Context, output: Any) -> Any:
    """While an output goes to stdout, what the command prints goes to stderr."""
    if any(map(is_stdout, output if isinstance(output, list) else filter(None, [output]))):
        context.with_resource(redirect_stdout(sys.stderr))
    return output


def argument(name: str, text: str) -> Any:
    return typer.Argument(metavar=name, help=text)


ModelArgument = Annotated[Path, argument("MODEL", "A page, or a file written by `sightword fit`.")]


class Scored(StrEnum):
    test = "test"
    validation = "validation"


Json = Annotated[bool, option("--json", "Print the result as JSON.")]
Seeds = Annotated[int, option("K", "Average over seeds 0 to K−1.", min=1)]
SplitOption = Annotated[
    Scored | None,
    option(
        "",
        "Score on the test images (the default), or on a fifth of the training images."
        " Compare candidates on validation.",
    ),
]
HeadOption = Annotated[
    str | None,
    option(
        "--head KIND",
        "Use this head instead of the spec's: prototypes, centroid, discriminant, ridge,"
        " logistic, kernel or votes. Naming the spec's own kind keeps its settings.",
    ),
]
MetricOption = Annotated[str, option("--metric NAME", "accuracy, balanced-accuracy or f1 (macro).")]
ClassWeightOption = Annotated[
    list[str] | None,
    option(
        "--class-weight WEIGHT",
        "balanced, or CLASS=NUMBER, which can be repeated. Other classes weigh 1.",
    ),
]
VotesOption = Annotated[
    str | None, option("--votes V", "The most votes that a class gives: 8 by default, or all.")
]
IgnoreOption = Annotated[
    str,
    option(
        "--ignore LIST",
        "What must not change the answer: turns, mirror, light, blur, noise, place.",
    ),
]
RecallOption = Annotated[
    str | None,
    option(
        "--recall CLASS=SHARE", "Find this share of one class, such as faulty=0.95 or faulty=95%."
    ),
]
DeviceOption = Annotated[str, option("--device NAME", "cpu, cuda or cuda:N.")]
SchedulerOption = Annotated[
    str | None, option("--scheduler ADDRESS", "Run on this dask scheduler's workers.")
]
MarksOption = Annotated[
    Path | None,
    option(
        "--marks PATH",
        "For a page that finds: masks, or YOLO, Pascal VOC, COCO or LabelMe files, if they are not"
        " among the pictures.",
    ),
]
CountOption = Annotated[
    bool, option("--count", "The marks are dots or boxes, and their number is what matters.")
]
GoodOnlyOption = Annotated[
    bool, option("--good-only", "Every training picture is good; find whatever is unlike them.")
]
FalseAlarmsOption = Annotated[
    str | None,
    option(
        "--false-alarms SHARE", "The share of good pictures that may get a find; 0.02 by default."
    ),
]
SkipOption = Annotated[
    bool, option("--skip-unreadable", "List pictures that cannot be read, and carry on.")
]

_SHARE = re.compile(r" *(\d*[.,]?\d+) *(%?) *")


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


def recall_of(given: str | None) -> dict[str, float] | None:
    if given is None:
        return None
    name, _, share = given.rpartition("=")
    if not (name.strip() and _SHARE.fullmatch(share)):
        raise SightwordError(f"--recall is CLASS=SHARE, such as faulty=0.95, not {given!r}")
    return {name.strip(): share_of(share) or 0.0}


def share_of(given: str | None) -> float | None:
    if given is None:
        return None
    if not (found := _SHARE.fullmatch(given)):
        raise SightwordError(f"a share is written as 0.02 or 2%, not {given!r}")
    return float(found[1].replace(",", ".")) / (100 if found[2] else 1)


def check_apart(output: Path, *inputs: str | Path | None) -> None:
    """Refuse to write over a file that the command reads."""
    for given in inputs:
        if given and output.is_file() and Path(given).is_file() and output.samefile(given):
            raise SightwordError(f"{output} is an input; write to another file")
