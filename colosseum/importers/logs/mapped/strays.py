"""Lines of a text log that look like the start of a message, though the pattern misses them."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from colosseum.errors import InputError
from colosseum.files.quoting import shown

_NAME = r"[\w@]\S{0,60}(?: \S{1,60}){0,2}"
_MOST_SHAPES = 8


def stray_gaps(text: str, matches: list[Any], place: str) -> Iterator[str]:
    """A line with a time and a speaker is refused: its words would be credited to another."""
    starts, ends = [0, *(m.end() for m in matches)], [*(m.start() for m in matches), len(text)]
    shapes = Counter(filter(None, map(_shape, matches)))
    strays = set()
    for (lead, close), _ in shapes.most_common(_MOST_SHAPES):
        timed = lead.count(r"\d") > 1
        speaker = rf"{_NAME}(?: ?(?:-+>|=>|→|to) ?{_NAME})?{close}[ \t]+\S"
        looks = re.compile(
            rf"^{lead}(?:(?P<head>.{{1,200}}?{close}))?" if timed else f"^{lead}{speaker}",
            re.MULTILINE,
        )
        for start, end in zip(starts, ends, strict=True) if timed or close else ():
            for found in looks.finditer(text, start, end):
                if timed and found["head"]:
                    raise InputError(
                        f"{place}, line {_line(text, found.start())}: {shown(found[0])} looks like "
                        "the start of a message, but the mapping's pattern does not match it; "
                        "widen the pattern"
                    )
                strays.add(found.start())
    if strays:
        yield (
            f"{len(strays)} line(s) may start a message, but the pattern does not match them, "
            f"first at line {_line(text, min(strays))}; widen the pattern"
        )


def _shape(match: Any) -> tuple[str, str] | None:
    """Patterns for what stands before a match's first name, and for the sign that ends it."""
    named = [name for name, value in match.groupdict().items() if value and name != "text"]
    if not named:
        return None
    sender = match.start("from") if "from" in named else max(map(match.start, named))
    opening = match.string[max(sender - 200, 0) : sender].rpartition("\n")[2]
    lead = re.sub(r"\d+", r"\\d{1,20}", re.escape(opening))
    end = match.start("text") if match.groupdict().get("text") else match.end()
    close = match.string[max(map(match.end, named)) : end].strip()[-1:]
    return lead, re.escape(close)


def _line(text: str, position: int) -> int:
    return text.count("\n", 0, position) + 1
