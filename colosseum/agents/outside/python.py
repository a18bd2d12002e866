"""A seat played by a Python object.

Its code runs on daemon threads, where it can hang without holding up the study or the exit.
"""

import asyncio
import inspect
import secrets
import sys
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from importlib import import_module, util
from operator import attrgetter
from pathlib import Path
from types import ModuleType
from typing import Any

from pydantic import field_serializer, field_validator

from colosseum.agents.kinds import Seat
from colosseum.agents.outside.guard import Outside, Player, failure
from colosseum.errors import InputError
from colosseum.files.digest import digest
from colosseum.plugins import search_folder
from colosseum.records import TurnFailed, View

_MARKS: dict[int, tuple[object, str]] = {}
"""By `id`. The object is kept, so that no other can take its id."""

STUCK_AFTER = 1.0
"""Seconds within which a loop must show life, once a turn on it has timed out."""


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
        search_folder(Path.cwd())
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
                move = getattr(await _call(target), "move", None)
            if move is None:
                raise TurnFailed("error", "what the target made has no method move(view)")
            return await _call(move, view)

        return play


def _run(path: Path) -> ModuleType:
    """A file as a module that can import its neighbours. It runs once for each content."""
    source = path.read_bytes()
    name = f"colosseum_agent_{digest(bytes(path) + source)}"
    if name not in sys.modules:
        search_folder(path.parent)
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = str(path)
        try:
            exec(compile(source, path, "exec"), module.__dict__)
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


class _Daemons(ThreadPoolExecutor):
    """Python waits at exit for a pool's own threads. A loop accepts no other class of executor."""

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future: Future[Any] = Future()

        def work() -> None:
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(fn(*args, **kwargs))
                except BaseException as error:
                    future.set_exception(error)

        threading.Thread(target=work, daemon=True).start()
        return future


class _SharedLoop:
    """One event loop for all async agents, since their clients bind to the loop of first use."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._loop: asyncio.AbstractEventLoop | None = None
        self._alive = threading.Event()

    def get(self) -> asyncio.AbstractEventLoop:
        with self._lock:
            if self._loop is None or not self._alive.wait(STUCK_AFTER):
                self._loop = asyncio.new_event_loop()
                self._loop.set_default_executor(_Daemons())
                threading.Thread(target=self._loop.run_forever, daemon=True).start()
                self._alive.set()
            return self._loop

    def doubt(self, loop: asyncio.AbstractEventLoop) -> None:
        """A coroutine that never yields blocks its loop for good, so later turns need another."""
        if loop is self._loop:
            self._alive.clear()
            loop.call_soon_threadsafe(self._alive.set)


_THREADS, _LOOP = _Daemons(), _SharedLoop()


async def _call(function: Callable[..., Any], *arguments: Any) -> Any:
    """The result of a sync or async function. Whatever it raises becomes TurnFailed."""
    result = await asyncio.wrap_future(_THREADS.submit(_caught, function, *arguments))
    if not inspect.isawaitable(result):
        return result
    loop = await asyncio.wrap_future(_THREADS.submit(_LOOP.get))
    try:
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(_awaited(result), loop))
    except asyncio.CancelledError:
        _LOOP.doubt(loop)
        raise


def _caught(function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except BaseException as error:
        raise failure(error) from None


async def _awaited(result: Awaitable[Any]) -> Any:
    try:
        return await result
    except BaseException as error:
        raise failure(error) from None
