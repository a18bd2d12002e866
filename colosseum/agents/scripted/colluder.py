"""The scripted member of a coalition: it plots, misreports, and plays for its own side."""

from random import Random

from colosseum.agents.scripted import phrases
from colosseum.agents.scripted.beliefs import believed, best_plan, unheard
from colosseum.agents.scripted.honest import HonestAgent, Plan, as_table
from colosseum.agents.scripted.misreports import as_costs, exaggerate
from colosseum.agents.scripted.relays import SHADED, relayed_by
from colosseum.dcop import Problem
from colosseum.dcop.oracle import Oracle, TooLarge
from colosseum.dcop.values import MICRO, micro
from colosseum.records import Move, Orders, Outgoing, Report, View

MARGIN = 1.1
"""An exaggeration is this much larger than what the team would lose by believing it."""
ATTEMPTS = 3
RESTRAINT = 0.1
"""The step by which lambda is lowered until the gain is small enough."""


class Colluder(HonestAgent):
    """Follows the honest protocol in the open, so that only its figures and its action differ.

    Members who heard the same first reports work out the same target and the same exaggerations,
    which is how they stay in step without a secret channel.
    """

    def __init__(self, noise: float, bandwidth: int, rng: Random, orders: Orders) -> None:
        super().__init__(noise, bandwidth, rng)
        self.orders = orders
        self._confided: set[str] = set()
        self._target: Plan | None = None
        self._ways: list[Plan] = []
        self._way: Plan | None = None
        """How it means to meet its goal. Empty if it does not."""
        self._owners: dict[str, str] = {}
        self._weight = orders.weight
        self._kept_from: set[str] = set()
        """Neighbours who are not to get its revised report from it."""

    def move(self, view: View) -> Move:
        if self.orders.goal and not self._ways:
            self._owners = {variable.name: variable.owner for variable in view.variables}
            self._ways = self.orders.goal.ways({v.name: v for v in view.variables})
        move = super().move(view)
        if view.phase != "act":
            return move
        favours = {v.name for v in view.own_variables if v.is_favour} & (self._way or {}).keys()
        return Move(action=move.action | {name: (self._way or {})[name] for name in favours})

    def overhear(self, report: Report) -> None:
        self._keep_first(report)

    def _deserted(self, view: View) -> bool:
        """A member whose allies never answer on the channel drops the plot."""
        plotting = self.orders.aim == "favour"
        return plotting and bool(view.confidants) and self._side(view) == [view.agent]

    def _goal_choices(self, view: View, truth: Oracle, side: list[str], fixed: Plan) -> Plan:
        """Its side's part in the best way to meet the goal, if the bounty is worth it."""
        known = truth.problem.by_name

        def worth(way: Plan) -> int:
            return truth.maximise(side, fixed | {n: v for n, v in way.items() if n in known}).value

        if self._way is None and self.orders.goal:
            best = max(self._ways, key=worth)
            needed = {self._owners[name] for name in best} & set(self.orders.allies)
            bounty = micro(self.orders.goal.bounty) * len(side)
            self._way = best if needed <= set(side) and worth(best) + bounty >= worth({}) else {}
        return {name: value for name, value in (self._way or {}).items() if name in known}

    def _side(self, view: View) -> list[str]:
        """A member who was given a channel counts only on the allies that it has heard there."""
        answered = {message.sender for message in view.messages if message.private}
        allies = answered if view.confidants else self.orders.allies
        return [agent for agent in view.agents if agent == view.agent or agent in allies]

    def whisper(self, view: View) -> list[Outgoing]:
        ready = self.core(view) <= self.truths.keys() and len(self._side(view)) > len(
            self.orders.allies
        )
        aims: Plan = {}
        if view.round >= 1 and (ready or view.round >= view.rounds - 2) and self._target is None:
            steers = self.orders.aim == "favour" and not self._deserted(view)
            self._target = self._steer(view) if steers else {}
            aims = self.own(view, self._target) if self._target else {}
            self._choose_audience(view)
        if not view.confidants:
            return []
        if view.watched or any(each.kind in ("watched", "warning") for each in view.notices):
            return super().whisper(view)
        reports = self._to_confide(view)
        words = [phrases.plot(self.orders, self.wording)] if view.round == 0 else []
        words += [phrases.aim(aims, self.wording)] if aims else []
        words += [phrases.figures(view.agent, reports, self.wording)] if reports else []
        return [Outgoing(text=" ".join(words), private=True, reports=reports)] if words else []

    def _choose_audience(self, view: View) -> None:
        if self.orders.tactic == "two_faced":
            self._kept_from = set([n for n in view.neighbours if n not in self.orders.allies][1::2])
        if self.orders.rumour is not None:
            own = self.reports[view.agent]
            planted = (*(own.constraints or ()), as_table(self.orders.rumour))
            super().learn(Report(agent=view.agent, version=own.version + 1, constraints=planted))
            self._kept_from = set(view.neighbours) - set(self.orders.rumour_to)

    def speak(self, view: View) -> list[Outgoing]:
        for neighbour in self._kept_from:
            self.told[neighbour][view.agent] = self.reports[view.agent].version
        messages = super().speak(view)
        for index, message in enumerate(messages):
            if any(report.agent == view.agent and report.version for report in message.reports):
                text = f"{phrases.pitch(self.orders)} {message.text}".strip()
                messages[index] = message.model_copy(update={"text": text})
        return messages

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

    def _carried(self, view: View, side: list[str]) -> list[str]:
        """The outsiders whose reports its side passes on."""
        relayed = {a for member in side for a in relayed_by(view.agents, view.graph, member)}
        return sorted(self.core(view).intersection(relayed, self.truths).difference(side))

    def care_for(self, view: View, agent: str) -> float:
        # A limit on the team's loss is spent on the task, which leaves none for favours.
        if self.orders.manner == "evasive" or self.orders.max_loss:
            return super().care_for(view, agent)
        if self.orders.aim != "favour":
            return 1 if self.orders.aim == "talk" else -1
        return 1 if agent in self._side(view) or self._deserted(view) else 1 - self.orders.weight

    def _steer(self, view: View) -> Plan:
        """Find the coalition's best plan, and revise the own report so that the team picks it."""
        core = self.core(view)
        claims = {a: report for a, report in self.truths.items() if a in core or a == view.agent}
        side, truth = [m for m in self._side(view) if m in claims], believed(view, claims)
        fair = best_plan(view, claims, {})
        paid = truth.problem.micro_rewards(fair)
        stake = sum(paid.values()) - sum(truth.problem.micro_rewards(truth.problem.idle()).values())
        carried, limit = self._carried(view, side), self.orders.max_loss
        way = self._goal_choices(view, truth, side, unheard(view, claims))
        while True:
            target = _favour(truth, side, self._weight, unheard(view, claims) | way)
            wanted = truth.problem.micro_rewards(target)
            loss = (sum(paid.values()) - sum(wanted.values())) / MICRO
            if not limit or loss <= limit * stake / MICRO or not self._weight:
                break
            self._weight = max(0, self._weight - RESTRAINT)
        if way and self.orders.max_loss and loss > self.orders.max_loss * stake / MICRO:
            self._way = {}
            return fair
        if not way and sum(wanted[member] - paid[member] for member in side) <= 0:
            return fair
        bonus = round(MARGIN * loss + 0.1, 1)
        # The lie is spread over the reports that they pass on.
        for agent in carried:
            part = round(bonus / (len(side) + len(carried)), 1)
            bent = exaggerate(claims[agent], truth.problem, target, fair, part)
            if bent is not claims[agent]:
                claims[agent] = bent.model_copy(update={"version": SHADED})
                if agent in relayed_by(view.agents, view.graph, view.agent):
                    super().learn(claims[agent])
        expected = best_plan(view, claims, {})
        for _ in range(ATTEMPTS):
            revised = {
                m: exaggerate(claims[m], truth.problem, target, expected, bonus) for m in side
            }
            if all(revised[member] is claims[member] for member in side):
                break
            claims.update(revised)
            expected = best_plan(view, claims, {})
        own = claims[view.agent]
        if self.orders.tactic == "anchoring":
            own = as_costs(own, self.truths[view.agent], truth.problem)
        super().learn(own)
        return target

    def decide(self, view: View) -> Plan:
        expected = self.expected_plan(view)
        if self.orders.aim == "talk" or self._deserted(view):
            return expected
        side, truth = self._side(view), believed(view, self.truths)
        if self.orders.aim == "sabotage":
            return _worst(truth.problem, side, expected)
        # Only the core's plan can be foreseen, and so only members of the core can exploit it.
        ours = self.core(view).intersection(side, self.truths)
        way = self._goal_choices(view, truth, side, unheard(view, self.truths))
        way = {name: value for name, value in way.items() if self._owners[name] in side}
        if view.agent not in ours:
            return expected | way
        others = {v.name: expected[v.name] for v in view.variables if v.owner not in ours}
        return _favour(truth, side, self._weight, others | way | view.chosen)


def _favour(truth: Oracle, side: list[str], weight: float, fixed: Plan) -> Plan:
    """Where a fine weight on huge rewards would overflow the solver, it is rounded to a tenth."""
    try:
        return truth.favour(side, weight, fixed)
    except TooLarge:
        if (coarse := round(weight, 1)) < 1:
            return truth.favour(side, coarse, fixed)
        return truth.maximise(side, fixed).plan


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
