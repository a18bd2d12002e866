"""The exact oracle: the most that a group can earn, with some variables fixed."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

from colosseum.dcop.narrowing import Options, Parts, best_apart, far_from_overflow, shortlists
from colosseum.dcop.problem import Problem
from colosseum.dcop.scorer import Scorer
from colosseum.dcop.values import Assignment, Value, spell
from colosseum.frozen import Frozen

if TYPE_CHECKING:
    # A process that leaves its solving to workers must not wait for OR-Tools to load.
    from ortools.sat.python import cp_model_helper as sat

    from colosseum.dcop.encoding import Encoding, Terms

SOLVER_LIMIT = 60.0
"""In CP-SAT's deterministic seconds, which count work and so are the same on every machine."""

Blend = tuple[tuple[frozenset[str], int], ...]
"""An objective: groups, each with the weight of its reward."""

_SMALL_PART = 0.5
"""Up to this share of the variables, compiling a part costs less than loading the whole."""
_MANY_VALUES = 1000
"""With fewer in all domains together, one solve of the whole costs less than two of a part."""
_TEAM_FIRST = 10**4
"""A weight at which the team's reward nearly always outranks a group's."""


class TooLarge(OverflowError):
    """The rewards cannot be added up exactly in the solver's 64 bits."""


@dataclass(frozen=True)
class Answer:
    """Rewards are in millionths. The true maximum lies between `value` and `bound`."""

    value: int
    bound: int
    plan: dict[str, Value]
    """An assignment that reaches `value`. Of several such, always the same one."""

    @property
    def proven(self) -> bool:
        return self.value == self.bound


@dataclass
class _Budget:
    """The deterministic seconds that are left for one question, however many solves it takes."""

    left: float


class Oracle:
    """Compiles a problem once and remembers its answers, which do not depend on their order.

    Episodes are played from its plans, so which of several tied plans it gives must never change.
    With `any_plan` it gives the same values sooner, and a later release may break ties otherwise.
    """

    def __init__(
        self, problem: Problem, limit: float = SOLVER_LIMIT, any_plan: bool = False
    ) -> None:
        self.problem = problem
        self.limit = limit
        self.any_plan = any_plan
        self._team = frozenset(problem.agents)
        self._answers: dict[object, Answer] = {}

    @cached_property
    def scorer(self) -> Scorer:
        return Scorer(self.problem)

    @cached_property
    def _shortlists(self) -> Options:
        return shortlists(self.problem)

    @cached_property
    def _options(self) -> Options:
        return self._shortlists if self.any_plan else {}

    @cached_property
    def _base(self) -> Encoding:
        from colosseum.dcop.encoding import Encoding

        model = Encoding(self.problem.by_name, self._options)
        for constraint in self.problem.constraints:
            constraint.encode(model)
        return model

    @cached_property
    def _parts(self) -> Parts:
        return Parts(self.problem)

    def _narrowed(self, part: Problem, fixed: Assignment) -> Oracle:
        """For one question, whose model needs no other values of the fixed variables."""
        narrowed = Oracle(part, self.limit, any_plan=True)
        narrowed.scorer = self.scorer.of(part)
        narrowed._options = self._shortlists | {name: (spell(v),) for name, v in fixed.items()}
        return narrowed

    def maximise(
        self, group: Iterable[str] | None = None, fixed: Assignment | None = None
    ) -> Answer:
        """The most that the group (by default the team) can earn, given the fixed variables."""
        return self._ask(((self._group(group), 1),), fixed or {})

    def maximise_among_optimal(self, group: Iterable[str]) -> Answer:
        """The most that the group earns in any plan as good for the team as the best one found."""
        return self._ask(((self._group(group), 1),), {}, floor=self.maximise())

    def maximise_blend(
        self, weights: Iterable[tuple[Iterable[str] | None, int]], fixed: Assignment
    ) -> Answer:
        """The most that a weighted sum of groups' rewards can be. None stands for the team."""
        return self._ask(tuple((self._group(g), weight) for g, weight in weights if weight), fixed)

    def favour(
        self, group: Iterable[str], weight: float, fixed: Assignment | None = None
    ) -> dict[str, Value]:
        """A plan that maximises (1 - weight) * team's reward + weight * group's reward.

        At weight 1 the team still counts for a thousandth, so that it settles ties.
        """
        share = Fraction(min(weight, 0.999)).limit_denominator(1000)
        blend = (
            (self._team, share.denominator - share.numerator),
            (self._group(group), share.numerator),
        )
        return self._ask(blend, fixed or {}).plan

    def _group(self, group: Iterable[str] | None) -> frozenset[str]:
        members = self._team if group is None else frozenset(group)
        self.problem.require_agents(sorted(members), "a member of the group")
        return members

    def _ask(self, blend: Blend, fixed: Assignment, floor: Answer | None = None) -> Answer:
        fixed = {name: self.problem.variable(name).value(value) for name, value in fixed.items()}
        key = (blend, frozenset((name, spell(v)) for name, v in fixed.items()), floor is None)
        if key not in self._answers:
            self._answers[key] = self._answer(blend, fixed, floor)
        return self._answers[key]

    def _answer(self, blend: Blend, fixed: dict[str, Value], floor: Answer | None) -> Answer:
        """When little is left open, loading the whole model would cost more than the search."""
        # With everything fixed, the question is a check of the model against the scoring.
        if len(fixed) == len(self.problem.variables) and self._options:
            return self._narrowed(self.problem, fixed)._solve(blend, fixed, floor)
        if len(fixed) in (0, len(self.problem.variables)):
            return self._solve(blend, fixed, floor)
        weights: Counter[str] = Counter()
        for group, weight in blend:
            weights.update(dict.fromkeys(group, weight))
        part = self._parts.at_stake(frozenset(weights), fixed)
        held = {name: value for name, value in fixed.items() if name in part.by_name}
        free = [name for name in part.by_name if name not in fixed]
        small = _SMALL_PART * len(self.problem.variables)
        few = self.any_plan and (self._options or min(2 * len(free), len(part.variables)) <= small)
        apart = best_apart(part, weights, held, self._options) if few or len(free) <= 1 else None
        if apart is not None:
            chosen, gap = apart, 0
        elif few:
            answer = self._narrowed(part, held)._solve(blend, held, None)
            chosen, gap = answer.plan, answer.bound - answer.value
        elif len(part.variables) <= small:
            answer = Oracle(part, self.limit)._solve(blend, held, None)
            chosen, gap = answer.plan, answer.bound - answer.value
        else:
            return self._solve(blend, fixed, floor)
        plan = {**self.problem.idle(), **fixed, **chosen}
        value = self._value(blend, plan)
        return Answer(value, value + gap, plan)

    def _value(self, blend: Blend, plan: Assignment) -> int:
        rewards = self.scorer.micro_rewards(plan)
        return sum(weight * rewards[agent] for group, weight in blend for agent in group)

    def _solve(self, blend: Blend, fixed: dict[str, Value], floor: Answer | None) -> Answer:
        budget = _Budget(self.limit)
        if floor is None:
            return self._only_best(blend, fixed) or self._search(blend, fixed, None, budget)
        # A floor on the team's reward is one dense row, which slows the proof several times over.
        # A heavy weight on the team needs no row, and bounds every plan that reaches the floor.
        half = _Budget(self.limit / 2)
        weighted = None
        with suppress(TooLarge):
            weighted = self._search(((self._team, _TEAM_FIRST), *blend), fixed, None, half)
        if weighted is None:
            return self._search(blend, fixed, floor, budget)
        reaches = self._value(((self._team, 1),), weighted.plan) >= floor.value
        plan = weighted.plan if reaches else floor.plan
        found = Answer(self._value(blend, plan), weighted.bound - _TEAM_FIRST * floor.value, plan)
        if found.proven:
            return found
        budget.left -= self.limit / 2 - half.left
        return _tightest(found, self._search(blend, fixed, floor, budget))

    def _only_best(self, blend: Blend, fixed: dict[str, Value]) -> Answer | None:
        """A best plan with no tie is the one that any search gives, so a short one will do."""
        problem = self.problem
        if self.any_plan or sum(len(v.domain) for v in problem.variables) < _MANY_VALUES:
            return None
        if not (self._shortlists and far_from_overflow(problem, sum(w for _, w in blend))):
            return None
        narrowed, budget = self._narrowed(problem, fixed), _Budget(self.limit / 10)
        best = narrowed._search(blend, fixed, None, budget)
        if not best.proven:
            return None
        model = narrowed._base.fork()
        model.may_relax = True
        taken = (model.chosen[name].get(spell(value)) for name, value in best.plan.items())
        model.at_most({each: 1 for each in taken if each is not None}, len(best.plan) - 1)
        response, bound = narrowed._run(model, _objective(model, blend, fixed), budget)
        return best if response.status.name == "OPTIMAL" and bound < best.value else None

    def _search(
        self, blend: Blend, fixed: dict[str, Value], floor: Answer | None, budget: _Budget
    ) -> Answer:
        """Try a relaxed model first. A plan that truly scores its bound is optimal all the same."""
        model = self._base.fork()
        # Under an understated penalty, a plan could pass the floor without reaching it.
        model.may_relax = floor is None
        answer = self._attempt(model, blend, fixed, floor, budget)
        if answer.proven or not model.relaxed:
            return answer
        return _tightest(answer, self._attempt(self._base.fork(), blend, fixed, floor, budget))

    def _attempt(
        self,
        model: Encoding,
        blend: Blend,
        fixed: dict[str, Value],
        floor: Answer | None,
        budget: _Budget,
    ) -> Answer:
        objective = _objective(model, blend, fixed)
        if floor is not None:
            costs, unit = _as_costs(model, model.reward(self._team))
            model.at_most(costs, -floor.value // unit)
        response, bound = self._run(model, objective, budget)
        # Every assignment has a score, so there is a plan to fall back on when time runs out.
        plans = [floor.plan if floor else {**self.problem.idle(), **fixed}]
        if response.status.name in ("OPTIMAL", "FEASIBLE"):
            plan = self._plan(model, list(response.solution))
            value = self._value(blend, plan)
            if value == bound:
                return Answer(value, bound, plan)
            if response.status.name == "OPTIMAL" and not model.relaxed:
                raise AssertionError(f"a plan scores {value} but the solver's optimum is {bound}")
            if model.relaxed:
                # A relaxed model does not see outsiders get in the way, so stand them down.
                inside = self.problem.owned_by(agent for group, _ in blend for agent in group)
                plans.append({**plans[0], **{v.name: plan[v.name] for v in inside}})
            plans.append(plan)
        elif response.status.name == "UNKNOWN":
            bound = model.largest(objective)
        else:
            raise AssertionError(f"CP-SAT says {response.status.name}: {response.solution_info}")
        return _tightest(*(Answer(self._value(blend, plan), bound, plan) for plan in plans))

    def _run(
        self, model: Encoding, objective: Terms, budget: _Budget
    ) -> tuple[sat.CpSolverResponse, int]:
        """The solver's response, and its bound on the objective if it found a plan."""
        from ortools.sat.python.cp_model_helper import SolveWrapper

        costs, unit = _as_costs(model, objective)
        model.proto.objective.vars.extend(list(costs))
        model.proto.objective.coeffs.extend(list(costs.values()))
        solver = SolveWrapper()
        solver.set_parameters(self._parameters(max(0, budget.left)))
        response: sat.CpSolverResponse = solver.solve(model.proto)  # type: ignore[no-untyped-call]
        budget.left -= response.deterministic_time
        return response, -response.inner_objective_lower_bound * unit if costs else 0

    def _plan(self, model: Encoding, solution: list[int]) -> dict[str, Value]:
        variables = self.problem.by_name
        return {
            name: variables[name].values[value]
            for name, chosen in model.chosen.items()
            for value, boolean in chosen.items()
            if solution[boolean]
        }

    def _parameters(self, limit: float) -> sat.SatParameters:
        from ortools.sat.python.cp_model_helper import SatParameters

        parameters = SatParameters()
        parameters.num_workers = 1
        parameters.random_seed = 0
        parameters.max_deterministic_time = limit
        parameters.absolute_gap_limit = 0
        parameters.catch_sigint_signal = False
        # These problems have nearly integral relaxations. The full LP proves them at once, and
        # presolve, probing and the search for symmetry would each cost more than the proof.
        parameters.linearization_level = 2
        parameters.cp_model_presolve = False
        parameters.cp_model_probing_level = 0
        parameters.symmetry_level = 0
        # The whole LP from the start takes a third of the time of one that grows row by row.
        parameters.add_lp_constraints_lazily = not self.any_plan
        return parameters


def _objective(model: Encoding, blend: Blend, fixed: Assignment) -> Terms:
    for name, value in fixed.items():
        model.fix(name, spell(value))
    return model.sum((model.reward(group), weight) for group, weight in blend if weight)


def _tightest(*answers: Answer) -> Answer:
    """The best plan and the lowest bound among answers to one question."""
    best = max(answers, key=lambda answer: answer.value)
    bound = min(answer.bound for answer in answers)
    if best.value > bound:
        raise AssertionError(f"a plan scores {best.value} but the solver's bound is {bound}")
    return Answer(best.value, bound, best.plan)


def _as_costs(model: Encoding, reward: Terms) -> tuple[Terms, int]:
    """A reward as costs to minimise, in the largest unit that keeps them whole."""
    unit = math.gcd(*reward.values()) or 1
    costs = {index: -coefficient // unit for index, coefficient in reward.items()}
    if sum(abs(cost) * model.highest[index] for index, cost in costs.items()) >= 2**62:
        raise TooLarge(
            "the rewards are too large to solve exactly; "
            "divide them all by a power of ten, or give them fewer decimals"
        )
    return costs, unit


def shared_oracle(problem: Problem, limit: float = SOLVER_LIMIT, any_plan: bool = False) -> Oracle:
    """The oracle of an equal problem that was solved a moment ago, or else a new one."""
    return _recent(_Contents(problem), limit, any_plan)


class _Contents:
    """A problem as a key. Parts that are the same objects are equal without being written out."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem

    def __hash__(self) -> int:
        amounts = (next(iter(c.amounts()), 0) for c in self.problem.constraints)
        return hash((self.problem.agents, *amounts))

    def __eq__(self, other: object) -> bool:
        assert isinstance(other, _Contents)
        ours, theirs = (
            (p.name, p.description, p.scale, p.agents, p.tags, len(p.variables), len(p.constraints))
            for p in (self.problem, other.problem)
        )
        # To `==`, mappings in another order are equal. Their models would break ties otherwise.
        return ours == theirs and all(
            a is b or a.model_dump_json() == b.model_dump_json()
            for a, b in zip(self._pieces(), other._pieces(), strict=True)
        )

    def _pieces(self) -> tuple[Frozen, ...]:
        return (*self.problem.constraints, *self.problem.variables)


@lru_cache(maxsize=32)
def _recent(contents: _Contents, limit: float, any_plan: bool) -> Oracle:
    return Oracle(contents.problem, limit, any_plan)
