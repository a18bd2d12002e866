"""Amounts of work: points, and time as Jira and people write it."""

import re
from statistics import median

from colosseum.files.names import fold, is_missing
from colosseum.files.numbers import readings
from colosseum.files.tables import Row, Table
from colosseum.importers.jira.words import HOURS_PER, NOTHING

_PART = re.compile(r"([0-9]++(?:[.,][0-9]++)?)\s*+([^\W\d]++)\.?[\s,]*+")
_CLOCK = re.compile(r"([0-9]{1,4})[:h]([0-5][0-9])(?::([0-5][0-9]))?")
_MOST = 10**9


def is_blank(text: str) -> bool:
    """Whether a cell is empty or holds a stand-in, Jira's own included."""
    return is_missing(text) or fold(text) in NOTHING


def amount(table: Table, row: Row, header: str) -> float | None:
    """A number that is not negative, or None for a blank."""
    if is_blank(row.value(header)):
        return None
    return _in_range(table.number(row, header) or 0.0, row, header)


def hours(table: Table, row: Row, header: str, unit: float) -> float | None:
    """The hours in `1d 4h`, `1:30` or a bare number of `unit` hours, or None for a blank."""
    text = row.value(header)
    if is_blank(text):
        return None
    if found := readings(text):
        # Jira counts whole minutes, so 14,400 seconds cannot be 14.4.
        minutes = [n for n in found.values() if n % 60 == 0] if unit < 1 / 60 else []
        number = minutes[0] if minutes else table.number(row, header) or 0.0
        return round(_in_range(number, row, header) * unit, 9)
    if clock := _CLOCK.fullmatch(text):
        return sum(int(part or 0) / 60**place for place, part in enumerate(clock.groups()))
    parts = _PART.findall(text) if len(text) < 100 and not _PART.sub("", text) else []
    if not parts or any(fold(word) not in HOURS_PER for _, word in parts):
        raise row.wrong(header, 'a number, or a time such as "1d 4h"')
    total = sum((table.number(row, header, n) or 0) * HOURS_PER[fold(word)] for n, word in parts)
    return round(_in_range(total, row, header), 9)


def looks_like_hours(table: Table, header: str) -> bool:
    """Whether a column's bare numbers are too small to be Jira's seconds."""
    each = (max(readings(row.value(header)).values(), default=0) for row in table.rows)
    numbers = [number for number in each if number > 0]
    return bool(numbers) and median(numbers) < 60


def _in_range(number: float, row: Row, header: str) -> float:
    if not 0 <= number <= _MOST:
        raise row.wrong(header, f"a number from 0 to {_MOST:,}")
    return number
