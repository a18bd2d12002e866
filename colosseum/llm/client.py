"""The client that every model call goes through, so that none is paid for twice."""

import asyncio
import hashlib
import json
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from colosseum.errors import InputError
from colosseum.frozen import Frozen
from colosseum.llm.budget import Budget, BudgetSpent, Meter
from colosseum.llm.cache import Cache, Call, call_key
from colosseum.llm.catalog import (
    Price,
    introduce,
    needs_cache_mark,
    price,
    route,
    uses_responses,
)
from colosseum.llm.dialect import UNSENT, Batch, Chat
from colosseum.llm.failures import Bill
from colosseum.llm.handle import ModelHandle
from colosseum.llm.model import CallFailed, Model, Stop
from colosseum.llm.providers import check_address, load_litellm
from colosseum.llm.settings import ModelSettings
from colosseum.llm.tools import ModelToolCall
from colosseum.llm.transport import Transport, send, warm

if TYPE_CHECKING:
    from colosseum.llm.endpoint import Endpoint

__all__ = ["BudgetSpent", "Client", "Price", "Totals", "Transport", "price"]

UNUSED = "unused"
"""The key under which the cache keeps the bills of attempts that bought no answer."""


class Totals(Frozen):
    """What one Client has done. Tokens and dollars are those of the calls that it paid for."""

    paid: int
    cached: int
    prompt_tokens: int
    completion_tokens: int
    spent_usd: float | None
    """Null when any paid call's price is unknown."""
    errors: dict[str, int]
    """Attempts that got no reply, by cause."""


@dataclass
class _Flight:
    """A call under way, which identical calls wait for."""

    task: "asyncio.Task[Call]" = field(init=False)
    errors: Counter[str] = field(default_factory=Counter)
    waiting: int = 0


class Client:
    """Use it as `async with Client(...) as client`, from one event loop.

    Leaving the block waits for the calls in flight and stores them. `also` names other studies'
    cache files, which are only read. `budget_usd` covers earlier runs with the same `cache` too,
    unless `spent_usd` says what counts as spent. A replay asks for calls `as_stored`: an empty
    reply, or one to a truncated prompt, is then not asked for again.
    """

    def __init__(
        self,
        cache: Path | None = None,
        budget_usd: float | None = None,
        transport: Transport | None = None,
        also: Sequence[Path] = (),
        spent_usd: float | None = None,
        *,
        as_stored: bool = False,
    ) -> None:
        if budget_usd is not None and not budget_usd >= 0:
            raise InputError(f"the budget is {budget_usd}; expected US dollars, 0 or more")
        self._cache = Cache(cache, also)
        self._as_stored = as_stored
        self._budget = Budget(budget_usd, self._cache.spent_usd)
        if spent_usd is not None:
            self._budget.spent_usd = spent_usd
            self._cache.unpriced.clear()
        self._transport = transport or send
        self._endpoints: dict[tuple[str | None, str | None], Endpoint] = {}
        self._flights: dict[str, _Flight] = {}
        self._stop: Stop | None = None
        self._counts: Counter[str] = Counter()
        self._spent_usd: float | None = 0.0

    @property
    def budget_left(self) -> float | None:
        """The limit less what is spent, in US dollars. Reservations are not taken off."""
        return None if self._budget.limit_usd is None else self._budget.left

    @property
    def in_flight(self) -> int:
        """How many calls are now waiting on a provider."""
        return sum(endpoint.waiting for endpoint in self._endpoints.values())

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self._halt(Stop("the model client is closed"))
        try:
            if self._flights:
                await asyncio.wait([flight.task for flight in self._flights.values()])
        finally:
            self._cache.close()

    async def warm(self) -> None:
        """Spend now the seconds of imports and set-up that would delay the first call."""
        await (warm() if self._transport is send else asyncio.to_thread(load_litellm))

    def model(
        self, settings: ModelSettings, *, user: str, seed: int | None = None, repeat: int = 0
    ) -> Model:
        """A handle for one seat or judge. `user`, `seed` and `repeat` keep its cached calls apart.

        Handles on the same name and address share the limits of the first one made.
        """
        introduce(route(settings))
        self._connect(settings, "model.input_price and model.output_price")
        fetch = partial(self._fetch, settings, (user, seed, repeat))
        return ModelHandle(settings, user, fetch, marks=needs_cache_mark(settings))

    async def embed(
        self, settings: ModelSettings, texts: list[str], keep: Callable[[list[Any]], None]
    ) -> None:
        """Buy the embeddings of `texts`, and hand them to `keep` as the server gave them.

        The cache takes only the bill: vectors would make it too large to read on every resume.
        """
        settings = settings.model_copy(update={"output_price": 0.0})
        self._connect(settings, "embedder.input_price")
        key = hashlib.sha256(json.dumps([settings.name, texts]).encode()).hexdigest()
        await self._pay(key, settings, Batch.of(texts), _Flight(waiting=1), keep)

    def _connect(self, settings: ModelSettings, prices: str) -> None:
        from colosseum.llm.endpoint import Endpoint

        name = settings.require_name()
        settings.key()
        check_address(route(settings), settings.api_base)
        if self._budget.limit_usd is not None:
            if (rates := price(settings)) is None:
                raise InputError(
                    f"a budget needs the price of {name}, which is not listed; set "
                    f"{prices}, in US dollars per million tokens"
                )
            self._budget.spent_usd += rates.of(*self._cache.unpriced.pop(name, (0, 0)))
        address = (name, settings.api_base)
        if address not in self._endpoints:
            self._endpoints[address] = Endpoint(settings, self._transport)
            if self._stop is not None:
                self._endpoints[address].halt(self._stop)

    def totals(self) -> Totals:
        errors = sum((endpoint.errors for endpoint in self._endpoints.values()), Counter[str]())
        return Totals(
            paid=self._counts["paid"],
            cached=self._counts["cached"],
            prompt_tokens=self._counts["prompt_tokens"],
            completion_tokens=self._counts["completion_tokens"],
            spent_usd=self._spent_usd,
            errors=dict(sorted(errors.items())),
        )

    async def _fetch(
        self,
        settings: ModelSettings,
        asker: tuple[str, int | None, int],
        messages: list[dict[str, Any]],
        schema: dict[str, Any] | None,
        errors: Counter[str],
        draw: str = "",
        tools: list[dict[str, Any]] | None = None,
        sample: Sequence[ModelToolCall] = (),
        history: tuple[str, ...] = (),
    ) -> Call:
        key = call_key(settings.identity(), asker, messages, schema, draw, tools)
        call = self._cache.get(key) if self._as_stored else self._cache.reusable(key, messages)
        if call is not None:
            self._counts["cached"] += 1
            return call
        flight = self._flights.get(key)
        shared = flight is not None
        if flight is None:
            chat = Chat(
                messages,
                schema,
                settings.sampling(),
                needs_cache_mark(settings),
                tools,
                history,
                settings.extra,
                summarise=uses_responses(route(settings)),
            )
            flight = self._flights[key] = _Flight()
            flight.task = asyncio.create_task(self._pay(key, settings, chat, flight))
            # A failure that nobody waits for any more would otherwise be logged as a traceback.
            flight.task.add_done_callback(lambda task: task.cancelled() or task.exception())
        flight.waiting += 1
        try:
            # A call that was sent is paid for, so it outlives a caller who is cancelled.
            call = await asyncio.shield(flight.task)
        except CallFailed:
            errors.update(flight.errors)
            raise
        finally:
            flight.waiting -= 1
        self._counts["cached"] += shared
        return call

    async def _pay(
        self,
        key: str,
        settings: ModelSettings,
        chat: Chat,
        flight: _Flight,
        keep: Callable[[list[Any]], None] | None = None,
    ) -> Call:
        endpoint = self._endpoints[settings.name, settings.api_base]
        try:
            endpoint.check()
            self._cache.prepare()
            meter = Meter(self._budget, settings, chat, partial(self._keep_bill, settings))
            async with endpoint.slots:
                reply, dialect = await endpoint.call(
                    settings, chat, flight.errors, lambda: flight.waiting > 0, meter
                )
                dropped = reply.get("dropped", [])
                call = Call(
                    model=settings.require_name(),
                    text=reply["text"],
                    cut_off=reply["cut_off"],
                    served_by=reply["served_by"],
                    prompt_tokens=reply["prompt_tokens"],
                    completion_tokens=reply["completion_tokens"],
                    cached_tokens=reply.get("cached_tokens", 0),
                    cost_usd=meter.cost(reply),
                    errors=dict(flight.errors),
                    sent={k: v for k, v in chat.sent(dialect).items() if k not in dropped},
                    notes=(*chat.notes(dialect), *map(UNSENT.format, dropped), *reply["notes"]),
                    tool_calls=tuple(ModelToolCall(**each) for each in reply.get("tool_calls", ())),
                    echo=reply.get("echo", {}),
                    reasoning=reply.get("reasoning", ""),
                    refusal=reply.get("refusal"),
                    request=chat.body(dialect),
                    key=key,
                )
                self._count(call)
                try:
                    if keep is not None:
                        keep(reply.get("embeddings", []))
                finally:
                    self._cache.put(key, call)
            return call
        except Stop as stop:
            self._halt(stop)
            raise
        finally:
            self._flights.pop(key, None)

    def _halt(self, stop: Stop) -> None:
        self._stop = self._stop or stop
        for endpoint in self._endpoints.values():
            endpoint.halt(stop)

    def _keep_bill(self, settings: ModelSettings, bill: Bill, why: str) -> None:
        """So that a resumed study's budget counts it too."""
        call = Call(
            prompt_tokens=bill["prompt_tokens"],
            completion_tokens=bill["completion_tokens"],
            cost_usd=bill["cost_usd"],
            model=settings.require_name(),
            text="",
            cut_off=False,
            served_by=None,
            errors={},
            sent={},
            notes=(why,),
        )
        self._count(call)
        self._cache.put(UNUSED, call)

    def _count(self, call: Call) -> None:
        self._counts.update(
            paid=1, prompt_tokens=call.prompt_tokens, completion_tokens=call.completion_tokens
        )
        if call.cost_usd is None:
            self._spent_usd = None
        elif self._spent_usd is not None:
            self._spent_usd += call.cost_usd
