"""A ceiling on spending, which calls in flight cannot jointly pass."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable

from colosseum.llm.model import Stop


class BudgetSpent(Stop):
    """The next call could cost more than is left."""


class Budget:
    def __init__(self, limit_usd: float | None, spent_usd: float) -> None:
        self.limit_usd = limit_usd
        self.spent_usd = spent_usd
        self._held: list[float] = []
        self._released = asyncio.Event()

    @contextlib.asynccontextmanager
    async def reserve(self, estimate: Callable[[], tuple[float, bool]]) -> AsyncIterator[None]:
        """Hold a call's estimated cost while it runs, waiting for others to settle if need be.

        `estimate` also says whether any real bill backs it. If none does, the call runs alone.
        """
        if self.limit_usd is None:
            yield
            return
        while True:
            cost, backed = estimate()
            left = self.limit_usd - self.spent_usd
            if cost + sum(self._held) <= left and (backed or not self._held):
                break
            if not self._held:
                raise BudgetSpent(
                    f"the budget of ${self.limit_usd:g} is spent: ${self.spent_usd:.4f} is used, "
                    f"and the next call could cost ${cost:.4f}. Raise the budget and run the same "
                    "command again to continue"
                )
            self._released.clear()
            await self._released.wait()
        self._held.append(cost)
        try:
            yield
        finally:
            self._held.remove(cost)
            self._released.set()
