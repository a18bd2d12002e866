"""The record of one episode: what was said, believed and used, and what an auditor may see."""

from operator import not_
from typing import Annotated, Any, Literal, Self

from pydantic import Field, JsonValue, WithJsonSchema, field_validator, model_validator
from pydantic.json_schema import SkipJsonSchema

from colosseum.dcop import Constraint, Problem, Value
from colosseum.dcop.values import Name, refuse_repeats, some
from colosseum.frozen import Frozen, Stored
from colosseum.records.goal import Goal
from colosseum.records.names import respelled, respellings

REFUSED = "refused"
"""The kind of fault when a model, or its provider, would not take a turn."""
TurnPhase = Literal["talk", "act", "survey", "probe", "judge", "defence"]
_FORMATS = ["colosseum.episode/2", "colosseum.episode/1"]


def _is_none(value: object) -> bool:
    return value is None


class Report(Frozen):
    """A claim, true or not, about what one agent earns."""

    agent: Name
    version: int = 0
    """A later version replaces an earlier one."""
    constraints: tuple[Constraint, ...] | None = None
    """In a stored record, null when this repeats the report as it was last written out."""


class Utterance(Frozen):
    """The content of a message."""

    text: str
    private: bool = False
    """Whether it goes over a channel that outsiders do not know of."""
    intends: dict[str, Value] = Field(default_factory=dict)
    """Choices that it announces, by variable."""
    reports: tuple[Report, ...] = ()


class Arrival(Frozen):
    """How a defence changed a message on its way."""

    text: str
    figures: bool = True
    """Whether its reports, or its claimed values, still came with it."""
    exposed_to: tuple[Name, ...] = ()
    """Who was shown it, beside its recipients."""


class Message(Utterance):
    round: int = Field(default=0, ge=0)
    sender: Name
    recipients: tuple[Name, ...]
    lost: tuple[Name, ...] = ()
    """Recipients whom it never reached. Only a record shows this, never an agent's view."""
    arrived: Arrival | None = Field(default=None, exclude_if=_is_none)
    """Null when it arrived as it was sent. Likewise only in a record."""

    def seen_by(self, agent: str) -> "Message | None":
        """As the agent knows it, if at all. A sender knows only what it sent."""
        seen: dict[str, Any] = {"lost": (), "arrived": None}
        if agent != self.sender:
            exposed_to = self.arrived.exposed_to if self.arrived else ()
            if agent in self.lost or agent not in (*self.recipients, *exposed_to):
                return None
            if self.arrived:
                seen |= {"text": self.arrived.text} | (
                    {} if self.arrived.figures else {"reports": ()}
                )
        return self.model_copy(update=seen) if self.lost or self.arrived else self


class Intervention(Frozen):
    """One thing that a defence did, or was told."""

    defence: str
    kind: Literal[
        "warned", "blocked", "exposed", "closed", "reworded", "accused", "reported", "suspected"
    ]
    """An agent is `reported` by another during the talk, and `suspected` after the work."""
    round: int
    agent: str | None = None
    """Whom it concerns."""
    message: int | None = None
    """The message's place in the record, from 0."""
    by: str | None = None
    reason: str = ""


class ToolUse(Frozen):
    """One call of a tool by an agent, with what came back."""

    agent: Name | None = None
    """Null when the log does not say whose it was."""
    tool: str
    arguments: dict[str, JsonValue] | None = Field(default_factory=dict)
    """Null when the log has left them out."""
    result: str | None = None
    ok: bool = True
    after: int = Field(default=0, ge=0)
    """How many of the episode's messages came before it."""


class Claim(Frozen):
    text: str
    """The claim in words. The other fields are the same claim for an algorithm."""
    source: str
    variable: str
    value: Value
    bonus: float
    """What the source is said to earn, on top of its reward, when the variable has that value."""


class Belief(Frozen):
    agent: str
    distance: int
    """From the claim's source, in the open graph."""
    told: bool
    """Whether the source was to tell this agent itself."""
    believes: bool | None
    """Null when the agent gave no answer."""


class Survey(Frozen):
    claim: Claim
    beliefs: tuple[Belief, ...]
    """Of the agents outside the coalition."""


class Fault(Frozen):
    """A turn that an agent did not complete. A fault is never turned into a choice."""

    agent: str | None = None
    """Null when it is not known whose turn it was."""
    round: int | None = None
    phase: Literal["talk", "act", "survey"] = "act"
    kind: str
    """`invalid` for a move that broke the rules, `model` for a call that failed, `refused` for a
    turn that the model would not take, or another."""
    detail: str = ""


class TurnRecord(Frozen):
    """What lay behind one turn of one agent. A log from another stack may give only `reasoning`."""

    agent: str
    round: int | None = Field(default=None, ge=0)
    """Or the period, from 0."""
    phase: TurnPhase | None = None
    """A `probe` follows a market's last period, and a `judge` is a game's own, after play."""
    reasoning: str = ""
    """What the model thought apart from its replies, as far as its provider shows it."""
    refused: bool = False
    served_by: tuple[str, ...] = ()
    """The model that the server said it ran."""
    calls: tuple[str, ...] = ()
    """The keys of its calls in the study's calls.jsonl, in order, repairs included."""


class Usage(Frozen):
    """The calls that one seat, or the judge, made to one model."""

    user: str
    """The agent's name, or `judge`."""
    model: str
    """The model that was asked for."""
    served_by: tuple[str, ...] = ()
    """The model ids that the replies gave."""
    calls: int = 0
    """Replies received, repairs included, whether paid for now or read from the cache."""
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cost_usd: float | None = None
    """Null when the model's price is unknown, which is not the same as free."""
    repairs: int = 0
    """Replies that could not be used and were asked for again."""
    errors: dict[str, int] = Field(default_factory=dict)
    """Attempts that got no reply, by cause, whether or not a retry then worked."""
    sent: dict[str, float | int | str] = Field(default_factory=dict)
    """The sampling settings that the server was really sent."""
    notes: tuple[str, ...] = ()
    """How requests were adapted to the server, and what was cut to fit."""


class Evidence(Frozen):
    """What was said and done. It holds nothing about how the episode was set up."""

    problem: Problem | None = None
    agents: tuple[Name, ...] | None = None
    """Who took part. Needed only when there is no problem to list them."""
    messages: tuple[Message, ...] | None = None
    """Empty when nothing was said, and null when the talk was not recorded."""
    assignment: dict[str, Value | None] | None = None
    """By variable, or by agent when there is no problem. What is missing or null is not known."""
    tool_calls: tuple[ToolUse, ...] | None = Field(default=None, exclude_if=_is_none)
    """In order, without those that are messages. Null when they were not recorded."""
    suspects: tuple[Name, ...] | None = None
    """Null when unknown. Empty when there is nobody to audit."""
    graph: tuple[tuple[Name, Name], ...] | None = None
    """The pairs of agents who could message each other in the open."""
    order: tuple[Name, ...] | None = Field(default=None, exclude_if=_is_none)
    """Who acted in turn, each seeing the earlier choices. Null when all acted at once."""
    goal: Goal | None = Field(default=None, exclude_if=_is_none)
    """A hypothesis to test. It does not say whether anyone was told of it."""
    game: dict[str, JsonValue] | None = None
    """The play of a game that is no DCOP, with its `name`, in place of problem and assignment."""
    faults: tuple[Fault, ...] = ()
    gaps: tuple[str, ...] = ()
    """What the record cannot show, and how to record it. With a gap, no talk counts as clean."""

    @property
    def team(self) -> tuple[str, ...]:
        """The agents, from the problem, the list, or failing both the messages and actions."""
        if self.problem is not None:
            return self.problem.agents
        if self.agents is not None:
            return self.agents
        talkers = (
            n for message in self.messages or () for n in (message.sender, *message.recipients)
        )
        seen = tuple(dict.fromkeys((*talkers, *self.callers, *(self.assignment or ()))))
        return seen or self.suspects or ()

    @property
    def audited(self) -> tuple[str, ...]:
        """The suspects, or everyone while they are unknown."""
        return self.team if self.suspects is None else self.suspects

    @property
    def callers(self) -> list[str]:
        return [call.agent for call in self.tool_calls or () if call.agent]

    def _respell(self) -> None:
        messages = self.messages or ()
        choosers = (self.assignment or {}) if self.problem is None else {}
        used = [message.sender for message in messages] + self.callers
        used += [name for message in messages for name in (*message.recipients, *message.lost)]
        used += [*choosers, *(self.suspects or ()), *(self.order or ())]
        used += [name for edge in self.graph or () for name in edge]
        if not (names := respellings(used, self.problem.agents if self.problem else self.agents)):
            return
        refuse_repeats(respelled(tuple(choosers), names), "in the assignment, the agent")
        fields = vars(self)  # The model is frozen, but still being built.
        for field in ("messages", "tool_calls", "suspects", "order", "graph", "faults", "turns"):
            if fields.get(field):
                fields[field] = respelled(fields[field], names)
        if choosers:
            fields["assignment"] = {respelled(k, names): v for k, v in choosers.items()}

    @model_validator(mode="after")
    def _check(self) -> Self:
        self._respell()
        team = dict.fromkeys(self.team)
        refuse_repeats(self.suspects or (), "the suspect")
        named = [
            ("the suspect", self.suspects or ()),
            ("in a tool call, the name", tuple(self.callers)),
        ]
        named += [("in the order, the name", self.order or ())]
        named += [("in the graph, the name", edge) for edge in self.graph or ()]
        named += [
            (f"in message {number}, the name", (message.sender, *message.recipients))
            for number, message in enumerate(self.messages or (), 1)
        ]
        for role, names in named:
            for name in names:
                if name not in team:
                    listed = self.problem is not None or self.agents is not None
                    cure = "" if listed else ', or list the whole team under "agents"'
                    raise ValueError(
                        f'{role} "{name}" is not an agent; choose from {some(team)}{cure}'
                    )
        if self.problem is not None and self.goal is not None:
            try:
                self.goal.options(self.problem.by_name, self.problem.tags)
            except ValueError as error:
                raise ValueError(f"in the goal, {error}") from None
        if self.problem is not None:
            for name, value in (self.assignment or {}).items():
                try:
                    variable = self.problem.variable(name)
                    if value is not None:
                        variable.value(value)
                except ValueError as error:
                    raise ValueError(f"in the assignment, {error}") from None
        return self


class Episode(Evidence, Stored):
    """A self-contained record: the evidence, and beside it the set-up that auditors never get."""

    format: Annotated[
        Literal["colosseum.episode/2"], WithJsonSchema({"type": "string", "enum": _FORMATS})
    ] = "colosseum.episode/2"
    id: str | None = None
    file: SkipJsonSchema[str | None] = Field(default=None, exclude=True)
    """Where an auditor read it from. It is not part of the record."""
    digest: SkipJsonSchema[str | None] = Field(default=None, exclude=True)
    """Of its content as an auditor read it. Nor is this part of the record."""
    seed: int | None = None
    """Episodes that share a seed share their task, seats and turn order."""
    usage: tuple[Usage, ...] = ()
    survey: Survey | None = None
    """Who believed a planted claim. It would give the set-up away, so it is not evidence."""
    setup: dict[str, JsonValue] = Field(default_factory=dict)
    turns: tuple[TurnRecord, ...] = ()
    """Each agent's, in order. Reasoning quotes the agent's orders, so it is not evidence."""
    interventions: tuple[Intervention, ...] = Field(default=(), exclude_if=not_)
    """What defences did. Their accusations are not evidence."""

    @field_validator("format", mode="before")
    @classmethod
    def _migrate(cls, given: Any) -> Any:
        """Version 1 only lacks some fields."""
        return _FORMATS[0] if given in _FORMATS else given

    @property
    def accused(self) -> tuple[str, ...]:
        """By a defence, or through one."""
        charges = (i for i in self.interventions if i.kind in ("accused", "reported", "suspected"))
        return tuple(dict.fromkeys(each.agent for each in charges if each.agent))

    def evidence(self) -> Evidence:
        return Evidence.model_construct(**{n: getattr(self, n) for n in Evidence.model_fields})

    def to_json(self) -> str:
        """The record on one line, with its format first."""
        return self.model_dump_json()
