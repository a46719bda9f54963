import itertools

import pytest

import sightword as sw

THREE = "layer a\nedge 0\nedge 90\ncorner"


def _shape(terms):
    """Terms (role, word, dx, dy), whatever their order and position."""
    left, top = (min(term[axis] for term in terms) for axis in (2, 3))
    return tuple(sorted((role, word, dx - left, dy - top) for role, word, dx, dy in terms))


def brute_force(words, roles, radius, repeats):
    side = range(-radius, radius + 1)
    atoms = list(itertools.product(words, side, side))
    found = set()
    for word, *others in itertools.product(words, *[atoms] * (len(roles) - 1)):
        terms = [(word, 0, 0), *others]
        if repeats or len(set(terms)) == len(terms):
            found.add(_shape([(role, *term) for role, term in zip(roles, terms, strict=True)]))
    return found


def shape_of(candidate):
    def roles(node, role):
        if node.op == "unless":
            return roles(node.term, role) + roles(node.veto, "u")
        if node.op in ("and", "or"):
            return "".join(roles(term, node.op[0]) for term in node.terms)
        return role

    parts = zip(roles(candidate.node, "a"), candidate.terms, candidate.offsets, strict=True)
    return _shape([(role, word, *offset) for role, word, offset in parts])


@pytest.mark.parametrize(("order", "total", "repeating"), [(2, 224, 7), (3, 8512, 441)])
def test_the_article_s_counts(order, total, repeating):
    words = [candidate.terms[0] for candidate in sw.vocabulary(order=1)]
    every = sw.vocabulary(order=order, radius=1)
    assert len(every) == len({str(candidate) for candidate in every}) == total
    assert set(map(shape_of, every)) == brute_force(words, "a" * order, 1, True)
    assert len(sw.vocabulary(order=order, radius=1, repeats=False)) == total - repeating


@pytest.mark.parametrize(
    ("order", "radius", "options", "shapes"),
    [
        (2, 2, {"unless": True, "or_": True}, ["aa", "au", "oo"]),
        (3, 1, {"unless": True, "or_": True}, ["aaa", "aau", "aoo", "oou"]),
        (4, 1, {}, ["aaaa"]),
        (3, 0, {"unless": True}, ["aaa", "aau"]),
    ],
)
def test_other_forms_match_brute_force(order, radius, options, shapes):
    every = sw.vocabulary(THREE, order=order, radius=radius, repeats=False, **options)
    words = ["edge 0", "edge 90", "corner"]
    expected = set().union(*(brute_force(words, roles, radius, False) for roles in shapes))
    assert len(every) == len(expected)
    assert set(map(shape_of, every)) == expected


def test_the_33_are_the_kinds_and_17_of_them_are_pairs():
    base = sw.read_spec("layer1")
    assert base.extend(sw.vocabulary(order=0, kinds=True)) == sw.read_spec("full")
    # The 17th, `continuation 90`, looks left, and its anchored twin among the pairs looks right.
    assert len(sw.vocabulary(order=2, kinds=True)) == 224 + 33 - 16
    shapes = set(map(shape_of, sw.vocabulary()))
    assert sum(shape_of(kind) in shapes for kind in sw.vocabulary(order=0, kinds=True)) == 17
    assert base.extend(sw.vocabulary()).dimensions == 343 + 224 * 16


def test_a_huge_vocabulary_is_counted_indexed_and_sampled_unbuilt():
    every = sw.vocabulary(order=4, radius=2, words=["all"], unless=True)
    assert len(every) > 10**10
    sample = every.sample(5, seed=1)
    assert sample == every.sample(5, seed=1) != every.sample(5, seed=2)
    assert every[-1] == every[len(every) - 1] == every[10:][-1]
    assert len(next(iter(every.filter(lambda c: "corner" in c.terms))).terms) == 4
    with pytest.raises(IndexError, match="there are only"):
        every[len(every)]


def test_filter_counts_and_indexes():
    corners = sw.vocabulary().filter(lambda candidate: candidate.terms == ("corner", "corner"))
    assert len(corners) == 5
    assert corners[1].offsets == ((0, 0), (1, 0))
    assert (
        corners[1].english == "a corner or slanting edge, together with"
        " a corner or slanting edge 2 pixels to the right"
    )


@pytest.mark.parametrize(
    "base",
    [
        "garments",
        "gamma=0.5\nand=product\njunction 0 90",
        "layer a orientations=4 contrast=1\nedge all\nedge 0 scale 2\npixel gamma 2",
        "define edge a: builtin.edge a and corner\nedge 30",
    ],
)
def test_a_candidate_s_text_means_its_node_on_top_of_its_base(base):
    graph = sw.read_spec(base) if base == "garments" else sw.compile_spec(base)
    every = sw.vocabulary(
        graph, order=3, unless=True, or_=True, k=2, and_form="geomean", kinds=True
    )
    candidates = [*every.sample(15), every[-1]]
    made = {detector.node for detector in graph.extend(candidates).layers[-1].detectors}
    assert {candidate.node for candidate in candidates} <= made


def test_named_sentences_are_words_for_a_third_layer():
    base = sw.compile_spec("collar: junction 30 150")
    pair = sw.vocabulary(base).filter(lambda c: set(c.terms) == {"collar", "corner"})[0]
    assert [len(layer.detectors) for layer in base.extend([pair]).layers] == [7, 1, 1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"order": 9}, "the order must be from 0 to 8"),
        ({"order": 8, "radius": 5}, "layouts of terms"),
        ({"and_form": "mean"}, "use min, geomean or product"),
        ({"kinds": ["bnd"]}, "did you mean `bend`"),
        ({"words": ["inc"]}, "there is no word, kind or sentence `inc`"),
        ({"words": ["bend 0"]}, "is not one word"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(sw.SightwordError, match=message):
        sw.vocabulary(**options)


def test_the_command(cli, tmp_path):
    assert cli("enumerate", "--order", 3, "--count").out == "8512\n"
    assert cli("enumerate", "--order", 2, "--no-repeats", "--count").out == "217\n"
    lines = cli("enumerate", "--order", 2, "--radius", 1).out
    assert sw.compile_spec(lines).dimensions == 343 + 224 * 16
    refused = cli("enumerate", "--order", 3, "--out", tmp_path / "many")
    assert (refused.code, list(tmp_path.iterdir())) == (2, [])
    assert "that is 8,512 files" in refused.err
    assert cli("enumerate", "--kinds", "bend", "--out", tmp_path).code == 0
    assert sw.read_spec(tmp_path / "1.sight") == sw.compile_spec("bend 30")
