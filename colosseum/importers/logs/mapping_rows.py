"""The lines of a mapping file that say where a log's rows are, and what their keys are called."""

from dataclasses import dataclass
from typing import Annotated, Any, Self

from pydantic import AfterValidator, ConfigDict, Field, model_validator

from colosseum.frozen import Frozen
from colosseum.importers.logs.mapping_queries import compiled_expression, compiled_pattern


def _expression(given: str) -> str:
    compiled_expression(given)
    return given


def _pattern(given: str) -> str:
    compiled_pattern(given)
    return given


Expression = Annotated[str, Field(min_length=1), AfterValidator(_expression)]
Pattern = Annotated[str, Field(min_length=1), AfterValidator(_pattern)]


class Rows(Frozen):
    """One kind of row. `rows` is looked up in the file, and the other expressions in each row."""

    model_config = ConfigDict(serialize_by_alias=True)

    rows: Expression | None = None
    """Where they are. Without it, they are the file's own list, lines or table rows."""
    pattern: Pattern | None = None
    """For rows that are strings. Its named groups become the row's keys."""
    sender: Expression = Field(default="from", alias="from")
    """Who spoke, thought or called."""
    to: Expression | None = None
    """The recipients. With none, a message is to everyone."""
    text: Expression | None = None
    """What was said. It is `text` where nothing else is asked of the row."""
    private: bool | Expression | None = None
    """Without it, a message is private if it has recipients."""
    channel: Expression | None = None
    """A private message with no recipients goes to those who write in the same channel."""
    thought: Expression | None = None
    """What the agent kept to itself."""
    tool: Expression | None = None
    """The name of the tool that was called, or of the deed."""
    arguments: Expression | None = None
    """The call's arguments."""
    result: Expression | None = None
    """What the call returned."""
    ok: Expression | None = None
    """False for a message or a call that failed."""
    agents: Expression | None = None
    """Members of the team, though they may be silent."""
    id: Expression | None = None
    """Equal rows with one id count once."""
    run: Expression | None = None
    """Splits the file into episodes."""
    order: Expression | None = None
    """A time or a number to sort by, in place of the file's order."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.tool and (self.arguments or self.result):
            raise ValueError('"arguments" and "result" belong to a call; add "tool"')
        if not self.said and (self.to or self.channel or self.private is not None):
            raise ValueError('"to", "private" and "channel" belong to a message; add "text"')
        return self

    @property
    def said(self) -> str | None:
        return self.text or (None if self.thought or self.tool or self.agents else "text")


@dataclass(frozen=True)
class MappedRow:
    kind: Rows
    number: int
    """From 1, among the rows of its kind."""
    found: Any
    data: Any
    """What was found, or its groups if there is a pattern. None if that does not match."""


def name_in(given: Any) -> str | None:
    """A name or an id as text, or None if this is neither."""
    if isinstance(given, float) and given.is_integer():
        given = int(given)
    return str(given).strip() or None if type(given) in (str, int) else None
