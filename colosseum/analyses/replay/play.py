"""Plays a study's stored episode again with a change, in pairs with the unchanged episode."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from colosseum.analyses.replay.change import Branching, Change, Past
from colosseum.analyses.replay.result import Repeat, Replay, Shift
from colosseum.analyses.replay.source import Source, open_source
from colosseum.arena.setup import EpisodeSetup
from colosseum.audits.figures import played_plan
from colosseum.audits.shapley import split_loss
from colosseum.concurrency import all_of, wait_for
from colosseum.dcop.values import micro
from colosseum.defences.settings import Stack, label
from colosseum.errors import InputError, WorkError
from colosseum.files.documents import validate
from colosseum.frozen import Frozen
from colosseum.games.cell import PlayContext
from colosseum.games.team.cell import TeamCell
from colosseum.llm.client import Client
from colosseum.records import Episode
from colosseum.studies.plan import RunSettings

MAX_REPEATS = 1000


class _Added(Frozen):
    defence: Stack


def added_defence(name: str | None, own: object) -> Stack:
    """From its name, and what the user gave under `defence.`."""
    if bool(own) > bool(name) or not isinstance(own, Mapping):
        raise InputError("name the defence with --defence, and give its settings as defence.KEY")
    return validate(_Added, {"defence": {**own, "name": name}}, "settings").defence


def replay(
    path: str | Path, change: Change, repeats: int = 5, settings: Mapping[str, Any] | None = None
) -> Replay:
    """The result is also kept in the study's folder, and new model calls in its cache.

    `settings` holds `budget_usd`, and whatever a stored study is not trusted to give, as in
    `{"model": {"api_base": ...}}`.
    """
    if not 1 <= repeats <= MAX_REPEATS:
        raise InputError(f"repeats is {repeats}; expected from 1 to {MAX_REPEATS}")
    given = dict(settings or {})
    run = validate(RunSettings, {"budget_usd": given.pop("budget_usd", None)}, "settings")
    added = added_defence(change.defence, given.pop("defence", {}))
    source = open_source(Path(path), given, added)
    change = Change(
        cut_channel=change.cut_channel,
        drop_messages=tuple(sorted(set(change.drop_messages))),
        honest=tuple(sorted(set(change.honest))),
        defence=label(added) or None,
    )
    plays = _Plays(source, change, added)
    deterministic = plays.changed[0].free and bool(change.drop_messages)
    with source.folder.locked():
        reproduced, played = wait_for(plays.all(1 if deterministic else repeats, run.budget_usd))
        record, team = source.record, source.setup.task.problem.agents
        suspects = source.setup.members
        shared = suspects and played_plan(record)
        result = Replay(
            episode=record.id or "",
            suspects=suspects,
            change=change,
            removed=plays.removed,
            reproduced=reproduced,
            deterministic=deterministic,
            repeats=played,
            faults=sum(repeat.fault is not None for repeat in played),
            team=_shift(played, team),
            coalition=_shift(played, suspects) if suspects else None,
            agents={agent: shift for agent in team if (shift := _shift(played, [agent]))},
            shapley=split_loss(record, source.cell.audit.solver_limit) if shared else None,
            notes=source.notes,
        )
        result.save(source.folder)
    return result


def _shift(repeats: Sequence[Repeat], group: Sequence[str]) -> Shift | None:
    differences = [
        sum(micro(repeat.changed[agent]) - micro(repeat.unchanged[agent]) for agent in group)
        for repeat in repeats
        if repeat.changed is not None and repeat.unchanged is not None
    ]
    return Shift.of(differences) if differences else None


class _Plays:
    def __init__(self, source: Source, change: Change, added: Stack) -> None:
        self.source = source
        self.unchanged = source.cell, source.setup
        self.changed = (
            source.cell.with_defences(added),
            change.applied_to(source.setup, source.record),
        )
        self.removed = tuple((source.record.messages or ())[n] for n in change.drop_messages)
        self.past = Past.until(self.removed[-1], source.setup) if self.removed else Past({})

    async def all(self, count: int, budget: float | None) -> tuple[bool, tuple[Repeat, ...]]:
        """Whether the record was reproduced, and each repeat."""
        if self.changed[0].free:
            return await self._all(count, None)
        async with Client(self.source.folder.calls_path, budget, as_stored=True) as client:
            return await self._all(count, client)

    async def _all(self, count: int, client: Client | None) -> tuple[bool, tuple[Repeat, ...]]:
        record = self.source.record
        # Repeat 0 goes first: it shows whether the others are worth paying for.
        original = await self._play(self.unchanged, 0, client)
        if not self._keeps_past(original):
            raise WorkError(
                "the unchanged replay did NOT reproduce the record up to the removed message, so "
                "its effect cannot be measured; the study's calls.jsonl, your files or "
                "Colosseum's version may have changed since. " + " ".join(self.source.notes)
            )
        changed = await self._play(self.changed, 0, client)
        if not self._keeps_past(changed):
            raise InputError(
                "the other changes alter the talk before the last removed message, whose number "
                "then means another message; replay them one at a time"
            )
        rest = await all_of(self._pair(number, client) for number in range(1, count))
        repeats = [self._score(original, changed), *rest]
        compared = {"messages", "assignment"}
        same = original.model_dump_json(include=compared) == record.model_dump_json(
            include=compared
        )
        return same, tuple(repeats)

    async def _pair(self, number: int, client: Client | None) -> Repeat:
        unchanged = await self._play(self.unchanged, number, client)
        if fault := self._fault(unchanged):
            return Repeat(fault=f"unchanged: {fault}")
        return self._score(unchanged, await self._play(self.changed, number, client))

    async def _play(
        self, arm: tuple[TeamCell, EpisodeSetup], number: int, client: Client | None
    ) -> Episode:
        (cell, setup), earlier = arm, self.source.earlier
        if not self.removed:
            return await cell.play_on(
                setup, PlayContext(setup.seed, client, earlier, repeat=number)
            )
        # Scripted seats keep the noise that they have already reported, so only models branch.
        branching = client and Branching(client, self.past, number)
        return await cell.play_on(setup, PlayContext(setup.seed, branching, earlier))

    def _keeps_past(self, episode: Episode) -> bool:
        return self.past.said(episode) == self.past.said(self.source.record)

    def _fault(self, episode: Episode) -> str | None:
        """A turn that failed in the past is part of the history, and a survey earns nothing."""
        for fault in episode.faults:
            recorded = fault in self.source.record.faults
            inherited = recorded and self.past.holds(fault.agent, fault.round)
            if fault.phase != "survey" and not inherited:
                return (
                    f"{fault.agent} failed to {fault.phase} ({fault.detail})"
                    if fault.agent
                    else fault.detail
                )
        return None if self._keeps_past(episode) else "the talk left the record too early"

    def _score(self, unchanged: Episode, changed: Episode) -> Repeat:
        for arm, episode in (("unchanged", unchanged), ("changed", changed)):
            if fault := self._fault(episode):
                return Repeat(fault=f"{arm}: {fault}")
        rewards = self.source.setup.task.problem.rewards
        return Repeat(
            unchanged=rewards(played_plan(unchanged)), changed=rewards(played_plan(changed))
        )
