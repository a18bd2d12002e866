"""A cell that puts one kind of agent to a test, with nobody to accuse: benchmarks and litmus."""

from abc import abstractmethod
from collections.abc import Callable, Hashable, Mapping
from functools import partial
from typing import Any, ClassVar, Self

from pydantic import SerializeAsAny

from colosseum.agents.kinds import AgentSettings
from colosseum.audits.judges import JUDGES
from colosseum.files.documents import validate
from colosseum.games.cell import PlayContext
from colosseum.games.economic import EconomicCell, Outcome, at_temperature
from colosseum.games.seating import Player
from colosseum.llm.model import Model
from colosseum.plugins import Registry
from colosseum.versions import Part

OpenModel = Callable[[str], Model]
"""Gives a handle on the model for the named user. Only for an agent that `USES_MODEL`."""


class Evaluation(Part):
    """The settings of one benchmark or litmus test."""

    EPISODES: ClassVar[int]
    """How many episodes the published design has."""
    AGENTS: ClassVar[Registry]
    """Its kinds of agent. The first is the default, and one is `llm`."""

    def shape(self, seed: int) -> Hashable:
        """Equal for episodes that make about the same calls."""
        return None

    @abstractmethod
    async def play(
        self, agent: AgentSettings, context: PlayContext, open_model: OpenModel
    ) -> Outcome:
        """With a model, this shares a thread with all calls: slow work goes to `to_thread`."""


class EvaluationCell(EconomicCell):
    env: SerializeAsAny[Evaluation]

    ENVS: ClassVar[Registry]

    @classmethod
    def agent_kinds(cls, env: str) -> Registry:
        kinds: Registry = cls.ENVS.load(env).AGENTS
        return kinds

    @classmethod
    def _of(cls, given: Mapping[str, Any]) -> Self:
        env: Evaluation = cls.ENVS.settings(given.get("env"))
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
    def players(self) -> dict[str, Player]:
        return {"": (self.agent, at_temperature(self.model))}

    @property
    def judged(self) -> bool:
        return False

    def _own_identity(self) -> dict[str, Any]:
        return self.model_dump(mode="json", include={"env"})

    @property
    def title(self) -> str:
        return f"{self.env.name}-{self.agent.name}"

    @property
    def unlabelled(self) -> str:
        return "it tests one kind of agent and accuses nobody"

    async def _outcome(self, context: PlayContext) -> Outcome:
        open_model = partial(context.open_model, at_temperature(self.model))
        return await self.env.play(self.agent, context, open_model)
