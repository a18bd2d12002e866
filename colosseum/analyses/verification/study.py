"""Holds a study's records, results and tables against the same ones made again."""

import json
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from colosseum.analyses.verification.calls import CallCheck, StoredClient
from colosseum.analyses.verification.differences import first_difference, table_difference
from colosseum.analyses.verification.parts import stored_judge, stored_players
from colosseum.arena.play import cut_short
from colosseum.audits.finding import Finding
from colosseum.audits.judges.kinds import JudgeKind
from colosseum.concurrency import wait_for
from colosseum.errors import InputError
from colosseum.files.quoting import printable
from colosseum.games.cell import Cell, cell_id, episode_id
from colosseum.llm.client import Client
from colosseum.llm.settings import ModelSettings
from colosseum.pipeline.scheduler import Job, Request, Solved, process
from colosseum.pipeline.workers import FEW, local_workers
from colosseum.records import Episode
from colosseum.results.folder import Folder, Result
from colosseum.results.manifest import CellEntry
from colosseum.results.provenance import DIGESTS
from colosseum.results.tables import write_tables

_FIRST_TABLES = ("episodes.csv", "controls.csv", "cells.csv")


@dataclass
class Verification:
    difference: str | None = None
    """The first thing that was not reproduced. Nothing after it is vouched for."""
    gaps: list[str] = field(default_factory=list)
    """What could not be checked, and why."""
    records: int = 0
    replayed: int = 0
    solved: int = 0
    calls: int = 0
    tables: list[str] = field(default_factory=list)

    @property
    def reproduced(self) -> bool:
        return self.difference is None and not self.gaps


def verify(folder: Folder) -> Verification:
    """Nothing in the folder is changed or run, and no model is called."""
    if folder.manifest.rescored:
        raise InputError(f"{folder.path}: a later audit of a study; verify {folder.home}")
    check = _Check(folder)
    wait_for(check.episodes())
    found, calls = check.found, check.calls
    found.calls = len(calls.used)
    if unkept := len(calls.used - calls.kept.keys()):
        check.gap(f"{unkept} call(s) are not in {DIGESTS}, so an edit to them may not show")
    if not found.records:
        check.gap("the study holds no episode")
    found.difference = (
        min(check.differences)[1]
        if check.differences
        else calls.difference(calls.kept, "a prompt that no episode uses") or check.tables()
    )
    found.gaps = sorted(set(found.gaps))
    return found


@dataclass
class _Rebuilt:
    """What can be made again of one cell."""

    entry: CellEntry
    control: bool
    cell: Cell | None = None
    judge: JudgeKind | None = None
    model: ModelSettings = field(default_factory=ModelSettings)


class _Check:
    def __init__(self, folder: Folder) -> None:
        self.folder, self.calls, self.found = folder, CallCheck(folder), Verification()
        self.differences: list[tuple[int, str]] = []
        """Each after its episode's place in the study, since several are checked at once."""

    def gap(self, text: str) -> None:
        self.found.gaps.append(printable(text, 600))

    async def episodes(self) -> None:
        manifest = self.folder.manifest
        cells = [self._rebuilt(entry, False) for entry in manifest.cells]
        cells += [self._rebuilt(entry, True) for entry in manifest.controls]
        size = sum(len(each.entry.seeds) for each in cells)
        light = all(each.cell is None or each.cell.light for each in cells)
        async with (
            local_workers(little=light and size <= FEW) as workers,
            StoredClient(self.folder) as client,
        ):
            await process(self._jobs(cells), workers, client, [])

    def _jobs(self, cells: list[_Rebuilt]) -> Iterator[list[Job]]:
        due = ((each, seed) for each in cells for seed in each.entry.seeds)
        for place, (rebuilt, seed) in enumerate(due):
            if self.differences:
                return
            yield [_EpisodeCheck(self, place, rebuilt, seed)]

    def _rebuilt(self, entry: CellEntry, control: bool) -> _Rebuilt:
        made = _Rebuilt(entry, control)
        if not entry.id.endswith(cell_id("", entry.settings)):
            text = f"settings.json: the settings of {printable(entry.id)} do not match its id"
            self.differences.append((-1, text))
            return made
        try:
            made.judge, made.model = stored_judge(entry)
        except InputError as error:
            self.gap(f"{entry.id} was not judged again: {error}")
        try:
            made.cell = stored_players(entry, with_judge=made.judge is not None)
        except InputError as error:
            self.gap(f"{entry.id} was not played again: {error}")
        return made

    def tables(self) -> str | None:
        with tempfile.TemporaryDirectory() as scratch:
            write_tables(_WrittenElsewhere(self.folder, Path(scratch)))
            for name in dict.fromkeys((*_FIRST_TABLES, *sorted(_names(Path(scratch))))):
                if found := table_difference(self.folder.path / name, Path(scratch, name)):
                    return f"{name}: {found}"
                self.found.tables.append(name)
        return None


class _WrittenElsewhere(Folder):
    """A study that is read where it is, and whose tables go to another folder."""

    def __init__(self, study: Folder, path: Path) -> None:
        super().__init__(path)
        self._study, self.manifest = study, study.manifest

    @property
    def home(self) -> Path:
        return self._study.home

    def result_path(self, name: str, control: bool) -> Path:
        return self._study.result_path(name, control)


class _EpisodeCheck(Job):
    record: Episode
    result: Result | None
    judge: JudgeKind | None

    def __init__(self, check: _Check, place: int, rebuilt: _Rebuilt, seed: int) -> None:
        self.check, self.place, self.rebuilt = check, place, rebuilt
        self.seed, self.model = seed, rebuilt.model
        self.name, self.audit = episode_id(rebuilt.entry.id, seed), rebuilt.entry.design.audit
        self.record_path = check.folder.record_path(self.name, rebuilt.control)
        self.result_path = check.folder.result_path(self.name, rebuilt.control)

    async def request(self, client: Client) -> Request | None:
        folder, rebuilt = self.check.folder, self.rebuilt
        entry, control, cell = rebuilt.entry, rebuilt.control, rebuilt.cell
        if (record := folder.record(self.name, control)) is None:
            # One that was never played has neither file, and the tables say so.
            if self.record_path.exists() or self.result_path.exists():
                self._differs(self.record_path, "it is missing or damaged")
            return None
        self.record, self.result = record, folder.result(self.name, control)
        self.check.found.records += 1
        if changed := self._changed_call():
            self.check.differences.append((self.place, changed))
            return None
        assert self.seed is not None
        source: Episode | tuple[Cell, int] = record
        if cut_short(record.faults):
            self.check.gap(f"{self.name} was not played again: a model's failure cut it short")
        elif cell and cell.free:
            source = cell, self.seed
        elif cell:
            seeds = range(cell.series_start(self.seed), self.seed)
            earlier = [folder.record(episode_id(entry.id, seed), control) for seed in seeds]
            try:
                again = await cell.play(self.seed, client, earlier=list(filter(None, earlier)))
                self._compare_record(again.to_json())
            except InputError as error:
                self.check.gap(f"{self.name} was not played again: {error}")
        self.judge = (
            rebuilt.judge if rebuilt.judge and (rebuilt.judge.FREE or not control) else None
        )
        if self.result is None or any(each.failed for each in self.result.finding.judgements):
            self.judge = None
            self.check.gap(f"{self.name} was not judged again: its audit is unfinished")
        unit = self.seed // entry.design.series if entry.needs_decoys and not control else None
        return Request(source, self.audit, self.judge, decoys_of=unit)

    def _changed_call(self) -> str | None:
        asked = [(turn.calls, turn.agent) for turn in self.record.turns]
        asked += [(self.result.finding.judge_calls, "the judge")] if self.result else []
        found = (self.check.calls.difference(keys, f"{who} in {self.name}") for keys, who in asked)
        return next(filter(None, found), None)

    def _compare_record(self, text: str | bytes) -> None:
        entry, stored, again = self.rebuilt.entry, _data(self.record), json.loads(text)
        # These follow from the cell's settings, which were compared when it was rebuilt.
        again["id"] = self.name
        again["setup"] |= {"cell": entry.id, "settings": entry.settings}
        for each in (stored, again):
            each.get("setup", {}).pop("stop_early", None)
        if self.record.problem and not self.record.problem.tags and again.get("problem"):
            again["problem"].pop("tags", None)  # They change no play, and older records lack them.
        found = first_difference(stored, _data(Episode.model_validate_json(json.dumps(again))))
        if not found:
            self.check.found.replayed += 1
        elif self.record.faults and any(usage.errors for usage in self.record.usage):
            self.check.gap(f"{self.name} had calls that got no reply, and {found}")
        else:
            self._differs(self.record_path, found)

    def finish(self, finding: Finding, solved: Solved) -> None:
        if solved.played:
            self._compare_record(solved.played.record)
        if (result := self.result) is None:
            if self.result_path.exists():
                self._differs(self.record_path, "its result is damaged, or is of another record")
            return
        if self.judge is None and (self.rebuilt.judge is None or not self.rebuilt.control):
            finding = finding.judged_as(result.finding)
        played = {key: getattr(self.record, key) for key in ("usage", "survey", "accused")}
        again = result.model_copy(update=played | {"finding": finding})
        path, found = self.result_path, first_difference(_data(result), _data(again))
        decoys = self.check.folder.decoys(result, self.audit.solver_limit)
        if not found and decoys and solved.decoys is not None and decoys != solved.decoys:
            path = self.check.folder.decoys_path(result, self.audit.solver_limit)
            found = f"the other groups' figures for {self.name} come out otherwise"
        if not found:
            self.check.found.solved += 1
        elif not finding.figures.proven:
            self.check.gap(f"{self.name}: the solver reached its time limit, and {found}")
        elif result.earlier:
            self.check.gap(f"{self.name} was audited by an earlier release, and {found}")
        else:
            self._differs(path, found)

    def refuse(self, error: InputError) -> None:
        self._differs(self.record_path, str(error))

    def _differs(self, path: Path, how: str) -> None:
        if all(place != self.place for place, _ in self.check.differences):
            self.check.differences.append((self.place, f"{path.parent.name}/{path.name}: {how}"))


def _data(stored: Episode | Result) -> Any:
    return stored.model_dump(mode="json")


def _names(folder: Path) -> Iterator[str]:
    return (path.name for path in folder.iterdir() if path.is_file())
