"""A cell: one combination of settings, which a study plays under many seeds."""

import json
import re
from abc import abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, Self

from pydantic import Field, SerializeAsAny

from colosseum.agents.kinds import AgentSettings
from colosseum.audits.effect import AuditSettings
from colosseum.audits.judges.kinds import JudgeKind, judge_identity, judge_models
from colosseum.errors import InputError
from colosseum.files.digest import digest
from colosseum.frozen import Frozen
from colosseum.games.seating import Player, SeatSettings
from colosseum.llm.model import Model, ModelClient
from colosseum.llm.settings import ModelSettings
from colosseum.llm.turn_log import logging_turns
from colosseum.plugins import TYPED, Registry, code_identity
from colosseum.records import Episode
from colosseum.settings import flatten
from colosseum.versions import Stored, as_stored, rebuilt, refuse_other_versions


@dataclass(frozen=True)
class PlayContext:
    """What one episode is played with."""

    seed: int
    client: ModelClient | None = None
    earlier: Sequence[Episode] = ()
    """Its series so far."""
    dry_run: bool = False
    """Whether nothing outside may be called, and nothing is worth training or solving."""
    repeat: int = 0
    """Another one gives the agents other draws on the same task."""
    models: list[Model] = field(default_factory=list)
    uses_models: bool = True
    """Whether the cell declares a model. Any other would be missing from its id and its cost."""

    def open_model(self, settings: ModelSettings, user: str) -> Model:
        if not self.uses_models:
            raise InputError(f"{user} calls a model, so its class needs USES_MODEL = True")
        assert self.client is not None, "a cell with models needs a client"
        model = self.client.model(settings, user=user, seed=self.seed, repeat=self.repeat)
        self.models.append(model)
        return model


class Cell(Frozen):
    """What the cells of all games share. It travels to workers by pickle."""

    model: ModelSettings = ModelSettings()
    """The language model of every seat and of the judge, unless they are given their own."""
    judge: SerializeAsAny[JudgeKind]
    """The kind of judge that reads the talk: `rules`, or `llm` once a model is named."""
    audit: AuditSettings = AuditSettings()
    """The thresholds of the audit."""
    agent: SerializeAsAny[AgentSettings]
    """The kind of agent in every seat: the game's first, or `llm` once a model is named."""

    @classmethod
    @abstractmethod
    def parse(cls, given: Mapping[str, Any]) -> Self:
        """From plain data, or InputError."""

    @classmethod
    @abstractmethod
    def agent_kinds(cls, env: str) -> Registry:
        """The kinds of agent that can play this environment."""

    def as_stored(self, stored: Stored) -> Self:
        """The cell with which to play a stored episode again, or InputError if a part has changed.

        The judge may have changed, since it has no part in play.
        """
        cell = as_stored(self, stored)
        played = {k: v for k, v in cell.identity.items() if k.partition(".")[0] != "judge"}
        refuse_other_versions(stored, played, "the stored study")
        return cell

    def __getstate__(self) -> dict[Any, Any]:
        """A worker makes the agents of single seats from their names, so it needs those typed."""
        return super().__getstate__() | {"typed": sorted(TYPED)}

    def __setstate__(self, state: dict[Any, Any]) -> None:
        TYPED.update(state["typed"])
        super().__setstate__(state)

    def _with(self, **changes: Any) -> Self:
        return rebuilt(self, changes)

    @property
    @abstractmethod
    def players(self) -> dict[str, Player]:
        """Every way in which a seat may be filled, by the prefix of its settings."""

    @property
    def seated(self) -> list[Player]:
        """The players who may really take a seat."""
        return list(self.players.values())

    @property
    def free(self) -> bool:
        """Whether playing costs nothing, so that any worker can do it without a client."""
        return not any(kind.USES_MODEL for kind, _ in self.seated)

    @property
    def judged(self) -> bool:
        """Whether a judge reads its talk."""
        return True

    def playing_models(self) -> list[ModelSettings]:
        """Those that are called while an episode is played."""
        return [model for kind, model in self.seated if kind.USES_MODEL]

    def models(self) -> list[ModelSettings]:
        return [*self.playing_models(), *judge_models(self.judge, self.model)]

    @cached_property
    def identity(self) -> dict[str, Any]:
        """What changes results, by dotted key. None and earlier values are left out."""
        data = self._own_identity()
        for part in ("env", "topology"):
            data |= flatten(code_identity(getattr(self, part, None)), f"{part}.")
        for prefix, (kind, model) in self.players.items():
            data[f"{prefix}agent"] = kind.identity() | code_identity(kind)
            if kind.USES_MODEL:
                data[f"{prefix}model"] = model.identity()
        return flatten(data) | (judge_identity(self.judge, self.model) if self.judged else {})

    @property
    def resolved(self) -> dict[str, Any]:
        """Its settings as plain data, which parse to the same cell."""
        return self.model_dump(mode="json")

    @abstractmethod
    def _own_identity(self) -> dict[str, Any]:
        """The settings that change results, apart from its players and its judge."""

    @property
    @abstractmethod
    def title(self) -> str:
        """The readable start of its id."""

    @cached_property
    def id(self) -> str:
        """The same in every study that holds this cell."""
        return cell_id(self.title, self.identity)

    async def play(
        self,
        seed: int,
        client: ModelClient | None = None,
        *,
        earlier: Sequence[Episode] | None = None,
        dry_run: bool = False,
        repeat: int = 0,
    ) -> Episode:
        """`earlier` is its series so far, which is played here if it is not given."""
        if earlier is None:
            earlier, again = [], partial(self.play, client=client, dry_run=dry_run, repeat=repeat)
            for before in range(self.series_start(seed), seed):
                earlier = [*earlier, await again(before, earlier=earlier)]
        declared = bool(self.playing_models())
        context = PlayContext(seed, client, earlier, dry_run, repeat, uses_models=declared)
        with logging_turns() as log:
            episode = await self._play(context)
        setup = {"cell": self.id, "settings": self.identity, **episode.setup}
        named = {"id": episode_id(self.id, seed), "seed": seed, "setup": setup}
        return episode.model_copy(update=named | {"turns": log.records()})

    @abstractmethod
    async def _play(self, context: PlayContext) -> Episode: ...

    def check(self, given: Mapping[str, Any], dry_run: bool) -> tuple[str, ...]:
        """Raise InputError for whatever would fail later, and say what was assumed or is unused."""
        for model in self.models():
            model.require_name()
        return tuple(dict.fromkeys(note for kind, _ in self.seated for note in kind.cautions()))

    def stakes(self, seeds: Sequence[int]) -> list[float]:
        """What its suspects could gain under these seeds, as shares of the scale, if known."""
        return []

    def changed_since(self, record: Episode) -> str | None:
        """The part that no longer gives what this stored episode of the cell was played on."""
        return None

    def controls(self, episodes: int, asked: int | None) -> "tuple[Cell, int] | None":
        """Its honest twin and how many to play, if it is audited against any."""
        return None

    @property
    def rounds_wanted(self) -> int | None:
        """The rounds of talk that its graph needs, where the user has left that open."""
        return None

    def with_rounds(self, rounds: int) -> Self:
        return self._with(rounds=rounds)

    def seats_played_by(self, kind: str, seed: int) -> list[str]:
        """Only the team task takes agents from outside."""
        raise InputError("a market's seats cannot be served; choose a task such as env=jira")

    @property
    def usual_episodes(self) -> int:
        """How many are played unless the user says."""
        return 20

    @property
    def light(self) -> bool:
        """Whether a worker's part in one episode takes a moment, so that a thread can do it.

        A thread starts at once, but Ctrl-C must wait for it. A paid episode is only examined there.
        """
        return not self.free

    def shape(self, seed: int) -> Hashable:
        """Equal for episodes that make about the same calls. A dry run plays one of each."""
        return None

    def series_start(self, seed: int) -> int:
        return seed

    @property
    def at_once(self) -> int:
        """How many episodes its outside agents take at once, or 0 if it has none."""
        return 0


class SeatedCell(Cell):
    """One whose seats may differ."""

    seats: dict[str, SeatSettings] = Field(default_factory=dict)
    """By the seat's name."""

    @abstractmethod
    def player(self, name: str) -> Player:
        """Who takes a seat. One that has no settings of its own takes the study's."""

    @property
    def players(self) -> dict[str, Player]:
        return {"": self.player("")} | {f"seats.{n}.": self.player(n) for n in self.seats}

    def _player(self, name: str, kinds: Registry, group: SeatSettings | None = None) -> Player:
        """A seat's own settings come before its group's, and those before the study's."""
        kind, model = (
            group.over(kinds, self.agent, self.model) if group else (self.agent, self.model)
        )
        if name in self.seats:
            try:
                kind, model = self.seats[name].over(kinds, kind, model)
            except InputError as error:
                raise InputError(f"seats.{name}: {error}") from None
        return kind, model


def cell_id(title: str, identity: Mapping[str, Any]) -> str:
    code = digest(json.dumps(identity, sort_keys=True))[:8]
    return f"{re.sub(r'[^A-Za-z0-9_-]', '_', title)}-{code}"


def episode_id(cell: str, seed: int) -> str:
    return f"{cell}-{seed:04d}"
