"""What a build returns."""

from dataclasses import dataclass
from pathlib import Path

from ..graph.graph import Graph
from ..models.finding.measures import FindingScore
from ..models.model import Model
from ..models.scoring.result import Score
from ..search.result import SearchResult
from .folder import PAGE


@dataclass(frozen=True)
class Build:
    """What ``build`` left in its folder. Scores are on the test images."""

    folder: Path
    page: Graph
    search: SearchResult
    """The page's: its controls and its front, before any ``recall`` has moved a start."""
    page_score: Score | FindingScore
    classes: tuple[str, ...]
    best: Model | None = None
    best_score: Score | FindingScore | None = None
    """Neither is made with ``page_only``."""
    files: tuple[str, ...] = (PAGE,)
    """Those that were written, besides ``front/``."""
    complete: bool = True
    """False if the time limit cut any of the work short."""
