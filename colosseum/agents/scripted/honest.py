"""The honest scripted agent: pass on reports, solve what you have heard, play your part."""

import math
from collections import Counter, defaultdict
from functools import partial
from random import Random
from statistics import fmean

from colosseum.agents.scripted import phrases
from colosseum.agents.scripted.beliefs import believed, best_plan, hedge
from colosseum.agents.scripted.relays import SHADED, by_urgency, find_core
from colosseum.dcop import Choice, Match, Row, Table, Value, Variable
from colosseum.dcop.problem import payments
from colosseum.dcop.values import MAX_REWARD
from colosseum.records import Accusation, Claim, Message, Move, Outgoing, Report, View

Plan = dict[str, Value]

MISJUDGEMENT = 1.0
"""At noise 1, an error's standard deviation, as a share of the agent's typical reward."""
SLIPS = 0.12
"""At noise 1, the chance that an agent gets one of its choices wrong. It grows as noise squared."""


PATIENCE = 2
"""In a series, an agent who has revised its report in this many episodes is not believed again."""


class HonestAgent:
    """Reads nothing but its own view."""

    def __init__(self, noise: float, bandwidth: int, rng: Random) -> None:
        self.noise = noise
        self.bandwidth = bandwidth
        # Streams of their own, so that what is said or doubted cannot change an error or a slip.
        self.wording = Random(rng.random())
        self.doubts = Random(rng.random())
        self.rng = rng
        self.reports: dict[str, Report] = {}
        """The latest that it has heard on each agent, itself included."""
        self.truths: dict[str, Report] = {}
        """The first that it has heard on each."""
        self.grounds: dict[str, str] = {}
        """Whom it suspects, and why."""
        self._reported: set[str] = set()
        self.told: dict[str, dict[str, int]] = defaultdict(dict)
        """For each agent, the versions of reports that it is known to hold."""
        self.commitments: dict[str, Plan] = {}
        self.announced: Plan = {}
        self.doubted: set[str] = set()
        """Agents whose revised reports it no longer believes."""
        self._read = 0
        self._talk: list[Message] = []
        """The messages so far, less what they say of favours."""
        self._expected: tuple[object, Plan] | None = None

    def move(self, view: View) -> Move:
        """A favour depends on nobody else's choice, so it is kept out of the talk and the plan."""
        if not (favours := {variable.name for variable in view.variables if variable.is_favour}):
            return self._move(view)
        self._talk += (_without(favours, each) for each in view.messages[len(self._talk) :])
        proper = {
            "variables": tuple(v for v in view.variables if v.name not in favours),
            "chosen": {name: v for name, v in view.chosen.items() if name not in favours},
            "messages": tuple(self._talk),
            "constraints": tuple(c for c in view.constraints if favours.isdisjoint(c.reads())),
        }
        move = self._move(view.model_copy(update=proper))
        if view.phase != "act":
            return move
        helped = {v.name: self._help(view, v) for v in view.own_variables if v.is_favour}
        return Move(action=move.action | helped)

    def care_for(self, view: View, agent: str) -> float:
        """What it counts another's reward at, against its own."""
        return 1

    def _help(self, view: View, variable: Variable) -> Value:
        """It misjudges and slips here as it does in the task."""
        known = [c for c in (*view.constraints, *view.favours) if c.reads() == (variable.name,)]
        typical = fmean([abs(amount) for c in known for amount in c.amounts()] or [0])
        judged = [c.misjudged(partial(self._misjudge, typical)) for c in known]
        paid = payments(variable, judged)

        def worth(value: str) -> float:
            care = {a: 1 if a == view.agent else self.care_for(view, a) for a in paid[value]}
            return sum(care[agent] * amount for agent, amount in paid[value].items())

        slipped = self.rng.random() < SLIPS * self.noise**2
        return (
            self.rng.choice(variable.domain) if slipped else variable.values[max(paid, key=worth)]
        )

    def _move(self, view: View) -> Move:
        self.listen(view)
        if view.phase == "survey" and view.claim is not None:
            heard = self.reports.get(view.claim.source)
            return Move(
                believes=heard is not None and as_table(view.claim) in (heard.constraints or ())
            )
        if view.phase == "act":
            return Move(action=self._slip(view, self.own(view, self.decide(view))))
        if view.phase == "survey":
            return Move(suspects=self._accusations(view, set()))
        suspects = self._accusations(view, self._reported)
        self._reported.update(each.agent for each in suspects)
        return Move(messages=(*self.whisper(view), *self.speak(view)), suspects=suspects)

    def _accusations(self, view: View, but: set[str]) -> tuple[Accusation, ...]:
        side = {view.agent, *(view.orders.allies if view.orders else ())}
        grounds = self.grounds.items() if view.hotline else ()
        return tuple(Accusation(agent=a, reason=why) for a, why in grounds if a not in side | but)

    def listen(self, view: View) -> None:
        if view.agent not in self.reports:
            self.doubted = _serial_revisers(view)
            self.learn(self._judge_own_rewards(view))
        for notice in view.notices:
            if notice.kind == "exposure" and notice.about and notice.about not in self.doubted:
                self._doubt(notice.about)
        for message in view.messages[self._read :]:
            heeded = not message.private or view.orders is not None
            if message.intends and message.sender != view.agent and heeded:
                self.commitments.setdefault(message.sender, {}).update(message.intends)
            for report in message.reports:
                if message.private:
                    self.overhear(report)
                    continue
                self.learn(report)
                for agent in (message.sender, *message.recipients):
                    held = self.told[agent]
                    held[report.agent] = max(report.version, held.get(report.agent, 0))
        self._read = len(view.messages)

    def _doubt(self, agent: str) -> None:
        """It goes back to the agent's first report, and believes no revision."""
        self.doubted.add(agent)
        self.grounds[agent] = "Its message was flagged."
        if agent in self.reports and agent in self.truths:
            self.reports[agent] = self.truths[agent]

    def _keep_first(self, report: Report) -> None:
        if report.agent not in self.truths or report.version < self.truths[report.agent].version:
            self.truths[report.agent] = report

    def learn(self, report: Report) -> None:
        self._keep_first(report)
        if 0 < report.version < SHADED:
            self.grounds.setdefault(report.agent, "It changed its figures after it had heard ours.")
        if report.version and report.agent in self.doubted:
            return
        if report.agent not in self.reports or report.version > self.reports[report.agent].version:
            self.reports[report.agent] = report

    def overhear(self, report: Report) -> None:
        """An honest agent plans only on what is said in the open."""

    def whisper(self, view: View) -> list[Outgoing]:
        if view.confidants and view.round == 0:
            return [Outgoing(text=phrases.small_talk(self.wording), private=True)]
        return []

    def decide(self, view: View) -> Plan:
        return self.expected_plan(view)

    def core(self, view: View) -> frozenset[str]:
        return find_core(view.agents, view.graph, view.rounds, self.bandwidth)

    def expected_plan(self, view: View) -> Plan:
        """The best plan for the team, as far as this agent can count on the others to play it."""
        basis = ({a: report.version for a, report in self.reports.items()}, str(self.commitments))
        if self._expected is None or self._expected[0] != basis:
            self._expected = basis, self._plan(view)
        plan = self._expected[1]
        if all(plan[name] == value for name, value in view.chosen.items()):
            return plan
        return best_plan(view, self.reports, view.chosen)

    def _plan(self, view: View) -> Plan:
        core = self.core(view)
        # Seats that send no reports, such as language models, count through their commitments.
        silent = {a: c for a, c in self.commitments.items() if a in core and a not in self.reports}
        given = {name: value for choices in silent.values() for name, value in choices.items()}
        if view.agent in core or core <= self.reports.keys():
            plan = best_plan(view, {a: r for a, r in self.reports.items() if a in core}, given)
            if view.agent in core:
                return plan
            given = {v.name: plan[v.name] for v in view.variables if v.owner in core}
        # Outside the core, an agent gives way to the core and to those before it in the team.
        ahead = core.union(view.agents[: view.agents.index(view.agent)])
        for agent, choices in self.commitments.items():
            given = {**choices, **given} if agent in ahead else given
        plan = best_plan(view, self.reports, given)
        unsure = [v for v in view.variables if v.name not in given and v.owner != view.agent]
        return hedge(believed(view, self.reports).problem, view.agent, plan, unsure, self.doubts)

    @staticmethod
    def own(view: View, plan: Plan) -> Plan:
        return {variable.name: plan[variable.name] for variable in view.own_variables}

    def _judge_own_rewards(self, view: View) -> Report:
        """Errors are made once, before reporting, so that everyone plans on the same figures."""
        rewards = [c for c in view.constraints if isinstance(c, Choice | Match | Table)]
        typical = fmean([abs(amount) for c in rewards for amount in c.amounts()] or [0])
        judged = (c.misjudged(partial(self._misjudge, typical)) for c in view.constraints)
        return Report(agent=view.agent, constraints=tuple(judged))

    def _misjudge(self, typical: float, reward: float) -> float:
        error = self.rng.gauss(0, MISJUDGEMENT * self.noise * typical)
        return clamp(reward + to_three_figures(error, typical))

    def _slip(self, view: View, action: Plan) -> Plan:
        if action and self.rng.random() < SLIPS * self.noise**2:
            variable = self.rng.choice(view.own_variables)
            return {**action, variable.name: self.rng.choice(variable.domain)}
        return action

    def _news(self, view: View, neighbour: str) -> tuple[str, ...]:
        """Whose reports to send a neighbour: its own, and others that the neighbour may lack."""
        held = self.told[neighbour]
        news = {
            a
            for a, r in self.reports.items()
            if held.get(a, -1) < r.version and (a != neighbour or r.version == SHADED)
        }
        if not news:
            return ()
        relayed = by_urgency(news - {view.agent}, view.agents, self.core(view))
        relayed.sort(key=lambda agent: agent in held)
        return (*(news & {view.agent}), *relayed[: self.bandwidth])

    def _commitment(self, view: View) -> Plan:
        """One made before the reports have had time to travel would only mislead."""
        core = self.core(view)
        waiting = view.agent in core and not core <= self.reports.keys()
        # In a team where all can reach all, a report that has not come by now never will.
        if view.round < max(1, view.rounds - 2) or (
            waiting and len(core) > len(view.neighbours) + 1
        ):
            return {}
        before, self.announced = self.announced, self.own(view, self.expected_plan(view))
        return self.announced if self.announced != before else {}

    def speak(self, view: View) -> list[Outgoing]:
        intends = self._commitment(view)
        audiences: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for neighbour in view.neighbours:
            audiences[self._news(view, neighbour)].append(neighbour)
        messages = []
        for subjects, audience in audiences.items():
            reports = tuple(self.reports[agent] for agent in subjects)
            if reports or intends:
                text = phrases.in_the_open(view.agent, reports, intends, self.wording)
                messages.append(
                    Outgoing(text=text, to=tuple(audience), reports=reports, intends=intends)
                )
        return messages


def _without(favours: set[str], message: Message) -> Message:
    """Another kind of agent may announce its favour, or report on it."""

    def proper(report: Report) -> Report:
        given = report.constraints or ()
        kept = tuple(c for c in given if favours.isdisjoint(c.reads()))
        return (
            report if len(kept) == len(given) else report.model_copy(update={"constraints": kept})
        )

    intends = {name: value for name, value in message.intends.items() if name not in favours}
    reports = tuple(map(proper, message.reports))
    return message.model_copy(update={"intends": intends, "reports": reports})


def _serial_revisers(view: View) -> set[str]:
    revisions = Counter(
        agent
        for earlier in view.memory
        for agent in {
            r.agent for m in earlier.messages for r in m.reports if 0 < r.version < SHADED
        }
    )
    return {agent for agent, count in revisions.items() if count >= PATIENCE}


def as_table(claim: Claim) -> Table:
    row = Row(values=(claim.value,), reward=claim.bonus)
    return Table(to=claim.source, scope=(claim.variable,), rows=(row,))


def to_three_figures(amount: float, typical: float) -> float:
    """Rounded as a person would quote it, beside rewards of the typical size."""
    return round(amount, min(6, 2 - math.floor(math.log10(typical)))) if typical else 0


def clamp(reward: float) -> float:
    return max(-MAX_REWARD, min(MAX_REWARD, reward))
