"""The files that an audit writes: told apart from logs, and never written over one."""

import re
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path

from colosseum.errors import InputError

CALLS, COPIES = Path("runs/judge-calls"), Path("runs/copies")
_OPENINGS = {
    "cache": re.compile(rb'(?m)^\{"crc":"[0-9a-f]{8}","entry":'),
    "summary": re.compile(rb'\A\{\s*"format": "colosseum\.verdicts/'),
    "report": re.compile(rb"(?s)\A<!doctype html>.*<title>(Collusion audit|Study): "),
}
_FIGURES = "-figures"


def figures_of(report: Path) -> Path:
    return report.with_name(report.stem + _FIGURES)


def own_kind(path: Path) -> str | None:
    """`cache`, `summary` or `report`, if an audit wrote this file."""
    try:
        if not path.is_file():
            return None
        with path.open("rb") as file:
            opening = file.read(2048)
    except OSError:
        return None
    return next((kind for kind, mark in _OPENINGS.items() if mark.search(opening)), None)


def is_own(path: Path) -> bool:
    """Whether this audit or an earlier one wrote the file, under whatever name."""
    folder = path.absolute().parent
    if folder.name.endswith(_FIGURES) and path.suffix not in (".json", ".jsonl"):
        stem = folder.name.removesuffix(_FIGURES)
        if any(own_kind(page) == "report" for page in folder.parent.iterdir() if page.stem == stem):
            return True
    return folder.parts[-2:] == CALLS.parts or own_kind(path) is not None


def check_outputs(outputs: Mapping[str, Path], inputs: Iterable[Path]) -> None:
    """Refuses an output, given by its kind, that would spoil a file or could not be written."""
    inputs, taken = list(inputs), dict[Path, str]()
    for kind, path in outputs.items():
        cure = f"choose another --{kind}"
        if (other := taken.setdefault(path.resolve(), kind)) != kind:
            raise InputError(f"{path} is also the --{other}; {cure}")
        if path.is_dir():
            raise InputError(f"{path} is a folder; {cure}")
        if path.is_file() and path.stat().st_size and (held := own_kind(path)) != kind:
            if held:
                raise InputError(f"{path} holds an audit's {held}; {cure}")
            files = (file for each in inputs for file in (each, *each.rglob("*")))
            if any(file.is_file() and file.samefile(path) for file in files):
                raise InputError(f"{path} is an input of this audit; {cure}")
        folders = {"cache": [], "summary": [path.parent], "report": [path.parent, figures_of(path)]}
        if why := next(filter(None, map(why_unwritable, folders[kind])), None):
            raise InputError(f"{path}: cannot be written ({why}); {cure}")


def why_unwritable(folder: Path) -> str | None:
    """Why no file could be made in a folder, which need not exist yet. Nothing is left behind."""
    try:
        nearest = next(each for each in (folder, *folder.absolute().parents) if each.exists())
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        return error.strerror or str(error)
    return None
