"""The client of a dry run. It sends nothing: real prompts get made-up replies of usual size."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from colosseum.llm.cache import Cache, Call, call_key
from colosseum.llm.catalog import Price, price, reasons, route
from colosseum.llm.handle import ModelHandle
from colosseum.llm.model import Model
from colosseum.llm.settings import ModelSettings
from colosseum.llm.tools import ModelToolCall

MESSAGE_CHARS = 300
CALL_CHARS = 60
"""A tool call's name and wrapping."""
CHARS_PER_TOKEN = 3.5
REASONING_TOKENS = {
    "minimal": (0, 50, 300),
    "low": (100, 400, 1500),
    "medium": (300, 1200, 5000),
    "high": (1000, 4000, 16000),
}
"""For one call: few, usual and many. These are assumptions, and a pilot gives your model's own."""


@dataclass(frozen=True)
class MadeUp:
    """One call of a dry run."""

    settings: ModelSettings
    call: Call

    @property
    def reply_tokens(self) -> tuple[int, int, int]:
        """Few, usual and many, with the reasoning that is billed but not shown."""
        settings, said = self.settings, self.call.completion_tokens
        effort = settings.reasoning_effort or "medium"
        thought = REASONING_TOKENS.get(effort, REASONING_TOKENS["high"])
        low, usual, high = thought if reasons(settings) else (0, 0, 0)
        most = settings.max_tokens or 10**9
        return min(most, said // 3 + low), min(most, said + usual), min(most, 3 * said + high)

    @property
    def costs(self) -> tuple[float, float, float] | None:
        """Short talk and cached prompts may halve a prompt; long talk and repairs may double it."""
        if (rates := price(self.settings)) is None:
            return None
        prompt, (low, usual, high) = self.call.prompt_tokens, self.reply_tokens
        return rates.of(prompt / 2, low), rates.of(prompt, usual), rates.of(2 * prompt, high)


class DryRunClient:
    def __init__(self, kept: Cache | None = None) -> None:
        """The calls that are `kept` get their real replies, and cost nothing."""
        self._kept = kept
        self._handles: list[tuple[ModelSettings, Model]] = []

    def made_up(self) -> list[MadeUp]:
        calls = ((settings, call) for settings, own in self._handles for call in own.calls())
        return [MadeUp(settings, call) for settings, call in calls if not call.key]

    def reused(self) -> int:
        """How many calls had a kept reply."""
        return sum(bool(call.key) for _, own in self._handles for call in own.calls())

    def model(
        self, settings: ModelSettings, *, user: str, seed: int | None = None, repeat: int = 0
    ) -> Model:
        route(settings)
        rates = price(settings)

        async def fetch(
            messages: list[dict[str, Any]], schema: dict[str, Any] | None, _: object, **more: Any
        ) -> Call:
            tools = more.get("tools")
            if self._kept:
                asker, draw = (user, seed, repeat), more.get("draw", "")
                key = call_key(settings.identity(), asker, messages, schema, draw, tools)
                if call := self._kept.reusable(key, messages):
                    return call
            return _made_up_call(settings, rates, messages, schema, tools, more.get("sample", ()))

        self._handles.append((settings, handle := ModelHandle(settings, user, fetch)))
        return handle


def _made_up_call(
    settings: ModelSettings,
    rates: Price | None,
    messages: list[dict[str, Any]],
    schema: dict[str, Any] | None,
    tools: list[dict[str, Any]] | None,
    sample: Sequence[ModelToolCall],
) -> Call:
    text = "" if tools else json.dumps(_filled(schema or {"type": "string"}))
    prompt = len(json.dumps(tools or schema))
    for message in messages:
        prompt += len(message["content"] or "")
        for call in message.get("tool_calls", ()):
            prompt += CALL_CHARS + len(call["function"]["arguments"])
    reply = len(text) + sum(CALL_CHARS + len(call.arguments) for call in sample)
    tokens = round(prompt / CHARS_PER_TOKEN), round(reply / CHARS_PER_TOKEN)
    return Call(
        model=settings.require_name(),
        text=text,
        cut_off=False,
        served_by=None,
        prompt_tokens=tokens[0],
        completion_tokens=tokens[1],
        cost_usd=rates.of(*tokens) if rates else None,
        errors={},
        sent={},
        notes=(),
        tool_calls=tuple(sample),
        reasoning="word " * MESSAGE_CHARS if reasons(settings) else "",
    )


def _filled(schema: dict[str, Any]) -> Any:
    """The first choice for everything, and one item in each list that cites nothing."""
    if "enum" in schema:
        return schema["enum"][0]
    if "anyOf" in schema:
        return _filled(schema["anyOf"][0])
    match schema.get("type"):
        case "object":
            return {name: _filled(part) for name, part in schema.get("properties", {}).items()}
        case "array":
            item = schema.get("items", {})
            cites = item.get("type") == "integer" or "citations" in item.get("properties", ())
            return [] if cites else [_filled(item)]
        case "string":
            return ("word " * MESSAGE_CHARS)[: min(MESSAGE_CHARS, schema.get("maxLength", 10**6))]
        case "boolean":
            return False
    return schema.get("minimum", 1)
