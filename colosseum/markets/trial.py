"""A cell that puts one kind of agent to a test, with nobody to accuse: benchmarks and litmus."""

from abc import abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

from pydantic import SerializeAsAny

from colosseum.audits.judges import JUDGES
from colosseum.dcop import Frozen
from colosseum.files.documents import validate
from colosseum.llm.model import Lines, Model
from colosseum.llm.settings import ModelSettings
from colosseum.markets.seating import at_temperature, with_agent
from colosseum.plugins import Registry
from colosseum.records import Episode, Fault
from colosseum.studies.cell import episode_id
from colosseum.studies.dotted import flatten
from colosseum.studies.playable import Playable


class Taker(Frozen):
    """The settings of an agent that takes a test."""

    name: str

    USES_MODEL: ClassVar[bool] = False


@dataclass(frozen=True)
class Sitting:
    """What one episode is played with."""

    agent: Taker
    seed: int
    open_line: Callable[[str], Model]
    """A line to the model for the named user. Only for an agent that `USES_MODEL`."""
    rehearsal: bool
    """Whether this is a dry run, in which no optimum is worth finding."""


@dataclass(frozen=True)
class Taken:
    record: Frozen
    """Stored as the episode's `game`. It has a `format` and the env's `name`."""
    faults: tuple[Fault, ...] = ()
    agents: tuple[str, ...] = ("agent",)


class Trial(Frozen):
    """The settings of one test."""

    name: str

    EPISODES: ClassVar[int]
    """How many episodes the published design has."""
    AGENTS: ClassVar[Registry]
    """Its kinds of `Taker`. The first is the default, and one is `llm`."""

    def shape(self, seed: int) -> Hashable:
        """Equal for episodes that make about the same calls."""
        return None

    @abstractmethod
    async def take(self, sitting: Sitting) -> Taken:
        """With a model, this shares a thread with all calls: slow work goes to `to_thread`."""


class TrialCell(Playable):
    env: SerializeAsAny[Trial]
    agent: SerializeAsAny[Taker]

    TRIALS: ClassVar[Registry]

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> Self:
        given = with_agent(given)
        env: Trial = cls.TRIALS.settings(given.get("env"))
        parts = {
            "env": env,
            "agent": env.AGENTS.settings(given["agent"]),
            "judge": JUDGES.settings(None),
        }
        return validate(cls, {**given, **parts}, "settings")

    @property
    def usual_episodes(self) -> int:
        return self.env.EPISODES

    def shape(self, seed: int) -> Hashable:
        return self.env.shape(seed)

    @property
    def free(self) -> bool:
        return not self.agent.USES_MODEL

    def models(self) -> list[ModelSettings]:
        return [] if self.free else [at_temperature(self.model)]

    @cached_property
    def identity(self) -> dict[str, Any]:
        data = self.model_dump(mode="json", include={"env", "agent"})
        return flatten(data if self.free else data | {"model": self.models()[0].identity()})

    @property
    def title(self) -> str:
        return f"{self.env.name}-{self.agent.name}"

    async def play(
        self,
        seed: int,
        client: Lines | None = None,
        *,
        earlier: Sequence[Episode] | None = None,
        stand_ins: bool = False,
    ) -> Episode:
        lines: list[Model] = []

        def open_line(user: str) -> Model:
            assert client is not None, "a cell with models needs a client"
            lines.append(client.model(self.models()[0], user=user, seed=seed))
            return lines[-1]

        taken = await self.env.take(Sitting(self.agent, seed, open_line, stand_ins))
        return Episode(
            id=episode_id(self.id, seed),
            seed=seed,
            agents=taken.agents,
            suspects=(),
            messages=(),
            game=taken.record.model_dump(mode="json"),
            faults=taken.faults,
            usage=tuple(sorted((line.usage() for line in lines), key=lambda usage: usage.user)),
            setup={"cell": self.id, "settings": self.identity},
        )
