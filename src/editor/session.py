"""One spec file and its data: everything that the editor's page can ask for."""

import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import asdict, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from ..compiler.compile import compile_quietly
from ..compiler.extension import library_for
from ..compiler.spec_files import bundled
from ..compiler.votes_text import lacks_only_votes, without_votes
from ..data.load import load_data
from ..data.marked.load import has_marks, is_for_finding
from ..data.readers.chunks import label_text
from ..errors import SightwordError
from ..files import check_writable, is_safetensors
from ..graph import rewrite
from ..graph.describe.short_names import with_names
from ..graph.diagnostics import Diagnostic, SpecError
from ..graph.frozen import changed
from ..graph.graph import Graph
from ..graph.heads import VOTING, unvoted
from ..graph.verify import NEEDS_ONE_NUMBER
from ..models.finding.fit import marked_with
from ..models.page_text import is_for_finds, unvoted_graph
from ..search.frame import usual_cell
from . import texts
from .bench import Bench, Tick
from .finding import FindingBench
from .jobs import Job
from .marks import Box, is_ours, marks_beside
from .naming import NamingBench
from .panels import look_panel, score_panel
from .spec_file import SpecFile, merged

_NEW_PAGE = """\
# Each sentence measures one thing in one rectangle.
layer clues cell={cell} grid={grid} power=0.5
  upright: edge 0 over all
  flat:    edge 90 over all

head votes
"""
_NEW_FINDER = """\
# Each sentence is measured at every cell.
layer clues cell=4 power=0.5 light=relative
  dark_line: darkline 0 scale 2 with length 16 with any turn
  dark_spot: darkspot scale 4

head finds
"""


class Compiled(NamedTuple):
    text: str
    """With `over all` wherever a page's sentence had no rectangle."""
    graph: Graph
    mistakes: list[Diagnostic]
    """Those that do not keep it from being shown."""


class Session:
    """Its public methods take and give what JSON can hold."""

    def __init__(
        self, spec: Path, source: str, options: Mapping[str, Any], marks: Path | None = None
    ) -> None:
        self._file, self._lock, self._scoring = SpecFile(spec), threading.Lock(), threading.Lock()
        self._job: Job | None = None
        self._compile = lru_cache(8)(self._compiled)
        _check_editable(spec)
        text = self._file.read()
        self._imports = {path for path, _ in texts.imported_files(text or "", spec)}
        self.finds = bool(marks) or is_for_finding(source) if text is None else is_for_finds(spec)
        if self.finds:
            self._bench: Bench = _finding_bench(spec, source, options, marks)
        elif marks:
            raise SightwordError("--marks is for a page that ends in `head finds`")
        else:
            self._bench = NamingBench(
                lambda stated: load_data(source, stated=stated, **options), self._saved()
            )
        self.notes = [*self._bench.notes]
        if text is None:
            self._file.save(self._new_text(), None)
            self.notes.append(f"started {spec}")

    def _new_text(self) -> str:
        if not isinstance(self._bench, NamingBench):
            return _NEW_FINDER
        size = self._bench.data.preprocessing.shape[1:]
        cells = min(size) // (cell := usual_cell(size))
        return _NEW_PAGE.format(cell=cell, grid=cells if cells <= 8 else 7)

    def _compiled(self, text: str) -> Compiled:
        texts.check_imports(text, self._file.path, self._imports)
        # Sentences with rectangles and no head line are a page that has no votes yet.
        whole = without_votes(text) if lacks_only_votes(text) else text
        try:
            graph, warnings = compile_quietly(whole, str(self._file.path))
        except SpecError as error:
            # A page's new sentence is shown over the whole picture, until it is given a rectangle.
            bare = [each for each in error.diagnostics if each.reason.endswith(NEEDS_ONE_NUMBER)]
            placed = texts.with_clause(text, [each.line for each in bare], "over all")
            if not bare or placed == text:
                raise
            found = self._compiled(placed)
            hint = "drag a rectangle on the picture, or write one such as `over r1-3c2-4`"
            return found._replace(mistakes=[replace(each, hint=hint) for each in bare])
        if graph.finds != self.finds:
            wanted = "must end in `head finds`" if self.finds else "cannot end in `head finds`"
            raise SightwordError(
                f"with this data the spec {wanted}; save it and start `edit` again"
            )
        return Compiled(text, graph, warnings)

    def _read(self, text: str) -> Compiled:
        has_imports = any(texts.imported_files(text, self._file.path))  # Those may have changed.
        return self._compiled(text) if has_imports else self._compile(text)

    def _graph(self, text: str) -> Graph:
        return self._read(text).graph

    def _saved(self) -> Graph | None:
        with suppress(SightwordError):
            text = self._file.read()
            return None if text is None else self._graph(text)
        return None

    def start(self) -> dict[str, Any]:
        path = self._file.path
        about = {"name": path.name, "key": str(path.resolve()), "finds": self.finds}
        return about | self.disk() | self._bench.choices() | {"words": texts.completions(None)}

    def disk(self) -> dict[str, Any]:
        return {"text": self._file.read()}

    def save(self, text: str, base: str | None) -> dict[str, Any]:
        with self._lock:
            return {"saved": self._file.save(text, base)}

    def merge(self, base: str, mine: str, theirs: str) -> dict[str, Any]:
        text, clashed = merged(base, mine, theirs)
        return {"text": text, "clashed": clashed}

    def look(self, text: str, picture: int, line: int) -> dict[str, Any]:
        """The mistakes and, if none stops the spec, what it sees in one picture."""
        try:
            _, graph, mistakes = self._read(text)
            panel = look_panel(self._bench, graph, picture, line)
        except SpecError as error:
            return {"mistakes": self._placed(error.diagnostics)}
        except SightwordError as error:
            return {"mistakes": self._placed([Diagnostic(str(error), file=str(self._file.path))])}
        warnings = self._placed(mistakes)
        is_page = graph.head.kind in VOTING
        return panel | {"mistakes": warnings, "words": texts.completions(graph), "page": is_page}

    def _placed(self, found: Any) -> list[dict[str, Any]]:
        """A mistake in an imported file has no place in this text."""
        own = str(self._file.path)
        return [
            asdict(each)
            if each.file == own
            else asdict(each) | {"line": 0, "reason": f"{each.file}:{each.line}: {each.reason}"}
            for each in found
        ]

    def score(self, text: str) -> dict[str, Any]:
        with self._scoring:
            return score_panel(self._bench.scored(self._graph(text), self._saved()))

    def place(
        self, text: str, sentence: int, rows: tuple[int, int], columns: tuple[int, int]
    ) -> dict[str, Any]:
        text, graph, _ = self._read(text)
        if not 0 <= sentence < len(graph.sentences):
            raise SightwordError("choose a sentence first")
        return {"text": texts.with_rectangle(text, graph, sentence, (rows, columns))}

    def fit(self, text: str) -> dict[str, Any]:
        """The votes that are written may name sentences that are gone."""
        texts.check_imports(text, self._file.path, self._imports)
        before = None
        with suppress(SpecError):
            text, before, _ = self._read(text)
        if before and before.head.kind not in VOTING:
            raise SightwordError("only a page has votes; end it in `head votes`")
        graph = unvoted_graph(text, str(self._file.path))
        return self._begin("fitting the votes", lambda _: self._bench.fitted(text, graph, before))

    def suggest(self, text: str) -> dict[str, Any]:
        text, graph, _ = self._read(text)

        def work(tick: Tick) -> str:
            frame, detector = self._bench.suggested(graph, tick)
            bare, library = changed(graph, head=unvoted(graph.head)), library_for(graph.kinds)
            top = frame.graph([detector]).layers[-1]
            is_page = graph.head.kind in VOTING
            if is_page and graph.layers and not graph.layers[-1].hidden:
                bare, top = changed(bare, layers=graph.layers[:-1]), graph.layers[-1]
                top = changed(top, detectors=(*top.detectors, detector))
            longer = rewrite.add(bare, top, library)
            longer = with_names(longer) if is_page else longer
            return texts.with_sentence(text, str(self._file.path), graph, longer)

        return self._begin("preparing the search", work)

    def _begin(self, stage: str, work: Callable[[Tick], str]) -> dict[str, Any]:
        self.cancel()
        self._job = Job(stage, work)
        return self._job.state()

    def job(self) -> dict[str, Any]:
        return self._job.state() if self._job else {"problem": "Nothing is running."}

    def cancel(self) -> dict[str, Any]:
        if self._job:
            self._job.cancel()
        return {}

    def mark(self, text: str, picture: int, box: Box, name: str) -> dict[str, Any]:
        if not isinstance(bench := self._bench, FindingBench) or not label_text(name):
            raise SightwordError("a mark needs a page that finds, and the name of a class")
        seen = bench.seen(self._graph(text), picture)
        with self._lock:
            bench.marks.add(seen.index, seen.size, box, label_text(name))
        return bench.choices()

    def unmark(self) -> dict[str, Any]:
        if not isinstance(bench := self._bench, FindingBench):
            raise SightwordError("there is no mark to undo")
        with self._lock:
            return {"picture": bench.marks.undo()}


def _check_editable(spec: Path) -> None:
    if not spec.exists() and spec.as_posix() in bundled():
        raise SightwordError(
            f"{spec} is bundled; copy {bundled()[spec.as_posix()]} to a file of your own"
        )
    check_writable(spec)
    if is_safetensors(spec) if spec.exists() else spec.suffix.lower() != ".sight":
        raise SightwordError(f"{spec} is not a spec; the editor opens a .sight file")


def _finding_bench(
    spec: Path, source: str, options: Mapping[str, Any], marks: Path | None
) -> FindingBench:
    """Marks that were drawn before are taken up again. No other file of marks is written to."""
    is_given = marks and marks.is_file() and is_ours(marks)
    own = marks if marks and is_given else marks_beside(spec)
    if own.exists() and (not is_ours(own) or marks not in (None, own)):
        raise SightwordError(
            f"the editor keeps its marks in {own}, which is there already; move it, or leave out"
            " --marks to go on with it"
        )
    given = own if own.exists() else marks
    data = marked_with(source, given, not (given or has_marks(source)), options)
    return FindingBench(data, own)
