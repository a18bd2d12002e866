"""OpenTelemetry spans with the GenAI conventions, as OTLP JSON or JSON Lines of it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from colosseum.errors import InputError
from colosseum.importers.logs.events import Log, Speech, ToolCall
from colosseum.importers.logs.spans import Cures, Span, log_of, warn_if_split
from colosseum.importers.logs.trace_entry import Entry, arguments_in, entries, unpacked

_CONTENT = (
    "record content with include_content=True (Pydantic AI) or "
    "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT (OpenTelemetry's instrumentations)"
)
_CURES = Cures(speech=_CONTENT, calls=_CONTENT, senders="set gen_ai.agent.name on agents' spans")
_NO_TEXT = f"the spans leave out the models' text, or cut it short; {_CONTENT}"
_OPERATION = "gen_ai.operation.name"


def recognises(first: Any) -> bool:
    return isinstance(first, dict) and "resourceSpans" in first


def read(documents: Iterable[Any], place: str) -> Iterator[Log]:
    """One log for each trace with GenAI spans. A trace may be spread over many lines."""
    traces: dict[str, list[Span]] = defaultdict(list)
    wanted = set()
    for number, document in enumerate(documents, 1):
        batch = Entry(document, place if number == 1 else f"{place}, record {number}")
        for resource in batch.children("resourceSpans"):
            for scope in resource.children("scopeSpans"):
                for row in scope.children("spans"):
                    attributes = Entry(_pairs(row.children("attributes")), row.place)
                    traces[row.name("traceId")].append(_span(row, attributes))
                    if attributes.text(_OPERATION):
                        wanted.add(row.name("traceId"))
    if not wanted:
        raise InputError(
            f"{place}: no span has the attribute {_OPERATION}; "
            "record the agents with OpenTelemetry's GenAI conventions"
        )
    logs = [
        log_of(_without_echoes(spans), trace, _CURES, place)
        for trace, spans in traces.items()
        if trace in wanted
    ]
    yield from warn_if_split(logs, "open one parent span around a team's whole run")


def _pairs(pairs: list[Entry]) -> dict[str, Any]:
    return {pair.name("key"): _value(pair.child("value")) for pair in pairs}


def _value(value: Entry) -> Any:
    if "arrayValue" in value.fields:
        return [_value(item) for item in value.child("arrayValue").children("values")]
    if "kvlistValue" in value.fields:
        return _pairs(value.child("kvlistValue").children("values"))
    if "intValue" in value.fields:
        return _whole(value, "intValue")
    return next(iter(value.fields.values()), None)


def _whole(entry: Entry, key: str) -> int:
    try:
        return int(entry.name(key))
    except ValueError:
        raise entry.wrong(key, "a whole number") from None


def _span(row: Entry, attributes: Entry) -> Span:
    span = Span(row.name("spanId"), row.label("parentSpanId"), _whole(row, "startTimeUnixNano"))
    operation = attributes.text(_OPERATION)
    if operation != "create_agent":
        span.agent = attributes.label("gen_ai.agent.name")
    failed = row.child("status").get("code") in (2, "2", "STATUS_CODE_ERROR")
    failed |= bool(attributes.get("error.type"))
    if operation == "execute_tool":
        arguments = arguments_in(attributes.get("gen_ai.tool.call.arguments"))
        span.events.append(
            ToolCall(None, attributes.name("gen_ai.tool.name"), arguments, not failed)
        )
    elif operation in ("chat", "text_completion", "generate_content") and not failed:
        span.reply = True
        messages = unpacked(attributes.get("gen_ai.output.messages"))
        if messages is None:
            span.no_speech = _NO_TEXT
        else:
            for message in entries(messages, f"{row.place}, gen_ai.output.messages"):
                _add_message(span, message)
    return span


def _add_message(span: Span, message: Entry) -> None:
    parts = message.children("parts")
    texts = [part.text("content") for part in parts if part.get("type") == "text"]
    if None in texts or message.get("parts") is None:
        span.no_speech = _NO_TEXT
    if (text := "\n".join(filter(None, texts))).strip():
        span.events.append(Speech(None, text))
    tools = (part.label("name") for part in parts if part.get("type") == "tool_call")
    # Pydantic AI takes structured output through a tool that is never run.
    span.requested += (tool for tool in tools if tool and not tool.startswith("final_result"))


def _without_echoes(spans: list[Span]) -> list[Span]:
    """A framework and its model client may both record one reply, one span inside the other."""
    whole = {span.id for span in spans if span.reply and not span.no_speech}
    return [
        Span(span.id, span.parent, span.start) if span.reply and span.parent in whole else span
        for span in spans
    ]
