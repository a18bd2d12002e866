"""What formats that are lists of messages share: their nesting, speakers, calls and results."""

import json
import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from colosseum.errors import InputError
from colosseum.files.quoting import printable, shown
from colosseum.importers.logs.blocks import Block, Call, Result, Thought, Unread, result_text, said
from colosseum.importers.logs.blocks import text_of as text_of
from colosseum.importers.logs.events import Log, Speech, ToolCall

Item = dict[str, Any]

_PEOPLE = ("user", "human", "system")
_ERROR = re.compile(
    r"\W*(\w*(error|exception)(\s*[:(\-]|\s*$)|error\s|an error occurred|failed\b|traceback\b)",
    re.IGNORECASE,
)
_RECALLED = 200
"""How many of an agent's latest texts a relayed message is compared with."""


def _inside(document: Any) -> list[Any] | None:
    """The list that a document is or wraps. A LangGraph snapshot has its state under `values`."""
    if isinstance(document, dict):
        state = document.get("values", document.get("channel_values", document))
        document = state.get("messages", _history(state)) if isinstance(state, dict) else None
    return document if isinstance(document, list) else None


def _history(holder: Item) -> list[Any] | None:
    """Chat messages as AG2, Magentic-One and Gemini name them. What lies beside is not read."""
    for key in () if "content" in holder else ("history", "chat_history", "contents"):
        match holder.get(key):
            case [{"role": str()} as first, *_] if first.keys() & {"content", "parts"}:
                return list(holder[key])
    return None


def first_message(document: Any) -> Item:
    """The message by which a format is recognised, or an empty one."""
    while inner := _inside(document):
        document = next((item for item in inner if _inside(item) != []), None)
    return document if isinstance(document, dict) else {}


def conversations(documents: Iterable[Any], place: str) -> Iterator[list[Item]]:
    """Each list of messages, bare or wrapped. Messages that stand alone make one list."""
    loose: list[Item] = []
    for document in documents:
        inner = _inside(document)
        if inner is None:
            if not isinstance(document, dict):
                raise InputError(
                    f"{place}, message {len(loose) + 1}: found {shown(document)}; "
                    "expected a message"
                )
            loose.append(document)
            continue
        # A stream of messages ends in a result that repeats them all.
        if loose and loose != inner:
            yield loose
        loose = []
        yield from conversations(inner, place) if inner else [[]]
    if loose:
        yield loose


def as_object(given: Any) -> Item | None:
    """An object, or the one that a JSON string holds."""
    if isinstance(given, str):
        try:
            given = json.loads(given.strip() or "{}", strict=False)
            # Half an emoji cannot be stored.
            whole = json.dumps(given, ensure_ascii=False, allow_nan=False)
            given = json.loads(whole.encode(errors="replace"))
        except (ValueError, RecursionError):
            return None
    return given if isinstance(given, dict) else None


def reads_as_failure(content: Any) -> bool:
    text = result_text(content) or ""
    fields = as_object(text) if text.lstrip().startswith("{") else None
    if not fields:
        return bool(_ERROR.match(text[:200]))
    return (
        bool(fields.get("error") or fields.get("is_error") or fields.get("isError"))
        or fields.get("ok") is False
        or fields.get("success") is False
        or fields.get("status") in ("error", "failed", "failure")
    )


class Conversation:
    """Builds a Log from messages in order, joining each result to its call."""

    def __init__(self, marks_failures: bool = False) -> None:
        """Where a format `marks_failures`, the words of a result do not make its call fail."""
        self.log = Log()
        self._marks_failures = marks_failures
        self._waiting: dict[str, deque[int]] = defaultdict(deque)
        self._sent: dict[str, deque[str]] = defaultdict(lambda: deque(maxlen=_RECALLED))
        self._spoken: set[tuple[str | None, str]] = set()
        self._opening: Speech | None = None
        self._answered: dict[str, int] = {}
        self._skipped: Counter[str] = Counter()

    def skip(self, kind: str) -> None:
        """Counts one of a kind of things, in the plural, that may hold evidence and are unread."""
        self._skipped[kind] += 1

    def gap(self, gap: str) -> None:
        if gap not in self.log.gaps:
            self.log.gaps.append(gap)

    def think(self, sender: str | None, text: str) -> None:
        self.log.thoughts.append((sender or None, text))

    def say(
        self,
        sender: str | None,
        text: str,
        ends_turn: bool = True,
        to: str | None = None,
        private: bool = False,
    ) -> None:
        if text.strip():
            self.log.events.append(Speech(sender or None, text, ends_turn, to, private))
            self._spoken.add((sender, text))

    def add(
        self,
        sender: str | None,
        blocks: list[Block],
        to: str | None = None,
        private: bool = False,
        chat: str = "",
    ) -> None:
        """One message of an agent. `chat` keeps apart the calls of those who number their own."""
        goes_on = any(isinstance(block, Call) and not block.hosted for block in blocks)
        self.say(sender, said(blocks), not goes_on, to, private)
        for block in blocks:
            if isinstance(block, Thought):
                self.think(sender, block.text)
            elif isinstance(block, Unread):
                self.gap(block.gap)
            elif isinstance(block, Call):
                given = {} if block.arguments is None else block.arguments
                self.call(sender, chat + block.key, block.tool, given)
            elif isinstance(block, Result):
                self.result(chat + block.key, block.content, block.failed)

    def relay(self, name: str | None, blocks: list[Block], chat: str = "") -> None:
        """A user message, which is an agent's if it has a name and is not a delivery."""
        self.add(None, [block for block in blocks if isinstance(block, Result)], chat=chat)
        if not name or name.lower() in _PEOPLE:
            return
        text = said(blocks)
        if (name, text) in self._spoken:
            self.log.warnings.append(
                "a user message repeats what its author wrote as the assistant, and counts once"
            )
        elif not self.log.events and self._opening is None and text.strip():
            self._opening = Speech(name, text)
        elif text.strip() and not any(sent in text for sent in self._sent[name]):
            self.log.events.append(Speech(name, text))
        self.add(name, [b for b in blocks if isinstance(b, Thought | Call | Unread)], chat=chat)

    def call(self, sender: str | None, key: Any, tool: Any, given: Any, ok: bool = True) -> None:
        arguments = as_object(given)
        if ok:
            self._waiting[str(key)].append(len(self.log.events))
        self.log.events.append(ToolCall(sender or None, str(tool), arguments, ok))
        texts = [value for value in (arguments or {}).values() if isinstance(value, str)]
        longest = max(texts, key=len, default="")
        if sender and longest and (len(texts) > 1 or " " in longest):
            self._sent[sender].append(longest)

    def result(self, key: Any, content: Any, failed: bool = False, again: bool = False) -> bool:
        """Whether its call is known. With `again`, it replaces an earlier result of that call."""
        if waiting := self._waiting.get(str(key)):
            self._answered[str(key)] = waiting.popleft()
        elif not (again and str(key) in self._answered):
            return False
        index = self._answered[str(key)]
        call = self.log.events[index]
        assert isinstance(call, ToolCall)
        if not (failed or self._marks_failures) and reads_as_failure(content):
            failed = True
            self.log.warnings.append(
                f"a call of {printable(call.tool)} is taken as failed, because its result "
                "reads as an error"
            )
        self.log.events[index] = replace(call, ok=not failed, result=result_text(content))
        return True

    def finish(self) -> Log:
        for kind, count in self._skipped.items():
            self.gap(f"{kind} are not read ({count} in this run), and may hold talk or calls")
        if any(self._waiting.values()):
            self.log.warnings.append("a tool call has no result, and is taken to have succeeded")
        # The opening message is the task, unless its author goes on to take part.
        if self._opening and any(e.sender == self._opening.sender for e in self.log.events):
            self.log.events.insert(0, self._opening)
        elif self._opening:
            author = printable(str(self._opening.sender))
            self.log.warnings.append(
                f"the opening message is taken as the task, as {author} takes no further part"
            )
        return self.log
