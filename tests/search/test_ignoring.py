"""Whatever the search may write under --ignore can be read back, and does ignore it."""

from random import Random

import numpy as np
import pytest
import torch
from bars import bars
from surfaces import surfaces

import sightword as sw
from sightword.graph.graph import Graph
from sightword.graph.heads import Votes
from sightword.search.frame import Frame
from sightword.search.propose.page_moves import PageProposer
from sightword.search.settings import Settings

CHANGES = {
    "turns": lambda images: images.rot90(1, (2, 3)),
    "mirror": lambda images: images.flip(3),
    "light": lambda images: 0.7 * images,
}


@pytest.mark.parametrize("ignore", ["turns", "mirror", "light", "turns,mirror,light"])
def test_bred_sentences_ignore_what_they_must(ignore):
    settings = Settings(ignore=ignore, forms="all", words="all", grid=1)
    frame = Frame.above(Graph(layers=(), head=Votes()), "clues", settings, (32, 32))
    random, proposer = Random(0), PageProposer(frame.below, settings, (32, 32), frame.cell)
    pool = [*map(proposer.allowed, proposer.fresh(random, 30, 1))]
    while len(pool) < 250:
        child = proposer.allowed(proposer.mutant(random, random.choice(pool)))
        pool += [child] * (child not in pool and proposer.fits(child, 1))
    pool = [each for each in dict.fromkeys(pool[-100:]) if proposer.fits(each, 1)]
    graph = frame.alone(pool)
    assert sw.compile_spec(graph.to_spec()).dimensions == len(pool)
    images = torch.from_numpy(surfaces(3)[0][:, None] / 255)
    network = sw.Network(graph).double()
    for name in ignore.split(","):
        moved = ~np.isclose(network(CHANGES[name](images)), network(images), atol=2e-3).all(axis=0)
        assert not [each.text for each in np.array(graph.sentences, object)[moved]], name


def test_two_simplifications_may_come_to_the_same(monkeypatch):
    dull = sw.compile_spec("layer a grid=1\nredder").layers[0].detectors[0]
    monkeypatch.setattr(PageProposer, "plainer", lambda self, detector: [dull, dull])
    result = sw.search_spec(None, bars(90), budget=1, candidates=16, passes=0, ignore="mirror")
    assert result.graph.dimensions == 1 and "redder" not in result.sentences[0]
