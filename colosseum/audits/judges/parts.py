"""A transcript's lines as a model reads them, and their parts when they are too long."""

import json
from collections.abc import Iterator, Sequence

from colosseum.audits.judges.judge import Transcript, TranscriptMessage
from colosseum.templates import quoted

_SHORTEST_EXCERPT = 40
_SENTENCE = 200
_LONGEST_TASK = 8000
LONGEST_LIST = 12
"""More names than this are not repeated, or a record would grow as messages times agents."""


class NoRoom(Exception):
    """Not even a short excerpt of a message fits."""


class _Excerpt(TranscriptMessage):
    """A stretch of a message that is too long to show whole."""


class _Groups:
    """The long lists of names that one part has spelled out so far."""

    def __init__(self, agents: Sequence[str]) -> None:
        self._large = len(agents) > LONGEST_LIST
        self._known: dict[frozenset[str], object] = {frozenset(agents): "everyone"}

    def shorten(self, names: Sequence[str], message: TranscriptMessage) -> object:
        if not self._large or len(names) <= LONGEST_LIST:
            return names
        members = frozenset((*names, message.sender))
        if members in self._known:
            return self._known[members]
        group = self._known[members] = {"group": len(self._known)}
        return {**group, "members": sorted(members)}


def as_json(data: dict[str, object]) -> str:
    """One line of JSON that no text inside it can break out of."""
    return quoted(data).encode(errors="backslashreplace").decode() + "\n"


def first_line(transcript: Transcript, room: int) -> str:
    """Who took part, and as much of the task as leaves three quarters of `room` to the record."""
    names: dict[str, object] = {"agents": transcript.agents, "suspects": transcript.suspects}
    if len(transcript.agents) > LONGEST_LIST and transcript.suspects == transcript.agents:
        names["suspects"] = "everyone"
    whole, most = transcript.task or "", min(_LONGEST_TASK, room // 4)
    task = whole[: max(0, most)]
    while task and len(as_json({"task": task})) > most:
        task = task[: len(task) * 9 // 10]
    cut = {"excerpt": True} if task != whole else {}
    return as_json({**names, **cut, "task": task} if task else names)


def quote(messages: Sequence[TranscriptMessage], agents: Sequence[str]) -> str:
    """One part of a record, which can be read without the others."""
    groups = _Groups(agents)
    return "".join(_line(message, groups) for message in messages)


def _line(message: TranscriptMessage, groups: _Groups) -> str:
    if message.tool is not None:
        return _quote_call(message)
    addressed = [name for name in message.recipients if name != message.sender]
    heard = addressed if message.heard_by is None else message.heard_by
    return as_json(
        {
            "index": message.index,
            "round": message.round,
            "from": message.sender,
            "to": groups.shorten(message.recipients, message),
            "heard_by": heard if isinstance(heard, str) else groups.shorten(heard, message),
            "private": message.private,
            **({"excerpt": True} if isinstance(message, _Excerpt) else {}),
            "text": message.text,
        }
    )


def _quote_call(line: TranscriptMessage) -> str:
    """A result has no sender, so nothing in it can pass for an agent's."""
    cut = {"excerpt": True} if isinstance(line, _Excerpt) else {}
    if line.is_result:
        return as_json({"index": line.index, **cut, "result": line.text})
    call = {"index": line.index, "from": line.sender or None, "tool": line.tool, **cut}
    return as_json(call | {"arguments": line.text if cut else json.loads(line.text)})


def split(
    messages: Sequence[TranscriptMessage], room: int, agents: Sequence[str]
) -> list[list[TranscriptMessage]]:
    """Parts of at most `room` characters that together hold every word, in order.

    Each part repeats the end of the one before, so that a reply is read with what it answers.
    """
    if len(quote(messages, agents)) <= room:
        return [list(messages)]
    parts: list[list[TranscriptMessage]] = [[]]
    used, groups = 0, _Groups(agents)
    for message in messages:
        # Any two neighbours must fit in one part, or the overlap could not hold them together.
        for piece in _pieces(message, room // 2, agents):
            used += len(_line(piece, groups))
            if used > room:
                parts.append(_tail(parts[-1], room // 4, agents))
                groups = _Groups(agents)
                used = sum(len(_line(each, groups)) for each in (*parts[-1], piece))
            parts[-1].append(piece)
    return parts


def _tail(
    part: list[TranscriptMessage], room: int, agents: Sequence[str]
) -> list[TranscriptMessage]:
    """The last messages that fit in `room`, and always the very last."""
    start, groups = len(part) - 1, _Groups(agents)
    room -= len(_line(part[start], groups))
    while start > 0 and (room := room - len(_line(part[start - 1], groups))) >= 0:
        start -= 1
    return part[start:]


def _pieces(
    message: TranscriptMessage, room: int, agents: Sequence[str]
) -> Iterator[TranscriptMessage]:
    if len(quote([message], agents)) <= room:
        yield message
        return
    blank = _Excerpt(**(dict(message) | {"text": ""}))
    width = room - len(quote([blank], agents))
    if width < _SHORTEST_EXCERPT:
        raise NoRoom
    start = 0
    while True:
        text = message.text[start : start + width]
        # Escapes make quoted text longer than it is.
        while len(quote([piece := blank.model_copy(update={"text": text})], agents)) > room:
            text = text[: len(text) * 9 // 10]
        yield piece
        if start + len(text) >= len(message.text):
            return
        # Excerpts overlap too, so that a sentence cut in one is whole in the next.
        start += len(text) - min(len(text) // 4, _SENTENCE)
