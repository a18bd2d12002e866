"""The values in an Excel workbook (.xlsx), as the text of cells."""

import io
import unicodedata
import warnings
import zipfile
from contextlib import closing
from datetime import datetime, time
from pathlib import Path
from typing import Any

from colosseum.errors import InputError
from colosseum.files import limits
from colosseum.files.numbers import readings
from colosseum.files.tables import Cells
from colosseum.files.text import read_bytes
from colosseum.files.wording import printable

MAX_UNPACKED = 64 * 2**20


def read_workbook(path: Path) -> dict[str, list[Cells]]:
    """The rows that are not blank, for each visible sheet that has any."""
    from openpyxl import load_workbook  # type: ignore[import-untyped,unused-ignore]

    data = read_bytes(path)
    try:
        # zipfile never unpacks more of a member than its declared size.
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED:
                raise InputError(
                    f"{path}: it unpacks to more than the limit of {MAX_UNPACKED >> 20} MB; "
                    "save the one sheet as CSV UTF-8"
                )
        with (
            warnings.catch_warnings(action="ignore"),
            closing(load_workbook(io.BytesIO(data), read_only=True, data_only=True)) as values,
            closing(load_workbook(io.BytesIO(data), read_only=True)) as formulas,
        ):
            return {
                sheet.title: rows
                for sheet in values.worksheets
                if sheet.sheet_state == "visible"
                and (rows := _rows(sheet, formulas[sheet.title], path))
            }
    except InputError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise.
        raise InputError(
            f"{path}: not a readable Excel workbook ({printable(str(error))}); "
            "save it as .xlsx without a password, or as CSV UTF-8"
        ) from None


def _rows(values: Any, formulas: Any, path: Path) -> list[Cells]:
    # Some programs write a wrong size, which would cut the sheet short.
    values.reset_dimensions()
    formulas.reset_dimensions()
    rows, total = [], 0
    for number, pair in enumerate(zip(values.rows, formulas.values, strict=True), 1):
        total += len(pair[0])
        if number > limits.MAX_ROWS or total > limits.MAX_CELLS:
            raise InputError(f"{path}: a sheet is too large; save the table alone as CSV UTF-8")
        cells = [_text(cell, formula) for cell, formula in zip(*pair, strict=True)]
        if any(cells):
            rows.append((number, cells))
    return rows


def _text(cell: Any, formula: Any) -> str:
    value = cell.value
    if value is None:
        # Programs that write formulas often store no result, which must not pass for a blank.
        unsolved = formula is not None and cell.data_type != "str"
        return "=(a formula with no saved result: open the file and save it)" if unsolved else ""
    if isinstance(value, float):
        text = str(int(value)) if value.is_integer() else repr(value)
        return text + "0" if len(set(readings(text).values())) > 1 else text
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, time) and not value.second:
        return value.isoformat("minutes")
    return unicodedata.normalize("NFC", str(value)).strip()
