"""Logs of Inspect AI, as .json or .eval. Each sample, in each epoch, is an episode."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from colosseum.errors import InputError
from colosseum.files.json_text import parse_json
from colosseum.files.packed import suffix_of
from colosseum.files.quoting import shown
from colosseum.files.text import decode
from colosseum.importers.logs.blocks import calls_of, message_blocks, result_text
from colosseum.importers.logs.eval_archive import Archive
from colosseum.importers.logs.events import Log, ToolCall
from colosseum.importers.logs.spans import Cures, Span, log_of
from colosseum.importers.logs.trace_entry import Entry, arguments_in

_WHOLE = "keep each sample's events and attachments in the log"
_CURES = Cures(
    speech=_WHOLE,
    calls=_WHOLE,
    senders="give each agent a name, and start it with run(), handoff() or as_tool()",
)
_NO_SAMPLES = "the log holds no samples; run the evaluation with log_samples=True"
_ATTACHMENT = re.compile(r"attachment://(\w+)")


def recognises(first: Any) -> bool:
    if not isinstance(first, dict):
        return False
    return {"eval", "version"} <= first.keys() or {"epoch", "events", "id"} <= first.keys()


def read(documents: Iterable[Any], place: str) -> Iterator[Log]:
    for document in documents:
        log = Entry(document, place)
        samples = [log] if "epoch" in log.fields else log.children("samples")
        if not samples:
            raise InputError(f"{place}: {_NO_SAMPLES}")
        yield from _valid(samples, log, len(samples), place)


def claims(path: Path) -> bool:
    return suffix_of(path) == ".eval" and not path.is_dir()


def read_path(path: Path) -> Iterator[Log]:
    archive = Archive(path)
    names = [n for n in archive.names() if n.startswith("samples/") and n.endswith(".json")]
    if not names:
        raise InputError(f"{path}: {_NO_SAMPLES}")
    samples = (_member(archive, name) for name in sorted(names, key=_by_epoch_and_id))
    # The header is written when the evaluation ends.
    ended = "header.json" in archive.names()
    header = _member(archive, "header.json") if ended else Entry({}, str(path))
    yield from _valid(samples, header, len(names), str(path))


def _member(archive: Archive, name: str) -> Entry:
    place = archive.place(name)
    text = decode(archive.read(name), place)
    documents = [value for _, value in parse_json(text, place, nan_as_null=True)]
    if len(documents) != 1:
        raise InputError(f"{place}: found {len(documents)} documents; expected one")
    return Entry(documents[0], place)


def _valid(samples: Iterable[Entry], header: Entry, held: int, place: str) -> Iterator[Log]:
    """The samples that nobody has invalidated, with a warning for each one that is not there."""
    notes = []
    if (status := header.get("status")) in ("cancelled", "error", "started"):
        notes.append(
            f'the evaluation did not finish (its status is "{status}"), so samples may be missing; '
            f"the log holds {held}"
        )
    last = None
    for sample in samples:
        if sample.get("invalidation"):
            notes.append(f"the sample {shown(sample.name('id'))} was invalidated, and is left out")
            continue
        if last:
            yield last
        last = _read_sample(sample)
    if last is None:
        raise InputError(f"{place}: every sample was invalidated; run the evaluation again")
    last.warnings += notes
    yield last


def _by_epoch_and_id(name: str) -> tuple[str, str]:
    """The order of a .json log. Members are in the order in which their samples ended."""
    sample, _, epoch = name.removeprefix("samples/").removesuffix(".json").rpartition("_epoch_")
    return epoch.zfill(20), sample.zfill(20) if sample.isdigit() else sample


def _read_sample(sample: Entry) -> Log:
    attachments = sample.child("attachments")
    events = sample.children("events")
    in_tools = {e.name("id") for e in events if _begins(e) and e.get("type") == "tool"}
    spans: list[Span] = []
    for number, event in enumerate(events):
        span = Span(f"event {number}", event.label("span_id"))
        kind = event.name("event")
        if _begins(event):
            span = Span(event.name("id"), event.label("parent_id"))
            span.agent = event.name("name") if event.get("type") == "agent" else None
            span.outside = event.get("type") in ("scorers", "scorer")
        elif kind == "tool":
            span.events.append(_call(event, attachments))
        # A model that a tool calls for itself is not the agent speaking.
        elif kind == "model" and span.parent not in in_tools and not event.get("error"):
            _add_reply(span, event, attachments)
        # `inspect score` stores the events again, grouped by span.
        earlier = spans[-1].start if spans else 0
        span.start = event.time("timestamp") if event.get("timestamp") else earlier
        spans.append(span)
    name = f"{sample.name('id')}_epoch_{sample.label('epoch') or 1}"
    log = log_of(spans, name, _CURES, sample.place)
    log.shows_calls = bool(events)
    if not events:
        log.no_calls = f"the sample has no events; {_WHOLE}"
    if sample.get("error"):
        log.no_calls = "the sample ended in an error, so its actions may not be final; run it again"
    if sample.get("limit"):
        log.warnings.append(f"the sample {name} was stopped by a limit")
    return log


def _begins(event: Entry) -> bool:
    return event.text("event") == "span_begin"


def _call(event: Entry, attachments: Entry) -> ToolCall:
    try:
        arguments = arguments_in(_resolved(event.get("arguments"), attachments))
    except LookupError:
        arguments = None
    ok = not any(event.get(mark) for mark in ("error", "failed", "pending"))
    try:
        result = _resolved(event.get("result") or event.get("error"), attachments)
    except LookupError:
        result = None
    return ToolCall(None, event.name("function"), arguments, ok, result_text(result))


def _add_reply(span: Span, event: Entry, attachments: Entry) -> None:
    span.reply = True
    choices = event.child("output").children("choices")
    message = choices[0].child("message") if choices else Entry({}, event.place)
    try:
        fields = _resolved(message.fields, attachments)
    except LookupError:
        fields = {"tool_calls": message.get("tool_calls")}
    if fields.get("content") is None:
        span.no_speech = f"the text of a reply is not in the log; {_WHOLE}"
    content = fields.get("content")
    if isinstance(content, list):
        content = [_hosted(part) for part in content]
    span.add(message_blocks({"content": content}) + calls_of(fields))


def _hosted(part: Any) -> Any:
    """In Inspect, a `tool_use` part is a call that the provider ran, with its result."""
    is_call = isinstance(part, dict) and part.get("type") == "tool_use"
    return part | {"type": "server_tool_use"} if is_call else part


def _resolved(value: Any, attachments: Entry) -> Any:
    """The value with its long strings put back. Raises LookupError if one is missing."""
    if isinstance(value, dict):
        return {key: _resolved(item, attachments) for key, item in value.items()}
    if isinstance(value, list):
        return [_resolved(item, attachments) for item in value]
    if isinstance(value, str) and (reference := _ATTACHMENT.fullmatch(value)):
        if (text := attachments.text(reference[1])) is None:
            raise LookupError(value)
        return text
    return value
