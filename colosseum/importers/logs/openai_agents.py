"""The OpenAI Agents SDK: lists of a run's items, and traces as `export()` gives them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

from colosseum.errors import InputError
from colosseum.files.quoting import printable
from colosseum.importers.logs.blocks import (
    Call,
    Result,
    Thought,
    Unread,
    blocks_of,
    message_blocks,
    result_text,
    said,
)
from colosseum.importers.logs.events import Log, Speech, ToolCall
from colosseum.importers.logs.spans import Cures, Span, log_of, warn_if_split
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

_SENSITIVE = "run with trace_include_sensitive_data=True"
_CURES = Cures(
    speech="save result.new_items with item.agent.name, or trace OpenAIChatCompletionsModel",
    calls=_SENSITIVE,
    senders="export the agent spans too, which end last",
)


def recognises(first: Any) -> bool:
    return _is_trace_row(first) or any(map(_is_item, first if isinstance(first, list) else [first]))


def _is_item(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    if _is_trace_row(value) or ("agent" in value and isinstance(value.get("item"), dict)):
        return True
    if value.get("type") in ("function_call", "function_call_output"):
        return "call_id" in value
    if value.get("type") in ("mcp_call", "custom_tool_call"):
        return "name" in value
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
    if _is_trace_row(first[0] if isinstance(first, list) and first else first):
        rows = (row for n, document in every for row in _rows(document, f"{place}, record {n}"))
        yield from _read_traces(rows, place)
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
    agent_tools: list[str] = []
    handed_to: str | None = None
    inferred = spoke = False
    for row in rows:
        item = row.child("item") if "item" in row.fields else row
        named = row.label("agent")
        kind = item.text("type") or "message"
        if named:
            log.agents.append(named)
        from_model = kind != "message" or item.name("role") == "assistant"
        blocks = list(blocks_of(item.fields | {"type": kind})) if from_model else []
        if kind == "message":
            text = said(blocks)
            # Input, or a reply straight after a reply, starts a run, which may be any agent's.
            if spoke or not from_model:
                handed_to = None
            spoke = from_model
            if _FOLDED.search(text):
                log.no_speech, spoke = _FOLD, False
            elif text.strip():
                log.events.append(Speech(named or handed_to, text))
                inferred |= bool(handed_to and not named)
        for block in blocks:
            if isinstance(block, Thought):
                log.thoughts.append((named or handed_to, block.text))
            elif isinstance(block, Unread) and block.gap not in log.gaps:
                log.gaps.append(block.gap)
            elif isinstance(block, Call):
                call = ToolCall(named or handed_to, block.tool, arguments_in(block.arguments))
                waiting[block.key] = len(log.events), call
                if kind == "function_call" and _asks(call):
                    agent_tools.append(call.tool)
                # Until its result is seen, its effect is unknown: it may undo an earlier call.
                log.events.append(replace(call, arguments=None, requested=call.arguments))
                inferred |= bool(handed_to and not named)
                spoke = False
            elif isinstance(block, Result):
                if asked := waiting.pop(block.key, None):
                    _end(log, *asked, block)
                if target := _handoff_target(block.content):
                    handed_to = target
                    log.agents.append(target)
    log.agents = list(dict.fromkeys(log.agents))
    log.gaps += [
        f"{printable(tool)} is called as an agent's as_tool() is, and an agent's steps behind one "
        "are not among the items; export the run's trace, which holds them"
        for tool in dict.fromkeys(agent_tools)
    ]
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


def _asks(call: ToolCall) -> bool:
    """Nothing marks an agent that is used as a tool, but its one argument."""
    given = call.arguments or {}
    return list(given) == ["input"] and isinstance(given["input"], str)


def _end(log: Log, index: int, call: ToolCall, result: Result) -> None:
    text = result_text(result.content)
    ok = not (result.failed or (text or "").startswith(_FAILED))
    log.events[index] = replace(call, ok=ok, result=text)
    if ok and call.arguments is None:
        log.no_calls = f"the arguments of {call.tool} cannot be read; save them whole"


def _handoff_target(output: Any) -> str | None:
    answer = unpacked(output) if isinstance(output, str) and '"assistant"' in output else None
    target = answer.get("assistant") if isinstance(answer, dict) and len(answer) == 1 else None
    return target if isinstance(target, str) else None


def _is_trace_row(value: Any) -> bool:
    return isinstance(value, dict) and value.get("object") in ("trace", "trace.span")


def _read_traces(rows: Iterable[Entry], place: str) -> list[Log]:
    """One log for each trace, or for all the traces that share a `group_id`."""
    groups: dict[str, str | None] = {}
    traces: dict[str, list[Span]] = defaultdict(list)
    for row in rows:
        if not _is_trace_row(row.fields):
            raise row.wrong("object", '"trace" or "trace.span"')
        if row.get("object") == "trace":
            groups[row.name("id")] = row.label("group_id")
        else:
            traces[row.name("trace_id")].append(_span(row))
    if not traces:
        raise InputError(f"{place}: the trace has no spans; export each one in on_span_end")
    episodes: dict[str, list[Span]] = defaultdict(list)
    for trace, spans in traces.items():
        episodes[groups.get(trace) or trace] += spans
    logs = [log_of(spans, name, _CURES, place) for name, spans in episodes.items()]
    return warn_if_split(logs, "run a team inside one trace(), or give its runs one group_id")


def _span(row: Entry) -> Span:
    span = Span(row.name("id"), row.label("parent_id"), row.time("started_at"))
    data, failed = row.child("span_data"), row.get("error") is not None
    match data.name("type"):
        case "agent":
            span.agent = data.name("name")
        case "guardrail":
            span.outside = True
        case "function":
            arguments = arguments_in(data.get("input"))
            result = result_text(
                row.get("error") if data.get("output") is None else data.get("output")
            )
            span.events.append(ToolCall(None, data.name("name"), arguments, not failed, result))
        case "response" if not failed:
            span.reply = True
            span.no_speech = f"a trace of the Responses API holds no text; {_CURES.speech}"
        case "generation" if not failed:
            span.reply = True
            if not (outputs := data.children("output")):
                span.no_speech = f"the trace leaves out the models' text; {_SENSITIVE}"
            for output in outputs:
                _add_output(span, output)
    return span


def _add_output(span: Span, output: Entry) -> None:
    # A streamed reply is stored as a whole response, with its items inside.
    for item in output.children("output") or [output]:
        whole = item.get("type") in (None, "message")
        span.add(message_blocks(item.fields) if whole else list(blocks_of(item.fields)))
