"""Guesses at the pattern that starts each message of a text log, with the likeliest first."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from colosseum.files.names import fold
from colosseum.importers.logs.mapped import vocabulary as known
from colosseum.importers.logs.mapping_queries import Matcher

_FROM, _TO = r"(?P<from>\pL[\w .-]{0,39}?)", r"(?P<to>\w[\w ,.-]{0,79}?)"
_ARROW = rf"(?: ?(?:->|\u2192) ?{_TO})?"
# Of two forms that fit equally well, the earlier is proposed.
SPEAKERS = (
    rf"{_FROM} \(to {_TO}\):",
    rf"{_FROM}:(?=\s)",
    rf"{_FROM}{_ARROW}:(?=\s)",
    rf"\[{_FROM}\]:?(?=\s)",
    rf"\[{_FROM}{_ARROW}\]:?(?=\s)",
    rf"<{_FROM}> ",
    rf"\*\*{_FROM}(?::\*\*|\*\*:)",
    rf"[-=]{{3,}} (?:\w+ \()?{_FROM}\)? [-=]{{3,}}$",
    rf"{_FROM} \([^()\n]{{1,40}}\)[: ]",
    rf"(?:\[\d+\] )?[\w ]{{1,20}} \({_FROM}\):",
)
_STAMPS = (
    r"\[[^\]\n]*\d[^\]\n]*\] ",
    r"\[[^\]\n]*\d[^\]\n]*\] (?:\[[^\]\n]*\] )*",
    r"\d[\d/-]+[ T][\d:.,]+Z?(?:[ |-]+\[?(?:INFO|DEBUG|WARNING|ERROR)\]?)?[ |:-]+",
    r"\[?(?:INFO|DEBUG|WARNING|ERROR)\]?(?::[\w.]+:|[ |:-]+)",
)


def for_text(text: str, place: str) -> Iterator[dict[str, Any]]:
    # An entry with a time and no speaker must still end the message before it.
    stamped = [f"^{stamp}(?:{form})?" for stamp in _STAMPS for form in SPEAKERS]
    for patterns, least in ((stamped, 1), ([f"^{form}" for form in SPEAKERS], 2)):
        scores = {
            pattern: _recurring([m["from"] for m in Matcher(place).all(pattern, text) if m["from"]])
            for pattern in patterns
        }
        for pattern in sorted(scores, key=scores.__getitem__, reverse=True)[:3]:
            # A form that fits far fewer lines than the best has found something else.
            if scores[pattern][1] >= max(least, max(scores.values())[1] / 2):
                yield {"pattern": pattern, "log": [{"rows": "[?from]"}]}


def _recurring(names: list[str]) -> tuple[int, int]:
    """Speakers come back, as other words before a colon seldom do."""
    names = [name for name in names if fold(name) not in (*known.ROLES, *known.LEVELS)]
    counts = Counter(names)
    return sum(count for count in counts.values() if count > 1 and len(counts) > 1), len(names)
