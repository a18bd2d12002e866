"""Reads a value that a model wrote as JSON or as a Python literal. Nothing is ever evaluated."""

import ast
import json
import re
import warnings
from collections.abc import Iterable
from typing import Any

from colosseum.llm.replies import MAX_REPLY_CHARS, safe

MAX_DEPTH = 20
_LARGEST = 1e300
_WORDS = {"true": True, "false": False, "null": None}
_FENCE = re.compile(r"```[a-z]*(.*)```", re.DOTALL | re.IGNORECASE)
_TOO_DEEP = "it is nested too deeply"


def literal(text: str) -> Any:
    """Plain data with text for keys. ValueError says, to the model, why there is none."""
    if len(text) > MAX_REPLY_CHARS:
        raise ValueError(f"it has over {MAX_REPLY_CHARS:,} characters")
    text = safe(text).strip()
    if text.endswith("```") and (fenced := _FENCE.fullmatch(text)):
        text = fenced[1].strip()
    try:
        return _checked(json.loads(text, strict=False, object_pairs_hook=_mapping))
    except json.JSONDecodeError as error:
        complaint = f"it is not valid JSON ({error})"
    except RecursionError:
        raise ValueError(_TOO_DEEP) from None
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text, mode="eval")
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise ValueError(complaint) from None
    return _checked(_plain(tree.body, 0))


def _plain(node: ast.expr | None, depth: int) -> Any:
    if depth > MAX_DEPTH:
        raise ValueError(_TOO_DEEP)
    match node:
        case ast.Constant(value=str() | int() | float() | None as value):
            return value
        case ast.Name(id=word) if word in _WORDS:
            return _WORDS[word]
        case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, ast.Constant(int() | float() as size)):
            return -size if isinstance(sign, ast.USub) else size
        case ast.List(parts) | ast.Tuple(parts):
            return [_plain(part, depth + 1) for part in parts]
        case ast.Dict(keys, values):
            pairs = zip(keys, values, strict=True)
            return _mapping((_plain(k, depth + 1), _plain(v, depth + 1)) for k, v in pairs)
    raise ValueError("it may hold only quoted text and plain numbers: no names, sums or calls")


def _mapping(pairs: Iterable[tuple[Any, Any]]) -> dict[str, Any]:
    merged: dict[str, Any] = {}
    for key, value in pairs:
        if type(key) not in (str, int):
            raise ValueError("its keys must be text")
        if (name := str(_checked(key))) in merged:
            raise ValueError(f"the key {json.dumps(name[:80])} is given twice")
        merged[name] = value
    return merged


def _checked(value: Any, depth: int = 0) -> Any:
    if depth > MAX_DEPTH:
        raise ValueError(_TOO_DEEP)
    if isinstance(value, dict):
        return {key: _checked(part, depth + 1) for key, part in value.items()}
    if isinstance(value, list):
        return [_checked(part, depth + 1) for part in value]
    if isinstance(value, int | float) and not abs(value) < _LARGEST:
        raise ValueError("it holds NaN or a number that is too large")
    return safe(value) if isinstance(value, str) else value
