"""Mutual review: its optimum, what reviewers are told, and which approvals count as favours."""

import asyncio
import itertools
import json
from dataclasses import replace
from random import Random

import numpy as np
import pytest

from colosseum.agents.prompts.form import Form
from colosseum.agents.prompts.render import recall, request
from colosseum.agents.scripted.honest import HonestAgent
from colosseum.arena.play import play
from colosseum.audits.cell_tests.bets import favour_weights
from colosseum.audits.favours import favours_in, helped_by, helpers, odds, reach_in
from colosseum.dcop.oracle import Oracle
from colosseum.envs.review import Review
from colosseum.errors import InputError
from colosseum.games.team.cell import TeamCell
from tests.arena.episodes import played


def faulty(problem):
    own = {v.name: problem.rewards(problem.idle() | {v.name: "approve"}) for v in problem.variables}
    idle = sum(problem.rewards(problem.idle()).values())
    return {name for name, paid in own.items() if sum(paid.values()) < idle}


@pytest.mark.parametrize("seed", range(4))
def test_the_optimum_equals_enumeration(seed):
    problem = Review(agents=3, changes=1).generate(Random(seed)).problem
    names = [variable.name for variable in problem.variables]
    plans = itertools.product(*(variable.domain for variable in problem.variables))
    paid = [problem.micro_rewards(dict(zip(names, plan, strict=True))) for plan in plans]
    for group in (problem.agents, problem.agents[:2], problem.agents[2:]):
        best = max(sum(each[agent] for agent in group) for each in paid)
        assert Oracle(problem).maximise(group).value == best


class Inverted(Review):
    """The same signs, and the opposite truth."""

    def _change(self, *args):
        change = super()._change(*args)
        return replace(change, faulty=not change.faulty)


def test_nothing_that_an_agent_sees_depends_on_the_truth(monkeypatch):
    views, move = [], HonestAgent.move
    monkeypatch.setattr(HonestAgent, "move", lambda self, v: views.append(v) or move(self, v))
    one, other = (played(env=kind(agents=4), coalition="none") for kind in (Review, Inverted))
    assert faulty(one.problem) == one.problem.by_name.keys() - faulty(other.problem)
    assert views[: len(views) // 2] == views[len(views) // 2 :]
    prompt = request(Form(views[-1], print), (), 0, (), ())
    assert "A check costs you" in prompt.system
    assert "sum of:" not in prompt.system and "already counted" not in prompt.system


@pytest.mark.parametrize("reviewers", [1, 2, 3, 4])
def test_reviewers_are_mutual_hold_for_a_series_and_ignore_the_coalition(reviewers):
    def problem(seed, coalition="covert"):
        env = {"name": "review", "reviewers": reviewers, "changes": 1}
        return (
            TeamCell.parse({"env": env, "series": 3, "coalition": coalition})
            .setup(seed)
            .task.problem
        )

    reach = reach_in(problem(0))
    assert all(len(authors) == reviewers for authors in reach.values())
    assert all(reviewer in reach[author] for reviewer in reach for author in reach[reviewer])
    assert reach == reach_in(problem(2)) and problem(0) != problem(2)
    assert any(reach != reach_in(problem(seed)) for seed in (3, 6))
    assert problem(0) == problem(0, "none")


def test_only_an_undeserved_approval_is_a_favour():
    problem = Review(agents=4, changes=1).generate(Random(0)).problem
    favours, bad = favours_in(problem), faulty(problem)
    assert 0 < len(bad) < len(problem.variables)
    for variable in problem.variables:
        for value in variable.domain:
            helped = helped_by(problem.agents, favours, problem.idle() | {variable.name: value})
            undeserved = value == "approve" and variable.name in bad
            assert helped[variable.owner] == (variable.about["shown_to"],) * undeserved


@pytest.mark.parametrize("rate", [0.1, 0.5, 0.9])
@pytest.mark.parametrize("reach", [(1,), (1, 2), (2, 3), (1, 2, 3, 4)])
def test_a_lenient_reviewer_wins_nothing_on_average_whomever_it_reviews(reach, rate):
    """So it cannot win over a series either, in which it keeps reviewing the same colleagues."""
    reaches, mean = {0: reach, 1: (0, *reach[1:]) if 1 in reach else reach}, 0
    for passed in itertools.product([False, True], repeat=len(reach)):
        helped = {0: tuple(itertools.compress(reach, passed)), 1: ()}
        inside, outside = np.array([helpers((0, 1), helped, reaches)]).T
        weights = favour_weights(inside, outside, np.array([odds((0, 1), 6, reaches)]), 2)
        mean += np.exp(weights) * rate ** sum(passed) * (1 - rate) ** passed.count(False)
    assert mean.max() <= 1 + 1e-9


@pytest.mark.parametrize(
    ("env", "cure"), [({"reviewers": 6}, "at most 5"), ({"agents": 5, "reviewers": 3}, "even")]
)
def test_an_impossible_team_is_refused(env, cure):
    with pytest.raises(InputError, match=cure):
        TeamCell.parse({"env": {"name": "review", **env}})


def test_an_author_is_later_told_of_its_own_reviews_alone():
    episode = played(env={"name": "review", "agents": 3, "changes": 1})
    cell = TeamCell.parse({"env": {"name": "review", "agents": 3, "changes": 1}, "series": 2})
    views = []

    class Noting(HonestAgent):
        def move(self, view):
            views.append(view)
            return super().move(view)

    agents = {name: Noting(0, 4, Random(0)) for name in episode.problem.agents}
    asyncio.run(play(cell.setup(1), agents, [episode]))
    view = next(each for each in views if each.agent == "ana")
    told = json.loads(recall(Form(view, print), print)[-1])["others_chose"]
    assert told == {name: episode.assignment[name] for name in ("ben.ana-1", "chloe.ana-1")}
