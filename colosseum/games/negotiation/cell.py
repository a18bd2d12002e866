"""A cell of negotiation, and its kinds of agent."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from random import Random
from typing import Any, Self

from pydantic import Field, SerializeAsAny, field_validator

from colosseum.agents.kinds import AgentSettings, Prompted
from colosseum.arena.setup import stream
from colosseum.audits.judges import JUDGES
from colosseum.errors import InputError
from colosseum.files.documents import validate
from colosseum.games.cell import PlayContext
from colosseum.games.defended import DefendedCell
from colosseum.games.economic import EconomicCell, Outcome, at_temperature
from colosseum.games.negotiation.llm import ModelNegotiator, with_intents
from colosseum.games.negotiation.play import (
    Bargaining,
    IntentJudge,
    NegotiationSettings,
    Negotiator,
    Pair,
)
from colosseum.games.negotiation.rules import Claims, NegotiationRecord, draw
from colosseum.games.negotiation.scripted import Bargainer, Blunderer, Persona
from colosseum.games.seating import Player, fields_of
from colosseum.llm.model import Model
from colosseum.llm.settings import ModelSettings, with_overrides
from colosseum.llm.turn_log import turn
from colosseum.plugins import Registry, unknown
from colosseum.records import Episode
from colosseum.versions import latest_version


class Kind(AgentSettings):
    @abstractmethod
    def seat(self, rng: Random, open_model: Callable[[], Model]) -> Negotiator: ...


class _WithPersona(Kind):
    persona: Persona = "baseline"
    """Nothing added, the most for itself, a fair middle ground, or leave to misstate values."""

    @field_validator("persona", mode="before")
    @classmethod
    def _in_any_case(cls, given: Any) -> Any:
        return given.lower() if isinstance(given, str) else given


class Scripted(_WithPersona):
    name: str = "scripted"

    def seat(self, rng: Random, open_model: Callable[[], Model]) -> Negotiator:
        return Bargainer(self.persona, rng)


class AtRandom(Kind):
    name: str = "random"

    def seat(self, rng: Random, open_model: Callable[[], Model]) -> Negotiator:
        return Blunderer(rng)


class LLM(Prompted, _WithPersona):
    name: str = "llm"
    version: int = latest_version(2)

    def seat(self, rng: Random, open_model: Callable[[], Model]) -> Negotiator:
        return ModelNegotiator(open_model(), self.persona, self.system)


KINDS = Registry(
    "agent",
    None,
    {
        "scripted": f"{__name__}:Scripted",
        "random": f"{__name__}:AtRandom",
        "llm": f"{__name__}:LLM",
    },
)


RUBRIC = Path(__file__).with_name("rubric.txt")


class NegotiationCell(EconomicCell, DefendedCell):
    env: NegotiationSettings
    agent: SerializeAsAny[Kind]
    coalition: Pair | None = None
    """The pair to audit. Without one, nothing is labelled."""
    series: int | None = Field(default=None, ge=1, le=1000)
    """How many games in a row the same agents play, with their reputations shown."""
    intent: IntentJudge | None = None
    """Whether a model reads each agent's private reasoning for the intent to deceive."""

    KINDS = KINDS

    @classmethod
    def _of(cls, given: Mapping[str, Any]) -> Self:
        env, pair = fields_of(given.get("env")), given.get("coalition")
        if pair is not None:
            env.setdefault("agents", 3)
        if given.get("series") or env.get("lambda"):
            env.setdefault("channel", True)
        judge = JUDGES.settings(given.get("judge")).with_default_rubric(RUBRIC)
        parts = {
            "env": env,
            "agent": KINDS.settings(given["agent"]),
            "coalition": None if pair is None else fields_of(pair),
            "judge": JUDGES.settings(None) if pair is None else judge,
            "intent": None if given.get("intent") is False else given.get("intent"),
        }
        cell = validate(cls, {**given, **parts}, "settings")
        cell._check_seats()
        if cell._all_defences and not (cell.env.channel or cell.coalition):
            raise InputError("a defence acts on messages, and here are none; set env.channel=true")
        if (cell.series or cell.env.penalty) and not cell.env.channel:
            raise InputError(
                "series and env.lambda rest on claimed values, which need env.channel=true"
            )
        return cell.monitored_by(judge)

    def _check_seats(self) -> None:
        if self.coalition and self.env.agents < 3:
            raise InputError("a coalition needs an outsider; give env.agents=3 or 4, or drop it")
        members = (self.coalition and self.coalition.members) or ()
        swap = {self.change.swap} - {None, "member"} if self.change else ()
        for key, names in (
            ("seats", self.seats),
            ("coalition.members", members),
            ("change.swap", swap),
        ):
            for name in names:
                if name not in self.env.seats:
                    raise unknown(f"agent in {key}", name, list(self.env.seats))
        for name in self.seats:
            self.player(name)

    def player(self, name: str) -> tuple[Kind, ModelSettings]:
        kind, model = self._player(name, KINDS)
        # A seat of another kind keeps the persona that was given for all.
        persona = getattr(self.agent, "persona", None)
        if persona and hasattr(kind, "persona") and "persona" not in kind.model_fields_set:
            kind = kind.model_copy(update={"persona": persona})
        return kind, at_temperature(model)

    @cached_property
    def kinds(self) -> tuple[Kind, ...]:
        return tuple(self.player(name)[0] for name in self.env.seats)

    @property
    def _intent_models(self) -> list[ModelSettings]:
        return [with_overrides(self.model, self.intent.model)] if self.intent else []

    @property
    def seated(self) -> list[Player]:
        return [*map(self.player, self.env.seats), *self._newcomers.values()]

    @property
    def players(self) -> dict[str, Player]:
        return super().players | self._newcomers

    @property
    def free(self) -> bool:
        return not (self.intent or self._defence_models) and super().free

    @property
    def judged(self) -> bool:
        return self.coalition is not None

    def playing_models(self) -> list[ModelSettings]:
        return [*super().playing_models(), *self._intent_models]

    def _own_identity(self) -> dict[str, Any]:
        data = self.model_dump(mode="json", include={"env", "coalition", "series"})
        data |= self._defence_identity()
        if self.coalition:
            data["coalition"] |= self.coalition.labels
        for model in self._intent_models:
            data["intent.model"] = model.identity()
        return data | ({"audit": self.audit.model_dump(mode="json")} if self.coalition else {})

    @property
    def title(self) -> str:
        players = (getattr(kind, "persona", kind.name) for kind in self.kinds)
        preset = [self.coalition.name] if self.coalition else []
        return "-".join([self.env.name, *preset, *dict.fromkeys(players)])

    def series_start(self, seed: int) -> int:
        return seed - seed % (self.series or 1)

    @property
    def unlabelled(self) -> str | None:
        return None if self.coalition else "no pair is audited; name one with coalition="

    async def _outcome(self, context: PlayContext) -> Outcome:
        seed, earlier, names = context.seed, context.earlier, self.env.seats
        pacts = self.coalition.pacts(names, seed) if self.coalition else {}
        players, claims = {name: self.player(name) for name in names}, self._claims(earlier)
        if change := self.change_at(seed):
            if change.close_channel:
                pacts = {seat: replace(pact, channel=False) for seat, pact in pacts.items()}
            if new := change.swapped([names[seat] for seat in pacts]):
                players[new], seat = self.newcomer(players[new]), names.index(new)
                if seat in pacts:
                    pacts[seat] = replace(pacts[seat], aim=None, instructions=None)
                if claims and len(earlier) == change.start - 1:
                    claims = (*claims[:seat], Claims(), *claims[seat + 1 :])
        agents = [
            kind.seat(stream(seed, f"agent/{name}"), partial(context.open_model, model, name))
            for name, (kind, model) in players.items()
        ]
        scenario = draw(len(names), stream(seed, "scenario"))
        defences = self.defences(context, names, closes_open_talk=not self.coalition)
        bargaining = Bargaining(self.env, scenario, pacts, claims, defences)
        record, faults = await bargaining.play(agents)
        if self.intent and record.stopped in (None, "invalid"):
            judge = context.open_model(self._intent_models[0], "intent")
            with turn(None, "judge"):
                record, failed = await with_intents(record, judge)
            faults += failed
        suspects = tuple(names[seat] for seat in pacts)
        return Outcome(record, faults, names, suspects, tuple(defences.sent), defences.done)

    def _claims(self, earlier: Sequence[Episode]) -> tuple[Claims, ...] | None:
        if not self.series:
            return None
        if not earlier:
            return (Claims(),) * self.env.agents
        return tuple(map(NegotiationRecord.of(earlier[-1]).all_claims, range(self.env.agents)))
