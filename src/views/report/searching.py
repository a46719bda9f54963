"""Choosing sentences: how many there are, which are synonyms, and what a search found."""

import math
from typing import Any

from ...data.dataset import Dataset
from ...graph.describe.names import Sentence, exact_of
from ...graph.describe.places import plain_place
from ...graph.describe.plain import Phrasebook
from ...graph.describe.things import Ground
from ...graph.graph import Graph
from ...graph.heads import CLUSTERED
from ...models.scoring.compare import Progress
from ...search.propose.vocabulary import vocabulary
from ...search.redundancy import redundancy
from ...search.result import SearchResult, verdict
from ...wording import listing
from .charts import Scale


def count_view(graph: Graph) -> list[tuple[str, int, float]]:
    """The spec's own vocabulary beside the sentences that could be written with it."""
    counts = [
        ("terms: first words and named sentences", len(vocabulary(graph, order=1, radius=0))),
        (
            "combinations of terms in this spec",
            sum(s.detector.node.extent[0] > 1 for s in graph.sentences),
        ),
        ("pairs of terms within one cell", len(vocabulary(graph, order=2, radius=1))),
        ("triples within one cell", len(vocabulary(graph, order=3, radius=1))),
        (
            "triples within two cells, with unless",
            len(vocabulary(graph, order=3, radius=2, unless=True)),
        ),
    ]
    most = math.log1p(max(count for _, count in counts))
    return [(name, count, round(100 * math.log1p(count) / most, 1)) for name, count in counts]


def redundancy_view(
    graph: Graph, data: Dataset, metric: str, seeds: int, progress: Progress
) -> dict[str, Any]:
    rows = redundancy(graph, data, metric=metric, seeds=seeds, progress=progress)
    ends = [0.0, *(end for row in rows for end in (row.low, row.high))]
    lowest = {each.name for each in graph.sentences if each.layer.name == graph.layers[0].name}
    return {
        "rows": rows,
        "lowest": lowest,
        "scale": Scale(ends),
        "is_lucky": seeds == 1 and graph.head.kind in CLUSTERED,
    }


def front_view(run: SearchResult, ground: Ground) -> dict[str, Any]:
    """Score against size, and the winner against its controls."""
    shown = [each for each in run.graph.sentences if each.columns]
    english = Phrasebook(run.graph.sentences, ground).headings(shown)
    return {
        "run": run,
        "verdict": verdict(run),
        "changed": bool(run.sentences or run.tuned or run.dropped),
        "found": [
            (text, _with_places(each, english[each]), exact_of(each))
            for text, each in zip(run.sentences[::-1], shown[::-1], strict=False)
        ][::-1],
        "x": Scale((point.terms or 0 for point in run.front), whole=True),
        "y": Scale(point.score for point in run.front),
        "scale": Scale([0.0, *(end for each in run.controls for end in (each.low, each.high))]),
    }


def _with_places(sentence: Sentence, english: str) -> str:
    regions = sentence.detector.pooling.kept
    if len(regions) == 1:
        return english
    places = [*dict.fromkeys(plain_place(region).where for region in regions)]
    where = listing(places, "and") if len(places) <= 3 else f"in each of {len(regions)} regions"
    return f"{english}, {where}"
