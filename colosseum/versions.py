"""Behaviour has a version, so that episodes which were played differently are never pooled.

Only a part's latest version can be played. A study of an older one still opens, but cannot grow.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from operator import eq
from typing import Any, TypeVar, cast

from pydantic import BaseModel, Field, field_validator

from colosseum.errors import InputError
from colosseum.frozen import Frozen

M = TypeVar("M", bound=BaseModel)
Stored = Sequence[Mapping[str, Any]]
"""The settings of a stored study's cells, by dotted key."""
_PARTS = ("env", "topology", "agent", "judge")


def added_setting(default: Any, earlier: Any, **limits: Any) -> Any:
    """Declares a setting that stored studies lack, as in `rush: bool = added_setting(True, False)`.

    `earlier` is the value that behaves as before the setting existed. A cell's id leaves it out,
    and a study that lacks the setting resumes with it. `limits` are those of pydantic's `Field`.
    """
    marks = {"earlier": earlier}
    return Field(default, json_schema_extra=marks, exclude_if=partial(eq, earlier), **limits)


def latest_version(number: int) -> Any:
    """Declares a part's `version`, as in `version: int = latest_version(2)`.

    Raise it when the part behaves differently. A study of another version is then never extended.
    """
    return Field(number, json_schema_extra={"latest": number}, exclude_if=partial(eq, 1))


class Part(Frozen):
    """The settings of an environment, a topology, a kind of agent or a judge."""

    name: str
    version: int = latest_version(1)
    """It rises when what the part generates, says or scores changes. Only the latest is played."""

    @field_validator("version")
    @classmethod
    def _only_the_latest(cls, given: Any) -> Any:
        latest = _marks(cls, "version").get("latest", given)
        if given != latest:
            raise ValueError(_not_played(f"version {given} is asked for, but it is now {latest}"))
        return given


def changed_versions(stored: Stored, today: Mapping[str, Any]) -> dict[str, str]:
    """By part, how its version has changed since the stored cells. A cell never spells out 1."""
    changed = {}
    for part in today:
        key = f"{part}.version"
        had = [cell.get(key, 1) for cell in stored if cell.get(part) == today[part]]
        now = today.get(key, 1)
        # An outside agent's version is its user's name for it, and so a setting like any other.
        if had and now not in had and isinstance(now, int) and isinstance(had[0], int):
            changed[part] = f"{key} of {part}={today[part]} was {had[0]} and is now {now}"
    return changed


def refuse_other_versions(stored: Stored, today: Mapping[str, Any], place: object) -> None:
    """Raises InputError if playing under `today`'s settings would mix versions of a part."""
    if changed := changed_versions(stored, today):
        raise InputError(f"{place}: {_not_played(', '.join(changed.values()))}")


def _not_played(change: str) -> str:
    return (
        f"{change}. Only today's version of a part can be played, and versions are never pooled. "
        "A stored study still opens, as with `colosseum report`; to play, start a new study with "
        "a new out= and no version"
    )


def as_stored(model: M, stored: Stored, key: str = "") -> M:
    """The settings under `key`. An added setting that was not given keeps the study's value."""
    places = list(_places(model, stored, key))
    changes: dict[str, Any] = {}
    for name, field in type(model).model_fields.items() if stored else ():
        value, own, marks = getattr(model, name), field.alias or name, _marks(type(model), name)
        if isinstance(value, BaseModel):
            if (inner := as_stored(value, stored, f"{key}.{own}" if key else own)) is not value:
                changes[name] = inner
        elif "earlier" in marks and name not in model.model_fields_set:
            had = [settings.get(prefix + own, marks["earlier"]) for settings, prefix in places]
            if value not in had and marks["earlier"] in had:
                changes[name] = marks["earlier"]
    return rebuilt(model, changes) if changes else model


def without_retired(model: type[BaseModel], stored: Mapping[str, Any]) -> dict[str, Any]:
    """A cell's stored settings, less those that no longer exist and so could not be parsed.

    A part's own settings are left alone: it has a new version when it loses one that mattered.
    """
    fields = {field.alias or name: field.annotation for name, field in model.model_fields.items()}
    kept = {key: value for key, value in stored.items() if key in fields}
    for key, value in kept.items():
        kind = fields[key]
        plain = (
            isinstance(kind, type) and issubclass(kind, BaseModel) and not issubclass(kind, Part)
        )
        if plain and isinstance(value, Mapping):
            kept[key] = without_retired(cast(type[BaseModel], kind), value)
    return kept


def rebuilt(model: M, changes: Mapping[str, Any]) -> M:
    """Unlike a copy, it keeps nothing that was computed from the old values."""
    fields = {name: getattr(model, name) for name in type(model).model_fields}
    return model.model_construct(model.model_fields_set | changes.keys(), **{**fields, **changes})


def _marks(model: type[BaseModel], name: str) -> Mapping[str, Any]:
    marks = model.model_fields[name].json_schema_extra
    return marks if isinstance(marks, dict) else {}


def _places(model: BaseModel, stored: Stored, key: str) -> Iterator[tuple[Mapping[str, Any], str]]:
    """The cells that hold this part, with the prefix of its keys. An agent may be in any seat."""
    role = key.rpartition(".")[2]
    for settings in stored:
        if role not in _PARTS:
            yield settings, f"{key}." if key else ""
            continue
        for other, name in settings.items():
            if other.rpartition(".")[2] == role and name == getattr(model, "name", None):
                yield settings, f"{other}."
