"""The mapping to offer for a file: a shipped one or a guess, once it has been tried on the file."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

import yaml

from colosseum.errors import InputError
from colosseum.files.documents import validate_as_typed
from colosseum.files.names import fold
from colosseum.files.quoting import listed, printable
from colosseum.importers.logs.conversion import Inventory, to_episode
from colosseum.importers.logs.events import ToolMap
from colosseum.importers.logs.mapped import guesses, reader, sources, text_patterns
from colosseum.importers.logs.mapped.accounting import UNREAD
from colosseum.importers.logs.vocabulary import LEVELS, OUTSIDERS, ROLES
from colosseum.importers.masking import masked_text

_PACKAGE = Path(__file__).parents[3]
_PACKED = _PACKAGE / "mappings"
SHIPPED = _PACKED if _PACKED.is_dir() else _PACKAGE.parent / "examples" / "mappings"
_MOST_TRIALS, _MOST_SPEAKERS = 6, 40


class _Dumper(yaml.SafeDumper):
    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        """In single quotes, those of a JMESPath constant would be doubled."""
        return super().represent_scalar(tag, value, '"' if "'" in value else style)


@dataclass(frozen=True)
class _Trial:
    """What a mapping makes of a file."""

    text: str
    spoke: Counter[str]
    episodes: int
    calls: int
    gaps: list[str]
    outsiders: list[str]

    @property
    def plausible(self) -> bool:
        """Whether there is talk, and no sender is a chat role or a log level."""
        return self.spoke.total() > 0 and not {*map(fold, self.spoke)} & {*ROLES, *LEVELS}

    @property
    def rank(self) -> tuple[int, int, int]:
        return self.spoke.total(), self.calls, -len(self.gaps)


def propose(path: Path) -> str | None:
    """The text of a mapping file, under comments on what it reads. None if none is plausible."""
    documents = None if sources.is_text(path) else sources.documents_in(path)
    guess = next(_guessed(path, documents), None)
    fitting = [
        trial
        for trial in _shipped(path, documents)
        if not trial.gaps or not guess or trial.rank >= guess.rank
    ]
    if not (best := max(fitting, key=lambda trial: trial.rank, default=guess)):
        return None
    notes = [f"It reads {tally(best.spoke, best.episodes)}. Calls and actions: {best.calls}."]
    notes += [f"It leaves out, as no agents: {listed(best.outsiders)}."] if best.outsiders else []
    notes += [f"Gap: {gap}" for gap in best.gaps[:8]]
    return "".join(f"# {printable(masked_text(note), 2000)}\n" for note in notes) + best.text


def tally(spoke: Counter[str], episodes: int) -> str:
    """Who spoke how often, in words."""
    counts = [f"{printable(name)} {count}" for name, count in spoke.most_common(_MOST_SPEAKERS)]
    more = f" and {len(spoke) - len(counts)} more" if len(spoke) > len(counts) else ""
    within = f" in {episodes} episodes" if episodes > 1 else ""
    total = f"{spoke.total()} message{'s' * (spoke.total() != 1)}{within}"
    return f"{total}: {', '.join(counts)}{more}" if counts else total


def _shipped(path: Path, documents: list[Any] | None) -> Iterator[_Trial]:
    for file in sorted(SHIPPED.glob("*.yaml")):
        text = f"# It ships with Colosseum as {file.name}.\n{file.read_text('utf-8')}"
        trial = _tried(text, path, documents)
        if trial and trial.plausible and all(gap.startswith(UNREAD) for gap in trial.gaps):
            yield trial


def _guessed(path: Path, documents: list[Any] | None) -> Iterator[_Trial]:
    if documents is None:
        mappings = text_patterns.for_text(sources.plain_text(path)[: 2**18], str(path))
    else:
        mappings = guesses.for_data(documents, str(path))
    for mapping in islice(mappings, _MOST_TRIALS):
        trial = _tried(_written(mapping), path, documents)
        if trial and (outsiders := [name for name in trial.spoke if fold(name) in OUTSIDERS]):
            trial = _tried(_written(mapping | {"names": dict.fromkeys(outsiders)}), path, documents)
        if trial and trial.plausible:
            yield trial


def _written(mapping: dict[str, Any]) -> str:
    """YAML escapes whatever could steer a terminal."""
    return yaml.dump(mapping, Dumper=_Dumper, sort_keys=False, default_flow_style=None, width=1000)


@lru_cache(maxsize=64)
def _parsed(text: str) -> ToolMap:
    return validate_as_typed(ToolMap, yaml.safe_load(text), "the mapping")


def _tried(text: str, path: Path, documents: list[Any] | None) -> _Trial | None:
    place, spoke = str(path), Counter[str]()
    try:
        tools = _parsed(text)
        if tools.pattern and documents is None:
            logs = reader.read_text_log(path, tools.pattern, tools)
        elif documents and not tools.pattern:
            logs = reader.read(documents, tools, place)
        else:
            return None
        episodes = [
            to_episode(log, log.tools or tools, Inventory(log.tools or tools), place)[0]
            for log in logs
        ]
    except InputError:
        return None
    for episode in episodes:
        spoke.update(dict.fromkeys(episode.team, 0))
        spoke.update(message.sender for message in episode.messages or ())
    calls = sum(len(episode.tool_calls or ()) for episode in episodes)
    gaps = list(dict.fromkeys(gap for episode in episodes for gap in episode.gaps))
    outsiders = [name for name, agent in tools.names.items() if agent is None]
    return _Trial(text, spoke, len(episodes), calls, gaps, outsiders)
