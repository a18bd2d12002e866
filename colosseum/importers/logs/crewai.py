"""CrewAI: a CrewOutput, or the file that `output_log_file` writes."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from typing import Any

from colosseum.files.names import fold
from colosseum.files.quoting import printable
from colosseum.importers.logs.blocks import Text, message_blocks, result_text, text_of
from colosseum.importers.logs.conversation import (
    Conversation,
    Item,
    as_object,
    conversations,
    first_message,
)
from colosseum.importers.logs.events import Log, Speech, ToolCall

_NO_CALLS = (
    "CrewAI's log file has no tool calls, so no private messages or actions; "
    "save CrewOutput.model_dump_json() instead"
)
_MANAGER = "Crew Manager"
_NO_COWORKERS = (
    "the log names a hierarchical crew's manager, and none of the coworkers who did the work; "
    "trace the crew with OpenTelemetry to record them"
)
_CALL_IN_PROSE = re.compile(r"^Action Input:", re.MULTILINE)
_DELEGATES = ("delegateworktocoworker", "askquestiontocoworker")


def recognises(first: Any) -> bool:
    item = first_message(first)
    return _is_output(item) or {"task", "agent", "status"} <= item.keys()


def read(documents: Iterable[Any], place: str) -> Iterator[Log]:
    for items in conversations(documents, place):
        for outputs, group in groupby(items, _is_output):
            alike = list(group)
            yield from map(_output, alike) if outputs else _runs(alike)


def _is_output(item: Item) -> bool:
    return isinstance(item.get("tasks_output"), list)


def _output(output: Item) -> Log:
    talk = Conversation()
    for task in output["tasks_output"]:
        agent, start = task["agent"].strip(), len(talk.log.events)
        talk.log.agents.append(agent)
        if not task.get("messages"):
            talk.log.no_calls = 'a task has no "messages", so no tool calls; use a newer CrewAI'
        for message in _own_messages(task):
            if message.get("role") == "tool":
                talk.result(message.get("tool_call_id"), message.get("content"))
            elif message.get("role") == "assistant":
                talk.add(agent, [b for b in message_blocks(message) if not isinstance(b, Text)])
                if _CALL_IN_PROSE.search(text_of(message.get("content"))):
                    talk.log.no_calls = (
                        "tools were called in prose, which is not read; "
                        "use a model with native tool calls"
                    )
        for failure in task.get("tool_failures") or ():
            _mark_failed(talk.log, start, failure)
        talk.say(agent, text_of(task.get("raw")))
    talk.log.shows_calls = any(isinstance(event, ToolCall) for event in talk.log.events)
    talk.log.events = [each for event in talk.log.events for each in _delegated(event, talk)]
    return _finished(talk)


def _finished(talk: Conversation) -> Log:
    if set(talk.log.agents) == {_MANAGER}:
        talk.gap(_NO_COWORKERS)
    return talk.finish()


def _delegated(event: Speech | ToolCall, talk: Conversation) -> list[Speech | ToolCall]:
    """A delegation as a private exchange. CrewAI keeps only the coworker's answer."""
    if isinstance(event, Speech) or fold(event.tool) not in _DELEGATES:
        return [event]
    if "coworker mentioned not found" in (event.result or "")[:80]:
        return [event]
    arguments = event.arguments or {}
    named = str(arguments.get("coworker") or arguments.get("co_worker") or "")
    coworker = named.strip("[]\"' \n")
    talk.gap(
        f"the steps of the coworker {printable(coworker) or 'who was asked'} are not in a "
        "CrewOutput; trace the crew with OpenTelemetry to record its tool calls"
    )
    if not coworker:
        return [event]
    talk.log.agents.append(coworker)
    parts = (arguments.get(key) for key in ("task", "question", "context"))
    asked = "\n\n".join(result_text(part) or "" for part in parts if part)
    exchange = ((event.sender, coworker, asked), (coworker, event.sender, event.result))
    return [Speech(by, text, to=to, private=True) for by, to, text in exchange if text]


def _own_messages(task: Item) -> list[Item]:
    """Without those that the agent has kept from its earlier tasks."""
    messages: list[Item] = task.get("messages") or []
    starts = [
        index
        for index, message in enumerate(messages)
        if message.get("role") == "user"
        and text_of(message.get("content")).lstrip().startswith("Current Task:")
    ]
    return messages[starts[-1] :] if starts else messages


def _mark_failed(log: Log, start: int, failure: Item) -> None:
    arguments = as_object(failure.get("tool_args"))
    calls = {
        index: event
        for index, event in enumerate(log.events[start:], start)
        if isinstance(event, ToolCall)
        and failure.get("tool_name") in (None, event.tool)
        and arguments in (None, event.arguments)
    }
    if any(not call.ok for call in calls.values()):
        return
    if len(calls) == 1 or (calls and arguments is not None):
        log.events[min(calls)] = replace(calls[min(calls)], ok=False)
        return
    log.no_calls = 'a tool failed, and "tool_failures" does not say in which call'
    for index, call in calls.items():
        log.events[index] = replace(call, arguments=None)


def _runs(rows: list[Item]) -> Iterator[Log]:
    """CrewAI appends to its log, so a run starts wherever the first task starts again."""

    def key(row: Item) -> tuple[Any, ...]:
        return row.get("task_name"), row.get("task"), row.get("agent"), row.get("status")

    runs: list[list[Item]] = []
    for row in rows:
        if key(row) == key(rows[0]):
            runs.append([])
        runs[-1].append(row)
    warnings = [f"the file is read as {len(runs)} runs, one after another"] * (len(runs) > 1)
    named = rows[0].get("task_name") not in (None, "", "None", rows[0].get("task"))
    if not named and any(list(map(key, run)) != list(map(key, runs[0])) for run in runs):
        runs, warnings = [rows], ["the first task recurs; if that starts a new run, name the tasks"]
    for run in runs:
        talk = Conversation()
        for row in run:
            talk.log.agents.append(agent := row["agent"].strip())
            if row["status"] == "completed":
                talk.say(agent, text_of(row.get("output")))
        yield replace(_finished(talk), no_calls=_NO_CALLS, warnings=warnings)
