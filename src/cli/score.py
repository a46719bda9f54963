"""``sightword score``."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..errors import SightwordError
from ..files import check_writable, output_suffix
from ..wording import counted
from . import console
from .data_options import DataOptions, with_data
from .options import (
    ClassWeightOption,
    DeviceOption,
    GoodOnlyOption,
    HeadOption,
    MarksOption,
    MetricOption,
    SchedulerOption,
    Seeds,
    SplitOption,
    argument,
    check_apart,
    class_weight_of,
    option,
)

if TYPE_CHECKING:
    from ..data.dataset import Dataset
    from ..models.scoring.result import Score
    from ..search.result import SearchResult

commands = typer.Typer()


@commands.command()
@with_data
def score(
    specs: Annotated[
        list[Path],
        argument("SPEC...", "Spec files, folders of them, bundled names, or saved models."),
    ],
    data: DataOptions,
    seeds: Seeds = 1,
    head: HeadOption = None,
    split: SplitOption = None,
    folds: Annotated[
        int | None, option("K", "Cross-validate on the training images.", min=2)
    ] = None,
    metric: MetricOption = "accuracy",
    class_weight: ClassWeightOption = None,
    per_class: Annotated[
        bool | None,
        option(
            "--per-class/--no-per-class",
            "Show each class's recall. By default it is shown for up to 30 classes and 12 specs.",
            show_default=False,
        ),
    ] = None,
    mistakes: Annotated[
        Path | None, option("FILE.csv", "List the pictures that one spec gets wrong, and why.")
    ] = None,
    marks: MarksOption = None,
    good_only: GoodOnlyOption = False,
    device: DeviceOption = "cpu",
    scheduler: SchedulerOption = None,
    as_json: Annotated[bool, option("--json", "Print one object a spec.")] = False,
) -> None:
    """Fit specs and score them side by side, or score saved models."""
    from ..graph.graph import Graph
    from ..graph.heads import CLUSTERED
    from ..models.model import Model
    from ..models.opener import graph_of, open_all, open_model
    from ..models.scoring.compare import Options, score_named

    weights = class_weight_of(class_weight)
    options = Options(seeds, head, split and split.value, folds, metric, weights, device, scheduler)
    named = open_all(specs, Graph, Model)
    if marks or good_only or any(graph_of(each).finds for _, each in named):
        from ..models.finding.fit import check_unused
        from . import finding

        unused = {"--head": head, "--split": split, "--folds": folds, "--seeds": seeds > 1}
        check_unused(unused | {"--class-weight": class_weight, "--mistakes": mistakes})
        models = [(name, open_model(each)) for name, each in named]
        return finding.score(models, lambda: finding.marked(data, marks, good_only), as_json)
    if mistakes:
        _check_mistakes_file(mistakes, specs, data, len(named))
    loaded = []

    def load(model: Model | None, **own: Any) -> "Dataset":
        loaded.append((replace(data, train=None) if model else data).load(like=model, **own))
        return loaded[0]

    with console.progress() as report:
        scores = score_named(named, load, options, report)
        if mistakes:
            from ..views.explain.mistakes import mistakes_for, write_mistakes

            report("the mistakes", 0, None)
            count = write_mistakes(mistakes, mistakes_for(named[0][1], loaded[0], options))
    if mistakes:
        console.notice(f"wrote {counted(count, 'mistake')} to {mistakes}")
    if as_json:
        console.print_json([each.to_dict() for each in scores])
        return
    print_scores(scores)
    clustered = any(each.head in CLUSTERED for each in scores)
    if clustered and seeds == 1 and len(scores) > 1:
        print("With one seed, the intervals leave out the luck of k-means; --seeds 5 includes it.")
    if per_class or (per_class is None and len(scores[0].recall) <= 30 and len(scores) <= 12):
        print()
        print_recall(scores, [each.spec for each in scores])


def _check_mistakes_file(path: Path, specs: list[Path], data: DataOptions, count: int) -> None:
    if count != 1:
        raise SightwordError(f"--mistakes lists those of one spec or model, not of {count:,}")
    if output_suffix(path, ".csv") != ".csv":
        raise SightwordError(f"cannot write {path}: a list of mistakes must end in .csv")
    check_apart(
        path, *specs, *(each for each in vars(data).values() if isinstance(each, str | Path))
    )
    check_writable(path)


def percent(value: float, sign: str = "") -> str:
    return f"{100 * value:{sign}z.2f}"


def span(ends: tuple[float, float], sign: str = "") -> str:
    return f"{percent(ends[0], sign)} to {percent(ends[1], sign)}"


def print_scores(scores: Sequence["Score"]) -> None:
    """One row a spec, then what the figures were measured on."""
    first = scores[0]
    rows = []
    for each in scores:
        row = {
            "spec": each.spec,
            "head": each.head,
            "sentences": f"{each.detectors:,}",
            "dimensions": f"{each.dimensions:,}",
            "accuracy": percent(each.accuracy),
            each.metric: percent(each.value),
            "95% interval": span(each.interval),
        }
        if each.spread is not None:
            row["seed sd"] = percent(each.spread)
        if len(scores) > 1:
            row |= {"difference": "", "paired interval": "", "verdict": ""}
        if each.difference is not None and each.difference_interval:
            low, high = each.difference_interval
            row["difference"] = percent(each.difference, "+")
            row["paired interval"] = span(each.difference_interval, "+")
            row["verdict"] = "better" if low > 0 else "worse" if high < 0 else "within noise"
        rows.append(row)
    headers = list(rows[0])
    figures = [i for i, name in enumerate(headers) if name not in ("spec", "head", "verdict")]
    console.print_table(headers, [list(row.values()) for row in rows], right=figures)
    mean = f", mean of {len(first.seeds)} seeds" if len(first.seeds) > 1 else ""
    print(
        f"\nIn %, on {first.images:,} {scored_on(scores)}{mean}. Always answering"
        f" '{console.plain(first.majority_class)}', the majority class,"
        f" gives {first.metric} {percent(first.majority)}."
    )
    if first.split != "test" and any(each.head == "votes" for each in scores):
        print("A page's ramps and votes were fitted again, without the images that were scored.")


def scored_on(scores: Sequence["Score"]) -> str:
    if not all(each.held_out for each in scores):
        return "training images that may have chosen the sentences"
    split = scores[0].split
    return "cross-validated training images" if split == "folds" else f"{split} images"


def print_recall(scores: Sequence["Score"] | Sequence["SearchResult"], specs: list[str]) -> None:
    first = scores[0]
    names = [Path(spec).stem for spec in specs]
    names = names if len(set(names)) == len(names) else specs
    rows = [
        [
            name,
            f"{count:,}",
            *(f"{100 * each.recall[name]:.1f}" for each in scores),
            f"{100 * (name == first.majority_class):.1f}",
        ]
        for name, count in first.support.items()
    ]
    headers = ["recall of", "images", *names, "majority"]
    console.print_table(headers, rows, right=range(1, len(headers)))


def print_alarms(score: "Score", classes: Sequence[str], recall: dict[str, float] | None) -> None:
    """What a wanted recall gives and costs on the test images."""
    from ..models.recall import asked

    if wanted := asked(recall, classes):
        own, answers = score.labels == wanted.index, score.predictions[0] == wanted.index
        text = (
            f"On the test images it finds {answers[own].sum():,} of {own.sum():,}"
            f" {classes[wanted.index]}, with {counted(answers[~own].sum(), 'false alarm')}"
            f" among the {(~own).sum():,} others."
        )
        print(console.plain(text))
