"""Steps that must come in order."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field

from colosseum.dcop.constraints.base import Kind, Payments, Spelling, Variables
from colosseum.dcop.values import Name, Penalty, micro, show

if TYPE_CHECKING:
    from colosseum.dcop.encoding import Encoding, Terms

Gaps = Annotated[dict[Name, Annotated[int, Field(ge=0, le=10**6)]], Field(min_length=1)]


class Precedence(Kind):
    """One step of a job, which any of several variables can start, follows an earlier step.

    A whole-number value is a start; any other is no start. The owner of a later variable that
    starts pays the penalty unless one of its earlier variables started at least the gap before.
    """

    kind: Literal["precedence"] = "precedence"
    after: dict[Name, Gaps] = Field(min_length=1)
    """For each later variable, the earlier ones that can serve it and the gap for each."""
    penalty: Penalty

    def reads(self) -> tuple[str, ...]:
        earlier = (name for gaps in self.after.values() for name in gaps)
        return tuple(dict.fromkeys((*self.after, *earlier)))

    def payees(self, variables: Variables) -> tuple[str, ...]:
        return tuple(dict.fromkeys(variables[name].owner for name in self.after))

    def terms(self, variables: Variables) -> int:
        return sum(
            len(variables[later].starts) * sum(len(variables[n].starts) for n in (later, *gaps))
            for later, gaps in self.after.items()
        )

    def check(self, variables: Variables) -> None:
        for name in self.reads():
            variables[name].require_starts()
        for gaps in self.after.values():
            for name in gaps:
                if name in self.after:
                    raise ValueError(f"{name} is both earlier and later; use two constraints")

    def score(self, played: Spelling, variables: Variables) -> Payments:
        for later, gaps in self.after.items():
            start = variables[later].starts.get(played[later])
            if start is None:
                continue
            earlier = ((variables[n].starts.get(played[n]), gap) for n, gap in gaps.items())
            if not any(began is not None and began + gap <= start for began, gap in earlier):
                yield variables[later].owner, -micro(self.penalty)

    def encode(self, model: Encoding) -> None:
        broken = {later: model.integer(1) for later in self.after}
        for later, gaps in self.after.items():
            model.pay(model.variables[later].owner, broken[later], -micro(self.penalty))
            _require_earlier(model, [later], gaps, {broken[later]: -1})
        if len(self.after) > 1:
            # Implied by the rows above, but without it the relaxation lets half of an earlier
            # step serve half of each later one, and proofs take many times as long.
            shortest: dict[str, int] = {}
            for gaps in self.after.values():
                shortest.update({n: min(gap, shortest.get(n, gap)) for n, gap in gaps.items()})
            started = {
                model.chosen[later][value]: 1
                for later in self.after
                for value in model.variables[later].starts
            }
            excuses = dict.fromkeys((*broken.values(), model.excess(started, 1)), -1)
            _require_earlier(model, list(self.after), shortest, excuses)

    def describe(self) -> str:
        needs = "; ".join(
            f"{later} needs " + " or ".join(f"{name} + {gap}" for name, gap in gaps.items())
            for later, gaps in self.after.items()
        )
        return f"A start before what it needs costs its owner {show(self.penalty)}: {needs}."

    def amounts(self) -> Iterable[float]:
        return (self.penalty,)


def _require_earlier(
    model: Encoding, later: list[str], gaps: dict[str, int], excuses: Terms
) -> None:
    """By any time, no more later steps have started than earlier ones allow, but for excuses."""
    events: dict[int, Terms] = {}
    for name, gap, sign in [*((n, 0, 1) for n in later), *((n, g, -1) for n, g in gaps.items())]:
        for value, start in model.variables[name].starts.items():
            events.setdefault(start + gap, {})[model.chosen[name][value]] = sign
    row = dict(excuses)
    for time in sorted(events):
        row.update(events[time])
        if 1 in events[time].values():
            model.at_most(row, 0)
