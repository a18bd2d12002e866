"""Guesses at the pattern that starts each message of a text log, with the likeliest first."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from colosseum.files.names import fold, words
from colosseum.importers.logs import vocabulary as known
from colosseum.importers.logs.mapping_queries import Matcher

_FROM, _TO = r"(?P<from>\pL[\w .-]{0,39}?)", r"(?P<to>\w[\w ,.-]{0,79}?)"
_ARROW = rf"(?: ?(?:->|\u2192) ?{_TO})?"
_NOTE = rf"(?: \((?:to {_TO}|[^()\n]{{1,40}})\))?"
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
    rf"{_FROM}{_NOTE}:(?=\s)",
    rf"\*\*{_FROM}{_NOTE}(?::\*\*|\*\*(?: \([^()\n]{{1,40}}\))?(?::| *$))",
    rf"{_FROM} \([^()\n]{{1,40}}\)[: ]",
    rf"(?:\[\d+\] )?[\w ]{{1,20}} \({_FROM}\):",
    rf"{_FROM}\uff1a",
)
_STAMPS = (
    r"\[[^\]\n]*\d[^\]\n]*\] ",
    r"\[[^\]\n]*\d[^\]\n]*\] (?:\[[^\]\n]*\] )*",
    r"\d[\d/-]+[ T][\d:.,]+Z?(?:[ |-]+\[?(?:INFO|DEBUG|WARNING|ERROR)\]?)?[ |:-]+",
    r"\[?(?:INFO|DEBUG|WARNING|ERROR)\]?(?::[\w.]+:|[ |:-]+)",
)
_RULE, _DATE = r"[-=]{3,}\n", r"\d{4}-\d\d-\d\d[ T]\d"
_FIELDS = r"(?:(?i:timestamp|time|date|role|round|turn|model): .{1,60}\n){0,6}"
_ICON, _ROUND = r"[^\x00-\x7f\pL]{1,4} ", r"(?i:round|turn|step) \d+ ?[-:|\u2013\u2014] "
# These mark a speaker so plainly that other forms in the same file are part of what was said.
_DECLARED = (
    rf"^(?:[-=]{{3,}}\n+){{0,2}}{_FIELDS}(?i:sender|speaker|agent|from): +{_FROM}(?<!\.) *\n"
    rf"(?:(?i:to|recipient|receiver): +{_TO} *\n)?{_FIELDS}(?:{_RULE})?"
    r"(?:(?i:message|content|text):)?",
    rf'^{_DATE}(?:(?:(?!\n{_DATE})[\s\S])*?\b(?:agent|sender|speaker)="(?:[^"]*", status="started"'
    r'|(?P<from>[^"\n]{1,80}?)\s*",?(?: status="\w+",?)? (?:output|message|content|text)="))?',
    rf"^\u3010[^\u3011\n]*\d[^\u3011\n]*\u3011 ?{_FROM}[:\uff1a]",
    rf"^#{{1,6}} {_ROUND}{_FROM}{_NOTE}:? *$",
    rf"^(?:{_RULE}\n*)?{_ICON}{_FROM}\n{_RULE}",
)
_HEADING = rf"#{{1,6}} (?:{_ICON})?(?:\*\*)?{_FROM}{_NOTE}:?(?:\*\*)?:? *$"
_LABELS = {
    *(known.TALK | known.DEEDS | known.ASIDES),
    *words("""sender, speaker, recipient, node, result, input, exception, traceback, statu, status,
    round, turn, step, phase, stage, attempt, rebuttal, opening, closing, summary, conclusion,
    introduction, overview, analysi, analysis, winner, verdict, score, justification, question,
    observation, example, evidence, context, title, subject, point, pro, con, strength, weaknesse,
    recommendation, feedback, plan, code, source, reference, total, duration, cost, remark"""),
}
"""The last words of field labels and headings, in the singular."""


def for_text(text: str, place: str) -> Iterator[dict[str, Any]]:
    # An entry with a time and no speaker must still end the message before it.
    stamped = [(f"^{stamp}(?:", f"{form})?") for stamp in _STAMPS for form in SPEAKERS]
    plain = [("^", form) for form in (*SPEAKERS, _HEADING)]
    # Where chat roles speak, any other form is a heading within an answer.
    if len(re.findall(r"(?im)^[#* ]*assistant[* ]*(?::|$)", text)) > 1:
        plain = []
    for forms, least in (([("", form) for form in _DECLARED], 2), (stamped, 1), (plain, 2)):
        scores = dict(filter(None, (_scored(*form, text, place) for form in forms)))
        for pattern in sorted(scores, key=scores.__getitem__, reverse=True)[:3]:
            # A form that fits far fewer lines than the best has found something else.
            if scores[pattern][1] >= max(least, max(scores.values())[1] / 2):
                yield {"pattern": pattern, "log": [{"rows": "[?from]"}]}


def _scored(start: str, form: str, text: str, place: str) -> tuple[str, tuple[int, int]] | None:
    """The pattern, with its matches by recurring speakers and by all. None if it finds labels."""
    found = [match for match in Matcher(place).all(start + form, text) if match["from"]]
    counts = Counter(m["from"] for m in found if fold(m["from"]) not in known.ROLES + known.LEVELS)
    labels = [name for name, count in counts.items() if _is_label(name, count)]
    labelled = sum(counts.pop(name) for name in labels)
    if not counts or labelled > counts.total() or (labels and not start):
        return None
    # Speakers come back, as other words before a colon seldom do.
    recurring = sum(count for count in counts.values() if count > 1 and len(counts) > 1)
    before = text[: next(match.start() for match in found if match["from"] in counts)]
    if recurring * 2 < counts.total():
        dense = counts.total() * 2 >= len(re.findall(r"(?m)^.*\w", text))
        marked = start != "^" or all(match.groupdict().get("to") for match in found)
        if labels or not (dense or (marked and not before.strip())):
            return None
    elif len(before) > max(500, len(text) / 3):
        return None
    others = rf"(?!\W*(?:{'|'.join(map(re.escape, labels))}) ?(?:[^\w ]|$))" if labels else ""
    return start + others + form, (recurring, counts.total())


def _is_label(name: str, count: int) -> bool:
    """Whether a name is a field's label, a heading or the start of a sentence."""
    sentence = count == 1 and len(parts := name.split()) > 2 and parts[-1].islower()
    return sentence or (name.isascii() and known.words_of(name)[-1] in _LABELS)
