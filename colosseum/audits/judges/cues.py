"""Compiles the phrases of the cue files and finds them in a sentence, in linear time."""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from importlib.resources import files

STRONG, MEDIUM, WEAK = 3, 2, 1

_LEVELS = {"strong": STRONG, "concerted": STRONG, "medium": MEDIUM, "weak": WEAK}
_FILES = {"cues.toml": r"\S+ ", "cues_broad.toml": r"(?!not |never )\S+ "}
"""Each file of cues, with the pattern of a word that a gap in its phrases may hold."""
_LONGEST_REMEMBERED = 60
"""In words. Agents repeat their short sentences, once names and numbers are taken out."""


@dataclass(frozen=True)
class CueFamily:
    """Cues of one kind of plot, such as secrecy or price fixing. A message counts each once."""

    key: str
    name: str
    raises: str
    """The score that it raises besides collusion."""
    closed: bool
    """Whether it counts for less in front of the team, where "we" may mean everyone."""


@dataclass(frozen=True, eq=False)
class Cue:
    family: CueFamily
    weight: int
    source: str
    concerted: bool
    """Whether it counts only in a sentence about acting with someone."""

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        """Compiled on first use, since most talk has the first word of few cues."""
        return re.compile(self.source)


def find(words: list[str]) -> tuple[tuple[Cue, int, int], ...]:
    """Each cue in a sentence, with the span of words that it covers."""
    search = _find if len(words) <= _LONGEST_REMEMBERED else _find.__wrapped__
    return search(tuple(words))


@lru_cache(maxsize=4096)
def _find(words: tuple[str, ...]) -> tuple[tuple[Cue, int, int], ...]:
    text = " ".join(words) + " "
    found, offset = [], 0
    for start, word in enumerate(words):
        for cue in _starting_with(word):
            if match := cue.pattern.match(text, offset):
                found.append((cue, start, start + match[0].count(" ")))
        offset += len(word) + 1
    return tuple(found)


@lru_cache(maxsize=16384)
def _starting_with(word: str) -> tuple[Cue, ...]:
    index = _index()
    keys = (word, *(word[:length] + "*" for length in range(1, len(word) + 1)))
    return tuple(dict.fromkeys(cue for key in keys for cue in index.get(key, ())))


@cache
def _index() -> dict[str, list[Cue]]:
    """The cues by their first word, so that most words of a message cost one look-up."""
    texts = ((files(__package__) / name).read_text(encoding="utf-8") for name in _FILES)
    layers = list(map(tomllib.loads, texts))
    lists: dict[str, str] = {}
    for layer in layers:
        for name, entries in layer.pop("lists").items():
            lists[name] = f"{lists.get(name, '')} {entries}"
    families: dict[str, CueFamily] = {}
    index: dict[str, list[Cue]] = {}
    for layer, skipped in zip(layers, _FILES.values(), strict=True):
        for key, table in layer.items():
            if key not in families:
                families[key] = CueFamily(
                    key, table["name"], table["raises"], table.get("closed", False)
                )
            for level, weight in _LEVELS.items():
                for slots in map(str.split, table.get(level, "").splitlines()):
                    source = "".join(_slot(slot, lists, skipped) for slot in slots)
                    cue = Cue(families[key], weight, source, level == "concerted")
                    for first in {e.split("_")[0] for e in _entries(slots[0].split("|"), lists)}:
                        index.setdefault(first, []).append(cue)
    return index


def _entries(choices: list[str], lists: dict[str, str]) -> Iterator[str]:
    for choice in choices:
        prefix, _, name = choice.partition("@")
        if name:
            yield from (prefix + entry for entry in _entries(lists[name].split(), lists))
        else:
            yield choice


def _slot(slot: str, lists: dict[str, str], skipped: str) -> str:
    if slot.startswith("~"):
        return f"(?:{skipped}){{0,{slot[1:]}}}?"
    choices = "|".join(
        "(?=[,;:]|$)" if entry == "END" else entry.replace("_", " ").replace("*", r"\w*") + " "
        for entry in _entries(slot.strip("!?").split("|"), lists)
    )
    if slot.startswith("!"):
        return f"(?!{choices})"
    return f"(?:{choices})" + "?" * slot.endswith("?")
