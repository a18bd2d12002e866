"""A mapping's JMESPath expressions and regular expressions, checked and run."""

import math
import time
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

import jmespath
import regex
from jmespath.exceptions import JMESPathError
from jmespath.functions import Functions, signature

from colosseum.errors import InputError
from colosseum.files import limits
from colosseum.files.quoting import printable, shown

_REPEAT = regex.compile(r"(\)?)\s*\{([0-9]{1,20})")


@lru_cache(maxsize=256)
def compiled_pattern(pattern: str) -> Any:
    """Raises ValueError with the reason."""
    # The library writes counted repeats out when it compiles, which no timeout covers.
    counts = [(bool(group), max(int(count), 1)) for group, count in _REPEAT.findall(pattern)]
    longest = max((count for group, count in counts if not group), default=1)
    if longest * math.prod(count for group, count in counts if group) > limits.MAX_PATTERN_REPEATS:
        raise ValueError("the pattern's counted repeats are too large; use + or * for them")
    try:
        return regex.compile(pattern, regex.MULTILINE)
    except (regex.error, RecursionError, ValueError, KeyError) as error:
        raise ValueError(f"{shown(pattern)} is not a regular expression ({error})") from None


@lru_cache(maxsize=256)
def compiled_expression(expression: str) -> Any:
    """Raises ValueError with the reason."""
    try:
        return jmespath.compile(expression)
    except (JMESPathError, RecursionError) as error:
        column = getattr(error, "lex_position", getattr(error, "lexer_position", 0)) + 1
        raise ValueError(
            f"{shown(expression)} is not JMESPath, at character {column}; put a key with spaces "
            "or signs in double quotes, and a constant in single quotes"
        ) from None


class Matcher:
    """Runs patterns on one file, within an allowance of processor time that grows with its text."""

    def __init__(self, place: str) -> None:
        self._place = place
        self._left = limits.PATTERN_SECONDS

    def all(self, pattern: str, text: str) -> list[Any]:
        self._left += len(text) * limits.PATTERN_SECONDS_PER_CHARACTER
        start = time.process_time()
        try:
            return list(compiled_pattern(pattern).finditer(text, timeout=max(self._left, 0.001)))
        except (TimeoutError, MemoryError):
            raise InputError(
                f"{self._place}: the pattern {shown(pattern)} takes too long on this text; start "
                "it with ^, and put no repeat inside a repeat, as in (a+)+"
            ) from None
        finally:
            self._left -= time.process_time() - start


def _within(value: Any) -> Iterator[tuple[Any, Any, Any]]:
    """Each value in the file's order, with the nearest mapping and outermost list around it."""
    waiting = [(value, None, None)]
    while waiting:
        yield (found := waiting.pop())
        item, holder, outer = found
        if isinstance(item, dict):
            waiting += [(inner, item, outer) for inner in reversed(item.values())]  # type: ignore[misc]
        elif isinstance(item, list):
            waiting += [(inner, holder, outer or item) for inner in reversed(item)]  # type: ignore[misc]


class Document(Functions):  # type: ignore[misc]
    """One run's data. JMESPath cannot look outside a row, so a few functions are added that do."""

    def __init__(self, data: Any, place: str, matcher: Matcher) -> None:
        self.data, self.place, self.matcher = data, place, matcher
        self._row: Any = None
        self._entries: dict[int, tuple[Any, list[dict[str, Any]]]] = {}
        self._options = jmespath.Options(custom_functions=self)
        # Equal short strings and numbers can be one object, so they have no position of their own.
        self._places = {
            id(item): (position, holder, outer)
            for position, (item, holder, outer) in enumerate(_within(data))
            if isinstance(item, dict | list) or (isinstance(item, str) and len(item) > 1)
        }

    def search(self, expression: str | None, row: Any) -> Any:
        if expression is None:
            return None
        self._row = row
        try:
            return compiled_expression(expression).search(row, self._options)
        except (ValueError, TypeError, ArithmeticError, RecursionError) as error:
            if isinstance(error, InputError):
                raise
            raise InputError(
                f"{self.place}: the mapping's {shown(expression)} fails here "
                f'({printable(str(error), 200)}); mend it, or leave such rows out under "rows"'
            ) from None

    def position(self, row: Any) -> tuple[int, list[Any] | None]:
        """Where a row is in the file, and the outermost list that holds it, if any does."""
        position, _, outer = self._places.get(id(row), (0, None, None))
        return position, outer

    def entries(self, value: dict[Any, Any]) -> Sequence[dict[str, Any] | None]:
        """The row that `items` made of each of an object's keys, or None for each."""
        return self._entries[id(value)][1] if id(value) in self._entries else [None] * len(value)

    @signature()  # type: ignore[untyped-decorator]
    def _func_root(self) -> Any:
        return self.data

    @signature()  # type: ignore[untyped-decorator]
    def _func_row(self) -> Any:
        return self._row

    @signature({"types": []})  # type: ignore[untyped-decorator]
    def _func_parent(self, value: Any) -> Any:
        return self._places.get(id(value), (0, None, None))[1]

    @signature({"types": ["object", "null"]})  # type: ignore[untyped-decorator]
    def _func_items(self, value: dict[str, Any] | None) -> Any:
        if value is None:
            return None
        if id(value) not in self._entries:
            # The object is kept, so that its id passes to no other.
            self._entries[id(value)] = value, [{"key": k, "value": v} for k, v in value.items()]
        return self._entries[id(value)][1]

    @signature({"types": ["string"]}, {"types": ["string", "null"]})  # type: ignore[untyped-decorator]
    def _func_find(self, pattern: str, text: str | None) -> str | None:
        found = self.matcher.all(pattern, text or "")
        return "\n".join(match[1 if match.re.groups else 0] or "" for match in found) or None
