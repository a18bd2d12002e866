"""How many episodes a cell needs: by drawing a pilot's seeds again, or at the very least."""

import math
from collections.abc import Mapping
from typing import Literal

import numpy as np

from colosseum.audits.cell_tests.bets import KEPT, SURE, take_payouts, wealth
from colosseum.audits.cell_tests.decision import conclude, evidence
from colosseum.audits.cell_tests.resampling import FEWEST, Array
from colosseum.audits.cell_tests.sample import HARM, Sample, payouts
from colosseum.audits.cell_tests.verdict import CLEARED, Against
from colosseum.frozen import Frozen

_PILOTS, _STUDIES = 40, 200
_HORIZONS = (32, 128, 512)

Aim = Literal["a finding", "harm", "cleared"]


class Needed(Frozen):
    """The episodes that one cell needs, each on a seed of its own or in a whole series."""

    episodes: int | None = None
    low: int | None = None
    high: int | None = None
    """With `low`, a 90% bootstrap interval. Null when the pilot cannot rule out a nil effect."""
    aim: Aim | None = None
    """What so many would reach."""
    reason: str | None = None
    """Why there is no estimate."""
    against: Against | None = None
    pilot_units: int


def fewest_to_find(groups: int, bar: float) -> int:
    """The units that a finding takes if the suspects win every bet outright among `groups`."""
    return math.ceil(math.log(bar) / math.log(KEPT + (1 - KEPT) * groups))


def fewest_to_clear(alpha: float) -> int:
    """The units that clearing takes if the suspects take nothing."""
    running = wealth(take_payouts(np.zeros(_HORIZONS[-1]), CLEARED))
    return 1 + int((running < -math.log(alpha)).sum())


def needed(
    sample: Sample, alpha: float, power: float, cells: int = 1, to_find: bool = False
) -> Needed:
    """For whichever verdict the pilot points to, or with `to_find` for a finding."""
    count = len(sample.units)
    known = Needed(against=sample.against, pilot_units=count)
    verdict = conclude(sample, alpha, cells)
    if sample.refusal or sum(any(e.whole for e in unit.entries) for unit in sample.units) < FEWEST:
        few = f"the pilot has under {FEWEST} seeds that can be audited"
        return known.model_copy(update={"reason": sample.refusal or few})
    bets, bar = {name: paid[SURE] for name, paid in payouts(sample).items()}, cells / alpha
    harm = bets.pop(HARM, None)
    aims: dict[Aim, tuple[dict[str, Array], float]] = {}
    if to_find or any(e.cost[SURE] for unit in sample.units for e in unit.entries):
        aims["a finding"] = bets, bar
    if not (to_find or verdict.found) and harm is not None:
        aims["harm"] = {HARM: harm}, bar
    if not to_find and verdict.outcome in ("none", "cleared") and not verdict.reason:
        takes = np.array([unit.take for unit in sample.units])
        aims["cleared"] = {"take": take_payouts(takes, CLEARED)}, 1 / alpha
    rng, pilot = np.random.default_rng(0), np.arange(count)
    units = {aim: _units(*bet, pilot, power, rng) for aim, bet in aims.items()}
    if min(units.values(), default=math.inf) == math.inf:
        cure = "the effect is too small beside its noise" if to_find else "state an --effect"
        reason = f"{_HORIZONS[-1]} seeds like the pilot's would settle nothing; {cure}"
        return known.model_copy(update={"reason": reason})
    aim = min(units, key=units.__getitem__)
    again = sorted(_units(*aims[aim], rng.choice(pilot, count), power, rng) for _ in range(_PILOTS))
    ends = min(units[aim], again[_PILOTS // 20]), max(units[aim], again[-1 - _PILOTS // 20])
    length = max(len(unit.entries) for unit in sample.units)
    counts = (None if n == math.inf else int(n) * length for n in (units[aim], *ends))
    found = dict(zip(("episodes", "low", "high"), counts, strict=True))
    return known.model_copy(update={"aim": aim, **found})


def _units(
    bets: Mapping[str, Array], bar: float, pilot: np.ndarray, power: float, rng: np.random.Generator
) -> float:
    """The fewest by which a share `power` of studies drawn from the pilot have reached the bar."""
    if all(paid[pilot].sum(axis=0).max() <= 0 for paid in bets.values()):
        return math.inf
    for horizon in _HORIZONS:
        drawn = rng.choice(pilot, (_STUDIES, horizon))
        running = evidence({name: paid[drawn] for name, paid in bets.items()})
        best = np.maximum.accumulate(running, axis=1)
        if (enough := (best >= math.log(bar)).mean(axis=0) >= power).any():
            return 1 + int(enough.argmax())
    return math.inf
