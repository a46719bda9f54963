import pickle
import warnings
from pathlib import Path

import pytest

import sightword as sw
from sightword.graph.kinds.expand import Expander

SNAPSHOTS = [
    tuple(case.split("\n-----\n"))
    for case in (Path(__file__).parent / "diagnostics.txt").read_text("utf-8").split("=====\n")
]


def message(text):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            sw.compile_spec(text, file="a.sight")
        except sw.SpecError as error:
            return str(error)
    return "\n".join(str(warning.message) for warning in caught)


@pytest.mark.parametrize(("text", "expected"), SNAPSHOTS, ids=[text for text, _ in SNAPSHOTS])
def test_whole_messages(text, expected):
    assert message(text) + "\n" == expected


def test_an_error_is_data_and_can_be_pickled():
    with pytest.raises(sw.SpecError) as caught:
        sw.compile_spec("corner\r\n\tjunction 30 95")
    (found,) = pickle.loads(pickle.dumps(caught.value)).diagnostics
    assert (found.line, found.column, found.width) == (2, 14, 2)
    assert found.reason == "there is no `edge 95`"


def test_a_repeat_is_left_out():
    with pytest.warns(sw.SpecWarning, match="line 2 repeats a sentence of line 1"):
        assert sw.compile_spec("junction all\njunction 90 30") == sw.read_spec("junctions")


def _tower(levels, body):
    lines = [f"define d{n + 1}: {body.format(f'd{n}')}" for n in range(levels)]
    return "\n".join(["define d0: corner", *lines, f"d{levels}"])


LIMITS = {
    "at most 1,000,000 characters": "#\n" * 500_001,
    "the limit is 20,000": "corner" + " or corner" * 2_000,
    "parentheses nest deeper than the limit, 32": "(" * 5_000 + "corner" + ")" * 5_000,
    "may nest at most 32 deep": "corner" + " unless edge 0" * 500,
    "at most 1,000 terms": _tower(30, "{0} and {0} at 1,0"),
    "definitions may nest at most 32 deep": _tower(200, "{0} at 1,0"),
    "nest at most 32 deep": _tower(20, "(" * 30 + "{0}" + ")" * 30),
    "`all` makes 1,679,616 sentences": " and ".join(["edge all"] * 8),
    "at most 1,000,000 dimensions": "junction all grid=1000",
    "it must be a whole number from 1 up to 10000": "layer a rounds=1e6\nx: x or ink",
    "with its turns and rounds, the spec unfolds": "layer a rounds=9000\nx: x at 1,0 with any turn",
    "more than 100,000 terms, the limit": _tower(9, "{0} and {0} at 1,2")
    + " with mirror with any turn\nd9 at 1,0 with mirror with any turn\norientations=36",
    "128 forms deep through names": "n0: edge 0\n"
    + "".join(f"n{n + 1}: n{n} at 1,0\n" for n in range(500))
    + "n500 with mirror",
    "a sentence may nest at most": "ink" + " with any turn" * 1_000,
    "at most 100 layers": "".join(f"layer l{n}\ncorner\n" for n in range(101)),
    "stopped after 100 mistakes": "?\n" * 100_000,
}


@pytest.mark.parametrize("cause", LIMITS)
def test_limits_name_their_cause(cause):
    found = message(LIMITS[cause])
    assert cause in found
    assert len(found) < 20_000


@pytest.mark.parametrize(
    ("line", "count", "cause"),
    [
        ("ink at {x},{y}", 20_001, "20,000 detectors"),
        ("junction all at {x},{y} orientations=12", 304, "20,000 detectors"),
        ("ink at {x},{y}" + " or ink" * 100, 991, "100,000 terms"),
        ("d5 at {x},{y}", 1053, "100,000 terms"),
    ],
)
def test_a_spec_just_past_a_limit_is_refused_from_one_line(monkeypatch, line, count, cause):
    made, sentences = [], Expander.sentences
    monkeypatch.setattr(Expander, "sentences", lambda *a: made.append(1) or sentences(*a))
    lines = [line.format(x=1 + n % 500, y=1 + n // 500) for n in range(count)]
    text = "\n".join([_tower(5, "{0} and {0} at 1,2")[:-2], "layer a grid=1", *lines])
    assert cause in message(text) and len(made) <= 1


def test_a_file_that_is_not_utf8(tmp_path):
    path = tmp_path / "a.sight"
    path.write_text("junction 30° 90°", encoding="utf-16")
    with pytest.raises(sw.SpecError, match=r"a\.sight: error: this file is not UTF-8 text"):
        sw.read_spec(path)


def test_a_missing_best_sight_is_not_taken_from_the_bundled_specs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert sw.read_spec("specs/depth/full.sight") == sw.read_spec("full")
    with pytest.raises(sw.SpecError, match="no such file or bundled spec"):
        sw.read_spec("full.sight")
