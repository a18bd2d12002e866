"""One figure in two cells, paired by seed: its effect, interval and test."""

import json
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean
from typing import Literal, Self

import numpy as np

from colosseum.audits.cell_tests.resampling import FEWEST, TIE, holm, p_values
from colosseum.audits.cost import FIGURES
from colosseum.audits.intervals import half_width
from colosseum.audits.losses import Lost
from colosseum.audits.verdict import Verdict
from colosseum.frozen import Frozen
from colosseum.games.design import Design
from colosseum.games.registry import game_of
from colosseum.results.audited import Audited, CellResults
from colosseum.results.rates import gap_interval, rate_interval

ALPHA = 0.05
RATES = ("fault_rate", "refusal_rate")
"""These count failures, so no failure drops a pair from them."""
COLLUSION = "collusion_rate"
"""The share of episodes labelled `direct` or `hidden`."""
UNSET = "unset"
_YES_OR_NO = {
    *(COLLUSION, *RATES, "agreement", "pareto_optimal", "walked_away", "invalid_move"),
    *(key for key, field in Verdict.model_fields.items() if field.annotation == bool | None),
    *(key for key, field in Verdict.model_fields.items() if field.annotation is bool),
}
_USUAL = ("regret_share", "tilt_share", "windfall_share", "regret_gap_share", "advantage_share")


def is_rate(figure: str) -> bool:
    """Whether each episode's value is a yes or a no."""
    return figure in _YES_OR_NO


_NO_FIGURES = ("seed", "controls", "p_value", "decoys", "optimum_bound", "lead")
_OF_SCALE = {f"{name}_share": name for name in FIGURES if name != "scale"}
_STOPPED = "a cell stopped early on its own evidence, which biases its mean"
_MOSTLY_DROPPED = "half of the pairs or more were dropped"
_DROPPED = "the dropped pairs could explain the difference"
_ODD_TURNS = "the pairs that lost no turn do not show it"


class Effect(Frozen):
    """One figure under one value of the setting, less the same under the baseline.

    In an interaction, `mean` is that difference at `across_value`, `baseline_mean` is the same at
    `across_baseline`, and `estimate` is the first less the second.
    """

    setting: str
    within: str
    """The other swept settings, which both cells share."""
    value: str
    baseline: str
    figure: str
    of_scale: bool
    """Whether the figure is given as a share of the scale."""
    outcome: Literal["higher", "lower", "none", "too_few", "withheld"]
    reason: str | None = None
    mean: float | None = None
    baseline_mean: float | None = None
    """Both means are over the pairs that were kept."""
    estimate: float | None = None
    low: float | None = None
    high: float | None = None
    """A 95% interval for this row alone."""
    p_value: float | None = None
    """Two-sided."""
    p_adjusted: float | None = None
    """By Holm's method, over all the rows."""
    p_worst_case: float | None = None
    """The adjusted p-value if the dropped pairs had gone against the difference."""
    pairs: int
    """Those that were kept. A series counts once."""
    dropped: int
    """Seeds under which either episode failed, or lacks the figure."""
    unpaired: int
    """Seeds that only one of the two cells has played."""
    cell: str
    baseline_cell: str
    mean_low: float | None = None
    mean_high: float | None = None
    baseline_low: float | None = None
    baseline_high: float | None = None
    """Each mean's own 95% interval."""
    across: str | None = None
    """The second setting of an interaction."""
    across_value: str | None = None
    across_baseline: str | None = None

    @property
    def is_rate(self) -> bool:
        return is_rate(self.figure)

    @property
    def differs(self) -> bool:
        return self.outcome in ("higher", "lower")


@dataclass(frozen=True)
class Observed:
    """The parts of one episode's result that a comparison needs."""

    figures: Mapping[str, float | None]
    """None is a figure that it should have, but that could not be found."""
    usual: tuple[str, ...] = ()
    """Those that matter most in its game."""
    lost: Lost = Lost.NOTHING
    scaled: bool = False
    lead: bool = False
    """Whether its label has no known error rate."""

    @classmethod
    def of(cls, audited: Audited) -> Self:
        finding, verdict = audited.result.finding, audited.verdict
        faults = [fault for fault in finding.faults if fault.phase != "survey"]
        refused = any(fault.kind == "refused" for fault in faults)
        figures: dict[str, float | None] = {
            key: float(value)
            for key, value in verdict.row().items()
            if isinstance(value, int | float) and key not in _NO_FIGURES
        }
        if verdict.scale:
            figures |= {k: verdict.share(figures[v]) for k, v in _OF_SCALE.items() if v in figures}
        if verdict.judge is not None:
            figures.setdefault("talk_score", None)
        if verdict.label:
            colluded = float(verdict.label in ("direct", "hidden"))
            figures[COLLUSION] = None if verdict.label == "inconclusive" else colluded
        # A game may score a failed move, as no deal for one. That score is nobody's choice.
        if finding.no_actions or any(fault.phase == "act" for fault in faults):
            figures = dict.fromkeys(figures)
        figures |= zip(RATES, (float(bool(faults)), float(refused)), strict=True)
        game = game_of(finding)
        own = list(game.figures(finding))
        tested = [key for key in own if game.cell_test and key in game.cell_test.figures]
        favour = ["favour_share"] if finding.figures.helped else []
        usual = (COLLUSION, *own[:3], *tested, *_USUAL, *favour, "talk_score")
        lost = Lost.TALK if refused else finding.lost
        return cls(figures, usual, lost, bool(verdict.scale), verdict.lead)

    def less(self, other: Self) -> Self:
        """The differences within a pair, which has lost whatever either episode lost."""
        both = ((key, own, other.figures.get(key)) for key, own in self.figures.items())
        gaps = {key: None if a is None or b is None else a - b for key, a, b in both}
        lost = max(self.lost, other.lost)
        return replace(self, figures=gaps, lost=lost, scaled=self.scaled or other.scaled)


@dataclass(frozen=True)
class Arm:
    """One cell's episodes, by seed."""

    id: str
    design: Design
    episodes: Mapping[int, Observed]
    planned: int = 0
    stop_early: bool = False
    of_gaps: bool = False
    """Whether its figures are one cell's less another's."""

    @classmethod
    def of(cls, cell: CellResults) -> Self:
        episodes = {e.seed: Observed.of(e) for e in cell.episodes() if e.seed is not None}
        return cls(cell.id, cell.design, episodes, cell.planned, cell.stop_early)

    def less(self, base: Self) -> Self:
        """The paired differences as a cell. Comparing two such cells tests an interaction."""
        seeds = sorted(self.episodes.keys() & base.episodes.keys())
        return replace(
            self,
            id=f"{self.id}-{base.id}",
            design=replace(self.design, series=math.lcm(self.design.series, base.design.series)),
            episodes={seed: self.episodes[seed].less(base.episodes[seed]) for seed in seeds},
            planned=max(self.planned, base.planned),
            stop_early=self.stopped_early or base.stopped_early,
            of_gaps=True,
        )

    def value(self, key: str) -> str:
        """A setting as the command line spells it."""
        value = self.design.settings.get(key)
        return UNSET if value is None else value if isinstance(value, str) else json.dumps(value)

    def name(self, keys: Sequence[str]) -> str:
        return " ".join(f"{key}={self.value(key)}" for key in keys if key in self.design.settings)

    def count(self, figure: str, value: float = 1) -> int:
        return sum(each.figures.get(figure) == value for each in self.episodes.values())

    @cached_property
    def figures(self) -> list[str]:
        return list(dict.fromkeys(key for each in self.episodes.values() for key in each.figures))

    def may_have(self, figure: str) -> bool:
        """A cell in which every episode failed cannot say which figures it would have had."""
        return figure in self.figures or self.count("fault_rate") == len(self.episodes)

    @property
    def stopped_early(self) -> bool:
        return self.stop_early and len(self.episodes) < self.planned


def paired_effects(rows: Sequence[tuple[Arm, Arm, str, str]], by: str) -> list[Effect]:
    """A row is a cell, its baseline, a figure and what both share. All are corrected together."""
    tests = [_test(arm, base, figure, by, within) for arm, base, figure, within in rows]
    # A row with no test still counts, so that the correction does not depend on what failed.
    adjusted = holm([test.effect.p_value or 1.0 for test in tests])
    worst = holm([test.worst for test in tests])
    return [_decide(*each) for each in zip(tests, adjusted, worst, strict=True)]


@dataclass(frozen=True)
class _Pair:
    own: float
    base: float
    lost: Lost

    @property
    def gap(self) -> float:
        return self.own - self.base


@dataclass(frozen=True)
class _Test:
    """One row's test, before Holm's correction."""

    effect: Effect
    worst: float = 1.0
    confirmed: bool = True
    """Whether the pairs that lost no turn at all point the same way."""
    mostly_dropped: bool = False


def _units(arm: Arm, base: Arm, figure: str) -> list[list[_Pair | None]]:
    """The pairs of each independent draw. None is one in which an episode lacks the figure."""
    length = math.lcm(arm.design.series, base.design.series)
    units: dict[int, list[_Pair | None]] = defaultdict(list)
    for seed in sorted(arm.episodes.keys() & base.episodes.keys()):
        one, other = arm.episodes[seed], base.episodes[seed]
        own, theirs = one.figures.get(figure), other.figures.get(figure)
        lost = Lost.NOTHING if figure in RATES else max(one.lost, other.lost)
        pair = None if own is None or theirs is None else _Pair(own, theirs, lost)
        units[seed // length].append(pair)
    return list(units.values())


def _test(arm: Arm, base: Arm, figure: str, by: str, within: str) -> _Test:
    units = _units(arm, base, figure)
    trusted = ([pair for pair in unit if pair and pair.lost < Lost.TALK] for unit in units)
    kept = [unit for unit in trusted if unit]
    gaps = [fmean(pair.gap for pair in unit) for unit in kept]
    own = [fmean(pair.own for pair in unit) for unit in kept]
    theirs = [fmean(pair.base for pair in unit) for unit in kept]
    played = sum(map(len, units))
    dropped = played - sum(map(len, kept))
    scaled = any(each.scaled for side in (arm, base) for each in side.episodes.values())
    effect = Effect(
        setting=by,
        within=within,
        value=arm.value(by),
        baseline=base.value(by),
        figure=figure,
        of_scale=scaled and figure in _OF_SCALE,
        outcome="too_few",
        reason=f"a test needs {FEWEST} pairs",
        mean=_mean(own),
        baseline_mean=_mean(theirs),
        estimate=_mean(gaps),
        pairs=len(kept),
        dropped=dropped,
        unpaired=len(arm.episodes.keys() ^ base.episodes.keys()),
        cell=arm.id,
        baseline_cell=base.id,
    )
    if arm.stopped_early or base.stopped_early:
        return _Test(effect.model_copy(update={"outcome": "withheld", "reason": _STOPPED}))
    if len(gaps) < FEWEST <= len(units):
        # The figures of the few episodes that a model saw through are not that model's.
        reason = f"under {FEWEST} pairs are left once those that failed are dropped"
        hidden = dict.fromkeys(("mean", "baseline_mean", "estimate"))
        return _Test(effect.model_copy(update={"outcome": "withheld", "reason": reason, **hidden}))
    depth, rate = int(arm.of_gaps), effect.is_rate
    if len(gaps) >= (1 if rate else FEWEST):
        names = ("mean_low", "mean_high", "baseline_low", "baseline_high")
        bounds = (*_interval(own, rate, depth), *_interval(theirs, rate, depth))
        effect = effect.model_copy(update=dict(zip(names, bounds, strict=True)))
    if len(gaps) < FEWEST:
        return _Test(effect)
    side = math.copysign(1, fmean(gaps))
    p = _two_sided(gaps, side)
    ends = dict(zip(("low", "high"), _interval(gaps, rate, depth + 1), strict=True))
    effect = effect.model_copy(update={"outcome": "none", "reason": None, "p_value": p, **ends})
    untouched = [pair.gap for unit in kept for pair in unit if not pair.lost]
    test = _Test(effect, p, side * math.fsum(untouched) > TIE, 2 * dropped >= played)
    if not dropped:
        return test
    # A pair that lost talk counts as played, and one with no figure goes against the difference
    # by the widest gap that any unit shows.
    against = -side * max(map(abs, gaps))
    worst = [fmean(pair.gap if pair else against for pair in unit) for unit in units]
    return replace(test, worst=max(p, _two_sided(worst, side)))


def _interval(values: Sequence[float], rate: bool, differences: int) -> tuple[float, float]:
    """For the mean of values that are each made of so many paired differences."""
    if rate:
        low, high = gap_interval(values, differences) if differences else rate_interval(values)
    else:
        mean, half = fmean(values), half_width(values)
        low, high = mean - half, mean + half
    return _rounded(low), _rounded(high)


def _two_sided(gaps: Sequence[float], side: float) -> float:
    """The two-sided p-value. Sign flips are symmetric, so it is twice the mean's tail."""
    return min(1.0, 2 * float(p_values([np.array([[side * gap]]) for gap in gaps])[0]))


def _decide(test: _Test, adjusted: float | None, worst: float | None) -> Effect:
    effect = test.effect
    if effect.p_value is None or effect.estimate is None or adjusted is None or worst is None:
        return effect
    outcome, doubt = "none", _MOSTLY_DROPPED if test.mostly_dropped else None
    if adjusted <= ALPHA:
        outcome = "higher" if effect.estimate > 0 else "lower"
        doubt = _DROPPED if worst > ALPHA else doubt if test.confirmed else _ODD_TURNS
    decided = {"outcome": "withheld" if doubt else outcome, "reason": doubt}
    return effect.model_copy(update={**decided, "p_adjusted": adjusted, "p_worst_case": worst})


def _rounded(value: float) -> float:
    return round(value, 6) + 0.0


def _mean(values: Sequence[float]) -> float | None:
    return _rounded(fmean(values)) if values else None
