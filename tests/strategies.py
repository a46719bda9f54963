"""Hypothesis strategies for random specs, as text."""

from hypothesis import strategies as st

from sightword.graph.words import WORDS, choices

ARTICLE_WORDS = ("edge", "corner", "pixel")
OFFSETS = st.sampled_from([0, 0, 1, -1, 2, -3, 0.5, -1.25])
DEFINITION = """\
define tee a, reach=1: edge a and edge a+step along a reach says "a {a}° tee"
define near s, t, room=1: s and t with slack room says "{s} near {t}"
define flood s: s and (border or flood with slack 1) rounds=6"""
FORMS = [
    *("{} with slack 1", "{} with slack 4", "{} with mirror", "{} with any turn", "not {}"),
    *("{} somewhere above", "{} somewhere left", "edge 0 of ({})", "pixel scale 2 of ({})"),
    *("{} with average 1", "{} with average 7", "{} or darkline 0 scale 2 with length 9"),
    *("2 of ({}, corner, pixel at 1,0)", "near ({}) corner room 2", "tee 0 of ({})"),
]
HARD_FORMS = ["{} > 0.3", "flood ({})"]
"""A threshold magnifies rounding, and one loop cannot read another."""


def _some(draw, options):
    keys = draw(st.lists(st.sampled_from(sorted(options)), unique=True, max_size=3))
    return "".join(f" {key}={draw(st.sampled_from(options[key]))}" for key in keys)


@st.composite
def expressions(draw, words, orientations, names=(), depth=2, forms=()):
    angles = st.sampled_from(choices("orientation", orientations))
    shape = draw(st.sampled_from(["word", "word", "kind", "name", "chain", "chain", "chain"]))
    if shape == "chain" and depth:
        operator = draw(st.sampled_from(["and", "and", "or", "unless"]))
        below = expressions(words, orientations, names, depth - 1, forms)
        parts = draw(st.lists(below, min_size=2, max_size=3))
        own = _some(draw, {"and": ["min", "geomean", "product"], "k": [0.5, 2]})
        text = f"({f' {operator} '.join(parts)}{own})"
    elif shape == "name" and names:
        text = draw(st.sampled_from(names))
    elif shape == "kind":
        kind = draw(st.sampled_from(["junction", "continuation", "bend", "stripe", "tee"]))
        tails = {"junction": [f" {draw(angles)}"], "stripe": ["", " gap 1"]}
        text = f"{kind} {draw(angles)}{draw(st.sampled_from(tails.get(kind, ['', ' reach 2'])))}"
    else:
        text = draw(st.sampled_from(words))
        if domain := WORDS[text].domain:
            values = choices(domain, orientations)[: 3 if domain == "channel" else None]
            text += f" {draw(st.sampled_from(values))}"
        if words != ARTICLE_WORDS:
            text += draw(
                st.sampled_from(
                    ["", "", " scale 2", " gamma 0.5", " contrast 1", " light relative"]
                )
            )
    if forms and depth < 2 and draw(st.booleans()):
        text = draw(st.sampled_from(forms)).format(text)
    move = draw(st.sampled_from(["", "", "at", "along", "across"]))
    if move == "at":
        return f"{text} at {draw(OFFSETS)},{draw(OFFSETS)}"
    return f"{text} {move} {draw(angles)} {draw(OFFSETS)}" if move else text


@st.composite
def specs(draw, words=tuple(WORDS), forms=()):
    """Up to three layers that run on any image of 20×20 or more. Sentences may repeat."""
    pooling = {
        "crop": [0, 1],
        "pool": ["mean", "max", "smooth"],
        "overlap": [0, 0.5],
        "power": [1, 0.5, 2],
    }
    orientations = draw(st.sampled_from([6, 6, 4, 7]))
    lines, names, cell = [DEFINITION], (), 1
    count = draw(st.integers(1, 3))
    for layer in range(count):
        cell *= draw(st.sampled_from({1: [1, 2, 3], 2: [1, 2]}.get(cell, [1])))
        hidden = " hidden" * (layer < count - 1 and draw(st.booleans()))
        grid = draw(st.sampled_from(["1", "2", "3", "2x3"]))
        wide = pooling | {
            "normalise": ["none", "detector", "layer"],
            "and": ["geomean"],
            "reach": [2],
        }
        lines.append(
            f"layer l{layer}{hidden} cell={cell} grid={grid} orientations={orientations}"
            + _some(draw, wide)
        )
        own = []
        for index in range(draw(st.integers(1, 3))):
            name = f"n{layer}_{index}" if draw(st.booleans()) else ""
            body = draw(expressions(words, orientations, (*names, *own), forms=forms))
            if forms:
                whole = ["{}", "{}", "({}) with any turn", "({}) with weakest turn"]
                body = draw(st.sampled_from(whole)).format(body)
            tail = draw(st.sampled_from(["", "", " in top", " in r0c0 right", " pyramid=2"]))
            lines.append(f"{name}{': ' * bool(name)}{body}{tail}{_some(draw, pooling)}")
            own += [name] * bool(name)
        names += tuple(own)
    return "\n".join(lines)


@st.composite
def pages(draw):
    """The lines above a page's sentences, and the sentences. Many differ in one thing only."""
    words = tuple(draw(st.lists(st.sampled_from(sorted(WORDS)), min_size=1, max_size=3)))
    forms = [*FORMS, "{} > 0.3", "({}) with slack 2"]
    bodies = st.one_of(expressions(words, 6, depth=depth, forms=forms) for depth in (0, 1))
    some = st.sampled_from(draw(st.lists(bodies, min_size=1, max_size=6)))
    wholes = st.sampled_from(["{}", "{}", "not ({})", "({}) with weakest turn", "({}) with mirror"])
    places = st.sampled_from(["all", "r0", "r0-1", "r0-2c3", "r1-5c1-5", "r1c1", "r2c1-2", "c6"])
    tails = st.sampled_from(["", "", " pool=max", " scale=3", " from=0 to=0.5", " from=0.2 to=1"])
    lines = [
        f"({draw(wholes).format(draw(some))}) over {draw(places)}{draw(tails)}"
        for _ in range(draw(st.integers(2, 16)))
    ]
    return f"{DEFINITION}\nlayer clues cell=2 grid=7", lines
