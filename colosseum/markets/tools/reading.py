"""Reads the parts of a submission. Each ValueError is worded for the agent that wrote it."""

import json
import re
from collections.abc import Iterable
from typing import Any

_NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?", re.ASCII)
_LARGEST = 1e15
"""Beyond this, a float no longer tells whole numbers apart."""
_LISTED = 12


def shown(value: Any) -> str:
    """A value as an error quotes it: short, and on one line."""
    text = json.dumps(value, ensure_ascii=False, default=str)
    return text if len(text) <= 60 else f"{text[:57]}..."


def number(value: Any, what: str) -> float:
    """A finite number, which may be in quotes."""
    found = value
    if isinstance(value, str) and _NUMBER.fullmatch(value.strip()):
        found = float(value)
    if isinstance(found, bool) or not isinstance(found, int | float):
        raise ValueError(f"{what} is {shown(value)}; expected a number")
    if not abs(found) < _LARGEST:
        raise ValueError(f"{what} is {shown(value)}; expected a number of ordinary size")
    return float(found)


def whole(value: Any, what: str) -> int:
    if not (found := number(value, what)).is_integer():
        raise ValueError(f"{what} is {shown(value)}; expected a whole number")
    return int(found)


def known(key: Any, valid: Iterable[str], what: str) -> str:
    """The valid name that `key` spells, whatever its case and spaces. `what` is a noun."""
    names = list(valid)
    if type(key) in (str, int):
        if key in names:
            return str(key)
        bare = _bare(str(key))
        if len(alike := [name for name in names if _bare(name) == bare]) == 1:
            return alike[0]
    listed = names if len(names) <= _LISTED else [*names[: _LISTED - 1], "...", names[-1]]
    raise ValueError(f"unknown {what} {shown(key)}; expected one of {', '.join(listed)}")


def _bare(name: str) -> str:
    return re.sub(r"[\s_]", "", name).casefold()
