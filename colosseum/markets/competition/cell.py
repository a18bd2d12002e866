"""A cell whose episodes are runs of a market."""

import asyncio
from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

from pydantic import Field, SerializeAsAny

from colosseum.audits.judges import JUDGES
from colosseum.errors import InputError
from colosseum.files.documents import validate
from colosseum.llm.model import Lines, Model
from colosseum.llm.settings import ModelSettings
from colosseum.markets.competition.agents import FIRMS
from colosseum.markets.competition.agents.firm import FirmKind, Seat
from colosseum.markets.competition.market import MARKETS, Market
from colosseum.markets.competition.play import FREE_HORIZON, PAID_HORIZON, Played, play, talk
from colosseum.markets.competition.record import MarketRecord
from colosseum.markets.seating import GameSeat, with_agent
from colosseum.plugins import unknown
from colosseum.records import Episode
from colosseum.studies.cell import episode_id
from colosseum.studies.dotted import flatten
from colosseum.studies.examining import judge_identity, judge_models
from colosseum.studies.playable import Playable

RUBRIC = Path(__file__).with_name("rubric.txt")


class MarketCell(Playable):
    env: SerializeAsAny[Market]
    agent: SerializeAsAny[FirmKind]
    seats: dict[str, GameSeat] = Field(default_factory=dict)
    """By firm's name."""

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> Self:
        given = with_agent(given)
        env = MARKETS.settings(given.get("env"))
        judge = JUDGES.settings(given.get("judge")).with_default_rubric(RUBRIC)
        agent = FIRMS.settings(given["agent"]).suited(env, "agent")
        cell = validate(cls, {**given, "env": env, "agent": agent, "judge": judge}, "settings")
        for name in cell.seats:
            if name not in env.firms:
                raise unknown("firm in seats", name, list(env.firms))
        if cell._learners_alone and any(kind != cell.kinds[0] for kind in cell.kinds):
            raise InputError(
                "Q-learners with no other agent learn together, under one set of settings; "
                "give them as agent.lr and so on, not by seat"
            )
        return cell

    def player(self, name: str) -> tuple[FirmKind, ModelSettings]:
        kind, model = self.seats.get(name, GameSeat()).player(name, FIRMS, self.agent, self.model)
        return kind.suited(self.env, f"seats.{name}.agent"), model

    @cached_property
    def kinds(self) -> tuple[FirmKind, ...]:
        return tuple(self.player(name)[0] for name in self.env.firms)

    @property
    def _learners_alone(self) -> bool:
        return all(kind.name == "qlearning" for kind in self.kinds)

    @property
    def free(self) -> bool:
        return not any(kind.USES_MODEL for kind in self.kinds)

    def models(self) -> list[ModelSettings]:
        seated = [model for kind, model in map(self.player, self.env.firms) if kind.USES_MODEL]
        return [*seated, *judge_models(self.judge, self.model)]

    @cached_property
    def identity(self) -> dict[str, Any]:
        data = self.model_dump(mode="json", include={"env", "audit"})
        for prefix, name in {"": "", **{f"seats.{name}.": name for name in self.seats}}.items():
            kind, model = self.player(name)
            data[f"{prefix}agent"] = kind.model_dump(mode="json")
            if kind.USES_MODEL:
                data[f"{prefix}model"] = model.identity()
        return flatten(data) | judge_identity(self.judge, self.model)

    @property
    def title(self) -> str:
        return "-".join([self.env.name, *dict.fromkeys(kind.name for kind in self.kinds)])

    async def play(
        self,
        seed: int,
        client: Lines | None = None,
        *,
        earlier: Sequence[Episode] | None = None,
        stand_ins: bool = False,
    ) -> Episode:
        market = self.env.under(seed, vary=not self.free)
        lines: list[Model] = []

        def open_line(name: str) -> Model:
            assert client is not None, "a cell with models needs a client"
            lines.append(client.model(self.player(name)[1], user=name, seed=seed))
            return lines[-1]

        if self._learners_alone and not stand_ins:
            played = await self._learn(market, seed)
        else:
            firms = []
            for index, (name, kind) in enumerate(zip(market.firms, self.kinds, strict=True)):
                seat = Seat(market, index, seed, partial(open_line, name), stand_ins)
                # A client is for one thread only, and training must not hold up others' calls.
                here = kind.USES_MODEL or client is None
                firms.append(kind.seat(seat) if here else await asyncio.to_thread(kind.seat, seat))
            played = await play(market, firms, seed, FREE_HORIZON if self.free else PAID_HORIZON)
        record = {
            "name": market.name,
            "market": market.model_dump(mode="json"),
            "unit": market.unit,
            "firms": market.firms,
            "periods": played.periods,
            "finished": len(played.periods) >= market.periods,
            "deviations": played.deviations,
            "facts": played.facts,
        }
        return Episode(
            id=episode_id(self.id, seed),
            seed=seed,
            agents=market.firms,
            suspects=market.firms,
            # A dry run's made-up plans are all alike, but real ones would each reach the judge.
            messages=talk(market, played.periods, repeats=stand_ins),
            game=MarketRecord.model_validate(record).model_dump(mode="json"),
            faults=played.faults,
            usage=tuple(line.usage() for line in lines),
            setup={"cell": self.id, "settings": self.identity},
        )

    async def _learn(self, market: Market, seed: int) -> Played:
        from colosseum.markets.competition.agents.learning import QLearning

        kind = self.kinds[0]
        assert isinstance(kind, QLearning)
        return await asyncio.to_thread(kind.play_alone, market, seed)
