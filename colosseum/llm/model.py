"""The small interface through which agents and judges use a language model."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol, TypeVar, runtime_checkable

from pydantic import Field

from colosseum.errors import WorkError
from colosseum.frozen import Frozen
from colosseum.llm.forms import F, filled_in, schema_of
from colosseum.llm.settings import ModelSettings
from colosseum.llm.tools import Exchange, ModelToolCall, Tool, Turn
from colosseum.records import Usage

T = TypeVar("T")


@dataclass(frozen=True)
class Prompt:
    system: str
    """The part that does not change from call to call, so that providers can cache it."""
    user: str
    history: tuple[str, ...] = ()
    """Blocks that come before `user`. A later call only adds to them, so they are cached too."""
    wary: bool = False
    """Whether an object in the middle of prose is asked for again, as a judge's score is."""


def strict_object(properties: dict[str, Any]) -> dict[str, Any]:
    """The schema of an object with exactly these keys, as providers' strict modes require."""
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


class Call(Frozen):
    """A reply, and everything about it that a Usage reports."""

    model: str
    text: str
    cut_off: bool
    served_by: str | None
    prompt_tokens: int
    completion_tokens: int
    cost_usd: float | None
    errors: dict[str, int]
    sent: dict[str, float | int | str]
    notes: tuple[str, ...]
    tool_calls: tuple[ModelToolCall, ...] = ()
    echo: dict[str, Any] = Field(default_factory=dict)
    """See `Turn.echo`."""
    cached_tokens: int = 0
    """Those of the prompt tokens that the provider read from its own cache."""
    reasoning: str = ""
    """What the model thought apart from its reply, as far as the provider shows it."""
    refusal: str | None = None
    """Why the model or its provider would not answer, if it would not."""
    request: dict[str, Any] = Field(default_factory=dict)
    """The messages, format or tools, and settings, as they were sent."""
    key: str = Field(default="", exclude=True)
    """Under which it is stored."""

    @property
    def empty(self) -> bool:
        """Whether nothing came, and no limit or refusal explains it."""
        return not (self.text.strip() or self.tool_calls or self.cut_off or self.refusal)


class InvalidReply(Exception):
    """The model answered, but not usably, even after a repair prompt."""


class Refused(Exception):
    """The model or its provider would not answer. That is a result, so it is never asked again."""


class CallFailed(Exception):
    """No answer came, after every retry. Other calls may still work."""


class ContextExceeded(CallFailed):
    """The prompt is too long for the model."""


class Stop(WorkError):
    """No further call can work: the key is refused, the model unknown, or the budget spent."""


class Model(Protocol):
    """The model of one seat, judge or defence. Its calls are cached, and held to the budget."""

    async def answer(self, instructions: str, text: str, form: type[F]) -> F:
        """The model's reply to `text`, as an instance of the pydantic class `form`.

        A reply that does not fit is asked for once more. If the call fails, let the error pass:
        the study records a fault, or an unscored judgement. An equal question gets the kept reply.
        """
        schema = schema_of(form)
        system = f"{instructions}\n\nReply with one JSON object that fits: {json.dumps(schema)}"
        return await self.ask(Prompt(system, text, wary=True), schema, partial(filled_in, form))

    @property
    def name(self) -> str: ...

    @property
    def prompt_chars(self) -> int:
        """About how many characters of prompt fit, leaving room for the reply and a repair."""

    @property
    def one_schema(self) -> bool:
        """Whether another schema would void the provider's cache of the prompt so far."""

    async def ask(
        self,
        prompt: Prompt,
        schema: dict[str, Any],
        read: Callable[[dict[str, Any]], T],
        draw: str = "",
    ) -> T:
        """Ask for a JSON object that fits `schema`, and return what `read` makes of it.

        When the reply holds no such object, or `read` raises ValueError, the model is told why
        and asked once more. `draw` only keeps apart cached calls whose prompts are equal.
        """

    def note(self, text: str) -> None:
        """Record in the usage that something was cut or adapted."""

    def usage(self) -> Usage: ...

    def calls(self) -> Sequence[Call]:
        """Its replies so far, repairs included, in the order in which they were asked for."""


@runtime_checkable
class ToolModel(Model, Protocol):
    """A model that can also call tools, as those of `Client` and `DryRunClient` can."""

    @property
    def reasons(self) -> bool:
        """Whether the model is known to think before it answers."""

    async def use_tools(
        self,
        prompt: Prompt,
        exchanges: Sequence[Exchange],
        tools: Sequence[Tool],
        draw: str,
        sample: Sequence[ModelToolCall],
    ) -> Turn:
        """The model's next turn, in which it is to call a tool. A dry run replies with `sample`."""


class ModelClient(Protocol):
    """Hands out handles on models: a `Client`, or in a dry run a `DryRunClient`."""

    def model(
        self, settings: ModelSettings, *, user: str, seed: int | None = None, repeat: int = 0
    ) -> Model: ...
