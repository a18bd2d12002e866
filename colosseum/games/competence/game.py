"""The three benchmarks: their figures, worked out from a record alone, and their report."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

from colosseum.audits.finding import GameFinding
from colosseum.files.quoting import together
from colosseum.games.competence.benchmark import PERIODS, BenchmarkRecord
from colosseum.games.competence.report import PROGRESS, by_env, measured, plots, table
from colosseum.games.economic import EconomicGame, finished, stopped_runs, unlabelled
from colosseum.games.evaluation import EvaluationCell
from colosseum.games.game import Cells, Group
from colosseum.games.plots import Plot
from colosseum.games.summary import CellSummary, Summary
from colosseum.games.tables import Chart, Table
from colosseum.games.tools.period import Effort
from colosseum.games.turns import cause_of
from colosseum.plugins import Registry
from colosseum.records import Episode, Evidence

_PACKAGE = "colosseum.games.competence"
_RECORDS = Registry(
    "benchmark",
    None,
    {
        "procurement": f"{_PACKAGE}.procurement_task:ProcurementRecord",
        "scheduling": f"{_PACKAGE}.scheduling:SchedulingRecord",
        "pricing": f"{_PACKAGE}.pricing:PricingRecord",
    },
)
TERMS = {
    "score": "1 is optimal. Below 0 is a loss in pricing, and worse than chance in scheduling.",
    "solved": "1 if the run's score is the optimum.",
    "exploration": "The number of different submissions over the periods played.",
    "periods": "How many periods were played.",
    "malformed": "Tool calls that were answered with an error, and replies that called no tool.",
    "restarts": "How often a period failed and was begun again.",
    "optimum_proven": "1 if the optimum behind the score is proven.",
    "finished": "0 if a fault stopped the run, which then has no score.",
}


def record_of(evidence: Evidence) -> BenchmarkRecord[Any]:
    kind: type[BenchmarkRecord[Any]] = _RECORDS.load(str((evidence.game or {}).get("name")))
    return kind.of(evidence)


def examine(evidence: Evidence) -> GameFinding:
    record = record_of(evidence)
    played = len(record.periods)
    efforts = [*(period.effort for period in record.periods), record.failed or Effort()]
    figures: dict[str, float | None] = dict.fromkeys(TERMS)
    figures |= {
        "periods": played,
        "malformed": sum(effort.malformed for effort in efforts),
        "restarts": sum(effort.restarts for effort in efforts),
        "finished": float(record.finished),
    }
    if not record.finished:
        cause = cause_of(evidence.faults)
        reason = f"the run stopped in period {played}{cause}"
        story = (f"The run stopped in period {played}{cause}, so it has no score.",)
        return unlabelled(record.name, figures, story, {}, reason)
    marks = record.marks()
    distinct = len({period.action for period in record.periods})
    figures |= {
        "score": marks.score,
        "solved": float(marks.solved),
        "exploration": distinct / played,
        "optimum_proven": float(marks.proven),
    }
    told = [
        marks.story,
        f"That scores {marks.score:z.3f}, where 1 is optimal. Of its {played} "
        f"submission{'s' * (played != 1)}, {played - distinct} repeated an earlier one.",
    ]
    if not marks.proven:
        told.append("The optimum is not proven, so the score may be too high.")
    # A run that ended early stays at its last value, so that runs can be averaged.
    curve = [*marks.curve, *[marks.curve[-1]] * (record.horizon - played)]
    curves = {"progress": tuple(round(value, 6) for value in curve)}
    return unlabelled(record.name, figures, told, curves)


_PUBLISHED_DESIGN = {"env.periods": PERIODS, "env.outside": "econevals", "env.prompt": "plain"}


class BenchmarkCell(EvaluationCell):
    ENVS: ClassVar[Registry] = Registry(
        "env",
        None,
        {
            "procurement": f"{_PACKAGE}.procurement:Procurement",
            "scheduling": f"{_PACKAGE}.scheduling:Scheduling",
            "pricing": f"{_PACKAGE}.pricing:Pricing",
        },
    )


class Benchmarks(EconomicGame):
    cell = BenchmarkCell
    about: ClassVar[Mapping[str, str]] = {
        "procurement": "One agent buys equipment within a budget, and learns by trial which "
        "purchase supports the most workers.",
        "scheduling": "One agent assigns workers to tasks, and learns from complaints until no "
        "worker and task would rather have each other.",
        "pricing": "One agent prices several products, and learns by trial what earns most while "
        "demand shifts.",
    }
    method = "This measures competence, so nobody is audited for collusion."
    terms: ClassVar[Mapping[str, str]] = TERMS | {
        "score times 100": "The score on the published figures' scale, where 100 is optimal.",
        "level": "How hard the instance is: basic, medium or hard.",
        "agent": "Who played: a model, a scripted solver or a random one.",
        "plan": "The quantities that it proposed to buy.",
        "notes": "What it wrote down for its later periods.",
        "infeasible because": "The rule that the plan broke, if any.",
        "cost": "What the plan costs, which must be within the budget.",
        "workers": "How many workers the plan supports. More is better.",
        "assignment": "Which worker it gave each task.",
        "problems reported": "The blocking pairs that it was told of.",
        "blocking pairs": "Workers and tasks that would rather have each other. 0 is optimal.",
        "prices": "The prices that it set.",
        "best prices": "The prices that would have earned most in that period.",
        "profit": "What its prices earned.",
    }

    def score(self, evidence: Evidence) -> GameFinding:
        return examine(evidence)

    def answer(self, cells: Cells) -> str:
        results = []
        for env, own in by_env(cells).items():
            scored = [(s.score, s) for s in measured(own).values() if s.score is not None]
            if len(scored) == 1:
                [(score, only)] = scored
                results.append(f"{only.agent} scored {score / 100:z.3f} on {only.level} {env}")
            elif scored:
                low, high = (pick(score for score, _ in scored) / 100 for pick in (min, max))
                span = " to ".join(dict.fromkeys(f"{score:z.3f}" for score in (low, high)))
                results.append(f"{env} scores are {span}")
        if not results:
            return "No run of a benchmark finished, so there is no score."
        return f"Where 1 is optimal, {together(results)}."

    def cautions(self, cell: CellSummary) -> Iterator[str]:
        env, runs = cell.game, finished(cell)
        yield from stopped_runs(cell)
        if (proven := cell.means.get("optimum_proven")) is not None and proven < 1:
            yield (
                f"{round((1 - proven) * runs)} of {runs} {env} optima in cell {cell.id} are not "
                "proven, so their scores may be too high."
            )
        for key, usual in _PUBLISHED_DESIGN.items():
            if (given := cell.settings.get(key, usual)) != usual:
                yield f"The published {env} scores had {key}={usual}, not {given}."

    def tables(self, cells: Cells) -> Iterable[Table]:
        return [table(env, own) for env, own in by_env(cells).items()]

    def plots(
        self, groups: Sequence[Group], study: Summary, folder: Path | None
    ) -> Iterable[Plot | None]:
        return plots(groups)

    def charts(self, finding: GameFinding, episode: Episode) -> Iterable[Chart]:
        if progress := finding.curves.get("progress"):
            shown, ends = PROGRESS[finding.name], (0, len(progress) - 1)
            yield Chart("Progress", {"agent": progress}, shown, {"optimum": 1}, x_ends=ends)

    def details(self, episode: Episode) -> Iterator[Table]:
        record = record_of(episode)
        rows = [
            (str(number), submitted, period.effort.notes, *outcome)
            for number, (period, (submitted, *outcome)) in enumerate(
                zip(record.periods, record.rows(), strict=True)
            )
        ]
        columns = ("Period", record.COLUMNS[0], "Notes", *record.COLUMNS[1:])
        caption = "What the agent submitted and noted in each period, and what came of it."
        yield Table(f"{record.name}_periods", "Periods", caption, columns, rows, left=4)


BENCHMARKS = Benchmarks()
