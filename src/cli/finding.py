"""What the commands do with a page that finds things."""

import io
import json
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any

import numpy as np
from PIL import Image

from ..data.batches import Batch
from ..data.marked.load import MarkedSet
from ..data.readers.pictures import is_picture
from ..errors import DataError, SightwordError
from ..files import check_writable, output_suffix, write_bytes, write_text
from ..graph.heads import CLEAR
from ..models import fitting
from ..models.export.features import csv_line
from ..models.familiar import UNFAMILIAR
from ..models.finding.finds import Finds
from ..models.finding.fit import check_finds, counts, finder_text, fitted_finder, marked_with
from ..models.finding.lesson import Lesson
from ..models.finding.measures import FindingScore
from ..models.finding.score import seen_by, tallied
from ..models.finding.truth import TOLERANCE
from ..models.model import Model, finder_of, out_of_range
from ..models.page_text import unvoted_text
from ..own_files import OwnFiles
from ..wording import counted
from . import console
from .data_options import DataOptions
from .predictions import Prediction

_COLUMNS = (
    *("source", "class", "left", "top", "right", "bottom", "x", "y"),
    *("area", "length", "points", "sentence"),
)


def marked(data: DataOptions, marks: Path | None, good_only: bool) -> MarkedSet:
    found = marked_with(data.source, marks, good_only, data.keywords())
    for note in found.notes:
        console.notice(f"note: {note}")
    return found


def fit(
    spec: Path,
    load: Callable[[], MarkedSet],
    output: Path,
    most: int | None,
    keep_ramps: bool,
    count: bool,
    **options: Any,
) -> None:
    """``options`` are the further ones of a Lesson."""
    check_writable(output)
    as_text, (text, graph) = (
        output_suffix(output, ".sight", ".model") == ".sight",
        unvoted_text(spec),
    )
    check_finds(graph, as_text)
    lesson = Lesson.of(load(), count or counts(graph), **options)
    pictures = counted(len(lesson.data.train), "picture")
    with console.progress() as report:
        report(f"fitting on {pictures}", 0, None)
        found = fitted_finder(graph, lesson, most, keep_ramps)
    if as_text:
        write_text(output, finder_text(text, graph, found))
    else:
        lesson.model(*found).save(output)
    print(f"wrote {console.plain(output)}, fitted on {pictures}")
    if lesson.false_alarms:
        aside, share = len(lesson.parted[1]), 100 * lesson.false_alarms
        print(f"{aside:,} of them only set the limit, for false alarms on {share:g}%.")
    elif found.fitted.validation is None:
        print("There are too few marked pictures for a validation figure.")
    else:
        print()
        print_score(validation := found.fitted.validation.score(), "validation")
        for name, each in validation.classes.items():
            if each.marked and not each.hit:
                print(f"It finds no {name!r}: no sentence shows those marks. Try other sentences.")
    if found.recall:
        print(
            f"Those figures are from before --recall moved a start. {console.plain(found.recall)}"
        )


def score(named: Sequence[tuple[str, Model]], load: Callable[[], MarkedSet], as_json: bool) -> None:
    for name in (name for name, model in named if not model.graph.finds):
        raise SightwordError(f"{name} names whole pictures; marks score a page with `head finds`")
    test = load().test
    scores = [(name, tallied(model, seen_by(model, test)).score()) for name, model in named]
    if as_json:
        console.print_json([{"spec": name, **each.to_dict()} for name, each in scores])
    for number, (name, each) in enumerate(() if as_json else scores):
        print(f"\n{console.plain(name)}" if number else console.plain(name))
        print_score(each, "test")


def print_score(found: FindingScore, part: str) -> None:
    headers = ["class", "marks", "hit", "finds", "false", "F1", "F1 of pixels", "count error"]
    rows = [
        [
            name,
            *(f"{count:,}" for count in (each.marked, each.hit, each.finds, each.false)),
            *("" if f1 is None else f"{100 * f1:.1f}" for f1 in (each.f1, each.pixel_f1)),
            f"{each.count_error:.2f}",
        ]
        for name, each in found.classes.items()
    ]
    is_placed = any(each.marked for each in found.classes.values())
    if is_placed:
        console.print_table(headers, rows, right=range(1, len(headers)))
        print(f"\nA find and a mark agree if they come within {TOLERANCE} pixels.", end=" ")
    print(f"On {counted(found.pictures, f'{part} picture')}:")
    clear = found.pictures - found.marked_pictures
    kinds = (
        (found.caught, found.marked_pictures, "marked" if is_placed else "faulty"),
        (found.false_alarms, clear, "clear"),
    )
    shares = [f"{some:,} of the {every:,} {kind}" for some, every, kind in kinds if every]
    print(f"It finds something in {' and '.join(shares)} pictures.")
    if found.average_precision is not None and found.area_under_roc is not None:
        print(
            f"Pictures ranked by their highest points: average precision"
            f" {100 * found.average_precision:.1f}%, area under the ROC curve"
            f" {100 * found.area_under_roc:.1f}%."
        )


def explain(
    model: Model, image: str, top: int, exact: bool, output: Path | None, as_json: bool
) -> None:
    from ..views.finds import receipt_lines

    if output is not None and output_suffix(output, ".png") != ".png":
        raise SightwordError(f"cannot draw {output}: finds are drawn as .png")
    found = model.find(image)
    if output is not None:
        write_bytes(output, _png(_overlay(model, image, found)))
        console.notice(f"wrote {output}")
    if as_json:
        console.print_json(found.to_frame().to_dict("records"))
    else:
        print("\n".join(map(console.plain, receipt_lines(model.graph, found, top, exact))))


@dataclass(frozen=True)
class Outputs:
    """What ``predict`` writes beside its answers."""

    table: Path | None
    masks: Path | None
    overlays: Path | None


class Predictor:
    """Answers batches, and writes each picture's mask and overlay as it goes."""

    def __init__(self, model: Model, inputs: Sequence[str], outputs: Outputs) -> None:
        if outputs.table is not None:
            check_writable(outputs.table)
            if output_suffix(outputs.table, ".csv", ".json") not in (".csv", ".json"):
                raise SightwordError(f"cannot write {outputs.table}: finds go in .csv or .json")
        self._model, self._inputs, self._outputs = model, [*map(Path, inputs)], outputs
        self._masks, self._overlays = (
            folder and OwnFiles(folder, folder / ".written.json")
            for folder in (outputs.masks, outputs.overlays)
        )
        places = [Path(each).resolve() for each in inputs]
        self._root = Path(os.path.commonpath([p if p.is_dir() else p.parent for p in places]))
        written = [folder.resolve() for folder in (outputs.masks, outputs.overlays) if folder]
        if len(set(written)) < len(written) or any(
            f.is_relative_to(p) for f in written for p in places
        ):
            raise SightwordError("--masks and --overlays each need a folder apart from the inputs")
        self._rows: list[dict[str, Any]] = []
        self._names: set[str] = set()

    def answers(self, batch: Batch, probabilities: bool) -> Iterator[Prediction]:
        model = self._model
        finds, reasons = finder_of(model).finds_in(batch), out_of_range(model, batch.images)
        each = zip(batch.names, batch.flags, reasons, finds, batch.images, strict=True)
        for source, flag, reason, found, pixels in each:
            odds = fitting.probabilities(model.head, found.peaks[None])[0].tolist()
            self._write(source, found, pixels)
            shown, flag = odds if probabilities else (), flag or (UNFAMILIAR if reason else "")
            # Finds of two classes do not compete, so a find is weighed against `clear` alone.
            sure = odds[0] if found.verdict == CLEAR else max(odds) / (max(odds) + odds[0])
            yield Prediction(source, found.verdict, sure, flag, shown, reason, found.counts)

    def table_widths(self) -> list[int]:
        """A batch is one picture, so the table cannot take its widths from the first."""
        folders = [each for each in self._inputs if each.is_dir()]
        files = [
            *self._inputs,
            *(p for each in folders for p in each.rglob("*") if is_picture(p.name)),
        ]
        cells = map(str, files), self._model.classes, (), [UNFAMILIAR]
        return [max(map(len, column), default=0) for column in cells]

    def finish(self) -> None:
        if (path := self._outputs.table) is None:
            return
        if output_suffix(path, ".csv", ".json") == ".json":
            text = json.dumps(self._rows, indent=1) + "\n"
        else:
            keys = [*_COLUMNS, "count"] if counts(self._model.graph) else [*_COLUMNS]
            lines = [keys, *([str(row[key]) for key in keys] for row in self._rows)]
            text = "".join(csv_line(line) + "\n" for line in lines)
        write_text(path, text)
        console.notice(f"wrote {path}: {counted(len(self._rows), 'find')}")

    def _write(self, source: str, found: Finds, pixels: Any) -> None:
        if self._outputs.table is not None:
            self._rows += [{"source": source, **row} for row in found.to_frame().to_dict("records")]
        name = self._file_name(source) if self._masks or self._overlays else ""
        if self._masks:
            step = np.uint8(255 if len(found.classes) == 2 else 1)
            with self._masks.replacing(name) as scratch:
                scratch.write_bytes(_png(Image.fromarray(found.mask * step)))
        if self._overlays:
            with self._overlays.replacing(name) as scratch:
                scratch.write_bytes(_png(_overlay(self._model, source, found, pixels)))

    def _file_name(self, source: str) -> str:
        """The picture's own, below the inputs' folder. Its suffix stays if two would clash."""
        path = Path(source).resolve() if Path(source).is_file() else Path(Path(source).name)
        own = (
            path.relative_to(self._root) if path.is_relative_to(self._root) else PurePath(path.name)
        )
        for name in (str(own.with_suffix(".png")), f"{own}.png"):
            if name not in self._names:
                self._names.add(name)
                return name
        raise DataError(f"{source}: its mask would have the name of another picture's")


def _overlay(model: Model, source: str, found: Finds, pixels: Any = None) -> Image.Image:
    """On the file at its own size and in its own colours, if it is one."""
    from ..views.finds import overlay, own_pixels

    return overlay(found, own_pixels(model, source) if Path(source).is_file() else pixels)


def _png(picture: Image.Image) -> bytes:
    picture.save(file := io.BytesIO(), "PNG", compress_level=3)
    return file.getvalue()
