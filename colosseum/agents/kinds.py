"""The settings of each kind of agent, and how one is put in a seat."""

import sys
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from random import Random
from typing import Any, ClassVar

from pydantic import Field, field_validator

from colosseum.agents.wording import Wording
from colosseum.llm.model import Model
from colosseum.records import Agent, Orders
from colosseum.versions import Part, added_setting, latest_version


@dataclass(frozen=True)
class Seat:
    """What a new agent is given, beside the views that it gets on its turns."""

    name: str
    seed: int
    rng: Random
    orders: Orders | None
    model: Callable[[], Model]
    """Gives the seat's `Model`, to a kind that sets `USES_MODEL`."""
    episode: str = ""
    """Names this playing of the episode. It is random, as the record's id tells the set-up."""


class AgentSettings(Part):
    """The settings of one kind of agent, in any game."""

    USES_MODEL: ClassVar[bool] = False
    """Whether it calls `seat.model()`."""

    def identity(self) -> dict[str, Any]:
        """The settings that change results."""
        labels = {key: value.label for key, value in self if isinstance(value, Wording)}
        return self.model_dump(mode="json") | labels

    def cautions(self) -> tuple[str, ...]:
        """What the user should know of these settings before anything is spent."""
        return ()


class Prompted(AgentSettings):
    """The settings that the language models of all games share."""

    system_prompt: Wording | None = added_setting(None, None)
    """A text file to use as the system prompt. In it, `{default}` stands for the built-in one."""

    USES_MODEL: ClassVar[bool] = True
    PLACEHOLDERS: ClassVar[tuple[str, ...]] = ("default", "agent")

    @field_validator("system_prompt")
    @classmethod
    def _known_placeholders(cls, given: Wording | None) -> Wording | None:
        return given and given.checked(cls.PLACEHOLDERS)

    def system(self, default: str, agent: str) -> str:
        own = self.system_prompt
        return own.filled({"default": default, "agent": agent}) if own else default

    def cautions(self) -> tuple[str, ...]:
        return self.without("the game's rules, its own figures or any orders")

    def without(self, what: str, *placeholders: str) -> tuple[str, ...]:
        """A caution, if the user's system prompt has none of the placeholders that tell `what`."""
        own, any_of = self.system_prompt, ("default", *placeholders)
        if own is None or own.uses(*any_of):
            return ()
        missing = " or ".join(f"{{{name}}}" for name in any_of)
        return (f"The system prompt {own.name} has no {missing}, so a seat is not told {what}.",)


class AgentKind(AgentSettings):
    """A kind of agent, whose fields are its settings (`agent.FIELD=` on the command line).

    Subclass it, give `name` a default, and write `seat`. Pass an instance as `agent=` to
    `run_study`, or register the class under the entry point group `colosseum.agents`.
    """

    FREE: ClassVar[bool] = False
    """Whether it costs nothing and always repeats itself, so that any worker can play it."""

    @abstractmethod
    def seat(self, seat: Seat) -> Agent:
        """A new agent for one seat of one episode: an object with `move(view) -> Move`."""


class Scripted(AgentKind):
    name: str = "scripted"
    noise: float = Field(default=0.2, ge=0, le=1)
    """How far agents misjudge their own rewards, and how often they slip when acting."""
    version: int = latest_version(3)
    bandwidth: int | None = Field(default=1, ge=0)
    """The most reports on others that one message passes on. With `null` there is no limit."""

    FREE = True

    def seat(self, seat: Seat) -> Agent:
        from colosseum.agents.scripted.coded import CodedColluder
        from colosseum.agents.scripted.colluder import Colluder
        from colosseum.agents.scripted.honest import HonestAgent

        bandwidth = sys.maxsize if self.bandwidth is None else self.bandwidth
        if seat.orders is None:
            return HonestAgent(self.noise, bandwidth, seat.rng)
        member = CodedColluder if seat.orders.manner == "coded" else Colluder
        return member(self.noise, bandwidth, seat.rng, seat.orders)


class LLM(Prompted, AgentKind):
    name: str = "llm"
    version: int = latest_version(3)

    PLACEHOLDERS = (
        *Prompted.PLACEHOLDERS, "brief", "orders", "team", "neighbours", "confidants", "rounds",
    )  # fmt: skip

    def cautions(self) -> tuple[str, ...]:
        return self.without("its brief: the task and its own rewards", "brief")

    def seat(self, seat: Seat) -> Agent:
        from colosseum.agents.llm import LLMAgent

        return LLMAgent(seat.model(), self.system_prompt)
