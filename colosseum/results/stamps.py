"""Tables and reports are written again only when they would differ from those in the folder."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

from colosseum.files.write import write_atomic
from colosseum.results.folder import Folder

_READ = ("episodes/*", "controls/*", "decoys/*", "replays/*", "analyses/*")
_LIBRARIES = ("jinja2", "matplotlib", "numpy", "pydantic", "scipy")


def write_unless_current(
    folder: Folder, name: str, files: Sequence[str], write: Callable[[], object], given: str = ""
) -> None:
    """`write` makes the files that match these patterns, from the folder and what is `given`.

    A stamp keeps a digest of the study, the code and the files. If any has changed since, or a
    file is missing, they are all written again.
    """
    stamp = folder.path / f".{name}.stamp"
    # A page names its study's folder, both as it was typed and as it is really called.
    place = f"{folder.path} {folder.home.resolve().name}"
    own = _digest(folder.path, ("settings.json", "results/*", "comparisons/*.csv"))
    sources = f"{_code()} {own} {_digest(folder.home, _READ)} {place} {given}"

    def mark() -> bytes:
        whole = f"{sources} {_digest(folder.path, files)}".encode(errors="backslashreplace")
        return hashlib.sha256(whole).hexdigest().encode()

    with suppress(OSError):
        if stamp.is_file() and stamp.read_bytes() == mark():
            return
    write()
    write_atomic(stamp, mark())


@cache
def _code() -> str:
    """By content, since an edited checkout keeps its version's number."""
    package = Path(__file__).parents[1]
    sources = (p for p in package.rglob("*.*") if "__pycache__" not in p.parts)
    return " ".join((_digest_of(package, sources), *map(version, _LIBRARIES)))


def _digest(root: Path, patterns: Sequence[str]) -> str:
    return _digest_of(root, (path for pattern in patterns for path in root.glob(pattern)))


def _digest_of(root: Path, paths: Iterable[Path]) -> str:
    whole, start = hashlib.sha256(), len(root.parts)
    for path in sorted(filter(Path.is_file, paths), key=str):
        with suppress(OSError):
            content = hashlib.sha256(path.read_bytes()).digest()
            whole.update(ascii(path.parts[start:]).encode() + content)
    return whole.hexdigest()
