"""What one command audits with: its reader, judge and thresholds, and the judge's calls."""

import asyncio
import logging
import os
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from pydantic import Field, InstanceOf

from colosseum.audits.effect import AuditSettings
from colosseum.audits.judges import JUDGES
from colosseum.audits.judges.kinds import JudgeKind, judge_models
from colosseum.errors import InputError
from colosseum.files.digest import digest
from colosseum.files.documents import validate
from colosseum.frozen import Frozen
from colosseum.importers.logs.addressed import with_messages_found
from colosseum.importers.logs.events import ToolMap
from colosseum.llm.client import Client, Totals
from colosseum.llm.model import Stop
from colosseum.llm.settings import ModelSettings
from colosseum.records import Episode
from colosseum.results.folder import Folder
from colosseum.results.own_files import CALLS, own_kind, why_unwritable
from colosseum.results.reader import Reader

_log = logging.getLogger(__name__)


def fallback_calls() -> Path:
    """The folder for a judge's calls when the usual one cannot be written."""
    return Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "colosseum" / CALLS


class JudgeCost(Frozen):
    """What a judge cost in one command."""

    paid: int
    reused: int
    usd: float | None
    """Null when the price is unknown."""


class JudgeCalls:
    """A judge's calls on episodes that have no study's folder, kept so that none is paid twice.

    The budget covers all of one command's calls, and none that earlier commands made.
    """

    def __init__(
        self, models: Sequence[ModelSettings], path: Path | None, budget_usd: float | None
    ) -> None:
        self.models = models
        self.budget_usd = budget_usd
        self.path = path or _usual_path(models)
        self._also = [self.path] if os.access(self.path, os.R_OK) else []
        if models and path is None and why_unwritable(CALLS):
            self.path = fallback_calls() / self.path.name
        self.totals: list[Totals] = []
        self.files: dict[Path, None] = {}
        """Where the calls were kept: in the file at `path`, or in studies' own."""
        self.outlive_stops = False
        """Whether a stop or Ctrl-C is only noted, so that what was judged can still be told."""
        self.stop: Stop | None = None
        self.interrupted = False
        self._chosen = path is not None

    @property
    def cost(self) -> JudgeCost:
        spent = [each.spent_usd for each in self.totals if each.spent_usd is not None]
        return JudgeCost(
            paid=sum(each.paid for each in self.totals),
            reused=sum(each.cached for each in self.totals),
            usd=sum(spent) if len(spent) == len(self.totals) else None,
        )

    def on_stop(self, stop: Stop) -> None:
        if not self.outlive_stops:
            raise stop
        self.stop = self.stop or stop

    @contextmanager
    def interruptible(self) -> Iterator[None]:
        try:
            yield
        except KeyboardInterrupt:
            if not self.outlive_stops:
                raise
            self.interrupted = True

    @asynccontextmanager
    async def client(self) -> AsyncIterator[Client]:
        if not self.models:
            async with Client() as client:
                yield client
            return
        # A missing key or price is found before a file is made.
        for model in self.models:
            Client(None, self.budget_usd).model(model, user="check")
        self._prepare()
        spent = sum(each.spent_usd or 0 for each in self.totals)
        async with self._alone():
            client = Client(self.path, self.budget_usd, also=self._also, spent_usd=spent)
            async with self.counted(client, self.path):
                # Lines share the limits of the first one made.
                for model in self.models:
                    client.model(model, user="judge")
                yield client

    @asynccontextmanager
    async def counted(self, client: Client, file: Path) -> AsyncIterator[Client]:
        """Opens a client whose calls, kept in `file`, count among this command's."""
        try:
            async with client:
                yield client
        finally:
            self.totals.append(client.totals())
            self.files[file] = None

    @property
    def _lock_path(self) -> Path:
        path = self.path.resolve()
        return path.with_name(f".{path.name}.lock")

    @asynccontextmanager
    async def _alone(self) -> AsyncIterator[None]:
        """Waits for any other audit on the same file, whose calls can then be reused."""
        from filelock import FileLock, Timeout

        lock, told = FileLock(self._lock_path, blocking=False), False
        while self.path.is_file() and not lock.is_locked:
            try:
                lock.acquire()
            except Timeout:
                if not told:
                    _log.warning("Waiting for another audit, which is using %s", self.path)
                told = True
                await asyncio.sleep(0.1)
        try:
            yield
        finally:
            lock.release()

    def _prepare(self) -> None:
        path = self.path
        if self._chosen and path.is_file() and path.stat().st_size and own_kind(path) != "cache":
            raise InputError(f"{path} holds something other than calls; choose another --cache")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            os.close(os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600))
            if path.is_file():
                self._lock_path.open("ab").close()
        except OSError as error:
            raise InputError(
                f"{path}: the judge's calls cannot be kept there ({error.strerror}); "
                "choose another --cache"
            ) from None


def _usual_path(models: Sequence[ModelSettings]) -> Path:
    """The default cache file. Two servers may give one name to different models."""
    served = sorted(str(model.model_dump(include={"name", "api_base"})) for model in models)
    return CALLS / f"{digest(str(served))[:8]}.jsonl"


class _Settings(Frozen):
    judge: InstanceOf[JudgeKind] | str | dict[str, Any] | None = None
    model: ModelSettings = ModelSettings()
    audit: AuditSettings = AuditSettings()
    budget_usd: float | None = Field(default=None, ge=0)


@dataclass(frozen=True)
class Auditor:
    reader: Reader
    controls: Path | None
    judge: JudgeKind
    judge_chosen: bool
    """Whether the user asked for this judge, so that it replaces a stored study's."""
    model: ModelSettings
    settings: AuditSettings
    calls: JudgeCalls

    @classmethod
    def of(
        cls,
        settings: Mapping[str, Any],
        reader: Reader | None = None,
        controls: str | Path | None = None,
        cache: str | Path | None = None,
    ) -> Self:
        """An auditor from `judge`, `model`, `audit` and `budget_usd`. A named model judges."""
        given = validate(_Settings, settings, "settings")
        asked = given.judge
        if (given.model.name or given.model.api_base) and not isinstance(asked, str | JudgeKind):
            asked = {"name": "llm", **(asked or {})}
        if isinstance(asked, dict) and "policy" in asked and asked.get("name", "rules") == "rules":
            raise InputError("only a model can read a policy; name one with --model")
        judge = JUDGES.settings(asked)
        judge.identity()  # Reads its files, so that a missing one is found before any work.
        models = judge_models(judge, given.model)
        reader = reader or Reader()
        reader.notes.calls_judged = judge.DEEDS and reader.problem is None
        return cls(
            reader=reader,
            controls=Path(controls) if controls else None,
            judge=judge,
            judge_chosen=asked is not None,
            model=given.model,
            settings=given.audit,
            calls=JudgeCalls(models, Path(cache) if cache else None, given.budget_usd),
        )

    def as_stored(self, source: Path | Episode) -> bool:
        """Whether this is a study that keeps its own suspects, problem and controls."""
        reader = self.reader
        own = reader.suspects is None and not (reader.problem or reader.goal or self.controls)
        return own and isinstance(source, Path) and Folder(source).holds_study

    def as_judged(self, episode: Episode) -> Episode:
        if episode.problem or episode.game:
            return episode
        return with_messages_found(episode, self.reader.tools or ToolMap(), self.judge.DEEDS)
