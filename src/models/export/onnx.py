"""A model as an ONNX file."""

import json
import logging
import os
import warnings
from importlib.util import find_spec
from typing import Any

import torch
from torch import Tensor, nn

from ...errors import ModelError
from ...files import replacing
from ...runtime.network import Network
from ...runtime.precision import single_precision
from ..model import Model
from ..opener import Entry, open_model

VERSION = 1
_OPSET = 18
_LIMIT = 2**31 - 2**24
"""Protocol buffers end at 2 GB, and the graph needs room beside the head's numbers."""


class _Whole(nn.Module):
    def __init__(self, model: Model) -> None:
        super().__init__()
        self.network, self.head = Network(model.graph), model.head

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        # Double precision, as in Head.scores: a kernel head's sums cancel too much for single.
        scores = self.head(self.network(images).double())
        return self.head.confidence(scores).float(), scores.argmax(dim=1)


@single_precision()
def export_onnx(model: Entry, path: str | os.PathLike[str]) -> None:
    """Write a Model, its file or a page, as ONNX.

    The input ``images`` is float32 (N, C, H, W) in 0..1, at the model's size. The outputs are
    ``probabilities`` (N, classes) and ``label``, an index into the metadata's ``classes``.
    """
    if not (find_spec("onnx") and find_spec("onnxscript")):
        raise ModelError("exporting needs the onnx extra: pip install 'sightword[onnx]'")
    fitted = open_model(model)
    if (size := sum(buffer.nbytes for buffer in fitted.head.buffers())) > _LIMIT:
        raise ModelError(f"the head takes {size / 1e9:.1f} GB, and an ONNX file holds at most 2 GB")
    with replacing(path) as scratch:
        proto = _traced(fitted).model_proto
        _forget_traces(proto.graph)
        metadata = {
            "sightword_export_version": str(VERSION),
            "classes": json.dumps(fitted.classes),
            "spec": fitted.graph.to_spec(),
            "preprocessing": fitted.preprocessing.model_dump_json(),
        }
        for key, value in metadata.items():
            proto.metadata_props.add(key=key, value=value)
        scratch.write_bytes(proto.SerializeToString())


def _forget_traces(graph: Any) -> None:
    """Nodes carry stack traces, with the paths of the computer that exported them."""
    for node in graph.node:
        del node.metadata_props[:]
        for attribute in node.attribute:
            _forget_traces(attribute.g)


def _traced(model: Model) -> torch.onnx.ONNXProgram:
    # The exporter remarks on its own internals and on packages that nothing here uses.
    disabled = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            program = torch.onnx.export(
                _Whole(model).eval(),
                (torch.zeros(2, *model.preprocessing.shape),),
                input_names=["images"],
                output_names=["probabilities", "label"],
                dynamic_shapes=({0: torch.export.Dim("batch")},),
                opset_version=_OPSET,
                dynamo=True,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        if "while_loop" not in str(error):
            raise
        reason = f"torch {torch.__version__} cannot export a loop or a count; torch 2.13 can"
        raise ModelError(reason) from error
    finally:
        logging.disable(disabled)
    assert program is not None
    return program
