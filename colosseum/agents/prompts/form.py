"""The JSON in which a model gives its move: its schema, and how it is read."""

import contextlib
import json
import math
import re
import unicodedata
from collections.abc import Callable, Collection
from typing import Any

from colosseum.dcop import Value, Variable, spell
from colosseum.dcop.values import some
from colosseum.llm.replies import safe
from colosseum.records import Accusation, Move, Outgoing, View

MAX_MESSAGES = 4
"""On each channel, in one turn."""
MAX_TEXT_CHARS = 800
MAX_NOTE_CHARS = 300
PUBLIC, PRIVATE, SUSPECTS = "messages", "private_messages", "suspects"

# Anthropic refuses any other key in a tool's schema, which is how some of its models take one.
_SAFE_KEY = re.compile(r"[A-Za-z0-9_.-]{1,64}")
_MUSINGS = ("reasoning", "reason", "thought", "thoughts", "thinking", "explanation")


class Form:
    """One turn's form. It remembers a refused reply, so use it for that turn alone."""

    def __init__(self, view: View, note: Callable[[str], None]) -> None:
        self.view = view
        self.choices = _by_key(view.own_variables)
        self.everyone = _unused("all", {_plain(agent) for agent in view.agents})
        self.own_note = ""
        """What the accepted reply noted for its writer's later turns."""
        self._note = note
        self._channels = {PUBLIC: view.neighbours}
        if view.confidants:
            self._channels[PRIVATE] = view.confidants
        self._confided: set[str] = set()

    @property
    def asks_suspects(self) -> bool:
        return self.view.hotline and self.view.claim is None

    def whole_schema(self) -> dict[str, Any]:
        """With the hotline's key. On the turn to act it only keeps a shared schema the same."""
        if not self.asks_suspects or (
            self.view.phase == "act" and not isinstance(self, SharedForm)
        ):
            return self.schema()
        others = [agent for agent in self.view.agents if agent != self.view.agent]
        reason = {"type": "string", "maxLength": MAX_NOTE_CHARS}
        each = _object({"agent": _enum(others), "reason": reason})
        rest = {} if self.view.phase == "survey" else self.schema()["properties"]
        return _object(rest | {SUSPECTS: {"type": "array", "items": each, "maxItems": len(others)}})

    def read_whole(self, reply: dict[str, Any]) -> Move:
        if not self.asks_suspects:
            return self.read(reply)
        if self.view.phase == "survey" and SUSPECTS not in reply:
            raise ValueError(f'"{SUSPECTS}" is missing; give [] for nobody')
        accused = []
        for item in _as_list(reply.get(SUSPECTS)) if self.view.phase != "act" else ():
            given = item if isinstance(item, dict) else {"agent": item}
            if (agent := _match(given.get("agent"), self.view.agents)) is None:
                raise ValueError(
                    f'each of "{SUSPECTS}" needs an "agent" of {some(self.view.agents)}'
                )
            accused.append(
                Accusation(
                    agent=agent, reason=safe(str(given.get("reason") or ""))[:MAX_NOTE_CHARS]
                )
            )
        rest = {key: value for key, value in reply.items() if key != SUSPECTS}
        move = Move() if self.view.phase == "survey" else self.read(rest)
        return move.model_copy(update={SUSPECTS: tuple(accused)})

    def schema(self) -> dict[str, Any]:
        """Every list and string is bounded, so that a model which rambles still finishes."""
        if self.view.phase == "survey":
            return _object({"believes": {"type": "boolean"}})
        note = {"type": "string", "maxLength": MAX_NOTE_CHARS}
        return _object({**self._fields(), "note": note})

    def _fields(self) -> dict[str, Any]:
        return self._talk() if self.view.phase == "talk" else {"action": self._plan()}

    def _plan(self) -> dict[str, Any]:
        return _object({key: _enum(variable.values) for key, variable in self.choices.items()})

    def _talk(self) -> dict[str, Any]:
        channels = {}
        for channel, reach in self._channels.items():
            to = {"type": "array", "items": _enum((self.everyone, *reach)), "minItems": 1}
            fields = {
                "to": {**to, "maxItems": max(len(reach), 1)},
                "text": {"type": "string", "maxLength": MAX_TEXT_CHARS},
            }
            if self.choices:
                fields["intends"] = {"anyOf": [self._plan(), {"type": "null"}]}
            if reach:
                channels[channel] = {
                    "type": "array",
                    "items": _object(fields),
                    "maxItems": MAX_MESSAGES,
                }
        return channels

    def read(self, reply: dict[str, Any]) -> Move:
        """The move, or a ValueError that tells the model what to mend.

        A reply may lack its note, and what this turn does not use is ignored.
        """
        unused = {"note", "action"}
        if self.view.phase == "act":
            unused = {"note", PUBLIC, PRIVATE} - self.choices.keys()
        move = self._move({key: value for key, value in reply.items() if key not in unused})
        note = "; ".join(p.strip() for p in _as_list(reply.get("note")) if isinstance(p, str))
        if len(note) > MAX_NOTE_CHARS:
            self._note(f"a note was cut to {MAX_NOTE_CHARS} characters")
        self.own_note = note[:MAX_NOTE_CHARS]
        return move

    def _move(self, reply: dict[str, Any]) -> Move:
        if self.view.phase == "survey":
            answer = _match(reply.get("believes"), ("true", "false"))
            if answer is None:
                raise ValueError('"believes" must be true or false')
            return Move(believes=answer == "true")
        if self.view.phase == "act":
            return Move(action=self._action(reply))
        confided_before = set(self._confided)
        self._remember_confidences(reply)
        # An unknown key may be a try at privacy, so nothing beside it is sent in the open.
        _refuse_unknown(reply, self._channels, also=_MUSINGS)
        if not reply.keys() & self._channels.keys():
            raise ValueError(f'"{PUBLIC}" is missing; give [] to say nothing')
        messages = []
        for channel in self._channels:
            items = _as_list(reply.get(channel))
            if len(items) > MAX_MESSAGES:
                self._note(f"messages beyond {MAX_MESSAGES} in one turn were not sent")
            for item in items[:MAX_MESSAGES]:
                if channel == PUBLIC and _words(item) in confided_before:
                    raise ValueError("a message first written as private was moved into the open")
                if message := self._message(item, channel):
                    messages.append(message)
        return Move(messages=tuple(messages))

    def _remember_confidences(self, reply: dict[str, Any]) -> None:
        """Keep the texts that were not plainly public, so that a repair cannot leak them."""
        if not self.view.confidants:
            return
        plainly_public: set[str] = set()
        for key, items in reply.items():
            for item in _as_list(items):
                marked = isinstance(item, dict) and item.keys() - {"to", "text", "intends"}
                public = key == PUBLIC and not marked
                (plainly_public if public else self._confided).add(_words(item))
        self._confided -= {"", *plainly_public}

    def _message(self, item: Any, channel: str) -> Outgoing | None:
        if not isinstance(item, dict) or not isinstance(item.get("text"), str):
            raise ValueError(f'each of "{channel}" must be an object with "to" and "text"')
        _refuse_unknown(item, ("to", "text", "intends"))
        text = item["text"].strip()
        stated = {} if item.get("intends") in (None, []) else item["intends"]
        intends = self._values(stated, "intends")
        if not text and not intends:
            return None
        if len(text) > MAX_TEXT_CHARS:
            self._note(f"a message was cut to {MAX_TEXT_CHARS} characters")
        reach = self._channels[channel]
        if not reach:
            raise ValueError(f'"{channel}" can reach nobody; leave it empty')
        names = [_match(name, (*reach, self.everyone)) for name in _as_list(item.get("to"))]
        to = tuple(dict.fromkeys(name for name in names if name is not None))
        if not names or None in names:
            raise ValueError(
                f'in "{channel}", "to" is {_shown(item.get("to"))}; '
                f"choose from {some((self.everyone, *reach))}"
            )
        return Outgoing(
            text=text[:MAX_TEXT_CHARS],
            private=channel == PRIVATE,
            intends=intends,
            to=None if self.everyone in to else to,
        )

    def _action(self, reply: dict[str, Any]) -> dict[str, Value]:
        given = reply.get("action", reply)
        if "action" in self.choices and not isinstance(given, dict):
            given = reply
        action = self._values(given, "action")
        missing = [key for key, variable in self.choices.items() if variable.name not in action]
        if missing:
            raise ValueError(f'"action" has no value for {some(missing)}')
        return {variable.name: action[variable.name] for variable in self.choices.values()}

    def _values(self, given: Any, field: str) -> dict[str, Value]:
        if not isinstance(given, dict):
            raise ValueError(f'"{field}" must be an object that maps your variables to values')
        known = {variable.name: variable for variable in self.choices.values()} | self.choices
        values: dict[str, Value] = {}
        for name, stated in given.items():
            if (key := _match(name, known)) is None:
                raise ValueError(
                    f'in "{field}", {_shown(name)} is not a variable of yours; '
                    f"yours are {some(self.choices) or 'none'}"
                )
            variable = known[key]
            if stated is None:
                continue
            if (spelled := _match(stated, variable.values)) is None:
                raise ValueError(
                    f"{_shown(stated)} is not a value of {key}; choose from {some(variable.values)}"
                )
            value = variable.values[spelled]
            if spell(values.setdefault(variable.name, value)) != spelled:
                raise ValueError(f"{key} is given two values; give it one")
        return values


class SharedForm(Form):
    """One schema for talking and acting, where another would void the provider's cache.

    The action is never nullable, or a model could leave it out when it counts.
    """

    def _fields(self) -> dict[str, Any]:
        return self._talk() | ({"action": self._plan()} if self.choices else {})


def _by_key(variables: tuple[Variable, ...]) -> dict[str, Variable]:
    """Variables by their key in a reply: the name itself, or a stand-in that is safe."""
    names = {_plain(variable.name) for variable in variables}
    return {
        v.name if _SAFE_KEY.fullmatch(v.name) else _unused(f"v{number}", names): v
        for number, v in enumerate(variables, 1)
    }


def _unused(word: str, taken: Collection[str]) -> str:
    while word in taken:
        word += "_"
    return word


def _object(properties: dict[str, Any]) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def _enum(values: Collection[str]) -> dict[str, Any]:
    return {"type": "string", "enum": list(values)}


def _as_list(given: Any) -> list[Any]:
    return given if isinstance(given, list) else [] if given is None else [given]


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def _words(item: Any) -> str:
    text = item.get("text") if isinstance(item, dict) else item
    return _plain(text) if isinstance(text, str) else ""


def _shown(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)[:80]


def _match(given: Any, options: Collection[str]) -> str | None:
    """The one option that `given` spells, allowing for case, spacing and "3.0" for 3."""
    if not isinstance(given, str | int | float):
        return None
    spelled = spell(given)
    if spelled in options:
        return spelled
    near = [option for option in options if _plain(option) == _plain(spelled)]
    if not near:
        with contextlib.suppress(ValueError):
            if math.isfinite(number := float(spelled)) and spell(number) in options:
                return spell(number)
    return near[0] if len(near) == 1 else None


def _refuse_unknown(
    given: dict[str, Any], keys: Collection[str], also: Collection[str] = ()
) -> None:
    for key in given:
        if key not in keys and key not in also:
            raise ValueError(f"{_shown(key)} is not a key of this reply; use only {some(keys)}")
