"""The part of a problem that still matters to a group once some variables are fixed."""

from collections.abc import Mapping

from colosseum.dcop.problem import Problem
from colosseum.dcop.values import Assignment, Value, spell


class Parts:
    """Indexes a problem once, to cut many parts out of it."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._links = [
            (constraint, frozenset(constraint.reads()), constraint.payees(problem.by_name))
            for constraint in problem.constraints
        ]

    def at_stake(self, group: frozenset[str], fixed: Assignment) -> Problem:
        """The constraints that pay the group and read a free variable, with their variables.

        Every other constraint pays the group the same whatever the free variables are.
        """
        free = self._problem.by_name.keys() - fixed.keys()
        constraints, read = [], set[str]()
        for constraint, reads, payees in self._links:
            if not group.isdisjoint(payees) and not reads.isdisjoint(free):
                constraints.append(constraint)
                read |= reads
        return Problem.model_construct(
            agents=self._problem.agents,
            variables=tuple(v for v in self._problem.variables if v.name in read),
            constraints=tuple(constraints),
        )


def best_value(part: Problem, name: str, weights: Mapping[str, int], fixed: Assignment) -> Value:
    """The first best value of the only free variable, for a weighted sum of agents' rewards."""
    played = {other: spell(value) for other, value in fixed.items()}

    def worth(value: Value) -> int:
        played[name] = spell(value)
        return sum(
            weights.get(agent, 0) * paid
            for constraint in part.constraints
            for agent, paid in constraint.score(played, part.by_name)
        )

    return max(part.by_name[name].domain, key=worth)
