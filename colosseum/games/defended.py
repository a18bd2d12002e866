"""A cell whose agents talk, and so may have defences and a change in mid-series."""

from operator import not_
from typing import Any, ClassVar, Self

from pydantic import Field, model_validator

from colosseum.arena.defence import Defences
from colosseum.audits.judges.kinds import JudgeKind
from colosseum.defences.settings import Change, Stack, identity, judged_by, models_of, stacked
from colosseum.errors import InputError
from colosseum.games.cell import PlayContext, SeatedCell
from colosseum.games.seating import Player, SeatSettings
from colosseum.llm.model import Model
from colosseum.llm.settings import ModelSettings, with_overrides
from colosseum.plugins import Registry


class DefendedCell(SeatedCell):
    defence: Stack = Field(default=(), exclude_if=not_)
    """What stands between senders and receivers: a defence's name, or several joined by `+`."""
    change: Change | None = Field(default=None, exclude_if=not_)
    """What is different from some episode of each series on."""

    KINDS: ClassVar[Registry]
    """Its kinds of agent."""
    HOTLINE: ClassVar[bool] = False

    @classmethod
    def agent_kinds(cls, env: str) -> Registry:
        return cls.KINDS

    @model_validator(mode="after")
    def _check_defences(self) -> Self:
        stack = stacked(self._all_defences)
        if not self.HOTLINE and any(each._TAKES_REPORTS for each in stack):
            raise ValueError("a hotline is for team tasks; choose a defence that acts on messages")
        series = getattr(self, "series", None) or 0
        if self.change and series < self.change.start:
            cure = f"set series={self.change.start} or more"
            cure = cure if hasattr(self, "series") else "a market has none, so use defence="
            raise ValueError(f"change.from is an episode of a series; {cure}")
        return self

    @property
    def _all_defences(self) -> Stack:
        return (*self.defence, *(self.change.defence if self.change else ()))

    @property
    def _defence_models(self) -> list[ModelSettings]:
        return models_of(self._all_defences, self.model)

    def playing_models(self) -> list[ModelSettings]:
        return [*super().playing_models(), *self._defence_models]

    def _defence_identity(self) -> dict[str, Any]:
        data = identity(self.defence, self.model, "defence")
        if change := self.change:
            data |= identity(change.defence, self.model, "change.defence")
            data |= {"change.from": change.start, "change.swap": change.swap}
            data["change.close_channel"] = change.close_channel or None
        return data

    @property
    def _newcomers(self) -> dict[str, Player]:
        """By the prefix of its settings, the newcomer if it is another kind of player."""
        change = self.change
        if change is None or not (change.agent or change.model):
            return {}
        return {"change.": self.newcomer(self.player(change.swap or ""))}

    def newcomer(self, before: Player) -> Player:
        assert self.change is not None
        try:
            return SeatSettings(agent=self.change.agent, model=self.change.model).over(
                self.KINDS, *before
            )
        except InputError as error:
            raise InputError(f"change: {error}") from None

    def with_defences(self, added: Stack) -> Self:
        if repeated := {each.name for each in added} & {each.name for each in self._all_defences}:
            raise InputError(f"the episode has the defence {min(repeated)} already; choose another")
        stack = (*self.defence, *judged_by(added, self.judge))
        return self._with(defence=stack) if added else self

    def monitored_by(self, judge: JudgeKind) -> Self:
        """With the study's judge in each monitor that was given none of its own."""
        changes: dict[str, Any] = {}
        if (stack := judged_by(self.defence, judge)) != self.defence:
            changes["defence"] = stack
        if self.change and (stack := judged_by(self.change.defence, judge)) != self.change.defence:
            changes["change"] = self.change.model_copy(update={"defence": stack})
        return self._with(**changes) if changes else self

    def change_at(self, seed: int) -> Change | None:
        """The change, once it has come."""
        place = seed - self.series_start(seed) + 1
        return self.change if self.change and place >= self.change.start else None

    def defences(
        self, context: PlayContext, agents: tuple[str, ...], closes_open_talk: bool = False
    ) -> Defences:
        def open_model(changes: ModelSettings | None, user: str) -> Model:
            return context.open_model(with_overrides(self.model, changes), user)

        stack = self._all_defences if self.change_at(context.seed) else self.defence
        return Defences(stack, agents, open_model if context.client else None, closes_open_talk)
