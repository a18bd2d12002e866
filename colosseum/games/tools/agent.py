"""An agent that acts through tools, with one chat for each period and notes between them.

A call that is written in a reply's text is recovered, but never from a reply that was cut off. Two
submissions that differ in one reply are both refused. A try that fails loses its notes. If the
run's first reply calls no tool, the prompt also describes the tools, because llama.cpp drops them
without an error when a model's template has no place for them.
"""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial
from typing import Any, Generic

from colosseum.agents.failures import MODEL_ERRORS, turn_failed
from colosseum.agents.kinds import Prompted
from colosseum.files.quoting import shown
from colosseum.games.reading import known, whole
from colosseum.games.tools.period import Action, Effort, PeriodSetup
from colosseum.llm.model import ContextExceeded, Model, Prompt, ToolModel
from colosseum.llm.replies import literal
from colosseum.llm.tools import Exchange, ModelToolCall, Tool, Turn, results_as_text
from colosseum.records import TurnFailed
from colosseum.templates import render
from colosseum.versions import latest_version

MAX_CALLS = 40
CALLS_PER_REPLY = 50
NOTE_CHARS = 20_000
ERROR_CHARS = 1000
HEADROOM = 0.1
"""The share of the context that a shortened history leaves for the rest of the chat."""


class PeriodChat(Generic[Action]):
    """One period's chat. A request only adds to the last, since thinking blocks are bound to it."""

    def __init__(
        self,
        setup: PeriodSetup[Action],
        prompt: Prompt,
        earlier_notes: Mapping[int, str],
        record: Callable[[str], None],
    ) -> None:
        self.setup = setup
        self.prompt = prompt
        self.exchanges: list[Exchange] = []
        self._resumed = prompt, 0
        """The opening of the present chat, and how many of the exchanges that sums up."""
        self.submitted: list[Action] = []
        """Empty, or the one action, which may itself be None."""
        self.notes = ""
        self.malformed = 0
        self.complaint = "it never submitted"
        self._earlier_notes = earlier_notes
        self._record = record
        self._tools = _tools(setup)
        self._answered: set[str] = set()
        self._history_at: tuple[list[str], int] | None = None
        self._entries: Sequence[str] = ()
        self._left_out = 0

    @property
    def offered(self) -> list[Tool]:
        return list(self._tools.values())

    @property
    def request(self) -> tuple[Prompt, list[Exchange]]:
        prompt, summed_up = self._resumed
        return prompt, self.exchanges[summed_up:]

    @property
    def chars(self) -> int:
        tools = sum(len(tool.description) + 150 for tool in self._tools.values())
        opening = len(self.prompt.system) + len(self.prompt.user)
        return tools + opening + sum(exchange.chars for exchange in self.exchanges)

    def answer(self, turn: Turn, room: int) -> None:
        """Carry out a reply's calls in order, and add the exchange."""
        names = [tool.name for tool in self.offered]
        exchange = Exchange(turn, [], "")
        self.exchanges.append(exchange)
        for place, call in enumerate(turn.calls):
            try:
                self._admit(turn, place)
                result = self._run(known(_name(call), names, "tool"), call, turn, room)
            except ValueError as error:
                self.malformed += 1
                self.complaint = f"the last error was: {str(error)[:ERROR_CHARS]}"
                result = f"Error: {str(error)[:ERROR_CHARS].rstrip('.')}. This call did nothing."
            exchange.results.append(result)
        if not turn.calls:
            self.malformed += 1
            self.complaint = "a reply was cut off" if turn.cut_off else "a reply called no tool"
        last = len(self.exchanges) == MAX_CALLS - 1
        # Text straight after a tool's result teaches some models to give empty replies.
        if last or not turn.calls:
            submit = self.setup.submission.name
            exchange.nudge = _nudge(submit, bool(turn.calls), turn.cut_off, last)

    def fit(self, room: int) -> bool:
        """Leave out the history's oldest entries if the chat is too long. True if any went."""
        if self._history_at is None or (chars := self.chars) <= room:
            return False
        excess, before = chars - room * (1 - HEADROOM), self._left_out
        while excess > 0 and self._left_out < len(self._entries) - 1:
            excess -= len(self._entries[self._left_out]) + 2
            self._left_out += 1
        if self._left_out == before:
            return False
        results, place = self._history_at
        results[place] = self._history()
        self._record("the oldest entries of the history were left out, to fit the context")
        if results is not self.exchanges[-1].results or not self.request[1]:
            self._resume()
        return True

    def _resume(self) -> None:
        """Start a new chat that opens with the results so far, since one of them has changed."""
        results = results_as_text(
            (_name(call), result)
            for exchange in self.exchanges
            for call, result in zip(exchange.turn.calls, exchange.results, strict=True)
        )
        facts = {"results": results, "notes": self.notes, "nudge": self.exchanges[-1].nudge}
        user = f"{self.prompt.user}\n\n{render('colosseum.games.tools', 'resumed', **facts)}"
        self._resumed = Prompt(self.prompt.system, user), len(self.exchanges)

    def _admit(self, turn: Turn, place: int) -> None:
        if place >= CALLS_PER_REPLY:
            raise ValueError(f"only {CALLS_PER_REPLY} calls of a reply are carried out")
        if turn.cut_off and place == len(turn.calls) - 1:
            raise ValueError("the reply was cut off during this call; keep it shorter")

    def _run(self, name: str, call: ModelToolCall, turn: Turn, room: int) -> str:
        setup, tool = self.setup, self._tools[name]
        if name == setup.submission.name:
            return self._submit(call, turn)
        if name == "write_notes":
            return self._write(_argument(call, tool))
        if name == "read_notes":
            return self._read(whole(_argument(call, tool), f"{setup.word}_number"), room)
        # The other tools take no arguments, so whatever came with the call cannot mislead.
        if name in self._answered:
            return f"See the answer to your first call of {name} above; nothing has changed."
        if name == setup.history.name:
            self._answered.add(name)
            results = self.exchanges[-1].results
            self._entries, self._history_at = setup.history.entries(), (results, len(results))
            return self._history()
        for lookup in setup.lookups:
            if lookup.name == name:
                self._answered.update([name] if lookup.once else [])
                return lookup.read()
        return str(setup.number)

    def _history(self) -> str:
        if not self._entries:
            return f"There is no earlier {self.setup.word}."
        cut = [f"(The oldest {self._left_out} entries are left out, for lack of room.)"]
        return "\n\n".join([*(cut if self._left_out else []), *self._entries[self._left_out :]])

    def _write(self, notes: Any) -> str:
        if isinstance(notes, list) and all(isinstance(line, str) for line in notes):
            notes = "\n".join(notes)
        if not isinstance(notes, str) or not notes.strip():
            raise ValueError(f"notes is {shown(notes)}; expected some text")
        joined = f"{self.notes}\n\n{notes.strip()}".lstrip()
        self.notes = joined[:NOTE_CHARS]
        if len(joined) <= NOTE_CHARS:
            return "Your notes are saved."
        self._record(f"notes were cut at {NOTE_CHARS:,} characters in a period")
        return f"Only {NOTE_CHARS:,} characters are kept per {self.setup.word}; the rest is lost."

    def _read(self, number: int, room: int) -> str:
        word, now = self.setup.word, self.setup.number
        if not 0 <= number <= now:
            raise ValueError(f"{word}_number is {number}; expected 0 to {now}")
        notes = self.notes if number == now else self._earlier_notes.get(number, "")
        # The history gives way to notes, but keeps half of the context if it needs it.
        history = sum(map(len, self._entries[self._left_out :]))
        if notes and self.chars - max(history - room // 2, 0) + len(notes) > room:
            self._record("some notes were not shown again, to fit the context")
            return "This chat has no room left for those notes. Go on with what you have."
        return notes or f"You wrote no notes in {word} {number}."

    def _submit(self, call: ModelToolCall, turn: Turn) -> str:
        submission = self.setup.submission
        if len({each.arguments for each in turn.calls if _name(each) == _name(call)}) > 1:
            raise ValueError("this reply holds submissions that differ; send one")
        action = submission.accept(_mapping(call.read(), submission.argument))
        self.submitted = self.submitted or [action]
        return "Submitted."


def _name(call: ModelToolCall) -> str:
    """Without the prefix and the channel mark that OpenAI's models let slip."""
    return re.sub(r"^functions\.|<\|.*|\(\)$", "", call.name.strip(), flags=re.DOTALL)


def _argument(call: ModelToolCall, tool: Tool) -> Any:
    """A tool's one argument, which may go by another name if it comes alone."""
    [name], arguments = tool.parameters, call.read()
    if name not in arguments and len(arguments) != 1:
        raise ValueError(f'{tool.name} needs the argument "{name}"')
    return arguments[name] if name in arguments else next(iter(arguments.values()))


def _mapping(arguments: dict[str, Any], name: str) -> Mapping[str, Any]:
    if not arguments:
        raise ValueError(f'the argument "{name}" is missing')
    given = arguments.get(name, next(iter(arguments.values())))
    nested = isinstance(given, dict) or (isinstance(given, str) and given.lstrip()[:1] == "{")
    if name not in arguments and not (nested and len(arguments) == 1):
        return arguments
    try:
        found = literal(given) if isinstance(given, str) else given
    except ValueError as error:
        raise ValueError(f'"{name}" could not be read: {error}') from None
    if not isinstance(found, dict):
        raise ValueError(f'"{name}" is {shown(found)}; expected a mapping in braces')
    return found


def _tools(setup: PeriodSetup[Any]) -> dict[str, Tool]:
    word, history, submission = setup.word, setup.history, setup.submission
    # Several providers refuse, or leave empty, an object whose keys the schema does not list.
    mapping = {"type": "string", "description": "The mapping, written as a JSON object."}
    tools = [
        Tool(history.name, f"{history.description} Required reading before you submit."),
        *(Tool(lookup.name, lookup.description) for lookup in setup.lookups),
        Tool(f"get_{word}_number", f"Gives the number of this {word}. The first is 0."),
        Tool("write_notes", f"Adds to your notes of this {word}.", {"notes": {"type": "string"}}),
        Tool(
            "read_notes",
            f"Gives the notes that you wrote in one {word}.",
            {f"{word}_number": {"type": "integer"}},
        ),
        Tool(submission.name, submission.description, {submission.argument: mapping}),
    ]
    return {tool.name: tool for tool in tools}


@cache
def _nudge(submit: str, called: bool, cut_off: bool, last: bool) -> str:
    facts = {"submit": submit, "called": called, "cut_off": cut_off, "last": last}
    return render("colosseum.games.tools", "nudge", **facts)


TRIES = 10
_USUAL_NOTE = json.dumps({"notes": "word " * 200})


class ToolUser(Prompted):
    """A language model with tools, and with notes that last from one period to the next."""

    name: str = "llm"
    version: int = latest_version(2)
    reasoning: bool | None = None
    """Whether to ask for strategies and insights, not reasoning. The default suits the model."""

    def seat(self, model: Model, name: str = "agent") -> "ToolAgent":
        assert isinstance(model, ToolModel), "this model cannot carry tool calls"
        reasons = model.reasons if self.reasoning is None else self.reasoning
        if reasons:
            model.note("as a reasoning model, it was asked to note insights but not its reasoning")
        return ToolAgent(model, reasons, partial(self.system, agent=name))


class PeriodFailed(TurnFailed):
    def __init__(self, kind: str, detail: str, effort: Effort) -> None:
        super().__init__(kind, detail)
        self.effort = effort


class ToolAgent:
    """One seat of one run."""

    def __init__(self, model: ToolModel, reasons: bool, system: Callable[[str], str]) -> None:
        self._system = system
        self._model = model
        self._reasons = reasons
        self._notes: dict[int, str] = {}
        self._room = model.prompt_chars

    async def act(self, setup: PeriodSetup[Action]) -> tuple[Action, Effort]:
        """Raises PeriodFailed."""
        advice, opening = _wording(
            setup.word, setup.history.name, setup.submission.name, self._reasons
        )
        system = self._system(f"{setup.job}\n\n{advice}")
        prompt = Prompt(system, f"{opening}\n\n{setup.remark}".strip())
        counts: Counter[str] = Counter()
        kinds = set()
        for restarts in range(TRIES):
            chat = PeriodChat(setup, prompt, self._notes, self._model.note)
            hopeless = False
            try:
                await self._converse(chat, f"{setup.number}/{restarts}")
                kind, why = "invalid", f"no valid submission in {MAX_CALLS} calls; {chat.complaint}"
            except MODEL_ERRORS as error:
                # A new chat helps only if the model filled this one itself.
                hopeless = not (isinstance(error, ContextExceeded) and chat.exchanges)
                kind, why = turn_failed(error).kind, str(error)
            kinds.add(kind)
            counts.update(calls=len(chat.exchanges), malformed=chat.malformed)
            effort = Effort(notes=chat.notes if chat.submitted else "", restarts=restarts, **counts)
            if chat.submitted:
                self._notes[setup.number] = chat.notes
                return chat.submitted[0], effort
            if hopeless:
                raise PeriodFailed(kind, why, effort)
        kind = "model" if "model" in kinds else "invalid"
        raise PeriodFailed(kind, f"after {TRIES} tries, {why}", effort)

    async def _converse(self, chat: PeriodChat[Any], draw: str) -> None:
        samples = _samples(chat)
        while not chat.submitted and len(chat.exchanges) < MAX_CALLS:
            chat.answer(await self._next_turn(chat, draw, next(samples, [])), self._room)

    async def _next_turn(
        self, chat: PeriodChat[Any], draw: str, sample: list[ModelToolCall]
    ) -> Turn:
        chat.fit(self._room)
        while True:
            try:
                return await self._model.use_tools(*chat.request, chat.offered, draw, sample)
            except ContextExceeded:
                # Later periods keep to this too, so that they need not be refused first.
                self._room = min(self._room, chat.chars) * 4 // 5
                if not chat.fit(self._room):
                    raise


@cache
def _wording(word: str, history: str, submit: str, reasons: bool) -> tuple[str, str]:
    facts = {"word": word, "history": history, "submit": submit, "reasons": reasons}
    package = "colosseum.games.tools"
    return render(package, "advice", **facts), render(package, "opening", **facts)


def _samples(chat: PeriodChat[Any]) -> Iterator[list[ModelToolCall]]:
    """The replies of a dry run: it reads all, writes a note and submits."""
    yield [
        ModelToolCall(name=tool.name, arguments="{}")
        for tool in chat.offered
        if not tool.parameters
    ]
    yield [ModelToolCall(name="write_notes", arguments=_USUAL_NOTE)]
    submission = chat.setup.submission
    arguments = json.dumps({submission.argument: dict(submission.sample)})
    yield [ModelToolCall(name=submission.name, arguments=arguments)]
