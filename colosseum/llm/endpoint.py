"""One model at one address: its limits, its dialect, and the only place where calls are retried."""

import asyncio
import contextlib
import random
import time
from collections import Counter
from collections.abc import Callable, Iterator
from typing import cast

from colosseum.llm.catalog import route
from colosseum.llm.dialect import Chat, Dialect
from colosseum.llm.failures import Failure
from colosseum.llm.model import CallFailed, ContextExceeded, Stop
from colosseum.llm.redaction import public_url
from colosseum.llm.settings import ModelSettings
from colosseum.llm.transport import Reply, Request, Transport

LONGEST_WAIT = 900
"""A Retry-After of more seconds than this means that the day's allowance is spent."""
FIRST_CONTACT_RETRIES = 2

_FATAL = {
    "key": "the key is missing or refused; check model.api_key_env or the provider's variable",
    "unknown_model": "the server does not know this model; check model.name and model.api_base",
    "quota": "the account's quota is spent; add credit and run the same command again",
}


class Endpoint:
    def __init__(self, settings: ModelSettings, transport: Transport) -> None:
        self.slots = asyncio.Semaphore(settings.concurrency)
        self.errors: Counter[str] = Counter()
        self._limits = settings
        self._transport = transport
        self._dialect: Dialect = frozenset()
        self._replies = 0
        self._proven: set[str] = set()
        """The shapes of request that the server has answered."""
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
        self, settings: ModelSettings, chat: Chat, errors: Counter[str], wanted: Callable[[], bool]
    ) -> tuple[Reply, Dialect]:
        """Get a reply, counting failed attempts in `errors`.

        Refusals that an adaptation answers are not counted there: which call meets them first
        is chance, and the notes record them.
        """
        known = dialect = self._dialect
        guesses: Iterator[Dialect] | None = None
        retries, replies_before = 0, self._replies
        untried = chat.shape not in self._proven
        while True:
            result = await self._attempt(settings, chat, dialect, wanted)
            if "error" not in result:
                if self._dialect == known:
                    self._dialect = dialect
                self._proven.add(chat.shape)
                return result, dialect
            failure = cast(Failure, result)
            cause = failure["error"]
            # Some servers report what their chat template refuses as an error of their own.
            if cause == "refused" or (cause == "server" and untried):
                adapted = chat.hinted(dialect, failure["detail"])
                if cause == "refused" and self._dialect != known:
                    adapted = known = self._dialect
                elif cause == "refused" and adapted is None and chat.shape not in self._proven:
                    guesses = guesses or chat.guesses(dialect)
                    adapted = next(guesses, None)
                if adapted is not None:
                    dialect = adapted
                    continue
            errors[cause] += 1
            self._give_up_if_due(settings, failure, retries, self._replies > replies_before)
            # Long waits are for a server that works, or that asks for them.
            doublings = min(retries, 5 if self._replies or cause == "rate_limit" else 1)
            wait = settings.backoff * 2**doublings * random.uniform(0.5, 1)
            await self._sleep(max(wait, failure["retry_after"] or 0))
            retries += 1

    def _give_up_if_due(
        self, settings: ModelSettings, failure: Failure, retries: int, others_answered: bool
    ) -> None:
        cause, wait = failure["error"], failure["retry_after"] or 0
        last = retries >= settings.retries
        fatal = _FATAL.get(cause)
        hopeless = last or (not self._reached and retries >= FIRST_CONTACT_RETRIES)
        if wait > LONGEST_WAIT:
            fatal = f"the server asks to wait {wait:.0f} s; run the same command again then"
        elif cause == "unreachable" and hopeless and not others_answered:
            fatal = "cannot connect; check that the server is running, and model.api_base"
        where = settings.require_name()
        if fatal is not None:
            where += f" at {public_url(settings.api_base)}" if settings.api_base else ""
            self.halt(Stop(f"{where}: {fatal} ({failure['detail']})"))
            self.check()
        if cause == "context":
            raise ContextExceeded(f"{where}: the prompt is too long ({failure['detail']})")
        if cause in ("refused", "content_policy"):
            raise CallFailed(f"{where}: the request was refused ({failure['detail']})")
        if last:
            raise CallFailed(
                f"{where}: no reply in {retries + 1} attempt(s) ({cause}: {failure['detail']})"
            )

    async def _attempt(
        self, settings: ModelSettings, chat: Chat, dialect: Dialect, wanted: Callable[[], bool]
    ) -> Reply | Failure:
        request = Request(
            model=route(settings),
            api_base=settings.api_base,
            api_key=settings.key(),
            timeout=settings.timeout,
            body=chat.body(dialect),
            with_tools=chat.tools is not None,
        )
        expected = len(f"{chat.messages}{chat.tools or ''}") / 4 + (settings.max_tokens or 0)
        await self._pace(expected)
        self.check()
        if not wanted():
            raise CallFailed("nobody is waiting for this call")
        result = await self._transport(request)
        if "error" in result:
            cause = cast(Failure, result)["error"]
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
        """Space attempts evenly, since providers enforce a minute's limit over seconds."""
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
