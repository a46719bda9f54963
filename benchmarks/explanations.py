"""Does removing the sentences that ``explain`` ranks first hurt more than removing random ones?

    python benchmarks/explanations.py [SPEC] [--data D] [--train N] [--images N] [--remove K]

A removed sentence takes the values of a random training image, not the averages that ranked it.
The figures are the share of test images whose class then changes.
"""

import argparse

import numpy as np

import sightword as sw
from sightword.graph.heads import HEADS

TRIALS = 20


def changed(model: sw.Model, images: np.ndarray, donors: np.ndarray, remove: int) -> np.ndarray:
    """The share of answers that change without the top sentences, and without random ones."""
    columns = {each.name: each.columns for each in model.graph.sentences if each.columns}
    random, shares = np.random.default_rng(0), []
    for image, features in zip(images, model.transform(images), strict=True):
        why = sw.explain(model, image, top=1)
        rows = np.tile(features, (2, TRIALS, 1))
        for trial, donor in enumerate(random.choice(donors, TRIALS)):
            chosen = list(why.contributions), random.permutation(list(columns))
            for row, names in zip(rows[:, trial], chosen, strict=True):
                for name in names[:remove]:
                    row[columns[name]] = donor[columns[name]]
        answers = model.head.predict(rows.reshape(2 * TRIALS, -1)).reshape(2, TRIALS)
        shares.append((answers != model.classes.index(why.predicted)).mean(1))
    return np.mean(shares, axis=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("spec", nargs="?", default="depth/full")
    parser.add_argument("--data", default="fashion-mnist")
    parser.add_argument("--train", type=int, default=2000)
    parser.add_argument("--images", type=int, default=100)
    parser.add_argument("--remove", type=int, default=5)
    options = parser.parse_args()
    data = sw.load_data(options.data, train=options.train)
    print("| Head | Top sentences | Random sentences |\n|---|---|---|")
    for head in HEADS:
        model = sw.fit_model(options.spec, data, head=head)
        images, donors = data.test.images[: options.images], model.transform(data.train)
        top, chance = changed(model, images, donors, options.remove)
        print(f"| `{head}` | {top:.0%} | {chance:.0%} |", flush=True)


if __name__ == "__main__":
    main()
