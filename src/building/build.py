"""``build`` goes one way: read, choose a design, search for the page, fit, and write."""

import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np

from ..compiler.compile import compile_quietly
from ..compiler.spec_files import Spec, as_graph
from ..data import splits
from ..data.changes import Ignorable, ignorable_named
from ..data.dataset import Dataset
from ..data.load import Data
from ..data.readers.choose import DataPath
from ..errors import DataError, SightwordError
from ..graph.frozen import changed
from ..graph.graph import Graph
from ..graph.heads import Votes, head_named
from ..models.finding.fit import check_unused, counts
from ..models.finding.lesson import Lesson
from ..models.fit import model_of_page
from ..models.fitting import ClassWeight, check_device, class_weights
from ..models.page_fit import with_threshold
from ..models.pages import USUAL_VOTES, MostVotes
from ..models.recall import Asked, WantedRecall, asked, set_aside
from ..models.scoring.compare import Progress
from ..models.scoring.metrics import metric_name
from ..models.sturdy import dependence
from ..search.frame import usual_cell
from ..search.limits import Limits, OutOfTime
from ..search.objectives.page import page_text
from ..search.propose.textures import tints_of
from ..search.propose.vocabulary import usual_words
from ..search.run import EMPTY_PAGE, run_search
from ..search.settings import Settings
from ..views.report.page import write_report
from .accurate import most_accurate
from .choosing import SAMPLE, Chooser
from .design import Design
from .finding import EMPTY_FINDER, FindingBuild
from .folder import PAGE, BuildFolder
from .job import CHOOSING, SEARCHING, Job, chosen_note, named
from .outcome import Build
from .pictures import Pictures, marked_of, pictures_of, sizes_to_try

CANDIDATES = 240
"""In each step of the page's search, besides the single words. A grid gets a third as many, and a
page for which first words suffice a quarter, since longer sentences then seldom pay."""
_SHORT_PAGE = 25
"""Up to this many sentences, each is revisited twice. Longer pages get one pass, for time."""
_UNEVEN = 1.5
"""From this ratio of the largest class to the smallest, accuracy rewards passing over the rare."""


def build(
    data: Data | Callable[..., Dataset],
    *,
    out: str | os.PathLike[str],
    sentences: int = 20,
    votes: MostVotes = USUAL_VOTES,
    page_only: bool = False,
    marks: DataPath | None = None,
    count: bool = False,
    good_only: bool = False,
    false_alarms: float | None = None,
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

    >>> built = build("digits", out="digits", sentences=1, page_only=True)
    >>> built.page.dimensions, (built.folder / "page.sight").exists()
    (1, True)
    """
    limits, required = Limits(minutes, memory), ignorable_named(ignore)
    base = EMPTY_PAGE if start is None else as_graph(start)
    is_asked = bool(marks or count or good_only or false_alarms is not None or base.finds)
    marked = marked_of(data, marks, good_only, is_asked)
    if marked:
        unused: dict[str, object] = {
            "--head": head,
            "--metric": metric,
            "--class-weight": class_weight,
        }
        unused |= {"--forms": forms != "all", "--device": device != "cpu"}
        check_unused(
            unused | {"--start, unless it ends in `head finds`,": start and not base.finds}
        )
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
    progress = progress or (lambda *_: None)

    if marked:
        lesson = Lesson.of(marked, count or counts(base), false_alarms, recall, required)
        finding = FindingBuild(lesson, folder, limits, progress, say)
        base, settings = base if start else EMPTY_FINDER, changed(settings, ignore=required)
        return finding.run(base, settings, page_only, scheduler)

    pictures = pictures_of(data, base)
    wanted = asked(recall, pictures.classes)
    is_uneven = _is_uneven(pictures) and metric is None and class_weight is None
    if is_uneven:
        settings = changed(settings, metric="balanced-accuracy", class_weight="balanced")
    class_weights(settings.class_weight, pictures.labels, pictures.classes)
    steering = _steering(pictures, wanted)
    design, chosen = _design(
        pictures, steering, base, required, settings, folder, limits, named(progress, "choosing")
    )
    job = Job(pictures.dataset(design.size), steering, design, settings, limits, device, progress)
    del pictures  # It holds decoded pictures.
    for note in _notes(job, chosen, is_uneven):
        say(note)

    found, texts = run_search(
        base,
        base.head if base.head.kind == "votes" else Votes(),
        replace(job.data, train=job.data.train.take(steering)) if wanted else job.data,
        _suited(settings, design),
        out=folder.search if chosen else None,  # A search under a hasty design is not resumed.
        limits=limits if page_only else limits.part(SEARCHING),
        device=device,
        scheduler=scheduler,
        progress=named(progress, "page"),
    )
    page, met, complete = found.graph, None, chosen and found.complete
    if wanted and page.dimensions:
        aside = job.data.train.take(job.aside)
        page, met = with_threshold(page, aside, wanted, job.data.preprocessing, device)
    text = page_text(page, found.validation, settings, complete, met)
    folder.write_pages(text, {each.file: texts[each.file] for each in found.front})
    page = compile_quietly(text, str(folder.path / PAGE))[0]
    voted = model_of_page(page, job.data, met)
    score = job.tested(PAGE, voted)
    built = Build(folder.path, page, found, score, job.data.classes, complete=complete)
    if page_only:
        return built

    wide = None
    try:
        rival = found.validation if page.dimensions else 0
        wide = most_accurate(job.stage("best"), head, rival, recall)
    except OutOfTime:
        say("there was no time to fit a wider model than the page")
        built = replace(built, complete=False)
    if not (wide or page.dimensions):
        return built
    best_text, best = wide or (text, voted)
    files = folder.write_models(voted if page.dimensions else None, best_text, best)
    built = replace(
        built, best=best, best_score=job.tested("best.model", best), files=(PAGE, *files)
    )
    try:
        _write_report(job.stage("report"), folder, built, with_best=bool(wide))
    except OutOfTime:
        return replace(built, complete=False)
    return replace(built, files=(*built.files, "report.html"))


def _is_uneven(pictures: Pictures) -> bool:
    """Refuses pictures that are too few to choose anything by."""
    counts = np.unique(pictures.labels, return_counts=True)[1]
    if counts.max() < 2:
        raise DataError(
            "each class has one training picture, so none can be held out to choose by;"
            " a build needs at least three pictures of a class, and does better with thirty"
        )
    return bool(counts.max() >= _UNEVEN * counts.min())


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
    design = Design.of(sizes[0], tints_of(pictures.rule()), required)
    if any(
        s.columns and s.detector.pooling.kept[0][3:] != s.detector.pooling.grid
        for s in base.sentences
    ):
        design = replace(design, place="grid")  # The user's own sentences have places.
    asked_for = design, sizes, settings.class_weight, bool(base.layers), sample.fingerprint()
    trials = iter(range(1000))

    def tick() -> None:
        limits.part(CHOOSING).check_time()
        progress("suiting the model to the pictures", next(trials), None)

    chooser = Chooser(
        sample, pictures.classes, settings.class_weight, len(rows) / len(steering), tick
    )
    improved = chooser.designs(design, sizes, may_ignore=not base.layers)
    return folder.design(asked_for, chain([design], improved))


def _suited(settings: Settings, design: Design) -> Settings:
    """The page's search under this design."""
    fewer = 3 if design.place == "grid" else 4 if design.first_words == "suffice" else 1
    return changed(
        settings,
        words=usual_words(design.scales, design.tints),
        scales=design.scales,
        contrast=design.contrast,
        ignore=design.ignore,
        variation=design.variation,
        grid=None if design.place == "grid" else 1,
        crop=round(design.rim / usual_cell(design.size)),
        candidates=max(8, CANDIDATES // fewer),
    )


def _write_report(job: Job, folder: BuildFolder, built: Build, with_best: bool) -> None:
    def progress(text: str, done: float, total: float | None) -> None:
        job.limits.check_time()
        job.progress(text, done, total)

    assert built.best
    progress("starting", 0, None)
    has_page = bool(built.page.dimensions)
    with folder.files.replacing("report.html") as scratch:
        write_report(
            changed(built.search, graph=built.page) if has_page else built.best,
            scratch,
            data=job.data,
            compare={"best.model": built.best} if with_best and has_page else (),
            metric=job.settings.metric,
            redundancy=False,
            title=Path(job.data.name).name,
            progress=progress,
        )


def _notes(job: Job, chosen: bool, is_uneven: bool) -> list[str]:
    notes, design, aside = [*job.data.notes], job.design, len(job.aside)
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
    return [*notes, chosen_note(design, chosen)]
