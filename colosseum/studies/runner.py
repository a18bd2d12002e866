"""Runs a study: plays and audits whatever its folder still lacks, then writes its tables."""

import asyncio
import itertools
import logging
from collections.abc import Callable, Iterator
from contextlib import AbstractAsyncContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from colosseum.arena.play import cut_short
from colosseum.auditing.rescoring import StoredJob
from colosseum.audits.finding import Finding
from colosseum.concurrency import wait_for
from colosseum.files.digest import digest
from colosseum.games.cell import Cell, episode_id
from colosseum.games.summary import Summary
from colosseum.llm.client import Client, Totals
from colosseum.llm.model import Stop
from colosseum.pipeline.cluster import dask_workers
from colosseum.pipeline.scheduler import (
    Job,
    Played,
    Request,
    Solved,
    process,
)
from colosseum.pipeline.workers import FEW, Workers, cores, local_workers
from colosseum.records import Episode
from colosseum.results.audited import stored_cell
from colosseum.results.cell_tests import cell_verdict, may_be_tested
from colosseum.results.folder import Busy, Folder, Result
from colosseum.results.provenance import recording
from colosseum.results.summary import cost_of, usage_of
from colosseum.results.tables import write_tables
from colosseum.studies.admission import BudgetGate
from colosseum.studies.plan import Plan, PlannedEpisode

BATCH = 16
"""The most jobs of one seed that go to a worker together, to share their solved problems."""
_WAITING = (
    "Interrupted. Waiting for %d model call(s) that are already sent, so that they are not paid "
    "for twice. That takes up to %g s; press Ctrl-C again to give them up."
)
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outcome:
    folder: Folder
    summary: Summary
    stopped: Stop | KeyboardInterrupt | None
    """Why the study ended early. Running it again goes on from there."""
    calls: Totals | None
    """What this run paid for, as against the study as a whole."""


def run(plan: Plan, advance: Callable[[], None] = lambda: None) -> Outcome:
    """`advance` is called for each episode that is done, or was done already."""
    _check_models(plan)
    with _claim(plan) as folder:
        folder.adopt(plan.checked_against(folder))
        runner, stopped = _Runner(plan, folder, advance), None
        try:
            with recording(folder, plan.command):
                wait_for(runner.fill())
        except (Stop, KeyboardInterrupt) as stop:
            stopped = stop
        return Outcome(folder, write_tables(folder), stopped, runner.calls)


def _check_models(plan: Plan) -> None:
    """A missing key or price is found before a folder is made."""
    client = Client(None, plan.run.budget_usd)
    for cell in plan.cells.values():
        for model in cell.models():
            client.model(model, user="check")


@contextmanager
def _claim(plan: Plan) -> Iterator[Folder]:
    first = plan.folder
    with ExitStack() as stack:
        for number in itertools.count(1):
            folder = Folder(first if number == 1 else Path(f"{first}-{number}"))
            try:
                stack.enter_context(folder.locked())
                break
            except Busy:
                # A folder of its own would pay for every call again.
                if plan.run.out or any(cell.models() for cell in plan.cells.values()):
                    raise
        yield folder


def _workers(plan: Plan) -> AbstractAsyncContextManager[Workers]:
    run, cells = plan.run, plan.cells.values()
    if run.executor.name == "dask":
        return dask_workers(run.executor.address, run.workers, cores())
    # One process is no faster than a thread, and with no model calls nothing is held up.
    alone = run.workers == 1 and all(cell.free and not cell.models() for cell in cells)
    # Decoys make an episode about three times the work.
    size = plan.size + sum(2 * len(cell.seeds) for cell in plan.manifest.cells if cell.needs_decoys)
    little = all(cell.light for cell in cells) and (size <= FEW or alone)
    return local_workers(min(run.workers or cores(), plan.size), little)


class _Runner:
    admission: BudgetGate

    def __init__(self, plan: Plan, folder: Folder, advance: Callable[[], None]) -> None:
        self.plan = plan
        self.folder = folder
        self.advance = advance
        self.calls: Totals | None = None
        self.with_decoys = {cell.id for cell in folder.manifest.cells if cell.needs_decoys}
        self.entries = {
            cell.id: cell for cell in (*folder.manifest.controls, *folder.manifest.cells)
        }
        asked = plan.manifest.cells
        self._stopping = {
            cell.id for cell in asked if cell.stop_early and may_be_tested(cell.design)
        }
        self._family = sum(may_be_tested(cell.design) for cell in folder.manifest.cells)
        self._decided: set[str] = set()
        self._last: dict[str, asyncio.Event] = {}
        self._playing: dict[tuple[str, bool], asyncio.Event] = {}

    async def fill(self) -> None:
        cells = self.plan.cells.values()
        models = [model for cell in cells for model in cell.models()]
        async with (
            _workers(self.plan) as workers,
            Client(self.folder.calls_path, self.plan.run.budget_usd, workers.transport) as client,
        ):
            self.admission = BudgetGate(client)
            try:
                outside = max(cell.at_once for cell in cells)
                await process(self._batches(), workers, client, models, outside)
            except asyncio.CancelledError:
                if waiting := client.in_flight:
                    _log.warning(_WAITING, waiting, max(model.timeout for model in models))
                raise
            finally:
                self.calls = client.totals() if models else None

    def _batches(self) -> Iterator[list[Job]]:
        for (_, free), alike in itertools.groupby(self._due(), lambda due: due[0]):
            jobs = (job for _, job in alike)
            while batch := list(itertools.islice(jobs, BATCH if free else 1)):
                yield batch

    def _due(self) -> Iterator[tuple[tuple[int, bool], Job]]:
        """Each job, after its seed and whether it may share a batch."""
        replayed: set[tuple[str, bool, int]] = set()
        for each in self.plan.episodes():
            result = self.folder.result(each.id, each.control)
            # The later episodes of a series remember an earlier one, so they follow it.
            series = each.cell.id, each.control, each.cell.series_start(each.seed)
            if again := series in replayed or (result is not None and result.to_retry):
                replayed.add(series)
            if result is None or again or not result.settled:
                stops = not each.control and each.cell.id in self._stopping
                job = _PlayedJob(self, each, again, self._last.get(each.cell.id) if stops else None)
                if stops:
                    self._last[each.cell.id] = job.ended
                yield (each.seed, each.free and not stops), job
                continue
            self.advance()
            # Its decoys may be missing, or from a release that solved fewer figures.
            if not each.control and each.cell.id in self.with_decoys:
                entry = self.entries[each.cell.id]
                yield (each.seed, True), StoredJob(self.folder, entry, each.seed, result, True)

    def decided(self, due: PlannedEpisode) -> bool:
        """Whether the seeds before this one have settled a cell that is to stop early."""
        name = due.cell.id
        if due.control or name not in self._stopping:
            return False
        if name not in self._decided and due.cell.series_start(due.seed) == due.seed:
            entry = self.entries[name]
            before = entry.model_copy(
                update={"seeds": tuple(s for s in entry.seeds if s < due.seed)}
            )
            if cell_verdict(stored_cell(self.folder, before), self._family).decided:
                self._decided.add(name)
        return name in self._decided

    async def play(self, due: PlannedEpisode, client: Client, again: bool) -> Episode | None:
        """An episode that costs something is played here, and stored before anything else.

        None when an earlier one of its series was cut short, so that it must wait for another run.
        """
        episode = self.folder.record(due.id, due.control)
        if _whole(episode) and not again:
            return episode
        done = self._playing[due.id, due.control] = asyncio.Event()
        try:
            earlier = []
            for seed in range(due.cell.series_start(due.seed), due.seed):
                name = episode_id(due.cell.id, seed)
                if playing := self._playing.get((name, due.control)):
                    await playing.wait()
                if (before := self.folder.record(name, due.control)) is None or not _whole(before):
                    return None
                earlier.append(before)
            episode = await due.cell.play(due.seed, client, earlier=earlier)
            self.folder.save_record(due.id, due.control, episode.to_json())
            return episode
        finally:
            del self._playing[due.id, due.control]
            done.set()


class _PlayedJob(Job):
    played: Played

    def __init__(
        self, runner: _Runner, due: PlannedEpisode, again: bool, after: asyncio.Event | None
    ) -> None:
        """A cell that may stop early plays each seed `after` the last, so none is wasted."""
        self.runner, self.due, self.again, self.after = runner, due, again, after
        self.ended = asyncio.Event()
        self.seed, self.model = due.seed, due.cell.model

    async def request(self, client: Client) -> Request | None:
        due, cell = self.due, self.due.cell
        if self.after:
            await self.after.wait()
        source: Episode | tuple[Cell, int] = (cell, due.seed)
        if self.runner.decided(due) and not self.runner.folder.record_path(due.id).exists():
            self.runner.advance()
            self.ended.set()
            return None
        if not cell.free:
            await self.runner.admission.start(due)
            if (episode := await self.runner.play(due, client, self.again)) is None:
                self.runner.admission.end(due, None)
                self.ended.set()
                return None
            stored = self.runner.folder.record_path(due.id, due.control).read_bytes()
            source, self.played = episode, Played.of(episode, stored)
        decoyed = not due.control and cell.id in self.runner.with_decoys
        unit = due.seed // self.runner.entries[cell.id].design.series if decoyed else None
        return Request(source, cell.audit, cell.judge if due.judged else None, decoys_of=unit)

    def keep(self, solved: Solved) -> None:
        self.played = solved.played or self.played
        self.runner.folder.save_record(self.due.id, self.due.control, self.played.record)

    def finish(self, finding: Finding, solved: Solved) -> None:
        folder, played = self.runner.folder, self.played
        result = Result(
            record=digest(played.record),
            usage=played.usage,
            survey=played.survey,
            accused=played.accused,
            finding=finding,
        )
        folder.save_decoys(result, self.due.cell.audit.solver_limit, solved.decoys)
        folder.save_result(self.due.id, self.due.control, result)
        whole = result.settled and not any(fault.phase == "act" for fault in finding.faults)
        self.runner.admission.end(self.due, cost_of(usage_of(result)) if whole else None)
        self.runner.advance()
        self.ended.set()


def _whole(episode: Episode | None) -> bool:
    return episode is not None and not cut_short(episode.faults)
