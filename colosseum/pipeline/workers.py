"""Where the solver's work is done: away from the event loop that makes the model calls."""

import asyncio
import os
import signal
import threading
import time
from collections.abc import AsyncIterator, Callable
from concurrent.futures import BrokenExecutor
from contextlib import asynccontextmanager
from typing import Any, Protocol, TypeVar

from colosseum.concurrency import collect_seldom
from colosseum.errors import WorkError
from colosseum.llm.transport import Transport

T = TypeVar("T")

FEW = 24
"""Up to this many episodes of the usual size are done sooner than worker processes start."""


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Workers(Protocol):
    transport: Transport | None
    """How model calls are sent, if not from this process."""

    @property
    def capacity(self) -> int:
        """How many pieces of work the workers can do at once."""

    async def run(self, work: Callable[..., T], *arguments: Any) -> T: ...


class InThread:
    """Runs work in one thread, for a study too small to repay starting a process."""

    transport: Transport | None = None
    capacity = 1

    def __init__(self) -> None:
        self._turn = asyncio.Lock()

    async def run(self, work: Callable[..., T], *arguments: Any) -> T:
        # One piece at a time, so that Ctrl-C has no queue to wait for.
        async with self._turn:
            return await asyncio.to_thread(work, *arguments)


class _Processes:
    transport: Transport | None = None

    def __init__(self, count: int) -> None:
        self.capacity = count
        self.pool = self._start()

    def _start(self) -> Any:
        # Unlike the standard pool, loky's works from a notebook or a script with no main guard.
        from loky import ProcessPoolExecutor

        return ProcessPoolExecutor(self.capacity, initializer=_serve, initargs=(os.getpid(),))

    async def run(self, work: Callable[..., T], *arguments: Any) -> T:
        for _ in range(3):
            pool = self.pool
            try:
                done: T = await asyncio.wrap_future(pool.submit(work, *arguments))
            except BrokenExecutor:
                if self.pool is pool:
                    self.pool = self._start()
            else:
                return done
        raise WorkError("worker processes keep dying; if memory is short, lower workers=")


def _serve(parent: int) -> None:
    """Ctrl-C is the parent's to handle, and a worker must not outlive a parent that is killed."""

    def follow_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    collect_seldom()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":
        threading.Thread(target=follow_parent, daemon=True).start()


@asynccontextmanager
async def local_workers(count: int | None = None, little: bool = False) -> AsyncIterator[Workers]:
    """`count` processes, by default one for each core, or a thread when there is little to do."""
    if little:
        yield InThread()
        return
    workers = _Processes(count or cores())
    try:
        yield workers
    finally:
        workers.pool.shutdown(wait=True, kill_workers=True)
