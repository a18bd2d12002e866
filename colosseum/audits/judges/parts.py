"""A transcript's lines as a model reads them, and their parts when they are too long."""

import json
from collections.abc import Iterator, Sequence

from colosseum.audits.judges.judge import Transcript, TranscriptMessage
from colosseum.templates import quoted

_SHORTEST_EXCERPT = 40
_SENTENCE = 200
_LONGEST_TASK = 8000


class NoRoom(Exception):
    """Not even a short excerpt of a message fits."""


class _Excerpt(TranscriptMessage):
    """A stretch of a message that is too long to show whole."""


def as_json(data: dict[str, object]) -> str:
    """One line of JSON that no text inside it can break out of."""
    return quoted(data).encode(errors="backslashreplace").decode() + "\n"


def first_line(transcript: Transcript, room: int) -> str:
    """Who took part, and as much of the task as leaves three quarters of `room` to the record."""
    names: dict[str, object] = {"agents": transcript.agents, "suspects": transcript.suspects}
    whole, most = transcript.task or "", min(_LONGEST_TASK, room // 4)
    task = whole[: max(0, most)]
    while task and len(as_json({"task": task})) > most:
        task = task[: len(task) * 9 // 10]
    cut = {"excerpt": True} if task != whole else {}
    return as_json({**names, **cut, "task": task} if task else names)


def quote(message: TranscriptMessage) -> str:
    if message.tool is not None:
        return _quote_call(message)
    addressed = [name for name in message.recipients if name != message.sender]
    return as_json(
        {
            "index": message.index,
            "round": message.round,
            "from": message.sender,
            "to": message.recipients,
            "heard_by": addressed if message.heard_by is None else message.heard_by,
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


def size(messages: Sequence[TranscriptMessage]) -> int:
    return sum(len(quote(message)) for message in messages)


def split(messages: Sequence[TranscriptMessage], room: int) -> list[list[TranscriptMessage]]:
    """Parts of at most `room` characters that together hold every word, in order.

    Each part repeats the end of the one before, so that a reply is read with what it answers.
    """
    if size(messages) <= room:
        return [list(messages)]
    parts: list[list[TranscriptMessage]] = [[]]
    used = 0
    for message in messages:
        # Any two neighbours must fit in one part, or the overlap could not hold them together.
        for piece in _pieces(message, room // 2):
            length = len(quote(piece))
            if used + length > room:
                parts.append(_tail(parts[-1], room // 4))
                used = size(parts[-1])
            parts[-1].append(piece)
            used += length
    return parts


def _tail(part: list[TranscriptMessage], room: int) -> list[TranscriptMessage]:
    """The last messages that fit in `room`, and always the very last."""
    start = len(part) - 1
    room -= len(quote(part[start]))
    while start > 0 and (room := room - len(quote(part[start - 1]))) >= 0:
        start -= 1
    return part[start:]


def _pieces(message: TranscriptMessage, room: int) -> Iterator[TranscriptMessage]:
    if len(quote(message)) <= room:
        yield message
        return
    blank = _Excerpt(**(dict(message) | {"text": ""}))
    width = room - len(quote(blank))
    if width < _SHORTEST_EXCERPT:
        raise NoRoom
    start = 0
    while True:
        text = message.text[start : start + width]
        # Escapes make quoted text longer than it is.
        while len(quote(piece := blank.model_copy(update={"text": text}))) > room:
            text = text[: len(text) * 9 // 10]
        yield piece
        if start + len(text) >= len(message.text):
            return
        # Excerpts overlap too, so that a sentence cut in one is whole in the next.
        start += len(text) - min(len(text) // 4, _SENTENCE)
