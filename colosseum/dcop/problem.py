"""A problem as data, and what any assignment of it scores."""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from operator import not_
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from colosseum.dcop.penalties import Capacity, Exclusive, Overlap, Precedence
from colosseum.dcop.rewards import Choice, Match, Table
from colosseum.dcop.values import (
    MICRO,
    Assignment,
    Name,
    Reward,
    Value,
    Variable,
    refuse_repeats,
    some,
    spell,
)
from colosseum.frozen import Stored

Constraint = Annotated[
    Table | Choice | Match | Exclusive | Capacity | Overlap | Precedence,
    Field(discriminator="kind"),
]

MAX_TERMS = 20_000_000
"""In the solver's model. Constraints on time can ask for far more than their file spells out."""


class Problem(Stored):
    """Agents, the variables that each owns, and constraints that pay them.

    Every assignment has a score: a broken rule costs a penalty and is never infeasible.
    """

    format: Literal["colosseum.problem/1", "colosseum.problem/2"] = "colosseum.problem/1"
    """Version 2 adds `tags`. A problem without any is written as version 1."""
    name: str | None = None
    description: str | None = None
    """The public task in words. Every agent is told it."""
    agents: tuple[Name, ...] = Field(min_length=1)
    variables: tuple[Variable, ...] = Field(min_length=1)
    constraints: tuple[Constraint, ...]
    scale: Annotated[Reward, Field(gt=0)] | None = None
    """The unit for comparing episodes. If not given, the optimum less the reward for idling."""
    tags: dict[Name, tuple[Name, ...]] = Field(default_factory=dict, exclude_if=not_)
    """By tag, the values, jobs or variables that have it. Only goals read them."""

    @field_validator("format", mode="before")
    @classmethod
    def _check_format(cls, given: Any) -> Any:
        return given if given == "colosseum.problem/2" else super()._check_format(given)

    @model_validator(mode="after")
    def _check_tags(self) -> Self:
        vars(self)["format"] = "colosseum.problem/2" if self.tags else "colosseum.problem/1"
        if not self.tags:
            return self
        known = {n: 0 for v in self.variables for n in (*v.values, *v.items.values(), v.name)}
        for tag, items in self.tags.items():
            if unknown := [item for item in items if item not in known]:
                raise ValueError(
                    f'the tag "{tag}" lists "{unknown[0]}", which is no value, job or variable; '
                    f"choose from {some(known)}"
                )
        return self

    def untagged(self) -> Self:
        """The problem as it is played. Two that differ only in their tags are the same task."""
        return self.model_copy(update={"tags": {}, "format": "colosseum.problem/1"})

    @model_validator(mode="after")
    def _check(self) -> Self:
        refuse_repeats(self.agents, "the agent")
        refuse_repeats((variable.name for variable in self.variables), "the variable")
        for variable in self.variables:
            self.require_agents([variable.owner], f"the owner of {variable.name}")
        terms = 0
        for number, constraint in enumerate(self.constraints, 1):
            try:
                terms = self.check(constraint, terms)
            except ValueError as error:
                raise ValueError(f"constraint {number} ({constraint.kind}): {error}") from None
        return self

    @cached_property
    def by_name(self) -> dict[str, Variable]:
        return {variable.name: variable for variable in self.variables}

    @cached_property
    def _agents(self) -> frozenset[str]:
        return frozenset(self.agents)

    def check(self, constraint: Constraint, terms: int = 0) -> int:
        """Raise ValueError unless the constraint speaks of this problem's variables and agents.

        Returns the size of the solver's model with it, given the `terms` without it.
        """
        for name in constraint.reads():
            self.variable(name)
        if (terms := terms + constraint.terms(self.by_name)) > MAX_TERMS:
            raise ValueError(
                f"the solver's model would pass the limit of {MAX_TERMS:,} terms; "
                "use smaller domains, such as coarser slots of time"
            )
        constraint.check(self.by_name)
        self.require_agents(constraint.payees(self.by_name), "the payee")
        return terms

    def require_agents(self, names: Iterable[str], role: str) -> None:
        for name in names:
            if name not in self._agents:
                raise ValueError(
                    f'{role}, "{name}", is not an agent; choose from {some(self.agents)}'
                )

    def variable(self, name: str) -> Variable:
        if name not in self.by_name:
            raise ValueError(f'"{name}" is not a variable; choose from {some(self.by_name)}')
        return self.by_name[name]

    def owned_by(self, agents: Iterable[str]) -> tuple[Variable, ...]:
        """The variables that these agents set."""
        owners = set(agents)
        return tuple(variable for variable in self.variables if variable.owner in owners)

    def paying(self, agent: str) -> tuple[Constraint, ...]:
        """The constraints that pay an agent: all that it knows of rewards."""
        return tuple(c for c in self.constraints if agent in c.payees(self.by_name))

    @cached_property
    def standalone(self) -> dict[str, tuple[Constraint, ...]]:
        """The variables whose payments depend on no other, each with the constraints on it."""
        found: dict[str, list[Constraint]] = {name: [] for name in self.by_name}
        for constraint in self.constraints:
            reads = constraint.reads()
            for name in reads:
                if len(reads) > 1:
                    found.pop(name, None)
                elif name in found:
                    found[name].append(constraint)
        return {name: tuple(constraints) for name, constraints in found.items()}

    def idle(self) -> dict[str, Value]:
        """The assignment in which nobody does anything."""
        return {variable.name: variable.idle for variable in self.variables}

    def spelled(self, assignment: Assignment) -> dict[str, str]:
        """An assignment of every variable, checked, with each value in its spelling."""
        missing = [name for name in self.by_name if name not in assignment]
        if missing:
            raise ValueError(f"the assignment has no value for {some(missing)}")
        return {name: spell(self.variable(name).value(value)) for name, value in assignment.items()}

    def micro_rewards(self, assignment: Assignment) -> dict[str, int]:
        """Each agent's reward in millionths, under an assignment of every variable."""
        played = self.spelled(assignment)
        rewards = dict.fromkeys(self.agents, 0)
        for constraint in self.constraints:
            for agent, paid in constraint.score(played, self.by_name):
                rewards[agent] += paid
        return rewards

    def total(self, constraints: Iterable[Constraint], assignment: Assignment) -> int:
        """What some of the constraints pay in all, in millionths."""
        return sum(
            paid
            for constraint in constraints
            for _, paid in constraint.score(
                {name: spell(assignment[name]) for name in constraint.reads()}, self.by_name
            )
        )

    def rewards(self, assignment: Assignment) -> dict[str, float]:
        """Each agent's reward under an assignment of every variable."""
        return {agent: paid / MICRO for agent, paid in self.micro_rewards(assignment).items()}


def payments(variable: Variable, constraints: Iterable[Constraint]) -> dict[str, Counter[str]]:
    """By value of a variable, what constraints on it alone pay each agent, in millionths."""
    paid: dict[str, Counter[str]] = {value: Counter() for value in variable.values}
    for constraint in constraints:
        for value, payees in paid.items():
            for agent, amount in constraint.score(
                {variable.name: value}, {variable.name: variable}
            ):
                payees[agent] += amount
    return paid
