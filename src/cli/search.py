"""``search`` and ``redundancy``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from . import console
from .data_options import DataOptions, with_data
from .options import (
    ClassWeightOption,
    DeviceOption,
    HeadOption,
    IgnoreOption,
    Json,
    MetricOption,
    SchedulerOption,
    Seeds,
    argument,
    class_weight_of,
    option,
)
from .score import percent, print_recall, span
from .vocabulary import FORMS_HELP, AndForm, Or, Radius, Strength, Unless, Words

if TYPE_CHECKING:
    from ..search.result import SearchResult

commands = typer.Typer()

STOPPED = "the time limit stopped it early; the same command continues it"
_GRAPHS: Any = {"graph": True, "base": True, "front": {"__all__": {"graph"}}}


@commands.command()
@with_data
def search(
    data: DataOptions,
    out: Annotated[Path, option("DIR", "The run folder. The same command resumes it.")],
    base: Annotated[
        Path | None,
        argument(
            "[BASE]",
            "The spec to start from. Without it, a page is written from nothing.",
        ),
    ] = None,
    budget: Annotated[int, option("N", "The most sentences to add.")] = 12,
    dimensions: Annotated[
        int | None, option("D", "The most dimensions to add; 16 a sentence by default.")
    ] = None,
    order: Annotated[int, option("N", "The most terms in a sentence.")] = 3,
    radius: Radius = 2,
    words: Words = "",
    and_form: AndForm = "min",
    unless: Unless = True,
    k: Strength = 2.0,
    or_: Or = True,
    kinds: Annotated[bool, option("", "Include every use of the defined kinds.")] = True,
    moves: Annotated[
        str, option("LIST", "The moves allowed.")
    ] = "add,drop,swap,regions,reach,and,pooling,base",
    forms: Annotated[
        str | None,
        option(
            "LIST",
            f"Forms to propose: {FORMS_HELP}, count, shapes, parts; all or none.",
        ),
    ] = None,
    ignore: IgnoreOption = "",
    sentences_only: Annotated[
        bool, option("--sentences-only", "Leave the base's layers and head untouched.")
    ] = False,
    cell: Annotated[int | None, option("PIXELS", "The new layer's cell size.")] = None,
    normalise: Annotated[
        str, option("HOW", "The new layer's norm: none, layer or detector.")
    ] = "none",
    candidates: Annotated[int, option("N", "Candidates screened in each step.")] = 600,
    passes: Annotated[int, option("N", "How often each sentence must defend its place.")] = 1,
    price: Annotated[
        float | None,
        option(
            "PERCENT", "The share of the loss that each term must remove: 4 / budget, at most 0.5."
        ),
    ] = None,
    votes: Annotated[
        str, option("V", "For a page, the most votes that a class gives, or all.")
    ] = "8",
    grid: Annotated[
        int | None, option("N", "For a page, the grid of its rectangles; 7 by default.")
    ] = None,
    head: HeadOption = None,
    metric: MetricOption = "accuracy",
    class_weight: ClassWeightOption = None,
    folds: Annotated[
        int | None, option("K", "Cross-validate; 5 folds by default under 2,000 images.")
    ] = None,
    seed: Annotated[int, option("", "Seeds the sampling and breeding.")] = 0,
    seeds: Seeds = 1,
    minutes: Annotated[
        float | None, option("M", "Stop searching after this long, and report.")
    ] = None,
    memory: Annotated[float | None, option("GB", "The memory limit.")] = None,
    device: DeviceOption = "cpu",
    scheduler: SchedulerOption = None,
    as_json: Json = False,
) -> None:
    """Find the sentences that earn their places in a spec. Leaves DIR/best.sight."""
    options = {
        key: value for key, value in locals().items() if key not in ("base", "data", "as_json")
    }
    from ..compiler.spec_files import read_spec
    from ..models.reading import stated
    from ..search.run import search_spec

    options["class_weight"] = class_weight_of(class_weight)
    graph = read_spec(base) if base else None
    dataset = data.load(stated=stated(graph))
    try:
        with console.progress() as report:
            result = search_spec(graph, dataset, progress=report, **options)
    except KeyboardInterrupt:
        console.notice("interrupted; the same command resumes the search")
        raise typer.Exit(130) from None
    if not result.complete:
        console.notice(STOPPED)
    if as_json:
        console.print_json(result.model_dump(mode="json", exclude=_GRAPHS))
    else:
        _print_result(result, out)


def _print_result(result: "SearchResult", out: Path) -> None:
    kept = f"{len(result.sentences)}:" if result.sentences else "none."
    print(f"Screened {result.candidates:,} candidates and kept {kept}")
    for sentence in result.sentences:
        print(f"  {sentence}")
    if result.tuned:
        print(f"Changed the base: {', '.join(result.tuned)}.")
    if result.dropped:
        print(f"Dropped from the base: {', '.join(result.dropped)}.")
    print_outcome(result, "best.sight")
    print(f"Wrote {console.plain(out / 'best.sight')}")


def print_outcome(result: "SearchResult", name: str) -> None:
    """The front with its pick, and then the pick against its controls."""
    from ..search.result import verdict

    print_front(result)
    if len(result.recall) <= 30:
        print()
        print_recall([result], [Path(name).stem])
    print_controls(result, name, "majority class")
    print(
        f"\nIn %, on {result.images:,} {result.split} images, scored after the search ended."
        f"\nIt scored {percent(result.validation)} on the validation images that chose it."
    )
    print("\n".join(verdict(result)))


def print_front(result: "SearchResult") -> None:
    points = [
        [p.terms, p.sentences, percent(p.score), "← picked" if p.picked else ""]
        for p in result.front
    ]
    print()
    sentences = "added sentences" if result.base.dimensions else "sentences"
    headers = ["terms", sentences, f"validation {result.settings['metric']}", ""]
    console.print_table(headers, points, right=[0, 1, 2])


def print_controls(result: "SearchResult", name: str, guessing: str) -> None:
    rows = [[name, percent(result.score), "", ""]]
    rows += [
        [c.name, percent(c.score), percent(c.difference, "+"), span((c.low, c.high), "+")]
        for c in result.controls
        if c.name != "base" or result.base.dimensions  # An empty base only guesses.
    ]
    rows.append([guessing, percent(result.majority), "", ""])
    print()
    headers = ["spec", result.settings["metric"], f"lead of {name}", "paired interval"]
    console.print_table(headers, rows, right=[1, 2, 3])


@commands.command()
@with_data
def redundancy(
    spec: Annotated[Path, typer.Argument(help="A spec file or bundled name.")],
    data: DataOptions,
    head: HeadOption = None,
    metric: MetricOption = "accuracy",
    seeds: Seeds = 1,
    as_json: Json = False,
) -> None:
    """For each sentence: how much of it the layers below predict, and what it adds."""
    from ..compiler.spec_files import read_spec
    from ..models.comments import was_searched
    from ..models.reading import stated
    from ..search import redundancy as measure

    graph = read_spec(spec)
    dataset = data.load(stated=stated(graph))
    with console.progress() as report:
        rows = measure.redundancy(
            graph, dataset, head=head, metric=metric, seeds=seeds, progress=report
        )
    if as_json:
        console.print_json([row._asdict() for row in rows])
        return
    console.print_table(
        ["sentence", "predicted from below", f"adds to {metric}", "paired interval"],
        [
            [r.sentence, percent(r.predicted), percent(r.gain, "+"), span((r.low, r.high), "+")]
            for r in rows
        ],
        right=[1, 2, 3],
    )
    seen = ", which may have chosen the sentences" if was_searched(graph) else ""
    print(f"\nIn %, on {'' if seen else 'held-out '}training images{seen}.")
