"""The ``sightword`` command: gathers the subcommands and turns mistakes into exit status 2."""

import io
import os
import re
import sys
import warnings
from typing import Annotated

import typer

from .. import __version__
from ..errors import SightwordError
from . import build, graph, init, models, probe, report, score, search, show, specs, vocabulary
from .console import plain

_NO_MEMORY = re.compile("can.t allocate memory|not enough memory|out of memory|bad_alloc")

app = typer.Typer(
    name="sightword",
    help="Image models written as sentences.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for module in (build, init, specs, graph, score, vocabulary, search, models, show, probe, report):
    app.add_typer(module.commands)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"sightword {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass


def _shown(message: object) -> str:
    return "\n".join(map(plain, str(message).split("\n")))


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    text = _shown(message)
    print(text if ": warning: " in text else f"warning: {text}", file=sys.stderr)


def _describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename and error.strerror:
        return plain(f"error: {error.filename}: {error.strerror}")
    text = _shown(error)
    return text if ": error: " in text else f"error: {text}"


def main(args: list[str] | None = None) -> None:
    """Run a command. Always ends in SystemExit."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors=sys.stdout.errors)
    with warnings.catch_warnings():
        warnings.showwarning = _show_warning
        try:
            try:
                app(args, prog_name="sightword")
            finally:
                sys.stdout.flush()
        except BrokenPipeError:
            # Python flushes stdout again at exit; give that flush somewhere to go.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(1)
        except (SightwordError, OSError) as error:
            print(_describe(error), file=sys.stderr)
            sys.exit(2)
        except (MemoryError, RuntimeError) as error:  # torch raises the second.
            if not (isinstance(error, MemoryError) or _NO_MEMORY.search(str(error))):
                raise
            hint = "use a smaller --size, fewer images (--train) or fewer dimensions"
            print(f"error: there is not enough memory; {hint}", file=sys.stderr)
            sys.exit(2)
