import pytest

import sightword as sw

MINE = 'define notch a: edge a and sharp says "a notch"\ndefine sharp: corner\ndefine idle: ink\n'


@pytest.fixture
def spec(tmp_path):
    """Write the files, and read the last."""

    def read(**files):
        for name, text in files.items():
            (path := tmp_path / f"{name.replace('_', '/')}.sight").parent.mkdir(exist_ok=True)
            path.write_text(text, encoding="utf-8")
        return sw.read_spec(path)

    return read


def test_the_graph_holds_what_it_uses_and_needs_no_file(spec, tmp_path):
    graph = spec(mine=MINE + "layer own\npixel\nhead ridge", main='import "mine.sight"\nnotch 30')
    (tmp_path / "mine.sight").unlink()
    assert graph == sw.compile_spec(MINE.replace("define idle: ink", "notch 30"))
    assert graph == sw.compile_spec(graph.to_spec()) == sw.Graph.from_json(graph.to_json())


def test_a_file_imports_from_beside_itself_and_may_come_by_two_ways(spec):
    graph = spec(
        lib_mine=MINE,
        lib_more='import shapes\nimport "mine.sight"\ndefine both: notch 0 and ring',
        main='import "lib/more.sight"\nIMPORT “lib/mine.sight”\nboth\nnotch 0\nblob',
    )
    assert [sentence.text for sentence in graph.sentences[-3:]] == ["both", "notch 0", "blob"]


def test_the_spec_s_own_names_come_first_and_change_nothing_in_the_file(spec):
    own = "define sharp: pixel\ndefine corner: blank\nnotch 0\nsharp"
    notch, sharp = spec(mine=MINE, main=f'import "mine.sight"\n{own}').layers[-1].detectors
    assert notch.node == sw.compile_spec("edge 0 and corner").sentences[-1].detector.node
    assert sharp.node.name == "pixel"


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"mine": ""}, r"main\.sight:2:8: error: there is no file .*other\.sight"),
        (
            {"other": 'import "main.sight"'},
            r"other\.sight:1:8: .* each other: main\.sight → other\.sight → main\.sight",
        ),
        ({"other": "\n\ndefine x: edge"}, r"other\.sight:3:11: error: `edge` is missing its angle"),
        ({"other": "define x a: edge a+1"}, r"main\.sight:3:3: error: there is no `edge 1`"),
        (
            {"other": "n: ink\ndefine x a: n"},
            r"(?s)main\.sight:3:1: .*not imported, since it reads a sentence of",
        ),
        (
            {"a": "define x: ink", "other": 'import "a.sight"\ndefine y: x\ndefine y: x'},
            r"other\.sight:3:8: error: `y` is already named on line 2",
        ),
    ],
)
def test_mistakes_are_located_in_their_own_files(spec, files, message):
    with pytest.raises(sw.SpecError, match=message):
        spec(**files, main='corner\nimport "other.sight"\nx 0')


def test_two_files_may_not_disagree(spec):
    with pytest.raises(sw.SpecError, match="line 1 already imports another `x`"):
        spec(a="define x: ink", b="define x: blank", main='import "a.sight"\nimport "b.sight"\nx')


def test_fmt_and_fit_find_the_file_from_another_folder(spec, tmp_path, cli):
    spec(mine=MINE, main='  import   "mine.sight"\nnotch 0 over top\nhead votes')
    page = tmp_path / "main.sight"
    assert cli("fmt", page).code == cli("fit", page, "--data", "digits", "-o", page).code == 0
    assert '\nimport "mine.sight"\n' in page.read_text("utf-8")
    assert len(sw.load_model(page).classes) == 10
