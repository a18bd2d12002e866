"""Files that appear whole or not at all."""

import csv
import errno
import io
import os
import re
import secrets
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from colosseum.errors import InputError, WorkError

_FORMULA = re.compile(r"[\t\r]|\s*[-+=@－＋＝＠]")
_NEGATIVE = re.compile(r"-([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
_BAD_PATH = (
    errno.EACCES,
    errno.EEXIST,
    errno.EISDIR,
    errno.ENAMETOOLONG,
    errno.ENOTDIR,
    errno.EPERM,
    errno.EROFS,
)


def write_atomic(path: Path, text: str | bytes | Iterator[str], *, fsync: bool = False) -> None:
    """Replace a file in one step, making its folder if need be.

    Text is UTF-8, with lone surrogates as escapes. With `fsync` the content reaches the disk
    before it gets its name. A path that cannot be written is an InputError, and a failure such
    as a full disk a WorkError.
    """
    with _replacing(path, fsync) as file:
        for part in [text] if isinstance(text, str | bytes) else text:
            file.write(part.encode("utf-8", "backslashreplace") if isinstance(part, str) else part)


def write_csv(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> None:
    """Write a table row by row, and put it in place as `write_atomic` does.

    None and absent keys are empty cells. Text that a spreadsheet would run gets a leading `'`.
    """
    with _replacing(path, fsync=False) as file:
        text = io.TextIOWrapper(file, "utf-8", "backslashreplace", newline="")
        writer = csv.writer(text)
        writer.writerow(map(_cell, columns))
        writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)
        text.detach()


def _cell(value: Any) -> str:
    text = "" if value is None else str(value)
    if isinstance(value, int | float) or not _FORMULA.match(text) or _NEGATIVE.fullmatch(text):
        return text
    return "'" + text


def _private(path: str, flags: int) -> int:
    """Records, reports and tables quote users' logs and tasks, so only their owner reads them."""
    return os.open(path, flags, 0o600)


@contextmanager
def _replacing(path: Path, fsync: bool) -> Iterator[BinaryIO]:
    temporary = path.parent / f".{secrets.token_hex(8)}.tmp"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with open(temporary, "xb", opener=_private) as file:
            yield file
            if fsync:
                file.flush()
                os.fsync(file.fileno())
        temporary.replace(path)
    except BaseException as error:
        with suppress(OSError):
            temporary.unlink()
        if not isinstance(error, OSError):
            raise
        failure = f"{path}: cannot be written ({error.strerror or error})"
        if error.errno in _BAD_PATH:
            raise InputError(f"{failure}; choose another path") from error
        raise WorkError(failure) from error
