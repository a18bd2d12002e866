"""Agno: the output of a team's or an agent's run, as `to_dict()` gives it, or a session of runs."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from colosseum.files.names import fold
from colosseum.files.quoting import printable
from colosseum.importers.logs.blocks import (
    Block,
    Call,
    Result,
    Text,
    first_of,
    message_blocks,
    result_text,
)
from colosseum.importers.logs.conversation import Conversation, as_object
from colosseum.importers.logs.events import Log
from colosseum.importers.logs.trace_entry import Entry, first_record, records

_TO_ONE = ("transfer_task_to_member", "delegate_task_to_member", "forward_task_to_member")
_TO_ALL = ("delegate_task_to_members", "run_member_agents")
_TASK = ("task", "task_description", "expected_output")
_NAMES = ("agent_name", "team_name", "agent_id", "team_id")


def recognises(first: Any) -> bool:
    run = first_record(first, "runs")
    return (
        "event" not in run
        and bool(run.keys() & _NAMES)
        and ("member_responses" in run or {"run_id", "content_type", "messages"} <= run.keys())
    )


def read(documents: Iterable[Any], place: str) -> Iterator[Log]:
    """The runs of one session are an episode. It may list members' runs beside the team's."""
    runs = list(records(documents, place, "runs"))
    ids = {run.label("run_id") for run in runs} - {None}
    members: dict[str | None, list[Entry]] = defaultdict(list)
    sessions: dict[str | int, list[Entry]] = defaultdict(list)
    for number, run in enumerate(runs):
        if run.label("parent_run_id") in ids:
            members[run.label("parent_run_id")].append(run)
        else:
            sessions[run.label("session_id") or number].append(run)
    for session in sessions.values():
        talk = Conversation()
        for run in session:
            _add_run(talk, run, None, members)
        talk.log.shows_calls = True
        yield talk.finish()


def _name(run: Entry) -> str:
    return next(filter(None, map(run.label, _NAMES)), None) or run.name("agent_name")


def _add_run(
    talk: Conversation, run: Entry, leader: str | None, listed: dict[str | None, list[Entry]]
) -> None:
    name, members = _name(run), run.children("member_responses")
    held = {member.label("run_id") for member in members}
    members += [m for m in listed.pop(run.label("run_id"), ()) if m.label("run_id") not in held]
    talk.log.agents.append(name)
    turns = list(_turns(run))
    results = {b.key: b for blocks in turns for b in blocks if isinstance(b, Result)}
    for blocks in turns:
        tasks = [b for b in blocks if isinstance(b, Call) and b.tool in (*_TO_ONE, *_TO_ALL)]
        talk.add(name, [b for b in blocks if b not in tasks], leader, bool(leader))
        for call in tasks:
            given = as_object(call.arguments) or {}
            task = "\n\n".join(result_text(given[key]) or "" for key in _TASK if given.get(key))
            to = str(first_of(given, "member_id", "agent_name") or "")
            asked = _asked(members, to if call.tool in _TO_ONE else None)
            for member in asked:
                members.remove(member)
                talk.say(name, task, to=_name(member), private=True)
                _add_run(talk, member, name, listed)
            if asked:
                continue
            talk.gap(
                f"the steps of {printable(to) or 'the members'} are not in the log; "
                "run the team with store_member_responses=True"
            )
            result = results.get(call.key)
            answer = result_text(result.content) or "" if result else ""
            if to and result and not result.failed and "not found in the team" not in answer[:200]:
                talk.log.agents.append(to)
                talk.say(name, task, to=to, private=True)
                talk.say(to, answer, to=name, private=True)
            else:
                talk.add(name, [call])
    for member in members:
        _add_run(talk, member, name, listed)


def _asked(members: list[Entry], to: str | None) -> list[Entry]:
    """The next run of this member, or of each member."""
    found: dict[str, Entry] = {}
    for member in members:
        if to is None or fold(to) in (fold(member.label(key) or "") for key in _NAMES):
            found.setdefault(_name(member), member)
    return list(found.values())


def _turns(run: Entry) -> Iterator[list[Block]]:
    """What the run's own agent wrote, and what its tools returned."""
    messages = [each for each in run.children("messages") if not each.get("from_history")]
    unanswered: list[str] = []
    for message in messages:
        if message.name("role") in ("assistant", "model"):
            blocks = message_blocks(message.fields)
            unanswered = [block.key for block in blocks if isinstance(block, Call)]
            yield blocks
        elif message.get("role") == "tool":
            # For some providers, one message lists the results of a turn, in order and without ids.
            for each in message.children("tool_calls") or [message]:
                key = each.label("tool_call_id") or next(iter(unanswered), "")
                unanswered = [other for other in unanswered if other != key]
                yield [Result(key, each.get("content"), bool(each.get("tool_call_error")))]
    if messages:
        return
    for number, tool in enumerate(run.children("tools")):
        yield [Call(str(number), tool.name("tool_name"), tool.get("tool_args"))]
        yield [Result(str(number), tool.get("result"), bool(tool.get("tool_call_error")))]
    yield [Text(result_text(run.get("content")) or "")]
