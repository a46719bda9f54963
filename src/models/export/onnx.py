"""A model as an ONNX file."""

import io
import json
import logging
import os
import warnings
from contextlib import redirect_stdout
from importlib.util import find_spec
from typing import Any

import torch
from torch import Tensor, nn

from ...errors import ModelError
from ...extras import install_command
from ...files import check_binary, replacing
from ...runtime.heads import LinearHead
from ...runtime.network import Network
from ...runtime.precision import single_precision
from ..model import Model, warn_if_empty
from ..opener import Entry, open_model
from .check import check
from .finding import TRACED_SIDE, FindingModule, check_finding
from .flags import FLAGS
from .guards import Guards
from .raw_input import prepared
from .tidy import tidied

VERSION = 3
_OPSET = 18
_LIMIT = 2**31 - 2**24
"""Protocol buffers end at 2 GB, and the graph needs room beside the head's numbers."""


class _Whole(nn.Module):
    def __init__(self, model: Model, raw: bool, guards: Guards) -> None:
        super().__init__()
        self.guards = guards
        self.network, self.head = Network(model.graph, measured=True), model.head
        self._rule = model.preprocessing if raw else None

    def forward(self, given: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        rule = self._rule
        features = self.network(images := prepared(given, rule, rule.shape[1:]) if rule else given)
        # The other heads' sums cancel too much for single precision.
        scores = self.head(features if isinstance(self.head, LinearHead) else features.double())
        odds = self.head.confidence(scores).float()
        return odds, scores.argmax(dim=1), features, self.guards(given, images)


@single_precision()
def export_onnx(
    model: Entry, path: str | os.PathLike[str], *, raw: bool = False, unfamiliar: bool = True
) -> None:
    """Write a Model, its file or a page, as ONNX, once onnxruntime has been seen to agree with it.

    The input ``images`` is float32 (N, C, H, W) in 0..1, at the model's size. With ``raw`` it is
    ``pixels`` instead: uint8 (N, H, W, C) of any size, grey or RGB. The outputs are
    ``probabilities`` (N, classes), ``label`` and ``flag``, which are indices into the metadata's
    ``classes`` and ``flags``. A page that finds takes ``images`` of any size, already magnified,
    and adds each cell's ``points``. Without ``unfamiliar``, that one flag is never raised.
    """
    if not all(map(find_spec, ("onnx", "onnxscript", "onnxruntime"))):
        raise ModelError(f"exporting needs the onnx extra: {install_command('onnx')}")
    check_binary(path)
    fitted = open_model(model)
    if fitted.graph.finds and not fitted.graph.dimensions:
        raise ModelError("the page has no sentences, so there is nothing to export")
    warn_if_empty(fitted)
    if (size := sum(buffer.nbytes for buffer in fitted.head.buffers())) > _LIMIT:
        raise ModelError(f"the head takes {size / 1e9:.1f} GB, and an ONNX file holds at most 2 GB")
    with replacing(path) as scratch:
        program = _traced(fitted, raw, Guards(fitted, raw, unfamiliar))
        proto = tidied(program, for_opencv=not (raw or fitted.graph.finds))
        if fitted.graph.finds:
            check_finding(proto.SerializeToString(), fitted, raw, unfamiliar)
        else:
            check(proto.SerializeToString(), fitted, raw, unfamiliar)
            proto.graph.output.pop(2)
        metadata = {
            "sightword_export_version": str(VERSION),
            "flags": json.dumps(FLAGS),
            "classes": json.dumps(fitted.classes),
            "spec": fitted.graph.to_spec(),
            "preprocessing": fitted.preprocessing.model_dump_json(),
        }
        for key, value in metadata.items():
            proto.metadata_props.add(key=key, value=value)
        scratch.write_bytes(proto.SerializeToString())


def _traced(model: Model, raw: bool, guards: Guards) -> torch.onnx.ONNXProgram:
    rule, axes = model.preprocessing, [0]
    example = torch.zeros(2, *rule.shape)
    size, finds = (37, 41), model.graph.finds
    if finds:  # The example is large, so that no step is cut short by its border.
        size = (
            round(TRACED_SIDE / (rule.magnify or 1)) + 3,
            round(TRACED_SIDE / (rule.magnify or 1)) + 39,
        )
        example, axes = (
            torch.zeros(2, rule.channels, TRACED_SIDE + 3, TRACED_SIDE + 39),
            [0, 2, 3],
        )
    if raw:  # Grey and RGB turn into each other, but measured channels are fixed in number.
        channels, axes = (rule.channels, [0, 1, 2]) if rule.measured else (3, [0, 1, 2, 3])
        example = torch.zeros(2, *size, channels, dtype=torch.uint8)
    # The exporter remarks on its own internals and on packages that nothing here uses.
    disabled = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"), redirect_stdout(io.StringIO()):
            program = torch.onnx.export(
                (FindingModule if finds else _Whole)(model, raw, guards).eval(),
                (example,),
                input_names=["pixels" if raw else "images"],
                output_names=["probabilities", "label", "points" if finds else "features", "flag"],
                dynamic_shapes=({axis: _free(example.shape[axis]) for axis in axes},),
                opset_version=_OPSET,
                dynamo=True,
                optimize=False,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        if "while_loop" not in str(error) or torch.__version__ >= "2.13":
            raise
        reason = f"torch {torch.__version__} cannot export a loop or a count; torch 2.13 can"
        raise ModelError(reason) from error
    finally:
        logging.disable(disabled)
    assert program is not None
    return program


def _free(example: int) -> Any:
    """Told that a side is long, the tracer need not ask whether some map is one cell wide.

    The file itself takes any length.
    """
    return torch.export.Dim.DYNAMIC(min=example // 2 if example >= TRACED_SIDE else None)
