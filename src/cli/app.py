"""The ``sightword`` command: gathers the subcommands and turns mistakes into exit status 2."""

import io
import os
import re
import sys
import warnings
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from .. import __version__
from ..errors import SightwordError
from . import (
    build,
    edit,
    export,
    graph,
    init,
    models,
    probe,
    report,
    score,
    search,
    show,
    specs,
    vocabulary,
)
from .console import plain

_NO_MEMORY = re.compile("can.t allocate memory|not enough memory|out of memory|bad_alloc")

JOBS = {
    "Make a model": {
        "build": "From pictures to a readable page, the best model and a report.",
        "init": "Write a starter spec that suits a data set.",
        "fit": "Fit a spec's head, or a page's votes.",
    },
    "Use it": {
        "predict": "Name the class of each image.",
        "transform": "Write the named features of each image.",
        "export": "Write a model as one C file, or as ONNX.",
        "learn": "Add a class to a prototype model.",
        "forget": "Remove a class from a prototype model.",
    },
    "Understand it": {
        "explain": "Say why an image got its class, or what a class is known by.",
        "report": "Write one HTML file about a spec, a model or a search.",
        "show": "Draw what the sentences see in an image.",
        "graph": "Draw a spec's words, sentences and head.",
        "probe": "Turn a shape, and record each channel's answer.",
        "match": "Name a trained network's channels.",
    },
    "Write and improve a spec": {
        "edit": "Edit a spec in your browser, beside what it does.",
        "check": "Validate specs and summarise them.",
        "fmt": "Tidy specs in place.",
        "score": "Score specs or models side by side.",
        "search": "Find the sentences that earn their places.",
        "enumerate": "List candidate sentences, or rank them on data.",
        "redundancy": "Say which sentences repeat the layers below.",
        "baseline": "Train a small network to compare with.",
    },
}


class _ByJob(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for job, commands in JOBS.items():
            with formatter.section(job):
                formatter.write_dl([(name.ljust(10), text) for name, text in commands.items()])


app = typer.Typer(
    cls=_ByJob,
    name="sightword",
    help="Image models written as sentences.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for module in (
    *(build, init, edit, specs, graph, score, vocabulary, search),
    *(models, export, show, probe, report),
):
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
