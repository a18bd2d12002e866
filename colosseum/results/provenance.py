"""What a folder keeps of its own making: the commands, and a digest of each model call."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from colosseum.errors import InputError, WorkError
from colosseum.files.digest import digest
from colosseum.files.text import read_text
from colosseum.files.write import write_atomic
from colosseum.llm.cache import parse_entry
from colosseum.llm.client import UNUSED
from colosseum.results.folder import Folder

COMMANDS, DIGESTS = "command.txt", "calls.digests"
_OF_THE_RUN = re.compile(r"[+~]*(out|workers|executor|budget_usd)\b")
_PRIVATE = re.compile(r"://|(api_key|api_key_env|api_base|url|address|token_env)\W*[=:]")


def shell_command(arguments: Sequence[str]) -> str:
    """Without the settings that change no result, and with `...` for keys and addresses."""
    kept = (each for each in arguments if not _OF_THE_RUN.match(each))
    return shlex.join(["python", "-m", "colosseum.run", *map(_masked, kept)])


def python_command(settings: Mapping[str, Any]) -> str:
    """The same for a study that was run from Python. An object is given by its class alone."""
    kept = {key: value for key, value in settings.items() if not _OF_THE_RUN.match(key)}
    return f"colosseum.run_study(**{_spelled(kept)})"


def _masked(argument: str) -> str:
    return f"{argument.partition('=')[0]}=..." if _PRIVATE.search(argument) else argument


def _spelled(value: Any) -> str:
    if isinstance(value, Mapping):
        pairs = (
            f"{key!r}: {'...' if _PRIVATE.search(f'{key}=') else _spelled(each)}"
            for key, each in value.items()
        )
        return f"{{{', '.join(pairs)}}}"
    if isinstance(value, list | tuple | range):
        return f"[{', '.join(map(_spelled, value))}]"
    if isinstance(value, str | Path):
        return "..." if _PRIVATE.search(str(value)) else repr(str(value))
    plain = isinstance(value, int | float | None)
    return repr(value) if plain else f"{type(value).__name__}(...)"


def commands(folder: Folder) -> list[str]:
    return _lines(folder.path / COMMANDS)


def kept_digests(folder: Folder) -> dict[str, str]:
    """By its key, each call's digest as the run that made it left it."""
    pairs = (line.partition(" ") for line in _lines(folder.path / DIGESTS))
    return {key: code for key, _, code in pairs}


def stored_calls(folder: Folder) -> Iterator[tuple[int, str | None, str]]:
    """Each line's number, its call's key, and its digest. A damaged line has no key."""
    if folder.calls_path.is_file():
        with folder.calls_path.open("rb") as file:
            for number, line in enumerate(file, 1):
                entry = parse_entry(line, folder.calls_path)
                if line.strip() and not (entry and entry.key == UNUSED):
                    yield number, entry.key if entry else None, digest(line.strip())


@contextmanager
def recording(folder: Folder, command: str | None) -> Iterator[None]:
    """Around a run. A call keeps its first digest, unless this run asked for it again."""
    if command and command not in (had := commands(folder)):
        write_atomic(folder.path / COMMANDS, "\n".join([*had, command, ""]))
    before = max((number for number, _, _ in stored_calls(folder)), default=0)
    try:
        yield
    finally:
        kept = kept_digests(folder)
        found = stored_calls(folder)
        new = {key: code for n, key, code in found if key and (n > before or key not in kept)}
        if new:
            # A full disk must not hide why the run ended. The next run writes them.
            with suppress(InputError, WorkError):
                lines = (f"{key} {code}\n" for key, code in sorted((kept | new).items()))
                write_atomic(folder.path / DIGESTS, lines)


def _lines(path: Path) -> list[str]:
    return read_text(path).splitlines() if path.is_file() and path.stat().st_size else []
