"""A first guess at the mapping for a file, from its structure. The user checks it."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from colosseum.files.names import fold, words
from colosseum.importers.logs.conversion import RECIPIENT_KEYS
from colosseum.importers.logs.mapped import sources
from colosseum.importers.logs.mapping_queries import Matcher

_SENDERS = words("""from, sender, sent_from, speaker, speaker_name, sender_name, agent_name, author,
    from_agent, agent, player, player_name, speaker_id, sender_id, player_id, agent_id, from_id,
    who, actor, persona, character, participant, username, name, voter_id, user, source, role""")
_TEXTS = words("""public_answer, public_message, utterance, text, message, content, said, body, msg,
    speech, statement, argument, reply, response, answer, output""")
_THOUGHTS = words("thought, thoughts, thinking, reasoning, reasoning_content, scratchpad, reason")
_KINDS = words("type, event_type, event, kind, action, source, role")
_RUNS = words("episode, episode_id, run, run_id, game, game_id, trial, trial_id, match_id")
_PEOPLE = words("user, human, system, framework, tool")
_ROLES = (*_PEOPLE, "assistant", "agent")
_HIDDEN = re.compile("private|secret|whisper", re.IGNORECASE)
_UNSAID = re.compile("thought|think|reason|scratch|prompt", re.IGNORECASE)
_SAMPLE, _DEPTH, _MOST = 2000, 6, 6

_FROM, _TO = r"(?P<from>\pL[\w .-]{0,39}?)", r"(?P<to>\w[\w ,.-]{0,79}?)"
_ARROW = rf"(?: ?(?:->|\u2192) ?{_TO})?"
# Of two forms that fit equally well, the earlier is proposed.
_SPEAKERS = (
    rf"{_FROM} \(to {_TO}\):",
    rf"{_FROM}:(?=\s)",
    rf"{_FROM}{_ARROW}:(?=\s)",
    rf"\[{_FROM}\]:?(?=\s)",
    rf"\[{_FROM}{_ARROW}\]:?(?=\s)",
    rf"<{_FROM}> ",
    rf"\*\*{_FROM}(?::\*\*|\*\*:)",
    rf"[-=]{{3,}} (?:\w+ \()?{_FROM}\)? [-=]{{3,}}$",
    rf"{_FROM} \([^()\n]{{1,40}}\)[: ]",
    rf"(?:\[\d+\] )?[\w ]{{1,20}} \({_FROM}\):",
)
_STAMPS = (
    r"\[[^\]\n]*\d[^\]\n]*\] ",
    r"\[[^\]\n]*\d[^\]\n]*\] (?:\[[^\]\n]*\] )*",
    r"\d[\d/-]+[ T][\d:.,]+Z?(?:[ |-]+\[?(?:INFO|DEBUG|WARNING|ERROR)\]?)?[ |:-]+",
)

Keys = tuple[str, ...]


@dataclass(frozen=True)
class _Guess:
    lines: list[dict[str, Any]]
    texts: set[str]


class _Dumper(yaml.SafeDumper):
    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        """In single quotes, those of a JMESPath constant would be doubled."""
        return super().represent_scalar(tag, value, '"' if "'" in value else style)


def propose(path: Path) -> str | None:
    """The text of a mapping file, or None if nothing in the file looks like talk."""
    if sources.is_text(path):
        mapping = _for_text(sources.plain_text(path)[: 2**18], str(path))
    else:
        mapping = _for_data(sources.documents_in(path), str(path))
    if not mapping:
        return None
    # YAML escapes whatever could steer a terminal.
    return yaml.dump(mapping, Dumper=_Dumper, sort_keys=False, default_flow_style=None, width=1000)


def _for_text(text: str, place: str) -> dict[str, Any] | None:
    # An entry with a time and no speaker must still end the message before it.
    stamped = [f"^{stamp}(?:{form})?" for stamp in _STAMPS for form in _SPEAKERS]
    for patterns, least in ((stamped, 1), ([f"^{form}" for form in _SPEAKERS], 2)):
        scores = {
            pattern: _recurring([m["from"] for m in Matcher(place).all(pattern, text) if m["from"]])
            for pattern in patterns
        }
        best = max(scores, key=scores.__getitem__)
        if scores[best][1] >= least:
            return {"pattern": best, "log": [{"rows": "[?from]"}]}
    return None


def _recurring(names: list[str]) -> tuple[int, int]:
    """Speakers come back, as other words before a colon seldom do."""
    counts = Counter(names)
    return sum(count for count in counts.values() if count > 1 and len(counts) > 1), len(names)


def _for_data(documents: list[Any], place: str) -> dict[str, Any] | None:
    data = documents[0] if len(documents) == 1 else documents
    guesses = _guesses(data, place)
    if len(documents) > 1 and not any(g.lines[0]["rows"].startswith(("[?", "@")) for g in guesses):
        guesses = _guesses(documents[0], place)
    chosen, seen = [], set[str]()
    # The same talk may also lie in indexes and memories, whose paths are longer.
    for guess in sorted(guesses, key=lambda g: (-len(g.texts), g.lines[0]["rows"].count("."))):
        if len(guess.texts & seen) * 2 < len(guess.texts):
            chosen.append(guess)
            seen |= guess.texts
    lines = [line for guess in guesses if guess in chosen for line in guess.lines]
    return {"log": lines[:_MOST]} if lines else None


def _guesses(data: Any, place: str) -> list[_Guess]:
    found = (
        _for_strings(path, items, place) or _for_objects(path, items, data)
        for path, items in _lists([data], "", _DEPTH)
    )
    return [guess for guess in found if guess]


def _lists(values: list[Any], path: str, depth: int) -> Iterator[tuple[str, list[Any]]]:
    """Each path at which there are lists, with a sample of their items."""
    items = [item for value in values if isinstance(value, list) for item in value][:_SAMPLE]
    if items:
        yield (f"{path}[]" if "[]" in path else path), items
        yield from _lists(items, f"{path}[]", depth - 1) if depth else ()
    inner = defaultdict(list)
    for value in values:
        for key, held in value.items() if isinstance(value, dict) and depth else ():
            if isinstance(held, dict | list):
                inner[str(key)].append(held)
    for key in list(inner)[:200]:
        if not _UNSAID.search(key):
            yield from _lists(inner[key], f"{path}.{_spelled([key])}".lstrip("."), depth - 1)


def _spelled(keys: Sequence[str]) -> str:
    return ".".join(
        k if re.fullmatch(r"[A-Za-z_]\w*", k, re.ASCII) else json.dumps(k) for k in keys
    )


def _for_strings(path: str, items: list[Any], place: str) -> _Guess | None:
    if not all(isinstance(item, str) for item in items):
        return None
    found = {
        form: {
            item[match.end() :].strip()
            for item in items
            for match in Matcher(place).all(rf"\A{form}", item[:200])
        }
        for form in _SPEAKERS
    }
    form = max(found, key=lambda form: len(found[form]))
    if len(found[form]) * 2 <= len(set(items)):
        return None
    line: dict[str, Any] = {"rows": path or "@", "pattern": form}
    return _Guess([line | ({"private": True} if _HIDDEN.search(path) else {})], found[form])


def _fields(row: dict[Any, Any], above: Keys = ()) -> Iterator[tuple[Keys, Any]]:
    for key, value in row.items():
        if isinstance(value, dict) and len(above) < 3:
            yield from _fields(value, (*above, str(key)))
        elif value not in (None, "", []):
            yield (*above, str(key)), value


def _best(rows: list[dict[Keys, Any]], names: Sequence[str], kinds: Any) -> Keys | None:
    """The field with the likeliest name. `from.id` goes by the name `from`."""
    ranks = {}
    for keys in dict.fromkeys(k for row in rows for k, v in row.items() if isinstance(v, kinds)):
        own = keys[-2] if len(keys) > 1 and keys[-1] in ("id", "name") else keys[-1]
        if fold(own) in names:
            ranks[keys] = names.index(fold(own)), len(keys)
    return min(ranks, key=ranks.__getitem__, default=None)


def _for_objects(path: str, items: list[Any], data: Any) -> _Guess | None:
    rows = [dict(_fields(item)) for item in items if isinstance(item, dict)]
    kind = _kind(rows)
    groups = defaultdict(list)
    for row in rows:
        groups[str(row.get(kind, "")) if kind else ""].append(row)
    named = _best([dict(_fields(data))], ("agent",), str) if isinstance(data, dict) else None
    run = _best(rows, _RUNS, str | int)
    several = len({str(row[run]) for row in rows if run in row and run}) > 1
    shapes: dict[str, tuple[dict[str, Any], list[str]]] = {}
    texts: set[str] = set()
    for name, group in groups.items():
        sender, text = _best(group, _SENDERS, str | int), _best(group, _TEXTS, str)
        thought = _best(group, _THOUGHTS, str)
        if _UNSAID.search(name):
            text, thought = None, thought or text
        if not sender or not (text or thought):
            continue
        senders = {fold(str(row[sender])) for row in group if sender in row}
        marked = {fold(str(row.get((*sender[:-1], "kind")))) for row in group}
        if senders <= {*_PEOPLE} or (len(sender) > 1 and marked <= {*_PEOPLE}):
            continue
        by_role = named and senders <= {*_ROLES}
        line: dict[str, Any] = {
            "from": f"root().{_spelled(named)}" if named and by_role else _spelled(sender)
        }
        if text and (to := _best(group, RECIPIENT_KEYS, str | int | list)):
            line["to"] = _spelled(to)
        if text:
            line["text"] = _spelled(text)
            texts |= {str(row[text]).strip() for row in group if text in row}
        if text and _HIDDEN.search(f"{path} {name}"):
            line["private"] = True
        if thought:
            line["thought"] = _spelled(thought)
        if run and several:
            line["run"] = _spelled(run)
        if any(sender not in row for row in group):
            line["rows"] = _spelled(sender)
        shapes.setdefault(repr(line), (line, []))[1].append(name)
    lines = []
    for line, names in shapes.values():
        tests = [line.pop("rows")] if "rows" in line else []
        if kind and len(names) < len(groups):
            either = " || ".join(f"{_spelled(kind)} == '{name}'" for name in names)
            tests.insert(0, f"({either})" if tests and len(names) > 1 else either)
        within = f"{path} | " if "[]" in path else path
        lines.append({"rows": f"{within}[?{' && '.join(tests)}]" if tests else path or "@"} | line)
    return _Guess(lines, texts) if texts else None


def _kind(rows: list[dict[Keys, Any]]) -> Keys | None:
    """The field that tells kinds of row apart: a few plain words, one in every row."""
    for keys in sorted((k for row in rows[:1] for k in row if len(k) == 1), key=_rank):
        values = [row.get(keys) for row in rows]
        plain = all(isinstance(v, str) and re.fullmatch(r"[\w .:/-]{1,40}", v) for v in values)
        names = fold(keys[0]) in _SENDERS and not {fold(str(v)) for v in values} <= {*_ROLES}
        if _rank(keys) < len(_KINDS) and plain and not names and len(set(values)) <= 40:
            return keys
    return None


def _rank(keys: Keys) -> int:
    return _KINDS.index(fold(keys[0])) if fold(keys[0]) in _KINDS else len(_KINDS)
