"""The templates of all sections, with the filters and names that each of them may use."""

import shlex
from pathlib import Path
from typing import Any

import jinja2

from otel_novaberg.query.condition_text import spelled
from otel_novaberg.search.describe import in_english
from otel_novaberg.support.formatting import GAP, counted, dollars, exactly, percent
from otel_novaberg.web.page import formats
from otel_novaberg.web.page.period import PRESETS

NAVIGATION = {
    "/": "Overview",
    "/calls": "Calls",
    "/turns": "Turns",
    "/audit": "Audit",
    "/compare": "Compare",
    "/repertoire": "Repertoire",
    "/intentions": "Intentions",
    "/review": "Review",
}

# These open on all users, unless their address names a pair or the store has only one.
FOR_ALL_USERS = ("/", "/calls", "/turns", "/audit", "/compare", "/search")


class _Environment(jinja2.Environment):
    def getattr(self, obj: Any, attribute: str) -> Any:
        """Most of what a template reads is a row's column. Jinja would first fail to find an attribute of that name."""
        if type(obj) is dict and attribute in obj and attribute not in vars(dict):
            return obj[attribute]
        return super().getattr(obj, attribute)


# `page/base.html` is `web/page/templates/base.html`, and so for each section beside this one.
templates = _Environment(
    loader=jinja2.PrefixLoader(
        {
            folder.parent.name: jinja2.FileSystemLoader(folder)
            for folder in Path(__file__).parents[1].glob("*/templates")
        }
    ),
    autoescape=True,
    auto_reload=False,
    undefined=jinja2.StrictUndefined,
    finalize=formats.shown,
    trim_blocks=True,
    lstrip_blocks=True,
)
templates.filters["in_a_shell"] = shlex.quote
templates.filters |= {
    function.__name__: function
    for function in (
        *(percent, counted, formats.number, formats.compact, formats.signed, formats.duration, formats.day),
        *(formats.elapsed, formats.breakable, exactly, dollars, formats.indented, formats.in_a_line, formats.columns),
    )
}
templates.globals |= {
    "NAVIGATION": NAVIGATION,
    "PRESETS": PRESETS,
    "GAP": GAP,
    "FOR_ALL_USERS": FOR_ALL_USERS,
    "condition": spelled,
    "understood": in_english,
}
