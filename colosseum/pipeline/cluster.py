"""Workers on a Dask cluster. They need no disk: all that they use comes and goes by message.

The cache, the budget and the rate limits stay with the process that owns the study's folder. It
hands out each model call as it allows it, so the budget holds however many workers there are, and
a worker's death loses only what was in flight on it.
"""

import asyncio
import itertools
import logging
import time
from collections.abc import AsyncIterator, Callable
from concurrent.futures import CancelledError
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any, TypeVar

from colosseum.errors import InputError, WorkError, missing_extra
from colosseum.llm.failures import Failure
from colosseum.llm.transport import Reply, Request, Transport, send, warm
from colosseum.pipeline.workers import Workers

T = TypeVar("T")

ROSTER_SECONDS = 2
CONNECT_SECONDS = 20
_log = logging.getLogger(__name__)


async def _send_from_worker(request: Request) -> Reply | Failure:
    await warm()
    return await send(request)


class _Cluster:
    def __init__(self, client: Any, capacity: int) -> None:
        self.client = client
        self.capacity = capacity
        self.transport: Transport | None = self._send
        self._roster: list[str] = []
        self._listed = 0.0
        self._turns = itertools.count()

    async def run(self, work: Callable[..., T], *arguments: Any) -> T:
        """Dask gives the work to another worker if its own dies."""
        from distributed import KilledWorker

        # As one object, or Dask would search the arguments for tasks.
        future = self.client.submit(_Task(work, arguments), pure=False)
        try:
            done: T = await future
        except (KilledWorker, OSError, CancelledError, ImportError) as error:
            raise WorkError(
                f"the cluster could not do its work ({type(error).__name__}: {error}); check that "
                "its workers have the same Colosseum, then run the same command again"
            ) from None
        finally:
            future.release()
        return done

    async def roster(self) -> list[str]:
        """The workers' addresses, once there is at least one."""
        while not self._roster or time.monotonic() - self._listed > ROSTER_SECONDS:
            self._roster, self._listed = sorted(await self.client.nthreads()), time.monotonic()
            if not self._roster:
                await asyncio.sleep(0.2)
        return self._roster

    async def _send(self, request: Request) -> Reply | Failure:
        """Makes a model call on a worker's event loop, since a task could wait behind a solve."""
        try:
            roster = await self.roster()
            worker = roster[next(self._turns) % len(roster)]
            replies = await self.client.run(_send_from_worker, request, workers=[worker])
            reply: Reply | Failure = replies[worker]
        except (OSError, KeyError) as error:
            self._roster = []
            detail = f"a cluster worker was lost ({type(error).__name__})"
            return Failure(error="connection", detail=detail, retry_after=None)
        return reply


class _Task:
    def __init__(self, work: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
        self.work = work
        self.arguments = arguments

    def __call__(self) -> Any:
        return self.work(*self.arguments)


@asynccontextmanager
async def dask_workers(
    address: str | None, count: int | None, cores: int
) -> AsyncIterator[Workers]:
    """Join the scheduler at `address`, or else start a cluster on this machine."""
    try:
        import distributed
    except ImportError:
        raise missing_extra("executor=dask", "cluster") from None
    dask: Any = distributed
    async with AsyncExitStack() as stack:
        target = address or await stack.enter_async_context(
            dask.LocalCluster(
                n_workers=count or cores,
                threads_per_worker=1,
                host="127.0.0.1",
                dashboard_address="127.0.0.1:0",
                scheduler_kwargs={"dashboard": False},
                silence_logs=logging.CRITICAL,
                asynchronous=True,
            )
        )
        try:
            client = await stack.enter_async_context(
                dask.Client(
                    target, asynchronous=True, set_as_default=False, timeout=CONNECT_SECONDS
                )
            )
        except (OSError, ValueError) as error:
            raise InputError(
                f"executor.address: no Dask scheduler at {address} ({error})"
            ) from None
        if not await client.nthreads():
            _log.warning("The cluster has no workers yet; waiting for one.")
        await client.wait_for_workers(1)
        yield _Cluster(client, max(count or 0, sum((await client.nthreads()).values())))
