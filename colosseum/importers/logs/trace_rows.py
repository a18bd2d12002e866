"""A span as any tracing product stores it, and the messages that its attributes spell out."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from colosseum.importers.logs.blocks import first_of
from colosseum.importers.logs.trace_entry import decoded


@dataclass
class Row:
    trace: str
    id: str
    parent: str | None
    start: float
    name: str = ""
    kind: str | None = None
    """In the product's own word."""
    failed: bool = False
    input: Any = None
    output: Any = None
    attributes: dict[str, Any] = field(default_factory=dict)
    """With dotted names."""
    metadata: dict[str, Any] = field(default_factory=dict)
    session: str | None = None

    def get(self, *names: str) -> Any:
        return first_of(self.attributes, *names)


def flattened(value: Any, path: str = "") -> dict[str, Any]:
    """Nested attributes under dotted names. A mapping or a list is also kept whole."""
    flat = {path: value} if path and value is not None else {}
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            flat |= flattened(inner, f"{path}.{key}" if path else str(key))
    return flat


def mapping_in(value: Any) -> dict[str, Any]:
    found = decoded(value)
    return found if isinstance(found, dict) else {}


def _groups(attributes: dict[str, Any], prefix: str) -> list[dict[str, Any]]:
    """The attributes `prefix` + `N.name`, for each N in order."""
    groups: dict[str, dict[str, Any]] = defaultdict(dict)
    for key, value in attributes.items():
        if key.startswith(prefix):
            number, _, name = key.removeprefix(prefix).partition(".")
            if number.isdecimal() and name:
                groups[number.zfill(9)][name] = value
    return [groups[number] for number in sorted(groups)]


def _last_names(group: dict[str, Any]) -> dict[str, Any]:
    return {key.rpartition(".")[2]: v for key, v in group.items() if key != "tool_call.function"}


def numbered(row: Row, prefix: str) -> list[dict[str, Any]]:
    """Messages that OpenInference or OpenLLMetry spread over many attributes."""
    messages = []
    for group in _groups(row.attributes, prefix):
        fields = {key.removeprefix("message."): value for key, value in group.items()}
        fields["tool_calls"] = [_last_names(call) for call in _groups(fields, "tool_calls.")]
        parts = [_last_names(part) for part in _groups(fields, "contents.")]
        fields["content"] = [p for p in parts if p.get("type") != "tool_use"] or fields.get(
            "content"
        )
        if not fields["content"]:
            texts = [v for k, v in fields.items() if re.fullmatch(r"content\.\d+", k)]
            fields["content"] = "\n".join(map(str, texts)) if texts else fields["content"]
        if name := fields.get("function_call_name"):
            arguments = fields.get("function_call_arguments_json")
            fields["function_call"] = {"name": name, "arguments": arguments}
        messages.append(fields)
    return messages
