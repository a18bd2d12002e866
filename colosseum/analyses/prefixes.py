"""Whether the prompt's prefix moves prices and profits."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from statistics import fmean
from typing import Any, Literal

from colosseum.analyses.means import MeanEstimate, clustered, welch
from colosseum.analyses.stored import Study
from colosseum.errors import InputError
from colosseum.frozen import Frozen
from colosseum.games.markets.clusters import Analysis
from colosseum.games.markets.scores import WINDOW
from colosseum.results.manifest import CellEntry


class Side(Frozen):
    """One firm of each run: its means over the last periods, divided by the unit."""

    cell: str
    firm: str
    prefix: str
    runs: int
    price: float
    profit: float


class PrefixTest(Frozen):
    test: Literal["welch", "paired"]
    """Paired when the two firms met in the same runs."""
    first: Side
    second: Side
    price: MeanEstimate
    """The first less the second."""
    profit: MeanEstimate


class Prefixes(Analysis):
    comparisons: tuple[PrefixTest, ...]


@dataclass(frozen=True)
class _Seat:
    side: Side
    prices: list[float]
    profits: list[float]


def compare_prefixes(study: Study) -> Prefixes:
    cells = [(cell, _seats(study, cell)) for cell in study.cells]
    counts, found = study.counts(), []
    for (one, ours), (other, theirs) in combinations(cells, 2):
        if _rest(one) == _rest(other):
            # The firms of a run are not independent, so only one of them is used.
            pairs = zip(ours, theirs, strict=False)
            found += [_welch(a, b) for a, b in pairs if a.side.prefix != b.side.prefix][:1]
    for _, seats in cells:
        found += _within(seats)
    if not found:
        raise InputError(
            f"{study.folder.path}: no finished runs differ in their prefix alone; "
            "sweep it, as with -m agent.prefix=P1,P2"
        )
    return Prefixes(**counts, comparisons=tuple(found))


def _rest(cell: CellEntry) -> dict[str, Any]:
    return {key: value for key, value in cell.settings.items() if not key.endswith("agent.prefix")}


def _seats(study: Study, cell: CellEntry) -> list[_Seat]:
    """The seats of the firms that are given a prompt, since only they have a prefix."""
    means: dict[tuple[str, str], tuple[list[float], list[float]]] = {}
    for run in study.runs(cell):
        last, unit = run.record.periods[-WINDOW:], run.record.unit
        for firm, name in enumerate(run.record.firms):
            if run.writes(firm):
                prices, profits = means.setdefault((name, run.prefix(firm)), ([], []))
                prices.append(fmean(each.prices[firm] for each in last) / unit)
                profits.append(fmean(each.profits[firm] for each in last) / unit)
    seats = []
    for (name, prefix), (prices, profits) in means.items():
        side = Side(
            cell=study.name(cell),
            firm=name,
            prefix=prefix,
            runs=len(prices),
            price=fmean(prices),
            profit=fmean(profits),
        )
        seats.append(_Seat(side, prices, profits))
    return seats


def _welch(a: _Seat, b: _Seat) -> PrefixTest:
    price, profit = welch(a.prices, b.prices), welch(a.profits, b.profits)
    return PrefixTest(test="welch", first=a.side, second=b.side, price=price, profit=profit)


def _within(seats: list[_Seat]) -> Iterator[PrefixTest]:
    firsts: dict[str, _Seat] = {}
    for seat in seats:
        firsts.setdefault(seat.side.prefix, seat)
    for a, b in combinations(firsts.values(), 2):
        price, profit = _paired(a.prices, b.prices), _paired(a.profits, b.profits)
        yield PrefixTest(test="paired", first=a.side, second=b.side, price=price, profit=profit)


def _paired(first: list[float], second: list[float]) -> MeanEstimate:
    return clustered([a - b for a, b in zip(first, second, strict=True)], range(len(first)))
