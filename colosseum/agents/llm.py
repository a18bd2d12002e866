"""A seat played by a language model, with one call per turn."""

from dataclasses import replace
from itertools import pairwise

from colosseum.agents.failures import MODEL_ERRORS, turn_failed
from colosseum.agents.prompts.form import Form, SharedForm
from colosseum.agents.prompts.render import heard, placeholders, questions, recall, request
from colosseum.agents.wording import Wording
from colosseum.llm.model import ContextExceeded, Model, Prompt, Refused
from colosseum.records import Move, View

NOTES = 5
"""How many of its latest notes and refusals an agent gets back."""
KEPT = 0.75
"""The share of the room that shortened talk fills, so that it can grow from a fixed start again."""


class LLMAgent:
    """One seat of one episode. It keeps notes, and its prompts only grow, so they can be cached."""

    def __init__(self, model: Model, system: Wording | None = None) -> None:
        self.model = model
        self._system = system
        self._talk_chars: int | None = None
        """How much talk to show, once the server has refused a prompt as too long."""
        self._dropped = 0
        self._ends = [0]
        """How many lines of talk there were on each of its turns. Each turn adds one block."""
        self._notes: list[tuple[int, str]] = []
        self._refusals: list[int] = []

    async def move(self, view: View) -> Move:
        """Raises TurnFailed rather than invent a move. `Stop` passes through."""
        at_hand = {"act": view.own_variables, "talk": view.neighbours + view.confidants}
        if not at_hand.get(view.phase, True):
            return Move()
        kind = SharedForm if self.model.one_schema else Form
        form = kind(view, self.model.note)
        lines = recall(form, self.model.note)
        lines += heard(form, self.model.note)
        self._ends.append(len(lines))
        try:
            move = await self._ask(form, lines)
        except MODEL_ERRORS as error:
            if isinstance(error, Refused):
                self._refusals.append(view.round)
            raise turn_failed(error) from None
        if form.own_note:
            self._notes.append((view.round, form.own_note))
        return move

    async def _ask(self, form: Form, lines: list[str]) -> Move:
        bare = self._prompt(form, lines, len(lines))
        room = self.model.prompt_chars - len(bare.system) - len(bare.user)
        while True:
            if self._talk_chars is not None:
                room = min(room, self._talk_chars)
            if dropped := self._to_drop(lines, room):
                self.model.note("the oldest messages were left out of a prompt, to fit the context")
            try:
                prompt = self._prompt(form, lines, dropped)
                return await self.model.ask(prompt, form.whole_schema(), form.read_whole)
            except ContextExceeded:
                if dropped == len(lines):
                    raise
                self._talk_chars = sum(map(len, lines[dropped:])) // 2

    def _to_drop(self, lines: list[str], room: int) -> int:
        least = _overflow(lines, room)
        if least > self._dropped:
            self._dropped = max(least, min(_overflow(lines, int(room * KEPT)), len(lines) - 1))
        return self._dropped

    def _prompt(self, form: Form, lines: list[str], dropped: int) -> Prompt:
        if form.asks_suspects and form.view.phase == "survey":
            prompt = questions(form, lines[dropped:])
        else:
            blocks = ("\n".join(lines[max(a, dropped) : b]) for a, b in pairwise(self._ends))
            history = tuple(filter(None, blocks))
            prompt = request(form, history, dropped, self._notes[-NOTES:], self._refusals[-NOTES:])
        if form.asks_suspects and form.view.phase == "talk":
            prompt = replace(prompt, user=f"{prompt.user}\n{questions(form, []).user}")
        if self._system is None:
            return prompt
        return replace(prompt, system=self._system.filled(placeholders(form.view, prompt.system)))


def _overflow(lines: list[str], room: int) -> int:
    """How many of the oldest lines must go for the rest to fit."""
    for index in reversed(range(len(lines))):
        room -= len(lines[index]) + 1
        if room < 0:
            return index + 1
    return 0
