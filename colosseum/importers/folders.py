"""The files that a folder of logs holds."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from colosseum.errors import InputError
from colosseum.files.documents import read_document
from colosseum.files.packed import plain_name
from colosseum.files.quoting import printable, shown
from colosseum.importers.logs import checkpoints, claude_agent
from colosseum.importers.logs.events import ToolMap
from colosseum.importers.logs.formats import claimant_of

_log = logging.getLogger(__name__)


def episode_files(paths: Iterable[Path], tools: ToolMap | None = None) -> Iterator[Path]:
    """The files as given, with each folder replaced by every file under it that is not hidden.

    The caller reads each, or names it as not read. A folder that is one run of another stack stays
    whole, and a study stands for its episodes. A mapping's `files` narrows the choice.
    """
    wanted = tools.files if tools else None
    for path in paths:
        if not path.is_dir() or claimant_of(path):
            yield path
            continue
        try:
            found = list(_within(path, wanted, [path.resolve()]))
        except OSError as error:
            raise InputError(f"{path}: the folder cannot be listed ({error.strerror})") from None
        if not found and wanted:
            raise InputError(
                f'{path}: no file is named like {shown(wanted)}; mend "files" in the mapping'
            )
        if not found:
            raise InputError(f"{path}: the folder holds no .json or .jsonl file, and no other log")
        yield from found


def _within(folder: Path, wanted: str | None, roots: list[Path]) -> Iterator[Path]:
    """`roots` are the folders that are walked already, so that no link is followed twice."""
    if study := _study_in(folder):
        home = folder.resolve().parents[1] if study.get("rescored") else folder
        folder, wanted = home / "episodes", None
        if not folder.is_dir():
            return
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or claude_agent.is_part(path) or checkpoints.is_part(path):
            continue
        if not path.is_dir():
            if path.exists() and not path.is_file():
                _pass_over(path, "it is a pipe or a device")
            elif not wanted or any(
                fnmatch(name.lower(), wanted.lower()) for name in (path.name, plain_name(path))
            ):
                yield path
        elif not path.is_symlink() or _is_new(path, roots):
            try:
                yield from [path] if claimant_of(path) else _within(path, wanted, roots)
            except OSError:
                yield path  # Reading it gives the error.


def _is_new(link: Path, roots: list[Path]) -> bool:
    target = link.resolve()
    for root in roots:
        if target.is_relative_to(root):
            if not any(part.startswith(".") for part in target.relative_to(root).parts):
                return False
        elif root.is_relative_to(target):
            _pass_over(link, "it links to a folder around the one that is being read")
            return False
    roots.append(target)
    return True


def _pass_over(path: Path, why: str) -> None:
    _log.warning("warning: not read: %s: %s", printable(str(path), 1000), why)


def _study_in(folder: Path) -> dict[str, Any] | None:
    """The settings of the study that a folder holds."""
    path = folder / "settings.json"
    with suppress(InputError):
        settings = read_document(path) if path.is_file() else None
        if isinstance(settings, dict) and str(settings.get("format")).startswith(
            "colosseum.study/"
        ):
            return settings
    return None
