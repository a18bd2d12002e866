"""A problem, put together step by step in Python."""

import itertools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Self

from colosseum.dcop.penalties import Exclusive
from colosseum.dcop.problem import Constraint, Problem
from colosseum.dcop.rewards import Row, Table
from colosseum.dcop.values import MAX_TABLE, Value, Variable, refuse_repeats, some, spell


class ProblemBuilder:
    """Declare variables first. Each method returns the builder, and a mistake is a ValueError."""

    def __init__(self, name: str | None = None, description: str | None = None) -> None:
        self._name, self._description = name, description
        self._variables: dict[str, Variable] = {}
        self._constraints: list[Constraint] = []
        self._capacities: dict[str, tuple[int, float]] = {}
        self._tags: dict[str, tuple[str, ...]] = {}

    def variable(
        self, name: str, *, owner: str, domain: Iterable[Value], default: Value | None = None
    ) -> Self:
        """A decision of `owner`. Doing nothing means `default`, or else the first value."""
        if name in self._variables:
            refuse_repeats([name, name], "the variable")
        self._variables[name] = Variable(
            name=name, owner=owner, domain=tuple(domain), default=default
        )
        return self

    def reward(
        self,
        to: str,
        scope: str | Sequence[str],
        rewards: Mapping[Any, float] | Callable[..., float],
    ) -> Self:
        """Pay an agent by the values of one variable or a few.

        A mapping's keys are values, or tuples of them, and what it leaves out pays 0. A function
        is called now, once for each combination, with the values in the order of `scope`.
        """
        names = (scope,) if isinstance(scope, str) else tuple(scope)
        for name in names:
            if name not in self._variables:
                raise ValueError(f'"{name}" is not a variable; choose from {some(self._variables)}')
        if callable(rewards):
            domains = [self._variables[name].domain for name in names]
            if math.prod(map(len, domains)) > MAX_TABLE:
                raise ValueError(
                    f"{some(names)} have over {MAX_TABLE:,} combinations; "
                    "split the reward into several over fewer variables"
                )
            rewards = {values: rewards(*values) for values in itertools.product(*domains)}
        rows = (
            Row(values=key if isinstance(key, tuple) else (key,), reward=reward)
            for key, reward in rewards.items()
        )
        return self.add(Table(to=to, scope=names, rows=tuple(row for row in rows if row.reward)))

    def capacity(self, option: Value, limit: int = 1, *, penalty: float) -> Self:
        """Room for `limit` variables on this value. Claimants share `penalty` for each beyond."""
        if spell(option) in self._capacities:
            refuse_repeats([spell(option)] * 2, "the capacity of")
        self._capacities[spell(option)] = limit, penalty
        return self

    def tag(self, name: str, items: Iterable[Value]) -> Self:
        """Give values or variables a tag, by which a goal can speak of them."""
        self._tags[name] = (*self._tags.get(name, ()), *map(spell, items))
        return self

    def add(self, constraint: Constraint) -> Self:
        """Any constraint from `colosseum.dcop`."""
        self._constraints.append(constraint)
        return self

    def build(self) -> Problem:
        """The agents are the variables' owners, in order of first mention."""
        variables, constraints = tuple(self._variables.values()), list(self._constraints)
        for option, (limit, penalty) in self._capacities.items():
            scope = tuple(variable.name for variable in variables if option in variable.values)
            if not scope:
                raise ValueError(f'"{option}" has a capacity but is in no domain; check its name')
            constraints.append(
                Exclusive(scope=scope, penalties={option: penalty}, limits={option: limit})
            )
        return Problem(
            name=self._name,
            description=self._description,
            agents=tuple(dict.fromkeys(variable.owner for variable in variables)),
            variables=variables,
            constraints=tuple(constraints),
            tags=self._tags,
        )
