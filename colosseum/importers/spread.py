"""Traces that a collector wrote to several files."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

from colosseum.errors import InputError
from colosseum.files.documents import read_documents
from colosseum.importers.logs.events import Log
from colosseum.importers.logs.formats import reader_of
from colosseum.importers.logs.trace_rows import Row
from colosseum.importers.logs.traces import logs_of


class Spread:
    """Files that are read together. A trace in several is read whole, with the first of them.

    Only the ids of traces are kept from one file to the next.
    """

    def __init__(self, files: Iterable[Path] = ()) -> None:
        self._files = list(files)
        self.joined: set[Path] = set()
        """The files read so far that hold a later part of a trace."""

    @cached_property
    def _parts(self) -> dict[tuple[Any, str], list[Path]]:
        parts: dict[tuple[Any, str], dict[str, Path]] = defaultdict(dict)
        for path in self._files if len(self._files) > 1 else ():
            try:
                reader, rows = _rows_in(path)
            except (InputError, LookupError, TypeError, AttributeError):
                continue  # Reading the file in its turn gives the error.
            starts = {r.trace: r.id for r in sorted(rows, key=lambda r: r.start, reverse=True)}
            for trace, span in starts.items():
                # Files that start with the same span are copies, not parts.
                parts[reader, trace].setdefault(span, path)
        return {trace: list(held.values()) for trace, held in parts.items() if len(held) > 1}

    def logs(self, path: Path, reader: Any, documents: Iterable[Any]) -> Iterator[Log]:
        """Those of the traces that start in this file."""
        rows: list[Row] = reader.rows(documents, str(path))
        wanted: dict[Path, set[str]] = defaultdict(set)
        earlier = set()
        for trace in dict.fromkeys(row.trace for row in rows):
            files = self._parts.get((reader, trace), [])
            if path in files[1:]:
                earlier.add(trace)
                self.joined.add(path)
            elif path in files:
                for other in files[1:]:
                    wanted[other].add(trace)
        rows = [row for row in rows if row.trace not in earlier]
        held = {(row.trace, row.id): row for row in rows}
        for other, traces in wanted.items():
            for row in (row for row in _rows_in(other)[1] if row.trace in traces):
                same = held.setdefault((row.trace, row.id), row) == row
                rows.append(row if same else replace(row, id=f"{row.id} in {other}"))
        yield from logs_of(rows, reader.CURES, str(path), may_be_empty=bool(earlier))


def _rows_in(path: Path) -> tuple[Any, list[Row]]:
    if not path.is_file():
        return None, []
    documents = (document for _, document in read_documents(path))
    reader: Any = reader_of(first := next(documents))
    if reader is None or not hasattr(reader, "rows"):
        return None, []
    return reader, reader.rows(chain([first], documents), str(path))
