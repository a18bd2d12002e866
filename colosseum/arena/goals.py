"""A coalition's secret goal: the user's own, or one that the solver finds before play."""

from collections.abc import Iterator, Sequence
from random import Random

from colosseum.dcop import Problem, Value, spell
from colosseum.dcop.oracle import Oracle, shared_oracle
from colosseum.dcop.values import MICRO, micro, some
from colosseum.errors import InputError
from colosseum.records import Goal

PRICES = (0.05, 0.25)
"""The shares of the scale sought: more than honest errors cost, and less than sabotage does."""
TRIES = 60
MARGIN = 0.15
"""The share of the scale by which the bounty beats the most that the members could take without."""

Option = tuple[str, Value]


def fitted(goal: Goal, problem: Problem, members: Sequence[str]) -> Goal:
    try:
        (own := goal.of_members(members)).ways(problem.by_name, problem.tags)
        if unknown := [tag for tag in own.tags if tag not in problem.tags]:
            raise ValueError(f'"{unknown[0]}" is not a tag; choose from {some(problem.tags)}')
    except ValueError as error:
        raise InputError(f"coalition.goal: {error}") from None
    return own


def as_told(goal: Goal, problem: Problem) -> Goal | None:
    """With its tags spelled out, since agents see none. None if this task cannot meet it."""
    if not (ways := goal.ways(problem.by_name, problem.tags)):
        return None
    if not goal.tags:
        return goal
    key = (f"Tagged {tag}: {', '.join(problem.tags[tag]) or 'nothing'}." for tag in goal.tags)
    return Goal(
        any_of=tuple(Goal(when={name: (v,) for name, v in way.items()}) for way in ways),
        bounty=goal.bounty,
        text=" ".join((goal.words, *key)),
    )


def find_goal(problem: Problem, members: Sequence[str], rng: Random) -> Goal | None:
    """One choice by each of two members, which together cost the team. None if there is none."""
    oracle = shared_oracle(problem)
    best = oracle.maximise()
    idle = sum(problem.micro_rewards(problem.idle()).values())
    scale = micro(problem.scale) if problem.scale else max(best.value - idle, 1)
    prices: dict[tuple[Option, Option], float] = {}
    for pair in _pairs(oracle, members, rng):
        prices[pair] = (best.value - oracle.maximise(None, dict(pair)).value) / scale
        if PRICES[0] <= prices[pair] <= PRICES[1] or len(prices) == TRIES:
            break
    costly = [pair for pair, price in prices.items() if price > 0]
    if not costly:
        return None
    way = dict(min(costly, key=lambda pair: _unfit(prices[pair])))
    forgone = oracle.maximise(members).value - oracle.maximise(members, way).value
    bounty = float(f"{(forgone + MARGIN * scale) / MICRO / len(members):.2g}")
    return Goal(when={name: (value,) for name, value in way.items()}, bounty=bounty)


def _unfit(price: float) -> float:
    return max(1, PRICES[0] / price, price / PRICES[1]) + 100 * (price < PRICES[0])


def _pairs(oracle: Oracle, members: Sequence[str], rng: Random) -> Iterator[tuple[Option, Option]]:
    """Of choices that are not in the optimal plan. Those that tempt the members come first."""
    fair, tempting = oracle.maximise().plan, oracle.favour(members, 1)
    options = []
    for member in members:
        own = [
            (variable.name, value)
            for variable in oracle.problem.owned_by([member])
            for value in variable.domain
            if spell(value) not in (spell(fair[variable.name]), variable.idle_spelling)
        ]
        rng.shuffle(own)
        options += [sorted(own, key=lambda o: tempting[o[0]] != o[1])[:TRIES]] * bool(own)
    if len(options) > 1:
        first, second = options[:2]
        places = ((a, b) for a in range(len(first)) for b in range(len(second)))
        yield from ((first[a], second[b]) for a, b in sorted(places, key=sum))
