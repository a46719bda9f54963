"""``--data`` and the options that go with it, declared once for every command.

::

    @commands.command()
    @with_data
    def score(spec: Path, data: DataOptions) -> None:
        dataset = data.load()

``data: DataOptions | None = None`` makes ``--data`` optional. So does ``= NO_DATA``, under which
the options that describe an image also arrive without it. A command whose images are its
arguments takes a ``ReadOptions``, which has only the options that say how a file is laid out.
"""

import functools
import inspect
from collections.abc import Callable
from dataclasses import asdict, dataclass, fields
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, get_args

from ..errors import SightwordError
from .console import notice
from .options import option

if TYPE_CHECKING:
    from ..data.dataset import Dataset


class ResizeRule(StrEnum):
    stretch = "stretch"
    crop = "crop"
    pad = "pad"


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    label_column: Annotated[
        str | None,
        option(
            "--label-column COLUMN",
            "The CSV column with the labels: a name, a number from 1, first, last or none.",
        ),
    ] = None
    shape: Annotated[
        str | None,
        option("--shape HxW", "The image in a flat row, such as 20x30, 32x32x3 or 3x32x32."),
    ] = None
    scale: Annotated[
        float | None, option("--scale WHITE", "The pixel value that means white, such as 4095.")
    ] = None

    def keywords(self) -> dict[str, Any]:
        """The options that were given, as keywords for the functions of the data package."""
        return {k: v for k, v in asdict(self).items() if v not in (None, []) and k != "source"}


@dataclass(frozen=True, kw_only=True)
class DataOptions(ReadOptions):
    source: Annotated[
        str,
        option(
            "--data DATA",
            "A folder or zip of pictures or IDX files; a .npz, .npy, .csv or .xlsx file; or"
            " digits, fashion-mnist, mnist or kmnist.",
        ),
    ]
    train: Annotated[
        int | None, option("--train N", "Use only the first N training images.", min=1)
    ] = None
    test: Annotated[
        Path | None, option("--test-data PATH", "Test images that are kept apart from --data.")
    ] = None
    labels: Annotated[
        Path | None, option("--labels FILE", "The labels of a .npy or IDX file of images.")
    ] = None
    groups: Annotated[
        str | None,
        option(
            "--groups NAME",
            "Keep images of one group (a patient, a batch) on one side of every split: a CSV"
            " column, a .npz array or, for a folder of pictures, a regular expression.",
        ),
    ] = None
    group_alike: Annotated[
        bool | None,
        option(
            "--group-alike", "Keep near-copies, such as exposures of one part, on one side too."
        ),
    ] = None
    classes: Annotated[
        list[str] | None,
        option("--classes NAMES", "Use only these classes, such as Sandal,Sneaker. Repeatable."),
    ] = None
    size: Annotated[
        str | None, option("--size HxW", "Resize every image to this, such as 64 or 48x64.")
    ] = None
    resize: Annotated[
        ResizeRule | None,
        option("--resize", "How images of another shape are fitted; stretch by default."),
    ] = None
    channels: Annotated[
        int | None,
        option("--channels N", "All N channels are measured, such as stains: none is opacity."),
    ] = None

    def keywords(self) -> dict[str, Any]:
        return super().keywords() | ({"resize": self.resize.value} if self.resize else {})

    def load(self, *, like: Any = None, stated: Any = None) -> "Dataset":
        """Read the data and say what was decided. ``like`` is a model, and ``stated`` a spec's."""
        from ..data.load import load_data

        dataset = load_data(self.source, like=like, stated=stated, **self.keywords())
        for note in dataset.notes:
            notice(f"note: {note}")
        return dataset


NO_DATA = DataOptions(source="")
_OF_AN_IMAGE = ("label_column", "shape", "scale", "size", "resize", "channels")


def with_data(command: Callable[..., None]) -> Callable[..., None]:
    """Show a command's DataOptions or ReadOptions parameter to typer as the options it holds."""
    parameters = inspect.signature(command, eval_str=True).parameters.values()
    ((holder, kind),) = (
        (parameter, kind)
        for parameter in parameters
        for kind in (parameter.annotation, *get_args(parameter.annotation))
        if kind in (DataOptions, ReadOptions)
    )
    optional = holder.default is not inspect.Parameter.empty
    standalone = _OF_AN_IMAGE if holder.default == NO_DATA else ()
    # Inherited fields come first in a dataclass, but --data belongs at the top of the help.
    members = sorted(fields(kind), key=lambda field: hasattr(ReadOptions, field.name))
    options = [
        inspect.Parameter(
            f"data_{field.name}",
            inspect.Parameter.KEYWORD_ONLY,
            default=inspect.Parameter.empty if field.name == "source" and not optional else None,
            annotation=field.type,
        )
        for field in members
    ]

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        given = {field.name: arguments.pop(f"data_{field.name}") for field in members}
        absent = kind is DataOptions and given["source"] is None
        for field in members:
            if absent and given[field.name] not in (None, []) and field.name not in standalone:
                flag = get_args(field.type)[1].default
                raise SightwordError(f"{flag} needs --data")
        if absent:
            given["source"] = ""
        command(**arguments, **{holder.name: None if absent and not standalone else kind(**given)})

    shown = [
        each.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for parameter in parameters
        for each in (options if parameter is holder else [parameter])
    ]
    run.__signature__ = inspect.Signature(shown)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in shown}
    return run
