"""Finds a model's final answer in its reply, in time linear in the reply's length."""

import json
import math
import re
from typing import Any

MAX_REPLY_CHARS = 100_000
MAX_STRING_CHARS = 4_000
"""What is kept of each string in the answer, when the reply as a whole is too long."""
MAX_DEPTH = 50
CUT_OFF = "the reply was cut off before its answer was complete; keep it shorter"

_THINK = "(?:think|thinking|thought|reasoning)"
_OPEN, _CLOSE = rf"<{_THINK}>|\[THINK\]", rf"</{_THINK}>|\[/THINK\]"
# Objects in other notations count as starts too, or an object inside one would be read alone.
_OBJECT = r"""(?:\[\s*)?\{(?=\s*(?:["'“}/]|\w+\s*:|\Z))"""
_LANDMARK = re.compile(rf"(?P<open>{_OPEN})|(?P<close>{_CLOSE})|{_OBJECT}", re.IGNORECASE)
_END_OF_THOUGHT = re.compile(_CLOSE, re.IGNORECASE)
_TOKEN = re.compile(r'\\.|["{}\[\]]', re.DOTALL)
_SURROGATE = re.compile("[\ud800-\udfff]")


def safe(text: str) -> str:
    """Text that UTF-8 can hold: lone surrogates become replacement marks."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def spoken(text: str) -> str:
    """What follows the model's reasoning, up to any reasoning that it left open."""
    after = _END_OF_THOUGHT.split(text)[-1]
    return re.split(_OPEN, after, maxsplit=1, flags=re.IGNORECASE)[0]


def final_object(text: str, *, cut_off: bool = False) -> dict[str, Any]:
    """The last JSON object outside the model's reasoning. ValueError says why there is none.

    A last object that is broken is never replaced by an earlier or an inner one. When the server
    `cut_off` the reply, an object may be a draft, so it counts only if it is all that was said.
    """
    if not text.strip():
        raise ValueError(CUT_OFF if cut_off else "the reply was empty")
    span = _last_span(text)
    if cut_off and span != text.strip():
        raise ValueError(CUT_OFF)
    if span is None:
        raise ValueError("the reply holds no JSON object")
    try:
        found = json.loads(span, strict=False, object_pairs_hook=_without_conflicts)
    except (json.JSONDecodeError, RecursionError) as error:
        raise ValueError(f"the reply is not valid JSON: {error}") from None
    if isinstance(found, list) and len(found) == 1:
        found = found[0]
    if not isinstance(found, dict):
        raise ValueError("the reply is a list; expected one JSON object")
    answer: dict[str, Any] = _clean(found)
    return answer


def cap(text: str, *, cut_off: bool) -> tuple[str, bool]:
    """An overlong reply as its answer with shortened strings, or else as its start, cut off."""
    try:
        answer = _clean(final_object(text, cut_off=cut_off), MAX_STRING_CHARS)
    except ValueError:
        return text[:MAX_STRING_CHARS], True
    short = json.dumps(answer, ensure_ascii=False)
    return (short, False) if len(short) <= MAX_REPLY_CHARS else (short[:MAX_STRING_CHARS], True)


def _last_span(text: str) -> str | None:
    last_thought = max((match.end() for match in _END_OF_THOUGHT.finditer(text)), default=0)
    span, at = None, 0
    while mark := _LANDMARK.search(text, at):
        if mark["close"]:
            span, at = None, mark.end()
        elif mark["open"]:
            close = _END_OF_THOUGHT.search(text, mark.end())
            if close is None:
                raise ValueError(CUT_OFF)
            at = close.end()
        elif end := _end_of_value(text, mark.start()):
            found = text[mark.start() : end]
            if span is None or found != "{}":
                span = found
            at = end
        elif last_thought > mark.start():
            # Some chat templates open the reasoning themselves, so only its end is marked.
            span, at = None, last_thought
        else:
            raise ValueError("the reply's JSON is not closed; finish it, and keep it short")
    return span


def _end_of_value(text: str, start: int) -> int | None:
    depth, quoted = 0, False
    for match in _TOKEN.finditer(text, start):
        token = match[0]
        if token == '"':
            quoted = not quoted
        elif not quoted and len(token) == 1:
            depth += 1 if token in "{[" else -1
            if depth == 0:
                return match.end()
    return None


def _without_conflicts(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    merged: dict[str, Any] = {}
    for name, value in pairs:
        if merged.setdefault(name, value) is not value and merged[name] != value:
            raise ValueError(f"the key {json.dumps(name[:80])} is given twice; give it once")
    return merged


def _clean(value: Any, longest: int | None = None, depth: int = 0) -> Any:
    if depth > MAX_DEPTH:
        raise ValueError("the reply's JSON is nested too deeply")
    if isinstance(value, dict):
        return {safe(name): _clean(part, longest, depth + 1) for name, part in value.items()}
    if isinstance(value, list):
        return [_clean(part, longest, depth + 1) for part in value]
    if isinstance(value, float) and not math.isfinite(value):
        raise ValueError("the reply holds NaN or an infinity; use ordinary numbers")
    return safe(value[:longest]) if isinstance(value, str) else value
