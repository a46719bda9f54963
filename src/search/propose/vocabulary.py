"""The sentences that can be made from a spec's words, as a lazy sequence."""

import hashlib
import itertools
import math
import sys
from collections.abc import Iterable, Sequence
from functools import lru_cache, partial
from typing import get_args

from ...compiler.extension import library_for, new_layer_cell, read_bodies, sentences_above
from ...compiler.libraries import LIBRARIES, offered
from ...compiler.spec_files import Spec, as_graph
from ...errors import SightwordError
from ...graph.describe.names import Sentence
from ...graph.describe.whole_spec import top_settings
from ...graph.graph import Graph
from ...graph.kinds import expression as e
from ...graph.kinds.library import library_of
from ...graph.layers import named_in
from ...graph.nodes import Node, Operator, Ref, Shift, Word
from ...graph.pooling import Grid
from ...graph.settings import STYLE, AndForm
from ...graph.trees import Placed, pooled_turns
from ...graph.words import WORDS
from ...wording import comma_list, listing, suggest
from .candidates import Candidate, Context, Vocabulary, call_of, joined, under_form
from .clauses import Clauses
from .forms import forms_named, variants
from .patterns import EITHER, REQUIRED, VETO, Fillings, patterns
from .textures import COLOURS

ARTICLE = "layer edges\nedge all\ncorner"
MAX_ORDER = 8
MAX_RADIUS = 100
_FINGERPRINTED = 5000


def vocabulary(
    base: Spec | None = None,
    *,
    order: int = 2,
    radius: int = 1,
    words: str | Iterable[str] = (),
    and_form: str = "min",
    unless: bool = False,
    k: float = 1.0,
    or_: bool = False,
    kinds: bool | Iterable[str] = False,
    repeats: bool = True,
    forms: str | Iterable[str] = (),
) -> Vocabulary:
    """Every sentence of ``order`` terms within ``radius`` cells of one of them.

    The terms are the first words and named sentences of ``base`` (the article's layer 1 by
    default), and any further ``words``, such as ``"rise all, ink"``. ``unless`` adds the sentences
    whose last term is a veto of strength ``k``, and ``or_`` those with one choice of two terms.
    ``kinds`` adds every use of the named kinds, or of all; ``order=0`` leaves those alone.
    ``repeats=False`` drops the sentences that have one word twice in one cell. ``forms``, such
    as ``"slack, turn"``, adds each sentence under those forms.

    >>> pairs = vocabulary(order=2, radius=1)
    >>> len(pairs), str(pairs[30]), len(vocabulary(order=0, kinds=True))
    (224, 'edge 0 and edge 60 at 1,0', 33)
    """
    if not (0 <= order <= MAX_ORDER and 0 <= radius <= MAX_RADIUS):
        raise SightwordError(
            f"the order must be from 0 to {MAX_ORDER} and the radius from 0 to {MAX_RADIUS}, "
            f"not {order} and {radius}"
        )
    ways: tuple[AndForm, ...] = get_args(AndForm)
    if and_form not in ways:
        raise SightwordError(f"there is no AND `{and_form}`; use {listing(ways)}")
    if not 0 < k <= 1000:
        raise SightwordError(f"k must be above 0 and at most 1000, not {k}")
    graph = as_graph(ARTICLE if base is None else base)
    form = ways[ways.index(and_form)]
    context, known = _context(graph), leaves_of(graph, tuple(spelled_out(words)))
    wanted = {
        (order, 0, 0): order > 0,
        (order - 1, 0, 1): unless and order > 1,
        (order - 2, 2, 0): or_ and order > 1,
        (order - 3, 2, 1): or_ and unless and order > 2,
    }
    shapes = [roles for roles, is_wanted in wanted.items() if is_wanted]
    blocks = [
        Fillings(patterns(roles, radius), len(known), repeats and roles[REQUIRED] == order)
        for roles in shapes
    ]
    named = [
        Candidate(sentence.detector.node, context, sentence)
        for sentence in _uses(graph, kinds, form, k)
        if not _listed(Clauses.of(sentence.detector.node, form, k), form, k, known, blocks)
    ]
    total = sum(block.size for block in blocks) + len(named)
    chosen = forms_named(forms)
    if total * (1 + 50 * len(chosen)) > sys.maxsize:
        raise SightwordError(f"that is {total:.1e} candidates; the limit is {sys.maxsize:.1e}")

    def make(index: int) -> Candidate:
        for block in blocks:
            if index < block.size:
                roles: tuple[list[Placed], ...] = [], [], []
                for (role, dy, dx), word in block[index]:
                    roles[role].append(Placed(known[word], dx, dy))
                required = [*zip(roles[REQUIRED]), *filter(None, [tuple(roles[EITHER])])]
                return Candidate(
                    Clauses(tuple(required), tuple(roles[VETO]), form, k).node(), context
                )
            index -= block.size
        return named[index]

    plain = Vocabulary(lambda: total, make)
    ands = plain[: blocks[0].size] if order > 2 else plain[:0]
    plain_words = (each for each in known if isinstance(each, Word) and each.style)
    measured = [word for word in plain_words if not WORDS[word.name].tells_channels_apart]
    under = partial(variants, words=measured, orientations=context.style["orientations"])
    return joined(
        [plain, *(under_form(ands if f == "some" else plain, partial(under, f)) for f in chosen)]
    )


def spelled_out(words: str | Iterable[str], tints: Sequence[str] = COLOURS) -> list[str]:
    """The words, with ``all`` replaced by every built-in one that measures the picture.

    ``tints`` are those that ``tints_of`` gives for the pictures.
    """
    is_colour = tuple(tints) == COLOURS
    every = [
        f"builtin.{name} all" if info.domain else f"builtin.{name}"
        for name, info in WORDS.items()
        if info.settings and (not info.tells_channels_apart or (info.colour and is_colour))
    ]
    every += [] if is_colour else [f"builtin.{tint}" for tint in tints]
    words = comma_list(words) if isinstance(words, str) else words
    return [line for text in words for line in (every if text.strip() == "all" else [text])]


def scales_for(size: Grid) -> list[int]:
    """1, 2, 4 and so on, while about ten fit across the images."""
    return [2**n for n in range(5) if n == 0 or 10 * 2**n <= math.sqrt(size[0] * size[1])]


def usual_words(scales: Iterable[int], tints: Sequence[str]) -> list[str]:
    """For a search that is given no words: every one, at each scale."""
    words = spelled_out("all", tints)
    return [f"{word} scale {scale}" if scale > 1 else word for scale in scales for word in words]


@lru_cache(maxsize=8)
def leaves_of(graph: Graph, words: tuple[str, ...] = ()) -> list[Node]:
    """The first words and named sentences of a Graph, then the further words."""
    found: list[Node] = []
    for detector in (d for layer in graph.layers for d in layer.detectors):
        if detector.name:
            found.append(Ref(name=detector.name))
        elif isinstance(detector.node, Word):
            found.append(detector.node)
    for sentence in sentences_above(graph, read_bodies(spelled_out(words))):
        if isinstance(node := sentence.detector.node, Operator | Shift) or pooled_turns(node):
            raise SightwordError(f"`{sentence.phrase}` is not one word; name it in the base spec")
        found.append(sentence.detector.node)
    if not found:  # A base of unnamed sentences alone still has the words that they are made of.
        found += [node for node in graph.nodes if isinstance(node, Word)]
    return list(dict.fromkeys(found))


def _context(graph: Graph) -> Context:
    holding = top_settings(graph.sentences)
    named = named_in(graph.layers)
    return Context(
        {key: holding[key] for key in STYLE},
        frozenset([*library_of(graph.kinds).own, *named]),
        {name: d.says for name, d in named.items() if d.says},
        new_layer_cell(graph),
        graph,
    )


def _uses(graph: Graph, kinds: bool | Iterable[str], form: AndForm, k: float) -> list[Sentence]:
    known = library_for(graph.kinds).kinds
    listable = [n for n, kind in known.items() if set(kind.required) <= kind.domains.keys()]
    if isinstance(kinds, bool):
        kinds = [name for name in listable if kinds and not known[name].definition.library]
    uses = []
    names = comma_list(kinds) if isinstance(kinds, str) else [*kinds]
    for library in {*LIBRARIES}.intersection(names) - known.keys():
        names = [
            *(name for name in names if name != library),
            *(n for n in offered(library) if n in listable),
        ]
    for name in names:
        if name not in known:
            shown = [each for each in known if not each.startswith("_")]
            hint = suggest(name, shown) or f"the kinds are {listing(shown, 'and')}"
            raise SightwordError(f"there is no kind `{name}`; {hint}")
        uses.append(e.Operand(e.Term(e.Name(name), (e.All(),) if known[name].required else ())))
    return sentences_above(graph, uses, k=k, **{"and": form})


def _listed(
    clauses: Clauses | None, form: AndForm, k: float, known: list[Node], blocks: list[Fillings]
) -> bool:
    """Whether the general form already lists this sentence."""
    if clauses is None or (clauses.form, clauses.k) != (form, k):
        return False
    roles = [(EITHER if len(clause) > 1 else REQUIRED, clause) for clause in clauses.required]
    places = [(role, t.dy, t.dx) for role, terms in (*roles, (VETO, clauses.veto)) for t in terms]
    layouts: Iterable[object] = itertools.chain.from_iterable(block.layouts for block in blocks)
    return all(t.leaf in known for t in clauses.terms) and tuple(sorted(places)) in layouts


def given_vocabulary(base: Graph, given: Iterable[Candidate | str]) -> tuple[Vocabulary, str]:
    """A user's own candidates, and a hash by which a run folder knows them again."""
    if not isinstance(given, Vocabulary):
        items, context = [given] if isinstance(given, str) else list(given), _context(base)
        said = sentences_above(base, read_bodies([i for i in items if isinstance(i, str)]))
        own = [item for item in items if not isinstance(item, str)]
        if not all(isinstance(item, Candidate) for item in own):
            raise SightwordError("a vocabulary holds candidates, or sentences as text")
        own = list(dict.fromkeys([*own, *(Candidate(s.detector.node, context, s) for s in said)]))
        given = Vocabulary(own.__len__, own.__getitem__)
    if not len(given):
        raise SightwordError("the vocabulary is empty")
    some = given.sample(min(len(given), _FINGERPRINTED))
    read = {name for candidate in some for name in candidate.node.names}
    called = {call.kind for c in some if (call := call_of(c))}
    missing = read - named_in(base.layers).keys()
    if missing := missing | {kind for kind in called if not library_for(base.kinds).find(kind)}:
        raise SightwordError(f"the vocabulary uses `{min(missing)}`, which the base spec lacks")
    content = [str(len(given)), *(candidate.node.model_dump_json() for candidate in some)]
    return given, hashlib.sha256("".join(content).encode()).hexdigest()
