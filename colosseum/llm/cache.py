"""Finished calls, in a file that is only ever appended to.

Each line is JSON with its own checksum, so damage costs only the lines that it touches.
"""

import contextlib
import hashlib
import json
import logging
import os
import stat
import zlib
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from io import FileIO
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from colosseum.errors import InputError
from colosseum.frozen import Frozen
from colosseum.llm.completions import ESTIMATED
from colosseum.llm.model import Call, Stop
from colosseum.llm.truncation import was_truncated, words_of

__all__ = ["Cache", "Call", "call_key", "open_private"]

_log = logging.getLogger(__name__)
_TOOL_GUIDE = "These are your tools:"
"""The start of what is added to a chat's first message when a reply calls no tool."""


def call_key(
    model: object, asker: object, messages: object, schema: object, draw: str, tools: object
) -> str:
    question = [model, asker, messages, schema, *([draw, tools] if draw or tools else [])]
    return hashlib.sha256(json.dumps(question, sort_keys=True).encode()).hexdigest()


def _stages(messages: list[dict[str, Any]]) -> list[bytes]:
    """A digest of a chat's words up to each of its messages, less any guide to its tools."""
    digest, stages = hashlib.sha256(), list[bytes]()
    for message in messages:
        words = words_of(message) if stages else words_of(message).partition(_TOOL_GUIDE)[0]
        digest.update("".join(words.split()).encode(errors="replace"))
        stages.append(digest.digest())
    return stages


class _Entry(Frozen):
    key: str
    paid: bool
    """False for a copy from another study's cache, which this study's budget does not count."""
    call: Call

    def line(self) -> bytes:
        body = json.dumps(self.model_dump(exclude_defaults=True), separators=(",", ":")).encode()
        return _head(body) + body + b"}\n"


def _head(body: bytes) -> bytes:
    return b'{"crc":"%08x","entry":' % zlib.crc32(body)


def parse_entry(line: bytes, source: Path) -> _Entry | None:
    line = line.strip()
    body = line[len(_head(b"")) : -1]
    if line.startswith(_head(body)):
        try:
            return _Entry.model_validate_json(body)
        except ValidationError as error:
            # Skipping a call that is sound would pay for it again.
            if any(each["type"] == "extra_forbidden" for each in error.errors()):
                raise InputError(
                    f"{source}: a newer release stored these calls; upgrade Colosseum"
                ) from None
    return None


def open_private(path: str | Path, flags: int) -> int:
    """Open a file that only its owner may read, and narrow one that others could."""
    descriptor = os.open(path, flags, 0o600)
    mode = os.fstat(descriptor).st_mode
    if stat.S_ISREG(mode) and mode & 0o077:
        # Only a file's owner can change its mode, and some file systems have none.
        with contextlib.suppress(PermissionError):
            Path(path).chmod(mode & 0o700)
    return descriptor


class Cache:
    def __init__(self, path: Path | None, also: Sequence[Path] = ()) -> None:
        self.spent_usd = 0.0
        """What earlier runs paid for the calls in this file, where the price was known."""
        self.unpriced: dict[str, list[int]] = defaultdict(lambda: [0, 0])
        """The prompt and reply tokens of their other calls, by model."""
        self._path = path
        self._file: FileIO | None = None
        self._places: dict[str, tuple[Path, int]] = {}
        self._unsaved: list[_Entry] = []
        self._empty: set[str] = set()
        """The keys of earlier runs' empty replies."""
        self._continued: set[bytes] = set()
        """The stages of chats that went on to a reply."""
        self._torn = False
        self._syncer = ThreadPoolExecutor(1)
        self._sync: Future[None] | None = None
        self._sync_error: OSError | None = None
        for source in (*(other for other in also if other != path), path):
            try:
                if source is not None:
                    self._index(source)
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError as error:
                raise InputError(f"{source}: cannot read the cache: {error.strerror}") from None

    def _index(self, source: Path) -> None:
        offset = damaged = 0
        own = source == self._path
        with source.open("rb") as file:
            for line in file if source.is_file() else ():
                if entry := parse_entry(line, source):
                    self._places[entry.key] = (source, offset)
                    if entry.call.empty and entry.call.request:
                        self._empty.add(entry.key)
                    elif self._empty:
                        self._continued.update(_stages(entry.call.request.get("messages", []))[:-1])
                    if own and entry.paid:
                        self._count(entry.call)
                elif line.strip():
                    damaged += 1
                offset += len(line)
                self._torn = own and not line.endswith(b"\n")
        if damaged:
            _log.warning("%s: skipped %d damaged line(s) of cached calls", source, damaged)

    def _count(self, call: Call) -> None:
        if call.cost_usd is None:
            self.unpriced[call.model][0] += call.prompt_tokens
            self.unpriced[call.model][1] += call.completion_tokens
        else:
            self.spent_usd += call.cost_usd

    def get(self, key: str) -> Call | None:
        if key not in self._places:
            return None
        source, offset = self._places[key]
        try:
            with source.open("rb") as file:
                file.seek(offset)
                entry = parse_entry(file.readline(), source)
        except OSError:
            return None
        if entry is None or entry.key != key:
            return None
        if source != self._path and self._path is not None:
            # With its own copy, a study can be resumed after the other one is deleted.
            self._append(_Entry(key=key, paid=False, call=entry.call))
        return entry.call.model_copy(update={"key": key})

    def reusable(self, key: str, messages: list[dict[str, Any]]) -> Call | None:
        """The stored call, unless its server cut the prompt or was failing and may have recovered.

        An empty reply stands if its chat went on to a reply, since later calls build on that one.
        """
        if (call := self.get(key)) is None:
            return None
        sent = call.request.get("messages", [])
        if (
            key in self._empty
            and call.empty
            and self._continued.isdisjoint(_stages(messages)[-1:] + _stages(sent)[-1:])
        ):
            return None
        counted = ESTIMATED not in call.notes
        return (
            None
            if counted and was_truncated(sent, call.prompt_tokens, call.cached_tokens)
            else call
        )

    def prepare(self) -> None:
        """Raise Stop if a call paid for now could not be stored."""
        if self._sync_error is not None:
            raise self._stop(self._sync_error)
        self._save()

    def put(self, key: str, call: Call) -> None:
        """The call is written before this returns, so it outlives the process.

        The sync that makes it outlive a power cut follows at once, but holds up no turn.
        """
        if self._path is None:
            return
        self._empty.discard(key)
        self._append(_Entry(key=key, paid=True, call=call))
        if self._sync is None or self._sync.running() or self._sync.done():
            assert self._file is not None
            self._sync = self._syncer.submit(self._flush, self._file.fileno())

    def _flush(self, descriptor: int) -> None:
        try:
            os.fsync(descriptor)
        except OSError as error:
            self._sync_error = error

    def close(self) -> None:
        if self._unsaved:
            try:
                self._save()
            except Stop:
                _log.warning("%s: %d call(s) could not be stored", self._path, len(self._unsaved))
        self._syncer.shutdown()
        if self._file is not None:
            self._file.close()
            self._file = None

    def _append(self, entry: _Entry) -> None:
        self._unsaved.append(entry)
        self._save()

    def _save(self) -> None:
        if self._path is None:
            return
        try:
            if self._file is None:
                self._path.parent.mkdir(parents=True, exist_ok=True)
                self._file = FileIO(self._path, "a", opener=open_private)
            while self._unsaved:
                line = self._unsaved[0].line()
                rest, self._torn = b"\n" * self._torn + line, True
                while rest:
                    rest = rest[self._file.write(rest) :]
                self._torn = False
                self._places[self._unsaved.pop(0).key] = (self._path, self._file.tell() - len(line))
        except OSError as error:
            raise self._stop(error) from None

    def _stop(self, error: OSError) -> Stop:
        return Stop(
            f"{self._path}: cannot store model calls: {error.strerror}. No more will be paid for; "
            "free some space or make the folder writable, then run the same command again"
        )
