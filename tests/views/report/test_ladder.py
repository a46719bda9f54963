import numpy as np
import pytest

import sightword as sw
from sightword.views.report.charts import Scale, confusion_view
from sightword.views.report.ladder import designs


def computes(graph):
    return [(y.cell, y.hidden, [(d.node, d.pooling) for d in y.detectors]) for y in graph.layers]


def test_the_full_specs_ladder_is_the_articles():
    found = designs(sw.read_spec("depth/full"), (1, 28, 28))
    assert [name for name, _, _ in found][1:3] == ["layer edges", "+ shapes: junction"]
    rungs = "pixels layer1 junctions continuations bends full layer2-alone geomean"
    for (_, _, graph), rung in zip(found, rungs.split(), strict=True):
        assert computes(graph) == computes(sw.read_spec(f"depth/{rung}")), rung


@pytest.mark.parametrize(
    ("spec", "names"),
    [
        ("depth/layer1", ["layer edges"]),
        ("depth/layer2-alone-geomean", ["layer shapes", "all, with and=min"]),
        ("layer a\npixel\nlayer b hidden\nink", ["layer a"]),
        (
            "junction 0 90\njunction 0 90 and=geomean",
            ["layer edges", "+ shapes: junction", "shapes alone", "all, with and=geomean"],
        ),
        (
            "define near: b or pixel\nlayer a\npixel\nlayer m\nb: ink\nlayer top\nnear",
            ["layer a", "+ m", "+ top: near", "top alone"],
        ),
    ],
)
def test_any_spec_has_a_ladder(spec, names):
    graph = sw.read_spec(spec) if spec.startswith("depth") else sw.compile_spec(spec)
    pixels, *found = designs(graph, (3, 200, 20))
    assert [name for name, _, _ in found] == names
    assert pixels[2].dimensions == 3 * 28 * 20
    assert [g for _, role, g in found if role != "variant"][-1].dimensions == graph.dimensions


def test_of_many_classes_the_most_confused_are_shown():
    labels = np.arange(100).repeat(2)
    predictions = labels.copy()
    predictions[[198, 199, 140]] = 98, 98, 3
    view = confusion_view(labels, predictions, [f"c{n}" for n in range(100)])
    rows = {each["name"]: each["counts"] for each in view["rows"]}
    assert len(rows) == 30
    assert rows["c99"][-2:] == [2, 0]
    assert view["commonest"] == [("c98", "c99", 2), ("c3", "c70", 1)]


def test_a_scale_has_round_ends_even_for_one_value():
    scale = Scale([0.812, 0.868])
    assert (scale.ticks, scale(0.82)) == ([0.8, 0.82, 0.84, 0.86, 0.88], 25)
    assert all(0 <= Scale([value])(value) <= 100 for value in (0, 1, 343))
