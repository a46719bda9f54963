"""A report's template, filled in."""

import re
from importlib.resources import files
from typing import Any

import jinja2

_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def asset(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


def rendered(template: str, title: str, values: dict[str, Any], style: str = "") -> str:
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(asset),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["percent"] = lambda value, sign="": f"{100 * value:{sign}z.1f}"
    environment.filters["thousands"] = "{:,}".format
    page = environment.get_template(template).render(
        values, title=title, style=asset("page.css") + style
    )
    # A name could otherwise turn the text around it backwards, or fail to be UTF-8.
    return _UNPRINTABLE.sub("\N{REPLACEMENT CHARACTER}", page)
