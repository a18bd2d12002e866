"""LangSmith runs: a list of them, one on each line, or a root run with its `child_runs`."""

from collections.abc import Iterable, Iterator
from typing import Any

from colosseum.importers.logs.blocks import first_of
from colosseum.importers.logs.events import Log
from colosseum.importers.logs.spans import Cures
from colosseum.importers.logs.trace_entry import Entry, first_record, records
from colosseum.importers.logs.trace_rows import Row, mapping_in
from colosseum.importers.logs.traces import logs_of

_WHOLE = "export every run of the trace with its inputs and outputs (load_child_runs=True)"
CURES = Cures(
    speech=_WHOLE,
    calls=_WHOLE,
    senders='give each agent a LangGraph node, or "agent_name" in the metadata of its run',
)
_WRAPPERS = ("runs", "data", "traces")


def recognises(first: Any) -> bool:
    record = first_record(first, *_WRAPPERS)
    return "run_type" in record and bool(record.keys() & {"outputs", "parent_run_id", "start_time"})


def read(documents: Iterable[Any], place: str) -> Iterator[Log]:
    yield from logs_of(rows(documents, place), CURES, place)


def rows(documents: Iterable[Any], place: str) -> list[Row]:
    found = [row for run in records(documents, place, *_WRAPPERS) for row in _rows(run, None)]
    traces: dict[str, str] = {}
    # Where a run does not name its trace, it is in its parent's, which started no later.
    for row in sorted(found, key=lambda row: (row.start, row.parent is not None)):
        row.trace = traces[row.id] = row.trace or traces.get(row.parent or "", row.parent or row.id)
    return found


def _rows(run: Entry, parent: Row | None) -> Iterator[Row]:
    metadata = mapping_in(run.child("extra").get("metadata"))
    metadata = metadata | mapping_in(first_of(run.fields, "metadata", "custom_metadata"))
    thread = first_of(metadata, "thread_id", "session_id", "conversation_id")
    row = Row(
        trace=run.label("trace_id") or (parent.trace if parent else ""),
        id=run.label("run_id") or run.name("id"),
        parent=run.label("parent_run_id") or (parent.id if parent else None),
        start=run.time("start_time"),
        name=run.label("name") or "",
        kind=run.name("run_type"),
        failed=bool(run.get("error")),
        input=run.get("inputs"),
        output=run.get("outputs") or run.get("error"),
        metadata=metadata,
        session=str(thread) if thread else None,
    )
    yield row
    for child in (*run.children("child_runs"), *run.children("children")):
        yield from _rows(child, row)
