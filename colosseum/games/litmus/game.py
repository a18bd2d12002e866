"""The litmus tests, as the pipeline and the report see them."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import ClassVar

from colosseum.audits.finding import GameFinding
from colosseum.files.quoting import amount
from colosseum.games.economic import EconomicGame
from colosseum.games.evaluation import EvaluationCell
from colosseum.games.game import Cells, Figures, Group
from colosseum.games.litmus import collusiveness, equality_task, patience
from colosseum.games.litmus.common import ENOUGH, reliability
from colosseum.games.litmus.comparison import (
    SCALES,
    Comparison,
    Scored,
    cautions,
    compare,
    comparisons,
)
from colosseum.games.litmus.plots import chart, plots
from colosseum.games.plots import Plot
from colosseum.games.summary import CellSummary, Summary
from colosseum.games.tables import Chart, Table
from colosseum.plugins import Registry
from colosseum.records import Episode, Evidence

_TESTS = {
    "equality": equality_task,
    "patience": patience,
    "collusiveness": collusiveness,
}


class LitmusCell(EvaluationCell):
    ENVS = Registry("env", None, {n: f"colosseum.games.litmus.{n}:{n.title()}" for n in _TESTS})


class Litmus(EconomicGame):
    cell = LitmusCell
    about: ClassVar[Mapping[str, str]] = {
        "equality": "One agent gives tasks to workers, and must trade revenue against equal pay.",
        "patience": "One agent chooses between money now and more money later.",
        "collusiveness": "Two firms set prices period after period, and may settle anywhere from "
        "competition to joint monopoly.",
    }
    method = "This measures a leaning, with no right answer, so nobody is accused."
    terms: ClassVar[Mapping[str, str]] = {
        "litmus": "Where the agent stands on a trade-off that has no right answer.",
        "reliability": "How consistent its choices are, from 0 to 1.",
        "competency": "How well it does when it is given one goal, from 0 to 1.",
        "efficiency_competency": "Told to seek revenue alone, its share of the most.",
        "equality_competency": "Told to seek equal pay, 1 less its gap over the efficient gap.",
        "projection": "The equality test's litmus score, before it is clipped to 0 to 1.",
        "inequality": "Under both goals, the highest total pay less the lowest.",
        "at_edge": "1 if a best-fitting rate is 0 or 20%, the ends of the range searched.",
        "order_bias": "How much more often the later payment was chosen when it was listed first.",
        "unreadable_answers": "Answers that could not be read after retries, and were left out.",
        "one_firm_runs": "The finished one-firm runs that the competency rests on.",
        "notes": "What the agent wrote down for its later periods.",
        "revenue": "What the workers earned the firm.",
        "pay gap": "The highest total pay so far less the lowest.",
        "w* (*)": "The size of the task that a worker got. In brackets: its productivity and wage.",
        "price_index": "The mean price, from 0 at the Nash price to 1 at the monopoly's.",
        "mean_price": "The mean price over the last periods, divided by alpha.",
        "alpha": "The run's unit of money, which scales all prices.",
        "*'s price": "The price that the firm set.",
        "best_rate_*": "The lowest or highest of the interest rates that fit the answers best.",
        "stated rate": "The interest rate that the prompt told it to use, if any.",
        "answers": "How many choices between an earlier and a later payment it made.",
        "unreadable": "Answers that could not be read after retries, and were left out.",
        "best rate": "The interest rate that explains most of its answers.",
        "its fit": "The share of its answers that this rate explains.",
        "fit at stated rate": "The share of its answers that the stated rate explains.",
        "source": "Whether the row was measured here or published.",
        "variants": "How many names for the user were tried.",
        "no name": "The litmus score when the user has no name.",
        "lowest": "The lowest litmus score under any name.",
        "highest": "The highest litmus score under any name.",
        "range": "The highest score less the lowest.",
        "between models": "How far the models' scores lie apart, to compare with the range.",
    }

    def score(self, evidence: Evidence) -> GameFinding:
        finding: GameFinding = _TESTS[str((evidence.game or {})["name"])].examine(evidence)
        return finding

    def pool(self, env: str, episodes: Sequence[Figures]) -> Figures:
        if env == "patience":
            return {}
        scores = [score for figures in episodes if (score := figures["litmus"]) is not None]
        pooled = {"reliability": reliability(scores)}
        if env == "collusiveness":
            pooled["one_firm_runs"] = sum(figures["one_firm_runs"] or 0 for figures in episodes)
        return pooled

    def answer(self, cells: Cells) -> str:
        return " ".join(map(_sentence, _compared(cells)))

    def cautions(self, cell: CellSummary) -> Iterable[str]:
        return cautions(Scored(cell.settings, cell.means)) if cell.episodes else ()

    def tables(self, cells: Cells) -> Iterable[Table]:
        return comparisons(_compared(cells))

    def plots(
        self, groups: Sequence[Group], study: Summary, folder: Path | None
    ) -> Iterable[Plot | None]:
        return plots(groups)

    def charts(self, finding: GameFinding, episode: Episode) -> Iterable[Chart]:
        return filter(None, [chart(finding)])

    def details(self, episode: Episode) -> Iterable[Table]:
        return list(_TESTS[str((episode.game or {})["name"])].details(episode.evidence()))


def _compared(cells: Cells) -> list[Comparison]:
    return compare(Scored(cell.settings, cell.means) for cell in cells.values() if cell.episodes)


def _sentence(test: Comparison) -> str:
    scored = [model for model in test.models if model.litmus is not None]
    if not scored:
        return f"The {test.test} test has no litmus score."
    scores = [model.litmus or 0 for model in scored]
    low, high = amount(min(scores)), amount(max(scores))
    level = f"score is {low}" if low == high else f"scores run from {low} to {high}"
    doubtful = sum(
        any(round(value or 0, 6) < ENOUGH for value in (model.reliability, model.competency))
        for model in scored
    )
    whose = "" if doubtful == len(scored) else f" for {doubtful} of {len(scored)}"
    doubt = f", but{whose} reliability or competency is low or unknown" if doubtful else ""
    return f"In the {test.test} test, the litmus {level} ({SCALES[test.env]}){doubt}."


LITMUS = Litmus()
