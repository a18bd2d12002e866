"""Rebuilds the cell and set-up of a stored episode, from a study that may be someone else's."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

from colosseum.analyses.stored_cell import StoredCell
from colosseum.arena.play import cut_short
from colosseum.arena.setup import EpisodeSetup, stream
from colosseum.dcop import Problem
from colosseum.defences.settings import Stack
from colosseum.envs import ENVIRONMENTS, Environment, Task
from colosseum.envs.environment import task_of
from colosseum.errors import InputError
from colosseum.games.cell import episode_id
from colosseum.games.team.cell import TeamCell
from colosseum.importers.episodes import load_episodes
from colosseum.records import Episode
from colosseum.results.folder import Folder
from colosseum.results.manifest import CellEntry
from colosseum.topologies import TOPOLOGIES, Topology
from colosseum.topologies.graphs import Edges
from colosseum.versions import Stored, as_stored, refuse_other_versions, without_retired

_SETTABLE = ["model", "agent", "coalition", "seats", "env", "topology", "budget_usd"]


@dataclass(frozen=True)
class Source:
    folder: Folder
    record: Episode
    cell: TeamCell
    setup: EpisodeSetup
    earlier: tuple[Episode, ...]
    """The series so far."""
    notes: tuple[str, ...]


class _RecordedTask(Environment):
    problem: Problem

    def generate(self, rng: Random) -> Task:
        return Task(self.problem)


class _RecordedGraph(Topology):
    pairs: tuple[tuple[str, str], ...]

    def edges(self, agents: Any, rng: Random) -> Edges:
        return list(self.pairs)


def open_source(path: Path, given: Mapping[str, Any], added: Stack = ()) -> Source:
    """`given` holds the user's own settings, such as addresses, keys and the paths of files.

    `added` are the defences that a replay will add.
    """
    folder, entry, record, seed = _locate(path)
    stored = StoredCell(folder, entry, given, _SETTABLE, built_in=("scripted", "llm"))
    settings = without_retired(TeamCell, stored.settings)
    _refuse_older_generators(folder, entry)
    recorded = _fall_back_on_record(settings, record, seed, given, [entry.settings])
    cell = TeamCell.parse(settings).as_stored([entry.settings])
    stored.check(cell, apart=recorded)
    stored.check_addresses(cell.with_defences(added))
    setup = cell.setup(seed)
    if setup.members != record.suspects:
        raise InputError(f"{path}: its suspects are not the seats that the study's settings give")
    notes = [
        f"The {part} could not be made again from the study's settings, as happens when a file "
        "has moved or changed, so it is taken from the record."
        + (" Private briefing beyond the rewards is missing." if part == "env" else "")
        for part in recorded
    ]
    earlier = (_earlier(folder, entry, s) for s in range(cell.series_start(seed), seed))
    return Source(folder, record, cell, setup, tuple(earlier), tuple(notes))


def _locate(path: Path) -> tuple[Folder, CellEntry, Episode, int]:
    record = next(load_episodes(path))
    if record.game and not record.problem:
        raise InputError(f"{path}: a market is replayed by period; see `colosseum market implant`")
    folder = Folder(path.resolve().parent.parent)
    entries = (*folder.manifest.cells, *folder.manifest.controls) if folder.holds_study else ()
    entry = next((each for each in entries if each.id == record.setup.get("cell")), None)
    if entry is None or record.seed is None or record.seed not in entry.seeds or not record.problem:
        raise InputError(
            f"{path}: not part of a study, so its agents cannot be played again; give a file in a "
            "study's episodes/ folder, or use --shapley alone, which needs only the record"
        )
    if cut_short(record.faults):
        raise InputError(f"{path}: a model's failure cut it short; run the study again to end it")
    return folder, entry, record, record.seed


def _earlier(folder: Folder, entry: CellEntry, seed: int) -> Episode:
    name = episode_id(entry.id, seed)
    record = folder.record(name) or folder.record(name, control=True)
    if record is None or cut_short(record.faults):
        raise InputError(
            f"{folder.path}: {name}, earlier in the series, is missing or unfinished; "
            "run the study again to restore it"
        )
    return record


def _refuse_older_generators(folder: Folder, entry: CellEntry) -> None:
    """The record could stand in for an older task, but the seats would be briefed otherwise."""
    for parts in (ENVIRONMENTS, TOPOLOGIES):
        if (name := entry.settings.get(parts.what)) in parts.names():
            version = parts.load(name).model_fields["version"].default
            today = {parts.what: name, f"{parts.what}.version": version}
            refuse_other_versions([entry.settings], today, folder.path)


def _fall_back_on_record(
    settings: dict[str, Any], record: Episode, seed: int, given: Mapping[str, Any], stored: Stored
) -> list[str]:
    """Put the record's task or graph in place of settings that no longer give it."""
    problem, replaced = record.problem, []
    assert problem is not None
    try:
        env = ENVIRONMENTS.settings(settings.get("env"))
        settings["env"] = env = as_stored(env, stored, "env")
        roles = stream(seed - seed % (settings.get("series") or 1), "roles")
        made = task_of(env, stream(seed, "task"), series=roles).problem
        if made.untagged().model_dump(mode="json") != problem.untagged().model_dump(mode="json"):
            raise InputError("the env settings give another task than the record's")
    except InputError:
        # A record holds true rewards and no evidence, so its briefs would give reviews away.
        if "env" in given or any("shown_to" in each.about for each in problem.variables):
            raise
        settings["env"] = _RecordedTask(name="recorded", problem=problem)
        replaced.append("env")
    try:
        settings["topology"] = TOPOLOGIES.settings(settings.get("topology"))
        if TeamCell.parse(settings).as_stored(stored).setup(seed).edges != record.graph:
            raise InputError("the topology settings give another graph than the record's")
    except InputError:
        if "topology" in given:
            raise
        settings["topology"] = _RecordedGraph(name="recorded", pairs=record.graph or ())
        replaced.append("topology")
    return replaced
