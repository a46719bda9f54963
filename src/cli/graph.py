"""``graph``: a spec as a drawing."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from ..errors import SightwordError
from .console import notice
from .options import argument, check_apart, option, output_option

commands = typer.Typer()


@commands.command()
def graph(
    spec: Annotated[str, argument("SPEC", "A .sight file or a bundled spec.")],
    output: Annotated[
        Path | None,
        output_option("A .dot, .svg, .png or .pdf file. Without it, DOT text goes to stdout."),
    ] = None,
    size: Annotated[str | None, option("HxW", "The image that shapes are given for: 28.")] = None,
    fold: Annotated[
        bool | None,
        option(
            "--fold/--no-fold",
            "One box for each kind of sentence. By default, above 16 sentences.",
            show_default=False,
        ),
    ] = None,
    focus: Annotated[str | None, option("SENTENCE", "Draw one sentence, term by term.")] = None,
) -> None:
    """Draw a spec's words, sentences, pooling and head."""
    from ..compiler.spec_files import read_spec
    from ..data.prepare.axes import parse_shape
    from ..views.draw.dot import draw_graph

    sides = parse_shape(size, "size")
    if sides and len(sides) > 2:
        raise SightwordError(f"--size is a height and a width, such as 48x64, not {size}")
    drawing = draw_graph(
        read_spec(spec), size=(sides[0], sides[-1]) if sides else None, fold=fold, focus=focus
    )
    if output is None:
        sys.stdout.write(drawing.source)
    else:
        check_apart(output, spec)
        drawing.save(output)
        notice(f"wrote {output}")
