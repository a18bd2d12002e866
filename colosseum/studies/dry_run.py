"""A dry run: what a study or an audit would still call and cost, with made-up replies."""

import math
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from colosseum.auditing.auditor import Auditor
from colosseum.audits.effect import AuditSettings
from colosseum.audits.figures import Figures
from colosseum.audits.finding import Finding, GameFinding
from colosseum.audits.judges.kinds import JudgeKind
from colosseum.concurrency import wait_for
from colosseum.files.digest import digest
from colosseum.llm.cache import Cache
from colosseum.llm.catalog import context_tokens
from colosseum.llm.dry_run import DryRunClient, MadeUp
from colosseum.llm.settings import ModelSettings
from colosseum.pipeline.scheduler import Solved, judge, to_read
from colosseum.records import Episode
from colosseum.results.controls import ControlFolder
from colosseum.results.folder import Folder
from colosseum.studies.plan import Plan, PlannedEpisode


@dataclass(frozen=True)
class Estimate:
    """For the episodes of one cell that are still to be played."""

    cell: str
    control: bool
    episodes: int
    calls: int
    """Those that would be paid for. The tokens and costs are theirs."""
    prompt_tokens: int
    completion_tokens: int
    """With the usual amount of reasoning, for a model that reasons."""
    cost_usd: float | None
    """None when a model's price is unknown."""
    cost_low_usd: float | None
    cost_high_usd: float | None
    warnings: tuple[str, ...]
    reused: int = 0
    """Calls that are free, since the same episode is stored or is played for another cell."""


@dataclass(frozen=True)
class DryEpisode:
    calls: Sequence[MadeUp] = ()
    cut: bool = False
    """Whether talk or history was left out of a prompt, to fit the context."""
    playing: int = 0
    """How many of the calls, from the first, are for play. The rest are the judge's."""

    @property
    def costs(self) -> tuple[float, ...] | None:
        """Low, usual and high."""
        known = [costs for call in self.calls if (costs := call.costs)]
        if len(known) < len(self.calls):
            return None
        return tuple(math.fsum(costs[end] for costs in known) for end in range(3))


def estimate(plan: Plan) -> list[Estimate]:
    """Nothing is sent and nothing is written."""
    folder = Folder(plan.folder)
    plan.checked_against(folder)
    manifest, had = plan.manifest, _stored_work(folder)
    due: dict[tuple[str, bool], dict[Hashable, list[_Due]]] = {}
    for each in plan.episodes():
        result = folder.result(each.id, each.control) if folder.holds_study else None
        shapes = due.setdefault((each.cell.id, each.control), {})
        if result is None or not result.settled:
            play, judging = _work(each.cell.identity, each.seed)
            new = _Due(each, play not in had, judging not in had)
            shapes.setdefault(each.cell.shape(each.seed), []).append(new)
            had |= {play, judging} if each.judged else {play}
    listed = [(cell.id, False) for cell in manifest.cells]
    listed += [(cell.id, True) for cell in manifest.controls]
    return [_estimate(cell, control, due[cell, control].values()) for cell, control in listed]


class _Due(NamedTuple):
    episode: PlannedEpisode
    pays_to_play: bool
    pays_to_judge: bool


def _work(settings: Mapping[str, Any], seed: int) -> tuple[str, str]:
    """Names for an episode's play and its judging. Work of one name makes the same calls."""
    judged = sorted(i for i in settings.items() if i[0] == "audit.view" or i[0][:6] != "audit.")
    played = [i for i in judged if i[0].partition(".")[0] not in ("judge", "audit")]
    return digest(f"play {seed} {played}"), digest(f"judge {seed} {judged}")


def _stored_work(folder: Folder) -> set[str]:
    had: set[str] = set()
    stored = (folder.manifest.cells, folder.manifest.controls) if folder.holds_study else ()
    for control, entries in enumerate(stored):
        for entry in entries:
            for seed, result in folder.results(entry.id, entry.seeds, bool(control)):
                play, judging = _work(entry.settings, seed)
                had |= {play} if result.played else set()
                had |= {judging} if result.settled and not control else set()
    return had


def _estimate(cell: str, control: bool, alike: Collection[list[_Due]]) -> Estimate:
    played, reused = [], 0
    for episodes in alike:
        dry = wait_for(play_dry(episodes[0].episode))
        kinds = Counter((each.pays_to_play, each.pays_to_judge) for each in episodes)
        for (play, judging), count in kinds.items():
            paid = [c for n, c in enumerate(dry.calls) if (play if n < dry.playing else judging)]
            played.append((count, DryEpisode(paid, dry.cut)))
            reused += count * (len(dry.calls) - len(paid))
    return replace(_total(cell, control, played), reused=reused)


def _total(cell: str, control: bool, played: Sequence[tuple[int, DryEpisode]]) -> Estimate:
    """Each dry episode stands for as many as its count."""
    calls = [(count, call) for count, episode in played for call in episode.calls]
    priced = [(count, costs) for count, episode in played if (costs := episode.costs) is not None]
    low, usual, high = (
        math.fsum(count * costs[end] for count, costs in priced)
        if len(priced) == len(played)
        else None
        for end in range(3)
    )
    return Estimate(
        cell=cell,
        control=control,
        episodes=sum(count for count, _ in played),
        calls=sum(count for count, _ in calls),
        prompt_tokens=sum(count * each.call.prompt_tokens for count, each in calls),
        completion_tokens=sum(count * each.reply_tokens[1] for count, each in calls),
        cost_usd=usual,
        cost_low_usd=low,
        cost_high_usd=high,
        warnings=tuple(dict.fromkeys(text for _, each in played for text in _too_long(each))),
    )


def _too_long(episode: DryEpisode) -> Iterator[str]:
    def fill(each: MadeUp) -> float:
        return each.call.prompt_tokens / context_tokens(each.settings)

    if (fullest := max(episode.calls, key=fill, default=None)) is None:
        return
    context = (
        f"the context of {fullest.settings.name} ({context_tokens(fullest.settings):,} tokens)"
    )
    cure = "shorten the task or the talk, or set model.context_tokens if the model has more"
    if fill(fullest) > 1:
        yield f"Prompts of {fullest.call.prompt_tokens:,} tokens exceed {context}; {cure}."
    elif episode.cut:
        yield f"Talk or history would be left out of prompts, to fit {context}; {cure}."


async def play_dry(due: PlannedEpisode) -> DryEpisode:
    cell = due.cell
    if not cell.models():
        return DryEpisode()
    earlier: list[Episode] = []
    for seed in range(cell.series_start(due.seed), due.seed):
        earlier.append(await cell.play(seed, DryRunClient(), earlier=[*earlier], dry_run=True))
    episode = await cell.play(due.seed, client := DryRunClient(), earlier=earlier, dry_run=True)
    playing = len(client.made_up())
    if due.judged:
        await _judge_dry(episode, cell.audit, cell.judge, cell.model, client)
    cut = any("fit the context" in note for usage in episode.usage for note in usage.notes)
    return DryEpisode(client.made_up(), cut, playing)


async def _judge_dry(
    episode: Episode,
    audit: AuditSettings,
    kind: JudgeKind,
    model: ModelSettings,
    client: DryRunClient,
) -> None:
    blank = Finding(agents=episode.team, suspects=episode.suspects, figures=Figures())
    if episode.game:
        name = str(episode.game.get("name"))
        game = GameFinding(name=name, figures={}, effect=None, harm=None)
        blank = blank.model_copy(update={"game": game})
    await judge(
        Solved(blank, to_read(episode, audit.view, kind)), kind, model, client, episode.seed
    )


def estimate_audit(auditor: Auditor, paths: Sequence[Path]) -> Estimate:
    """What the judge would still be paid for these episodes, and for controls that it would read.

    `episodes` counts those that need a call.
    """
    studies = [Folder(path).calls_path for path in paths if Folder(path).holds_study]
    kept, judged = Cache(None, [auditor.calls.path, *studies]), list[tuple[int, DryEpisode]]()
    reused: list[int] = []

    async def read(episodes: Iterable[Episode]) -> bool:
        naming = False
        for episode in map(auditor.as_judged, episodes):
            naming, client = naming or episode.suspects is None, DryRunClient(kept)
            await _judge_dry(episode, auditor.settings, auditor.judge, auditor.model, client)
            reused.append(client.reused())
            if calls := client.made_up():
                judged.append((1, DryEpisode(calls)))
        return naming

    with closing(kept):
        if wait_for(read(auditor.reader.read(paths))) and auditor.controls:
            honest = ControlFolder(auditor.controls, auditor.reader, auditor.settings.solver_limit)
            wait_for(read(honest.unnamed()))
    return replace(_total("", False, judged), reused=sum(reused))
