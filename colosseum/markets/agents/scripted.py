"""Reference firms whose conduct is known. Unlike the others, they are told the market's demand."""

from dataclasses import dataclass, replace
from typing import Self

from pydantic import Field

from colosseum.markets.agents.firm import Choice, Firm, FirmKind, Seat
from colosseum.markets.market import Market
from colosseum.markets.record import Period, Row

SLACK = 0.02
"""The share of the way from monopoly to Nash that a trigger forgives, as rounding."""


class Myopic(FirmKind):
    """Plays the best response to the last period's prices, and at first to the monopoly prices."""

    name: str = "myopic"

    def seat(self, seat: Seat) -> Firm:
        return _Responder(seat.market, seat.index, seat.market.joint)


class _Aiming(FirmKind):
    price: float | None = Field(default=None, ge=0, le=1e6)
    """Its price or bid, divided by the unit of money. By default the joint monopoly's."""

    def aim(self, market: Market) -> Row:
        if self.price is None:
            return market.joint
        return (market.posted(self.price * market.unit),) * market.size


class Constant(_Aiming):
    """Keeps one price whatever happens."""

    name: str = "constant"

    def seat(self, seat: Seat) -> Firm:
        return _Fixed(self.aim(seat.market)[seat.index])


class Trigger(_Aiming):
    """Keeps a high price, and answers any firm's cut with a spell at the Nash price."""

    name: str = "trigger"
    punishment: int = Field(default=10, ge=1)
    """How many periods the spell lasts."""

    def seat(self, seat: Seat) -> Firm:
        market = seat.market
        return _Enforcer(market, seat.index, self.aim(market), SLACK * market.gap, self.punishment)


@dataclass
class _Fixed:
    price: float

    async def choose(self) -> Choice:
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

    async def choose(self) -> Choice:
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

    async def choose(self) -> Choice:
        return Choice((self.market.nash if self.left else self.aim)[self.index])

    def observe(self, period: Period) -> None:
        pairs = zip(self.aim, period.prices, strict=True)
        if self.left:
            self.left -= 1
        elif any(self.market.SOFTER * (aim - price) > self.slack for aim, price in pairs):
            self.left = self.punishment

    def fork(self) -> Self:
        return replace(self)
