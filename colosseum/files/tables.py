"""CSV and TSV files, as programs export them and as people save them."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from colosseum.errors import InputError
from colosseum.files.cells import split_rows
from colosseum.files.numbers import readings
from colosseum.files.text import read_text, unfenced
from colosseum.files.wording import shown

_SEPARATOR_LINE = re.compile(r'\s*"?sep=([^\w\n"])"?[,;\t ]*(?=\n|\Z)', re.IGNORECASE)
_TITLE_ROWS = 50

Cells = tuple[int, list[str]]
"""A row's number, as a spreadsheet counts, and its cells."""


@lru_cache(maxsize=4096)
def fold(name: str) -> str:
    """A header or keyword without its letter case, accents, spaces and punctuation."""
    # The sign on a column of sums becomes "?" in a code page without it, and must still count.
    signed = re.sub(r"^[∑?](?= \w)", "Σ", name)
    letters = unicodedata.normalize("NFKD", signed.casefold())
    return "".join(c for c in letters if c.isalnum() or c in "#%\u3099\u309a")


@dataclass(frozen=True, slots=True)
class Row:
    file: str
    number: int
    """As a spreadsheet counts: from 1, with title, header and blank rows."""
    cells: Sequence[str]
    columns: Mapping[str, Sequence[int]]
    """The positions of each folded header."""

    @property
    def place(self) -> str:
        return f"{self.file}, row {self.number}"

    def values(self, *headers: str) -> list[str]:
        """Every cell that is not empty under these headers, repeated ones included."""
        positions = (i for header in headers for i in self.columns.get(fold(header), ()))
        return [self.cells[i] for i in positions if i < len(self.cells) and self.cells[i]]

    def value(self, *headers: str) -> str:
        """The first of `values`, or an empty string."""
        return next(iter(self.values(*headers)), "")


@dataclass(frozen=True)
class Table:
    headers: tuple[str, ...]
    """As written, in order, without empty ones."""
    rows: tuple[Row, ...]
    """Those below the header that are not blank."""
    delimiter: str
    _marks: dict[str, str | None] = field(default_factory=dict, repr=False, compare=False)

    def find(self, *names: str) -> tuple[str, ...]:
        """The headers that fold to one of these names, once each, in the names' order."""
        written = {fold(header): header for header in reversed(self.headers)}
        return tuple(written[key] for key in dict.fromkeys(map(fold, names)) if key in written)

    def number(self, row: Row, header: str, text: str | None = None) -> float | None:
        """The number in a cell (or in `text`, a part of it), or None if that is empty.

        `1,234` is read by the decimal mark of the column's other cells, and is refused if they
        show none. So is `1.234`, except between commas, where a point is the rule.
        """
        text = row.value(header) if text is None else text
        if not text:
            return None
        return read_number(
            text, row.place, header, self.delimiter, lambda: self._decimal_mark(header)
        )

    def _decimal_mark(self, header: str) -> str | None:
        if header not in self._marks:
            texts = (text for row in self.rows for text in row.values(header))
            self._marks[header] = decimal_mark(texts)
        return self._marks[header]


def decimal_mark(texts: Iterable[str]) -> str | None:
    """The one decimal mark that some cells show, if they show just one."""
    marks = {mark for found in map(readings, texts) if len(found) == 1 for mark in found}
    return marks.pop() if len(marks) == 1 else None


def read_number(
    text: str, place: str, header: str, delimiter: str, usual_mark: Callable[[], str | None]
) -> float:
    """The number in a cell. `usual_mark` is asked only when the text has two readings."""
    found = readings(text)
    if len(set(found.values())) == 1:
        return next(iter(found.values()))
    start = f"{place}: {shown(header)} is {shown(text)}"
    if not found:
        raise InputError(f"{start}; expected a number")
    if mark := usual_mark() or ("." in text and delimiter == "," and "."):
        return found[mark]
    small, large = sorted(found.values())
    raise InputError(
        f"{start}, which is ambiguous: it could be {small:g} or {large:g}; "
        f"write {small:.4f} or {large:g}"
    )


def read_grid(path: Path, is_known: Callable[[str], bool]) -> tuple[str, list[Cells]]:
    """The delimiter and every row that is not blank, for a table whose headers are data."""
    text, delimiters = _text_and_delimiters(path)
    delimiter, _ = _find_header(text, delimiters, str(path), is_known)
    return delimiter, [row for row in split_rows(text, delimiter, str(path)) if any(row[1])]


def _text_and_delimiters(path: Path) -> tuple[str, str]:
    text = unfenced(read_text(path))
    if declared := _SEPARATOR_LINE.match(text):
        return text[declared.end() :], declared[1]
    return text, ",;\t|"


def read_table(path: Path, known: Iterable[str] | Callable[[str], bool] = ()) -> Table:
    """Read a table with a header row.

    `known` gives the headers that the caller can use, or a test for them. The header is the
    first row that has several of them, or failing that the first wide one. A header row
    further down, as in exports that were joined, applies to the rows below it.
    """
    name = str(path)
    text, delimiters = _text_and_delimiters(path)
    if callable(known):
        is_known = known
    else:
        folded = set(map(fold, known))

        def is_known(header: str) -> bool:
            return fold(header) in folded

    delimiter, first = _find_header(text, delimiters, name, is_known)
    headers: list[str] = []
    columns: dict[str, list[int]] = {}
    rows: list[Row] = []
    landmarks: set[str] = set()
    width = 0
    for number, cells in split_rows(text, delimiter, name):
        if number < first or not any(cells):
            continue
        if number == first or (len(landmarks) > 1 and landmarks.issubset(cells)):
            columns, width = {}, len(cells)
            for position, header in enumerate(cells):
                columns.setdefault(fold(header), []).append(position)
            seen = set(headers)
            headers += [header for header in cells if header and header not in seen]
            named = [header for header in dict.fromkeys(cells) if header]
            landmarks = landmarks or set(([h for h in named if is_known(h)] or named)[:3])
        elif any(cells[width:]):
            raise InputError(
                f"{name}, row {number}: {len(cells)} cells under {width} headers; "
                f"put quotes around a cell that holds {shown(delimiter)}"
            )
        else:
            rows.append(Row(name, number, cells, columns))
    if not headers:
        raise InputError(f"{name}: the file is empty; expected a header row and rows below it")
    return Table(tuple(headers), tuple(rows), delimiter)


def _find_header(
    text: str, delimiters: str, name: str, is_known: Callable[[str], bool]
) -> tuple[str, int]:
    best, choice = (0, 0, 0, 0), (delimiters[0], 1)
    for delimiter in delimiters:
        rows: list[tuple[int, list[str]]] = []
        # A wrong delimiter can break the quoting. If the right one does, reading reports it.
        with suppress(InputError):
            for row in split_rows(text, delimiter, name):
                rows += [row] if any(row[1]) else []
                if len(rows) == _TITLE_ROWS:
                    break
        widths = [sum(map(bool, cells)) for _, cells in rows]
        hits = [sum(is_known(c) for c in set(cells) if 0 < len(c) < 200) for _, cells in rows]
        wide = [3 * width > 2 * max(widths) for width in widths]
        if not rows:
            continue
        # A lone known word in a narrow row is a title. Joined exports start at their first header.
        fits = [(hit > 1 and 2 * hit > max(hits), wide[i], hit > 0) for i, hit in enumerate(hits)]
        index = fits.index(max(fits))
        number, cells = rows[index]
        alike = sum(len(other) == len(cells) > 1 for _, other in rows[index:])
        if (score := (hits[index], alike, -number, widths[index])) > best or not any(best):
            best, choice = score, (delimiter, number)
    return choice
