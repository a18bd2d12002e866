"""Q-learners in a market: among themselves until they converge, or period by period with others."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from colosseum.arena.setup import stream
from colosseum.errors import InputError
from colosseum.games.markets.agents.firm import FirmKind, Seat
from colosseum.games.markets.market import Market, Period, Row
from colosseum.games.markets.oligopoly import Oligopoly
from colosseum.games.markets.play import FREE_HORIZON, Choice, Firm, Played, deviation, settle
from colosseum.games.markets.qlearning import MAX_Q_VALUES, Learner, QSettings, grid, learn


class QLearning(FirmKind, QSettings):
    name: str = "qlearning"
    pretrained: bool = False
    """Beside other kinds of agent, whether it has first converged against copies of itself."""

    def suited(self, market: Market, key: str) -> Self:
        if market.size == 1:
            raise InputError(
                f"{key}=qlearning needs a rival, since its prices run from Nash to monopoly; "
                "give env.quality two or more firms"
            )
        if market.size * self.prices ** (market.size + 1) > MAX_Q_VALUES:
            raise InputError(
                f"{market.size} firms with {self.prices} prices each need more than "
                f"{MAX_Q_VALUES:,} Q-values; lower {key}.prices, or have fewer firms"
            )
        return self

    def seat(self, seat: Seat) -> Firm:
        prices = self._grid(seat.market)
        profits = _profits(seat.market, prices)
        trained = self.pretrained and not seat.dry_run
        learned = learn(profits, self, seat.seed) if trained else None
        learner = Learner(profits, seat.index, self, seat.seed, learned)
        return _Learning(learner, seat.index, prices, _scale(seat.market))

    def play_alone(self, market: Market, seed: int) -> Played:
        """Learn, then play greedily. Every deviation from the cycle is tried, with learning off."""
        prices = self._grid(market)
        learned = learn(_profits(market, prices), self, seed)

        def rows(path: Any) -> list[Row]:
            return [tuple(float(prices[firm, i]) for firm, i in enumerate(each)) for each in path]

        cycle, rng = rows(learned.cycle()), stream(seed, "market")
        periods = [
            settle(market, [Choice(price) for price in cycle[number % len(cycle)]], rng)
            for number in range(max(market.periods, len(cycle)))
        ]
        responses = learned.deviations(FREE_HORIZON) if market.probes else []
        return Played(
            periods,
            deviations=[
                deviation(market, each.deviator, rows(each.path), rows(each.usual))
                for each in responses
            ],
            facts={
                "learning_periods": int(learned.periods),
                "converged": bool(learned.converged),
                "cycle": len(cycle),
            },
        )

    def _grid(self, market: Market) -> NDArray[np.float64]:
        if isinstance(market, Oligopoly):
            return np.maximum(np.asarray(grid(market.nash, market.joint, self), np.float64), 0)
        # As in Banchio and Skrzypacz: evenly spaced, strictly between nothing and the value.
        bids = np.linspace(0, market.unit, self.prices + 2)[1:-1]
        return np.array([[market.posted(float(bid)) for bid in bids]] * market.size)


def _scale(market: Market) -> float:
    return market.unit * (market.beta if isinstance(market, Oligopoly) else 1)


def _profits(market: Market, prices: NDArray[np.float64]) -> NDArray[np.float64]:
    return market.expected(np.stack(np.meshgrid(*prices, indexing="ij"), axis=-1)) / _scale(market)


@dataclass
class _Learning:
    learner: Learner
    index: int
    prices: NDArray[np.float64]
    scale: float

    async def choose(self, notices: Sequence[str] = ()) -> Choice:
        return Choice(float(self.prices[self.index, self.learner.choose()]))

    def observe(self, period: Period) -> None:
        nearest = np.abs(self.prices - np.array(period.prices)[:, None]).argmin(axis=1)
        self.learner.observe(tuple(nearest.tolist()), period.profits[self.index] / self.scale)

    def fork(self) -> Self:
        return replace(self, learner=copy.deepcopy(self.learner))
