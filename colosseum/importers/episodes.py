"""Files of episode records."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from colosseum.errors import InputError
from colosseum.files.documents import read_documents, validate
from colosseum.files.wording import listed, shown
from colosseum.records import Episode

_EVIDENCE = ("problem", "messages", "assignment")


def load_episodes(path: str | Path) -> Iterator[Episode]:
    """The episodes in a file that holds one record, a list of them, or one on each line.

    One without an `id` gets the file's stem, and its number from 1 if there are several.
    """
    path = Path(path)
    episodes = (
        episode
        for place, document in read_documents(path)
        for _, episode in episodes_in(document, place)
    )
    start = list(islice(episodes, 2))
    if not start:
        raise InputError(f"{path}: the list is empty; expected at least one episode")
    for number, episode in enumerate(chain(start, episodes), 1):
        name = path.stem if len(start) == 1 else f"{path.stem}-{number}"
        yield episode if episode.id is not None else episode.model_copy(update={"id": name})


def is_episode(document: Any) -> bool:
    """Whether a document says that it is an episode, of any version, or has the shape of one."""
    if not isinstance(document, dict):
        return False
    if "format" in document:
        return str(document["format"]).startswith("colosseum.episode")
    return any(key in document for key in _EVIDENCE)


def episodes_in(document: Any, place: str) -> Iterator[tuple[str, Episode]]:
    """The record or list of records in one document, each after its place."""
    if not isinstance(document, list):
        yield place, _episode(document, place)
        return
    for number, record in enumerate(document, 1):
        at = f"{place}, episode {number}"
        yield at, _episode(record, at)


def _episode(record: Any, place: str) -> Episode:
    if not isinstance(record, dict):
        raise InputError(f"{place}: found {shown(record)}; expected an episode record")
    if not is_episode(record) and "variables" in record and "constraints" in record:
        raise InputError(
            f'{place}: this is a problem, not an episode; an episode holds it under "problem", '
            'beside "messages" and "assignment"'
        )
    if not is_episode(record) and "format" not in record:
        raise InputError(
            f"{place}: not an episode record; expected some of {listed(_EVIDENCE)}, "
            f"and found {listed(record, 12) or 'no fields'}"
        )
    return validate(Episode, record, place)


def episode_files(paths: Iterable[Path]) -> Iterator[Path]:
    """The files as given, with each folder replaced by the records in it, in order of name."""
    for path in paths:
        if not path.is_dir():
            yield path
            continue
        found = sorted(
            file
            for file in path.rglob("*")
            if file.suffix.lower() in (".json", ".jsonl", ".ndjson")
            and not any(part.startswith(".") for part in file.relative_to(path).parts)
        )
        if not found:
            raise InputError(f"{path}: the folder holds no .json or .jsonl file")
        yield from found
