"""Which sections a report has, and the measurements behind them."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from torch import nn

from ...data.dataset import Dataset
from ...data.preprocessing import Preprocessing
from ...errors import SightwordError
from ...graph.frozen import changed
from ...graph.graph import Graph
from ...graph.heads import CLUSTERED, unvoted
from ...models.baselines.baseline import Baseline
from ...models.fit import fit_model
from ...models.model import Model, answers_of, page_model
from ...models.opener import graph_of
from ...models.pages import has_votes
from ...models.reading import own_rule
from ...models.scoring.compare import Options, Progress, score_specs
from ...models.scoring.result import Score, Truth
from ...search.result import SearchResult
from ...wording import counted
from ..draw.dot import draw_graph
from ..explain.ground import ground_of
from ..explain.mistakes import mistakes_in_training, mistakes_on_test
from ..probe.curves import TuningCurves, tuning_curves
from ..probe.layers import Preprocess
from ..probe.matching import match_channels
from .charts import Scale, confusion_view
from .classes import classes_view
from .ladder import climb, designs, trained_rung, with_gains
from .mistakes import mistakes_view
from .searching import count_view, front_view, redundancy_view
from .sprites import Sprites, data_uri
from .trust import trust_view
from .tuning import tuning_view
from .vocabulary import vocabulary_view

MOST_LAYERS = 6
_CLUSTERED_SEEDS = 5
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
    seeds: int | None
    metric: str
    class_weight: str | None
    redundancy: bool
    layer: str | None
    size: int | tuple[int, int] | None
    preprocess: Preprocess | None
    progress: Progress

    def __post_init__(self) -> None:
        Options(seeds=1 if self.seeds is None else self.seeds, split=self.split)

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
        )
        | {"left_out": layers[MOST_LAYERS:]},
        "kind": _kind(graph),
        "counts": count_view(graph),
    }
    if run is not None:
        sections["front"] = front_view(run, None if data is None else ground_of(data.train.images))
    model = _as_model(subject, size, request)
    sections["known"] = model.classes if model else ()
    if model and graph.head.kind in ("votes", "ridge", "logistic"):
        sections["classes"] = classes_view(model, data, sprites)
    if data is None:
        return sections | {"vocabulary": vocabulary_view(graph, None, (), size, sprites)}
    assert model is not None
    sections |= _tried(subject, model, data, request, sprites)
    if isinstance(subject, Model):
        # Images read for a model have no test part kept from the rungs, which are fitted afresh.
        # Fitted rivals stand beside it in the scores.
        rivals = [each for each in request.rivals if not isinstance(each[1], Model)]
        request = replace(request, split="validation", rivals=rivals)
    afresh = changed(graph, head=unvoted(graph.head)) if isinstance(subject, Model) else graph
    sections["ladder"] = _ladder(afresh, data, request)
    if request.redundancy:
        sections["redundancy"] = redundancy_view(
            graph, data, request.metric, request.seeds or 1, request.progress
        )
    request.progress("vocabulary", 0, None)
    return sections | {
        "vocabulary": vocabulary_view(graph, data.train, data.classes, size, sprites)
    }


def _kind(graph: Graph) -> str:
    sentences = counted(len(graph.sentences), "sentence")
    if graph.head.kind == "votes":
        return f"A page of {sentences} and their votes"
    return f"A model of {sentences} under a {graph.head.kind} head"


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


def _tried(
    subject: Graph | Model, model: Model, data: Dataset, request: Request, sprites: Sprites
) -> dict[str, Any]:
    """How the subject, and the fitted models that it is compared with, do on held-out images."""
    name = "the page" if has_votes(model.graph) else "this model"
    rivals = {name: each for name, each in request.rivals if isinstance(each, Model)}
    for each in (model, *rivals.values()):
        if each.preprocessing.shape[1:] != data.preprocessing.shape[1:]:
            raise SightwordError(
                f"the model takes {each.preprocessing} images and these are"
                f" {data.preprocessing}; read them with load_data(..., like=model)"
            )
    if request.split == "validation" and isinstance(subject, Graph):
        (found,) = mistakes_in_training(subject, data, None, request.class_weight)
        models, split = {name: found.model}, "validation"
    else:
        found = mistakes_on_test(model, data, [*rivals.values()])
        models, split = {name: model, **rivals}, "test"
    held = found.held
    classes = (*dict.fromkeys([*found.classes, *(c for m in rivals.values() for c in m.classes)]),)
    truth, scores = Truth.of(replace(data, classes=classes), request.metric, split, held), []
    for own, each in models.items():
        answers = found.answers if each is found.model else answers_of(each, held, classes)
        score = truth.judge(own, model.graph if each is found.model else each.graph, answers[None])
        wrong = int((answers != held.targets).sum())
        scores.append({"name": own, "kind": _kind(each.graph), "score": score, "wrong": wrong})
    present = (classes[label] for label in np.unique(held.targets))
    return {
        "split": split,
        "scores": scores,
        "unknown": [each for each in present if each not in model.classes],
        "confusion": confusion_view(held.targets, found.answers, classes),
        "mistakes": mistakes_view(found, sprites, request.progress),
        "trust": trust_view(models, data, held, request.metric, request.progress),
    }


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
        sections["ladder"] = ladder = _ladder(None, data, request)
        if isinstance(network, Baseline):
            answers = next(r for r in ladder["rungs"] if r.role == "trained").score.predictions[0]
            sections["confusion"] = confusion_view(data.test.targets, answers, data.classes)
            sections["split"] = "test"
    return sections


def _ladder(graph: Graph | None, data: Dataset, request: Request) -> dict[str, Any]:
    """Without a spec, only the rivals stand on it."""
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

    is_clustered = any(each.head.kind in CLUSTERED for *_, each in found)
    seeds = request.seeds or (_CLUSTERED_SEEDS if is_clustered else 1)

    def score(graphs: dict[str, Graph]) -> list[Score]:
        options: dict[str, Any] = {
            key: getattr(request, key) for key in ("split", "metric", "class_weight")
        }
        return score_specs(graphs, data, seeds=seeds, progress=request.progress, **options)

    rungs = climb(found, score) if found else []
    rungs = with_gains(rungs, data)
    base = next((rung for rung in rungs if rung.role == "base"), None)
    rungs += [trained_rung(name, each, data, request.metric, base) for name, each in trained]
    ends = [end for rung in rungs for end in rung.score.interval]
    return {
        "rungs": rungs,
        "base": base,
        "scale": Scale(ends),
        "split": rungs[0].score.split,
        "images": rungs[0].score.images,
        "seeds": seeds,
        "is_lucky": is_clustered and seeds == 1,
    }


def _drawing(graph: Graph, size: tuple[int, int]) -> dict[str, str]:
    try:
        svg = draw_graph(graph, size=size).to_svg()
    except SightwordError as error:
        warnings.warn(f"the report has no drawing of the graph: {error}", stacklevel=2)
        return {"problem": str(error)}
    return {"source": data_uri("image/svg+xml", svg.encode())}
