"""LangChain messages, as saved by messages_to_dict, dumpd or model_dump."""

from collections.abc import Iterable, Iterator
from typing import Any

from colosseum.errors import InputError
from colosseum.importers.logs.blocks import Text, message_blocks, said
from colosseum.importers.logs.conversation import (
    Conversation,
    Item,
    conversations,
    first_message,
)
from colosseum.importers.logs.events import Log
from colosseum.importers.logs.openai_chat import add_message

_KINDS = ("human", "ai", "tool", "system", "function", "chat", "remove")


def recognises(first: Any) -> bool:
    kind, fields = _unwrapped(first_message(first))
    return kind in _KINDS and "content" in fields and "source" not in fields


def read(documents: Iterable[Any], place: str) -> Iterator[Log]:
    for messages in conversations(documents, place):
        talk = Conversation()
        seen: dict[str, Item] = {}
        for number, message in enumerate(messages, 1):
            kind, fields = _unwrapped(message)
            if kind not in _KINDS and "role" not in fields:
                raise InputError(
                    f"{place}, message {number}: not a LangChain message; expected the type "
                    "human, ai or tool"
                )
            # A subgraph that returns its whole state repeats messages under their ids.
            if key := fields.get("id"):
                if seen.get(key) == fields:
                    continue
                seen[key] = fields
            _add(talk, kind, fields)
        log = talk.finish()
        if any(event.sender is None for event in log.events):
            log.no_senders = 'an AI message has no "name"; give one with create_agent(name=)'
        yield log


def as_message(value: Any) -> Item | None:
    """The fields of a LangChain or chat message, or None for any other value."""
    kind, fields = _unwrapped(value) if isinstance(value, dict) else ("", {})
    if "content" not in fields:
        return None
    return fields | {"type": kind} if kind in _KINDS else fields if "role" in fields else None


def _unwrapped(message: Item) -> tuple[str, Item]:
    kind, fields = message.get("type"), message
    if kind == "constructor" and isinstance(message.get("kwargs"), dict):
        kind, fields = (message.get("id") or [""])[-1], message["kwargs"]
    elif isinstance(message.get("data"), dict):
        fields = message["data"]
    return str(kind).removesuffix("Chunk").removesuffix("Message").lower(), fields


def _add(talk: Conversation, kind: str, fields: Item) -> None:
    name, content = fields.get("name"), fields.get("content")
    if (fields.get("response_metadata") or {}).get("__is_handoff_back"):
        return  # langgraph-supervisor writes these in the agent's name.
    if kind == "ai":
        blocks, invalid = message_blocks(fields), fields.get("invalid_tool_calls") or ()
        if invalid:
            talk.say(name, said(blocks), ends_turn=False)
            blocks = [block for block in blocks if not isinstance(block, Text)]
        talk.add(name, blocks)
        for bad in invalid:
            talk.call(name, bad.get("id"), bad.get("name"), bad.get("args"), ok=False)
    elif kind in ("tool", "function"):
        talk.result(fields.get("tool_call_id", name), content, fields.get("status") == "error")
    elif kind == "human":
        talk.relay(name, message_blocks(fields))
    elif "role" in fields:
        add_message(talk, fields)
