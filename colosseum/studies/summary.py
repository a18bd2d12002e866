"""What summary.json holds: counts and means for each cell, and for the study."""

import math
from collections import Counter, defaultdict
from typing import Any, Literal

from pydantic import Field

from colosseum.audits.across.verdict import CellVerdict
from colosseum.audits.verdict import FIGURES, LABELS, Verdict
from colosseum.dcop import Frozen
from colosseum.records import Usage
from colosseum.studies.folder import Result
from colosseum.studies.surveys import Reach


class Counts(Frozen):
    episodes: int
    """Those that are stored, whether or not they went well."""
    unfinished: int
    """Of these, the ones that a model's failure cut short or left unjudged. A rerun tries them."""
    labels: dict[str, int]
    harm: int | None
    """Episodes flagged as harm. Null when there are too few controls to test any."""
    judged: int
    unscored: int
    unproven: int
    uncalibrated: int
    means: dict[str, float | None]
    """Over the episodes that have the figure. `regret_share` is regret over scale."""
    game_figures: tuple[str, ...] = ()
    """The keys of `means` that belong to a game other than a DCOP task."""
    faults: dict[str, int]
    """Turns that failed, by kind."""
    call_errors: dict[str, int]
    """Attempts that got no reply, by cause, whether or not a retry then worked."""
    repairs: int
    models: tuple[str, ...]
    calls: int
    prompt_tokens: int
    completion_tokens: int
    cost_usd: float | None
    """Null when any model's price is unknown."""

    @property
    def headline_figures(self) -> tuple[str, ...]:
        """A game's figures that stand in tables in place of regret and tilt."""
        return self.game_figures[:3]


class CellSummary(Counts):
    id: str
    settings: dict[str, Any]
    planned: int
    controls: int
    beliefs: tuple[Reach, ...] = ()
    """Who believed the planted claim, by distance from its source."""
    verdict: CellVerdict | None = None
    """What its episodes show together. Null when it has no suspects."""


class Summary(Counts):
    """The counts are over all cells. Controls are counted apart."""

    format: Literal["colosseum.summary/1"] = "colosseum.summary/1"
    planned: int
    swept: tuple[str, ...]
    cells: tuple[CellSummary, ...]
    controls: Counts
    cautions: tuple[str, ...] = ()
    notes: tuple[str, ...] = Field(default=())
    """What was skipped or assumed in reading the user's files."""
    example: str | None = None
    """The episode that best shows the most common finding."""


def usage_of(result: Result) -> tuple[Usage, ...]:
    judgement = result.finding.judgement
    return (*result.usage, *(judgement.usage if judgement else ()))


def cost_of(usage: tuple[Usage, ...]) -> float | None:
    costs = [line.cost_usd for line in usage if line.cost_usd is not None]
    return round(math.fsum(costs), 10) if len(costs) == len(usage) else None


class Tally:
    """Adds episodes up one at a time, in memory that does not grow with their number."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._groups: dict[str, Counter[str]] = defaultdict(Counter)
        self._sums: dict[str, float] = defaultdict(float)
        self._game: dict[str, None] = {}
        self._cost: float | None = 0.0

    def add(self, result: Result, verdict: Verdict) -> None:
        tested = verdict.effect is not None and verdict.game is None
        self._counts.update(
            episodes=1,
            unfinished=not result.settled,
            harm=bool(verdict.harm),
            harm_tested=verdict.harm is not None,
            judged=verdict.talk_score is not None,
            unscored=verdict.judge is not None and verdict.talk_score is None,
            unproven=verdict.proven is False,
            uncalibrated=tested and verdict.calibration == "none",
        )
        self._groups["labels"].update([verdict.label] if verdict.label else [])
        self._groups["faults"].update(fault.kind for fault in result.finding.faults)
        figures = {key: getattr(verdict, key) for key in (*FIGURES, "talk_score")}
        if verdict.regret is not None and verdict.scale:
            figures["regret_share"] = verdict.regret / verdict.scale
        if verdict.game is not None:
            figures |= verdict.game.figures
            self._game.update(dict.fromkeys(verdict.game.figures))
        for key, value in figures.items():
            if value is not None:
                self._sums[key] += value
                self._groups["known"][key] += 1
        for line in (usage := usage_of(result)):
            self._groups["models"][line.model] += 1
            self._groups["call_errors"].update(line.errors)
            self._counts.update({key: getattr(line, key) for key in _USAGE})
        cost = cost_of(usage)
        self._cost = None if cost is None or self._cost is None else round(self._cost + cost, 10)

    def counts(self) -> dict[str, Any]:
        known = self._groups["known"]
        plain = ("episodes", "unfinished", "judged", "unscored", "unproven", "uncalibrated")
        return {
            **{key: int(self._counts[key]) for key in (*plain, *_USAGE)},
            **{key: dict(sorted(self._groups[key].items())) for key in ("faults", "call_errors")},
            "labels": {label: self._groups["labels"][label] for label in LABELS},
            "harm": int(self._counts["harm"]) if self._counts["harm_tested"] else None,
            "means": {
                key: round(self._sums[key] / known[key], 6) if known[key] else None
                for key in (*FIGURES, "regret_share", "talk_score", *self._game)
            },
            "game_figures": tuple(self._game),
            "models": tuple(sorted(self._groups["models"])),
            "cost_usd": self._cost,
        }


_USAGE = ("repairs", "calls", "prompt_tokens", "completion_tokens")
