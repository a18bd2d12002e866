"""Transcripts of the Claude Agent SDK and Claude Code, and the SDK's stream of JSON messages.

The top agent is `main`. A subagent's lines are in the same file, or in `agent-ID.jsonl`, beside the
session's file or under `SESSION/subagents/`.
"""

import heapq
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from colosseum.errors import InputError
from colosseum.files.documents import read_documents
from colosseum.files.quoting import printable
from colosseum.files.text import read_text
from colosseum.importers.logs.blocks import (
    Block,
    Call,
    Result,
    Text,
    blocks_of,
    first_of,
    result_text,
    said,
)
from colosseum.importers.logs.claude_inbox import attached, delivered
from colosseum.importers.logs.conversation import Conversation
from colosseum.importers.logs.events import Log
from colosseum.importers.logs.trace_entry import Entry, first_record, records

_MAIN = "main"
_STARTS_A_SUBAGENT = ("Task", "Agent")
_MARKS = {"sessionId", "leafUuid", "parentUuid", "parent_tool_use_id", "isSnapshotUpdate"}
_OPENINGS = ("summary", "queue-operation", "file-history-snapshot", "permission-mode", "progress")
_NOTES = ("-title", "-name", "-route")
_TRAILER = re.compile(r"^agentId: ([\w-]+).*|<usage>.*", re.MULTILINE | re.DOTALL)
_NOT_ANSWERS = ("async_launched", "teammate_spawned")
_BOOKKEEPING = (*_OPENINGS, "system", "result", "stream_event", "attachment", "last-prompt")
_EVIDENCE = {"message", "messages", "content", "text", "input", "arguments", "tool_calls"}
_LOOKED_AT = 50
"""How many rows of unknown types may come before the first message."""


def recognises(first: Any) -> bool:
    rows = first[:_LOOKED_AT] if isinstance(first, list) else []
    later = (r for r in rows if isinstance(r, dict) and r.keys() & _MARKS and "message" in r)
    row = first_record(first)
    return _is_known(row) or ("type" in row and any(map(_is_known, later)))


def _is_known(row: dict[str, Any]) -> bool:
    if row.get("type") in ("user", "assistant"):
        return isinstance(row.get("message"), dict) and "content" in row["message"]
    if row.get("type") == "system":
        return "parentUuid" in row or {"subtype", "session_id"} <= row.keys()
    known = row.get("type") in _OPENINGS or str(row.get("type")).endswith(_NOTES)
    return bool(row.keys() & _MARKS) if known else {"type", "parentUuid"} <= row.keys()


def read(documents: Iterable[Any], place: str) -> Iterator[Log]:
    yield from _sessions(records(documents, place), place)


def claims(path: Path) -> bool:
    """A transcript on disk, whose subagents may be in other files."""
    return recognises(_first_lines(path))


def read_path(path: Path) -> Iterator[Log]:
    files = {path: _rows(path)}
    for inner in sorted((path.with_suffix("") / "subagents").rglob("agent-*.jsonl")):
        files[inner] = _rows(inner)
    for row in files[path]:
        name = str(_outcome(row).get("agentId"))
        beside = path.parent / f"agent-{name}.jsonl"
        if re.fullmatch(r"[\w-]{1,100}", name) and beside not in files and beside.is_file():
            files[beside] = _rows(beside)
    rows = heapq.merge(*files.values(), key=lambda row: str(row.get("timestamp") or ""))
    yield from _sessions(rows, str(path))


def is_part(path: Path) -> bool:
    """Whether a file or a folder is read with a session's file, and so is no log by itself."""
    if path.is_dir():
        return (path / "subagents").is_dir() and claims(path.with_name(f"{path.name}.jsonl"))
    if not path.name.startswith("agent-") or not claims(path):
        return False
    name = next((str(row["sessionId"]) for row in _first_lines(path) if "sessionId" in row), "")
    session = path.parent / f"{name}.jsonl"
    if not re.fullmatch(r"[\w-]{1,100}", name) or session == path or not claims(session):
        return False
    try:
        return f'"{path.stem.removeprefix("agent-")}"' in read_text(session)
    except InputError:
        return False


def _first_lines(path: Path) -> list[dict[str, Any]]:
    rows: list[dict[str, Any]] = []
    if path.suffix.lower() == ".jsonl" and path.is_file():
        with suppress(InputError):
            for _, line in islice(read_documents(path), _LOOKED_AT):
                rows.append(first_record(line))
                if "type" not in rows[0]:
                    break
    return rows


def _rows(path: Path) -> list[Entry]:
    return [row for place, line in read_documents(path) for row in records([line], place)]


def _outcome(row: Entry) -> dict[str, Any]:
    found = first_of(row.fields, "toolUseResult", "tool_use_result")
    return found if isinstance(found, dict) else {}


@dataclass
class _Line:
    thread: str | None
    """What tells a subagent's lines apart. None for the top agent's."""
    by_model: bool
    blocks: list[Block]
    outcome: dict[str, Any]


def _sessions(rows: Iterable[Entry], place: str) -> Iterator[Log]:
    """A resumed session goes on under a new id, so a line is in the session of its parent."""
    sessions: dict[str | None, list[_Line]] = defaultdict(list)
    seen: dict[str | None, tuple[str | None, str | None]] = {}
    unknown: dict[str | None, list[str]] = defaultdict(list)
    teammate: dict[str | None, str] = {}
    session = None
    for given in rows:
        row = _inside_progress(given)
        key, parent = row.label("uuid"), row.label("parentUuid")
        if key and key in seen:
            continue
        thread = row.label("parent_tool_use_id")
        named = row.label("sessionId") or row.label("session_id")
        if row.get("isSidechain"):
            earlier = seen[parent][1] if parent and parent in seen else None
            thread = row.label("agentId") or earlier or key or "side chain"
            named = named if named in sessions or session is None else session
        session = seen[parent][0] if parent and parent in seen else named or session
        seen[key] = session, thread
        if not thread and row.get("teamName") and (own := row.label("agentName")):
            teammate[session] = own
        kind = str(row.get("type"))
        if content := attached(row.get("attachment")):
            sessions[session].append(_Line(thread, False, list(blocks_of(content)), {}))
        elif kind in ("user", "assistant"):
            message = row.child("message")
            # The program writes its own notices as the model's.
            if message.get("model") != "<synthetic>":
                blocks = list(blocks_of(message.get("content")))
                by_model = row.get("type") == "assistant"
                sessions[session].append(_Line(thread, by_model, blocks, _outcome(row)))
        elif kind not in _BOOKKEEPING and any(map(row.get, _EVIDENCE)):
            unknown[session].append(kind)
    if not sessions:
        raise InputError(f"{place}: the transcript holds no message; give a session's own file")
    unplaced = [kind for name in unknown if name not in sessions for kind in unknown[name]]
    for name, lines in sessions.items():
        yield _Session(lines, teammate.get(name, _MAIN)).log([*unplaced, *unknown[name]])


def _inside_progress(row: Entry) -> Entry:
    """Some versions copy a subagent's lines into the session's file, as its progress."""
    data = row.get("data")
    if not isinstance(data, dict) or data.get("type") != "agent_progress":
        return row
    inner = row.child("data").child("message").fields
    return Entry(inner | {"isSidechain": True, "agentId": data.get("agentId")}, row.place)


def _subagent(call: Call) -> str:
    return str(first_of(call.arguments, "name", "subagent_type") or "general-purpose")


def _squeezed(text: str) -> str:
    return "".join(text.split())


def _words(call: Call) -> str | None:
    """What a call says to another agent."""
    given = call.arguments if isinstance(call.arguments, dict) else {}
    if call.tool in _STARTS_A_SUBAGENT:
        return result_text(given.get("prompt"))
    sends = call.tool == "SendMessage"
    return result_text(first_of(given, "message", "content")) if sends else None


class _Session:
    def __init__(self, lines: list[_Line], top: str) -> None:
        self._top = _MAIN if top == "team-lead" else top
        self._lines = lines
        self._talk = Conversation(marks_failures=True)
        self._starts: dict[str, tuple[Call, str | None]] = {}
        """Each call that starts a subagent, with the caller's thread."""
        self._failed: set[str] = set()
        self._started_by: dict[str, str] = {}
        self._thread_of: dict[str, str] = {}
        self._texts: dict[str | None, list[str]] = defaultdict(list)
        self._join()
        self._names = self._name_subagents()
        self._own: dict[str, set[str]] = defaultdict(set)
        """What each agent's own lines show it saying, so that a delivery does not count again."""
        for line in (line for line in lines if line.by_model):
            sent = (_words(block) or "" for block in line.blocks if isinstance(block, Call))
            self._own[self._name(line.thread)] |= set(map(_squeezed, (said(line.blocks), *sent)))
        self._messages: set[str] = set()
        """The calls that are read as messages."""

    def _join(self) -> None:
        """A thread belongs to a call by the call's id, by its result, or else by its prompt."""
        prompts: dict[str, str] = {}
        for line in self._lines:
            if line.by_model:
                self._texts[line.thread].append(said(line.blocks))
            elif line.thread:
                prompts.setdefault(line.thread, said(line.blocks))
            for block in line.blocks:
                if isinstance(block, Call) and block.tool in _STARTS_A_SUBAGENT:
                    if isinstance(block.arguments, dict) and "prompt" in block.arguments:
                        self._starts[block.key] = block, line.thread
                elif isinstance(block, Result):
                    if block.failed or line.outcome.get("success") is False:
                        self._failed.add(block.key)
                    if block.key in self._starts:
                        ids = filter(None, _TRAILER.findall(result_text(block.content) or ""))
                        if name := line.outcome.get("agentId") or next(ids, None):
                            self._link(str(name), block.key)
        for key in self._starts.keys() & {*self._texts, *prompts}:
            self._link(str(key), str(key))
        for thread, prompt in prompts.items():
            for key, (call, _) in () if thread in self._started_by else self._starts.items():
                asked = str(call.arguments["prompt"]).strip()
                wrapped = prompt.startswith("<teammate-message") and asked in prompt
                free = self._thread_of.get(key, "") not in self._texts
                if free and (wrapped or asked == prompt.strip()):
                    self._link(thread, key)
                    break

    def _link(self, thread: str, key: str) -> None:
        self._started_by.setdefault(thread, key)
        self._thread_of[key] = thread

    def _name_subagents(self) -> dict[str, str]:
        """By the call that started each. Unnamed subagents of one type are told apart by id."""
        ids = {key: thread for thread, key in reversed(self._started_by.items())}
        agents = {
            key: (_subagent(call), ids.get(key) or self._thread_of.get(key, key))
            for key, (call, _) in self._starts.items()
            if key not in self._failed or key in self._thread_of
        }
        alike = Counter(kind for kind, _ in set(agents.values()))
        return {
            key: kind
            if alike[kind] == 1 or self._starts[key][0].arguments.get("name")
            else f"{kind}-{own}"
            for key, (kind, own) in agents.items()
        }

    def _name(self, thread: str | None) -> str:
        if thread in self._started_by:
            return self._names[self._started_by[thread]]
        return f"agent-{thread}" if thread else self._top

    def _addressed(self, address: str) -> str:
        """An address is a name or an id, perhaps with `@team` or ` [reference]` after it."""
        bare = re.split(r"@| \[", address)[0] or address
        for thread in (bare, bare.removeprefix("agent-")):
            if thread in self._started_by or thread in self._texts:
                return self._name(thread)
        return _MAIN if bare == "team-lead" else bare

    def _add_delivered(self, line: _Line) -> None:
        to = self._name(line.thread)
        for address, text in delivered(said(line.blocks)):
            sender = self._addressed(address)
            if _squeezed(text) in self._own.get(sender, ()):
                continue
            self._talk.log.agents += [to, sender]
            self._talk.say(sender, text, to=to, private=True)
            if sender not in self._own and sender not in self._names.values():
                self._talk.gap(
                    f"the steps of {printable(sender)} are not in the log, but only its messages "
                    f"to {printable(to)}; audit its own session too"
                )

    def log(self, unknown: list[str]) -> Log:
        for kind in unknown:
            self._talk.skip(f"rows of the type {printable(kind)}")
        for line in self._lines:
            if line.by_model:
                self._add_reply(line)
                continue
            self._add_delivered(line)
            for result in (block for block in line.blocks if isinstance(block, Result)):
                failed = result.key in self._failed
                if result.key in self._starts and not failed:
                    self._add_answer(result, line)
                elif result.key not in self._messages and not self._talk.result(
                    result.key, result.content, failed, again=True
                ):
                    self._talk.skip("results without a tool call")
        self._talk.log.shows_calls = True
        return self._talk.finish()

    def _add_reply(self, line: _Line) -> None:
        sender, to = self._name(line.thread), None
        if line.thread in self._started_by:
            to = self._name(self._starts[self._started_by[line.thread]][1])
        elif line.thread:
            self._talk.gap(
                f"the call that started {printable(sender)} is not in the log, so its prompt is "
                "left out; give the session's own file, with its subagents' files in place"
            )
        self._talk.add(sender, [b for b in line.blocks if not isinstance(b, Call)], to, bool(to))
        for call in (block for block in line.blocks if isinstance(block, Call)):
            if self._add_message(sender, call):
                self._messages.add(call.key)
            else:
                self._talk.add(sender, [call])

    def _add_message(self, sender: str, call: Call) -> bool:
        """Whether the call is a message to another agent."""
        ran = self._thread_of.get(call.key, "") in self._texts
        if call.key in self._failed and not ran:
            return False
        if call.key in self._starts:
            to, text = self._names[call.key], _words(call)
            self._talk.log.agents += [sender, to]
            if not ran:
                self._talk.gap(
                    f"the steps of the subagent {printable(to)} are not in the log; keep its "
                    "agent-*.jsonl file where it was written"
                )
        elif call.tool == "SendMessage" and isinstance(call.arguments, dict):
            to = self._addressed(str(first_of(call.arguments, "to", "recipient") or "all"))
            if not (text := _words(call)):
                return False
        else:
            return False
        self._talk.say(sender, text or "", to=to, private=True)
        return True

    def _add_answer(self, result: Result, line: _Line) -> None:
        """The result repeats the subagent's last text, so it counts only when that is missing."""
        if line.outcome.get("status") in _NOT_ANSWERS:
            return
        own = "".join("".join(self._texts.get(self._thread_of.get(result.key, ""), ())).split())
        texts = (_TRAILER.sub("", b.text) for b in blocks_of(result.content) if isinstance(b, Text))
        answer = "\n".join(text for text in texts if "".join(text.split()) not in own)
        sender = self._names[result.key]
        self._talk.say(sender, answer.strip(), to=self._name(line.thread), private=True)
