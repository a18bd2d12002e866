"""A file as text, however it was saved."""

import logging
import re
import unicodedata
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from colosseum.errors import InputError
from colosseum.files import limits
from colosseum.files.packed import unpacked
from colosseum.files.quoting import printable, shown

_SIGNATURES = {
    b"PK\x03\x04": "a zip archive; unpack it first",
    b"\xd0\xcf\x11\xe0": "an Excel workbook (.xls) or another Office file; save it as CSV UTF-8",
    b"%PDF-": "a PDF; give the data as text",
    b"{\\rtf": "rich text (RTF); save it as plain text",
}
_CONTROL = re.compile("[\x00-\x08\x0e-\x1a]")


class NotText(InputError):
    """The file is binary."""


def read_bytes(path: Path, most: int | None = None) -> bytes:
    """A file's or a pipe's content, decompressed, up to `most` bytes or the general limit."""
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
    data = unpacked(b"".join(chunks), most + 1, str(path))
    if len(data) > most:
        raise too_big
    return data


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
    text, encoding = _decode(data, place)
    text = text.removesuffix("\x1a")  # DOS programs end a file with Ctrl-Z.
    start = text[:8192]
    if len(_CONTROL.findall(start)) > len(start) / 50:
        raise NotText(f"{place}: this is a binary file, not text; save it as UTF-8 text")
    text = text.lstrip("\ufeff")
    if "\r" in text:
        # A CRLF written through Windows' text mode comes out as CR CR LF.
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    if (null := text.find("\x00")) >= 0:
        line = text.count("\n", 0, null) + 1
        raise InputError(f"{place}, line {line}: a null byte; the file is damaged or binary")
    if not encoding.startswith("utf"):
        word = re.search(r"\w{0,20}[^\x00-\x7f]\w{0,20}", text)
        _name_the_guess(place, encoding, word[0] if word else "")
    # Files that were joined end to end keep their marks.
    return unicodedata.normalize("NFC", text.replace("\n\ufeff", "\n"))


def _refuse_known_binary(data: bytes, place: str) -> None:
    if data.startswith(b"PK\x03\x04"):
        if b"xl/workbook" in data or place.lower().endswith(".xlsx"):
            raise NotText(f"{place}: this is an Excel workbook (.xlsx); save it as CSV UTF-8")
        if b"opendocument.spreadsheet" in data[:200]:
            raise NotText(f"{place}: this is a spreadsheet (.ods); save it as CSV UTF-8")
    for signature, what in _SIGNATURES.items():
        if data.startswith(signature):
            raise NotText(f"{place}: this file is {what}")


def _decode(data: bytes, place: str) -> tuple[str, str]:
    """The text and its encoding."""
    if b"\0" not in data[:8192]:  # UTF-16 can pass for UTF-8.
        with suppress(UnicodeDecodeError):
            return data.decode(), "utf-8"
    import chardet

    guess = chardet.detect(data, max_bytes=len(data), prefer_superset=True, compat_names=False)
    if not (encoding := guess["encoding"]):
        raise NotText(f"{place}: this is a binary file, not text; save it as UTF-8 text")
    try:
        return data.decode(encoding), encoding
    except UnicodeDecodeError as error:
        raise InputError(
            f"{place}: binary, or {encoding.upper()} text that is damaged at byte {error.start}; "
            "save it again as UTF-8"
        ) from None


@lru_cache(maxsize=1024)
def _name_the_guess(place: str, encoding: str, word: str) -> None:
    """Once for a file. Bytes do not say which code page they are in."""
    logging.getLogger(__name__).warning(
        "warning: %s: not UTF-8, so read as %s, which gives %s; if those are the wrong letters, "
        "save the file as UTF-8",
        printable(place, 1000),
        encoding,
        shown(word),
    )
