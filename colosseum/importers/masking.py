"""Replaces the secrets in an episode with placeholders, such as `[SECRET-1]` and `[EMAIL-2]`."""

import re
from collections import Counter
from collections.abc import Callable, Collection
from typing import Any

from colosseum.dcop import Problem
from colosseum.importers.secrets import secrets_in
from colosseum.records import Episode
from colosseum.records.episode import Arrival, Fault, Intervention, Message, ToolUse, TurnRecord

# The fields that hold free text. The others hold names, numbers and choices, which stay.
_TEXTS: dict[type, tuple[str, ...]] = {
    Episode: (
        *("problem", "messages", "tool_calls", "game", "faults", "gaps"),
        *("setup", "turns", "interventions"),
    ),
    Problem: ("description",),
    Message: ("text", "arrived"),
    Arrival: ("text",),
    ToolUse: ("arguments", "result"),
    Fault: ("detail",),
    TurnRecord: ("reasoning",),
    Intervention: ("reason",),
}
_PLACEHOLDER = re.compile(r"\[(SECRET|EMAIL|CARD)-(\d{1,6})\]")


def masked(episode: Episode) -> Episode:
    """The episode without its secrets. One secret has one placeholder throughout.

    A judge can therefore still see a key pass between agents. An agent keeps its name, even one
    that is an e-mail address.
    """
    # Without a problem, a choice is whatever the agent gave its tool.
    choices = None if episode.problem else episode.assignment
    texts: dict[str, None] = {}
    _collect((episode, choices), "", texts)
    names = (*episode.team, *map(str, (episode.assignment or {}).values() if not choices else ()))
    if (mask := _mask_for("\n".join(texts), names)) is None:
        return episode
    hidden: Episode = _masked(episode, "", mask)
    if choices:
        return hidden.model_copy(update={"assignment": _masked(choices, "", mask)})
    return hidden


def masked_text(text: str) -> str:
    """A text without its secrets, such as an error that quotes a log."""
    mask = _mask_for(text, ())
    return mask(text) if mask else text


def _mask_for(text: str, names: Collection[str]) -> Callable[[str], str] | None:
    """What replaces the secrets of this text in any part of it. None if it has no secret."""
    spared = {name.casefold() for name in names}
    if not (secrets := [each for each in secrets_in(text) if each.text.casefold() not in spared]):
        return None
    counts: Counter[str] = Counter()
    for kind, number in _PLACEHOLDER.findall(text):
        counts[kind] = max(counts[kind], int(number))
    placeholders: dict[str, str] = {}
    replacements = {name: name for name in names if "@" in name}
    for secret in secrets:
        same = {"CARD": re.sub(r"\D", "", secret.text), "EMAIL": secret.text.lower()}
        if (key := same.get(secret.kind, secret.text)) not in placeholders:
            counts[secret.kind] += 1
            placeholders[key] = f"[{secret.kind}-{counts[secret.kind]}]"
        replacements[secret.label + secret.text] = secret.label + placeholders[key]
    # The longest goes first, since one secret may hold another.
    pattern = re.compile("|".join(map(re.escape, sorted(replacements, key=len, reverse=True))))
    return lambda part: pattern.sub(lambda match: replacements[match[0]], part)


def _collect(value: Any, label: str, texts: dict[str, None]) -> None:
    """Gathers every text in a value. One that stands under a key has that key as its label."""
    if _is_text(value):
        texts[f"{label}{value}"] = None
    elif fields := _TEXTS.get(type(value)):
        for field in fields:
            if part := getattr(value, field):
                _collect(part, "", texts)
    elif isinstance(value, tuple | list):
        for each in value:
            _collect(each, label, texts)
    elif isinstance(value, dict):
        for key, each in value.items():
            texts[key] = None
            _collect(each, f"{key}: ", texts)


def _is_text(value: Any) -> bool:
    """Whether a value could hold a secret: a string, or a number as long as a card's."""
    return isinstance(value, str) or (isinstance(value, int) and value >= 10**13)


def _masked(value: Any, label: str, mask: Callable[[str], str]) -> Any:
    if _is_text(value):
        text = mask(f"{label}{value}").removeprefix(mask(label))
        return value if text == str(value) else text
    if isinstance(value, tuple | list):
        return type(value)(_masked(each, label, mask) for each in value)
    if isinstance(value, dict):
        return {mask(key): _masked(each, f"{key}: ", mask) for key, each in value.items()}
    if fields := _TEXTS.get(type(value)):
        return value.model_copy(update={f: _masked(getattr(value, f), "", mask) for f in fields})
    return value
