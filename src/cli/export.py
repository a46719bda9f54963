"""``sightword export``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..errors import SightwordError
from . import console
from .options import ModelArgument, check_apart, option, output_option

if TYPE_CHECKING:
    from ..models.export.c.write import CExport

commands = typer.Typer()


@commands.command()
def export(
    model_file: ModelArgument,
    output: Annotated[Path, output_option("The file to write: NAME.c, with NAME.h, or .onnx.")],
    frame: Annotated[
        str | None, option("HxW", "For C: your camera's size, for the header's macros.")
    ] = None,
    main: Annotated[
        bool, option("--main", "For C: add a program that reads PGM and PPM files.")
    ] = False,
    raw: Annotated[
        bool, option("--raw", "For ONNX: take bytes of any size, as C always does.")
    ] = False,
    unfamiliar: Annotated[
        bool, option("--unfamiliar/--no-unfamiliar", "Flag pictures unlike the training ones.")
    ] = True,
) -> None:
    """Write a model as one C file or as ONNX, and check the file against it."""
    check_apart(output, model_file)
    if output.suffix.lower() in (".c", ".h", ".cc", ".cpp"):
        from ..models.export.c.write import export_c

        written = export_c(model_file, output, frame=frame, unfamiliar=unfamiliar, main=main)
        _print_needs(written, unfamiliar)
        return
    if frame or main:
        raise SightwordError(f"--{'main' if main else 'frame'} is for a C file; end the name in .c")
    from ..models.export.onnx import export_onnx

    export_onnx(model_file, output, raw=raw, unfamiliar=unfamiliar)
    console.notice(f"wrote {output}; under onnxruntime it agrees with the model")


def _print_needs(written: "CExport", unfamiliar: bool) -> None:
    from rich.filesize import decimal

    checked = (
        f"compiled, it agrees with the model on {written.checked} trial pictures"
        if written.checked
        else "there is no C compiler here, so it is NOT checked against the model"
    )
    console.notice(f"wrote {written.source} and {written.header}; {checked}")
    functions = ["find", "predict"] if written.finds else ["predict"]
    calls = " or ".join(f"{written.name}_{each}" for each in functions)
    print(f"Call {calls}, with the memory that {written.name}_scratch asks for.")
    print(f"Flash: about {decimal(written.flash)} on a Cortex-M4 at -Os, with the maths library.")
    print(
        f"RAM: {written.scratch:,} bytes of scratch memory for a picture of"
        f" {written.frame[0]} rows by {written.frame[1]} columns,"
        f" and about {decimal(written.stack)} of stack."
    )
    if written.unfamiliar:
        print("Flags: blank, too dark, out of range and unfamiliar.")
    else:
        why = " `unfamiliar` needs a .model file of ten or more pictures." if unfamiliar else ""
        print(f"Flags: blank, too dark and out of range.{why}")
