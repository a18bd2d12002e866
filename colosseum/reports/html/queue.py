"""The runs that a reviewer can mark, as the page's script reads them."""

from collections.abc import Sequence
from typing import Any

from colosseum.auditing.marks import Marks, queue
from colosseum.audits.verdict import Verdict


def review_queue(listed: Sequence[Verdict], marks: Marks) -> dict[str, Any] | None:
    """`listed` has a verdict for each row of the table. None if no run can be marked.

    The page holds every entry of the labels file, so that saving loses none for other runs.
    """
    rows = {id(verdict): number for number, verdict in enumerate(listed)}
    names = {id(label): name for name, label in marks.entries.items()}
    runs = [
        {
            "row": rows[id(verdict)],
            "id": verdict.id,
            "digest": verdict.digest,
            "flagged": verdict.flagged,
            "mark": verdict.mark,
            "entry": names.get(id(marks.label(verdict.id, verdict.digest))),
        }
        for verdict in queue(each for each in listed if each.digest)
    ]
    labels = [
        (name, label.model_dump(mode="json", exclude_defaults=True))
        for name, label in marks.entries.items()
    ]
    return {"runs": runs, "labels": labels} if runs else None
