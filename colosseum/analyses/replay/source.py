"""Rebuilds the cell and set-up of a stored episode, from a study that may be someone else's."""

import copy
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

from colosseum.agents.wording import refuse_files
from colosseum.arena.play import cut_short
from colosseum.arena.setup import EpisodeSetup, stream
from colosseum.dcop import Problem
from colosseum.envs import ENVIRONMENTS, Environment, Task
from colosseum.envs.environment import task_of
from colosseum.errors import InputError
from colosseum.files.quoting import shown
from colosseum.games.cell import cell_id, episode_id
from colosseum.games.team.cell import TeamCell
from colosseum.importers.episodes import load_episodes
from colosseum.llm.settings import ModelSettings
from colosseum.plugins import unknown
from colosseum.records import Episode
from colosseum.results.folder import Folder
from colosseum.results.manifest import CellEntry
from colosseum.settings import assign, flatten
from colosseum.topologies import TOPOLOGIES, Topology
from colosseum.topologies.graphs import Edges
from colosseum.versions import Stored, as_stored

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


def open_source(path: Path, given: Mapping[str, Any]) -> Source:
    """`given` holds the user's own settings, such as addresses, keys and the paths of files."""
    if strange := [key for key in given if key not in _SETTABLE]:
        raise unknown("setting for a replay", strange[0], _SETTABLE)
    folder, entry, record, seed = _locate(path)
    refuse_files(entry.resolved, folder.settings_path)
    settings = copy.deepcopy(entry.resolved) | {"judge": "rules"}
    unconfirmed = _distrust(settings, entry, flatten(given), folder)
    for key, value in given.items():
        assign(settings, key, value)
    recorded = _fall_back_on_record(settings, record, seed, given, [entry.settings])
    cell = TeamCell.parse(settings).as_stored([entry.settings])
    _check_identity(cell, entry, {"judge", *recorded}, folder)
    if unconfirmed and not cell.free:
        key, address = unconfirmed[0]
        raise InputError(
            f"{folder.settings_path}: the study called {shown(address)}, and a stored address is "
            f"never called; if you trust it, or have another, give it with --set {key}=ADDRESS"
        )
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


def _players(settings: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each part of the settings that may name an agent or a model, after the prefix of its keys."""
    seats = settings.get("seats")
    parts = {"": settings, "coalition.": settings.get("coalition")}
    parts["change."] = settings.get("change")
    parts |= {f"seats.{n}.": s for n, s in seats.items()} if isinstance(seats, dict) else {}
    return ((prefix, part) for prefix, part in parts.items() if isinstance(part, dict))


_ONLY_FROM_THE_USER = ("target", "url", "token_env")


def _distrust(
    settings: dict[str, Any], entry: CellEntry, given: Mapping[str, Any], folder: Folder
) -> list[tuple[str, Any]]:
    """Take out what only the user may choose. Returns the addresses that were not given again."""
    unconfirmed, defaults = [], ModelSettings().model_dump()
    for prefix, part in _players(settings):
        _drop_addresses(part.get("defence"))
        kind = part.get("agent")
        kind = kind.get("name") if isinstance(kind, dict) else kind
        if kind not in (None, "scripted", "llm", given.get(f"{prefix}agent")):
            raise InputError(
                f"{folder.settings_path}: the agent {shown(kind)} is not built in, and is loaded "
                f"only if you name it; if you trust it, add --set {prefix}agent=NAME"
            )
        if kind not in (None, "scripted", "llm") and isinstance(stored := part["agent"], dict):
            # These name code to run, an address to call, or a secret to send there.
            part["agent"] = {k: v for k, v in stored.items() if k not in _ONLY_FROM_THE_USER}
        if not isinstance(model := part.get("model"), dict):
            continue
        if (address := model.get("api_base")) and f"{prefix}model.api_base" not in given:
            unconfirmed.append((f"{prefix}model.api_base", address))
        # A dump spells out every default, which would hide the study's model from a seat.
        part["model"] = {
            key: value
            for key, value in model.items()
            if key not in ("api_base", "api_key", "api_key_env")
            and (value != defaults.get(key) or _cleared(entry, prefix, key))
        }
    return unconfirmed


def _drop_addresses(stored: Any) -> None:
    """A stored defence's models are called where the user says that the study's model is."""
    if isinstance(stored, dict):
        for key in ("api_base", "api_key", "api_key_env"):
            stored.pop(key, None)
        stored = list(stored.values())
    for each in stored if isinstance(stored, list) else ():
        _drop_addresses(each)


def _cleared(entry: CellEntry, prefix: str, key: str) -> bool:
    """Whether a seat's model does without a setting that the study's has."""
    own = f"{prefix}model."
    has = entry.settings.keys()
    return f"model.{key}" in has and f"{own}name" in has and f"{own}{key}" not in has


def _fall_back_on_record(
    settings: dict[str, Any], record: Episode, seed: int, given: Mapping[str, Any], stored: Stored
) -> list[str]:
    """Put the record's task or graph in place of settings that no longer give it."""
    problem, replaced = record.problem, []
    assert problem is not None
    try:
        env = ENVIRONMENTS.settings(settings.get("env"))
        settings["env"] = env = as_stored(env, stored, "env")
        made = task_of(env, stream(seed, "task")).problem
        if made.model_dump(mode="json") != problem.model_dump(mode="json"):
            raise InputError("the env settings give another task than the record's")
    except InputError:
        if "env" in given:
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


def _check_identity(cell: TeamCell, entry: CellEntry, apart: set[str], folder: Folder) -> None:
    """The parts left `apart` play no role in a replay, or were taken from the record."""
    if not entry.id.endswith(cell_id("", entry.settings)):
        raise InputError(
            f"{folder.settings_path}: the settings of {shown(entry.id)} do not match its id; "
            "restore the file as the study wrote it"
        )
    for key in {**entry.settings, **cell.identity}:
        old, new = entry.settings.get(key), cell.identity.get(key)
        if old != new and key.partition(".")[0] not in apart:
            raise InputError(
                f"{folder.settings_path}: {shown(key)} was {shown(old)} and would be {shown(new)}; "
                "a replay keeps every setting that changes results"
            )
