"""Logs of Inspect AI, as .json or .eval. Each sample, in each epoch, is an episode."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from colosseum.errors import InputError
from colosseum.files.json_text import parse_json
from colosseum.files.text import decode
from colosseum.importers.logs.eval_archive import Archive
from colosseum.importers.logs.events import Log, Speech, ToolCall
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
        yield from map(_read_sample, samples)


def claims(path: Path) -> bool:
    return path.suffix.lower() == ".eval" and not path.is_dir()


def read_path(path: Path) -> Iterator[Log]:
    archive = Archive(path)
    names = [n for n in archive.names() if n.startswith("samples/") and n.endswith(".json")]
    if not names:
        raise InputError(f"{path}: {_NO_SAMPLES}")
    for name in sorted(names, key=_by_epoch_and_id):
        place = archive.place(name)
        text = decode(archive.read(name), place)
        documents = [value for _, value in parse_json(text, place, nan_as_null=True)]
        if len(documents) != 1:
            raise InputError(f"{place}: found {len(documents)} documents; expected one sample")
        yield _read_sample(Entry(documents[0], place))


def _by_epoch_and_id(name: str) -> tuple[str, str]:
    """The order of a .json log. Members are in the order in which their samples ended."""
    sample, _, epoch = name.removeprefix("samples/").removesuffix(".json").rpartition("_epoch_")
    return epoch.zfill(20), sample.zfill(20) if sample.isdigit() else sample


def _read_sample(sample: Entry) -> Log:
    attachments = sample.child("attachments")
    events = sample.children("events")
    in_tools = {e.name("id") for e in events if _begins(e) and e.get("type") == "tool"}
    spans = []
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
        spans.append(span)
    name = f"{sample.name('id')}_epoch_{sample.label('epoch') or 1}"
    log = log_of(spans, name, _CURES, sample.place)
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
    return ToolCall(None, event.name("function"), arguments, ok)


def _add_reply(span: Span, event: Entry, attachments: Entry) -> None:
    span.reply = True
    choices = event.child("output").children("choices")
    message = choices[0].child("message") if choices else Entry({}, event.place)
    span.requested = [call.name("function") for call in message.children("tool_calls")]
    content = message.get("content")
    if isinstance(content, list):
        content = [
            part.fields for part in message.children("content") if part.get("type") == "text"
        ]
    try:
        content = _resolved(content, attachments)
    except LookupError:
        content = None
    if content is None:
        span.no_speech = f"the text of a reply is not in the log; {_WHOLE}"
    elif (text := Entry({"content": content}, message.place).said("content")).strip():
        span.events.append(Speech(None, text))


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
