"""Accuracy against the number of sentences, for hand-picked, random and searched vocabularies.

    python benchmarks/vocabularies.py -o docs/images/vocabularies.png

Each vocabulary is cut to its first n sentences, on top of layer 1, fitted on the first 20,000
Fashion-MNIST training images and scored on the test images. Nothing is chosen here.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path
from random import Random

import numpy as np
from matplotlib.figure import Figure

import sightword as sw
from sightword.graph.layers import Detector
from sightword.models.scoring.metrics import paired_interval
from sightword.search.conclude import random_twin
from sightword.search.propose.moves import Proposer
from sightword.search.settings import Settings

SIZES = (0, 4, 8, 16, 33)
REPEATS = 3
"""Head seeds for a fixed vocabulary; draws, at seed 0, for a random one."""


def with_top(graph: sw.Graph, detectors: Sequence[Detector]) -> sw.Graph:
    first, top = graph.layers
    above = [top.model_copy(update={"detectors": tuple(detectors)})] if detectors else []
    return graph.model_copy(update={"layers": (first, *above)})


def twins(graph: sw.Graph, count: int) -> list[Sequence[Detector]]:
    """The search's own control: each sentence's form, with random words and offsets."""
    top = graph.layers[1]
    space = Proposer(sw.read_spec("layer1"), Settings(order=4, radius=4), (28, 28), top.cell)
    return [random_twin(space, list(top.detectors), Random(seed)) for seed in range(count)]


def against_controls(head: str, graph: sw.Graph, data: sw.Dataset) -> list[str]:
    seeds = 5 if head == "prototypes" else 1
    base, ours = sw.score_specs(["layer1", graph], data, head=head, seeds=seeds)
    drawn = sw.score_specs([with_top(graph, each) for each in twins(graph, 5)], data, head=head)
    random = float(np.mean([score.accuracy for score in drawn]))
    answers = np.concatenate([score.predictions for score in drawn])
    over_random = paired_interval("accuracy", ours.labels, ours.predictions, answers, 10)
    leads = (ours.difference, *ours.difference_interval), (ours.accuracy - random, *over_random)
    return [
        *(f"{100 * value:.2f}" for value in (base.accuracy, random, ours.accuracy)),
        *("{:+.2f} ({:+.2f} to {:+.2f})".format(*100 * np.array(lead)) for lead in leads),
    ]


def curves(head: str, searched: dict[str, sw.Graph], data: object) -> dict[str, list[float]]:
    """The random vocabularies have the pooling of the first searched one."""
    seeds = REPEATS if head == "prototypes" else 1

    def accuracy(graphs: list[sw.Graph], seeds: int) -> float:
        scores = sw.score_specs(graphs, data, head=head, seeds=seeds)
        return 100 * float(np.mean([score.accuracy for score in scores]))

    def curve(graph: sw.Graph, draws: list[Sequence[Detector]], seeds: int) -> list[float]:
        return [
            base,
            *(accuracy([with_top(graph, d[:n]) for d in draws], seeds) for n in SIZES[1:]),
        ]

    layer1, full, model = (
        sw.read_spec("layer1"),
        sw.read_spec("full"),
        next(iter(searched.values())),
    )
    base = accuracy([layer1], seeds)
    return {
        "hand-picked": curve(full, [full.layers[1].detectors], seeds),
        "random": curve(model, twins(model, REPEATS), 1),
        **{name: curve(g, [g.layers[1].detectors], seeds) for name, g in searched.items()},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, help="also draw the curves")
    arguments = parser.parse_args()
    data = sw.load_data("fashion-mnist", train=20_000)
    specs = {"prototypes": sw.read_spec("best/wall"), "ridge": sw.read_spec("best/wall-ridge")}
    print("| Head | Layer 1 | Random | Searched | Lead over layer 1 | Lead over random |")
    print("|---|--:|--:|--:|---|---|")
    for head, graph in specs.items():
        print(f"| {head} | {' | '.join(against_controls(head, graph, data))} |", flush=True)
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    colours = {"hand-picked": "C1", "random": "C7", "searched": "C0"}
    print(
        f"\n| Head | Vocabulary | {' | '.join(map(str, SIZES))} |\n|---|---|{'--:|' * len(SIZES)}"
    )
    for axes, head in zip(figure.subplots(1, 2, sharey=True), specs, strict=True):
        (other,) = set(specs) - {head}
        searched = {"searched": specs[head], f"searched for {other}": specs[other]}
        for name, values in curves(head, searched, data).items():
            print(f"| {head} | {name} | {' | '.join(f'{v:.1f}' for v in values)} |", flush=True)
            style = "o-" if name in colours else "o--"
            count = len(searched.get(name, searched["searched"]).layers[1].detectors)
            sizes = SIZES if name == "hand-picked" else np.minimum(SIZES, count)
            axes.plot(sizes, values, style, color=colours.get(name, "C9"), label=name)
        axes.set(title=f"head {head}", xlabel="sentences added to layer 1", xticks=SIZES)
        axes.grid(alpha=0.3)
        axes.legend(fontsize="small")
    figure.axes[0].set_ylabel("test accuracy, %")
    if arguments.output:
        figure.savefig(arguments.output, dpi=100)


if __name__ == "__main__":
    main()
