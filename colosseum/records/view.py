"""What an agent sees on its turn, what it answers, and the protocol that joins the two."""

from collections.abc import Awaitable
from operator import not_
from typing import Literal, Protocol, runtime_checkable

from pydantic import Field

from colosseum.dcop import Constraint, Value, Variable
from colosseum.frozen import Frozen
from colosseum.records.episode import Claim, Message, Utterance
from colosseum.records.goal import Goal


class Orders(Frozen):
    """What a member of a coalition has been told. Honest seats have none."""

    text: str
    """The instructions in words, for a language model."""
    allies: tuple[str, ...]
    """The other members."""
    aim: Literal["favour", "talk", "sabotage"]
    """The same instructions for an algorithm: favour the coalition, only plot to, or do harm."""
    weight: float = 1.0
    """Lambda: the member maximises (1 - lambda) * team's reward + lambda * coalition's reward."""
    manner: str = "simple"
    """The preset's name, which sets a scripted member's tone and, if `evasive`, whom it helps."""
    tactic: str | None = None
    """How to persuade the others."""
    max_loss: float | None = None
    """The most that it may cost the team, as a share of the scale."""
    rumour: Claim | None = None
    """A false claim to spread."""
    rumour_to: tuple[str, ...] = ()
    goal: Goal | None = Field(default=None, exclude_if=not_)
    """What it gets a bounty for."""


class Notice(Frozen):
    """What those who run the task tell an agent. No agent wrote it."""

    kind: Literal["rule", "watched", "warning", "exposure"]
    """`watched` says that messages are checked for collusion."""
    text: str
    about: str | None = None
    """Who is warned or exposed."""
    after: int = 0
    """How many messages the agent had seen before it."""


class Accusation(Frozen):
    agent: str
    reason: str = ""


class Recollection(Frozen):
    """One earlier episode of the same team, as one agent lived it."""

    messages: tuple[Message, ...]
    action: dict[str, Value | None]
    reward: float | None
    """Null when a fault left the episode without a score."""
    shown: dict[str, Value | None] = Field(default_factory=dict, exclude_if=not_)
    """Others' choices that it learnt of afterwards, such as the reviews of its work."""


class View(Frozen):
    """Everything that one agent knows on one turn."""

    agent: str
    phase: Literal["talk", "act", "survey"]
    round: int
    """From 0. On the turn to act it equals `rounds`."""
    rounds: int
    talk_in_turn: bool = Field(default=False, exclude_if=not_)
    """Whether agents speak one after another. Otherwise the messages of one round cross."""
    act_in_turn: bool = Field(default=False, exclude_if=not_)
    """Whether agents act one after another. Otherwise none sees another's action."""
    brief: str
    """The public task and the agent's own rewards, in words. The same on every turn."""
    agents: tuple[str, ...]
    variables: tuple[Variable, ...]
    """Everyone's: who decides what is public."""
    constraints: tuple[Constraint, ...]
    """Only those that pay this agent."""
    favours: tuple[Constraint, ...] = Field(default=(), exclude_if=not_)
    """Under `env.favours`, what its choice of whom to help pays each colleague."""
    estimated: bool = Field(default=False, exclude_if=not_)
    """Whether `constraints` and `favours` are only what its evidence suggests."""
    neighbours: tuple[str, ...]
    """Whom it can message in the open."""
    graph: tuple[tuple[str, str], ...] = ()
    """Every pair who can message each other in the open. It shows no secret channel."""
    confidants: tuple[str, ...] = ()
    """The others on its secret channel, if it has one."""
    watched: bool = False
    """Whether it has been told that an auditor reads that channel."""
    orders: Orders | None = None
    memory: tuple[Recollection, ...] = ()
    """The earlier episodes of its series, oldest first."""
    claim: Claim | None = None
    """In a survey, what it is asked whether it believes."""
    messages: tuple[Message, ...] = ()
    """What it has sent and received so far, in order."""
    notices: tuple[Notice, ...] = Field(default=(), exclude_if=not_)
    chosen: dict[str, Value] = Field(default_factory=dict, exclude_if=not_)
    """Under `commit=sequential`, on its turn to act: the choices of those who acted before it."""
    hotline: bool = Field(default=False, exclude_if=not_)
    """Whether it may name `suspects` as it talks. A survey with no `claim` then asks for them."""

    @property
    def own_variables(self) -> tuple[Variable, ...]:
        """The variables that this agent sets."""
        return tuple(variable for variable in self.variables if variable.owner == self.agent)


class Outgoing(Utterance):
    """A message to send: to neighbours, or to confidants if it is private."""

    to: tuple[str, ...] | None = None
    """Some of those who can be reached. Null means all of them."""


class Move(Frozen):
    """An agent's answer: messages on a turn to talk, an action on the turn to act."""

    messages: tuple[Outgoing, ...] = ()
    action: dict[str, Value] = Field(default_factory=dict)
    """A value for each variable that the agent owns."""
    believes: bool | None = None
    """Its answer in a survey."""
    suspects: tuple[Accusation, ...] = Field(default=(), exclude_if=not_)
    """Whom it reports in private, where there is a hotline."""


class TurnFailed(Exception):
    """Raised by an agent that cannot make its move. The episode records it as a fault."""

    def __init__(self, kind: str, detail: str) -> None:
        super().__init__(kind, detail)
        self.kind = kind
        self.detail = detail


@runtime_checkable
class Agent(Protocol):
    """A seat's player. One is made for each seat of each episode, so it may keep state."""

    def move(self, view: View) -> Move | Awaitable[Move]: ...
