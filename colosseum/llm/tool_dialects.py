"""Rewords a conversation with tools for servers that take only a part of it."""

import json
from typing import Any

from colosseum.llm.tools import Message, results_as_text
from colosseum.templates import render


def nudges_in_results(messages: list[Message]) -> list[Message]:
    """With no user's turn straight after a tool's."""
    joined: list[Message] = []
    for message in messages:
        if joined and joined[-1]["role"] == "tool" and message["role"] == "user":
            joined[-1] = joined[-1] | {
                "content": f"{joined[-1]['content']}\n\n{message['content']}"
            }
        else:
            joined.append(message)
    return joined


def described(text: str, tools: list[dict[str, Any]]) -> str:
    """`text` with a guide to the tools, unless it has one."""
    guide = render("colosseum.llm", "tools", tools=[tool["function"] for tool in tools])
    return text if text.endswith(guide) else f"{text}\n\n{guide}"


def tools_in_text(messages: list[Message], tools: list[dict[str, Any]]) -> list[Message]:
    """With the tools described in the first message, and their results as the user's turns."""
    plain = [messages[0] | {"content": described(messages[0]["content"], tools)}]
    names: dict[str, str] = {}
    for message in messages[1:]:
        role, lines = message["role"], [message["content"]]
        for call in message.get("tool_calls", ()):
            name, arguments = call["function"]["name"], call["function"]["arguments"]
            names[call["id"]] = name
            lines.append(f'{{"name": {json.dumps(name)}, "arguments": {arguments}}}')
        if role == "tool":
            role, lines = "user", results_as_text([(names[message["tool_call_id"]], lines[0])])
        plain.append({"role": role, "content": "\n".join(filter(None, lines))})
    return plain
