"""A file of JSON, YAML, CSV or plain text as the data that a mapping looks into."""

import re
from pathlib import Path
from typing import Any

from colosseum.errors import InputError
from colosseum.files.documents import read_documents
from colosseum.files.json_text import parse_json
from colosseum.files.packed import suffix_of
from colosseum.files.quoting import shown
from colosseum.files.tables import read_table
from colosseum.files.text import read_text, unfenced
from colosseum.importers.logs.mapped.accounting import UNREAD
from colosseum.importers.logs.mapped.strays import stray_gaps
from colosseum.importers.logs.mapping_queries import Matcher, compiled_pattern
from colosseum.importers.unread import NotALog

JSON = (".json", ".jsonl", ".ndjson")
YAML = (".yaml", ".yml")
TABLES = (".csv", ".tsv")
_COLOUR = re.compile(r"\x1b\[[0-9;?]{0,40}[A-Za-z]")
_OPENS_AS_JSON = re.compile(r'\s*(\{|\[\s*[\[{"\]])')


def is_text(path: Path) -> bool:
    """Whether neither a file's name nor its start says that it holds data."""
    if suffix_of(path) in (*JSON, *YAML, *TABLES) or not path.is_file():
        return False
    try:
        text = unfenced(read_text(path))
    except InputError:
        return False
    return bool(text.strip()) and not _OPENS_AS_JSON.match(text)


def plain_text(path: Path) -> str:
    """Without a terminal's colour codes."""
    return _COLOUR.sub("", unfenced(read_text(path)))


def documents_in(path: Path) -> list[Any]:
    """The values in a file. A table is one list, with a mapping for each row."""
    suffix = suffix_of(path)
    if suffix in TABLES:
        table = read_table(path)
        return [[{name: row.only(name) for name in table.headers} for row in table.rows]]
    if suffix in YAML:
        return [document for _, document in read_documents(path)]
    found = parse_json(unfenced(read_text(path)), str(path), nan_as_null=True)
    return [document for _, document in found]


def split(
    text: str, pattern: str, place: str, skip: tuple[str, ...]
) -> tuple[list[dict[str, Any]], list[str]]:
    """A row for each match, with gaps for the text that is in no row.

    Unless the pattern has a group `text`, a row's text runs from its match to the next.
    """
    matches = Matcher(place).all(pattern, text)
    if not matches:
        raise NotALog(
            f"{place}: the mapping's pattern matches nothing; the text starts with "
            f"{shown(text.strip())}. Mend the pattern"
        )
    open_ended = "text" not in compiled_pattern(pattern).groupindex
    rows, missed = [], []
    for match, end in zip(matches, [*(m.start() for m in matches[1:]), len(text)], strict=True):
        rest = text[match.end() : end]
        rows.append(match.groupdict() | ({"text": rest.strip()} if open_ended else {}))
        if rest.strip() and not open_ended:
            missed.append(end - len(rest.lstrip()))
    gaps = list(stray_gaps(text, matches, place))
    if missed:
        line = text.count("\n", 0, missed[0]) + 1
        gaps.append(
            f"the pattern passes over text in {len(missed)} place(s), first at line {line}; take "
            'its group "text" out, so that each message runs up to the next match'
        )
    before = text[: matches[0].start()].strip()
    if "preamble" not in skip and any(map(str.isalnum, before)):
        gaps.append(
            f"{UNREAD}: {len(before.splitlines())} line(s) before the pattern's first match; "
            'widen the pattern, or list preamble under "skip"'
        )
    return rows, gaps
