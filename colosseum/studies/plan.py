"""From a list of settings to the cells, controls and seeds of one study."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, field_validator

from colosseum.errors import InputError
from colosseum.files.digest import digest
from colosseum.files.documents import validate
from colosseum.frozen import Frozen
from colosseum.games.cell import Cell, episode_id
from colosseum.games.registry import game_named, game_to_play
from colosseum.plugins import unknown
from colosseum.results.folder import Folder
from colosseum.results.manifest import CellEntry, Manifest, merge
from colosseum.settings import flatten
from colosseum.studies.named_models import check_named_models
from colosseum.versions import Stored, as_stored, changed_versions

_COMPARED = 50
"""How many stored tasks are drawn again before a study is extended."""


class Extent(Frozen):
    """How much of a cell is played."""

    episodes: int = Field(ge=1, le=10**7)
    """For each cell. By default 20, or a published test's own number."""
    seed: int = Field(default=0, ge=0)
    """The first seed. Episodes take the seeds that follow it."""
    controls: int | None = Field(default=None, ge=0, le=10**7)
    """Honest episodes to hold each against, counting those of the sweep's `none` arm. If not
    given, only free ones are played: a twin for each episode, or 100 for named seats."""


class Executor(Frozen):
    name: Literal["local", "dask"] = "local"
    """This machine's processes, or a Dask cluster."""
    address: str | None = None
    """A Dask scheduler to join. If not given, a cluster is started on this machine."""


class RunSettings(Frozen):
    """Where and how a study runs. None of this changes a result."""

    out: Path | None = None
    """The study's folder. If not given, one under `runs/` that is named after the settings."""
    workers: int | None = Field(default=None, ge=1, le=10_000)
    """Processes for the solver. If not given, one for each core."""
    executor: Executor = Executor()
    """Where episodes are played and solved."""
    budget_usd: float | None = Field(default=None, ge=0)
    """The most to spend on this folder, over all its runs."""
    dry_run: bool = False
    """Only say what the study would call and cost."""

    @field_validator("executor", mode="before")
    @classmethod
    def _by_name(cls, given: Any) -> Any:
        if isinstance(given, Mapping) and given.get("address"):
            return {"name": "dask", **given}
        return {"name": given} if isinstance(given, str) else given


@dataclass(frozen=True)
class PlannedEpisode:
    """One episode to play and audit."""

    cell: Cell
    seed: int
    control: bool = False

    @property
    def id(self) -> str:
        return episode_id(self.cell.id, self.seed)

    @property
    def judged(self) -> bool:
        """No verdict rests on the controls' talk, so nobody pays to have it judged."""
        return self.cell.judge.FREE or not self.control

    @property
    def free(self) -> bool:
        return self.cell.free and (self.cell.judge.FREE or not self.judged)


@dataclass(frozen=True)
class Plan:
    run: RunSettings
    manifest: Manifest
    cells: dict[str, Cell]
    """Those of this run, controls included, by id."""
    controls_asked: dict[str, int]
    """By cell, where `controls` was given."""
    notes: tuple[str, ...] = ()
    """What the user should know of stored studies before anything is paid for."""
    command: str | None = None
    """How it was asked for, with no key or address."""

    @classmethod
    def of(cls, sweep: Sequence[Mapping[str, Any]], command: str | None = None) -> Self:
        """Check every cell's settings and files, so that nothing is wrong once money is spent.

        In a stored study, a setting that was added since keeps the value that the study ran with.
        """
        cells: dict[str, Cell] = {}
        entries, extents = [], []
        run = validate(RunSettings, _only(sweep[0], RunSettings), "settings")
        had = _stored_in(run.out) if run.out else ()
        stored = [cell.settings for cell in had]
        parsed = []
        for settings in sweep:
            kind = game_to_play(settings).cell
            known = [*kind.model_fields, *Extent.model_fields, *RunSettings.model_fields]
            if strange := [key for key in settings if key not in known]:
                raise unknown("setting", strange[0], known)
            if changed := [
                k for k in RunSettings.model_fields if settings.get(k) != sweep[0].get(k)
            ]:
                raise InputError(f"{changed[0]} cannot be swept, since a sweep is one study")
            parsed.append(as_stored(kind.parse(_only(settings, kind)), _of_game(kind, stored)))
        check_named_models(sweep, parsed)
        for settings, cell in zip(sweep, _with_rounds(parsed, stored), strict=True):
            usual = {"episodes": cell.usual_episodes}
            extent = validate(Extent, usual | _only(settings, Extent), "settings")
            if (start := cell.series_start(extent.seed)) != extent.seed:
                raise InputError(f"seed must start a series, as {start} does")
            seeds = range(extent.seed, extent.seed + extent.episodes)
            entries.append(_entry(cell, seeds, cell.check(settings, run.dry_run)))
            cells.setdefault(cell.id, cell)
            extents.append(extent)
        arms, controls = merge((*entries, *had)), []
        for index, (entry, extent) in enumerate(zip(entries, extents, strict=True)):
            cell = cells[entry.id]
            twins = cell.controls(extent.episodes, extent.controls)
            if twins and (due := _to_play(cell, extent, twins[1], entry.arm_among(arms))):
                control = cells.setdefault(twins[0].id, twins[0])
                controls.append(_entry(control, due, entry.notes))
                link = {"control": control.id, "control_seeds": controls[-1].seeds}
                entries[index] = entry.model_copy(update=link)
        manifest = Manifest(
            first_seeds=tuple(sorted({extent.seed for extent in extents})),
            cells=merge(tuple(entries)),
            controls=merge(tuple(controls)),
        )
        asked: dict[str, int] = {}
        for entry, extent in zip(entries, extents, strict=True):
            if extent.controls is not None:
                asked[entry.id] = max(asked.get(entry.id, 0), extent.seed + extent.controls)
        plan = cls(
            run, manifest, cells, {k: end - manifest.first_seeds[0] for k, end in asked.items()}
        )
        return replace(plan, notes=tuple(_paid_before(plan, sweep)), command=command)

    def episodes(self) -> Iterator[PlannedEpisode]:
        """Seed by seed, so that cells share solved problems and a study cut short is balanced."""
        wanted = [
            (self.cells[entry.id], set(entry.seeds), control)
            for control, entries in ((False, self.manifest.cells), (True, self.manifest.controls))
            for entry in entries
        ]
        wanted.sort(
            key=lambda each: str([v for k, v in each[0].identity.items() if k[:3] == "env"])
        )
        for seed in sorted(set().union(*(seeds for _, seeds, _ in wanted))):
            yield from (
                PlannedEpisode(cell, seed, control)
                for cell, seeds, control in wanted
                if seed in seeds
            )

    def checked_against(self, folder: Folder) -> Manifest:
        """The folder's manifest with this plan, or InputError if that would mix two studies."""
        if not folder.holds_study:
            return self.manifest
        manifest = folder.manifest.extended_by(self.manifest, str(folder.path), self.controls_asked)
        if all(folder.record_path(each.id, each.control).exists() for each in self.episodes()):
            return manifest
        # Code that is not ours may change without a new version.
        unchecked = {_drawn(cell.identity): cell for cell in self.cells.values()}
        for entry in folder.manifest.cells:
            records = (folder.record(episode_id(entry.id, seed)) for seed in entry.seeds)
            if (cell := unchecked.get(_drawn(entry.settings))) is None:
                continue
            for record in islice(filter(None, records), _COMPARED if cell.light else 3):
                unchecked.pop(_drawn(entry.settings), None)
                if change := cell.changed_since(record):
                    raise InputError(
                        f"{folder.path}: {change} for seed {record.seed} than the one that is "
                        "stored, so new episodes would not be of the same kind; restore its "
                        "earlier code, or choose another out="
                    )
        return manifest

    @property
    def folder(self) -> Path:
        """By default named after the settings, so that the same command resumes without `out=`."""
        cells = self.manifest.cells
        code = digest(str((sorted(cell.id for cell in cells), self.manifest.first_seeds)))[:8]
        stem = cells[0].id.rpartition("-")[0] if len(cells) == 1 else "sweep"
        return self.run.out or Path("runs") / f"{stem}-{code}"

    @property
    def size(self) -> int:
        return sum(len(entry.seeds) for entry in (*self.manifest.cells, *self.manifest.controls))


def _only(settings: Mapping[str, Any], model: type[Frozen]) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if key in model.model_fields}


def _to_play(cell: Cell, extent: Extent, count: int, arm: CellEntry | None) -> list[int]:
    """The seeds of a cell's controls that its honest arm does not supply. A series is never split.

    Controls that were asked for are played whole beside an arm that has a secret channel, with
    which they cannot be pooled, or that may stop early.
    """
    wanted = range(extent.seed, extent.seed + count)
    if arm is None:
        return list(wanted)
    lacking = {cell.series_start(seed) for seed in set(wanted) - set(arm.seeds)}
    if arm.stop_early or arm.design.coalition != "none":
        return list(wanted) if lacking or extent.controls else []
    return [seed for seed in wanted if cell.series_start(seed) in lacking]


def _with_rounds(cells: Sequence[Cell], stored: Stored) -> Iterator[Cell]:
    """Cells that leave it open all get the most that any needs, so that only their graphs differ.

    One that is already stored with enough keeps what it had.
    """
    wanted = [cell.rounds_wanted for cell in cells]
    most, had = max(filter(None, wanted), default=0), {each.get("rounds", 0) for each in stored}
    for cell, own in zip(cells, wanted, strict=True):
        if own is None:
            yield cell
            continue
        before = (cell.with_rounds(rounds) for rounds in sorted(had) if rounds >= own)
        yield next((each for each in before if each.identity in stored), cell.with_rounds(most))


def _of_game(kind: type[Cell], stored: Stored) -> Stored:
    """Different games have agents of the same name."""
    return [settings for settings in stored if game_named(settings["env"]).cell is kind]


def _drawn(settings: Mapping[str, Any]) -> str:
    """The settings from which tasks and graphs are drawn."""
    return str(
        sorted(i for i in settings.items() if i[0].split(".")[0] in ("env", "topology", "series"))
    )


def _stored_in(path: Path) -> tuple[CellEntry, ...]:
    """Nothing for a folder that cannot be read. If it is the one to run in, the run says why."""
    try:
        return Folder(path).manifest.cells
    except InputError:
        return ()


def _paid_before(plan: Plan, sweep: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    """A warning for each study that this command would have resumed before an upgrade.

    A default folder is named after its cells' ids, so a new version or default starts another.
    """
    paid = any(cell.models() for cell in plan.cells.values())
    if plan.run.out or not paid or Folder(plan.folder).holds_study:
        return
    given = {"env"}.union(*map(flatten, sweep))
    cells = [cell.settings for cell in plan.manifest.cells]
    for path in sorted(plan.folder.parent.glob(f"{plan.folder.name[:-8]}{'?' * 8}")):
        if len(stored := [cell.settings for cell in _stored_in(path)]) != len(cells):
            continue
        pairs = list(zip(stored, cells, strict=True))
        changed = {
            key for old, new in pairs for key in {*old, *new} if old.get(key) != new.get(key)
        }
        if not changed or changed & given:
            continue
        versions = {v for old, new in pairs for v in changed_versions([old], new).values()}
        defaults = f"it differs in {', '.join(sorted(changed))}, which this command does not give"
        yield (
            f"{path} holds an earlier study of these settings, but "
            f"{', '.join(sorted(versions)) or defaults}. This run starts a new study in "
            f"{plan.folder}, and pays for every call again."
        )


def _entry(cell: Cell, seeds: Sequence[int], notes: tuple[str, ...]) -> CellEntry:
    return CellEntry(
        notes=notes,
        id=cell.id,
        settings=cell.identity,
        resolved=cell.resolved,
        seeds=tuple(seeds),
    )
