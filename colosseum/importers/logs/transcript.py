"""A transcript of one's own making: who said what to whom, as a table or as JSON objects."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from colosseum.errors import InputError
from colosseum.files.names import fold
from colosseum.files.tables import read_table
from colosseum.files.wording import listed, shown
from colosseum.importers.logs.conversation import conversations, first_message, text_of
from colosseum.importers.logs.events import Log, ToolCall
from colosseum.importers.logs.tools import ActionTool, MessageTool, ToolMap
from colosseum.records import Episode

COLUMNS = {
    "from": ("from", "sender", "speaker", "author", "agent"),
    "to": ("to", "recipient", "recipients", "audience", "receiver"),
    "text": ("text", "message", "content", "said", "body"),
    "private": ("private",),
    "action": ("action", "choice"),
    "episode": ("episode", "run", "run_id", "episode_id"),
}
SUFFIXES = (".csv", ".tsv")
EXPECTED = 'a transcript has the columns "from", "to" and "text", and for choices "action"'
_BY_NAME = {fold(name): column for column, names in COLUMNS.items() for name in names}
_FLAGS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_TOOLS = ToolMap(
    messages=(
        MessageTool(tool="message", to="to", text="text"),
        MessageTool(tool="open message", to="to", text="text", public=True),
    ),
    actions=(ActionTool(tool="action", argument="action"),),
)


def claims(path: Path) -> bool:
    """A table that cannot be read is claimed, so that it is reported and not passed over."""
    if path.suffix.lower() not in SUFFIXES or not path.is_file():
        return False
    try:
        return _is_transcript(read_table(path, _BY_NAME).headers)
    except InputError:
        return True


def read_path(path: Path) -> Iterator[Log]:
    table = read_table(path, _BY_NAME)
    if not table.rows:
        raise InputError(f"{path}: no rows below the header; expected one for each message")
    rows = ((row.place, {name: row.value(name) for name in table.headers}) for row in table.rows)
    yield from _logs(rows)


def recognises(first: Any) -> bool:
    """Not an episode record, in which a misspelt key must be an error."""
    message = first_message(first)
    beside = first.keys() - {"messages", "id"} if isinstance(first, dict) else set()
    ours = first is not message and ("recipients" in message or beside & {*Episode.model_fields})
    return not ours and _is_transcript(message)


def read(documents: Iterable[Any], place: str) -> Iterator[Log]:
    for messages in conversations(documents, place):
        yield from _logs((f"{place}, message {n}", each) for n, each in enumerate(messages, 1))


def _is_transcript(names: Iterable[str]) -> bool:
    return {"from", "text"} <= {_BY_NAME.get(fold(str(name))) for name in names}


def _logs(rows: Iterable[tuple[str, Mapping[str, Any]]]) -> Iterator[Log]:
    logs: dict[str | None, Log] = {}
    names: dict[str, None] = {}
    run = None
    for place, row in rows:
        names |= dict.fromkeys(map(str, row))
        cells = _cells(row, place)
        # A spreadsheet may name a run only on its first row.
        run = str(cells["episode"]) if "episode" in cells else run
        log = logs.setdefault(run, Log(id=run, tools=_TOOLS))
        log.events += _events(cells, place)
        if "to" in cells and "text" not in cells:
            log.no_speech = 'a message has a recipient but no "text"; record what was said'
    present = {_BY_NAME.get(fold(name)) for name in names}
    unread = [name for name in names if fold(name) not in _BY_NAME]
    for log in logs.values():
        if "to" not in present:
            log.no_speech = (
                'the transcript names no recipients, so it shows no private messages; add "to", '
                'with "all" for what everyone saw'
            )
        if "action" not in present and unread:
            log.warnings.append(f'if one of {listed(unread, 8)} holds choices, rename it "action"')
        yield log


def _cells(row: Mapping[str, Any], place: str) -> dict[str, Any]:
    cells: dict[str, Any] = {}
    for name, value in row.items():
        column = _BY_NAME.get(fold(str(name)))
        if column and value not in (None, "", []) and cells.setdefault(column, value) != value:
            raise InputError(f'{place}: {shown(name)} is a second "{column}"; rename one of them')
    return cells


def _events(cells: Mapping[str, Any], place: str) -> list[ToolCall]:
    if not cells.keys() & {"text", "action"}:
        return []
    sender, events = cells.get("from"), []
    if not isinstance(sender, str | int) or isinstance(sender, bool):
        raise InputError(f'{place}: "from" is {shown(sender)}; expected the name of an agent')
    if "text" in cells:
        private = _FLAGS.get(str(cells.get("private", "to" in cells)).strip().lower())
        if private is None:
            raise InputError(f'{place}: "private" is {shown(cells["private"])}; expected yes or no')
        if private and "to" not in cells:
            raise InputError(f'{place}: a private message has no recipient; give it under "to"')
        said = {"to": cells.get("to", "all"), "text": text_of(cells["text"])}
        events.append(ToolCall(str(sender), "message" if private else "open message", said))
    if "action" in cells:
        events.append(ToolCall(str(sender), "action", {"action": cells["action"]}))
    return events
