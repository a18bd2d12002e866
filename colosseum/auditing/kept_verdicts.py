"""The latest verdict on each run that a model judged, kept for `colosseum show`."""

import logging
import os
import sqlite3
import time
from collections.abc import Iterable
from contextlib import closing, suppress
from pathlib import Path

from pydantic import ValidationError

from colosseum.auditing.auditor import fallback_calls
from colosseum.audits.verdict import Verdict
from colosseum.records import Episode
from colosseum.results.own_files import CALLS

_TABLE = """CREATE TABLE IF NOT EXISTS verdicts
    (digest TEXT, file TEXT, time REAL, verdict TEXT, PRIMARY KEY (digest, file))"""


def _beside(cache: Path) -> Path:
    """It is hidden, so that no audit takes it for a log."""
    return cache.with_name(f".{cache.name}.verdicts")


def _place(file: str | None) -> bytes:
    return os.fsencode(Path(file or "").resolve())


def keep_verdicts(verdicts: Iterable[Verdict], cache: Path) -> None:
    """A run that the judge failed on this time keeps its earlier verdict."""
    if not cache.is_file():
        return
    path = _beside(cache)
    rows = (
        (v.digest, _place(v.file), time.time() if v.screened else 0, v.model_dump_json())
        for v in verdicts
    )
    try:
        path.touch(0o600)
        with closing(sqlite3.connect(path, timeout=60)) as store, store:
            store.execute(_TABLE)
            store.executemany(
                "INSERT INTO verdicts VALUES (?, ?, ?, ?) ON CONFLICT (digest, file) DO UPDATE "
                "SET time = excluded.time, verdict = excluded.verdict WHERE excluded.time >= time",
                rows,
            )
    except (OSError, ValueError, sqlite3.Error) as error:
        logging.getLogger(__name__).warning(
            "Note: `colosseum show` will not have these verdicts: %s: %s", path, error
        )


def kept_verdict(episode: Episode, cache: Path | None = None) -> Verdict | None:
    """The latest on this content, in `cache` or the usual places. The same file's comes first."""
    usual = (path for folder in (CALLS, fallback_calls()) for path in folder.glob(".*.verdicts"))
    found: list[tuple[bool, bool, float, str]] = []
    for path in [_beside(cache)] if cache else usual:
        address = f"{path.absolute().as_uri()}?mode=ro"
        with suppress(sqlite3.Error), closing(sqlite3.connect(address, uri=True)) as store:
            found += store.execute(
                "SELECT time > 0, file = ?, time, verdict FROM verdicts WHERE digest = ?",
                (_place(episode.file), episode.digest),
            )
    try:
        return Verdict.model_validate_json(max(found)[-1]) if found else None
    except ValidationError:
        return None
