"""The problem as an agent believes it to be, from the reports that it has heard."""

from collections.abc import Mapping

from colosseum.dcop import Assignment, Problem, Value
from colosseum.dcop.oracle import Oracle, shared_oracle
from colosseum.records import Report, View


def believed(view: View, reports: Mapping[str, Report]) -> Oracle:
    """A solver for what these reports add up to. It knows nothing of the true problem.

    Agents who heard the same reports build the same problem, and so break ties alike.
    """
    variables = {variable.name: variable for variable in view.variables}
    constraints = [
        constraint
        for agent in view.agents
        if agent in reports
        for constraint in reports[agent].constraints or ()
        # A rule that binds several agents is in each one's report, and must count once.
        if agent == next((a for a in constraint.payees(variables) if a in reports), None)
    ]
    return shared_oracle(
        Problem.model_construct(
            agents=view.agents, variables=view.variables, constraints=tuple(constraints)
        )
    )


def unheard(view: View, reports: Mapping[str, Report]) -> dict[str, Value]:
    """Agents with no report cannot be planned for, and are taken to do nothing."""
    return {v.name: v.idle for v in view.variables if v.owner not in reports}


def best_plan(view: View, reports: Mapping[str, Report], given: Assignment) -> dict[str, Value]:
    return believed(view, reports).maximise(fixed={**unheard(view, reports), **given}).plan
