"""One model at one address: its limits, its dialect, and the only place where calls are retried."""

import asyncio
import contextlib
import json
import random
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NoReturn, cast

from tenacity import AsyncRetrying, RetryCallState, retry_if_result

from colosseum.llm.budget import LEAST_CEILING, Meter
from colosseum.llm.catalog import context_tokens, first_named, route
from colosseum.llm.dialect import Chat, Dialect, DialectSearch, KnownDialect
from colosseum.llm.failures import Failure
from colosseum.llm.model import CallFailed, ContextExceeded, Stop
from colosseum.llm.providers import is_foreign
from colosseum.llm.redaction import public_url
from colosseum.llm.settings import ModelSettings
from colosseum.llm.transport import Reply, Request, Transport

LONGEST_WAIT = 900
"""A Retry-After of more seconds than this means that the day's allowance is spent."""
FIRST_CONTACT_RETRIES = 2
TIMEOUT_RETRIES = 1
"""An attempt that times out may be billed in full, and the next is likely to be as slow."""

_FATAL = {
    "key": "the key is missing or refused; check model.api_key_env or the provider's variable",
    "unknown_model": "the server does not know this model; check model.name and model.api_base",
    "quota": "the account's quota is spent; add credit or raise its spending limit, "
    "and run the same command again",
    "daily_quota": "the day's quota is spent; run the same command again tomorrow",
    "thinking_budget": "model.max_tokens must be above the model's thinking budget; raise it, "
    "or ask for less thinking",
}
_REFUSALS = ("refused", "unsupported", "content_policy")


class Endpoint:
    def __init__(self, settings: ModelSettings, transport: Transport) -> None:
        self.slots = asyncio.Semaphore(settings.concurrency)
        self.errors: Counter[str] = Counter()
        self.waiting = 0
        """How many attempts have been sent and not yet answered."""
        self._limits = settings
        self._transport = transport
        self._known: dict[str, KnownDialect] = defaultdict(KnownDialect)
        """By the model's identity, since a setting may be refused only beside another."""
        self._replies = 0
        self._reached = False
        self._next_request = self._next_tokens = 0.0
        self._turn = asyncio.Lock()
        self._stop: Stop | None = None
        self._halted = asyncio.Event()

    def halt(self, stop: Stop) -> None:
        """Let attempts in flight finish, and begin no other."""
        self._stop = self._stop or stop
        self._halted.set()

    def check(self) -> None:
        if self._stop is not None:
            raise type(self._stop)(*self._stop.args)

    async def call(
        self,
        settings: ModelSettings,
        chat: Chat,
        errors: Counter[str],
        wanted: Callable[[], bool],
        meter: Meter,
    ) -> tuple[Reply, Dialect]:
        """Get a reply, counting failed attempts in `errors`.

        Refusals that an adaptation answers are not counted there: which call meets them first
        is chance, and the notes record them.
        """
        known = self._known[json.dumps(settings.identity(), sort_keys=True)]
        search = DialectSearch(known, replace(chat, ceiling=LEAST_CEILING) if meter.caps else chat)
        replies_before = self._replies

        async def send(ceiling: int | None) -> Reply | Failure:
            capped = replace(chat, ceiling=ceiling)
            return await self._send(settings, capped, search.dialect, wanted)

        async def attempt() -> Reply | Failure:
            while "error" in (result := await meter.pay(send)):
                failure = cast(Failure, result)
                if not search.adapt(failure):
                    errors[failure["error"]] += 1
                    return failure
            # A filter may stop a prompt before the server has looked at the rest of the request.
            if not result.get("refusal") or result["prompt_tokens"]:
                search.succeeded()
            return result

        def is_down(failure: Failure) -> bool:
            return failure["error"] == "unreachable" and self._replies == replies_before

        def never_reached(state: RetryCallState) -> bool:
            tried = state.attempt_number > FIRST_CONTACT_RETRIES
            return tried and not self._reached and is_down(_failure(state))

        def enough(state: RetryCallState) -> bool:
            slow = errors["timeout"] > TIMEOUT_RETRIES
            return state.attempt_number > settings.retries or slow or never_reached(state)

        retrying = AsyncRetrying(
            retry=retry_if_result(_may_pass),
            stop=enough,
            wait=partial(self._backoff, settings),
            sleep=self._sleep,
            retry_error_callback=_failure,
        )
        result: Reply | Failure = await retrying(attempt)
        if "error" in result:
            failure, attempts = cast(Failure, result), retrying.statistics["attempt_number"]
            self._give_up(settings, failure, attempts, is_down(failure))
        return result, search.dialect

    def _backoff(self, settings: ModelSettings, state: RetryCallState) -> float:
        failure = _failure(state)
        # Long waits are for a server that works, or that asks for them.
        most = 5 if self._replies or failure["error"] == "rate_limit" else 1
        wait = settings.backoff * 2.0 ** min(state.attempt_number - 1, most)
        return max(wait * random.uniform(0.5, 1), failure["retry_after"] or 0)

    def _give_up(
        self, settings: ModelSettings, failure: Failure, attempts: int, down: bool
    ) -> NoReturn:
        cause, detail, wait = failure["error"], failure["detail"], failure["retry_after"] or 0
        fatal = _FATAL.get(cause)
        if wait > LONGEST_WAIT:
            fatal = f"the server asks to wait {wait:.0f} s; run the same command again then"
        elif (
            cause == "key" and not settings.key() and is_foreign(route(settings), settings.api_base)
        ):
            fatal = (
                "no key was sent, since a provider's variable goes only to its own address; "
                "name the variable that holds this server's key in model.api_key_env"
            )
        elif down:
            fatal = "cannot connect; check that the server is running, and model.api_base"
        elif cause in _REFUSALS and (field := first_named(settings.extra or (), detail)):
            fatal = f"model.extra.{field} is refused; correct it or leave it out"
        where = settings.require_name()
        if fatal is not None:
            where += f" at {public_url(settings.api_base)}" if settings.api_base else ""
            self.halt(Stop(f"{where}: {fatal} ({detail})"))
            self.check()
        if cause == "context":
            raise ContextExceeded(f"{where}: the prompt is too long ({detail})")
        if cause in _REFUSALS:
            raise CallFailed(f"{where}: the request was refused ({detail})")
        raise CallFailed(f"{where}: no reply in {attempts} attempt(s) ({cause}: {detail})")

    async def _send(
        self, settings: ModelSettings, chat: Chat, dialect: Dialect, wanted: Callable[[], bool]
    ) -> Reply | Failure:
        request = Request(
            model=route(settings),
            api_base=settings.api_base,
            api_key=settings.key(),
            timeout=settings.timeout,
            body=chat.body(dialect),
            with_tools=chat.tools is not None,
            context_tokens=context_tokens(settings),
        )
        expected = len(f"{chat.messages}{chat.tools or ''}") / 4 + (settings.max_tokens or 0)
        await self._pace(expected)
        self.check()
        if not wanted():
            raise CallFailed("nobody is waiting for this call")
        self.waiting += 1
        try:
            result = await self._transport(request)
        finally:
            self.waiting -= 1
        if "error" in result:
            cause = cast(Failure, result)["error"]
            if cause != "unsupported":
                self.errors[cause] += 1
                self._reached |= cause != "unreachable"
            return result
        self._replies += 1
        self._reached = True
        if rate := self._limits.tokens_per_minute:
            used = result["prompt_tokens"] + result["completion_tokens"]
            self._next_tokens += max(used - expected, 0) * 60 / rate
        return result

    async def _pace(self, tokens: float) -> None:
        """Space attempts evenly, since providers enforce a minute's limit over seconds.

        A token bucket would let a burst through, and could not be charged for a reply's tokens
        once they are known.
        """
        async with self._turn:
            while (wait := max(self._next_request, self._next_tokens) - time.monotonic()) > 0:
                await self._sleep(wait)
            if rate := self._limits.requests_per_minute:
                self._next_request = time.monotonic() + 60 / rate
            if rate := self._limits.tokens_per_minute:
                self._next_tokens = time.monotonic() + tokens * 60 / rate

    async def _sleep(self, seconds: float) -> None:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._halted.wait(), seconds)
        self.check()


def _may_pass(result: Reply | Failure) -> bool:
    """Whether this is a failure that the same request may not meet again."""
    if "error" not in result:
        return False
    failure = cast(Failure, result)
    lasting = failure["error"] in (*_FATAL, *_REFUSALS, "context")
    return not lasting and (failure["retry_after"] or 0) <= LONGEST_WAIT


def _failure(state: RetryCallState) -> Failure:
    assert state.outcome is not None
    return cast(Failure, state.outcome.result())
