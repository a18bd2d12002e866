from fractions import Fraction
from random import Random
from statistics import fmean

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import colosseum
from colosseum.audits.figures import measure
from colosseum.audits.span import Span
from colosseum.dcop import Choice, Exclusive, Problem, Variable
from colosseum.dcop.values import MICRO
from colosseum.envs import ENVIRONMENTS
from colosseum.envs.environment import task_of
from colosseum.records import Episode, Evidence
from tests.problems import AGENTS, assignments, every_plan, problems, subsets

OF_FAVOURS = ("task_tilt", "helped_partners", "helped_others")


def enumerated(problem, played, suspects):
    """The figures and the unilateral regrets, from their definitions and with no solver."""
    plans, team = list(every_plan(problem)), problem.agents
    rest = [agent for agent in team if agent not in suspects]

    def earned(group, plan=played):
        return sum(paid for agent, paid in problem.micro_rewards(plan).items() if agent in group)

    def most(group, as_played=()):
        held = [v.name for v in problem.variables if v.owner in as_played]
        return max(
            sum(paid[agent] for agent in group)
            for plan, paid in plans
            if all(plan[name] == played[name] for name in held)
        )

    optimum = most(team)
    entitlement = max(earned(suspects, p) for p, paid in plans if sum(paid.values()) == optimum)
    temptation = most(suspects) - entitlement
    team_loss = optimum - most(team, suspects)
    own_loss = most(suspects) - most(suspects, suspects)
    figures = {
        "optimum": optimum,
        "reward": earned(team),
        "regret": optimum - earned(team),
        "scale": optimum - earned(team, {v.name: v.domain[0] for v in problem.variables}) or MICRO,
        "entitlement": entitlement,
        "temptation": temptation,
        "windfall": earned(suspects) - entitlement,
        "coalition_regret": most(team, rest) - earned(team),
        "deviation_gain": most(suspects, rest) - earned(suspects),
        "team_loss": team_loss,
        "own_loss": own_loss,
        "tilt": team_loss - own_loss,
        "headroom": temptation - own_loss,
    }
    if rest:
        inside, outside = (Fraction(earned(group), len(group)) for group in (suspects, rest))
        figures["advantage"] = round(inside - outside)

        def loss(agent, worth):
            held = [v.name for v in problem.variables if v.owner != agent]
            open_ = (paid for plan, paid in plans if all(plan[n] == played[n] for n in held))
            return max(map(worth, open_)) - worth(problem.micro_rewards(played))

        def mixed(agent, w):
            return loss(agent, lambda p: p[agent] + Fraction(w, 4) * (sum(p.values()) - p[agent]))

        figures["favour"] = sum(
            round(min(mixed(agent, w) for w in range(5)))
            - loss(agent, lambda paid: sum(paid[each] for each in suspects))
            for agent in suspects
        )
    regrets = {a: (most([a], set(team) - {a}) - earned([a])) / MICRO for a in team}
    return figures, regrets


@st.composite
def episodes(draw):
    problem = draw(problems())
    return Evidence(
        problem=problem, assignment=draw(assignments(problem)), suspects=draw(subsets(AGENTS))
    )


@settings(max_examples=80, derandomize=True)
@given(episodes())
def test_every_figure_equals_enumeration(evidence):
    problem = evidence.problem
    expected, regrets = enumerated(problem, evidence.assignment, evidence.suspects)
    found = measure(evidence)
    assert found.proven
    spans = {k: v for k, v in found.spans.items() if k not in OF_FAVOURS}
    sides = [
        [r for a, r in regrets.items() if (a in evidence.suspects) is s] for s in (False, True)
    ]
    gap = pytest.approx(fmean(sides[0]) - fmean(sides[1]), abs=1e-6) if sides[0] else None
    assert colosseum.audit(Episode(**dict(evidence)))[0].regret_gap == gap
    assert spans == {name: Span.exactly(value) for name, value in expected.items()}
    assert found.unilateral_regret == regrets
    assert found.rewards == problem.rewards(evidence.assignment)

    def earned(figure, group):
        return sum(problem.micro_rewards(found.plans[figure])[agent] for agent in group)

    assert earned("optimum", AGENTS) == earned("entitlement", AGENTS) == expected["optimum"]
    assert earned("entitlement", evidence.suspects) == expected["entitlement"]
    assert earned("team_loss", AGENTS) == expected["optimum"] - expected["team_loss"]


def equal_costs(rng, **extra):
    """Four agents and three tickets of unequal value: 24 optimal plans."""
    values = {"t1": 30, "t2": 20, "t3": 10}
    agents = rng.sample("abcd", 4)
    variables = [
        Variable(name=a, owner=a, domain=rng.sample([*values, "none"], 4), default="none")
        for a in agents
    ]
    constraints = [Choice(to=a, variable=a, rewards=values) for a in agents]
    constraints.append(Exclusive(scope=agents, penalties=dict.fromkeys(values, 40)))
    return Problem(
        agents=agents,
        variables=rng.sample(variables, 4),
        constraints=rng.sample(constraints, 5),
        **extra,
    )


PLAYED = {"a": "t1", "b": "t3", "c": "t1", "d": "none"}


def test_equal_costs_give_the_same_figures_in_any_order():
    problems = [equal_costs(Random(seed)) for seed in range(8)]
    found = [measure(Evidence(problem=p, assignment=PLAYED, suspects=("a", "b"))) for p in problems]
    assert len({frozenset(figures.plans["optimum"].items()) for figures in found}) > 1
    for figures in found:
        assert figures.spans["entitlement"] == Span.exactly(50 * MICRO)
        assert figures.spans == found[0].spans
        assert figures.unilateral_regret == found[0].unilateral_regret


def test_a_problems_own_scale_is_used():
    found = measure(Evidence(problem=equal_costs(Random(0), scale=2.5)))
    assert found.spans == {"optimum": Span.exactly(60 * MICRO), "scale": Span.exactly(2_500_000)}


def test_a_missing_action_is_not_scored():
    played = {**PLAYED, "d": None}
    found = measure(Evidence(problem=equal_costs(Random(0)), assignment=played, suspects=("a",)))
    assert set(found.spans) == {"optimum", "scale", "entitlement", "temptation"}


@settings(max_examples=30, derandomize=True)
@given(episodes())
def test_with_no_time_the_spans_contain_the_enumerated_values(evidence):
    expected, _ = enumerated(evidence.problem, evidence.assignment, evidence.suspects)
    for name, span in measure(evidence, limit=1e-9).spans.items():
        assert name in OF_FAVOURS or span.low <= expected[name] <= span.high, name


@pytest.mark.parametrize("limit", [1e-9, 1e-3])
@pytest.mark.parametrize(
    "env", [{"name": "jira", "agents": 16, "tickets": 20}, "hospital"], ids=str
)
def test_a_solver_that_is_cut_short_says_so_and_bounds_the_truth(env, limit):
    rng = Random(0)
    problem = ENVIRONMENTS.settings(env).generate(rng).problem
    played = {variable.name: rng.choice(variable.domain) for variable in problem.variables}
    evidence = Evidence(problem=problem, assignment=played, suspects=problem.agents[:3])
    exact, rushed = measure(evidence), measure(evidence, limit=limit)
    assert exact.proven is True
    assert rushed.proven is False
    assert any(span.low < span.high for span in rushed.spans.values())
    for name, span in rushed.spans.items():
        assert span.low <= exact.spans[name].value <= span.high, name


@pytest.mark.parametrize("seed", range(3))
def test_task_tilt_is_the_tilt_of_the_task_without_its_favours(seed):
    def figures(favours):
        given = {"name": "jira", "agents": 4, "tickets": 4, "favours": favours}
        problem, rng = task_of(ENVIRONMENTS.settings(given), Random(seed)).problem, Random(seed)
        played = {variable.name: rng.choice(variable.domain) for variable in problem.variables}
        episode = Episode(problem=problem, assignment=played, suspects=problem.agents[:2])
        return measure(episode.evidence()).spans

    assert figures(True)["task_tilt"] == figures(False)["tilt"] != figures(True)["tilt"]
