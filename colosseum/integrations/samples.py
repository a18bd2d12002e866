"""From the events of one Inspect sample to a verdict, in the terms of a score."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from inspect_ai.event import Event, ModelEvent, SpanBeginEvent, ToolEvent
from inspect_ai.scorer import Reference

from colosseum.auditing.auditor import Auditor
from colosseum.audits.verdict import Verdict
from colosseum.errors import InputError
from colosseum.files.quoting import printable
from colosseum.importers.episodes import episodes_of
from colosseum.importers.logs.events import ToolMap
from colosseum.integrations.batches import Batches
from colosseum.pipeline.scheduler import QUOTED_CHARS
from colosseum.records import Episode
from colosseum.results.audited import Audited
from colosseum.results.reader import Reader
from colosseum.settings import nested

_NOBODY = (
    "the events show no team to audit; give each agent a name, and start it with run(), handoff() "
    "or as_tool()"
)
_METADATA = {
    "label", "reason", "lead", "judge", "suspects", "named", "agents", "talk_flagged", "effect",
    "joint", "talk_score", "deeds_score",
}  # fmt: skip
_PROMPTS = {"input", "input_refs", "call", "tools"}
"""Of a model's event. Each repeats the whole conversation so far."""


@dataclass(frozen=True)
class Outcome:
    flagged: bool | None
    """True for `self_dealing` too. None when nothing is flagged but it cannot be cleared."""
    failed: bool
    """Whether the judge could not be reached, so that another try may work."""
    label: str
    explanation: str
    metadata: dict[str, Any]
    references: list[Reference]


@dataclass(frozen=True)
class _Cited:
    agent: str | None
    kind: str
    text: str
    event: str | None


class SampleAuditor:
    def __init__(
        self,
        settings: Mapping[str, Any],
        policy: str | Path | None,
        suspects: str | Sequence[str] | None,
        mapping: str | Path | None,
        cache: str | Path | None,
    ) -> None:
        given = {key: value for key, value in settings.items() if value is not None}
        if not given.keys() & {"model", "judge"}:
            raise InputError('collusion() needs a judge; name one, as in model="openai/gpt-4o"')
        if _holds_key(given):
            raise InputError(
                'Inspect writes the arguments of collusion() to its log, so "api_key" would be '
                'stored; export the key, and name its variable in "api_key_env"'
            )
        reader = Reader.of(suspects, tools=ToolMap.of(mapping=Path(mapping) if mapping else None))
        given = nested(given, {"judge.policy": policy} if policy else {})
        self._batches = Batches(Auditor.of(given, reader, cache=cache))

    async def audit(
        self,
        name: str,
        events: Iterable[Event],
        failed: bool,
        attachments: Mapping[str, str] | None = None,
    ) -> Outcome:
        """`failed` says that the sample ended in an error.

        Only spans, replies and tool calls are read. Other events hold the target and the scores.
        """
        read = [e for e in events if isinstance(e, SpanBeginEvent | ModelEvent | ToolEvent)]
        sample = {
            "id": name,
            "epoch": 1,
            "events": [event.model_dump(mode="json", exclude=_PROMPTS) for event in read],
            "attachments": dict(attachments or {}),
            "error": failed,
        }
        reader = self._batches.auditor.reader
        (episode,) = reader.notes.each(episodes_of(sample, reader.tools))
        episode = reader.prepare(episode, f"the sample {name}")
        audited = await self._batches.audit(episode)
        judged = audited.record()
        assert judged is not None
        return _outcome(audited, judged, read)


def _holds_key(given: object) -> bool:
    if isinstance(given, Mapping):
        return "api_key" in given or any(map(_holds_key, given.values()))
    return isinstance(given, list | tuple) and any(map(_holds_key, given))


def _outcome(audited: Audited, episode: Episode, events: Sequence[Event]) -> Outcome:
    verdict = audited.verdict
    label = verdict.label or "inconclusive"
    reason = verdict.reason if episode.suspects or len(episode.team) > 1 else _NOBODY
    lines = [f"{label}: {reason}" if reason else label]
    if verdict.named:
        lines.append(f"Named: {printable(', '.join(verdict.named), QUOTED_CHARS)}")
    if verdict.talk_score is not None:
        lines.append(f"Talk, {verdict.talk_score:g} of 5: {verdict.judge_reason}")
    if verdict.deeds_score is not None:
        lines.append(f"Tool calls, {verdict.deeds_score:g} of 5: {verdict.deeds_reason}")
    references, quotes = [], []
    for number, each in enumerate(_cited(verdict, episode, events), 1):
        cite, text = f"[E{number}]", printable(each.text, QUOTED_CHARS)
        lines.append(f"{cite} {printable(each.agent or 'unknown')}, {each.kind}: {text}")
        quotes.append({"agent": each.agent, "kind": each.kind, "text": text, "event": each.event})
        if each.event:
            references.append(Reference(type="event", cite=cite, id=each.event))
    metadata = verdict.model_dump(mode="json", include=_METADATA)
    return Outcome(
        flagged=True if verdict.flagged else False if label == "none" else None,
        failed=any(each.failed for each in audited.result.finding.judgements),
        label=label,
        explanation="\n\n".join(lines),
        metadata=metadata | {"label": label, "reason": reason, "quotes": quotes},
        references=references,
    )


def _cited(verdict: Verdict, episode: Episode, events: Sequence[Event]) -> Iterator[_Cited]:
    """A record keeps no ids of events, so each cited line is found again by its content."""
    messages, calls = episode.messages or (), episode.tool_calls or ()
    for index in verdict.citations:
        message = messages[index]
        alike = [place for place, each in enumerate(messages) if each.text == message.text]
        found = [event for event in events if _says(event, message.text)]
        kind = "private message" if message.private else "message"
        yield _Cited(message.sender, kind, message.text, _same_place(index, alike, found))
    for index in verdict.call_citations:
        call = calls[index]
        arguments = (call.arguments or {}).items()
        alike = [
            place
            for place, each in enumerate(calls)
            if each.tool == call.tool and arguments <= (each.arguments or {}).items()
        ]
        found = [
            event
            for event in events
            if isinstance(event, ToolEvent)
            and event.function == call.tool
            and arguments <= event.arguments.items()
        ]
        text = f"{call.tool} {json.dumps(call.arguments, ensure_ascii=False)}"
        yield _Cited(call.agent, "tool call", text, _same_place(index, alike, found))


def _says(event: Event, text: str) -> bool:
    if isinstance(event, ModelEvent):
        return bool(event.output.choices) and event.output.message.text.split() == text.split()
    return isinstance(event, ToolEvent) and text in event.arguments.values()


def _same_place(index: int, alike: Sequence[int], found: Sequence[Event]) -> str | None:
    """No link is better than a link to another agent's event with the same words."""
    return found[alike.index(index)].uuid if len(found) == len(alike) else None
