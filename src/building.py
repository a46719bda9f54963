"""From data to a page, the most accurate model and a report. It uses every package below cli."""

import os
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from .compiler.compile import compile_spec
from .compiler.spec_files import Spec, as_graph
from .data.dataset import Dataset
from .data.load import Data, as_dataset
from .errors import SightwordError
from .files import write_bytes, write_text
from .graph.graph import Graph
from .models.fitting import ClassWeight, reading_options, scorer
from .models.model import Model, fit_model
from .models.pages import USUAL_VOTES, MostVotes, stating
from .models.scoring.compare import Progress, score_specs
from .models.scoring.metrics import metric_name
from .models.scoring.result import Score, Truth
from .models.starter import starter_spec
from .search.result import SearchResult
from .search.run import search_spec
from .views.report.page import write_report
from .wording import listing

PAGE_SEARCH: dict[str, Any] = {"candidates": 240}
_SHORT_PAGE = 25
"""Up to this many sentences, each is revisited twice. Longer pages get one pass, for time."""
BEST_SEARCH: dict[str, Any] = {"budget": 8, "candidates": 300, "passes": 0}
LONGEST_SIDE = 96
"""Larger pictures are shrunk to this, unless a size is given."""
_HEADS = ("ridge", "kernel")


@dataclass(frozen=True)
class Build:
    """What ``build`` left in its folder. Scores are on the test images."""

    folder: Path
    page: Graph
    search: SearchResult
    """The page's: its score, its controls and its front."""
    best: Model | None = None
    best_score: Score | None = None
    """Neither is made with ``page_only``."""


def build(
    data: Data,
    *,
    out: str | os.PathLike[str],
    sentences: int = 20,
    votes: MostVotes = USUAL_VOTES,
    page_only: bool = False,
    start: Spec | None = None,
    forms: str | Iterable[str] = "all",
    metric: str = "accuracy",
    class_weight: ClassWeight = None,
    seed: int = 0,
    minutes: float | None = None,
    memory: float | None = None,
    device: str = "cpu",
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Build:
    """Write ``page.sight``, ``front/``, ``best.sight``, ``best.model`` and ``report.html``.

    The page has at most ``sentences`` sentences, and each class at most ``votes`` votes. ``start``
    is a spec with your own sentences, and ``forms`` are those that the page may use. The other
    options are those of ``search_spec``, and hold for both searches. The same call resumes.

    >>> built = build("digits", out="digits", sentences=2, page_only=True)
    >>> built.page.dimensions, (built.folder / "page.sight").exists()
    (2, True)
    """
    if not 1 <= sentences <= 500:
        raise SightwordError(f"a page has 1 to 500 sentences, not {sentences}")
    folder, report = _folder(Path(out)), progress or (lambda *_: None)
    base = None if start is None else as_graph(start)
    dataset = at_working_size(partial(as_dataset, data), reading_options([base] if base else []))
    shared: dict[str, Any] = {"metric": metric, "class_weight": class_weight, "device": device}
    limits: dict[str, Any] = {
        "seed": seed,
        "minutes": minutes,
        "memory": memory,
        "scheduler": scheduler,
    }

    def stage(name: str) -> Progress:
        return lambda text, done, total: report(f"{name}: {text}", done, total)

    runs = folder / "searches"
    found = search_spec(
        base, dataset, out=runs / "page", head="votes", budget=sentences, votes=votes, forms=forms,
        passes=2 if sentences <= _SHORT_PAGE else 1, progress=stage("page"),
        **PAGE_SEARCH, **shared, **limits,
    )  # fmt: skip
    (folder / "front").mkdir(exist_ok=True)
    for earlier in folder.glob("front/*-sentences-*-dimensions*.sight"):
        earlier.unlink()
    for name, source in {
        "page.sight": "best.sight",
        **{p.file: p.file for p in found.front},
    }.items():
        write_bytes(folder / name, (runs / "page" / source).read_bytes())
    if page_only:
        return Build(folder, found.graph, found)

    starter = compile_spec(starter_spec(dataset))
    wider = search_spec(
        starter,
        dataset,
        out=runs / "best",
        progress=stage("best"),
        **BEST_SEARCH,
        **shared,
        **limits,
    )
    graph = _most_accurate(found, wider.graph, dataset, shared, stage("best"))
    report("best: fitting", 0, None)
    model = fit_model(graph, dataset, seed=seed, class_weight=class_weight, device=device)
    write_text(
        folder / "best.sight", f"# The most accurate spec that sightword build found.\n{graph}"
    )
    model.save(folder / "best.model")
    answers = scorer(graph, model.head, device)(dataset.test.images).argmax(axis=1)[None]
    score = Truth.of(dataset, metric_name(metric)).judge("best.model", graph, answers)
    write_report(
        found if found.graph.dimensions else starter,
        folder / "report.html",
        data=dataset,
        compare={"best.sight": graph} if graph.dimensions and graph != found.graph else (),
        redundancy=False,
        title=Path(dataset.name).name,
        progress=stage("report"),
    )
    return Build(folder, found.graph, found, model, score)


def at_working_size(load: Callable[..., Dataset], stated: Mapping[str, Any]) -> Dataset:
    """The data, read again at a smaller size if its pictures are large and no size is given."""
    data = load(**stated)
    size = data.preprocessing.shape[1:]
    if max(size) <= LONGEST_SIDE or "size" in stated:
        return data
    with warnings.catch_warnings(action="ignore"):  # They have just been given.
        return load(
            **stated, size=[max(1, round(side * LONGEST_SIDE / max(size))) for side in size]
        )


def _folder(folder: Path) -> Path:
    """Refuse a folder in which something of the user's would be replaced."""
    if folder.exists() and not folder.is_dir():
        raise SightwordError(f"{folder} is a file; a build needs a folder")
    page, own = folder / "page.sight", folder / "searches/page/best.sight"
    if page.exists() and own.exists() and page.read_bytes() != own.read_bytes():
        raise SightwordError(
            f"{page} has been edited, and would be replaced; move it, or build in another folder"
        )
    outputs = ("page.sight", "best.sight", "best.model", "report.html", "front")
    if not own.parent.exists() and (
        taken := [name for name in outputs if (folder / name).exists()]
    ):
        raise SightwordError(
            f"{folder} already holds {listing(taken, 'and')}; build in another folder"
        )
    return folder


def _most_accurate(
    page: SearchResult, wide: Graph, data: Dataset, options: Mapping[str, Any], progress: Progress
) -> Graph:
    """The wide spec under its best head, unless the page does as well on held-out images."""
    graphs = {head: stating(wide.with_head(head), data.preprocessing) for head in _HEADS}
    where: dict[str, Any] = {"folds": page.folds} if page.folds else {"split": "validation"}
    scores = score_specs(graphs, data, progress=progress, **where, **options)
    best = max(scores, key=lambda score: score.value)
    return graphs[best.spec] if best.value > page.validation else page.graph
