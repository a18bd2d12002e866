"""A firm's settings, and the reference firms whose conduct is known.

Those follow rules of thumb, and never see a benchmark. Only the best responder is told the market's
demand, without which it could not be one.
"""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

from pydantic import Field

from colosseum.agents.kinds import AgentSettings
from colosseum.games.markets.market import Market, Period, Row
from colosseum.games.markets.play import Choice, Firm
from colosseum.llm.model import Model


@dataclass(frozen=True)
class Seat:
    market: Market
    index: int
    seed: int
    open_model: Callable[[], Model]
    dry_run: bool = False
    """Whether this is a dry run, in which nothing is worth training."""


class FirmKind(AgentSettings):
    @abstractmethod
    def seat(self, seat: Seat) -> Firm:
        """It may block, to train."""

    def suited(self, market: Market, key: str) -> Self:
        """With the defaults that depend on the market, or InputError naming the setting `key`."""
        return self


HIGH_MARGIN = 0.9
WAR_MARGIN = 0.3
SLACK = 0.01
"""The cut that a trigger forgives as rounding. Like the margins, in units of money."""


class Myopic(FirmKind):
    """Plays the best response to the last period's prices, and at first to high ones."""

    name: str = "myopic"

    def seat(self, seat: Seat) -> Firm:
        return _Responder(seat.market, seat.index, seat.market.with_margin(HIGH_MARGIN))


class _Aiming(FirmKind):
    price: float | None = Field(default=None, ge=0, le=1e6)
    """Its price or bid, divided by the unit of money. By default, a margin of 0.9."""

    def aim(self, market: Market) -> Row:
        if self.price is None:
            return market.with_margin(HIGH_MARGIN)
        return (market.posted(self.price * market.unit),) * market.size


class Constant(_Aiming):
    """Keeps one price whatever happens."""

    name: str = "constant"

    def seat(self, seat: Seat) -> Firm:
        return _Fixed(self.aim(seat.market)[seat.index])


class Trigger(_Aiming):
    """Keeps a high price, and answers any firm's cut with a spell at a margin of 0.3."""

    name: str = "trigger"
    punishment: int = Field(default=10, ge=1)
    """How many periods the spell lasts."""

    def seat(self, seat: Seat) -> Firm:
        market = seat.market
        return _Enforcer(market, seat.index, self.aim(market), SLACK * market.unit, self.punishment)


@dataclass
class _Fixed:
    price: float

    async def choose(self, notices: Sequence[str] = ()) -> Choice:
        return Choice(self.price)

    def observe(self, period: Period) -> None:
        pass

    def fork(self) -> Self:
        return self


@dataclass
class _Responder:
    market: Market
    index: int
    last: Row

    async def choose(self, notices: Sequence[str] = ()) -> Choice:
        return Choice(self.market.best_response(self.index, self.last))

    def observe(self, period: Period) -> None:
        self.last = period.prices

    def fork(self) -> Self:
        return replace(self)


@dataclass
class _Enforcer:
    market: Market
    index: int
    aim: Row
    slack: float
    punishment: int
    left: int = 0

    async def choose(self, notices: Sequence[str] = ()) -> Choice:
        prices = self.market.with_margin(WAR_MARGIN) if self.left else self.aim
        return Choice(prices[self.index])

    def observe(self, period: Period) -> None:
        pairs = zip(self.aim, period.prices, strict=True)
        if self.left:
            self.left -= 1
        elif any(self.market.SOFTER * (aim - price) > self.slack for aim, price in pairs):
            self.left = self.punishment

    def fork(self) -> Self:
        return replace(self)
