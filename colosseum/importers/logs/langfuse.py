"""Langfuse: a trace with its observations, or observations alone."""

from collections.abc import Iterable, Iterator
from typing import Any

from colosseum.importers.logs.events import Log
from colosseum.importers.logs.spans import Cures
from colosseum.importers.logs.trace_entry import Entry, first_record, records
from colosseum.importers.logs.trace_rows import Row, flattened, mapping_in
from colosseum.importers.logs.traces import logs_of

_WHOLE = "export each observation with its input and output"
CURES = Cures(
    speech=_WHOLE,
    calls=_WHOLE,
    senders='run each agent inside an observation with as_type="agent" and its name',
)
_WRAPPERS = ("data", "traces")


def recognises(first: Any) -> bool:
    record = first_record(first, *_WRAPPERS, "observations")
    return "type" in record and (
        {"traceId", "startTime"} <= record.keys()
        or bool(record.keys() & {"parentObservationId", "parent_observation_id"})
    )


def read(documents: Iterable[Any], place: str) -> Iterator[Log]:
    yield from logs_of(rows(documents, place), CURES, place)


def rows(documents: Iterable[Any], place: str) -> list[Row]:
    found = []
    for record in records(documents, place, *_WRAPPERS):
        if "observations" in record.fields:
            trace = (record.child("trace") if record.get("trace") else record).in_snake_case()
            found += [_row(each, trace) for each in record.children("observations")]
        else:
            found.append(_row(record, Entry({}, place)))
    return found


def _row(given: Entry, trace: Entry) -> Row:
    row = given.in_snake_case()
    metadata = mapping_in(row.get("metadata"))
    return Row(
        trace=row.label("trace_id") or trace.label("id") or row.name("trace_id"),
        id=row.name("id"),
        parent=row.label("parent_observation_id"),
        start=row.time("start_time"),
        name=row.label("name") or "",
        kind=row.name("type"),
        failed=row.get("level") == "ERROR",
        input=row.get("input"),
        output=row.get("output"),
        attributes=flattened(mapping_in(metadata.get("attributes"))),
        metadata=metadata,
        session=row.label("session_id") or trace.label("session_id"),
    )
