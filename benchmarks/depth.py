"""Where depth pays: three generated tasks, and then garments and digits at equal terms.

    python benchmarks/depth.py [--rows arrangement inside joined garments digits] [--folder DIR]

Every choice is made on training images. Each figure is kept in --folder, so a stopped run carries
on. Needs the `benchmarks` extra.
"""

import argparse
import json
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from depth_network import trained
from depth_tasks import TASKS, write
from generality import digits

import sightword as sw
from sightword.files import write_text

Figures = dict[str, Any]
BY_HAND = {"inside": "examples/inside", "joined": "examples/joined"}
SENTENCES = 12
"""On a page for garments or digits."""


def by_hand(data: sw.Dataset, spec: str) -> Figures:
    (score,) = sw.score_specs([spec], data)
    return {"accuracy": score.value, "size": score.terms}


def built(data: sw.Dataset, out: Path, **options: Any) -> Figures:
    started = time.monotonic()
    found = sw.build(data, out=out, page_only=True, **options).search
    sizes = {"size": found.graph.terms, "seconds": time.monotonic() - started}
    return {"accuracy": found.score, "validation": found.validation, **sizes}


def one_layer(data: sw.Dataset, out: Path) -> Figures:
    """The best on validation of a page without forms, and the starter spec under two heads."""
    page, starter = built(data, out, forms="none"), sw.compile_spec(sw.starter_spec(data))
    wide = {head: starter.with_head(head) for head in ("ridge", "kernel")}
    best = max(sw.score_specs(wide, data, split="validation"), key=lambda score: score.value)
    return page if page["validation"] >= best.value else by_hand(data, wide[best.spec])


def kept(path: Path, measure: Callable[[], Figures]) -> Figures:
    if not path.exists():
        write_text(path, json.dumps(measure()))
    return json.loads(path.read_text(encoding="utf-8"))


def cell(figures: Figures | None) -> str:
    return f"{100 * figures['accuracy']:.1f} ({figures['size']:,})" if figures else ""


def task_row(task: str, folder: Path) -> list[str]:
    data, own = sw.load_data(write(task, folder)), folder / task
    own.mkdir(exist_ok=True)
    page = kept(own / "build.json", partial(built, data, own / "build"))
    others = [
        kept(own / "one-layer.json", partial(one_layer, data, own / "one-layer")),
        kept(own / "network.json", partial(trained, data)),
    ]
    hand = by_hand(data, BY_HAND[task]) if task in BY_HAND else None
    return [*map(cell, [hand, page, *others]), f"{page['seconds']:.0f}", str(others[1]["epochs"])]


def equal_terms_row(name: str, folder: Path) -> list[str]:
    """The page without forms may have a sentence for each term of the page with them."""
    if name == "garments":
        data = sw.load_data("fashion-mnist", train=20_000)
    else:
        (images, labels), test = digits()
        data = sw.load_data((images, labels), test=test)
    (own := folder / name).mkdir(exist_ok=True)
    page = partial(built, data, votes="all")
    deep = kept(own / "forms.json", partial(page, own / "forms", sentences=SENTENCES))
    same = partial(page, own / "sentences", sentences=SENTENCES, forms="none")
    equal = partial(page, own / "terms", sentences=deep["size"], forms="none")
    plain = kept(own / "sentences.json", same)
    longer = kept(own / "terms.json", equal) if deep["size"] > plain["size"] else plain
    return [*map(cell, [deep, plain, longer])]


def main() -> None:
    every = [*TASKS, "garments", "digits"]
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", nargs="+", choices=every, default=every)
    parser.add_argument("--folder", type=Path, default=Path("build/depth"))
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    print("Test accuracy in %, with the terms or the network's weights\n")
    print("| Task | By hand | `build` | One layer | CNN | Seconds to build | Epochs |")
    print(f"|---{'|--:' * 6}|")
    for task in (row for row in options.rows if row in TASKS):
        print(f"| {task} | {' | '.join(task_row(task, options.folder))} |", flush=True)
    print("\n| Data | With forms | Without, as many sentences | Without, as many terms |")
    print(f"|---{'|--:' * 3}|")
    for name in (row for row in options.rows if row not in TASKS):
        print(f"| {name} | {' | '.join(equal_terms_row(name, options.folder))} |", flush=True)


if __name__ == "__main__":
    main()
