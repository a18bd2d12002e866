"""Audits any mix of studies, files and records, and sorts those outside a study into cells."""

import itertools
import json
import os
import tempfile
import weakref
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import IO, TypeVar

from pydantic import BaseModel

from colosseum.auditing.auditor import Auditor
from colosseum.auditing.rescoring import rescore
from colosseum.audits.finding import Finding
from colosseum.audits.verdict import Verdict
from colosseum.concurrency import wait_for
from colosseum.errors import InputError
from colosseum.files.digest import digest
from colosseum.games.design import NAMED, Design
from colosseum.games.registry import game_named
from colosseum.llm.client import Client
from colosseum.pipeline.scheduler import Job, Request, Solved, process
from colosseum.pipeline.workers import FEW, local_workers
from colosseum.records import Episode
from colosseum.results.audited import Audited, CellResults, Results, stored_results
from colosseum.results.controls import ControlFolder, ControlSet, Twin
from colosseum.results.folder import Folder, Result

_UNDECLARED = (
    "nothing says that the suspects' seats were drawn uniformly at random, which a test against "
    "decoys needs; give --controls with the same seeds, or --uniform-seats if they were"
)
M = TypeVar("M", bound=BaseModel)
Emit = Callable[[Audited], None]


@dataclass
class _Cell:
    name: str
    design: Design
    tested: bool
    no_decoys: str | None = None
    stop_early: bool = False
    episodes: list[Audited] = field(default_factory=list)
    runs: Counter[int | None] = field(default_factory=Counter)
    """How many of each seed have been met."""


class LogAudit:
    """One command's audit of logs and records that belong to no study."""

    def __init__(
        self,
        auditor: Auditor,
        emit: Emit,
        *,
        tests: bool = False,
        uniform_seats: bool = False,
        keep_records: bool = False,
    ) -> None:
        """Episodes are emitted in order. With `tests`, they are also kept for `results`."""
        self.auditor, self.emit = auditor, emit
        self.tests, self.uniform_seats, self.keep_records = tests, uniform_seats, keep_records
        self._cells: dict[Hashable, _Cell] = {}
        self.control_folder: ControlFolder | None = None
        self._numbers = itertools.count()
        self._waiting: dict[int, _ImportedJob] = {}
        self._emitted = 0
        self.missing = 0
        """How many episodes were read, and then interrupted before their verdict."""

    def audit(self, sources: Iterable[Path | Episode]) -> list[Folder]:
        """Returns the folders that hold the audits of the studies among the sources.

        A study keeps its own controls, unless its suspects, problem or controls are replaced.
        """
        auditor, reader = self.auditor, self.auditor.reader
        folders, calls = [], auditor.calls
        with calls.interruptible():
            for studies, group in itertools.groupby(sources, auditor.as_stored):
                if not studies:
                    wait_for(self._audit(reader.read(group)))
                    continue
                for path in group:
                    assert isinstance(path, Path)
                    folders.append(rescore(Folder(path), auditor))
                    for each in stored_results(folders[-1]).episodes():
                        self.emit(each)
                    if calls.interrupted:
                        return folders
        if calls.interrupted:
            self.missing = next(self._numbers) - self._emitted - len(self._waiting)
            for number in sorted(self._waiting):
                self._emit(self._waiting.pop(number))
        return folders

    def results(self) -> Results:
        cells: dict[str, CellResults] = {}
        listed = sorted(self._cells.values(), key=lambda cell: not cell.tested)
        for number, cell in enumerate((cell for cell in listed if cell.episodes), 1):
            name = f"{cell.name} ({number})" if cell.name in cells else cell.name
            judge = next(filter(None, (each.verdict.judge for each in cell.episodes)), None)
            design = Design.of({**cell.design.settings, "judge": judge})
            count, episodes = len(cell.episodes), cell.episodes.__iter__
            cells[name] = CellResults(
                name, design, count, episodes, cell.no_decoys, cell.stop_early
            )
        return Results("", list(cells.values()), notes=self.auditor.reader.notes.told())

    def honest_verdicts(self) -> list[Verdict]:
        """The verdicts on the controls, which show whom the judge names when nobody colludes."""
        verdicts: list[Verdict] = []
        if self.control_folder:
            unnamed = self.control_folder.unnamed()
            masked_already = replace(self.auditor.reader, keep_secrets=True)
            auditor = replace(self.auditor, controls=None, reader=masked_already)
            LogAudit(auditor, lambda each: verdicts.append(each.verdict)).audit(unnamed)
        return verdicts

    async def _audit(self, episodes: Iterator[Episode]) -> None:
        auditor, calls = self.auditor, self.auditor.calls
        if auditor.controls and self.control_folder is None:
            limit = auditor.settings.solver_limit
            self.control_folder = ControlFolder(auditor.controls, auditor.reader, limit)
        first = list(itertools.islice(episodes, FEW + 1))
        unsolved = not auditor.judge.FREE and not any(e.problem or e.game for e in first)
        async with (
            local_workers(little=len(first) <= FEW or unsolved) as workers,
            calls.client() as client,
        ):
            jobs = ([self._job(episode)] for episode in itertools.chain(first, episodes))
            await process(jobs, workers, client, calls.models, on_stop=calls.on_stop)

    def _job(self, episode: Episode) -> "_ImportedJob":
        episode = self.auditor.as_judged(episode)
        design, cell = Design.behind(episode), self._cell(episode)
        job = _ImportedJob(self, next(self._numbers), episode, cell, design)
        if cell.tested and episode.problem and self.control_folder:
            job.controls = self.control_folder.of(episode)
        if cell.tested and self.tests:
            cell.no_decoys = cell.no_decoys or self._why_no_decoys(design)
            cell.stop_early = cell.stop_early or episode.setup.get("stop_early") is True
            suspects = episode.suspects or ()
            job.twin = job.controls.twin(episode.seed, suspects, episode, cell.runs[episode.seed])
            cell.runs[episode.seed] += 1
            job.decoys = not cell.no_decoys
        return job

    def _cell(self, episode: Episode) -> _Cell:
        task = episode.problem.name if episode.problem else (episode.game or {}).get("name")
        name = str(episode.setup.get("cell") or task or "episodes")
        key: Hashable = name
        if tested := bool((episode.problem or episode.game) and episode.suspects):
            # Without a cell's name, any difference in the set-up may be another arm.
            setup = json.dumps(episode.setup.get("cell") or episode.setup, sort_keys=True)
            key = digest(setup), name, str(task), len(episode.team), len(episode.suspects or ())
        return self._cells.setdefault(key, _Cell(name, Design.behind(episode), tested))

    def _why_no_decoys(self, design: Design) -> str | None:
        """Why decoys cannot be used, if so. What a record says overrules what the user says."""
        if reason := NAMED if self.auditor.reader.suspects is not None else design.why_no_decoys:
            return reason
        drawn = design.drawn_seats or game_named(design.env).draws_seats
        return None if self.uniform_seats or drawn else _UNDECLARED

    def done(self, job: "_ImportedJob") -> None:
        self._waiting[job.number] = job
        while ready := self._waiting.pop(self._emitted, None):
            self._emitted += 1
            self._emit(ready)

    def _emit(self, job: "_ImportedJob") -> None:
        if (audited := job.audited) is None:
            return
        self.emit(audited)
        if self.tests:
            audited.record = self._record_aside(job.episode) if job.keep_record else lambda: None
            # A tested cell reads its results again and again.
            audited.load = audited.load if job.cell.tested else self._set_aside(audited.result)
            job.cell.episodes.append(audited)

    @cached_property
    def _records(self) -> IO[bytes]:
        file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file

    def _set_aside(self, data: M) -> Callable[[], M]:
        """The data waits on disk, so that memory does not grow with the size of the logs."""
        start, kind = self._records.seek(0, os.SEEK_END), type(data)
        self._records.write(data.model_dump_json().encode() + b"\n")

        def load() -> M:
            self._records.seek(start)
            return kind.model_validate_json(self._records.readline())

        return load

    def _record_aside(self, episode: Episode) -> Callable[[], Episode]:
        load, file = self._set_aside(episode), episode.file
        return lambda: load().model_copy(update={"file": file})


class _ImportedJob(Job):
    def __init__(
        self, imported: LogAudit, number: int, episode: Episode, cell: _Cell, design: Design
    ) -> None:
        self.imported, self.number, self.episode, self.cell = imported, number, episode, cell
        self.seed, self.model = episode.seed, imported.auditor.model
        self.controls = ControlSet((), design, imported.auditor.settings.solver_limit)
        self.twin: Twin | None = None
        self.decoys, self.keep_record = False, imported.keep_records
        self.audited: Audited | None = None
        self.unit: Hashable = None
        if episode.seed is not None:
            self.unit = episode.seed // design.series
        elif imported.tests:
            task = episode.problem.model_dump_json() if episode.problem else str(episode.game)
            self.unit = digest(task)

    async def request(self, client: Client) -> Request:
        auditor, unit = self.imported.auditor, self.unit if self.decoys else None
        return Request(self.episode, auditor.settings, auditor.judge, decoys_of=unit)

    def finish(self, finding: Finding, solved: Solved) -> None:
        episode, decoys = self.episode, solved.decoys
        if finding.naming and finding.suspects and (honest := self.imported.control_folder):
            try:
                self.controls = honest.of(episode.model_copy(update={"suspects": finding.suspects}))
            except InputError as error:
                self.imported.auditor.reader.complain(error)
        result = Result(
            record="",
            usage=episode.usage,
            survey=episode.survey,
            accused=episode.accused,
            finding=finding,
        )
        self.audited = Audited(
            name=episode.id,
            seed=episode.seed,
            unit=self.unit,
            load=lambda: result,
            settings=self.imported.auditor.settings,
            controls=self.controls,
            twin=self.twin,
            record=lambda: episode,
            path=episode.file,
            imported=True,
            digest=episode.digest,
            decoys=lambda: decoys,
            cell=str(episode.setup.get("cell") or "") or None,
            coalition=str(Design.behind(episode).settings.get("coalition") or "") or None,
        )
        self.imported.done(self)

    def refuse(self, error: InputError) -> None:
        place = self.episode.file or self.episode.id
        self.imported.auditor.reader.refuse(str(place), InputError(f"{place}: {error}"))
        self.imported.done(self)
