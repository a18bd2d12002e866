"""Traces of the OpenAI Agents SDK, as `export()` gives each trace and span."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

from colosseum.errors import InputError
from colosseum.importers.logs.events import Log, Speech, ToolCall
from colosseum.importers.logs.spans import Cures, Span, log_of, warn_if_split
from colosseum.importers.logs.trace_entry import Entry, arguments_in

_SENSITIVE = "run with trace_include_sensitive_data=True"
_CURES = Cures(
    speech="save result.new_items with item.agent.name, or trace OpenAIChatCompletionsModel",
    calls=_SENSITIVE,
    senders="export the agent spans too, which end last",
)


def is_trace_row(value: Any) -> bool:
    return isinstance(value, dict) and value.get("object") in ("trace", "trace.span")


def read_traces(rows: Iterable[Entry], place: str) -> list[Log]:
    """One log for each trace, or for all the traces that share a `group_id`."""
    groups: dict[str, str | None] = {}
    traces: dict[str, list[Span]] = defaultdict(list)
    for row in rows:
        if not is_trace_row(row.fields):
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
    span = Span(row.name("id"), row.label("parent_id"), _start(row))
    data, failed = row.child("span_data"), row.get("error") is not None
    match data.name("type"):
        case "agent":
            span.agent = data.name("name")
        case "guardrail":
            span.outside = True
        case "function":
            arguments = arguments_in(data.get("input"))
            span.events.append(ToolCall(None, data.name("name"), arguments, ok=not failed))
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
        if item.get("type") != "reasoning" and (text := item.said("content")).strip():
            span.events.append(Speech(None, text))
        tools = [call.child("function").label("name") for call in item.children("tool_calls")]
        if item.get("type") == "function_call":
            tools.append(item.label("name"))
        # A handoff is asked for like a tool, but has no function span.
        span.requested += (tool for tool in tools if tool and not tool.startswith("transfer_to_"))


def _start(row: Entry) -> float:
    try:
        time = datetime.fromisoformat(row.text("started_at") or "")
    except ValueError:
        raise row.wrong("started_at", "a time such as 2026-01-31T09:30:00+00:00") from None
    return time.replace(tzinfo=time.tzinfo or UTC).timestamp()
