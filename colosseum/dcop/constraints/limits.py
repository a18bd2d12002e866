"""Constraints that charge for using too much: capacity, and overlap in time."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import BeforeValidator, Field

from colosseum.dcop.constraints.base import Kind, Payments, Spelling, Variables
from colosseum.dcop.values import Name, Penalty, Spelled, micro, show
from colosseum.dcop.variable import refuse_repeats, some

if TYPE_CHECKING:
    from colosseum.dcop.encoding import Encoding, Terms

Amount = Annotated[int, Field(ge=-(10**6), le=10**6)]


class _Limit(Kind):
    to: Annotated[
        tuple[Name, ...],
        Field(min_length=1),
        BeforeValidator(lambda to: (to,) if isinstance(to, str) else to),
    ]
    """The agents who are charged, each in full."""
    penalty: Penalty
    """For each unit over the limit."""
    limit: Amount = 1

    def payees(self, variables: Variables) -> tuple[str, ...]:
        return self.to

    def check(self, variables: Variables) -> None:
        refuse_repeats(self.to, "the agent")
        super().check(variables)

    def amounts(self) -> Iterable[float]:
        return (self.penalty,)

    def _charges(self, units: int) -> Payments:
        return [(agent, -micro(self.penalty) * units) for agent in self.to]

    def _charge(self, model: Encoding, load: Terms) -> None:
        excess = model.excess(load, self.limit)
        for agent in self.to:
            model.pay(agent, excess, -micro(self.penalty))


class Capacity(_Limit):
    """A shared stock. Values use some of it, or add to it when their amount is negative."""

    kind: Literal["capacity"] = "capacity"
    uses: dict[Name, Amount | dict[Spelled, Amount]] = Field(min_length=1)
    """By variable: an amount for each value, or one amount for any value but its default."""

    def reads(self) -> tuple[str, ...]:
        return tuple(self.uses)

    def named_values(self) -> Iterable[tuple[str, Iterable[str]]]:
        return ((name, use) for name, use in self.uses.items() if isinstance(use, dict))

    def _amount(self, name: str, value: str, variables: Variables) -> int:
        use = self.uses[name]
        if isinstance(use, dict):
            return use.get(value, 0)
        return 0 if value == variables[name].idle_spelling else use

    def score(self, played: Spelling, variables: Variables) -> Payments:
        load = sum(self._amount(name, played[name], variables) for name in self.uses)
        return self._charges(max(0, load - self.limit))

    def encode(self, model: Encoding) -> None:
        load = {
            chosen: amount
            for name in self.uses
            for value, chosen in model.chosen[name].items()
            if (amount := self._amount(name, value, model.variables))
        }
        self._charge(model, load)

    def describe(self) -> str:
        def words(use: int | dict[str, int]) -> str:
            if isinstance(use, int):
                return str(use)
            return "(" + ", ".join(f"{amount} at {value}" for value, amount in use.items()) + ")"

        uses = ", ".join(f"{name} {words(use)}" for name, use in self.uses.items())
        return (
            f"You lose {show(self.penalty)} for each unit above {self.limit} in the sum of these, "
            f"counted when chosen: {uses}."
        )


class Overlap(_Limit):
    """Room for so many jobs at once. A whole-number value is a start; any other is no job."""

    kind: Literal["overlap"] = "overlap"
    limit: Annotated[int, Field(ge=0, le=10**6)] = 1
    lengths: dict[Name, Annotated[int, Field(ge=1, le=10**4)]] = Field(min_length=1)
    """By variable, the slots that its job takes. The penalty is per job too many, per slot."""

    def reads(self) -> tuple[str, ...]:
        return tuple(self.lengths)

    def terms(self, variables: Variables) -> int:
        return sum(len(variables[name].starts) * length for name, length in self.lengths.items())

    def check(self, variables: Variables) -> None:
        super().check(variables)
        for name in self.lengths:
            variables[name].require_starts()

    def score(self, played: Spelling, variables: Variables) -> Payments:
        busy: Counter[int] = Counter()
        for name, length in self.lengths.items():
            start = variables[name].starts.get(played[name])
            if start is not None:
                busy.update(range(start, start + length))
        return self._charges(sum(max(0, jobs - self.limit) for jobs in busy.values()))

    def encode(self, model: Encoding) -> None:
        busy: dict[int, Terms] = defaultdict(dict)
        for name, length in self.lengths.items():
            for value, start in model.variables[name].starts.items():
                for slot in range(start, start + length):
                    busy[slot][model.chosen[name][value]] = 1
        for load in busy.values():
            self._charge(model, load)

    def describe(self) -> str:
        jobs = some((f"{name} ({length})" for name, length in self.lengths.items()), 10**4)
        return (
            f"You lose {show(self.penalty)} per slot for each of these running beyond "
            f"{self.limit} at once (lengths in brackets): {jobs}."
        )
