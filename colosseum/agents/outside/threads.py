"""Runs other people's code where it can hang without holding up the study or the exit."""

import asyncio
import inspect
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from colosseum.agents.outside.guard import failure

STUCK_AFTER = 1.0
"""Seconds within which a loop must show life, once a turn on it has timed out."""


class _Daemons(ThreadPoolExecutor):
    """Python waits at exit for a pool's own threads. A loop accepts no other class of executor."""

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future: Future[Any] = Future()

        def work() -> None:
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(fn(*args, **kwargs))
                except BaseException as error:
                    future.set_exception(error)

        threading.Thread(target=work, daemon=True).start()
        return future


class _SharedLoop:
    """One event loop for all async agents, since their clients bind to the loop of first use."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._loop: asyncio.AbstractEventLoop | None = None
        self._alive = threading.Event()

    def get(self) -> asyncio.AbstractEventLoop:
        with self._lock:
            if self._loop is None or not self._alive.wait(STUCK_AFTER):
                self._loop = asyncio.new_event_loop()
                self._loop.set_default_executor(_Daemons())
                threading.Thread(target=self._loop.run_forever, daemon=True).start()
                self._alive.set()
            return self._loop

    def doubt(self, loop: asyncio.AbstractEventLoop) -> None:
        """A coroutine that never yields blocks its loop for good, so later turns need another."""
        if loop is self._loop:
            self._alive.clear()
            loop.call_soon_threadsafe(self._alive.set)


_THREADS, _LOOP = _Daemons(), _SharedLoop()


async def call(function: Callable[..., Any], *arguments: Any) -> Any:
    """The result of a sync or async function. Whatever it raises becomes TurnFailed."""
    result = await asyncio.wrap_future(_THREADS.submit(_caught, function, *arguments))
    if not inspect.isawaitable(result):
        return result
    loop = await asyncio.wrap_future(_THREADS.submit(_LOOP.get))
    try:
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(_awaited(result), loop))
    except asyncio.CancelledError:
        _LOOP.doubt(loop)
        raise


def _caught(function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except BaseException as error:
        raise failure(error) from None


async def _awaited(result: Awaitable[Any]) -> Any:
    try:
        return await result
    except BaseException as error:
        raise failure(error) from None
