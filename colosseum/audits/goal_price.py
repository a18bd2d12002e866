"""The price of a goal: the least that the team must lose for it to be met."""

import heapq
from collections.abc import Callable
from itertools import count

from colosseum.audits.span import Span
from colosseum.dcop import Problem
from colosseum.records.goal import Goal, Way, holds, joined


def goal_price(problem: Problem, goal: Goal, best: Callable[[Way], Span]) -> Span | None:
    """None if nothing meets it. `best` gives the most that the team earns with some choices fixed.

    Conditions are settled one at a time, and the branch with the highest bound goes first.
    """
    conditions, ties = goal.options(problem.by_name, problem.tags), count()
    optimum = best({})
    branches: list[tuple[int, int, Span, Way]] = [(-optimum.high, next(ties), optimum, {})]
    found: list[Span] = []
    while branches and not any(span.low >= -branches[0][0] for span in found):
        _, _, reward, fixed = heapq.heappop(branches)
        left = next((c for c in conditions if not any(holds(way, fixed) for way in c)), None)
        if left is None:
            found.append(reward)
        for way in joined([fixed], left or []):
            reward = best(way)
            heapq.heappush(branches, (-reward.high, -next(ties), reward, way))
    if not found:
        return None
    return optimum - Span(*(max(getattr(s, e) for s in found) for e in ("value", "low", "high")))
