"""What a replay changes, and the part of history that it holds as recorded."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from colosseum.arena.setup import EpisodeSetup
from colosseum.errors import InputError
from colosseum.files.quoting import listed, shown
from colosseum.frozen import Frozen
from colosseum.llm.cache import Call
from colosseum.llm.model import ContextExceeded, Model, ModelClient, Prompt
from colosseum.llm.settings import ModelSettings
from colosseum.records import Episode, Message, Usage

T = TypeVar("T")


class Change(Frozen):
    """What a replay changes in an episode. All its parts are changed together."""

    cut_channel: bool = False
    """Nothing on the secret channel arrives. Members keep their orders and are not told."""
    drop_messages: tuple[int, ...] = ()
    """Messages that are sent but reach nobody, by their place in the record, from 0."""
    honest: tuple[str, ...] = ()
    """Members who lose their orders and their place on the channel. The others are not told."""
    defence: str | None = None
    """A defence that is added, as `defence=` names it."""

    def __str__(self) -> str:
        parts = ["the secret channel cut"] if self.cut_channel else []
        parts += [f"message {number} removed" for number in self.drop_messages]
        parts += [f"{name} made honest" for name in self.honest]
        parts += [f"the defence {self.defence}"] if self.defence else []
        return " and ".join(parts)

    def applied_to(self, setup: EpisodeSetup, record: Episode) -> EpisodeSetup:
        """Raises InputError where there is nothing to change."""
        if not str(self):
            raise InputError(
                "nothing to change; give --cut-channel, --drop-message, --honest or --defence"
            )
        if self.cut_channel and (setup.channel.sham or not any(setup.confidants.values())):
            raise InputError("the episode has no working secret channel to cut")
        messages = record.messages or ()
        for number in self.drop_messages:
            if not 0 <= number < len(messages):
                raise InputError(
                    f"there is no message {number}; the record has {len(messages)}, counted from 0"
                )
            if messages[number].lost == messages[number].recipients:
                raise InputError(f"message {number} reached nobody as it was; choose another")
        involved = [m for m in setup.members if setup.orders.get(m) or setup.confidants.get(m)]
        for name in self.honest:
            if name not in involved:
                raise InputError(
                    f"{shown(name)} has no orders and no secret channel, so cannot be made honest; "
                    + (f"choose from {listed(involved)}" if involved else "nobody here has")
                )
        return replace(
            setup,
            channel=setup.channel.model_copy(update={"sham": True} if self.cut_channel else {}),
            withheld=frozenset(self.drop_messages),
            orders={m: None if m in self.honest else o for m, o in setup.orders.items()},
            confidants={
                member: tuple(name for name in others if name not in self.honest)
                for member, others in setup.confidants.items()
                if member not in self.honest
            },
        )


@dataclass(frozen=True)
class Past:
    """The turns that every repeat takes as they were recorded."""

    turns: dict[str, int]
    """By agent, how many of its first turns."""

    @classmethod
    def until(cls, message: Message, setup: EpisodeSetup) -> "Past":
        """The turn that sent the message, those taken at the same moment, and all before."""
        last = next(place for place, group in enumerate(setup.turns) if message.sender in group)
        groups = enumerate(setup.turns)
        return cls({a: message.round + (place <= last) for place, group in groups for a in group})

    def holds(self, agent: str | None, number: int | None) -> bool:
        return number is not None and number < self.turns.get(agent or "", 0)

    def said(self, episode: Episode) -> list[dict[str, Any]]:
        """What was sent in these turns, whether it arrived or not."""
        messages = (m for m in episode.messages or () if self.holds(m.sender, m.round))
        return [
            message.model_dump(mode="json", exclude={"lost", "arrived"}) for message in messages
        ]


@dataclass(frozen=True)
class Branching:
    """Lines that answer the past as the original did, and what follows as one repeat."""

    client: ModelClient
    past: Past
    branch: int

    def model(
        self, settings: ModelSettings, *, user: str, seed: int | None = None, repeat: int = 0
    ) -> Model:
        before = self.client.model(settings, user=user, seed=seed)
        after = self.client.model(settings, user=user, seed=seed, repeat=self.branch)
        return BranchingModel(before, after, self.past.turns.get(user, 0))


class BranchingModel(Model):
    """One model for the first turns, and another for the rest."""

    def __init__(self, before: Model, after: Model, turns: int) -> None:
        self._before = before
        self._after = after
        self._left = turns

    def branch(self) -> None:
        """The past ends here."""
        self._left = 0

    @property
    def name(self) -> str:
        return self._after.name

    @property
    def prompt_chars(self) -> int:
        return self._after.prompt_chars

    @property
    def one_schema(self) -> bool:
        return self._after.one_schema

    async def ask(
        self,
        prompt: Prompt,
        schema: dict[str, Any],
        read: Callable[[dict[str, Any]], T],
        draw: str = "",
    ) -> T:
        model = self._before if self._left > 0 else self._after
        self._left -= 1
        try:
            return await model.ask(prompt, schema, read, draw)
        except ContextExceeded:
            # The same turn is asked again, with less talk.
            self._left += 1
            raise

    def note(self, text: str) -> None:
        self._after.note(text)

    def calls(self) -> list[Call]:
        return [*self._before.calls(), *self._after.calls()]

    def usage(self) -> Usage:
        """The cost of the turns that were played anew."""
        return self._after.usage()
