"""The editors' grammar against the compiler's. Its patterns mean the same to Python's `re`."""

import json
import re
from importlib.resources import files

import pytest

from sightword.compiler.syntax.lexing import lex, parser
from sightword.graph.words import WORDS

GRAMMAR = json.loads((files("sightword.grammar") / "sightword.tmLanguage.json").read_bytes())
RULES = [
    (re.compile(rule.get("match") or f"{rule['begin']}(?:\\\\.|.)*?(?:{rule['end']})"), rule)
    for rule in GRAMMAR["patterns"]
]


def scopes(line):
    """(text, scope) pairs as an editor finds them: the leftmost match, then the first rule."""
    found, position = [], 0
    while matches := [
        (m, rule) for pattern, rule in RULES if (m := pattern.search(line, position))
    ]:
        match, rule = min(matches, key=lambda pair: pair[0].start())
        for group, named in rule.get("captures", {"0": rule}).items():
            found.append((match[int(group)].strip(), named["name"].removesuffix(".sightword")))
        position = match.end()
    return found


def listed(scope):
    rules = (rule for _, rule in RULES if rule.get("name", "").startswith(scope))
    groups = (group for rule in rules for group in re.findall(r"\(\?:([a-z|]+)\)", rule["match"]))
    return {word for group in groups for word in group.split("|")}


def test_it_lists_exactly_the_keywords_words_and_kinds_of_the_language():
    keywords = {t.pattern.value for t in parser().terminals if t.pattern.value.isalpha()}
    prelude = (files("sightword.grammar") / "prelude.sight").read_text("utf-8")
    assert listed("keyword") == keywords
    assert listed("support.constant") == set(WORDS)
    assert listed("support.function") == set(re.findall(r"(?m)^define (\w+)", prelude))


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (
            "Layer top grid=2x3 and = min  # or not",
            [
                ("Layer", "keyword.control"),
                ("top", "entity.name.section"),
                ("grid", "variable.parameter"),
                ("=", "keyword.operator.assignment"),
                ("2x3", "constant.numeric"),
                ("and", "variable.parameter"),
                ("=", "keyword.operator.assignment"),
                ("# or not", "comment.line.number-sign"),
            ],
        ),
        (
            'hem2: edge 30° unless orb2 in top-left r0 says "a \\"#1\\" hem"',
            [
                ("hem2", "entity.name.function"),
                (":", "punctuation.separator"),
                ("edge", "support.constant"),
                ("30°", "constant.numeric"),
                ("unless", "keyword.operator.word"),
                ("in", "keyword.other"),
                ("top-left r0", "constant.other.region"),
                ("says", "keyword.control"),
                ('"a \\"#1\\" hem"', "string.quoted.double"),
            ],
        ),
    ],
)
def test_scopes(line, expected):
    assert scopes(line) == expected


def test_it_agrees_with_the_lexer_on_the_prelude_and_the_examples(root):
    kinds = {"KEY": "variable.parameter", "STRING": "string", "NUMBER": "constant.numeric"}
    paths = [root / "grammar/prelude.sight", *root.glob("specs/examples/*.sight")]
    for line in (line for path in paths for line in path.read_text("utf-8").splitlines()):
        tokens = lex(line, 1).tokens
        for kind, scope in kinds.items():
            same = (kind, "SIZE") if kind == "NUMBER" else (kind,)
            marked = [text for text, name in scopes(line) if name.startswith(scope)]
            assert marked == [token for token in tokens if token.type in same], line
