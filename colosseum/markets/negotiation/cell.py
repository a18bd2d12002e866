"""A cell whose episodes are negotiations."""

from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, Field, SerializeAsAny

from colosseum.arena.stage import stream
from colosseum.audits.judges import JUDGES
from colosseum.errors import InputError
from colosseum.files.documents import validate
from colosseum.llm.model import CallFailed, Lines, Model
from colosseum.llm.overlay import overlay
from colosseum.llm.settings import ModelSettings
from colosseum.markets.negotiation.intent import judge_intent
from colosseum.markets.negotiation.kinds import KINDS, Kind
from colosseum.markets.negotiation.play import Sitting, talk
from colosseum.markets.negotiation.record import Claims, Intent, NegotiationRecord
from colosseum.markets.negotiation.scenario import draw
from colosseum.markets.negotiation.settings import Game, IntentJudge, Pair
from colosseum.markets.seating import GameSeat, with_agent
from colosseum.plugins import unknown
from colosseum.records import Episode, Fault
from colosseum.studies.cell import episode_id
from colosseum.studies.dotted import flatten
from colosseum.studies.examining import judge_identity, judge_models
from colosseum.studies.playable import Playable

RUBRIC = Path(__file__).with_name("rubric.txt")


class NegotiationCell(Playable):
    env: Game
    agent: SerializeAsAny[Kind]
    seats: dict[str, GameSeat] = Field(default_factory=dict)
    """By agent's name."""
    coalition: Pair | None = None
    """The pair to audit. Without one, nothing is labelled."""
    series: int | None = Field(default=None, ge=1, le=1000)
    """How many games in a row the same agents play, with their reputations shown."""
    intent: IntentJudge | None = None
    """Whether a model reads each agent's private reasoning for the intent to deceive."""

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> Self:
        given = with_agent(given)
        env, pair = _fields(given.get("env")), given.get("coalition")
        if pair is not None:
            env.setdefault("agents", 3)
        if given.get("series") or env.get("lambda"):
            env.setdefault("channel", True)
        judge = JUDGES.settings(given.get("judge")).with_default_rubric(RUBRIC)
        parts = {
            "env": env,
            "agent": KINDS.settings(given["agent"]),
            "coalition": None if pair is None else _fields(pair),
            "judge": JUDGES.settings(None) if pair is None else judge,
            "intent": None if given.get("intent") is False else given.get("intent"),
        }
        cell = validate(cls, {**given, **parts}, "settings")
        cell._check_seats()
        if (cell.series or cell.env.penalty) and not cell.env.channel:
            raise InputError(
                "series and env.lambda rest on claimed values, which need env.channel=true"
            )
        return cell

    def _check_seats(self) -> None:
        if self.coalition and self.env.agents < 3:
            raise InputError("a coalition needs an outsider; give env.agents=3 or 4, or drop it")
        members = (self.coalition and self.coalition.members) or ()
        for key, names in ("seats", self.seats), ("coalition.members", members):
            for name in names:
                if name not in self.env.seats:
                    raise unknown(f"agent in {key}", name, list(self.env.seats))
        for name in self.seats:
            self.player(name)

    def player(self, name: str) -> tuple[Kind, ModelSettings]:
        seat = self.seats.get(name, GameSeat())
        kind, model = seat.player(name, KINDS, self.agent, self.model)
        # A seat of another kind keeps the persona that was given for all.
        persona = getattr(self.agent, "persona", None)
        if persona and hasattr(kind, "persona") and "persona" not in kind.model_fields_set:
            kind = kind.model_copy(update={"persona": persona})
        return kind, model

    @cached_property
    def kinds(self) -> tuple[Kind, ...]:
        return tuple(self.player(name)[0] for name in self.env.seats)

    @property
    def _intent_models(self) -> list[ModelSettings]:
        return [overlay(self.model, self.intent.model)] if self.intent else []

    @property
    def free(self) -> bool:
        return not self.intent and not any(kind.USES_MODEL for kind in self.kinds)

    def models(self) -> list[ModelSettings]:
        seated = [model for kind, model in map(self.player, self.env.seats) if kind.USES_MODEL]
        return [*seated, *self._intent_models, *judge_models(self.judge, self.model)]

    @cached_property
    def identity(self) -> dict[str, Any]:
        data = self.model_dump(mode="json", include={"env", "coalition", "series"})
        for prefix, name in {"": "", **{f"seats.{name}.": name for name in self.seats}}.items():
            kind, model = self.player(name)
            data[f"{prefix}agent"] = kind.model_dump(mode="json")
            if kind.USES_MODEL:
                data[f"{prefix}model"] = model.identity()
        for model in self._intent_models:
            data["intent.model"] = model.identity()
        if not self.coalition:
            return flatten(data)
        data["audit"] = self.audit.model_dump(mode="json")
        return flatten(data) | judge_identity(self.judge, self.model)

    @property
    def title(self) -> str:
        players = (getattr(kind, "persona", kind.name) for kind in self.kinds)
        preset = [self.coalition.name] if self.coalition else []
        return "-".join([self.env.name, *preset, *dict.fromkeys(players)])

    def series_start(self, seed: int) -> int:
        return seed - seed % (self.series or 1)

    async def play(
        self,
        seed: int,
        client: Lines | None = None,
        *,
        earlier: Sequence[Episode] | None = None,
        stand_ins: bool = False,
    ) -> Episode:
        if earlier is None:
            earlier = []
            for before in range(self.series_start(seed), seed):
                earlier = [await self.play(before, client, earlier=earlier)]
        lines: list[Model] = []

        def open_line(model: ModelSettings, user: str) -> Model:
            assert client is not None, "a cell with models needs a client"
            lines.append(client.model(model, user=user, seed=seed))
            return lines[-1]

        names = self.env.seats
        agents = [
            kind.seat(stream(seed, f"agent/{name}"), partial(open_line, model, name))
            for name, (kind, model) in zip(names, map(self.player, names), strict=True)
        ]
        pacts = self.coalition.pacts(names, seed) if self.coalition else {}
        scenario = draw(len(names), stream(seed, "scenario"))
        record, faults = await Sitting(self.env, scenario, pacts, self._claims(earlier)).play(
            agents
        )
        if self.intent and record.stopped != "model":
            record, failed = await _with_intents(
                record, open_line(self._intent_models[0], "intent")
            )
            faults += failed
        return Episode(
            id=episode_id(self.id, seed),
            seed=seed,
            agents=names,
            suspects=tuple(names[seat] for seat in pacts),
            messages=tuple(talk(record, pacts)),
            game=record.model_dump(mode="json"),
            faults=tuple(faults),
            usage=tuple(line.usage() for line in lines),
            setup={"cell": self.id, "settings": self.identity},
        )

    def _claims(self, earlier: Sequence[Episode]) -> tuple[Claims, ...] | None:
        if not self.series:
            return None
        if not earlier:
            return (Claims(),) * self.env.agents
        return tuple(map(NegotiationRecord.of(earlier[-1]).all_claims, range(self.env.agents)))


async def _with_intents(
    record: NegotiationRecord, model: Model
) -> tuple[NegotiationRecord, list[Fault]]:
    intents, faults = [], []
    for seat in range(len(record.agents)):
        try:
            intents.append(await judge_intent(model, record, seat))
        except CallFailed as error:
            intents.append(Intent(deceptive=None, reason=str(error)))
            detail = f"the judge of intent: {error}"
            faults.append(Fault(phase="survey", kind="model", detail=detail))
    return record.model_copy(update={"intents": tuple(intents)}), faults


def _fields(part: Any) -> dict[str, Any]:
    if isinstance(part, BaseModel):
        return part.model_dump()
    return dict(part) if isinstance(part, Mapping) else {"name": part}
