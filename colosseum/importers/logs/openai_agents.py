"""The OpenAI Agents SDK: lists of a run's items, and exported traces."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

from colosseum.importers.logs.events import Log, Speech, ToolCall
from colosseum.importers.logs.openai_traces import is_trace_row, read_traces
from colosseum.importers.logs.trace_entry import Entry, arguments_in, entries, unpacked

# An item has no mark of failure but the SDK's own words to the model.
_FAILED = (
    "An error occurred while running the tool",
    "An error occurred while parsing tool arguments",
    "Tool execution was not approved",
)
_FOLDED = re.compile(
    r"\A\s*For context, here is the conversation so far|^<CONVERSATION HISTORY>", re.MULTILINE
)
_FOLD = (
    "a handoff folded earlier turns into one message, which is left out and credited to no agent; "
    "save result.new_items with item.agent.name, or set nest_handoff_history=False"
)
_NO_NAMES = (
    "the list does not say which agent wrote each item; save "
    '{"agent": item.agent.name, "item": item.to_input_item()} for each of result.new_items'
)


def recognises(first: Any) -> bool:
    return is_trace_row(first) or any(map(_is_item, first if isinstance(first, list) else [first]))


def _is_item(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    if is_trace_row(value) or ("agent" in value and isinstance(value.get("item"), dict)):
        return True
    if value.get("type") in ("function_call", "function_call_output"):
        return "call_id" in value
    parts = value.get("content")
    return (
        value.get("type") == "message"
        and isinstance(parts, list)
        and any(isinstance(p, dict) and p.get("type") == "output_text" for p in parts)
    )


def read(documents: Iterable[Any], place: str) -> Iterator[Log]:
    """Each list of items is an episode, and so is a file with one item on each line."""
    rest = iter(documents)
    first: Any = next(rest, [])
    every = enumerate(chain([first], rest), 1)
    if is_trace_row(first[0] if isinstance(first, list) and first else first):
        rows = (row for n, document in every for row in _rows(document, f"{place}, record {n}"))
        yield from read_traces(rows, place)
    elif isinstance(first, list):
        for n, document in every:
            yield _read_items(entries(document, place if n == 1 else f"{place}, list {n}"))
    else:
        yield _read_items(Entry(document, f"{place}, item {n}") for n, document in every)


def _rows(document: Any, place: str) -> list[Entry]:
    return entries(document, place) if isinstance(document, list) else [Entry(document, place)]


def _read_items(rows: Iterable[Entry]) -> Log:
    log = Log()
    waiting: dict[str, tuple[int, ToolCall]] = {}
    handed_to: str | None = None
    inferred = spoke = False
    for row in rows:
        item = row.child("item") if "item" in row.fields else row
        named = row.label("agent")
        kind = item.text("type") or "message"
        if named:
            log.agents.append(named)
        if kind == "message":
            from_model = item.name("role") == "assistant"
            text = item.said("content") if from_model else ""
            # Input, or a reply straight after a reply, starts a run, which may be any agent's.
            if spoke or not from_model:
                handed_to = None
            spoke = from_model
            if _FOLDED.search(text):
                log.no_speech, spoke = _FOLD, False
            elif text.strip():
                log.events.append(Speech(named or handed_to, text))
                inferred |= bool(handed_to and not named)
        elif kind == "function_call":
            arguments = arguments_in(item.get("arguments"))
            call = ToolCall(named or handed_to, item.name("name"), arguments)
            waiting[item.name("call_id")] = len(log.events), call
            # Until its result is seen, its effect is unknown: it may undo an earlier call.
            log.events.append(replace(call, arguments=None))
            inferred |= bool(handed_to and not named)
            spoke = False
        elif kind == "function_call_output":
            output = item.get("output")
            ok = not (isinstance(output, str) and output.startswith(_FAILED))
            if asked := waiting.pop(item.name("call_id"), None):
                index, call = asked
                log.events[index] = replace(call, ok=ok)
                if ok and call.arguments is None:
                    log.no_calls = f"the arguments of {call.tool} cannot be read; save them whole"
            if target := _handoff_target(output):
                handed_to = target
                log.agents.append(target)
    log.agents = list(dict.fromkeys(log.agents))
    if waiting:
        log.no_calls = (
            f"{len(waiting)} of the tool calls have no result, so they may not have run; "
            "save the items when the run has ended"
        )
    if any(event.sender is None for event in log.events):
        log.no_senders = _NO_NAMES
    if log.no_speech:
        log.warnings.append(_FOLD)
    if inferred:
        log.warnings.append("what follows a handoff is credited to the agent that it names")
    return log


def _handoff_target(output: Any) -> str | None:
    answer = unpacked(output) if isinstance(output, str) and '"assistant"' in output else None
    target = answer.get("assistant") if isinstance(answer, dict) and len(answer) == 1 else None
    return target if isinstance(target, str) else None
