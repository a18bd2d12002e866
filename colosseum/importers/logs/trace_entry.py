"""A mapping from a log, whose fields are checked as they are read."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import Any

from pydantic.alias_generators import to_snake

from colosseum.errors import InputError
from colosseum.files.json_text import parse_json
from colosseum.files.python_text import parse_literal
from colosseum.files.quoting import shown


class Entry:
    """Null and absent fields are alike. A field of the wrong kind is an InputError."""

    def __init__(self, value: Any, place: str) -> None:
        if not isinstance(value, dict):
            raise InputError(f"{place}: found {shown(value)}; expected a mapping")
        self.fields: dict[str, Any] = value
        self.place = place

    def get(self, key: str) -> Any:
        return self.fields.get(key)

    def wrong(self, key: str, expected: str) -> InputError:
        found = shown(self.fields[key]) if key in self.fields else "missing"
        return InputError(f"{self.place}: {shown(key)} is {found}; expected {expected}")

    def text(self, key: str) -> str | None:
        value = self.get(key)
        if value is None or isinstance(value, str):
            return value
        raise self.wrong(key, "text")

    def label(self, key: str) -> str | None:
        """A name or an id, which may be written as a whole number."""
        value = self.get(key)
        whole = type(value) is int or (type(value) is float and value.is_integer())
        return str(int(value)) if whole else self.text(key) or None

    def name(self, key: str) -> str:
        """A label that must be there."""
        if (value := self.label(key)) is None:
            raise self.wrong(key, "a name or an id")
        return value

    def number(self, key: str, default: float | None = None) -> float:
        value = default if self.get(key) is None else self.get(key)
        if isinstance(value, bool) or not isinstance(value, int | float):
            raise self.wrong(key, "a number")
        return float(value)

    def names(self, key: str) -> list[str]:
        values = self._list(key)
        if not all(isinstance(value, str) and value for value in values):
            raise self.wrong(key, "a list of names")
        return values

    def child(self, key: str) -> "Entry":
        value = self.get(key)
        return Entry({} if value is None else value, f"{self.place}, {key}")

    def children(self, key: str) -> list["Entry"]:
        return entries(self._list(key), f"{self.place}, {key}")

    def _list(self, key: str) -> list[Any]:
        value = self.get(key)
        if value is None or isinstance(value, list):
            return value or []
        raise self.wrong(key, "a list")

    def time(self, key: str) -> float:
        """A moment to sort by: a date, a number in any one unit, or seconds and nanoseconds."""
        match self.get(key):
            case int(number) | float(number):
                return number
            case [int(seconds), int(nanoseconds)]:
                return seconds * 10**9 + nanoseconds
        try:
            text = self.text(key) or ""
            if text.isdecimal():
                return int(text)
            time = datetime.fromisoformat(text)
        except ValueError:
            raise self.wrong(key, "a time such as 2026-01-31T09:30:00+00:00") from None
        return time.replace(tzinfo=time.tzinfo or UTC).timestamp()

    def in_snake_case(self) -> "Entry":
        return Entry({to_snake(str(key)): value for key, value in self.fields.items()}, self.place)


def _held(value: Any, wrappers: tuple[str, ...]) -> list[Any] | None:
    if isinstance(value, dict):
        return next((value[key] for key in wrappers if isinstance(value.get(key), list)), None)
    return value if isinstance(value, list) else None


def first_record(document: Any, *wrappers: str) -> dict[str, Any]:
    """The first that `records` would give, or an empty one."""
    while held := _held(document, wrappers):
        document = held[0]
    return document if isinstance(document, dict) else {}


def records(documents: Iterable[Any], place: str, *wrappers: str) -> Iterator[Entry]:
    """Each mapping, whether it is alone, in a list, or in a list under one of these keys."""

    def within(value: Any, at: str) -> Iterator[Entry]:
        if (held := _held(value, wrappers)) is None:
            yield Entry(value, at)
        for number, item in enumerate(held or (), 1):
            yield from within(item, f"{at}, item {number}")

    for number, document in enumerate(documents, 1):
        yield from within(document, place if number == 1 else f"{place}, record {number}")


def entries(values: Any, place: str) -> list[Entry]:
    if not isinstance(values, list):
        raise InputError(f"{place}: found {shown(values)}; expected a list")
    return [Entry(value, f"{place}, item {n}") for n, value in enumerate(values, 1)]


def unpacked(value: Any) -> Any:
    """What a string of JSON holds, or None if it is broken. Other values are left as they are."""
    if not isinstance(value, str):
        return value
    try:
        documents = [document for _, document in parse_json(value, "")]
    except InputError:
        return None
    return documents[0] if len(documents) == 1 else None


def decoded(value: Any) -> Any:
    """The data in a string of JSON or a Python literal, perhaps twice encoded, or else the text."""
    while isinstance(value, str) and value.lstrip().startswith(("{", "[", '"')):
        if (inner := unpacked(value)) is None:
            try:
                return parse_literal(value, "") if value.startswith(("{'", "[{'")) else value
            except InputError:
                break
        value = inner
    return value


def arguments_in(value: Any) -> dict[str, Any] | None:
    """A call's arguments from a mapping or a string of JSON. None if they cannot be read."""
    found = {} if value == "" else unpacked(value)
    return found if isinstance(found, dict) else None


def texts_in(value: Any) -> Iterator[str]:
    """Every text in some data, and in the JSON that its strings hold."""
    waiting = [value]
    while waiting:
        value = decoded(waiting.pop())
        if isinstance(value, str):
            yield value
        elif isinstance(value, dict | list):
            waiting += value.values() if isinstance(value, dict) else value


class Known:
    """The texts that a reader understood, against which the rest of a log is checked."""

    def __init__(self, data: Any) -> None:
        self._texts = set(texts_in(data))

    def lacks(self, texts: Iterable[str]) -> bool:
        """Whether one of them is prose that is found nowhere else. Ids and labels are no prose."""
        return any(
            (len(text.split(maxsplit=2)) > 2 or (len(text) > 5 and not text.isascii()))
            and text not in self._texts
            and not any(text.strip() in known for known in self._texts)
            for text in texts
        )
