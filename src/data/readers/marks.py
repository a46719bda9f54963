"""Masks and annotation files, paired with the pictures that they mark.

A file's name only makes it a suspect. It is a mask if it also looks like one, since a class of
photographs may be called "mask".
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ...errors import DataError
from ...wording import counted, listing
from .chunks import label_key, words_of
from .pictures import decode, is_picture

Format = Literal["YOLO", "Pascal VOC", "LabelMe", "COCO"]

_MASK = r"masks?|dots|gt|ground[-_ ]?truths?|labels?|anno(?:tations?)?|seg|segmentations?|segmented"
_MASK_FOLDER = re.compile(rf"(.* )?({_MASK}|gt\w+|trimaps?|manual)( .*)?")
_MASK_IN_NAME = re.compile(rf"(?i)^({_MASK})[-_. ]|[-_. ]({_MASK})([-_. ]?\d{{1,3}})?$")
_PICTURE_IN_NAME = re.compile(r"(?i)^(images?|img)[-_. ]|[-_. ](images?|img)$")
_TAIL_START = re.compile(r"[-_. ](?=[^\W\d_])|(?<=[a-z\d])(?=[A-Z][a-z])")
_YOLO_LINE = re.compile(rb"\s*\d+(\.0+)?([ \t]+-?([01]|\d?\.\d+(e[-+]\d+)?)){4}\s")
_LOOKED_AT = 8
"""Files of each kind of suspect."""
_FLAT = 0.25
"""The largest share of a mask's neighbouring pixels that differ."""
_HEAD_BYTES = 2**16


@dataclass
class Marks:
    masks: dict[Path, Path | None] = field(default_factory=dict)
    """Each mask, with its picture if that is there."""
    annotations: dict[Path, Path | None] = field(default_factory=dict)
    """Each file likewise. A COCO file marks many pictures, and is paired with none."""
    format: Format | None = None

    def __bool__(self) -> bool:
        return bool(self.masks or self.annotations)

    def __str__(self) -> str:
        kinds = (self.masks, "mask"), (self.annotations, f"{self.format} annotation file")
        said = (
            f"{counted(len(files), noun)} ({next(iter(files))}{', …' if len(files) > 1 else ''})"
            for files, noun in kinds
            if files
        )
        return listing([*said], "and")


def marks_among(files: Iterable[Path], root: Path) -> Marks:
    """``files`` are all that lie under ``root``."""
    pictures, others = list[Path](), list[Path]()
    for file in files:
        (pictures if is_picture(file.name) else others).append(file)
    masks = masks_among(pictures, root)
    annotations, format = _annotations([p for p in pictures if p not in masks], others)
    return Marks(masks, annotations, format)


def marks_in(files: Sequence[Path], pictures: Sequence[Path]) -> Marks:
    """Of files that the user gives as marks: every picture among them is a mask."""
    partners = _Partners(pictures)
    masks = {file: partners.of(file) for file in files if is_picture(file.name)}
    return Marks(masks, *_annotations(pictures, files))


def masks_among(pictures: Sequence[Path], root: Path) -> dict[Path, Path | None]:
    suspects = _suspects(pictures, root)
    if not suspects:
        return {}
    named = {file for kind, files in suspects.items() if kind[0] != "suffix" for file in files}
    plain = [picture for picture in pictures if picture not in named]
    partners, masks = _Partners(plain), dict[Path, Path | None]()
    for (clue, tail), files in suspects.items():
        pairs = [(file, partners.of(file, str(tail) if clue == "tail" else "")) for file in files]
        if clue == "name":  # Without its picture, cat_mask.png is just a name.
            pairs = [(file, partner) for file, partner in pairs if partner]
        is_named = clue == "name" or (clue == "tail" and _is_mask_folder(str(tail)))
        if pairs and plain and _look_like_masks(pairs, plain, is_named):
            masks |= dict(pairs)
    return masks


def _suspects(pictures: Sequence[Path], root: Path) -> dict[tuple[str, object], list[Path]]:
    """By the clue to them: a folder, a word in the name, a tail after another picture's name,
    or a namesake with another suffix.
    """
    found: dict[tuple[str, object], list[Path]] = defaultdict(list)
    by_folder: dict[Path, list[Path]] = defaultdict(list)
    for picture in pictures:
        by_folder[picture.parent].append(picture)
    for folder, files in by_folder.items():
        names = folder.relative_to(root).parts if folder.is_relative_to(root) else ()
        depth = next((n for n, name in enumerate(names, 1) if _is_mask_folder(name)), 0)
        if depth:
            found["folder", names[:depth]] += files
            continue
        namesakes: dict[str, list[Path]] = defaultdict(list)
        stems = {_stem(file) for file in files}
        for file in files:
            word, tail = _MASK_IN_NAME.search(_stem(file)), _tail(_stem(file), stems)
            if tail and not (word and word[0] == tail):
                found["tail", tail].append(file)
            elif word:
                found["name", (word[1] or word[2]).lower()].append(file)
            else:
                namesakes[_stem(file)].append(file)
        for file in (file for same in namesakes.values() if same[1:] for file in same):
            found["suffix", file.suffix.lower()].append(file)
    return found


def _tail(stem: str, stems: Collection[str]) -> str:
    """The words that it adds to another picture's name, as ``7_cp_masks`` does to ``7``."""
    starts = (found.start() for found in _TAIL_START.finditer(stem))
    return next((stem[start:] for start in starts if stem[:start] in stems), "")


def _stem(file: Path) -> str:
    """Without a second suffix, as in ``a.jpg.json`` and ``a.ome.tif``."""
    has_two = is_picture(file.stem) or file.stem.lower().endswith(".ome")
    return Path(file.stem).stem if has_two else file.stem


def _is_mask_folder(name: str) -> bool:
    return _MASK_FOLDER.fullmatch(" ".join(words_of(name))) is not None


class _Partners:
    """Finds a picture by its name, without a word such as "mask" or "img"."""

    def __init__(self, pictures: Iterable[Path]) -> None:
        self._called: dict[str, list[Path]] = defaultdict(list)
        for picture in pictures:
            self._called[self._key(picture)].append(picture)

    def of(self, mark: Path, tail: str = "") -> Path | None:
        """Of several, the one whose path has the most folders in common with the mark's."""
        others = (each for each in self._called.get(self._key(mark, tail), ()) if each != mark)
        folders = {*mark.parent.parts}
        return max(others, key=lambda each: len(folders & {*each.parent.parts}), default=None)

    @staticmethod
    def _key(file: Path, tail: str = "") -> str:
        stem = _stem(file).removesuffix(tail)
        return label_key(_PICTURE_IN_NAME.sub("", _MASK_IN_NAME.sub("", stem))).casefold()


def _look_like_masks(
    pairs: list[tuple[Path, Path | None]], plain: Sequence[Path], is_named: bool
) -> bool:
    """They are flat. Unless their names leave no doubt, they are also much flatter than the
    pictures, and what is on them has no shading.
    """
    some = pairs[:: -(-len(pairs) // _LOOKED_AT)]
    own = [*_decoded(mask for mask, _ in some)]
    roughness = _roughness(own)
    if roughness > _FLAT or is_named:
        return roughness <= _FLAT
    spare = plain[:: -(-len(plain) // _LOOKED_AT)]
    theirs = _decoded([picture for _, picture in some if picture] or spare)
    return 2 * sum(map(_is_shaded, own)) < len(own) and 2 * roughness < _roughness(theirs)


def _decoded(files: Iterable[Path]) -> Iterator[NDArray[Any]]:
    """One plane of each, from at most a thousand rows."""
    for file in files:
        with suppress(DataError):  # It is reported when it is read as a picture.
            values = decode(str(file)).values[0]
            yield values[:, :: 1 + values.shape[1] // 1000].sum(axis=0, dtype=np.float32)


def _roughness(planes: Iterable[NDArray[Any]]) -> float:
    """The share of neighbouring pixels that differ, in the median picture."""
    shares = [np.count_nonzero(np.diff(plane)) / plane.size for plane in planes]
    return float(np.median(shares)) if shares else 1.0


def _is_shaded(plane: NDArray[Any]) -> bool:
    """A small photograph on a plain ground is. Numbered things and a JPEG's ringing are not."""
    values, counts = np.unique(plane, return_counts=True)
    is_between = np.abs(values - values[[0, -1]].mean()) < 0.35 * np.ptp(values)
    things = plane[:, 1:] != values[counts.argmax()]
    is_rough = 2 * np.count_nonzero(np.diff(plane)[things]) > things.sum()
    return bool(len(values) > 16 and is_rough and counts[is_between].sum() > 0.2 * things.sum())


def _annotations(
    pictures: Sequence[Path], files: Sequence[Path]
) -> tuple[dict[Path, Path | None], Format | None]:
    suffixes = ".txt", ".xml", ".json"
    files = [file for file in files if file.suffix.lower() in suffixes]
    partners = _Partners(pictures if files else ())
    paired = {file: partners.of(file) for file in files}
    for suffix in suffixes:
        own = {file: of for file, of in paired.items() if of and file.suffix.lower() == suffix}
        filled = (file for file in own if file.stat().st_size)  # A clear picture's may be empty.
        if format := next(filter(None, map(format_of, islice(filled, _LOOKED_AT))), None):
            alone = (f for f, of in paired.items() if not of and f.suffix.lower() == suffix)
            return {**own, **dict.fromkeys(f for f in alone if format_of(f) == format)}, format
    lone = [file for file, of in paired.items() if not of and file.suffix.lower() == ".json"]
    whole = [file for file in lone[:_LOOKED_AT] if format_of(file) == "COCO"]
    return dict.fromkeys(whole), "COCO" if whole else None


def format_of(file: Path) -> Format | None:
    """Told from how the file begins, since one may be very large."""
    with file.open("rb") as opened:
        head = opened.read(_HEAD_BYTES).removeprefix(b"\xef\xbb\xbf")
    match file.suffix.lower():
        case ".txt" if _YOLO_LINE.match(head + b"\n"):
            return "YOLO"
        case ".xml" if re.search(rb"<annotation[ >]", head):
            return "Pascal VOC"
        case ".json" if re.search(rb'"shapes"\s*:', head):
            return "LabelMe"
        case ".json" if re.search(rb'"(images|annotations|categories)"\s*:\s*\[\s*\{', head):
            return "COCO"
    return None
