"""OpenTelemetry spans: as OTLP JSON, or as an SDK, Jaeger, Tempo or Phoenix writes them."""

from collections.abc import Iterable, Iterator
from typing import Any

from colosseum.importers.logs.blocks import first_of
from colosseum.importers.logs.events import Log
from colosseum.importers.logs.spans import Cures
from colosseum.importers.logs.trace_entry import Entry, decoded, first_record, records
from colosseum.importers.logs.trace_rows import Row, flattened, mapping_in
from colosseum.importers.logs.traces import logs_of

_CONTENT = (
    "record content with include_content=True (Pydantic AI) or "
    "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT (OpenTelemetry's instrumentations), "
    "and hide no outputs (OpenInference)"
)
CURES = Cures(speech=_CONTENT, calls=_CONTENT, senders="set gen_ai.agent.name on agents' spans")
_WRAPPERS = ("spans", "data", "traces")
_SPAN_ID = ("context.span_id", "span_id", "spanId", "spanID", "spanContext.spanId")
_TRACE_ID = ("context.trace_id", "trace_id", "traceId", "traceID", "spanContext.traceId")
_PARENT = ("parent_id", "parent.span_id", "parent_span_id", "parentSpanId", "parentId")
_RESOURCES = ("resourceSpans", "resource_spans", "batches")
_SCOPES = ("scopeSpans", "scope_spans", "instrumentationLibrarySpans")
_ATTRIBUTES = ("attributes", "span_attributes")
_START = ("start_time", "startTime", "startTimeUnixNano", "start_time_unix_nano", "timestamp")
_STATUS = ("status.code", "status.status_code", "status_code", "status")


def recognises(first: Any) -> bool:
    record = first_record(first, *_WRAPPERS)
    return _is_otlp(_unwrapped(record)) or (
        first_of(_outline(record), *_SPAN_ID) is not None
        and any(key.partition(".")[0] in (*_ATTRIBUTES, "operationName") for key in record)
    )


def _unwrapped(record: dict[str, Any]) -> dict[str, Any]:
    """Tempo's and Jaeger's newer APIs put OTLP under a key."""
    inner = first_of(record, "trace", "result")
    return inner if isinstance(inner, dict) and _is_otlp(inner) else record


def _is_otlp(record: dict[str, Any]) -> bool:
    batch = first_record(record.get("batches"))
    return any(key in record for key in _RESOURCES[:2]) or any(key in batch for key in _SCOPES)


def read(documents: Iterable[Any], place: str) -> Iterator[Log]:
    yield from logs_of(rows(documents, place), CURES, place)


def rows(documents: Iterable[Any], place: str) -> list[Row]:
    """A trace may be spread over many lines."""
    found: list[Row] = []
    for record in records(documents, place, *_WRAPPERS):
        record = Entry(_unwrapped(record.fields), record.place)
        if not record.fields.keys() & _RESOURCES:
            found += _rows(record)
        for resource in _children(record, *_RESOURCES):
            for scope in _children(resource, *_SCOPES):
                for span in scope.children("spans"):
                    found += _rows(span)
    return found


def _children(entry: Entry, *keys: str) -> list[Entry]:
    return [child for key in keys for child in entry.children(key)]


def _outline(fields: dict[str, Any]) -> dict[str, Any]:
    parts = ("context", "spanContext", "parent", "parentSpanContext", "status")
    return fields | flattened({key: fields.get(key) for key in parts})


def _rows(given: Entry) -> Iterator[Row]:
    span = Entry(_outline(given.fields), given.place)

    def key(*names: str) -> str:
        return next((name for name in names if span.get(name) is not None), names[0])

    attributes = _from_events(span) | _attributes(span)
    references = sorted(span.children("references"), key=lambda r: r.get("refType") != "CHILD_OF")
    parents = (r.label("spanID") for r in references if r.get("traceID") == span.get("traceID"))
    failed = str(span.get(key(*_STATUS))).upper() in ("2", "ERROR", "STATUS_CODE_ERROR")
    session = first_of(attributes, "session.id")
    yield Row(
        trace=span.name(key(*_TRACE_ID)),
        id=span.name(key(*_SPAN_ID)),
        parent=span.label(key(*_PARENT, "parentSpanContext.spanId")) or next(parents, None),
        start=span.time(key(*_START)),
        name=span.label(key("name", "span_name", "operationName")) or "",
        kind=span.label(key("span_kind", "spanKind")),
        failed=failed
        or bool(attributes.get("error.type"))
        or attributes.get("error") is True
        or attributes.get("otel.status_code") == "ERROR",
        attributes=attributes,
        metadata=mapping_in(attributes.get("metadata"))
        or {k.removeprefix("metadata."): v for k, v in attributes.items() if "metadata." in k},
        session=str(session) if session else None,
    )
    for child in span.children("child_spans"):
        yield from _rows(child)


def _attributes(span: Entry) -> dict[str, Any]:
    # Jaeger calls them tags on a span, and fields on an event.
    key = next((k for k in (*_ATTRIBUTES, "tags", "fields") if span.get(k) is not None), "")
    held = span.get(key)
    # A table of spans has a column for each attribute.
    columns = {
        name.removeprefix("attributes."): value
        for name, value in span.fields.items()
        if name.startswith("attributes.")
    }
    pairs = _pairs(span.children(key)) if isinstance(held, list) else mapping_in(held)
    return flattened(pairs | columns)


def _from_events(span: Entry) -> dict[str, Any]:
    """Content that is recorded as a span's events, under the names that it has as attributes."""
    found: dict[str, Any] = {}
    held = first_of(span.fields, "events", "span_events", "logs")
    for number, given in enumerate(held if isinstance(held, list) else ()):
        if not isinstance(given, dict):
            continue
        fields = _attributes(Entry(given, f"{span.place}, event {number + 1}"))
        name = first_of(given, "name", "event_name") or first_of(fields, "event", "event.name")
        if name == "gen_ai.choice" and (message := decoded(fields.get("message"))):
            whole = message if isinstance(message, dict) else {"content": message}
            found["gen_ai.output"] = [{"role": "assistant", **whole}]
        elif name == "gen_ai.tool.message":
            found["gen_ai.tool.args"] = fields.get("content")
        elif name != "exception" and not str(name).endswith(".message"):
            found |= {k: v for k, v in fields.items() if k.startswith("gen_ai.")}
            found[f"event.{number}.output"] = [fields, given.get("body")]
    return found


def _pairs(pairs: list[Entry]) -> dict[str, Any]:
    """Jaeger gives a value's type beside it, and OTLP around it."""
    return {
        pair.name("key"): pair.get("value")
        if "type" in pair.fields
        else _value(pair.child("value"))
        for pair in pairs
    }


def _value(value: Entry) -> Any:
    if "arrayValue" in value.fields:
        return [_value(item) for item in value.child("arrayValue").children("values")]
    if "kvlistValue" in value.fields:
        return _pairs(value.child("kvlistValue").children("values"))
    if "intValue" in value.fields:
        try:
            return int(value.name("intValue"))
        except ValueError:
            raise value.wrong("intValue", "a whole number") from None
    return next(iter(value.fields.values()), None)
