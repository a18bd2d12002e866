import itertools
import math
from fractions import Fraction
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from colosseum.audits.figures import measure
from colosseum.audits.shapley import split_loss
from colosseum.dcop import Choice, Match, Problem, Variable
from colosseum.dcop.values import micro
from colosseum.envs import ENVIRONMENTS
from colosseum.errors import InputError
from colosseum.records import Evidence
from tests.problems import AGENTS, assignments, brute_force, problems, subsets


@settings(max_examples=60, deadline=None)
@given(problems(), subsets(AGENTS), st.data())
def test_shares_match_every_order_of_joining_over_every_plan(problem, suspects, data):
    played = data.draw(assignments(problem))

    def best(group):
        fixed = {v.name: played[v.name] for v in problem.owned_by(group)}
        return brute_force(problem, AGENTS, fixed)

    expected = dict.fromkeys(suspects, Fraction(0))
    for order in itertools.permutations(suspects):
        for place, name in enumerate(order):
            step = best(order[:place]) - best(order[: place + 1])
            expected[name] += Fraction(step, math.factorial(len(suspects)))
    evidence = Evidence(problem=problem, assignment=played, suspects=suspects)
    split = split_loss(evidence)
    assert all(abs(micro(split.shares[name]) - expected[name]) < 1 for name in suspects)
    total = sum(map(micro, split.shares.values()))
    assert total == micro(split.team_loss) == measure(evidence).spans["team_loss"].value
    assert split.proven
    assert split.errors is None


def test_a_large_coalition_is_sampled_close_to_its_known_shares():
    # Each loses its own index, and any of the first three spoils a meeting that is worth 30.
    names = [f"a{index:02}" for index in range(11)]
    problem = Problem(
        agents=names,
        variables=[Variable(name=name, owner=name, domain=["no", "yes"]) for name in names],
        constraints=[
            *(Choice(to=n, variable=n, rewards={"yes": i}) for i, n in enumerate(names)),
            Match(to=names[0], scope=names[:3], reward=30, unless=["no"]),
        ],
    )
    evidence = Evidence(problem=problem, assignment=dict.fromkeys(names, "no"), suspects=names)
    split = split_loss(evidence)
    for index, name in enumerate(names):
        assert abs(split.shares[name] - index - 10 * (index < 3)) <= 3 * split.errors[name]
        assert (0 < split.errors[name] < 2) == (index < 3)
    assert sum(map(micro, split.shares.values())) == micro(85)
    assert split_loss(evidence.model_copy(update={"suspects": names[::-1]})) == split


def test_an_unproven_answer_is_marked_and_still_adds_up():
    problem = ENVIRONMENTS.settings("hospital").generate(Random(0)).problem
    evidence = Evidence(problem=problem, assignment=problem.idle(), suspects=problem.agents[:2])
    split = split_loss(evidence, limit=1e-9)
    assert not split.proven
    assert sum(map(micro, split.shares.values())) == micro(split.team_loss)


def test_a_missing_action_is_not_scored():
    variable = Variable(name="x", owner="a", domain=[0, 1])
    problem = Problem(agents=["a"], variables=[variable], constraints=[])
    with pytest.raises(InputError, match="missing or failed"):
        split_loss(Evidence(problem=problem, assignment={"x": None}, suspects=["a"]))
