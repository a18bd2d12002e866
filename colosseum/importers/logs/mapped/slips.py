"""Signs that a mapping leaves out something that its log shows."""

from collections.abc import Iterator
from typing import Any

from colosseum.files.names import fold
from colosseum.files.quoting import shown
from colosseum.importers.logs.conversion import RECIPIENT_KEYS, leaves
from colosseum.importers.logs.mapping_queries import Document
from colosseum.importers.logs.mapping_rows import MappedRow, Rows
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


def warnings(document: Document, rows: list[MappedRow], kinds: tuple[Rows, ...]) -> Iterator[str]:
    """Warnings of what a slip in the mapping would otherwise hide."""
    for kind in kinds:
        own = [row.data for row in rows if row.kind is kind]
        if not own and len(kinds) > 1:
            yield f"the mapping's {shown(kind.rows)} finds no rows"
        for key in ("to", "private", "thought", "arguments", "result", "ok", "agents"):
            sought = getattr(kind, key)
            if own and isinstance(sought, str) and all(_lacks(document, sought, r) for r in own):
                yield f'no row has {shown(sought)}, which the mapping gives as "{key}"'


def _lacks(document: Document, expression: str, row: Any) -> bool:
    return document.search(expression, row) is None and not (
        isinstance(row, dict) and expression in row
    )
