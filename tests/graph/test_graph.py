import json
import pickle

import pytest
from pydantic import ValidationError

import sightword as sw


def test_equal_nodes_are_one():
    graph = sw.compile_spec("junction 0 90\nedge 90 and edge 0 unless corner")
    assert [node.op for node in graph.nodes].count("and") == 1
    assert len(graph.nodes) == 9


def test_a_graph_is_frozen_and_survives_pickling():
    graph = sw.read_spec("garments")
    with pytest.raises(ValidationError, match="frozen"):
        graph.layers = ()
    assert graph.columns
    assert pickle.loads(pickle.dumps(graph)) == graph


def test_a_copy_is_validated_and_not_stale():
    graph = sw.read_spec("full")
    assert graph.dimensions == 871
    assert graph.model_copy(update={"layers": graph.layers[:1]}).dimensions == 343
    with pytest.raises(ValueError, match="two layers have the same name"):
        graph.model_copy(update={"layers": graph.layers * 2})


def _edited(path, value):
    data = json.loads(sw.read_spec("garments").to_json())
    *parents, last = path
    target = data
    for key in parents:
        target = target[key]
    target[last] = value
    return data


SHAPES, PARTS = ("layers", 1), ("layers", 2)
FIRST = (*SHAPES, "detectors", 0)


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        ((*FIRST, "node"), {"op": "ref", "name": "cuff"}, "there is no sentence `cuff`"),
        ((*SHAPES, "detectors", -1, "node"), {"op": "ref", "name": "hem"}, "allow a cycle"),
        ((*FIRST, "node"), {"op": "word", "name": "edge", "value": 95}, "there is no `edge 95`"),
        ((*FIRST, "node"), {"op": "word", "name": "blob"}, "there is no word `blob`"),
        ((*FIRST, "pooling", "grid"), [0, 4], "greater than or equal to 1"),
        ((*FIRST, "pooling", "regions"), [[4, 0]], "some of those of the 4×4 grid"),
        ((*FIRST, "name"), "hem", "the same name"),
        ((*FIRST, "name"), "unless", "is a keyword"),
        ((*FIRST, "call"), {"kind": "tee", "arguments": [0]}, "does not match its definition"),
        ((*PARTS, "cell"), 3, "not a multiple"),
        (("definitions",), ["define tee a: tee a"], "in terms of itself"),
        (("head", "per_class"), 0, "greater than or equal to 1"),
        (("colour",), 1, "not permitted"),
    ],
)
def test_json_and_python_are_validated_like_text(path, value, message):
    data = _edited(path, value)
    with pytest.raises(sw.SpecError, match=message) as caught:
        sw.Graph.from_json(json.dumps(data))
    assert "pydantic" not in str(caught.value)
    with pytest.raises(ValueError, match=message):
        sw.Graph(**data)


def test_a_newer_version_is_refused():
    with pytest.raises(sw.SpecError, match="version 3; this Sightword reads version 2"):
        sw.Graph.from_json(json.dumps(_edited(("version",), 3)))


def test_the_schema_describes_the_json():
    schema = sw.Graph.json_schema()
    assert schema["properties"].keys() == json.loads(sw.read_spec("full").to_json()).keys()
    assert {"Word", "Shift", "And", "Or", "Unless", "Ref"} <= schema["$defs"].keys()


def test_version_1_samples_still_open(root):
    samples = root / "tests/samples"
    stored = sw.Graph.from_json((samples / "graph-v1.json").read_bytes())
    assert stored == sw.read_spec(samples / "spec-v1.sight")
    assert stored.content_hash == "7489287c75c2cee00ffa42e220f05c7fcd9fea74a0dba7d9698846ec004bd586"


@pytest.mark.parametrize(
    ("base", "sentence", "layers"),
    [
        ("layer1", "corner and edge 0", {"edges": 7, "shapes": 1}),
        ("junction 0 90", "bend all", {"edges": 7, "shapes": 7}),
        ("junction 0 90", "edge 90 and edge 0", {"edges": 7, "shapes": 1}),
        ("x: junction 0 90", "x at 1,0", {"edges": 7, "shapes": 1, "shapes2": 1}),
    ],
)
def test_extend(base, sentence, layers):
    graph = sw.read_spec(base) if base == "layer1" else sw.compile_spec(base)
    extended = graph.extend([sentence])
    assert {layer.name: len(layer.detectors) for layer in extended.layers} == layers
    assert extended.layers[0] == graph.layers[0]


def test_extending_layer_1_gives_the_article_s_second_layer():
    assert sw.read_spec("layer1").extend(["junction all"]) == sw.read_spec("junctions")
