import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sightword import DataError
from sightword.data.dataset import Split
from sightword.data.splits import folds, holdout

ROWS = st.lists(st.tuples(st.integers(0, 3), st.integers(0, 9)), min_size=4, max_size=60)


def test_holdout_is_stratified_and_seeded():
    labels = np.repeat([0, 1, 2, 3], [100, 10, 2, 1])
    fit, held = holdout(labels)
    assert np.bincount(labels[held], minlength=4).tolist() == [20, 2, 1, 0]
    assert sorted([*fit, *held]) == list(range(113))
    assert held.tolist() == holdout(labels)[1].tolist() != holdout(labels, seed=1)[1].tolist()


def test_holdout_of_groups_is_near_its_share_in_every_class():
    groups = np.repeat(np.arange(40), 5)
    labels = groups >= 30
    _, held = holdout(labels, groups=groups)
    assert np.bincount(labels[held]).tolist() == [30, 10]


@given(ROWS)
def test_holdout_keeps_groups_whole_and_every_class_to_fit_on(rows):
    labels, groups = np.array(rows).T
    try:
        fit, held = holdout(labels, groups=groups)
    except DataError:
        assert all(set(labels[groups != group]) != set(labels) for group in groups)
    else:
        assert not set(groups[fit]) & set(groups[held])
        assert set(labels[fit]) == set(labels)


@given(ROWS, st.integers(2, 4))
def test_folds_hold_each_row_out_once_and_spread_each_class(rows, k):
    labels, groups = np.array(rows).T
    parts = folds(labels, k)
    assert sorted(np.concatenate([held for _, held in parts])) == list(range(len(rows)))
    assert np.ptp([np.bincount(labels[held], minlength=4) for _, held in parts], axis=0).max() <= 1
    if len(set(groups)) >= k:
        for fit, held in folds(labels, k, groups=groups):
            assert len(held) and len(fit) + len(held) == len(rows)
            assert not set(groups[fit]) & set(groups[held])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: holdout([0, 1]), "a class needs more than one image"),
        (lambda: holdout([0, 0, 1, 1], groups=[1, 1, 2, 2]), "more than one group"),
        (lambda: holdout([0, 0, 1], groups=[1, 2]), "3 images but 2 group entries"),
        (lambda: folds([0, 1, 1], 5), "5 folds need at least 5 images, and there are 3"),
        (lambda: folds([0, 1, 1], 3, groups=["a", "a", "b"]), "3 groups, and there are 2"),
    ],
)
def test_impossible_splits_say_why(call, message):
    with pytest.raises(DataError, match=message):
        call()


def test_take_keeps_rows_together_and_the_fingerprint_sees_every_part(grey, labels):
    split = Split(grey[:, None], labels, tuple("abcdefghijkl"), labels * 2)
    part = split.take([11, 0])
    assert (part.paths, list(part.labels), list(part.groups)) == (("l", "a"), [2, 0], [4, 0])
    assert np.array_equal(part.images[0, 0], grey[11])
    assert (len(split.take([])), len(split.take(labels == 1))) == (0, 4)
    assert (
        split.fingerprint() == Split(grey[:, None].copy(), labels, None, labels * 2).fingerprint()
    )
    others = [split, part, Split(split.images, labels), Split(split.images, labels[::-1])]
    assert len({other.fingerprint() for other in others}) == 4
