"""Delimited text, split into cells.

The `csv` module either refuses a space after a closing quote or lets an unclosed quote swallow
the rows below in silence, and its limit on a cell's size is shared by the whole process.
"""

import re
from collections.abc import Iterator

from colosseum.errors import InputError
from colosseum.files import limits


def split_rows(text: str, delimiter: str, name: str) -> Iterator[tuple[int, list[str]]]:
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
        if number > limits.MAX_ROWS or total > limits.MAX_CELLS:
            raise InputError(
                f"{name}: more than the limit of {limits.MAX_ROWS:,} rows or "
                f"{limits.MAX_CELLS:,} cells; split the file"
            )
        yield number, [cell and cell.strip().strip("\u200b\ufeff") for cell in cells]
