"""The public sets for pages that find, from their clones, as folders with a fixed split."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.io import loadmat

from sightword.data.splits import folds

REPOSITORIES = {
    "commutators": "stoy95536/KolektorSDD_Yolov8_Datasets",
    "roads": "cuilimeng/CrackForest-dataset",
    "cells": "ieee8023/countception",
    "blood": "Shenggan/BCCD_Dataset",
}
RUN = 8
"""So many pictures in a row show one commutator."""


def link(path: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    if not target.exists():
        target.symlink_to(path.resolve())


def labels_of(picture: Path) -> Path:
    return picture.parents[2] / "labels" / picture.parent.name / f"{picture.stem}.txt"


def is_cracked(picture: Path) -> bool:
    return bool(labels_of(picture).read_bytes().strip())


def commutator_folds(clone: Path) -> Iterator[tuple[list[Path], list[Path]]]:
    """Three pairs of training and test pictures, without the pictures that repeat another."""
    every = sorted(clone.glob("Datasets/images/*/*.jpg"), key=lambda path: int(path.stem))
    paths = sorted({path.read_bytes(): path for path in reversed(every)}.values(), key=every.index)
    runs = [int(path.stem) // RUN for path in paths]
    for parts in folds([*map(is_cracked, paths)], 3, groups=runs):
        train, test = ([paths[row] for row in part] for part in parts)
        yield train, test


def commutators(
    folder: Path, train: Sequence[Path], test: Sequence[Path], cracked: int | None
) -> Path:
    """With only so many of the cracked training pictures, drawn at random."""
    faulty = np.random.default_rng(0).permutation([path for path in train if is_cracked(path)])
    kept = [path for path in train if not is_cracked(path)] + [*faulty[:cracked]]
    for part, paths in ("train", kept), ("test", test):
        for path in paths:
            link(path, folder / part / "images" / path.name)
            link(labels_of(path), folder / part / "labels" / labels_of(path).name)
    (folder / "classes.txt").write_text("crack\n", "utf-8")
    return folder


def roads(clone: Path, folder: Path) -> Path:
    """70 of the 118 marked pictures, drawn at random, are for training."""
    files = sorted(clone.glob("groundTruth/*.mat"))
    for place, row in enumerate(np.random.default_rng(0).permutation(len(files))):
        file, part = files[row], folder / ("train" if place < 70 else "test")
        link(clone / f"image/{file.stem}.jpg", part / f"images/{file.stem}.jpg")
        (part / "masks").mkdir(exist_ok=True)
        cracks = loadmat(file)["groundTruth"]["Segmentation"][0, 0] == 2
        Image.fromarray(cracks).save(part / f"masks/{file.stem}.png")
    return folder


def cells(clone: Path, folder: Path) -> Path:
    """The first 32 are for training and, as in the literature, the last 100 for testing."""
    for part, numbers in ("train", range(1, 33)), ("test", range(101, 201)):
        for number in numbers:
            link(clone / f"cells/{number:03}cell.png", folder / part / f"images/{number}.png")
            link(clone / f"cells/{number:03}dots.png", folder / part / f"dots/{number}.png")
    return folder


def blood(clone: Path, folder: Path) -> Path:
    """By the set's own lists."""
    for part, listed in ("train", "trainval"), ("test", "test"):
        for name in (clone / f"BCCD/ImageSets/Main/{listed}.txt").read_text("utf-8").split():
            link(clone / f"BCCD/JPEGImages/{name}.jpg", folder / part / f"images/{name}.jpg")
            link(clone / f"BCCD/Annotations/{name}.xml", folder / part / f"labels/{name}.xml")
    return folder
