"""What the editor computes and writes, without a browser."""

import codecs
import http.client
import json
import signal
import subprocess
import sys
import time
from urllib.parse import urlsplit

import numpy as np
import pytest
import scratches
from bars import SPEC, write_npz
from hypothesis import given
from hypothesis import strategies as st

import sightword as sw
from sightword.data.marked.load import load_marked
from sightword.editor import naming
from sightword.editor.session import Session
from sightword.editor.spec_file import THEIRS, SpecFile, merged
from sightword.models.opener import open_model

PAGE = """\
layer clues grid=3
  flat: edge 90 over all  # Kept.
  upright: edge 0
    says "upright"

head votes
"""


@pytest.fixture
def data(tmp_path):
    return str(write_npz(tmp_path / "bars.npz", 150, noise=150))


def opened(folder, text, source, **options):
    if text is not None:
        (folder / "a.sight").write_text(text)
    return Session(folder / "a.sight", str(source), {}, **options)


def finished(session, state):
    while "stage" in state:
        time.sleep(0.02)
        state = session.job()
    assert "problem" not in state, state
    return state["text"]


def test_the_server_answers_only_its_own_page(tmp_path, data):
    (tmp_path / "private.txt").write_text("private")
    command = sys.executable, "-m", "sightword", "edit", tmp_path / "a.sight", "--data", data
    with subprocess.Popen(
        [*command, "--no-browser", "--port", "0"], stdout=subprocess.PIPE, text=True
    ) as editor:
        try:
            address = urlsplit(editor.stdout.readline().strip())

            def status(path, body=None, **headers):
                own = http.client.HTTPConnection(address.netloc, timeout=60)
                own.request("POST" if body else "GET", path, body, headers)
                return own.getresponse().status

            root, before = address.path, (tmp_path / "a.sight").read_text()
            change = json.dumps({"text": "pixel", "base": before})
            assert address.hostname == "127.0.0.1" and len(root) > 20 and status(root) == 200
            assert status("/") == status("/guess/") == status("/do/save", change) == 403
            assert status(root, Host="example.org") == 403
            assert status(f"{root}do/save", change, Origin="http://example.org") == 403
            assert status(f"{root}codemirror/{'../' * 12}{tmp_path}/private.txt") == 404
            assert status(f"{root}do/_compiled", change) == 404
            assert status(f"{root}do/save", "[") == status(f"{root}do/save", '{"a": 1}') == 400
            assert (tmp_path / "a.sight").read_text() == before
            assert status(f"{root}do/save", change) == 200
            assert (tmp_path / "a.sight").read_text() == "pixel"
        finally:
            editor.send_signal(signal.SIGINT)
    assert editor.returncode == 0


def test_typed_text_imports_nothing_from_outside_its_folder(tmp_path, data):
    (own := tmp_path / "own").mkdir()
    for folder in (tmp_path, own):
        (folder / "kinds.sight").write_text("define cross: edge 0 and edge 90\n")
    session = opened(own, SPEC, data)
    assert "html" in session.look('import "kinds.sight"\nlayer a\ncross', 0, 1)
    refused = session.look('import "../kinds.sight"\nlayer a\ncross', 0, 1)
    assert "html" not in refused and "outside" in refused["mistakes"][0]["reason"]


def test_only_a_changed_sentence_is_measured_again(tmp_path, data, monkeypatch):
    session, measured, extract = opened(tmp_path, SPEC, data), [], naming.extract
    assert len(session._bench.data.test) == 0
    session.score(SPEC)
    monkeypatch.setattr(naming, "extract", lambda g, x: measured.append(g) or extract(g, x))
    session.score(SPEC.replace("edge all", "edge all\nborder"))
    assert [[s.text for s in graph.sentences] for graph in measured] == [["border"]]


def test_the_score_is_that_of_score(tmp_path, data):
    spec = "layer a grid=2\npixel\nedge 30\nhead ridge"
    bench = opened(tmp_path, SPEC, data)._bench
    scored = bench.scored(sw.compile_spec(spec), sw.compile_spec(SPEC))
    ours, saved = sw.score_specs([spec, SPEC], data, split="validation", folds=5)
    (figure,) = scored.figures
    assert figure.value == pytest.approx(ours.value) and 0.2 < ours.value < 1
    assert figure.difference[0] == pytest.approx(ours.value - saved.value)
    assert scored.wrong_count == round((1 - ours.value) * 150)


def test_a_suggestion_is_added_and_the_rest_stays(tmp_path, data):
    text = "# Mine.\nlayer a grid=1 normalise=none\n  pixel  # Too.\n\nhead ridge\n"
    session = opened(tmp_path, text, data)
    longer = finished(session, session.suggest(text))
    assert [line for line in longer.split("\n") if line and line in text] == [
        line for line in text.split("\n") if line
    ]
    before, after = sw.score_specs([text, longer], data, split="validation", folds=5)
    assert after.value > before.value + 0.2


def test_a_rectangle_changes_one_clause(tmp_path, data):
    session = opened(tmp_path, PAGE, data)
    seen = session.look(PAGE, 0, 3)
    assert seen["chosen"] == 1 and "drag a rectangle" in seen["mistakes"][0]["hint"]
    text = session.place(PAGE, 1, (0, 1), (2, 2))["text"]
    assert text == PAGE.replace("edge 0", "edge 0 over r0-1c2")
    assert session.place(text, 0, (1, 1), (1, 1))["text"] == text.replace("all", "r1c1")
    with pytest.raises(sw.SightwordError, match="outside the 3×3 grid"):
        session.place(text, 0, (0, 3), (0, 0))
    plain = 'layer a grid=3\nedge 0 says "over all"\n'
    assert session.place(plain, 0, (0, 0), (1, 2))["text"] == plain.replace("0 ", "0 in r0c1-2 ")


LINES = st.lists(st.sampled_from("abcde"), min_size=1, max_size=6).map("\n".join)


@given(LINES, LINES, LINES)
def test_a_merge_loses_no_new_line(base, mine, theirs):
    text, _ = merged(base, mine, theirs)
    kept = {line.removeprefix(THEIRS) for line in text.split("\n")}
    assert {*mine.split("\n"), *theirs.split("\n")} - {*base.split("\n")} <= kept
    assert merged(base, base, theirs) == merged(base, theirs, base) == (theirs, False)


def test_a_save_keeps_line_ends_and_yields_to_another_editor(tmp_path):
    (path := tmp_path / "a.sight").write_bytes(codecs.BOM_UTF8 + b"layer a\r\npixel\r\n")
    file = SpecFile(path)
    assert not file.save("lost", "something older") and file.read() == "layer a\npixel\n"
    assert file.save("layer a\nborder\n", file.read())
    assert path.read_bytes() == codecs.BOM_UTF8 + b"layer a\r\nborder\r\n"


def covered(data):
    found = {}
    for picture in data.train:
        for thing in picture.drawn((48, 64)):
            own = found.setdefault((picture.path.name, thing.name), np.zeros((48, 64), bool))
            own[thing.box] |= thing.inside
    return {key: np.argwhere(own).tolist() for key, own in found.items()}


@pytest.mark.parametrize("format", ["masks", "YOLO"])
def test_saved_marks_are_the_datas_own_and_the_new_one(tmp_path, format):
    source = scratches.write_marked(tmp_path / "plates", format, 9)
    session, before = opened(tmp_path, scratches.PAGE, source), load_marked(source)
    session.mark(scratches.PAGE, 0, (3, 2, 1, 1), name := before.classes[0])
    new = {(before.train[0].path.name, name): [[1, 1], [1, 2]]}
    assert covered(load_marked(source, marks=tmp_path / "a.marks.json")) == covered(before) | new
    kept = load_marked(source, marks=tmp_path / "a.marks.json").test
    assert [each.path for each in kept] == [each.path for each in before.test]
    assert session.unmark() == {"picture": 0}
    assert covered(load_marked(source, marks=tmp_path / "a.marks.json")) == covered(before)


def test_a_page_learns_from_marks_that_are_drawn_on_bare_pictures(tmp_path):
    source = scratches.write_marked(tmp_path / "plates", "masks", 9) / "images"
    (source.parent / "labels").rename(tmp_path / "unused")
    session = opened(tmp_path, text := scratches.PAGE, source)
    for place, picture in enumerate(session._bench.marks.data.train):
        for name, box in scratches.plate(int(picture.path.stem))[1][:1]:
            session.mark(text, place, box, name)
    page = open_model(finished(session, session.fit(text)))
    assert [page.find(scratches.plate(n)[0]).count for n in (30, 31)] == [0, 1]


def test_what_cannot_be_edited_is_refused(tmp_path, data, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, reason in ("best/page-20", "is bundled"), ("notes.txt", "is not a spec"):
        with pytest.raises(sw.SightwordError, match=reason):
            Session(type(tmp_path)(name), data, {})
    (tmp_path / "a.marks.json").write_text("{}")
    source = scratches.write_marked(tmp_path / "plates", "masks", 3)
    with pytest.raises(sw.SightwordError, match="is there already"):
        opened(tmp_path, scratches.PAGE, source)
    assert (tmp_path / "a.marks.json").read_text() == "{}"
