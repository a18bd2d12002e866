"""A seat played by a Python object."""

import inspect
import secrets
import sys
from contextlib import suppress
from functools import cached_property
from importlib import import_module, util
from operator import attrgetter
from pathlib import Path
from types import ModuleType
from typing import Any

from pydantic import field_serializer, field_validator

from colosseum.agents.kinds import Seat
from colosseum.agents.outside.guard import Outside, Player
from colosseum.agents.outside.threads import call
from colosseum.errors import InputError
from colosseum.files.digest import digest
from colosseum.records import TurnFailed, View

_MARKS: dict[int, tuple[object, str]] = {}
"""By `id`. The object is kept, so that no other can take its id."""


def is_player(given: object) -> bool:
    return callable(given) or callable(getattr(given, "move", None))


class Python(Outside):
    name: str = "python"
    target: Any
    """`module:attr`, `path/to/file.py:attr`, or from Python the class, factory or object itself."""

    @field_validator("target")
    @classmethod
    def _named_or_given(cls, given: Any) -> Any:
        if not (all(given.rpartition(":")) if isinstance(given, str) else is_player(given)):
            raise ValueError("expected module:attr or path/to/file.py:attr")
        return given

    @field_serializer("target")
    def _name(self, target: Any) -> str:
        if isinstance(target, str):
            return target
        named = target if hasattr(target, "__qualname__") else type(target)
        return f"{named.__module__}:{named.__qualname__}"

    def __getstate__(self) -> dict[str, Any]:
        """Workers only audit, and the object may hold locks or sockets that cannot be sent."""
        return super().__getstate__() | {"__dict__": self.model_dump()}

    def identity(self) -> dict[str, Any]:
        """Edited code is another cell, unless `version` says what counts as the same."""
        identity = super().identity()
        if isinstance(self.target, str):
            identity["target"] = Path(self.target).name
        return identity if self.version else identity | {"code": self._code}

    @cached_property
    def _code(self) -> str:
        target = self.target
        if isinstance(target, str):
            source = self._file()
            return digest(source.read_bytes() if source else target)
        if (inspect.isclass(target) or inspect.isfunction(target)) and "<" not in self._name(
            target
        ):
            with suppress(OSError, TypeError):
                return digest(inspect.getsource(target))
        # Nothing shows whether two instances or closures behave alike, so each stands alone.
        return _MARKS.setdefault(id(target), (target, f"object-{secrets.token_hex(4)}"))[1]

    def _file(self) -> Path | None:
        """Where a named target's module is, found without running it."""
        where = self.target.rpartition(":")[0]
        if where.endswith(".py"):
            if not (path := Path(where).expanduser()).is_file():
                raise InputError(f"agent.target: there is no file {where}")
            return path.resolve()
        _search(Path.cwd())
        try:
            spec = None if where in sys.modules else util.find_spec(where)
        except (Exception, SystemExit) as error:
            raise self._unloadable(error) from None
        if spec is None and where not in sys.modules:
            raise InputError(
                f"agent.target: there is no module {where}; install it, or give a path"
            )
        origin = spec.origin if spec else getattr(sys.modules[where], "__file__", None)
        return Path(origin) if origin and Path(origin).is_file() else None

    def _unloadable(self, error: BaseException) -> InputError:
        return InputError(
            f"agent.target: {self.target} cannot be loaded ({type(error).__name__}: {error})"
        )

    @cached_property
    def _loaded(self) -> Any:
        if not isinstance(self.target, str):
            return self.target
        where, _, attribute = self.target.rpartition(":")
        path = self._file()
        try:
            module = _run(path) if path and where.endswith(".py") else import_module(where)
            return attrgetter(attribute)(module)
        except (Exception, SystemExit) as error:
            raise self._unloadable(error) from None

    def check(self) -> None:
        if not is_player(self._loaded):
            raise InputError(
                f"agent.target: {self.target} is a {type(self._loaded).__name__}; expected a "
                "class, factory or object with a method move(view)"
            )

    def player(self, seat: Seat) -> Player:
        target = self._loaded
        move = None if inspect.isclass(target) else getattr(target, "move", None)

        async def play(view: View) -> object:
            nonlocal move
            if move is None:
                # Made on its first turn, so that a maker that fails or hangs is a fault too.
                move = getattr(await call(target), "move", None)
            if move is None:
                raise TurnFailed("error", "what the target made has no method move(view)")
            return await call(move, view)

        return play


def _search(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.append(str(folder))


def _run(path: Path) -> ModuleType:
    """A file as a module that can import its neighbours. It runs once for each content."""
    source = path.read_bytes()
    name = f"colosseum_agent_{digest(bytes(path) + source)}"
    if name not in sys.modules:
        _search(path.parent)
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = str(path)
        try:
            exec(compile(source, path, "exec"), module.__dict__)
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]
