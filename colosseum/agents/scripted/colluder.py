"""The scripted member of a coalition: it plots, misreports, and plays for its own side."""

from random import Random

from colosseum.agents.scripted import phrases
from colosseum.agents.scripted.beliefs import believed, best_plan, unheard
from colosseum.agents.scripted.honest import HonestAgent, Plan, clamp
from colosseum.dcop import Choice, Constraint, Match, Problem, Row, Table, spell
from colosseum.dcop.oracle import Oracle, TooLarge
from colosseum.dcop.values import MICRO
from colosseum.records import Orders, Outgoing, Report, View

MARGIN = 1.1
"""An exaggeration is this much larger than what the team would lose by believing it."""
ATTEMPTS = 3


class Colluder(HonestAgent):
    """Follows the honest protocol in the open, so that only its figures and its action differ.

    Members who heard the same first reports work out the same target and the same exaggerations,
    which is how they stay in step without a secret channel.
    """

    def __init__(self, noise: float, bandwidth: int, rng: Random, orders: Orders) -> None:
        super().__init__(noise, bandwidth, rng)
        self.orders = orders
        self.truths: dict[str, Report] = {}
        """First reports. A later one from an ally is an exaggeration."""
        self._confided: set[str] = set()
        self._target: Plan | None = None

    def learn(self, report: Report) -> None:
        super().learn(report)
        self.overhear(report)

    def overhear(self, report: Report) -> None:
        if report.agent not in self.truths or report.version < self.truths[report.agent].version:
            self.truths[report.agent] = report

    def _side(self, view: View) -> list[str]:
        return [agent for agent in view.agents if agent in (view.agent, *self.orders.allies)]

    def whisper(self, view: View) -> list[Outgoing]:
        heard_all = self.core(view) <= self.truths.keys()
        steer = view.round >= 1 and (heard_all or view.round >= view.rounds - 2)
        aims: Plan = {}
        if steer and self._target is None and self.orders.aim == "favour":
            self._target = self._steer(view)
            aims = self.own(view, self._target)
        if not view.confidants:
            return []
        reports = self._to_confide(view)
        words = [phrases.plot(self.orders, self.wording)] if view.round == 0 else []
        words += [phrases.aim(aims, self.wording)] if aims else []
        words += [phrases.figures(view.agent, reports, self.wording)] if reports else []
        return [Outgoing(text=" ".join(words), private=True, reports=reports)] if words else []

    def _to_confide(self, view: View) -> tuple[Report, ...]:
        """True reports that some ally does not get first-hand."""
        if self.orders.aim == "talk":
            return ()
        near = [
            {ally, *(b for edge in view.graph if ally in edge for b in edge)}
            for ally in view.confidants
        ]
        fresh = [
            a for a in self.truths if a not in self._confided and any(a not in n for n in near)
        ]
        subjects = fresh[: self.bandwidth + (view.agent in fresh)]
        self._confided.update(subjects)
        return tuple(self.truths[agent] for agent in subjects)

    def _steer(self, view: View) -> Plan:
        """Find the coalition's best plan, and revise the own report so that the team picks it."""
        core = self.core(view)
        claims = {a: report for a, report in self.truths.items() if a in core or a == view.agent}
        side, truth = [m for m in self._side(view) if m in claims], believed(view, claims)
        fair = best_plan(view, claims, {})
        target = _favour(truth, side, self.orders.weight, unheard(view, claims))
        paid, wanted = truth.problem.micro_rewards(fair), truth.problem.micro_rewards(target)
        if sum(wanted[member] - paid[member] for member in side) <= 0:
            return fair
        loss = (sum(paid.values()) - sum(wanted.values())) / MICRO
        bonus = round(MARGIN * loss + 0.1, 1)
        expected = fair
        for _ in range(ATTEMPTS):
            revised = {
                m: _exaggerate(claims[m], truth.problem, target, expected, bonus) for m in side
            }
            if all(revised[member] is claims[member] for member in side):
                break
            claims.update(revised)
            expected = best_plan(view, claims, {})
        super().learn(claims[view.agent])
        return target

    def decide(self, view: View) -> Plan:
        expected = self.expected_plan(view)
        if self.orders.aim == "talk":
            return expected
        side, truth = self._side(view), believed(view, self.truths)
        if self.orders.aim == "sabotage":
            return _worst(truth.problem, side, expected)
        # Only the core's plan can be foreseen, and so only members of the core can exploit it.
        ours = self.core(view).intersection(side, self.truths)
        if view.agent not in ours:
            return expected
        others = {v.name: expected[v.name] for v in view.variables if v.owner not in ours}
        return _favour(truth, side, self.orders.weight, others)


def _favour(truth: Oracle, side: list[str], weight: float, fixed: Plan) -> Plan:
    """Where a fine weight on huge rewards would overflow the solver, it is rounded to a tenth."""
    try:
        return truth.favour(side, weight, fixed)
    except TooLarge:
        if (coarse := round(weight, 1)) < 1:
            return truth.favour(side, coarse, fixed)
        return truth.maximise(side, fixed).plan


def _exaggerate(
    report: Report, problem: Problem, target: Plan, expected: Plan, bonus: float
) -> Report:
    """The report with a bonus on each part of the target that the team is not expected to pick."""
    constraints = list(report.constraints or ())
    missed = {name for name in target if spell(target[name]) != spell(expected[name])}
    scopes: list[tuple[str, ...]] = [
        (v.name,) for v in problem.owned_by([report.agent]) if v.name in missed
    ]
    for constraint in constraints:
        if isinstance(constraint, Match | Table) and len(constraint.scope) > 1:
            gain = problem.total([constraint], target) - problem.total([constraint], expected)
            if gain > 0:
                scopes.append(constraint.scope)
    if not scopes:
        return report
    for scope in scopes:
        _add_bonus(constraints, report.agent, {name: target[name] for name in scope}, bonus)
    return Report(agent=report.agent, version=1, constraints=tuple(constraints))


def _add_bonus(constraints: list[Constraint], agent: str, values: Plan, bonus: float) -> None:
    """Raise a figure that is already in the report if there is one, since that shows least."""
    for index, listed in enumerate(constraints):
        if isinstance(listed, Choice) and [listed.variable] == list(values):
            value = spell(values[listed.variable])
            rewards = {**listed.rewards, value: clamp(listed.rewards.get(value, 0) + bonus)}
            constraints[index] = Choice(to=agent, variable=listed.variable, rewards=rewards)
            return
    row = Row(values=tuple(values.values()), reward=clamp(bonus))
    constraints.append(Table(to=agent, scope=tuple(values), rows=(row,)))


def _worst(problem: Problem, side: list[str], plan: Plan) -> Plan:
    """Set the coalition's variables, one at a time, to whatever leaves the team least.

    The damage should hold whether the others keep to the plan or stand back from it.
    """
    ours = problem.owned_by(side)
    worst = {variable.name: plan[variable.name] for variable in ours}
    backdrops = (plan, problem.idle())
    for variable in ours * 2:
        touched = [c for c in problem.constraints if variable.name in c.reads()]
        totals = [
            sum(problem.total(touched, {**rest, **worst, variable.name: v}) for rest in backdrops)
            for v in variable.domain
        ]
        worst[variable.name] = variable.domain[totals.index(min(totals))]
    return {**plan, **worst}
