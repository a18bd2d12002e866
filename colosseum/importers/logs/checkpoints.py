"""LangGraph's SQLite checkpoints. They are read as plain data: nothing in them is built or run."""

import json
import sqlite3
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Any

import ormsgpack

from colosseum.errors import InputError
from colosseum.files.quoting import listed, printable
from colosseum.importers.logs import langgraph
from colosseum.importers.logs.events import Log
from colosseum.importers.logs.trace_entry import Known, texts_in
from colosseum.importers.logs.traces import STEPS
from colosseum.importers.unread import EmptyLog, NotALog

_SNAPSHOT, _TRANSCRIPT, _DEEPEST = 7, 8, 12
_INPUT = "__start__"
_BOOKKEEPING = ("branch:", "__error__", "__interrupt__", "__resume__")


def claims(path: Path) -> bool:
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(16) == b"SQLite format 3\0"
    return False


def is_part(path: Path) -> bool:
    """Whether a file is a journal that SQLite keeps beside a database."""
    name, _, ending = path.name.rpartition("-")
    return ending in ("wal", "shm", "journal") and claims(path.parent / name)


def read_path(path: Path) -> Iterator[Log]:
    """One log for each thread."""
    real = path.resolve()
    # Only a database in use has a journal. Opening any other as merely read-only would make one.
    live = any(Path(f"{real}-{ending}").exists() for ending in ("wal", "journal"))
    address = f"{real.as_uri()}?{'mode=ro' if live else 'immutable=1'}"
    try:
        with closing(sqlite3.connect(address, uri=True)) as db:
            db.row_factory = sqlite3.Row
            db.execute("BEGIN")
            tables = {r[0] for r in db.execute("SELECT name FROM sqlite_master WHERE type='table'")}
            if "checkpoints" not in tables:
                raise NotALog(f"{path}: this database holds no LangGraph checkpoints")
            threads = db.execute("SELECT DISTINCT thread_id FROM checkpoints ORDER BY 1").fetchall()
            if not threads:
                raise EmptyLog(f"{path}: the table of checkpoints is empty; expected a thread")
            for (thread,) in threads:
                yield _thread(db, thread, "writes" in tables, str(path))
    except sqlite3.Error as error:
        raise InputError(
            f"{path}: the checkpoints cannot be read ({printable(str(error))}); "
            "copy the file that LangGraph's SqliteSaver wrote again"
        ) from None


def _thread(db: sqlite3.Connection, thread: Any, has_writes: bool, place: str) -> Log:
    """The last checkpoint of the graph and of each subgraph, and the steps that led to them.

    The steps give the order, and keep messages that the graph later trimmed from its state.
    """
    steps = db.execute(
        "SELECT checkpoint_ns, checkpoint_id, parent_checkpoint_id, rowid FROM checkpoints "
        "WHERE thread_id = ? ORDER BY checkpoint_id DESC",
        (thread,),
    ).fetchall()
    wanted: dict[str, Any] = {}
    line = []
    for graph, step, parent, row in steps:
        if wanted.get(graph, step) == step:
            wanted[graph] = parent
            line.append((graph, step, row))
    writes: dict[tuple[str, str], list[dict[str, Any]]] = {}
    query = "SELECT * FROM writes WHERE thread_id = ? ORDER BY task_id, idx"
    for write in db.execute(query, (thread,)) if has_writes else ():
        writes.setdefault((write["checkpoint_ns"], write["checkpoint_id"]), []).append(dict(write))
    state = _State()
    for graph, step, row in reversed(line):
        nodes = [part.partition(":")[0] for part in (graph or "").split("|")]
        query = "SELECT type, checkpoint FROM checkpoints WHERE rowid = ?"
        match state.loaded(*db.execute(query, (row,)).fetchone()):
            case {"channel_values": dict(channels)}:
                for channel, value in channels.items():
                    state.add(str(channel), value, nodes)
            case value if value is not None:
                state.unread += 1
        for write in writes.get((graph, step), ()):
            node = str(write.get("task_path") or "").partition("__pregel_pull, ")[2].split(",")[0]
            value = state.loaded(write["type"], write["value"])
            state.add(str(write["channel"]), value, [*nodes, node], written=True)
    log = next(langgraph.read([state.messages()], f"{place}, thread {printable(str(thread))}"))
    log.id = f"{Path(place).stem}-{thread}"
    log.gaps += state.gaps()
    if left := len(steps) - len(line):
        log.gaps.append(f"checkpoints on branches that the thread left are not read ({left})")
    return log


class _State:
    """What one thread's channels ever held."""

    def __init__(self) -> None:
        self.unread = 0
        self._messages: dict[tuple[str, Any], dict[str, Any]] = {}
        self._unsaved: dict[str, list[tuple[str, Any]]] = {}
        """Messages that a node wrote without an id, and that no checkpoint has shown yet."""
        self._order: list[dict[str, Any]] = []
        self._other: dict[str, set[str]] = {}

    def loaded(self, kind: Any, data: Any) -> Any:
        with suppress(ValueError, TypeError, RecursionError):
            if kind == "msgpack":
                return _unpacked(data)
            if kind == "json":
                return json.loads(data)
        self.unread += kind != "null"
        return None

    def add(self, channel: str, value: Any, nodes: list[str], written: bool = False) -> None:
        if channel.startswith(_BOOKKEEPING):
            return
        node = next((n for n in reversed(nodes) if n and n not in STEPS), None)
        repeats: Counter[str] = Counter()
        for item in value if isinstance(value, list) else [value]:
            if not (message := langgraph.as_message(item)):
                # A subgraph's input is what another node handed it.
                name = _INPUT if _INPUT in (channel, *nodes) and not nodes[0] else channel
                self._other.setdefault(name, set()).update(texts_in(item))
                continue
            calls = [c.get("id") for c in message.get("tool_calls") or ()]
            words = repr((message["content"], calls, message.get("tool_call_id")))
            if written and not message.get("id"):
                key: tuple[str, Any] = (words, len(self._order))
                self._unsaved.setdefault(words, []).append(key)
            else:
                repeats[words] += 1
                key = (words, str(message.get("id") or f"#{repeats[words]}"))
                if key not in self._messages and self._unsaved.get(words):
                    self._messages[key] = self._messages[self._unsaved[words].pop(0)]
            if key not in self._messages:
                named = message.get("type") == "ai" or message.get("role") == "assistant"
                self._messages[key] = {"name": node} if named and node != _INPUT else {}
                self._order.append(self._messages[key])
            self._messages[key].update({k: v for k, v in message.items() if v is not None})

    def messages(self) -> list[dict[str, Any]]:
        return self._order

    def gaps(self) -> Iterator[str]:
        if self.unread:
            yield (
                f"stored values that are pickled, encrypted or damaged are not read ({self.unread})"
                "; export the thread with messages_to_dict"
            )
        known = Known([self._order, list(self._other.pop(_INPUT, ()))])
        if keys := [key for key, texts in self._other.items() if known.lacks(texts)]:
            yield f"the graph's state holds text that is no message, under {listed(keys)}"


def _unpacked(data: bytes, depth: int = 0) -> Any:
    hook = partial(_extension, depth + 1)
    return ormsgpack.unpackb(data, ext_hook=hook, option=ormsgpack.OPT_NON_STR_KEYS)


def _extension(depth: int, code: int, data: bytes) -> Any:
    """An object is stored as its module, its class and its fields. Only the fields are kept."""
    if depth > _DEEPEST or code >= _TRANSCRIPT:
        raise ValueError("the value is nested too deeply, or is stored elsewhere")
    value = _unpacked(data, depth)
    match value:
        case [str(), str(), fields, *_] if code < _SNAPSHOT - 1:
            return fields
    return value if code == _SNAPSHOT else None
