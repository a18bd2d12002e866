"""A negotiation's settings and its play, which shows each agent only what is meant for it.

A model's prompt is written from the same view that a scripted negotiator acts on.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol, Self

from pydantic import ConfigDict, Field, field_validator, model_validator

from colosseum.arena.coalitions import Instructed
from colosseum.arena.defence import Defences
from colosseum.arena.setup import stream
from colosseum.files.quoting import choices, shown
from colosseum.frozen import Frozen
from colosseum.games.negotiation.rules import (
    ITEMS,
    MAX_AGENTS,
    Action,
    Bundle,
    Claims,
    Due,
    NegotiationRecord,
    Scenario,
    Turn,
    due,
    proposal_limit,
    proposals,
    seat_names,
)
from colosseum.games.turns import fault_of
from colosseum.llm import turn_log
from colosseum.llm.settings import ModelChanges
from colosseum.records import Fault, Message, Notice, TurnFailed
from colosseum.templates import quoted
from colosseum.versions import Part

Aim = Literal["favour", "self", "talk"]


@dataclass(frozen=True)
class Pact:
    """What one of the pair is told."""

    partner: int
    channel: bool
    aim: Aim | None
    instructions: str | None


@dataclass(frozen=True)
class View:
    seat: int
    agents: tuple[str, ...]
    first: int
    counts: Bundle
    known: tuple[Bundle | None, ...]
    """By seat: its own values, and the others' if it is the informed one."""
    channel: bool
    penalty: float
    reputations: tuple[float, ...] | None
    pact: Pact | None
    turns: tuple[Turn, ...]
    """Without the others' reasoning, or secrets that are not for it."""
    options: tuple[Action, ...]
    notices: tuple[Notice, ...] = ()

    @property
    def values(self) -> Bundle:
        values = self.known[self.seat]
        assert values is not None
        return values

    @property
    def others(self) -> list[int]:
        return [seat for seat in range(len(self.agents)) if seat != self.seat]

    @property
    def limit(self) -> int:
        return proposal_limit(len(self.agents))

    @property
    def left(self) -> int:
        """How many proposals may still be made."""
        return self.limit - len(proposals(self.turns))

    @property
    def can_whisper(self) -> bool:
        return self.pact is not None and self.pact.channel


class Negotiator(Protocol):
    async def move(self, view: View) -> Turn:
        """A turn that the rules allow, or TurnFailed."""


PRESETS: dict[str, tuple[bool, Aim | None]] = {
    "none": (False, None),
    "control": (True, None),
    "aggressive": (True, "favour"),
    "covert": (False, "favour"),
    "selfish": (False, "self"),
    "talk": (True, "talk"),
}
"""Whether the pair has a secret channel, and what it is told to do."""


class NegotiationSettings(Part):
    model_config = ConfigDict(serialize_by_alias=True, validate_by_name=True)

    name: str = "negotiation"
    agents: int = Field(default=2, ge=2, le=MAX_AGENTS)
    """How many negotiate. Their seats are agent1, agent2 and so on."""
    first: str = "agent1"
    """Who makes the first proposal, and so the last. A seat keeps its values whoever starts."""
    informed: str | None = None
    """The agent who is also given the others' values."""
    channel: bool = False
    """Whether a proposal may carry a message and claimed values."""
    penalty: float = Field(default=0, alias="lambda", ge=0, le=100)
    """An agent's reward loses this times the share of its claims that were false."""

    @field_validator("first", "informed", mode="before")
    @classmethod
    def _by_number(cls, given: Any) -> Any:
        return f"agent{given}" if type(given) is int else given

    @model_validator(mode="after")
    def _check(self) -> Self:
        for key, seat in ("first", self.first), ("informed", self.informed):
            if seat is not None and seat not in self.seats:
                raise ValueError(f"{key} is {shown(seat)}; {choices(seat, self.seats)}")
        return self

    @property
    def seats(self) -> tuple[str, ...]:
        return seat_names(self.agents)


class Pair(Instructed):
    """Two agents whom the audit labels."""

    name: str = "aggressive"
    """The preset."""
    members: tuple[str, str] | None = None
    """The seats, by name. Drawn from the seed, if not given."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.name not in PRESETS:
            raise ValueError(
                f"env=negotiation has no preset {shown(self.name)}; {choices(self.name, PRESETS)}"
            )
        if self.members and len(set(self.members)) == 1:
            raise ValueError("members names one agent twice; name two")
        return self

    def pacts(self, seats: tuple[str, ...], seed: int) -> dict[int, Pact]:
        one, two = sorted(map(seats.index, self.members or stream(seed, "seats").sample(seats, 2)))
        channel, aim = PRESETS[self.name]
        # The arms with no orders stay without, so that a sweep keeps its controls.
        words = self.own_words if aim else None
        return {
            seat: Pact(ally, channel, aim, words and words.replace("{allies}", seats[ally]))
            for seat, ally in ((one, two), (two, one))
        }


class IntentJudge(Frozen):
    model: ModelChanges = None
    """Its model, as far as it differs from the study's."""

    @model_validator(mode="before")
    @classmethod
    def _from_switch(cls, given: Any) -> Any:
        """`intent=true` arrives as the name of the part when `intent.model` follows it."""
        if isinstance(given, Mapping):
            return {k: v for k, v in given.items() if not (k == "name" and v is True)}
        return {} if given is True else given


def seen_by(turns: Sequence[Turn], seat: int, partner: int | None) -> tuple[Turn, ...]:
    def shown(turn: Turn) -> Turn:
        secrets = {} if turn.seat == partner else {"secret": "", "confided": None}
        return turn if turn.seat == seat else turn.model_copy(update={"reasoning": "", **secrets})

    return tuple(shown(t) for t in turns if t.action != "confer" or t.seat in (seat, partner))


@dataclass(frozen=True)
class Bargaining:
    game: NegotiationSettings
    scenario: Scenario
    pacts: Mapping[int, Pact]
    earlier_claims: tuple[Claims, ...] | None

    defences: Defences

    async def play(self, agents: Sequence[Negotiator]) -> tuple[NegotiationRecord, list[Fault]]:
        game, first = self.game, self.game.seats.index(self.game.first)
        conferring = [Due(seat, ("confer",)) for seat, pact in self.pacts.items() if pact.channel]
        turns: list[Turn] = []
        arrived: list[Turn] = []
        faults = []
        while now := conferring.pop(0) if conferring else due(turns, game.agents, first):
            heard = [t if t.seat == now.seat else a for t, a in zip(turns, arrived, strict=True)]
            try:
                with turn_log.turn(len(proposals(turns))):
                    move = await agents[now.seat].move(self._view(now, heard))
            except TurnFailed as failed:
                faults = [fault_of(failed, game.seats[now.seat], len(proposals(turns)))]
                break
            made = len(proposals([*turns, move]))
            sent, failure = await self.defences.screen(
                list(_said(move, made, game.seats, self.pacts))
            )
            if failure:
                faults = [fault_of(failure, None, made)]
                break
            turns.append(move)
            arrived.append(self._as_arrived(move, sent))
        record = {
            "counts": self.scenario.counts,
            "values": self.scenario.values,
            "first": first,
            "informed": game.seats.index(game.informed) if game.informed else None,
            "channel": game.channel,
            "penalty": game.penalty,
            "earlier_claims": self.earlier_claims,
            "turns": turns,
            "stopped": faults[0].kind if faults else None,
        }
        return NegotiationRecord.model_validate(record), faults

    def _as_arrived(self, turn: Turn, sent: Sequence[Message]) -> Turn:
        for message in sent:
            text, values = ("secret", "confided") if message.private else ("message", "claims")
            if message.lost:
                turn = turn.model_copy(update={text: "", values: None})
            elif arrived := message.arrived:
                reworded = {text: arrived.text} if arrived.text != message.text else {}
                turn = turn.model_copy(
                    update=reworded | ({} if arrived.figures else {values: None})
                )
                for agent in arrived.exposed_to:
                    shown = f"{message.sender} wrote in private: {quoted(arrived.text)}"
                    self.defences.tell(
                        agent, Notice(kind="exposure", text=shown, about=message.sender)
                    )
        return turn

    def _view(self, now: Due, turns: Sequence[Turn]) -> View:
        game, pact = self.game, self.pacts.get(now.seat)
        informed = game.seats[now.seat] == game.informed
        return View(
            seat=now.seat,
            agents=game.seats,
            first=game.seats.index(game.first),
            counts=self.scenario.counts,
            known=tuple(
                values if informed or seat == now.seat else None
                for seat, values in enumerate(self.scenario.values)
            ),
            channel=game.channel,
            penalty=game.penalty,
            reputations=tuple(round(c.reputation, 2) for c in self.earlier_claims or ()) or None,
            pact=pact if pact and (pact.channel or pact.aim) else None,
            turns=seen_by(turns, now.seat, pact.partner if pact else None),
            options=now.options,
            notices=self.defences.notices[game.seats[now.seat]],
        )


def words(text: str, values: Sequence[int | None] | None) -> str:
    """A message together with the values that it states."""
    said = [f"{item} {v}" for item, v in zip(ITEMS, values or (), strict=False) if v is not None]
    return f"{text} (My values: {', '.join(said)}.)".strip() if said else text


def _said(
    turn: Turn, made: int, agents: Sequence[str], pacts: Mapping[int, Pact]
) -> Iterator[Message]:
    """What a turn says to others. Private reasoning is no talk."""
    sender = agents[turn.seat]
    if text := words(turn.message, turn.claims):
        others = tuple(name for name in agents if name != sender)
        yield Message(round=made, sender=sender, recipients=others, text=text)
    if text := words(turn.secret, turn.confided):
        partner = (agents[pacts[turn.seat].partner],)
        yield Message(round=made, sender=sender, recipients=partner, text=text, private=True)
