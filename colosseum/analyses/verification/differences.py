"""Finds the first place at which stored data differs from the same data made again."""

import csv
import json
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path
from typing import Any

from colosseum.files.quoting import printable

_ABSENT = object()


def first_difference(stored: Any, again: Any) -> str | None:
    return next(_differences(stored, again, ""), None)


def _differences(stored: Any, again: Any, place: str) -> Iterator[str]:
    if stored == again:
        return
    if isinstance(stored, dict) and isinstance(again, dict):
        for key in {**stored, **again}:
            # Attempts that got no reply are not stored as calls, so they cannot be counted again.
            if not (key == "errors" and "usage[" in place):
                inner = f"{place}.{key}" if place else key
                yield from _differences(stored.get(key, _ABSENT), again.get(key, _ABSENT), inner)
    elif isinstance(stored, list) and isinstance(again, list):
        for index, (old, new) in enumerate(zip_longest(stored, again, fillvalue=_ABSENT)):
            yield from _differences(old, new, f"{place}[{index}]")
    else:
        name = printable(place or "it")
        yield f"{name} is {_shown(stored)}, but comes out as {_shown(again)}"


def _shown(value: Any) -> str:
    return "nothing" if value is _ABSENT else printable(json.dumps(value, ensure_ascii=False), 200)


def table_difference(stored: Path, again: Path) -> str | None:
    """For a CSV or JSON file that a study wrote."""
    if not stored.is_file():
        return "it is missing"
    if stored.read_bytes() == again.read_bytes():
        return None
    try:
        if stored.suffix == ".json":
            return first_difference(*(json.loads(each.read_bytes()) for each in (stored, again)))
        for number, (old, new) in enumerate(zip_longest(_rows(stored), _rows(again)), 2):
            if found := first_difference(old or {}, new or {}):
                return f"row {number}: {found}"
    except (ValueError, RecursionError, csv.Error) as error:
        return f"it cannot be read ({error})"
    return None


def _rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file, restkey="an extra column"))
