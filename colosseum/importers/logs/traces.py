"""What the spans of any tracing product mean: which are agents, models' replies and tools' runs.

A product's reader gives `Row`s. Their attributes may follow OpenTelemetry's GenAI conventions or
OpenInference, whichever product stored them.
"""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Any

from colosseum.errors import InputError
from colosseum.files.quoting import listed
from colosseum.importers.logs import span_owners
from colosseum.importers.logs.blocks import (
    NO_TEXT,
    Block,
    Call,
    Result,
    Text,
    first_of,
    message_blocks,
    messages_in,
    result_text,
    said,
)
from colosseum.importers.logs.events import Log, ToolCall
from colosseum.importers.logs.spans import Cures, Span, is_split, log_of, owners_of, warn_if_split
from colosseum.importers.logs.trace_entry import Known, arguments_in, decoded, texts_in
from colosseum.importers.logs.trace_rows import Row, mapping_in, numbered

_KINDS = {
    name: kind
    for kind, names in {
        "agent": ("agent", "invoke_agent"),
        "reply": ("llm", "generation", "chat", "text_completion", "generate_content", "call_llm"),
        "tool": ("tool", "execute_tool"),
        "outside": ("evaluator", "guardrail"),
        "unused": ("create_agent", "embedding", "embeddings"),
    }.items()
    for name in names
}
_OPERATION = "gen_ai.operation.name"
_REPLY = ("gen_ai.output.messages", "gen_ai.output", "output.value")
_ARGUMENTS = ("gen_ai.tool.call.arguments", "gen_ai.tool.args", "tool_arguments")
_RESULT = ("gen_ai.tool.call.result", "gen_ai.output", "tool_response")
_ON_MEMORY = re.compile(r"[a-z]+_memory(_store)?")
_ADK = "gcp.vertex.agent."
_NAMED = re.compile(
    r"(?:agent_run|invoke_agent|execute_tool|running tool:) \[?(.+?)\]?"
    r"|(.+)\.(?:a?run|_execute_core)"
)
STEPS = ("agent", "model", "model_request", "call_model", "tools")
"""The nodes inside one LangGraph agent."""
_NOT_THE_MODEL = ("user", "human", "system", "developer", "tool")
_HIDDEN = "__REDACTED__"
_CLAUDE = re.compile(r"ClaudeAgentSDK\.(query|ClaudeSDKClient\.\w+)")
_CONTENT = re.compile(
    r"(?!exception|error|otel|http|db\.|.*(input|prompt))(.*[._])?"
    r"(output|output\.value|messages?|content|text|completion|response|result|arguments)"
)
"""Attributes in which a span of an unknown kind may hold what an agent said or did."""


def logs_of(rows: Iterable[Row], cures: Cures, place: str, may_be_empty: bool = False) -> list[Log]:
    """One log for each trace. Where each agent starts its own trace, one for each session."""
    traces: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        traces[row.trace].append(row)
    wanted = {
        trace: held
        for trace, held in traces.items()
        if any(_kind(r) or r.get(_OPERATION) for r in held)
    }
    if not wanted and not may_be_empty:
        raise InputError(
            f"{place}: no span is an agent, a model's reply or a tool's run; export the whole "
            f"trace, with {_OPERATION} or openinference.span.kind on OpenTelemetry spans"
        )
    wanted |= {t: held for t, held in traces.items() if t not in wanted and _unread(held, place)}
    logs = [_log(held, trace, cures, place) for trace, held in wanted.items()]
    if is_split(logs):
        sessions: dict[str, list[Row]] = defaultdict(list)
        for trace, held in wanted.items():
            sessions[next((row.session for row in held if row.session), trace)] += held
        logs = [_log(held, name, cures, place) for name, held in sessions.items()]
    return warn_if_split(logs, "open one parent span around a team's whole run")


def _log(rows: list[Row], name: str, cures: Cures, place: str) -> Log:
    spans = _spans(rows, cures, place)
    log = log_of(spans, name, cures, place)
    ids = {row.id for row in rows}
    # Some products give a root the trace as its parent, or an id of zeros.
    if (
        lost := {r.parent for r in rows if (r.parent or "").strip("0") and r.parent != r.trace}
        - ids
    ):
        log.gaps.append(
            f"the trace lacks the parents of some spans ({len(lost)} missing); export it whole, "
            "or give the folder that holds all its files"
        )
    if unread := _unread(rows, place, {span.id for span in spans if span.events}):
        log.gaps.append(
            f"spans of an unknown kind hold text that is not read ({len(unread)}: "
            f"{listed(dict.fromkeys(row.name for row in unread))}); mark each as an agent, "
            "a model's reply or a tool's run"
        )
    return log


def _unread(rows: list[Row], place: str, read: Collection[str] = ()) -> list[Row]:
    """Spans of no known kind that put out text which no understood span holds."""
    kinds = {row.id: _kind(row) for row in rows}
    closed = ("tool", "reply", "memory", "outside", "unused")
    tree = {r.id: Span(r.id, r.parent, outside=kinds[r.id] in closed) for r in rows}
    within = owners_of(tree, place)
    unknown = [
        (row, [row.output, *(v for k, v in row.attributes.items() if _CONTENT.fullmatch(k))])
        for row in rows
        if kinds[row.id] in (None, "event") and row.id not in read and not within[row.id][1]
    ]
    if not any(any(held) for _, held in unknown):
        return []
    known = Known(
        [
            [r.input, r.output, r.attributes]
            if kinds[r.id] not in (None, "event") or r.id in read
            else [r.input, r.get("input.value")] * (r.parent not in kinds)
            for r in rows
        ]
    )
    return [row for row, held in unknown if known.lacks(texts_in(held))]


def _kind(row: Row) -> str | None:
    if _ON_MEMORY.fullmatch(str(row.get(_OPERATION))):
        return "memory"
    words = (row.get("openinference.span.kind"), row.get(_OPERATION), row.kind)
    kinds = [_KINDS[word] for given in words if (word := str(given).lower()) in _KINDS]
    if not kinds and (
        row.get("llm.request.type") in ("chat", "completion")
        or (row.name == "call_llm" and mapping_in(row.get(f"{_ADK}llm_response")))
    ):
        return "reply"
    if kinds[:1] == ["agent"] and span_owners.EVENT.fullmatch(row.name):
        return "event"
    return next(iter(kinds), None)


def _spans(rows: list[Row], cures: Cures, place: str) -> list[Span]:
    spans = [_span(row, cures) for row in rows]
    kinds = [(row, span, _kind(row)) for row, span in zip(rows, spans, strict=True)]
    span_owners.drop_default_name(
        [span for _, span, kind in kinds if kind == "agent"],
        [span for row, span, kind in kinds if kind != "agent" and row.get("gen_ai.agent.name")],
        spans,
        place,
    )
    _name_by_nodes(rows, spans, place)
    # Some products store a tool's run as a plain span with the tool's name.
    unrun = {call.tool for span in spans for call in span.requested} - {
        event.tool for span in spans for event in span.events if isinstance(event, ToolCall)
    }
    for row, span in zip(rows, spans, strict=True):
        if row.name in unrun and not _kind(row) and row.output is not None:
            span.events.append(_run(row))
    events = [(s, said(_reply(r, plain_data=False) or [])) for r, s, k in kinds if k == "event"]
    span_owners.add_events(events, spans, place)
    spans = list({span.id: span for span in _without_echoes(spans)}.values())
    span_owners.add_subagents(spans, place)
    # The Claude Agent SDK has no spans of replies: the span of its whole run lists them.
    for row, span, _ in kinds:
        if _CLAUDE.fullmatch(row.name) and not any(
            kind == "reply" and other.parent == row.id for other, _, kind in kinds
        ):
            messages = [message_blocks(each) for each in numbered(row, "llm.output_messages.")]
            runs = {other.get("tool.id"): other.start for other in rows}
            later = (r.start for r in rows if _CLAUDE.fullmatch(r.name) and r.start > row.start)
            end = min(later, default=math.inf)
            replies = span_owners.replies_of(span, messages or [[Text(span.answer)]], runs, end)
            spans = [*replies, *spans]
    return spans


def _span(row: Row, cures: Cures) -> Span:
    kind = _kind(row)
    span = Span(row.id, row.parent, row.start, outside=kind == "outside")
    if kind == "unused":
        return span
    named = row.get("gen_ai.agent.name", "agent.name") or first_of(
        row.metadata, "lc_agent_name", "agent_name"
    )
    span.agent = str(named) if named else None
    if kind == "agent" and "langgraph_node" not in row.metadata:
        span.implied = not named
        if _CLAUDE.fullmatch(row.name) and not named:
            span.agent, span.implied = "main", False
        span.agent = span.agent or _agent_name(row)
        span.answer = said(_reply(row, plain_data=False) or [])
    elif kind == "tool":
        # ADK adds a span that sums up calls made side by side.
        if _tool_name(row) not in ("(merged tools)", "(merged)"):
            span.events.append(_run(row))
        span.node = next(reversed(_nodes(row)), None)
    elif kind == "memory":
        span.events.append(_memory_call(row))
        span.node = next(reversed(_nodes(row)), None)
    elif kind == "reply" and not row.failed:
        span.reply = True
        blocks = _reply(row)
        if blocks is None:
            span.no_speech = (
                f"the spans leave out the models' text, or cut it short; {cures.speech}"
            )
        span.add([_with_no_run(block) for block in blocks or ()])
        span.agent = span.agent or _author(row)
        span.node = str(row.metadata.get("langgraph_node") or "") or None
        span.results = _results(row)
    return span


def _with_no_run(block: Block) -> Block:
    """Pydantic AI takes structured output through a tool that is never run."""
    final = isinstance(block, Call) and block.tool.startswith("final_result")
    return replace(block, hosted=True) if final and isinstance(block, Call) else block


def _plain(name: str) -> str:
    """Without what an instrumentation puts around it."""
    match = _NAMED.fullmatch(name)
    return (match[1] or match[2]) if match else name


def _agent_name(row: Row) -> str | None:
    if row.name.endswith("._execute_core"):
        # CrewAI names this span after the task, and shows the agent in its input.
        agent = mapping_in(row.input or row.get("input.value")).get("agent")
        role = re.search(r"\brole='([^']+)'", agent) if isinstance(agent, str) else None
        held = agent.get("role") if isinstance(agent, dict) else role and role[1]
        return str(row.get("graph.node.id") or held or "").strip() or None
    return _plain(row.name) or None


def _nodes(row: Row) -> list[str]:
    """The LangGraph nodes around a span, outermost first, without the steps of one agent."""
    path = first_of(row.metadata, "langgraph_checkpoint_ns", "checkpoint_ns") or ""
    nodes = [part.partition(":")[0] for part in str(path).split("|")]
    nodes.append(str(row.metadata.get("langgraph_node") or ""))
    return [node for node in dict.fromkeys(nodes) if node and node not in STEPS]


def _name_by_nodes(rows: list[Row], spans: list[Span], place: str) -> None:
    """A reply is its innermost node's, unless several agents each have a node of that name."""
    owners = owners_of({span.id: span for span in spans}, place)
    paths = [
        (span, [owners[span.id][0], *nodes])
        for row, span in zip(rows, spans, strict=True)
        if span.reply and not span.agent and (nodes := _nodes(row))
    ]
    within: dict[str | None, set[str | None]] = defaultdict(set)
    for _, path in paths:
        within[path[-1]].add(path[-2])
    for span, path in paths:
        span.agent = (len(within[path[-1]]) > 1 and path[-2]) or path[-1]


def _author(row: Row) -> str | None:
    names = (message.get("name") for message in _messages(row) or ())
    return next((name for name in names if name and isinstance(name, str)), None)


def _output(row: Row) -> Any:
    given = row.get(*_REPLY, f"{_ADK}llm_response") if row.output is None else row.output
    return None if given == _HIDDEN else given


def _messages(row: Row) -> list[dict[str, Any]] | None:
    return (
        numbered(row, "llm.output_messages.")
        or numbered(row, "gen_ai.completion.")
        or messages_in(decoded(_output(row)))
    )


def _reply(row: Row, plain_data: bool = True) -> list[Block] | None:
    """None when the text is left out or cut short. `plain_data` takes other JSON as the text."""
    if messages := _messages(row):
        messages = [m for m in messages if (m.get("role") or m.get("type")) not in _NOT_THE_MODEL]
        if not plain_data:
            messages = messages[-1:]
        blocks = [block for message in messages for block in message_blocks(message)]
        return None if not messages or Text(_HIDDEN) in blocks or NO_TEXT in blocks else blocks
    given = _output(row)
    value = decoded(given)
    if isinstance(value, dict) and len(value) == 1:
        value = first_of(value, "output", "completion", "content", "text") or value
    if value in (None, {}) or row.get("gen_ai.output.messages") is not None:
        return [] if value == [] else None
    if isinstance(value, str):
        return [Text(value)]
    # A response of an unknown shape may hold the prompt and the thoughts too.
    if not plain_data or (isinstance(value, dict) and value.keys() & {"usage", "choices", "model"}):
        return None
    return [Text(given if isinstance(given, str) else result_text(value) or "")]


def _results(row: Row) -> list[Result]:
    """Those that a model is shown. The GenAI conventions give every run a span instead."""
    messages = numbered(row, "llm.input_messages.") or numbered(row, "gen_ai.prompt.")
    results = []
    for message in messages or messages_in(decoded(row.input)) or ():
        if key := message.get("tool_call_id"):
            failed = message.get("status") == "error"
            results.append(Result(str(key), message.get("content"), failed))
        else:
            results += [block for block in message_blocks(message) if isinstance(block, Result)]
    return results


def _tool_name(row: Row) -> str:
    return str(row.get("gen_ai.tool.name", "tool.name") or _plain(row.name) or "unnamed tool")


def _run(row: Row) -> ToolCall:
    inputs = (row.get(*_ARGUMENTS), row.get(f"{_ADK}tool_call_args"), row.input)
    given = next((each for each in inputs if each is not None), row.get("input.value"))
    outputs = (row.get(*_RESULT), row.get(f"{_ADK}tool_response"), row.output)
    output = next((each for each in outputs if each is not None), row.get("output.value"))
    value, failed = decoded(output), row.failed
    if isinstance(value, dict) and value.keys() == {"output"}:
        output = value = value["output"]
    for message in (messages_in(value) or ()) if isinstance(value, dict) else ():
        if "tool_call_id" in message:
            output, failed = message.get("content"), failed or message.get("status") == "error"
    arguments = arguments_in(decoded(given))
    if row.get(*_ARGUMENTS) is None and arguments and arguments.keys() == {"input"}:
        arguments = arguments_in(decoded(arguments["input"])) or arguments
    elif arguments and arguments.keys() >= {"args", "kwargs"} and not arguments["args"]:
        arguments = arguments_in(arguments["kwargs"])
    elif arguments is None and isinstance(given, str) and given[0] not in "{[" and given != _HIDDEN:
        arguments = {"input": given}
    return ToolCall(None, _tool_name(row), arguments, not failed, result_text(output))


def _memory_call(row: Row) -> ToolCall:
    """The records are what a search returns, and what any other operation is given."""
    operation, records = str(row.get(_OPERATION)), decoded(row.get("gen_ai.memory.records"))
    given = {
        name: value
        for name in ("store.id", "record.id", "query.text")
        if (value := row.get(f"gen_ai.memory.{name}")) is not None
    }
    if operation == "search_memory":
        return ToolCall(None, operation, given, not row.failed, result_text(records))
    if records is not None:
        return ToolCall(None, operation, given | {"records": records}, not row.failed)
    writes = operation in ("create_memory", "update_memory", "upsert_memory")
    return ToolCall(None, operation, None if writes else given, not row.failed)


def _without_echoes(spans: list[Span]) -> list[Span]:
    """A framework and its model client may both record one reply, one span inside the other.

    A span around several replies only repeats the last.
    """
    whole = {span.id: span for span in spans if span.reply and not span.no_speech}
    inner: dict[str | None, int] = defaultdict(int)
    for span in whole.values():
        inner[span.parent] += 1
    outer = {s.id for s in spans if s.reply and inner[s.id] > (1 if s.id in whole else 0)}
    return [
        replace(Span(span.id, span.parent, span.start), agent=span.agent)
        if span.id in outer or (span.reply and span.parent in whole and span.parent not in outer)
        else span
        for span in spans
    ]
