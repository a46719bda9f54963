"""A report's template, filled in."""

import base64
import hashlib
import re
from collections.abc import Callable
from functools import cache
from importlib.resources import files
from typing import Any

import jinja2
from markupsafe import Markup

from ...wording import listed

_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def asset(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


def rendered(
    template: str, title: str, values: dict[str, Any], style: str = "", script: str = ""
) -> str:
    """The page may run its own script, and no other."""
    script = asset("common.js") + script
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    own = {
        "title": title,
        "style": asset("page.css") + style,
        "script": script,
        "script_hash": digest,
    }
    return filled(asset, template, values | own)


def filled(load: Callable[[str], str], template: str, values: dict[str, Any]) -> str:
    page = _environment(load).get_template(template).render(values)
    # A name could otherwise turn the text around it backwards, or fail to be UTF-8.
    return _UNPRINTABLE.sub("\N{REPLACEMENT CHARACTER}", page)


@cache
def _environment(load: Callable[[str], str]) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(load),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["percent"] = lambda value, sign="": f"{100 * value:{sign}z.1f}"
    environment.filters["thousands"] = "{:,}".format
    environment.filters["capital"] = lambda text: text[:1].upper() + text[1:]
    environment.filters["listed"] = listed
    # A long name wraps at its underscores, and not in the middle of a word.
    environment.filters["wrapping"] = lambda name: Markup("_<wbr>").join(name.split("_"))
    return environment
