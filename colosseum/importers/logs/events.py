"""What a reader finds in another stack's log, before its tools are known by purpose."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from colosseum.importers.logs.tools import ToolMap
from colosseum.records import Episode


@dataclass(frozen=True)
class Speech:
    """Text that an agent said to the others. Never a thought, a tool's output or the task."""

    sender: str | None
    """None when the log does not say."""
    text: str
    ends_turn: bool = True
    """False for text beside a tool call, after which the same agent goes on."""


@dataclass(frozen=True)
class ToolCall:
    """An agent's call of a tool, which a `ToolMap` may turn into a message or an action."""

    sender: str | None
    tool: str
    arguments: dict[str, Any] | None
    """None when the log has left them out."""
    ok: bool = True
    """False when the log shows that the call failed."""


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
