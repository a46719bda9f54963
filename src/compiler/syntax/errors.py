"""Syntax errors, put in the user's terms."""

from lark import Token

from ...graph.diagnostics import Mistake, Span
from ...graph.spelling import KEYWORDS
from ...wording import listing, suggest
from .lexing import parser, span

VOTES_HINT = "under `head votes` a line reads `Sandal: +4 gap -2 sole -1`; sentences go above it"
WITH_HINT = (
    "write `with slack 2`, `with mirror`, or `with any turn` (or `strongest`, `weakest`);"
    " or `with average 2`, or `with length 12`"
)
_EXPECTED = {
    "NUMBER": "a number",
    "NAME": "a name",
    "STRING": "text in double quotes",
    "COLON": "`:`",
    "COMMA": "`,`",
    "RPAR": "`)`",
    "EQUAL": "`=`",
}


def syntax_error(tokens: list[Token], index: int, start: str) -> Mistake:
    if start == "votes":
        token = tokens[min(index, len(tokens) - 1)]
        return Mistake(span(token), f"expected a number of votes, but found `{token}`", VOTES_HINT)
    # The failed attempt may have reduced too far, so ask a fresh parser what it would take.
    state = parser().parse_interactive("", start=start)
    for token in tokens[:index]:
        state.feed_token(token)
    accepted = state.accepts()
    before = tokens[:index]
    unclosed = before.count("(") > before.count(")")  # type: ignore[arg-type]
    if "NUMBER" in accepted and before[-1:] not in (["="], ["layer"]):
        accepted -= {"NAME"}
    wanted = listing([text for kind, text in _EXPECTED.items() if kind in accepted])
    if before and before[-1] in ("and", "or", "unless", "not", ":") and "NAME" in accepted:
        wanted = "a word, such as `edge 30`,"
    if index == len(tokens):
        last = span(tokens[-1])
        place = Span(last.line, last.column + last.width)
        if unclosed and "RPAR" in accepted:
            return Mistake(place, "a `(` is never closed")
        if tokens[0] == "define" and ":" not in tokens:
            hint = "write `define name a, b: sentence`"
            return Mistake(place, "this definition has no `:` and no sentence", hint)
        if tokens[-1] in ("with", "import"):
            hint = (
                WITH_HINT
                if tokens[-1] == "with"
                else 'write `import shapes` or `import "mine.sight"`'
            )
            return Mistake(place, f"expected something after `{tokens[-1]}`", hint)
        hint = "an offset is `at dx,dy`" if "at" in tokens[-3:] else ""
        return Mistake(place, f"expected {wanted} after `{tokens[-1]}`", hint)
    token = tokens[index]
    word = token.split()[0] if token.type in ("REGIONS", "OVER") else str(token)
    named = "NAME" in accepted and tokens[index + 1 : index + 2] == [":"]
    if word in KEYWORDS and (named or before in (["layer"], ["define"])):
        return Mistake(span(token), f"`{word}` is a keyword, so it cannot be a name")
    if token == ":" and index == 1:
        return Mistake(span(before[0]), f"`{before[0]}` is a keyword, so it cannot be a name")
    if token == ")" and not unclosed:
        return Mistake(span(token), "this `)` closes nothing")
    return Mistake(span(token), f"unexpected `{word}`", _hint(token, before, accepted, wanted))


def _hint(token: Token, before: list[Token], accepted: set[str], wanted: str) -> str:
    if token.type == "OVER" or "OVER" in {each.type for each in before}:
        return "`over` pools the whole sentence, so it stands at the end, outside any parenthesis"
    if before[:1] == ["import"]:
        return 'import one library or file a line; a file goes in quotes: `import "mine.sight"`'
    if before[-1:] == [">"] and token == "=":
        return "there is only `>`"
    if not before and token == "and":
        return "the form of AND is set with `=`, as in `and=geomean`"
    if not before:
        return "a line starts with a word, a name, a setting, `layer`, `head` or `define`"
    if token == "," and before[-1].type == "NUMBER":
        return "separate values with spaces, and write decimals with a point"
    if before[0] != "define" and (token == ":" or (token == "-" and len(before) == 1)):
        if suggest(before[0], ["define"]):
            return "did you mean `define`?"
        return "a name is one word of letters, digits and `_`, before the `:`"
    if before[0].type == "KEY":
        return "settings stand on their own line, or after a sentence"
    if "$END" in accepted:
        joins = [word for word in ("and", "or", "unless") if word.upper() in accepted]
        return suggest(token, joins) or ("join terms with `and`, `or` or `unless`" if joins else "")
    return f"expected {wanted.rstrip(',')}" if wanted else ""
