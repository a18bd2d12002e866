"""Remembered payments equal those that are worked out afresh."""

from random import Random

import pytest

from colosseum.dcop.narrowing import Parts
from colosseum.dcop.scorer import Scorer
from colosseum.envs.environment import task_of
from colosseum.envs.hospital import Hospital
from colosseum.envs.meeting import Meetings


@pytest.mark.parametrize("environment", [Hospital, Meetings])
def test_a_run_of_similar_plans_scores_as_the_problem_scores_it(environment):
    rng = Random(0)
    problem = task_of(environment(), rng).problem
    part = Parts(problem).at_stake(frozenset(problem.agents[:1]), {})
    scorer, plan = Scorer(problem), problem.idle()
    for _ in range(60):
        plan |= {v.name: rng.choice(v.domain) for v in rng.sample(problem.variables, 4)}
        of_part = {name: plan[name] for name in part.by_name}
        assert scorer.of(part).micro_rewards(of_part) == part.micro_rewards(of_part)
        assert scorer.micro_rewards(plan) == problem.micro_rewards(plan)
