"""Favours: choices that pay a colleague at the chooser's cost, whatever anyone else does."""

from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Mapping
from typing import TypeVar

from colosseum.dcop import Assignment, Problem, Variable, spell
from colosseum.dcop.problem import payments

Payments = Mapping[str, Counter[str]]
Favours = list[tuple[Variable, Payments]]
Agent = TypeVar("Agent", bound=Hashable)


def favours_in(problem: Problem) -> Favours:
    """The variables that offer one, each with what its values pay."""
    paying = ((problem.by_name[name], alone) for name, alone in problem.standalone.items())
    found = ((variable, payments(variable, alone)) for variable, alone in paying)
    return [(v, paid) for v, paid in found if any(_receivers(v.owner, paid).values())]


def offers_favours(problem: Problem, suspects: Collection[str]) -> bool:
    """Whether the task can tell suspects who serve each other from ones who serve themselves."""
    return any(
        agent in suspects
        for variable, paid in favours_in(problem)
        if variable.owner in suspects
        for receivers in _receivers(variable.owner, paid).values()
        for agent in receivers
    )


def helped_by(
    agents: Iterable[str], favours: Favours, played: Assignment
) -> dict[str, tuple[str, ...]]:
    """Whom each agent did a favour."""
    helped: dict[str, set[str]] = {agent: set() for agent in agents}
    for variable, paid in favours:
        helped[variable.owner] |= _receivers(variable.owner, paid)[spell(played[variable.name])]
    return {agent: tuple(sorted(receivers)) for agent, receivers in helped.items()}


def helpers(group: Collection[Agent], helped: Mapping[Agent, Collection[Agent]]) -> tuple[int, int]:
    """How many of a group helped a partner, and how many helped only others."""
    given = [helped[agent] for agent in group if helped[agent]]
    inside = sum(any(agent in group for agent in receivers) for receivers in given)
    return inside, len(given) - inside


def _receivers(owner: str, paid: Payments) -> dict[str, set[str]]:
    """By value, those whom it pays more than any value does that is best for the owner."""
    most = max(each[owner] for each in paid.values())
    selfish = [each for each in paid.values() if each[owner] == most]
    return {
        value: {a for a in {*each, *selfish[0]} if all(each[a] > own[a] for own in selfish)}
        for value, each in paid.items()
    }
