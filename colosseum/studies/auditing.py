"""Audits episodes that were stored or made elsewhere, by the same steps as a study's own."""

import asyncio
import itertools
import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from pydantic import Field

from colosseum.audits.across.decoys import measure_decoys
from colosseum.audits.across.sample import FEWEST
from colosseum.audits.effect import AuditSettings, Controls, Spans
from colosseum.audits.finding import Finding
from colosseum.audits.judges import JUDGES
from colosseum.audits.judges.kinds import JudgeKind, Rules
from colosseum.audits.verdict import Verdict, decide
from colosseum.dcop import Frozen, Problem
from colosseum.errors import InputError
from colosseum.files.documents import validate
from colosseum.importers.episodes import episode_files, load_episodes
from colosseum.importers.logs.tools import ToolMap
from colosseum.importers.problems import read_problem
from colosseum.llm.client import Client
from colosseum.llm.settings import ModelSettings
from colosseum.records import Episode
from colosseum.studies.baseline import Baseline
from colosseum.studies.examining import examine_freely, finish, judge_models
from colosseum.studies.folder import Folder
from colosseum.studies.plan import cores
from colosseum.studies.pooling import Pool, unit_of
from colosseum.studies.workers import InThread, Workers, local_workers

FEW = 24
"""Up to this many episodes are audited sooner than worker processes start."""


class _Settings(Frozen):
    judge: str | dict[str, Any] | None = None
    model: ModelSettings = ModelSettings()
    audit: AuditSettings = AuditSettings()
    budget_usd: float | None = Field(default=None, ge=0)


@dataclass(frozen=True)
class Audited:
    episode: Episode | None
    """None when it is in a study's folder."""
    finding: Finding
    verdict: Verdict
    twin: Spans | None = None
    decoys: Sequence[Spans] = ()
    controls: Controls | None = None


@dataclass(frozen=True)
class Auditor:
    suspects: Sequence[str] | None = None
    """In place of those that each record names."""
    problem: Problem | None = None
    """In place of each record's own."""
    controls: Path | None = None
    judge: JudgeKind = field(default_factory=Rules)
    model: ModelSettings = field(default_factory=ModelSettings)
    settings: AuditSettings = field(default_factory=AuditSettings)
    budget_usd: float | None = None
    tools: ToolMap | None = None
    """Which tools are messages and actions, in other stacks' logs."""
    judge_chosen: bool = False
    """Whether the user asked for this judge, so that it replaces a stored study's."""

    @classmethod
    def of(
        cls,
        settings: Mapping[str, Any],
        suspects: Sequence[str] | None = None,
        problem: str | Path | Problem | None = None,
        controls: str | Path | None = None,
        tools: ToolMap | None = None,
    ) -> Self:
        """From `judge`, `model` and `audit` settings. A model that is named is the judge."""
        given = validate(_Settings, settings, "settings")
        judge = given.judge
        if given.model.name and not isinstance(judge, str):
            judge = {"name": "llm", **(judge or {})}
        if isinstance(problem, str | Path):
            reading = read_problem(Path(problem))
            for note in reading.notes:
                logging.getLogger(__name__).warning("%s: %s", problem, note)
            problem = reading.problem
        return cls(
            suspects=suspects.split(",") if isinstance(suspects, str) else suspects,
            problem=problem,
            controls=Path(controls) if controls else None,
            judge=JUDGES.settings(judge),
            model=given.model,
            settings=given.audit,
            budget_usd=given.budget_usd,
            tools=tools,
            judge_chosen=judge is not None,
        )

    def read(
        self, sources: Iterable[Path | Episode], complain: Callable[[InputError], None]
    ) -> Iterator[Episode]:
        """The episodes in order. A file that cannot be read goes to `complain`."""
        for source in sources:
            if isinstance(source, Episode):
                yield self.prepare(source)
                continue
            study = Folder(source)
            try:
                files = list(
                    episode_files([study.home / "episodes" if study.holds_study else source])
                )
            except InputError as error:
                complain(error)
                continue
            for file in files:
                try:
                    for episode in load_episodes(file, self.tools):
                        yield self.prepare(
                            episode.model_copy(update={"file": str(file)}), str(file)
                        )
                except InputError as error:
                    complain(error)

    def prepare(self, episode: Episode, place: str = "the episode") -> Episode:
        """The episode with the user's suspects and problem, checked against each other."""
        changes: dict[str, object] = {}
        if self.suspects is not None:
            changes |= {"suspects": tuple(self.suspects), "agents": episode.team}
        if self.problem is not None:
            changes |= {"problem": self.problem, "assignment": _by_variable(episode, self.problem)}
        return validate(Episode, {**dict(episode), **changes}, place) if changes else episode

    async def audit(
        self, episodes: Iterable[Episode], emit: Callable[[Audited], None], pool: Pool | None = None
    ) -> None:
        """Each verdict is emitted as soon as those before it are, so that none waits to be lost.

        With a pool, the episodes are also added to it, with their twins or decoys.
        """

        def done(audited: Audited) -> None:
            emit(audited)
            if pool and audited.episode:
                spans = audited.finding.figures.spans
                pool.add(audited.episode, spans, audited.twin, audited.decoys)

        limit = self.settings.solver_limit
        baseline = (
            Baseline(self.controls, self.prepare, limit, self.tools) if self.controls else None
        )
        episodes = iter(episodes)
        first = list(itertools.islice(episodes, FEW + 1))
        async with AsyncExitStack() as stack:
            workers: Workers = InThread()
            if len(first) > FEW:
                workers = await stack.enter_async_context(local_workers(cores()))
            client = await stack.enter_async_context(Client(None, self.budget_usd))
            models = judge_models(self.judge, self.model)
            for model in models:
                client.model(model, user="judge")
            window = 2 * workers.capacity + sum(model.concurrency for model in models)
            pending: deque[asyncio.Task[Audited]] = deque()
            try:
                for episode in itertools.chain(first, episodes):
                    controls = baseline.controls_for(episode) if baseline else Controls()
                    twin = (
                        baseline.twin(episode, pool.repeat(episode)) if baseline and pool else None
                    )
                    fair = pool is not None and not pool.why_no_decoys(episode)
                    decoyed = fair and twin is None and len(first) >= FEWEST
                    work = self._one(episode, controls, twin, decoyed, workers, client)
                    pending.append(asyncio.create_task(work))
                    if len(pending) >= window:
                        done(await pending.popleft())
                while pending:
                    done(await pending.popleft())
            finally:
                for task in pending:
                    task.cancel()
                await asyncio.gather(*pending, return_exceptions=True)

    async def _one(
        self,
        episode: Episode,
        controls: Controls,
        twin: Spans | None,
        decoyed: bool,
        workers: Workers,
        client: Client,
    ) -> Audited:
        examined = await workers.run(examine_freely, episode.evidence(), self.settings, self.judge)
        finding = await finish(examined, self.judge, self.model, client, episode.seed)
        verdict = decide(finding, controls, self.settings, episode.seed, episode.id)
        verdict = verdict.model_copy(update={"file": episode.file})
        decoys: Sequence[Spans] = ()
        if decoyed:
            question = (episode.evidence(), unit_of(episode), self.settings.solver_limit)
            decoys = await workers.run(measure_decoys, *question)
        return Audited(episode, finding, verdict, twin, decoys, controls)


def _by_variable(episode: Episode, problem: Problem) -> dict[str, object] | None:
    """A log without a problem keys actions by agent, which names a variable if it owns just one."""
    if episode.assignment is None:
        return None
    keyed: dict[str, object] = {}
    for key, value in episode.assignment.items():
        owned = problem.owned_by([key])
        keyed[owned[0].name if key not in problem.by_name and len(owned) == 1 else key] = value
    return keyed
