"""The words of other agents, which Claude Code delivers to an agent as if a user had typed them."""

import re
from collections.abc import Iterator
from typing import Any

from colosseum.importers.logs.conversation import as_object

_ENVELOPE = re.compile(
    r"<((?:teammate|cross-session|agent)-message|task-notification)"
    r'((?:\s+[\w-]+="[^"]*")*)\s*>'
    r"(.*?)(?:</\1>|\Z)",
    re.DOTALL,
)
_ATTRIBUTE = re.compile(r'\s([\w-]+)="([^"]*)"')
_NOTICE = re.compile(r"<task-id>(.*?)</task-id>.*?<result>(.*)</result>", re.DOTALL)
_SENDER = ("teammate_id", "from-name", "from")


def delivered(text: str) -> Iterator[tuple[str, str]]:
    """Each sender, by name or id, with its words. The program's own notices are left out."""
    for tag, attributes, body in _ENVELOPE.findall(text):
        if tag == "task-notification":
            yield from _NOTICE.findall(body)
            continue
        given = dict(_ATTRIBUTE.findall(attributes))
        sender = next(filter(None, map(given.get, _SENDER)), "system")
        fields = as_object(body) or {}
        idle = fields.get("type") == "idle_notification"
        if sender != "system" and (not idle or fields.keys() & {"summary", "result"}):
            yield sender, body.strip()


def attached(attachment: Any) -> Any:
    """The content of an attachment that delivers what arrived while the agent was busy."""
    match attachment:
        case {"type": "queued_command", "prompt": prompt}:
            return prompt
        case {"type": "teammate_mailbox", "messages": list(messages)}:
            return [
                f'<teammate-message teammate_id="{m["from"]}">{m["text"]}</teammate-message>'
                for m in messages
            ]
    return None
