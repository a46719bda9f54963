"""From a person's sentences to a finished page, as text."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ..compiler.compile import compile_quietly
from ..compiler.source import read_text
from ..compiler.spec_files import Spec, as_graph, as_path, locate
from ..compiler.votes_text import check_one_a_line, lacks_only_votes, with_votes_of, without_votes
from ..data.dataset import Dataset
from ..data.load import Data
from ..files import is_safetensors
from ..graph.diagnostics import Mistake
from ..graph.graph import Graph
from . import fitting
from .comments import renewed
from .model import is_page
from .page_fit import FittedPage, fit_page
from .pages import USUAL_VOTES, MostVotes, most_votes
from .reading import as_read_by
from .recall import WantedRecall
from .sturdy import ignored_in_fitting


def fit_votes(
    spec: Spec,
    data: Data,
    *,
    votes: MostVotes = USUAL_VOTES,
    class_weight: fitting.ClassWeight = None,
    recall: WantedRecall = None,
    keep_ramps: bool = False,
    ignore: str | Iterable[str] = (),
    device: str = "cpu",
) -> str:
    """The spec's text with its votes fitted afresh, at most ``votes`` of them to a class.

    Comments stay, and a sentence without a name gets one. Each ``from`` and ``to`` is fitted too,
    unless ``keep_ramps`` keeps those that are written. The rest are as for ``fit_model``.

    >>> page = fit_votes("ink over r3-4c3-4\\nedge 90 over top", "digits")
    >>> print(page.split("\\n")[0], page.count(" from="))
    size=8 white=16 decode=2 2
    """
    most, required = most_votes(votes), ignored_in_fitting(ignore)
    fitting.check_device(device)
    text, graph = unvoted_text(spec)
    return fitted_text(
        text,
        graph,
        as_read_by(graph, data),
        most=most,
        class_weight=class_weight,
        wanted=recall,
        keep_ramps=keep_ramps,
        ignore=required,
        device=device,
    )[0]


def fitted_text(text: str, graph: Graph, data: Dataset, **options: Any) -> tuple[str, FittedPage]:
    """From what ``unvoted_text`` gives. The options are those of ``fit_page``."""
    fitting.checked_graph(graph, None, data.preprocessing.shape[1:])
    page = fit_page(graph, data, **options)
    return renewed(with_votes_of(text, graph, page.graph), str(page.recall or "")), page


def unvoted_text(spec: Spec) -> tuple[str, Graph]:
    """The spec's text, and its Graph without the votes, which may name sentences that are gone."""
    path = as_path(spec)
    if path and locate(path).is_file() and not is_safetensors(locate(path)):
        text, file = read_text(locate(path)), str(locate(path))
    else:
        text, file = (
            spec if isinstance(spec, str) and not path else as_graph(spec).to_spec(),
            "<spec>",
        )
    return text, unvoted_graph(text, file)


def unvoted_graph(text: str, file: str) -> Graph:
    try:
        bare = without_votes(text)
    except Mistake:  # A line cannot be read; the compiler says where.
        bare = text
    graph = compile_quietly(bare, file)[0]
    check_one_a_line(graph)
    return graph


def is_for_votes(path: Path) -> bool:
    """Whether a spec file names ``head votes``, or no head and has a sentence with ``over``."""
    found = locate(path)
    is_text = found.is_file() and not is_safetensors(found)
    return is_page(path) or (is_text and lacks_only_votes(read_text(found)))


def is_for_finds(path: Path) -> bool:
    found = locate(path)
    is_text = found.is_file() and not is_safetensors(found)
    return is_text and re.search(r"(?im)^[^\S\n]*head\s+finds\b", read_text(found)) is not None
