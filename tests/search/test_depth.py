"""The search's forms, shapes and named parts."""

from random import Random

import numpy as np
import pytest
from scipy import ndimage

import sightword as sw
from sightword.graph.heads import Votes
from sightword.graph.nodes import Use
from sightword.graph.parts import with_parts
from sightword.graph.rewrite import repooled
from sightword.graph.trees import written
from sightword.runtime.extract import extract
from sightword.search.cost import cost_beside
from sightword.search.evaluate.images import Images
from sightword.search.frame import Frame
from sightword.search.propose.forms import FORMS
from sightword.search.propose.page_moves import PageProposer
from sightword.search.settings import Settings

NOISE = np.random.default_rng(0).integers(0, 256, (20, 1, 24, 24), np.uint8)
PART = "(edge 0 and corner at 1,0 unless ink)"


def layer(*sentences):
    return sw.compile_spec("import shapes\nlayer a cell=2 grid=2\n" + "\n".join(sentences))


def test_a_part_that_recurs_is_named_and_changes_no_value():
    graph = layer(f"{PART} with slack 2", f"pixel and {PART} with any turn", f"texture of {PART}")
    named = with_parts(graph)
    assert [s.text for s in named.sentences] == [
        "upright_part: edge 0 and corner at 1,0 unless ink",
        "upright_part with slack 2",
        "pixel and upright_part with any turn",
        "texture of upright_part",
    ]
    assert (graph.terms, named.terms) == (11, 8) and sw.compile_spec(str(named)) == named
    np.testing.assert_allclose(extract(named, NOISE), extract(graph, NOISE), atol=1e-6)
    assert "[an upright edge, together with" in named.sentences[1].english


@pytest.mark.parametrize(
    "sentences",
    [
        ["(ink and corner) with slack 1", "not (ink and corner)"],
        [f"{word} of edge 0 of corner" for word in ("texture", "edge 30", "edge 60")],
    ],
)
def test_a_part_is_not_named_if_that_saves_nothing_or_changes_its_cells(sentences):
    assert with_parts(layer(*sentences)) == layer(*sentences)


def test_a_search_writes_a_recurring_part_once():
    lines = (f"{PART} with slack 1 over {where}" for where in ("top", "bottom", "left"))
    base, options = "\n".join([*lines, "head votes"]), {"budget": 3, "passes": 0, "folds": 2}
    named, plain = (sw.search_spec(base, "digits", forms=f, **options) for f in ("parts", "none"))
    assert (named.graph.terms, plain.graph.terms) == (6, 9)
    assert "layer parts hidden" in str(named.graph) and named.score == plain.score


def test_a_part_is_paid_for_once():
    first, second = layer(PART, f"{PART} with slack 2").layers[0].detectors
    assert [cost_beside([first], parts)(second) for parts in (False, True)] == [3.5, 2]


def test_kept_maps_of_shapes_give_the_same_features():
    graph = layer("blob and tip with slack 2 light=relative", "(hole at 2,0) with any turn", "blob")
    pictures = ndimage.zoom(NOISE[..., ::4, ::4], (1, 1, 4, 4), order=0)
    images, rows = Images(pictures, "cpu", True), np.array([5, 3, 11])
    some, expected = images.features(graph, rows), extract(graph, pictures)
    assert expected.min(axis=0).shape == expected.max(axis=0).nonzero()[0].shape
    np.testing.assert_allclose(images.features(graph), expected, atol=0.05)
    assert images.features(graph)[rows].equal(some)


def test_breeding_reaches_every_form_and_only_sentences_that_can_be_written():
    settings = Settings(forms=FORMS, words=("edge all", "ink", "brightspot"))
    frame = Frame.above(sw.Graph(layers=(), head=Votes()), "clues", settings, (28, 28))
    random, proposer = Random(0), PageProposer(frame.below, settings, (28, 28), frame.cell)
    bred = random.sample(proposer.shapes(random, stuck=True), 20) + proposer.fresh(random, 60, 1)
    for _ in range(2500):
        child = proposer.mutant(random, random.choice(bred))
        bred += [child] * proposer.fits(child, 1)
    parts = [part for detector in bred for part in written(detector.node)]
    assert {"slack", "turned", "somewhere", "not", "exceeds", "of", "rank", "use"} <= {
        p.op for p in parts
    }
    assert any(detector.pooling.pool == "count" for detector in bred)
    assert any(isinstance(part, Use) and "inside" in part.call.kind for part in parts)
    few = [repooled(d, over=((0, 0), (0, 0))) for d in random.sample(bred, 80)]
    graph = frame.graph([*dict.fromkeys(few)])
    assert sw.compile_spec(graph.to_spec()) == graph


def boxes(count, seed):
    """A square outline and a spot, which is inside it (1) or beside it (0)."""
    random, labels = np.random.default_rng(seed), np.arange(count) % 2
    images = random.integers(0, 20, (count, 32, 32), np.uint8)
    for image, label in zip(images, labels, strict=True):
        box = np.zeros((32, 32), np.uint8)
        box[:15, :15], box[2:13, 2:13], box[7, 7 if label else 20] = 200, 0, 200
        box = np.roll(box, random.integers(2, 10, 2), (0, 1))
        image += np.rot90(box, random.integers(4))
    return images, labels


@pytest.mark.filterwarnings("ignore:.*near-copies")
def test_the_search_finds_a_relation_that_no_word_has():
    data = sw.load_data(boxes(300, 0))
    found = sw.search_spec(None, data, budget=1, candidates=100, passes=0, folds=2)
    assert found.score > 0.97
    assert not found.graph.layers[-1].detectors[0].node.is_simple


def test_enumerate_lists_forms_and_shapes(cli):
    def lines(*options):
        return cli("enumerate", *options).out.splitlines()

    assert lines("--kinds", "shapes")[:2] == ["end", "ell"] and len(lines("--kinds", "all")) == 33
    assert "corner and ring with slack 2" in lines("--radius", 0, "--words", "ring with slack 2")
    every = sw.vocabulary(order=3, radius=0, forms="all", repeats=False)
    assert len(every) == 35 * (1 + 3 + 1 + 3 + 4 + 1 + 3 + 7 + 1)
    some = every.sample(40)
    graph = sw.read_spec("layer1").extend(some)
    assert [d.node for d in graph.layers[-1].detectors] == [candidate.node for candidate in some]
    assert (
        "there is no form `turns`; did you mean `turn`?" in cli("enumerate", "--forms", "turns").err
    )
