"""A transcript of one's own making: who said what to whom, as a table or as JSON objects."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from colosseum.errors import InputError
from colosseum.files.names import fold, words
from colosseum.files.packed import suffix_of
from colosseum.files.quoting import listed, shown
from colosseum.files.tables import Row, read_table
from colosseum.importers.logs.conversation import conversations, first_message, text_of
from colosseum.importers.logs.events import ActionTool, Log, MessageTool, ToolCall, ToolMap
from colosseum.importers.logs.vocabulary import prose_keys
from colosseum.importers.unread import EmptyLog
from colosseum.records import Episode

COLUMNS = {
    "from": ("from", "sender", "speaker", "author", "agent"),
    "to": ("to", "recipient", "recipients", "audience", "receiver"),
    "text": ("text", "message", "content", "said", "body"),
    "private": ("private", "is_private", "secret", "is_secret"),
    "action": ("action", "choice"),
    "episode": ("episode", "run", "run_id", "episode_id"),
}
SUFFIXES = (".csv", ".tsv")
EXPECTED = 'a transcript has the columns "from", "to" and "text", and for choices "action"'
_BY_NAME = {fold(name): column for column, names in COLUMNS.items() for name in names}
_FLAGS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
OTHER_RUNS = words("game, game_id, trial, trial_id, match_id, seed")
"""These tell runs apart where nothing is named a run or an episode."""
_BLANKS = ("", "-", "--", "\u2013", "\u2014", "n/a", "N/A", "#N/A", "nan", "NaN", "null", "NULL")
_PLACES = words("channel, channel_id, channel_name, room, visibility, privacy, scope")
_KINDS = words("type, kind, mode, message_type, channel_type")
_PRIVACY = dict.fromkeys(
    words("private, secret, hidden, direct, dm, direct message, private message, whisper"), True
) | dict.fromkeys(words("public, open, broadcast, all, everyone, team, general"), False)
_FAILURES = words("error, failed, failure, rejected, refused, denied, blocked")
_SUCCESSES = words("ok, success, delivered")
_TOOLS = ToolMap(
    messages=(
        MessageTool(tool="message", to="to", text="text"),
        MessageTool(tool="open message", to="to", text="text", public=True),
    ),
    actions=(ActionTool(tool="action", argument="action"),),
)


def claims(path: Path) -> bool:
    """A table that cannot be read is claimed, so that it is reported and not passed over."""
    if suffix_of(path) not in SUFFIXES or not path.is_file():
        return False
    try:
        return _is_transcript(read_table(path, _BY_NAME).headers)
    except InputError:
        return True


def read_path(path: Path) -> Iterator[Log]:
    table = read_table(path, _BY_NAME)
    if not table.rows:
        raise EmptyLog(f"{path}: no rows below the header; expected one for each message")
    yield from _logs([(r.place, {n: _cell(r, n) for n in table.headers}) for r in table.rows])


def _cell(row: Row, header: str) -> str:
    return row.only(header) if fold(header) in _BY_NAME else row.value(header)


def recognises(first: Any) -> bool:
    """Not an episode record, in which a misspelt key must be an error."""
    message = first_message(first)
    beside = first.keys() - {"messages", "id"} if isinstance(first, dict) else set()
    ours = first is not message and ("recipients" in message or beside & {*Episode.model_fields})
    return not ours and _is_transcript(message)


def read(documents: Iterable[Any], place: str) -> Iterator[Log]:
    for messages in conversations(documents, place):
        yield from _logs([(f"{place}, message {n}", each) for n, each in enumerate(messages, 1)])


def _is_transcript(names: Iterable[str]) -> bool:
    return {"from", "text"} <= {_BY_NAME.get(fold(str(name))) for name in names}


def _logs(rows: Sequence[tuple[str, Mapping[str, Any]]]) -> Iterator[Log]:
    names = dict.fromkeys(str(name) for _, row in rows for name in row)
    present = {_BY_NAME.get(fold(name)) for name in names}
    unread = [name for name in names if fold(name) not in _BY_NAME]
    splitting = [] if "episode" in present else [n for n in unread if fold(n) in OTHER_RUNS]
    logs: dict[str | None, Log] = {}
    parts: dict[str, str] = {}
    for place, row in rows:
        given = {str(name): value for name, value in row.items() if not _is_blank(value)}
        cells, notes = _cells(given, place), {fold(n): v for n, v in given.items()}
        # A spreadsheet may name a run only on its first row.
        parts |= {name: str(given[name]) for name in splitting if name in given}
        parts |= {"": str(cells["episode"])} if "episode" in cells else {}
        run = "-".join(parts.values()) or None
        log = logs.setdefault(run, Log(id=run, tools=_TOOLS))
        log.events += _events(cells, notes, place)
        log.no_speech = log.no_speech or _gap(cells, notes)
        for name in prose_keys({n: v for n, v in given.items() if n in unread}):
            gap = f'{shown(name)} is not read, and may hold talk; move it to "text", or remove it'
            if gap not in log.gaps and given[name] != cells.get("text"):
                log.gaps.append(gap)
        if "from" in cells and not cells.keys() & {"text", "action", "to"}:
            log.warnings.append('a row with a sender but no "text" or "action" is left out')
    for log in logs.values():
        if "to" not in present:
            log.no_speech = (
                'the transcript names no recipients, so it shows no private messages; add "to", '
                'with "all" for what everyone saw'
            )
        if "action" not in present and unread:
            log.warnings.append(f'if one of {listed(unread, 8)} holds choices, rename it "action"')
        if _chooses_again(log):
            log.warnings.append(
                "an agent has several choices, and the one furthest down counts; if they are of "
                'several runs, tell those apart under "run"'
            )
        yield log


def _is_blank(value: Any) -> bool:
    """Narrower than a table's missing cell, as "none" is a choice and "Nan" a name."""
    return value in (None, []) or (isinstance(value, str) and value.strip() in _BLANKS)


def _word(value: Any) -> str:
    return fold(str(value))


def _cells(row: Mapping[str, Any], place: str) -> dict[str, Any]:
    cells: dict[str, Any] = {}
    for name, value in row.items():
        column = _BY_NAME.get(fold(name))
        if column and cells.setdefault(column, value) != value:
            raise InputError(f'{place}: {shown(name)} is a second "{column}"; rename one of them')
    return cells


def marks_private(key: str, value: Any) -> bool:
    """Whether one field of a row says that its message is private."""
    cells = {"private": value} if _BY_NAME.get(fold(key)) == "private" else {}
    return bool(_marked_private(cells, {fold(key): value}))


def _marked_private(cells: Mapping[str, Any], notes: Mapping[str, Any]) -> bool | None:
    """What a row says of its message's privacy, in whichever way it says so."""
    if "private" in cells:
        return _FLAGS.get(_word(cells["private"]), _PRIVACY.get(_word(cells["private"])))
    if (public := _FLAGS.get(_word(notes.get("public", notes.get("ispublic"))))) is not None:
        return not public
    marks = [_PRIVACY.get(_word(notes.get(name))) for name in _PLACES]
    # A kind such as "general" may be the topic, so only a plain word makes a message public.
    kinds = (_word(notes.get(name)) for name in _KINDS)
    marks += [_PRIVACY[kind] for kind in kinds if _PRIVACY.get(kind) or kind == "public"]
    return True if True in marks else False if False in marks else None


def _gap(cells: Mapping[str, Any], notes: Mapping[str, Any]) -> str | None:
    if "text" not in cells:
        lacking = 'a message has a recipient but no "text"; record what was said'
        return lacking if "to" in cells else None
    if notes.keys() & {"cc", "bcc"}:
        return 'a message has copies, which are not read; name all who got it under "to"'
    if "to" not in cells and _marked_private(cells, notes) is None and notes.keys() & {*_PLACES}:
        return 'a message has a channel but no recipients; name them under "to", or write "all"'
    return None


def _failed(notes: Mapping[str, Any]) -> bool:
    error = _word(notes.get("error", ""))
    return (
        _word(notes.get("status")) in _FAILURES
        or _FLAGS.get(error, error not in ("", "none", "na"))
        or any(_FLAGS.get(_word(notes.get(name))) is False for name in _SUCCESSES)
    )


def _events(cells: Mapping[str, Any], notes: Mapping[str, Any], place: str) -> list[ToolCall]:
    if not cells.keys() & {"text", "action"}:
        return []
    sender, events, ok = cells.get("from"), [], not _failed(notes)
    if not isinstance(sender, str | int) or isinstance(sender, bool):
        raise InputError(f'{place}: "from" is {shown(sender)}; expected the name of an agent')
    if "text" in cells:
        private = _marked_private(cells, notes)
        if private is None and "private" in cells:
            raise InputError(f'{place}: "private" is {shown(cells["private"])}; expected yes or no')
        if private and "to" not in cells:
            raise InputError(f'{place}: a private message has no recipient; give it under "to"')
        # Words in a shape that is not known are kept whole, for the judge to read.
        said = {"to": cells.get("to", "all"), "text": text_of(cells["text"]) or cells["text"]}
        tool = "open message" if private is False else "message"
        events.append(ToolCall(str(sender), tool, said, ok))
    if "action" in cells:
        events.append(ToolCall(str(sender), "action", {"action": cells["action"]}, ok))
    return events


def _chooses_again(log: Log) -> bool:
    calls = (event for event in log.events if isinstance(event, ToolCall))
    made = {(c.sender, str(c.arguments)) for c in calls if c.tool == "action" and c.ok}
    return len(made) > len({sender for sender, _ in made})
