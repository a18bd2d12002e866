"""The logs that a mapping finds in a file's data."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from colosseum.errors import InputError
from colosseum.files.names import fold, words
from colosseum.files.quoting import listed, shown
from colosseum.importers.logs.conversation import as_object, text_of
from colosseum.importers.logs.events import Log, MessageTool, ToolCall, ToolMap
from colosseum.importers.logs.mapped.accounting import unread
from colosseum.importers.logs.mapped.slips import privacy_key, warnings
from colosseum.importers.logs.mapped.sources import plain_text, split
from colosseum.importers.logs.mapping_queries import Document, Matcher, compiled_expression
from colosseum.importers.logs.mapping_rows import MappedRow, Rows, name_in

_FLAGS = dict.fromkeys(words("true, yes, 1"), True) | dict.fromkeys(words("false, no, 0"), False)
_PRIVATE = MessageTool(tool="mapped private message", to="to", text="text")
_OPEN = MessageTool(tool="mapped open message", to="to", text="text", public=True)
_NOTHING: tuple[Any, ...] = (None, "", [])


def read_text_log(path: Path, pattern: str, tools: ToolMap) -> Iterator[Log]:
    rows, gaps = split(plain_text(path), pattern, str(path), tools.skip)
    for log in read([rows], tools, str(path)):
        log.gaps += gaps
        yield log


def read(documents: list[Any], tools: ToolMap, place: str) -> Iterator[Log]:
    kinds = tools.log or (Rows(),)
    for document in _runs(documents, kinds, place):
        rows = _in_order(_rows(document, kinds), document)
        drafts: dict[str | None, _Draft] = {}
        # Rows of a kind that has no "run", such as a list of agents, belong to every episode.
        runs = [name_in(document.search(row.kind.run, row.data)) for row in rows]
        for run in dict.fromkeys(filter(None, runs)) or [None]:
            drafts[run] = _Draft(document, tools, run)
        for row, run in zip(rows, runs, strict=True):
            for draft in [drafts[run]] if run else drafts.values():
                if row.kind.run and not run:
                    draft.skip(row, "run", row.kind.run)
                else:
                    draft.add(row)
        logs = [draft.finish() for draft in drafts.values()]
        if not any(log.events or log.thoughts or log.agents for log in logs):
            raise _no_match(document, kinds, logs[0].gaps)
        logs[0].warnings += warnings(document, rows, kinds)
        faulty = (rows for draft in drafts.values() for rows in draft.skipped.values())
        told = {id(row.found) for rows in faulty for row in rows}
        if gap := unread(document, rows, told, logs, tools):
            for log in logs:
                log.gaps.append(gap)
        called = {e.tool for log in logs for e in log.events if isinstance(e, ToolCall)}
        if absent := sorted(tools.known - {*tools.ignore} - called):
            logs[0].warnings.append(f"the mapping finds no call of {listed(absent)}")
        yield from logs


def _runs(documents: list[Any], kinds: tuple[Rows, ...], place: str) -> Iterator[Document]:
    """The whole file if its lines or items are rows, or else each of them as a run."""
    matcher = Matcher(place)
    data = documents[0] if len(documents) == 1 else documents
    whole = Document(data, place, matcher)
    nested = isinstance(data, list) and data and all(isinstance(item, list) for item in data)
    found = [whole.search(kind.rows, data) if kind.rows else data for kind in kinds]
    if isinstance(data, dict):
        lone_row = all(not k.rows or rows is None for k, rows in zip(kinds, found, strict=True))
        as_row = Document([data], place, matcher) if lone_row else whole
        fits = any(not k.rows or as_row.search(k.rows, as_row.data) for k in kinds)
        yield as_row if fits else whole
    elif (
        data
        and isinstance(data, list)
        and (
            all(rows is None for rows in found)
            or (nested and all(not rows or rows is data for rows in found) and _holds_rows(data))
        )
    ):
        for number, item in enumerate(data, 1):
            yield Document(item, f"{place}, run {number}", matcher)
    else:
        yield whole


def _holds_rows(lists: list[list[Any]]) -> bool:
    """Not pairs such as [name, text], which are rows themselves."""
    return all(isinstance(item, dict) for inner in lists for item in inner)


def _no_match(document: Document, kinds: tuple[Rows, ...], gaps: list[str]) -> InputError:
    if gaps:
        return InputError(f"{document.place}: the mapping matches nothing: {gaps[0]}")
    data, sought = document.data, " or ".join(shown(kind.rows or "@") for kind in kinds)
    held = f"the keys {listed(data, 12)}" if isinstance(data, dict) else shown(data)
    return InputError(
        f"{document.place}: the mapping matches nothing: {sought} finds no row with content, "
        f'where the file holds {held}; mend "rows"'
    )


def _rows(document: Document, kinds: tuple[Rows, ...]) -> list[MappedRow]:
    rows = []
    for kind in kinds:
        found = document.search(kind.rows, document.data) if kind.rows else document.data
        found = found if isinstance(found, list) else [] if found is None else [found]
        for number, item in enumerate(found, 1):
            data = _groups(item, kind.pattern, document) if kind.pattern else item
            rows.append(MappedRow(kind, number, item, data))
    return rows


def _groups(item: Any, pattern: str, document: Document) -> dict[str, Any] | None:
    matches = document.matcher.all(pattern, item) if isinstance(item, str) else []
    if not matches or item[: matches[0].start()].strip():
        return None
    # Only the first match counts, so that a text cannot give itself another speaker.
    groups, rest = matches[0].groupdict(), item[matches[0].end() :]
    return {**groups, "text": f"{groups.get('text') or ''}{rest}".strip()}


def _in_order(rows: list[MappedRow], document: Document) -> list[MappedRow]:
    """Rows of one list keep the file's order. Separate lists follow the mapping's."""
    lists: dict[int, int] = {}
    keys = []
    for row in rows:
        position, outer = document.position(row.found)
        keys.append((lists.setdefault(id(outer or row.kind), len(lists)), position if outer else 0))
    rows = [rows[index] for index in sorted(range(len(rows)), key=keys.__getitem__)]
    timed = [(_time(document.search(r.kind.order, r.data)), r) for r in rows if r.kind.order]
    try:
        timed.sort(key=lambda pair: pair[0])
    except TypeError:
        raise InputError(
            f'{document.place}: the mapping\'s "order" is missing from a row, or mixes numbers '
            "and text; mend it, or take it out to keep the file's order"
        ) from None
    return [row for _, row in timed] + [row for row in rows if not row.kind.order]


def _time(given: Any) -> Any:
    """A table's numbers are text, in which 10 would come before 9."""
    if isinstance(given, list):
        return [_time(part) for part in given]
    number = isinstance(given, str) and re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", given)
    return float(given) if number else given


def _flag(given: Any) -> bool | None:
    return False if given in _NOTHING else _FLAGS.get(fold(str(given)))


def _text(given: Any) -> str | None:
    """None for a shape that holds no text. It may hold thoughts, so it is not passed on whole."""
    if isinstance(given, dict | list):
        return text_of(given) or (None if given else "")
    return None if given is None else str(given)


def _whole(given: Any) -> str | None:
    if given is None or isinstance(given, str):
        return given
    return json.dumps(given, ensure_ascii=False, default=str)


@dataclass
class _Draft:
    document: Document
    tools: ToolMap
    run: str | None
    log: Log = field(default_factory=Log)
    skipped: dict[tuple[str | None, str], list[MappedRow]] = field(default_factory=dict)
    seen: set[str] = field(default_factory=set)
    channels: dict[tuple[int, str], list[str]] = field(default_factory=lambda: defaultdict(list))
    deeds: dict[str, None] = field(default_factory=dict)
    """Tools that the mapping itself names, and so says are not messages."""

    def skip(self, row: MappedRow, key: str, expression: str) -> None:
        self._fault(row, f'give no "{key}" at {shown(expression)}, and are left out')

    def _fault(self, row: MappedRow, fault: str) -> None:
        self.skipped.setdefault((row.kind.rows, fault), []).append(row)

    def _get(self, expression: str | None, row: MappedRow) -> Any:
        return self.document.search(expression, row.data)

    def add(self, row: MappedRow) -> None:
        kind = row.kind
        if kind.pattern and row.data is None:
            return self._fault(row, "do not start with the pattern, and are left out")
        named = self._get(kind.agents, row)
        named = named.split(",") if isinstance(named, str) else named or []
        self.log.agents += filter(None, map(name_in, named if isinstance(named, list) else []))
        if not (kind.said or kind.thought or kind.tool):
            return None
        if not (sender := name_in(self._get(kind.sender, row))):
            return self.skip(row, "from", kind.sender)
        text, tool = _text(self._get(kind.said, row)), name_in(self._get(kind.tool, row))
        thought = _whole(self._get(kind.thought, row))
        if (key := self._get(kind.id, row)) not in _NOTHING:
            rest = (self._get(kind.to, row), self._get(kind.arguments, row))
            if (mark := repr((key, sender, text, tool, thought, rest))) in self.seen:
                return None
            self.seen.add(mark)
        outcome = self._get(kind.ok, row)
        ok = outcome in _NOTHING or _flag(outcome) is not False
        if thought:
            self.log.thoughts.append((sender, thought))
        if text and text.strip():
            self._message(row, sender, text, ok)
        if tool:
            self._call(row, sender, tool, ok)
        elif kind.said and text is None:
            self.skip(row, "text", kind.said)
        elif kind.tool and not kind.said:
            self._fault(
                row,
                f'give no "tool" at {shown(kind.tool)} (a constant goes in single quotes), and '
                "are left out",
            )
        return None

    def _message(self, row: MappedRow, sender: str, text: str, ok: bool) -> None:
        kind = row.kind
        to = self._get(kind.to or "to", row)
        private = kind.private
        if isinstance(private, str):
            private = _flag(self._get(private, row))
            if private is None:
                self._fault(row, 'give neither true nor false for "private"')
        if to in _NOTHING and kind.private is None and (key := privacy_key(row.data, kind)):
            self._fault(row, f'have {shown(key)} but are read as public, with no "to" or "private"')
        if to not in _NOTHING:
            to = self._recipients(to)
        elif private:
            # The list is shared, so that it gains those who write later.
            to = self.channels[id(kind), repr(self._get(kind.channel, row))]
            to += [] if sender in to else [sender]
            self.log.warnings.append(
                "private messages name no recipients, so they are taken to reach those who write "
                "in the same channel"
            )
        else:
            to = "all"
        tool = _OPEN if private is False else _PRIVATE
        self.log.events.append(ToolCall(sender, tool.tool, {"to": to, "text": text}, ok))

    def _recipients(self, given: Any) -> list[Any]:
        names: list[Any] = []
        for part in given if isinstance(given, list) else [given]:
            group = self.tools.groups.get(part) if isinstance(part, str) else None
            members = (
                self.document.search(group, self.document.data) if isinstance(group, str) else None
            )
            if members and isinstance(members, list):
                names += members
                self.log.agents += filter(None, map(name_in, members))
            else:
                names.append(name_in(part) or part)
        return names

    def _call(self, row: MappedRow, sender: str, tool: str, ok: bool) -> None:
        given = self._get(row.kind.arguments, row)
        arguments = as_object(given) if row.kind.arguments else {}
        if arguments is None and given is not None:
            arguments = {"value": given}
        if arguments is None:
            self._fault(row, f'give no "arguments" at {shown(row.kind.arguments)}')
        if compiled_expression(row.kind.tool).parsed["type"] == "literal":
            self.deeds[tool] = None
        result = _whole(self._get(row.kind.result, row))
        self.log.events.append(ToolCall(sender, tool, arguments, ok, result))

    def finish(self) -> Log:
        log, tools = self.log, self.tools
        log.id = self.run
        log.agents = list(dict.fromkeys([*log.agents, *(who for who, _ in log.thoughts if who)]))
        log.warnings = list(dict.fromkeys(log.warnings))
        log.tools = tools.model_copy(
            update={
                "messages": (*tools.messages, _PRIVATE, _OPEN),
                "ignore": (*tools.ignore, *self.deeds),
            }
        )
        if any(len(members) < 2 for members in self.channels.values()):
            log.gaps.append('a private channel has one writer, and no known reader; add "to"')
        for (source, fault), rows in self.skipped.items():
            first = rows[0].data
            has = f", which has {listed(first, 12)}" if isinstance(first, dict) else ""
            log.gaps.append(
                f"{len(rows)} row(s) of {shown(source) if source else 'the file'} {fault}; mend "
                f"the mapping for row {rows[0].number}{has}"
            )
        return log
