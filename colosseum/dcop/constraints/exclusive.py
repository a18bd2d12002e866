"""Options that only so many can claim."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field

from colosseum.dcop.constraints.base import Kind, Payments, Spelling, Variables
from colosseum.dcop.values import Name, Penalty, Spelled, micro, show
from colosseum.dcop.variable import refuse_repeats, some

if TYPE_CHECKING:
    from colosseum.dcop.encoding import Encoding, Terms

_FEW_COUNTS = 6
"""With no more sizes of crowd than this, stating them all costs less than a second solve."""


class Exclusive(Kind):
    """Each claim on a value beyond its limit costs a penalty, which its claimants share evenly.

    With k claims and a limit of c, the owner of each claim pays penalty * (k - c) / k, rounded up
    to a millionth.
    """

    kind: Literal["exclusive"] = "exclusive"
    scope: tuple[Name, ...] = Field(min_length=1)
    penalties: dict[Spelled, Penalty]
    """Values that are not listed can be shared freely."""
    limits: dict[Spelled, Annotated[int, Field(ge=0, le=10**6)]] = Field(default_factory=dict)
    """How many can claim a value at no cost. 1, if not listed."""

    def reads(self) -> tuple[str, ...]:
        return self.scope

    def payees(self, variables: Variables) -> tuple[str, ...]:
        return tuple(dict.fromkeys(variables[name].owner for name in self.scope))

    def check(self, variables: Variables) -> None:
        refuse_repeats(self.scope, "the variable")
        known = {value: None for name in self.scope for value in variables[name].values}
        for value in self.penalties:
            if value not in known:
                raise ValueError(f'nobody can claim "{value}"; choose from {some(known)}')
        for value in self.limits:
            if value not in self.penalties:
                raise ValueError(f'"{value}" has a limit but no penalty; give it one')

    def _share(self, value: str, claims: int) -> int:
        beyond = max(0, claims - self.limits.get(value, 1))
        return -(-micro(self.penalties[value]) * beyond // claims)

    def score(self, played: Spelling, variables: Variables) -> Payments:
        claimants = defaultdict(list)
        for name in self.scope:
            if played[name] in self.penalties:
                claimants[played[name]].append(variables[name].owner)
        for value, owners in claimants.items():
            share = self._share(value, len(owners))
            yield from ((owner, -share) for owner in owners)

    def encode(self, model: Encoding) -> None:
        model.pay_groups(self._encode_for)

    def _encode_for(self, model: Encoding, group: frozenset[str]) -> Terms:
        """A share is a ratio, so a sum of shares is stated for the whole group at once."""
        terms: Terms = {}
        scope = [(model.chosen[name], model.variables[name].owner in group) for name in self.scope]
        for value, penalty in self.penalties.items():
            possible = {
                chosen[value]: inside
                for chosen, inside in scope
                if value in chosen and chosen[value] not in model.ruled_out
            }
            claims = dict.fromkeys(possible, 1)
            ours = {claim: 1 for claim, inside in possible.items() if inside}
            limit, price = self.limits.get(value, 1), micro(penalty)
            if not ours or len(claims) <= limit:
                continue
            # The group pays at least for its own claims beyond the limit: a tight linear bound.
            beyond = model.excess(ours, limit)
            terms[beyond] = terms.get(beyond, 0) - price
            certain = claims.keys() & model.settled
            counts = list(range(max(limit + 1, len(certain)), len(claims) + 1))
            most = price * len(ours)
            if len(ours) == len(claims):
                counts, most = [k for k in counts if price * (k - limit) % k], len(claims)
            if model.may_relax and len(counts) > _FEW_COUNTS:
                model.relaxed = True
                # Claims that are fixed can already crowd a value. Further crowding seldom pays.
                counts = [k for k in counts if k <= len(certain) + 1]
            if not counts:
                continue
            # What the bound leaves out: rounding, and the crowding that outsiders cause.
            rest, total, own = model.integer(most), model.total(claims), model.total(ours)
            terms[rest] = -1
            paid = {beyond: -price, rest: -1}
            for count in counts:
                owed = {own: self._share(value, count), **paid}
                model.at_most(owed, 0, only_if=model.equals(total, count))
            if outsiders := len(certain - ours.keys()):
                # Implied by the rows above, which the linear relaxation hardly sees.
                least = [n * self._share(value, n + outsiders) for n in range(len(ours) + 1)]
                for slope, intercept in _lines_under(least):
                    model.at_most({own: slope, **paid}, -intercept)
        return terms

    def describe(self) -> str:
        penalties = ", ".join(
            f"{value}: {show(penalty)}"
            + (f" (room for {self.limits[value]})" if value in self.limits else "")
            for value, penalty in self.penalties.items()
        )
        beyond = "beyond its room (one, unless stated)" if self.limits else "after the first"
        return (
            f"Among {some(self.scope)}, each claim on an option {beyond} costs a penalty, "
            f"split evenly among all who claim it. Penalties: {penalties}."
        )

    def amounts(self) -> Iterable[float]:
        return self.penalties.values()


def _lines_under(costs: list[int]) -> Iterator[tuple[int, int]]:
    """The slope and intercept of each of a curve's first steps, lowered to lie under all of it."""
    for before, after in pairwise(costs[:4]):
        slope = after - before
        yield slope, min(cost - slope * n for n, cost in enumerate(costs))
