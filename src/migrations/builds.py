"""Search and build folders from before they kept a ledger of the files that they wrote."""

import re
import shutil
from pathlib import Path

from ..compiler.spec_files import read_spec
from ..graph.diagnostics import SpecError
from ..graph.graph import Graph
from ..own_files import OwnFiles

_COMMENTS = re.compile(
    r"Written by sightword search\.|A gain is the share|gain -?[\d.]+%$|A sentence is 0 up to"
    r"|its sentences by their votes|This page is empty|It always answers"
    r"|The most accurate spec that|How much there is of|The strongest of|Amounts, with faint"
    r"|How the edges|Where edges, lines and spots|The finest at their|Brightness and hue\."
    r"|Two edges|Outlines and tones|Each mark in each tone|How each mark comes"
)
"""How each comment begins that Sightword then wrote."""


def is_unedited(path: Path, graph: Graph | None) -> bool:
    """Whether a spec file still says this Graph, with no comment of anyone else's."""
    try:
        own = read_spec(path)
    except (OSError, SpecError):
        return False
    assert own.origin
    remarks = (line.partition("# ")[2] for line in own.origin.source.lines if "#" in line)
    return own == graph and all(map(_COMMENTS.match, remarks))


def adopt_search(files: OwnFiles, specs: dict[str, Graph | None]) -> None:
    """``specs`` are the Graphs that its result holds, by the name of their files."""
    ours = [name for name, graph in specs.items() if is_unedited(files.folder / name, graph)]
    table = [name for name in ["candidates.csv"] if (files.folder / name).is_file()]
    files.adopt([*ours, *table], edited=specs)


def upgrade_build(files: OwnFiles, best: Graph | None) -> None:
    """A version 1 build was searched for by other rules, and cannot be resumed.

    Its search and a copy of its files go to ``searches/version-1``, so that nothing is lost. Those
    that show no sign of an edit may then be replaced. ``best`` is the Graph of its ``best.model``.
    """
    folder, searches = files.folder, files.folder / "searches"
    built = {"page.sight": searches / "page.sight"}
    built |= {f"front/{path.name}": path for path in searches.glob("page/front/*.sight")}
    ours = [
        name
        for name, original in built.items()
        if original.is_file()
        and (folder / name).is_file()
        and (folder / name).read_bytes() == original.read_bytes()
    ]
    if is_unedited(folder / "best.sight", best) or _repeats_the_page(folder, built["page.sight"]):
        ours.append("best.sight")
    ours += [n for n in ("page.model", "best.model", "report.html") if (folder / n).is_file()]
    (archive := searches / "version-1").mkdir(exist_ok=True)
    for name in (name for name in ours if "/" not in name):
        shutil.copy2(folder / name, archive / name)
    files.adopt(ours, edited=["page.sight", "best.sight"])
    (searches / "page").rename(archive / "search")
    built["page.sight"].unlink(missing_ok=True)


def _repeats_the_page(folder: Path, page: Path) -> bool:
    best = folder / "best.sight"
    if not (best.is_file() and page.is_file()):
        return False
    return best.read_bytes().partition(b"\n")[2] == page.read_bytes()
