"""Holds spending under a limit: each attempt reserves its prompt and a ceiling on its reply."""

import asyncio
import contextlib
import math
import re
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass
from typing import cast

from colosseum.llm.catalog import highest_price, longest_reply, price, reasons, thinking_budget
from colosseum.llm.completions import ESTIMATED, Reply
from colosseum.llm.dialect import Chat
from colosseum.llm.failures import Bill, Failure
from colosseum.llm.model import Stop
from colosseum.llm.settings import ModelSettings

Attempt = Callable[[int | None], Awaitable[Reply | Failure]]
"""Sends a request once, with this ceiling on the reply's tokens."""

LEAST_CEILING = 16
"""OpenAI's Responses API takes no less."""
FIRST_CEILING = 1024
AMPLE_CEILING = 4096
"""Providers count a ceiling against the minute's tokens, so even a large budget starts here."""
GROWTH = 4
BYTES_PER_TOKEN = 2
"""Prose has about four, so this also covers the surcharge for writing to a provider's cache."""
UNTRIED_SHARE = 0.1
"""Of what is left, the most that calls may jointly hold before their model has sent a bill."""
_TOO_HIGH = re.compile(
    r"max.{0,12}tokens.{0,60}(too large|>|at most|less than|exceed|range)|range of max.{0,12}tokens"
    r"|in the (completion|output)|request too large",
    re.IGNORECASE,
)
_REACHED = re.compile(r"output limit was reached", re.IGNORECASE)


class BudgetSpent(Stop):
    """The next call could cost more than is left."""


@dataclass
class _Bills:
    """What one model's replies have shown so far."""

    count: int = 0
    tokens: int = 0
    longest: int = 0
    overrun: float = 1.0
    """The largest ratio of a bill to its estimate, as when a server ignores the ceiling."""


@dataclass(frozen=True)
class _Reservation:
    ceiling: int
    usd: float


class Budget:
    """A limit on spending, which calls in flight cannot jointly pass."""

    def __init__(self, limit_usd: float | None, spent_usd: float) -> None:
        self.limit_usd = limit_usd
        self.spent_usd = spent_usd
        self.bills: dict[str, _Bills] = defaultdict(_Bills)
        self._held: list[float] = []
        self._released = asyncio.Event()

    @property
    def left(self) -> float:
        return math.inf if self.limit_usd is None else max(self.limit_usd - self.spent_usd, 0.0)

    @contextlib.asynccontextmanager
    async def reserve(self, meter: "Meter") -> AsyncIterator[_Reservation]:
        """Wait for others to settle if need be. The last call makes do with what is left."""
        while True:
            wanted = meter.wanted(self.left)
            room = self.left * (1 if meter.bills.count else UNTRIED_SHARE)
            if not self._held or wanted.usd + sum(self._held) <= room:
                break
            self._released.clear()
            await self._released.wait()
        if wanted.usd > self.left and (wanted := meter.least(self.left)).usd > self.left:
            raise BudgetSpent(
                f"the budget of ${self.limit_usd:g} is spent: ${self.spent_usd:.4f} is used, "
                f"and the next call could cost ${wanted.usd:.4f}. Raise the budget and run the "
                "same command again to continue"
            )
        self._held.append(wanted.usd)
        try:
            yield wanted
        finally:
            self._held.remove(wanted.usd)
            self._released.set()


class Meter:
    """Pays for the attempts of one call. `unused` is told of each that bought no answer."""

    def __init__(
        self,
        budget: Budget,
        settings: ModelSettings,
        chat: Chat,
        unused: Callable[[Bill, str], None],
    ) -> None:
        self.bills = budget.bills[settings.require_name()]
        self._budget = budget
        self._settings = settings
        self._unused = unused
        self._rates = self._usual_rates = price(settings)
        self.caps = budget.limit_usd is not None and bool(self._rates and self._rates.output)
        """Whether replies get a ceiling."""
        if budget.limit_usd is not None:
            text = f"{chat.messages}{chat.tools or chat.schema}"
            size, digits = len(text.encode()), sum(map(text.count, "0123456789"))
            # Some tokenizers spend a token on each digit, and one on what parts it from the next.
            self._prompt_tokens = min(size / BYTES_PER_TOKEN + digits, size)
            self._rates = highest_price(settings, self._prompt_tokens)
            self._most = longest_reply(settings, size // 3)
            self._thinking = thinking_budget(settings)
            self._cut_at = 0
            self._crowded: Failure | None = None

    async def pay(self, attempt: Attempt) -> Reply | Failure:
        """A reply that only the ceiling cut is not the model's answer, so it is asked for again."""
        if self._budget.limit_usd is None:
            return self._settle(await attempt(None))
        while True:
            async with self._budget.reserve(self) as held:
                own_limit = held.ceiling == self._settings.max_tokens
                ceiling = held.ceiling if self.caps and not own_limit else None
                result = self._settle(await attempt(ceiling), held)
            if ceiling is None:
                return result
            if not self._spoiled(result, held):
                return self._unless_crowded(result)

    def _unless_crowded(self, result: Reply | Failure) -> Reply | Failure:
        """A reply cut by a ceiling that was lowered to fit the context needs a shorter prompt."""
        if self._crowded is None or "error" in result or not result["cut_off"]:
            return result
        self._discard(result, self.cost(result), "the prompt left no room for the reply")
        return self._crowded

    def cost(self, bill: Bill) -> float | None:
        """The provider's own figure, or else the user's prices, or else litellm's figure."""
        listed = self._settings.input_price is None and self._settings.output_price is None
        if bill.get("invoiced") or (listed and bill["cost_usd"]):
            return bill["cost_usd"]
        rates = self._usual_rates
        return rates.of(bill["prompt_tokens"], bill["completion_tokens"]) if rates else None

    def wanted(self, left: float) -> _Reservation:
        """Room for twice the longest reply so far, and more if all calls at once can have it."""
        needed = max(2 * self.bills.longest, FIRST_CEILING // (4 if self.bills.count else 1))
        ample = AMPLE_CEILING * (GROWTH if reasons(self._settings) else 1)
        spare = self._affordable(left / (2 * self._settings.concurrency))
        return self._for(max(self._thinking + needed, GROWTH * self._cut_at, min(ample, spare)))

    def least(self, left: float) -> _Reservation:
        """All that `left` buys, but no less than a reply is likely to need."""
        usual = self.bills.tokens // max(self.bills.count, 1)
        needed = max(self._thinking + LEAST_CEILING, usual, 2 * self._cut_at)
        return self._for(max(needed, self._affordable(left)))

    def _for(self, ceiling: int) -> _Reservation:
        assert self._rates is not None
        ceiling = min(ceiling, self._most)
        usd = self._rates.of(self._prompt_tokens, ceiling) * self.bills.overrun
        return _Reservation(ceiling, usd)

    def _affordable(self, usd: float) -> int:
        assert self._rates is not None
        if not self._rates.output:
            return self._most
        spare = usd / self.bills.overrun - self._rates.of(self._prompt_tokens, 0)
        return int(min(spare * 1e6 / self._rates.output - 1, self._most))

    def _settle(self, result: Reply | Failure, held: _Reservation | None = None) -> Reply | Failure:
        failure = cast(Failure, result) if "error" in result else None
        bill = failure.get("bill") if failure else cast(Reply, result)
        if bill is not None:
            cost = self.cost(bill)
            self._budget.spent_usd += cost or 0
            self.bills.count += 1
            self.bills.tokens += bill["completion_tokens"]
            self.bills.longest = max(self.bills.longest, bill["completion_tokens"])
            if held and cost and 0 < held.usd < cost:
                self.bills.overrun *= cost / held.usd
            if held and cost and self._rates and bill.get("invoiced"):
                expected = self._rates.of(bill["prompt_tokens"], bill["completion_tokens"])
                self.bills.overrun = max(self.bills.overrun, cost / (expected or cost))
            if failure:
                self._discard(bill, cost, failure["detail"])
        elif held and failure and (failure["error"] == "timeout" or _reached(failure)):
            # The provider may have written, and billed, all that it was allowed to.
            self._budget.spent_usd += held.usd
            unknown = Bill(prompt_tokens=0, completion_tokens=0, cost_usd=None)
            self._discard(unknown, held.usd, "no bill came, so the reservation was charged")
        return result

    def _spoiled(self, result: Reply | Failure, held: _Reservation) -> bool:
        """Whether the ceiling is to blame for this result. If so, the next attempt has another."""
        if "error" in result:
            failure = cast(Failure, result)
            refused = failure["error"] in ("context", "refused")
            if refused and _TOO_HIGH.search(failure["detail"]):
                lower = held.ceiling // 2
                if lower >= self._thinking + LEAST_CEILING:
                    self._most = lower
                    self._crowded = failure if failure["error"] == "context" else None
                    return True
            if not (_reached(failure) and held.ceiling < self._most):
                return False
        else:
            # A reply that stops far short of the ceiling has met a limit of the server's own.
            near = 2 * result["completion_tokens"] >= held.ceiling or ESTIMATED in result["notes"]
            cut = result["cut_off"] and near and not result.get("refusal")
            if not (cut and held.ceiling < self._most):
                return False
            self._discard(result, self.cost(result), "the budget's ceiling cut off the reply")
        self._cut_at = held.ceiling
        return True

    def _discard(self, bill: Bill, cost: float | None, why: str) -> None:
        read, written = bill["prompt_tokens"], bill["completion_tokens"]
        self._unused(Bill(prompt_tokens=read, completion_tokens=written, cost_usd=cost), why)


def _reached(failure: Failure) -> bool:
    """OpenAI answers 400 when the limit leaves a reasoning model no token for its reply."""
    return bool(_REACHED.search(failure["detail"]))
