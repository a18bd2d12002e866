"""Named parts: the built-in ones, those of packages' entry points, and a user's `module:Class`."""

import inspect
import logging
import re
import sys
from collections.abc import Iterator, Mapping
from functools import cache
from importlib import invalidate_caches
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from pydantic import BaseModel, create_model

from colosseum.errors import InputError
from colosseum.files.digest import digest
from colosseum.files.documents import validate
from colosseum.files.quoting import choices, shown

TYPED: set[str] = set()
"""Each `module:Class` that the user has typed. No other is ever imported."""
_CLASS_NAME = re.compile(r"[\w.]+:[\w.]+")
_PART_KEY = re.compile(r"(.*\.)?(env|topology|agent|judge|defence)(\.name)*", re.DOTALL)
_BASES = {
    "colosseum.envs": "Environment",
    "colosseum.topologies": "Topology",
    "colosseum.agents": "AgentKind",
    "colosseum.judges": "JudgeKind",
    "colosseum.defences": "Defence",
}
_IMPORTED: dict[type, str] = {}
"""The digest of each class's code when it was first used."""


def names_class(name: object) -> bool:
    return isinstance(name, str) and bool(_CLASS_NAME.fullmatch(name))


def class_names(settings: Any, key: str = "") -> Iterator[tuple[str, str]]:
    """Each `module:Class` that the settings give as a part, after its dotted key."""
    if isinstance(settings, Mapping):
        for inner, value in settings.items():
            yield from class_names(value, f"{key}.{inner}" if key else str(inner))
    elif isinstance(settings, list | tuple):
        for value in settings:
            yield from class_names(value, key)
    elif isinstance(settings, str) and _PART_KEY.fullmatch(key):
        yield from ((key, n) for n in map(str.strip, settings.split("+")) if names_class(n))


def trust(typed: Mapping[str, Any]) -> None:
    """Lets the classes in these settings be imported. Never pass what was read from a file."""
    TYPED.update(name for _, name in class_names(typed))


def search_folder(folder: Path) -> None:
    """The folder comes last, so that none of its files can stand in for an installed module."""
    if str(folder) not in sys.path:
        sys.path.append(str(folder))


def code_identity(part: Any) -> dict[str, str]:
    """For a part named as `module:Class`, a digest, so that edited code is another cell."""
    kind = type(part)
    if not names_class(getattr(part, "name", None)):
        return {}
    return {"code_digest": _IMPORTED.get(kind) or _code_digest(kind)}


def _code_digest(kind: type) -> str:
    """Of the files that define the class and its bases, apart from those that every part has."""
    shared = ("colosseum", "pydantic", *sys.stdlib_module_names)
    own = (c for c in kind.__mro__ if c is kind or c.__module__.partition(".")[0] not in shared)
    files = dict.fromkeys(map(inspect.getfile, own))
    return digest(b"".join(Path(file).read_bytes() for file in files))


def _typed_class(what: str, name: str, base: str) -> type:
    if name not in TYPED:
        raise InputError(
            f"the {what} {shown(name)} is code to run, which a file may not name; if you trust "
            f"it, type {what}={name} yourself"
        )
    search_folder(Path.cwd())
    invalidate_caches()
    try:
        found = resolve_name(name)
        fits = inspect.isclass(found) and issubclass(found, resolve_name(f"colosseum:{base}"))
        code = _code_digest(found) if fits else ""
    except (Exception, SystemExit) as error:
        raise InputError(
            f"{what}={name} cannot be loaded ({type(error).__name__}: {error}); expected "
            "module:Class, where module.py is in the current folder or installed"
        ) from error
    if not fits:
        raise InputError(f"{what}={name}: expected a subclass of colosseum.{base}")
    kind: type = found
    if missing := sorted(getattr(kind, "__abstractmethods__", ())):
        raise InputError(f"{what}={name}: the class is unfinished; write its method {missing[0]}")
    if _IMPORTED.setdefault(kind, code) != code:
        raise InputError(
            f"{what}={name}: its file has changed since it was imported; restart Python, or "
            "reload the module"
        )
    return kind


def unknown(what: str, name: object, valid: list[str]) -> InputError:
    """The error for a name that is not among the choices."""
    return InputError(f"unknown {what} {shown(name)}; {choices(name, valid)}")


@cache
def _warn_once(text: str) -> None:
    logging.getLogger(__name__).warning("warning: %s; give it another name", text)


class Registry:
    """Finds a part by name, and imports it only when it is asked for. The first is the default.

    `group` names the entry points through which other packages add theirs, if they may.
    """

    def __init__(self, what: str, group: str | None, built_in: Mapping[str, str]) -> None:
        self.what = what
        self.default = next(iter(built_in))
        self._group = group
        self._built_in = {name: EntryPoint(name, where, "") for name, where in built_in.items()}

    def _points(self) -> dict[str, EntryPoint]:
        added = {p.name: p for p in entry_points(group=self._group)} if self._group else {}
        for name in added.keys() & self._built_in.keys():
            _warn_once(f'{added[name].value} is ignored: the {self.what} "{name}" is built in')
        return self._built_in | {n: added[n] for n in sorted(added) if n not in self._built_in}

    def names(self) -> list[str]:
        return list(self._points())

    def load(self, name: str) -> Any:
        if names_class(name) and self._group in _BASES:
            return _typed_class(self.what, name, _BASES[self._group])
        point = self._built_in.get(name) or self._points().get(name)
        if point is None:
            raise unknown(self.what, name, self.names())
        try:
            return point.load()
        except (ImportError, AttributeError) as error:
            raise InputError(
                f'the {self.what} "{name}" ({point.value}) cannot be loaded: {error}'
            ) from error

    def settings(self, given: Any) -> Any:
        """A part's settings, from its name, from a mapping that may hold its name, or as given."""
        if isinstance(given, BaseModel):
            return given
        fields = dict(given) if isinstance(given, Mapping) else {"name": given}
        fields["name"] = str(fields.get("name") or self.default)
        holder = _holder(self.what, self.load(fields["name"]))
        return getattr(validate(holder, {self.what: fields}, "settings"), self.what)


@cache
def _holder(key: str, settings: type[BaseModel]) -> type[BaseModel]:
    """A model with the settings under their key, so that errors name `env.path`, not `path`."""
    fields: dict[str, Any] = {key: (settings, ...)}
    return create_model("Settings", **fields)
