"""OpenAI chat messages: one on each line, or one conversation on each line."""

from collections.abc import Iterable, Iterator
from typing import Any

from colosseum.errors import InputError
from colosseum.importers.logs.conversation import (
    Conversation,
    Item,
    conversations,
    first_message,
    text_of,
)
from colosseum.importers.logs.events import Log, ToolCall


def recognises(first: Any) -> bool:
    return isinstance(first_message(first).get("role"), str)


def read(documents: Iterable[Any], place: str) -> Iterator[Log]:
    for messages in conversations(documents, place):
        talk = Conversation()
        for number, message in enumerate(messages, 1):
            if "role" not in message:
                raise InputError(f'{place}, message {number}: it has no "role"; add one')
            add_message(talk, message)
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
    name, content = message.get("name"), message.get("content")
    if role in ("tool", "function"):
        failed = bool(message.get("is_error")) or message.get("status") == "error"
        talk.result(f"{chat or ''}{message.get('tool_call_id', name)}", content, failed)
    elif role in ("user", "human"):
        talk.relay(name, text_of(content))
    elif role not in ("system", "developer"):
        # Some loops put the agent's name in the role.
        sender = name or (None if role in ("assistant", "ai", "model") else message["role"])
        calls = calls_of(message)
        talk.say(sender, text_of(content or message.get("refusal")), ends_turn=not calls)
        for key, tool, arguments in calls:
            talk.call(sender, f"{chat or ''}{key}", tool, arguments)


def calls_of(message: Item) -> list[tuple[Any, Any, Any]]:
    """Each call's id, tool and arguments. A legacy function call is answered by name."""
    calls = []
    for call in message.get("tool_calls") or ():
        function = call.get("function") or call.get("custom") or call
        calls.append((call.get("id"), function["name"], function.get("arguments")))
    if legacy := message.get("function_call"):
        calls.append((legacy["name"], legacy["name"], legacy.get("arguments")))
    return calls
