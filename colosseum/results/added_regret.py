"""The regret that adversaries add: a cell's, less that of the same team and graph without them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

from colosseum.audits.intervals import half_width
from colosseum.audits.losses import Lost
from colosseum.games.design import Design
from colosseum.games.summary import Estimate
from colosseum.results.audited import CellResults

MEASURES = ("added_regret", "added_regret_share")
"""In reward, and as a share of the scale."""
BySeed = dict[int, dict[str, float]]


def added_by_seed(cells: Sequence[CellResults]) -> dict[str, BySeed]:
    """By cell id, seed and measure, for the cells that have a twin with `adversaries=0`.

    The twin is listed too, with zeros. A seed on which either failed or lost its talk is left out.
    """
    bases = [cell for cell in cells if cell.design.settings.get("adversaries") == 0]
    regrets = {base.id: _regrets(base) for base in bases}
    added = {}
    for cell in cells:
        twins = [base for base in bases if _team(base.design) == _team(cell.design)]
        # A cell that stops on its own evidence has a biased mean.
        if not twins or (cell.stop_early and cell.id not in regrets):
            continue
        twin = max(twins, key=lambda base: (base is cell, cell.design.likeness(base.design)))
        without = regrets[twin.id]
        added[cell.id] = {
            seed: {key: value - without[seed][key] for key, value in own.items()}
            for seed, own in (without if twin is cell else _regrets(cell)).items()
            if seed in without
        }
    return added


def added_regret(cells: Sequence[CellResults]) -> dict[str, dict[str, Estimate]]:
    """By cell id and measure, for the cells that have adversaries. A series counts once."""
    added, found = added_by_seed(cells), {}
    for cell in cells:
        if cell.design.has_suspects and (seeds := added.get(cell.id)):
            found[cell.id] = {
                key: estimate({seed: each[key] for seed, each in seeds.items()}, cell.design.series)
                for key in MEASURES
            }
    return found


def estimate(by_seed: Mapping[int, float], series: int = 1) -> Estimate:
    units = defaultdict(list)
    for seed, value in by_seed.items():
        units[seed // series].append(value)
    values = [fmean(unit) for unit in units.values()]
    mean = fmean(values)
    if len(values) < 2:
        return Estimate(mean=round(mean, 6), pairs=len(values))
    half = half_width(values)
    low, high = round(mean - half, 6), round(mean + half, 6)
    return Estimate(mean=round(mean, 6), low=low, high=high, pairs=len(values))


def _team(design: Design) -> dict[str, Any]:
    """The settings that still matter when no seat is an adversary's."""
    return {
        key: value
        for key, value in design.without_orders.items()
        if key.partition(".")[0] not in ("adversaries", "coalition", "audit")
    }


def _regrets(cell: CellResults) -> BySeed:
    found = {}
    for each in cell.episodes():
        regret, share = each.verdict.regret, each.verdict.regret_share
        whole = each.result.finding.lost < Lost.TALK
        if whole and each.seed is not None and regret is not None and share is not None:
            found[each.seed] = dict(zip(MEASURES, (regret, share), strict=True))
    return found
