"""``enumerate``, and the options that describe a vocabulary."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..errors import SightwordError
from ..wording import comma_list
from . import console
from .data_options import DataOptions, with_data
from .options import DeviceOption, HeadOption, option

if TYPE_CHECKING:
    from ..search.propose.candidates import Vocabulary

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
@with_data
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
    data: DataOptions | None = None,
    head: HeadOption = None,
    top: Annotated[int | None, option("N", "With --data, print only the best N.", min=1)] = None,
    csv: Annotated[bool, option("--csv", "With --data, print CSV, with the English too.")] = False,
    device: DeviceOption = "cpu",
) -> None:
    """Print candidate sentences, one a line; with --data, ranked by what each would add."""
    from ..compiler.spec_files import as_graph
    from ..files import write_text
    from ..search.propose.candidates import Vocabulary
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
    if data is None and (head or top or csv):
        raise SightwordError("--head, --top and --csv need --data")
    if data and (count or out):
        raise SightwordError("--data ranks the sentences; leave out --count and --out")
    if data:
        _print_ranked(
            Vocabulary(candidates.__len__, candidates.__getitem__), data, head, device, top, csv
        )
    elif count:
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


def _print_ranked(
    every: "Vocabulary",
    data: DataOptions,
    head: str | None,
    device: str,
    top: int | None,
    csv: bool,
) -> None:
    from ..models.export.features import csv_line
    from ..models.reading import stated

    dataset = data.load(stated=stated(*(each.base for each in every[:1])))
    with console.progress() as report:
        ranked = every.rank(dataset, head=head, device=device, progress=report)[:top]
    if csv:
        for row in (list(ranked), *ranked.round(6).itertuples(index=False)):
            print(csv_line([*map(str, row)]))
        return
    rows = ([f"{100 * r.gain:.2f}", f"{r.images:,}", r.sentence] for r in ranked.itertuples())
    console.print_table(["gain, %", "images", "sentence"], rows, right=[0, 1])
    console.notice("a gain is the share of the base's loss that a sentence is expected to remove")
