"""Files that were compressed or rotated, as logs are."""

import bz2
import gzip
import lzma
import re
import zlib
from io import BytesIO
from pathlib import Path

from backports import zstd

from colosseum.errors import InputError

_OPENERS = (
    (re.compile(rb"\x1f\x8b"), gzip.open),
    (re.compile(rb"BZh[1-9](1AY&SY|\x17rE8P\x90)"), bz2.open),
    (re.compile(rb"\xfd7zXZ\x00"), lzma.open),
    (re.compile(rb"\x28\xb5\x2f\xfd"), zstd.open),
)
_ADDED = re.compile(
    r"(.+?\.[a-z]+)(?:[.-][0-9][0-9._t:-]*)?(?:\.(?:gz|bz2|xz|zst))?", re.IGNORECASE
)


def plain_name(path: Path) -> str:
    """Without what rotation and compression added: `a.log` for `a.log.2.gz`."""
    match = _ADDED.fullmatch(path.name)
    return match[1] if match else path.name


def suffix_of(path: Path) -> str:
    """That of the plain name, in lower case."""
    return Path(plain_name(path)).suffix.lower()


def unpacked(data: bytes, most: int, place: str) -> bytes:
    """Up to `most` bytes of what compressed data holds. Other data is returned as it is."""
    opener = next((opener for signature, opener in _OPENERS if signature.match(data)), None)
    if opener is None:
        return data
    content = bytearray()
    try:
        with opener(BytesIO(data)) as file:
            while len(content) < most and (chunk := file.read(2**20)):
                content += chunk
    except (OSError, EOFError, zlib.error, lzma.LZMAError, zstd.ZstdError):
        raise InputError(
            f"{place}: the compressed file is damaged or cut short; copy it again"
        ) from None
    return bytes(content)
