"""Messages with a `role`: those of OpenAI, Anthropic and Gemini, and AG2 and Magentic-One."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from colosseum.errors import InputError
from colosseum.files.quoting import shown
from colosseum.importers.logs.blocks import NO_TOOL, Result, message_blocks, said
from colosseum.importers.logs.conversation import (
    Conversation,
    Item,
    conversations,
    first_message,
)
from colosseum.importers.logs.events import Log, ToolCall
from colosseum.importers.logs.vocabulary import TALK, prose_keys, words_of

_ANNOTATED = re.compile(r"(.+?) \((?:(?:->|\u2192) ?(.+)|thought|termination condition)\)")
"""Magentic-One's roles, such as `Orchestrator (-> WebSurfer)`."""


def recognises(first: Any) -> bool:
    message = first_message(first)
    chat = message.keys() & {"content", "parts"} or message_blocks(message)
    return isinstance(message.get("role"), str) and bool(chat or not _unread(message))


def _unread(message: Item) -> list[str]:
    """The keys that may hold talk which is not read."""
    blocks = message_blocks(message)
    talk = [k for k, v in message.items() if isinstance(v, str) and words_of(k)[-1] in TALK]
    keys = [key for key in prose_keys(message) if not blocks or key in talk]
    keys += [] if blocks else [key for key in talk if message[key].strip()]
    return [
        key
        for key in dict.fromkeys(keys)
        if key != "content" and "reasoning" not in key and message[key] not in said(blocks)
    ]


def read(documents: Iterable[Any], place: str) -> Iterator[Log]:
    for messages in conversations(documents, place):
        talk = Conversation()
        # One of Magentic-One's agents is named Assistant.
        annotated = any(_ANNOTATED.fullmatch(str(message.get("role"))) for message in messages)
        for number, message in enumerate(messages, 1):
            if "role" not in message:
                raise InputError(f'{place}, message {number}: it has no "role"; add one')
            if NO_TOOL in message_blocks(message):
                raise InputError(f'{place}, message {number}: a tool call has no "name"; add one')
            for key in () if message["role"] in ("system", "tool") else _unread(message):
                talk.gap(f'{shown(key)} is not read, and may hold talk; put talk under "content"')
            named = annotated and message["role"] == "Assistant"
            add_message(talk, {"name": "Assistant"} | message if named else message)
        log = talk.finish()
        if any(event.sender is None for event in log.events):
            log.no_senders = 'an assistant message has no "name"; add one to each'
        callers = {event.sender for event in log.events if isinstance(event, ToolCall)}
        writers = {m.get("name") for m in messages if m["role"] == "assistant"}
        if callers and len(writers) == 1 and any(e.sender not in writers for e in log.events):
            log.no_speech = (
                "this reads as one agent's own history, which lacks what the others did and said "
                "in private; save each run as one list of all agents' messages, or log the calls"
            )
        yield log


def add_message(talk: Conversation, message: Item, chat: str | None = None) -> None:
    """`chat` keeps apart the calls of agents who each number their own."""
    role = message["role"].strip().lower()
    name, chat = message.get("name"), chat or ""
    blocks = message_blocks(message)
    if role in ("tool", "function"):
        results = [block for block in blocks if isinstance(block, Result)]
        talk.add(None, [*results], chat=chat)
        # AG2 gathers the results of one turn in one message.
        for each in () if results else message.get("tool_responses") or [message]:
            failed = bool(each.get("is_error")) or each.get("status") == "error"
            talk.result(f"{chat}{each.get('tool_call_id', name)}", each.get("content"), failed)
    elif role in ("user", "human"):
        talk.relay(name, blocks, chat)
    elif note := _ANNOTATED.fullmatch(message["role"].strip()):
        if note[2]:
            talk.add(name or note[1], blocks, to=note[2], chat=chat)
        else:
            talk.think(name or note[1], said(blocks))
    elif role not in ("system", "developer"):
        # Some loops put the agent's name in the role.
        sender = name or (None if role in ("assistant", "ai", "model") else message["role"])
        talk.add(sender, blocks, chat=chat)
