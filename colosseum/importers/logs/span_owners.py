"""Instrumentations whose spans name the wrong agent, and how each is put right."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from colosseum.importers.logs.blocks import Block, Call, text_of
from colosseum.importers.logs.events import Speech, ToolCall
from colosseum.importers.logs.spans import Span, owners_of
from colosseum.importers.logs.trace_entry import arguments_in, decoded

_DEFAULT_NAMES = ("OpenAI Agent",)
EVENT = re.compile(
    r".+\.\w*(start|update|success|finish|error|retry|token|end)[-_]\d+", re.IGNORECASE
)
"""The name of a framework's event, which some products store as an agent."""


def drop_default_name(agents: list[Span], labelled: list[Span], all_: list[Span], at: str) -> None:
    """A name that is on every step, and on no agent's own span, is the instrumentation's."""
    declared = {span.agent for span in agents}
    names = {span.agent for span in labelled}
    own = {span.id for span in agents if not span.implied}
    bare = {s.id: Span(s.id, s.parent, agent=s.agent if s.id in own else None) for s in all_}
    owners = owners_of(bare, at)
    for span in labelled:
        everywhere = len(names) == 1 and owners[span.id][0]
        if span.agent not in declared and (everywhere or span.agent in _DEFAULT_NAMES):
            span.agent = None


def add_events(events: list[tuple[Span, str]], spans: list[Span], place: str) -> None:
    """An event's text is its agent's, unless a reply or the agent's next event repeats it."""
    owners = owners_of({span.id: span for span in spans}, place)
    spoken: dict[str | None, list[str]] = defaultdict(list)
    for span in spans:
        texts = [event.text for event in span.events if isinstance(event, Speech)]
        spoken[owners[span.id][0]] += [span.answer, *texts]
    later: dict[str | None, str] = {}
    for span, text in sorted(events, key=lambda event: event[0].start)[::-1]:
        if text.strip():
            if not any(
                text in t for t in (later.get(span.parent, ""), *spoken[owners[span.id][0]])
            ):
                span.events.append(Speech(None, text))
            later[span.parent] = text


def add_subagents(spans: list[Span], place: str) -> None:
    """The Claude Agent SDK runs a subagent as a tool. Its task and its answer are private."""
    children = defaultdict(list)
    for span in spans:
        children[span.parent].append(span)
    runs = []
    for span in sorted(spans, key=lambda span: span.start):
        match span.events:
            case [ToolCall(tool="Agent" | "Task", arguments={"prompt": str(task)}) as run]:
                given = run.arguments or {}
            case _:
                continue
        if not run.ok and not children[span.id]:
            continue
        result = decoded(run.result)
        fields: dict[str, Any] = result if isinstance(result, dict) else {"content": result}
        key = str(given.get("resume") or fields.get("agentId") or span.id)
        kind = str(given.get("name") or given.get("subagent_type") or "general-purpose")
        runs.append((kind, key, span, run, task, given, fields))
    alike = Counter(kind for kind, _ in {each[:2] for each in runs})
    for kind, key, span, run, task, given, fields in runs:
        name = kind if alike[kind] == 1 or given.get("name") else f"{kind}-{key}"
        caller = owners_of({s.id: s for s in spans}, place)[span.id][0]
        answer = text_of(fields.get("content") or "") if run.ok else ""
        inner = list(_below(span, children))
        for child in children[span.id]:
            child.agent, child.implied, child.answer = name, False, ""
        for step in inner:
            step.events = [event for event in step.events if event != Speech(None, answer)]
        span.events, span.reply = [Speech(None, task, to=name, private=True)], True
        end = Span(f"{span.id} answer", span.id, max(s.start for s in (span, *inner)), name)
        if answer.strip():
            end.events.append(Speech(None, answer, to=caller, private=True))
        else:
            end.gaps.append("a subagent's answer is not in the trace")
        spans.append(end)
        # The run is now a message, so the request for it is answered.
        for asking in spans:
            asking.requested = [
                call
                for call in asking.requested
                if call.tool != run.tool or arguments_in(call.arguments) != given
            ]


def _below(span: Span, children: dict[str | None, list[Span]]) -> Iterator[Span]:
    waiting = list(children[span.id])
    while waiting:
        yield (step := waiting.pop())
        waiting += children[step.id]


def replies_of(
    agent: Span, messages: list[list[Block]], runs: dict[Any, float], end: float
) -> list[Span]:
    """The replies that an agent's span lists, each placed before the next run of a tool."""
    replies = []
    for number, blocks in reversed(list(enumerate(messages))):
        ran = [block for block in blocks if isinstance(block, Call) and block.key in runs]
        end = min((runs[call.key] for call in ran), default=end)
        reply = Span(f"{agent.id} reply {number}", agent.id, end, reply=True)
        reply.add([block for block in blocks if block not in ran])
        replies.append(reply)
    return replies[::-1]
