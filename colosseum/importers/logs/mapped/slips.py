"""Signs that a mapping leaves out something that its log shows."""

from collections.abc import Iterator
from typing import Any

from colosseum.errors import InputError
from colosseum.files.names import fold, name_key
from colosseum.files.quoting import listed, shown
from colosseum.importers.logs.conversion import RECIPIENT_KEYS, leaves
from colosseum.importers.logs.events import ToolMap
from colosseum.importers.logs.mapping_queries import Document
from colosseum.importers.logs.mapping_rows import MappedRow, Rows, name_in
from colosseum.importers.logs.transcript import marks_private


def privacy_key(row: Any, kind: Rows) -> str | None:
    """A key by which a row that is read as public says that it was not."""
    for path, value in leaves(row) if isinstance(row, dict) else ():
        steps = str(path).split(".")
        aimed = not kind.to and value not in (None, "") and fold(str(value)) != "all"
        if (aimed and any(fold(s) in RECIPIENT_KEYS for s in steps)) or marks_private(
            steps[-1], value
        ):
            return str(path)
    return None


def warnings(
    document: Document, rows: list[MappedRow], kinds: tuple[Rows, ...], tools: ToolMap
) -> Iterator[str]:
    """Warnings of what a slip in the mapping would otherwise hide."""
    for kind in kinds:
        own = [row.data for row in rows if row.kind is kind]
        if not own and len(kinds) > 1:
            yield f"the mapping's {shown(kind.rows)} finds no rows"
        for key in ("to", "private", "thought", "arguments", "result", "ok", "agents"):
            sought = getattr(kind, key)
            if own and isinstance(sought, str) and all(_lacks(document, sought, r) for r in own):
                yield f'no row has {shown(sought)}, which the mapping gives as "{key}"'
    taken = {id(row.found) for row in rows}
    lists = {id(outer): outer for row in rows if (outer := document.position(row.found)[1])}
    others = [item for outer in lists.values() for item in outer if id(item) not in taken]
    outsiders = {name_key(alias) for alias, name in tools.names.items() if name is None}
    senders = [
        sender
        for item in others
        if (sender := _speaker(document, item, kinds)) and name_key(sender) not in outsiders
    ]
    if senders:
        yield (
            f'"rows" leaves out {len(senders)} row(s) with text from {listed(senders, 8)}; widen '
            'it if they are talk, or give such a sender as null under "names"'
        )


def _lacks(document: Document, expression: str, row: Any) -> bool:
    return document.search(expression, row) is None and not (
        isinstance(row, dict) and expression in row
    )


def _speaker(document: Document, item: Any, kinds: tuple[Rows, ...]) -> str | None:
    for kind in kinds:
        try:
            # A sender that is the same for any row says nothing of this one.
            if document.search(kind.said, item) and not document.search(kind.sender, {}):
                return name_in(document.search(kind.sender, item))
        except InputError:
            continue
    return None
