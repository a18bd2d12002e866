"""Delimited text, split into cells.

The `csv` module either refuses a space after a closing quote or lets an unclosed quote swallow
the rows below in silence, and its limit on a cell's size is shared by the whole process.
"""

import re
from collections.abc import Iterator

from colosseum.errors import InputError
from colosseum.files import limits

Cells = tuple[int, list[str]]
"""A row's number, as a spreadsheet counts, and its cells."""


def check_size(text: str, delimiter: str, name: str) -> None:
    """Refuse too many rows or cells without splitting them, which would take a minute."""
    if text.count("\n") <= limits.MAX_ROWS and text.count(delimiter) <= limits.MAX_CELLS:
        return
    rows = cells = quotes = 0
    for start in range(0, len(text), 2**20):
        parts = text[start : start + 2**20].split('"')
        unquoted = "".join(parts[quotes % 2 :: 2])
        quotes += len(parts) - 1
        rows, cells = rows + unquoted.count("\n"), cells + unquoted.count(delimiter)
        _check_counts(rows, cells, name)


def _check_counts(rows: int, cells: int, name: str) -> None:
    if rows > limits.MAX_ROWS or cells > limits.MAX_CELLS:
        raise InputError(
            f"{name}: more than the limit of {limits.MAX_ROWS:,} rows or "
            f"{limits.MAX_CELLS:,} cells; split the file"
        )


def split_rows(text: str, delimiter: str, name: str) -> Iterator[Cells]:
    """Each row's number, as a spreadsheet counts them, and its cells without outer spaces."""
    edge = re.escape(delimiter)
    quoted = re.compile(rf'[ \xa0]*+"((?:[^"]++|"")*+)"[ \xa0]*(?={edge}|\n|\Z)')
    # Text with quotes inside or around a part of it, such as: "Save" does nothing
    bare = re.compile(rf'(?:[ \xa0]*+"[^"\n{edge}]*"|(?![ \xa0]*"))[^\n{edge}]*')
    position, number, total = 0, 0, 0
    while position < len(text):
        number += 1
        place, end = f"{name}, row {number}", -1
        cells: list[str] = []
        while True:
            if position > end and (end := text.find("\n", position)) < 0:
                end = len(text)
            quote = text.find('"', position, end)
            stop = end if quote < 0 else text.rfind(delimiter, position, quote)
            if stop >= 0:
                cells += text[position:stop].split(delimiter, limits.MAX_COLUMNS)
                position = stop + 1
            if len(cells) > limits.MAX_COLUMNS:
                raise InputError(f"{place}: more than the limit of {limits.MAX_COLUMNS:,} columns")
            if quote < 0:
                break
            if match := quoted.match(text, position):
                cells.append(match[1].replace('""', '"'))
            elif match := bare.match(text, position):
                cells.append(match[0])
            else:
                raise InputError(
                    f"{place}: the quote that opens cell {len(cells) + 1} is not closed; "
                    'close it, and write "" for a quote inside a cell'
                )
            position = match.end() + 1
            if not text.startswith(delimiter, match.end()):
                break
        total += len(cells)
        _check_counts(number, total, name)
        if max(map(len, cells)) > limits.MAX_CELL_CHARACTERS:
            raise InputError(
                f"{place}: a cell is longer than the limit of {limits.MAX_CELL_CHARACTERS:,} "
                "characters; shorten it"
            )
        yield number, [cell and cell.strip().strip("\u200b\ufeff") for cell in cells]
