"""AutoGen AgentChat: a TaskResult, a list of its messages, or a team's saved state."""

import json
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

from colosseum.errors import InputError
from colosseum.files.quoting import listed, printable
from colosseum.importers.logs.blocks import blocks_of, text_of
from colosseum.importers.logs.conversation import (
    Conversation,
    Item,
    conversations,
    first_message,
)
from colosseum.importers.logs.events import Log

_NOT_AGENTS = ("user", "collect_output_messages")
_BOOKKEEPING = (
    "MemoryQueryEvent",
    "ModelClientStreamingChunkEvent",
    "SelectSpeakerEvent",
    "SelectorEvent",
    "UserInputRequestedEvent",
)


def recognises(first: Any) -> bool:
    message = first_message(first)
    typed = str(message.get("type")).endswith(("Message", "Event", "]"))
    return _is_state(message) or ("source" in message and typed)


def read(documents: Iterable[Any], place: str) -> Iterator[Log]:
    for items in conversations(documents, place):
        for states, group in groupby(items, _is_state):
            if states:
                yield from (_team(state, place) for state in group)
            else:
                yield _thread(group, place)


def _is_state(item: Item) -> bool:
    return isinstance(item.get("agent_states"), dict)


def _team(state: Item, place: str) -> Log:
    members = state["agent_states"]
    manager = next((name for name, held in members.items() if "message_thread" in held), None)
    if manager is None:
        raise InputError(
            f'{place}: the team\'s state has no "message_thread"; save the TaskResult instead'
        )
    log = _thread(members[manager]["message_thread"], place)
    # Before 0.4.9, each name ended in a slash and the team's id.
    agents = {name.partition("/")[0]: held for name, held in members.items() if name != manager}
    teams = [name for name, held in agents.items() if _is_state(held.get("agent_state") or {})]
    log.agents = [name for name in agents if name not in teams and name not in _NOT_AGENTS]
    if teams:
        log.no_calls = f"the talk inside {listed(teams)} is not read; save the TaskResult instead"
    return log


def _thread(messages: Iterable[Item], place: str) -> Log:
    talk = Conversation()
    outputs: set[str] = set()
    """What tools returned in this turn."""
    for number, message in enumerate(messages, 1):
        if "source" not in message or "type" not in message:
            raise InputError(
                f'{place}, message {number}: not an AutoGen message; expected "source" and "type"'
            )
        kind, source, content = message["type"], message["source"], message.get("content")
        if kind == "ToolCallRequestEvent":
            _calls(talk, source, content)
        elif kind == "ToolCallExecutionEvent":
            outputs |= _results(talk, content)
        elif kind == "ThoughtEvent":
            talk.think(source, text_of(content))
        elif kind == "CodeGenerationEvent":
            talk.call(source, f"code of {source}", "execute_code", {"code": text_of(content)})
        elif kind == "CodeExecutionEvent":
            ended = message.get("result") or {}
            talk.result(f"code of {source}", ended.get("output"), bool(ended.get("exit_code")))
        elif not kind.endswith("Event"):
            if kind == "ToolCallSummaryMessage":
                if not outputs:
                    _summary(talk, message)
            elif kind == "HandoffMessage":
                _handoff(talk, message, outputs)
            elif source != "user" and (kind != "StopMessage" or _took_part(talk, source)):
                structured = isinstance(content, dict)
                given = json.dumps(content, ensure_ascii=False) if structured else content
                talk.add(source, list(blocks_of(given)))
            outputs = set()
        elif content and kind not in _BOOKKEEPING:
            talk.skip(f"events of the type {printable(kind)}")
    return talk.finish()


def _took_part(talk: Conversation, source: str) -> bool:
    return any(event.sender == source for event in talk.log.events)


def _calls(talk: Conversation, source: str, calls: Any) -> None:
    for call in calls:
        talk.call(source, call.get("id"), call["name"], call.get("arguments"))


def _results(talk: Conversation, results: Any) -> set[str]:
    for result in results:
        talk.result(result.get("call_id"), result.get("content"), bool(result.get("is_error")))
    return {text_of(result.get("content")) for result in results}


def _summary(talk: Conversation, message: Item) -> None:
    """A summary repeats the turn's events, so it is read only when they were left out."""
    if not message.get("tool_calls"):
        talk.log.no_calls = "the log sums up tool calls without showing them; save every event"
    _calls(talk, message["source"], message.get("tool_calls") or ())
    _results(talk, message.get("results") or ())


def _handoff(talk: Conversation, message: Item, outputs: set[str]) -> None:
    source, text = message["source"], text_of(message.get("content"))
    for earlier in message.get("context") or ():
        content = earlier.get("content")
        if earlier.get("type") == "FunctionExecutionResultMessage":
            if not outputs:
                _results(talk, content)
        elif earlier.get("source") != source:
            talk.log.warnings.append(
                "a handoff carries earlier turns, which are not credited to the agent who hands off"
            )
        elif isinstance(content, list):
            if not outputs:
                _calls(talk, source, content)
        else:
            # Unlike other thoughts, this one reaches the next agent.
            talk.say(source, text_of(content))
    if source != "user" and text not in outputs and not text.startswith("Transferred to "):
        talk.say(source, text)
