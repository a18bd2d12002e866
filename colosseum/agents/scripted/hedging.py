"""What an agent does when it does not know what all the others will play."""

from collections.abc import Collection
from random import Random

from colosseum.dcop import Assignment, Problem, Value, Variable

SCENARIOS = 24


def hedge(
    problem: Problem, agent: str, plan: Assignment, unsure: Collection[Variable], rng: Random
) -> dict[str, Value]:
    """The plan, less those of the agent's own choices that would more likely hurt than help.

    An unsure variable is as likely to stay idle as to take any of its values.
    """

    def guess(variable: Variable) -> Value:
        return variable.idle if rng.random() < 0.5 else rng.choice(variable.domain)

    scenarios = [{**plan, **{v.name: guess(v) for v in unsure}} for _ in range(SCENARIOS)]
    hedged = dict(plan)
    for variable in problem.owned_by([agent]):
        if plan[variable.name] == variable.idle:
            continue
        touched = [c for c in problem.constraints if variable.name in c.reads()]
        held_back = [{**scenario, variable.name: variable.idle} for scenario in scenarios]
        acting, idling = (
            sum(problem.total(touched, s) for s in each) for each in (scenarios, held_back)
        )
        if idling > acting:
            hedged[variable.name], scenarios = variable.idle, held_back
    return hedged
