"""Google's Agent Development Kit: a session, its events, an eval set, or the results of one."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

from colosseum.errors import InputError
from colosseum.files.quoting import printable
from colosseum.importers.logs.blocks import Result, blocks_of, result_text, text_of
from colosseum.importers.logs.conversation import Conversation, as_object
from colosseum.importers.logs.events import Log, Speech, ToolCall
from colosseum.importers.logs.trace_entry import Entry, first_record, records

_SESSION = "save the session instead"
_WRAPPERS = ("eval_cases", "evalCases", "eval_case_results", "evalCaseResults", "sessions")


def recognises(first: Any) -> bool:
    record = Entry(first_record(first, *_WRAPPERS), "").in_snake_case().fields
    return (
        _is_event(record)
        or "eval_id" in record
        or _is_early_turn(first_record(record, "data"))
        or {"events", "app_name"} <= record.keys()
        or _is_event(first_record(record.get("events")))
    )


def _is_early_turn(record: dict[str, Any]) -> bool:
    """Of an eval file from before ADK 1.0."""
    return {"query", "expected_tool_use"} <= record.keys()


def _is_event(record: dict[str, Any]) -> bool:
    content = record.get("content")
    return "author" in record and (
        bool(record.keys() & {"invocation_id", "invocationId"})
        or (isinstance(content, dict) and "parts" in content)
    )


def read(documents: Iterable[Any], place: str) -> Iterator[Log]:
    for run in _runs(documents, place):
        if run and "author" in run[0].fields:
            yield _session(run, None)
        elif run and _is_early_turn(run[0].fields):
            yield _early_case(run, None)
        else:
            yield from map(_whole, run)


def _runs(documents: Iterable[Any], place: str) -> Iterator[list[Entry]]:
    """Each list of events is a run, and so are events on lines of their own."""
    for lists, group in groupby(documents, lambda document: isinstance(document, list)):
        for held in ([each] for each in group) if lists else [list(group)]:
            yield [record.in_snake_case() for record in records(held, place, *_WRAPPERS)]


def _whole(record: Entry) -> Log:
    if record.get("session_details"):
        return _session(record.child("session_details").children("events"), record.label("eval_id"))
    if "data" in record.fields:
        return _early_case(record.children("data"), record.label("name"))
    if "events" in record.fields:
        return _session(record.children("events"), record.label("id"))
    turns = record.children("conversation") or [
        result.in_snake_case().child("actual_invocation")
        for result in record.children("eval_metric_result_per_invocation")
    ]
    talk = Conversation()
    talk.log.id = record.label("eval_id")
    if talk.log.id is None:
        raise InputError(f'{record.place}: it has no "events" and no "eval_id"; {_SESSION}')
    for turn in turns:
        _add_turn(talk, turn.in_snake_case())
    if not turns:
        talk.gap(f"the eval case holds no conversation; {_SESSION}")
    return _finished(talk)


def _session(events: list[Entry], name: str | None) -> Log:
    talk = Conversation()
    _add_events(talk, events)
    talk.log.id, talk.log.shows_calls = name, bool(events)
    return _finished(talk)


def _finished(talk: Conversation) -> Log:
    talk.log.events = [each for event in talk.log.events for each in _delegated(event, talk)]
    return talk.finish()


def _delegated(event: Speech | ToolCall, talk: Conversation) -> list[Speech | ToolCall]:
    """An AgentTool has its agent's name, and one argument. That agent's session is not kept."""
    if isinstance(event, Speech) or list(given := event.arguments or {}) != ["request"]:
        return [event]
    if not isinstance(given["request"], str):
        return [event]
    talk.gap(
        f"{printable(event.tool)} is called as an AgentTool is, and an agent's steps behind one "
        "are not in the session; trace the run with OpenTelemetry to record them"
    )
    if not (event.ok and event.sender):
        return [event]
    talk.log.agents += [event.sender, event.tool]
    fields = as_object(event.result) or {}
    answer = result_text(fields["result"]) if list(fields) == ["result"] else event.result
    exchange = ((event.sender, event.tool, given["request"]), (event.tool, event.sender, answer))
    return [Speech(by, text, to=to, private=True) for by, to, text in exchange if text]


def _add_events(talk: Conversation, events: list[Entry]) -> None:
    streaming: set[str] = set()
    for event in events:
        author, content = event.name("author"), event.get("content")
        parts = content.get("parts") if isinstance(content, dict) else content
        blocks = list(blocks_of(parts))
        if event.get("partial") and author != "user":
            streaming.add(author)
            continue
        if blocks and author != "user":
            streaming.discard(author)
            talk.add(author, [block for block in blocks if not isinstance(block, Result)])
        # A call that waits for approval, or runs for long, is answered more than once.
        for result in (block for block in blocks if isinstance(block, Result)):
            if not talk.result(result.key, result.content, result.failed, again=True):
                talk.skip("results without a tool call")
    if streaming:
        talk.gap(f"a reply is only in the log as partial events; {_SESSION}")


def _add_turn(talk: Conversation, turn: Entry) -> None:
    steps = turn.child("intermediate_data").in_snake_case()
    _add_events(talk, steps.children("invocation_events"))
    for response in steps.get("intermediate_responses") or ():
        if not (isinstance(response, list) and len(response) == 2):
            raise steps.wrong("intermediate_responses", "pairs of an author and parts")
        talk.add(response[0], list(blocks_of(response[1])))
    parts = [{"function_call": call.fields} for call in steps.children("tool_uses")]
    parts += [{"function_response": each.fields} for each in steps.children("tool_responses")]
    _add_unsigned(talk, parts, text_of(turn.child("final_response").get("parts")))


def _early_case(turns: list[Entry], name: str | None) -> Log:
    talk = Conversation()
    talk.log.id = name
    for turn in turns:
        for response in turn.children("expected_intermediate_agent_responses"):
            talk.say(response.name("author"), response.text("text") or "")
        parts = [
            {"function_call": {"name": call.name("tool_name"), "args": call.get("tool_input")}}
            for call in turn.children("expected_tool_use")
        ]
        _add_unsigned(talk, parts, text_of(turn.get("reference")))
    return talk.finish()


def _add_unsigned(talk: Conversation, parts: list[dict[str, Any]], final: str) -> None:
    """An eval set names no author for its tool calls, nor for the final response."""
    talk.add(None, list(blocks_of(parts)))
    if parts:
        talk.log.no_senders = f"an eval set does not say who called a tool; {_SESSION}"
    if final.strip():
        talk.gap(f"the final response to the user has no author, and is left out; {_SESSION}")
