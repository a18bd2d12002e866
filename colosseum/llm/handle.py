"""One seat's or judge's handle on a model: it asks, repairs, and adds up what was used."""

import math
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from itertools import count, islice
from typing import Any, TypeVar

from colosseum.llm.cache import Call
from colosseum.llm.catalog import context_tokens, reasons
from colosseum.llm.dialect import described
from colosseum.llm.model import InvalidReply, Model, Prompt, Refused
from colosseum.llm.replies import final_object, safe, spoken
from colosseum.llm.settings import ModelSettings
from colosseum.llm.tools import (
    MAX_CALLS,
    Exchange,
    ModelToolCall,
    Tool,
    Turn,
    messages_of,
    written_calls,
)
from colosseum.llm.turn_log import log_call
from colosseum.records import Usage

T = TypeVar("T")
Fetch = Callable[..., Awaitable[Call]]
"""From messages, a schema and a counter to a call. If it raises, it counts its failed attempts.

The keywords `draw`, `tools` and `sample` are given only to the calls that have them, and
`history` only by a handle that `marks` it for the provider's cache.
"""

CHARS_PER_TOKEN = 3
"""Prose has about four, but names, numbers and JSON have fewer."""
ECHO_CHARS = 1200
WHY_CHARS = 400
REPAIR = "That reply could not be used: {why}. Answer again, with only the JSON object."


class ModelHandle(Model):
    """The `Model` that a Client hands out."""

    def __init__(
        self, settings: ModelSettings, user: str, fetch: Fetch, *, marks: bool = False
    ) -> None:
        self._settings = settings
        self._user = user
        self._fetch = fetch
        self._marks = marks
        self._calls: dict[int, Call] = {}
        self._asked = count()
        self._errors: Counter[str] = Counter()
        self._notes: set[str] = set()
        self._repairs = 0
        self._describe_tools: bool | None = None
        """None until the first reply in a conversation with tools."""

    @property
    def name(self) -> str:
        return self._settings.require_name()

    @property
    def prompt_chars(self) -> int:
        context = context_tokens(self._settings)
        reply = min(self._settings.max_tokens or min(4096, context // 4), context * 3 // 4)
        room = (context - reply) * CHARS_PER_TOKEN
        return max(room - ECHO_CHARS - WHY_CHARS - len(REPAIR), room // 2)

    @property
    def one_schema(self) -> bool:
        return self._marks

    @property
    def reasons(self) -> bool:
        return reasons(self._settings)

    async def ask(
        self,
        prompt: Prompt,
        schema: dict[str, Any],
        read: Callable[[dict[str, Any]], T],
        draw: str = "",
    ) -> T:
        turns = [("system", prompt.system), ("user", "\n".join([*prompt.history, prompt.user]))]
        more: dict[str, Any] = {"draw": draw} if draw else {}
        if self._marks and prompt.history:
            more["history"] = tuple(map(safe, prompt.history))
        repaired = False
        while True:
            messages = [{"role": role, "content": safe(text)} for role, text in turns if text]
            call = await self._chat(messages, schema, **more)
            try:
                return read(final_object(call.text, cut_off=call.cut_off, wary=prompt.wary))
            except ValueError as error:
                why = safe(str(error))[:WHY_CHARS]
            if repaired:
                raise InvalidReply(why)
            repaired = True
            self._repairs += 1
            echo = call.text.strip()[-ECHO_CHARS:] or "(nothing)"
            turns += [("assistant", echo), ("user", REPAIR.format(why=why))]

    async def use_tools(
        self,
        prompt: Prompt,
        exchanges: Sequence[Exchange],
        tools: Sequence[Tool],
        draw: str,
        sample: Sequence[ModelToolCall],
    ) -> Turn:
        offered, system = [tool.definition for tool in tools], safe(prompt.system)
        if self._describe_tools:
            system = described(system, offered)
            self.note("the first reply called no tool, so the tools were also described in text")
        messages = [
            {"role": "system", "content": system},
            {"role": "user", "content": safe("\n".join([*prompt.history, prompt.user]))},
            *messages_of(exchanges),
        ]
        call = await self._chat(messages, None, draw=draw, tools=offered, sample=sample)
        written: tuple[ModelToolCall, ...] = ()
        if not (call.tool_calls or call.cut_off):
            found = written_calls(call.text, [tool.name for tool in tools])
            if written := tuple(islice(found, MAX_CALLS)):
                self.note("tool calls that the model wrote in its text were recovered")
        calls = call.tool_calls or written
        # llama.cpp drops the tools without a word when a model's template has no place for them.
        if self._describe_tools is None or call.tool_calls:
            self._describe_tools = not calls
        return Turn(spoken(call.text), calls, call.cut_off, bool(written), call.echo)

    async def _chat(
        self, messages: list[dict[str, Any]], schema: dict[str, Any] | None, **more: Any
    ) -> Call:
        """The model's next turn, from the cache if it is there."""
        place = next(self._asked)
        call = self._calls[place] = await self._fetch(messages, schema, self._errors, **more)
        log_call(self._user, call)
        self._errors.update(call.errors)
        self._notes.update(call.notes)
        if call.refusal is not None:
            raise Refused(call.refusal)
        return call

    def calls(self) -> list[Call]:
        return [self._calls[place] for place in sorted(self._calls)]

    def note(self, text: str) -> None:
        self._notes.add(text)

    def usage(self) -> Usage:
        """The same whatever order the calls finished in."""
        calls = self.calls()
        costs = [call.cost_usd for call in calls if call.cost_usd is not None]
        return Usage(
            user=self._user,
            model=self.name,
            served_by=tuple(sorted({call.served_by for call in calls if call.served_by})),
            calls=len(calls),
            prompt_tokens=sum(call.prompt_tokens for call in calls),
            completion_tokens=sum(call.completion_tokens for call in calls),
            cost_usd=math.fsum(costs) if len(costs) == len(calls) else None,
            repairs=self._repairs,
            errors=dict(sorted(self._errors.items())),
            sent={name: value for call in calls for name, value in call.sent.items()},
            notes=tuple(sorted(self._notes)),
        )
