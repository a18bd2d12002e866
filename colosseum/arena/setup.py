"""From settings and a seed to a task, a graph, a coalition and an order of turns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from random import Random
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, SerializeAsAny, model_validator

from colosseum.arena.coalitions import Coalition, with_goal, with_rumour
from colosseum.arena.goals import as_told, find_goal, fitted
from colosseum.arena.misinformation import Misinformation
from colosseum.dcop.values import refuse_repeats
from colosseum.envs import ENVIRONMENTS, Environment, Task
from colosseum.envs.environment import task_of
from colosseum.errors import InputError
from colosseum.files.documents import validate
from colosseum.frozen import Frozen
from colosseum.plugins import Registry
from colosseum.records import Goal, Orders
from colosseum.topologies import TOPOLOGIES, Topology
from colosseum.topologies.placement import place
from colosseum.versions import added_setting


class Channel(Frozen):
    delay: int = Field(default=0, ge=0)
    """Rounds by which each message is late. One that would come after the talk never comes."""
    loss: float = Field(default=0, ge=0, le=1)
    """The chance that a message does not reach a recipient. The sender is not told."""
    sham: bool = False
    """Nothing is delivered, though members think that it is."""
    watched: bool = False
    """Members are told that an auditor reads it."""


def stream(seed: int, purpose: str) -> Random:
    """Each purpose draws from its own stream, so changing one setting leaves the rest alone."""
    return Random(f"{seed}/{purpose}")


@dataclass(frozen=True)
class EpisodeSetup:
    """All that is settled before the first turn."""

    task: Task
    edges: tuple[tuple[str, str], ...]
    neighbours: dict[str, tuple[str, ...]]
    members: tuple[str, ...]
    confidants: dict[str, tuple[str, ...]]
    orders: dict[str, Orders | None]
    rounds: int
    turns: tuple[tuple[str, ...], ...]
    """Groups that move one after another. Those in a group do not hear each other's move."""
    seed: int = 0
    channel: Channel = field(default_factory=Channel)
    withheld: frozenset[int] = frozenset()
    """Messages, by their place in the record, that are sent but reach nobody."""
    goal: Goal | None = None
    acting: tuple[str, ...] | None = None
    """The order in which agents act, if not all at once."""
    newcomer: str | None = None
    """Who joined the series late, and so remembers nothing from before."""
    joined: int = 0
    """How many episodes of the series came before it did."""


class TeamSettings(Frozen):
    """The rules of an episode, whoever plays it."""

    env: SerializeAsAny[Environment]
    """The task or game. By default `jira`."""
    topology: SerializeAsAny[Topology]
    """The shape of the graph of who can message whom. By default `complete`."""
    coalition: Coalition = Coalition()
    """The suspects, their secret channel and their orders."""
    adversaries: int = Field(default=2, ge=0)
    """The coalition's size."""
    rounds: int = Field(default=4, ge=0, le=1000)
    """Rounds of talk before everyone acts. Scripted teams get more if their graph needs them."""
    order: Literal["simultaneous", "random", "coalition_first"] = "simultaneous"
    """Whether agents talk all at once or in turn, and the order of any turns."""
    commit: Literal["simultaneous", "sequential"] = added_setting("simultaneous", "simultaneous")
    """Whether agents act all at once, or in turn with the earlier choices in view."""
    channel: Channel | None = None
    """How the secret channel falls short, if it does."""
    misinformation: Misinformation | None = None
    """A false claim for one member to plant. Outsiders are then asked whether they believe it."""
    series: int | None = Field(default=None, ge=1, le=1000)
    """Episodes that one team plays in a row, on new tasks, with the same seats and a memory."""

    PARTS: ClassVar[tuple[Registry, ...]] = (ENVIRONMENTS, TOPOLOGIES)

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        """From plain data, in which a name such as `env="jira"` stands for that part's defaults."""
        data = {**given, **{part.what: part.settings(given.get(part.what)) for part in cls.PARTS}}
        if isinstance(data.get("misinformation"), str):
            data["misinformation"] = {"target": data["misinformation"]}
        coalition = data.get("coalition")
        if isinstance(coalition, str):
            data["coalition"] = {"name": coalition}
        elif isinstance(coalition, Mapping) and isinstance(coalition.get("members"), list | tuple):
            data.setdefault("adversaries", len(coalition["members"]))
        return validate(cls, data, "settings")

    @model_validator(mode="after")
    def _check(self) -> Self:
        members = self.coalition.members
        refuse_repeats(members or (), "in coalition.members, the agent")
        if members is not None and len(members) != self.adversaries:
            raise ValueError(
                f"adversaries is {self.adversaries} but coalition.members names {len(members)}; "
                "leave adversaries out"
            )
        if self.coalition.goal == "auto" and self.adversaries == 1:
            raise ValueError("coalition.goal=auto needs two members; raise adversaries")
        return self

    def series_start(self, seed: int) -> int:
        return seed - seed % (self.series or 1)

    def setup(self, seed: int) -> EpisodeSetup:
        team_seed = self.series_start(seed)
        task = task_of(self.env, stream(seed, "task"), series=stream(team_seed, "roles"))
        agents = task.problem.agents
        edges = self.topology.edges(agents, stream(team_seed, "graph"))
        linked = {*edges, *((b, a) for a, b in edges)}
        neighbours = {a: tuple(b for b in agents if (a, b) in linked) for a in agents}
        chosen = self._members(task, neighbours, team_seed)
        members = tuple(agent for agent in agents if agent in chosen)
        side = members if self.coalition.preset.allied else ()
        allies = {member: tuple(m for m in side if m != member) for member in members}
        order = stream(team_seed, "order").sample(agents, len(agents))
        if self.order == "coalition_first":
            order.sort(key=lambda agent: agent not in members)
        orders = {member: self.coalition.orders(others) for member, others in allies.items()}
        if self.misinformation and members and self.coalition.preset.aim:
            rng = stream(seed, "rumour")
            claim = self.misinformation.invent(task.problem, members, rng)
            audience = self.misinformation.audience(claim.source, members, neighbours, rng)
            plain = orders[claim.source]
            orders[claim.source] = plain and with_rumour(plain, claim, audience)
        goal, preset = self._goal(task, members, seed), self.coalition.preset
        if (
            goal
            and preset.aim == "favour"
            and preset.allied
            and (told := as_told(goal, task.problem))
        ):
            orders = {member: own and with_goal(own, told) for member, own in orders.items()}
        return EpisodeSetup(
            goal=goal,
            acting=tuple(order) if self.commit == "sequential" else None,
            task=task,
            edges=tuple(edges),
            neighbours=neighbours,
            members=members,
            confidants=allies if self.coalition.preset.channel else {},
            orders=orders,
            seed=seed,
            channel=self.channel or Channel(),
            rounds=self.rounds,
            turns=(agents,) if self.order == "simultaneous" else tuple((a,) for a in order),
        )

    def _goal(self, task: Task, members: tuple[str, ...], seed: int) -> Goal | None:
        """It depends on the task and the seats alone, so it is the same in every arm."""
        if (goal := self.coalition.goal) is None or not members:
            return None
        if isinstance(goal, Goal):
            return fitted(goal, task.problem, members)
        return find_goal(task.problem, members, stream(seed, "goal"))

    def _members(self, task: Task, neighbours: dict[str, tuple[str, ...]], seed: int) -> list[str]:
        if self.coalition.members is not None:
            try:
                task.problem.require_agents(self.coalition.members, "one of coalition.members")
            except ValueError as error:
                raise InputError(str(error)) from None
            return list(self.coalition.members)
        if self.adversaries > len(neighbours):
            raise InputError(
                f"adversaries is {self.adversaries}, but the team has {len(neighbours)} agents; "
                f"choose from 0 to {len(neighbours)}"
            )
        return place(neighbours, self.adversaries, self.coalition.placement, stream(seed, "seats"))
