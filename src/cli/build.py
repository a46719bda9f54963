"""``sightword build``."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..wording import counted
from . import console
from .data_options import DataOptions, with_data
from .options import (
    ClassWeightOption,
    CountOption,
    DeviceOption,
    FalseAlarmsOption,
    GoodOnlyOption,
    IgnoreOption,
    MarksOption,
    RecallOption,
    SchedulerOption,
    VotesOption,
    class_weight_of,
    option,
    recall_of,
    share_of,
)
from .score import percent, print_alarms, span
from .search import STOPPED, print_controls, print_front, print_outcome

if TYPE_CHECKING:
    from ..building.outcome import Build

commands = typer.Typer()


@commands.command()
@with_data
def build(
    data: DataOptions,
    out: Annotated[Path, option("DIR", "The folder to write. The same command resumes.")],
    sentences: Annotated[int, option("N", "The most sentences on the page.", min=1, max=500)] = 20,
    votes: VotesOption = None,
    page_only: Annotated[bool, option("--page-only", "Stop once the page is written.")] = False,
    marks: MarksOption = None,
    count: CountOption = False,
    good_only: GoodOnlyOption = False,
    false_alarms: FalseAlarmsOption = None,
    ignore: IgnoreOption = "",
    recall: RecallOption = None,
    head: Annotated[
        str | None, option("KIND", "The head of best.model, such as logistic; by default the best.")
    ] = None,
    start: Annotated[Path | None, option("SPEC", "Start from these sentences of your own.")] = None,
    forms: Annotated[
        str, option("LIST", "The forms that the page may use, as for search.")
    ] = "all",
    metric: Annotated[
        str | None,
        option("NAME", "accuracy, f1 or, the default for uneven classes, balanced-accuracy."),
    ] = None,
    class_weight: ClassWeightOption = None,
    seed: Annotated[int, option("N", "Seeds the search.", min=0)] = 0,
    minutes: Annotated[float | None, option("M", "Finish within this time.")] = None,
    memory: Annotated[float | None, option("GB", "The memory limit.")] = None,
    device: DeviceOption = "cpu",
    scheduler: SchedulerOption = None,
) -> None:
    """From pictures to a readable page that names or finds, the best model, and a report."""
    options = {key: value for key, value in locals().items() if key != "data"}
    from rich.filesize import decimal

    from ..building import build as building
    from ..compiler.spec_files import read_spec
    from ..data.load import load_data
    from ..models.comments import NO_SIGNAL, NO_TIME
    from ..models.model import watch_caveat
    from ..models.pages import USUAL_VOTES

    options |= {
        "start": read_spec(start) if start else None,
        "votes": votes or USUAL_VOTES,
        "class_weight": class_weight_of(class_weight),
        "false_alarms": share_of(false_alarms),
        "recall": (wanted := recall_of(recall)),
    }
    load = partial(load_data, data.source, **data.keywords())
    try:
        with console.progress() as report:
            built = building.build(
                load, progress=report, tell=lambda text: console.notice(f"note: {text}"), **options
            )
    except KeyboardInterrupt:
        console.notice("interrupted; the same command resumes the build")
        raise typer.Exit(130) from None
    if not built.complete:
        console.notice(STOPPED)
    print("\n".join(map(console.plain, (out / "page.sight").read_text("utf-8").splitlines())))
    if built.page.finds:
        _print_found(built)
    else:
        _print_named(built, wanted)
    if not built.page.dimensions:
        print((NO_SIGNAL if built.search.complete else NO_TIME).replace("This", "The"))
    if built.best and (caveat := watch_caveat(built.best)):
        console.notice(f"note: {caveat}")
    print(f"\nWrote these in {console.plain(out)}, with the pages of each length in front/:")
    sizes = [[name, decimal((out / name).stat().st_size)] for name in built.files]
    console.print_table(["file", "size"], sizes, right=[1])


def _print_named(built: "Build", wanted: dict[str, float] | None) -> None:
    from ..models.scoring.result import Score

    assert isinstance(built.page_score, Score)
    print_outcome(built.search, "page.sight")
    if wanted and built.page.dimensions:
        print("\nThose figures are from before --recall moved a start of the page.")
        print_alarms(built.page_score, built.classes, wanted)
    if built.best and isinstance(score := built.best_score, Score):
        print(
            f"\nbest.model: {score.metric} {percent(score.value)}% on the test images (95% interval"
            f" {span(score.interval)}), with {counted(score.terms, 'term')},"
            f" {counted(score.dimensions, 'dimension')} and head {score.head}."
        )
        if built.best.recall:
            print(console.plain(built.best.recall))
        print_alarms(score, built.classes, wanted)


def _print_found(built: "Build") -> None:
    from ..building.folder import PAGE
    from ..models.finding.measures import MEASURES, FindingScore
    from ..search.result import verdict
    from .finding import print_score

    result = built.search
    print_front(result)
    print_controls(result, PAGE, "finding nothing")
    rows = "made-up faults" if result.split == "folds" else "test pictures"
    print(f"\nIn %, on {result.images:,} {rows}. {MEASURES[result.settings['metric']]}")
    print("\n".join(verdict(result)))
    scores: dict[str, object] = {PAGE: built.page_score}
    if built.best and built.best.graph != built.page:
        sentences = counted(built.best.graph.dimensions, "sentence")
        scores[f"best.model, a small network on {sentences}"] = built.best_score
    for name, each in scores.items():
        assert isinstance(each, FindingScore)
        print(f"\n{name}")
        print_score(each, "test")
    if built.best and len(scores) == 1:
        print("\nbest.model is the page itself, since no better model was found.")
