"""Classes in everyday words: what each has, and what tells it from its look-alike."""

import json

import numpy as np
import pytest

import sightword as sw
from sightword.views.explain.ground import ground_of

PAGE = """\
size=14
layer clues grid=7
  post: edge 0 over r0-6c2-4      from=0 to=0.5
  shelf: edge 90 over r0-1        from=0 to=0.5
  floor: edge 90 over r5-6        from=0 to=0.5
  bare: blank over r5-6           from=0.4 to=1
  smooth: not texture over r3c3   from=0.5 to=1
head votes
  tee:  +5 post  +4 shelf  -2 floor  +1 smooth
  one:  +6 post  -3 shelf  -2 floor
  rail: +7 floor  -5 bare  -4 post
"""


def pictures():
    images = np.zeros((30, 14, 14), np.uint8)
    images[:20, 2:12, 6:8] = images[:10, 2:4, 2:12] = images[20:, 10:13, 1:13] = 255
    noise = np.random.default_rng(0).integers(150, 256, images.shape)
    return (images / 255 * noise).astype(np.uint8), np.repeat(["tee", "one", "rail"], 10)


def test_a_class_has_and_has_not_with_the_strongest_first():
    assert sw.explain_class(PAGE, "rail", data=pictures()).lines()[:7] == [
        "rail has:",
        "  +7 floor  a flat edge across the bottom",
        "  -5 bare   a filled bottom",
        "",
        "rail has not:",
        "  -4 post   an upright edge down the middle",
        "",
    ]


def test_a_vote_for_an_absence_is_something_that_the_class_has_not():
    clue = next(c for c in sw.explain_class(PAGE, "tee").clues if c.name == "smooth")
    assert clue.english == "no fine texture in the centre"
    assert (clue.weight, clue.trait.has, clue.trait.text) == (
        1,
        False,
        "fine texture in the centre",
    )


def test_examples_follow_the_trait_and_not_the_sentence():
    clue = next(
        c for c in sw.explain_class(PAGE, "rail", data=pictures()).clues if c.name == "bare"
    )
    assert {each.label for each in clue.examples[0]} == {"rail"}
    assert "rail" not in {each.label for each in clue.high}


@pytest.mark.parametrize("with_pictures", [False, True])
def test_the_look_alike_and_what_tells_them_apart(with_pictures):
    data = pictures() if with_pictures else None
    tee, one, _ = (each.lookalike for each in sw.explain_classes(PAGE, data=data))
    assert (tee.name, one.name, tee.from_pictures) == ("one", "tee", with_pictures)
    assert tee.rows() == [("more often has", "a flat edge across the top")]
    assert one.rows() == [("less often has", "a flat edge across the top")]


def test_pictures_overrule_the_votes():
    images, labels = pictures()
    images[20:29] = images[:9]
    assert sw.explain_class(PAGE, "tee", data=(images, labels)).lookalike.name == "rail"


def test_a_class_without_pictures_is_compared_by_its_votes():
    images, labels = pictures()
    lookalike = sw.explain_class(PAGE, "tee", data=(images[10:], labels[10:])).lookalike
    assert (lookalike.name, lookalike.from_pictures) == ("one", False)


def test_a_linear_model_s_clues_never_read_alike():
    model = sw.fit_model("layer a grid=7\nedge 0\nedge 90\nhead ridge", pictures())
    for each in sw.explain_classes(model, data=pictures(), top=12):
        assert len({clue.trait.text for clue in each.clues}) == len(each.clues) > 12


def test_hidden_names_leave_no_name_of_a_class_or_a_sentence():
    found = sw.explain_classes(PAGE)
    words = set(" ".join(found.lines(hide_names=True)).replace(".", " ").split())
    assert not words & {"tee", "one", "rail", "post", "shelf", "floor", "bare", "smooth"}
    assert sorted(found.aliases.values()) == ["Class A", "Class B", "Class C"]
    assert "tee has:" in str(found).splitlines()


def test_the_commands(cli, tmp_path):
    (page := tmp_path / "page.sight").write_text(PAGE)
    assert "  7  a flat edge across the bottom" in cli("explain", page, "--all-classes").out
    hidden = cli("explain", page, "--all-classes", "--hide-names")
    assert "rail" not in hidden.out and " is rail" in hidden.err
    assert "(r5-6c0-6 of 7×7)" in cli("explain", page, "--class", "rail", "--exact").out
    found = json.loads(cli("explain", page, "--all-classes", "--json").out)["classes"][0]
    assert found["lookalike"]["tells"][0]["name"] == "shelf"
    for flags, message in [
        (["--all-classes", "--class", "tee"], "--all-classes takes no"),
        (["--class", "tee", "--hide-names"], "--hide-names goes with --all-classes"),
    ]:
        assert message in cli("explain", page, *flags).err


def test_a_receipt_has_both_levels():
    why = sw.explain(PAGE, pictures()[0][-1])
    assert "the bottom is empty" in str(why) and "7×7" not in str(why)
    assert "(r5-6c0-6 of 7×7), on a ramp from 0.4 to 1" in "\n".join(why.lines(exact=True))
    assert why.figure(exact=True).axes


def test_the_ground_is_read_from_the_rims():
    images = pictures()[0][:, None]
    noise = np.random.default_rng(0).integers(0, 256, images.shape, np.uint8)
    grounds = [ground_of(each) for each in (images, 255 - images, noise, noise // 9, images[:0])]
    assert grounds == ["black", "white", None, None, None]
