"""Fitted votes are written into a person's text, and nothing else in it is lost."""

import random
import re

import pytest
from bars import bars

import sightword as sw
from sightword.compiler.compile import compile_quietly
from sightword.compiler.votes_text import with_votes_of, without_votes
from sightword.graph import rewrite
from sightword.graph.describe.short_names import with_names
from sightword.graph.frozen import changed
from sightword.graph.heads import ClassVotes
from sightword.graph.images import ImageRules

BODIES = [
    "edge 0 over all",
    "EDGE 90 over top",
    "corner and pixel at 1,0 over r0c0",
    "2 of (edge 0, edge 30, pixel) over all pool=max",
    "(edge 60 or edge 120) with mirror unless darkline 30 scale 2 over bottom-left gamma=2",
    "not pixel in r0c0",
]
RAMPS = [
    *("", "", " from=0.1 to=0.8", " to = 3/(1+(2))", " from=(0.1)", " TO=2 from=+1/4"),
    *("\nfrom=0.1 to=0.8", "\nfrom=0.2 power=2", "\nto=0.9\nfrom=0.3 power=2", " from=0\nto=2"),
]
RULES = [
    {},
    {"size": (16, 16)},
    {"size": (20, 30), "resize": "crop"},
    {"resize": "stretch"},
    {"white": 4095.0},
    {"size": (16, 16), "resize": "pad", "white": 1.0, "black": -1.0},
]
CLASSES = {"a": "a", "Ankle boot": "Ankle  boot", "x: #1": '"x: #1"', "7": "7", "head": "head"}


def unvoted(text):
    return compile_quietly(without_votes(text), "<spec>")[0]


def fitted(before, classes, ramps, images=None, votes=3):
    """What a fit might make of it."""
    page = with_names(before)
    names = [sentence.detector.name for sentence in page.sentences if sentence.columns]
    ramps = dict(zip(names, ramps, strict=False))
    page = rewrite.replace(
        page, lambda d: rewrite.repooled(d, ramp=ramps[d.name]) if ramps.get(d.name) else d
    )
    voters = [ClassVotes(name=c, votes=[(name, votes) for name in names]) for c in classes]
    head = changed(page.head, classes=voters, temperature=2.5)
    return changed(page, head=head, images=images or page.images)


def random_page(rng):
    """Its comments are numbered. Those that are about a class also name its place in CLASSES."""
    lines, on_head = [], ""
    shadowed = rng.random() < 0.2
    if shadowed:
        lines.append("define blob size=1: pixel at size,0")
    for key, value in rng.choice(RULES).items():
        text = f"{key}={'x'.join(map(str, value)) if key == 'size' else value}"
        if shadowed or rng.random() < 0.2:
            on_head += f" {text}"
        else:
            lines.append(text)
    if rng.random() < 0.3:
        lines += ["layer under hidden", "edge all", "edge 0", "layer top grid=2"]
    for number in range(rng.randint(1, 8)):
        label, ramp = rng.choice(["", f"s{number}: "]), rng.choice(RAMPS)
        says = rng.choice(["", "", ' says "a # b"', '\nsays "upright"'])
        own, *more = ramp.split("\n")
        lines += [*f"{label}{rng.choice(BODIES)}{own}{says}".split("\n"), *more]
    kind = rng.choice(["votes", "votes", "votes temperature=3", "votes\ntemperature=3", "ridge"])
    first, *more = f"head {kind}".split("\n")
    lines += [first + on_head, *more]
    owned = [(line, "") for line in lines]
    for index in rng.sample(range(len(CLASSES)), 0 if kind == "ridge" else rng.choice([0, 3, 5])):
        own = [f"{[*CLASSES.values()][index]}: +1 gone", *["-2 lost"] * rng.randint(0, 2)]
        owned += [(line, f" class {index}") for line in own]
    text = []
    for number, (line, owner) in enumerate(owned):
        text += rng.choice([[], [], [""]])
        text += rng.choice([[], [f"# above {number}{owner}."]])
        text.append(line + rng.choice(["", f"  # beside {number}{owner}."]))
    return "\n".join([*text, *rng.choice([[], ["# the end."]])])


def comments(text):
    return sorted(re.findall(r"# (?:above|beside|the end)[^.]*\.", text))


@pytest.mark.parametrize("seed", range(150))
def test_the_text_compiles_to_the_fitted_page_and_keeps_every_comment(seed):
    rng = random.Random(seed)
    text = random_page(rng)
    before, classes = unvoted(text), rng.sample([*CLASSES], rng.randint(2, 5))
    ramps = [rng.choice([None, (0.0, 1.0), (1e-07, 0.5), (0.1, 0.25)]) for _ in range(8)]
    after = fitted(before, classes, ramps, ImageRules(**rng.choice(RULES)))
    written = with_votes_of(text, before, after)
    assert compile_quietly(written, "<spec>")[0] == after, written
    assert comments(written) == comments(text)
    lines = written.splitlines()
    starts = {
        index: number
        for number, line in enumerate(lines)
        for index, name in enumerate(CLASSES)
        if line.lstrip().startswith((f"{name}:", f'"{name}":'))
    }
    for number, line in enumerate(lines):
        if (found := re.search(r"class (\d)\.", line)) and int(found[1]) in starts:
            if line.lstrip().startswith("#"):
                assert starts[int(found[1])] == min(n for n in starts.values() if n > number)
            else:
                assert starts[int(found[1])] == max(n for n in starts.values() if n <= number)
    assert with_votes_of(written, unvoted(written), after) == written


def test_a_page_as_it_comes_out():
    text = """\
# My page.
size=16 resize=pad  # as the camera gives them

gap: edge 0 over all from=0.6 to=0.9  # between the straps
flat_overall: edge 90 over all
# why
says "flat"
head votes  # fitted
# Signed by the foreman.

# The rare one.
faulty: +5 gap  # check by eye
good: +2
# Most parts.

lost: +1  # no longer made
# The end.
"""
    before, rules = unvoted(text), ImageRules(size=(16, 16), white=4095)
    after = fitted(before, ["good", "faulty"], [(0.1, 0.2), (0.3, 0.4)], rules)
    assert (
        with_votes_of(text, before, after)
        == """\
# My page.
size=16 white=4095  # as the camera gives them

  gap:          edge 0 over all  from=0.1 to=0.2  # between the straps
  flat_overall: edge 90 over all
  # why
  says "flat"
                from=0.3 to=0.4
head votes temperature=2.5  # fitted
  # Signed by the foreman.

  good:   +3 gap  +3 flat_overall
  # Most parts.

  # The rare one.
  faulty: +3 gap  +3 flat_overall  # check by eye

# On lost, which has no votes now:
# no longer made
# The end.
"""
    )


def test_another_head_gives_way_but_its_size_and_the_sentences_under_it_stay():
    text = "edge 0 over all\nhead ridge penalty=2 size=16  # was\nedge 90 over all"
    before = unvoted(text)
    assert (before.dimensions, before.images.size, before.head.kind) == (2, (16, 16), "votes")
    after = fitted(before, "ab", [(0.1, 0.2)] * 2)
    written = with_votes_of(text, before, after)
    assert sw.compile_spec(written) == after and "# was" in written


def test_fitting_keeps_a_wording_under_a_comment_and_the_comments_of_classes():
    text = 'edge 0 over all\n# why\nsays "standing"\nhead votes\n'
    text += "# tall\nupright: +1  # posts\nflat: +2  # shelves\nslanted: +3\n"
    written = sw.fit_votes(text, bars(60))
    assert sw.compile_spec(written).sentences[0].detector.says == "standing"
    assert re.search(r"# tall\n +upright: .*# posts\n", written)
    assert re.search(r"\n +flat: .*# shelves\n", written)
