"""``check`` and ``fmt``."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from ..errors import SightwordError
from ..wording import counted
from .console import notice, plain
from .options import argument, option

commands = typer.Typer()

Specs = Annotated[list[Path], argument("SPEC...", "Spec files, folders or bundled names.")]


def _each(specs: list[Path], action: Callable[[Path], None]) -> None:
    """Go on past a file with mistakes, so that one run reports them all."""
    from ..compiler.spec_files import find_specs

    problems = []
    for spec in specs:
        try:
            paths = find_specs([spec])
        except SightwordError as error:
            problems.append(str(error))
            continue
        for path in paths:
            try:
                action(path)
            except SightwordError as error:
                problems.append(str(error))
    if problems:
        raise SightwordError("\n".join(problems))


@commands.command()
def check(
    specs: Specs,
    names: Annotated[bool, option("--names", "List every dimension with its English.")] = False,
    as_json: Annotated[bool, option("--json", "Print each Graph as JSON, one a line.")] = False,
) -> None:
    """Validate specs and summarise them."""
    from ..compiler.spec_files import read_spec
    from ..graph.describe.whole_spec import head_line
    from ..graph.heads import Voting

    def summarise(path: Path) -> None:
        graph = read_spec(path)
        if as_json:
            print(graph.model_dump_json())
            return
        sentences = counted(sum(len(layer.detectors) for layer in graph.layers), "sentence")
        height, width = graph.smallest_image
        print(f"{plain(path)}: {sentences}, {counted(graph.dimensions, 'dimension')}")
        for layer in graph.layers:
            size = "hidden" if layer.hidden else counted(layer.dimensions, "dimension")
            print(f"  layer {layer.name}: {counted(len(layer.detectors), 'sentence')}, {size}")
        print(f"  {head_line(graph.head)}; images of {height}×{width} or more")
        if isinstance(graph.head, Voting):
            classes = len(graph.head.classes)
            voters = (
                f"votes for {classes} {'class' if classes == 1 else 'classes'}"
                if classes
                else "no votes yet (`sightword fit` writes them)"
            )
            print(f"  a page of {counted(graph.terms, 'term')}, with {voters}")
        for column in graph.columns if names else ():
            print(f"{plain(column.name)}\t{plain(column.english)}")

    _each(specs, summarise)


@commands.command()
def fmt(
    specs: Specs,
    check: Annotated[
        bool, option("--check", "Change nothing; exit with 1 if a file is untidy.")
    ] = False,
) -> None:
    """Rewrite specs tidily, in place, keeping their comments."""
    from ..compiler.formatting import format_spec
    from ..compiler.source import read_text
    from ..files import write_text

    untidy = []

    def tidy(path: Path) -> None:
        text = format_spec(read_text(path), file=str(path))
        if text.encode() != path.read_bytes():
            untidy.append(path)
            if not check:
                write_text(path, text)
            notice(f"{'would rewrite' if check else 'rewrote'} {path}")

    _each(specs, tidy)
    if check and untidy:
        raise typer.Exit(1)
