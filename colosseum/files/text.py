"""A file as text, however it was saved."""

import codecs
import re
import unicodedata
from pathlib import Path

from colosseum.errors import InputError
from colosseum.files import limits
from colosseum.files.codepages import decode_legacy

# UTF-32's little-endian mark begins with UTF-16's, so it comes first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_SIGNATURES = {
    b"PK\x03\x04": "a zip archive; unpack it first",
    b"\xd0\xcf\x11\xe0": "an Excel workbook (.xls) or another Office file; save it as CSV UTF-8",
    b"\x1f\x8b": "compressed with gzip; unpack it first",
    b"\x28\xb5\x2f\xfd": "compressed with Zstandard; unpack it first",
    b"%PDF-": "a PDF; give the data as text",
    b"{\\rtf": "rich text (RTF); save it as plain text",
}
_CONTROL = re.compile("[\x00-\x08\x0e-\x1a]")


def read_bytes(path: Path, most: int | None = None) -> bytes:
    """The file's content, up to `most` bytes or the general limit. A pipe is read like a file."""
    most = most or limits.MAX_BYTES
    too_big = InputError(f"{path}: larger than the limit of {most >> 20} MB; split or shorten it")
    try:
        if path.is_dir():
            raise InputError(f"{path}: this is a folder; name a file in it")
        if path.stat().st_size > most:
            raise too_big
        chunks, size = [], 0
        with path.open("rb") as file:
            while chunk := file.read(2**20):
                size += len(chunk)
                if size > most:
                    raise too_big
                chunks.append(chunk)
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(f"{path}: no such file; check the path") from None
    except PermissionError:
        raise InputError(
            f"{path}: no permission to read it; check its rights, or close the program that has it"
        ) from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror})") from None
    return b"".join(chunks)


def read_text(path: Path, most: int | None = None) -> str:
    """The file's text in NFC, with `\\n` for every line end and no byte-order mark."""
    return decode(read_bytes(path, most), str(path))


def unfenced(text: str) -> str:
    """Text without the Markdown code fence that it was pasted in. Its lines keep their numbers."""
    if (opening := re.match(r"\s*```\w* *(?=\n)", text)) and text.rstrip().endswith("\n```"):
        return "\n" * opening[0].count("\n") + text[opening.end() :].rstrip().removesuffix("```")
    return text


def decode(data: bytes, place: str) -> str:
    """What `read_text` gives, for bytes from elsewhere, such as a member of an archive."""
    _refuse_known_binary(data, place)
    text = _decode(data, place).removesuffix("\x1a")  # DOS programs end a file with Ctrl-Z.
    start = text[:8192]
    if len(_CONTROL.findall(start)) > len(start) / 50:
        raise InputError(f"{place}: this is a binary file, not text; save it as UTF-8 text")
    text = text.lstrip("\ufeff")
    if "\r" in text:
        # A CRLF written through Windows' text mode comes out as CR CR LF.
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    if (null := text.find("\x00")) >= 0:
        line = text.count("\n", 0, null) + 1
        raise InputError(f"{place}, line {line}: a null byte; the file is damaged or binary")
    # Files that were joined end to end keep their marks.
    return unicodedata.normalize("NFC", text.replace("\n\ufeff", "\n"))


def _refuse_known_binary(data: bytes, place: str) -> None:
    if data.startswith(b"PK\x03\x04"):
        if b"xl/workbook" in data or place.lower().endswith(".xlsx"):
            raise InputError(f"{place}: this is an Excel workbook (.xlsx); save it as CSV UTF-8")
        if b"opendocument.spreadsheet" in data[:200]:
            raise InputError(f"{place}: this is a spreadsheet (.ods); save it as CSV UTF-8")
    for signature, what in _SIGNATURES.items():
        if data.startswith(signature):
            raise InputError(f"{place}: this file is {what}")


def _decode(data: bytes, place: str) -> str:
    marked = next((name for mark, name in _MARKS if data.startswith(mark)), None)
    if wide := marked or _unmarked_wide(data[:8192]):
        try:
            return data.decode(wide)
        except UnicodeDecodeError as error:
            raise InputError(
                f"{place}: binary, or {wide.upper()} text that is damaged at byte {error.start}; "
                "save it again as UTF-8"
            ) from None
    try:
        return data.decode("utf-8")
    except UnicodeDecodeError:
        return decode_legacy(data.removeprefix(codecs.BOM_UTF8))


def _unmarked_wide(start: bytes) -> str | None:
    """UTF-16 or UTF-32, told by where the zero bytes of its ASCII characters fall."""
    zeros = [start[offset::4].count(0) for offset in range(4)]
    if (units := len(start) // 4) and len(start) % 4 == 0:
        if zeros[3] == units and zeros[2] > 0.8 * units > zeros[0]:
            return "utf-32-le"
        if zeros[0] == units and zeros[1] > 0.8 * units > zeros[3]:
            return "utf-32-be"
    even, odd = zeros[0] + zeros[2], zeros[1] + zeros[3]
    if max(even, odd) > max(3 * min(even, odd), len(start) / 50):
        return "utf-16-le" if odd > even else "utf-16-be"
    return None
