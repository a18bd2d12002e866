"""The page's templates, in which all text is escaped."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from colosseum.files.quoting import amount
from colosseum.reports.glossary import readable

MESSAGE_CHARS = 6_000
_PROSE = (
    "{% macro prose(parts) %}{% for part in parts %}"
    "{% if loop.index is even %}<code>{{ part }}</code>{% else %}{{ part }}{% endif %}"
    "{% endfor %}{% endmacro %}"
)
"""Sets what a sentence has in backticks as code."""


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("colosseum.reports", "html"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["amount"] = lambda value: "-" if value is None else amount(value)
    templates.filters["share"] = lambda value: "-" if value is None else f"{value:.1%}"
    templates.filters["readable"] = readable
    prose = vars(templates.from_string(_PROSE).module)["prose"]
    templates.filters["prose"] = lambda text: prose(re.split("`([^`]+)`", text))
    templates.globals.update(longest=MESSAGE_CHARS)
    return templates


def render(name: str, /, **facts: Any) -> str:
    return "".join(stream(name, **facts))


def stream(name: str, /, **facts: Any) -> Iterator[str]:
    """Piece by piece, so that a large page is never held whole."""
    return _templates().get_template(name).generate(**facts)
