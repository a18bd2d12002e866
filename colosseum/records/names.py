"""One spelling for each agent of a record, so that a stray space or capital adds no agent."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import BaseModel

from colosseum.dcop.spelling import name_key, tidy

_NAMING = ("sender", "recipients", "lost", "agent")


def respellings(used: Iterable[str], team: tuple[str, ...] | None) -> dict[str, str]:
    """The names to change: to the spelling in the listed team or, with none, to the first used."""
    unlisted = [name for name in dict.fromkeys(used) if name not in (team or ())]
    spellings: dict[str, list[str]] = defaultdict(list)
    for name in (team or ()) if unlisted else ():
        spellings[name_key(name)].append(name)
    for name in unlisted if team is None else ():
        spellings.setdefault(name_key(name), [tidy(name) or name])
    found = {name: spellings[name_key(name)] for name in unlisted}
    return {name: to[0] for name, to in found.items() if len(to) == 1 and to[0] != name}


def respelled(value: Any, names: Mapping[str, str]) -> Any:
    """A name, a part of a record that names agents, or a tuple of those."""
    if isinstance(value, tuple):
        return tuple(respelled(each, names) for each in value)
    if isinstance(value, BaseModel):
        fields = (field for field in _NAMING if field in type(value).model_fields)
        return value.model_copy(update={f: respelled(getattr(value, f), names) for f in fields})
    return names.get(value, value)
