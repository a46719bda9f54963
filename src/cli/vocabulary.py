"""``enumerate``, and the options that describe a vocabulary."""

from pathlib import Path
from typing import Annotated

import typer

from ..errors import SightwordError
from ..wording import comma_list
from . import console

commands = typer.Typer()

_MANY_FILES = 1_000
_MANY_LINES = 1_000_000

Radius = Annotated[
    int, typer.Option(metavar="R", help="How many cells a term may lie from the anchor.")
]
Words = Annotated[
    str,
    typer.Option(
        metavar="LIST",
        show_default=False,
        help="Words besides the base's, such as 'rise all, ink', or 'all'.",
    ),
]
AndForm = Annotated[str, typer.Option("--and", metavar="FORM", help="min, geomean or product.")]
Unless = Annotated[bool, typer.Option(help="Include sentences with a veto.")]
Strength = Annotated[float, typer.Option("--k", metavar="K", help="The strength of a veto.")]
Or = Annotated[bool, typer.Option("--or/--no-or", help="Include sentences with a choice of terms.")]


@commands.command("enumerate")
def enumerate_(
    order: Annotated[
        int | None,
        typer.Option(metavar="N", help="Terms in a sentence: 2 by default, none with --kinds."),
    ] = None,
    radius: Radius = 1,
    base: Annotated[
        Path | None,
        typer.Option(metavar="SPEC", help="Whose words to use; the article's layer 1 by default."),
    ] = None,
    words: Words = "",
    and_form: AndForm = "min",
    unless: Unless = False,
    k: Strength = 1.0,
    or_: Or = False,
    kinds: Annotated[
        str,
        typer.Option(
            metavar="LIST", show_default=False, help="Also these kinds: 'junction, bend', or 'all'."
        ),
    ] = "",
    repeats: Annotated[bool, typer.Option(help="Include a word twice in one cell.")] = True,
    sample: Annotated[int | None, typer.Option(metavar="N", help="Only N, at random.")] = None,
    seed: Annotated[int, typer.Option(help="For --sample.")] = 0,
    count: Annotated[bool, typer.Option("--count", help="Print only their number.")] = False,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write the base with each candidate as a spec file."),
    ] = None,
    yes: Annotated[
        bool, typer.Option("--yes", help=f"Write more than {_MANY_FILES:,} files.")
    ] = False,
) -> None:
    """Print candidate sentences, one a line."""
    from ..compiler.spec_files import as_graph
    from ..files import write_text
    from ..search.propose.vocabulary import ARTICLE, vocabulary

    graph = as_graph(base or ARTICLE)
    names = comma_list(kinds)
    every = vocabulary(
        graph,
        order=(0 if names else 2) if order is None else order,
        radius=radius,
        words=words,
        and_form=and_form.lower(),
        unless=unless,
        k=k,
        or_=or_,
        kinds=names == ["all"] or names,
        repeats=repeats,
    )
    candidates = every if sample is None else every.sample(sample, seed=seed)
    total = len(candidates)
    if count:
        print(total)
    elif out is None:
        if total > _MANY_LINES:
            console.notice(f"printing {total:,} sentences; --sample N prints fewer")
        for candidate in candidates:
            print(candidate)
    else:
        if total > _MANY_FILES and not yes:
            raise SightwordError(f"that is {total:,} files; add --yes to write them, or --sample N")
        if any(out.glob("*.sight")):
            raise SightwordError(f"{out} already holds specs; use a new folder")
        console.notice(f"writing {total:,} specs to {out}")
        out.mkdir(parents=True, exist_ok=True)
        for number, candidate in enumerate(candidates):
            text = f"# {candidate.english}\n{graph.extend([candidate]).to_spec()}"
            write_text(out / f"{number:0{len(str(total))}}.sight", text)
