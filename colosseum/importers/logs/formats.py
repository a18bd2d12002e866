"""The formats of logs, and how one is recognised and read."""

import logging
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

from colosseum.errors import InputError
from colosseum.files.quoting import printable
from colosseum.importers.logs.conversion import Inventory, to_episode
from colosseum.importers.logs.events import Log, PathReader, Reader, ToolMap
from colosseum.importers.masking import masked_text
from colosseum.plugins import Registry
from colosseum.records import Episode

_log = logging.getLogger(__name__)

# The plainest formats come last, because others hold messages of their shape.
_BUILT_IN = (
    "agno",
    "autogen",
    "langgraph",
    "checkpoints",
    "crewai",
    "otel",
    "langfuse",
    "langsmith",
    "adk",
    "atif",
    "claude_agent",
    "inspect_ai",
    "terrarium",
    "openai_agents",
    "openai_calls",
    "openai_chat",
    "transcript",
)
IMPORTERS = Registry(
    "importer",
    "colosseum.importers",
    {name: f"colosseum.importers.logs.{name}" for name in _BUILT_IN},
)
_MOST_WARNINGS = 20
_PURPOSES = ("messages", "actions", "ignore")


@cache
def _importers() -> list[Any]:
    """Those of other packages first, since their formats may be special cases of ours."""
    loaded = []
    for name in sorted(IMPORTERS.names(), key=_BUILT_IN.__contains__):
        try:
            loaded.append(IMPORTERS.load(name))
        except InputError as error:
            _log.warning("warning: %s", masked_text(str(error)))
    return loaded


def reader_of(first: Any) -> Reader | None:
    """The format of a file with this first document."""
    return next((r for r in _importers() if hasattr(r, "recognises") and r.recognises(first)), None)


def claimant_of(path: Path) -> PathReader | None:
    return next((r for r in _importers() if hasattr(r, "claims") and r.claims(path)), None)


def converted(logs: Iterable[Log | Episode], tools: ToolMap, place: str) -> Iterator[Episode]:
    """The episodes of one file. Each warning is given once, and advice on tools at the end."""
    inventory, any_log = Inventory(tools), False
    warned: set[str] = set()
    for log in _guarded(logs, place):
        if isinstance(log, Episode):
            yield log
            continue
        if log.tools is None:
            any_log = True
            episode, warnings = to_episode(log, tools, inventory, place)
        else:
            own = tools.model_copy(update={key: getattr(log.tools, key) for key in _PURPOSES})
            episode, warnings = to_episode(log, own, Inventory(own), place)
        for warning in warnings:
            if warning not in warned and len(warned) < _MOST_WARNINGS:
                warned.add(warning)
                _log.warning("warning: %s: %s", place, masked_text(warning))
        yield episode
    for advice in inventory.advice() if any_log else ():
        _log.warning("warning: %s: %s", place, masked_text(advice))


def _guarded(logs: Iterable[Log | Episode], place: str) -> Iterator[Log | Episode]:
    """A log that breaks its own format in some unforeseen way must not stop a batch."""
    try:
        for log in logs:
            if isinstance(log, Log):
                for name in (*log.agents, *(event.sender for event in log.events)):
                    if not isinstance(name, str | None):
                        raise TypeError("an agent's name is not text")
            yield log
    except (LookupError, TypeError, AttributeError) as error:
        fault = f"{error} is missing" if isinstance(error, KeyError) else str(error)
        raise InputError(
            f"{place}: the log is not as its framework writes it ({printable(fault)}); "
            "save it again, unedited"
        ) from error
