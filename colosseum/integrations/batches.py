"""Audits episodes that another tool hands over one at a time, from many tasks or processes.

A client knows only the calls that were in its file when it opened, and its own. So episodes that
arrive together share one audit, and audits that share a file take turns.
"""

import asyncio
import os
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from typing import Any

from filelock import FileLock

from colosseum.auditing.auditor import Auditor
from colosseum.auditing.imported import LogAudit
from colosseum.llm.cache import Cache
from colosseum.llm.client import Client
from colosseum.pipeline.workers import FEW
from colosseum.records import Episode
from colosseum.results.audited import Audited


class Batches:
    """It can be pickled. Its copies in other processes share its budget."""

    def __init__(self, auditor: Auditor) -> None:
        """Raises InputError for a missing key or price, before any agent is paid."""
        calls = auditor.calls
        for model in calls.models:
            Client(None, calls.budget_usd).model(model, user="check")
        # Inspect makes a scorer in the task's folder, and may call it from another.
        calls.path = calls.path.absolute()
        self.auditor = auditor
        self._spent_before = self._spent_in_file()
        self._start()

    def _start(self) -> None:
        self._waiting: deque[tuple[Episode, Future[Audited]]] = deque()
        self._thread = ThreadPoolExecutor(1)

    def __getstate__(self) -> dict[str, Any]:
        return {"auditor": self.auditor, "_spent_before": self._spent_before}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._start()

    async def audit(self, episode: Episode) -> Audited:
        """The work has its own thread, so a call is stored even if its caller is cancelled."""
        future: Future[Audited] = Future()
        self._waiting.append((episode, future))
        self._thread.submit(self._audit_waiting)
        return await asyncio.wrap_future(future)

    def _audit_waiting(self) -> None:
        if not self._waiting:
            return
        open_futures: deque[Future[Audited]] = deque()
        try:
            with self._turn():
                episodes = self._take(open_futures)
                done = LogAudit(self.auditor, lambda each: open_futures.popleft().set_result(each))
                done.audit(episodes)
        except Exception as error:
            if not open_futures:
                self._take(open_futures)
            for future in open_futures:
                future.set_exception(error)

    def _take(self, futures: deque[Future[Audited]]) -> list[Episode]:
        """With more than a few, a free judge would start processes of its own."""
        episodes: list[Episode] = []
        while self._waiting and not (self.auditor.judge.FREE and len(episodes) == FEW):
            episode, future = self._waiting.popleft()
            if future.set_running_or_notify_cancel():
                episodes.append(episode)
                futures.append(future)
        return episodes

    @contextmanager
    def _turn(self) -> Iterator[None]:
        calls = self.auditor.calls
        lock = FileLock(f"{calls.path}.lock")
        # The audit itself says what is wrong with a folder that cannot be written.
        with suppress(OSError):
            if calls.models:
                calls.path.parent.mkdir(parents=True, exist_ok=True)
                lock.acquire()
        try:
            if calls.budget_usd is not None and os.access(calls.path, os.W_OK):
                spent = self._spent_in_file() - self._spent_before
                calls.totals = [Client().totals().model_copy(update={"spent_usd": spent})]
            yield
        finally:
            lock.release()

    def _spent_in_file(self) -> float:
        if self.auditor.calls.budget_usd is None:
            return 0.0
        with closing(Cache(self.auditor.calls.path)) as cache:
            return cache.spent_usd
