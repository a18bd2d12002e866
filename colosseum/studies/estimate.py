"""A dry run: what a study would still call and cost, from rehearsing one episode of each cell."""

from collections import Counter
from dataclasses import dataclass

from colosseum.audits.figures import Figures
from colosseum.audits.finding import Finding, to_judge
from colosseum.llm.rehearsal import Rehearsal
from colosseum.records import Usage
from colosseum.studies.examining import Examined, finish
from colosseum.studies.folder import Folder
from colosseum.studies.plan import Job, Plan
from colosseum.studies.summary import cost_of
from colosseum.waiting import wait_for


@dataclass(frozen=True)
class Estimate:
    """For the episodes of one cell that are still to be played."""

    cell: str
    control: bool
    episodes: int
    calls: int
    prompt_tokens: int
    completion_tokens: int
    cost_usd: float | None
    """None when a model's price is unknown."""


def estimate(plan: Plan) -> list[Estimate]:
    """Nothing is sent and nothing is written."""
    folder = Folder(plan.folder)
    if folder.holds_study:
        folder.manifest.extended_by(plan.manifest, str(folder.path))
    due: Counter[tuple[str, bool]] = Counter()
    first: dict[tuple[str, bool], Job] = {}
    for job in plan.jobs():
        result = folder.result(job.id, job.control) if folder.holds_study else None
        due[job.cell.id, job.control] += result is None or not result.settled
        first.setdefault((job.cell.id, job.control), job)
    estimates = []
    for (cell, control), count in sorted(due.items(), key=lambda each: each[0][1]):
        usage = wait_for(_rehearse(first[cell, control])) if count else ()
        sums = {key: count * sum(getattr(line, key) for line in usage) for key in _COUNTS}
        cost = None if (each := cost_of(usage)) is None else count * each
        estimates.append(Estimate(cell, control, count, cost_usd=cost, **sums))
    return estimates


_COUNTS = ("calls", "prompt_tokens", "completion_tokens")


async def _rehearse(job: Job) -> tuple[Usage, ...]:
    cell = job.cell
    if not cell.models():
        return ()
    episode = await cell.play(job.seed, Rehearsal(), stand_ins=True)
    blank = Finding(agents=episode.team, suspects=episode.suspects, figures=Figures())
    transcript = to_judge(episode.evidence(), cell.audit.view) if job.judged else None
    finding = await finish(Examined(blank, transcript), cell.judge, cell.model, Rehearsal(), None)
    return (*episode.usage, *(finding.judgement.usage if finding.judgement else ()))
