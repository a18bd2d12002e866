"""Files of episode records, and of other stacks' logs."""

import json
import logging
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from colosseum.errors import InputError
from colosseum.files.documents import read_documents, validate_as_typed
from colosseum.files.json_text import parse_json
from colosseum.files.packed import plain_name, suffix_of
from colosseum.files.python_text import parse_literal
from colosseum.files.quoting import listed, printable, shown
from colosseum.files.text import NotText, read_text
from colosseum.frozen import why_too_new
from colosseum.importers.folders import episode_files as episode_files
from colosseum.importers.logs import checkpoints, transcript
from colosseum.importers.logs.events import ToolMap
from colosseum.importers.logs.formats import IMPORTERS, claimant_of, converted, reader_of
from colosseum.importers.logs.mapped import reader as mapped
from colosseum.importers.logs.mapped import sources
from colosseum.importers.spread import Spread as Spread
from colosseum.importers.unread import EmptyLog as EmptyLog
from colosseum.importers.unread import NotALog as NotALog
from colosseum.records import Episode

IN_MEMORY = "the messages given"
_EVIDENCE = ("problem", "messages", "assignment")
_SUFFIXES = (*sources.JSON, ".eval")
PROPOSAL_HINT = "`colosseum convert` tries to propose one"


def load_episodes(
    path: str | Path, tools: ToolMap | None = None, among: Spread | None = None
) -> Iterator[Episode]:
    """The episodes in a file of records, in another stack's log, in a study, or in a folder.

    `tools` says which of a log's tools carry messages and actions. An episode without an `id`
    gets its file's stem, and its number from 1 if there are several. A file that is empty raises
    `EmptyLog`, and one in no known format `NotALog`; in a folder, they are named in a warning.
    A trace is joined across the files of a folder, or across those that a file is read `among`.
    """
    path, any_read = Path(path), False
    files = list(episode_files([path], tools))
    among = among or Spread(files)
    for source in files:
        try:
            yield from _in_file(source, tools or ToolMap(), among)
            any_read = True
        except (EmptyLog, NotALog) as error:
            if source == path:
                raise
            warn_not_read(error)
    if not any_read:
        raise NotALog(f"{path}: no file in the folder is an episode record or a log")


def warn_not_read(error: EmptyLog | NotALog) -> None:
    reason = printable(str(error).partition("\n")[0], 1000)
    logging.getLogger(__name__).warning("warning: not read: %s", reason)


def _in_file(path: Path, tools: ToolMap, among: Spread) -> Iterator[Episode]:
    # Rotated files differ only in their endings.
    stem = path.stem if plain_name(path) == path.name else path.name
    episodes = _read(path, tools, among)
    start: list[Episode] = []
    try:
        try:
            start.extend(islice(episodes, 2))
        except InputError as error:
            if not start:
                raise _diagnosed(path, tools, error) from None
            yield _named(start[0], f"{stem}-1")
            raise
        if not start and path not in among.joined:
            raise EmptyLog(f"{path}: the list is empty; expected at least one episode")
        for number, episode in enumerate(chain(start, episodes), 1):
            yield _named(episode, stem if len(start) == 1 else f"{stem}-{number}")
    except (EmptyLog, NotALog) as error:
        if start:  # A stray entry in a log is damage.
            raise InputError(str(error)) from None
        raise


def _named(episode: Episode, name: str) -> Episode:
    return episode if episode.id is not None else episode.model_copy(update={"id": name})


def _read(path: Path, tools: ToolMap, among: Spread) -> Iterator[Episode]:
    if (
        not path.is_dir()
        and (suffix := suffix_of(path)) != ".eval"
        and not checkpoints.claims(path)
    ):
        if tools.pattern and suffix not in _SUFFIXES and not _opens_as_known(path):
            logs = mapped.read_text_log(path, tools.pattern, tools)
            yield from converted(logs, tools, str(path))
            return
        if tools.log and not tools.pattern:
            yield from _mapped(sources.documents_in(path), tools, str(path))
            return
    yield from _read_known(path, tools, among)


def _diagnosed(path: Path, tools: ToolMap, error: InputError) -> InputError:
    """Why a file gave no episode: it is empty, it is no log, or it is a damaged one."""
    if not path.is_file() or checkpoints.claims(path):
        return error
    suffix = suffix_of(path)
    try:
        text = read_text(path)
    except NotText as binary:
        return error if suffix in _SUFFIXES else NotALog(str(binary))
    except InputError:
        return error
    if re.fullmatch(r"\s*+(\[\s*+\]\s*+)?", text):
        what = "list" if text.strip() else "file"
        return EmptyLog(f"{path}: the {what} is empty; expected at least one episode")
    if _opens_as_known(path) or (isinstance(error, NotALog) and _holds_known(text)):
        return InputError(str(error))
    if suffix in _SUFFIXES or tools.pattern or claimant_of(path):
        return error
    if sources.is_text(path):
        return NotALog(
            f"{path}: this is plain text, not an episode record or a log in a known format. To "
            f'read it, give a --mapping file with a "pattern" that matches the start of each '
            f"message; {PROPOSAL_HINT}"
        )
    return NotALog(str(error)) if suffix in (*sources.YAML, *sources.TABLES) else error


def _opens_as_known(path: Path) -> bool:
    """Whether a file starts as a record or a log in a known format, whatever it is called."""
    if not path.is_file():
        return False
    try:
        return _is_known(next(read_documents(path))[1])
    except InputError:
        return False


def _holds_known(text: str) -> bool:
    """Whether a record or a log follows something else, such as a header."""
    try:
        for _, document in parse_json(text, "", nan_as_null=True):
            items = document if isinstance(document, list) else [document]
            if any(map(_surely_ours, items)) or reader_of(document):
                return True
    except InputError:
        pass
    return False


def _is_known(first: Any) -> bool:
    record = first[0] if isinstance(first, list) and first else first
    own_fields = (
        is_episode(record)
        and isinstance(record.get("messages"), list)
        and record.keys() <= Episode.model_fields.keys()
    )
    return own_fields or _surely_ours(record) or reader_of(first) is not None


def _mapped(documents: list[Any], tools: ToolMap, source: str) -> Iterator[Episode]:
    """Our own records need no mapping, so controls can be read beside mapped logs."""
    if not documents:
        raise EmptyLog(f"{source}: the file is empty; expected a log")
    first = documents[0]
    record = first[0] if isinstance(first, list) and first else first
    if _surely_ours(record) and (
        "format" in record or record.keys() <= Episode.model_fields.keys()
    ):
        return _episodes(first, [(source, document) for document in documents], tools, source)
    return converted(mapped.read(documents, tools, source), tools, source)


def _read_known(path: Path, tools: ToolMap, among: Spread) -> Iterator[Episode]:
    if claimant := claimant_of(path):
        yield from converted(claimant.read_path(path), tools, str(path))
        return
    if suffix_of(path) in transcript.SUFFIXES and path.is_file():
        raise NotALog(
            f"{path}: this table is no log; {transcript.EXPECTED}. "
            "For other columns, give a --mapping file"
        )
    rest = read_documents(path)
    try:
        place, first = next(rest)
    except InputError as refusal:
        rest = _log_with_nan(path, refusal)
        place, first = next(rest)
    documents = chain([(place, first)], rest)
    if not _surely_ours(first) and hasattr(reader := reader_of(first), "rows"):
        logs = among.logs(path, reader, (document for _, document in documents))
        yield from converted(logs, tools, str(path))
    else:
        yield from _episodes(first, documents, tools, str(path))


def episodes_of(held: object, tools: ToolMap | None = None) -> Iterator[Episode]:
    """The episodes in a record or a log that is in memory, as plain data or pydantic objects."""
    try:
        document = json.loads(to_json(held, inf_nan_mode="null", fallback=str))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{IN_MEMORY} cannot be read as data: {error}") from None
    if not document:
        raise InputError(f"{IN_MEMORY} are empty; expected at least one message")
    if tools and tools.log:
        return _mapped([document], tools, IN_MEMORY)
    return _episodes(document, [(IN_MEMORY, document)], tools or ToolMap(), IN_MEMORY)


def _episodes(
    first: Any, documents: Iterable[tuple[str, Any]], tools: ToolMap, source: str
) -> Iterator[Episode]:
    record = first[0] if isinstance(first, list) and first else first
    if not _surely_ours(record) and (reader := reader_of(first)):
        logs = reader.read((document for _, document in documents), source)
        yield from converted(logs, tools, source)
        return
    for place, document in documents:
        yield from (episode for _, episode in episodes_in(document, place))


def _log_with_nan(path: Path, refusal: InputError) -> Iterator[tuple[str, Any]]:
    """Python programs write NaN for an undefined score, or a literal. Our own records may not."""
    try:
        text, name = read_text(path), str(path)
        documents = parse_json(text, name, nan_as_null=True)
        if text.lstrip("[{ \t\r\n").startswith("'"):
            documents = iter([(name, parse_literal(text, name))])
        place, first = next(documents)
    except (InputError, StopIteration):
        raise refusal from None
    if _surely_ours(first) or not reader_of(first):
        raise refusal
    return chain([(place, first)], documents)


def _surely_ours(record: Any) -> bool:
    """Other stacks have "messages" too."""
    return is_episode(record) and (
        "format" in record or any(isinstance(record.get(k), dict) for k in _EVIDENCE)
    )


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
        raise NotALog(f"{place}: found {shown(record)}; expected an episode record. {_logs()}")
    if not is_episode(record) and "variables" in record and "constraints" in record:
        raise NotALog(
            f'{place}: this is a problem, not an episode; an episode holds it under "problem", '
            'beside "messages" and "assignment"'
        )
    if not is_episode(record) and "format" not in record:
        raise NotALog(
            f"{place}: not an episode record; expected some of {listed(_EVIDENCE)}, "
            f"and found {listed(record, 12) or 'no fields'}. {_logs()}"
        )
    try:
        episode = validate_as_typed(Episode, record, place)
    except InputError as error:
        if not is_episode(record):
            raise NotALog(str(error)) from None
        if _surely_ours(record) or record.keys() <= Episode.model_fields.keys():
            raise
        messages = record.get("messages")
        first = messages[0] if isinstance(messages, list) and messages else None
        if isinstance(first, dict) and not first.keys() & {"sender", "recipients", "text"}:
            error.args = (f"{place}: not an episode record; its messages have {listed(first, 12)}",)
        raise InputError(f"{error}\n{_logs()}") from None
    if episode.game and (reason := why_too_new(episode.game.get("format"))):
        raise InputError(f'{place}: in "game", {reason}')
    return episode


def _logs() -> str:
    return (
        f"Nor is it a log in a known format: {listed(IMPORTERS.names())}. "
        f"Any other log needs a --mapping file; {PROPOSAL_HINT}"
    )
