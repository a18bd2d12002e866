"""Takes the tool calls out of litellm's message, with all that providers want back."""

import json
from typing import Any

from colosseum.llm.redaction import redact_reply
from colosseum.llm.replies import MAX_REPLY_CHARS, safe

MAX_CALLS = 200
MAX_ECHO_CHARS = 1_000_000


def tool_parts(
    message: dict[str, Any], secrets: list[str]
) -> tuple[list[dict[str, Any]], dict[str, Any], list[str]]:
    """The fields of each `ToolCall`, the reply's `echo`, and notes on what was left out."""
    calls, notes, room = [], [], 2 * MAX_REPLY_CHARS
    given = message.get("tool_calls") or []
    if not given and message.get("function_call"):
        given = [{"function": message["function_call"]}]
    if len(given) > MAX_CALLS:
        notes.append(f"a reply of over {MAX_CALLS} tool calls was capped")
    for call in given[:MAX_CALLS]:
        function = call.get("function") or {}
        arguments = redact_reply(str(function.get("arguments") or ""), secrets)
        if len(arguments) > (most := min(max(room, 1000), MAX_REPLY_CHARS)):
            # The mark keeps what is left from being read as if it were whole.
            arguments = f"(too long) {arguments[: most // 100]}"
            notes.append("a tool call's overlong arguments were left out")
        room -= len(arguments)
        # litellm carries Gemini's signature here; Gemini's OpenAI interface, in `extra_content`.
        echo = _signed(call, "thought_signature") | _fields(call, "extra_content")
        name = redact_reply(str(function.get("name") or ""), secrets)[:200]
        fields = {"id": str(call.get("id") or ""), "name": name, "arguments": arguments}
        calls.append(fields | {"echo": echo})
    echo = _fields(message, "thinking_blocks", "reasoning_items")
    echo = (echo or _fields(message, "reasoning_content")) | _signed(message, "thought_signatures")
    if len(json.dumps([echo, calls], default=str)) > MAX_ECHO_CHARS:
        echo, calls = {}, [call | {"id": "", "echo": {}} for call in calls]
        notes.append("a reply's overlong reasoning was not shown to the model again")
    text = json.dumps([calls, echo], ensure_ascii=False, default=str)
    calls, echo = json.loads(safe(redact_reply(text, secrets)))
    return calls, echo, list(dict.fromkeys(notes))


def _fields(holder: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: holder[name] for name in names if holder.get(name)}


def _signed(holder: dict[str, Any], name: str) -> dict[str, Any]:
    found = _fields(holder.get("provider_specific_fields") or {}, name)
    return {"provider_specific_fields": found} if found else {}
