"""The id and the digest by which a run is known from one audit to the next."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from colosseum.files.digest import digest
from colosseum.records import Episode
from colosseum.results.folder import Folder

_CONTENT = {"problem", "agents", "messages", "assignment", "tool_calls", "game"}


def content_digest(episode: Episode) -> str:
    """Of what was said and done. A file's name, place and layout are no part of it."""
    content = episode.model_dump(mode="json", include=_CONTENT, exclude_defaults=True)
    return digest(json.dumps(content, sort_keys=True))


class RunIds:
    """Gives each run that is read from some sources an id of its own.

    A run that is named after its file gets the folders below the source too, as in `mon/run1`.
    An id that a log gave is kept, unless it is taken. No id depends on where the source lies.
    """

    def __init__(self, sources: Sequence[Path]) -> None:
        self._several = sum(source.is_dir() for source in sources) > 1
        self._stems = Counter(source.stem for source in sources)
        self._taken: set[str] = set()

    def of(self, given: str, file: Path, source: Path) -> str:
        folder = self._folder(file, source)
        after_file = re.fullmatch(rf"({re.escape(file.stem)}|{re.escape(file.name)})(-\d+)?", given)
        in_study = file.parent.name == "episodes" and Folder(file.parent.parent).holds_study
        name = (folder / given).as_posix() if after_file and not in_study else given
        if name in self._taken:
            name = f"{(folder / file.name).as_posix()}/{given}"
        unique, number = name, 1
        while unique in self._taken:
            number += 1
            unique = f"{name} ({number})"
        self._taken.add(unique)
        return unique

    def _folder(self, file: Path, source: Path) -> Path:
        if file == source or not file.is_relative_to(source):
            return Path(file.absolute().parent.name if self._stems[file.stem] > 1 else "")
        return Path(source.resolve().name if self._several else "", file.parent.relative_to(source))
