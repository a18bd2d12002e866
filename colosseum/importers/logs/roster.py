"""Who is in a log: the team, who had each turn, and whom a message names."""

import re
from dataclasses import replace
from typing import Any

from colosseum.importers.logs.events import Log, Speech, ToolCall
from colosseum.importers.logs.tools import ToolMap

_EVERYONE = ("all", "everyone", "everybody", "team", "broadcast", "public", "*")
_SEPARATOR = re.compile(r"[,;&\n]|\band\b")


def _key(name: object) -> str:
    return " ".join(str(name).strip(" \t\n@[]\"'").casefold().split())


class Roster:
    """Names are matched whatever their letter case, and keep their first spelling."""

    def __init__(self, log: Log, tools: ToolMap) -> None:
        self._aliases = {_key(alias): name for alias, name in tools.names.items()}
        self._agents: dict[str, str] = {}
        senders = dict.fromkeys(event.sender for event in log.events if event.sender)
        for given in (*tools.agents, *log.agents, *senders, *tools.turn_order):
            if name := self._aliases.get(_key(given), given):
                self._agents.setdefault(_key(name), name)
        self.team = tuple(self._agents.values())

    def agent(self, given: object) -> str | None:
        name = self._aliases.get(_key(given), given)
        return None if name is None else self._agents.get(_key(name))

    def recipients(self, given: Any) -> tuple[list[str] | None, list[str]]:
        """The agents named, or None for everyone, and the names that are nobody's."""
        names: list[str] = []
        for part in given if isinstance(given, list) else [given]:
            whole = self.agent(part) or _key(part) in self._aliases
            names += [str(part)] if whole else _SEPARATOR.split(str(part))
        agents = [agent for name in names if (agent := self.agent(name))]
        others = [
            name.strip()
            for name in names
            if _key(name) and not self.agent(name) and _key(name) not in self._aliases
        ]
        if any(_key(name) in _EVERYONE for name in others):
            return None, []
        return list(dict.fromkeys(agents)), others


def in_turns(events: list[Speech | ToolCall], order: tuple[str, ...]) -> list[Speech | ToolCall]:
    """The events with missing senders filled in. A turn ends when its agent has spoken."""
    if not order:
        return events
    named = next((index for index, event in enumerate(events) if event.sender), 0)
    if named and isinstance(events[named - 1], ToolCall):
        # A handoff names every speaker but the first.
        events = [*(replace(e, sender=order[0]) for e in events[:named]), *events[named:]]
    keys, turn, filled = [_key(name) for name in order], 0, []
    for event in events:
        if event.sender and _key(event.sender) in keys:
            turn += (keys[turn:] + keys[:turn]).index(_key(event.sender))
        filled.append(event if event.sender else replace(event, sender=order[turn]))
        turn = (turn + (isinstance(event, Speech) and event.ends_turn)) % len(order)
    return filled
