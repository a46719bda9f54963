"""How often does `explain` ring the fault? Counts over the faulty plates of the test part.

python examples/plates_marked.py MODEL FOLDER
"""

import argparse
import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import sightword as sw

NEAR = 5.0
"""Pixels from the point where the dots touch; about a dot's radius."""


class Verdict(NamedTuple):
    picture: Path
    found: bool
    """Whether the model calls the plate faulty."""
    distance: float
    """From the fault to the ring of the first reason, if the plate is found and there is one."""


def verdicts(model: sw.Model, folder: Path) -> Iterator[Verdict]:
    defects = json.loads((folder / "defects.json").read_text(encoding="utf-8"))
    for name in sorted(sw.load_data(folder).test.paths or ()):
        picture = folder / "faulty" / Path(name).name
        if picture.name in defects:
            why = sw.explain(model, picture, top=1)
            found = why.predicted == "faulty"
            ring = why.reasons[0].marks[0].peak if found and why.reasons else None
            distance = math.dist(ring, defects[picture.name]) if ring else math.inf
            yield Verdict(picture, found, distance)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("folder", type=Path)
    options = parser.parse_args()
    plates = list(verdicts(sw.load_model(options.model), options.folder))
    for picture, found, distance in plates:
        print(f"{picture}  {f'ring {distance:.1f} pixels off' if found else 'missed'}")
    called, ringed = sum(p.found for p in plates), sum(p.distance <= NEAR for p in plates)
    print(f"{len(plates)} faulty, {called} found, {ringed} ringed within {NEAR:g} pixels")


if __name__ == "__main__":
    main()
