"""How fast the search judges candidates, against refitting the head for each.

    python benchmarks/search.py

Runs on the first 20,000 Fashion-MNIST training images, and exits with 1 if a target is missed.
"""

import resource
import sys
import time
from collections.abc import Sequence

import numpy as np
import torch

import sightword as sw
from sightword.data.changes import Varied
from sightword.graph.layers import Detector
from sightword.models.workers import Workers
from sightword.runtime.heads import fit_head
from sightword.search.evaluate.halving import Halving
from sightword.search.evaluate.held_out import HeldOut
from sightword.search.frame import Frame
from sightword.search.settings import Settings

IMAGES = 20_000
REFITS = 5


@torch.no_grad()
def main() -> int:
    data, base, settings = (
        sw.load_data("fashion-mnist", train=IMAGES),
        sw.read_spec("layer1"),
        Settings(),
    )
    held_out = HeldOut(data, Varied.unchanged(data.train), settings, "cpu")
    frame = Frame.above(base, "found", settings, (28, 28))
    pooling = sw.read_spec("full").layers[1].detectors[0].pooling
    triples = sw.vocabulary(order=3, radius=1)
    layer1, labels = held_out.features(base).numpy(), data.train.targets

    def refit(candidate: Detector) -> float:
        """Seconds to fit and score layer 1, which is cached, with one candidate."""
        start = time.perf_counter()
        features = np.hstack([layer1, held_out.images.features(frame.alone([candidate])).numpy()])
        cut = IMAGES * 4 // 5
        fit_head(base.head, features[:cut], labels[:cut], len(data.classes)).predict(features[cut:])
        return time.perf_counter() - start

    def judge(indices: Sequence[int]) -> float:
        """Seconds to build the candidates and the judge, screen them, and try the best eight."""
        start = time.perf_counter()
        judge = held_out.judge(frame, [], 0)
        screen = Halving(Workers(held_out.images), judge, frame.alone, None)
        screen.run([Detector(node=triples[index].node, pooling=pooling) for index in indices])
        values = held_out.images.features(frame.alone(screen.best(8)), judge.sample.rows)
        for block in values.split(pooling.dimensions, dim=1):
            judge.trial(block, None)
        assert len(screen.seen) == len(indices)
        return time.perf_counter() - start

    samples = [Detector(node=c.node, pooling=pooling) for c in triples.sample(REFITS + 1)]
    one = float(np.median([refit(candidate) for candidate in samples][1:]))
    judge(range(50))
    tenth, whole = judge(range(0, len(triples), 10)), judge(range(len(triples)))
    start = time.perf_counter()
    real = sw.search_spec(base, data, budget=8, passes=0, sentences_only=True).candidates
    in_a_search = one * real / (time.perf_counter() - start)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    speedup = one * len(triples) / whole
    print(
        f"one refit: {one:.2f} s; {len(triples):,} triples: {whole:.1f} s; a tenth: {tenth:.1f} s"
    )
    checks = [
        ("candidates for each refit, in bulk", speedup, "at least 1,000", speedup >= 1000),
        ("the same in a whole search", in_a_search, "", True),
        ("time for ten times the candidates", whole / tenth, "at most 11", whole / tenth <= 11),
        ("peak memory, GB", peak, "at most 4", peak <= 4),
    ]
    for name, value, target, met in checks:
        print(f"{name:36}{value:10.2f}  {target}{'' if met else '  MISSED'}")
    return int(not all(met for *_, met in checks))


if __name__ == "__main__":
    sys.exit(main())
