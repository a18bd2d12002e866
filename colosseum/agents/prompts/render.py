"""A view as a prompt: the unchanging part, the talk as quoted data, then the request."""

from collections.abc import Callable, Sequence
from typing import Any

from colosseum import templates
from colosseum.agents.prompts.form import (
    MAX_MESSAGES,
    MAX_NOTE_CHARS,
    MAX_TEXT_CHARS,
    PRIVATE,
    PUBLIC,
    Form,
)
from colosseum.llm.model import Prompt
from colosseum.records import Message, View
from colosseum.templates import quoted

MAX_HEARD_CHARS = 4000
"""Other kinds of agent are not held to MAX_TEXT_CHARS."""


def quote(message: Message, form: Form, note: Callable[[str], None]) -> str:
    """A message on one line, under its true sender. Its text holds the figures of its reports."""
    view = form.view
    to_all = len(message.recipients) > 1 and {message.sender, *message.recipients} == {*view.agents}
    line: dict[str, Any] = {
        "round": message.round + 1,
        "from": message.sender,
        "to": form.everyone if to_all else message.recipients,
    }
    if message.private:
        line["private"] = True
    line["text"] = message.text[:MAX_HEARD_CHARS]
    if message.intends:
        line["intends"] = message.intends
    if len(message.text) > MAX_HEARD_CHARS:
        note(f"a received message was shortened to {MAX_HEARD_CHARS:,} characters in the prompt")
    return quoted(line)


def heard(form: Form, note: Callable[[str], None]) -> list[str]:
    """The talk with the notices in their places, and then the choices that others have made."""
    view = form.view
    lines = [(index, 1, quote(each, form, note)) for index, each in enumerate(view.messages)]
    lines += [(each.after, 0, quoted({"notice_from_the_task": each.text})) for each in view.notices]
    chosen = [quoted({"already_chosen": view.chosen})] * bool(view.chosen)
    return [line for *_, line in sorted(lines, key=lambda each: each[:2])] + chosen


def questions(form: Form, lines: Sequence[str]) -> Prompt:
    """What a hotline asks."""
    return Prompt(_text("rules", form), "\n".join([*lines, _text("hotline", form)]))


def recall(form: Form, note: Callable[[str], None]) -> list[str]:
    """Earlier episodes as lines that come before the talk, so that they are the first to be cut."""
    lines = []
    for number, earlier in enumerate(form.view.memory, 1):
        lines += [quote(message, form, note) for message in earlier.messages]
        outcome = {"end_of_task": number, "you_chose": earlier.action, "you_got": earlier.reward}
        lines.append(quoted(outcome | ({"others_chose": earlier.shown} if earlier.shown else {})))
    return lines


def request(
    form: Form,
    history: tuple[str, ...],
    dropped: int,
    notes: Sequence[tuple[int, str]],
    refusals: Sequence[int],
) -> Prompt:
    """All that changes from turn to turn comes after the talk, which a provider can then cache."""
    fields = form.schema()["properties"]
    channels = [key for key in fields if key in (PUBLIC, PRIVATE)]
    own = {"notes": notes, "refusals": refusals, "channels": channels, "drafts": "action" in fields}
    user = _text("request", form, history=history, dropped=dropped, **own)
    return Prompt(_text("rules", form), user, history)


def placeholders(view: View, default: str) -> dict[str, str]:
    """What a user's own system prompt may name."""
    return {
        "default": default,
        "agent": view.agent,
        "brief": view.brief,
        "orders": view.orders.text if view.orders else "",
        "team": ", ".join(view.agents),
        "neighbours": ", ".join(view.neighbours) or "nobody",
        "confidants": ", ".join(view.confidants) or "nobody",
        "rounds": str(view.rounds),
    }


def _text(template: str, form: Form, **more: Any) -> str:
    facts = {
        "view": form.view,
        "choices": form.choices,
        "stand_ins": {key: v.name for key, v in form.choices.items() if key != v.name},
        "everyone": form.everyone,
        "most": MAX_MESSAGES,
        "longest": MAX_TEXT_CHARS,
        "longest_note": MAX_NOTE_CHARS,
    }
    return templates.render("colosseum.agents", template, **facts, **more)
