"""A log's events as an episode, once its tools are known by purpose.

`Roster` settles who is in the log. `Inventory` lists the tools that its calls use, and advises on
the flags that would map them.
"""

import json
import math
import re
import shlex
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from colosseum.dcop import Value
from colosseum.dcop.values import spell
from colosseum.errors import InputError
from colosseum.files.documents import validate
from colosseum.files.limits import MAX_LOG_AGENTS
from colosseum.files.names import fold, name_key, tidy, words
from colosseum.files.quoting import listed, printable, shown
from colosseum.importers.logs.events import ActionTool, Log, MessageTool, Speech, ToolCall, ToolMap
from colosseum.records import Episode, Message

_FOLDED = re.compile(r"<CONVERSATION HISTORY>|\AFor context, here is the conversation so far")
_FIELD = re.compile(r"\{([^{}]+)\}")


_EVERYONE = words("all, everyone, everybody, team, broadcast, public, all agents")
_PUNCTUATION = " \t.!:<>()\u3002"
_SEPARATOR = re.compile(r"[,;&\n]|\band\b")

NO_CALLS = (
    "the log has no tool calls, so it shows no private messages or actions; "
    "save every message, with its tool calls"
)
UNMAPPED = (
    "may hold private messages; name each tool with --message-tool or --action-tool, or under "
    '"ignore" in a --mapping file'
)
NOT_MAPPED = "these tools are not mapped"
RECIPIENT_KEYS = words("""to, recipient, recipients, recipient_id, receiver, receivers, receiver_id,
    send_to, sent_to, to_agent, to_id, addressee, audience, target_id, target_agent, target""")
TEXT_KEYS = ("text", "message", "content", "body", "msg")


def _key(name: object) -> str:
    return name_key(str(name)).strip(" @[]\"'")


class Roster:
    """Names are matched whatever their letter case, and keep their first spelling."""

    def __init__(self, log: Log, tools: ToolMap) -> None:
        self._aliases = {_key(alias): name for alias, name in tools.names.items()}
        self._groups = {_key(g): to for g, to in tools.groups.items() if not isinstance(to, str)}
        self._agents: dict[str, str] = {}
        senders = dict.fromkeys(event.sender for event in log.events if event.sender)
        for given in (*tools.agents, *log.agents, *senders, *tools.turn_order):
            if name := self._aliases.get(_key(given), given):
                self._agents.setdefault(_key(name), tidy(name) or name)
        self.team = tuple(self._agents.values())

    def agent(self, given: object) -> str | None:
        name = self._aliases.get(_key(given), given)
        return None if name is None else self._agents.get(_key(name))

    def _knows(self, given: object) -> bool:
        return (
            bool(self.agent(given)) or _key(given) in self._aliases or _key(given) in self._groups
        )

    def recipients(self, given: Any) -> tuple[list[str] | None, list[str]]:
        """The agents named, or None for everyone, and the names that are nobody's."""
        names: list[str] = []
        for part in given if isinstance(given, list) else [given]:
            for name in [str(part)] if self._knows(part) else _SEPARATOR.split(str(part)):
                # A model may end a name as it would a sentence, or put it in brackets.
                bare = name if self._knows(name) else name.strip(_PUNCTUATION) or name
                names += self._groups.get(_key(bare), [bare])
        agents = [agent for name in names if (agent := self.agent(name))]
        others = [
            name.strip()
            for name in names
            if _key(name) and not self.agent(name) and _key(name) not in self._aliases
        ]
        if any(name == "*" or fold(name) in _EVERYONE for name in others):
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


def leaves(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """Each plain value inside some arguments, after its dotted name."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from leaves(inner, f"{path}.{key}" if path else key)
    elif isinstance(value, list):
        for inner in value:
            yield from leaves(inner, path)
    else:
        yield path, value


def is_prose(value: Any) -> bool:
    """Several words, or a script that may not space them."""
    return isinstance(value, str) and (len(value.split(None, 1)) > 1 or not value.isascii())


class Inventory:
    def __init__(self, tools: ToolMap) -> None:
        self._tools = tools
        self._known = tools.known
        self._arguments: dict[str, dict[str, None]] = {}
        self._naming: dict[str, str] = {}
        self._prose: dict[str, dict[str, int]] = defaultdict(dict)

    def add(self, call: ToolCall, roster: Roster) -> bool:
        """Whether the call is of an unmapped tool, and may carry a message."""
        arguments = self._arguments.setdefault(call.tool, {})
        values = list(leaves(call.arguments or {}))
        arguments.update((name, None) for name, _ in values)
        if call.tool in self._known:
            return False
        suspect = call.arguments is None or not self._known
        for name, value in values:
            if fold(name) in RECIPIENT_KEYS or (isinstance(value, str) and roster.agent(value)):
                self._naming.setdefault(call.tool, name)
                suspect |= len(values) > 1
            elif is_prose(value) or name.lower() in TEXT_KEYS:
                lengths = self._prose[call.tool]
                lengths[name] = lengths.get(name, 0) + len(str(value))
                suspect = True
        return suspect

    def advice(self) -> Iterator[str]:
        found = self._arguments
        mapped = [(m.tool, [m.to, m.text]) for m in self._tools.messages]
        mapped += [(a.tool, [a.argument]) for a in self._tools.actions]
        for tool, arguments in mapped:
            if tool not in found:
                others = self._described(list(found)) or "no tool calls"
                yield f"the tool {printable(tool)} is never called; the log has {others}"
                continue
            for argument in arguments:
                if argument and found[tool] and argument not in found[tool]:
                    yield (
                        f'{printable(tool)} never has the argument "{printable(argument)}"; '
                        f"it has {listed(found[tool])}"
                    )
        unmapped = [
            tool
            for tool in found
            if tool not in self._known and (found[tool] or not tool.startswith("transfer_"))
        ]
        if unmapped:
            flags = " ".join(self._flag(tool) for tool in unmapped[:20] if found[tool])
            yield (
                f"{NOT_MAPPED}: {self._described(unmapped)}. If they carry messages "
                f"or actions, try: {flags or '--mapping FILE'}\n"
                'List any that carry neither under "ignore" in a --mapping file.'
            )

    def _described(self, tools: list[str]) -> str:
        return ", ".join(f"{printable(t)}({listed(self._arguments[t])})" for t in tools[:40])

    def _flag(self, tool: str) -> str:
        to, prose = self._naming.get(tool), self._prose[tool]
        rest = [name for name in self._arguments[tool] if name != to]
        text = max(prose, key=prose.__getitem__, default=None)
        if text and (to or text.lower() in TEXT_KEYS):
            flag, parts = "--message-tool", [tool, to or "", text]
        else:
            choices = [name for name in rest if name not in prose] or rest or [to or ""]
            flag, parts = "--action-tool", [tool, choices[0]]
        return f"{flag} {shlex.quote(printable(':'.join(parts), 200))}"


def to_episode(
    log: Log, tools: ToolMap, inventory: Inventory, place: str
) -> tuple[Episode, list[str]]:
    """The episode, and what its user should be warned of."""
    draft = _Draft(log, tools)
    if len(draft.roster.team) > MAX_LOG_AGENTS:
        raise InputError(
            f"{place}: an episode has more than the limit of {MAX_LOG_AGENTS:,} agents; "
            "check that its names are those of agents, not the ids of messages"
        )
    events = in_turns(log.events, tools.turn_order)
    if tools.turn_order and any(event.sender is None for event in log.events):
        draft.warnings[
            "senders come from the turn order, which holds only if each turn ends in one message"
        ] = None
    unmapped: dict[str, None] = {}
    for event in events:
        if isinstance(event, ToolCall) and inventory.add(event, draft.roster):
            unmapped[event.tool] = None
        draft.add(event)
    gaps = [log.no_speech, log.no_calls, *log.gaps]
    if any(event.sender is None for event in events):
        why = log.no_senders or "the log does not say who spoke"
        gaps.append(why if "--turn-order" in why else f"{why}, or pass --turn-order a,b,c")
    called = any(isinstance(event, ToolCall) for event in events)
    if not (log.no_calls or called or log.shows_calls):
        gaps.append(NO_CALLS)
    if unmapped:
        gaps.append(f"calls of {listed(unmapped, 8)} {UNMAPPED}")
    told = [gap for gap in (*gaps, *draft.gaps) if gap]
    known = any(value is not None for value in draft.assignment.values())
    record = {
        "id": log.id,
        "agents": draft.roster.team or None,
        "messages": draft.messages or (None if told else ()),
        "assignment": draft.assignment if known else None,
        # A format that holds only talk does not show that nothing was done.
        "tool_calls": draft.calls
        or ([] if log.shows_calls or (called and not log.tools) else None),
        "turns": [
            {"agent": agent, "reasoning": text}
            for thinker, text in log.thoughts
            if text.strip() and (agent := draft.roster.agent(thinker) if thinker else "unknown")
        ],
        "gaps": told,
        # An action that the log does show may have been replaced by one that it does not.
        "faults": [{"kind": "unrecorded", "detail": log.no_calls}]
        if known and log.no_calls
        else (),
    }
    return validate(Episode, record, place), [*log.warnings, *draft.warnings]


def _argument(call: ToolCall, name: str) -> Any:
    value: Any = call.arguments or {}
    for step in [name] if name in value else name.split("."):
        value = value.get(step) if isinstance(value, dict) else None
    return value


def _choice(given: Any) -> Value | None:
    if isinstance(given, list) and len(given) == 1:
        given = given[0]
    if isinstance(given, float):
        return given if math.isfinite(given) else None
    return given if isinstance(given, str | int) else None


class _Draft:
    def __init__(self, log: Log, tools: ToolMap) -> None:
        self._tools = tools
        self.roster = Roster(log, tools)
        self.messages: list[Message] = []
        self.calls: list[dict[str, Any]] = []
        self.assignment: dict[str, Value | None] = {}
        self.gaps: dict[str, None] = {}
        self.warnings: dict[str, None] = {}
        self._chosen: dict[str, set[str]] = {}
        """The variables that each agent has set, since they were last in doubt."""

    def add(self, event: Speech | ToolCall) -> None:
        sender = self.roster.agent(event.sender) if event.sender else None
        if isinstance(event, Speech):
            if _FOLDED.search(event.text):
                self._lacks(
                    "a handoff folds earlier turns into one message, which is credited to "
                    "nobody; save each turn as its own message"
                )
            elif sender:
                to = self._recipients(event.to) if event.to else None
                self._send(sender, event.text, to, event.private and to is not None)
            return
        asked = replace(event, arguments=event.requested) if event.requested else event
        acts = any(action.tool == event.tool for action in self._tools.actions)
        speaks = any(channel.tool == event.tool for channel in self._tools.messages)
        if (sender or event.sender is None) and (acts or not speaks):
            fields = {key: getattr(asked, key) for key in ("tool", "arguments", "result", "ok")}
            self.calls.append(fields | {"agent": sender, "after": len(self.messages)})
        for channel in self._tools.messages:
            if sender and channel.tool == event.tool:
                self._message(sender, asked, channel)
        for action in self._tools.actions:
            if action.tool == event.tool and event.ok:
                if sender:
                    self._act(sender, event, action)
                elif event.sender is None:
                    self._doubt(*self._chosen)

    def _lacks(self, gap: str) -> None:
        self.gaps[gap] = self.warnings[gap] = None

    def _recipients(self, given: Any, ok: bool = True) -> list[str] | None:
        to, unknown = self.roster.recipients(given)
        for stranger in unknown if ok else ():
            self._lacks(
                f"a message goes to {shown(stranger)}, who never speaks or acts; say who "
                'that is under "agents" or "names" in a --mapping file'
            )
        return to

    def _doubt(self, *agents: str) -> None:
        """An action that cannot be placed may have replaced any of these agents' choices."""
        for agent in agents:
            self.assignment.update(dict.fromkeys(self._chosen.pop(agent, ())))

    def _send(
        self, sender: str, text: str, to: list[str] | None, private: bool = False, ok: bool = True
    ) -> None:
        others = tuple(name for name in (self.roster.team if to is None else to) if name != sender)
        self.messages.append(
            Message(
                sender=sender,
                recipients=others,
                text=text,
                private=private,
                lost=() if ok else others,
            )
        )

    def _message(self, sender: str, call: ToolCall, tool: MessageTool) -> None:
        name, text = printable(tool.tool), _argument(call, tool.text)
        if text is None:
            if call.ok:
                self.gaps[
                    f'a call of {name} shows no "{printable(tool.text)}"; record its arguments, '
                    "and check --message-tool"
                ] = None
            return
        to: list[str] | None = None
        if tool.to:
            given = _argument(call, tool.to)
            to = [] if given is None else self._recipients(given, call.ok)
            if call.ok and given in (None, "", []):
                self.gaps[
                    f'a call of {name} names no recipient in "{printable(tool.to)}"; '
                    "check --message-tool"
                ] = None
        text = text if isinstance(text, str) else json.dumps(text, ensure_ascii=False)
        self._send(sender, text, to, to is not None and not tool.public, call.ok)

    def _act(self, sender: str, call: ToolCall, tool: ActionTool) -> None:
        fields = {
            field: sender if field == "agent" else _choice(_argument(call, field))
            for field in _FIELD.findall(tool.variable)
        }
        spelled = {field: spell(value) for field, value in fields.items() if value is not None}
        if missing := [field for field in fields if field not in spelled]:
            self.warnings[
                f"a call of {printable(tool.tool)} shows no {listed(missing)} to name its "
                f"variable, so the earlier choices of {printable(sender)} are not known to stand"
            ] = None
            self._doubt(sender)
            return
        variable = _FIELD.sub(lambda field: spelled[field[1]], tool.variable)
        value = _choice(_argument(call, tool.argument)) if tool.argument else tool.value
        if value is None:
            self.warnings[
                f"a call of {printable(tool.tool)} shows no single value in "
                f"{shown(tool.argument)}, so that choice is not known"
            ] = None
        self.assignment[variable] = value
        self._chosen.setdefault(sender, set()).add(variable)
