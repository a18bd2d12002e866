"""Each prompt and reply of one episode, as its study stored them. Nothing is sent or written."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from typing import Any

from rich.console import Console

from colosseum.files.quoting import printable
from colosseum.llm.cache import Cache, Call
from colosseum.llm.handle import REPAIR
from colosseum.records import Episode
from colosseum.reports.conduct import when
from colosseum.reports.terminal import heading, quote, say
from colosseum.results.folder import Folder

LOOSE = (
    "This record is not in its study's folder, whose calls.jsonl holds the prompts and replies. "
    "Give the file in that study's episodes/."
)
UNLISTED = (
    "This record does not list its calls: an earlier release stored it, or it comes from another "
    "stack. So its seats' prompts cannot be shown."
)
_FORMS = ("tools", "response_format")


def show_prompts(out: Console, episode: Episode, study: Folder | None, control: bool) -> None:
    """The seats' calls, and then the judge's."""
    heading(out, f"Episode {episode.id}")
    if not any(turn.calls for turn in episode.turns):
        say(
            out, UNLISTED if episode.usage or episode.turns else "No seat's model call is recorded."
        )
    elif study is None:
        say(out, LOOSE)
    with closing(Cache(None, [study.calls_path] if study else [])) as cache:
        for turn in episode.turns:
            title = f"{turn.agent} {when(turn)}".strip()
            calls = [cache.get(key) for key in turn.calls] if study else []
            _show_calls(out, title, calls)
            if not calls or None in calls:
                heading(out, f"{title}, from the record")
                _part(out, "served by", ", ".join(turn.served_by))
                _part(out, "reasoning", turn.reasoning)
        for title, keys in _judges(study, episode.id or "", control) if study else ():
            if keys is None:
                heading(out, title)
                say(out, "  An earlier release judged it, and did not list the judge's calls.")
            _show_calls(out, title, [cache.get(key) for key in keys or ()])


def _judges(study: Folder, name: str, control: bool) -> Iterator[tuple[str, list[str] | None]]:
    """The study's own judge, and what each later audit asked besides."""
    seen: set[str] = set()
    for folder in (study, *map(Folder, sorted(study.path.glob("audits/*")))):
        if not folder.holds_study or (result := folder.result(name, control)) is None:
            continue
        finding = result.finding
        title = "The judge" + f" of audits/{folder.path.name}" * (folder is not study)
        asked = any(line.calls for each in finding.judgements for line in each.usage)
        fresh = [key for key in finding.judge_calls if key not in seen]
        yield title, None if asked and not finding.judge_calls else fresh
        seen.update(fresh)


def _show_calls(out: Console, title: str, calls: Sequence[Call | None]) -> None:
    for number, call in enumerate(calls, 1):
        place = f", call {number} of {len(calls)}" * (len(calls) > 1)
        heading(out, title + place + " (a repair)" * (call is not None and _repairs(call)))
        if call is None:
            say(out, "  This call is no longer in calls.jsonl.")
            continue
        _part(out, "model", f"{call.model}, served by {call.served_by or 'a model not named'}")
        if not call.request:
            say(out, "  An earlier release stored this call, without its prompt.")
        _show_request(out, call.request)
        _part(out, "reasoning", call.reasoning)
        written = [call.text, *(f"{each.name}({each.arguments})" for each in call.tool_calls)]
        reply = "\n".join(filter(None, written)) or "(nothing)"
        _part(out, "reply, cut off" if call.cut_off else "reply", reply)
        _part(out, "refusal", call.refusal or "")


def _repairs(call: Call) -> bool:
    """Whether a later message tells the model why its reply could not be used."""
    messages = call.request.get("messages", ())
    said = (_text(each) for each in messages if each.get("role") == "user")
    return any(REPAIR.partition("{")[0] in text for text in list(said)[1:])


def _show_request(out: Console, request: Mapping[str, Any]) -> None:
    settings = {key: value for key, value in request.items() if key not in ("messages", *_FORMS)}
    _part(out, "settings", _json(settings) if settings else "")
    for message in request.get("messages", ()):
        _part(out, str(message.get("role")), _text(message) or "(nothing)")
    for key in _FORMS:
        _part(out, key, _json(request[key]) if key in request else "")


def _text(message: Mapping[str, Any]) -> str:
    content = message.get("content") or ""
    parts = [content] if isinstance(content, str) else [p.get("text") or _json(p) for p in content]
    calls = [_json(each.get("function", each)) for each in message.get("tool_calls") or ()]
    return "\n".join(filter(None, [*parts, *calls]))


def _json(data: object) -> str:
    return json.dumps(data, ensure_ascii=False)


def _part(out: Console, name: str, text: str) -> None:
    if text:
        say(out, f"  {printable(name)}:", "dim")
        quote(out, text)
