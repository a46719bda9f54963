"""One HTML file that needs no network: what a spec, a search or a trained network does."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ...data.load import Data, as_dataset
from ...data.marked.load import MarkedSet, load_marked
from ...errors import SightwordError
from ...files import check_writable, output_suffix, write_text
from ...graph.graph import Graph
from ...models.baselines.baseline import Baseline
from ...models.finding.fit import check_unused
from ...models.model import Model
from ...models.opener import graph_of, model_of, open_all, open_model
from ...models.reading import data_for
from ...models.scoring.compare import Progress
from ...models.scoring.metrics import metric_name
from ...runtime.network import Network
from ...search.folder import open_run
from ...search.result import SearchResult
from ..probe.curves import TuningCurves
from ..probe.layers import Preprocess
from ..probe.targets import Probed, open_probed
from .finding import write_finding_report
from .render import asset, rendered
from .sections import Request, network_sections, spec_sections
from .sprites import Sprites
from .tuning import tuning_view


def write_report(
    target: Probed | SearchResult | TuningCurves,
    path: str | os.PathLike[str],
    *,
    data: Data | MarkedSet | None = None,
    compare: Probed | Iterable[Probed | tuple[str, Probed]] | Mapping[str, Probed] = (),
    split: str | None = None,
    seeds: int | None = None,
    metric: str | None = None,
    redundancy: bool = True,
    layer: str | None = None,
    size: int | tuple[int, int] | None = None,
    preprocess: Preprocess | None = None,
    title: str | None = None,
    progress: Progress | None = None,
) -> None:
    """Write a report on a spec, a model, a search folder, a baseline, a module or tuning curves.

    With ``data`` it has scores too: ``split``, ``seeds`` and ``metric`` are those of
    ``score_specs``, but that a head which uses k-means gets five seeds by default. ``compare``
    adds specs, models and baselines to the ladder, and ``redundancy`` costs a fit for each
    sentence. ``layer``, ``size`` and ``preprocess`` are ``tuning_curves``'s.
    """
    check_path(path)
    subject, run, name = _open(target)
    rivals = open_all(compare, Graph, Baseline, Model)
    if isinstance(subject, Graph | Model) and graph_of(subject).finds:
        check_unused(
            {
                "--split": split,
                "--seeds": seeds not in (None, 1),
                "--metric": metric,
                "--layer": layer,
            }
        )
        if not isinstance(data, MarkedSet | str | os.PathLike | None):
            raise SightwordError("a page that finds is reported on with a folder or a zip")
        marked = data if isinstance(data, MarkedSet | None) else load_marked(data)
        models = {own: open_model(each) for own, each in rivals}
        return write_finding_report(open_model(subject), path, marked, models, run, title or name)
    assert not isinstance(data, MarkedSet)
    if data is None and (rivals or split or metric or seeds not in (None, 1)):
        raise SightwordError("--compare, --split, --seeds and --metric need --data")
    if data is not None and isinstance(subject, TuningCurves):
        raise SightwordError("a report on tuning curves takes no data; give the network instead")
    if data is not None:
        is_spec = isinstance(subject, Graph)
        data = data_for(subject, data) if is_spec else as_dataset(data, model_of(subject))
    recorded = run.settings if run else {}
    metric = metric_name(metric or recorded.get("metric", "accuracy"))
    request = Request(
        data, rivals, split, seeds, metric, recorded.get("class_weight"), redundancy,
        layer, size, preprocess, progress or (lambda *_: None),
    )  # fmt: skip
    sprites = Sprites()
    if isinstance(subject, TuningCurves):
        sections = {"probe": tuning_view([subject], sprites)}
    elif isinstance(subject, Graph | Model):
        sections = spec_sections(subject, run, request, sprites)
    else:
        sections = network_sections(subject, title or name, request, sprites)
    write_text(path, _render(title or name, sections | {"data": data, "metric": metric}, sprites))


def check_path(path: str | os.PathLike[str]) -> None:
    """Refuse, before minutes of fitting, a file that cannot be a report."""
    if output_suffix(path, ".html") not in (".html", ".htm"):
        raise SightwordError(f"cannot write {path}: a report's name must end in .html")
    check_writable(path)


def _open(target: Any) -> tuple[Any, SearchResult | None, str]:
    """What to report on, the search that made it if one did, and a name for it."""
    if isinstance(target, TuningCurves):
        return target, None, f"Layer {target.layer}"
    subject, path, search = open_probed(target.graph if isinstance(target, Network) else target)
    run = open_run(search) if isinstance(search, Path) else search
    run = run if isinstance(run, SearchResult) else None
    usual = {Graph: "A spec", Model: "A model"}.get(type(subject), type(subject).__name__)
    usual = f"Baseline {subject.kind}" if isinstance(subject, Baseline) else usual
    name = Path(path).resolve().name if path else "A search" if run else usual
    return run.graph if run else subject, run, name


def _render(title: str, sections: dict[str, Any], sprites: Sprites) -> str:
    numbers = {k: sections[k]["script"] for k in ("vocabulary", "probe") if k in sections}
    values = sections | {"numbers": numbers}
    return rendered("page.html", title, values, sprites.css(), asset("page.js"))
