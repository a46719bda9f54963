"""The fast estimates against what they stand in for."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from bars import bars
from scipy.stats import spearmanr

import sightword as sw
from sightword.data.changes import Varied
from sightword.graph.layers import Detector
from sightword.graph.pooling import Pooling
from sightword.models.workers import Workers
from sightword.search.evaluate.halving import Halving
from sightword.search.evaluate.held_out import HeldOut
from sightword.search.evaluate.judge import standardised
from sightword.search.frame import Frame
from sightword.search.settings import Settings

BASE = "layer edges grid=2\nedge all\nhead "


@pytest.fixture(scope="module")
def digits():
    return sw.load_data("digits")


def judged(data, head, normalise="none", base=BASE):
    settings = Settings(normalise=normalise, folds=2 if len(data.train) < 2000 else None)
    frame = Frame.above(
        sw.compile_spec(base + head), "found", settings, data.train.images.shape[2:]
    )
    every = sw.vocabulary(order=2, unless=True, repeats=False).sample(18)
    detectors = [Detector(node=c.node, pooling=Pooling(grid=(2, 2))) for c in every]
    return (
        HeldOut(data, Varied.unchanged(data.train), settings, "cpu"),
        frame,
        detectors[:3],
        detectors[3:],
    )


def trials(held_out, frame, judge, candidates):
    blocks = held_out.images.features(frame.alone(candidates), judge.sample.rows).split(4, dim=1)
    return [judge.trial(block, None) for block in blocks]


@pytest.mark.parametrize(
    ("head", "normalise", "agreement"),
    [
        ("ridge penalty=0.001", "none", 0.97),
        ("ridge penalty=0.001", "layer", 0.8),
        ("logistic penalty=0.01", "none", 0.7),
        ("centroid", "none", 0.6),
        ("prototypes per_class=2", "none", 0.5),
    ],
)
def test_block_updates_follow_full_refits(digits, head, normalise, agreement):
    held_out, frame, present, candidates = judged(digits, head, normalise)
    judge = held_out.judge(frame, present, 0)
    estimates = [trial.gain for trial in trials(held_out, frame, judge, candidates)]

    def refitted(detectors):
        if head.startswith(("ridge", "logistic")):
            return -float(held_out.judge(frame, detectors, 0).losses[: judge.sample.fitted].mean())
        return held_out.score(held_out.predictions(frame.graph(detectors)))

    truths = [refitted([*present, candidate]) - refitted(present) for candidate in candidates]
    assert np.corrcoef(estimates, truths)[0, 1] > agreement
    if agreement > 0.9:
        np.testing.assert_allclose(estimates, truths, rtol=0.1, atol=1e-3)


@pytest.mark.parametrize("head", ["ridge", "centroid", "prototypes per_class=3"])
def test_the_estimate_ranks_like_the_trial_in_any_number_of_blocks(digits, head):
    held_out, frame, present, candidates = judged(digits, head)
    judge = held_out.judge(frame, present, 0)
    values = held_out.images.features(frame.alone(candidates), judge.sample.rows)
    estimate = judge.bulk(judge.sample.fitted)
    gains = estimate.gains([values[: judge.sample.fitted].clone()], [1] * 60, None)
    in_blocks = estimate.gains(values[: judge.sample.fitted].clone().split(100), [1] * 60, None)
    np.testing.assert_allclose(in_blocks, gains, atol=1e-5, rtol=1e-2)
    exact = [judge.trial(column, None).gain for column in values.split(1, dim=1)]
    assert spearmanr(gains, exact).statistic > 0.85


def test_a_dimension_that_fires_on_one_confident_mistake_promises_only_a_few_logits(digits):
    labels = digits.train.targets.copy()
    labels[:10] = (labels[:10] + 5) % 10
    mislabelled = replace(digits, train=replace(digits.train, labels=labels))
    held_out, frame, present, _ = judged(mislabelled, "logistic penalty=0.001")
    judge = held_out.judge(frame, present, 0)
    losses = judge.losses[: judge.sample.fitted]
    spike = (losses == losses.max()).float()[:, None]
    (promised,) = judge.bulk(judge.sample.fitted).gains([spike], [1], None)
    assert 0 < promised * judge.sample.fitted < 4.5


def test_the_estimate_counts_regions_that_repeat_each_other_once(digits):
    held_out, frame, present, _ = judged(digits, "ridge")
    judge = held_out.judge(frame, present, 0)
    labels = torch.from_numpy(digits.train.targets[judge.sample.rows[: judge.sample.fitted]])
    block = torch.stack([labels == digit for digit in (3, 8, 3, 3, 3, 3, 3, 8)], dim=1).float()
    estimate = judge.bulk(judge.sample.fitted)
    three, eight, copies, both = estimate.gains([block], [1, 1, 4, 2], None)
    assert copies == pytest.approx(three, rel=0.1)
    assert both == pytest.approx(three + eight, rel=0.25)


@pytest.mark.parametrize("head", ["ridge", "prototypes per_class=3"])
def test_a_trial_keeps_the_telling_dimension_and_no_silent_one(digits, head):
    held_out, frame, present, _ = judged(digits, head)
    judge = held_out.judge(frame, present, 0)
    block = torch.rand(len(judge.sample.rows), 5, generator=torch.Generator().manual_seed(0))
    block[:, 0], block[:, 3] = 0.3, torch.from_numpy(digits.train.targets[judge.sample.rows] % 2)
    assert judge.trial(block, 1).kept == [3]
    assert 0 not in judge.trial(block, 5).kept
    assert judge.trial(block, 1).held.mean() > 0
    assert not standardised(block, judge.sample.fitted)[:, 0].any()


def test_halving_spends_images_on_the_promising(fashion_folder):
    data = sw.load_data("fashion-mnist", train=4100)
    held_out, frame, *_ = judged(data, "ridge penalty=0.01")
    candidates = [Detector(node=candidate.node) for candidate in sw.vocabulary()[::4]]
    judge = held_out.judge(frame, [], 0)
    arguments = (
        Workers(held_out.images),
        judge,
        frame.alone,
        None,
    )
    halved, thorough = Halving(*arguments), Halving(*arguments)
    halved.run(candidates)
    thorough.run(candidates, skip=2)
    assert sorted(entry.images for entry in halved.seen.values()) == (
        [judge.sample.fitted // 4] * 42 + [judge.sample.fitted] * 14
    )
    assert halved.best(2) == thorough.best(2)


def test_large_images_get_a_shorter_first_rung():
    held_out, frame, *_ = judged(sw.load_data(bars(3200)), "ridge")
    candidates = [Detector(node=candidate.node) for candidate in sw.vocabulary()[::8]]
    judge, fewest = held_out.judge(frame, [], 0), []
    for pixels in (28 * 28, 128 * 128):
        halving = Halving(Workers(held_out.images), judge, frame.alone, None, pixels=pixels)
        halving.run(candidates)
        fewest.append(min(entry.images for entry in halving.seen.values()))
    assert fewest == [judge.sample.fitted, judge.sample.fitted // 4]
