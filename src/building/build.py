"""``build``: a survey, a search for the page, the most accurate model, and a report."""

import os
import textwrap
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..compiler.compile import compile_quietly
from ..compiler.spec_files import Spec, as_graph
from ..data.dataset import Dataset
from ..data.load import Data, load_data
from ..errors import SightwordError
from ..files import write_bytes, write_text
from ..graph.frozen import changed
from ..graph.graph import Graph
from ..graph.heads import head_named, unvoted
from ..graph.pooling import Grid
from ..models.fitting import ClassWeight, check_device, reading_options, scorer
from ..models.model import Model, fit_model, page_model
from ..models.pages import USUAL_VOTES, MostVotes, most_votes, with_recall, with_votes
from ..models.recall import WantedRecall, asked
from ..models.scoring.compare import Progress
from ..models.scoring.metrics import metric_name
from ..models.scoring.result import Score, Truth
from ..search.propose.ignoring import CHANGES, changes_named
from ..search.result import SearchResult
from ..search.run import search_spec
from ..views.report.page import write_report
from ..wording import listing
from .accurate import most_accurate
from .reading import Load, is_uneven, suited
from .survey import Surveyed, survey

PAGE_SEARCH: dict[str, Any] = {"candidates": 240}
TEXTURE_SEARCH: dict[str, Any] = {"candidates": 120, "grid": 1}
"""Where place does not matter, each step also tries some hundreds of sentences that are kept."""
_SHORT_PAGE = 25
"""Up to this many sentences, each is revisited twice. Longer pages get one pass, for time."""
_AS_BUILT = "searches/page.sight"


@dataclass(frozen=True)
class Build:
    """What ``build`` left in its folder. Scores are on the test images."""

    folder: Path
    page: Graph
    search: SearchResult
    """The page's: its controls and its front, before any ``recall`` has moved a start."""
    page_score: Score
    classes: tuple[str, ...]
    best: Model | None = None
    best_score: Score | None = None
    """Neither is made with ``page_only``."""


def build(
    data: Data | Load,
    *,
    out: str | os.PathLike[str],
    sentences: int = 20,
    votes: MostVotes = USUAL_VOTES,
    page_only: bool = False,
    ignore: str | Iterable[str] = (),
    recall: WantedRecall = None,
    head: str | None = None,
    start: Spec | None = None,
    forms: str | Iterable[str] = "all",
    metric: str | None = None,
    class_weight: ClassWeight = None,
    seed: int = 0,
    minutes: float | None = None,
    memory: float | None = None,
    device: str = "cpu",
    scheduler: str | None = None,
    progress: Progress | None = None,
    tell: Callable[[str], None] | None = None,
) -> Build:
    """Write a page, its front, the most accurate model and a report. The same call resumes.

    ``data`` may also be ``functools.partial(load_data, source, …)``; a Dataset keeps its size.
    ``tell`` hears what was understood and chosen. The rest are ``sightword build``'s options.

    >>> built = build("digits", out="digits", sentences=2, page_only=True)
    >>> built.page.dimensions, (built.folder / "page.sight").exists()
    (2, True)
    """
    if not 1 <= sentences <= 500:
        raise SightwordError(f"a page has 1 to 500 sentences, not {sentences}")
    if head is not None and head_named(head).kind == "votes":
        raise SightwordError("--head is for best.model; the page always has votes")
    required, most = changes_named(ignore), most_votes(votes)
    base = None if start is None else as_graph(start)
    if base and required:
        raise SightwordError("--ignore cannot vouch for your own sentences; leave out --start")
    check_device(device)
    metric = metric and metric_name(metric)
    folder, report, say = (
        _folder(Path(out)),
        progress or (lambda *_: None),
        tell or (lambda _: None),
    )

    def judged(data: Dataset) -> tuple[str, ClassWeight]:
        if metric is None and class_weight is None and is_uneven(data):
            return "balanced-accuracy", "balanced"
        return metric_name(metric or "accuracy"), class_weight

    def surveyed(data: Dataset, sizes: list[Grid]) -> Surveyed:
        asked(recall, data.classes)
        return survey(data, sizes, required, judged(data)[1], report)

    def stage(name: str) -> Progress:
        return lambda text, done, total: report(f"{name}: {text}", done, total)

    source = data if isinstance(data, Dataset) or callable(data) else partial(load_data, data)
    stated = reading_options([base] if base else []) | getattr(source, "keywords", {})
    dataset, (design, sees, suffices) = suited(source, stated, required, surveyed)
    measure, weight = judged(dataset)
    anywhere = suffices and design.place != "grid" and not base
    for note in dataset.notes:
        say(note)
    if weight != class_weight:
        say("the classes are uneven, so each weighs the same; --metric accuracy undoes that")
    say(
        f"chosen on training images{'' if anywhere else ', for best.model'}: {design}"
        if sees
        else "first words alone tell these classes apart poorly"
    )

    ignored = [change for change in CHANGES if change in design.ignore] if anywhere else required
    run = folder / "searches/page"
    found = search_spec(
        base, dataset, out=run, head="votes", budget=sentences, votes=votes, forms=forms,
        ignore=ignored, passes=2 if sentences <= _SHORT_PAGE else 1,
        metric=measure, class_weight=weight, seed=seed, minutes=minutes, memory=memory,
        device=device, scheduler=scheduler, progress=stage("page"),
        **(TEXTURE_SEARCH if anywhere else PAGE_SEARCH),
    )  # fmt: skip
    page, text = found.graph, (run / "best.sight").read_text(encoding="utf-8")
    if recall and page.dimensions:
        bare = changed(page, head=unvoted(page.head))
        refit = partial(
            with_votes, bare, classes=dataset.classes, most=most, class_weight=weight, device=device
        )
        page, met = with_recall(page, dataset, recall, refit, device)
        opening = [line for line in text.splitlines() if line.startswith("#")]
        text = "\n".join([*opening, *_comment(str(met)), page.to_spec()])
    _write_pages(folder, found, text)

    def tested(name: str, model: Model) -> Score:
        answers = scorer(model.graph, model.head, device)(dataset.test.images).argmax(axis=1)
        indices = np.array([dataset.classes.index(each) for each in model.classes])
        return Truth.of(dataset, measure).judge(name, model.graph, indices[answers][None])

    page_score = tested("page.sight", page_model(page, dataset.preprocessing))
    if page_only:
        return Build(folder, page, found, page_score, dataset.classes)

    wide = most_accurate(design, required, head, found, dataset, weight, device, stage("best"))
    report("best: fitting", 0, None)
    model = voted = fit_model(page, dataset, device=device)
    if wide is not None:
        graph = compile_quietly(wide, "best.sight")[0]
        model = fit_model(
            graph, dataset, seed=seed, class_weight=weight, recall=recall, device=device
        )
    opening = _comment("The most accurate spec that sightword build found.")
    write_text(folder / "best.sight", "\n".join([*opening, wide or text]))
    voted.save(folder / "page.model")
    model.save(folder / "best.model")
    write_report(
        changed(found, graph=page) if page.dimensions else model,
        folder / "report.html",
        data=dataset,
        compare={"best.model": model} if wide and page.dimensions else (),
        metric=measure,
        redundancy=False,
        title=Path(dataset.name).name,
        progress=stage("report"),
    )
    best_score = tested("best.model", model)
    return Build(folder, page, found, page_score, dataset.classes, model, best_score)


def _comment(text: str) -> list[str]:
    return textwrap.wrap(text, 80, initial_indent="# ", subsequent_indent="# ")


def _write_pages(folder: Path, found: SearchResult, page: str) -> None:
    (folder / "front").mkdir(exist_ok=True)
    for earlier in folder.glob("front/*-sentences-*-dimensions*.sight"):
        earlier.unlink()
    for point in found.front:
        write_bytes(folder / point.file, (folder / "searches/page" / point.file).read_bytes())
    for name in ("page.sight", _AS_BUILT):
        write_text(folder / name, page)


def _folder(folder: Path) -> Path:
    """Refuse a folder in which something of the user's would be replaced."""
    if folder.exists() and not folder.is_dir():
        raise SightwordError(f"{folder} is a file; a build needs a folder")
    page, own = folder / "page.sight", folder / _AS_BUILT
    if page.exists() and own.exists() and page.read_bytes() != own.read_bytes():
        raise SightwordError(
            f"{page} has been edited, and would be replaced; move it, or build in another folder"
        )
    outputs = ("page.sight", "best.sight", "best.model", "page.model", "report.html", "front")
    if not (folder / "searches/page").exists() and (
        taken := [name for name in outputs if (folder / name).exists()]
    ):
        raise SightwordError(
            f"{folder} already holds {listing(taken, 'and')}; build in another folder"
        )
    return folder
