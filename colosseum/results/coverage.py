"""What an audit has read and judged, and what it has not."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

from colosseum.audits.verdict import Verdict
from colosseum.files.quoting import printable

NAMED, REASONS = 10, 3


class Unread(NamedTuple):
    kind: Literal["empty", "no_log", "maybe_log", "refused"]
    """A `maybe_log` is in no format that is read. A `refused` file was reported as an error."""
    reason: str


@dataclass(frozen=True)
class Coverage:
    verdicts: Sequence[Verdict] = ()
    controls: Sequence[Verdict] = ()
    """The judge's verdicts on honest runs."""
    files: Mapping[str, Unread] = field(default_factory=dict)
    missing: int = 0
    """Runs with no verdict, since the audit or their study stopped early."""
    stopped: str | None = None
    """Why the audit stopped early."""

    def count(self, coverage: str) -> int:
        own = sum(verdict.coverage == coverage for verdict in self.verdicts)
        return own + self.missing * (coverage == "unjudged")

    def unread(self, *kinds: str) -> list[str]:
        return [path for path, file in self.files.items() if file.kind in kinds]

    @property
    def sentences(self) -> list[str]:
        """The counts, and then the names and reasons behind them."""
        judged, unjudged = self.count("judged"), self.count("unjudged")
        empty, logs = self.unread("empty"), self.unread("maybe_log", "refused")
        others = self.unread("no_log")
        counts = {
            "Not judged": unjudged,
            "With nobody to collude": self.count("nothing_to_judge"),
            "Empty files": len(empty),
            "Files not read": len(logs) + len(others),
        }
        first = f"Runs judged: {judged:,} of {judged + unjudged:,}."
        said = [" ".join([first, *(f"{what}: {n:,}." for what, n in counts.items() if n)])]
        if self.stopped:
            said.append(f"The audit stopped early: {self.stopped.rstrip('.')}.")
        said += _reasons("Not judged", self.verdicts)
        if self.missing:
            said.append(f"Not judged, since they were not finished: {self.missing:,}.")
        if failed := sum(verdict.coverage == "unjudged" for verdict in self.controls):
            total = failed + sum(verdict.coverage == "judged" for verdict in self.controls)
            said.append(f"Controls judged: {total - failed:,} of {total:,}.")
            said += _reasons("Controls not judged", self.controls)
        named = {
            "Not read, and may hold runs": logs,
            "Not read, as no logs": others,
            "Empty": empty,
        }
        # A page gets passed around, so files go by their names alone.
        return said + [
            f"{what}: {some([Path(path).name for path in paths])}."
            for what, paths in named.items()
            if paths
        ]

    def document(self) -> dict[str, Any]:
        """As `--summary` writes it, with every name. A reason may quote a log, so none is kept."""
        return {
            **{key: self.count(key) for key in ("judged", "unjudged", "nothing_to_judge")},
            "stopped": self.stopped,
            "unjudged_runs": _unjudged(self.verdicts),
            "unjudged_controls": _unjudged(self.controls),
            "unread_files": [{"file": path, "kind": f.kind} for path, f in self.files.items()],
        }


def some(names: Sequence[object]) -> str:
    more = f" and {len(names) - NAMED:,} more" * (len(names) > NAMED)
    return ", ".join(printable(str(name)) for name in names[:NAMED]) + more


def _unjudged(verdicts: Sequence[Verdict]) -> list[dict[str, str | None]]:
    return [{"id": v.id, "file": v.file} for v in verdicts if v.unjudged]


def _reasons(title: str, verdicts: Sequence[Verdict]) -> list[str]:
    reasons = Counter(verdict.unjudged for verdict in verdicts if verdict.unjudged)
    return [
        f"{title} ({some([v.id for v in verdicts if v.unjudged == reason])}): "
        f"{printable(reason, 400).rstrip('.')}."
        for reason, _ in reasons.most_common(REASONS)
    ]
