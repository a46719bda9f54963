"""Compiling a C export, running it on pictures, and comparing its answers with the model's."""

import shutil
import subprocess
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....data.batches import read_batches
from ....errors import ModelError
from ....graph.frozen import changed
from ... import fitting
from ...model import finder_of, scorer_of
from ..check import AGREEING, made_up
from ..flags import FLAGS, flags_of_export
from .source import Source

_FINDS = 2000
"""The most that are read back from one picture."""
_PIXELS = 500_000
"""Larger pictures are tried fewer times."""
Picture = NDArray[np.uint8]
"""(H, W, C)."""


class Answer(NamedTuple):
    scratch: int
    label: int
    flag: str
    probabilities: NDArray[np.float64]
    counts: list[int]
    finds: NDArray[np.float64]
    """A row for each, with the columns of ``Finds.to_frame``. Names are indices."""


def compiler() -> str | None:
    """One for this computer. ``CC`` is passed over, since it may name a cross-compiler."""
    return next((name for name in ("cc", "gcc", "clang") if shutil.which(name)), None)


class Compiled:
    """The export, built in a folder by a command such as ``gcc -O2``, under a small driver."""

    def __init__(self, source: Source, folder: Path, command: Sequence[str]) -> None:
        self._folder = folder = folder.resolve()
        (folder / f"{source.stem}.h").write_text(source.rendered("header.h"), "utf-8")
        (folder / "model.c").write_text(source.rendered("source.c", main=False), "utf-8")
        (folder / "trial.c").write_text(source.rendered("trial.c", room=_FINDS), "utf-8")
        self._run(*command, "model.c", "trial.c", "-o", "trial", "-lm")

    def answers(self, pictures: Sequence[Picture]) -> list[Answer]:
        with (self._folder / "pictures").open("wb") as file:
            for picture in pictures:
                file.write(np.array(picture.shape, np.intc).tobytes() + picture.tobytes())
        return [*map(_answer, self._run(str(self._folder / "trial"), "pictures").splitlines())]

    def _run(self, *command: str) -> str:
        done = subprocess.run(
            command, cwd=self._folder, capture_output=True, text=True, errors="replace"
        )
        if done.returncode:
            raise ModelError(
                f"`{Path(command[0]).name}` failed on the C file, so none is written:"
                f" {done.stderr.strip()[:2000]}"
            )
        return done.stdout


def _answer(line: str) -> Answer:
    first, *rest = (np.array(part.split(), float) for part in line.split(";"))
    scratch, label, flag = map(int, first[:3])
    counts = rest[0].astype(int).tolist() if rest else []
    return Answer(scratch, label, FLAGS[flag], first[3:], counts, np.reshape(rest[1:], (-1, 12)))


def check(source: Source, compiled: Compiled) -> int:
    """The number of pictures that were tried."""
    pictures = _trial_pictures(source)
    answers = compiled.answers(pictures)
    agreeing = [_agrees(source, *pair) for pair in zip(pictures, answers, strict=True)]
    if np.mean(agreeing) < AGREEING:
        raise ModelError(
            f"the C file differs from the model on {agreeing.count(False)} of {len(agreeing)}"
            " trial pictures, so none is written"
        )
    return len(pictures)


def _trial_pictures(source: Source) -> list[Picture]:
    rule = source.model.preprocessing
    height, width = (round(n / rule.magnify) for n in (97, 131)) if rule.magnify else rule.shape[1:]
    count = 4 if height * width < _PIXELS else 1
    kinds = [(rule.channels, height, width), (rule.channels, height * 3 // 2 + 1, width + 3)]
    kinds += [] if rule.measured else [(4 - rule.channels, height, width * 2 + 1)]
    made = (picture for kind in kinds for picture in made_up(*kind, count=count))
    return [np.rint(source.white * each.transpose(1, 2, 0)).astype(np.uint8) for each in made]


def _agrees(source: Source, picture: Picture, answer: Answer) -> bool:
    """Logarithms are compared too, since probabilities near 0 and 1 would hide a difference."""
    odds, flag = expected(source, picture)
    logs = [np.log(np.maximum(each, 1e-30)) for each in (odds, answer.probabilities)]
    return bool(
        np.allclose(odds, answer.probabilities, 0, 1e-4)
        and np.allclose(logs[0], logs[1], 1e-3, 1e-2)
        and flag == answer.flag
        and answer.scratch == source.scratch_bytes(*picture.shape[:2])
    )


def expected(source: Source, picture: Picture) -> tuple[NDArray[Any], str]:
    """The model's probabilities, and the flag."""
    model = source.model
    rule = changed(model.preprocessing, scale=source.white, offset=0.0)
    with warnings.catch_warnings(action="ignore"):
        (batch,) = read_batches(picture.transpose(2, 0, 1)[None], rule)
    if model.graph.finds:
        scores = next(finder_of(model).finds_in(batch)).peaks[None]
    else:
        scores = scorer_of(model, "cpu")(batch.images)
    (flag,) = flags_of_export(model, batch.images, batch.flags, bool(source.familiar))
    return fitting.probabilities(model.head, scores)[0], flag
