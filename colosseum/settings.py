"""Nested settings by dotted key, as they are typed: `env`, `env.agents`, `model.name`."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

_MODEL_NAME = re.compile(r"model\d*\.(extra\..*)?name$")


def leaves(data: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each value inside nested mappings, after its dotted key."""
    for key, value in data.items():
        if isinstance(value, Mapping):
            yield from leaves(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def flatten(data: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """The settings that are set, as they are typed: `env.name` is `env`, but `model.name` stays."""
    return {
        key if _MODEL_NAME.search(key) else re.sub(r"(^|\.)name$", "", key): value
        for key, value in leaves(data, prefix)
        if value is not None
    }


def assign(settings: dict[str, Any], key: str, value: Any) -> None:
    """Set one dotted key. A bare name stands for `name`, so `env` can have `env.agents` too."""
    head, dot, rest = key.partition(".")
    present = settings.get(head)
    if dot or isinstance(value, Mapping):
        named = {} if present is None else {"name": present}
        inner = dict(present) if isinstance(present, Mapping) else named
        settings[head] = inner
        for inner_key, each in {rest: value}.items() if dot else value.items():
            assign(inner, str(inner_key), each)
    elif isinstance(present, dict) or (head == "model" and isinstance(value, str)):
        settings[head] = {**(present or {}), "name": value}
    else:
        settings[head] = value


def nested(*layers: Mapping[str, Any]) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for key, value in (item for layer in layers for item in layer.items()):
        assign(settings, key, value)
    return settings
