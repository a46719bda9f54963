"""``build`` goes one way: read, choose a design, search for the page, fit, and write."""

import hashlib
import os
import warnings
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..compiler.compile import compile_quietly
from ..compiler.spec_files import Spec, as_graph
from ..data import splits
from ..data.changes import Ignorable, ignorable_named
from ..data.dataset import Dataset
from ..data.load import Data
from ..errors import DataError, SightwordError
from ..graph.frozen import changed
from ..graph.graph import Graph
from ..graph.heads import Votes, head_named
from ..models.comments import comment
from ..models.fit import model_of_page
from ..models.fitting import ClassWeight, check_device, class_weights
from ..models.model import Model, answers_of
from ..models.page_fit import with_threshold
from ..models.pages import USUAL_VOTES, MostVotes
from ..models.recall import Asked, WantedRecall, asked, set_aside
from ..models.scoring.compare import Progress
from ..models.scoring.metrics import metric_name
from ..models.scoring.result import Score, Truth
from ..models.sturdy import dependence
from ..search.frame import usual_cell
from ..search.limits import Limits, OutOfTime
from ..search.objectives.page import page_text
from ..search.propose.vocabulary import usual_words
from ..search.result import SearchResult
from ..search.run import EMPTY_PAGE, run_search
from ..search.settings import Settings
from ..views.report.page import write_report
from .accurate import Accurate
from .choosing import SAMPLE, Chooser
from .design import Design
from .folder import FROM_THE_PAGE, PAGE, BuildFolder
from .pictures import Pictures, pictures_of, sizes_to_try

CANDIDATES = 240
"""In each step of the page's search, besides the single words. A grid gets a third as many, and a
page for which first words suffice a quarter, since longer sentences then seldom pay."""
_SHORT_PAGE = 25
"""Up to this many sentences, each is revisited twice. Longer pages get one pass, for time."""
_UNEVEN = 1.5
"""From this ratio of the largest class to the smallest, accuracy rewards passing over the rare."""
_CHOOSING, _SEARCHING = 0.35, 0.7
"""The shares of a time limit by which the design, and the page of a whole build, must be done."""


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
    files: tuple[str, ...] = (PAGE,)
    """Those that were written, besides ``front/``."""
    complete: bool = True
    """False if the time limit cut any of the work short."""


def build(
    data: Data | Callable[..., Dataset],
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
    limits, required = Limits(minutes, memory), ignorable_named(ignore)
    base = EMPTY_PAGE if start is None else as_graph(start)
    if not 1 <= sentences <= 500:
        raise SightwordError(f"a page has 1 to 500 sentences, not {sentences}")
    if head is not None and head_named(head).kind == "votes":
        raise SightwordError("--head is for best.model; the page always has votes")
    if base.layers and {*required} - {"blur", "noise"}:
        raise SightwordError("--ignore cannot vouch for your own sentences; leave out --start")
    check_device(device)
    settings = Settings.checked(
        budget=sentences,
        votes=votes,
        forms=forms,
        passes=2 if sentences <= _SHORT_PAGE else 1,
        metric=metric_name(metric or "accuracy"),
        class_weight=class_weight,
        seed=seed,
    )
    folder, say = BuildFolder(out, page_only), tell or (lambda _: None)
    report = progress or (lambda *_: None)

    def stage(name: str) -> Progress:
        return lambda text, done, total: report(f"{name}: {text}", done, total)

    pictures = pictures_of(data, base)
    wanted = asked(recall, pictures.classes)
    counts = np.unique(pictures.labels, return_counts=True)[1]
    if counts.max() < 2:
        raise DataError(
            "each class has one training picture, so none can be held out to choose by;"
            " a build needs at least three pictures of a class, and does better with thirty"
        )
    is_uneven = metric is None and class_weight is None and counts.max() >= _UNEVEN * counts.min()
    if is_uneven:
        settings = changed(settings, metric="balanced-accuracy", class_weight="balanced")
    class_weights(settings.class_weight, pictures.labels, pictures.classes)
    steering = _steering(pictures, wanted)
    design, chosen = _design(
        pictures, steering, base, required, settings, folder, limits, stage("choosing")
    )
    dataset = pictures.dataset(design.size)
    for note in _notes(dataset, design, chosen, is_uneven, len(dataset.train) - len(steering)):
        say(note)

    found, texts = run_search(
        base,
        base.head if base.head.kind == "votes" else Votes(),
        replace(dataset, train=dataset.train.take(steering)) if wanted else dataset,
        _suited(settings, design),
        out=folder.search if chosen else None,  # A search under a hasty design is not resumed.
        limits=limits if page_only else limits.part(_SEARCHING),
        device=device,
        scheduler=scheduler,
        progress=stage("page"),
    )
    page, met = found.graph, None
    if wanted and page.dimensions:
        aside = dataset.train.take(np.setdiff1d(np.arange(len(dataset.train)), steering))
        page, met = with_threshold(page, aside, wanted, dataset.preprocessing, device)
    complete = chosen and found.complete
    text = page_text(page, found.validation, settings.metric, complete, met)
    folder.write_pages(text, {each.file: texts[each.file] for each in found.front}, page_only)
    page = compile_quietly(text, str(folder.path / PAGE))[0]
    voted = model_of_page(page, dataset, met)

    def tested(name: str, model: Model) -> Score:
        with warnings.catch_warnings(action="ignore"):  # An empty page says so itself.
            answers = answers_of(model, dataset.test, dataset.classes, device)
        return Truth.of(dataset, settings.metric).judge(name, model.graph, answers[None])

    built = Build(folder.path, page, found, tested(PAGE, voted), dataset.classes, complete=complete)
    if page_only:
        return built

    weight, wide = settings.class_weight, None
    accurate = Accurate(
        design, dataset, steering, settings.metric, weight, device, limits, stage("best")
    )
    try:
        limits.check_time()
        wide = accurate.model(head, found.validation if page.dimensions else 0, recall, seed)
    except OutOfTime:
        say("there was no time to fit a wider model than the page")
        complete = False
    if not (wide or page.dimensions):
        return replace(built, complete=complete)
    best_text, best = wide or (text, voted)
    models = {"page.model": voted, "best.model": best} if page.dimensions else {"best.model": best}
    opening = comment("The most accurate spec that sightword build found.")
    folder.files.write_text("best.sight", opening + best_text)
    for name, model in models.items():
        with folder.files.replacing(name) as scratch:
            model.save(scratch)
    best_score, written = tested("best.model", best), {"best.sight", *models}

    def reporting(text: str, done: float, total: float | None) -> None:
        limits.check_time()
        stage("report")(text, done, total)

    with suppress(OutOfTime), folder.files.replacing("report.html") as scratch:
        reporting("starting", 0, None)
        write_report(
            changed(found, graph=page) if page.dimensions else best,
            scratch,
            data=dataset,
            compare={"best.model": best} if wide and page.dimensions else (),
            metric=settings.metric,
            redundancy=False,
            title=Path(dataset.name).name,
            progress=reporting,
        )
        written.add("report.html")
    files = (PAGE, *(name for name in FROM_THE_PAGE if name in written))
    complete = complete and "report.html" in written
    return replace(built, best=best, best_score=best_score, files=files, complete=complete)


def _steering(pictures: Pictures, wanted: Asked | None) -> splits.Rows:
    """The training pictures that may steer choices. The others only set a recall's threshold."""
    rows = np.arange(len(pictures.labels))
    if wanted is None:
        return rows
    thumbnail = tuple(min(side, 32) for side in pictures.rule().shape[1:])
    return set_aside(pictures.training(rows, thumbnail), wanted)[0]


def _design(
    pictures: Pictures,
    steering: splits.Rows,
    base: Graph,
    required: tuple[Ignorable, ...],
    settings: Settings,
    folder: BuildFolder,
    limits: Limits,
    progress: Progress,
) -> tuple[Design, bool]:
    """The design, and whether there was time for all its choices."""
    sizes = sizes_to_try(pictures, square="turns" in required)
    rows = steering[splits.sample(pictures.labels[steering], SAMPLE)]
    sample = pictures.training(rows, max(sizes, key=np.prod))
    design = Design.of(sizes[0], sample.images.shape[1] == 3, required)
    if any(
        s.columns and s.detector.pooling.kept[0][3:] != s.detector.pooling.grid
        for s in base.sentences
    ):
        design = replace(design, place="grid")  # The user's own sentences have places.
    asked_for = design, sizes, settings.class_weight, bool(base.layers), sample.fingerprint()
    key = hashlib.sha256(repr(asked_for).encode()).hexdigest()
    if kept := folder.design(key):
        return kept, True
    trials = iter(range(1000))

    def tick() -> None:
        limits.part(_CHOOSING).check_time()
        progress("suiting the model to the pictures", next(trials), None)

    chooser = Chooser(
        sample, pictures.classes, settings.class_weight, len(rows) / len(steering), tick
    )
    try:
        for improved in chooser.designs(design, sizes, may_ignore=not base.layers):
            design = improved
    except OutOfTime:
        return design, False
    folder.keep_design(key, design)
    return design, True


def _suited(settings: Settings, design: Design) -> Settings:
    """The page's search under this design."""
    fewer = 3 if design.place == "grid" else 4 if design.first_words == "suffice" else 1
    return changed(
        settings,
        words=usual_words(design.scales, design.colour),
        scales=design.scales,
        contrast=design.contrast,
        ignore=design.ignore,
        variation=design.variation,
        grid=None if design.place == "grid" else 1,
        crop=round(design.rim / usual_cell(design.size)),
        candidates=max(8, CANDIDATES // fewer),
    )


def _notes(data: Dataset, design: Design, chosen: bool, is_uneven: bool, aside: int) -> list[str]:
    notes = [*data.notes]
    if is_uneven:
        notes.append(
            "the classes are uneven, so each weighs the same; --metric accuracy undoes that"
        )
    if aside:
        notes.append(f"{aside:,} training pictures are kept aside to set the recall's threshold")
    if design.first_words == "tell little":
        notes.append("first words alone tell these classes apart poorly")
    if design.variation.left_out:
        notes.append(dependence(design.variation))
    how = "chosen on training images" if chosen else "chosen in haste, for want of time"
    return [*notes, f"{how}: {design}"]
