import pytest
from hypothesis import given
from strategies import ARTICLE_WORDS, DEFINITION, expressions

import sightword as sw
from sightword.graph import rewrite
from sightword.graph.frozen import changed
from sightword.graph.nodes import Ref
from sightword.graph.trees import shift, substitute

pytestmark = pytest.mark.filterwarnings("ignore::sightword.SpecWarning")


def node(text):
    return (
        sw.compile_spec(f"{DEFINITION}\nlayer a\nx: pixel\nlayer b\n{text}")
        .layers[1]
        .detectors[0]
        .node
    )


@given(expressions(ARTICLE_WORDS, 6, ("x",)))
def test_shifting_a_node_is_shifting_its_text(text):
    assert shift(node(text), 2, -1) == node(f"({text}) at 2,-1")
    assert substitute(node(text), lambda part: part) == node(text)


@pytest.mark.parametrize(
    ("before", "part", "after"),
    [
        ("x at 1,0 and corner", "edge 0 and edge 30", "(edge 0 and edge 30) at 1,0 and corner"),
        ("x or corner", "corner", "corner"),
        ("corner unless x at 1,1 k=2", "edge 0 at -1,-1", "corner unless edge 0 k=2"),
    ],
)
def test_substituting_for_a_name(before, part, after):
    new = substitute(node(before), lambda n: node(part) if n == Ref(name="x") else n)
    assert new == node(after)


def test_replacing_forgets_a_kind_that_no_longer_says_the_node_and_merges_twins():
    graph = sw.compile_spec(f"{DEFINITION}\ntee 0\ntee 30")
    pooled = rewrite.replace(graph, lambda d: rewrite.repooled(d, pool="max"), "shapes")
    assert pooled == sw.compile_spec(f"{DEFINITION}\ntee 0 pool=max\ntee 30 pool=max")
    merged = rewrite.replace(graph, lambda d: changed(d, node=node("corner")), "shapes")
    assert merged == sw.compile_spec(f"{DEFINITION}\ncorner")


def test_an_added_layer_is_validated():
    whole = sw.compile_spec("layer a\nx: pixel\nlayer b\nx")
    assert rewrite.add(changed(whole, layers=whole.layers[:1]), whole.layers[1]) == whole
    with pytest.raises(ValueError, match="there is no sentence `x`"):
        rewrite.add(sw.read_spec("layer1"), whole.layers[1])
