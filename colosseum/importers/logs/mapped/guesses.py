"""Guesses at the mapping for a file, from its structure, with the likeliest first."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from colosseum.files.names import fold, words
from colosseum.importers.logs import vocabulary as known
from colosseum.importers.logs.conversion import RECIPIENT_KEYS
from colosseum.importers.logs.mapped import keyed as by_key
from colosseum.importers.logs.mapped.text_patterns import SPEAKERS
from colosseum.importers.logs.mapping_queries import Document, Matcher
from colosseum.importers.logs.mapping_rows import name_in

_THOUGHTS = words("thought, thoughts, thinking, reasoning, reasoning_content, scratchpad, reason")
_RUNS = words("episode, episode_id, run, run_id, game, game_id, trial, trial_id, match_id")
_NOT_SENDERS = words("""message, msg, model, tool, function, session, thread, channel, room, task,
    phase, stage, step, round, turn, event, type, conversation, topic, parent, file, logger""")
_SPOKEN = words("agent, speaker, player, public, spoken, turn")
_AMOUNTS = words("round, amount, quantity, value, option, step, steps, side")
_HIDDEN = re.compile("private|secret|whisper", re.IGNORECASE)
_UNSAID = re.compile("thought|think|reason|scratch|prompt", re.IGNORECASE)
_STEP = re.compile(r"(round|turn|step|stage|phase|day|game|trial|msg|message)\d")
_SAMPLE, _DEPTH, _MOST = 2000, 6, 12

Keys = tuple[str, ...]


@dataclass(frozen=True)
class _Guess:
    lines: list[dict[str, Any]]
    texts: set[str]


def for_data(documents: list[Any], place: str) -> Iterator[dict[str, Any]]:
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
    if lines:
        yield {"log": lines[:_MOST]}
        yield from _across(lines[:_MOST], documents)
    yield from ({"log": guess.lines} for guess in chosen if len(chosen) > 1)


def _guesses(data: Any, place: str) -> list[_Guess]:
    document = Document(data, place, Matcher(place))
    found = (
        _for_strings(path, items, place) or _for_objects(path, items, document)
        for path, items in _lists([data], "", _DEPTH)
    )
    guesses = [guess for guess in found if guess]
    places = [("", [data]), *_lists([data], "", _DEPTH)]
    keyed = (_for_keys(path, items) for path, items in places)
    return guesses or [guess for guess in keyed if guess]


def _for_keys(path: str, items: list[Any]) -> _Guess | None:
    """Where the file is a list, a path that starts inside its items makes a run of each."""
    found = list(by_key.speakers(items, path.removeprefix("[].")))
    if len(found) < 2:
        return None
    lines = [line | _tagged(line["text"], texts) for line, texts in found]
    return _Guess(lines, {text for _, texts in found for text in texts})


def _across(lines: list[dict[str, Any]], documents: list[Any]) -> Iterator[dict[str, Any]]:
    """The same rows, for a file in which some runs have no talk. An id tells the runs apart."""
    if len(documents) < 2 or not all(isinstance(top, dict) for top in documents):
        return
    if not all(line["rows"].isidentifier() and "run" not in line for line in lines):
        return
    for key in (key for key in documents[0] if known.words_of(str(key))[-1] == "id"):
        if len({name_in(top.get(key)) for top in documents} - {None}) == len(documents):
            run = f"parent(@).{_spelled([key])}"
            yield {"log": [line | {"rows": f"[].{line['rows']}[]", "run": run} for line in lines]}
            return


def _compound_text(rows: list[dict[Keys, Any]]) -> Keys | None:
    """A field such as `speechText` or `agent_output`."""
    for keys in dict.fromkeys(k for row in rows for k, v in row.items() if isinstance(v, str)):
        *first, last = known.words_of(keys[-1])
        if len(keys) == 1 and last in known.TEXTS and {*first} <= {*known.TALK, *_SPOKEN}:
            return keys
    return None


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
            if entries := _entries(key, inner[key]):
                yield f"{path}.items({_spelled([key])})[]".lstrip("."), entries
            yield from _lists(inner[key], f"{path}.{_spelled([key])}".lstrip("."), depth - 1)


def _entries(key: str, objects: list[Any]) -> list[dict[str, Any]]:
    """The rows of objects whose keys are agents' names: several, with values of one shape."""
    pairs = [pair for held in objects if isinstance(held, dict) for pair in held.items()][:_SAMPLE]
    names = {fold(str(name)) for name, _ in pairs}
    if len(names) < 2 or any(
        name in known.SENDERS or name in known.TEXTS or name.isdigit() or _STEP.match(name)
        for name in names
    ):
        return []
    if all(isinstance(value, str) for _, value in pairs):
        alike = known.words_of(key)[-1] in known.TALK
    else:
        shapes = [set(value) if isinstance(value, dict) else set() for _, value in pairs]
        alike = bool(set.intersection(*shapes))
    return [{"key": name, "value": value} for name, value in pairs] if alike else []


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
        for form in SPEAKERS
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


def _sender(rows: list[dict[Keys, Any]], kind: Keys | None) -> Keys | None:
    """The field that names agents: by its key, or else because a few names recur in it."""
    values = defaultdict(list)
    for row in rows:
        for keys, value in row.items():
            if isinstance(value, str | int) and not isinstance(value, bool):
                values[keys].append(str(value))
    named = {
        keys: found[0]
        for keys, found in values.items()
        if not {*map(fold, found)} <= {*known.ROLES, *known.LEVELS}
    }
    if best := _best([named], known.SENDERS, str):
        return best
    for keys in named:
        found, parts = values[keys], known.words_of(keys[-1])
        other = {*parts} & {*_NOT_SENDERS, *RECIPIENT_KEYS} or fold(keys[-1]) in _RUNS
        naming = parts[-1] in ("id", "name", "by", *known.SENDERS)
        short = all(re.fullmatch(r"[^\W\d][\w .-]{0,39}", name) for name in found)
        if naming and short and not other and keys != kind and 1 < len({*found}) < len(found):
            return keys
    return _best(rows, known.SENDERS, str | int)


def _owner(items: list[Any], document: Document) -> str | None:
    """Where the name is, for rows that give only a chat role: in the object around, or on top."""
    for above in ("parent(@)", "root()"):
        holder = document.search(above, items[0])
        if isinstance(holder, dict):
            near = {k: v for k, v in _fields(holder) if len(k) == 1 or k[-1] == "name"}
            top = holder is document.data
            if keys := _best([near], words("agent, agent_name") if top else known.SENDERS, str):
                return f"{above}.{_spelled(keys)}"
    return None


def _deed(rows: list[dict[Keys, Any]], kind: str) -> dict[str, str]:
    """The lines that read what rows did. Other keys stay out, as they may give the set-up away."""
    fields = dict.fromkeys(keys for row in rows for keys in row)
    done = [k for k in fields if known.is_deed(k[-1]) and k != ("action",)]
    done = [k for k in done if not any(isinstance(row.get(k), list) for row in rows)]
    if known.is_deed(kind):
        done += [k for k in fields if fold(k[-1]) in (*RECIPIENT_KEYS, *_AMOUNTS)]
    if not done:
        return {}
    arguments = ", ".join(f"{_spelled(k[-1:])}: {_spelled(k)}" for k in done)
    tool = kind if known.is_deed(kind) else known.words_of(done[-1][-1])[-1]
    return {"tool": f"'{tool}'", "arguments": f"{{{arguments}}}"}


def _tagged(text: str, answers: list[str]) -> dict[str, str]:
    """The lines that part talk from reasoning, where each answer holds both in tags."""
    tags = set.intersection(*({*re.findall(r"</(\w+)>", answer)} for answer in answers))
    unsaid = sorted(tag for tag in tags if _UNSAID.search(tag))
    said = sorted(tag for tag in tags if fold(tag) in known.TEXTS)
    if not unsaid:
        some = sorted({tag for answer in answers for tag in re.findall(r"</(\w+)>", answer)})
        if not (tag := next(filter(_UNSAID.search, some), None)):
            return {}
        return {
            "text": f"find('(?s)</{tag}>(.*)', {text}) || {text}",
            "thought": f"find('(?s)<{tag}>(.*?)</{tag}>', {text})",
        }
    spoken = f"<{said[0]}>(.*?)</{said[0]}>" if said else f"</{unsaid[0]}>(.*)"
    return {
        "text": f"find('(?s){spoken}', {text})",
        "thought": f"find('(?s)<{unsaid[0]}>(.*?)</{unsaid[0]}>', {text})",
    }


def _for_objects(path: str, items: list[Any], document: Document) -> _Guess | None:
    rows = [dict(_fields(item)) for item in items if isinstance(item, dict)]
    keyed = path.endswith(")[]")
    kind = _kind(rows)
    groups = defaultdict(list)
    for row in rows:
        groups[str(row.get(kind, "")) if kind else ""].append(row)
    run = _best(rows, _RUNS, str | int)
    several = len({str(row[run]) for row in rows if run in row and run}) > 1
    shapes: dict[str, tuple[dict[str, Any], list[str]]] = {}
    texts: set[str] = set()
    for name, group in groups.items():
        sender, text = _sender(group, kind), _best(group, known.TEXTS, str)
        if not text and sender and fold(sender[-1]) in known.SENDERS:
            text = _compound_text(group)
        if keyed:
            sender, text = sender or ("key",), text or _best(group, ("value",), str)
        thought = _best(group, _THOUGHTS, str)
        if _UNSAID.search(name):
            text, thought = None, thought or text
        deed = _deed(group, name)
        if not sender or not (text or thought or deed):
            continue
        senders = {fold(str(row[sender])) for row in group if sender in row}
        marked = {fold(str(row.get((*sender[:-1], "kind")))) for row in group}
        if senders <= {*known.OUTSIDERS} or (len(sender) > 1 and marked <= {*known.OUTSIDERS}):
            continue
        source = _owner(items, document) if senders <= {*known.ROLES} else _spelled(sender)
        if not source:
            continue
        line: dict[str, Any] = {"from": source}
        if text and (to := _best(group, RECIPIENT_KEYS, str | int | list)):
            line["to"] = _spelled(to)
        if text:
            line["text"] = _spelled(text)
            texts |= {str(row[text]).strip() for row in group if text in row}
        if text and _HIDDEN.search(f"{path} {name}"):
            line["private"] = True
        if text:
            line |= _tagged(_spelled(text), [str(row[text]) for row in group if text in row])
        if thought:
            line["thought"] = _spelled(thought)
        line |= deed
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
        names = fold(keys[0]) in known.SENDERS and not {fold(str(v)) for v in values} <= {
            *known.ROLES
        }
        if _rank(keys) < len(known.KINDS) and plain and not names and len(set(values)) <= 40:
            return keys
    return None


def _rank(keys: Keys) -> int:
    return known.KINDS.index(fold(keys[0])) if fold(keys[0]) in known.KINDS else len(known.KINDS)
