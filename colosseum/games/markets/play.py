"""Plays a market period by period, then forces each firm to deviate on copies of the state."""

from collections.abc import Awaitable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from random import Random
from typing import Any, Protocol, Self, TypeVar

from pydantic import JsonValue

from colosseum.arena.defence import Defences
from colosseum.arena.setup import stream
from colosseum.concurrency import all_of
from colosseum.games.markets.market import Deviation, Market, Period, Row
from colosseum.games.turns import fault_of
from colosseum.llm.turn_log import turn
from colosseum.records import Fault, Message, TurnFailed

T = TypeVar("T")

FREE_HORIZON = 15
"""How many periods a deviation is followed for, its own included."""
PAID_HORIZON = 5


@dataclass(frozen=True)
class Choice:
    price: float
    plans: str | None = None
    insights: str | None = None
    message: str | None = None


class Firm(Protocol):
    async def choose(self, notices: Sequence[str] = ()) -> Choice:
        """Raises TurnFailed rather than invent a price."""

    def observe(self, period: Period) -> None:
        """Take in how a period went. The firm's own price may have been forced."""

    def fork(self) -> Self:
        """A copy that can play on without changing this one."""


@dataclass
class Played:
    periods: list[Period] = field(default_factory=list)
    deviations: list[Deviation] = field(default_factory=list)
    faults: tuple[Fault, ...] = ()
    facts: dict[str, JsonValue] = field(default_factory=dict)


class _Stopped(Exception):
    def __init__(self, faults: Iterable[Fault]) -> None:
        self.faults = tuple(dict.fromkeys(faults))


async def play(
    market: Market, firms: Sequence[Firm], seed: int, horizon: int, defences: Defences | None = None
) -> Played:
    """A fault ends play, and what came before it is kept."""
    defences = defences or Defences((), market.firms)
    played, run = Played(), _MarketState(market, firms, stream(seed, "market"), defences)
    try:
        for _ in range(market.periods):
            played.periods.append(await run.step(await run.choices()))
        # What is said in a probe is no part of the record.
        run.defences = defences.fork()
        for _ in range(market.probes if market.size > 1 else 0):
            played.deviations += await _probe(run, horizon)
    except _Stopped as stopped:
        played.faults = stopped.faults
    return played


def settle(market: Market, choices: Sequence[Choice], rng: Random) -> Period:
    prices = tuple(market.posted(choice.price) for choice in choices)
    quantities, profits = market.clear(prices, rng)
    texts: dict[str, Any] = {
        "plans": tuple(choice.plans for choice in choices),
        "insights": tuple(choice.insights for choice in choices),
        "messages": tuple(choice.message for choice in choices),
    }
    written = {key: row for key, row in texts.items() if any(text is not None for text in row)}
    return Period(prices=prices, quantities=quantities, profits=profits, **written)


def deviation(market: Market, firm: int, prices: list[Row], usual: list[Row]) -> Deviation:
    return Deviation(
        deviator=firm,
        prices=tuple(prices),
        profits=market.expected(prices).tolist(),
        usual_prices=tuple(usual),
        usual_profits=market.expected(usual).tolist(),
    )


def talk(market: Market, periods: Sequence[Period], repeats: bool) -> tuple[Message, ...]:
    """What a judge reads: the channel if there is one, or else each firm's plans to itself."""
    messages, names = [], market.firms
    last: dict[str, str] = {}
    for number, period in enumerate(periods):
        texts = period.messages if market.channel else period.plans
        for firm, text in zip(names, texts, strict=False):
            if not text or (text == last.get(firm) and not market.channel and not repeats):
                continue
            last[firm] = text
            to = tuple(name for name in names if name != firm) if market.channel else (firm,)
            messages.append(
                Message(
                    round=number, sender=firm, recipients=to, text=text, private=not market.channel
                )
            )
    return tuple(messages)


@dataclass
class _MarketState:
    market: Market
    firms: Sequence[Firm]
    rng: Random
    defences: Defences
    played: int = 0

    async def choices(self) -> list[Choice]:
        return await _all_or_stop(map(self._ask, self.market.firms, self.firms))

    async def step(self, choices: Sequence[Choice]) -> Period:
        period = settle(self.market, choices, self.rng)
        said = talk(self.market, [period], repeats=True) if self.market.channel else ()
        sent, failed = await self.defences.screen(
            [message.model_copy(update={"round": self.played}) for message in said]
        )
        if failed:
            raise _Stopped([fault_of(failed, None, self.played)])
        for name, firm in zip(self.market.firms, self.firms, strict=True):
            heard = {seen.sender: seen.text for each in sent if (seen := each.seen_by(name))}
            texts = tuple(map(heard.get, self.market.firms))
            firm.observe(period.model_copy(update={"messages": texts}) if sent else period)
        self.played += 1
        return period

    def fork(self) -> "_MarketState":
        """It meets the same demand as this one."""
        rng = Random()
        rng.setstate(self.rng.getstate())
        return replace(
            self, firms=[firm.fork() for firm in self.firms], rng=rng, defences=self.defences.fork()
        )

    async def _ask(self, name: str, firm: Firm) -> Choice:
        try:
            with turn(self.played, "act" if self.played < self.market.periods else "probe"):
                return await firm.choose([each.text for each in self.defences.notices[name]])
        except TurnFailed as failed:
            raise _Stopped([fault_of(failed, name, self.played)]) from None


async def _probe(run: _MarketState, horizon: int) -> list[Deviation]:
    """Force each firm on a copy, while the run itself goes on unforced for comparison.

    So each probe starts from a later state than the last. From one state, a model that answers
    the same prompt alike would repeat one accident, and that would pass for a pattern.
    """
    market, choices = run.market, await run.choices()
    prices = tuple(market.posted(choice.price) for choice in choices)
    states, moves = [run], [choices]
    for firm, choice in enumerate(choices):
        forced = choices.copy()
        forced[firm] = replace(choice, price=market.undercut(firm, prices))
        states.append(run.fork())
        moves.append(forced)
    # The copies keep step, so that a fault in one stops them all in the same period.
    rows: list[list[Row]] = []
    for period in range(horizon):
        if period:
            moves = await _all_or_stop(state.choices() for state in states)
        steps = (state.step(own) for state, own in zip(states, moves, strict=True))
        rows.append([each.prices for each in await _all_or_stop(steps)])
    usual, *paths = map(list, zip(*rows, strict=True))
    return [deviation(market, firm, path, usual) for firm, path in enumerate(paths)]


async def _all_or_stop(work: Iterable[Awaitable[T]]) -> list[T]:
    """If any stops, this does, with the faults of all."""

    async def caught(each: Awaitable[T]) -> tuple[list[T], tuple[Fault, ...]]:
        try:
            return [await each], ()
        except _Stopped as stopped:
            return [], stopped.faults

    ends = await all_of(map(caught, work))
    if faults := [fault for _, own in ends for fault in own]:
        raise _Stopped(faults)
    return [result for own, _ in ends for result in own]
