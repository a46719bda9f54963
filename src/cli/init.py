"""``init``."""

from pathlib import Path
from typing import Annotated

import typer

from ..errors import SightwordError
from ..streams import is_stream
from .console import notice, print_table
from .data_options import DataOptions, with_data
from .options import option, output_option

commands = typer.Typer()


@commands.command()
@with_data
def init(
    data: DataOptions,
    output: Annotated[Path, output_option("Where to write the spec.")] = Path("starter.sight"),
    force: Annotated[bool, option("--force", "Replace an existing file.")] = False,
) -> None:
    """Check a data set and write a commented starter spec that suits it."""
    import numpy as np

    from ..building.starter import starter_spec
    from ..files import write_text

    if output.is_file() and not (force or is_stream(output)):
        raise SightwordError(f"{output} exists; choose another name with -o, or give --force")
    dataset = data.load()
    write_text(output, starter_spec(dataset))
    counts = (
        np.bincount(part.targets, minlength=len(dataset.classes))
        for part in (dataset.train, dataset.test)
    )
    rows = zip(dataset.classes, *counts, strict=True)
    print_table(["class", "training", "test"], rows, right=[1, 2])
    notice(f"wrote {output} for {dataset.preprocessing} images")
