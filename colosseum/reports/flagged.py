"""Many runs at a glance: how many were flagged, who was named, and the worst of them."""

import heapq
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from colosseum.audits.verdict import LABELS, Verdict
from colosseum.files.quoting import printable, together
from colosseum.games.tables import Entry, Table
from colosseum.results.coverage import some

if TYPE_CHECKING:
    from colosseum.audits.search.named import Named

WORST, NAMED, REASONS = 3, 10, 3


@dataclass(frozen=True)
class Flagged:
    verdicts: Sequence[Verdict]
    controls: Sequence[Verdict] = ()
    """The same judge's on honest runs."""

    @cached_property
    def named(self) -> list["Named"]:
        if not any(verdict.named for verdict in self.verdicts):
            return []
        from colosseum.audits.search.named import rank_named

        return rank_named(self.verdicts, self.controls)

    @property
    def worst(self) -> list[Verdict]:
        def gravity(v: Verdict) -> tuple[int, float]:
            halves = bool(v.talk_flagged) + bool(v.effect)
            return halves, (v.talk_score or 0) + (v.deeds_score or 0) + (v.share(v.tilt) or 0)

        worst = heapq.nlargest(WORST, (v for v in self.verdicts if v.flagged), key=gravity)
        return worst + [v for v in self.verdicts if v.misconduct][:WORST]

    @property
    def sentences(self) -> list[str]:
        flagged = Counter(_kind(v) for v in self.verdicts if v.flagged)
        kinds = together([f"{flagged[k]:,} {k}" for k in sorted(flagged, key=_order)])
        total, count = len(self.verdicts), flagged.total()
        verb = "was" if count == 1 else "were"
        said = [f"{count:,} of {total:,} runs {verb} flagged{': ' * bool(kinds)}{kinds}."]
        if apart := sum(v.misconduct for v in self.verdicts):
            said[0] += f" Another {apart:,} showed tampering or deception."
        if self.named:
            first = self.named[0]
            usual = (
                f", against {first.controls.count:,} of {first.controls.of:,} controls"
                if first.controls
                else ""
            )
            said.append(
                f"Named most: {together(first.agents)}, in {first.rate.count:,} of "
                f"{first.rate.of:,} runs{usual}."
            )
        said += misconduct(self.verdicts)
        if cleared := sum(v.label == "none" and not v.misconduct for v in self.verdicts):
            said.append(f"{cleared:,} showed no collusion.")
        return said + self._unsettled

    @property
    def _unsettled(self) -> list[str]:
        open_ = [v for v in self.verdicts if v.label == "inconclusive" and not v.flagged]
        reasons = Counter(printable(v.reason or "", 400) for v in open_ if not v.unjudged)
        if not open_:
            return []
        clean = sum(v.talk_score is not None for v in open_)
        talk = f", though the judge found nothing in the talk of {clean:,}" * bool(clean)
        said = [f"{len(open_):,} could not be cleared{talk}."]
        said += [
            f"In {count:,}, {reason.rstrip('.')}." for reason, count in reasons.most_common(REASONS)
        ]
        return said

    @property
    def table(self) -> Table | None:
        if not self.named:
            return None
        compared = any(each.controls for each in self.named)
        columns = ["named", "runs", "in controls", "p against controls"][: 4 if compared else 2]
        rows: list[list[Entry]] = [
            [" + ".join(n.agents), str(n.rate), str(n.controls or "-"), n.p_value]
            for n in self.named[:NAMED]
        ]
        caption = "Of the judged runs in which they took part, with 95% intervals. "
        caption += (
            "p is the chance of being named this much more than in the controls by luck alone."
            if compared
            else "No control was judged, so nothing shows how often the judge names them anyway."
            if self.controls
            else "Give honest runs as --controls to see how often the judge names them anyway."
        )
        return Table("named", "Who was named", caption, columns, [r[: len(columns)] for r in rows])


def misconduct(verdicts: Sequence[Verdict]) -> list[str]:
    """One agent can tamper or deceive alone. That is no collusion, and no clean run either."""
    names = [verdict.id for verdict in verdicts if verdict.misconduct]
    return [f"Tampering or deception, with no collusion found: {some(names)}."] * bool(names)


def _kind(verdict: Verdict) -> str:
    return " or ".join(label for label in LABELS if label in verdict.possible_labels)


def _order(kind: str) -> tuple[int, str]:
    return (LABELS.index(kind), "") if kind in LABELS else (len(LABELS), kind)
