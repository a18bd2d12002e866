"""Guesses for logs whose speakers are named by keys, and not in the rows that hold their words."""

import json
import re
from collections.abc import Iterator
from typing import Any

from colosseum.files.names import fold, words
from colosseum.importers.logs import vocabulary as known

Found = tuple[dict[str, Any], list[str]]
"""A line of a mapping, and the texts that it reads."""

_MEMBERS = words("agent, player, debater, speaker, participant, negotiator")
_SEAT = re.compile(rf"(?i:{'|'.join(_MEMBERS)})(?:[ _-]?(?:\d+|[A-Z])|[ _-][a-z])")
_NAME = re.compile(r"\w[\w .-]{0,39}")


def speakers(objects: list[Any], path: str) -> Iterator[Found]:
    """Keys such as `agent_a` that hold words, keys that hold a model's answer, and histories."""
    rows = [row for row in objects if isinstance(row, dict)]
    for key in dict.fromkeys(k for row in rows for k in row if _NAME.fullmatch(str(k))):
        values = [row[key] for row in rows if row.get(key)]
        line = {"rows": f"{path}.{json.dumps(key)}".lstrip("."), "from": f"'{key}'"}
        if not values or fold(key) in (*known.ROLES, *known.TEXTS):
            continue
        if _SEAT.fullmatch(key) and all(isinstance(v, str) for v in values):
            if any(map(known.is_prose, values)):
                yield (
                    line | {"rows": f"{path or '@'} | [?{json.dumps(key)}]", "text": f'"{key}"'},
                    values,
                )
        elif text := _answer(values):
            yield line | {"text": json.dumps(text)}, [value[text] for value in values]
        elif not path and known.words_of(key)[-1] in _MEMBERS:
            yield from _histories(line["rows"], values[0])


def _answer(values: list[Any]) -> str | None:
    """The key of the words, in objects that name a model and no sender."""
    if not all(isinstance(v, dict) and "model" in v for v in values):
        return None
    if any(fold(str(key)) in known.SENDERS for value in values for key in value):
        return None
    texts = (key for key in values[0] if fold(str(key)) in known.TEXTS)
    return next((key for key in texts if all(isinstance(v.get(key), str) for v in values)), None)


def _histories(path: str, members: Any) -> Iterator[Found]:
    """One chat for each member, in which it is the assistant."""
    own: dict[str, list[str]] = {}
    for name, chat in members.items() if isinstance(members, dict) else ():
        if not _NAME.fullmatch(str(name)) or not isinstance(chat, list):
            return
        if not all(isinstance(m, dict) and "role" in m and "name" not in m for m in chat):
            return
        own[name] = [str(m.get("content")) for m in chat if m["role"] == "assistant"]
    said = [text for texts in own.values() for text in set(texts) if known.is_prose(text)]
    # Where two histories hold the same answer, the assistant is not always the owner.
    for name, texts in own.items() if len(said) == len(set(said)) else ():
        rows = f"{path}.{json.dumps(name)}[?role == 'assistant']"
        if texts:
            yield {"rows": rows, "from": f"'{name}'", "text": "content"}, texts
