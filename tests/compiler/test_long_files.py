"""A long file of mistakes is refused from its opening, and deep nesting by its limit."""

from pathlib import Path

import pytest
from bars import write_npz

import sightword as sw
from sightword.compiler.resolve import openings
from sightword.compiler.syntax import lexing

PAGE = "a: ink over all\nhead votes\n"


def repeated(line, count=50_000):
    return "".join(line.format(n=n) + "\n" for n in range(count))


@pytest.fixture
def lexed(monkeypatch):
    """The lines that have gone through the lexer, which is where the time goes."""
    lines, tokens = [], lexing._tokens
    monkeypatch.setattr(lexing, "_tokens", lambda code: lines.append(code) or tokens(code))
    return lines


@pytest.mark.parametrize(
    ("top", "line", "cause"),
    [
        ("", "?", "unexpected `?`"),
        ("", "this is no spec", "no word, kind or sentence `this`"),
        ("", "edge 7", "there is no `edge 7`"),
        ("", "a: ink", "already named"),
        ("", "foo{n}=1", "no setting `foo0`"),
        ("", "grid=0", "`grid` cannot be 0"),
        ("ink\n", "from=x", "`from` cannot be x"),
        ("", "define a{n}: fo", "no word, kind or sentence `fo`"),
        ("define a: foo\n", "a", "no word, kind or sentence `foo`"),
        ("", "layer a", "already has a layer"),
        ("", "head ridge", "a spec has one head"),
        ("", "import a{n}", "at most 1,000 `import` lines"),
        ("", 'says "a"', "`says` must follow"),
        (PAGE, "c{n}: +1 foo", "no sentence `foo`"),
        (PAGE, "no votes", "expected a class"),
        (repeated("a{n}: ink", 600), "foo", "no word, kind or sentence `foo`"),
    ],
    ids=lambda value: value[:16],
)
def test_most_of_50_000_bad_lines_are_never_read(lexed, top, line, cause):
    with pytest.raises(sw.SpecError) as caught:
        sw.compile_spec(top + repeated(line))
    assert cause in str(caught.value) and len(caught.value.diagnostics) <= 101
    assert len(lexed) < 3_000


@pytest.mark.parametrize("text", ["foo over all", "?"])
@pytest.mark.parametrize("top", ["", PAGE])
@pytest.mark.parametrize(
    "command",
    ["check", "fmt", "graph", "score --data digits", "fit --data digits -o b.sight", "export -o b"],
)
def test_in_every_command(cli, lexed, tmp_path, monkeypatch, command, top, text):
    monkeypatch.chdir(tmp_path)
    Path("a.sight").write_text(top + repeated(text))
    done = cli(*command.split(), "a.sight")
    assert done.code == 2 and "stopped after 100 mistakes" in done.err and len(lexed) < 3_000


def test_and_in_an_imported_file(lexed, tmp_path):
    (tmp_path / "kinds.sight").write_text(repeated("define a{n}: fo"))
    with pytest.raises(sw.SpecError, match=r"kinds\.sight:1:12: error: there is no word"):
        sw.compile_spec('import "kinds.sight"', file=str(tmp_path / "a.sight"))
    assert len(lexed) < 3_000


@pytest.mark.parametrize(
    ("top", "line", "bottom"),
    [
        ("", "mine at {n},1", "define Mine: yours\ndefine yours: ink"),
        ("", "inside pixel at {n},1", "import shapes"),
        ("", "edge 15 at {n},1", "grid=1\norientations = 12"),
        ("", "ink at {n},1 in r8", "from=0 grid=9\nink\nfrom=0 grid=2\ngrid=9"),
        ("", "wide=2", "define a wide: ink at wide,0\ndefine b wide=1: ink at wide,0\nb"),
        ("", "ink at {n},1 over r6c6", "head votes"),
        ("", "per_class=3", "head discriminant"),
        ("layer a\n", "last at {n},1", "last: ink\nrounds=2"),
        ("head votes\n", "c{n}: +1 last", "layer a\nlast: ink over all"),
    ],
)
@pytest.mark.filterwarnings("ignore::sightword.SpecWarning")
def test_lines_that_a_later_one_puts_right_are_not_refused(monkeypatch, top, line, bottom):
    text = top + repeated(line, 260) + bottom
    whole = sw.compile_spec(text)
    monkeypatch.setattr(openings, "_LONG", 200)
    monkeypatch.setattr(openings, "_FIRST", 120)
    assert len([*openings.openings(whole.origin.source)]) == 1
    assert sw.compile_spec(text) == whole


def nested(form, depth):
    text = "ink"
    for _ in range(depth):
        text = form.format(text)
    return text


@pytest.mark.parametrize(
    "body",
    [
        "not " * 3000 + "corner",
        nested("not " * 30 + "({})", 32),
        "pixel" + " of pixel" * 2000,
        "ink" + " > 0.1" * 3000,
        nested("ink unless ink or ink and not ({})", 32),
        nested("1 of (ink, ink or ink and {})", 32),
        nested("same (ink unless ink or ink and not {})", 32),
    ],
    ids=lambda body: body[:24],
)
@pytest.mark.parametrize("opening", ["", "define deep: "])
def test_deep_nesting_is_refused_by_its_limit(body, opening):
    with pytest.raises(sw.SpecError, match="may nest at most 32 deep"):
        sw.compile_spec(f"define same s: s\n{opening}{body}")


@pytest.mark.parametrize(
    "sentence", ["not " * 31 + "corner", "corner at 1000,1000 with any turn"], ids=["deep", "far"]
)
def test_a_sentence_at_a_limit_is_fitted(cli, tmp_path, monkeypatch, sentence):
    monkeypatch.chdir(tmp_path)
    Path("a.sight").write_text(f"layer l grid=1\n{sentence}\nhead ridge")
    done = cli("fit", "a.sight", "--data", write_npz("bars.npz"), "-o", "a.model")
    assert done.code == 0 and sw.load_model("a.model").graph == sw.read_spec("a.sight")


def test_deep_sentences_are_compared_in_one_pass():
    first, same, other = (
        sw.compile_spec("not " * 31 + word).layers[-1].detectors[0].node
        for word in ("corner", "corner", "ink")
    )
    assert first.length == 1  # Only one of the two equal nodes has this cached.
    assert first == same != other and first != first.source


def test_a_long_chain_of_names_is_drawn_term_by_term():
    chain = "".join(f"n{n + 1}: not n{n}\n" for n in range(400))
    graph = sw.compile_spec(f"layer a grid=1\nn0: edge 0\n{chain}")
    assert sw.draw_graph(graph, focus="n400").links > 800
