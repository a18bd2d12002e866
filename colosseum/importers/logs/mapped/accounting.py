"""The rows and keys of a log that may hold talk or actions, and that its mapping does not read."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from colosseum.errors import InputError
from colosseum.files.names import fold
from colosseum.files.quoting import printable
from colosseum.importers.logs import vocabulary as known
from colosseum.importers.logs.conversion import leaves
from colosseum.importers.logs.events import Log, ToolCall, ToolMap
from colosseum.importers.logs.mapping_queries import Document, compiled_expression
from colosseum.importers.logs.mapping_rows import MappedRow, Rows, name_in

UNREAD = "the mapping does not read what may be talk or actions"
_MOST_NAMED, _SENTENCE = 8, 4


@dataclass(frozen=True)
class _Place:
    """Where a value lies."""

    key: str = ""
    read: frozenset[str] | None = None
    """The keys that the mapping reads in the row around it. None outside a row."""
    deed: str | None = None
    """The key above it that names an action."""
    owned: bool = False
    """Whether the object around it names an agent."""
    kind: str = ""
    """The kind of the row around it, if the mapping passes that row over."""


def unread(
    document: Document, rows: list[MappedRow], told: set[int], logs: list[Log], tools: ToolMap
) -> str | None:
    """The gap for what a mapping leaves out. `told` has the ids of rows that have their own."""
    found = Counter(_Account(document, rows, told, logs, tools).missing())
    if not found:
        return None
    named = [f"{what} ({count})" for what, count in found.most_common(_MOST_NAMED)]
    more = f" and {len(found) - len(named)} more" if len(found) > len(named) else ""
    return f'{UNREAD}: {", ".join(named)}{more}; read each under "log", or list it under "skip"'


def _ends(node: Any) -> Iterator[str]:
    """The keys at which an expression's paths end."""
    if isinstance(node, dict):
        if node["type"] == "field":
            yield node["value"]
        for child in node["children"][-1 if node["type"] == "subexpression" else 0 :]:
            yield from _ends(child)


@lru_cache(maxsize=256)
def _keys_read(kind: Rows) -> frozenset[str]:
    given = [kind.said, *kind.model_dump(exclude={"pattern"}).values()]
    parsed = [compiled_expression(each).parsed for each in given if isinstance(each, str)]
    whole = ["@"] if kind.pattern or "@" in (kind.said, kind.arguments) else []
    return frozenset([*whole, *(key for node in parsed for key in _ends(node))])


class _Account:
    def __init__(
        self,
        document: Document,
        rows: list[MappedRow],
        told: set[int],
        logs: list[Log],
        tools: ToolMap,
    ) -> None:
        self._document, self._skipped_keys, self._skipped = document, set(tools.skip), set(told)
        for expression in tools.skip:
            found = document.search(expression, document.data)
            items = found if isinstance(found, list) else [found]
            self._skipped |= {id(item) for item in items if isinstance(item, dict | list)}
        self._rows: dict[int, frozenset[str]] = defaultdict(frozenset)
        for row in rows:
            self._rows[id(row.found)] |= _keys_read(row.kind)
        self._kinds = {row.kind for row in rows}
        calls = [event for log in logs for event in log.events if isinstance(event, ToolCall)]
        texts = [value for call in calls for _, value in leaves([call.arguments, call.result])]
        texts += [text for log in logs for _, text in log.thoughts]
        texts += [row.found for row in rows]
        for row in (row for row in rows if isinstance(row.found, dict)):
            texts += [row.found.get(key) for key in self._rows[id(row.found)]]
        self._texts = {text.strip() for text in texts if isinstance(text, str)}
        names = [*(call.sender for call in calls), *(n for log in logs for n in log.agents)]
        self._outsiders = {*known.OUTSIDERS, *(fold(n) for n, to in tools.names.items() if not to)}
        self._team = {fold(name) for name in names if name} - self._outsiders - {""}

    def missing(self) -> Iterator[str]:
        waiting = [(self._document.data, _Place())]
        while waiting:
            value, place = waiting.pop()
            if id(value) in self._skipped and isinstance(value, dict | list | str):
                continue
            if isinstance(value, dict | list) and id(value) in self._rows:
                place = _Place(read=self._rows[id(value)])
                if "@" in self._rows[id(value)] or isinstance(value, list):
                    continue
            if isinstance(value, list):
                waiting += [(item, place) for item in value]
            elif not isinstance(value, dict):
                if self._is_evidence(value, place):
                    key = printable(place.deed or place.key or "lines", 60)
                    yield f'"{key}"{place.kind and f" in rows of {place.kind}"}'
            elif id(value) not in self._rows and self._is_from_outside(value):
                continue
            elif what := self._passed_over(value, place):
                yield what
            else:
                waiting += self._inside(value, place)

    def _inside(self, value: dict[Any, Any], place: _Place) -> Iterator[tuple[Any, _Place]]:
        owned = any(self._is_agent(inner) for inner in value.values())
        kind = place.kind or ("" if place.read else _kind_of(value))
        place = replace(place, owned=owned, kind=kind)
        for entry, (name, inner) in zip(self._document.entries(value), value.items(), strict=True):
            key, parts = str(name), known.words_of(str(name))
            if key in self._skipped_keys or key in (place.read or ()):
                continue
            if entry is not None and id(entry) in self._rows:
                yield entry, place
            elif self._is_agent(key):
                yield inner, replace(place, owned=True)
            elif parts[-1] not in known.ASIDES and not {"reasoning", "prompt"} & {*parts}:
                deed = place.deed or (key if known.is_deed(key) else None)
                yield inner, replace(place, key=key, deed=deed)

    def _is_agent(self, value: Any) -> bool:
        return isinstance(value, str) and len(value) < 200 and fold(value) in self._team

    def _is_from_outside(self, row: dict[Any, Any]) -> bool:
        """Whether a row is a prompt, a tool's answer or the like, by its likeliest sender."""
        given = {fold(str(key)): value for key, value in row.items() if value}
        sender = next((given[key] for key in known.SENDERS if key in given), None)
        sender = sender.get("kind") if isinstance(sender, dict) else sender
        return isinstance(sender, str) and fold(sender) in self._outsiders

    def _passed_over(self, row: dict[Any, Any], place: _Place) -> str | None:
        """A row that is an action by its kind, or has text where the mapping's own rows do."""
        if place.read is not None:
            return None
        if (kind := _kind_of(row)) and known.is_deed(kind):
            return f"rows of {kind}"
        for each in self._kinds:
            try:
                text = self._document.search(each.said, row)
                sender = text and name_in(self._document.search(each.sender, row))
            except InputError:
                continue
            if sender and isinstance(text, str) and text.strip() not in self._texts:
                return f"rows {kind and f'of {kind} '}with text from {printable(sender, 60)}"
        return None

    def _is_evidence(self, value: Any, place: _Place) -> bool:
        if value is None or value == "" or isinstance(value, bool):
            return False
        if not isinstance(value, str):
            return bool(place.deed)
        spoken = len(value.split(None, _SENTENCE)) >= _SENTENCE or (
            len(value) > _SENTENCE and not value.isascii()
        )
        if place.deed and not spoken:
            return True
        if not value.strip() or value.strip() in self._texts:
            return False
        prefixed = self._is_agent(value[:200].partition(":")[0]) and ":" in value
        near = bool(place.deed) or place.owned or place.read is not None
        return known.words_of(place.key)[-1] in known.TALK or prefixed or (spoken and near)


def _kind_of(row: dict[Any, Any]) -> str:
    for key in ("type", "event_type", "event", "kind", "action"):
        if isinstance(kind := row.get(key), str) and 0 < len(kind) <= 40 and " " not in kind:
            return f'{key} "{printable(kind)}"'
    return ""
