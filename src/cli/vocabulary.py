"""``enumerate``, and the options that describe a vocabulary."""

from pathlib import Path
from typing import Annotated

import typer

from ..errors import SightwordError
from ..wording import comma_list
from . import console
from .options import option

commands = typer.Typer()

_MANY_FILES = 1_000
_MANY_LINES = 1_000_000

Radius = Annotated[int, option("R", "How many cells a term may lie from the anchor.")]
Words = Annotated[
    str,
    option(
        "LIST", "Words besides the base's, such as 'rise all, ink', or 'all'.", show_default=False
    ),
]
AndForm = Annotated[str, option("--and FORM", "min, geomean or product.")]
FORMS_HELP = "slack, mirror, turn, somewhere, not, threshold, of, some"
Unless = Annotated[bool, option("", "Include sentences with a veto.")]
Strength = Annotated[float, option("--k K", "The strength of a veto.")]
Or = Annotated[bool, option("--or/--no-or", "Include sentences with a choice of terms.")]


@commands.command("enumerate")
def enumerate_(
    order: Annotated[
        int | None, option("N", "Terms in a sentence: 2 by default, none with --kinds.")
    ] = None,
    radius: Radius = 1,
    base: Annotated[
        Path | None, option("SPEC", "Whose words to use; the article's layer 1 by default.")
    ] = None,
    words: Words = "",
    and_form: AndForm = "min",
    unless: Unless = False,
    k: Strength = 1.0,
    or_: Or = False,
    kinds: Annotated[
        str,
        option(
            "LIST", "Also these kinds: 'junction, bend', 'all', or 'shapes'.", show_default=False
        ),
    ] = "",
    repeats: Annotated[bool, option("", "Include a word twice in one cell.")] = True,
    forms: Annotated[
        str,
        option("LIST", f"Also each under these forms: {FORMS_HELP}; or all.", show_default=False),
    ] = "",
    sample: Annotated[int | None, option("N", "Only N, at random.")] = None,
    seed: Annotated[int, option("", "For --sample.")] = 0,
    count: Annotated[bool, option("--count", "Print only their number.")] = False,
    out: Annotated[
        Path | None, option("DIR", "Write the base with each candidate as a spec file.")
    ] = None,
    yes: Annotated[bool, option("--yes", f"Write more than {_MANY_FILES:,} files.")] = False,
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
        forms=forms,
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
