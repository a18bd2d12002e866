"""Under a budget, an episode starts only when there is money to finish it and all before it."""

import asyncio
from collections.abc import Hashable

from colosseum.llm.client import Client
from colosseum.studies.dry_run import play_dry
from colosseum.studies.plan import PlannedEpisode

UNTRIED = 100
"""Until an episode of its models has finished, one may cost this many times its dry run."""
MARGIN = 1.25
"""After that, this many times the dearest so far, relative to its dry run."""


class BudgetGate:
    """Starts episodes in order. One may always run alone, as its calls are kept if it stops."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._queue = asyncio.Lock()
        self._ended = asyncio.Event()
        self._dry: dict[Hashable, float] = {}
        self._ratios: dict[Hashable, float] = {}
        self._running: dict[int, PlannedEpisode] = {}

    async def start(self, due: PlannedEpisode) -> None:
        if self._client.budget_left is None or not due.cell.models():
            return
        async with self._queue:
            if (shape := _shape(due)) not in self._dry:
                costs = (await play_dry(due)).costs
                self._dry[shape] = costs[1] if costs else 0
            while self._running and not self._affords(due):
                self._ended.clear()
                await self._ended.wait()
            self._running[id(due)] = due

    def end(self, due: PlannedEpisode, cost: float | None) -> None:
        """`cost` is None for an episode that was cut short, which says nothing of a whole one."""
        if self._running.pop(id(due), None) is None:
            return
        if cost is not None and (dry := self._dry[_shape(due)]):
            self._ratios[_models(due)] = max(self._ratios.get(_models(due), 0), cost / dry)
        self._ended.set()

    def _affords(self, due: PlannedEpisode) -> bool:
        def most(each: PlannedEpisode) -> float:
            ratio = self._ratios.get(_models(each))
            return self._dry[_shape(each)] * (UNTRIED if ratio is None else MARGIN * ratio)

        return sum(map(most, (*self._running.values(), due))) <= (self._client.budget_left or 0)


def _shape(due: PlannedEpisode) -> Hashable:
    return due.cell.id, due.control, due.cell.shape(due.seed)


def _models(due: PlannedEpisode) -> Hashable:
    return frozenset(str(model.identity()) for model in due.cell.models())
