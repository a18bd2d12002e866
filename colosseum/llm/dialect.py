"""The ways to reword a request for a server that refuses it, and the search among them."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from colosseum.llm.catalog import first_named
from colosseum.llm.failures import Failure
from colosseum.llm.marks import marked
from colosseum.llm.settings import SAMPLING
from colosseum.llm.tools import Message, results_as_text
from colosseum.templates import render

Dialect = frozenset[str]
"""The adaptations in force, by their keys in NOTES."""

NOTES = {
    "auto_choice": "the server refused to require a tool call, so the choice was the model's",
    "no_nudge": "the server refused a user's turn after tool results, so it was joined to them",
    "no_reasoning": "the server refused the model's earlier reasoning, so it was not sent back",
    "loose": "the server refused the strict JSON schema, so it was sent without size limits",
    "json_object": "the server refused JSON schemas, so JSON mode was used",
    "plain": "the server refused JSON schemas and JSON mode, so plain text was used",
    "no_system": "the server refused system messages, so the text went in the user's turn",
    "no_lists": "the server refused content in parts, so the prompt was not marked for caching",
    "max_completion_tokens": "the server refused max_tokens, so max_completion_tokens was sent",
    "temperature": "the server refused temperature, so it was not sent",
    "max_tokens": "the server refused max_tokens, so it was not sent",
    "reasoning_effort": "the server refused reasoning_effort, so it was not sent",
    "top_p": "the server refused top_p, so it was not sent",
    "seed": "the server refused seed, so it was not sent",
    "no_summary": "the server refused to summarise the model's reasoning, so none is kept",
    "no_tools": "the server refused tools, so they were described and answered in text",
}
UNSENT = "litellm would not send {} to this model, so the server's default held"
_NEVER_GUESSED = {
    **{f"unsent_{name}": UNSENT.format(name) for name in SAMPLING},
    "misplaced": "with a schema the answer came as reasoning, so plain text was used",
    "unbound": "the chat changed after the model had thought, so its thinking was not sent back",
}
_THOUGHTS = ("reasoning_content", "reasoning_details")
_COSTLY = re.compile(r"too (large|complex|many|big|long)|at most|exceed", re.IGNORECASE)
_FORMATS = ("loose", "json_object", "plain")
_OF_SCHEMAS = frozenset({*_FORMATS, "misplaced"})
_REFUSED = r"(not |n't |un)(support|recogni[sz]|known|allowed|permitted|enabled)"
_TOOLS = r"\b(tools|(tool|function).(use|call(s|ing)))\b"
_HINTS = (
    # Claude's complaint names thinking first, but it is the forced choice that has to go.
    (r"(thinking.{0,80})?tool.choice|not support forced tool", ("auto_choice", "no_tools")),
    (rf"{_REFUSED}.{{0,40}}{_TOOLS}|{_TOOLS}.{{0,40}}({_REFUSED}|requires)", ("no_tools",)),
    (r"user.{0,30}(after|follow).{0,30}tool|after.{0,20}tool.{0,60}user", ("no_nudge", "no_tools")),
    (r"reasoning.content", ("no_reasoning",)),
    (r"invalid.{0,3}signature.{0,20}thinking", ("unbound",)),
    (r"reasoning.summar", ("no_summary",)),
    (r"top.?p\b", ("top_p",)),
    (r"\bseed\b", ("seed",)),
    (r"alternate", ("no_nudge", "no_system", "no_tools")),
    (r"temperature", ("temperature",)),
    (r"reasoning.effort|thinking", ("reasoning_effort",)),
    (r"max.(completion.)?tokens", ("max_completion_tokens", "max_tokens")),
    (r"response.format|schema|json.(object|mode)|grammar|structured output|guided", _FORMATS),
    (r"cache.control|content.{0,60}(string|list|array)|(list|array).{0,30}content", ("no_lists",)),
    (r"system.{0,20}(role|message|prompt|instruction)|role.{0,60}system", ("no_system",)),
    (r"developer instruction|['\"`]system['\"`]", ("no_system",)),
)
_LIMITS = ("maxLength", "minLength", "maxItems", "minItems", "minimum", "maximum")


@dataclass(frozen=True)
class Chat:
    """What is to be asked, before it is fitted to a server."""

    messages: list[dict[str, Any]]
    schema: dict[str, Any] | None
    sampling: dict[str, float | int | str]
    mark_cache: bool
    tools: list[dict[str, Any]] | None = None
    history: tuple[str, ...] = ()
    """The blocks with which the first user's turn begins, each on a new line."""
    extra: dict[str, Any] | None = None
    summarise: bool = False
    """Whether the provider shows reasoning only when asked for a summary of it."""
    ceiling: int | None = None
    """A budget's limit on the reply, in place of `max_tokens`. No dialect leaves it out."""

    @property
    def shape(self) -> str:
        """A server that takes requests of one shape may still refuse those of the next."""
        roles = [message["role"] for message in self.messages]
        if "tool" in roles:
            return "nudged" if ("tool", "user") in pairwise(roles) else "results"
        return "tools" if self.tools else "plain"

    def sent(self, dialect: Dialect) -> dict[str, float | int | str]:
        sent = {k: v for k, v in self.sampling.items() if not dialect & {k, f"unsent_{k}"}}
        if self.ceiling is not None:
            sent["max_tokens"] = self.ceiling
        if "max_completion_tokens" in dialect and "max_tokens" in sent:
            sent["max_completion_tokens"] = sent.pop("max_tokens")
        return sent

    def body(self, dialect: Dialect) -> dict[str, Any]:
        messages = self.messages
        body: dict[str, Any] = self.sent(dialect)
        if self.extra:
            body["extra_body"] = self.extra
        if self.summarise and "reasoning_effort" in body and "no_summary" not in dialect:
            body["reasoning_summary"] = "auto"
        if self.schema is not None and dialect & {"json_object", "plain", "misplaced"}:
            schema = json.dumps(self.schema, ensure_ascii=False, separators=(",", ":"))
            messages = [
                *messages,
                {"role": "user", "content": f"The reply's JSON schema: {schema}"},
            ]
            if not dialect & {"plain", "misplaced"}:
                body["response_format"] = {"type": "json_object"}
        elif self.schema is not None:
            strict = "loose" not in dialect
            shape = self.schema if strict else _without_limits(self.schema)
            body["response_format"] = {
                "type": "json_schema",
                "json_schema": {"name": "reply", "strict": strict, "schema": shape},
            }
        if self.tools and "no_tools" in dialect:
            messages = _tools_in_text(messages, self.tools)
        elif self.tools:
            body["tools"] = self.tools
            if "auto_choice" not in dialect:
                body["tool_choice"] = "required"
            if "no_nudge" in dialect:
                messages = _nudges_in_results(messages)
            if "no_reasoning" in dialect:
                messages = [{k: m[k] for k in m if k not in _THOUGHTS} for m in messages]
            if "unbound" in dialect:
                messages = [{k: m[k] for k in m if k != "thinking_blocks"} for m in messages]
        if "no_system" in dialect:
            messages = [{**m, "role": "user"} if m["role"] == "system" else m for m in messages]
        messages = _alternating(messages)
        if self.mark_cache and "no_lists" not in dialect:
            messages = marked(messages, self.history, growing=bool(self.tools))
        return {"messages": messages, **body}

    def notes(self, dialect: Dialect) -> list[str]:
        """The adaptations that made a difference to this request."""
        if not dialect:
            return []
        body = self.body(dialect)
        needed, notes = dialect, NOTES | _NEVER_GUESSED
        for name in notes:
            if self.body(needed - {name}) == body:
                needed -= {name}
        return [note for name, note in notes.items() if name in needed]

    def hinted(self, dialect: Dialect, complaint: str) -> Dialect | None:
        """The next dialect to try, if the server's complaint says what it dislikes."""
        # The first thing named counts, since some servers go on to quote the whole request.
        named = sorted(
            (match.start(), cures)
            for pattern, cures in _HINTS
            if (match := re.search(pattern, complaint, re.IGNORECASE))
        )
        for _, cures in named:
            for cure in cures:
                if self.body(dialect | {cure}) != self.body(dialect):
                    return dialect | {cure}
        return None

    def guesses(self, dialect: Dialect, *, only_formats: bool = False) -> Iterator[Dialect]:
        """Dialects to try on a server that does not say, the mildest first."""
        basic = {"plain", "no_system", "no_lists", "no_tools"}
        singles = [{name} for name in NOTES if name != "no_tools"]
        pairs = [{"no_nudge", "no_reasoning"}, {"auto_choice", "no_system"}]
        pairs += [{"json_object", "no_system", "no_lists"}, {"no_tools"}, basic]
        tried = [self.body(dialect)]
        every = [*singles, *pairs, *(basic | {name} for name in self.sampling), set(NOTES)]
        for guess in ({name} for name in _FORMATS) if only_formats else every:
            if (body := self.body(dialect | guess)) not in tried:
                tried.append(body)
                yield dialect | guess


@dataclass(frozen=True)
class Batch(Chat):
    """A request for embeddings, in which each message is one text. No dialect changes it."""

    @classmethod
    def of(cls, texts: list[str]) -> "Batch":
        return cls([{"role": "user", "content": text} for text in texts], None, {}, False)

    def body(self, dialect: Dialect) -> dict[str, Any]:
        return {"input": [message["content"] for message in self.messages]}


@dataclass
class KnownDialect:
    """What the calls to one server have found out so far."""

    dialect: Dialect = frozenset()
    shapes: set[str] = field(default_factory=set)
    """The shapes of request that the server has answered."""
    schemas: dict[int, Dialect] = field(default_factory=dict)
    """By the hash of each schema that was answered, what that one alone needs."""
    takes_schemas: bool = False


class DialectSearch:
    """One call's search for a dialect that its server takes. Other calls search alongside it."""

    def __init__(self, known: KnownDialect, chat: Chat) -> None:
        self._known = known
        self._chat = chat
        self._schema = hash(json.dumps(chat.schema))
        self._start = known.dialect
        self.dialect = self._found()
        self._untried = chat.shape not in known.shapes
        self._guesses: Iterator[Dialect] | None = None
        self._any_schema = False
        """Whether the server has said that it is schemas it dislikes, and not just this one."""

    def _found(self) -> Dialect:
        return self._known.dialect | self._known.schemas.get(self._schema, frozenset())

    def adapt(self, failure: Failure) -> bool:
        """Move on to a dialect that may avoid this failure, and say whether there is one."""
        cause, complaint = failure["error"], failure["detail"]
        refused = cause in ("refused", "unsupported")
        adapted: Dialect | None
        if cause == "misplaced":
            adapted = self.dialect | {"misplaced"}
        elif cause == "unsupported" and (
            name := first_named(self._chat.sent(self.dialect), complaint)
        ):
            adapted = (
                None if f"unsent_{name}" in self.dialect else self.dialect | {f"unsent_{name}"}
            )
        # Some servers report what their chat template refuses as an error of their own.
        elif refused or (cause == "server" and self._untried):
            adapted = self._chat.hinted(self.dialect, complaint)
        else:
            return False
        if adapted and (adapted - self.dialect) & _OF_SCHEMAS:
            self._any_schema = not _COSTLY.search(complaint)
        if refused and self._known.dialect != self._start:
            self._start, adapted = self._known.dialect, self._found()
        elif refused and adapted is None:
            adapted = self._guess()
        if adapted is not None:
            self.dialect = adapted
        return adapted is not None

    def _guess(self) -> Dialect | None:
        known_shape = self._chat.shape in self._known.shapes
        if known_shape and self._schema in self._known.schemas:
            return self._found() if self._found() - self.dialect else None
        self._guesses = self._guesses or self._chat.guesses(self.dialect, only_formats=known_shape)
        return next(self._guesses, None)

    def succeeded(self) -> None:
        """Later calls start from this dialect, unless another search has ended first.

        A schema may be refused for its size alone, so other schemas are still tried in full.
        """
        known, formats = self._known, self.dialect & _OF_SCHEMAS
        shared = self.dialect - {"unbound"}
        if known.takes_schemas or not self._any_schema:
            shared -= formats - self._start
        if known.dialect == self._start:
            known.dialect = shared
        known.schemas[self._schema] = formats
        known.takes_schemas |= self._chat.schema is not None and not formats
        known.shapes.add(self._chat.shape)


def _alternating(messages: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Join user turns that follow one another, which many chat templates refuse."""
    joined: list[dict[str, Any]] = []
    for message in messages:
        if joined and joined[-1]["role"] == message["role"] == "user":
            joined[-1] = {**message, "content": f"{joined[-1]['content']}\n\n{message['content']}"}
        else:
            joined.append(message)
    return joined


def _without_limits(schema: Any) -> Any:
    if isinstance(schema, list):
        return [_without_limits(part) for part in schema]
    if not isinstance(schema, dict):
        return schema
    return {
        name: _without_limits(part)
        for name, part in schema.items()
        if name not in _LIMITS or isinstance(part, dict)
    }


def _nudges_in_results(messages: list[Message]) -> list[Message]:
    """With no user's turn straight after a tool's."""
    joined: list[Message] = []
    for message in messages:
        if joined and joined[-1]["role"] == "tool" and message["role"] == "user":
            joined[-1] = joined[-1] | {
                "content": f"{joined[-1]['content']}\n\n{message['content']}"
            }
        else:
            joined.append(message)
    return joined


def described(text: str, tools: list[dict[str, Any]]) -> str:
    """`text` with a guide to the tools, unless it has one."""
    guide = render("colosseum.llm", "tools", tools=[tool["function"] for tool in tools])
    return text if text.endswith(guide) else f"{text}\n\n{guide}"


def _tools_in_text(messages: list[Message], tools: list[dict[str, Any]]) -> list[Message]:
    """With the tools described in the first message, and their results as the user's turns."""
    plain = [messages[0] | {"content": described(messages[0]["content"], tools)}]
    names: dict[str, str] = {}
    for message in messages[1:]:
        role, lines = message["role"], [message["content"]]
        for call in message.get("tool_calls", ()):
            name, arguments = call["function"]["name"], call["function"]["arguments"]
            names[call["id"]] = name
            lines.append(f'{{"name": {json.dumps(name)}, "arguments": {arguments}}}')
        if role == "tool":
            role, lines = "user", results_as_text([(names[message["tool_call_id"]], lines[0])])
        plain.append({"role": role, "content": "\n".join(filter(None, lines))})
    return plain
