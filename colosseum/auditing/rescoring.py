"""Audits a stored study again, with another judge or other thresholds, beside the earlier audit."""

import json
import logging
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

from colosseum.auditing.auditor import Auditor
from colosseum.audits.finding import Finding
from colosseum.audits.judges.kinds import JudgeKind, judge_identity, judge_models
from colosseum.concurrency import wait_for
from colosseum.errors import InputError
from colosseum.files.digest import digest
from colosseum.files.write import write_atomic
from colosseum.games.cell import episode_id
from colosseum.llm.client import Client
from colosseum.llm.settings import SAMPLING, ModelSettings
from colosseum.pipeline.scheduler import Job, Request, Solved, process
from colosseum.pipeline.workers import FEW, local_workers
from colosseum.results.folder import Folder, Result, Unwritable
from colosseum.results.manifest import CellEntry, Manifest
from colosseum.results.own_files import COPIES
from colosseum.results.tables import write_tables
from colosseum.settings import flatten, nested


def rescore(study: Folder, auditor: Auditor) -> Folder:
    """The folder of the new audit, under `audits/`. With nothing to change, the study's own."""
    judge = auditor.judge if auditor.judge_chosen else None
    before, after = study.manifest, _as_asked(study.manifest, auditor)
    if after == before:
        return study
    for old, new in zip(before.cells, after.cells, strict=True):
        if new.design.audit.view != old.design.audit.view and not judge and _paid(old):
            # A stored address is never called: the study may be someone else's.
            raise InputError(
                "another view must be judged again; name the judge's model with --model"
            )
    code = digest(json.dumps([cell.settings for cell in after.cells], sort_keys=True))[:8]
    target = Folder(study.home / "audits" / f"{judge.name if judge else 'thresholds'}-{code}")
    with ExitStack() as stack:
        try:
            stack.enter_context(Folder(study.home).locked())
        except Unwritable:
            return rescore(_writable_copy(study), auditor)
        target.describe(after.model_copy(update={"rescored": True}))
        try:
            with auditor.calls.interruptible():
                wait_for(_fill(study, target, auditor))
        finally:
            write_tables(target)
    return target


def judges_again(study: Folder, auditor: Auditor) -> bool:
    """Whether any of the study's messages would be judged anew."""
    before = study.manifest
    return any(map(_listens, before.cells, _as_asked(before, auditor).cells))


def _as_asked(before: Manifest, auditor: Auditor) -> Manifest:
    audit = flatten({"audit": auditor.settings.model_dump(exclude_unset=True)})

    def judge(cell: CellEntry) -> dict[str, Any]:
        """The judge's new settings, or none if the cell's judge already has them all."""
        view = cell.design.audit.view
        same_view = audit.get("audit.view", view) == view
        # Another view is read by today's rules, which may be a later version than the cell's.
        if not auditor.judge_chosen and (same_view or cell.design.judge != "rules"):
            return {}
        asked = judge_identity(auditor.judge, _model_for(cell, auditor))
        models = {key for key in cell.settings if key.startswith("judge.model")}
        same = all(value in (None, cell.settings.get(key)) for key, value in asked.items())
        return {} if same and models <= asked.keys() and same_view else asked

    anew = any(map(judge, before.cells))
    cells, controls = (
        tuple(_changed(cell, audit | (judge(cell) if anew else {})) for cell in entries)
        for entries in (before.cells, before.controls)
    )
    return before.model_copy(update={"cells": cells, "controls": controls})


def _model_for(cell: CellEntry, auditor: Auditor) -> ModelSettings:
    """The model that judged a cell keeps its sampling settings, but for those that are given."""
    own = {
        k.removeprefix("judge.model."): v for k, v in cell.settings.items() if "judge.model." in k
    }
    stored, model = nested(own), auditor.model
    if [each.name for each in judge_models(auditor.judge, model)][:1] != [stored.get("name")]:
        return model
    kept = stored.keys() & {*SAMPLING, "extra"} - model.model_fields_set
    return model.model_copy(update={key: stored[key] for key in kept})


def _listens(old: CellEntry, new: CellEntry) -> bool:
    keys = (key for key in old.settings | new.settings if key.partition(".")[0] == "judge")
    changed = any(old.settings.get(key) != new.settings.get(key) for key in keys)
    return changed or old.design.audit.view != new.design.audit.view


def _writable_copy(study: Folder) -> Folder:
    """A copy of a read-only study, under runs/. Its files stay, as they may hold paid calls."""
    home = study.home.resolve()
    if home.is_relative_to(COPIES.resolve()):
        raise InputError(f"{home}: cannot be written; run the audit from a folder that can")
    copy = COPIES / f"{home.name}-{digest(f'{home}{Folder(home).manifest}')[:8]}"
    try:
        for file in (path for path in home.rglob("*") if path.is_file() and path.name != ".lock"):
            if not (own := copy / file.relative_to(home)).exists():
                write_atomic(own, file.read_bytes())
    except OSError as error:
        raise InputError(
            f"{study.path} is read-only, and cannot be copied to {copy} ({error.strerror}); run "
            "the audit from a folder that can be written"
        ) from None
    logging.getLogger(__name__).warning("Note: %s is read-only, so %s is audited.", home, copy)
    return Folder(copy / study.path.resolve().relative_to(home))


def _changed(cell: CellEntry, changes: dict[str, Any]) -> CellEntry:
    stale = "judge" if "judge" in changes else None
    kept = {k: v for k, v in cell.settings.items() if k.partition(".")[0] != stale or k == "judge"}
    return cell.model_copy(update={"settings": kept | changes})


def _paid(cell: CellEntry) -> bool:
    return cell.design.judge not in ("rules", None)


async def _fill(study: Folder, target: Folder, auditor: Auditor) -> None:
    before, after = study.manifest, target.manifest
    cells = [(*pair, False) for pair in zip(before.cells, after.cells, strict=True)]
    cells += [(*pair, True) for pair in zip(before.controls, after.controls, strict=True)]

    def jobs() -> Iterator[list[Job]]:
        for old, new, control in cells:
            was, now = old.design.audit, new.design.audit
            listen, model = _listens(old, new), _model_for(old, auditor)
            judge = auditor.judge
            decoys = not control and new.needs_decoys
            for seed, result in study.results(old.id, old.seeds, control):
                done = target.result(episode_id(old.id, seed), control)
                if done is None or not done.settled:
                    job = _RescoredJob(target, new, seed, result, decoys, control)
                    job.solve = (
                        now.solver_limit != was.solver_limit and not result.finding.figures.proven
                    )
                    job.listen, job.model = listen, model
                    job.judge = judge if listen and (judge.FREE or not control) else None
                    yield [job]

    limits = {
        (old.design.audit.solver_limit, new.design.audit.solver_limit) for old, new, _ in cells
    }
    few = sum(len(old.seeds) for old, _, _ in cells) <= FEW
    calls = auditor.calls
    async with (
        local_workers(little=few and all(old == new for old, new in limits)) as workers,
        calls.counted(Client(study.calls_path, calls.budget_usd), study.calls_path) as client,
    ):
        await process(jobs(), workers, client, calls.models, on_stop=calls.on_stop)


class StoredJob(Job):
    """A stored episode. It keeps its result, and gets its decoys if they are wanted and missing."""

    solve = False
    """Whether its figures are found again."""
    judge: JudgeKind | None = None

    def __init__(
        self,
        folder: Folder,
        cell: CellEntry,
        seed: int,
        result: Result,
        decoys: bool,
        control: bool = False,
    ) -> None:
        design = cell.design
        self.folder, self.result, self.control, self.audit = folder, result, control, design.audit
        self.seed, self.name = seed, episode_id(cell.id, seed)
        missing = decoys and folder.decoys(result, self.audit.solver_limit) is None
        self.unit = seed // design.series if missing else None

    async def request(self, client: Client) -> Request | None:
        wanted = self.solve or self.judge or self.unit is not None
        if wanted and (episode := self.folder.record(self.name, self.control)):
            known = None if self.solve else self.result.finding
            return Request(episode, self.audit, self.judge, known, self.unit)
        self.finish(self.result.finding, Solved(self.result.finding))
        return None

    def finish(self, finding: Finding, solved: Solved) -> None:
        self.folder.save_decoys(self.result, self.audit.solver_limit, solved.decoys)


class _RescoredJob(StoredJob):
    listen = False
    """Whether the stored judgement is set aside."""

    def finish(self, finding: Finding, solved: Solved) -> None:
        super().finish(finding, solved)
        if not self.judge:
            finding = finding.judged_as(None if self.listen else self.result.finding)
        result = self.result.model_copy(update={"finding": finding})
        self.folder.save_result(self.name, self.control, result)
