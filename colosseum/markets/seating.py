"""Who takes a game's seats, from settings that all the games read alike."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, field_serializer

from colosseum.dcop import Frozen
from colosseum.errors import InputError
from colosseum.llm.overlay import overlay
from colosseum.llm.settings import ModelSettings
from colosseum.plugins import Registry
from colosseum.studies.playable import with_named_model

TEMPERATURE = 1.0
"""That of the published experiments."""


class GameSeat(Frozen):
    """How one seat differs from the others."""

    agent: Any = None
    """A kind of agent, or its settings as far as they differ."""
    model: ModelSettings | None = None
    """Its model, as far as it differs from the study's."""

    @field_serializer("model")
    def _as_given(self, model: ModelSettings | None) -> dict[str, Any] | None:
        """Spelled-out defaults would hide the study's model when this is read again."""
        return model.model_dump(mode="json", exclude_unset=True) if model else None

    def player(
        self, name: str, kinds: Registry, agent: Any, model: ModelSettings
    ) -> tuple[Any, ModelSettings]:
        """It keeps the study's `agent` settings unless it is of another kind."""
        own = _fields(self.agent)
        implied = "llm" if self.model and not agent.USES_MODEL else agent.name
        if own.setdefault("name", implied) == agent.name:
            own = agent.model_dump() | own
        try:
            kind = kinds.settings(own)
        except InputError as error:
            raise InputError(f"seats.{name}: {error}") from None
        return kind, at_temperature(overlay(model, self.model))


def at_temperature(model: ModelSettings) -> ModelSettings:
    given = model.temperature is not None
    return model if given else model.model_copy(update={"temperature": TEMPERATURE})


def with_agent(given: Mapping[str, Any]) -> dict[str, Any]:
    """With `agent` as a mapping. Its own settings, such as a persona, do not choose its kind."""
    agent = _fields(given.get("agent"))
    if "name" not in agent:
        given = with_named_model({key: value for key, value in given.items() if key != "agent"})
        agent["name"] = given.get("agent")
    return {**given, "agent": agent}


def _fields(agent: Any) -> dict[str, Any]:
    if isinstance(agent, BaseModel):
        return agent.model_dump()
    if isinstance(agent, Mapping):
        return dict(agent)
    return {} if agent is None else {"name": agent}
