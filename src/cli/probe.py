"""``probe`` and ``match``: what the channels of a layer respond to."""

import math
import sys
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..errors import SightwordError
from ..files import output_suffix, write_text
from . import baseline
from .console import print_json, print_table
from .data_options import DataOptions, with_data
from .options import Json, argument, check_apart, option, output_option

if TYPE_CHECKING:
    from ..views.probe.curves import TuningCurves
    from ..views.probe.layers import Preprocess

commands = typer.Typer()

_FORMATS = (".png", ".svg", ".pdf", ".csv", ".json")

Target = Annotated[
    str,
    argument(
        "TARGET",
        "A spec, a model or baseline file, or a torch module as FILE.py:NAME or MODULE:NAME.",
    ),
]
Layer = Annotated[
    str | None, option("NAME", "By default the first layer, or the first convolution.")
]
Weights = Annotated[Path | None, option("FILE", "A state dict to load into a torch module.")]
Mean = Annotated[
    str | None, option("M[,M,M]", "Subtract this from pixels in 0..1, for each channel.")
]
Std = Annotated[str | None, option("S[,S,S]", "Then divide by this.")]


class Polarity(StrEnum):
    bright = "bright"
    dark = "dark"


@commands.command()
def probe(
    target: Target,
    layer: Layer = None,
    stimulus: Annotated[
        str,
        option(
            "SHAPE",
            "line, edge, curve, end, corner, crossing, parallel, tee, fork, star,"
            " ring, blob, tip or hole.",
        ),
    ] = "line",
    values: Annotated[
        str | None, option("V,V…", "The radii, openings or gaps to sweep the shape over.")
    ] = None,
    step: Annotated[float, option("DEGREES", "From one angle to the next.")] = 5,
    size: Annotated[str | None, option("HxW", "By default the model's own, or 28.")] = None,
    channels: Annotated[
        int | None, option("N", "Of the image; by default the model's own.")
    ] = None,
    line_width: Annotated[float, option("PIXELS", "The stroke's width.")] = 2,
    polarity: Annotated[
        Polarity | None,
        option("", "White on black, or black on white. By default each sentence gets its own."),
    ] = None,
    crop: Annotated[int, option("N", "Leave out this many outer rings of each map.", min=0)] = 0,
    mean: Mean = None,
    std: Std = None,
    weights: Weights = None,
    output: Annotated[
        list[Path] | None,
        output_option(
            "Write a figure (.png, .svg, .pdf) or the numbers (.csv, .json). Repeatable."
        ),
    ] = None,
    draw: Annotated[
        list[str] | None, option("CHANNEL", "Put only this channel in the figure. Repeatable.")
    ] = None,
    as_csv: Annotated[bool, option("--csv", "Print CSV instead of a table.")] = False,
    as_json: Json = False,
) -> None:
    """Turn a line or another shape, and report each channel's tuning curve."""
    if as_csv and as_json:
        raise SightwordError("give --csv or --json, not both")
    usual = ".png" if draw else ".json" if as_json else ".csv"
    formats = {path: output_suffix(path, usual, *_FORMATS) for path in output or ()}
    for path, suffix in formats.items():
        if suffix not in _FORMATS:
            raise SightwordError(
                f"cannot write {path}: its name must end in .png, .svg, .pdf, .csv or .json"
            )
        check_apart(path, target, weights)
    if draw and all(suffix in (".csv", ".json") for suffix in formats.values()):
        raise SightwordError("--draw picks the channels of a figure; ask for one with -o FILE.png")

    import json

    from ..data.prepare.axes import parse_shape
    from ..views.probe.curves import tuning_curves
    from ..views.probe.targets import open_target

    sides: Any = parse_shape(size, "size")
    curves = tuning_curves(
        open_target(target, weights).item,
        layer,
        stimulus=stimulus,
        values=None if values is None else _numbers(values, "--values"),
        step=step,
        size=sides,
        channels=channels,
        line_width=line_width,
        polarity=polarity and polarity.value,
        preprocess=normaliser(mean, std),
        crop=crop,
    )
    for path, suffix in formats.items():
        if suffix == ".csv":
            write_text(path, curves.to_csv())
        elif suffix == ".json":
            write_text(path, json.dumps(curves.to_dict(), indent=2) + "\n")
        else:
            curves.figure(draw).save(path)
    if as_json:
        print_json(curves.to_dict())
    elif as_csv:
        sys.stdout.write(curves.to_csv())
    else:
        _print_curves(curves)


@commands.command()
@with_data
def match(
    target: Target,
    spec: Annotated[str, argument("SPEC", "The sentences to choose from.")],
    data: DataOptions,
    layer: Layer = None,
    mean: Mean = None,
    std: Std = None,
    weights: Weights = None,
    as_json: Json = False,
) -> None:
    """Name each trained channel after the spec detector whose maps correlate best with it."""
    from ..compiler.spec_files import read_spec
    from ..models.baselines.baseline import Baseline
    from ..models.model import Model
    from ..views.probe.matching import match_channels
    from ..views.probe.targets import open_target

    model = open_target(target, weights).item
    graph, preprocess = read_spec(spec), normaliser(mean, std)
    dataset = data.load(like=model if isinstance(model, Baseline | Model) else None)
    matches = match_channels(model, graph, dataset, layer=layer, preprocess=preprocess)
    if as_json:
        print_json([asdict(each) for each in matches])
        return
    rows = [
        (each.channel, "-", "-", "its map never varies")
        if each.correlation is None
        else (each.channel, each.detector, f"{each.correlation:.2f}", each.english)
        for each in matches
    ]
    print_table(("channel", "sentence", "correlation", "meaning"), rows, right=[2])


commands.add_typer(baseline.commands)


def normaliser(mean: str | None, std: str | None) -> "Preprocess | None":
    """The preprocessing that ``--mean`` and ``--std`` ask for."""
    if mean is None and std is None:
        return None
    centre, spread = _numbers(mean or "0", "--mean"), _numbers(std or "1", "--std")
    if min(spread) <= 0:
        raise SightwordError(f"--std must be above 0, not {std}")

    def normalise(images: Any) -> Any:
        for flag, given in (("--mean", centre), ("--std", spread)):
            if len(given) not in (1, images.shape[1]):
                raise SightwordError(
                    f"{flag} has {len(given)} numbers, one for each channel, but the images "
                    f"have {images.shape[1]}"
                )
        shift, scale = (images.new_tensor(each).view(-1, 1, 1) for each in (centre, spread))
        return (images - shift) / scale

    return normalise


def _numbers(text: str, flag: str) -> list[float]:
    try:
        numbers = [float(part) for part in text.strip("[]() ").replace(",", " ").split()]
    except ValueError:
        numbers = []
    if not numbers or not all(map(math.isfinite, numbers)):
        raise SightwordError(f"{flag} takes numbers with commas between them, not {text!r}")
    return numbers


def _print_curves(curves: "TuningCurves") -> None:
    def cell(value: float | None, form: str, unit: str = "") -> str:
        return "-" if value is None else f"{value:{form}}{unit}"

    shape = curves.stimulus
    own = [shape.parameter] if shape.parameter else []
    rows = [
        [
            channel.name,
            cell(channel.favourite, "g", "°"),
            cell(channel.article_angle, "g", "°"),
            *(cell(channel.value, "g", shape.unit) for _ in own),
            "silent" if channel.silent else cell(channel.selectivity, ".2f"),
            cell(channel.width, ".0f", "°"),
            cell(channel.peak, ".3g"),
            channel.polarity,
        ]
        for channel in curves.channels
    ]
    headers = ["channel", "favourite", "in the article", *own, "selectivity", "width", "peak"]
    headers.append(shape.name)
    print_table(headers, rows, right=range(1, len(headers) - 1))
    print(f"\n{curves.decoding}")
