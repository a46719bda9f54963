"""Pages from `sightword build`: accuracy, terms, time and memory, beside controls of their size.

    python benchmarks/pages.py [--rows page-10 digits] [--folder DIR] [--ship]

Run it alone, since the builds are timed. Each finished build and control is kept in --folder, so a
stopped run carries on. --ship copies the pages to specs/best/. Needs the `benchmarks` extra.
"""

import argparse
import json
import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from builds import timed_build
from numpy.typing import NDArray
from sklearn.tree import DecisionTreeClassifier

import sightword as sw
from sightword.data.prepare.pixels import as_float
from sightword.files import write_text
from sightword.models.pages import most_votes
from sightword.runtime.heads.softmax import Softmax, with_ones
from sightword.runtime.heads.votes import Measured, choose_votes
from sightword.search.evaluate.judge import Sample
from sightword.search.evaluate.votes import VotesJudge

Array = NDArray[Any]
SHORTLIST = 24
SHIPPED = Path(__file__).parents[1] / "specs/best"


class Row(NamedTuple):
    data: str
    sentences: int
    votes: str
    train: int | None = None

    def options(self, folder: Path = Path()) -> list[str]:
        data = str(folder / self.data) if self.data.endswith(".npz") else self.data
        train = ["--train", str(self.train)] if self.train else []
        size = ["--sentences", str(self.sentences), "--votes", self.votes]
        return ["--data", data, *train, *size, "--page-only"]


ROWS = {
    "page-10": Row("fashion-mnist", 10, "all"),
    "page-20": Row("fashion-mnist", 20, "all"),
    "page-30": Row("fashion-mnist", 30, "8"),
    "page-50": Row("fashion-mnist", 50, "all"),
    "page-20-from-20000": Row("fashion-mnist", 20, "all", 20_000),
    "page-digits": Row("digits", 20, "8"),
    "shuffled": Row("shuffled.npz", 20, "8"),
}


def write_shuffled(path: Path) -> None:
    data = sw.load_data("fashion-mnist")
    labels = np.random.default_rng(0).permutation(data.train.targets)
    np.savez(
        path,
        x_train=np.asarray(data.train.images),
        y_train=labels,
        x_test=np.asarray(data.test.images),
        y_test=data.test.targets,
    )


def pixels(images: Array) -> Array:
    return np.array(as_float(images)).reshape(len(images), -1)


def hog(images: Array) -> Array:
    """Nine orientations in cells of 4×4 pixels, or 2×2 in small images, and 2×2 blocks."""
    from skimage import feature

    cell = (4, 4) if images.shape[-1] >= 16 else (2, 2)
    grey = np.sqrt(np.asarray(as_float(images)).mean(axis=1))
    return np.stack([feature.hog(image, 9, cell, (2, 2)) for image in grey], dtype=np.float32)


@cache
def described(describe: Callable[[Array], Array], source: str) -> tuple[torch.Tensor, ...]:
    """The training values and labels, and the test values and labels."""
    data = sw.load_data(source)
    parts = ((describe(part.images), part.targets) for part in (data.train, data.test))
    return tuple(torch.from_numpy(array) for part in parts for array in part)


def best_column(values: torch.Tensor, labels: torch.Tensor, present: list[int]) -> int:
    """The column that adds most to those present, by the judge that chooses a page's sentences."""
    known, ones = values[:, present], torch.ones(len(labels))
    problem = Softmax.of(known, labels, ones, int(labels.max()) + 1)
    solved = problem.solve()
    sample = Sample(known, labels, ones, len(labels), np.arange(len(labels)), None)
    judge = VotesJudge(sample, solved, len(present))
    block = values[judge.sample.rows]
    basis = torch.linalg.qr(problem.values[judge.sample.rows]).Q
    novelty = (block - basis @ (basis.T @ block)).square().mean(dim=0)
    pulls = (problem.residuals(problem.chances(solved)).T @ values).square().sum(dim=0)
    promise = pulls / (novelty + 1e-4)
    promise[present] = -1
    shortlist = promise.topk(SHORTLIST).indices
    return int(shortlist[judge.trial(block[:, shortlist], None).kept[0]])


def best_numbers(describe: Callable[[Array], Array], row: Row, count: int) -> float:
    """As many numbers as the page has sentences, each revisited once, with ramps and votes."""
    values, labels, test, truth = described(describe, row.data)
    values, labels, chosen = values[: row.train], labels[: row.train], list[int]()
    for place in [*range(count)] * 2:
        others = chosen[:place] + chosen[place + 1 :]
        chosen[place : place + 1] = [best_column(values, labels, others)]
    own, classes = values[:, chosen], int(labels.max()) + 1
    rows, ones = Measured(own, labels), torch.ones(len(labels))
    fitted = choose_votes(rows, ones, rows, classes, [None] * count, most_votes(row.votes))
    low, high = torch.tensor(fitted.ramps).T
    points = (
        with_ones(((test[:, chosen] - low) / (high - low)).clamp(0, 1)) @ fitted.votes.float().T
    )
    return float((points.argmax(dim=1) == truth).float().mean())


def tree(row: Row, questions: int) -> float:
    values, labels, test, truth = described(pixels, row.data)
    fitted = DecisionTreeClassifier(max_leaf_nodes=questions + 1, random_state=0)
    return float(fitted.fit(values[: row.train], labels[: row.train]).score(test, truth))


def controls(row: Row, page: sw.Graph) -> dict[str, float]:
    """The tree may ask a question for each term and each vote of the page."""
    return {
        "pixels": best_numbers(pixels, row, page.dimensions),
        "hog": best_numbers(hog, row, page.dimensions),
        "tree": tree(row, page.terms + vote_count(page)),
    }


def vote_count(page: sw.Graph) -> int:
    return sum(len(each.votes) for each in getattr(page.head, "classes", ()))


def ship(name: str, row: Row, page: Path) -> None:
    command = f"# sightword build {' '.join(row.options()[:-5])} --out {name} \\\n"
    command += f"#   {' '.join(row.options()[-5:])}\n"
    write_text(SHIPPED / f"{name}.sight", command + page.read_text(encoding="utf-8"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument("--folder", type=Path, default=Path("build/pages"))
    parser.add_argument("--ship", action="store_true")
    options = parser.parse_args()
    folder, rows = options.folder, {name: ROWS[name] for name in options.rows}
    folder.mkdir(parents=True, exist_ok=True)
    kept = folder / "results.json"
    results = json.loads(kept.read_text(encoding="utf-8")) if kept.exists() else {}
    if "shuffled" in rows:
        write_shuffled(folder / "shuffled.npz")
    for name, row in rows.items():
        if name not in results:
            results[name] = timed_build(folder / name, *row.options(folder))
            write_text(kept, json.dumps(results, indent=2))

    print(f"Test accuracy in %, built on {os.cpu_count()} cores\n")
    sizes = "Page | Sentences | Terms | Votes | Accuracy | Seconds | GB"
    print(f"| {sizes} | Random | Pixels | HOG | Tree |\n|---{'|--:' * 10}|")
    for name, row in rows.items():
        found, own = sw.open_run(folder / name / "searches/page"), results[name]
        page = found.graph
        if page.dimensions and "tree" not in own:
            own |= controls(row, page)
            write_text(kept, json.dumps(results, indent=2))
        if page.dimensions and options.ship:
            ship(name, row, folder / name / "page.sight")
        rivals = {control.name: control.score for control in found.controls} | own
        cells = [name, page.dimensions, page.terms, vote_count(page), f"{100 * found.score:.2f}"]
        cells += [f"{own['seconds']:.0f}", f"{own['GB']:.1f}"]
        for key in ("random sentences", "pixels", "hog", "tree"):
            cells.append(f"{100 * rivals[key]:.1f}" if key in rivals else "")
        print(f"| {' | '.join(map(str, cells))} |", flush=True)


if __name__ == "__main__":
    main()
