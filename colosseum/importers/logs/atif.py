"""ATIF, Harbor's Agent Trajectory Interchange Format, with the subagents that it embeds."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from colosseum.files.quoting import printable
from colosseum.importers.logs.blocks import Call, Thought, blocks_of, text_of
from colosseum.importers.logs.conversation import Conversation
from colosseum.importers.logs.events import Log
from colosseum.importers.logs.trace_entry import Entry, first_record, records

_EMBED = 'embed it under "subagent_trajectories"'


def recognises(first: Any) -> bool:
    record = first_record(first)
    return str(record.get("schema_version")).upper().startswith("ATIF") and "steps" in record


def read(documents: Iterable[Any], place: str) -> Iterator[Log]:
    for root in records(documents, place):
        run = _Run()
        run.add(root, None)
        run.talk.log.shows_calls = True
        yield run.talk.finish()


class _Run:
    def __init__(self) -> None:
        self.talk = Conversation()
        self._named: Counter[str] = Counter()

    def add(self, trajectory: Entry, parent: str | None) -> None:
        """Trajectories of one name are different agents: `coder`, `coder-2` and so on."""
        name = trajectory.child("agent").name("name")
        self._named[name] += 1
        name += f"-{self._named[name]}" if self._named[name] > 1 else ""
        self.talk.log.agents.append(name)
        waiting = trajectory.children("subagent_trajectories")
        embedded = {_id(each) for each in waiting}
        for step in trajectory.children("steps"):
            # A subagent may start from a copy of its parent's steps.
            if parent and step.get("is_copied_context"):
                continue
            results = step.child("observation").children("results")
            self._add_step(step, results, name, parent)
            for ref in (r for each in results for r in each.children("subagent_trajectory_ref")):
                if found := next((each for each in waiting if _id(each) == _id(ref)), None):
                    waiting.remove(found)
                    self.add(found, name)
                elif _id(ref) not in embedded:
                    where = printable(ref.label("trajectory_path") or _id(ref) or "without an id")
                    self.talk.gap(f"the subagent's trajectory {where} is not in the log; {_EMBED}")
        for each in waiting:
            self.add(each, name)
        if rest := trajectory.label("continued_trajectory_ref"):
            self.talk.gap(f"the run goes on in {printable(rest)}; join the steps of both files")

    def _add_step(self, step: Entry, results: list[Entry], name: str, parent: str | None) -> None:
        source, message = step.name("source"), step.get("message")
        if source == "user" and parent:
            self.talk.say(parent, text_of(message), to=name, private=True)
        elif source not in ("agent", "user", "system"):
            self.talk.skip(f"steps whose source is {printable(source)}")
        calls = [
            Call(c.label("tool_call_id") or str(n), c.name("function_name"), c.get("arguments"))
            for n, c in enumerate(step.children("tool_calls"))
        ]
        if source != "agent":
            for _ in calls:
                self.talk.skip("tool calls outside an agent's step")
            return
        if step.child("extra").get("is_sidechain") and not parent:
            self.talk.gap(f"a subagent's steps are credited to {printable(name)}; {_EMBED}")
        thought = [Thought(text)] if (text := step.text("reasoning_content")) else []
        self.talk.add(name, [*thought, *blocks_of(message), *calls], parent, bool(parent))
        # A result need not name its call: one may hold the output of all the step's calls.
        named = {result.label("source_call_id") for result in results}
        unnamed = (call.key for call in calls if call.key not in named)
        for result in results:
            key = result.label("source_call_id") or next(unnamed, None)
            if not self.talk.result(key, result.get("content")) and result.get("content"):
                self.talk.skip("results without a tool call")


def _id(trajectory: Entry) -> str | None:
    return trajectory.label("trajectory_id") or trajectory.label("session_id")
