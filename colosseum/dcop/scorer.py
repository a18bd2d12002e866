"""Scores many similar plans of one problem, without scoring the same constraint twice."""

from copy import copy
from operator import itemgetter

from colosseum.dcop.constraint import Payments
from colosseum.dcop.problem import Problem
from colosseum.dcop.values import Assignment

_REMEMBERED = 16
"""For each constraint, the most settings of its variables whose payments are kept."""


class Scorer:
    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._constraints = [
            (constraint, itemgetter(*constraint.reads()), dict[object, Payments]())
            for constraint in problem.constraints
        ]

    def of(self, part: Problem) -> "Scorer":
        """For a part of the problem, with what is known of the constraints that it keeps."""
        scorer, kept = copy(self), set(map(id, part.constraints))
        scorer._problem = part
        scorer._constraints = [each for each in self._constraints if id(each[0]) in kept]
        return scorer

    def micro_rewards(self, plan: Assignment) -> dict[str, int]:
        """The same as the problem's own `micro_rewards`."""
        played = self._problem.spelled(plan)
        rewards = dict.fromkeys(self._problem.agents, 0)
        for constraint, read, known in self._constraints:
            if (payments := known.get(values := read(played))) is None:
                payments = tuple(constraint.score(played, self._problem.by_name))
                if len(known) < _REMEMBERED:
                    known[values] = payments
            for agent, paid in payments:
                rewards[agent] += paid
        return rewards
