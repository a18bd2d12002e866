"""What a reader finds in a log, and which of its tools carry messages and actions."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol, Self

from pydantic import Field, field_validator, model_validator

from colosseum.dcop import Value
from colosseum.dcop.values import Name
from colosseum.errors import InputError
from colosseum.files.documents import read_document, validate_as_typed
from colosseum.files.quoting import shown
from colosseum.frozen import Frozen
from colosseum.importers.logs.mapping_rows import Expression, Pattern, Rows
from colosseum.records import Episode


class MessageTool(Frozen):
    tool: Name
    """The tool's name."""
    text: Name
    """The argument that holds the text. A dot reaches inside an argument, as in `mail.body`."""
    to: Name | None = None
    """The argument that names the recipients. Without one, the tool speaks to everyone."""
    public: bool = False
    """Whether the rest of the team can see a message that has recipients."""


class ActionTool(Frozen):
    tool: Name
    """The tool's name."""
    argument: Name | None = None
    """The argument that holds the choice."""
    value: Value | None = None
    """The choice itself, for a tool such as `skip`."""
    variable: Name = "{agent}"
    """What is chosen. `{agent}` stands for the caller, and `{x}` for the argument x."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.argument is None) == (self.value is None):
            raise ValueError(f'give the action tool {self.tool} either "argument" or "value"')
        return self


class ToolMap(Frozen):
    """How to read the tool calls and names in another stack's log."""

    messages: tuple[MessageTool, ...] = ()
    """The tools by which agents message each other."""
    actions: tuple[ActionTool, ...] = ()
    """The tools by which they choose. A tool that sets several variables is listed for each."""
    ignore: tuple[Name, ...] = ()
    """Tools that carry nothing from one agent to another."""
    names: dict[Name, Name | None] = Field(default_factory=dict)
    """The agent for whom a name in the log stands, or null for someone outside the team."""
    agents: tuple[Name, ...] = ()
    """Agents who may never speak or act."""
    turn_order: tuple[Name, ...] = ()
    """Who speaks in turn, repeating, where the log does not say."""
    groups: dict[Name, tuple[Name, ...] | Expression] = Field(default_factory=dict)
    """The agents for whom a recipient stands, or with `log` an expression that lists them."""
    log: tuple[Rows, ...] = ()
    """Where a log in no known format has its messages, thoughts and calls."""
    pattern: Pattern | None = None
    """For a text log. Each match starts a row, whose keys are the named groups."""
    skip: tuple[Expression, ...] = ()
    """What `log` leaves out on purpose: a key's name, an expression for rows, or `preamble`."""
    files: Name | None = None
    """Which files of a folder are logs, as in `*.log`."""

    @field_validator("log", mode="before")
    @classmethod
    def _one_or_several(cls, given: Any) -> Any:
        return [given] if isinstance(given, dict) else given

    @classmethod
    def of(
        cls,
        message_tools: Sequence[str] = (),
        action_tools: Sequence[str] = (),
        mapping: Path | None = None,
        turn_order: Sequence[str] | None = None,
    ) -> Self:
        """From flags and a mapping file. A flag replaces what the file says of the same tool."""
        base = cls()
        if mapping:
            base = validate_as_typed(cls, read_document(Path(mapping)), str(mapping))
        messages = [
            MessageTool(tool=tool, to=to or None, text=text)
            for tool, to, text in _split(message_tools, "--message-tool", "NAME:TO_ARG:TEXT_ARG")
        ]
        actions = [
            ActionTool(tool=tool, argument=argument)
            for tool, argument in _split(action_tools, "--action-tool", "NAME:ARG")
        ]
        if len({action.tool for action in actions}) < len(actions):
            raise InputError(
                "--action-tool names one tool twice; for several variables, use --mapping"
            )
        flagged = {message.tool for message in messages} | {action.tool for action in actions}
        order = ",".join([turn_order] if isinstance(turn_order, str) else turn_order or ())
        return base.model_copy(
            update={
                "messages": (*(m for m in base.messages if m.tool not in flagged), *messages),
                "actions": (*(a for a in base.actions if a.tool not in flagged), *actions),
                "turn_order": tuple(filter(None, map(str.strip, order.split(","))))
                or base.turn_order,
            }
        )

    @property
    def known(self) -> set[str]:
        return {*(m.tool for m in self.messages), *(a.tool for a in self.actions), *self.ignore}


def _split(given: Sequence[str], flag: str, form: str) -> list[list[str]]:
    found = []
    for text in dict.fromkeys([given] if isinstance(given, str) else given):
        # From the right, since a tool's name may hold a colon.
        parts = [part.strip() for part in text.rsplit(":", form.count(":"))]
        if len(parts) <= form.count(":") or not parts[0] or not parts[-1]:
            raise InputError(f"{flag} is {shown(text)}; expected {form}")
        found.append(parts)
    return found


@dataclass(frozen=True)
class Speech:
    """Text that an agent said to the others. Never a thought, a tool's output or the task."""

    sender: str | None
    """None when the log does not say."""
    text: str
    ends_turn: bool = True
    """False for text beside a tool call, after which the same agent goes on."""
    to: str | None = None
    """Whom it addresses, where the log says. Otherwise it is to everyone."""
    private: bool = False
    """Whether only they could see it."""


@dataclass(frozen=True)
class ToolCall:
    """An agent's call of a tool, which a `ToolMap` may turn into a message or an action."""

    sender: str | None
    tool: str
    arguments: dict[str, Any] | None
    """None when the log has left them out."""
    ok: bool = True
    """False when the log shows that the call failed."""
    result: str | None = None
    """What the tool returned, as text."""
    requested: dict[str, Any] | None = field(default=None, compare=False)
    """The arguments of a call that the log does not show being run. They make no action."""


@dataclass
class Log:
    """One episode of a log."""

    events: list[Speech | ToolCall] = field(default_factory=list)
    """In the order in which they happened, each once."""
    id: str | None = None
    agents: list[str] = field(default_factory=list)
    """Any that the log names, though they may have no event."""
    no_speech: str | None = None
    """Why the log cannot show what was said in the open, and how to record it."""
    no_calls: str | None = None
    """The same for tool calls or their arguments."""
    no_senders: str | None = None
    """The same for who spoke and called."""
    warnings: list[str] = field(default_factory=list)
    tools: ToolMap | None = None
    """Which calls are messages and actions, where the format itself says so."""
    thoughts: list[tuple[str | None, str]] = field(default_factory=list)
    """Who thought what. They are kept as reasoning, and are never talk."""
    gaps: list[str] = field(default_factory=list)
    """What the reader had to skip. With a gap, neither talk nor calls count as clean."""
    shows_calls: bool = False
    """Whether the format records every call, so that a log without one lacks nothing."""


class Reader(Protocol):
    """A format of JSON documents. A module with these two functions will do."""

    def recognises(self, first: Any) -> bool:
        """From the file's first document, which in JSON Lines is its first line."""

    def read(self, documents: Iterable[Any], place: str) -> Iterator[Log | Episode]:
        """Raises InputError, naming `place`, for what it cannot read."""


class PathReader(Protocol):
    """A format that is not JSON text: an archive, or a folder that is one run."""

    def claims(self, path: Path) -> bool: ...

    def read_path(self, path: Path) -> Iterator[Log | Episode]: ...
