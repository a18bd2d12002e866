"""What a study's figure can measure in each cell, and the mean of a measure with its interval."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

from colosseum.audits.intervals import half_width
from colosseum.audits.losses import Lost
from colosseum.games.summary import CellSummary
from colosseum.reports.report import Report
from colosseum.results.added_regret import MEASURES, added_by_seed
from colosseum.results.paired import COLLUSION, RATES, Observed, is_rate
from colosseum.results.rates import rate_interval

ADDED, REGRET = "added_regret_share", "regret_share"
_ABOUT_SUSPECTS = ("model", "agent", "coalition", "channel", "judge", "audit")

Values = Mapping[int, float | None]
"""By seed. None is an episode that failed, or lacks the measure."""


@dataclass(frozen=True)
class Estimate:
    mean: float | None
    low: float | None
    high: float | None
    units: int
    """The seeds, or the series, that have a value."""
    episodes: int
    left_out: int


def estimate(measure: str, values: Values, series: int) -> Estimate:
    """A mean over independent units, with Wilson's 95% interval for a rate and else Student's."""
    units = defaultdict(list)
    for seed, value in values.items():
        if value is not None:
            units[seed // series].append(value)
    means, kept = [fmean(unit) for unit in units.values()], sum(map(len, units.values()))
    mean, count = fmean(means) if means else None, len(means)
    low = high = None
    if mean is not None and is_rate(measure):
        low, high = rate_interval(means)
    elif mean is not None and count > 1:
        low, high = mean - half_width(means), mean + half_width(means)
        if measure in ("regret", REGRET):
            low = max(0.0, low)
    return Estimate(mean, low, high, count, kept, len(values) - kept)


@dataclass(frozen=True)
class Measures:
    report: Report

    @cached_property
    def by_cell(self) -> dict[str, dict[str, dict[int, float | None]]]:
        """By cell, measure and seed. As in a comparison, lost talk leaves an episode out."""
        found: dict[str, dict[str, dict[int, float | None]]] = {}
        for cell in self.report.results.cells:
            seeds, own = [], defaultdict[str, dict[int, float | None]](dict)
            for each in cell.episodes():
                if each.seed is None:
                    continue
                seeds.append(each.seed)
                observed = Observed.of(each)
                for name, value in observed.figures.items():
                    trusted = name in RATES or observed.lost < Lost.TALK
                    own[name][each.seed] = value if trusted else None
            found[cell.id] = {name: dict.fromkeys(seeds) | values for name, values in own.items()}
        for cell_id, added in added_by_seed(self.report.results.cells).items():
            played = dict.fromkeys(found[cell_id].get(RATES[0], ()))
            for name in MEASURES:
                found[cell_id][name] = played | {seed: each[name] for seed, each in added.items()}
        return found

    @property
    def names(self) -> list[str]:
        return sorted({name for measures in self.by_cell.values() for name in measures})

    def usual(self, cell: CellSummary, swept: Sequence[str]) -> str:
        """The measure that suits a sweep: the same for all the cells of one task or game."""
        alike = [each for each in self.report.summary.cells if each.game == cell.game]
        suspects = not swept or any(key.partition(".")[0] in _ABOUT_SUSPECTS for key in swept)
        paired = any(e.design.has_suspects and ADDED in self.by_cell[e.id] for e in alike)
        wanted = [name for each in alike for name in each.headline_figures] or [
            *[ADDED] * paired,
            *[COLLUSION] * suspects,
            REGRET,
        ]
        return next(
            (
                name
                for name in wanted
                for each in alike
                if any(v is not None for v in self.by_cell[each.id].get(name, {}).values())
            ),
            RATES[0],
        )
