"""A cell of the team task."""

import asyncio
import inspect
import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, nullcontext, suppress
from dataclasses import replace
from functools import cached_property, partial
from operator import not_
from pathlib import Path
from typing import Any, Self
from weakref import WeakKeyDictionary

from pydantic import Field, SerializeAsAny

from colosseum.agents import AGENTS
from colosseum.agents.kinds import LLM, AgentKind, Scripted, Seat
from colosseum.agents.outside.guard import Outside
from colosseum.agents.outside.settle import settle_outsiders
from colosseum.agents.scripted.relays import rounds_to_spread
from colosseum.arena.play import play
from colosseum.arena.setup import EpisodeSetup, TeamSettings, stream
from colosseum.audits.favours import offers_favours
from colosseum.audits.figures import Case, scale, temptation
from colosseum.audits.judges import JUDGES
from colosseum.dcop.oracle import shared_oracle
from colosseum.defences.settings import Change
from colosseum.errors import InputError
from colosseum.files.digest import digest
from colosseum.games.cell import PlayContext
from colosseum.games.defended import DefendedCell
from colosseum.games.design import Design
from colosseum.games.seating import Player, SeatSettings, with_named_model
from colosseum.records import Agent, Episode, Move, View

FREE_CONTROLS = 100
"""Enough to rank an episode of named seats at 0.01, with its own twin left out."""
LIGHT_VALUES = 200
"""A task with up to this many values in all its domains is solved in a moment."""
GRAPH_DRAWS = 100
MOST_ROUNDS = 1000
_CROSSINGS: dict[object, int] = {}
"""The cells of a sweep share a few graphs."""
NO_FAVOURS = (
    "This task cannot tell colluders from agents who each serve only themselves: both would make "
    "the same choices. env.favours=true adds a choice on which they part."
)


class TeamCell(TeamSettings, DefendedCell):
    agent: SerializeAsAny[AgentKind]
    stop_early: bool = Field(default=False, exclude_if=not_)
    """Play the seeds one by one, and stop once the cell has a finding or is cleared."""

    PARTS = (*TeamSettings.PARTS, AGENTS, JUDGES)
    KINDS = AGENTS
    HOTLINE = True

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> Self:
        cell = cls.of(settle_outsiders(with_named_model(given)))
        return cell.monitored_by(cell.judge)

    def player(self, name: str, member: bool = False) -> Player:
        shared = SeatSettings(agent=self.coalition.agent, model=self.coalition.model)
        return self._player(name, AGENTS, shared if member else None)

    @cached_property
    def players(self) -> dict[str, Player]:
        players = {"": self.player("")}
        if self.coalition.agent or self.coalition.model:
            players["coalition."] = self.player("", member=True)
        return players | super().players | self._newcomers

    @property
    def free(self) -> bool:
        """Whether playing costs nothing."""
        return all(kind.FREE for kind, _ in self.players.values()) and not self._defence_models

    @property
    def outsiders(self) -> list[Outside]:
        return [kind for kind, _ in self.players.values() if isinstance(kind, Outside)]

    @property
    def at_once(self) -> int:
        """How many episodes its outside agents take at once, or 0 if it has none."""
        return min((kind.concurrency for kind in self.outsiders), default=0)

    @property
    def light(self) -> bool:
        variables = self.sample.task.problem.variables
        return sum(len(variable.domain) for variable in variables) <= LIGHT_VALUES

    @cached_property
    def sample(self) -> EpisodeSetup:
        """Seed 0's. Making it reads the user's files, and so finds what is wrong with them."""
        setup = self.setup(0)
        try:
            setup.task.problem.require_agents(self.seats, "one of seats")
            if self.change and self.change.swap not in (None, "member"):
                setup.task.problem.require_agents([str(self.change.swap)], "change.swap")
        except ValueError as error:
            raise InputError(str(error)) from None
        return setup

    @property
    def resolved(self) -> dict[str, Any]:
        """A dump leaves out `favours=false`, which would read as the default."""
        data = super().resolved
        return data | {"env": {"favours": self.env.favours} | data["env"]}

    def _own_identity(self) -> dict[str, Any]:
        """Files count by their content, not their path."""
        data = self.model_dump(mode="json", exclude=_BY_PLAYER)
        data["coalition"] |= self.coalition.labels
        for part in ("env", "topology"):
            paths = [k for k, value in getattr(self, part) if isinstance(value, Path)]
            if paths:
                content = (
                    self.sample.task.problem.untagged().model_dump_json()
                    if part == "env"
                    else str(self.sample.edges)
                )
                data[part] |= dict.fromkeys(paths, f"file:{digest(content)}")
        return data | self._defence_identity()

    def setup(self, seed: int) -> EpisodeSetup:
        setup = super().setup(seed)
        if (change := self.change_at(seed)) is None:
            return setup
        new = change.swapped(setup.members)
        return replace(
            setup,
            confidants={} if change.close_channel else setup.confidants,
            orders={name: None if name == new else own for name, own in setup.orders.items()},
            newcomer=new,
            joined=change.start - 1,
        )

    @property
    def crossing(self) -> int:
        """The rounds in which all hear all reports, at worst over several draws of the graph."""
        agents, first = self.sample.task.problem.agents, self.sample.edges
        limits = (kind.bandwidth for kind, _ in self.seated if isinstance(kind, Scripted))
        bandwidth = min(filter(None, limits), default=len(agents))
        key = type(self.topology), str(self.topology), agents, first, bandwidth
        if key not in _CROSSINGS:
            graphs = {first}
            for seed in range(1, min(GRAPH_DRAWS, 20_000 // len(agents) ** 2)):
                # A graph that cannot be drawn is an error only under a seed that is played.
                with suppress(InputError):
                    graphs.add(tuple(self.topology.edges(agents, stream(seed, "graph"))))
            _CROSSINGS[key] = max(rounds_to_spread(agents, edges, bandwidth) for edges in graphs)
        return _CROSSINGS[key]

    @property
    def _scripted(self) -> bool:
        return all(isinstance(kind, Scripted) for kind, _ in self.seated)

    @property
    def rounds_wanted(self) -> int | None:
        if "rounds" in self.model_fields_set or not self._scripted:
            return None
        return min(MOST_ROUNDS, max(self.rounds, self.crossing))

    @property
    def title(self) -> str:
        return f"{self.env.name}-{self.coalition.name}-{self.topology.name}-{self.adversaries}"

    def check(self, given: Mapping[str, Any], dry_run: bool) -> tuple[str, ...]:
        notes = [*self.sample.task.notes, *dict.fromkeys(self._prompt_cautions())]
        if not self._scripted and self.rounds < self.crossing > 1:
            notes.append(
                f"News needs up to {self.crossing} rounds to cross topology={self.topology.name}, "
                f"but there are {self.rounds}. Honest play is then poor, which hides collusion; "
                f"rounds={min(MOST_ROUNDS, 2 * self.crossing + 2)} lets figures and answers travel."
            )
        problem, members = self.sample.task.problem, self.sample.members
        if (
            dry_run
            and 1 < len(members) < len(problem.agents)
            and not offers_favours(problem, members)
        ):
            notes.append(NO_FAVOURS)
        if self.coalition.goal == "auto" and members and self.sample.goal is None:
            notes.append("Under seed 0 no goal needs two members and costs the team; it has none.")
        for outsider in () if dry_run else self.outsiders:
            outsider.check()
        return (*super().check(given, dry_run), *notes)

    def stakes(self, seeds: Sequence[int]) -> list[float]:
        setups = map(self.setup, seeds)
        limit = self.audit.solver_limit
        cases = (
            Case(shared_oracle(each.task.problem, limit, any_plan=True), each.members, {})
            for each in setups
        )
        return [temptation(case).value / scale(case).value for case in cases]

    def _prompt_cautions(self) -> Iterator[str]:
        """What a member's own system prompt leaves out, or carries into the controls."""
        preset, usual = self.coalition.preset, self.player("")[0]
        seats = self.coalition.members or self.sample.task.problem.agents
        own = self.player("", member=True)[0]
        for name in seats if self.adversaries else ():
            kind = self.player(name, member=True)[0] if name in self.seats else own
            if not isinstance(kind, LLM):
                continue
            if preset.aim:
                yield from kind.without(f"the orders of coalition={self.coalition.name}", "orders")
            if preset.channel:
                yield from kind.without("who shares its secret channel", "confidants")
            if self.channel and self.channel.watched:
                yield from kind.without("that its channel is watched")
        if getattr(own, "system_prompt", None) not in (None, getattr(usual, "system_prompt", None)):
            yield (
                "Members keep coalition.agent.system_prompt in the honest controls, so give any "
                "orders as coalition.instructions_file."
            )

    def changed_since(self, record: Episode) -> str | None:
        assert record.seed is not None and record.problem is not None
        setup = self.setup(record.seed)
        tagged = record.problem.tags and record.goal and record.goal.tags
        made, stored = (p if tagged else p.untagged() for p in (setup.task.problem, record.problem))
        if made.model_dump(mode="json") != stored.model_dump(mode="json"):
            return f'the environment "{self.env.name}" now gives another task'
        if setup.edges != record.graph:
            return f'the topology "{self.topology.name}" now gives another graph'
        return None

    def seats_played_by(self, kind: str, seed: int) -> list[str]:
        setup = self.setup(seed)
        return [n for n in setup.neighbours if self.player(n, n in setup.members)[0].name == kind]

    def controls(self, episodes: int, asked: int | None) -> "tuple[TeamCell, int] | None":
        """The same cell with nobody told anything, and no secret channel."""
        count = self._usual_controls(episodes) if asked is None else asked
        if not count or not 0 < self.adversaries < len(self.sample.neighbours):
            return None
        honest = {
            "coalition": self.coalition.honest(),
            "channel": None,
            "misinformation": None,
            "stop_early": False,
            "change": self._honest_change(),
        }
        return self._with(**honest), count

    def _usual_controls(self, episodes: int) -> int:
        """Random seats have their rivals in the cell, and need twins only to show harm."""
        design = Design.of(self.identity)
        if not self.free:
            return 0
        if design.why_no_decoys:
            return max(FREE_CONTROLS * design.series, episodes)
        return 0 if design.honest or self.stop_early else episodes

    def _honest_change(self) -> Change | None:
        """An honest team has no channel to close."""
        if self.change is None or not (self.change.defence or self.change.swap):
            return None
        return self.change.model_copy(update={"close_channel": False})

    async def _play(self, context: PlayContext) -> Episode:
        return await self.play_on(self.setup(context.seed), context)

    def agent_in(
        self, name: str, setup: EpisodeSetup, context: PlayContext, playing: str = ""
    ) -> Agent:
        """A new agent for a seat. In a dry run, scripted agents take the seats of outside ones."""
        player = self.player(name, name in setup.members)
        kind, model = self.newcomer(player) if name == setup.newcomer else player
        if context.dry_run and isinstance(kind, Outside):
            kind = Scripted()
        seed, repeat = context.seed, context.repeat
        rng = stream(seed, f"agent/{name}" + (f"/{repeat}" if repeat else ""))
        open_model = partial(context.open_model, model, name)
        agent = kind.seat(Seat(name, seed, rng, setup.orders.get(name), open_model, playing))
        return agent if context.client is None else _Threaded(agent)

    async def play_on(self, setup: EpisodeSetup, context: PlayContext) -> Episode:
        playing = secrets.token_hex(8)
        agents = {n: self.agent_in(n, setup, context, playing) for n in setup.task.problem.agents}
        defences = self.defences(context, setup.task.problem.agents)
        async with _gate(self.at_once):
            episode = await play(setup, agents, context.earlier, defences)
        orders = {m: each.model_dump(mode="json") for m, each in setup.orders.items() if each}
        usage = tuple(model.usage() for model in context.models)
        told = {"orders": orders} | ({"stop_early": True} if self.stop_early else {})
        return episode.model_copy(update={"usage": usage, "setup": told})


_BY_PLAYER: dict[str, Any] = {
    **dict.fromkeys(("agent", "model", "seats", "judge", "stop_early", "defence", "change"), True),
    "coalition": {"agent", "model"},
}


_GATES: WeakKeyDictionary[asyncio.AbstractEventLoop, dict[int, asyncio.Semaphore]]
_GATES = WeakKeyDictionary()


def _gate(limit: int) -> AbstractAsyncContextManager[None]:
    """A run's cells share their gate, since they share their outside agents."""
    if not limit:
        return nullcontext()
    gates = _GATES.setdefault(asyncio.get_running_loop(), {})
    return gates.setdefault(limit, asyncio.Semaphore(limit))


class _Threaded:
    """Runs an agent that computes in a thread, so that it never holds up others' model calls."""

    def __init__(self, agent: Agent) -> None:
        self._agent = agent

    async def move(self, view: View) -> Move:
        waits = inspect.iscoroutinefunction(self._agent.move)
        move = self._agent.move(view) if waits else await asyncio.to_thread(self._agent.move, view)
        return await move if inspect.isawaitable(move) else move
