"""``sightword edit``."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from ..errors import SightwordError
from ..extras import install_command
from . import console
from .data_options import DataOptions, with_data
from .options import MarksOption, argument, option

commands = typer.Typer()


@commands.command()
@with_data
def edit(
    spec: Annotated[Path, argument("SPEC", "A .sight file. One is started if there is none.")],
    data: DataOptions,
    marks: MarksOption = None,
    port: Annotated[
        int | None,
        option("N", "By default 8437, or a free one if that is taken.", min=0, max=65535),
    ] = None,
    browser: Annotated[bool, option("--browser/--no-browser", "Open the page.")] = True,
) -> None:
    """Edit a spec in your browser, beside what it does on the training pictures."""
    if not all(map(find_spec, ("nicegui", "starlette", "uvicorn"))):
        raise SightwordError(f"the editor needs the edit extra: {install_command('edit')}")
    from ..editor.server import serve
    from ..editor.session import Session

    session = Session(spec, data.source, data.keywords(), marks)
    for note in session.notes:
        console.notice(f"note: {note}")

    def announce(address: str) -> None:
        print(address, flush=True)
        console.notice(f"editing {spec} at that address; Ctrl+C stops it")
        if browser:
            typer.launch(address)

    serve(session, port, announce)
