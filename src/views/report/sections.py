"""Which sections a report has, and the measurements behind them."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from torch import nn

from ...data.dataset import Dataset
from ...data.preprocessing import Preprocessing
from ...errors import SightwordError
from ...graph.frozen import changed
from ...graph.graph import Graph
from ...graph.heads import unvoted
from ...models.baselines.baseline import Baseline
from ...models.fit import fit_model
from ...models.held_out import held_out_parts
from ...models.model import Model, page_model
from ...models.opener import graph_of
from ...models.pages import classes_of, has_votes
from ...models.reading import own_rule
from ...models.scoring.compare import Options, Progress, new_images, score_specs
from ...models.scoring.result import Score
from ...search.result import SearchResult
from ..draw.dot import draw_graph
from ..explain.ground import ground_of
from ..probe.curves import TuningCurves, tuning_curves
from ..probe.layers import Preprocess
from ..probe.matching import match_channels
from .charts import Scale, confusion_view
from .classes import classes_view
from .ladder import climb, designs, trained_rung, with_gains
from .searching import count_view, front_view, redundancy_view
from .sprites import Sprites, data_uri
from .trust import trust_view
from .tuning import tuning_view
from .vocabulary import vocabulary_view

MOST_LAYERS = 6
MATCHED = """
layer words grid=1
  edge all
  rise all
  brightline all
  darkline all
  corner
  pixel
  blank
layer shapes cell=2 grid=1
  junction all
  continuation all
  bend all
  stripe all
"""
"""The detectors after which trained channels are named."""
MATCHED_PIXELS = 300_000
Rivals = list[tuple[str, Graph | Baseline | Model]]


@dataclass(frozen=True)
class Request:
    """The options of ``write_report``."""

    data: Dataset | None
    rivals: Rivals
    split: str | None
    seeds: int
    metric: str
    class_weight: str | None
    redundancy: bool
    layer: str | None
    size: int | tuple[int, int] | None
    preprocess: Preprocess | None
    progress: Progress

    def __post_init__(self) -> None:
        Options(seeds=self.seeds, split=self.split)

    def probe(self, model: Any, layer: str | None, rim: int = 1) -> TuningCurves:
        """Without the maps' outer ``rim`` rings, unless they are too small to spare them."""
        measure = partial(tuning_curves, model, layer, size=self.size, preprocess=self.preprocess)
        try:
            return measure(crop=rim)
        except SightwordError:
            return measure()


def spec_sections(
    subject: Graph | Model, run: SearchResult | None, request: Request, sprites: Sprites
) -> dict[str, Any]:
    graph, data = graph_of(subject), request.data
    if not graph.dimensions:
        raise SightwordError("the page has no sentences, so there is nothing to report on")
    known = subject if isinstance(subject, Model) else data
    rule = known.preprocessing if known else own_rule(graph)
    least = graph.smallest_image
    size = rule.shape[1:] if rule else (max(28, least[0]), max(28, least[1]))
    graph.check_size(*size)
    if request.size is None:
        request = replace(request, size=(min(max(28, size[0]), 64), min(max(28, size[1]), 64)))
    layers = [request.layer] if request.layer else [each.name for each in graph.layers]
    sections: dict[str, Any] = {
        "graph": graph,
        "size": size,
        "drawing": _drawing(graph, size),
        "probe": tuning_view(
            [request.probe(graph, name, _rim(graph, name, size)) for name in layers[:MOST_LAYERS]],
            sprites,
        ),
        "counts": count_view(graph),
    }
    if run is not None:
        sections["front"] = front_view(run, None if data is None else ground_of(data.train.images))
    model = _as_model(subject, size, request)
    if model and graph.head.kind in ("votes", "ridge", "logistic"):
        sections["classes"] = classes_view(model, data, sprites)
    if data is None:
        return sections | {"vocabulary": vocabulary_view(graph, None, (), size, sprites)}
    assert model is not None
    sections["trust"] = _trust(subject, model, data, request)
    if isinstance(subject, Model):
        # Images read for a model have no test part kept from the rungs, which are fitted afresh.
        request = replace(request, split="validation")
    afresh = changed(graph, head=unvoted(graph.head)) if isinstance(subject, Model) else graph
    sections["ladder"], own = _ladder(afresh, data, request)
    classes = list(dict.fromkeys([*data.classes, *classes_of(graph)]))
    if isinstance(subject, Model):
        (own,) = score_specs(subject, data, metric=request.metric)
        classes = list(dict.fromkeys([*classes, *subject.classes]))
    sections["score"] = own
    sections["confusion"] = confusion_view(own.labels, own.predictions[0], classes)
    sections["confusion"]["split"] = own.split
    if request.redundancy:
        sections["redundancy"] = redundancy_view(graph, data, request.metric, request.progress)
    request.progress("vocabulary", 0, None)
    return sections | {
        "vocabulary": vocabulary_view(graph, data.train, data.classes, size, sprites)
    }


def _rim(graph: Graph, layer: str, size: Sequence[int]) -> int:
    """The rings of a layer's cells whose words reach past the border; at most a quarter a side."""
    cell = next((each.cell for each in graph.layers if each.name == layer), 1)
    scale = max(node.style.get("scale", 1) for node in graph.nodes)
    return int(min(-(-(2 * scale - 1) // cell), min(max(28, min(size)), 64) // (4 * cell)))


def _as_model(subject: Graph | Model, size: Sequence[int], request: Request) -> Model | None:
    if isinstance(subject, Model):
        return subject
    if request.data is not None:
        with warnings.catch_warnings(action="ignore"):  # Scoring says the same.
            return fit_model(subject, request.data, class_weight=request.class_weight)
    rule = own_rule(subject) or Preprocessing(height=size[0], width=size[1])
    return page_model(subject, rule) if has_votes(subject) else None


def _trust(subject: Graph | Model, model: Model, data: Dataset, request: Request) -> dict[str, Any]:
    """Of the subject, and of the fitted models that it is compared with."""
    models = {"the page" if has_votes(model.graph) else "this model": model}
    models |= {name: each for name, each in request.rivals if isinstance(each, Model)}
    for each in models.values():
        if each.preprocessing.shape[1:] != data.preprocessing.shape[1:]:
            raise SightwordError(
                f"the model takes {each.preprocessing} images and these are"
                f" {data.preprocessing}; read them with load_data(..., like=model)"
            )
    with warnings.catch_warnings(action="ignore"):  # Scoring says the same.
        if request.split == "validation" and isinstance(subject, Graph):
            fitted, held = map(data.train.take, held_out_parts(data, None)[0])
            afresh = changed(subject, head=unvoted(subject.head))  # Its votes have seen them all.
            own = fit_model(afresh, replace(data, train=fitted), class_weight=request.class_weight)
            models, split = {next(iter(models)): own}, "validation"
        else:
            held, split = new_images(data, [*models.values()]), "test"
    return trust_view(models, data, held, request.metric, request.progress) | {"split": split}


def network_sections(
    network: Baseline | nn.Module, name: str, request: Request, sprites: Sprites
) -> dict[str, Any]:
    data = request.data
    if data is not None and request.size is None and not isinstance(network, Baseline):
        request = replace(request, size=data.preprocessing.shape[1:])
    curves = request.probe(network, request.layer)
    if data is None:
        return {"probe": tuning_view([curves], sprites)}
    height, width = data.preprocessing.shape[1:]
    sample = data.train.take(slice(max(20, MATCHED_PIXELS // (height * width))))
    matches = match_channels(
        network, MATCHED, sample, layer=request.layer, preprocess=request.preprocess
    )
    sections: dict[str, Any] = {"probe": tuning_view([curves], sprites, matches)}
    if isinstance(network, Baseline):
        request = replace(request, rivals=[(name, network), *request.rivals])
    if request.rivals:
        sections["ladder"] = ladder = _ladder(None, data, request)[0]
        if isinstance(network, Baseline):
            answers = next(r for r in ladder["rungs"] if r.role == "trained").score.predictions[0]
            sections["confusion"] = confusion_view(data.test.targets, answers, data.classes)
            sections["confusion"]["split"] = "test"
    return sections


def _ladder(graph: Graph | None, data: Dataset, request: Request) -> tuple[dict[str, Any], Any]:
    """The ladder, and the Score of the spec itself. Without a spec, only the rivals stand on it."""
    trained = [(name, each) for name, each in request.rivals if not isinstance(each, Graph)]
    if trained and request.split == "validation":
        raise SightwordError(
            f"{trained[0][0]} was trained on the validation images too, so it can stand only on"
            " the ladder of a spec that is scored on test images"
        )
    if trained and data.train is data.test:
        warnings.warn(
            f"{data.name} has no test part, so images that were trained on may be scored",
            stacklevel=2,
        )
    found = designs(graph, data.preprocessing.shape) if graph else []
    for name, each in request.rivals:
        if isinstance(each, Graph):
            found.append((name, "variant" if found else "base", each))

    def score(graphs: dict[str, Graph]) -> list[Score]:
        options: dict[str, Any] = {
            key: getattr(request, key) for key in ("seeds", "split", "metric", "class_weight")
        }
        return score_specs(graphs, data, progress=request.progress, **options)

    rungs, own = climb(found, score) if found else ([], None)
    rungs = with_gains(rungs, data)
    base = next((rung for rung in rungs if rung.role == "base"), None)
    rungs += [trained_rung(name, each, data, request.metric, base) for name, each in trained]
    ends = [end for rung in rungs for end in rung.score.interval]
    view = {
        "rungs": rungs,
        "base": base,
        "scale": Scale(ends),
        "split": own.split if own else "test",
        "images": own.images if own else len(data.test),
        "seeds": request.seeds,
    }
    return view, own


def _drawing(graph: Graph, size: tuple[int, int]) -> dict[str, str]:
    try:
        svg = draw_graph(graph, size=size).to_svg()
    except SightwordError as error:
        warnings.warn(f"the report has no drawing of the graph: {error}", stacklevel=2)
        return {"problem": str(error)}
    return {"source": data_uri("image/svg+xml", svg.encode())}
