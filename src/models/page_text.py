"""From a person's sentences to a finished page, as text."""

from functools import partial
from pathlib import Path

from ..compiler.compile import compile_quietly
from ..compiler.source import read_text
from ..compiler.spec_files import Spec, as_graph, as_path, locate
from ..compiler.votes_text import check_one_a_line, lacks_only_votes, with_votes_of, without_votes
from ..data.load import Data, as_dataset
from ..files import is_safetensors
from ..graph.diagnostics import Mistake
from ..graph.graph import Graph
from ..graph.images import ImageRules
from . import fitting
from .model import is_page
from .pages import USUAL_VOTES, MostVotes, most_votes, stating, with_recall, with_votes
from .recall import WantedRecall, asked


def fit_votes(
    spec: Spec,
    data: Data,
    *,
    votes: MostVotes = USUAL_VOTES,
    class_weight: fitting.ClassWeight = None,
    recall: WantedRecall = None,
    device: str = "cpu",
) -> str:
    """The spec's text with its votes fitted afresh, at most ``votes`` of them to a class.

    Comments stay. A sentence that has no name, or no ``from`` and ``to``, is given them.

    >>> page = fit_votes("ink over r3-4c3-4\\nedge 90 over top", "digits")
    >>> print(page.split("\\n")[0], page.count(" from="))
    size=8 white=16 2
    """
    most = most_votes(votes)
    fitting.check_device(device)
    text, graph = unvoted_text(spec)
    dataset = as_dataset(data, **fitting.reading_options([graph]))
    fitting.checked_graph(graph, None, dataset.preprocessing.shape[1:])
    asked(recall, dataset.classes)
    voted = partial(
        with_votes,
        graph,
        classes=dataset.classes,
        most=most,
        class_weight=class_weight,
        device=device,
    )
    page = voted(dataset.train)
    if recall:
        page = with_recall(page, dataset, recall, voted, device)[0]
    return with_votes_of(
        text, graph, stating(page, dataset.preprocessing) if graph.images == ImageRules() else page
    )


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
    try:
        bare = without_votes(text)
    except Mistake:  # A line cannot be read; the compiler says where.
        bare = text
    graph = compile_quietly(bare, file)[0]
    check_one_a_line(graph)
    return text, graph


def is_for_votes(path: Path) -> bool:
    """Whether a spec file names ``head votes``, or no head and has a sentence with ``over``."""
    found = locate(path)
    is_text = found.is_file() and not is_safetensors(found)
    return is_page(path) or (is_text and lacks_only_votes(read_text(found)))
